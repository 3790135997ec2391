#include "scarce_cluster.h"

#include <check.h>
#include <inttypes.h>
#include <stdio.h>

#include "../../extender/cluster/cache_state.h"
#include "base/json.h"
#include "books.h"
#include "suite.h"

enum {
    TEXT_BYTES = 8192,
    MOST_LINES = 64,
    LINE_BYTES = 256,
};

static const struct {
    enum cache_feed feed;
    const char *text;
} objects[] = {
    {FEED_PLUGIN_CONFIG, PLUGIN_CONFIG_MAP(2)},
    {FEED_NODES, WHOLE_NODE("whole")},
    {FEED_NODES, SLICED_NODE("sliced")},
    {FEED_NODES, SLICED_NODE("crowded")},
    {FEED_NODES, MIG_NODE},
    {FEED_PODS, POD_JSON("picky", "'slicewise/max-sharers':'1'", ON("crowded"), ONE_GPU)},
    {FEED_PODS, POD_JSON("web", "", ON("crowded"), "'cpu':'1'")},
    {FEED_PODS, POD_JSON("waiting", "'slicewise/accept':'mps'", "", ONE_GPU)},
};

const char *requoted(const char *text)
{
    static char copy[TEXT_BYTES];

    ck_assert_int_lt(snprintf(copy, sizeof copy, "%s", text), sizeof copy);
    for (char *quote = copy; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return copy;
}

/* Parsed once, as a test builds the cluster hundreds of times. */
static const cJSON *object_at(int index)
{
    static struct arena arena;
    static const cJSON *parsed[LENGTH(objects)];
    struct error error = {""};

    if (!parsed[index]) {
        parsed[index] = json_parse(&arena, span_of(requoted(objects[index].text)), &error);
        ck_assert_msg(parsed[index], "%s", error.text);
    }
    return parsed[index];
}

struct cache *scarce_cluster(void)
{
    static const struct config *config;
    struct buffer problems = {0};

    config = config ? config : config_parse("test", span_of(SCARCE_CONFIG), &problems);
    ck_assert_msg(config, "%s", buffer_text(&problems));
    struct cache *cache = cache_new(config, DETAIL_PLACEMENT);
    for (int i = 0; i < LENGTH(objects); i++) {
        struct kube_sink sink = intake_sink(&cache->intakes[objects[i].feed]);

        ck_assert(sink.put(sink.context, object_at(i)));
    }
    cache->synced = true;
    cache->is_live = true;
    return cache;
}

struct lines {
    char items[MOST_LINES][LINE_BYTES];
    size_t count;
};

static void describe_node(struct lines *lines, const struct node_entry *entry)
{
    const struct node *node = &entry->node;

    snprintf(lines->items[lines->count++], LINE_BYTES, "node %s: %zu labels, %d pods, %" PRId64 "m",
             entry->name, node->object->labels.count, (int)node->pods, node->cpu_used);
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        snprintf(lines->items[lines->count++], LINE_BYTES, "pool %s %s: %s, %d of %d", entry->name,
                 pool->resource, mode_name(pool->mode), (int)pool->used, (int)pool->capacity);
    }
}

static void describe_pod(struct lines *lines, const struct pod_entry *entry)
{
    const struct pod *pod = entry->pod;

    snprintf(lines->items[lines->count++], LINE_BYTES,
             "pod %s: standing %d on %s, counted %d, %zu labels, %zu annotations, constrained %d",
             pod->uid, entry->tenant.standing, entry->home ? entry->home->name : "nothing",
             entry->counted != NULL, pod->traits->labels.count, pod->annotations.count,
             pod->constraints != NULL);
}

static void describe_store(struct lines *lines, struct store *store)
{
    store_mix(store);
    snprintf(lines->items[lines->count++], LINE_BYTES, "%zu pods, %d shapes",
             store_pod_count(store), __builtin_popcountll(store->census.mix.occupied));
    STORE_FOR_EACH_NODE(entry, store) {
        describe_node(lines, entry);
    }
    STORE_FOR_EACH_POD(entry, store) {
        describe_pod(lines, entry);
    }
    for (size_t i = 0; store->plugins && i < store->plugins->count; i++) {
        const struct plugin_config *config = &store->plugins->items[i];

        snprintf(lines->items[lines->count++], LINE_BYTES, "plugin %s: %d replicas", config->key,
                 config->shared->replicas);
    }
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(left, right);
}

char *audit(struct cache *cache)
{
    struct lines lines = {0};
    struct buffer text = {0};
    struct store *store = cache_lock(cache);
    const char *fault = books_fault(store);

    ck_assert_msg(!fault, "%s", fault);
    describe_store(&lines, store);
    cache_unlock(cache);
    qsort(lines.items, lines.count, LINE_BYTES, compare_lines);
    for (size_t i = 0; i < lines.count; i++) {
        buffer_printf(&text, "%s\n", lines.items[i]);
    }
    return text.data;
}
