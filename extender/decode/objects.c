/* The kinds that the store keeps in tables. */
#include <stdlib.h>

#include "base/intern.h"
#include "dra.h"
#include "policy/model/quantity.h"
#include "shared.h"

static void destroy_namespace(void *object)
{
    labels_release(&((struct namespace_object *)object)->labels);
    object_meta_release(object);
}

static void destroy_claim(void *object)
{
    intern_release(((struct volume_claim *)object)->volume_name);
    object_meta_release(object);
}

static void destroy_volume(void *object)
{
    shared_release(((struct volume *)object)->node_affinity);
    object_meta_release(object);
}

static struct object_meta *read_namespace(const cJSON *json)
{
    struct namespace_object *object = counted_new(sizeof *object, destroy_namespace);

    object->labels = labels_decode(json_object(json_object(json, "metadata"), "labels"));
    return &object->meta;
}

static struct object_meta *read_job(const cJSON *json)
{
    struct job_object *job = counted_new(sizeof *job, object_meta_release);

    job_decode(json, job);
    return &job->meta;
}

/* Zero may be written as a number or as a percentage. Any other percentage rounds up. */
static bool may_surge(const cJSON *strategy)
{
    const cJSON *surge = json_get(json_object(strategy, "rollingUpdate"), "maxSurge");
    char spare[SCALAR_TEXT_BYTES];

    return !json_string_is(strategy, "type", "Recreate") &&
           (!surge || strtol(scalar_text(surge, spare), NULL, 10) > 0);
}

static bool is_available(const cJSON *json)
{
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *status = json_object(json, "status");
    const int64_t wanted = json_integer(json_object(json, "spec"), "replicas", 1);

    /* A count of 0 is left out, and a manifest has no status at all. */
    const int64_t absent = json_size(status) > 0 ? 0 : wanted;

    return !json_get(metadata, "deletionTimestamp") &&
           json_integer(status, "observedGeneration", 0) >=
               json_integer(metadata, "generation", 0) &&
           json_integer(status, "replicas", absent) == wanted &&
           json_integer(status, "updatedReplicas", absent) == wanted &&
           json_integer(status, "availableReplicas", absent) == wanted;
}

static struct object_meta *read_deployment(const cJSON *json)
{
    struct deployment *deployment = counted_new(sizeof *deployment, object_meta_release);
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *spec = json_object(json, "spec");
    const cJSON *conditions = json_array(json_object(json, "status"), "conditions");
    const char *uid = json_string(metadata, "uid");

    deployment->spec =
        fold_text(FOLD_SEED, uid ? uid : "") + (uint64_t)json_integer(metadata, "generation", 0);
    deployment->min_ready_seconds =
        (int32_t)min64(max64(json_integer(spec, "minReadySeconds", 0), 0), INT32_MAX);
    deployment->may_surge = may_surge(json_object(spec, "strategy"));
    deployment->is_pinned =
        json_string(json_object(json_object(spec, "template"), "spec"), "nodeName") != NULL;
    deployment->is_available = is_available(json);
    deployment->is_refused =
        json_is_true(json_find_by(conditions, "type", "ReplicaFailure"), "status");
    return &deployment->meta;
}

static void destroy_service(void *object)
{
    intern_release(((struct service_object *)object)->revision);
    object_meta_release(object);
}

static struct object_meta *read_service(const cJSON *json)
{
    struct service_object *service = counted_new(sizeof *service, destroy_service);

    service->revision =
        keep_text(json_string(json_object(json_object(json, "spec"), "selector"), REVISION_LABEL));
    return &service->meta;
}

static bool has_access_mode(const cJSON *spec, const char *wanted)
{
    const cJSON *modes = json_array(spec, "accessModes");
    const cJSON *mode = NULL;

    cJSON_ArrayForEach(mode, modes) {
        if (same_text(cJSON_GetStringValue(mode), wanted)) {
            return true;
        }
    }
    return false;
}

static struct object_meta *read_claim(const cJSON *json)
{
    struct volume_claim *claim = counted_new(sizeof *claim, destroy_claim);
    const cJSON *spec = json_object(json, "spec");

    claim->volume_name = keep_text(json_string(spec, "volumeName"));
    claim->is_for_one_pod = has_access_mode(spec, "ReadWriteOncePod");
    claim->is_for_many_nodes =
        !has_access_mode(spec, "ReadWriteOnce") &&
        (has_access_mode(spec, "ReadWriteMany") || has_access_mode(spec, "ReadOnlyMany"));
    claim->terminating = json_get(json_object(json, "metadata"), "deletionTimestamp") != NULL;
    return &claim->meta;
}

static struct object_meta *read_volume(const cJSON *json)
{
    struct volume *volume = counted_new(sizeof *volume, destroy_volume);

    volume->node_affinity = volume_affinity_decode(json_object(json, "spec"));
    return &volume->meta;
}

static const struct {
    const char *noun;
    bool is_namespaced;
    struct object_meta *(*read)(const cJSON *json);
} kinds[KIND_COUNT] = {
    [KIND_NAMESPACE] = {"namespace", false, read_namespace},
    [KIND_JOB] = {"Job", true, read_job},
    [KIND_VOLUME_CLAIM] = {"PersistentVolumeClaim", true, read_claim},
    [KIND_VOLUME] = {"PersistentVolume", false, read_volume},
    [KIND_RESOURCE_SLICE] = {"ResourceSlice", false, resource_slice_decode},
    [KIND_DEVICE_CLASS] = {"DeviceClass", false, device_class_decode},
    [KIND_TAINT_RULE] = {"DeviceTaintRule", false, taint_rule_decode},
    [KIND_RESOURCE_CLAIM] = {"ResourceClaim", true, resource_claim_decode},
    [KIND_CLAIM_TEMPLATE] = {"ResourceClaimTemplate", true, claim_template_decode},
    [KIND_WORKLOAD] = {"Workload", true, workload_decode},
    [KIND_RESOURCE_FLAVOR] = {"ResourceFlavor", false, resource_flavor_decode},
    [KIND_LOCAL_QUEUE] = {"LocalQueue", true, local_queue_decode},
    [KIND_CLUSTER_QUEUE] = {"ClusterQueue", false, cluster_queue_decode},
    [KIND_BUDGET] = {"PodDisruptionBudget", true, budget_decode},
    [KIND_DEPLOYMENT] = {"Deployment", true, read_deployment},
    [KIND_SERVICE] = {"Service", true, read_service},
};

struct object_meta object_meta_of(enum object_kind kind, const cJSON *json)
{
    struct object_meta meta = namespaced_meta_of(json);
    const char *version = json_string(json_object(json, "metadata"), "resourceVersion");
    const char *node =
        kind == KIND_RESOURCE_SLICE ? json_string(json_object(json, "spec"), "nodeName") : NULL;

    meta.version = version ? fold_text(FOLD_SEED, version) : 0;
    if (!kinds[kind].is_namespaced) {
        meta.namespace_name = node ? node : "";
    }
    return meta;
}

const struct object_meta *object_decode(enum object_kind kind, const cJSON *json,
                                        struct error *error)
{
    const struct object_meta meta = object_meta_of(kind, json);

    if (!*meta.name) {
        error_set(error, "a %s has no metadata.name", kinds[kind].noun);
        return NULL;
    }
    struct object_meta *object = kinds[kind].read(json);

    *object = (struct object_meta){intern(meta.namespace_name), intern(meta.name), meta.version};
    return object;
}
