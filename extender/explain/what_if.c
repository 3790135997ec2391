#include "what_if.h"

#include <inttypes.h>

#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/affinity.h"
#include "policy/plan/departures.h"
#include "policy/plan/right_size.h"

enum {
    MOST_RECOUNTS = 32,
};

static struct arena *scratch_of(const struct what_if *what_if)
{
    return &what_if->state->scratch;
}

static const struct settings *settings_of(const struct what_if *what_if)
{
    return what_if->state->snapshot->settings;
}

void what_if_begin(struct what_if *what_if, struct explain_state *state,
                   const struct node_info *node)
{
    const struct pod *pod = state->pod;
    size_t limit = node->pods.count + node->object->taint_count + pod->annotations.count +
                   (size_t)CHANGE_COUNT * MAX_GPU_REQUESTS;

    *what_if =
        (struct what_if){state, *pod, *state->request, .node = fit_view_of(&state->fit, node)};
    what_if->suggestion.changes = ARENA_NEW(&state->scratch, struct change, limit);
    what_if->suggestion.node = node->object->name;
}

void what_if_end(struct what_if *what_if)
{
    node_free(what_if->node);
}

static void note(struct what_if *what_if, struct change change, double size)
{
    struct suggestion *suggestion = &what_if->suggestion;

    changes_put(suggestion->changes, &suggestion->change_count, change);
    suggestion->kinds |= BIT(change.kind);
    suggestion->size += size;
}

static void change_pod(struct what_if *what_if, struct change change, double size)
{
    pod_apply_change(scratch_of(what_if), &what_if->pod, &change);
    what_if->request =
        pod_request_with(settings_of(what_if), &what_if->pod, what_if->request.claims);
    note(what_if, change, size);
}

static void note_on_node(struct what_if *what_if, struct change change, double size)
{
    change.node = what_if->node->object->name;
    change.position = what_if->node->position;
    note(what_if, change, size);
}

static double share_lost(int64_t before, int64_t after)
{
    return 1 - (double)after / (double)before;
}

static void annotate(struct what_if *what_if, enum change_kind kind, const char *key,
                     const char *value, double size)
{
    change_pod(what_if, (struct change){kind, key, .value = value}, size);
}

/* An annotation is at fault if the pod would be refused with that one alone. A gpu-memory beyond a
 * rule's bound is still what the pod needs, so it stays. */
static void drop_bad_annotations(struct what_if *what_if)
{
    const struct labels annotations = what_if->pod.annotations;

    for (size_t i = 0; what_if->request.fault != REFUSAL_NONE && i < annotations.count; i++) {
        struct pod probe = what_if->pod;

        probe.annotations = (struct labels){&annotations.items[i], 1};
        const enum refusal fault =
            pod_request_with(settings_of(what_if), &probe, what_if->request.claims).fault;

        if (fault != REFUSAL_NONE && fault != REFUSAL_GPU_MEMORY_OUT_OF_BOUNDS) {
            annotate(what_if, CHANGE_ANNOTATION, annotations.items[i].key, "", 0);
        }
    }
}

/* Kubernetes' own taints mark a node that is broken or is not for workloads. */
static void tolerate(struct what_if *what_if, const struct taint *taint)
{
    if (!taint->key || taint_is_soft(taint) ||
        constraints_tolerate(what_if->pod.constraints, taint) ||
        text_starts_with(taint->key, "node.kubernetes.io/") ||
        text_starts_with(taint->key, "node-role.kubernetes.io/")) {
        return;
    }
    change_pod(what_if,
               (struct change){CHANGE_TOLERATE, taint_words(scratch_of(what_if), taint), "",
                               .taint = *taint},
               1);
}

static void lift_exclusions(struct what_if *what_if)
{
    const struct node *object = what_if->node->object;

    if (what_if->pod.constraints && what_if->pod.constraints->is_unread) {
        return;
    }
    for (size_t i = 0; i < object->taint_count; i++) {
        tolerate(what_if, &object->taints[i]);
    }
    if (!constraints_tolerate_cordon(what_if->pod.constraints, what_if->node->object)) {
        what_if->node->object = node_uncordoned(scratch_of(what_if), what_if->node->object);
        note_on_node(what_if, (struct change){CHANGE_UNCORDON, "", .value = ""}, 0);
    }
    if (!constraints_select(what_if->pod.constraints, what_if->node->object)) {
        change_pod(what_if, (struct change){CHANGE_SELECTOR, "", .value = ""}, 0);
    }
}

