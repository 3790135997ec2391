/* The three ways to fill the cache: watching, listing once, and reading dumps. */
#include "base/http_status.h"
#include "base/json.h"
#include "base/log.h"
#include "cache_state.h"
#include "decode/dump.h"
#include "store_order.h"
#include "versions.h"

struct collections {
    struct kube_collection items[FEED_COUNT];
    enum cache_feed count;
    struct buffer plugin_path;
    struct buffer plugin_selector;
};

static const struct {
    const char *kind;
    const char *name;
    const char *path;
} feeds[FEED_PLUGIN_CONFIG] = {
    [FEED_NODES] = {"Node", "nodes", "/api/v1/nodes"},
    [FEED_PODS] = {"Pod", "pods", "/api/v1/pods"},
    [FEED_NAMESPACES] = {"Namespace", "namespaces", "/api/v1/namespaces"},
    [FEED_JOBS] = {"Job", "jobs", "/apis/batch/v1/jobs"},
    [FEED_VOLUME_CLAIMS] = {"PersistentVolumeClaim", "persistentvolumeclaims",
                            "/api/v1/persistentvolumeclaims"},
    [FEED_VOLUMES] = {"PersistentVolume", "persistentvolumes", "/api/v1/persistentvolumes"},
    [FEED_RESOURCE_SLICES] = {"ResourceSlice", "resourceslices", DRA_GROUP},
    [FEED_DEVICE_CLASSES] = {"DeviceClass", "deviceclasses", DRA_GROUP},
    [FEED_TAINT_RULES] = {"DeviceTaintRule", "devicetaintrules", DRA_GROUP},
    [FEED_RESOURCE_CLAIMS] = {"ResourceClaim", "resourceclaims", DRA_GROUP},
    [FEED_CLAIM_TEMPLATES] = {"ResourceClaimTemplate", "resourceclaimtemplates", DRA_GROUP},
    [FEED_WORKLOADS] = {"Workload", "workloads", KUEUE_GROUP},
    [FEED_RESOURCE_FLAVORS] = {"ResourceFlavor", "resourceflavors", KUEUE_GROUP},
    [FEED_LOCAL_QUEUES] = {"LocalQueue", "localqueues", KUEUE_GROUP},
    [FEED_CLUSTER_QUEUES] = {"ClusterQueue", "clusterqueues", KUEUE_GROUP},
    [FEED_BUDGETS] = {"PodDisruptionBudget", "poddisruptionbudgets",
                      "/apis/policy/v1/poddisruptionbudgets"},
    [FEED_DEPLOYMENTS] = {"Deployment", "deployments", "/apis/apps/v1/deployments"},
    [FEED_SERVICES] = {"Service", "services", "/api/v1/services"},
};

const char *const dra_versions[] = {"v1", "v1beta2", "v1beta1", NULL};
static const char *const taint_rule_versions[] = {"v1", "v1beta2", "v1alpha3", NULL};
const char *const kueue_versions[] = {"v1beta2", "v1beta1", NULL};

const char *cache_feed_resource(enum cache_feed feed)
{
    return feed == FEED_PLUGIN_CONFIG ? "configmaps" : feeds[feed].name;
}

void cache_add_deployments(struct cache *cache)
{
    cache->has_deployments = true;
}

bool cache_has_feed(const struct cache *cache, enum cache_feed feed)
{
    if (feed == FEED_BUDGETS) {
        return cache->is_live && cache->detail != DETAIL_FULL;
    }
    return cache->has_deployments || (feed != FEED_DEPLOYMENTS && feed != FEED_SERVICES);
}

static void describe_collections(struct collections *all, const struct cache *cache)
{
    const struct config *config = cache->config;
    size_t limit = (size_t)config->limits.object_bytes;

    *all = (struct collections){
        .count = *config->plugin_config_map ? FEED_COUNT : FEED_PLUGIN_CONFIG,
    };
    buffer_puts(&all->plugin_path, "/api/v1/namespaces/");
    kube_url_escape(&all->plugin_path, config->plugin_namespace);
    buffer_puts(&all->plugin_path, "/configmaps");
    buffer_printf(&all->plugin_selector, "metadata.name=%s", config->plugin_config_map);

    for (enum cache_feed feed = 0; feed < FEED_PLUGIN_CONFIG; feed++) {
        all->items[feed] = (struct kube_collection){
            feeds[feed].name,
            feeds[feed].path,
            .object_limit = limit,
            .optional = feed > FEED_PODS,
            .unread = unread_in_objects,
            .versions = same_text(feeds[feed].path, DRA_GROUP) ? dra_versions : NULL};
    }
    for (enum cache_feed feed = FEED_WORKLOADS; feed <= FEED_CLUSTER_QUEUES; feed++) {
        all->items[feed].versions = kueue_versions;
    }
    all->items[FEED_WORKLOADS].is_perishable = true;
    all->items[FEED_TAINT_RULES].versions = taint_rule_versions;
    all->items[FEED_DEPLOYMENTS].unread = unread_in_deployments;
    all->items[FEED_NODES].unread = unread_in_nodes;
    all->items[FEED_PODS].unread =
        cache->detail == DETAIL_FULL ? unread_in_any_pod : unread_in_pods;
    all->items[FEED_PODS].field_selector = POD_FIELD_SELECTOR;
    all->items[FEED_PODS].marker = ALLOCATION_POLICY_VARIABLE;
    all->items[FEED_PODS].unread_if_marked = unread_in_any_pod;
    all->items[FEED_PLUGIN_CONFIG] = (struct kube_collection){
        "device plugin ConfigMap", buffer_text(&all->plugin_path),
        buffer_text(&all->plugin_selector), .object_limit = limit, .optional = true};
}

