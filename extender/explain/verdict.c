/* One node's fit in words, and how far it is from fitting. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "policy/gpu/foreign.h"
#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/allocator.h"
#include "policy/model/hold.h"
#include "state.h"

/* No waiting or trimming mends these, so such a node is further off than any that is merely full.
 */
static const double barred_gap = 4;

struct wording {
    struct arena *arena;
    const struct node_info *node; /* as the pod would find it */
    const struct pod_request *request;
    struct node_verdict verdict;
};

static bool has(const struct wording *wording, enum obstacle obstacle)
{
    return (wording->verdict.obstacles & BIT(obstacle)) != 0;
}

static void add(struct wording *wording, double gap, const char *detail)
{
    wording->verdict.gap += gap;
    wording->verdict.detail = joined(wording->arena, wording->verdict.detail, "; ", detail);
}

static void add_constraints(struct wording *wording)
{
    if (has(wording, OBSTACLE_CORDON)) {
        add(wording, barred_gap, "marked unschedulable");
    } else if (has(wording, OBSTACLE_TAINT)) {
        add(wording, barred_gap,
            taint_words(wording->arena,
                        untolerated_taint(wording->node->object, wording->request->constraints)));
    } else if (has(wording, OBSTACLE_SELECTOR)) {
        add(wording, barred_gap, "its labels do not match");
    }
}

static double share_missing(int64_t wanted, int64_t spare)
{
    return (double)(wanted - spare) / (double)wanted;
}

/* Worth saying where the pod asks in one way and the node offers in the other. */
static const char *supply_words(const struct wording *wording)
{
    if (wording->node->has_devices) {
        return " through DRA";
    }
    return request_claims_gpus(wording->request) ? " through a device plugin" : "";
}

static const char *offer_words(const struct wording *wording)
{
    const char *offers = "";

    for (size_t i = 0; i < wording->node->pool_count; i++) {
        const struct pool *pool = &wording->node->pools[i];

        if (pool->capacity > 0) {
            offers = joined(wording->arena, offers, ", ", pool->resource);
        }
    }
    if (*offers) {
        return arena_printf(wording->arena, "has %s%s", offers, supply_words(wording));
    }
    if (foreign_system_of(wording->node) == FOREIGN_MACHINES) {
        return "hands its GPUs to virtual machines";
    }
    return node_shows_cards(wording->node) ? "has GPUs, but its device plugin advertises none"
                                           : "has no GPUs";
}

/* Of the nodes without the resource, one with other MIG profiles is the nearest to offering a
 * profile, and one without GPUs the furthest from offering anything. */
static double gap_to_offering(const struct node_info *node, const char *resource)
{
    struct mig_profile profile;
    bool wants_mig = mig_resource_parse(resource, &profile);
    double gap = (node_shows_cards(node) ? 3 : 4) * barred_gap;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (pool->capacity > 0) {
            gap = fmin(gap, (wants_mig == (pool->mode == MODE_MIG) ? 2 : 3) * barred_gap);
        }
    }
    return gap;
}

/* False if the pool's counts say it as well. `pool` may be NULL. */
static bool add_claims(struct wording *wording, const struct pool *pool)
{
    struct arena *arena = wording->arena;
    const struct pool *whole = node_pool(wording->node, WHOLE_CARD_RESOURCE);

    if (!wording->node->has_devices) {
        return false;
    }
    if (has(wording, OBSTACLE_NO_SUCH_GPU)) {
        add(wording, 2 * barred_gap,
            arena_printf(arena, "%s, which cannot serve its claims", offer_words(wording)));
    } else if (!pool) {
        add(wording, has(wording, OBSTACLE_GPUS), offer_words(wording));
    } else if (same_text(pool->resource, DYNAMIC_MIG_RESOURCE)) {
        add(wording, has(wording, OBSTACLE_GPUS),
            arena_printf(arena, "free: %d whole, and %d slices of partitioned cards",
                         whole ? pool_free(whole) : 0, pool_free(pool)));
    } else {
        return false;
    }
    return true;
}

/* The state of the pool is worth telling whether or not it is the obstacle. */
static void add_gpus(struct wording *wording, const struct gpu_request *wanted)
{
    const struct pool *pool = node_pool_for(wording->node, wanted);
    struct arena *arena = wording->arena;

    if (wanted->is_claimed && add_claims(wording, pool)) {
        return;
    }
    if (!pool) {
        add(wording, gap_to_offering(wording->node, wanted->resource), offer_words(wording));
        return;
    }
    const char *state =
        arena_printf(arena, "%d of %d %s %s free", pool_free(pool), pool->allocatable,
                     mode_name(pool->mode), pool->is_vgpu ? "vGPUs" : "GPUs");
    if (foreign_system_of(wording->node) == FOREIGN_HAMI) {
        state =
            arena_printf(arena, "%d of HAMi's %d shares free", pool_free(pool), pool->allocatable);
    }
    if (pool->capacity > pool->allocatable) {
        state = arena_printf(arena, "%s, %d unhealthy", state, pool->capacity - pool->allocatable);
    }
    if (wording->request->gpu_memory > 0 && pool->device_memory > 0) {
        state =
            arena_printf(arena, "%s, %s a %s", state, bytes_words(arena, pool_usable_memory(pool)),
                         pool->memory_adds_up ? "replica" : "device");
    }
    if (pool_is_shared(pool) && pool->pods > 0) {
        state =
            arena_printf(arena, "%s, %d pod%s on %d device%s", state, pool->pods,
                         pool->pods == 1 ? "" : "s", pool->devices, pool->devices == 1 ? "" : "s");
    }
    add(wording, fmax(share_missing(wanted->units, pool_free(pool)), 0), state);
}

