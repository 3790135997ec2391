#include "store_pods.h"

#include "admitted.h"
#include "base/counted.h"
#include "cache/pod_info.h"
#include "decode/decode.h"
#include "decode/queued_pod.h"
#include "store_nodes.h"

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

static struct shape_count *count_shape(struct store *store, const struct pod_entry *entry)
{
    const struct pod_request *request = entry->info->request;

    /* Anyone can write the name of a node that does not exist into a pod. */
    bool is_nowhere = entry->home && !entry->home->node->object;

    if (request->gpu_count == 0 || request->fault != REFUSAL_NONE || is_nowhere ||
        (entry->pod->is_gated && entry->pod->queued != QUEUED_FOR_QUOTA &&
         entry->pod->queued != QUEUED_FOR_ROOM)) {
        return NULL;
    }
    const struct shape shape = shape_of(request);
    return shape_counts_add(&store->shapes, &shape, reason_of(entry));
}

void store_recount_shapes(struct store *store, const struct node_info *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        struct pod_entry *entry = store_find_pod(store, info->pod->uid);

        shape_counts_remove(&store->shapes, entry->counted, SHAPE_RUNNING);
        entry->counted = count_shape(store, entry);
    }
}

/* The last pod takes its place. */
static void stop_waiting(struct store *store, struct pod_entry *entry)
{
    struct pod_list *waiting = &store->view.waiting;
    const struct pod_info *last = waiting->items[--waiting->count];

    if (last != entry->info) {
        waiting->items[entry->waiting_place - 1] = last;
        store_find_pod(store, last->pod->uid)->waiting_place = entry->waiting_place;
    }
    entry->waiting_place = 0;
}

static void leave(struct store *store, const struct pod_entry *entry)
{
    shape_counts_remove(&store->shapes, entry->counted, reason_of(entry));
    if (entry->home) {
        store->capacity_generation += has_gpus(entry);
        store_remove_from_node(store, entry->home, entry->info);
    }
    counted_release(entry->info);
}

/* Without its annotation, we take the capacity that we first saw the pod beside. */
static int32_t find_start_capacity(const struct pod_info *info, const struct pod_info *before,
                                   const struct node_info *node)
{
    if (info->start_capacity > 0 || info->state != BINDING_BOUND || info->request->gpu_count == 0 ||
        info->request->gpus[0].is_claimed) {
        return info->start_capacity;
    }
    if (before->state == BINDING_BOUND && before->start_capacity > 0) {
        return before->start_capacity;
    }
    const struct pool *pool = node_pool(node, info->request->gpus[0].resource);
    return pool && !pool->takes_only_claims ? pool->capacity : 0;
}

/* A new reference: to a gated pod as Kueue would admit it, or else to the pod itself. */
static const struct pod *as_queued(const struct store *store, const struct pod_entry *entry,
                                   const struct pod *pod)
{
    pod = pod->queued && entry->watched ? entry->watched : pod;
    const struct kueue_workload *workload =
        pod->is_gated && !pod->queued ? snapshot_workload_of(&store->view, pod) : NULL;

    for (size_t i = 0; workload && workload->pods.count > 0 && i < workload->set_count; i++) {
        const struct kueue_pod_set *set = &workload->sets[i];

        if (set->pod && (workload->set_count == 1 || pod_requests_equal(set->pod, pod))) {
            const struct flavors flavors = flavors_for(&store->view, workload, set);

            return queued_pod_new(pod, pod->uid, workload, set, &flavors);
        }
    }
    return pod_retain(pod);
}

/* The pod arrives before its old self leaves, so that a shape's only pod keeps its slot, and so
 * that the arguments may point into what it leaves. */
void store_move(struct store *store, struct pod_entry *entry, const struct pod *pod,
                const char *node_name, enum binding_state state)
{
    const struct pod_entry before = *entry;

    pod = as_queued(store, entry, pod);
    if (entry->waiting_place) {
        stop_waiting(store, entry);
    }
    entry->home = node_name ? store_ensure_node_entry(store, node_name) : NULL;
    const struct node_info *node = entry->home ? entry->home->node : NULL;
    struct pod_info *info = pod_info_new(&store->view, pod, node, node ? state : BINDING_WAITING);

    info->start_capacity = node ? find_start_capacity(info, before.info, node) : 0;
    entry->info = info;
    entry->pod = pod;
    entry->hh.key = pod->uid; /* the same text in every version */
    if (entry->home) {
        store_add_to_node(store, entry->home, entry->info);
    } else {
        pod_list_add(&store->view.waiting, entry->info);
        entry->waiting_place = (uint32_t)store->view.waiting.count;
    }
    entry->counted = count_shape(store, entry);
    leave(store, &before);
    pod_release(pod);
}

void store_move_to_own_node(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    entry->is_ahead = false;
    if (pod->node_name) {
        store_move(store, entry, pod, pod->node_name, BINDING_BOUND);
    } else {
        store_move(store, entry, pod, pod->nominated_node, BINDING_NOMINATED);
    }
}

void store_refresh(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    store_move(store, entry, pod, entry->home ? entry->home->name : NULL, entry->info->state);
}

struct pod_entry *store_add_entry(struct store *store, const struct pod *pod)
{
    struct pod_entry *entry = NEW(struct pod_entry, 1);
    const struct node_entry *home = pod->node_name ? store_find_node(store, pod->node_name) : NULL;

    entry->info = pod_info_new(&store->view, pod, home ? home->node : NULL, BINDING_WAITING);
    entry->pod = pod;
    HASH_ADD_KEYPTR(hh, store->pods, pod->uid, strlen(pod->uid), entry);
    admitted_remove(store, labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID));
    return entry;
}

void store_remove_entry(struct store *store, struct pod_entry *entry)
{
    if (entry->waiting_place) {
        stop_waiting(store, entry);
    }
    HASH_DEL(store->pods, entry);
    leave(store, entry);
    pod_release(entry->watched);
    free(entry);
}

void store_set_watched(struct pod_entry *entry, const struct pod *pod)
{
    const struct pod *before = entry->watched;

    entry->watched = pod_retain(pod);
    pod_release(before);
}

struct pod_place store_place_of(const struct store *store, const char *uid)
{
    const struct pod_entry *entry = store_find_pod(store, uid);
    const struct node_entry *home = entry ? entry->home : NULL;

    return entry ? (struct pod_place){entry->info, home ? home->node : NULL,
                                      home ? home->name : NULL, entry->watched}
                 : (struct pod_place){0};
}

const struct pod_info *store_assume_pod(struct store *store, const struct pod *pod,
                                        const char *node_name, enum binding_state state)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    entry = entry ? entry : store_add_entry(store, pod);
    entry->is_ahead = true;
    entry->assumed_report = last_report_on(pod);
    store_move(store, entry, pod, node_name, state);
    return entry->info;
}

void store_forget_pod(struct store *store, const char *uid)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (entry && !entry->watched) {
        store_remove_entry(store, entry);
    } else if (entry && entry->is_ahead) {
        store_move_to_own_node(store, entry, entry->watched);
    }
}

void store_free_pods(struct store *store)
{
    struct pod_entry *entry = store->pods;

    HASH_CLEAR(hh, store->pods);
    while (entry) {
        struct pod_entry *next = entry->hh.next;

        shape_counts_remove(&store->shapes, entry->counted, reason_of(entry));
        counted_release(entry->info);
        pod_release(entry->watched);
        free(entry);
        entry = next;
    }
    pod_list_free(&store->view.waiting);
}
