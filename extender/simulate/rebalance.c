/* `slicewise rebalance --watch` in a replay: the planner's moves, carried out at once. */
#include "policy/plan/rebalance.h"

#include "base/json_writer.h"
#include "decode/decode.h"
#include "policy/gpu/read.h"
#include "timeline.h"

enum {
    MIN_WAIT_SECONDS = 5 * 60,
    COOLING_SECONDS = 60 * 60,
    RESTART_SECONDS = 5 * 60,
};

struct rebalancer {
    size_t next_due;     /* the first job that may yet come to have waited long enough */
    struct stay **moved; /* each once */
    size_t moved_count;
    struct recent_move *recent; /* room for one for each of those */
};

/* The planner moves no pod of a Job that it does not know. */
static void put_default_job(struct run *run, const struct pod *pod, size_t parallelism)
{
    struct buffer text = {0};
    struct json_writer json = {.output = &text};
    struct arena arena = {0};
    struct error error;

    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_put_string(&json, "namespace", pod->namespace_name);
    json_put_string(&json, "name", pod->owner_name);
    json_end_object(&json);
    json_begin_object(&json, "spec");
    json_put_unsigned(&json, "parallelism", parallelism);
    json_end_object(&json);
    json_end_object(&json);
    const struct object_meta *job =
        object_decode(KIND_JOB, json_parse(&arena, buffer_span(&text), &error), &error);
    if (job) {
        store_put_object(run->store, KIND_JOB, job, 0);
    }
    counted_release(job);
    arena_free(&arena);
    buffer_free(&text);
}

void rebalancer_start(struct run *run, const struct workload *workload)
{
    run->rebalancer = ARENA_NEW(&run->arena, struct rebalancer, 1);
    run->rebalancer->moved = ARENA_NEW(&run->arena, struct stay *, workload->count);
    run->rebalancer->recent = ARENA_NEW(&run->arena, struct recent_move, workload->count);
    for (size_t i = 0, next = 0; i < workload->count; i = next) {
        const struct job *job = &workload->jobs[i];

        while (next < workload->count && workload->jobs[next].arrival == job->arrival &&
               workload->jobs[next].request.workload == job->request.workload) {
            next++;
        }
        if (same_text(job->pod->owner_kind, "Job") &&
            !snapshot_job_of(store_view(run->store), job->pod)) {
            put_default_job(run, job->pod, next - i);
        }
    }
}

double rebalancer_next_due(struct run *run, const struct timeline *timeline)
{
    size_t *next = &run->rebalancer->next_due;

    for (; *next < timeline->workload->count && timeline->stays[*next].job.pod; ++*next) {
        const struct stay *stay = &timeline->stays[*next];
        double due = ceil(stay->since) + MIN_WAIT_SECONDS;

        if (!stay->placed && due > run->now) {
            return due;
        }
    }
    return INFINITY;
}

static int64_t count_free_units(const struct run *run, const char *resource)
{
    int64_t units = 0;

    for (size_t i = 0; i < run->node_count; i++) {
        const struct pool *pool = node_pool(run->nodes[i].node, resource);

        units += pool ? pool_free(pool) : 0;
    }
    return units;
}

/* Moves gather free units but make none. This spares most calls of the planner. */
static bool may_help(const struct run *run, const struct timeline *timeline)
{
    const char *resource = NULL;
    int64_t free_units = 0;

    for (size_t i = 0; i < timeline->waiting_count; i++) {
        const struct job *job = &timeline->waiting[i]->job;
        const struct gpu_request *gpu = &job->request.gpus[0];

        if (job->request.gpu_count == 0 ||
            epoch_seconds(run) - job->pod->created < MIN_WAIT_SECONDS) {
            continue;
        }
        if (!same_text(resource, gpu->resource)) {
            resource = gpu->resource;
            free_units = count_free_units(run, resource);
        }
        if (gpu->units <= free_units) {
            return true;
        }
    }
    return false;
}

