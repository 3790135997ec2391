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

/* A copy with room for one more item. */
static void *copy_items(const struct what_if *what_if, const void *items, size_t count, size_t size)
{
    void *copy = arena_calloc(scratch_of(what_if), count + 1, size);

    return count > 0 ? memcpy(copy, items, count * size) : copy;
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
    what_if->pod.requests =
        copy_items(what_if, pod->requests, pod->request_count, sizeof *pod->requests);
}

void what_if_end(struct what_if *what_if)
{
    node_free(what_if->node);
}

static void note(struct what_if *what_if, struct change change, double size)
{
    struct suggestion *suggestion = &what_if->suggestion;
    size_t at = 0;

    /* A second change to the same thing replaces the first. */
    while (at < suggestion->change_count && !(suggestion->changes[at].kind == change.kind &&
                                              same_text(suggestion->changes[at].key, change.key))) {
        at++;
    }
    suggestion->changes[at] = change;
    suggestion->change_count += at == suggestion->change_count;
    suggestion->kinds |= BIT(change.kind);
    suggestion->size += size;
    if (change.kind != CHANGE_FINISH) {
        what_if->request =
            pod_request_with(settings_of(what_if), &what_if->pod, what_if->request.claims);
    }
}

static double share_lost(int64_t before, int64_t after)
{
    return 1 - (double)after / (double)before;
}

/* A NULL value removes the annotation. */
static struct labels annotated(const struct what_if *what_if, const char *key, const char *value)
{
    const struct labels *old = &what_if->pod.annotations;
    struct labels labels = {ARENA_NEW(scratch_of(what_if), struct label, old->count + 1), 0};

    for (size_t i = 0; i < old->count; i++) {
        if (!same_text(old->items[i].key, key)) {
            labels.items[labels.count++] = old->items[i];
        }
    }
    if (value) {
        labels.items[labels.count++] = (struct label){key, value};
    }
    labels_sort(&labels);
    return labels;
}

static void annotate(struct what_if *what_if, struct change change, double size)
{
    what_if->pod.annotations = annotated(what_if, change.key, *change.value ? change.value : NULL);
    note(what_if, change, size);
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
            annotate(what_if, (struct change){CHANGE_ANNOTATION, annotations.items[i].key, ""}, 0);
        }
    }
}

static void uncordon(struct what_if *what_if)
{
    const struct node *old = what_if->node->object;
    struct node *object = copy_items(what_if, old, 1, sizeof *old);
    struct taint *taints = ARENA_NEW(scratch_of(what_if), struct taint, old->taint_count + 1);

    object->cordoned = false;
    object->taints = taints;
    object->taint_count = 0;
    for (size_t i = 0; i < old->taint_count; i++) {
        if (!same_text(old->taints[i].key, "node.kubernetes.io/unschedulable")) {
            taints[object->taint_count++] = old->taints[i];
        }
    }
    what_if->node->object = object;
    note(what_if, (struct change){CHANGE_UNCORDON, "", ""}, 0);
}

/* Gives the pod constraints of its own to change. */
static struct constraints *own_constraints(struct what_if *what_if)
{
    const struct constraints *old = what_if->pod.constraints;
    struct constraints *own = copy_items(what_if, old, old ? 1 : 0, sizeof *old);

    own->tolerations =
        copy_items(what_if, own->tolerations, own->toleration_count, sizeof *own->tolerations);
    what_if->pod.constraints = own;
    return own;
}

/* Kubernetes' own taints mark a node that is broken or is not for workloads. */
static bool tolerate(struct what_if *what_if, const struct taint *taint)
{
    if (!taint->key || text_starts_with(taint->key, "node.kubernetes.io/") ||
        text_starts_with(taint->key, "node-role.kubernetes.io/")) {
        return false;
    }
    struct constraints *constraints = own_constraints(what_if);

    constraints->tolerations[constraints->toleration_count++] = (struct toleration){*taint, false};
    note(what_if, (struct change){CHANGE_TOLERATE, taint_words(scratch_of(what_if), taint), ""}, 1);
    return true;
}

static void lift_exclusions(struct what_if *what_if)
{
    const struct taint *taint = NULL;

    if (what_if->pod.constraints && what_if->pod.constraints->is_unread) {
        return;
    }
    if (!constraints_tolerate_cordon(what_if->pod.constraints, what_if->node->object)) {
        uncordon(what_if);
    }
    while ((taint = untolerated_taint(what_if->node->object, what_if->pod.constraints)) &&
           tolerate(what_if, taint)) {
    }
    if (!constraints_select(what_if->pod.constraints, what_if->node->object)) {
        struct constraints *constraints = own_constraints(what_if);

        *constraints = (struct constraints){.tolerations = constraints->tolerations,
                                            .toleration_count = constraints->toleration_count};
        note(what_if, (struct change){CHANGE_SELECTOR, "", ""}, 0);
    }
}

