#include "policy/plan/kueue_pin.h"

#include "policy/gpu/shape.h"
#include "policy/model/kueue.h"
#include "policy/schedule/fit.h"

const char *kueue_pin_code(enum kueue_pin_kind kind)
{
    return kind == PIN_TO_NODE ? "pinned_to_node" : "pinned_to_flavor";
}

static bool is_admitted_by_kueue(const struct pod *pod)
{
    const struct labels *labels = &pod->traits->labels;

    return !pod->is_gated && (pod->workload_name || pod_holds_own_quota(pod) ||
                              labels_get(labels, KUEUE_PREFIX "cluster-queue-name"));
}

/* The node's kind of GPU is the cause, and no pod or wait changes that. */
static bool is_lasting(enum refusal refusal)
{
    return refusal >= REFUSAL_MODE_WHOLE && refusal <= REFUSAL_SEVERAL_INSTANCES;
}

/* Of the nodes with such GPUs that the pod's constraints allow. */
struct verdicts {
    size_t nodes;
    size_t refused_for_good;
    size_t refused_for_limits;
    const struct node_info *example;
    enum refusal refusal;
};

static struct verdicts judge_nodes(const struct snapshot *snapshot, const struct pod_info *info)
{
    struct fit fit = fit_begin(snapshot, info);
    struct verdicts verdicts = {0};

    FOR_EACH_NODE(node, snapshot) {
        if (node_pool_for(node, info->request->gpus) &&
            constraints_select(info->request->constraints, node->object)) {
            verdicts.nodes++;
            verdicts.example = node;
            verdicts.refusal = fit_refusal(&fit, node);
            verdicts.refused_for_good += is_lasting(verdicts.refusal);
            verdicts.refused_for_limits += refusal_is_limit(verdicts.refusal);
        }
    }
    fit_end(&fit);
    return verdicts;
}

/* Some node of the flavor could hold the pod. */
static bool would_do(const struct snapshot *snapshot, const struct pod_request *request,
                     const struct kueue_setting *flavor)
{
    struct shape shape = shape_of(request);
    struct constraints constraints = {
        .node_selector = flavor->constraints->node_selector,
        .tolerations = &(struct toleration){.any_value = true},
        .toleration_count = 1,
    };

    shape.constraints = &constraints;
    FOR_EACH_NODE(node, snapshot) {
        if (shape_suits_node(&shape, node)) {
            return true;
        }
    }
    return false;
}

static const struct kueue_setting *find_better_flavor(const struct snapshot *snapshot,
                                                      const struct pod_request *request,
                                                      const struct kueue_workload *workload,
                                                      const char *own)
{
    const struct flavors flavors =
        flavors_of_queue(snapshot, workload ? workload : &(struct kueue_workload){0});

    for (size_t i = 0; i < flavors.count; i++) {
        const struct kueue_setting *flavor = flavors.items[i];

        if (flavor->constraints && flavor->constraints->node_selector.count > 0 &&
            !same_text(flavor->meta.name, own) && would_do(snapshot, request, flavor)) {
            return flavor;
        }
    }
    return NULL;
}

static const char *selector_text(struct arena *arena, const struct selector *selector)
{
    const char *text = "";

    for (size_t i = 0; i < selector->count; i++) {
        text = arena_printf(arena, "%s%s%s: \"%s\"", text, i > 0 ? ", " : "",
                            selector->items[i].key, selector->items[i].values.items[0]);
    }
    return text;
}

static void describe_flavor_pin(struct kueue_pin *pin, const struct snapshot *snapshot,
                                const struct pod_info *info, enum refusal refusal,
                                struct arena *arena)
{
    const struct kueue_workload *workload = snapshot_workload_of(snapshot, info->pod);
    const char *own = workload && workload->set_count > 0 ? workload->sets->flavor : NULL;
    const struct kueue_setting *better = find_better_flavor(snapshot, info->request, workload, own);

    pin->cause =
        arena_printf(arena,
                     "Kueue admitted it to %s%s, whose nodes slicewise refuses (%s). It waits for "
                     "ever, and holds its quota.",
                     own ? "the flavor " : "a flavor", own ? own : "", refusal_words(refusal));
    pin->node_selector = better ? &better->constraints->node_selector : NULL;
    pin->fix = better ? arena_printf(arena,
                                     "Add nodeSelector: {%s} to its template, so that Kueue picks "
                                     "the flavor %s, and submit it again.",
                                     selector_text(arena, pin->node_selector), better->meta.name)
                      : "Submit it again to a queue with a flavor whose GPUs it accepts, and give "
                        "it that flavor's node labels as its nodeSelector.";
}

struct kueue_pin find_kueue_pin(const struct snapshot *snapshot, const struct pod_info *info,
                                struct arena *arena)
{
    struct kueue_pin pin = {PIN_NONE, .pod = info->pod};

    if (info->request->gpu_count == 0 || !is_admitted_by_kueue(info->pod)) {
        return pin;
    }
    const struct verdicts verdicts = judge_nodes(snapshot, info);

    if (verdicts.nodes > 0 && verdicts.refused_for_good == verdicts.nodes) {
        pin.kind = PIN_TO_FLAVOR;
        describe_flavor_pin(&pin, snapshot, info, verdicts.refusal, arena);
    } else if (verdicts.nodes == 1 && verdicts.refused_for_limits == 1 &&
               info->pod->has_topology_assignment) {
        pin.kind = PIN_TO_NODE;
        pin.cause = arena_printf(arena,
                                 "Kueue pinned it to %s, which slicewise refuses (%s). It can go "
                                 "nowhere else, and holds its quota.",
                                 verdicts.example->object->name, refusal_words(verdicts.refusal));
        pin.fix = "Use a flavor without topologyName for shared nodes, so that slicewise picks the "
                  "node, and submit it again.";
    }
    return pin;
}
