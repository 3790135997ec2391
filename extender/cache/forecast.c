#include "forecast.h"

#include <math.h>

#include "cache/admitted.h"

enum {
    /* The webhooks wait for the store meanwhile. A trial asks whether one node has room for one
     * kind of pod. If it has, the cost takes about this many times as long. */
    MAX_TRIALS = 1000000,
    TRIALS_PER_COST = 10,
};

/* A node with a GPU free. When many pods wait, there are usually few. */
struct opening {
    size_t index;           /* in the forecast's nodes */
    struct node_info *copy; /* NULL until a pod is placed here */
    double cost;            /* for the kind of pod at hand */
};

struct openings {
    struct opening *items;
    size_t count;
    struct opening **heap; /* those that could take the kind at hand, the cheapest first */
    size_t heap_size;
    size_t trials;
};

static bool list_nodes(struct forecast *forecast)
{
    const struct store *store = forecast->store;

    forecast->nodes =
        ARENA_NEW(forecast->arena, const struct node_info *, HASH_COUNT(store->nodes));
    if (!forecast->nodes) {
        return false;
    }
    STORE_FOR_EACH_NODE(entry, store) {
        if (entry->node.pool_count > 0) {
            forecast->nodes[forecast->node_count++] = &entry->node;
        }
    }
    return true;
}

/* Filter assumes that such a pod may land on any node. A forecast takes the guess at its word. */
static bool list_guesses(struct forecast *forecast)
{
    const struct store *store = forecast->store;
    struct node_set *homes = ARENA_NEW(forecast->arena, struct node_set, store->assumed_count);

    forecast->guesses = ARENA_NEW(forecast->arena, struct pod_in_flight, store->assumed_count);
    if (!homes || !forecast->guesses) {
        return false;
    }
    for (const struct assumed_pod *assumed = store->assumed_pods; assumed;
         assumed = assumed->next) {
        const struct pod_entry *entry = assumed->entry;

        if (entry->info.state == BINDING_GUESSED && entry->request.gpu_count > 0) {
            node_set_add(homes, &entry->home->node);
            forecast->guesses[forecast->guess_count++] =
                (struct pod_in_flight){&entry->request, homes++};
        }
    }
    return true;
}

static struct filter_context context_of(const struct forecast *forecast,
                                        const struct pod_request *request)
{
    struct filter_context context = filter_context_for(forecast->store, request);

    context.in_flight = forecast->guesses;
    context.in_flight_count = forecast->guess_count;
    return context;
}

/* INFINITY if the pod cannot go there. */
static double cost_on(const struct forecast *forecast, const struct filter_context *context,
                      const struct node_info *node, const struct pod_request *request)
{
    if (!node_has_room(node, request) || filter_node(context, node, request) != REFUSAL_NONE ||
        node_excludes(node->object, request->constraints) != EXCLUSION_NONE) {
        return INFINITY;
    }
    return cost_of(context->settings, forecast->mix, node, request, false).total;
}

const struct node_info *forecast_best_node(const struct forecast *forecast,
                                           const struct pod_request *request)
{
    const struct filter_context context = context_of(forecast, request);
    const struct node_info *best = NULL;
    double lowest = INFINITY;

    for (size_t i = 0; i < forecast->node_count; i++) {
        double cost = cost_on(forecast, &context, forecast->nodes[i], request);

        if (cost < lowest) {
            lowest = cost;
            best = forecast->nodes[i];
        }
    }
    return best;
}

/* A gated pod may wait for days, so it holds room only if its name was chosen for that room. */
static bool is_on_its_way(const struct pod_entry *entry)
{
    const struct pod *pod = entry->pod;

    if (entry->home || entry->request.gpu_count == 0 || entry->request.fault != REFUSAL_NONE ||
        pod->terminating) {
        return false;
    }
    return !(pod->features & FEATURE_SCHEDULING_GATES) ||
           labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID);
}

static bool list_queue(struct forecast *forecast, const struct pod *newcomer)
{
    const struct store *store = forecast->store;
    const char *own_id = labels_get(&newcomer->annotations, ANNOTATION_ADMISSION_ID);
    size_t most = HASH_COUNT(store->pods) + HASH_COUNT(store->admitted);

    forecast->queue = ARENA_NEW(forecast->arena, const struct pod_request *, most);
    if (!forecast->queue) {
        return false;
    }
    STORE_FOR_EACH_POD(entry, store) {
        if (is_on_its_way(entry) && !same_text(entry->pod->uid, newcomer->uid)) {
            forecast->queue[forecast->queue_length++] = &entry->request;
        }
    }
    for (const struct admitted_pod *other = store->admitted; other; other = other->hh.next) {
        if (other->request.gpu_count > 0 && !same_text(other->pod->uid, own_id)) {
            forecast->queue[forecast->queue_length++] = &other->request;
        }
    }
    return true;
}

