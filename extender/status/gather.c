#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "cache/waiting_work.h"
#include "devices.h"
#include "explain.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/parts.h"
#include "policy/gpu/read.h"
#include "policy/schedule/demand.h"
#include "policy/schedule/fit.h"
#include "search.h"
#include "totals.h"

/* What kube-scheduler's scores assume of a pod that requests nothing. */
static const struct load least_load = {100, 200 * MEBIBYTE};

struct gathering {
    struct status *status;
    const struct status_query *query;
    struct gpu_demand demand;
    struct namespace_entry *namespaces;
    struct buffer running; /* of struct status_pod, like the next five */
    struct buffer breaches;
    struct buffer unhealthy;
    struct buffer on_parts;
    struct buffer waiting;
    struct buffer queued;
    size_t running_total;
};

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int by_relevance(const struct status_pod *a, const struct status_pod *b)
{
    return b->relevance - a->relevance;
}

static int by_owner(const void *first, const void *second)
{
    const struct pod *a = ((const struct status_pod *)first)->pod;
    const struct pod *b = ((const struct status_pod *)second)->pod;
    int order = by_relevance(first, second);

    order = order ? order : compare_text(a->namespace_name, b->namespace_name);
    order = order ? order : compare_text(a->owner_kind, b->owner_kind);
    order = order ? order : compare_text(a->owner_name, b->owner_name);
    order = order ? order : compare_text(a->name, b->name);
    return order ? order : compare_text(a->uid, b->uid);
}

static int by_age(const void *first, const void *second)
{
    int64_t a = ((const struct status_pod *)first)->pod->created;
    int64_t b = ((const struct status_pod *)second)->pod->created;

    return a == b || by_relevance(first, second) != 0 ? by_owner(first, second) : (a > b) - (a < b);
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const struct status_node *)first)->object->name,
                  ((const struct status_node *)second)->object->name);
}

static struct status_pod status_pod_of(const struct pod_info *info, const struct node_info *node)
{
    return (struct status_pod){info,           info->pod,   node->object->name,
                               *info->request, info->state, .breach = breach_of(node, info)};
}

/* Takes a buffer of them, and frees it. */
static struct status_pods sorted_pods(struct status *status, struct buffer *all,
                                      const struct status_query *window,
                                      int (*compare)(const void *, const void *))
{
    struct status_pods pods = {.total = all->length / sizeof *pods.items};
    size_t rest = pods.total > window->offset ? pods.total - window->offset : 0;

    pods.count = rest < window->most_listed ? rest : window->most_listed;
    if (pods.count > 0) {
        qsort(all->data, pods.total, sizeof *pods.items, compare);
        pods.items = memcpy(ARENA_NEW(&status->arena, struct status_pod, pods.count),
                            all->data + window->offset * sizeof *pods.items,
                            pods.count * sizeof *pods.items);
    }
    buffer_free(all);
    return pods;
}

static bool has_path(const struct pod *pod, const char *path)
{
    size_t length = strlen(pod->namespace_name);

    return text_starts_with(path, pod->namespace_name) && path[length] == '/' &&
           same_text(path + length + 1, pod->name);
}

/* 0 if the query leaves the pod out. `model` is its node's, or NULL. */
static int32_t relevance_of(const struct status_query *query, const struct status_pod *item,
                            const char *model)
{
    const struct pod *pod = item->pod;

    if ((query->namespace_name && !same_text(query->namespace_name, pod->namespace_name)) ||
        (query->pod && !has_path(pod, query->pod))) {
        return 0;
    }
    return query->search ? search_relevance(query->search, item, model) : 1;
}

static bool has_gpus_down(const struct node_info *node)
{
    return node->pool_count == 0 && node_shows_cards(node);
}

static const char *fault_of(const struct node_info *node)
{
    if (!has_gpus_down(node)) {
        return NULL;
    }
    return node->refusal != REFUSAL_NONE ? refusal_words(node->refusal)
                                         : "the labels show GPUs, but none is advertised";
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
    if (foreign_system_of(node) == FOREIGN_MACHINES) {
        return foreign_system_code(FOREIGN_MACHINES);
    }
    if (node->refusal != REFUSAL_NONE) {
        return refusal_code(node->refusal);
    }
    return has_gpus_down(node) ? "no_capacity" : NULL;
}

/* The least pod that tolerates the node's taints, and that no other pod's rules mention. */
static bool takes_pods(const struct snapshot *snapshot, const struct node_info *node,
                       const struct pool *pool)
{
    static struct toleration any_taint = {.any_value = true};
    static const struct constraints tolerant = {.tolerations = &any_taint, .toleration_count = 1};
    static const struct pod_traits traits = {.namespace_name = ""};
    const struct pod pod = {.uid = "", .traits = &traits};
    struct pod_request least =
        shape_request(&(struct shape){pool->resource, &tolerant, .units = 1, .accept = MODES_ALL,
                                      .is_claimed = pool->takes_only_claims});

    least.traits = &traits;
    least.cpu_milli = least_load.cpu_milli;
    least.memory_bytes = least_load.memory_bytes;
    struct fit fit = fit_begin(snapshot, &(struct pod_info){&least, .pod = &pod});
    fit.skips_other_pods = true;
    bool takes = !obstacle_on(node) && !pool->is_foreign && fit_accepts(&fit, node);
    fit_end(&fit);
    return takes;
}

