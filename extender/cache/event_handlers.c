/* From API objects to changes in the store. Objects are decoded outside the lock. A list stages
 * only what differs, and applies it all in one turn of the lock. */
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "cache_state.h"

/* What differs between the kinds of object. */
struct handler_type {
    const void *(*decode)(const struct cache *cache, const cJSON *json, struct decode_error *error);
    void (*release)(const void *object);

    /* The rest are called with the lock held. */

    /* Marks the store's copy as listed, if it equals the object. */
    bool (*confirm)(struct store *store, const void *object, uint32_t listing);
    bool (*put)(struct store *store, const void *object, uint32_t listing);
    void (*remove)(struct store *store, const cJSON *json);
    void (*remove_unlisted)(struct store *store, const struct event_handler *handler);
};

/* Nodes */

static const void *decode_node(const struct cache *cache, const cJSON *json,
                               struct decode_error *error)
{
    (void)cache;
    return node_decode(json, error);
}

static void release_node(const void *object)
{
    node_release(object);
}

static bool confirm_node(struct store *store, const void *object, uint32_t listing)
{
    const struct node *node = object;
    struct node_entry *entry = store_find_node(store, node->name);
    bool is_same = entry && node_equal(entry->node.object, node);

    if (is_same) {
        entry->listing = listing;
    }
    return is_same;
}

static const struct pool *find_doubtful_pool(const struct node_entry *entry)
{
    for (size_t i = 0; entry && i < entry->node.pool_count; i++) {
        if (entry->node.pools[i].inconsistent || entry->node.pools[i].phantom) {
            return &entry->node.pools[i];
        }
    }
    return NULL;
}

static bool put_node(struct store *store, const void *object, uint32_t listing)
{
    const struct node *node = object;
    bool was_doubtful = find_doubtful_pool(store_find_node(store, node->name)) != NULL;
    struct node_entry *entry = store_put_node(store, node);
    const struct pool *doubtful = find_doubtful_pool(entry);

    if (doubtful && !was_doubtful) {
        LOG(LOG_WARN, "labels and capacity disagree", LOG_TEXT("node", node->name),
            LOG_TEXT("resource", doubtful->resource), LOG_NUMBER("capacity", doubtful->capacity),
            LOG_TEXT("read_as", doubtful->phantom ? "phantom" : mode_name(doubtful->mode)));
    }
    if (entry) {
        entry->listing = listing;
    }
    return entry != NULL;
}

static void remove_node(struct store *store, const cJSON *json)
{
    const char *name = json_string(json_object(json, "metadata"), "name");

    if (name) {
        store_remove_node(store, name);
    }
}

static void remove_unlisted_nodes(struct store *store, const struct event_handler *handler)
{
    for (struct node_entry *entry = store->nodes, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->listing != handler->listing) {
            store_remove_node(store, entry->name);
        }
    }
}

/* Pods */

static const void *decode_pod(const struct cache *cache, const cJSON *json,
                              struct decode_error *error)
{
    return pod_decode(json, cache->detail, error);
}

static void release_pod(const void *object)
{
    pod_release(object);
}

static bool confirm_pod(struct store *store, const void *object, uint32_t listing)
{
    const struct pod *pod = object;
    const struct pod_entry *entry = store_find_pod(store, pod->uid);
    bool is_only_offered = entry && !entry->watched;

    return !is_only_offered && store_confirm_pod(store, pod, listing);
}

static bool put_pod(struct store *store, const void *object, uint32_t listing)
{
    const struct pod *pod = object;

    observe_binding(store, pod);
    bool stored = store_put_pod(store, pod);
    store_confirm_pod(store, pod, listing);
    return stored;
}

static void remove_pod(struct store *store, const cJSON *json)
{
    char key[POD_KEY_BYTES];

    if (pod_key(json, key)) {
        store_remove_pod(store, key);
    }
}

static void remove_unlisted_pods(struct store *store, const struct event_handler *handler)
{
    store_remove_unlisted_pods(store, handler->listing, handler->list_began_ms);
}

/* Namespaces */

static const void *decode_namespace(const struct cache *cache, const cJSON *json,
                                    struct decode_error *error)
{
    (void)cache;
    return namespace_decode(json, error);
}

static void release_namespace(const void *object)
{
    namespace_release(object);
}

static bool put_namespace(struct store *store, const void *object, uint32_t listing)
{
    return store_put_namespace(store, object, listing);
}

static void remove_namespace(struct store *store, const cJSON *json)
{
    const char *name = json_string(json_object(json, "metadata"), "name");

    if (name) {
        store_remove_namespace(store, name);
    }
}

static void remove_unlisted_namespaces(struct store *store, const struct event_handler *handler)
{
    store_remove_unlisted_namespaces(store, handler->listing);
}

/* Jobs */

static const void *decode_job(const struct cache *cache, const cJSON *json,
                              struct decode_error *error)
{
    struct job_object *job = malloc(sizeof *job);

    (void)cache;
    error->out_of_memory = true;
    if (job) {
        *job = job_decode(json);
    }
    return job;
}

static void release_job(const void *object)
{
    free((void *)object);
}

static bool put_job(struct store *store, const void *object, uint32_t listing)
{
    return store_put_job(store, object, listing);
}

static void remove_job(struct store *store, const cJSON *json)
{
    store_remove_job(store, job_decode(json).workload);
}

