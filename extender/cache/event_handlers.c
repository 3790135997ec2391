/* From API objects to changes in the store. Objects are decoded outside the lock. A list stages
 * only what differs, and applies it all in one turn of the lock. */
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "cache_state.h"
#include "store_nodes.h"
#include "store_pods.h"

/* What differs between the kinds of object. */
struct handler_type {
    /* Returns a counted object, or NULL. */
    const void *(*decode)(const struct event_handler *handler, const cJSON *json,
                          struct error *error);

    /* The rest are called with the lock held. */

    /* Marks the store's copy as listed, if it equals the object. May be NULL. */
    bool (*confirm)(const struct event_handler *handler, const void *object, uint32_t listing);
    void (*put)(const struct event_handler *handler, const void *object, uint32_t listing);
    void (*remove)(const struct event_handler *handler, const cJSON *json);
    void (*remove_unlisted)(const struct event_handler *handler);
};

static struct store *store_of(const struct event_handler *handler)
{
    return handler->cache->store;
}

/* Nodes */

static const void *decode_node(const struct event_handler *handler, const cJSON *json,
                               struct error *error)
{
    (void)handler;
    return node_decode(json, error);
}

static bool confirm_node(const struct event_handler *handler, const void *object, uint32_t listing)
{
    const struct node *node = object;
    struct node_entry *entry = store_find_node(store_of(handler), node->name);
    bool is_same = entry && node_equal(entry->node->object, node);

    if (is_same) {
        entry->listing = listing;
    }
    return is_same;
}

static const struct pool *find_doubtful_pool(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].inconsistent || node->pools[i].phantom) {
            return &node->pools[i];
        }
    }
    return NULL;
}

static void put_node(const struct event_handler *handler, const void *object, uint32_t listing)
{
    const struct node *node = object;
    struct node_entry *entry = store_ensure_node_entry(store_of(handler), node->name);
    bool was_doubtful = find_doubtful_pool(entry->node) != NULL;

    store_put_node(store_of(handler), node);
    entry->listing = listing;

    const struct pool *doubtful = find_doubtful_pool(entry->node);
    if (doubtful && !was_doubtful) {
        LOG(LOG_WARN, "labels and capacity disagree", LOG_TEXT("node", node->name),
            LOG_TEXT("resource", doubtful->resource), LOG_NUMBER("capacity", doubtful->capacity),
            LOG_TEXT("read_as", doubtful->phantom ? "phantom" : mode_name(doubtful->mode)));
    }
}

static void remove_node(const struct event_handler *handler, const cJSON *json)
{
    const char *name = json_string(json_object(json, "metadata"), "name");

    if (name) {
        store_remove_node(store_of(handler), name);
    }
}

static void remove_unlisted_nodes(const struct event_handler *handler)
{
    for (struct node_entry *entry = store_of(handler)->nodes, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->listing != handler->listing) {
            store_remove_node(store_of(handler), entry->name);
        }
    }
}

/* Pods */

static const void *decode_pod(const struct event_handler *handler, const cJSON *json,
                              struct error *error)
{
    return pod_decode(json, handler->cache->detail, error);
}

static bool confirm_pod(const struct event_handler *handler, const void *object, uint32_t listing)
{
    struct store *store = store_of(handler);
    const struct pod *pod = object;
    const struct pod_entry *entry = store_find_pod(store, pod->uid);
    bool is_only_offered = entry && !entry->watched;

    return !is_only_offered && store_confirm_pod(store, pod, listing);
}

static void put_pod(const struct event_handler *handler, const void *object, uint32_t listing)
{
    store_put_pod(store_of(handler), object);
    store_confirm_pod(store_of(handler), object, listing);
}

static void remove_pod(const struct event_handler *handler, const cJSON *json)
{
    char key[POD_KEY_BYTES];

    if (pod_key(json, key)) {
        store_remove_pod(store_of(handler), key);
    }
}

static void remove_unlisted_pods(const struct event_handler *handler)
{
    store_remove_unlisted_pods(store_of(handler), handler->listing, handler->list_began_ms);
}

/* The kinds in tables */

static enum object_kind kind_of(const struct event_handler *handler)
{
    return (enum object_kind)(handler->feed - FEED_NAMESPACES);
}

static const void *decode_object(const struct event_handler *handler, const cJSON *json,
                                 struct error *error)
{
    return object_decode(kind_of(handler), json, error);
}

static bool confirm_object(const struct event_handler *handler, const void *object,
                           uint32_t listing)
{
    return store_confirm_object(store_of(handler), kind_of(handler), object, listing);
}

static void put_object(const struct event_handler *handler, const void *object, uint32_t listing)
{
    store_put_object(store_of(handler), kind_of(handler), object, listing);
}

static void remove_object(const struct event_handler *handler, const cJSON *json)
{
    store_remove_object(store_of(handler), kind_of(handler),
                        object_meta_of(kind_of(handler), json));
}

