/* What each change in the cluster does to the store. */
#include "admitted.h"
#include "base/hash.h"
#include "decode/decode.h"
#include "pod_summaries.h"
#include "policy/model/devices.h"
#include "rejections.h"
#include "store_nodes.h"
#include "store_pods.h"
#include "store_queue.h"

enum {
    NODES_PER_REREAD = 8,
    WAITING_PODS_PER_REREAD = 256,
};

struct store *store_new(const struct config *config, bool keeps_summaries)
{
    struct store *store = NEW(struct store, 1);

    store->keeps_summaries = keeps_summaries;
    store->view.mix = &store->shapes.mix;
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        store->view.objects[kind] = object_table_new();
    }
    store_swap_config(store, config);
    return store;
}

void store_free(struct store *store)
{
    if (!store) {
        return;
    }
    store_free_pods(store);
    store_free_nodes(store);
    admitted_free(store);
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        counted_release(store->view.objects[kind]);
    }
    counted_release(store->view.plugins);
    config_release(store->config);
    counted_release(store->view.measurements);
    free((void *)store->summaries.buckets);
    free(store);
}

void store_set_measurements(struct store *store, const struct measurements *measurements)
{
    const struct measurements *before = store->view.measurements;

    store->view.measurements = counted_retain(measurements);
    counted_release(before);
}

const struct snapshot *store_view(const struct store *store)
{
    return &store->view;
}

const struct config *store_config(const struct store *store)
{
    return store->config;
}

uint64_t store_capacity_generation(const struct store *store)
{
    return store->capacity_generation;
}

void store_set_listener(struct store *store, struct store_listener listener)
{
    store->listener = listener;
}

static void reread_pod(struct store *store, const struct pod_info *info)
{
    if (info->pod) {
        store_refresh(store, store_find_pod(store, info->pod->uid), info->pod);
    }
}

static void reread_pods(struct store *store, const struct node_info *node)
{
    struct pod_list pods = pod_list_copy(&node->pods);

    FOR_EACH_POD(info, pods) {
        reread_pod(store, info);
    }
    pod_list_free(&pods);
}

static void reread_node(struct store *store, const struct node_info *node)
{
    const uint32_t position = node->position;

    if (node->object) {
        store_set_node_object(store, store_find_node(store, node->object->name), node->object);
    }
    reread_pods(store, store->view.nodes[position]);
}

/* Nodes */

uint32_t store_put_node(struct store *store, const struct node *object)
{
    struct node_entry *entry = store_ensure_node_entry(store, object->name);
    const struct node *before = entry->node->object;
    const size_t pools_before = entry->node->pool_count;

    if (!before || !node_equal(before, object)) {
        store_set_node_object(store, entry, object);
    }
    if (!before) {
        store_recount_shapes(store, entry->node);
    }
    if (entry->node->pool_count > pools_before) {
        reread_pods(store, entry->node);
    }
    if (!before && entry->node->object->devices) {
        store->outdated_waiting = store->view.waiting.count;
    }
    return entry->node->position;
}

void store_remove_node(struct store *store, const char *name)
{
    struct node_entry *entry = store_find_node_entry(store, name);

    if (entry) {
        store_set_node_object(store, entry, NULL);
        store_recount_shapes(store, entry->node);
        rejections_forget(store, entry);
        store_drop_if_unused(store, entry);
    }
}

/* Pods */

bool store_has_lost(const struct store *store, const char *uid)
{
    const uint64_t hash = hash_text(uid);

    /* One that could not be decoded, or a name without a UID, may come back. */
    return store->lost_pods[hash % LOST_POD_SLOTS] == hash && !store_find_pod(store, uid);
}

void store_remove_pod(struct store *store, const char *uid)
{
    const uint64_t hash = hash_text(uid);

    store->lost_pods[hash % LOST_POD_SLOTS] = hash;
    if (store->listener.pod_removed) {
        store->listener.pod_removed(store->listener.context, uid);
    }
    struct pod_entry *entry = store_find_pod(store, uid);

    summary_remove(store, uid);
    if (entry) {
        store_remove_entry(store, entry);
    }
}

