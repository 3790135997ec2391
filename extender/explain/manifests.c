/* The pods of manifests, which do not exist yet, as admission would leave them. */
#include "cache/pod_info.h"
#include "cache/store.h"
#include "config.h"
#include "decode/claim_validation.h"
#include "decode/queued_pod.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"
#include "policy/model/workload.h"
#include "policy/plan/claim_faults.h"
#include "policy/plan/right_size.h"
#include "state.h"

enum {
    /* Each of the first replicas gets a ranking of its own. Later ones share one with others, up to
     * this part of those before them, so that the work grows little faster than the cluster. */
    REPLICAS_PER_SHARED_RANKING = 4,

    /* Of the pods that find no node. With more, no remedy is sought. */
    MOST_LISTED = 10 * 1000,
};

struct refused_claim {
    const char *namespace_name;
    const char *name;
    bool is_template;
    const char *why;
    struct refused_claim *next;
};

/* One manifest, while its pods are added. */
struct progress {
    struct explanation *result;
    struct new_pods *pods;
    struct arena arena;
    const struct pod_info *explained;
    bool has_failed; /* the explanation is of a pod that cannot start */
    bool has_unread_class;
    const char *refusal;
    const char *admission;
    struct pod_counts counts;
    struct pod_list unplaced;
    size_t unlisted;
};

void new_pods_init(struct new_pods *pods, const struct snapshot *snapshot,
                   const struct explain_scope *scope, struct namespace_limits *limits)
{
    *pods = (struct new_pods){
        .scope = scope,
        .limits = limits,
        .right_sizes = snapshot_config(snapshot)->admission.right_size,
    };
    overlay_init(&pods->overlay, snapshot);
}

void new_pods_free(struct new_pods *pods)
{
    overlay_free(&pods->overlay);
    FOR_EACH_POD(info, pods->templates) {
        counted_release(info);
    }
    pod_list_free(&pods->templates);
}

void new_pods_check_claim(struct new_pods *pods, const struct dump_item *item,
                          const char *namespace_name)
{
    struct arena *arena = &pods->limits->arena;
    const cJSON *metadata = json_object(item->object, "metadata");
    const char *own_namespace = json_string(metadata, "namespace");
    const char *name = json_string(metadata, "name");
    const char *mistake = find_claim_mistake(arena, item);

    if (mistake && name) {
        struct refused_claim *claim = ARENA_NEW(arena, struct refused_claim, 1);

        *claim = (struct refused_claim){
            arena_strdup(arena, own_namespace ? own_namespace : namespace_name),
            arena_strdup(arena, name), text_ends_with(item->kind, "Template"),
            arena_printf(arena, "the API server refuses its %s %s: %s", item->kind, name, mistake),
            pods->refused_claims};
        pods->refused_claims = claim;
    }
}

/* Why the API server would refuse one of the pod's claims, or NULL. */
static const char *find_refused_claim(const struct new_pods *pods, const struct pod *pod)
{
    for (const struct refused_claim *claim = pods->refused_claims; claim; claim = claim->next) {
        for (size_t i = 0; i < pod->resource_claim_count; i++) {
            const struct claim_reference *named = &pod->resource_claims[i];

            if (same_text(claim->namespace_name, pod->namespace_name) &&
                same_text(claim->name, claim->is_template ? named->template : named->claim)) {
                return claim->why;
            }
        }
    }
    return NULL;
}

static void note_admission(struct progress *progress, const char *verb, const char *what)
{
    const char *text = arena_printf(&progress->arena, "%s %s", verb, what);

    if (!strstr(progress->admission, text)) {
        progress->admission = joined(&progress->arena, progress->admission, "; ", text);
    }
}

/* NULL if the pod cannot be decoded. */
static const struct pod *admit(struct progress *progress, struct new_pod *new_pod,
                               struct error *error)
{
    const struct pod *pod = new_pod_admit(new_pod, progress->pods->limits, error);

    if (pod && !new_pod->refusal) {
        new_pod->refusal = find_refused_claim(progress->pods, pod);
    }
    progress->has_unread_class |= new_pod->has_unread_class;
    if (new_pod->defaulted_by) {
        note_admission(progress, "adds the defaults of LimitRange", new_pod->defaulted_by);
    }
    for (size_t i = 0; i < new_pod->tolerated.count; i++) {
        note_admission(progress, "adds a toleration for", new_pod->tolerated.items[i]);
    }
    return pod;
}

