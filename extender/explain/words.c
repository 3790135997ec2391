/* The wording that the text and the JSON share. */
#include <inttypes.h>

#include "base/units.h"
#include "policy/model/quantity.h"
#include "state.h"

enum {
    MILLI = 1000,
};

const char *cpu_words(struct arena *arena, int64_t milli)
{
    return milli % MILLI ? arena_printf(arena, "%" PRId64 "m", milli)
                         : arena_printf(arena, "%" PRId64, milli / MILLI);
}

/* Rounded down, so that what is free never reads as enough when it is not. */
const char *bytes_words(struct arena *arena, int64_t bytes)
{
    return arena_strdup(arena, size_text(bytes).text);
}

const char *mebibytes_words(struct arena *arena, int64_t mebibytes)
{
    const int64_t per_gibibyte = GIBIBYTE / MEBIBYTE;

    return mebibytes % per_gibibyte
               ? arena_printf(arena, "%" PRId64 "Mi", mebibytes)
               : arena_printf(arena, "%" PRId64 "Gi", mebibytes / per_gibibyte);
}

const char *path_words(struct arena *arena, const struct pod_info *info)
{
    return arena_printf(arena, "%s/%s", info->request->traits->namespace_name, info->name);
}

const char *amount_words(struct arena *arena, const char *resource, int64_t amount)
{
    return text_starts_with(resource, "hugepages-") ? bytes_words(arena, amount)
                                                    : arena_printf(arena, "%" PRId64, amount);
}

const char *modes_words(struct arena *arena, mode_set modes)
{
    const char *text = "";

    for (enum gpu_mode mode = MODE_WHOLE; mode < MODE_UNKNOWN; mode++) {
        if (modes & MODE_BIT(mode)) {
            text = joined(arena, text, ",", mode_name(mode));
        }
    }
    return text;
}

const char *taint_words(struct arena *arena, const struct taint *taint)
{
    return arena_printf(arena, "%s%s%s:%s", taint->key ? taint->key : "", taint->value ? "=" : "",
                        taint->value ? taint->value : "", taint->effect ? taint->effect : "");
}

const char *needs_words(struct arena *arena, const struct pod *pod,
                        const struct pod_request *request)
{
    const char *text = pod->foreign_share ? arena_printf(arena, "%s, ", pod->foreign_share) : "";

    for (size_t i = 0; i < request->gpu_count; i++) {
        text =
            arena_printf(arena, "%s%d %s%s, ", text, request->gpus[i].units,
                         request->gpus[i].resource, request->gpus[i].is_claimed ? " by claim" : "");
    }
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *wanted = &pod->requests[i];

        if (wanted->units > 0 && !gpu_request_for(request, wanted->resource)) {
            text = arena_printf(arena, "%s%s %s, ", text,
                                amount_words(arena, wanted->resource, wanted->units),
                                wanted->resource);
        }
    }
    text = arena_printf(arena, "%s%s CPU, %s memory", text, cpu_words(arena, request->cpu_milli),
                        bytes_words(arena, request->memory_bytes));
    if (request->ephemeral_bytes > 0) {
        text = arena_printf(arena, "%s, %s ephemeral storage", text,
                            bytes_words(arena, request->ephemeral_bytes));
    }
    if (request->accept && request->accept != MODES_ALL) {
        text = arena_printf(arena, "%s; accept %s", text, modes_words(arena, request->accept));
    }
    if (request->gpu_memory > 0) {
        text =
            arena_printf(arena, "%s; gpu-memory %s", text, bytes_words(arena, request->gpu_memory));
    }
    if (request->max_sharers > 0) {
        text = arena_printf(arena, "%s; max-sharers %d", text, request->max_sharers);
    }
    return text;
}

const char *preference_code(enum preference preference)
{
    static const char *const codes[PREFERENCE_COUNT] = {
        [PREFERENCE_TAINTS] = "softTaints",
        [PREFERENCE_NODE_AFFINITY] = "nodeAffinity",
        [PREFERENCE_POD_AFFINITY] = "podAffinity",
        [PREFERENCE_TOPOLOGY_SPREAD] = "topologySpread",
    };

    return codes[preference];
}

const char *concentration_code(enum concentration concentration)
{
    static const char *const codes[CONCENTRATION_COUNT] = {NULL, "zone", "node"};

    return codes[concentration];
}

const char *locality_code(enum locality locality)
{
    static const char *const codes[LOCALITY_COUNT] = {NULL, "zone", "clique"};

    return codes[locality];
}

