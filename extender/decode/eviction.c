/* What a pod shows of the harm that evicting it would do. */
#include <math.h>
#include <strings.h>

#include "decoder.h"
#include "policy/model/quantity.h"

#define ANNOTATION_LOCAL_VOLUMES "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
#define ANNOTATION_INDEX_FAILURES "batch.kubernetes.io/job-index-failure-count"

static bool says(const cJSON *value, const char *word)
{
    char spare[SCALAR_TEXT_BYTES];

    return value && strcasecmp(scalar_text(value, spare), word) == 0;
}

/* Whoever wrote a value that we cannot read meant to protect the pod. The descheduler looks only
 * for the key. */
static bool opts_out(const cJSON *annotations, enum opt_out opt_out)
{
    const cJSON *value = json_get(annotations, opt_out_key(opt_out));

    return value && (opt_out == OPT_OUT_PREFER_NO_EVICTION ||
                     !says(value, opt_out == OPT_OUT_SAFE_TO_EVICT ? "true" : "false"));
}

/* 0 unless the value is a duration. */
static uint32_t read_seconds(const char *text)
{
    double milliseconds = 0;

    return text && duration_parse(text, &milliseconds)
               ? (uint32_t)fmin(ceil(milliseconds / 1000), UINT32_MAX)
               : 0;
}

/* Keeps the first of those that last longest. */
void opt_out_decode(const cJSON *annotations, struct eviction_facts *facts)
{
    for (enum opt_out opt_out = OPT_OUT_NONE + 1; opt_out < OPT_OUT_COUNT; opt_out++) {
        if ((facts->opt_out == OPT_OUT_NONE || facts->opt_out_seconds > 0) &&
            opts_out(annotations, opt_out)) {
            facts->opt_out = (uint8_t)opt_out;
            facts->opt_out_seconds =
                opt_out == OPT_OUT_DO_NOT_DISRUPT
                    ? read_seconds(json_string(annotations, opt_out_key(opt_out)))
                    : 0;
        }
    }
}

/* `list` has commas between its names. Takes NULL for either. */
static bool is_listed(const char *list, const char *name)
{
    while (list && name && *list) {
        size_t length = strcspn(list, ", ");

        if (length == strlen(name) && strncmp(list, name, length) == 0) {
            return true;
        }
        list += length + strspn(list + length, ", ");
    }
    return false;
}

static bool holds_data(const cJSON *volume)
{
    const cJSON *empty_dir = json_get(volume, "emptyDir");

    return json_get(volume, "hostPath") || json_get(volume, "ephemeral") ||
           (empty_dir && !json_string_is(empty_dir, "medium", "Memory"));
}

/* What only an init container writes, the replacement's will write again. */
static bool is_only_read(const cJSON *spec, const char *volume)
{
    const cJSON *lists[] = {json_array(spec, "containers"), json_array(spec, "initContainers")};
    const cJSON *container = NULL;
    const cJSON *mount = NULL;
    bool is_read = false;

    for (size_t i = 0; i < 2; i++) {
        cJSON_ArrayForEach(container, lists[i]) {
            bool keeps_running = i == 0 || json_string_is(container, "restartPolicy", "Always");
            const cJSON *mounts = keeps_running ? json_array(container, "volumeMounts") : NULL;

            cJSON_ArrayForEach(mount, mounts) {
                if (json_string_is(mount, "name", volume) && !json_is_true(mount, "readOnly")) {
                    return false;
                }
                is_read |= json_string_is(mount, "name", volume);
            }
        }
    }
    return is_read;
}

static bool has_local_data(const cJSON *spec, const cJSON *annotations)
{
    const char *disposable = json_string(annotations, ANNOTATION_LOCAL_VOLUMES);
    const cJSON *volumes = json_array(spec, "volumes");
    const cJSON *volume = NULL;

    cJSON_ArrayForEach(volume, volumes) {
        const char *name = json_string(volume, "name");

        if (holds_data(volume) && !is_listed(disposable, name) &&
            !(name && is_only_read(spec, name))) {
            return !says(json_get(annotations, opt_out_key(OPT_OUT_SAFE_TO_EVICT)), "true");
        }
    }
    return false;
}

static bool has_disk(const cJSON *spec)
{
    static const char *const kinds[] = {
        "awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk", "iscsi", "rbd",
    };
    const cJSON *volumes = json_array(spec, "volumes");
    const cJSON *volume = NULL;

    cJSON_ArrayForEach(volume, volumes) {
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
            const cJSON *disk = json_object(volume, kinds[i]);

            if (disk && !json_is_true(disk, "readOnly")) {
                return true;
            }
        }
    }
    return false;
}

static bool uses_devices(const cJSON *container)
{
    const cJSON *resources = json_object(container, "resources");
    const cJSON *limits = json_object(resources, "limits");
    const cJSON *limit = NULL;

    cJSON_ArrayForEach(limit, limits) {
        if (is_extended_resource(limit->string)) {
            return true;
        }
    }
    return json_size(json_array(resources, "claims")) > 0;
}

/* The first with devices, or else the first. A proxy's probe says nothing of the server's start. */
static const cJSON *main_container(const cJSON *spec)
{
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        if (uses_devices(container)) {
            return container;
        }
    }
    return containers ? containers->child : NULL;
}

static int64_t probe_number(const cJSON *probe, const char *key, int64_t fallback)
{
    return probe ? min64(max64(json_integer(probe, key, fallback), 0), UINT16_MAX) : 0;
}

/* Its delay, and the failures that it allows, with Kubernetes' defaults. Takes NULL. */
static int64_t seconds_allowed_by(const cJSON *probe)
{
    return probe_number(probe, "initialDelaySeconds", 0) +
           probe_number(probe, "failureThreshold", 3) * probe_number(probe, "periodSeconds", 10);
}

static void decode_probes(const cJSON *container, struct eviction_facts *facts)
{
    const cJSON *startup = json_object(container, "startupProbe");
    const cJSON *readiness = json_object(container, "readinessProbe");
    const int64_t delay =
        max64(probe_number(readiness, "initialDelaySeconds", 0),
              probe_number(json_object(container, "livenessProbe"), "initialDelaySeconds", 0));

    facts->has_probe = startup || readiness;
    facts->start_seconds = (uint16_t)min64(max64(seconds_allowed_by(startup), delay), UINT16_MAX);
}

static bool is_ready(const cJSON *status)
{
    const cJSON *ready = json_find_by(json_array(status, "conditions"), "type", "Ready");

    return says(json_get(ready, "status"), "true");
}

struct eviction_facts eviction_facts_decode(const cJSON *pod)
{
    const cJSON *annotations = json_object(json_object(pod, "metadata"), "annotations");
    const cJSON *spec = json_object(pod, "spec");
    const char *subdomain = json_string(spec, "subdomain");
    int64_t failures = json_integer(annotations, ANNOTATION_INDEX_FAILURES, 0);
    struct eviction_facts facts = {
        .deletion_time = (uint32_t)json_time(json_object(pod, "metadata"), "deletionTimestamp"),
        .index_failures = (uint16_t)min64(max64(failures, 0), UINT16_MAX),
        .is_ready = is_ready(json_object(pod, "status")),
        .has_local_data = has_local_data(spec, annotations),
        .has_subdomain = subdomain && *subdomain,
        .has_disk = has_disk(spec),
    };

    opt_out_decode(annotations, &facts);
    decode_probes(main_container(spec), &facts);
    return facts;
}
