#include "policy/plan/trial.h"

#include "policy/gpu/read.h"
#include "policy/model/allocator.h"
#include "policy/model/memory.h"

struct scheduler scheduler_among(struct overlay *overlay, const struct selector *nodes)
{
    uint32_t *positions = NEW(uint32_t, overlay->snapshot.positions);
    struct scheduler scheduler = {overlay, .positions = positions};

    FOR_EACH_NODE(node, &overlay->snapshot) {
        if (!nodes || selector_matches(nodes, &node->object->labels, node->object->name)) {
            positions[scheduler.position_count++] = node->position;
        }
    }
    return scheduler;
}

static bool have_like_claims(const struct pod_claims *a, const struct pod_claims *b)
{
    bool are_alike = a && b ? a->count == b->count : a == b;

    for (size_t i = 0; are_alike && a && i < a->count; i++) {
        const struct pod_claim *first = &a->items[i];
        const struct pod_claim *second = &b->items[i];

        are_alike = first->spec == second->spec && first->is_named == second->is_named &&
                    (first->source == second->source ||
                     !(first->is_named || first->is_allocated || second->is_allocated));
    }
    return are_alike;
}

static bool have_like_requests(const struct pod *a, const struct pod *b)
{
    bool are_alike = a->cpu_milli == b->cpu_milli && a->memory_bytes == b->memory_bytes &&
                     a->ephemeral_bytes == b->ephemeral_bytes &&
                     a->request_count == b->request_count;

    for (size_t i = 0; are_alike && i < a->request_count; i++) {
        are_alike = pod_units_of(b, a->requests[i].resource) == a->requests[i].units;
    }
    return are_alike;
}

/* They fit the same nodes. Each pod of a StatefulSet has volumes of its own. */
static bool are_alike(const struct pod_info *a, const struct pod_info *b)
{
    const struct pod_request *first = a->request;
    const struct pod_request *second = b->request;

    return first == second ||
           (a->pod->constraints == b->pod->constraints &&
            first->traits->affinity == second->traits->affinity &&
            first->traits->host_ports == second->traits->host_ports &&
            first->accept == second->accept && first->gpu_memory == second->gpu_memory &&
            first->max_sharers == second->max_sharers && first->fault == second->fault &&
            a->pod->volume_claims.count + b->pod->volume_claims.count == 0 &&
            have_like_requests(a->pod, b->pod) && have_like_claims(first->claims, second->claims));
}

struct pod_list place_pods(struct overlay *overlay, const struct selector *nodes,
                           struct pod_list pods)
{
    struct scheduler scheduler = scheduler_among(overlay, nodes);
    struct pod_list unplaced = {0};

    for (size_t first = 0, end = 1; first < pods.count; first = end++) {
        while (end < pods.count && are_alike(pods.items[first], pods.items[end])) {
            end++;
        }
        for (first += scheduler_place(&scheduler, &pods.items[first], end - first); first < end;
             first++) {
            pod_list_add(&unplaced, pods.items[first]);
        }
    }
    free((void *)scheduler.positions);
    return unplaced;
}

bool is_placed_peer(const struct pod_info *info, const struct waiting_pods *waiting)
{
    const struct pod *pod = waiting->pods.items[0]->pod;
    const struct workload_identity *own = &pod->traits->workload;
    const struct pod_traits *traits = info->request->traits;
    const bool is_new = info->pod && info->pod->created == NOT_YET_CREATED;

    return waiting->has_peers && own->id && traits->workload.id == own->id &&
           (own->kind != WORKLOAD_REPLICA_SET || traits->workload.revision == own->revision) &&
           !traits->terminating && is_new == (pod->created == NOT_YET_CREATED);
}

/* A server keeps too little of a running pod without devices to place it again, and a running
 * pod's claims have their devices. */
static bool can_be_placed_again(const struct pod_info *info)
{
    return info->state == BINDING_WAITING ||
           (info->pod && info->pod->request_count > 0 && info->pod->resource_claim_count == 0);
}

static void take_off_peers(struct trial *trial, const struct waiting_pods *waiting,
                           struct pod_list *pods)
{
    FOR_EACH_NODE(node, waiting->snapshot) {
        FOR_EACH_POD(info, node->pods) {
            if (is_placed_peer(info, waiting) && can_be_placed_again(info)) {
                overlay_remove_pod(&trial->overlay, node->position, info);
                trial->replaces_running |= info->pod->created != NOT_YET_CREATED;
                pod_list_add(pods, info);
            }
        }
    }
}

static void change_node(struct trial *trial, const struct change *change)
{
    struct overlay *overlay = &trial->overlay;
    const struct node *object = overlay->snapshot.nodes[change->position]->object;

    if (change->kind == CHANGE_FINISH || change->kind == CHANGE_PREEMPT) {
        overlay_remove_pod(overlay, change->position, change->leaver);
    } else {
        const bool was_ready = overlay->snapshot.nodes[change->position]->refusal == REFUSAL_NONE;

        object = change->kind == CHANGE_UNCORDON ? node_uncordoned(&trial->arena, object) : object;
        overlay_set_object(overlay, change->position, object);
        if (was_ready || change->kind == CHANGE_NODE_READY) {
            /* It is the overlay's own copy now. */
            ((struct node_info *)overlay->snapshot.nodes[change->position])->refusal = REFUSAL_NONE;
        }
    }
}

/* Several replicas of a shared GPU give no more than one, to a pod that knows it shares. */
static bool keeps_enough(const struct pod_request *before, const struct pod_request *after)
{
    return is_small_cut(before->cpu_milli, after->cpu_milli) &&
           is_small_cut(before->memory_bytes, after->memory_bytes) &&
           (before->gpu_count == 0 || before->wants_part ||
            is_small_cut(before->gpus[0].units, after->gpus[0].units));
}

