#include "store_nodes.h"

#include "base/intern.h"
#include "decode/decode.h"
#include "node_index.h"
#include "policy/gpu/read.h"
#include "policy/schedule/rejections.h"
#include "store_devices.h"

/* For a node that node_copy or node_inherit has made. */
static struct node_info *own_parts(struct node_info *node)
{
    node->references = 1;
    node_retain(node->object);
    FOR_EACH_POD(info, node->pods) {
        counted_retain(info);
    }
    if (node->rejections) {
        struct rejections *rejections = NEW(struct rejections, 1);

        *rejections = *node->rejections;
        for (size_t i = 0; i < rejections->count; i++) {
            pod_retain(rejections->items[i].pod);
        }
        node->rejections = rejections;
    }
    return node;
}

void node_info_retain(const struct node_info *node)
{
    ((struct node_info *)node)->references++;
}

void node_info_release(const struct node_info *node)
{
    if (--((struct node_info *)node)->references > 0) {
        return;
    }
    for (size_t i = 0; node->rejections && i < node->rejections->count; i++) {
        pod_release(node->rejections->items[i].pod);
    }
    FOR_EACH_POD(info, node->pods) {
        counted_release(info);
    }
    free((void *)node->rejections);
    node_release(node->object);
    node_free((struct node_info *)node);
}

struct node_entry *store_find_node_entry(const struct store *store, const char *name)
{
    struct node_entry *entry = NULL;

    HASH_FIND_STR(store->nodes, name, entry);
    return entry;
}

struct node_entry *store_find_node(const struct store *store, const char *name)
{
    struct node_entry *entry = store_find_node_entry(store, name);

    return entry && entry->node->object ? entry : NULL;
}

const struct node_info *store_node_named(const struct store *store, const char *name)
{
    const struct node_entry *entry = store_find_node(store, name);

    return entry ? entry->node : NULL;
}

size_t store_node_count(const struct store *store)
{
    return HASH_COUNT(store->nodes);
}

uint32_t store_next_serial(const struct store *store)
{
    return store->next_serial;
}

static uint32_t take_position(struct store *store)
{
    struct buffer *spares = &store->spare_positions;
    struct snapshot *view = &store->view;
    uint32_t position = (uint32_t)view->positions;

    if (spares->length > 0) {
        spares->length -= sizeof position;
        memcpy(&position, spares->data + spares->length, sizeof position);
        node_info_release(view->nodes[position]);
    } else {
        view->nodes = xreallocarray((void *)view->nodes, ++view->positions, sizeof(void *));
    }
    return position;
}

struct node_entry *store_ensure_node_entry(struct store *store, const char *name)
{
    struct node_entry *entry = store_find_node_entry(store, name);

    if (entry) {
        return entry;
    }
    struct node_info *node = own_parts(node_new(0));

    node->position = take_position(store);
    node->serial = store->next_serial++;
    entry = NEW(struct node_entry, 1);
    entry->name = intern(name);
    entry->node = store->view.nodes[node->position] = node;
    HASH_ADD_KEYPTR(hh, store->nodes, entry->name, strlen(name), entry);
    return entry;
}

static void forget_expected_shapes(struct store *store, struct node_entry *entry)
{
    for (size_t i = 0; entry->expected && i < (size_t)entry->node->pool_count * MAX_EXPECTED_SHAPES;
         i++) {
        shape_counts_remove(&store->shapes, entry->expected[i], SHAPE_EXPECTED);
    }
    free((void *)entry->expected);
    entry->expected = NULL;
}

/* Its node stays in the view, to fill the position. */
static void free_entry(struct store *store, struct node_entry *entry)
{
    forget_expected_shapes(store, entry);
    pod_release(entry->latest_admitted);
    intern_release(entry->name);
    free(entry);
}

void store_drop_if_unused(struct store *store, struct node_entry *entry)
{
    const struct node_info *node = entry->node;

    if (!node->object && node->pods.count == 0 && !node->rejections) {
        buffer_append(&store->spare_positions, &node->position, sizeof node->position);
        HASH_DEL(store->nodes, entry);
        free_entry(store, entry);
    }
}

static void replace_node(struct store *store, struct node_entry *entry, struct node_info *node)
{
    const struct node_info *before = entry->node;

    entry->node = store->view.nodes[node->position] = own_parts(node);
    node_info_release(before);
}

struct node_info *store_edit_node(struct store *store, struct node_entry *entry)
{
    if (entry->node->references > 1) {
        replace_node(store, entry, node_copy(entry->node));
    }
    return (struct node_info *)entry->node;
}