static void add_totals(struct wording *wording)
{
    struct arena *arena = wording->arena;
    const struct node_info *node = wording->node;
    const struct pod_request *request = wording->request;
    const struct load spare = node_free_load(node);
    int64_t storage = max64(node->object->ephemeral_bytes - node->ephemeral_used, 0);

    if (has(wording, OBSTACLE_CPU) || request->gpu_count == 0) {
        add(wording,
            has(wording, OBSTACLE_CPU) ? share_missing(request->cpu_milli, spare.cpu_milli) : 0,
            arena_printf(arena, "%s CPU free", cpu_words(arena, spare.cpu_milli)));
    }
    if (has(wording, OBSTACLE_MEMORY)) {
        add(wording, share_missing(request->memory_bytes, spare.memory_bytes),
            arena_printf(arena, "%s memory free", bytes_words(arena, spare.memory_bytes)));
    }
    if (has(wording, OBSTACLE_POD_COUNT)) {
        add(wording, 1,
            arena_printf(arena, "%zu of %" PRId64 " pods", node->pods.count,
                         node->object->pod_limit));
    }
    if (has(wording, OBSTACLE_EPHEMERAL_STORAGE)) {
        add(wording, share_missing(request->ephemeral_bytes, storage),
            arena_printf(arena, "%s ephemeral storage free", bytes_words(arena, storage)));
    }
}

/* Of a topology key. */
static const char *domain_words(const struct wording *wording, const char *key)
{
    return arena_printf(wording->arena, "%s=%s", key,
                        labels_get(&wording->node->object->labels, key));
}

static const char *topology_words(const struct wording *wording, const struct shortfall *shortfall)
{
    struct arena *arena = wording->arena;

    if (!labels_get(&wording->node->object->labels, shortfall->subject)) {
        return arena_printf(arena, "has no label %s", shortfall->subject);
    }
    const char *domain = domain_words(wording, shortfall->subject);

    switch (shortfall->obstacle) {
    case OBSTACLE_POD_AFFINITY:
        return arena_printf(arena, "no pod that it needs is in %s", domain);
    case OBSTACLE_POD_ANTI_AFFINITY:
        return arena_printf(arena, "a pod that it avoids is in %s", domain);
    case OBSTACLE_OTHERS_ANTI_AFFINITY:
        return arena_printf(arena, "a pod that avoids it is in %s", domain);
    default:
        return arena_printf(arena, "skew of %" PRId64 " in %s, over maxSkew %" PRId64,
                            shortfall->wanted, domain, shortfall->available);
    }
}

static void add_shortfall(struct wording *wording, const struct shortfall *shortfall)
{
    struct arena *arena = wording->arena;
    const char *subject = shortfall->subject;

    switch (shortfall->obstacle) {
    case OBSTACLE_OTHER_RESOURCE:
        add(wording, barred_gap,
            arena_printf(arena, "%s %s free, needs %s",
                         amount_words(arena, subject, shortfall->available), subject,
                         amount_words(arena, subject, shortfall->wanted)));
        break;
    case OBSTACLE_HOST_PORT:
        add(wording, 1,
            arena_printf(arena, "port %" PRId64 "/%s is in use", shortfall->wanted, subject));
        break;
    case OBSTACLE_VOLUME:
        add(wording, barred_gap,
            arena_printf(arena, "cannot reach the volume of claim %s", subject));
        break;
    default:
        add(wording, 2, topology_words(wording, shortfall));
    }
}

struct node_verdict judge_node(struct explain_state *state, const struct node_info *node)
{
    const struct fit_result result = fit_check(&state->fit, node);
    struct node_info *view = node->has_nominated_pods ? fit_view_of(&state->fit, node) : NULL;
    struct wording wording = {
        &state->scratch,
        view ? view : node,
        state->request,
        {.obstacles = result.obstacles, .refusal = result.refusal, .detail = ""}};

    add_constraints(&wording);
    for (size_t i = 0; i < state->request->gpu_count; i++) {
        add_gpus(&wording, &state->request->gpus[i]);
    }
    add_totals(&wording);
    for (size_t i = 0; i < result.shortfall_count; i++) {
        add_shortfall(&wording, &result.shortfalls[i]);
    }
    if (result.refusal != REFUSAL_NONE) {
        wording.verdict.gap += refusal_is_load(result.refusal) ? 1 : 2;
    }
    if (result.refusal == REFUSAL_HELD) {
        const struct node_hold *hold = node->object->hold;

        add(&wording, 0,
            arena_printf(wording.arena, "held for %s until %s", hold->reason,
                         clock_format(hold->until).text));
    }
    /* The fit looks no further than a missing resource, of which the hold is the cause. */
    if (has(&wording, OBSTACLE_NO_SUCH_GPU) && node->refusal != REFUSAL_NONE && !result.refusal) {
        wording.verdict.obstacles |= BIT(OBSTACLE_REFUSAL);
        wording.verdict.refusal = node->refusal;
    }
    wording.verdict.node = arena_strdup(&state->result->arena, node->object->name);
    wording.verdict.detail = arena_strdup(&state->result->arena, wording.verdict.detail);
    node_free(view);
    return wording.verdict;
}
