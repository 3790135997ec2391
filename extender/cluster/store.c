/* The store's pods and their reservations. A reservation is a pod's standing on a node, so the
 * binding that settles it cannot count the pod twice. */
#include <utlist.h>

#include "background.h"
#include "base/intern.h"
#include "cluster/admitted.h"
#include "cluster/journal.h"
#include "kube/decode.h"
#include "policy/quantity.h"
#include "tenancy.h"

struct store *store_new(const struct config *config)
{
    struct store *store = calloc(1, sizeof *store);

    if (store) {
        store->config = config_retain(config);
        store->census.shape_limit = (size_t)config->limits.shapes;
    }
    return store;
}

struct pod_entry *store_find_pod(const struct store *store, const char *uid)
{
    struct pod_entry *entry = NULL;

    HASH_FIND_STR(store->pods, uid, entry);
    return entry;
}

static bool is_reserved(const struct pod_entry *entry)
{
    return entry->tenant.standing == STANDING_GUESSED ||
           entry->tenant.standing == STANDING_RESERVED;
}

static enum census_reason reason_of(const struct pod_entry *entry)
{
    return entry->home ? CENSUS_RUNNING : CENSUS_WAITING;
}

static void count(struct store *store, struct pod_entry *entry)
{
    const struct demand *demand = &entry->demand;

    /* Anyone can write the name of a node that does not exist into a pod. */
    bool is_nowhere = entry->home && !entry->home->node.object;

    if (demand->gpu_count > 0 && demand->fault == REFUSAL_NONE && !is_nowhere &&
        !(entry->pod->features & FEATURE_SCHEDULING_GATES)) {
        struct shape shape = shape_of(demand);
        entry->counted = census_add(&store->census, &shape, reason_of(entry));
    }
}

static void uncount(struct store *store, struct pod_entry *entry)
{
    census_remove(&store->census, entry->counted, reason_of(entry));
    entry->counted = NULL;
}

void tenancy_recount(struct store *store, const struct node_entry *node)
{
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        uncount(store, pod_entry_of(tenant));
        count(store, pod_entry_of(tenant));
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
    entry->demand = demand_of(&store->config->settings, pod);
    pod_release(previous);
}

/* The one way in which a pod's place or contents change. `node_name` must outlive the move. */
static bool move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                 const char *node_name, enum standing standing)
{
    /* Counted anew before the old count goes, so that a shape's only pod keeps its seat. The old
     * pod stays alive meanwhile, as the old shape borrows from it. */
    struct census_entry *old_count = entry->counted;
    const struct pod *old_pod = pod_retain(entry->pod);
    enum census_reason old_reason = reason_of(entry);

    store->reliefs += entry->home && entry->demand.gpu_count > 0;
    tenancy_end(store, entry);
    if (pod != entry->pod) {
        set_pod(store, entry, pod);
    }
    bool placed = tenancy_begin(store, entry, node_name);
    entry->tenant.standing = entry->home ? standing : STANDING_WAITING;
    entry->counted = NULL;
    count(store, entry);
    census_remove(&store->census, old_count, old_reason);
    pod_release(old_pod);
    return placed;
}

static bool move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (pod->node_name) {
        return move(store, entry, pod, pod->node_name, STANDING_BOUND);
    }
    return move(store, entry, pod, pod->nominated_node, STANDING_NOMINATED);
}

static struct pod_entry *add_entry(struct store *store, const struct pod *pod)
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
    entry->tenant.demand = &entry->demand;
    set_pod(store, entry, pod);
    return entry;
}

static void end_lease(struct store *store, struct pod_entry *entry)
{
    if (entry->lease) {
        DL_DELETE(store->leases, entry->lease);
        store->lease_count--;
        free(entry->lease->observed);
        free(entry->lease);
        entry->lease = NULL;
    }
}

static void remove_entry(struct store *store, struct pod_entry *entry)
{
    store->reliefs += entry->home && entry->demand.gpu_count > 0;
    end_lease(store, entry);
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
        remove_entry(store, entry);
    }
    background_remove(store, uid);
}

static void settle(struct store *store, struct pod_entry *entry, const char *node_name)
{
    if (is_reserved(entry)) {
        bool was_right = same_text(entry->home->name, node_name);
        store->reservations.right += was_right;
        store->reservations.wrong += !was_right;
    }
    end_lease(store, entry);
}

