/* The mistakes in a container's resources for which the API server refuses a pod. */
#include "decoder.h"
#include "new_pod.h"

static void check_names(struct new_pod *pod, const cJSON *amounts)
{
    const cJSON *amount = NULL;

    cJSON_ArrayForEach(amount, amounts) {
        if (!is_container_resource(amount->string)) {
            new_pod_refuse(pod, "the API server refuses it: no resource is named %s",
                           amount->string);
        }
    }
}

static void check_claims(struct new_pod *pod, const cJSON *used)
{
    const cJSON *declared = json_array(json_object(pod->json, "spec"), "resourceClaims");
    const cJSON *claim = NULL;

    cJSON_ArrayForEach(claim, used) {
        const char *name = json_string(claim, "name");

        if (!json_find_by(declared, "name", name)) {
            new_pod_refuse(pod, "the API server refuses it: spec.resourceClaims lacks the claim %s",
                           name ? name : "without a name");
        }
    }
    cJSON_ArrayForEach(claim, declared) {
        if (!json_string(claim, "resourceClaimName") ==
            !json_string(claim, "resourceClaimTemplateName")) {
            new_pod_refuse(pod,
                           "the API server refuses it: each of spec.resourceClaims needs either "
                           "resourceClaimName or resourceClaimTemplateName");
        }
    }
}

static void check_container(struct new_pod *pod, const cJSON *container)
{
    const cJSON *resources = json_object(container, "resources");
    const cJSON *requests = json_object(resources, "requests");
    const cJSON *limits = json_object(resources, "limits");
    const cJSON *request = find_above(requests, limits);

    check_names(pod, requests);
    check_names(pod, limits);
    check_claims(pod, json_array(resources, "claims"));
    if (request) {
        new_pod_refuse(pod, "the API server refuses it: its %s request is above the limit",
                       request->string);
    }
    cJSON_ArrayForEach(request, requests) {
        const cJSON *limit = json_get(limits, request->string);

        if (is_scalar_resource(request->string) && (!limit || is_above(limit, request))) {
            new_pod_refuse(pod, "the API server refuses it: its %s request needs an equal limit",
                           request->string);
        }
    }
}

void validate_resources(struct new_pod *pod)
{
    static const char *const keys[] = {"containers", "initContainers"};

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const cJSON *containers = json_array(json_object(pod->json, "spec"), keys[i]);
        const cJSON *container = NULL;

        cJSON_ArrayForEach(container, containers) {
            check_container(pod, container);
        }
    }
}