/* The Job's object does not count the failures that moves cause, so this does. */
static bool must_stay(const struct run *run, const struct stay *stay)
{
    const struct job_object *job = snapshot_job_of(store_view(run->store), stay->job.pod);

    return run->now - stay->since < COOLING_SECONDS ||
           (job && job->on_eviction == FAILURE_COUNTS && (int64_t)stay->moves >= job->retries);
}

static size_t list_recent_moves(const struct run *run)
{
    struct rebalancer *rebalancer = run->rebalancer;
    size_t count = 0;

    for (size_t i = 0; i < rebalancer->moved_count; i++) {
        const struct stay *stay = rebalancer->moved[i];

        if (stay->is_running && must_stay(run, stay)) {
            rebalancer->recent[count++] =
                (struct recent_move){stay->job.request.workload, stay->job.pod->uid};
        }
    }
    return count;
}

/* A plan has only pods of the workload, since the others belong to their nodes. */
static struct stay *stay_of(const struct timeline *timeline, const struct pod *pod)
{
    struct stay *stay = timeline->stays;

    while (stay->job.pod != pod) {
        stay++;
    }
    return stay;
}

static struct sim_node *node_named(const struct run *run, const char *name)
{
    struct sim_node *node = run->nodes;

    while (!same_text(node->node->object->name, name)) {
        node++;
    }
    return node;
}

/* Holds the plan's nodes, and lists its victims in order. Returns how many. */
static size_t take_plan(struct run *run, struct timeline *timeline, const struct plan *plan,
                        struct stay **victims)
{
    size_t count = 0;

    for (size_t i = 0; i < plan->count; i++) {
        const struct proposal *proposal = &plan->proposals[i];
        struct sim_node *node = node_named(run, proposal->node);

        node->is_held = true;
        for (size_t k = 0; k < proposal->served.count; k++) {
            stay_of(timeline, proposal->served.items[k].pod)->held_node = node;
        }
        for (size_t k = 0; k < proposal->evicted.count; k++) {
            victims[count++] = stay_of(timeline, proposal->evicted.items[k].pod);
        }
    }
    return count;
}

/* Only the first plan is taken, since the policy may place replacements otherwise than the later
 * ones expect. Returns how many victims it has. */
static size_t plan_moves(struct run *run, struct timeline *timeline, struct stay **victims)
{
    const struct rebalance_options options = {
        .advice = {.most_moves = ADVISE_DEFAULT_MOVES, .now = epoch_seconds(run)},
        .min_wait = MIN_WAIT_SECONDS,
        .recent = run->rebalancer->recent,
        .recent_count = list_recent_moves(run),
    };
    const struct snapshot *snapshot = store_snapshot(run->store);
    struct advice advice;
    size_t count = 0;

    plan_rebalance(snapshot, &(struct budgets){0}, &options, &advice);
    if (advice.plan_count > 0 && !advice.plans[0].is_costly) {
        count = take_plan(run, timeline, &advice.plans[0], victims);
    }
    advice_free(&advice);
    snapshot_release(snapshot);
    return count;
}

/* Of a restart that is still under way, only the part that is over is lost. */
static void charge_move(struct run *run, struct stay *stay)
{
    bool resumes = movable_of(&run->policy->config->settings, stay->job.pod) == MOVABLE_ALWAYS;
    double done = run->now - stay->since - (stay->moves > 0 ? RESTART_SECONDS : 0);

    stay->lost += RESTART_SECONDS + (resumes ? fmin(done, 0) : done);
    if (stay->moves++ == 0) {
        run->rebalancer->moved[run->rebalancer->moved_count++] = stay;
    }
}

void rebalance(struct run *run, struct timeline *timeline)
{
    struct stay *victims[ADVISE_DEFAULT_MOVES];
    size_t count = 0;

    while (may_help(run, timeline) && (count = plan_moves(run, timeline, victims)) > 0) {
        for (size_t i = 0; i < count; i++) {
            charge_move(run, victims[i]);
            timeline_replace(run, timeline, victims[i]);
        }
        timeline_end_holds(run, timeline);
    }
}
