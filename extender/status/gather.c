#include <utlist.h>

#include "base/clock.h"
#include "cache/tour.h"
#include "policy/model/quantity.h"
#include "status.h"

struct gathering {
    struct status *status;
    const struct status_query *query;
};

/* Returns an array with room for one more item, or NULL with the old one untouched. */
static void *grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity) {
        return items;
    }
    size_t larger = count + count / 2 + 4;
    void *grown = reallocarray(items, larger, item_size);

    *capacity = grown ? larger : *capacity;
    return grown;
}

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int by_owner(const void *first, const void *second)
{
    const struct pod *a = ((const struct status_pod *)first)->pod;
    const struct pod *b = ((const struct status_pod *)second)->pod;
    int order = compare_text(a->namespace_name, b->namespace_name);

    order = order ? order : compare_text(a->owner_kind, b->owner_kind);
    order = order ? order : compare_text(a->owner_name, b->owner_name);
    return order ? order : compare_text(a->name, b->name);
}

static int by_age(const void *first, const void *second)
{
    int64_t a = ((const struct status_pod *)first)->pod->created;
    int64_t b = ((const struct status_pod *)second)->pod->created;

    return a == b ? by_owner(first, second) : (a > b) - (a < b);
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const struct status_node *)first)->object->name,
                  ((const struct status_node *)second)->object->name);
}

static int by_resource(const struct status_fit *a, const struct status_fit *b)
{
    int order = strcmp(a->pool->resource, b->pool->resource);

    return order ? order : (int)a->pool->mode - (int)b->pool->mode;
}

static bool add_pod(struct status_pods *pods, const struct status_pod *item)
{
    struct status_pod *items = grow(pods->items, pods->count, &pods->capacity, sizeof *items);

    if (!items) {
        return false;
    }
    pod_retain(item->pod);
    pods->items = items;
    pods->items[pods->count++] = *item;
    pods->total++;
    return true;
}

static void keep_oldest(struct status_pods *pods, size_t most)
{
    if (pods->count > 1) {
        qsort(pods->items, pods->count, sizeof *pods->items, by_age);
    }
    while (pods->count > most) {
        pod_release(pods->items[--pods->count].pod);
    }
}

/* Trims the list whenever it has doubled, so that its memory does not grow with the cluster. */
static bool add_to_bounded(struct status_pods *pods, const struct status_pod *item, size_t most)
{
    if (pods->count / 2 > most) {
        keep_oldest(pods, most);
    }
    return add_pod(pods, item);
}

static void free_pods(struct status_pods *pods)
{
    for (size_t i = 0; i < pods->count; i++) {
        pod_release(pods->items[i].pod);
    }
    free(pods->items);
}

static bool wants_pod(const struct status_query *query, const struct pod *pod)
{
    return !query->namespace_name || same_text(query->namespace_name, pod->namespace_name);
}

/* Other taints are taken to be tolerated, as the usual one on GPU nodes is. */
static const char *obstacle_on(const struct node_info *node)
{
    if (node->object->cordoned) {
        return "cordoned";
    }
    if (!node_is_ready(node->object)) {
        return "not_ready";
    }
    return node->hold == REFUSAL_NONE ? NULL : refusal_code(node->hold);
}

static bool takes_pods(const struct toured_node *toured, const struct pool *pool)
{
    const struct filter_context context = {.settings = toured->settings};
    const struct pod_request least = {
        .accept = MODES_ALL,
        .gpu_count = 1,
        .gpus = {{.resource = pool->resource, .units = 1, .container_units = 1}},
    };

    return !obstacle_on(&toured->node) && node_has_room(&toured->node, &least) &&
           filter_node(&context, &toured->node, &least) == REFUSAL_NONE;
}

static bool add_node_pods(const struct gathering *gathering, struct status_node *report,
                          const struct node_info *node)
{
    const struct status_query *query = gathering->query;

    for (const struct pod_info *info = node->infos; info; info = info->next) {
        const struct status_pod item = {
            .pod = toured_pod(info),
            .node = node->object->name,
            .request = *info->request,
            .state = info->state,
            .breach = breach_of(node, info),
        };

        if (!wants_pod(query, item.pod)) {
            continue;
        }
        if (query->lists_pods && !add_pod(&report->pods, &item)) {
            return false;
        }
        if (item.breach != BREACH_NONE &&
            !add_to_bounded(&gathering->status->breaches, &item, query->most_listed)) {
            return false;
        }
    }
    if (report->pods.count > 1) {
        qsort(report->pods.items, report->pods.count, sizeof(struct status_pod), by_owner);
    }
    return true;
}

static struct status_node *add_node(struct status *status, const struct toured_node *toured)
{
    const struct node_info *node = &toured->node;
    const char *obstacle = obstacle_on(node);
    struct status_pool *pools = ARENA_NEW(&status->arena, struct status_pool, node->pool_count);
    const char *model = arena_strdup(&status->arena, node->model);

