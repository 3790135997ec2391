#include "fixtures.h"

#include <check.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/yaml.h"
#include "cache/pod_info.h"

enum kept_kind {
    KEPT_CONFIG,
    KEPT_COUNTED,
    KEPT_SNAPSHOT,
    KEPT_STORE,
    KEPT_ATTEMPTS,
};

struct kept {
    enum kept_kind kind;
    const void *object;
    struct kept *older;
};

static struct arena arena;
static struct kept *newest;

static const void *keep(enum kept_kind kind, const void *object)
{
    struct kept *kept = ARENA_NEW(&arena, struct kept, 1);

    *kept = (struct kept){kind, object, newest};
    newest = kept;
    return object;
}

void fixtures_free(void)
{
    for (; newest; newest = newest->older) {
        if (newest->kind == KEPT_CONFIG) {
            config_release(newest->object);
        } else if (newest->kind == KEPT_COUNTED) {
            counted_release(newest->object);
        } else if (newest->kind == KEPT_SNAPSHOT) {
            snapshot_release(newest->object);
        } else if (newest->kind == KEPT_ATTEMPTS) {
            attempts_free((struct attempts *)newest->object);
        } else {
            store_free((struct store *)newest->object);
        }
    }
    arena_free(&arena);
}

const cJSON *given_json(const char *format, ...)
{
    struct error error = {""};
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    ck_assert_int_ge(vasprintf(&text, format, arguments), 0);
    va_end(arguments);
    const struct yaml_node *documents = yaml_load(&arena, text, span_of(text), &error);
    ck_assert_msg(documents, "%s", error.text);
    free(text);
    return yaml_to_json(&arena, documents->first);
}

const struct config *given_config(const char *yaml)
{
    struct buffer text = {0};
    struct buffer problems = {0};

    buffer_printf(&text, "apiVersion: " CONFIG_API_VERSION "\n%s", yaml);
    const struct config *config = config_parse("test", buffer_span(&text), &problems);
    ck_assert_msg(config, "%s", buffer_text(&problems));
    buffer_free(&text);
    return keep(KEPT_CONFIG, config);
}

static void put_member(struct buffer *map, const char *key, const char *value)
{
    bool is_complete = strchr(key, '/') || text_starts_with(key, "gke-");

    buffer_printf(map, "'%s%s': '%s', ", is_complete ? "" : "nvidia.com/", key, value);
}

/* The parts of a node that are neither labels nor resources. */
struct node_extras {
    struct buffer spec;
    const char *cpus;
    const char *image;
};

static bool take_extra(struct node_extras *extras, char *word)
{
    if (strchr(word, '=')) {
        return false;
    }
    const char *what = strsep(&word, ":");
    if (same_text(what, "taint")) {
        const char *key = strsep(&word, ":");
        buffer_printf(&extras->spec, "taints: [{key: %s, value: present, effect: %s}], ", key,
                      word);
    } else if (same_text(what, "cordoned")) {
        buffer_puts(&extras->spec, "unschedulable: true, ");
    } else {
        *(same_text(what, "cpus") ? &extras->cpus : &extras->image) = word;
    }
    return true;
}

