#include <math.h>

#include "policy/gpu/foreign.h"
#include "policy/model/memory.h"
#include "top.h"

static double cards_held(const struct node_info *node, const struct pod_request *request)
{
    double cards = 0;

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        cards += request->gpus[i].units * (pool ? pool->unit_share : 1);
    }
    return cards;
}

/* A replica's busy time is a share of its whole device's, so it may well pass what it holds. */
static double waste_of(const struct top_row *pod)
{
    const struct pool *pool = node_pool(pod->node, pod->request->gpus->resource);
    const double replicas = pool ? pool->replicas : 1;

    if (pod->use.busy < 0) {
        return pod->use.is_idle ? pod->held : NOT_MEASURED;
    }
    return pod->held * fmax(1 - pod->use.busy * replicas, 0);
}

static struct top_row pod_row(const struct measurements *history, const struct node_info *node,
                              const struct pod_info *info)
{
    const struct measured_pod *measured = measured_pod_of(history, node, info->pod);
    struct top_row row = {info->pod->namespace_name,
                          info->name,
                          node,
                          info->request,
                          .attribution = measured ? measured->attribution : USE_UNKNOWN,
                          .pods = 1,
                          .held = cards_held(node, info->request),
                          .use = measured ? measured->use : UNKNOWN_USE};

    row.waste = waste_of(&row);
    row.idle_pods = row.use.is_idle;
    row.unmeasured_pods = row.use.busy < 0;
    row.measured_cards = row.use.busy < 0 ? 0 : row.held;
    return row;
}

static struct top_row empty_row(const char *name)
{
    return (struct top_row){.name = name, .waste = NOT_MEASURED, .use = UNKNOWN_USE};
}

static void add_use(struct top_row *row, const struct gpu_use *use, double cards)
{
    struct gpu_use *total = &row->use;

    total->peak_memory = max64(total->peak_memory, use->peak_memory);
    total->peak_busy = fmaxf(total->peak_busy, use->peak_busy);
    if (use->busy >= 0 && cards > 0) {
        total->busy = (float)((total->busy * row->measured_cards + use->busy * cards) /
                              (row->measured_cards + cards));
        row->measured_cards += cards;
    }
}

static void add_pod(struct top_row *row, const struct top_row *pod)
{
    row->pods++;
    row->idle_pods += pod->idle_pods;
    row->unmeasured_pods += pod->unmeasured_pods;
    row->held += pod->held;
    if (pod->waste >= 0) {
        row->waste = fmax(row->waste, 0) + pod->waste;
    }
}

/* A shared device's waste is known even where its pods' is not. */
static double waste_of_shared(const struct measured_device *device, const struct pool *pool)
{
    const double cards = pool->unit_share * pool->replicas;

    return fmax(fmin(device->units * pool->unit_share, cards) - device->use.busy * cards, 0);
}

static void add_devices(struct top_row *row)
{
    const struct measured_node *measured = row->measured;

    for (size_t i = 0; measured && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];
        const struct pool *pool = device->pool == NO_POOL ? NULL : &row->node->pools[device->pool];

        add_use(row, &device->use, pool ? pool->unit_share * pool->replicas : 0);
        row->use.idle_seconds =
            i == 0 ? device->use.idle_seconds
                   : (int32_t)min64(row->use.idle_seconds, device->use.idle_seconds);
        row->use.is_idle = device->use.is_idle && (i == 0 || row->use.is_idle);
        if (pool && pool_is_shared(pool) && device->use.busy >= 0) {
            row->waste = fmax(row->waste, 0) + waste_of_shared(device, pool);
        }
    }
    row->waste = row->use.busy >= 0 && row->pods == 0 ? 0 : row->waste;
}

static bool selects_pod(const struct top_query *query, const struct pod *pod)
{
    return (!query->namespace_name || same_text(pod->namespace_name, query->namespace_name)) &&
           (query->view == TOP_NODES ||
            selector_matches(&query->labels, &pod->traits->labels, NULL)) &&
           (!query->name || query->view == TOP_NODES ||
            same_text(query->name, query->view == TOP_PODS ? pod->name : pod->namespace_name));
}