static const struct pod_info *changed_pod(struct trial *trial, const struct pod_info *info,
                                          const struct change *changes, size_t change_count)
{
    struct pod_info *changed = ARENA_NEW(&trial->arena, struct pod_info, 1);
    struct pod_request *request = ARENA_NEW(&trial->arena, struct pod_request, 1);
    struct pod *pod = ARENA_NEW(&trial->arena, struct pod, 1);

    *pod = *info->pod;
    pod->node_name = NULL;
    for (size_t i = 0; i < change_count; i++) {
        pod_apply_change(&trial->arena, pod, &changes[i]);
    }
    *request = pod_request_with(trial->overlay.snapshot.settings, pod, info->request->claims);
    *changed = (struct pod_info){request, pod, info->name, BINDING_WAITING, 0};
    trial->cuts_too_much |= !keeps_enough(info->request, request);
    return changed;
}

static void change_pods(struct trial *trial, struct pod_list *pods, const struct change *changes,
                        size_t change_count)
{
    const struct pod_info *previous = NULL;

    for (size_t i = 0; i < pods->count; i++) {
        const struct pod_info *info = pods->items[i];

        pods->items[i] = previous && are_alike(previous, info)
                             ? pods->items[i - 1]
                             : changed_pod(trial, info, changes, change_count);
        previous = info;
    }
}

static void judge_node(struct trial *trial, const struct node_info *node, uint64_t workload,
                       struct device_floor floor)
{
    trial->node = trial->nodes_used++ == 0 ? node->object->name : trial->node;
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        trial->has_small_device |= info->state == BINDING_WAITING &&
                                   info->request->traits->workload.id == workload &&
                                   !floor_allows(floor, node, info->request);
    }
}

static void place_and_judge(struct trial *trial, const struct selector *nodes, struct pod_list pods,
                            struct device_floor floor)
{
    const struct snapshot *snapshot = &trial->overlay.snapshot;
    size_t *counts = NEW(size_t, snapshot->positions);

    FOR_EACH_NODE(node, snapshot) {
        counts[node->position] = node->pods.count;
    }
    trial->unplaced = place_pods(&trial->overlay, nodes, pods);
    FOR_EACH_NODE(node, snapshot) {
        if (node->pods.count > counts[node->position]) {
            judge_node(trial, node, pods.items[0]->request->traits->workload.id, floor);
        }
    }
    free(counts);
}

void trial_run(struct trial *trial, const struct waiting_pods *waiting,
               const struct change *changes, size_t change_count, struct device_floor floor)
{
    struct pod_list pods = pod_list_copy(&waiting->pods);
    bool changes_pods = false;

    *trial = (struct trial){0};
    overlay_init(&trial->overlay, waiting->snapshot);
    for (size_t i = 0; i < change_count; i++) {
        if (changes[i].node) {
            change_node(trial, &changes[i]);
        } else {
            changes_pods = true;
        }
    }
    if (changes_pods) {
        take_off_peers(trial, waiting, &pods);
        change_pods(trial, &pods, changes, change_count);
    }
    place_and_judge(trial, waiting->nodes, pods, floor);
    pod_list_free(&pods);
}

/* The waiting pods are replaced first, and then each running one needs a new one beside it. */
static bool lacks_surge_room(const struct waiting_pods *waiting, const struct trial *before,
                             const struct change *changes, size_t change_count)
{
    struct waiting_pods surge = {&before->overlay.snapshot, waiting->nodes,
                                 pod_list_copy(&before->unplaced), .has_peers = false};
    struct trial trial;

    pod_list_add(&surge.pods, waiting->pods.items[0]);
    trial_run(&trial, &surge, changes, change_count, (struct device_floor){0});

    const bool lacks_room = trial.unplaced.count > 0;

    trial_free(&trial);
    pod_list_free(&surge.pods);
    return lacks_room;
}

/* The room that changes to nodes make may go to pods of the old template. */
static bool would_rollout_stick(const struct waiting_pods *waiting, bool has_running_pods,
                                const struct change *changes, size_t change_count)
{
    struct change *sorted = NEW(struct change, change_count);
    size_t to_nodes = 0;
    size_t to_pods = 0;
    struct trial before;

    for (size_t i = 0; i < change_count; i++) {
        to_nodes += changes[i].node != NULL;
    }
    for (size_t i = 0; i < change_count; i++) {
        sorted[changes[i].node ? i - to_pods : to_nodes + to_pods] = changes[i];
        to_pods += changes[i].node == NULL;
    }
    trial_run(&before, waiting, sorted, to_nodes, (struct device_floor){0});

    const bool sticks = to_pods > 0 && (has_running_pods || before.nodes_used > 0) &&
                        lacks_surge_room(waiting, &before, sorted + to_nodes, to_pods);

    trial_free(&before);
    free(sorted);
    return sticks;
}

bool needs_recreating(const struct waiting_pods *waiting, const struct trial *trial,
                      const struct change *changes, size_t change_count)
{
    const struct pod *pod = waiting->pods.items[0]->pod;
    const enum workload_kind kind = pod->traits->workload.kind;

    if (kind == WORKLOAD_REPLICA_SET && waiting->has_peers && pod->created != NOT_YET_CREATED) {
        return would_rollout_stick(waiting, trial->replaces_running, changes, change_count);
    }
    return kind == WORKLOAD_JOB && trial->replaces_running;
}

void trial_free(struct trial *trial)
{
    overlay_free(&trial->overlay);
    pod_list_free(&trial->unplaced);
    arena_free(&trial->arena);
}
