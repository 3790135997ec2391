/* One node as the pod would find it, and what stands in the way there. */
#include <inttypes.h>
#include <math.h>

#include "cache/other_resources.h"
#include "inquiry.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

/* No waiting or trimming mends these, so such a node is further off than any that is merely full.
 */
static const double barred_gap = 4;

static bool is_rival(const struct inquiry *inquiry, const struct pod_info *info)
{
    /* As in kube-scheduler, a nomination holds room only against pods of no higher priority. */
    if (info->state == BINDING_NOMINATED && info->request->priority < inquiry->request.priority) {
        return false;
    }
    return !same_text(pod_entry_of(info)->pod->uid, inquiry->pod->uid);
}

static bool holds_only_rivals(const struct inquiry *inquiry, const struct node_info *node)
{
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        if (!is_rival(inquiry, info)) {
            return false;
        }
    }
    return true;
}

const struct node_info *site_of(struct inquiry *inquiry, const char *name)
{
    const struct node_entry *entry = store_find_node(inquiry->store, name);

    if (!entry || holds_only_rivals(inquiry, &entry->node)) {
        return entry ? &entry->node : NULL;
    }
    struct node_info *site = ARENA_NEW(&inquiry->scratch, struct node_info, 1);
    struct pod_entry *copies =
        ARENA_NEW(&inquiry->scratch, struct pod_entry, (size_t)entry->node.pods);
    struct pod_info *rivals = NULL;
    if (!site || !copies) {
        return NULL;
    }
    for (const struct pod_info *info = entry->infos; info; info = info->next) {
        if (is_rival(inquiry, info)) {
            copies->info = (struct pod_info){info->request, info->state, .next = rivals};
            copies->pod = pod_entry_of(info)->pod;
            rivals = &copies++->info;
        }
    }
    *site = entry->node;
    node_set_pods(site, rivals);
    return site;
}

struct hearing {
    struct arena *arena;
    const struct node_info *site;
    const struct pod_request *request;
    struct node_verdict *verdict;
};

static void add_detail(const struct hearing *hearing, const char *detail)
{
    hearing->verdict->detail = joined(hearing->arena, hearing->verdict->detail, "; ", detail);
}

static void object(const struct hearing *hearing, enum obstacle obstacle, double gap,
                   const char *detail)
{
    hearing->verdict->obstacles |= BIT(obstacle);
    hearing->verdict->gap += gap;
    add_detail(hearing, detail);
}

static void check_exclusion(const struct hearing *hearing)
{
    const struct node *node = hearing->site->object;
    const struct constraints *constraints = hearing->request->constraints;

    switch (node_excludes(node, constraints)) {
    case EXCLUSION_CORDON:
        object(hearing, OBSTACLE_CORDON, barred_gap, "marked unschedulable");
        break;
    case EXCLUSION_TAINT:
        object(hearing, OBSTACLE_TAINT, barred_gap,
               taint_words(hearing->arena, untolerated_taint(node, constraints)));
        break;
    case EXCLUSION_SELECTOR:
        object(hearing, OBSTACLE_SELECTOR, barred_gap, "its labels do not match");
        break;
    case EXCLUSION_NONE:
        break;
    }
}

static double share_missing(int64_t wanted, int64_t spare)
{
    return (double)(wanted - spare) / (double)wanted;
}

static const char *offer_words(const struct hearing *hearing)
{
    const char *offers = "";

    for (size_t i = 0; i < hearing->site->pool_count; i++) {
        const struct pool *pool = &hearing->site->pools[i];

        if (pool->capacity > 0) {
            offers = joined(hearing->arena, offers, ", ", pool->resource);
        }
    }
    return *offers ? words(hearing->arena, "has %s", offers) : "has no GPUs";
}

/* Of the nodes without the resource, one with other MIG profiles is the nearest to offering a
 * profile, and one without GPUs the furthest from offering anything. */
static double gap_to_offering(const struct node_info *site, const char *resource)
{
    struct mig_profile profile;
    bool wants_mig = mig_resource_parse(resource, &profile);
    double gap = 4 * barred_gap;

    for (size_t i = 0; i < site->pool_count; i++) {
        const struct pool *pool = &site->pools[i];

        if (pool->capacity > 0) {
            gap = fmin(gap, (wants_mig == (pool->mode == MODE_MIG) ? 2 : 3) * barred_gap);
        }
    }
    return gap;
}

