#include "forecast.h"

#include <math.h>

#include "cluster/admitted.h"

enum {
    /* Each kind of waiting pod is tried on every node, while the webhooks wait for the store. */
    MAX_TRIALS = 1000000,
};

static bool list_nodes(struct forecast *forecast)
{
    const struct store *store = forecast->store;

    forecast->nodes = ARENA_NEW(forecast->arena, const struct node *, HASH_COUNT(store->nodes));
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
    struct node_set *homes = ARENA_NEW(forecast->arena, struct node_set, store->lease_count);

    forecast->guesses = ARENA_NEW(forecast->arena, struct pod_in_flight, store->lease_count);
    if (!homes || !forecast->guesses) {
        return false;
    }
    for (const struct lease *lease = store->leases; lease; lease = lease->next) {
        const struct pod_entry *entry = lease->entry;

        if (entry->tenant.standing == STANDING_GUESSED && entry->demand.gpu_count > 0) {
            node_set_add(homes, &entry->home->node);
            forecast->guesses[forecast->guess_count++] =
                (struct pod_in_flight){&entry->demand, homes++};
        }
    }
    return true;
}

static struct filter_context context_of(const struct forecast *forecast,
                                        const struct demand *demand)
{
    struct filter_context context = filter_context_for(forecast->store, demand);

    context.in_flight = forecast->guesses;
    context.in_flight_count = forecast->guess_count;
    return context;
}

/* INFINITY if the pod cannot go there. */
static double cost_on(const struct forecast *forecast, const struct filter_context *context,
                      const struct node *node, const struct demand *demand)
{
    if (!node_has_room(node, demand) || filter_node(context, node, demand) != REFUSAL_NONE ||
        node_excludes(node->object, demand->constraints) != EXCLUSION_NONE) {
        return INFINITY;
    }
    return cost_of(context->settings, forecast->mix, node, demand).total;
}

const struct node *forecast_best_node(const struct forecast *forecast, const struct demand *demand)
{
    const struct filter_context context = context_of(forecast, demand);
    const struct node *best = NULL;
    double lowest = INFINITY;

    for (size_t i = 0; i < forecast->node_count; i++) {
        double cost = cost_on(forecast, &context, forecast->nodes[i], demand);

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

    if (entry->home || entry->demand.gpu_count == 0 || pod->terminating) {
        return false;
    }
    return !(pod->features & FEATURE_SCHEDULING_GATES) ||
           labels_get(&pod->annotations, ANNOTATION_ADMISSION_ID);
}

static bool list_queue(struct forecast *forecast, const struct pod *newcomer)
{
    const struct store *store = forecast->store;
    const char *own_id = labels_get(&newcomer->annotations, ANNOTATION_ADMISSION_ID);
    size_t admitted_count = HASH_COUNT(store->admitted);
    struct demand *demands = ARENA_NEW(forecast->arena, struct demand, admitted_count);

    forecast->queue =
        ARENA_NEW(forecast->arena, const struct demand *, HASH_COUNT(store->pods) + admitted_count);
    if (!demands || !forecast->queue) {
        return false;
    }
    STORE_FOR_EACH_POD(entry, store) {
        if (is_on_its_way(entry) && !same_text(entry->pod->uid, newcomer->uid)) {
            forecast->queue[forecast->queue_length++] = &entry->demand;
        }
    }
    for (const struct admitted_pod *other = store->admitted; other; other = other->hh.next) {
        *demands = demand_of(&store->config->settings, other->pod);
        if (demands->gpu_count > 0 && !same_text(other->pod->uid, own_id)) {
            forecast->queue[forecast->queue_length++] = demands++;
        }
    }
    return true;
}

/* Higher priorities first, as in kube-scheduler. Pods that compare equal are of one kind. */
static int compare_demands(const void *left, const void *right)
{
    const struct demand *a = *(const struct demand *const *)left;
    const struct demand *b = *(const struct demand *const *)right;
    const struct shape shapes[] = {shape_of(a), shape_of(b)};
    const int32_t numbers[][2] = {
        {b->priority, a->priority},
        {a->max_sharers, b->max_sharers},
        {(int32_t)a->fault, (int32_t)b->fault},
    };

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] != numbers[i][1]) {
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
        }
    }
    return shape_compare(&shapes[1], &shapes[0]);
}

static bool add_tenant(struct forecast *forecast, size_t index, const struct demand *demand)
{
    struct node *copy = ARENA_NEW(forecast->arena, struct node, 1);
    struct tenant *tenant = ARENA_NEW(forecast->arena, struct tenant, 1);

    if (!copy || !tenant) {
        return false;
    }
    *copy = *forecast->nodes[index];
    *tenant = (struct tenant){demand, STANDING_RESERVED, .next = (struct tenant *)copy->tenants};
    copy->tenants = tenant;
    node_charge(copy, demand);
    forecast->nodes[index] = copy;
    return true;
}

/* Places pods of one kind while there is room, and returns how many. Each changes the cost of just
 * one node, so the others are not tried again. `costs` is scratch space. */
static size_t place_kind(struct forecast *forecast, const struct demand *const *pods, size_t count,
                         double *costs)
{
    const struct filter_context context = context_of(forecast, pods[0]);
    size_t placed = 0;

    for (size_t i = 0; i < forecast->node_count; i++) {
        costs[i] = cost_on(forecast, &context, forecast->nodes[i], pods[0]);
    }
    for (; placed < count; placed++) {
        size_t best = 0;

        for (size_t i = 1; i < forecast->node_count; i++) {
            best = costs[i] < costs[best] ? i : best;
        }
        if (isinf(costs[best]) || !add_tenant(forecast, best, pods[placed])) {
            break;
        }
        costs[best] = cost_on(forecast, &context, forecast->nodes[best], pods[0]);
    }
    return placed;
}

/* Leaves in the queue only the pods that found no room. */
static void place_queue(struct forecast *forecast)
{
    const struct demand **queue = forecast->queue;
    const size_t length = forecast->queue_length;
    double *costs = ARENA_NEW(forecast->arena, double, forecast->node_count);
    size_t trials = 0;

    qsort((void *)queue, length, sizeof *queue, compare_demands);
    forecast->queue_length = 0;
    for (size_t first = 0, end = 0; costs && first < length && !forecast->gave_up; first = end) {
        while (end < length && compare_demands(&queue[first], &queue[end]) == 0) {
            end++;
        }
        size_t placed = place_kind(forecast, &queue[first], end - first, costs);
        for (size_t i = first + placed; i < end; i++) {
            queue[forecast->queue_length++] = queue[i];
        }
        trials += forecast->node_count;
        forecast->gave_up = trials > MAX_TRIALS;
    }
}

bool forecast_make(struct forecast *forecast, struct store *store, struct arena *arena,
                   const struct pod *newcomer)
{
    *forecast = (struct forecast){.store = store, .arena = arena, .mix = store_mix(store)};
    if (!list_nodes(forecast) || !list_guesses(forecast) || !list_queue(forecast, newcomer)) {
        return false;
    }
    if (forecast->node_count > 0) {
        place_queue(forecast);
    }
    return !arena->exhausted;
}