/* Drops the later ones as it goes, since a search may match every pod of the cluster. */
static void add_running(struct gathering *gathering, const struct status_pod *item)
{
    struct buffer *running = &gathering->running;
    size_t most = gathering->query->offset + gathering->query->most_listed;

    gathering->running_total++;
    buffer_append(running, item, sizeof *item);
    if (running->length / sizeof *item / 2 > most) {
        qsort(running->data, running->length / sizeof *item, sizeof *item, by_owner);
        running->length = most * sizeof *item;
    }
}

static void add_node_pods(struct gathering *gathering, struct status_node *report,
                          const struct node_info *node)
{
    struct buffer pods = {0};

    FOR_EACH_POD(info, report->foreign_system == FOREIGN_KAI ? node->pods : node_gpu_pods(node)) {
        if (info->request->gpu_count == 0 && !(info->pod && info->pod->foreign_share)) {
            continue;
        }
        struct status_pod item = status_pod_of(info, node);

        item.measured = measured_pod_of(gathering->status->snapshot->measurements, node, info->pod);
        item.relevance = relevance_of(gathering->query, &item, node->model);
        if (item.relevance == 0) {
            continue;
        }
        if (info->state == BINDING_BOUND) {
            namespaces_add_pod(&gathering->namespaces, gathering->status, &item, node);
        }
        if (info->state == BINDING_BOUND && gathering->query->lists_running) {
            add_running(gathering, &item);
            report->has_found_pods = true;
        }
        if (gathering->query->lists_pods) {
            buffer_append(&pods, &item, sizeof item);
        }
        if (item.breach != BREACH_NONE) {
            buffer_append(&gathering->breaches, &item, sizeof item);
        }
        if (item.pod->has_unhealthy_device) {
            buffer_append(&gathering->unhealthy, &item, sizeof item);
        }
        if (info->state == BINDING_BOUND && is_unmarked_on_part(node, info->request)) {
            buffer_append(&gathering->on_parts, &item, sizeof item);
        }
    }
    report->pods = sorted_pods(gathering->status, &pods,
                               &(struct status_query){.most_listed = SIZE_MAX}, by_owner);
}

static enum refusal why_needs_wait(const struct pool *pool)
{
    if (pool->mode == MODE_UNKNOWN && !pool->phantom) {
        return REFUSAL_MODE_UNKNOWN;
    }
    return pool->has_earlier_pods ? REFUSAL_SHARING_CHANGED : REFUSAL_NONE;
}

static struct status_node report_on(const struct gathering *gathering, const struct node_info *node)
{
    struct status *status = gathering->status;
    const char *obstacle = obstacle_on(node);
    const struct node_hold *hold = node_hold_at(node, status->snapshot->now);
    const struct node_counts counts = node_counts_of(node);
    struct status_pool *pools = ARENA_NEW(&status->arena, struct status_pool, node->pool_count);

    for (size_t i = 0; i < node->pool_count; i++) {
        pools[i].pool = node->pools[i];
        pools[i].counts = counts.pools[i];
        pools[i].needs_wait = why_needs_wait(&node->pools[i]);
        pools[i].takes_pods = takes_pods(status->snapshot, node, &node->pools[i]);
        stranded_add_pool(&pools[i].stranded, node, &node->pools[i], &gathering->demand);
    }
    return (struct status_node){
        .info = node,
        .object = node->object,
        .model = node->model,
        .state = obstacle ? obstacle
                 : hold   ? refusal_code(REFUSAL_HELD)
                          : "ready",
        .hold = hold,
        .fault = fault_of(node),
        .cards = node->cards,
        .counts = counts.cards,
        .foreign_system = foreign_system_of(node),
        .held_for_kai = counts.held_for_kai,
        .pod_slots = node->pod_slots,
        .cpu_free = node_free_load(node).cpu_milli,
        .memory_free = node_free_load(node).memory_bytes,
        .measured = measured_node_of(status->snapshot->measurements, node),
        .pools = pools,
        .pool_count = node->pool_count,
    };
}

static int by_node(const struct status_rejection *a, const struct status_rejection *b)
{
    return strcmp(a->streak.latest->node_name, b->streak.latest->node_name);
}

static void note_rejections(struct status *status, const struct node_info *node)
{
    const struct rejection_streak streak = rejections_of_any_pods(node, status->snapshot->now);

    if (streak.latest) {
        struct status_rejection *added = ARENA_NEW(&status->arena, struct status_rejection, 1);

        added->streak = streak;
        LL_INSERT_INORDER(status->rejecting, added, by_node);
    }
}