    if (status->arena.exhausted) {
        return NULL;
    }
    struct status_node *nodes =
        grow(status->nodes, status->node_count, &status->node_capacity, sizeof *nodes);
    if (!nodes) {
        return NULL;
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        pools[i] = (struct status_pool){node->pools[i], toured->stranded[i],
                                        takes_pods(toured, &node->pools[i])};
    }
    status->nodes = nodes;
    nodes[status->node_count] = (struct status_node){
        .object = node_retain(node->object),
        .model = model,
        .state = obstacle ? obstacle : "ready",
        .cards = node->cards,
        .cpu_free = max64(node->cpu_milli - node->cpu_used, 0),
        .memory_free = max64(node->memory_bytes - node->memory_used, 0),
        .pools = pools,
        .pool_count = node->pool_count,
    };
    return &nodes[status->node_count++];
}

static int by_node(const struct status_rejection *a, const struct status_rejection *b)
{
    return strcmp(a->streak.latest->node_name, b->streak.latest->node_name);
}

static void note_rejections(struct status *status, const struct rejection_streak *streak)
{
    struct status_rejection *added =
        streak->latest ? ARENA_NEW(&status->arena, struct status_rejection, 1) : NULL;

    if (added) {
        added->streak = *streak;
        pod_retain(streak->latest);
        LL_INSERT_INORDER(status->rejecting, added, by_node);
    }
}

static bool visit_node(void *context, const struct toured_node *toured)
{
    const struct gathering *gathering = context;
    const struct status_query *query = gathering->query;
    const struct node *object = toured->node.object;

    if ((query->node && !same_text(query->node, object->name)) ||
        !selector_matches(&query->labels, &object->labels, object->name)) {
        return true;
    }
    note_rejections(gathering->status, &toured->rejections);
    if (toured->node.pool_count == 0 && !query->node) {
        gathering->status->other_nodes++;
        return true;
    }
    struct status_node *report = add_node(gathering->status, toured);
    return report && add_node_pods(gathering, report, &toured->node);
}

static bool visit_waiting_pod(void *context, const struct pod *pod,
                              const struct pod_request *request)
{
    const struct gathering *gathering = context;
    const struct status_pod item = {.pod = pod, .request = *request};

    return pod->terminating || !wants_pod(gathering->query, pod) ||
           add_to_bounded(&gathering->status->waiting, &item, gathering->query->most_listed);
}

static bool is_larger(const struct status_fit *a, const struct status_fit *b)
{
    if (a->units != b->units) {
        return a->units > b->units;
    }
    if (a->node->cpu_free != b->node->cpu_free) {
        return a->node->cpu_free > b->node->cpu_free;
    }
    return a->node->memory_free > b->node->memory_free;
}

static void offer_fit(struct status *status, const struct status_node *node,
                      const struct pool *pool)
{
    /* A second replica may be the same card again, so it makes no pod larger. */
    struct status_fit offer = {node, pool, pool_is_shared(pool) ? 1 : pool_free(pool), NULL};
    struct status_fit *best = NULL;

    LL_SEARCH(status->fits, best, &offer, by_resource);
    if (best && is_larger(&offer, best)) {
        offer.next = best->next;
        *best = offer;
    } else if (!best) {
        best = ARENA_NEW(&status->arena, struct status_fit, 1);
        if (best) {
            *best = offer;
            LL_INSERT_INORDER(status->fits, best, by_resource);
        }
    }
}

static void add_to_totals(struct status *status, const struct status_node *node)
{
    status->cards += node->cards;
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct status_pool *report = &node->pools[i];
        const struct pool *pool = &report->pool;

        if (pool->phantom) {
            continue;
        }
        status->used += (double)min64(pool->used, pool->capacity) * pool->unit_share;
        status->free += pool_free(pool) * pool->unit_share;
        stranded_add(&status->stranded, &report->stranded);
        if (report->takes_pods) {
            offer_fit(status, node, pool);
        }
    }
}

static int64_t stale_seconds(struct cache *cache, enum cache_feed feed)
{
    const struct informer_status watch = cache_feed_status(cache, feed);

    return watch.synced && !watch.watching ? (clock_monotonic_ms() - watch.contact_ms) / 1000 : 0;
}

bool status_gather(struct status *status, struct cache *cache, const struct status_query *query)
{
    struct gathering gathering = {status, query};

    *status = (struct status){
        .lists_pods = query->lists_pods,
        .stale_seconds = max64(stale_seconds(cache, FEED_NODES), stale_seconds(cache, FEED_PODS)),
    };
    if (!tour_nodes(cache, visit_node, &gathering) ||
        (!query->node && !tour_waiting_pods(cache, visit_waiting_pod, &gathering))) {
        return false;
    }
    keep_oldest(&status->waiting, query->most_listed);
    keep_oldest(&status->breaches, query->most_listed);

    /* Summed in order of name, so that rounding and ties do not depend on the order of a dump. */
    if (status->node_count > 1) {
        qsort(status->nodes, status->node_count, sizeof *status->nodes, by_name);
    }
    for (size_t i = 0; i < status->node_count; i++) {
        add_to_totals(status, &status->nodes[i]);
    }
    return !status->arena.exhausted;
}

void status_free(struct status *status)
{
    for (size_t i = 0; i < status->node_count; i++) {
        free_pods(&status->nodes[i].pods);
        node_release(status->nodes[i].object);
    }
    for (const struct status_rejection *each = status->rejecting; each; each = each->next) {
        pod_release(each->streak.latest);
    }
    free_pods(&status->waiting);
    free_pods(&status->breaches);
    free(status->nodes);
    arena_free(&status->arena);
}