/* A lagging watch shows a pod as it was before the call that put it on a node. */
static bool stays_ahead(const struct pod_entry *entry, const struct pod *pod)
{
    if (!entry->is_ahead || !entry->home || pod->node_name) {
        return false;
    }
    const uint32_t report = last_report_on(pod);

    return entry->info->state == BINDING_ASSUMED || report == entry->assumed_report ||
           report == (entry->watched ? last_report_on(entry->watched) : 0);
}

static void put_in_full(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    /* Most events change only parts of the status that we do not keep. */
    if (entry && entry->watched && pod_equal(entry->watched, pod)) {
        return;
    }
    entry = entry ? entry : store_add_entry(store, pod);
    const bool is_ahead = stays_ahead(entry, pod);

    store_set_watched(entry, pod);
    if (is_ahead) {
        store_refresh(store, entry, pod);
        return;
    }
    if (pod->node_name && !pod->is_admitted && entry->info->state != BINDING_BOUND) {
        entry->bound_serial = store->rejection_serial;
    }
    store_move_to_own_node(store, entry, pod);
}

void store_put_pod(struct store *store, const struct pod *pod)
{
    if (store->listener.pod_shown) {
        store->listener.pod_shown(store->listener.context, pod);
    }
    struct pod_entry *entry = store_find_pod(store, pod->uid);
    uint64_t bound_serial = entry ? entry->bound_serial : 0;

    store->view.now = max64(store->view.now, pod->started);
    if (pod->finished) {
        store_remove_pod(store, pod->uid);
    } else if (needs_only_summary(store, pod)) {
        if (entry) {
            store_remove_entry(store, entry);
        }
        summary_put(store, pod);
    } else {
        summary_remove(store, pod->uid);
        put_in_full(store, entry, pod);
    }
    rejections_note_verdict(store, pod, bound_serial);
}

void store_put_pod_on(struct store *store, const struct pod *pod, const char *node_name)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    store->view.now = max64(store->view.now, pod->started);
    entry = entry ? entry : store_add_entry(store, pod);
    store_set_watched(entry, pod);
    store_move(store, entry, pod, node_name, BINDING_BOUND);
}

const char *store_bound_node(const struct store *store, const char *uid)
{
    const struct pod_entry *entry = store_find_pod(store, uid);

    return entry && entry->info->state == BINDING_BOUND ? entry->home->name
                                                        : summary_node_name(store, uid);
}

size_t store_pod_count(const struct store *store)
{
    return HASH_COUNT(store->pods) - store->stand_ins + store->summaries.count;
}

bool store_confirm_pod(struct store *store, const struct pod *pod, uint32_t listing)
{
    if (pod->finished) {
        return false;
    }
    if (needs_only_summary(store, pod)) {
        return summary_confirm(store, pod, listing);
    }
    struct pod_entry *entry = store_find_pod(store, pod->uid);
    bool is_same = entry && entry->watched && pod_equal(entry->watched, pod);
    if (is_same) {
        entry->listing = listing;
    }
    return is_same;
}

void store_remove_unlisted_pods(struct store *store, uint32_t listing, int64_t began_ms)
{
    for (struct pod_entry *entry = store->pods, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->watched && entry->listing != listing) {
            store_remove_pod(store, entry->watched->uid);
        }
    }
    summaries_remove_unlisted(store, listing);
    if (store->listener.pods_listed) {
        store->listener.pods_listed(store->listener.context, began_ms);
    }
}

/* Settings */

static void mark_outdated(struct store *store)
{
    store->outdated_nodes = store->view.positions;
    store->outdated_waiting = store->view.waiting.count;
}

void store_swap_config(struct store *store, const struct config *config)
{
    const struct config *previous = store->config;

    store->config = config_retain(config);
    store->view.settings = &config->settings;
    store->shapes.shape_limit = (size_t)config->limits.shapes;
    mark_outdated(store);
    config_release(previous);
}

