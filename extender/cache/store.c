/* The store's pods. A reservation is a pod's state on a node, so the binding that settles it
 * cannot count the pod twice. */
#include "background.h"
#include "base/intern.h"
#include "cache/admitted.h"
#include "cache/journal.h"
#include "decode/decode.h"
#include "policy/model/quantity.h"
#include "store_pods.h"
#include "tenancy.h"

struct store *store_new(const struct config *config)
{
    struct store *store = calloc(1, sizeof *store);

    if (store) {
        store->config = config_retain(config);
        store->shapes.shape_limit = (size_t)config->limits.shapes;
    }
    return store;
}

struct pod_entry *store_find_pod(const struct store *store, const char *uid)
{
    struct pod_entry *entry = NULL;

    HASH_FIND_STR(store->pods, uid, entry);
    return entry;
}

static enum shape_reason reason_of(const struct pod_entry *entry)
{
    return entry->home ? SHAPE_RUNNING : SHAPE_WAITING;
}

static void count(struct store *store, struct pod_entry *entry)
{
    const struct pod_request *request = &entry->request;

    /* Anyone can write the name of a node that does not exist into a pod. */
    bool is_nowhere = entry->home && !entry->home->node.object;

    if (request->gpu_count > 0 && request->fault == REFUSAL_NONE && !is_nowhere &&
        !(entry->pod->features & FEATURE_SCHEDULING_GATES)) {
        struct shape shape = shape_of(request);
        entry->counted = shape_counts_add(&store->shapes, &shape, reason_of(entry));
    }
}

static void uncount(struct store *store, struct pod_entry *entry)
{
    shape_counts_remove(&store->shapes, entry->counted, reason_of(entry));
    entry->counted = NULL;
}

void tenancy_recount(struct store *store, const struct node_entry *node)
{
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        uncount(store, pod_entry_of(info));
        count(store, pod_entry_of(info));
    }
}

void tenancy_count_missing(struct store *store)
{
    STORE_FOR_EACH_POD(entry, store) {
        if (!entry->counted) {
            count(store, entry);
        }
    }
}

/* The key of the hash is the UID inside the pod, and is the same text in every version of it. */
static void set_pod(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    const struct pod *previous = entry->pod;

    entry->pod = pod_retain(pod);
    entry->hh.key = pod->uid;
    entry->request = pod_request_of(&store->config->settings, pod);
    pod_release(previous);
}

bool store_move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                const char *node_name, enum binding_state state)
{
    /* Counted anew before the old count goes, so that a shape's only pod keeps its seat. The old
     * pod stays alive meanwhile, as the old shape borrows from it. */
    struct shape_count *old_count = entry->counted;
    const struct pod *old_pod = pod_retain(entry->pod);
    enum shape_reason old_reason = reason_of(entry);

    store->capacity_generation += entry->home && entry->request.gpu_count > 0;
    tenancy_end(store, entry);
    if (pod != entry->pod) {
        set_pod(store, entry, pod);
    }
    bool placed = tenancy_begin(store, entry, node_name);
    entry->info.state = entry->home ? state : BINDING_WAITING;
    entry->counted = NULL;
    count(store, entry);
    shape_counts_remove(&store->shapes, old_count, old_reason);
    pod_release(old_pod);
    return placed;
}

bool store_move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (pod->node_name) {
        return store_move(store, entry, pod, pod->node_name, BINDING_BOUND);
    }
    return store_move(store, entry, pod, pod->nominated_node, BINDING_NOMINATED);
}

struct pod_entry *store_add_entry(struct store *store, const struct pod *pod)
{
    struct pod_entry *entry = calloc(1, sizeof *entry);

    if (!entry) {
        return NULL;
    }
    HASH_ADD_KEYPTR(hh, store->pods, pod->uid, strlen(pod->uid), entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    admitted_remove(store, labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID));
    entry->info.request = &entry->request;
    set_pod(store, entry, pod);
    return entry;
}

void store_remove_entry(struct store *store, struct pod_entry *entry)
{
    store->capacity_generation += entry->home && entry->request.gpu_count > 0;
    assumption_end(store, entry);
    uncount(store, entry);
    tenancy_end(store, entry);
    HASH_DEL(store->pods, entry);
    pod_release(entry->pod);
    free(entry);
}

void store_remove_pod(struct store *store, const char *uid)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (entry) {
        store->reservations.dropped += is_reserved(entry);
        store_remove_entry(store, entry);
    }
    background_remove(store, uid);
}

static bool move_to_background(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (entry) {
        assumption_settle(store, entry, pod->node_name);
        store_remove_entry(store, entry);
    }
    return background_put(store, pod);
}

