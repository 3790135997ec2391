/* The store's nodes. A node's load is always summed afresh from its pods, never adjusted, so the
 * books cannot drift. */
#include <utlist.h>

#include "base/intern.h"
#include "decode/decode.h"
#include "node_index.h"
#include "rejections.h"
#include "tenancy.h"

static struct node_entry *find_entry(const struct store *store, const char *name)
{
    struct node_entry *entry = NULL;

    HASH_FIND_STR(store->nodes, name, entry);
    return entry;
}

struct node_entry *store_find_node(const struct store *store, const char *name)
{
    struct node_entry *entry = find_entry(store, name);

    return entry && entry->node.object ? entry : NULL;
}

struct node_entry *store_next_node(struct node_entry *entry)
{
    while (entry && !entry->node.object) {
        entry = entry->hh.next;
    }
    return entry;
}

static bool take_position(struct store *store, uint32_t *position)
{
    struct buffer *spares = &store->spare_positions;
    const struct node_info *none = NULL;

    if (spares->length > 0) {
        spares->length -= sizeof *position;
        memcpy(position, spares->data + spares->length, sizeof *position);
        return true;
    }
    buffer_append(&store->positions, (const void *)&none, sizeof(void *));
    bool appended = !store->positions.failed;
    store->positions.failed = false;
    store->cluster.nodes = (const struct node_info *const *)store->positions.data;
    *position = (uint32_t)store->cluster.node_slots;
    store->cluster.node_slots += appended;
    return appended;
}

/* Without memory the position is lost, which costs each offer one bit. */
static void give_back_position(struct store *store, uint32_t position)
{
    buffer_append(&store->spare_positions, &position, sizeof position);
    store->spare_positions.failed = false;
}

static void free_entry(struct store *store, struct node_entry *entry)
{
    give_back_position(store, entry->position);
    rejections_free(entry);
    free((void *)entry->node.background.traits);
    node_release(entry->node.object);
    intern_release(entry->name);
    slab_give_back(&store->node_slab, entry, sizeof *entry);
}

static struct node_entry *find_or_add_entry(struct store *store, const char *name)
{
    struct node_entry *entry = find_entry(store, name);

    if (entry) {
        return entry;
    }
    entry = slab_take(&store->node_slab, sizeof *entry);
    if (!entry) {
        return NULL;
    }
    if (!take_position(store, &entry->position)) {
        slab_give_back(&store->node_slab, entry, sizeof *entry);
        return NULL;
    }
    entry->node.serial = store->next_serial++;
    entry->name = intern(name);
    if (entry->name) {
        HASH_ADD_KEYPTR(hh, store->nodes, entry->name, strlen(name), entry);
    }
    if (!entry->hh.tbl) {
        free_entry(store, entry);
        return NULL;
    }
    return entry;
}

static void drop_if_unused(struct store *store, struct node_entry *entry)
{
    if (!entry->node.object && entry->node.pods == 0 && !entry->node.rejections) {
        HASH_DEL(store->nodes, entry);
        free_entry(store, entry);
    }
}

static void count_in_mix(struct store *store, const struct node_entry *entry, int sign)
{
    struct mix *mix = &store->shapes.mix;

    mix_count_node(mix, mix->occupied, &entry->node, sign);
}

static void forget_expectations(struct store *store, struct node_entry *entry)
{
    for (size_t pool = 0; pool < entry->node.pool_count; pool++) {
        for (size_t i = 0; i < MAX_EXPECTED_SHAPES; i++) {
            shape_counts_remove(&store->shapes, entry->expectations[pool][i], SHAPE_EXPECTED);
            entry->expectations[pool][i] = NULL;
        }
    }
}

static void add_expectations(struct store *store, struct node_entry *entry)
{
    for (size_t pool = 0; pool < entry->node.pool_count; pool++) {
        struct shape shapes[MAX_EXPECTED_SHAPES];
        size_t count = shapes_expected(&entry->node, &entry->node.pools[pool], shapes);

        for (size_t i = 0; i < count; i++) {
            entry->expectations[pool][i] =
                shape_counts_add(&store->shapes, &shapes[i], SHAPE_EXPECTED);
        }
    }
}

