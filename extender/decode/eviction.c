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
static void decode_opt_out(const cJSON *annotations, struct eviction_facts *facts)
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

static bool has_local_data(const cJSON *spec, const cJSON *annotations)
{
    const char *disposable = json_string(annotations, ANNOTATION_LOCAL_VOLUMES);
    const cJSON *volumes = json_array(spec, "volumes");
    const cJSON *volume = NULL;

    cJSON_ArrayForEach(volume, volumes) {
        if (holds_data(volume) && !is_listed(disposable, json_string(volume, "name"))) {
            return !says(json_get(annotations, opt_out_key(OPT_OUT_SAFE_TO_EVICT)), "true");
        }
    }
    return false;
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
    const char *group = json_string(annotations, ANNOTATION_GROUP_NAME);
    int64_t failures = json_integer(annotations, ANNOTATION_INDEX_FAILURES, 0);
    struct eviction_facts facts = {
        .deletion_time = (uint32_t)json_time(json_object(pod, "metadata"), "deletionTimestamp"),
        .index_failures = (uint16_t)min64(max64(failures, 0), UINT16_MAX),
        .is_ready = is_ready(json_object(pod, "status")),
        .has_local_data = has_local_data(spec, annotations),
        .has_subdomain = subdomain && *subdomain,
        .has_group_name = group && !text_starts_with(group, "podgroup-"),
    };

    decode_opt_out(annotations, &facts);
    return facts;
}