const struct node *given_node(const char *name, const char *description)
{
    struct buffer labels = {0};
    struct buffer capacity = {0};
    struct buffer allocatable = {0};
    struct node_extras extras = {.cpus = "64", .image = "none"};
    char *words = arena_strdup(&arena, description);
    struct error error = {0};

    for (char *word = strsep(&words, " "); word && !same_text(word, "=>");
         word = strsep(&words, " ")) {
        if (!take_extra(&extras, word)) {
            const char *key = strsep(&word, "=");
            put_member(&labels, key, word);
        }
    }
    for (char *word = strsep(&words, " "); word; word = strsep(&words, " ")) {
        const char *resource = strsep(&word, ":");
        const char *total = strsep(&word, "/");
        put_member(&capacity, resource, total);
        put_member(&allocatable, resource, word ? word : total);
    }
    const struct node *node = node_decode(
        given_json("{metadata: {name: %s, labels: {%s}}, spec: {%s}, status: {capacity: {%s}, "
                   "allocatable: {%s cpu: %s, memory: 512Gi, pods: 110}, "
                   "images: [{names: ['%s'], sizeBytes: 9000000000}]}}",
                   name, buffer_text(&labels), buffer_text(&extras.spec), buffer_text(&capacity),
                   buffer_text(&allocatable), extras.cpus, extras.image),
        &error);
    ck_assert_msg(node, "%s", error.text);
    buffer_free(&extras.spec);
    buffer_free(&labels);
    buffer_free(&capacity);
    buffer_free(&allocatable);
    return keep(KEPT_COUNTED, node);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

const struct pod *given_pod(struct pod_sketch sketch)
{
    static unsigned made;
    struct error error = {0};
    char made_up_name[32];

    snprintf(made_up_name, sizeof made_up_name, "pod-%u", ++made);
    const char *name = sketch.name ? sketch.name : made_up_name;
    const cJSON *json = given_json(
        "{metadata: {name: %s, uid: %s, namespace: '%s', annotations: {%s}, labels: {%s},"
        "  ownerReferences: [{kind: %s, name: '%s', controller: %s}], %s},"
        " spec: {nodeName: '%s', priority: %d,"
        "  containers: [{image: '%s', resources: {requests: {cpu: %d, %s: %d}}}], %s},"
        " status: {%s}}",
        name, name, or_empty(sketch.namespace_name), or_empty(sketch.annotations),
        or_empty(sketch.labels), sketch.owner_kind ? sketch.owner_kind : "Job",
        or_empty(sketch.owner), sketch.owner ? "true" : "false", or_empty(sketch.metadata),
        or_empty(sketch.node), sketch.priority, or_empty(sketch.image), sketch.cpus,
        sketch.resource ? sketch.resource : "nvidia.com/gpu", sketch.gpus, or_empty(sketch.spec),
        or_empty(sketch.status));
    const struct pod *pod = pod_decode(json, DETAIL_FULL, &error);
    ck_assert_msg(pod, "%s", error.text);
    return keep(KEPT_COUNTED, pod);
}

struct store *given_store(const char *config_yaml)
{
    struct store *store = store_new(given_config(config_yaml), false);
    struct attempts *attempts = ARENA_NEW(&arena, struct attempts, 1);

    attempts_init(attempts, (struct store *)keep(KEPT_STORE, store));
    keep(KEPT_ATTEMPTS, attempts);
    return store;
}

struct attempts *attempts_of(const struct store *store)
{
    return store->listener.context;
}

void withdraw_pod(struct store *store, const struct pod *pod)
{
    store_remove_pod(store, pod->uid);
    memset(store->lost_pods, 0, sizeof store->lost_pods);
}

void add_node(struct store *store, const char *name, const char *description)
{
    store_put_node(store, given_node(name, description));
}

void add_pod(struct store *store, const struct pod *pod)
{
    store_put_pod(store, pod);
}

const struct snapshot *given_snapshot(struct store *store)
{
    return keep(KEPT_SNAPSHOT, store_snapshot(store));
}

const void *given_object(enum object_kind kind, const cJSON *json)
{
    struct error error;
    const struct object_meta *object = object_decode(kind, json, &error);

    ck_assert_msg(object, "%s", error.text);
    return keep(KEPT_COUNTED, object);
}

void add_object(struct store *store, enum object_kind kind, const cJSON *json)
{
    store_put_object(store, kind, given_object(kind, json), 1);
}

const struct pod_info *given_info(const struct snapshot *snapshot, const struct pod *pod)
{
    return keep(KEPT_COUNTED, pod_info_new(snapshot, pod, NULL, BINDING_WAITING));
}

struct fit_result fit_on(struct store *store, const struct pod *pod, const char *node)
{
    const struct snapshot *snapshot = given_snapshot(store);
    struct fit fit = fit_begin(snapshot, given_info(snapshot, pod));
    const struct fit_result result = fit_check(&fit, snapshot_find_node(snapshot, node));

    ck_assert(fit_accepts(&fit, snapshot_find_node(snapshot, node)) == !result.obstacles);
    fit_end(&fit);
    return result;
}

struct decision *offer(const struct pod *pod, const char *nodes)
{
    struct decision *decision = ARENA_NEW(&arena, struct decision, 1);
    char *names = arena_strdup(&arena, nodes);

    decision->pod = pod;
    decision->candidates = ARENA_NEW(&arena, struct candidate, strlen(nodes));
    while (names) {
        decision->candidates[decision->count++].name = strsep(&names, " ");
    }
    return decision;
}

enum refusal refusal_on(struct store *store, const struct pod *pod, const char *node)
{
    struct decision *decision = offer(pod, node);

    decide_filter(attempts_of(store), decision);
    withdraw_pod(store, pod);
    return decision->candidates[0].refusal;
}

const char *favourite_of(struct store *store, const struct pod *pod, const char *nodes)
{
    struct decision *decision = offer(pod, nodes);

    decide_prioritize(attempts_of(store), decision);
    return decision->favourite ? decision->favourite->name : NULL;
}

const char *choice_for(struct store *store, const struct pod *pod, const char *nodes)
{
    const char *choice = favourite_of(store, pod, nodes);

    withdraw_pod(store, pod);
    return choice;
}

const char *scores_of(struct store *store, const struct pod *pod, const char *nodes)
{
    static char scores[16];
    struct decision *decision = offer(pod, nodes);

    decide_prioritize(attempts_of(store), decision);
    for (size_t i = 0; i < decision->count; i++) {
        scores[i] = "0123456789T"[decision->candidates[i].score];
    }
    scores[decision->no_opinion ? 0 : decision->count] = '\0';
    return scores;
}
