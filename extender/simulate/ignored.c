#include "findings.h"
#include "policy/model/affinity.h"
#include "policy/schedule/unevaluated.h"

struct findings {
    struct ignored *items;
    size_t count;
};

static void note(struct findings *findings, const char *what, const char *unit, size_t count)
{
    if (count > 0) {
        findings->items[findings->count++] = (struct ignored){what, unit, count};
    }
}

/* Best fit and FGD are as their authors ran them. */
static bool has_policy_without_preferences(const struct study *study)
{
    for (size_t i = 0; i < study->policy_count; i++) {
        if (study->policies[i].kind == POLICY_BEST_FIT || study->policies[i].kind == POLICY_FGD) {
            return true;
        }
    }
    return false;
}

size_t find_ignored(const struct study *study, struct ignored found[MAX_IGNORED])
{
    const struct workload *source = study->source;
    struct findings findings = {.items = found};
    size_t unevaluated[UNEVALUATED_COUNT] = {0};
    size_t preferring = 0;
    size_t gated = 0;

    for (size_t i = 0; i < source->count; i++) {
        const struct pod *pod = source->jobs[i].pod;
        unsigned bits = unevaluated_for(study->testbed.cluster, pod, &source->jobs[i].request);

        for (enum unevaluated what = 0; what < UNEVALUATED_COUNT; what++) {
            unevaluated[what] += (bits & BIT(what)) != 0;
        }
        preferring += pod->traits->affinity && (pod->traits->affinity->node_term_count > 0 ||
                                                prefers_by_other_pods(pod->traits->affinity));
        gated += pod->is_gated;
    }
    for (enum unevaluated what = 0; what < UNEVALUATED_COUNT; what++) {
        note(&findings, unevaluated_text(what), "pod", unevaluated[what]);
    }
    note(&findings, "cards that HAMi shares, and their pods", "node", study->nodes_left_out);
    note(&findings, "scheduling gates", "pod", gated);
    note(&findings, "preferences, in best-fit and fgd", "pod",
         has_policy_without_preferences(study) ? preferring : 0);
    note(&findings, "DaemonSet and static pods in the workload", "pod", source->skipped_pods);
    note(&findings, "objects without pods to place", "object", source->skipped_objects);
    return findings.count;
}