/* A larger device is a small change, and a smaller or shared one a large change. */
static double size_of_switch(const char *resource, const struct pool *pool)
{
    struct mig_profile profile;

    if (!mig_resource_parse(resource, &profile) || pool->device_memory == 0) {
        return 1 - pool->unit_share;
    }
    double lost = share_lost(mig_profile_memory(&profile), pool_usable_memory(pool));
    return pool_is_shared(pool) + (lost > 0 ? 1 + lost : lost / (lost - 1));
}

/* A profile's name promises memory that is the pod's own. Any other name may stand for smaller or
 * shared devices on other nodes, so annotations have to take over. */
static void keep_promise(struct what_if *what_if, const struct pool *pool, int64_t promised)
{
    const int64_t mebibytes = min64(promised, pool_usable_memory(pool)) / MEBIBYTE;

    if (what_if->request.gpu_memory < mebibytes * MEBIBYTE) {
        annotate(what_if, CHANGE_GPU_MEMORY, ANNOTATION_GPU_MEMORY,
                 mebibytes_words(scratch_of(what_if), mebibytes), 0);
    }
    if (!what_if->request.wants_part && what_if->request.accept != MODE_BIT(pool->mode)) {
        annotate(what_if, CHANGE_ACCEPT, ANNOTATION_ACCEPT, mode_name(pool->mode), 0);
    }
}

void what_if_switch_resource(struct what_if *what_if, const struct pool *pool)
{
    const char *old = what_if->request.gpus[0].resource;
    const int64_t promised = memory_in_name(what_if->state->pod, old);

    change_pod(what_if, (struct change){CHANGE_RESOURCE, old, .value = pool->resource},
               size_of_switch(old, pool));
    if (promised > 0 && !text_starts_with(pool->resource, NVIDIA_MIG_PREFIX)) {
        keep_promise(what_if, pool, promised);
    }
}

/* A claim is another object, and not the pod's to change. */
static void limit_units(struct what_if *what_if, const char *resource, int64_t units)
{
    if (gpu_request_for(&what_if->request, resource)->is_claimed) {
        return;
    }
    const int64_t before = pod_units_of(&what_if->pod, resource);

    if (units > 0 && units < before &&
        (what_if->request.wants_part || is_small_cut(before, units))) {
        const char *value = arena_printf(scratch_of(what_if), "%" PRId64, units);

        change_pod(what_if, (struct change){CHANGE_GPUS, resource, value, .amount = units},
                   share_lost(before, units));
    }
}

static enum refusal refusal_of(const struct what_if *what_if, const struct pod_request *request)
{
    const struct filter_context context = {.settings = settings_of(what_if)};

    return filter_node(&context, what_if->node, request);
}

static void suit_pool(struct what_if *what_if, const struct pool *pool, enum refusal first_refusal)
{
    if (pool->mode != MODE_UNKNOWN && !(what_if->request.accept & MODE_BIT(pool->mode))) {
        const char *modes =
            modes_words(scratch_of(what_if), what_if->request.accept | MODE_BIT(pool->mode));
        annotate(what_if, CHANGE_ACCEPT, ANNOTATION_ACCEPT, modes, 1 - pool->unit_share);
    }
    if (first_refusal == REFUSAL_SEVERAL_INSTANCES ||
        (pool_is_shared(pool) &&
         (pool->fails_several_replicas || first_refusal == REFUSAL_SEVERAL_REPLICAS))) {
        limit_units(what_if, pool->resource, 1);
    }
}

static const struct pool *pool_for(const struct what_if *what_if, size_t wanted)
{
    return node_pool(what_if->node, what_if->request.gpus[wanted].resource);
}