/* It stands for replicas under one resource name. No pod of the cluster has its UID. */
static const struct pod_info *add_template(struct progress *progress, const struct new_pod *new_pod,
                                           const struct pod *pod)
{
    const struct snapshot *snapshot = &progress->pods->overlay.snapshot;
    struct pod draft = *pod;
    const struct gpu_request gpu = pod_request_of(snapshot->settings, pod).gpus[0];
    const struct names over_quota =
        quotas_exhausted(progress->pods->limits, new_pod, pod, gpu.units);
    const char *own = gpu.resource;
    const char *chosen =
        progress->pods->right_sizes ? right_size_within(snapshot, pod, &over_quota).resource : own;

    if (!same_text(own, chosen)) {
        note_admission(progress, "right-sizes it to", chosen);
    }
    draft.created = NOT_YET_CREATED;
    pod = pod_replicate_renamed(&draft, "new pod", own, chosen);

    const struct pod_info *info = pod_info_new(snapshot, pod, NULL, BINDING_WAITING);
    pod_list_add(&progress->pods->templates, info);
    pod_release(pod);
    return info;
}

/* Returns how many found a node. */
static size_t place_replicas(struct new_pods *pods, const struct pod_info *info, size_t replicas)
{
    struct scheduler scheduler = scheduler_among(&pods->overlay, pods->scope->nodes);
    struct pod_list batch = {0};
    size_t placed = 0;

    for (bool has_room = true; has_room && placed < replicas;) {
        size_t size = (size_t)min64(max64((int64_t)placed / REPLICAS_PER_SHARED_RANKING, 1),
                                    (int64_t)(replicas - placed));

        do {
            pod_list_add(&batch, info);
        } while (batch.count < size);
        size_t lately = scheduler_place(&scheduler, batch.items, size);
        placed += lately;
        has_room = lately == size;
    }
    pod_list_free(&batch);
    free((void *)scheduler.positions);
    return placed;
}

/* The pod worth explaining is the first that cannot start, else the first with GPUs. */
static void consider_explaining(struct progress *progress, const struct pod_info *info, bool fails)
{
    const struct pod_info *before = progress->explained;

    if (!progress->has_failed &&
        (fails || !before || (before->request->gpu_count == 0 && info->request->gpu_count > 0))) {
        explanation_free(progress->result);
        *progress->result = (struct explanation){0};
        explain_alone(progress->result, &progress->pods->overlay.snapshot, info,
                      progress->pods->scope->nodes);
        progress->explained = info;
        progress->has_failed = fails;
    }
}

static void note_unplaced(struct progress *progress, const struct pod_info *info, size_t count)
{
    for (; count > 0 && progress->unplaced.count < MOST_LISTED; count--) {
        pod_list_add(&progress->unplaced, info);
    }
    progress->unlisted += count;
}

/* Returns how many could start. Once one resource is used up, right-sizing may choose another. */
static size_t add_replicas(struct progress *progress, const struct new_pod *new_pod,
                           const struct pod *pod, size_t replicas)
{
    struct new_pods *pods = progress->pods;
    size_t started = 0;
    size_t placed = 0;

    do {
        const struct pod_info *info = add_template(progress, new_pod, pod);
        const char *refusal = new_pod->refusal;
        size_t wanted = volumes_allow(&pods->overlay.snapshot, info->pod,
                                      replicas > 0 ? replicas - started : 1);
        size_t allowed =
            refusal ? 0 : quotas_allow(pods->limits, new_pod, info->pod, wanted, &refusal);

        consider_explaining(progress, info, false);
        placed = replicas > 0 ? place_replicas(pods, info, allowed)
                              : allowed > 0 && progress->result->fitting > 0;
        quotas_charge(pods->limits, new_pod, info->pod, replicas > 0 ? (int64_t)placed : 0);
        started += placed;
        if (placed == 0) {
            consider_explaining(progress, info, true);
            note_unplaced(progress, info, replicas > 0 ? replicas - started : 1);
            progress->refusal = progress->refusal ? progress->refusal : refusal;
        }
    } while (placed > 0 && started < replicas);
    return started;
}

static bool enforces_pod_security(const struct snapshot *snapshot, const struct pod *pod)
{
    const struct namespace_object *home = snapshot_namespace(snapshot, pod->namespace_name);

    return home && level_restricts_pods(labels_get(&home->labels, POD_SECURITY_LABEL));
}

static void note_unread_parts(struct progress *progress, const struct manifest *manifest)
{
    struct explanation *result = progress->result;
    const struct namespace_limits *limits = progress->pods->limits;
    const struct pod_info *info = progress->explained;

    if (!progress->pods->right_sizes && may_right_size(info->pod, info->request)) {
        note_unevaluated(result, "right-sizing, which is off in this config");
    }
    if (!limits->knows[LIMIT_RANGE] || !limits->knows[LIMIT_QUOTA]) {
        note_unevaluated(result, "LimitRanges and ResourceQuotas that were not read");
    }
    if (progress->has_unread_class) {
        note_unevaluated(result, "its PriorityClass or RuntimeClass, which was not read");
    }
    if (enforces_pod_security(limits->cluster, info->pod)) {
        note_unevaluated(result, "the Pod Security level of its namespace");
    }
    if (manifest->has_claim_templates) {
        note_unevaluated(result, "its volumeClaimTemplates");
    }
    if (manifest->has_runtime) {
        note_unevaluated(result, "the pods, requests and rules that its runtime adds");
    }
    if (manifest->queue) {
        note_unevaluated(result, arena_printf(&result->arena, "Kueue's admission to the queue %s",
                                              manifest->queue));
    }
}