/* The pod changed while its binding is still on the way. */
static bool keep_reservation(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    const char *node_name = intern_retain(entry->home->name);
    bool moved = move(store, entry, pod, node_name, entry->tenant.standing);

    intern_release(node_name);
    return moved;
}

static bool move_to_background(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (entry) {
        settle(store, entry, pod->node_name);
        remove_entry(store, entry);
    }
    return background_put(store, pod);
}

static void note_binding(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    if (!pod->is_admitted && entry->tenant.standing != STANDING_BOUND) {
        entry->bound_serial = store->rejection_serial;
    }
    if (is_reserved(entry) && entry->demand.gpu_count > 0 &&
        pod->traits->workload.kind == WORKLOAD_REPLICA_SET) {
        store_note_new_replica(store, pod);
    }
    settle(store, entry, pod->node_name);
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
        entry->watched = true;
        return true;
    }
    entry = entry ? entry : add_entry(store, pod);
    if (!entry) {
        return false;
    }
    entry->watched = true;
    if (pod->node_name) {
        note_binding(store, entry, pod);
    } else if (is_reserved(entry)) {
        return keep_reservation(store, entry, pod);
    }
    if (!move_to_own_node(store, entry, pod)) {
        remove_entry(store, entry);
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
    return entry->lease && entry->lease->since_ms < began_ms;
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

    entry = entry ? entry : add_entry(store, pod);
    if (!entry) {
        return false;
    }
    entry->watched = true;
    settle(store, entry, node_name);
    return move(store, entry, pod, node_name, STANDING_BOUND);
}

static void expire_oldest(struct store *store)
{
    struct pod_entry *entry = store->leases->entry;

    store->reservations.expired += is_reserved(entry);
    end_lease(store, entry);
    if (entry->watched) {
        move_to_own_node(store, entry, entry->pod);
    } else {
        remove_entry(store, entry);
    }
}

void store_expire(struct store *store, int64_t now_ms)
{
    const struct config *config = store->config;

    while (store->leases && (now_ms - store->leases->since_ms >= config->timeouts.reservation_ms ||
                             store->lease_count > (size_t)config->limits.reservations)) {
        expire_oldest(store);
    }
    admitted_expire(store, now_ms);
}

struct pod_entry *store_offer(struct store *store, const struct pod *pod, int64_t now_ms)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    /* The watch knows better than a request that has been overtaken. */
    if (entry && entry->tenant.standing == STANDING_BOUND) {
        return entry;
    }
    struct lease *lease = calloc(1, sizeof *lease);
    entry = entry || !lease ? entry : add_entry(store, pod);
    if (!lease || !entry) {
        free(lease);
        return NULL;
    }
    store->reservations.dropped += is_reserved(entry);
    end_lease(store, entry);
    *lease = (struct lease){.entry = entry, .since_ms = now_ms};
    entry->lease = lease;
    DL_APPEND(store->leases, lease);
    store->lease_count++;
    move(store, entry, pod, NULL, STANDING_WAITING);
    return entry;
}

bool store_reserve(struct store *store, struct pod_entry *entry, const char *node_name,
                   enum standing standing)
{
    if (entry->tenant.standing == STANDING_BOUND) {
        return true;
    }
    if (!node_name) {
        return move(store, entry, entry->pod, entry->pod->nominated_node, STANDING_NOMINATED);
    }
    if (entry->demand.gpu_count > 0 && entry->lease) {
        const char *previous = store->last_reserved;

        store->last_reserved = intern(node_name);
        intern_release(previous);
        entry->reserved_ms = entry->lease->since_ms;
    }
    return move(store, entry, entry->pod, node_name, standing);
}

void store_set_config(struct store *store, const struct config *config)
{
    const struct config *previous = store->config;

    store->config = config_retain(config);
    store->census.shape_limit = (size_t)config->limits.shapes;
    STORE_FOR_EACH_POD(entry, store) {
        uncount(store, entry);
        entry->demand = demand_of(&config->settings, entry->pod);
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
        end_lease(store, entry);
        pod_release(entry->pod);
        free(entry);
        entry = next;
    }
    plugin_configs_release(store->plugins);
    config_release(store->config);
    free(store->journal);
    free(store);
}
