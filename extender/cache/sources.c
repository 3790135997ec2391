/* The three ways to fill the cache: watching, listing once, and reading dumps. */
#include "base/http_status.h"
#include "base/json.h"
#include "base/log.h"
#include "cache_state.h"
#include "decode/dump.h"
#include "versions.h"

struct collections {
    struct kube_collection items[FEED_COUNT];
    enum cache_feed count;
    struct buffer plugin_path;
    struct buffer plugin_selector;
};

static bool describe_collections(struct collections *all, const struct config *config,
                                 struct error *error)
{
    size_t limit = (size_t)config->limits.object_bytes;

    *all = (struct collections){
        .count = *config->plugin_config_map ? FEED_COUNT : FEED_PLUGIN_CONFIG,
    };
    buffer_puts(&all->plugin_path, "/api/v1/namespaces/");
    kube_url_escape(&all->plugin_path, config->plugin_namespace);
    buffer_puts(&all->plugin_path, "/configmaps");
    buffer_printf(&all->plugin_selector, "metadata.name=%s", config->plugin_config_map);

    all->items[FEED_NODES] = (struct kube_collection){
        "nodes", "/api/v1/nodes", .object_limit = limit, .unread = unread_in_nodes};
    all->items[FEED_PODS] =
        (struct kube_collection){"pods", "/api/v1/pods", POD_FIELD_SELECTOR, .object_limit = limit,
                                 .unread = unread_in_pods};
    all->items[FEED_PODS].marker = ALLOCATION_POLICY_VARIABLE;
    all->items[FEED_PODS].unread_if_marked = unread_in_plugin_pods;
    all->items[FEED_NAMESPACES] = (struct kube_collection){"namespaces", "/api/v1/namespaces",
                                                           .object_limit = limit, .optional = true};
    all->items[FEED_JOBS] =
        (struct kube_collection){"jobs", "/apis/batch/v1/jobs", .object_limit = limit,
                                 .optional = true, .unread = unread_in_jobs};
    all->items[FEED_PLUGIN_CONFIG] = (struct kube_collection){
        "device plugin ConfigMap", buffer_text(&all->plugin_path),
        buffer_text(&all->plugin_selector), .object_limit = limit, .optional = true};
    return (!all->plugin_path.failed && !all->plugin_selector.failed) ||
           FAIL(error, "out of memory");
}

static void free_collections(struct collections *all)
{
    buffer_free(&all->plugin_path);
    buffer_free(&all->plugin_selector);
}

bool cache_watch(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct collections all;
    bool started = describe_collections(&all, cache->config, error);

    cache->is_live = true;
    cache->store->has_watch = true;
    cache->has_clock = true;
    for (enum cache_feed feed = 0; started && feed < all.count; feed++) {
        struct event_handler *handler = &cache->handlers[feed];
        struct kube_sink sink = event_handler_sink(handler);

        handler->informer = informer_start(client, &all.items[feed], &sink, error);
        started = handler->informer != NULL;
    }
    free_collections(&all);
    return started;
}

bool cache_list(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct collections all;
    bool listed = describe_collections(&all, cache->config, error);

    for (enum cache_feed feed = 0; listed && feed < all.count; feed++) {
        const struct kube_collection *collection = &all.items[feed];
        struct kube_sink sink = event_handler_sink(&cache->handlers[feed]);

        if (kube_list(client, collection, &sink, error) == HTTP_OK) {
            continue;
        }
        /* Namespaces and Jobs matter to few pods, and only to the order of the nodes. */
        if (feed == FEED_PLUGIN_CONFIG) {
            LOG(LOG_WARN, "going on without the device plugin ConfigMap",
                LOG_TEXT("error", error->text));
        }
        listed = collection->optional;
    }
    free_collections(&all);
    cache->has_clock = true;
    cache->synced = listed;
    return listed;
}