/* The state of the pool is worth telling whether or not it is the obstacle. */
static void check_gpus(const struct hearing *hearing, const struct gpu_request *wanted)
{
    const struct pool *pool = node_pool(hearing->site, wanted->resource);

    if (!pool || pool->capacity == 0) {
        object(hearing, OBSTACLE_NO_SUCH_GPU, gap_to_offering(hearing->site, wanted->resource),
               offer_words(hearing));
        return;
    }
    struct arena *arena = hearing->arena;
    const char *state = words(arena, "%d of %d %s %s free", pool_free(pool), pool->allocatable,
                              mode_name(pool->mode), pool->is_vgpu ? "vGPUs" : "GPUs");
    if (hearing->request->gpu_memory > 0 && pool->device_memory > 0) {
        state = words(arena, "%s, %s a %s", state, bytes_words(arena, pool_usable_memory(pool)),
                      pool->memory_adds_up ? "replica" : "device");
    }
    if (pool_is_shared(pool) && pool->pods > 0) {
        state = words(arena, "%s, %d pod%s on %d device%s", state, pool->pods,
                      pool->pods == 1 ? "" : "s", pool->devices, pool->devices == 1 ? "" : "s");
    }
    if (pool_free(pool) < wanted->units) {
        object(hearing, OBSTACLE_GPUS, share_missing(wanted->units, pool_free(pool)), state);
    } else {
        add_detail(hearing, state);
    }
}

static void check_room(const struct hearing *hearing)
{
    struct arena *arena = hearing->arena;
    const struct node_info *site = hearing->site;
    const struct pod_request *request = hearing->request;
    int64_t cpu = max64(site->cpu_milli - site->cpu_used, 0);
    int64_t memory = max64(site->memory_bytes - site->memory_used, 0);
    const char *cpu_state = words(arena, "%s CPU free", cpu_words(arena, cpu));

    if (request->cpu_milli > cpu) {
        object(hearing, OBSTACLE_CPU, share_missing(request->cpu_milli, cpu), cpu_state);
    } else if (request->gpu_count == 0) {
        add_detail(hearing, cpu_state);
    }
    if (request->memory_bytes > memory) {
        object(hearing, OBSTACLE_MEMORY, share_missing(request->memory_bytes, memory),
               words(arena, "%s memory free", bytes_words(arena, memory)));
    }
    if (site->pods >= site->object->pod_limit) {
        object(
            hearing, OBSTACLE_POD_COUNT, 1,
            words(arena, "%" PRId64 " of %" PRId64 " pods", site->pods, site->object->pod_limit));
    }
}

static void check_other_resource(const struct hearing *hearing,
                                 const struct resource_request *wanted)
{
    int64_t spare = other_units_free(hearing->site, wanted->resource);

    if (wanted->units > spare) {
        object(hearing, OBSTACLE_OTHER_RESOURCE, barred_gap,
               words(hearing->arena, "%" PRId64 " %s free, needs %" PRId64, spare, wanted->resource,
                     wanted->units));
    }
}

void site_judge(struct inquiry *inquiry, const struct node_info *site, struct node_verdict *verdict)
{
    const struct pod *pod = inquiry->pod;
    const struct hearing hearing = {&inquiry->scratch, site, &inquiry->request, verdict};

    verdict->detail = "";
    check_exclusion(&hearing);
    for (size_t i = 0; i < inquiry->request.gpu_count; i++) {
        check_gpus(&hearing, &inquiry->request.gpus[i]);
    }
    check_room(&hearing);
    for (size_t i = 0; i < pod->request_count; i++) {
        if (!gpu_request_for(&inquiry->request, pod->requests[i].resource)) {
            check_other_resource(&hearing, &pod->requests[i]);
        }
    }
    /* Filter has nothing useful to say of devices that are not there. */
    if (verdict->obstacles & BIT(OBSTACLE_NO_SUCH_GPU)) {
        verdict->refusal = REFUSAL_NONE;
    }
    if (verdict->refusal != REFUSAL_NONE) {
        verdict->obstacles |= BIT(OBSTACLE_REFUSAL);
        verdict->gap += refusal_is_load(verdict->refusal) ? 1 : 2;
    }
    verdict->detail = words(&inquiry->result->arena, "%s", verdict->detail);
}