const char *need_source_code(enum need_source source)
{
    static const char *const codes[] = {
        [NEED_UNKNOWN] = "replica_share",
        [NEED_STATED] = "stated",
        [NEED_MEASURED] = "measured",
        [NEED_STILL_GROWING] = "still_growing",
    };

    return codes[source];
}

static const struct {
    const char *code;
    const char *text;
} obstacles[OBSTACLE_COUNT] = {
    [OBSTACLE_CORDON] = {"cordoned", "cordoned"},
    [OBSTACLE_TAINT] = {"taint", "untolerated taint"},
    [OBSTACLE_SELECTOR] = {"selector", "not selected"},
    [OBSTACLE_NO_SUCH_GPU] = {"no_such_gpu", "no such GPU"},
    [OBSTACLE_GPUS] = {"short_of_gpus", "short of GPUs"},
    [OBSTACLE_CPU] = {"short_of_cpu", "short of CPU"},
    [OBSTACLE_MEMORY] = {"short_of_memory", "short of memory"},
    [OBSTACLE_POD_COUNT] = {"too_many_pods", "too many pods"},
    [OBSTACLE_EPHEMERAL_STORAGE] = {"short_of_storage", "short of ephemeral storage"},
    [OBSTACLE_HOST_PORT] = {"host_port", "host port taken"},
    [OBSTACLE_POD_AFFINITY] = {"pod_affinity", "pod affinity not met"},
    [OBSTACLE_POD_ANTI_AFFINITY] = {"pod_anti_affinity", "barred by its anti-affinity"},
    [OBSTACLE_OTHERS_ANTI_AFFINITY] = {"others_anti_affinity",
                                       "barred by another pod's anti-affinity"},
    [OBSTACLE_TOPOLOGY_SPREAD] = {"topology_spread", "topology spread not met"},
    [OBSTACLE_VOLUME] = {"volume", "volume out of reach"},
    [OBSTACLE_OTHER_RESOURCE] = {"short_of_resource", "short of another resource"},
    [OBSTACLE_REFUSAL] = {"refused", NULL},
};

const char *obstacle_code(enum obstacle obstacle)
{
    return obstacles[obstacle].code;
}

void put_verdict_words(struct buffer *text, const struct node_verdict *verdict)
{
    const char *separator = "";

    if (verdict->obstacles == 0) {
        buffer_puts(text, "fits");
    }
    for (enum obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (verdict->obstacles & BIT(obstacle)) {
            buffer_puts(text, separator);
            buffer_puts(text, obstacle == OBSTACLE_REFUSAL ? refusal_words(verdict->refusal)
                                                           : obstacles[obstacle].text);
            separator = ", ";
        }
    }
}

const char *cause_code(enum cause_kind kind)
{
    static const char *const codes[CAUSE_COUNT] = {
        [CAUSE_KUBELET_REJECTED] = "kubelet_rejected",
        [CAUSE_MISSING_CLAIM] = "missing_claim",
        [CAUSE_ROLLOUT_STUCK] = "rollout_stuck",
        [CAUSE_NO_SCHEDULER] = "no_scheduler",
        [CAUSE_UNSCHEDULABLE] = "unschedulable",
        [CAUSE_FORBIDDEN] = "forbidden",
        [CAUSE_NOT_CREATED] = "not_created",
        [CAUSE_FAILING_SELECTOR] = "failing_selector",
        [CAUSE_UNUSABLE_CLAIM] = "unusable_claim",
        [CAUSE_UNKNOWN_RESOURCE] = "unknown_resource",
        [CAUSE_NO_DEVICE_PLUGIN] = "no_device_plugin",
        [CAUSE_SCALING_UP] = "scaling_up",
        [CAUSE_QUEUED] = "queued",
        [CAUSE_PINNED_TO_NODE] = "pinned_to_node",
        [CAUSE_PINNED_TO_FLAVOR] = "pinned_to_flavor",
    };

    return codes[kind];
}

static const char *fit_words(struct explanation *explanation)
{
    struct arena *arena = &explanation->arena;
    const char *fit =
        arena_printf(arena, "fits %zu of %zu node%s", explanation->fitting, explanation->node_count,
                     explanation->node_count == 1 ? "" : "s");

    if (explanation->best_count > 0) {
        return arena_printf(arena, "%s, and %s ranks first", fit, explanation->best[0].name);
    }
    if (explanation->fitting > 0) {
        return fit;
    }
    if (explanation->fits_by_preempting) {
        return preemption_words(arena, explanation->preemptions);
    }
    if (explanation->group_count == 0) {
        return "fits no node, as the cluster has none";
    }
    struct buffer why = {0};
    put_verdict_words(&why, explanation->groups[0].nodes);
    fit = arena_printf(arena, "fits no node; the nearest is %s (%s)",
                       explanation->groups[0].nodes->node, buffer_text(&why));
    buffer_free(&why);
    return fit;
}