static void free_collections(struct collections *all)
{
    buffer_free(&all->plugin_path);
    buffer_free(&all->plugin_selector);
}

bool cache_watch(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct collections all;
    bool started = true;

    describe_collections(&all, cache);
    cache->client = client;
    cache->is_live = true;
    cache->store->has_watch = true;
    cache->has_clock = true;
    for (enum cache_feed feed = 0; started && feed < all.count; feed++) {
        struct event_handler *handler = &cache->handlers[feed];
        struct kube_sink sink = event_handler_sink(handler);

        if (cache_has_feed(cache, feed)) {
            handler->informer = informer_start(client, &all.items[feed], &sink, error);
            started = handler->informer != NULL;
        }
    }
    free_collections(&all);
    return started;
}

struct kube_client *cache_client(const struct cache *cache)
{
    return cache->client;
}

/* The objects may have come in any order, so all is read again in the light of DRA's. No webhook is
 * waiting, so the mix can take all the time that it needs. */
static void finish_reading(struct cache *cache)
{
    store_sort_nodes(cache->store);
    for (enum object_kind kind = KIND_RESOURCE_SLICE; kind <= KIND_CLAIM_TEMPLATE; kind++) {
        if (cache->store->view.objects[kind]->count > 0) {
            store_swap_config(cache->store, cache->config);
            break;
        }
    }
    while (store_reread_some(cache->store)) {
    }
    store_sort_pods(cache->store);
    do {
        store_update_mix(cache->store);
    } while (cache->store->shapes.changed);
}

bool cache_list(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct collections all;
    bool listed = true;

    describe_collections(&all, cache);
    for (enum cache_feed feed = 0; listed && feed < all.count; feed++) {
        const struct kube_collection *collection = &all.items[feed];
        struct kube_sink sink = event_handler_sink(&cache->handlers[feed]);

        if (!cache_has_feed(cache, feed) ||
            kube_list(client, collection, &sink, error) == HTTP_OK) {
            continue;
        }
        /* The other kinds matter to few pods, and commands say what they left unevaluated. */
        if (feed == FEED_PLUGIN_CONFIG) {
            LOG(LOG_WARN, "going on without the device plugin ConfigMap",
                LOG_TEXT("error", error->text));
        }
        listed = collection->optional;
    }
    free_collections(&all);
    finish_reading(cache);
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

static void put_if_newest(struct dump_reading *reading, enum cache_feed feed,
                          const struct dump_item *item)
{
    const struct kube_sink sink = event_handler_sink(&reading->cache->handlers[feed]);
    const struct version_order order = versions_note(&reading->versions, item);

    if (feed == FEED_PODS && order.replaced_uid) {
        store_remove_pod(reading->cache->store, order.replaced_uid);
    }
    if (!order.is_stale) {
        sink.put(sink.context, item->object);
    }
}

static bool take_dump_item(void *context, const struct dump_item *item, struct error *error)
{
    struct dump_reading *reading = context;
    const struct dump_hook *hook = &reading->cache->dump_hook;
    enum cache_feed feed = 0;

    while (feed < FEED_PLUGIN_CONFIG && (strcasecmp(item->kind, feeds[feed].kind) != 0 ||
                                         !cache_has_feed(reading->cache, feed))) {
        feed++;
    }
    if (feed == FEED_PLUGIN_CONFIG && !is_plugin_config_map(reading->cache->config, item)) {
        return !hook->visit || hook->visit(hook->context, item, error);
    }
    put_if_newest(reading, feed, item);
    return true;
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
    finish_reading(cache);
    cache->synced = snapshot_node_count(&cache->store->view) > 0;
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
    store_update_mix(cache_lock(cache));
    cache->synced = true;
    cache_unlock(cache);
    return true;
}
