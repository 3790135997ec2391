/* The kinds that the store keeps in tables. */
#include "base/intern.h"
#include "dra.h"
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
