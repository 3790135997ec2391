/* Node selectors, required node affinity and tolerations, kept once for all pods that share them.
 */
#include <pthread.h>

#include "base/keyed_hash.h"
#include "decoder.h"

enum {
    /* As JSON. Enough to list a hundred nodes by name. */
    MAX_PLACEMENT_BYTES = 4096,
};

struct shared_constraints {
    struct constraints constraints; /* first, so that a pointer to it is one to the whole */
    UT_hash_handle hh;
    size_t references;
    struct arena arena;
};

struct constraint_sources {
    const cJSON *node_selector;
    const cJSON *affinity;
    const cJSON *tolerations;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_constraints *table;

/* The builders below leave failure in arena->exhausted. */

static const char *copy_text(struct arena *arena, const char *text)
{
    return text && *text ? arena_strdup(arena, text) : NULL;
}

static const char *copy_value(struct arena *arena, const cJSON *value)
{
    char spare[SCALAR_TEXT_BYTES];

    return arena_strdup(arena, scalar_text(value, spare));
}

static size_t size_of(const cJSON *container)
{
    return (size_t)cJSON_GetArraySize(container);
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
    const cJSON *values = json_array(json, "values");
    const cJSON *value = NULL;
    struct requirement requirement = {
        .key = copy_text(arena, json_string(json, "key")),
        .operator_ = parse_operator(json_string(json, "operator")),
        .on_name = on_name,
        .values.items = ARENA_NEW(arena, const char *, size_of(values)),
    };

    if (!requirement.key) {
        requirement.key = "";
        requirement.operator_ = OPERATOR_INVALID;
    }
    cJSON_ArrayForEach(value, values) {
        if (requirement.values.items) {
            requirement.values.items[requirement.values.count++] = copy_value(arena, value);
        }
    }
    return requirement;
}

static struct selector build_term(struct arena *arena, const cJSON *json)
{
    const cJSON *lists[] = {json_array(json, "matchExpressions"), json_array(json, "matchFields")};
    struct selector term = {
        .items = ARENA_NEW(arena, struct requirement, size_of(lists[0]) + size_of(lists[1])),
    };

    for (size_t i = 0; term.items && i < 2; i++) {
        const cJSON *item = NULL;
        cJSON_ArrayForEach(item, lists[i]) {
            term.items[term.count++] = build_requirement(arena, item, i == 1);
        }
    }
    return term;
}

static struct selector build_node_selector(struct arena *arena, const cJSON *map)
{
    struct selector selector = {.items = ARENA_NEW(arena, struct requirement, size_of(map))};
    const char **values = ARENA_NEW(arena, const char *, size_of(map));
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, map) {
        if (selector.items && values) {
            *values = copy_value(arena, member);
            selector.items[selector.count++] = (struct requirement){
                .key = arena_strdup(arena, member->string),
                .operator_ = OPERATOR_IN,
                .values = {values++, 1},
            };
        }
    }
    return selector;
}

struct selector label_selector_decode(struct arena *arena, const cJSON *json)
{
    const struct selector parts[] = {
        build_node_selector(arena, json_object(json, "matchLabels")),
        build_term(arena, json),
    };
    struct selector all = {
        .items = ARENA_NEW(arena, struct requirement, parts[0].count + parts[1].count),
    };

    for (size_t part = 0; all.items && part < 2; part++) {
        for (size_t i = 0; i < parts[part].count; i++) {
            all.items[all.count++] = parts[part].items[i];
        }
    }
    return all;
}

static struct toleration build_toleration(struct arena *arena, const cJSON *json)
{
    return (struct toleration){
        .taint.key = copy_text(arena, json_string(json, "key")),
        .taint.value = copy_text(arena, json_string(json, "value")),
        .taint.effect = copy_text(arena, json_string(json, "effect")),
        .any_value = json_string_is(json, "operator", "Exists"),
    };
}

