/* Pods whose GPUs come only from DRA claims. */
#include "policy/gpu/dra.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"
#include "review.h"

static bool has_unseen_claim(const struct snapshot *snapshot, const struct pod *pod)
{
    for (size_t i = 0; i < pod->resource_claim_count; i++) {
        const struct claim_reference *named = &pod->resource_claims[i];

        if (!snapshot_claim(snapshot, KIND_RESOURCE_CLAIM, pod, named->claim) &&
            !snapshot_claim(snapshot, KIND_CLAIM_TEMPLATE, pod, named->template)) {
            return true;
        }
    }
    return false;
}

/* A claim may be created just before its pod, or after it, and the pod cannot be changed later. So
 * for a pod that states needs, a claim that the watch has not shown is taken to be for GPUs. */
bool review_read_claims(struct review *review)
{
    static const struct pod_claims one_gpu = {.gpus = {{.units = 1, .is_claimed = true}},
                                              .gpu_count = 1};
    const struct snapshot *snapshot = cache_snapshot(review->cache);
    struct pod_claims *claims = pod_claims_new(snapshot, review->pod, NULL);

    review->request = pod_request_with(&review->config->settings, review->pod, &one_gpu);
    bool are_gpus = claims->has_gpus || (request_states_needs(&review->request) &&
                                         has_unseen_claim(snapshot, review->pod));
    free(claims);
    snapshot_release(snapshot);
    return are_gpus;
}

enum mutation_outcome mutate_managed(struct review *review)
{
    static const char *const lists[] = {"requests", "limits"};
    struct patch *patch = &review->patch;
    const cJSON *containers = json_array(review->spec.json, "containers");

    if (!pod_is_unmanaged(review->pod, &review->request) || review->pod->node_name || !containers ||
        !cJSON_IsObject(containers->child)) {
        return OUTCOME_NOT_ASKED;
    }
    const struct place first =
        place_element(patch, place_member(patch, review->spec, "containers"), 0, containers->child);
    const struct place resources = patch_ensure_object(patch, first, "resources");

    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        patch_set_text(patch, patch_ensure_object(patch, resources, lists[i]), MANAGED_RESOURCE,
                       "0");
    }
    return OUTCOME_CHANGED;
}
