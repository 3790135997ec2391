#include "trial.h"

#include <inttypes.h>

#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"
#include "policy/model/affinity.h"

enum {
    MOST_RECOUNTS = 32,
};

static struct arena *scratch_of(const struct trial *trial)
{
    return &trial->inquiry->scratch;
}

static const struct settings *settings_of(const struct trial *trial)
{
    return trial->inquiry->snapshot->settings;
}

/* A copy with room for one more item. */
static void *copy_items(const struct trial *trial, const void *items, size_t count, size_t size)
{
    void *copy = arena_calloc(scratch_of(trial), count + 1, size);

    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

void trial_begin(struct trial *trial, struct inquiry *inquiry, const struct node_info *node)
{
    const struct pod *pod = inquiry->pod;
    size_t limit = node->pods.count + node->object->taint_count + pod->annotations.count +
                   (size_t)CHANGE_COUNT * MAX_GPU_REQUESTS;

    *trial =
        (struct trial){inquiry, *pod, *inquiry->request, .node = fit_view_of(&inquiry->fit, node)};
    trial->suggestion.changes = ARENA_NEW(&inquiry->scratch, struct change, limit);
    trial->pod.requests =
        copy_items(trial, pod->requests, pod->request_count, sizeof *pod->requests);
}

void trial_end(struct trial *trial)
{
    node_free(trial->node);
}

static void note(struct trial *trial, struct change change, double size)
{
    struct suggestion *suggestion = &trial->suggestion;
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
        trial->request = pod_request_of(settings_of(trial), &trial->pod);
    }
}

static double share_lost(int64_t before, int64_t after)
{
    return 1 - (double)after / (double)before;
}

/* A NULL value removes the annotation. */
static struct labels annotated(const struct trial *trial, const char *key, const char *value)
{
    const struct labels *old = &trial->pod.annotations;
    struct labels labels = {ARENA_NEW(scratch_of(trial), struct label, old->count + 1), 0};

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

static void annotate(struct trial *trial, struct change change, double size)
{
    trial->pod.annotations = annotated(trial, change.key, *change.value ? change.value : NULL);
    note(trial, change, size);
}

/* An annotation is at fault if the pod would be refused with that one alone. */
static void drop_bad_annotations(struct trial *trial)
{
    const struct labels annotations = trial->pod.annotations;

    for (size_t i = 0; trial->request.fault != REFUSAL_NONE && i < annotations.count; i++) {
        struct pod probe = trial->pod;

        probe.annotations = (struct labels){&annotations.items[i], 1};
        if (pod_request_of(settings_of(trial), &probe).fault != REFUSAL_NONE) {
            annotate(trial, (struct change){CHANGE_ANNOTATION, annotations.items[i].key, ""}, 0);
        }
    }
}

static void uncordon(struct trial *trial)
{
    const struct node *old = trial->node->object;
    struct node *object = copy_items(trial, old, 1, sizeof *old);
    struct taint *taints = ARENA_NEW(scratch_of(trial), struct taint, old->taint_count + 1);

    object->cordoned = false;
    object->taints = taints;
    object->taint_count = 0;
    for (size_t i = 0; i < old->taint_count; i++) {
        if (!same_text(old->taints[i].key, "node.kubernetes.io/unschedulable")) {
            taints[object->taint_count++] = old->taints[i];
        }
    }
    trial->node->object = object;
    note(trial, (struct change){CHANGE_UNCORDON, "", ""}, 0);
}

/* Gives the pod constraints of its own to change. */
static struct constraints *own_constraints(struct trial *trial)
{
    const struct constraints *old = trial->pod.constraints;
    struct constraints *own = copy_items(trial, old, old ? 1 : 0, sizeof *old);

