/* Which pods would have to finish. As in preemption, all leave and then as many as possible come
 * back, the least helpful first: no pod in the answer could stay. */
#include <math.h>

#include "cache/other_resources.h"
#include "inquiry.h"

struct seat {
    struct pod_entry entry; /* only its tenant and its pod are set */
    double relief;          /* how much of what is missing it holds */
};

static double share_of(int64_t held, int64_t wanted, int64_t spare)
{
    return wanted > spare ? fmin((double)held / ((double)wanted - (double)spare), 1) : 0;
}

static double relief_of(const struct node_info *node, const struct pod_request *request,
                        const struct pod_request *info)
{
    double relief =
        share_of(info->cpu_milli, request->cpu_milli, node->cpu_milli - node->cpu_used) +
        share_of(info->memory_bytes, request->memory_bytes, node->memory_bytes - node->memory_used);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct gpu_request *wanted = &request->gpus[i];
        const struct gpu_request *held = gpu_request_for(info, wanted->resource);
        const struct pool *pool = node_pool(node, wanted->resource);

        if (held && pool) {
            relief += share_of(held->units, wanted->units, pool_free(pool));
            relief += pool_is_shared(pool) && request_has_limits(info);
        }
    }
    return relief;
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left;
    const struct seat *b = right;
    const struct pod *first = a->entry.pod;
    const struct pod *second = b->entry.pod;

    if (first->terminating != second->terminating) {
        return first->terminating - second->terminating;
    }
    if (a->relief != b->relief) {
        return a->relief < b->relief ? -1 : 1;
    }
    int order = strcmp(second->name, first->name);
    return order ? order : strcmp(second->namespace_name, first->namespace_name);
}

/* A daemon never finishes, and it is no use to wait for a pod that has yet to start. */
static bool must_stay(const struct seat *seat)
{
    return seat->entry.info.request->is_daemon || seat->entry.pod->created == NOT_YET_CREATED;
}

static void sit_down(struct node_info *node, struct seat *seat)
{
    seat->entry.info.next = (struct pod_info *)node->infos;
    node->infos = &seat->entry.info;
    node_add_pod(node, seat->entry.info.request);
}

static bool fits(const struct inquiry *inquiry, const struct node_info *node, const struct pod *pod,
                 const struct pod_request *request)
{
    const struct filter_context context = {.settings = &inquiry->store->config->settings};

    return node_has_room(node, request) && other_resources_fit(node, pod, request) &&
           filter_node(&context, node, request) == REFUSAL_NONE;
}

size_t clear_room(struct inquiry *inquiry, struct node_info *node, const struct pod *pod,
                  const struct pod_request *request, const struct pod **leaving)
{
    struct seat *seats = ARENA_NEW(&inquiry->scratch, struct seat, (size_t)node->pods);
    size_t count = 0;
    size_t left = 0;

    if (!seats) {
        return 0;
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        seats[count++] = (struct seat){{.info = *info, .pod = pod_entry_of(info)->pod},
                                       relief_of(node, request, info->request)};
    }
    qsort(seats, count, sizeof *seats, compare_seats);
    node_set_pods(node, NULL);
    for (size_t i = 0; i < count; i++) {
        if (must_stay(&seats[i])) {
            sit_down(node, &seats[i]);
        }
    }
    if (!fits(inquiry, node, pod, request)) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (must_stay(&seats[i])) {
            continue;
        }
        struct node_info fuller = *node;
        sit_down(&fuller, &seats[i]);
        if (fits(inquiry, &fuller, pod, request)) {
            *node = fuller;
        } else {
            leaving[left++] = seats[i].entry.pod;
        }
    }
    return left;
}
