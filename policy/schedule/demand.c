#include "policy/schedule/demand.h"

#include "policy/model/allocator.h"
#include "policy/model/memory.h"
#include "policy/schedule/fit.h"

enum {
    /* In the work of a fit: a fraction of a second. Past it, their scheduler's word is taken. */
    MOST_WORK = 10 * 1000 * 1000,
};

/* Where a pod fits depends on more than its shape. */
static bool is_particular(const struct pod_info *info)
{
    const struct pod *pod = info->pod;

    return pod->request_count != 1 || pod->traits->affinity || pod->traits->host_ports ||
           pod->has_volume_claims || info->request->claims || info->request->max_sharers > 0 ||
           pod->ephemeral_bytes > 0 || pod->queued;
}

/* 0 for pods that fit the same nodes. */
static int compare_pods(const void *left, const void *right)
{
    const struct pod_info *a = *(const struct pod_info *const *)left;
    const struct pod_info *b = *(const struct pod_info *const *)right;
    const struct shape shapes[] = {shape_of(a->request), shape_of(b->request)};
    const int order = shape_compare(&shapes[0], &shapes[1]);

    if (order != 0 || is_particular(a) != is_particular(b)) {
        return order ? order : is_particular(a) - is_particular(b);
    }
    return is_particular(a)
               ? strcmp(a->pod->uid, b->pod->uid)
               : (a->pod->priority > b->pod->priority) - (a->pod->priority < b->pod->priority);
}

static bool fits_no_node(const struct snapshot *snapshot, const struct pod_info *info,
                         int64_t *work)
{
    if (*work > MOST_WORK) {
        return info->pod->failure != 0;
    }
    struct fit fit = fit_begin(snapshot, info);
    bool fits = false;

    for (size_t i = 0; !fits && i < snapshot->positions; i++) {
        fits = snapshot->nodes[i]->object && fit_accepts(&fit, snapshot->nodes[i]);
    }
    *work += fit.work;
    fit_end(&fit);
    return !fits;
}

/* Other pods hold what it lacks: a node that never has it strands nothing. */
static bool lacks_others(const struct gpu_demand *demand, const struct pod_info *info,
                         const struct node_info *node)
{
    struct fit fit = fit_begin(demand->snapshot, info);

    fit.skips_other_pods = true;
    bool lacks = fit_check(&fit, node).obstacles == BIT(OBSTACLE_OTHER_RESOURCE);

    if (lacks) {
        struct node_info *empty = node_copy(node);

        node_remove_pods(empty, NULL, NULL);
        lacks = fit_accepts(&fit, empty);
        node_free(empty);
    }
    fit_end(&fit);
    return lacks;
}

static void add_blocked(struct gpu_demand *demand, const struct pod_info *info)
{
    const struct pod_request *request = info->request;
    const size_t index = gpu_demand_add_blocked(demand, request);
    const bool has_others = info->pod->request_count > (request_claims_gpus(request) ? 0 : 1) ||
                            (request->claims && request->claims->has_others);

    if (index < MIX_SLOTS) {
        demand->with_others[index] = has_others ? info : NULL;
    }
}

static void add_waiting_pods(struct gpu_demand *demand, const struct snapshot *snapshot)
{
    struct pod_list pods = {0};
    int64_t work = 0;
    bool is_blocked = false;

    FOR_EACH_POD(info, snapshot->waiting) {
        if (info->request->gpu_count > 0 && pod_waits_for_room(info->pod) &&
            !info->pod->terminating) {
            pod_list_add(&pods, info);
        }
    }
    if (pods.count > 1) {
        qsort((void *)pods.items, pods.count, sizeof(void *), compare_pods);
    }
    for (size_t i = 0; i < pods.count; i++) {
        if (i == 0 || snapshot->anti_affinity_nodes > 0 ||
            compare_pods((const void *)&pods.items[i - 1], (const void *)&pods.items[i]) != 0) {
            is_blocked = pods.items[i]->pod->queued || fits_no_node(snapshot, pods.items[i], &work);
        }
        if (is_blocked) {
            add_blocked(demand, pods.items[i]);
        } else {
            gpu_demand_add_usual(demand, pods.items[i]->request);
        }
    }
    pod_list_free(&pods);
}

void gpu_demand_read(struct gpu_demand *demand, const struct snapshot *snapshot)
{
    *demand = (struct gpu_demand){
        .usual.items = demand->seen, .lacks_others = lacks_others, .snapshot = snapshot};
    for (uint64_t slots = snapshot->mix->occupied; slots;) {
        const struct mix_slot *slot = &snapshot->mix->slots[take_slot(&slots)];

        if (slot->running > 0) {
            demand->seen[demand->usual.count++] =
                (struct weighted_shape){slot->shape, (double)slot->running * slot->shape.units};
        }
    }
    add_waiting_pods(demand, snapshot);
}
