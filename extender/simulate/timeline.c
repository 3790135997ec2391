#include "timeline.h"

#include "decode/decode.h"
#include "policy/gpu/read.h"
#include "policy/model/affinity.h"
#include "policy/model/memory.h"
#include "policy/model/obstacles.h"

struct timeline timeline_begin(struct run *run, const struct workload *workload)
{
    return (struct timeline){
        .workload = workload,
        .stays = ARENA_NEW(&run->arena, struct stay, workload->count),
        .waiting = ARENA_NEW(&run->arena, struct stay *, workload->count),
        .freed = ARENA_NEW(&run->arena, struct sim_node *, run->node_count),
    };
}

void timeline_end(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->workload->count; i++) {
        pod_release(timeline->stays[i].job.pod);
    }
    free(timeline->departures);
}

/* Departures */

static bool is_sooner(struct departure a, struct departure b)
{
    return a.time != b.time ? a.time < b.time : a.stay < b.stay;
}

static void push_departure(struct timeline *timeline, struct departure added)
{
    size_t at = timeline->departure_count++;

    if (at == timeline->departure_capacity) {
        timeline->departure_capacity = 2 * at + 1;
        timeline->departures =
            xreallocarray(timeline->departures, timeline->departure_capacity, sizeof added);
    }
    for (; at > 0 && is_sooner(added, timeline->departures[(at - 1) / 2]); at = (at - 1) / 2) {
        timeline->departures[at] = timeline->departures[(at - 1) / 2];
    }
    timeline->departures[at] = added;
}

static struct stay *pop_departure(struct timeline *timeline)
{
    struct departure *heap = timeline->departures;
    struct stay *first = heap[0].stay;
    size_t count = --timeline->departure_count;
    size_t at = 0;