static void finish(struct progress *progress, const struct manifest *manifest)
{
    struct explanation *result = progress->result;
    struct arena *arena = &result->arena;
    const cJSON *first = manifest->sets[0].pod;
    const char *node_name = json_string(json_object(first, "spec"), "nodeName");
    const struct job_object job = {.runs_in_turns = manifest->runs_in_turns};

    if (node_name && *node_name) {
        note_unevaluated(
            result,
            arena_printf(arena, "its nodeName %s, which bypasses the scheduler", node_name));
    }
    note_unread_parts(progress, manifest);
    if (progress->refusal) {
        result->cause = (struct cause){CAUSE_FORBIDDEN, arena_strdup(arena, progress->refusal)};
    }
    result->admission = arena_strdup(arena, progress->admission);
    result->counts = progress->counts;
    result->counts.start_together = pod_starts_with_peers(progress->explained->pod, &job);
    result->is_manifest = true;
    result->pod = arena_printf(arena, "%s/%s", progress->explained->pod->namespace_name,
                               json_string(json_object(first, "metadata"), "name"));
    if (result->judged_by) {
        result->counts = (struct pod_counts){0};
    }
    foresee(result, &progress->pods->overlay.snapshot, progress->pods->scope, progress->unplaced,
            progress->unlisted);
    result->summary = summary_words(result);
}

/* With the labels and tolerations of any flavor of its queue in Kueue. */
static const cJSON *as_admitted(struct progress *progress, const cJSON *pod, const char *queue)
{
    const struct kueue_workload workload = {
        .meta.namespace_name = json_string(json_object(pod, "metadata"), "namespace"),
        .queue_name = queue};

    if (!queue) {
        return pod;
    }
    const struct snapshot *snapshot = &progress->pods->overlay.snapshot;
    const struct flavors flavors = flavors_of_queue(snapshot, &workload);
    const char *names = "";

    for (size_t i = 0; i < flavors.count; i++) {
        names = joined(&progress->arena, names, " or ", flavors.items[i]->meta.name);
    }
    if (snapshot->objects[KIND_LOCAL_QUEUE]->count > 0 &&
        !snapshot_local_queue(snapshot, &workload)) {
        note_admission(progress, "by Kueue cannot happen, as its namespace has no LocalQueue",
                       queue);
    } else if (flavors.count > 0) {
        note_admission(progress, "by Kueue adds the labels and tolerations of the flavor", names);
    }
    return pod_with_flavors(&progress->arena, pod, &flavors);
}

static bool add_set(struct progress *progress, const struct manifest *manifest,
                    const struct pod_set *set, struct error *error)
{
    struct pod_counts *counts = &progress->counts;
    struct new_pod new_pod = {&progress->arena, as_admitted(progress, set->pod, manifest->queue),
                              .is_partial = manifest->has_runtime};
    const struct pod *pod = admit(progress, &new_pod, error);

    if (!pod) {
        return false;
    }
    size_t started = add_replicas(progress, &new_pod, pod, set->replicas);
    size_t wanted = set->replicas > 0 ? set->replicas : 1;
    size_t groups = started * counts->groups / wanted;

    counts->pods += wanted;
    counts->fitting += started;
    counts->fitting_groups = groups < counts->fitting_groups ? groups : counts->fitting_groups;
    pod_release(pod);
    return true;
}

bool explain_manifest(struct explanation *explanation, struct new_pods *pods,
                      const struct manifest *manifest, struct error *error)
{
    struct progress progress = {
        explanation, pods, .admission = "",
        .counts = {.groups = manifest->groups, .fitting_groups = manifest->groups}};
    bool has_replicas = false;
    bool done = true;

    for (size_t i = 0; i < manifest->set_count; i++) {
        has_replicas |= manifest->sets[i].replicas > 0;
    }
    for (size_t i = 0; done && i < manifest->set_count; i++) {
        if (manifest->sets[i].replicas > 0 || !has_replicas) {
            progress.explained = has_replicas || progress.has_failed ? progress.explained : NULL;
            done = add_set(&progress, manifest, &manifest->sets[i], error);
        }
    }
    if (done && progress.explained) {
        finish(&progress, manifest);
    }
    pod_list_free(&progress.unplaced);
    arena_free(&progress.arena);
    return done;
}