void store_swap_plugins(struct store *store, const struct plugin_configs *plugins)
{
    const struct plugin_configs *previous = store->view.plugins;

    store->view.plugins = counted_retain(plugins);
    mark_outdated(store);
    counted_release(previous);
}

bool store_is_outdated(const struct store *store)
{
    return store->outdated_nodes > 0 || store->outdated_waiting > 0 ||
           store->outdated_workloads > 0;
}

/* Waiting pods come after the nodes, whose devices say what their claims are for. They go from the
 * last to the first, as a pod that leaves that list gives its place to the last. A pod that moves
 * in the meantime is read anew by its move. */
bool store_reread_some(struct store *store)
{
    const struct snapshot *view = &store->view;

    for (size_t i = 0; i < NODES_PER_REREAD && store->outdated_nodes > 0; i++) {
        reread_node(store, view->nodes[--store->outdated_nodes]);
        store->outdated_waiting = view->waiting.count;
    }
    for (size_t i = 0;
         i < WAITING_PODS_PER_REREAD && store->outdated_nodes == 0 && store->outdated_waiting > 0;
         i++) {
        if (--store->outdated_waiting < view->waiting.count) {
            reread_pod(store, view->waiting.items[store->outdated_waiting]);
        }
    }
    queue_reread_some(store);
    return store_is_outdated(store);
}

void store_set_config(struct store *store, const struct config *config)
{
    store_swap_config(store, config);
    while (store_reread_some(store)) {
    }
}

void store_set_plugins(struct store *store, const struct plugin_configs *plugins)
{
    store_swap_plugins(store, plugins);
    while (store_reread_some(store)) {
    }
}

/* Other objects. Those of DRA change what nodes offer, and what pods ask for. */

static bool bears_on_all_nodes(enum object_kind kind)
{
    return kind == KIND_DEVICE_CLASS || kind == KIND_TAINT_RULE;
}

static void follow_change(struct store *store, enum object_kind kind,
                          const struct object_meta *meta)
{
    const struct node_entry *node =
        kind == KIND_RESOURCE_SLICE ? store_find_node(store, meta->namespace_name) : NULL;

    if (node) {
        reread_node(store, node->node);
    }
    if (bears_on_all_nodes(kind)) {
        mark_outdated(store);
    } else if (kind >= KIND_RESOURCE_SLICE && kind <= KIND_CLAIM_TEMPLATE) {
        store->outdated_waiting = store->view.waiting.count;
    }
}

void store_put_object(struct store *store, enum object_kind kind, const struct object_meta *object,
                      uint32_t listing)
{
    const struct resource_claim *claim =
        kind == KIND_RESOURCE_CLAIM ? (const struct resource_claim *)object : NULL;

    store->view.read_kinds |= BIT(kind);
    if (is_kueue_kind(kind)) {
        queue_put(store, kind, object, listing);
        return;
    }
    table_put(&store->view, kind, object, listing);
    for (size_t i = 0; claim && i < claim->pods.count; i++) {
        const struct pod_entry *user = store_find_pod(store, claim->pods.items[i]);

        if (user) {
            reread_pod(store, user->info);
        }
    }
    if (claim && claim->is_for_group) {
        mark_outdated(store);
    } else if (!claim || !claim->is_generated) {
        follow_change(store, kind, object);
    }
}

/* A claim outlasts its pods. */
void store_remove_object(struct store *store, enum object_kind kind, struct object_meta meta)
{
    if (is_kueue_kind(kind)) {
        queue_remove(store, kind, meta);
    } else if (table_remove(&store->view, kind, meta) && kind != KIND_RESOURCE_CLAIM) {
        follow_change(store, kind, &meta);
    }
}

void store_remove_unlisted_objects(struct store *store, enum object_kind kind, uint32_t listing)
{
    store->view.read_kinds |= BIT(kind);
    if (is_kueue_kind(kind)) {
        queue_remove_unlisted(store, kind, listing);
    } else if (table_remove_unlisted(&store->view, kind, listing) &&
               (kind == KIND_RESOURCE_SLICE || bears_on_all_nodes(kind))) {
        mark_outdated(store);
    }
}
