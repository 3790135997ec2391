/* Preferred node affinity, pod affinity and anti-affinity, and topology spread. */
#include "policy/model/affinity.h"
#include "policy/model/quantity.h"
#include "shared.h"

#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

enum source {
    SOURCE_NODE_TERMS,
    SOURCE_PREFERRED_AFFINITY,
    SOURCE_PREFERRED_ANTI_AFFINITY,
    SOURCE_REQUIRED_AFFINITY,
    SOURCE_REQUIRED_ANTI_AFFINITY,
    SOURCE_SPREADS,
    SOURCE_COUNT,
};

enum {
    MAX_WEIGHT = 100,

    /* As JSON. Enough for about 80 terms. */
    MAX_AFFINITY_BYTES = 16 * 1024,
};

/* A manifest has not been through the API server's checks. */
static int32_t read_clamped(const cJSON *object, const char *key, int32_t least, int32_t most)
{
    return (int32_t)min64(max64(json_integer(object, key, least), least), most);
}

static const char *read_topology_key(struct arena *arena, const cJSON *json)
{
    const char *key = json_string(json, "topologyKey");

    return arena_strdup(arena, key ? key : "");
}

static struct pod_selector build_pod_selector(struct arena *arena, const cJSON *json)
{
    static struct requirement impossible = {.key = "", .operator_ = OPERATOR_INVALID};
    const cJSON *labels = json_object(json, "labelSelector");

    /* Unlike an empty selector, a missing one matches no pod. */
    return (struct pod_selector){
        .labels = labels ? label_selector_decode(arena, labels) : (struct selector){&impossible, 1},
        .match_label_keys = names_decode(arena, json_array(json, "matchLabelKeys")),
        .mismatch_label_keys = names_decode(arena, json_array(json, "mismatchLabelKeys")),
    };
}

static struct pod_affinity_term build_pod_term(struct arena *arena, const cJSON *item,
                                               enum source source)
{
    bool is_required = source >= SOURCE_REQUIRED_AFFINITY;
    const cJSON *term = is_required ? item : json_object(item, "podAffinityTerm");
    const cJSON *namespace_selector = json_object(term, "namespaceSelector");

    return (struct pod_affinity_term){
        .pods = build_pod_selector(arena, term),
        .namespaces = names_decode(arena, json_array(term, "namespaces")),
        .namespace_selector = label_selector_decode(arena, namespace_selector),
        .topology_key = read_topology_key(arena, term),
        .weight = is_required ? 0 : read_clamped(item, "weight", 0, MAX_WEIGHT),
        .has_namespace_selector = namespace_selector != NULL,
        .is_required = is_required,
        .is_anti =
            source == SOURCE_PREFERRED_ANTI_AFFINITY || source == SOURCE_REQUIRED_ANTI_AFFINITY,
    };
}

static struct spread_constraint build_spread(struct arena *arena, const cJSON *json)
{
    return (struct spread_constraint){
        .pods = build_pod_selector(arena, json),
        .topology_key = read_topology_key(arena, json),
        .max_skew = read_clamped(json, "maxSkew", 1, INT32_MAX),
        .min_domains = read_clamped(json, "minDomains", 1, INT32_MAX),
        .is_required = !json_string_is(json, "whenUnsatisfiable", "ScheduleAnyway"),
        .honors_node_affinity = !json_string_is(json, "nodeAffinityPolicy", "Ignore"),
        .honors_node_taints = json_string_is(json, "nodeTaintsPolicy", "Honor"),
    };
}

static void add_item(struct affinity *affinity, struct arena *arena, const cJSON *item,
                     enum source source)
{
    if (source == SOURCE_NODE_TERMS) {
        affinity->node_terms[affinity->node_term_count++] = (struct preferred_node_term){
            node_term_decode(arena, json_object(item, "preference")),
            read_clamped(item, "weight", 0, MAX_WEIGHT),
        };
    } else if (source == SOURCE_SPREADS) {
        affinity->spreads[affinity->spread_count++] = build_spread(arena, item);
    } else {
        affinity->pod_terms[affinity->pod_term_count++] = build_pod_term(arena, item, source);
    }
}

static void build(void *object, struct arena *arena, const cJSON *const *sources, const char *text)
{
    struct affinity *affinity = object;
    size_t pod_terms = 0;

    (void)text;
    if (!sources) {
        affinity->is_unread = true;
        return;
    }
    for (enum source source = SOURCE_PREFERRED_AFFINITY; source < SOURCE_SPREADS; source++) {
        pod_terms += json_size(sources[source]);
    }
    affinity->has_required_anti_affinity = json_size(sources[SOURCE_REQUIRED_ANTI_AFFINITY]) > 0;
    affinity->node_terms =
        ARENA_NEW(arena, struct preferred_node_term, json_size(sources[SOURCE_NODE_TERMS]));
    affinity->pod_terms = ARENA_NEW(arena, struct pod_affinity_term, pod_terms);
    affinity->spreads =
        ARENA_NEW(arena, struct spread_constraint, json_size(sources[SOURCE_SPREADS]));
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const cJSON *item = NULL;

        cJSON_ArrayForEach(item, sources[source]) {
            add_item(affinity, arena, item, source);
        }
    }
}

const struct affinity *affinity_decode(const cJSON *spec, enum pod_detail detail)
{
    static const struct shared_type type = {SOURCE_COUNT, sizeof(struct affinity), build,
                                            MAX_AFFINITY_BYTES};
    const cJSON *all = json_object(spec, "affinity");
    const cJSON *affinity = json_object(all, "podAffinity");
    const cJSON *anti_affinity = json_object(all, "podAntiAffinity");
    const cJSON *const sources[SOURCE_COUNT] = {
        [SOURCE_NODE_TERMS] = json_array(json_object(all, "nodeAffinity"), PREFERRED),
        [SOURCE_PREFERRED_AFFINITY] = json_array(affinity, PREFERRED),
        [SOURCE_PREFERRED_ANTI_AFFINITY] = json_array(anti_affinity, PREFERRED),
        [SOURCE_REQUIRED_AFFINITY] = json_array(affinity, REQUIRED),
        [SOURCE_REQUIRED_ANTI_AFFINITY] = json_array(anti_affinity, REQUIRED),
        [SOURCE_SPREADS] = json_array(spec, "topologySpreadConstraints"),
    };

    return shared_decode(&type, sources, detail);
}