static struct resource_request *request_for(struct what_if *what_if, const char *resource)
{
    struct resource_request *wanted = what_if->pod.requests;

    while (!same_text(wanted->resource, resource)) {
        wanted++;
    }
    return wanted;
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

static const char *mebibytes_words(const struct what_if *what_if, int64_t mebibytes)
{
    const int64_t per_gibibyte = GIBIBYTE / MEBIBYTE;

    return mebibytes % per_gibibyte
               ? arena_printf(scratch_of(what_if), "%" PRId64 "Mi", mebibytes)
               : arena_printf(scratch_of(what_if), "%" PRId64 "Gi", mebibytes / per_gibibyte);
}

/* A profile's name promises memory that is the pod's own. Any other name may stand for smaller or
 * shared devices on other nodes, so annotations have to take over. */
static void keep_promise(struct what_if *what_if, const struct pool *pool, int64_t promised)
{
    const int64_t mebibytes = min64(promised, pool_usable_memory(pool)) / MEBIBYTE;

    if (what_if->request.gpu_memory < mebibytes * MEBIBYTE) {
        annotate(what_if,
                 (struct change){CHANGE_GPU_MEMORY, ANNOTATION_GPU_MEMORY,
                                 mebibytes_words(what_if, mebibytes)},
                 0);
    }
    if (!what_if->request.wants_part && what_if->request.accept != MODE_BIT(pool->mode)) {
        annotate(what_if, (struct change){CHANGE_ACCEPT, ANNOTATION_ACCEPT, mode_name(pool->mode)},
                 0);
    }
}

void what_if_switch_resource(struct what_if *what_if, const struct pool *pool)
{
    const char *old = what_if->request.gpus[0].resource;
    const int64_t promised = memory_in_name(what_if->state->pod, old);

    request_for(what_if, old)->resource = pool->resource;
    note(what_if, (struct change){CHANGE_RESOURCE, old, pool->resource}, size_of_switch(old, pool));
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
    struct resource_request *wanted = request_for(what_if, resource);
    int64_t before = wanted->units;

    if (units > 0 && units < before) {
        wanted->units = units;
        wanted->container_units = min64(wanted->container_units, units);
        note(what_if,
             (struct change){CHANGE_GPUS, resource,
                             arena_printf(scratch_of(what_if), "%" PRId64, units)},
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
        annotate(what_if, (struct change){CHANGE_ACCEPT, ANNOTATION_ACCEPT, modes},
                 1 - pool->unit_share);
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
        note(what_if,
             (struct change){CHANGE_NODE_READY, refusal_code(refusal), refusal_words(refusal)}, 0);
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
        annotate(what_if,
                 (struct change){CHANGE_MAX_SHARERS, ANNOTATION_MAX_SHARERS,
                                 arena_printf(scratch_of(what_if), "%d", probe.max_sharers)},
                 probe.max_sharers - what_if->request.max_sharers);
    }
}

void what_if_shrink(struct what_if *what_if)
{
    const struct pod_request before = what_if->request;
    int64_t cpu = what_if->node->cpu_milli - what_if->node->cpu_used;
    int64_t mebibytes = (what_if->node->memory_bytes - what_if->node->memory_used) / MEBIBYTE;

    for (size_t i = 0; i < before.gpu_count; i++) {
        const struct pool *pool = pool_for(what_if, i);
        limit_units(what_if, before.gpus[i].resource, pool ? pool_free(pool) : 0);
    }
    if (cpu > 0 && cpu < before.cpu_milli) {
        what_if->pod.cpu_milli = cpu;
        note(what_if, (struct change){CHANGE_CPU, "cpu", cpu_words(scratch_of(what_if), cpu)},
             share_lost(before.cpu_milli, cpu));
    }
    if (mebibytes > 0 &&
        what_if->node->memory_bytes - what_if->node->memory_used < before.memory_bytes) {
        what_if->pod.memory_bytes = mebibytes * MEBIBYTE;
        note(what_if, (struct change){CHANGE_MEMORY, "memory", mebibytes_words(what_if, mebibytes)},
             share_lost(before.memory_bytes, what_if->pod.memory_bytes));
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
        const char *path = arena_printf(scratch_of(what_if), "%s/%s",
                                        info->request->traits->namespace_name, info->name);

        note(what_if, (struct change){CHANGE_FINISH, path, ""}, 1);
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