    own->tolerations =
        copy_items(trial, own->tolerations, own->toleration_count, sizeof *own->tolerations);
    trial->pod.constraints = own;
    return own;
}

/* Kubernetes' own taints mark a node that is broken or is not for workloads. */
static bool tolerate(struct trial *trial, const struct taint *taint)
{
    if (!taint->key || text_starts_with(taint->key, "node.kubernetes.io/") ||
        text_starts_with(taint->key, "node-role.kubernetes.io/")) {
        return false;
    }
    struct constraints *constraints = own_constraints(trial);

    constraints->tolerations[constraints->toleration_count++] = (struct toleration){*taint, false};
    note(trial, (struct change){CHANGE_TOLERATE, taint_words(scratch_of(trial), taint), ""}, 1);
    return true;
}

static void lift_exclusions(struct trial *trial)
{
    const struct taint *taint = NULL;

    if (trial->pod.constraints && trial->pod.constraints->is_unread) {
        return;
    }
    if (!constraints_tolerate_cordon(trial->pod.constraints, trial->node->object)) {
        uncordon(trial);
    }
    while ((taint = untolerated_taint(trial->node->object, trial->pod.constraints)) &&
           tolerate(trial, taint)) {
    }
    if (!constraints_select(trial->pod.constraints, trial->node->object)) {
        struct constraints *constraints = own_constraints(trial);

        *constraints = (struct constraints){.tolerations = constraints->tolerations,
                                            .toleration_count = constraints->toleration_count};
        note(trial, (struct change){CHANGE_SELECTOR, "", ""}, 0);
    }
}

static struct resource_request *request_for(struct trial *trial, const char *resource)
{
    struct resource_request *wanted = trial->pod.requests;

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

void trial_switch_resource(struct trial *trial, const struct pool *pool)
{
    const char *old = trial->request.gpus[0].resource;

    request_for(trial, old)->resource = pool->resource;
    note(trial, (struct change){CHANGE_RESOURCE, old, pool->resource}, size_of_switch(old, pool));
}

static void limit_units(struct trial *trial, const char *resource, int64_t units)
{
    struct resource_request *wanted = request_for(trial, resource);
    int64_t before = wanted->units;

    if (units > 0 && units < before) {
        wanted->units = units;
        wanted->container_units = min64(wanted->container_units, units);
        note(trial,
             (struct change){CHANGE_GPUS, resource,
                             arena_printf(scratch_of(trial), "%" PRId64, units)},
             share_lost(before, units));
    }
}

static const char *mebibytes_words(const struct trial *trial, int64_t mebibytes)
{
    const int64_t per_gibibyte = GIBIBYTE / MEBIBYTE;

    return mebibytes % per_gibibyte
               ? arena_printf(scratch_of(trial), "%" PRId64 "Mi", mebibytes)
               : arena_printf(scratch_of(trial), "%" PRId64 "Gi", mebibytes / per_gibibyte);
}

static enum refusal refusal_of(const struct trial *trial, const struct pod_request *request)
{
    const struct filter_context context = {.settings = settings_of(trial)};