static void remove_unlisted_jobs(struct store *store, const struct event_handler *handler)
{
    store_remove_unlisted_jobs(store, handler->listing);
}

/* The device plugin's ConfigMap */

static const void *decode_plugins(const struct cache *cache, const cJSON *json,
                                  struct decode_error *error)
{
    (void)cache;
    error->out_of_memory = true;
    return plugin_configs_decode(json);
}

static void release_plugins(const void *object)
{
    plugin_configs_release(object);
}

static bool put_plugins(struct store *store, const void *object, uint32_t listing)
{
    store->plugins_listing = listing;
    store_set_plugins(store, object);
    return true;
}

static void remove_plugins(struct store *store, const cJSON *json)
{
    (void)json;
    store_set_plugins(store, NULL);
}

static void remove_unlisted_plugins(struct store *store, const struct event_handler *handler)
{
    if (store->plugins && store->plugins_listing != handler->listing) {
        store_set_plugins(store, NULL);
    }
}

static const struct handler_type types[FEED_COUNT] = {
    [FEED_NODES] = {decode_node, release_node, confirm_node, put_node, remove_node,
                    remove_unlisted_nodes},
    [FEED_PODS] = {decode_pod, release_pod, confirm_pod, put_pod, remove_pod, remove_unlisted_pods},
    [FEED_NAMESPACES] = {decode_namespace, release_namespace, NULL, put_namespace, remove_namespace,
                         remove_unlisted_namespaces},
    [FEED_JOBS] = {decode_job, release_job, NULL, put_job, remove_job, remove_unlisted_jobs},
    [FEED_PLUGIN_CONFIG] = {decode_plugins, release_plugins, NULL, put_plugins, remove_plugins,
                            remove_unlisted_plugins},
};

/* The sink */

/* Returns false for an object that could not be decoded for lack of memory. */
static bool skip(struct event_handler *handler, const struct decode_error *error)
{
    if (error->out_of_memory) {
        return false;
    }
    uint64_t skipped = ++handler->undecodable;
    bool is_power_of_two = (skipped & (skipped - 1)) == 0;
    LOG(is_power_of_two ? LOG_WARN : LOG_DEBUG, "object skipped",
        LOG_TEXT("error", error->error.text), LOG_NUMBER("so_far", skipped));
    return true;
}

static void on_list_begin(void *context)
{
    struct event_handler *handler = context;

    handler->list_began_ms = clock_monotonic_ms();
}

static bool on_list_item(void *context, const cJSON *json)
{
    struct event_handler *handler = context;
    const struct handler_type *type = handler->type;
    struct decode_error error;
    const void *object = type->decode(handler->cache, json, &error);

    if (!object) {
        return skip(handler, &error);
    }
    struct store *store = cache_lock(handler->cache);
    bool is_known = type->confirm && type->confirm(store, object, handler->listing);

    /* Nobody reads the store before the first list ends, and staging all of it would double it. */
    if (!is_known && !handler->has_listed) {
        is_known = type->put(store, object, handler->listing);
    }
    cache_unlock(handler->cache);

    if (!is_known) {
        buffer_append(&handler->staged, &object, sizeof object);
    }
    if (is_known || handler->staged.failed) {
        type->release(object);
    }
    return !handler->staged.failed;
}

static bool on_list_end(void *context, bool complete)
{
    struct event_handler *handler = context;
    const void **objects = (const void **)handler->staged.data;
    size_t count = handler->staged.length / sizeof *objects;
    bool stored = true;

    if (complete) {
        struct store *store = cache_lock(handler->cache);
        for (size_t i = 0; i < count; i++) {
            stored &= handler->type->put(store, objects[i], handler->listing);
        }
        /* An object that could not be stored is unmarked, and its last state beats none. */
        if (stored) {
            handler->type->remove_unlisted(store, handler);
        }
        handler->has_listed = true;
        cache_unlock(handler->cache);
    }
    for (size_t i = 0; i < count; i++) {
        handler->type->release(objects[i]);
    }
    buffer_free(&handler->staged);
    handler->listing++;
    return stored;
}

static bool on_remove(void *context, const cJSON *json)
{
    struct event_handler *handler = context;

    handler->type->remove(cache_lock(handler->cache), json);
    cache_unlock(handler->cache);
    return true;
}

static bool on_put(void *context, const cJSON *json)
{
    struct event_handler *handler = context;
    struct decode_error error;
    const void *object = handler->type->decode(handler->cache, json, &error);

    /* A list would leave the object out, so an earlier state of it must not stay. */
    if (!object) {
        return skip(handler, &error) && on_remove(handler, json);
    }
    bool stored = handler->type->put(cache_lock(handler->cache), object, 0);
    cache_unlock(handler->cache);
    handler->type->release(object);
    return stored;
}

void event_handler_init(struct event_handler *handler, struct cache *cache, enum cache_feed feed)
{
    *handler = (struct event_handler){.cache = cache, .type = &types[feed], .listing = 1};
}

struct kube_sink event_handler_sink(struct event_handler *handler)
{
    return (struct kube_sink){
        .context = handler,
        .list_begin = on_list_begin,
        .list_item = on_list_item,
        .list_end = on_list_end,
        .put = on_put,
        .remove = on_remove,
    };
}