static bool is_plugin_config_map(const struct config *config, const struct dump_item *item)
{
    const cJSON *metadata = json_object(item->object, "metadata");
    const char *namespace_name = json_string(metadata, "namespace");

    return same_text(item->kind, "ConfigMap") &&
           json_string_is(metadata, "name", config->plugin_config_map) &&
           (!namespace_name || same_text(namespace_name, config->plugin_namespace));
}

struct dump_reading {
    struct cache *cache;
    struct versions versions;
};

static bool put_if_newest(struct dump_reading *reading, enum cache_feed feed,
                          const struct dump_item *item)
{
    struct kube_sink sink = event_handler_sink(&reading->cache->handlers[feed]);
    struct version_order order;

    if (!versions_note(&reading->versions, item, &order)) {
        return false;
    }
    if (feed == FEED_PODS && order.replaced_uid) {
        store_remove_pod(reading->cache->store, order.replaced_uid);
    }
    return order.is_stale || sink.put(sink.context, item->object);
}

static bool take_dump_item(void *context, const struct dump_item *item, struct error *error)
{
    struct dump_reading *reading = context;
    enum cache_feed feed = FEED_PLUGIN_CONFIG;

    if (strcasecmp(item->kind, "Node") == 0) {
        feed = FEED_NODES;
    } else if (strcasecmp(item->kind, "Pod") == 0) {
        feed = FEED_PODS;
    } else if (strcasecmp(item->kind, "Namespace") == 0) {
        feed = FEED_NAMESPACES;
    } else if (strcasecmp(item->kind, "Job") == 0) {
        feed = FEED_JOBS;
    } else if (!is_plugin_config_map(reading->cache->config, item)) {
        const struct dump_hook *hook = &reading->cache->dump_hook;
        return !hook->visit || hook->visit(hook->context, item, error);
    }
    return put_if_newest(reading, feed, item) ||
           FAIL(error, "%s:%zu: out of memory", item->path, item->line);
}

void cache_set_dump_hook(struct cache *cache, struct dump_hook hook)
{
    cache->dump_hook = hook;
}

bool cache_read_dumps(struct cache *cache, const struct names *paths, struct error *error)
{
    size_t limit = (size_t)cache->config->limits.snapshot_bytes;
    struct dump_reading reading = {.cache = cache};
    bool read = true;

    for (size_t i = 0; read && i < paths->count; i++) {
        read = dump_read(paths->items[i], limit, take_dump_item, &reading, error);
    }
    versions_free(&reading.versions);
    if (!read) {
        return false;
    }
    cache->synced = store_next_node(cache->store->nodes) != NULL;
    return cache->synced ||
           FAIL(error, "%s%s: no nodes found; save a snapshot with: " DUMP_COMMAND,
                dump_name(paths->items[0]), paths->count > 1 ? " and the other files" : "");
}

struct informer_status cache_feed_status(struct cache *cache, enum cache_feed feed)
{
    const struct event_handler *handler = &cache->handlers[feed];
    struct informer_status status =
        handler->informer ? informer_status(handler->informer) : (struct informer_status){0};

    status.skipped += handler->undecodable;
    return status;
}

/* Reads back what an earlier process knew, before any webhook is answered. */
static void finish_first_sync(struct cache *cache)
{
    struct store *store = cache_lock(cache);

    if (!cache->synced) {
        store_restore_reservations(store);
        unschedulable_restore(&cache->unschedulable, store, store->now_ms);
        cache->synced = true;
    }
    cache_unlock(cache);
}

bool cache_is_synced(struct cache *cache)
{
    if (cache->synced) {
        return true;
    }
    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        const struct informer_status status = cache_feed_status(cache, feed);
        bool is_optional = feed != FEED_NODES && feed != FEED_PODS;

        if (is_optional ? cache->handlers[feed].informer && !status.tried : !status.synced) {
            return false;
        }
    }
    finish_first_sync(cache);
    return true;
}