/* What a node could hold follows from its object and its daemons. Call while it is out of the mix.
 */
static void match_shapes(struct store *store, struct node_entry *entry)
{
    const struct mix *mix = &store->shapes.mix;

    forget_expectations(store, entry);
    add_expectations(store, entry);
    mix_match_node(mix, mix->occupied, &entry->node);
    shape_counts_node_changed(&store->shapes, entry->node.object ? &entry->node : NULL);
}

static void reseat(struct store *store, struct node_entry *entry)
{
    const struct load before = entry->node.daemon_load;

    count_in_mix(store, entry, -1);
    node_set_pods(&entry->node, entry->infos);
    if (entry->node.pool_count > 0 &&
        (before.cpu_milli != entry->node.daemon_load.cpu_milli ||
         before.memory_bytes != entry->node.daemon_load.memory_bytes)) {
        match_shapes(store, entry);
    }
    count_in_mix(store, entry, +1);
}

/* Takes over a reference to `object`, which may be NULL. */
static void set_object(struct store *store, struct node_entry *entry, const struct node *object)
{
    const struct node_info before = entry->node;
    const struct node *previous = before.object;

    count_in_mix(store, entry, -1);
    forget_expectations(store, entry);
    entry->node = (struct node_info){0};
    if (object) {
        node_read(&entry->node, object, &store->config->settings, store->plugins);
    }
    entry->node.serial = before.serial;
    entry->node.background = before.background;
    entry->node.rejections = before.rejections;
    node_set_pods(&entry->node, entry->infos);
    match_shapes(store, entry);
    count_in_mix(store, entry, +1);
    ((const struct node_info **)store->positions.data)[entry->position] =
        object ? &entry->node : NULL;
    if (!object || !previous) {
        node_index_discard(store);
        tenancy_recount(store, entry);
    }
    node_release(previous);
    store->capacity_generation++;
}

struct node_entry *store_put_node(struct store *store, const struct node *object)
{
    struct node_entry *entry = find_or_add_entry(store, object->name);

    if (entry && !(entry->node.object && node_equal(entry->node.object, object))) {
        set_object(store, entry, node_retain(object));
    }
    return entry;
}

void store_remove_node(struct store *store, const char *name)
{
    struct node_entry *entry = find_entry(store, name);

    if (entry && entry->node.object) {
        set_object(store, entry, NULL);
    }
    if (entry) {
        rejections_free(entry);
        drop_if_unused(store, entry);
    }
}

bool tenancy_begin(struct store *store, struct pod_entry *pod, const char *node_name)
{
    pod->home = node_name ? find_or_add_entry(store, node_name) : NULL;
    if (pod->home) {
        DL_APPEND(pod->home->infos, &pod->info);
        reseat(store, pod->home);
    } else {
        DL_APPEND(store->cluster.waiting, &pod->info);
    }
    return pod->home || !node_name;
}

void tenancy_end(struct store *store, struct pod_entry *pod)
{
    struct node_entry *home = pod->home;

    if (home) {
        pod->home = NULL;
        DL_DELETE(home->infos, &pod->info);
        reseat(store, home);
        drop_if_unused(store, home);
    } else if (pod->info.prev) {
        DL_DELETE(store->cluster.waiting, &pod->info);
    }
    pod->info.prev = NULL;
}

static void add_background_load(struct background *background, struct load load,
                                const struct pod_traits *traits, int sign)
{
    background->load.cpu_milli += sign * load.cpu_milli;
    background->load.memory_bytes += sign * load.memory_bytes;
    if (traits->workload.kind == WORKLOAD_DAEMON) {
        background->daemon_load.cpu_milli += sign * load.cpu_milli;
        background->daemon_load.memory_bytes += sign * load.memory_bytes;
    }
}