/* Higher priorities first, as in kube-scheduler. Pods that compare equal are of one kind. */
static int compare_requests(const void *left, const void *right)
{
    const struct pod_request *a = *(const struct pod_request *const *)left;
    const struct pod_request *b = *(const struct pod_request *const *)right;
    const struct shape shapes[] = {shape_of(a), shape_of(b)};
    const int32_t numbers[][2] = {
        {b->priority, a->priority},
        {a->max_sharers, b->max_sharers},
        {a->gpu_count, b->gpu_count},
        {a->packs, b->packs},
    };

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] != numbers[i][1]) {
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
        }
    }
    return shape_compare(&shapes[1], &shapes[0]);
}

static bool list_openings(const struct forecast *forecast, struct openings *openings)
{
    openings->items = ARENA_NEW(forecast->arena, struct opening, forecast->node_count);
    openings->heap = ARENA_NEW(forecast->arena, struct opening *, forecast->node_count);
    if (!openings->items || !openings->heap) {
        return false;
    }
    for (size_t i = 0; i < forecast->node_count; i++) {
        if (node_free_cards(forecast->nodes[i]) > 0) {
            openings->items[openings->count++].index = i;
        }
    }
    return true;
}

static bool add_tenant(struct forecast *forecast, struct opening *opening,
                       const struct pod_request *request)
{
    struct node_info *copy =
        opening->copy ? opening->copy : ARENA_NEW(forecast->arena, struct node_info, 1);
    struct pod_info *info = ARENA_NEW(forecast->arena, struct pod_info, 1);

    if (!copy || !info) {
        return false;
    }
    if (!opening->copy) {
        *copy = *forecast->nodes[opening->index];
        forecast->nodes[opening->index] = copy;
        opening->copy = copy;
    }
    *info = (struct pod_info){request, BINDING_RESERVED, .next = (struct pod_info *)copy->infos};
    copy->infos = info;
    node_add_pod(copy, request);
    return true;
}

static bool comes_before(const struct opening *a, const struct opening *b)
{
    return a->cost != b->cost ? a->cost < b->cost : a->index < b->index;
}

static void sift_down(struct openings *openings, size_t at)
{
    struct opening **heap = openings->heap;
    struct opening *sinking = heap[at];

    for (size_t child = 2 * at + 1; child < openings->heap_size; child = 2 * at + 1) {
        child += child + 1 < openings->heap_size && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking)) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

static void rank_openings(const struct forecast *forecast, struct openings *openings,
                          const struct filter_context *context, const struct pod_request *request)
{
    openings->heap_size = 0;
    for (size_t i = 0; i < openings->count; i++) {
        struct opening *opening = &openings->items[i];

        opening->cost = cost_on(forecast, context, forecast->nodes[opening->index], request);
        if (!isinf(opening->cost)) {
            openings->heap[openings->heap_size++] = opening;
        }
    }
    for (size_t i = openings->heap_size / 2; i > 0; i--) {
        sift_down(openings, i - 1);
    }
    openings->trials += openings->count + openings->heap_size * TRIALS_PER_COST;
}

/* Places pods of one kind while there is room, and returns how many. Each changes the cost of just
 * one node, so the others are not tried again. */
static size_t place_kind(struct forecast *forecast, struct openings *openings,
                         const struct pod_request *const *pods, size_t count)
{
    const struct filter_context context = context_of(forecast, pods[0]);
    size_t placed = 0;

    rank_openings(forecast, openings, &context, pods[0]);
    for (; placed < count && openings->heap_size > 0; placed++) {
        struct opening *best = openings->heap[0];

        if (isinf(best->cost) || !add_tenant(forecast, best, pods[placed])) {
            break;
        }
        best->cost = cost_on(forecast, &context, best->copy, pods[0]);
        sift_down(openings, 0);
    }
    return placed;
}

/* Leaves in the queue only the pods that found no room. */
static void place_queue(struct forecast *forecast, struct openings *openings)
{
    const struct pod_request **queue = forecast->queue;
    const size_t length = forecast->queue_length;

    qsort((void *)queue, length, sizeof(const struct pod_request *), compare_requests);
    forecast->queue_length = 0;
    for (size_t first = 0, end = 0; first < length; first = end) {
        if (openings->trials > MAX_TRIALS) {
            forecast->gave_up = true;
            return;
        }
        while (end < length && compare_requests(&queue[first], &queue[end]) == 0) {
            end++;
        }
        size_t placed = place_kind(forecast, openings, &queue[first], end - first);
        for (size_t i = first + placed; i < end; i++) {
            queue[forecast->queue_length++] = queue[i];
        }
    }
}

bool forecast_make(struct forecast *forecast, struct store *store, struct arena *arena,
                   const struct pod *newcomer)
{
    struct openings openings = {0};

    *forecast = (struct forecast){.store = store, .arena = arena, .mix = store_mix(store)};
    if (!list_nodes(forecast) || !list_guesses(forecast) || !list_queue(forecast, newcomer)) {
        return false;
    }
    if (forecast->queue_length > 0 && list_openings(forecast, &openings)) {
        place_queue(forecast, &openings);
    }
    return !arena->exhausted;
}
