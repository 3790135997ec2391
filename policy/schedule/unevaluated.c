#include "policy/schedule/unevaluated.h"

#include "policy/model/allocator.h"
#include "steps.h"

const char *unevaluated_text(enum unevaluated what)
{
    static const char *const texts[UNEVALUATED_COUNT] = {
        [UNEVALUATED_LONG_CONSTRAINTS] =
            "tolerations, node selector and node affinity that are too long for the server",
        [UNEVALUATED_LONG_AFFINITY] =
            "pod affinity and topology spread that are too long for the server",
        [UNEVALUATED_NAMESPACE_LABELS] =
            "pod affinity by the labels of namespaces that were not read",
        [UNEVALUATED_VOLUME_CLAIMS] = "volume claims that are unbound or were not read",
        [UNEVALUATED_RESOURCE_CLAIMS] =
            "DRA claims that are missing, not for a node's own devices, or with unusual selectors",
        [UNEVALUATED_VOLUME_LIMITS] = "volumes' access modes and limits on their number",
        [UNEVALUATED_FOREIGN_SCHEDULER] = "the rules of another scheduler",
    };

    return texts[what];
}

static bool lacks_namespaces(const struct snapshot *snapshot, const struct affinity *affinity)
{
    for (size_t i = 0; affinity && i < affinity->pod_term_count; i++) {
        if (affinity->pod_terms[i].is_required && term_needs_namespaces(&affinity->pod_terms[i])) {
            return snapshot->objects[KIND_NAMESPACE]->count == 0;
        }
    }
    return false;
}

static bool lacks_volumes(const struct snapshot *snapshot, const struct pod *pod)
{
    for (size_t i = 0; i < pod->volume_claims.count; i++) {
        if (!snapshot_volume_of(snapshot, pod->namespace_name, pod->volume_claims.items[i])) {
            return true;
        }
    }
    return pod->has_volume_claims && pod->volume_claims.count == 0;
}

unsigned unevaluated_for(const struct snapshot *snapshot, const struct pod *pod,
                         const struct pod_request *request)
{
    const struct affinity *affinity = pod->traits->affinity;
    const bool has_unread_claims = lacks_volumes(snapshot, pod);
    const bool applies[UNEVALUATED_COUNT] = {
        [UNEVALUATED_LONG_CONSTRAINTS] = pod->constraints && pod->constraints->is_unread,
        [UNEVALUATED_LONG_AFFINITY] = affinity && affinity->is_unread,
        [UNEVALUATED_NAMESPACE_LABELS] = lacks_namespaces(snapshot, affinity),
        [UNEVALUATED_VOLUME_CLAIMS] = has_unread_claims,
        [UNEVALUATED_RESOURCE_CLAIMS] = request->claims && request->claims->is_in_doubt,
        [UNEVALUATED_VOLUME_LIMITS] = pod->has_volume_claims && !has_unread_claims,
        [UNEVALUATED_FOREIGN_SCHEDULER] =
            pod_has_foreign_scheduler(pod, snapshot->settings->scheduler_name),
    };
    unsigned bits = 0;

    for (enum unevaluated what = 0; what < UNEVALUATED_COUNT; what++) {
        bits |= applies[what] ? BIT(what) : 0;
    }
    return bits;
}