static void remove_unlisted_objects(const struct event_handler *handler)
{
    store_remove_unlisted_objects(store_of(handler), kind_of(handler), handler->listing);
}

/* The device plugin's ConfigMap */

static const void *decode_plugins(const struct event_handler *handler, const cJSON *json,
                                  struct error *error)
{
    (void)handler;
    (void)error;
    return plugin_configs_decode(json);
}

static void put_plugins(const struct event_handler *handler, const void *object, uint32_t listing)
{
    store_of(handler)->plugins_listing = listing;
    store_swap_plugins(store_of(handler), object);
}

static void remove_plugins(const struct event_handler *handler, const cJSON *json)
{
    (void)json;
    store_swap_plugins(store_of(handler), NULL);
}

static void remove_unlisted_plugins(const struct event_handler *handler)
{
    struct store *store = store_of(handler);

    if (store->view.plugins && store->plugins_listing != handler->listing) {
        store_swap_plugins(store, NULL);
    }
}

static const struct handler_type *type_of(const struct event_handler *handler)
{
    static const struct handler_type nodes = {decode_node, confirm_node, put_node, remove_node,
                                              remove_unlisted_nodes};
    static const struct handler_type pods = {decode_pod, confirm_pod, put_pod, remove_pod,
                                             remove_unlisted_pods};
    static const struct handler_type objects = {decode_object, confirm_object, put_object,
                                                remove_object, remove_unlisted_objects};
    static const struct handler_type plugins = {decode_plugins, NULL, put_plugins, remove_plugins,
                                                remove_unlisted_plugins};

    switch (handler->feed) {
    case FEED_NODES:
        return &nodes;
    case FEED_PODS:
        return &pods;
    case FEED_PLUGIN_CONFIG:
        return &plugins;
    default:
        return &objects;
    }
}

/* The sink */

/* NULL for an object that is skipped. */
static const void *decode(struct event_handler *handler, const cJSON *json)
{
    struct error error;
    const void *object = type_of(handler)->decode(handler, json, &error);

    if (!object) {
        uint64_t skipped = ++handler->undecodable;
        bool is_power_of_two = (skipped & (skipped - 1)) == 0;

        LOG(is_power_of_two ? LOG_WARN : LOG_DEBUG, "object skipped", LOG_TEXT("error", error.text),
            LOG_NUMBER("so_far", skipped));
    }
    return object;
}

/* Without a watch, what is outdated is read again once, at the end. */
static void finish_change(const struct event_handler *handler)
{
    bool rereads = handler->cache->is_live && handler->feed != FEED_PODS &&
                   store_is_outdated(store_of(handler));

    cache_unlock(handler->cache);
    if (rereads) {
        cache_reread(handler->cache);
    }
}

static void on_list_begin(void *context)
{
    struct event_handler *handler = context;

    handler->list_began_ms = clock_monotonic_ms();
}

static void on_list_item(void *context, const cJSON *json)
{
    struct event_handler *handler = context;
    const struct handler_type *type = type_of(handler);
    const void *object = decode(handler, json);

    if (!object) {
        return;
    }
    cache_lock(handler->cache);
    bool is_done = type->confirm && type->confirm(handler, object, handler->listing);

    /* Nobody reads the store before the first list ends, and staging all of it would double it. */
    if (!is_done && !handler->has_listed) {
        type->put(handler, object, handler->listing);
        is_done = true;
    }
    cache_unlock(handler->cache);
    if (is_done) {
        counted_release(object);
    } else {
        buffer_append(&handler->staged, (const void *)&object, sizeof object);
    }
}

static void on_list_end(void *context, bool complete)
{
    struct event_handler *handler = context;
    const void **objects = (const void **)handler->staged.data;
    size_t count = handler->staged.length / sizeof *objects;

    if (complete) {
        cache_lock(handler->cache);
        for (size_t i = 0; i < count; i++) {
            type_of(handler)->put(handler, objects[i], handler->listing);
        }
        type_of(handler)->remove_unlisted(handler);
        handler->has_listed = true;
        finish_change(handler);
    }
    for (size_t i = 0; i < count; i++) {
        counted_release(objects[i]);
    }
    buffer_free(&handler->staged);
    handler->listing++;
}

static void on_remove(void *context, const cJSON *json)
{
    const struct event_handler *handler = context;

    cache_lock(handler->cache);
    type_of(handler)->remove(handler, json);
    finish_change(handler);
}

static void on_put(void *context, const cJSON *json)
{
    struct event_handler *handler = context;
    const void *object = decode(handler, json);

    /* A list would leave the object out, so an earlier state of it must not stay. */
    if (!object) {
        on_remove(handler, json);
        return;
    }
    cache_lock(handler->cache);
    type_of(handler)->put(handler, object, 0);
    finish_change(handler);
    counted_release(object);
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