    return filter_node(&context, trial->node, request);
}

/* Finds by bisection the most GPU memory that is not refused for this reason. */
static void lower_gpu_memory(struct trial *trial, enum refusal reason)
{
    struct pod_request probe = trial->request;
    int64_t passes = 0;
    int64_t fails = trial->request.gpu_memory / MEBIBYTE + 1;

    if (refusal_of(trial, &probe) != reason) {
        return;
    }
    while (fails - passes > 1) {
        int64_t middle = passes + (fails - passes) / 2;

        probe.gpu_memory = middle * MEBIBYTE;
        *(refusal_of(trial, &probe) == reason ? &fails : &passes) = middle;
    }
    if (passes > 0) {
        annotate(trial,
                 (struct change){CHANGE_GPU_MEMORY, ANNOTATION_GPU_MEMORY,
                                 mebibytes_words(trial, passes)},
                 share_lost(trial->request.gpu_memory, passes * MEBIBYTE));
    }
}

static void suit_pool(struct trial *trial, const struct pool *pool, enum refusal first_refusal)
{
    if (pool->mode != MODE_UNKNOWN && !(trial->request.accept & MODE_BIT(pool->mode))) {
        const char *modes =
            modes_words(scratch_of(trial), trial->request.accept | MODE_BIT(pool->mode));
        annotate(trial, (struct change){CHANGE_ACCEPT, ANNOTATION_ACCEPT, modes},
                 1 - pool->unit_share);
    }
    if (first_refusal == REFUSAL_SEVERAL_INSTANCES ||
        (pool_is_shared(pool) &&
         (pool->fails_several_replicas || first_refusal == REFUSAL_SEVERAL_REPLICAS))) {
        limit_units(trial, pool->resource, 1);
    }
}

static const struct pool *pool_for(const struct trial *trial, size_t wanted)
{
    return node_pool(trial->node, trial->request.gpus[wanted].resource);
}

void trial_suit_node(struct trial *trial, enum refusal first_refusal)
{
    enum refusal hold = trial->node->hold;

    drop_bad_annotations(trial);
    lift_exclusions(trial);
    if (hold != REFUSAL_NONE && trial->request.gpu_count > 0) {
        trial->node->hold = REFUSAL_NONE;
        note(trial, (struct change){CHANGE_NODE_READY, refusal_code(hold), refusal_words(hold)}, 0);
    }
    for (size_t i = 0; i < trial->request.gpu_count; i++) {
        if (pool_for(trial, i)) {
            suit_pool(trial, pool_for(trial, i), first_refusal);
        }
    }
}

static void raise_max_sharers(struct trial *trial)
{
    struct pod_request probe = trial->request;

    while (refusal_of(trial, &probe) == REFUSAL_TOO_MANY_SHARERS) {
        probe.max_sharers++;
    }
    if (probe.max_sharers > trial->request.max_sharers) {
        annotate(trial,
                 (struct change){CHANGE_MAX_SHARERS, ANNOTATION_MAX_SHARERS,
                                 arena_printf(scratch_of(trial), "%d", probe.max_sharers)},
                 probe.max_sharers - trial->request.max_sharers);
    }
}

void trial_shrink(struct trial *trial)
{
    const struct pod_request before = trial->request;
    int64_t cpu = trial->node->cpu_milli - trial->node->cpu_used;
    int64_t mebibytes = (trial->node->memory_bytes - trial->node->memory_used) / MEBIBYTE;

    for (size_t i = 0; i < before.gpu_count; i++) {
        const struct pool *pool = pool_for(trial, i);
        limit_units(trial, before.gpus[i].resource, pool ? pool_free(pool) : 0);
    }
    if (cpu > 0 && cpu < before.cpu_milli) {
        trial->pod.cpu_milli = cpu;
        note(trial, (struct change){CHANGE_CPU, "cpu", cpu_words(scratch_of(trial), cpu)},
             share_lost(before.cpu_milli, cpu));
    }
    if (mebibytes > 0 &&
        trial->node->memory_bytes - trial->node->memory_used < before.memory_bytes) {
        trial->pod.memory_bytes = mebibytes * MEBIBYTE;
        note(trial, (struct change){CHANGE_MEMORY, "memory", mebibytes_words(trial, mebibytes)},
             share_lost(before.memory_bytes, trial->pod.memory_bytes));
    }
    lower_gpu_memory(trial, REFUSAL_DEVICE_TOO_SMALL);
    raise_max_sharers(trial);
    lower_gpu_memory(trial, REFUSAL_MEMORY_TAKEN);
}

void trial_wait(struct trial *trial)
{
    for (size_t i = 0; i < trial->request.gpu_count; i++) {
        const struct pool *pool = pool_for(trial, i);
        limit_units(trial, trial->request.gpus[i].resource, pool ? pool->allocatable : 0);
    }
    lower_gpu_memory(trial, REFUSAL_DEVICE_TOO_SMALL);

    struct fit fit = fit_variant(&trial->inquiry->fit, &trial->pod, &trial->request);
    struct pod_list leaving = clear_room(&fit, &trial->node);
    for (size_t i = leaving.count; i > 0; i--) {
        const struct pod_info *info = leaving.items[i - 1];
        const char *path = arena_printf(scratch_of(trial), "%s/%s",
                                        info->request->traits->namespace_name, info->name);

        note(trial, (struct change){CHANGE_FINISH, path, ""}, 1);
    }
    pod_list_free(&leaving);
}

/* Other tolerations or selectors give a topology spread other domains. Counting the cluster's pods
 * again is slow, so only a few such trials are allowed to. */
bool trial_fits(struct trial *trial)
{
    struct inquiry *inquiry = trial->inquiry;
    const struct affinity *affinity = trial->pod.traits->affinity;
    struct fit fit = fit_variant(&inquiry->fit, &trial->pod, &trial->request);
    bool fits = fit_accepts(&fit, trial->node);

    if (!fits || trial->pod.constraints == inquiry->pod->constraints || !affinity ||
        affinity->spread_count == 0) {
        return fits;
    }
    fit = fit_begin(inquiry->snapshot, &(struct pod_info){&trial->request, .pod = &trial->pod});
    fits = inquiry->recounts++ < MOST_RECOUNTS && fit_accepts(&fit, trial->node);
    fit_end(&fit);
    return fits;
}