static void build(struct constraints *built, struct arena *arena,
                  const struct constraint_sources *sources)
{
    const cJSON *terms = json_array(sources->affinity, "nodeSelectorTerms");
    const cJSON *item = NULL;

    built->node_selector = build_node_selector(arena, sources->node_selector);
    built->has_affinity = sources->affinity != NULL;
    built->affinity_terms = ARENA_NEW(arena, struct selector, size_of(terms));
    built->tolerations = ARENA_NEW(arena, struct toleration, size_of(sources->tolerations));
    if (arena->exhausted) {
        return;
    }
    cJSON_ArrayForEach(item, terms) {
        built->affinity_terms[built->affinity_term_count++] = build_term(arena, item);
    }
    cJSON_ArrayForEach(item, sources->tolerations) {
        built->tolerations[built->toleration_count++] = build_toleration(arena, item);
    }
}

static struct shared_constraints *add_entry(const struct constraint_sources *sources,
                                            struct span text)
{
    struct shared_constraints *entry = calloc(1, sizeof *entry);

    if (!entry) {
        return NULL;
    }
    entry->constraints.text = arena_strndup(&entry->arena, text.start, text.length);
    build(&entry->constraints, &entry->arena, sources);
    if (entry->constraints.text && !entry->arena.exhausted) {
        HASH_ADD_KEYPTR(hh, table, entry->constraints.text, text.length, entry);
    }
    if (!entry->hh.tbl) {
        arena_free(&entry->arena);
        free(entry);
        return NULL;
    }
    return entry;
}

static void put_printed(struct buffer *text, const cJSON *json)
{
    char *printed = json ? cJSON_PrintUnformatted(json) : NULL;

    text->failed |= json && !printed;
    buffer_puts(text, printed ? printed : "null");
    cJSON_free(printed);
}

static struct shared_constraints *find_or_add(const struct constraint_sources *sources,
                                              struct span text)
{
    struct shared_constraints *entry = NULL;

    pthread_mutex_lock(&table_lock);
    HASH_FIND(hh, table, text.start, text.length, entry);
    entry = entry ? entry : add_entry(sources, text);
    if (entry) {
        entry->references++;
    }
    pthread_mutex_unlock(&table_lock);
    return entry;
}

/* kube-scheduler applies a pod's constraints. We match them against every node only for the mix,
 * and there the pods of others would pay for long ones. So those read as matching no node. */
static struct shared_constraints *find_or_add_unmatchable(void)
{
    static const cJSON no_terms = {.type = cJSON_Object};

    return find_or_add(&(struct constraint_sources){.affinity = &no_terms}, span_of("null{}null"));
}

const struct constraints *constraints_decode(struct decoder *decoder, const cJSON *spec,
                                             enum pod_detail detail)
{
    const cJSON *node_affinity = json_object(json_object(spec, "affinity"), "nodeAffinity");
    struct constraint_sources sources = {
        .node_selector = json_object(spec, "nodeSelector"),
        .affinity = json_object(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution"),
        .tolerations = json_array(spec, "tolerations"),
    };
    struct buffer text = {0};

    if (!sources.node_selector && !sources.affinity && !sources.tolerations) {
        return NULL;
    }
    put_printed(&text, sources.node_selector);
    put_printed(&text, sources.affinity);
    put_printed(&text, sources.tolerations);
    struct shared_constraints *entry = NULL;
    if (detail == DETAIL_PLACEMENT && text.length > MAX_PLACEMENT_BYTES) {
        entry = find_or_add_unmatchable();
    } else if (!text.failed) {
        entry = find_or_add(&sources, buffer_span(&text));
    }
    buffer_free(&text);
    if (!entry) {
        decoder_out_of_memory(decoder);
        return NULL;
    }
    return &entry->constraints;
}

const struct constraints *constraints_retain(const struct constraints *constraints)
{
    if (constraints) {
        pthread_mutex_lock(&table_lock);
        ((struct shared_constraints *)constraints)->references++;
        pthread_mutex_unlock(&table_lock);
    }
    return constraints;
}

void constraints_release(const struct constraints *constraints)
{
    struct shared_constraints *entry = (struct shared_constraints *)constraints;

    if (!entry) {
        return;
    }
    pthread_mutex_lock(&table_lock);
    if (--entry->references == 0) {
        HASH_DEL(table, entry);
        arena_free(&entry->arena);
        free(entry);
    }
    pthread_mutex_unlock(&table_lock);
}