static void note_binding(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (!pod->is_admitted && entry->info.state != BINDING_BOUND) {
        entry->bound_serial = store->rejection_serial;
    }
    if (is_reserved(entry) && entry->request.gpu_count > 0 &&
        pod->traits->workload.kind == WORKLOAD_REPLICA_SET) {
        store_note_new_replica(store, pod);
    }
    assumption_settle(store, entry, pod->node_name);
    journal_note_binding(store, pod);
}

static bool put_pod(struct store *store, const struct pod *pod)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    if (pod->finished) {
        store_remove_pod(store, pod->uid);
        return true;
    }
    if (belongs_in_background(store, pod)) {
        return move_to_background(store, entry, pod);
    }
    background_remove(store, pod->uid);

    /* Most events change only parts of the status that we do not keep. */
    if (entry && pod_equal(entry->pod, pod)) {
        assumption_note_watched(entry, pod);
        return true;
    }
    entry = entry ? entry : store_add_entry(store, pod);
    if (!entry) {
        return false;
    }
    if (is_reserved(entry) && !pod->node_name) {
        return assumption_follow_pod(store, entry, pod);
    }
    assumption_note_watched(entry, pod);
    if (pod->node_name) {
        note_binding(store, entry, pod);
    }
    if (!store_move_to_own_node(store, entry, pod)) {
        store_remove_entry(store, entry);
        return false;
    }
    return true;
}

bool store_put_pod(struct store *store, const struct pod *pod)
{
    const struct pod_entry *known = store_find_pod(store, pod->uid);
    uint64_t bound_serial = known ? known->bound_serial : 0;

    store->cluster.now = max64(store->cluster.now, pod->started);
    return put_pod(store, pod) && tenancy_note_verdict(store, pod, bound_serial);
}

size_t store_pod_count(const struct store *store)
{
    return HASH_COUNT(store->pods) + background_count(store);
}

bool store_confirm_pod(struct store *store, const struct pod *pod, uint32_t listing)
{
    if (pod->finished) {
        return false;
    }
    if (belongs_in_background(store, pod)) {
        return background_confirm(store, pod, listing);
    }
    struct pod_entry *entry = store_find_pod(store, pod->uid);
    bool is_same = entry && entry->watched && pod_equal(entry->pod, pod);
    if (is_same) {
        assumption_note_watched(entry, pod);
        entry->listing = listing;
    }
    return is_same;
}

/* A pod that came and went during an outage is known only from its offer. If that was before the
 * list began, and the list lacks the pod, no event will ever free its reservation. */
static bool is_unlisted(const struct pod_entry *entry, uint32_t listing, int64_t began_ms)
{
    if (entry->watched) {
        return entry->listing != listing;
    }
    return entry->assumed && entry->assumed->since_ms < began_ms;
}

void store_remove_unlisted_pods(struct store *store, uint32_t listing, int64_t began_ms)
{
    for (struct pod_entry *entry = store->pods, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (is_unlisted(entry, listing, began_ms)) {
            const struct pod *pod = pod_retain(entry->pod); /* its UID must outlive the entry */

            store_remove_pod(store, pod->uid);
            pod_release(pod);
        }
    }
    background_remove_unlisted(store, listing);
}

bool store_assume_pod(struct store *store, const struct pod *pod, const char *node_name)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    entry = entry ? entry : store_add_entry(store, pod);
    if (!entry) {
        return false;
    }
    entry->watched = true;
    assumption_settle(store, entry, node_name);
    return store_move(store, entry, pod, node_name, BINDING_BOUND);
}

void store_set_config(struct store *store, const struct config *config)
{
    const struct config *previous = store->config;

    store->config = config_retain(config);
    store->shapes.shape_limit = (size_t)config->limits.shapes;
    STORE_FOR_EACH_POD(entry, store) {
        uncount(store, entry);
        entry->request = pod_request_of(&config->settings, entry->pod);
        count(store, entry);
    }
    tenancy_reread_nodes(store);
    config_release(previous);
}

void store_free(struct store *store)
{
    if (!store) {
        return;
    }
    tenancy_free_nodes(store);
    store_free_namespaces(store);
    store_free_jobs(store);
    intern_release(store->last_reserved);
    store_free_new_replicas(store);
    background_free(store);
    admitted_free(store);

    struct pod_entry *entry = store->pods;
    HASH_CLEAR(hh, store->pods);
    while (entry) {
        struct pod_entry *next = entry->hh.next;
        uncount(store, entry);
        assumption_end(store, entry);
        pod_release(entry->pod);
        free(entry);
        entry = next;
    }
    plugin_configs_release(store->plugins);
    config_release(store->config);
    free(store->journal);
    free(store);
}
