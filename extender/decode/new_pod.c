#include "new_pod.h"

#include <stdarg.h>
#include <stdio.h>

#include "decoder.h"
#include "json_edit.h"

void new_pod_set(struct new_pod *pod, const char *key, const cJSON *value)
{
    const cJSON *spec = json_with(pod->arena, json_object(pod->json, "spec"), key, value);

    pod->json = json_with(pod->arena, pod->json, "spec", spec);
}

void new_pod_refuse(struct new_pod *pod, const char *format, ...)
{
    struct error reason;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    pod->refusal = pod->refusal ? pod->refusal : arena_strdup(pod->arena, reason.text);
}

static const cJSON *without_requests(struct arena *arena, const cJSON *spec, const char *key)
{
    const cJSON *containers = json_array(spec, key);
    const cJSON *container = NULL;
    const cJSON *changed = NULL;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *resources =
            json_with(arena, json_object(container, "resources"), "requests", NULL);

        changed =
            json_appended(arena, changed, json_with(arena, container, "resources", resources));
    }
    return json_with(arena, spec, key, changed);
}

int64_t pod_amount_of(const struct pod *pod, const char *resource)
{
    if (same_text(resource, "cpu")) {
        return pod->cpu_milli;
    }
    if (same_text(resource, "memory")) {
        return pod->memory_bytes;
    }
    return same_text(resource, "ephemeral-storage") ? pod->ephemeral_bytes
                                                    : pod_units_of(pod, resource);
}

/* Limits add up as requests do, and stand in for them. */
int64_t new_pod_limit_of(const struct new_pod *new_pod, const char *resource)
{
    struct arena *arena = new_pod->arena;
    const cJSON *spec = without_requests(arena, json_object(new_pod->json, "spec"), "containers");
    struct error ignored;

    spec = without_requests(arena, spec, "initContainers");
    const struct pod *pod =
        pod_decode(json_with(arena, new_pod->json, "spec", spec), DETAIL_PLACEMENT, &ignored);
    int64_t limit = pod ? pod_amount_of(pod, resource) : 0;

    pod_release(pod);
    return limit;
}

/* Decoding the pod reports what is no quantity. */
bool is_above(const cJSON *amount, const cJSON *most)
{
    struct error ignored;
    struct decoder decoder = {.error = &ignored};

    return decoder_quantity(&decoder, amount, "") > decoder_quantity(&decoder, most, "");
}

const cJSON *find_above(const cJSON *low, const cJSON *high)
{
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, low) {
        const cJSON *most = json_get(high, member->string);

        if (most && is_above(member, most)) {
            return member;
        }
    }
    return NULL;
}
