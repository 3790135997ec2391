#include "forecast.h"

#include "policy/model/memory.h"

enum {
    /* The API server waits meanwhile, and so does the next pod. */
    MOST_WORK = 2 * 1000 * 1000,
};

/* A gated pod may wait for days, so it holds room only if its name was chosen for that room. */
static bool is_on_its_way(const struct pod_info *info)
{
    const struct pod *pod = info->pod;

    if (info->request->gpu_count == 0 || info->request->fault != REFUSAL_NONE || pod->terminating) {
        return false;
    }
    return !pod->is_gated || labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID);
}

static struct pod_list list_queue(const struct snapshot *snapshot, const struct pod *newcomer)
{
    const char *own_id = labels_get(&newcomer->annotations, ANNOTATION_ADMISSION_ID);
    struct pod_list queue = {0};

    FOR_EACH_POD(info, snapshot->waiting) {
        if (is_on_its_way(info) && !same_text(info->pod->uid, newcomer->uid)) {
            pod_list_add(&queue, info);
        }
    }
    FOR_EACH_POD(info, snapshot->admitted) {
        if (info->request->gpu_count > 0 && !same_text(info->pod->uid, own_id)) {
            pod_list_add(&queue, info);
        }
    }
    return queue;
}

/* Rules that mention other pods differ from one workload to the next. */
static int64_t rules_of(const struct pod_request *request)
{
    return request->traits->affinity || request->traits->host_ports
               ? (int64_t)(request->workload >> 1) + 1
               : 0;
}

/* Higher priorities first, as in kube-scheduler. Pods that compare equal are of one kind. */
static int compare_kinds(const void *left, const void *right)
{
    const struct pod_request *a = (*(const struct pod_info *const *)left)->request;
    const struct pod_request *b = (*(const struct pod_info *const *)right)->request;
    const struct shape shapes[] = {shape_of(a), shape_of(b)};
    const int64_t numbers[][2] = {
        {b->priority, a->priority},
        {a->max_sharers, b->max_sharers},
        {a->gpu_count, b->gpu_count},
        {a->packs, b->packs},
        {a->ephemeral_bytes, b->ephemeral_bytes},
        {rules_of(a), rules_of(b)},
    };

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] != numbers[i][1]) {
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
        }
    }
    return shape_compare(&shapes[1], &shapes[0]);
}

static void place_queue(struct forecast *forecast, struct pod_list queue)
{
    const struct pod_info **pods = queue.items;

    if (queue.count > 1) {
        qsort((void *)pods, queue.count, sizeof(void *), compare_kinds);
    }
    for (size_t first = 0, end = 0; first < queue.count && !forecast->gave_up; first = end) {
        while (end < queue.count &&
               compare_kinds((const void *)&pods[first], (const void *)&pods[end]) == 0) {
            end++;
        }
        size_t placed = scheduler_place(&forecast->scheduler, &pods[first], end - first);
        for (size_t i = first + placed; i < end; i++) {
            pod_list_add(&forecast->unplaced, pods[i]);
        }
        forecast->gave_up = forecast->scheduler.work > MOST_WORK && end < queue.count;
    }
}

void forecast_init(struct forecast *forecast, const struct snapshot *snapshot,
                   const struct pod *newcomer)
{
    uint32_t *positions = NEW(uint32_t, snapshot->positions);
    struct pod_list queue = list_queue(snapshot, newcomer);

    *forecast = (struct forecast){.scheduler = {&forecast->overlay, .positions = positions}};
    overlay_init(&forecast->overlay, snapshot);
    FOR_EACH_NODE(node, snapshot) {
        if (node_free_cards(node) > 0 || node->has_nominated_pods) {
            positions[forecast->scheduler.position_count++] = node->position;
        }
    }
    place_queue(forecast, queue);
    pod_list_free(&queue);
}

void forecast_free(struct forecast *forecast)
{
    free((void *)forecast->scheduler.positions);
    pod_list_free(&forecast->unplaced);
    overlay_free(&forecast->overlay);
}
