/* Selectors, and a pod's node selector, required node affinity and tolerations. */
#include "shared.h"

enum source {
    SOURCE_NODE_SELECTOR,
    SOURCE_AFFINITY,
    SOURCE_TOLERATIONS,
    SOURCE_COUNT,
};

enum {
    /* As JSON. Enough to list four hundred nodes by name. */
    MAX_PLACEMENT_BYTES = 16 * 1024,
};

const char *copy_text(struct arena *arena, const char *text)
{
    return text && *text ? arena_strdup(arena, text) : NULL;
}

static const char *copy_value(struct arena *arena, const cJSON *value)
{
    char spare[SCALAR_TEXT_BYTES];

    return arena_strdup(arena, scalar_text(value, spare));
}

struct names names_decode(struct arena *arena, const cJSON *array)
{
    struct names names = {.items = ARENA_NEW(arena, const char *, json_size(array))};
    const cJSON *value = NULL;

    cJSON_ArrayForEach(value, array) {
        names.items[names.count++] = copy_value(arena, value);
    }
    return names;
}

static enum selector_operator parse_operator(const char *name)
{
    enum selector_operator found = OPERATOR_IN;

    while (found < OPERATOR_INVALID && !same_text(operator_name(found), name)) {
        found++;
    }
    return found;
}

static struct requirement build_requirement(struct arena *arena, const cJSON *json, bool on_name)
{
    struct requirement requirement = {
        .key = copy_text(arena, json_string(json, "key")),
        .operator_ = parse_operator(json_string(json, "operator")),
        .on_name = on_name,
        .values = names_decode(arena, json_array(json, "values")),
    };

    if (!requirement.key) {
        requirement.key = "";
        requirement.operator_ = OPERATOR_INVALID;
    }
    return requirement;
}

struct selector node_term_decode(struct arena *arena, const cJSON *json)
{
    const cJSON *lists[] = {json_array(json, "matchExpressions"), json_array(json, "matchFields")};
    struct selector term = {
        .items = ARENA_NEW(arena, struct requirement, json_size(lists[0]) + json_size(lists[1])),
    };

    for (size_t i = 0; i < 2; i++) {
        const cJSON *item = NULL;
        cJSON_ArrayForEach(item, lists[i]) {
            term.items[term.count++] = build_requirement(arena, item, i == 1);
        }
    }
    return term;
}

static struct selector build_node_selector(struct arena *arena, const cJSON *map)
{
    struct selector selector = {.items = ARENA_NEW(arena, struct requirement, json_size(map))};
    const char **values = ARENA_NEW(arena, const char *, json_size(map));
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, map) {
        *values = copy_value(arena, member);
        selector.items[selector.count++] = (struct requirement){
            .key = arena_strdup(arena, member->string),
            .operator_ = OPERATOR_IN,
            .values = {values++, 1},
        };
    }
    return selector;
}

struct selector label_selector_decode(struct arena *arena, const cJSON *json)
{
    const struct selector parts[] = {
        build_node_selector(arena, json_object(json, "matchLabels")),
        node_term_decode(arena, json),
    };
    struct selector all = {
        .items = ARENA_NEW(arena, struct requirement, parts[0].count + parts[1].count),
    };

    for (size_t part = 0; part < 2; part++) {
        for (size_t i = 0; i < parts[part].count; i++) {
            all.items[all.count++] = parts[part].items[i];
        }
    }
    return all;
}

struct taint taint_decode(struct arena *arena, const cJSON *json)
{
    return (struct taint){
        .key = copy_text(arena, json_string(json, "key")),
        .value = copy_text(arena, json_string(json, "value")),
        .effect = copy_text(arena, json_string(json, "effect")),
    };
}

void tolerations_decode(struct arena *arena, const cJSON *array, struct constraints *constraints)
{
    const cJSON *item = NULL;

    constraints->tolerations = ARENA_NEW(arena, struct toleration, json_size(array));
    cJSON_ArrayForEach(item, array) {
        constraints->tolerations[constraints->toleration_count++] = (struct toleration){
            taint_decode(arena, item), json_string_is(item, "operator", "Exists"),
            (int8_t)(json_string_is(item, "operator", "Gt") -
                     json_string_is(item, "operator", "Lt"))};
    }
}

static void build(void *object, struct arena *arena, const cJSON *const *sources, const char *text)
{
    struct constraints *built = object;

    *built = (struct constraints){
        .text = text, .text_bytes = strlen(text), .has_affinity = !sources, .is_unread = !sources};
    if (!sources) {
        return;
    }
    const cJSON *terms = json_array(sources[SOURCE_AFFINITY], "nodeSelectorTerms");
    const cJSON *item = NULL;

    built->node_selector = build_node_selector(arena, sources[SOURCE_NODE_SELECTOR]);
    built->has_affinity = sources[SOURCE_AFFINITY] != NULL;
    built->affinity_terms = ARENA_NEW(arena, struct selector, json_size(terms));
    cJSON_ArrayForEach(item, terms) {
        built->affinity_terms[built->affinity_term_count++] = node_term_decode(arena, item);
    }
    tolerations_decode(arena, sources[SOURCE_TOLERATIONS], built);
}

static const struct shared_type type = {SOURCE_COUNT, sizeof(struct constraints), build,
                                        MAX_PLACEMENT_BYTES};

const struct constraints *volume_affinity_decode(const cJSON *spec)
{
    const cJSON *const sources[SOURCE_COUNT] = {
        [SOURCE_AFFINITY] = json_object(json_object(spec, "nodeAffinity"), "required"),
    };

    return shared_decode(&type, sources, DETAIL_FULL);
}

const struct constraints *constraints_decode(const cJSON *spec, enum pod_detail detail)
{
    const cJSON *node_affinity = json_object(json_object(spec, "affinity"), "nodeAffinity");
    const cJSON *const sources[SOURCE_COUNT] = {
        [SOURCE_NODE_SELECTOR] = json_object(spec, "nodeSelector"),
        [SOURCE_AFFINITY] =
            json_object(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution"),
        [SOURCE_TOLERATIONS] = json_array(spec, "tolerations"),
    };

    return shared_decode(&type, sources, detail);
}