static void add_node(struct gathering *gathering, const struct node_info *node)
{
    struct status *status = gathering->status;
    const struct status_query *query = gathering->query;
    const struct node *object = node->object;

    if ((query->node && !same_text(query->node, object->name)) ||
        !selector_matches(&query->labels, &object->labels, object->name)) {
        return;
    }
    const struct notable_devices notable = notable_devices_of(status->snapshot->measurements, node);

    if (status_filters_use(query) && status_wanted_devices(query, notable) == 0) {
        return;
    }
    note_rejections(status, node);
    if (node->pool_count == 0 && node->cards == 0 && !has_gpus_down(node) && !query->node) {
        status->other_nodes++;
        return;
    }
    status->nodes[status->node_count] = report_on(gathering, node);
    status->nodes[status->node_count].notable = notable;
    if (node->has_devices && query->lists_pods) {
        devices_gather(status, &status->nodes[status->node_count], node, query->namespace_name);
    }
    add_node_pods(gathering, &status->nodes[status->node_count++], node);
}

static void add_waiting(void *context, const struct pod_info *info, int64_t pods)
{
    struct gathering *gathering = context;
    struct status_pod item = {info, info->pod, .request = *info->request, .pods = pods};
    const bool is_apart = info->pod->queued && gathering->query->lists_queued_apart;

    item.relevance = relevance_of(gathering->query, &item, NULL);
    if (item.relevance > 0) {
        gathering->status->waiting_pods[info->pod->queued] += pods;
        namespaces_add_pod(&gathering->namespaces, gathering->status, &item, NULL);
        buffer_append(is_apart ? &gathering->queued : &gathering->waiting, &item, sizeof item);
    }
}

static const char *node_holding(const struct snapshot *snapshot, const struct pod_info *wanted)
{
    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(info, node->pods) {
            if (info == wanted) {
                return node->object->name;
            }
        }
    }
    return NULL;
}

/* One without GPUs, or one that its kubelet rejected. */
static struct status_pod *find_other_pod(struct status *status, const char *path)
{
    const struct pod_info *info =
        find_pod_by_path(status->snapshot, path, ARENA_NEW(&status->arena, struct pod_info, 1));

    if (!info) {
        return NULL;
    }
    struct status_pod *item = ARENA_NEW(&status->arena, struct status_pod, 1);

    *item = (struct status_pod){
        info, info->pod, info->pod ? info->pod->node_name : node_holding(status->snapshot, info),
        *info->request, .state = BINDING_BOUND};
    return item;
}

static int64_t stale_seconds(struct cache *cache, enum cache_feed feed)
{
    const struct informer_status watch = cache_feed_status(cache, feed);

    return watch.synced && !watch.watching ? (clock_monotonic_ms() - watch.contact_ms) / 1000 : 0;
}

void status_gather(struct status *status, struct cache *cache, const struct status_query *query)
{
    const struct snapshot *snapshot = cache_snapshot(cache);
    struct gathering gathering = {.status = status, .query = query};

    gpu_demand_read(&gathering.demand, snapshot);
    *status = (struct status){
        .snapshot = snapshot,
        .query = query,
        .has_use = snapshot->measurements && snapshot->measurements->measured_nodes > 0,
        .lists_pods = query->lists_pods,
        .stale_seconds = max64(stale_seconds(cache, FEED_NODES), stale_seconds(cache, FEED_PODS)),
    };
    status->nodes = ARENA_NEW(&status->arena, struct status_node, snapshot->positions);
    FOR_EACH_NODE(node, snapshot) {
        add_node(&gathering, node);
    }
    status->running = sorted_pods(status, &gathering.running, query, by_owner);
    status->running.total = gathering.running_total;
    status->breaches = sorted_pods(status, &gathering.breaches, query, by_age);
    status->unhealthy = sorted_pods(status, &gathering.unhealthy, query, by_age);
    status->on_parts = sorted_pods(status, &gathering.on_parts, query, by_age);
    if (!query->node) {
        visit_waiting_work(snapshot, add_waiting, &gathering);
    }
    status->waiting = sorted_pods(status, &gathering.waiting, query, by_age);
    status->queued = sorted_pods(status, &gathering.queued, query, by_age);
    if (query->pod && status->running.total + status->waiting.total == 0) {
        status->other_pod = find_other_pod(status, query->pod);
    }
    namespaces_finish(&gathering.namespaces, status);

    /* Summed in order of name, so that rounding and ties do not depend on the order of a dump. */
    qsort(status->nodes, status->node_count, sizeof *status->nodes, by_name);
    for (size_t i = 0; i < status->node_count; i++) {
        totals_add_node(status, &status->nodes[i]);
    }
}

void status_free(struct status *status)
{
    snapshot_release(status->snapshot);
    arena_free(&status->arena);
}
