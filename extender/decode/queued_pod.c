#include "decode/queued_pod.h"

#include "base/intern.h"
#include "json_edit.h"
#include "shared.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static const cJSON *parse(struct arena *arena, const char *text)
{
    struct error ignored;

    return json_parse(arena, span_of(text), &ignored);
}

static const cJSON *concatenated(struct arena *arena, const cJSON *array, const cJSON *more)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, more) {
        array = json_appended(arena, array, item);
    }
    return array;
}

/* The term of a node affinity, which may be NULL, narrowed to the nodes with those labels. */
static const cJSON *term_with(struct arena *arena, const cJSON *term, const cJSON *labels)
{
    const cJSON *expressions = json_array(term, "matchExpressions");
    const cJSON *label = NULL;

    cJSON_ArrayForEach(label, labels) {
        const cJSON *expression = json_with_text(arena, NULL, "key", label->string);

        expression = json_with_text(arena, expression, "operator", "In");
        expression = json_with(arena, expression, "values", json_appended(arena, NULL, label));
        expressions = json_appended(arena, expressions, expression);
    }
    return json_with(arena, term, "matchExpressions", expressions);
}

/* A selector cannot say "or", so several flavors become terms of a node affinity. */
static const cJSON *with_any_of(struct arena *arena, const cJSON *spec, const cJSON *selectors)
{
    const cJSON *affinity = json_object(json_object(spec, "affinity"), "nodeAffinity");
    const cJSON *own = json_array(json_object(affinity, REQUIRED), "nodeSelectorTerms");
    const cJSON *terms = NULL;
    const cJSON *labels = NULL;

    cJSON_ArrayForEach(labels, selectors) {
        const cJSON *term = own ? own->child : NULL;

        if (!labels->child) {
            return spec;
        }
        do {
            terms = json_appended(arena, terms, term_with(arena, term, labels));
            term = term ? term->next : NULL;
        } while (term);
    }
    affinity =
        json_with(arena, affinity, REQUIRED, json_with(arena, NULL, "nodeSelectorTerms", terms));
    return json_with(arena, spec, "affinity",
                     json_with(arena, json_object(spec, "affinity"), "nodeAffinity", affinity));
}

static const cJSON *spec_with(struct arena *arena, const cJSON *spec, const struct flavors *flavors)
{
    const cJSON *tolerations = json_array(spec, "tolerations");
    const cJSON *selectors = NULL;

    for (size_t i = 0; i < flavors->count; i++) {
        const cJSON *flavor = parse(arena, flavors->items[i]->placement);
        const cJSON *labels = json_object(flavor, "nodeSelector");

        tolerations = concatenated(arena, tolerations, json_array(flavor, "tolerations"));
        selectors = json_appended(arena, selectors, labels ? labels : parse(arena, "{}"));
    }
    spec = json_with(arena, spec, "tolerations", tolerations);
    return selectors ? with_any_of(arena, spec, selectors) : spec;
}

const cJSON *pod_with_flavors(struct arena *arena, const cJSON *pod, const struct flavors *flavors)
{
    return json_with(arena, pod, "spec", spec_with(arena, json_object(pod, "spec"), flavors));
}

static const struct constraints *constraints_with(const struct kueue_pod_set *set,
                                                  const struct flavors *flavors)
{
    struct arena arena = {0};
    const struct constraints *constraints =
        constraints_decode(spec_with(&arena, parse(&arena, set->placement), flavors), DETAIL_FULL);

    arena_free(&arena);
    return constraints;
}

const struct pod *queued_pod_new(const struct pod *original, const char *uid,
                                 const struct kueue_workload *workload,
                                 const struct kueue_pod_set *set, const struct flavors *flavors)
{
    struct pod *pod = pod_copy(original, uid, original->name);

    shared_release(pod->constraints);
    intern_release(pod->wait_reason);
    intern_release(pod->workload_name);
    pod->constraints = constraints_with(set, flavors);
    pod->wait_reason = keep_text(workload->message);
    pod->workload_name = keep_text(workload->meta.name);
    pod->queued = workload->state;
    pod->is_gated = true;
    pod->is_stand_in = original == set->pod;
    pod->never_preempts = true; /* that is Kueue's to decide */
    pod->has_topology_assignment = false;
    return pod;
}