void what_if_suit_node(struct what_if *what_if, enum refusal first_refusal)
{
    enum refusal refusal = what_if->node->refusal;

    drop_bad_annotations(what_if);
    lift_exclusions(what_if);
    if (refusal != REFUSAL_NONE && what_if->request.gpu_count > 0) {
        what_if->node->refusal = REFUSAL_NONE;
        note_on_node(what_if,
                     (struct change){CHANGE_NODE_READY, refusal_code(refusal),
                                     .value = refusal_words(refusal)},
                     0);
    }
    for (size_t i = 0; i < what_if->request.gpu_count; i++) {
        if (pool_for(what_if, i)) {
            suit_pool(what_if, pool_for(what_if, i), first_refusal);
        }
    }
}

static void raise_max_sharers(struct what_if *what_if)
{
    struct pod_request probe = what_if->request;

    while (refusal_of(what_if, &probe) == REFUSAL_TOO_MANY_SHARERS) {
        probe.max_sharers++;
    }
    if (probe.max_sharers > what_if->request.max_sharers) {
        annotate(what_if, CHANGE_MAX_SHARERS, ANNOTATION_MAX_SHARERS,
                 arena_printf(scratch_of(what_if), "%d", probe.max_sharers),
                 probe.max_sharers - what_if->request.max_sharers);
    }
}

void what_if_shrink(struct what_if *what_if)
{
    const struct pod_request before = what_if->request;
    struct arena *arena = scratch_of(what_if);
    const struct load spare = node_free_load(what_if->node);
    const int64_t cpu = spare.cpu_milli;
    const int64_t bytes = spare.memory_bytes / MEBIBYTE * MEBIBYTE;

    for (size_t i = 0; i < before.gpu_count; i++) {
        const struct pool *pool = pool_for(what_if, i);
        limit_units(what_if, before.gpus[i].resource, pool ? pool_free(pool) : 0);
    }
    if (cpu > 0 && cpu < before.cpu_milli && is_small_cut(before.cpu_milli, cpu)) {
        change_pod(what_if,
                   (struct change){CHANGE_CPU, "cpu", cpu_words(arena, cpu), .amount = cpu},
                   share_lost(before.cpu_milli, cpu));
    }
    if (bytes > 0 && spare.memory_bytes < before.memory_bytes &&
        is_small_cut(before.memory_bytes, bytes)) {
        change_pod(what_if,
                   (struct change){CHANGE_MEMORY, "memory",
                                   mebibytes_words(arena, bytes / MEBIBYTE), .amount = bytes},
                   share_lost(before.memory_bytes, bytes));
    }
    raise_max_sharers(what_if);
}

void what_if_wait(struct what_if *what_if)
{
    for (size_t i = 0; i < what_if->request.gpu_count; i++) {
        const struct pool *pool = pool_for(what_if, i);
        limit_units(what_if, what_if->request.gpus[i].resource, pool ? pool->allocatable : 0);
    }

    struct fit fit = fit_variant(&what_if->state->fit, &what_if->pod, &what_if->request);
    struct pod_list leaving = find_departures(&fit, &what_if->node);
    for (size_t i = leaving.count; i > 0; i--) {
        const struct pod_info *info = leaving.items[i - 1];
        const char *path = path_words(scratch_of(what_if), info);

        note_on_node(what_if, (struct change){CHANGE_FINISH, path, "", .leaver = info}, 1);
    }
    pod_list_free(&leaving);
}

/* Other tolerations or selectors give a topology spread other domains. Counting the cluster's pods
 * again is slow, so only a few such what-ifs are allowed to. */
bool what_if_fits(struct what_if *what_if)
{
    struct explain_state *state = what_if->state;
    const struct affinity *affinity = what_if->pod.traits->affinity;
    struct fit fit = fit_variant(&state->fit, &what_if->pod, &what_if->request);
    bool fits = fit_accepts(&fit, what_if->node);

    if (!fits || what_if->pod.constraints == state->pod->constraints || !affinity ||
        affinity->spread_count == 0) {
        return fits;
    }
    fit = fit_begin(state->snapshot, &(struct pod_info){&what_if->request, .pod = &what_if->pod});
    fits = state->recounts++ < MOST_RECOUNTS && fit_accepts(&fit, what_if->node);
    fit_end(&fit);
    return fits;
}