static bool selects_node(const struct top_query *query, const struct node_info *node)
{
    const struct node *object = node->object;

    return (node->cards > 0 || node->gpu_pod_count > 0) &&
           (query->view != TOP_NODES ||
            ((!query->name || same_text(query->name, object->name)) &&
             selector_matches(&query->labels, &object->labels, object->name)));
}

/* The node's own row counts every pod. */
static void gather_node(struct top *top, const struct top_query *query,
                        const struct node_info *node)
{
    struct top_rows *pods = &top->views[TOP_PODS];
    struct top_row *row = &top->views[TOP_NODES].items[top->views[TOP_NODES].count++];

    *row = empty_row(node->object->name);
    row->node = node;
    row->measured = measured_node_of(top->history, node);
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (info->state != BINDING_BOUND) {
            continue;
        }
        const struct pool *pool = node_pool(node, info->request->gpus->resource);
        struct top_row pod = pod_row(top->history, node, info);

        if (selects_pod(query, info->pod) && !is_kai_reservation(info->request)) {
            pods->items[pods->count++] = pod;
        }
        pod.waste = pool && pool_is_shared(pool) ? NOT_MEASURED : pod.waste;
        add_pod(row, &pod);
    }
    add_devices(row);
}

static int compare_names(const void *left, const void *right)
{
    const struct top_row *a = left;
    const struct top_row *b = right;
    const int order = a->namespace_name ? strcmp(a->namespace_name, b->namespace_name) : 0;

    return order ? order : strcmp(a->name, b->name);
}

static int compare_waste(const void *left, const void *right)
{
    const struct top_row *a = left;
    const struct top_row *b = right;

    if (a->waste != b->waste) {
        return a->waste > b->waste ? -1 : 1;
    }
    if (a->use.idle_seconds != b->use.idle_seconds) {
        return a->use.idle_seconds > b->use.idle_seconds ? -1 : 1;
    }
    return compare_names(left, right);
}

static void gather_namespaces(struct top *top)
{
    const struct top_rows *pods = &top->views[TOP_PODS];
    struct top_rows *namespaces = &top->views[TOP_NAMESPACES];

    qsort(pods->items, pods->count, sizeof *pods->items, compare_names);
    for (size_t i = 0; i < pods->count; i++) {
        const struct top_row *pod = &pods->items[i];

        if (i == 0 || !same_text(pod->namespace_name, pod[-1].namespace_name)) {
            namespaces->items[namespaces->count++] = empty_row(pod->namespace_name);
        }
        struct top_row *row = &namespaces->items[namespaces->count - 1];

        row->use.idle_seconds = row->pods == 0
                                    ? pod->use.idle_seconds
                                    : (int32_t)min64(row->use.idle_seconds, pod->use.idle_seconds);
        add_pod(row, pod);
        add_use(row, &pod->use, pod->held);
        row->use.is_idle = row->idle_pods == row->pods;
    }
}

struct top top_gather(const struct snapshot *snapshot, const struct measurements *history,
                      const struct top_query *query)
{
    struct top top = {history, .view = query->view};
    const size_t pods = snapshot_gpu_pod_count(snapshot);

    top.views[TOP_PODS].items = NEW(struct top_row, pods);
    top.views[TOP_NODES].items = NEW(struct top_row, snapshot->positions);
    top.views[TOP_NAMESPACES].items = NEW(struct top_row, pods);
    FOR_EACH_NODE(node, snapshot) {
        if (selects_node(query, node)) {
            gather_node(&top, query, node);
        }
    }
    gather_namespaces(&top);
    for (enum top_view view = 0; view < TOP_VIEW_COUNT; view++) {
        qsort(top.views[view].items, top.views[view].count, sizeof(struct top_row), compare_waste);
    }
    return top;
}

void top_free(struct top *top)
{
    for (enum top_view view = 0; view < TOP_VIEW_COUNT; view++) {
        free(top->views[view].items);
    }
}
