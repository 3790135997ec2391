/* What a tenant may write on a pod. The lines are the values of these annotations, in order. */
#include <stdlib.h>

#include "base/json.h"
#include "cluster.h"
#include "fuzz.h"
#include "policy/gpu/read.h"

static const char *const keys[] = {
    ANNOTATION_ACCEPT,
    ANNOTATION_GPU_MEMORY,
    ANNOTATION_MAX_SHARERS,
    ANNOTATION_SHARING_POLICY,
};

static const struct pod *pod_with(struct span input, const char *namespace_name)
{
    cJSON *json = cJSON_Parse("{\"metadata\": {\"name\": \"fuzzed\"}, \"spec\": {\"containers\": "
                              "[{\"resources\": {\"limits\": {\"nvidia.com/gpu\": \"1\"}}}]}}");
    cJSON *metadata = cJSON_GetObjectItem(json, "metadata");
    cJSON *annotations = cJSON_AddObjectToObject(metadata, "annotations");
    char *lines = fuzz_string(input);
    char *rest = lines;
    struct error problem;

    REQUIRE(cJSON_AddStringToObject(metadata, "namespace", namespace_name));
    for (size_t i = 0; rest && i < sizeof keys / sizeof *keys; i++) {
        const char *value = strsep(&rest, "\n");

        REQUIRE(!*value || cJSON_AddStringToObject(annotations, keys[i], value));
    }
    const struct pod *pod = pod_decode(json, DETAIL_PLACEMENT, &problem);
    REQUIRE(pod); /* a bad annotation is a refusal with a reason, and never hides the pod */
    free(lines);
    cJSON_Delete(json);
    return pod;
}

static void check_bounds(const struct pod_request *request, const struct pod_bounds *bounds)
{
    if (request->fault == REFUSAL_NONE) {
        REQUIRE(request->gpu_memory > 0 && request->gpu_memory <= bounds->max_gpu_memory);
        REQUIRE(request->max_sharers >= bounds->min_sharers);
        REQUIRE(request->max_sharers <= bounds->max_sharers);
    }
}

void fuzz_one(struct span input)
{
    const struct settings *settings = &sample_config()->settings;
    const struct pod *free_pod = pod_with(input, "default");
    const struct pod *ruled_pod = pod_with(input, "notebooks");
    struct pod_request free_demand = pod_request_of(settings, free_pod);
    struct pod_request ruled_request = pod_request_of(settings, ruled_pod);
    struct cache *cache = sample_cache(sample_config());

    REQUIRE(free_demand.gpu_memory >= 0 && free_demand.max_sharers >= 0);
    REQUIRE(free_demand.fault != REFUSAL_NONE || free_demand.accept != 0);
    check_bounds(&ruled_request, &settings->pod_rules.items[0].bounds);
    place_pod(cache, free_pod);
    place_pod(cache, ruled_pod);
    check_and_free(cache);
    pod_release(free_pod);
    pod_release(ruled_pod);
}
