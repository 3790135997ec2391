/* The store's nodes. A node's load is always summed afresh from its tenants, never adjusted, so the
 * books cannot drift. */
#include <utlist.h>

#include "base/intern.h"
#include "kube/decode.h"
#include "node_index.h"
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

static uint32_t take_position(struct store *store)
{
    struct buffer *spares = &store->spare_positions;
    uint32_t position = 0;

    if (spares->length == 0) {
        return store->position_count++;
    }
    spares->length -= sizeof position;
    memcpy(&position, spares->data + spares->length, sizeof position);
    return position;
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
    entry->node.serial = store->next_serial++;
    entry->position = take_position(store);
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
    if (!entry->node.object && entry->node.pods == 0) {
        HASH_DEL(store->nodes, entry);
        free_entry(store, entry);
    }
}

static void count_in_mix(struct store *store, const struct node_entry *entry, int sign)
{
    struct mix *mix = &store->census.mix;

    mix_count_node(mix, mix->occupied, &entry->node, sign);
}

static void reseat(struct store *store, struct node_entry *entry)
{
    count_in_mix(store, entry, -1);
    node_seat(&entry->node, entry->tenants);
    count_in_mix(store, entry, +1);
}

static void forget_expectations(struct store *store, struct node_entry *entry)
{
    for (size_t pool = 0; pool < entry->node.pool_count; pool++) {
        for (size_t i = 0; i < MAX_EXPECTED_SHAPES; i++) {
            census_remove(&store->census, entry->expectations[pool][i], CENSUS_EXPECTED);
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
            entry->expectations[pool][i] = census_add(&store->census, &shapes[i], CENSUS_EXPECTED);
        }
    }
}

/* Takes over a reference to `object`, which may be NULL. */
static void set_object(struct store *store, struct node_entry *entry,
                       const struct node_object *object)
{
    const struct node_object *previous = entry->node.object;
    const struct mix *mix = &store->census.mix;
    uint32_t serial = entry->node.serial;
    struct load background = entry->node.background;

    count_in_mix(store, entry, -1);
    forget_expectations(store, entry);
    entry->node = (struct node){0};
    if (object) {
        node_read(&entry->node, object, &store->config->settings, store->plugins);
        mix_match_node(mix, mix->occupied, &entry->node);
        add_expectations(store, entry);
    }
    entry->node.serial = serial;
    entry->node.background = background;
    node_seat(&entry->node, entry->tenants);
    count_in_mix(store, entry, +1);
    census_node_changed(&store->census, object ? &entry->node : NULL);
    if (!object || !previous) {
        node_index_discard(store);
        tenancy_recount(store, entry);
    }
    node_release(previous);
    store->reliefs++;
}

struct node_entry *store_put_node(struct store *store, const struct node_object *object)
{
    struct node_entry *entry = find_or_add_entry(store, object->name);

    if (entry && !(entry->node.object && node_equal(entry->node.object, object))) {
        set_object(store, entry, node_retain(object));
    }
    return entry;
}

void store_remove_node(struct store *store, const char *name)
{
    struct node_entry *entry = store_find_node(store, name);

    if (entry) {
        set_object(store, entry, NULL);
        drop_if_unused(store, entry);
    }
}

bool tenancy_begin(struct store *store, struct pod_entry *pod, const char *node_name)
{
    pod->home = find_or_add_entry(store, node_name);
    if (pod->home) {
        DL_APPEND(pod->home->tenants, &pod->tenant);
        reseat(store, pod->home);
    }
    return pod->home != NULL;
}

void tenancy_end(struct store *store, struct pod_entry *pod)
{
    struct node_entry *home = pod->home;

    if (home) {
        pod->home = NULL;
        DL_DELETE(home->tenants, &pod->tenant);
        reseat(store, home);
        drop_if_unused(store, home);
    }
}

struct node_entry *tenancy_add_background(struct store *store, const char *node_name,
                                          struct load change)
{
    struct node_entry *entry = find_or_add_entry(store, node_name);

    if (!entry) {
        return NULL;
    }
    struct load *background = &entry->node.background;
    background->cpu_milli += change.cpu_milli;
    background->memory_bytes += change.memory_bytes;
    background->pods += change.pods;
    background->passing_pods += change.passing_pods;
    reseat(store, entry);
    if (change.pods > 0) {
        return entry;
    }
    drop_if_unused(store, entry);
    return NULL;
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
    store->census.has_gaps = false;
    tenancy_count_missing(store);
    STORE_FOR_EACH_NODE(entry, store) {
        forget_expectations(store, entry);
        add_expectations(store, entry);
    }
}

const struct mix *store_mix(struct store *store)
{
    struct mix *mix = &store->census.mix;

    if (store->census.has_gaps) {
        fill_census_gaps(store);
    }
    uint64_t new_slots = census_elect(&store->census, has_home, store);

    if (new_slots) {
        STORE_FOR_EACH_NODE(entry, store) {
            mix_match_node(mix, new_slots, &entry->node);
            mix_count_node(mix, new_slots, &entry->node, +1);
        }
    }
    mix_reprice(mix);
    return mix;
}
