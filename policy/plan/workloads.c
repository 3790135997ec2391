/* Evictions add up: a service's second replica may be its last, and a Job's retries run out. A
 * replacement counts as ready only if it starts first, and a probe tells when it serves. */
#include "planner.h"
#include "policy/model/kueue.h"
#include "policy/model/memory.h"
#include "policy/model/workload.h"

enum {
    SORTING_EFFORT = 2,
};

struct workload_count {
    uint64_t id;
    int64_t ready;
    int64_t evicted;
    size_t waiting;
    int64_t pods;
    uint32_t revision;
    bool is_available;
    enum move_order order; /* of its pods; ORDER_BY_HAND until that is first needed */
};

static int compare_ids(const void *left, const void *right)
{
    const struct workload_count *a = left;
    const struct workload_count *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

/* A lost node's pods stay ready for a while. */
static bool is_ready(const struct planned_pod *pod)
{
    const struct node *node = pod->home ? pod->home->node->object : NULL;

    return pod->pod->eviction.is_ready && pod->pod->node_name && !pod->pod->terminating && node &&
           node_is_ready(node);
}

static struct workload_count count_of(const struct planned_pod *pod)
{
    const bool is_leaving = pod->pod->terminating;

    return (struct workload_count){pod->request->workload,
                                   is_ready(pod),
                                   .waiting = !pod->home,
                                   .pods = 1,
                                   .revision = is_leaving ? 0 : pod->pod->traits->workload.revision,
                                   .is_available = is_leaving || is_ready(pod)};
}

static void add_up(struct workload_count *sum, const struct workload_count *more)
{
    sum->ready += more->ready;
    sum->waiting += more->waiting;
    sum->pods++;
    sum->revision = sum->revision ? sum->revision : more->revision;
    sum->is_available &= more->is_available && (!more->revision || more->revision == sum->revision);
}

void count_workloads(struct planner *planner)
{
    const size_t pods = planner->pod_count;
    struct workload_count *all = ARENA_NEW(&planner->advice->arena, struct workload_count, pods);

    for (size_t i = 0; i < pods; i++) {
        all[i] = count_of(&planner->pods[i]);
    }
    qsort(all, pods, sizeof *all, compare_ids);
    for (size_t i = 0; i < pods; i++) {
        if (planner->workload_count > 0 && all[planner->workload_count - 1].id == all[i].id) {
            add_up(&all[planner->workload_count - 1], &all[i]);
        } else {
            all[planner->workload_count++] = all[i];
        }
    }
    planner->workloads = all;
}

/* Every pod has one. Bare pods share theirs, and nothing reads it. */
static struct workload_count *workload_with(const struct planner *planner, const struct pod *pod)
{
    const struct workload_count key = {.id = pod->traits->workload.id};

    return bsearch(&key, planner->workloads, planner->workload_count, sizeof key, compare_ids);
}

bool is_workload_available(const struct planner *planner, const struct pod *pod)
{
    const struct deployment *deployment = snapshot_deployment_of(planner->overlay.base, pod);

    return !same_text(pod->owner_kind, "Deployment") ||
           (workload_with(planner, pod)->is_available && (!deployment || deployment->is_available));
}

static enum move_order order_for(const struct planner *planner, const struct pod *pod)
{
    struct workload_count *workload = workload_with(planner, pod);

    if (planner->draft.purpose == FOR_HIGHER_PRIORITY) {
        return ORDER_PREEMPTED;
    }
    if (planner->rebalance && workload->order == ORDER_BY_HAND) {
        workload->order = order_of_move(planner->overlay.base, pod);
    }
    return workload->order;
}

struct eviction_context context_for(struct planner *planner, const struct pod *pod,
                                    int32_t priority)
{
    const struct workload_count *workload = workload_with(planner, pod);

    planner->effort -= SORTING_EFFORT;
    return (struct eviction_context){
        .settings = planner->overlay.snapshot.settings,
        .job = snapshot_job_of(&planner->overlay.snapshot, pod),
        .now = planner->options->now,
        .priority = priority,
        .ready = (int32_t)workload->ready,
        .evicted = (int32_t)workload->evicted,
        .is_quota_wanted = planner->is_quota_wanted,
        .order = order_for(planner, pod),
    };
}

void count_eviction(struct planner *planner, const struct pod *pod, enum move_order order)
{
    struct workload_count *workload = workload_with(planner, pod);
    const bool stays_ready = order == ORDER_STARTS_FIRST && pod->eviction.has_probe;

    put_count(planner, &workload->evicted, workload->evicted + 1);
    put_count(planner, &workload->ready,
              workload->ready - (pod->eviction.is_ready && !stays_ready));
}

size_t gang_size(const struct planner *planner, const struct planned_pod *pod)
{
    return pod_starts_with_peers(pod->pod, snapshot_job_of(&planner->overlay.snapshot, pod->pod))
               ? workload_with(planner, pod->pod)->waiting
               : 1;
}

/* A very large Workload has fewer stand-ins than pods. */
static bool lacks_stand_ins(const struct planner *planner, const struct pod *pod)
{
    const struct kueue_workload *workload = snapshot_workload_of(&planner->overlay.snapshot, pod);

    for (size_t i = 0; workload && i < workload->set_count; i++) {
        if (workload->sets[i].count > MOST_STAND_INS_OF_A_SET) {
            return true;
        }
    }
    return false;
}

bool gang_lacks_pods(const struct planner *planner, const struct planned_pod *pod)
{
    const struct job_object *job = snapshot_job_of(&planner->overlay.snapshot, pod->pod);

    if (pod->pod->is_stand_in) {
        return lacks_stand_ins(planner, pod->pod);
    }
    return job && !job->is_ending && pod_starts_with_peers(pod->pod, job) &&
           workload_with(planner, pod->pod)->pods + job->succeeded < job->pods;
}

struct planned_pods gang_of(struct planner *planner, struct planned_pod *pod)
{
    const struct snapshot *snapshot = &planner->overlay.snapshot;
    size_t most = gang_size(planner, pod);
    struct planned_pods gang = {NEW(struct planned_pod *, most + 1), .count = 1};

    gang.items[0] = pod;
    FOR_EACH_POD(info, most > 1 ? snapshot->waiting : (struct pod_list){0}) {
        planner->effort--;
        if (info != pod->info && info->request->workload == pod->request->workload &&
            info->request->gpu_count > 0 && !info->pod->terminating &&
            pod_waits_for_room(info->pod)) {
            gang.items[gang.count++] = planned_pod_of(planner, info);
        }
    }
    qsort((void *)gang.items, gang.count, sizeof(struct planned_pod *), compare_queued);
    return gang;
}

bool gang_is_placed(struct planner *planner, struct planned_pod *pod)
{
    struct planned_pods gang = gang_of(planner, pod);
    bool is_placed = !gang_lacks_pods(planner, pod);

    for (size_t i = 0; i < gang.count; i++) {
        is_placed = is_placed && gang.items[i]->home;
    }
    free((void *)gang.items);
    return is_placed;
}