/* What is said of the one pod, without its name. */
static const char *pod_words(struct explanation *explanation)
{
    struct arena *arena = &explanation->arena;
    const struct cause *cause = &explanation->cause;
    const char *text = fit_words(explanation);

    if (cause->kind == CAUSE_KUBELET_REJECTED) {
        return arena_printf(arena, "was rejected by the kubelet of %s (%s); a new pod like it %s",
                            explanation->node, cause->text, text);
    }
    if (explanation->node) {
        text = arena_printf(arena, "is on %s; placed anew, it %s", explanation->node, text);
    } else if (explanation->recreate_as) {
        text = arena_printf(arena,
                            "%s; recreate it, and it will be right-sized to %s, which has room, "
                            "unless a quota forbids that",
                            text, explanation->recreate_as);
    } else if (explanation->gated && !explanation->kueue.workload) {
        text = arena_printf(arena, "is held by scheduling gates (%s); without them it %s",
                            explanation->gates ? explanation->gates : "unnamed", text);
    }
    return cause->text
               ? joined(arena, text, explanation->fitting > 0 ? ", but " : "; ", cause->text)
               : text;
}

static const char *count_words(struct explanation *explanation, const char *subject)
{
    struct arena *arena = &explanation->arena;
    const struct pod_counts *counts = &explanation->counts;

    if (!counts->start_together || counts->fitting == counts->pods ||
        explanation->fits_by_preempting) {
        return arena_printf(
            arena, "%s has room for %zu of %zu %s", subject, counts->fitting, counts->pods,
            explanation->is_manifest && !counts->start_together ? "replicas" : "pods");
    }
    const char *outcome = counts->groups > 1 && counts->fitting_groups > 0
                              ? arena_printf(arena, "only %zu of its %zu groups can",
                                             counts->fitting_groups, counts->groups)
                              : "it cannot";
    return arena_printf(arena, "%s: %zu of its %zu pods fit%s, so %s start", subject,
                        counts->fitting, counts->pods, counts->fitting == 1 ? "s" : "", outcome);
}

static const char *outlook_words(struct explanation *explanation)
{
    if (explanation->fits_by_preempting) {
        return " With preemption, all its pods fit.";
    }
    return explanation->counts.most == 0
               ? ""
               : arena_printf(&explanation->arena,
                              " It is larger than the cluster, which would hold only %zu of its "
                              "pods even with no other workload.",
                              explanation->counts.most);
}

static const char *placement_words(struct explanation *explanation)
{
    struct arena *arena = &explanation->arena;
    const struct pod_counts *counts = &explanation->counts;
    const char *pod = explanation->pod;

    if (counts->pods <= 1) {
        return arena_printf(arena, "%s %s.",
                            explanation->kueue.workload ? "With its flavor, it" : pod,
                            pod_words(explanation));
    }
    const char *outlook = outlook_words(explanation);

    if (!explanation->is_manifest) {
        return arena_printf(arena, "%s; %s %s.%s", count_words(explanation, explanation->workload),
                            explanation->kueue.workload ? "with its flavor, a pod" : pod,
                            pod_words(explanation), outlook);
    }
    return arena_printf(arena, "%s; the %s %s.%s", count_words(explanation, pod),
                        counts->fitting == counts->pods || counts->fitting == 0 ? "first" : "next",
                        pod_words(explanation), outlook);
}

static const char *foreign_words(struct explanation *explanation)
{
    struct arena *arena = &explanation->arena;
    const char *text =
        arena_printf(arena, "%s asks %s for part of a GPU, which slicewise cannot judge",
                     explanation->pod, explanation->judged_by);

    if (explanation->node) {
        text = arena_printf(arena, "%s; it is on %s", text, explanation->node);
    }
    return arena_printf(arena, "%s.",
                        explanation->cause.text ? joined(arena, text, "; ", explanation->cause.text)
                                                : text);
}

const char *summary_words(struct explanation *explanation)
{
    struct arena *arena = &explanation->arena;
    const struct kueue_wait *kueue = &explanation->kueue;
    const char *text =
        explanation->judged_by ? foreign_words(explanation) : placement_words(explanation);

    if (kueue->workload) {
        text = arena_printf(arena, "Kueue has not admitted %s: %s%s %s", kueue->owner,
                            kueue->message, text_ends_with(kueue->message, ".") ? "" : ".", text);
    }
    return explanation->pin ? joined(arena, text, " ", explanation->pin) : text;
}
