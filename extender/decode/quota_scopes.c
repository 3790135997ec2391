/* A ResourceQuota's scopes select pods as a label selector does, by labels that stand for what each
 * scope asks of a pod. */
#include "quota_scopes.h"

#include "decoder.h"
#include "json_edit.h"

struct selector quota_scopes_decode(struct arena *arena, const cJSON *spec)
{
    const cJSON *scopes = json_array(spec, "scopes");
    const cJSON *stated = json_array(json_object(spec, "scopeSelector"), "matchExpressions");
    const cJSON *exists = json_with_text(arena, NULL, "operator", "Exists");
    const cJSON *expressions = NULL;
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, scopes) {
        expressions = json_appended(arena, expressions, json_with(arena, exists, "key", item));
    }
    cJSON_ArrayForEach(item, stated) {
        expressions = json_appended(arena, expressions,
                                    json_with(arena, item, "key", json_get(item, "scopeName")));
    }
    return label_selector_decode(arena, json_with(arena, NULL, "matchExpressions", expressions));
}

/* A term for pods has these members only if it looks beyond the pod's own namespace. */
static bool crosses_namespaces(const cJSON *affinity)
{
    bool crosses =
        json_size(json_array(affinity, "namespaces")) || json_object(affinity, "namespaceSelector");
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, affinity) {
        crosses |= crosses_namespaces(member);
    }
    return crosses;
}

static const char *present_if(bool holds)
{
    return holds ? "" : NULL;
}

bool quota_scopes_match(const struct selector *scopes, const cJSON *spec, const struct pod *pod)
{
    const char *priority_class = json_string(spec, "priorityClassName");
    bool is_best_effort = pod->cpu_milli == 0 && pod->memory_bytes == 0;
    bool has_deadline = json_get(spec, "activeDeadlineSeconds") != NULL;

    /* Sorted. One without a value is absent. */
    struct label items[] = {
        {"BestEffort", present_if(is_best_effort)},
        {"CrossNamespacePodAffinity",
         present_if(crosses_namespaces(json_object(spec, "affinity")))},
        {"NotBestEffort", present_if(!is_best_effort)},
        {"NotTerminating", present_if(!has_deadline)},
        {"PriorityClass", priority_class && *priority_class ? priority_class : NULL},
        {"Terminating", present_if(has_deadline)},
    };

    return selector_matches(scopes, &(struct labels){items, sizeof items / sizeof *items}, NULL);
}