static bool make_background_room(struct node_entry *entry)
{
    struct background *background = &entry->node.background;
    size_t larger = background->count + background->count / 4 + 8;

    if (background->count < entry->background_capacity) {
        return true;
    }
    const struct pod_traits **grown =
        reallocarray((void *)background->traits, larger, sizeof(void *));
    if (grown) {
        background->traits = grown;
        entry->background_capacity = larger;
    }
    return grown != NULL;
}

struct node_entry *tenancy_add_background(struct store *store, const char *node_name,
                                          struct load load, const struct pod_traits *traits)
{
    struct node_entry *entry = find_or_add_entry(store, node_name);

    if (!entry) {
        return NULL;
    }
    if (!make_background_room(entry)) {
        drop_if_unused(store, entry);
        return NULL;
    }
    entry->node.background.traits[entry->node.background.count++] = traits;
    add_background_load(&entry->node.background, load, traits, +1);
    reseat(store, entry);
    return entry;
}

void tenancy_remove_background(struct store *store, struct node_entry *entry, struct load load,
                               const struct pod_traits *traits)
{
    struct background *background = &entry->node.background;
    size_t at = 0;

    while (background->traits[at] != traits) {
        at++;
    }
    background->traits[at] = background->traits[--background->count];
    add_background_load(background, load, traits, -1);
    reseat(store, entry);
    drop_if_unused(store, entry);
}

/* A daemon has no choice of node, and is often unlike any other pod. */
bool tenancy_note_verdict(struct store *store, const struct pod *pod, uint64_t bound_serial)
{
    if (!pod->node_name || !(pod->is_admitted || pod->rejection_reason) || pod_is_daemon(pod)) {
        return true;
    }
    struct node_entry *entry = find_or_add_entry(store, pod->node_name);
    if (!entry) {
        return false;
    }
    bool noted = !pod->rejection_reason || rejections_add(store, entry, pod);
    if (pod->is_admitted) {
        rejections_note_admission(store, entry, pod, bound_serial);
    }
    drop_if_unused(store, entry);
    return noted;
}

void tenancy_reread_nodes(struct store *store)
{
    STORE_FOR_EACH_NODE(entry, store) {
        set_object(store, entry, node_retain(entry->node.object));
    }
}

void tenancy_free_nodes(struct store *store)
{
    struct node_entry *entry = store->nodes;

    node_index_discard(store);
    HASH_CLEAR(hh, store->nodes);
    while (entry) {
        struct node_entry *next = entry->hh.next;
        forget_expectations(store, entry);
        free_entry(store, entry);
        entry = next;
    }
    slab_free(&store->node_slab);
    buffer_free(&store->spare_positions);
    buffer_free(&store->positions);
}

void store_set_plugins(struct store *store, const struct plugin_configs *plugins)
{
    const struct plugin_configs *previous = store->plugins;

    store->plugins = plugin_configs_retain(plugins);
    tenancy_reread_nodes(store);
    plugin_configs_release(previous);
}

static bool has_home(const void *store, const struct shape *shape)
{
    STORE_FOR_EACH_NODE(entry, (const struct store *)store) {
        if (shape_suits_node(shape, &entry->node)) {
            return true;
        }
    }
    return false;
}

static void fill_census_gaps(struct store *store)
{
    store->shapes.has_gaps = false;
    tenancy_count_missing(store);
    STORE_FOR_EACH_NODE(entry, store) {
        forget_expectations(store, entry);
        add_expectations(store, entry);
    }
}

const struct mix *store_mix(struct store *store)
{
    struct mix *mix = &store->shapes.mix;

    if (store->shapes.has_gaps) {
        fill_census_gaps(store);
    }
    uint64_t new_slots = shape_counts_select_top(&store->shapes, has_home, store);

    if (new_slots) {
        STORE_FOR_EACH_NODE(entry, store) {
            mix_match_node(mix, new_slots, &entry->node);
            mix_count_node(mix, new_slots, &entry->node, +1);
        }
    }
    mix_reprice(mix);
    return mix;
}