/* Adds the node to the cluster's totals, or with a sign of -1 takes it out. */
static void count_node(struct store *store, const struct node_info *node, int sign)
{
    struct mix *mix = &store->shapes.mix;

    mix_count_node(mix, mix->occupied, node, sign);
    snapshot_count_node(&store->view, node, sign);
}

/* What a node could hold follows from its object and its daemons. Returns the counts of the shapes
 * that it suggests. */
static struct shape_count **match_shapes(struct store *store, struct node_info *node)
{
    struct shape_count **expected =
        NEW(struct shape_count *, (size_t)node->pool_count * MAX_EXPECTED_SHAPES);

    for (size_t pool = 0; pool < node->pool_count; pool++) {
        struct shape shapes[MAX_EXPECTED_SHAPES];
        size_t count = shapes_expected(node, &node->pools[pool], shapes);

        for (size_t i = 0; i < count; i++) {
            expected[pool * MAX_EXPECTED_SHAPES + i] =
                shape_counts_add(&store->shapes, &shapes[i], SHAPE_EXPECTED);
        }
    }
    mix_match_node(&store->shapes.mix, node);
    shape_counts_node_changed(&store->shapes, node);
    return expected;
}

void store_set_node_object(struct store *store, struct node_entry *entry,
                           const struct node *decoded)
{
    const struct node *object = decoded ? node_with_devices(store, decoded) : NULL;
    struct node_info *node =
        object ? node_read(object, store->view.settings, store->view.plugins) : node_new(0);

    if (!object || !entry->node->object) {
        node_index_discard(store);
    }
    node_inherit(node, entry->node);
    count_node(store, entry->node, -1);

    /* Counted anew before the old counts go, so that the shapes keep their slots. */
    struct shape_count **expected = match_shapes(store, node);
    forget_expected_shapes(store, entry);
    entry->expected = expected;
    replace_node(store, entry, node);
    count_node(store, node, +1);
    store->capacity_generation++;
    node_release(object);
}

static void change_pods(struct store *store, struct node_entry *entry, const struct pod_info *info,
                        void (*change)(struct node_info *, const struct pod_info *))
{
    struct node_info *node = store_edit_node(store, entry);

    count_node(store, node, -1);
    change(node, info);
    if (info->request->is_daemon && node->pool_count > 0) {
        struct shape_count **expected = match_shapes(store, node);

        forget_expected_shapes(store, entry);
        entry->expected = expected;
    }
    count_node(store, node, +1);
}

void store_add_to_node(struct store *store, struct node_entry *entry, const struct pod_info *info)
{
    change_pods(store, entry, counted_retain(info), node_add_pod);
}

void store_remove_from_node(struct store *store, struct node_entry *entry,
                            const struct pod_info *info)
{
    change_pods(store, entry, info, node_remove_pod);
    counted_release(info);
    store_drop_if_unused(store, entry);
}

void store_free_nodes(struct store *store)
{
    struct node_entry *entry = store->nodes;

    node_index_discard(store);
    HASH_CLEAR(hh, store->nodes);
    while (entry) {
        struct node_entry *next = entry->hh.next;

        free_entry(store, entry);
        entry = next;
    }
    for (size_t i = 0; i < store->view.positions; i++) {
        node_info_release(store->view.nodes[i]);
    }
    free((void *)store->view.nodes);
    buffer_free(&store->spare_positions);
}

/* Most nodes serve none of the new shapes, and can stay shared. */
static void match_new_slots(struct store *store, const struct node_info *node, uint64_t slots)
{
    struct mix *mix = &store->shapes.mix;

    for (size_t i = 0; i < node->pool_count; i++) {
        uint64_t serves =
            (node->pools[i].serves & ~slots) | mix_slots_served(mix, slots, node, &node->pools[i]);

        if (serves != node->pools[i].serves) {
            struct node_info *own =
                node->references > 1
                    ? store_edit_node(store, store_find_node(store, node->object->name))
                    : (struct node_info *)node;

            own->pools[i].serves = serves;
            node = own;
        }
    }
    mix_count_node(mix, slots, node, +1);
}

void store_update_mix(struct store *store)
{
    uint64_t new_slots = shape_counts_select_top(&store->shapes, &store->view);

    for (size_t i = 0; new_slots && i < store->view.positions; i++) {
        match_new_slots(store, store->view.nodes[i], new_slots);
    }
    mix_reprice(&store->shapes.mix);
}