    for (size_t child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && is_sooner(heap[child + 1], heap[child]);
        if (!is_sooner(heap[child], heap[count])) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = heap[count];
    return first;
}

double timeline_next_departure(const struct timeline *timeline)
{
    return timeline->departure_count > 0 ? timeline->departures[0].time : INFINITY;
}

/* Starting and stopping */

static double end_of(const struct stay *stay)
{
    return stay->job.end + stay->waited + stay->lost;
}

/* Puts the pod in the cluster as waiting or running from now on. Cost and moves go by its age. */
static void record_state(struct run *run, struct stay *stay)
{
    if (run->pooled) {
        return;
    }
    const char *node = stay->is_running ? stay->target->node->object->name : NULL;
    const struct pod *before = stay->job.pod;

    stay->job.pod = pod_replicate_since(before, node, epoch_seconds(run));
    stay->job.request =
        pod_request_with(run->testbed->cluster->settings, stay->job.pod, stay->job.request.claims);
    store_put_pod_on(run->store, stay->job.pod, node);
    pod_release(before);
}

static bool start(struct run *run, struct timeline *timeline, struct stay *stay)
{
    if (!schedule(run, stay)) {
        return false;
    }
    stay->placed = true;
    stay->is_running = true;
    stay->waited += run->now - stay->since;
    stay->since = run->now;
    stay->held_node = NULL;
    record_state(run, stay);
    if (isfinite(stay->job.end)) {
        push_departure(timeline, (struct departure){end_of(stay), stay});
    }
    return true;
}

static void note_freed(struct timeline *timeline, struct sim_node *node)
{
    for (size_t i = 0; i < timeline->freed_count; i++) {
        if (timeline->freed[i] == node) {
            return;
        }
    }
    timeline->freed[timeline->freed_count++] = node;
}

static void stop(struct run *run, struct timeline *timeline, struct stay *stay)
{
    const struct affinity *affinity = stay->job.pod->traits->affinity;

    stay->is_running = false;
    if (run->pooled) {
        pooled_give_back(run, &stay->job.request, &stay->claim);
        return;
    }
    store_remove_pod(run->store, stay->job.pod->uid);
    stay->target->version++;
    if (timeline->waiting_count > 0) {
        note_freed(timeline, stay->target);
        timeline->frees_any_node |= affinity && affinity->has_required_anti_affinity;
    }
}

/* The queue */

static bool depends_on_peers(const struct stay *stay)
{
    const struct affinity *affinity = stay->job.request.traits->affinity;

    return affinity && affinity->pod_term_count + affinity->spread_count > 0;
}

/* The pod is the youngest, so it comes last of its priority. */
static void enqueue(struct timeline *timeline, struct stay *stay)
{
    size_t at = timeline->waiting_count++;

    for (; at > 0 && timeline->waiting[at - 1]->job.request.priority < stay->job.request.priority;
         at--) {
        timeline->waiting[at] = timeline->waiting[at - 1];
    }
    timeline->waiting[at] = stay;
    timeline->waiting_on_peers += depends_on_peers(stay);
}

/* False only if the pod would be refused again. */
static bool may_gain(const struct run *run, const struct timeline *timeline,
                     const struct stay *stay)
{
    if (run->pooled) {
        return pooled_has_room(run, &stay->job.request);
    }
    for (size_t i = 0; i < timeline->freed_count; i++) {
        if (node_has_room(timeline->freed[i]->node, &stay->job.request)) {
            return true;
        }
    }
    return timeline->frees_any_node || stay->held_back ||
           (timeline->waiting_on_peers > 0 && depends_on_peers(stay));
}

/* A pod that starts may be the one that an earlier pod's affinity waits for. */
static void retry_waiting(struct run *run, struct timeline *timeline)
{
    size_t before = 0;

    do {
        before = timeline->waiting_count;
        timeline->waiting_count = 0;
        for (size_t i = 0; i < before; i++) {
            struct stay *stay = timeline->waiting[i];

            if (may_gain(run, timeline, stay) && start(run, timeline, stay)) {
                timeline->waiting_on_peers -= depends_on_peers(stay);
            } else {
                timeline->waiting[timeline->waiting_count++] = stay;
            }
        }
        timeline->freed_count = 0;
        timeline->frees_any_node = false;
    } while (timeline->waiting_count < before && timeline->waiting_on_peers > 0);
}

void timeline_arrive(struct run *run, struct timeline *timeline, size_t job)
{
    const struct job *asked = &timeline->workload->jobs[job];
    struct stay *stay = &timeline->stays[job];

    run->now = asked->arrival;
    *stay = (struct stay){job_admitted(run, asked), .since = run->now};
    stay->renamed = stay->job.pod != asked->pod;
    record_state(run, stay);
    if (start(run, timeline, stay)) {
        if (timeline->waiting_on_peers > 0) {
            retry_waiting(run, timeline);
        }
    } else if (run->testbed->queues) {
        enqueue(timeline, stay);
    } else {
        store_remove_pod(run->store, stay->job.pod->uid);
    }
}

void timeline_replace(struct run *run, struct timeline *timeline, struct stay *stay)
{
    stop(run, timeline, stay);
    stay->since = run->now;
    record_state(run, stay);
    if (!start(run, timeline, stay)) {
        enqueue(timeline, stay);
    }
}

void timeline_end_holds(struct run *run, struct timeline *timeline)
{
    timeline->frees_any_node = true;
    retry_waiting(run, timeline);
    for (size_t i = 0; i < timeline->waiting_count; i++) {
        timeline->waiting[i]->held_node = NULL;
    }
    for (size_t i = 0; i < run->node_count; i++) {
        if (run->nodes[i].is_held) {
            run->nodes[i].is_held = false;
            note_freed(timeline, &run->nodes[i]);
        }
    }
    retry_waiting(run, timeline);
}

void timeline_depart(struct run *run, struct timeline *timeline)
{
    while (timeline_next_departure(timeline) <= run->now) {
        struct stay *stay = pop_departure(timeline);

        /* A pod that was moved has left its earlier end in the heap. */
        if (stay->is_running && end_of(stay) <= run->now) {
            stop(run, timeline, stay);
        }
    }
    retry_waiting(run, timeline);
}
