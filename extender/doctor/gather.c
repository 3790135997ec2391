/* Reads each topic by itself, so that one that is out of reach leaves a gap and no more. */
#include <time.h>

#include "base/http_status.h"
#include "cache/cache.h"
#include "decode/decode.h"
#include "decode/dump.h"
#include "kube/informer.h"
#include "kube/provisioning.h"
#include "setup.h"

enum {
    REPLY_LIMIT_BYTES = 64 * 1024 * 1024,
    MOST_EVENT_LISTS = 5,
};

static const struct {
    const char *kind;
    const char *resource;
    const char *scope; /* where the right to list it is needed */
} topics[TOPIC_COUNT] = {
    [TOPIC_NODES] = {"Node", "nodes", ""},
    [TOPIC_PODS] = {"Pod", "pods", " in all namespaces"},
    [TOPIC_PLUGIN_CONFIG] = {"ConfigMap", "configmaps", " in the device plugin's namespace"},
    [TOPIC_INSTALLED_CONFIGS] = {"ConfigMap", "configmaps",
                                 " in slicewise's namespace, and name that with -n"},
    [TOPIC_DEPLOYMENTS] = {"Deployment", "deployments",
                           " in slicewise's namespace, and name that with -n"},
    [TOPIC_RESOURCE_SLICES] = {"ResourceSlice", "resourceslices", ""},
    [TOPIC_DEVICE_CLASSES] = {"DeviceClass", "deviceclasses", ""},
    [TOPIC_RESOURCE_CLAIMS] = {"ResourceClaim", "resourceclaims", " in all namespaces"},
    [TOPIC_WORKLOADS] = {"Workload", "workloads", " in all namespaces"},
    [TOPIC_RESOURCE_FLAVORS] = {"ResourceFlavor", "resourceflavors", ""},
    [TOPIC_LOCAL_QUEUES] = {"LocalQueue", "localqueues", " in all namespaces"},
    [TOPIC_CLUSTER_QUEUES] = {"ClusterQueue", "clusterqueues", ""},
    [TOPIC_AUTOSCALER_STATUS] = {"ConfigMap", "configmaps", " in kube-system"},
    [TOPIC_LEASES] = {"Lease", "leases", " in slicewise's namespace"},
};

/* Configs */

static void adopt_installed_config(struct facts *facts)
{
    const struct sighting *installed = facts->installed_configs;
    struct buffer problems = {0};

    if (facts->request->config_is_given || !installed) {
        return;
    }
    const struct config *config =
        config_parse(installed->where, span_of(installed->what), &problems);
    if (config) {
        store_set_config(facts->store, config);
        config_release(facts->config);
        facts->config = config;
    }
    buffer_free(&problems);
}

static void adopt_plugin_config(struct facts *facts)
{
    const struct config *config = facts->config;
    const char *name =
        arena_printf(facts->arena, "%s/%s", config->plugin_namespace, config->plugin_config_map);
    struct error ignored;

    for (const struct sighting *map = facts->config_maps; map; map = map->next) {
        if (same_text(map->where, name) || same_text(map->where, config->plugin_config_map)) {
            const cJSON *json = json_parse(facts->arena, span_of(map->what), &ignored);
            const struct plugin_configs *plugins = plugin_configs_decode(json);

            store_set_plugins(facts->store, plugins);
            counted_release(plugins);
            return;
        }
    }
}

static void read_setups(struct facts *facts)
{
    const struct yaml_file *given = facts->request->scheduler_file;
    struct error error;

    if (given) {
        facts->setups = ARENA_NEW(facts->arena, struct setup, 1);
        if (facts->setups) {
            facts->setups->file = *given;
        }
        return;
    }
    for (const struct sighting *text = facts->scheduler_texts; text; text = text->next) {
        struct setup *setup = ARENA_NEW(facts->arena, struct setup, 1);

        if (!setup) {
            return;
        }
        if (!yaml_file_read(facts->arena, text->where, span_of(text->what), &setup->file, &error)) {
            setup->file = (struct yaml_file){.name = text->where};
            setup->fault = arena_strdup(facts->arena, error.text);
        }
        setup->is_installed = true;
        LL_APPEND(facts->setups, setup);
    }
}

/* Snapshots */

static bool take_dump_item(void *context, const struct dump_item *item, struct error *error)
{
    struct facts *facts = context;

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (strcasecmp(item->kind, topics[topic].kind) == 0) {
            facts->gaps[topic] = (struct gap){0};
        }
    }
    (void)error;
    facts_take(facts, item->kind, item->object);
    return true;
}

static struct gap snapshot_gap(struct facts *facts, const char *what, enum topic topic)
{
    return (struct gap){
        arena_printf(facts->arena, "the snapshot has no %s", what),
        arena_printf(facts->arena,
                     "run on the cluster, or add a --snapshot of: kubectl get %s -A -o json",
                     topics[topic].resource),
    };
}

static bool read_snapshots(struct facts *facts, struct error *error)
{
    const struct names *paths = &facts->request->snapshots;
    size_t limit = (size_t)facts->request->config->limits.snapshot_bytes;

    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        facts->gaps[topic] = snapshot_gap(facts, topics[topic].resource, topic);
    }
    for (size_t i = 0; i < paths->count; i++) {
        if (!dump_read(paths->items[i], limit, take_dump_item, facts, error)) {
            return false;
        }
    }
    /* Some ConfigMaps in a snapshot do not show that others are absent from the cluster. */
    facts->gaps[TOPIC_PLUGIN_CONFIG] =
        snapshot_gap(facts, "ConfigMap of the device plugin", TOPIC_PLUGIN_CONFIG);
    facts->gaps[TOPIC_AUTOSCALER_STATUS] =
        (struct gap){"the snapshot shows no autoscaler, but a managed one runs out of sight",
                     "run on the cluster"};
    adopt_installed_config(facts);
    return !facts->gaps[TOPIC_NODES].reason ||
           FAIL(error, "%s%s: no nodes found; save a snapshot with: " FULL_SNAPSHOT,
                dump_name(paths->items[0]), paths->count > 1 ? " and the other files" : "");
}

/* The API server */

struct listing {
    struct facts *facts;
    enum topic topic;
};

static void take_listed(void *context, const cJSON *object)
{
    const struct listing *listing = context;

    facts_take(listing->facts, topics[listing->topic].kind, object);
}

static bool take_selected(void *context, const struct dump_item *item, struct error *error)
{
    (void)error;
    take_listed(context, item->object);
    return true;
}

static void leave_gap(struct facts *facts, enum topic topic, int status, const struct error *error)
{
    const char *resource = topics[topic].resource;
    struct gap *gap = &facts->gaps[topic];

    if (status == HTTP_FORBIDDEN) {
        gap->reason = arena_printf(facts->arena, "you may not list %s", resource);
        gap->enable =
            arena_printf(facts->arena, "get the right to list %s%s", resource, topics[topic].scope);
    } else {
        gap->reason = arena_strdup(facts->arena, error->text);
        gap->enable = "run again once the API server can answer that";
    }
}

/* Returns false if the server has no such collection, which leaves no gap. */
static bool list(struct facts *facts, enum topic topic, const char *path, const char *selector)
{
    struct listing listing = {facts, topic};
    struct kube_sink sink = {.context = &listing, .list_item = take_listed};
    struct kube_collection collection = {topics[topic].resource, path, selector,
                                         .object_limit =
                                             (size_t)facts->config->limits.object_bytes};
    struct error error;

    collection.versions = same_text(path, DRA_GROUP)     ? dra_versions
                          : same_text(path, KUEUE_GROUP) ? kueue_versions
                                                         : NULL;
    int status = kube_list(facts->request->client, &collection, &sink, &error);
    bool is_absent = status == HTTP_NOT_FOUND && collection.versions;
    if (status != HTTP_OK && !is_absent) {
        leave_gap(facts, topic, status, &error);
    }
    return !is_absent;
}

static const char *collection_path(struct facts *facts, const char *root,
                                   const char *namespace_name, const char *rest)
{
    struct buffer path = {0};

    buffer_puts(&path, root);
    if (namespace_name) {
        buffer_puts(&path, "/namespaces/");
        kube_url_escape(&path, namespace_name);
    }
    const char *whole = arena_printf(facts->arena, "%s/%s", buffer_text(&path), rest);
    buffer_free(&path);
    return whole;
}

/* They are few, and come in one reply. */
static void list_installed(struct facts *facts, enum topic topic, const char *root)
{
    const char *collection =
        collection_path(facts, root, facts->request->namespace_name, topics[topic].resource);
    struct kube_request request = {.path = arena_printf(facts->arena,
                                                        "%s?labelSelector=app.kubernetes.io%%2Fname"
                                                        "%%20in%%20(slicewise,slicewise-admission)",
                                                        collection)};
    struct listing listing = {facts, topic};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};
    struct error error;

    int status = kube_send(facts->request->client, &request, &reply, &error);
    if (status != HTTP_OK ||
        !dump_parse(collection, buffer_span(&reply), take_selected, &listing, &error)) {
        leave_gap(facts, topic, status, &error);
    }
    buffer_free(&reply);
}

static void list_config_map(struct facts *facts, enum topic topic, const char *namespace_name,
                            const char *name)
{
    list(facts, topic, collection_path(facts, "/api/v1", namespace_name, "configmaps"),
         arena_printf(facts->arena, "metadata.name=%s", name));
}

/* Only discovery tells: a list is forbidden to those without the right, whether served or not. */
static void list_dra_objects(struct facts *facts)
{
    struct kube_request request = {.path = DRA_GROUP};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};
    struct error error;

    facts->serves_dra =
        kube_send(facts->request->client, &request, &reply, &error) != HTTP_NOT_FOUND &&
        list(facts, TOPIC_RESOURCE_SLICES, DRA_GROUP, NULL);
    buffer_free(&reply);
    if (facts->serves_dra) {
        list(facts, TOPIC_DEVICE_CLASSES, DRA_GROUP, NULL);
        list(facts, TOPIC_RESOURCE_CLAIMS, DRA_GROUP, NULL);
    }
}

static bool read_version(struct facts *facts, struct error *error)
{
    struct kube_request request = {.path = "/version"};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};
    int status = kube_send(facts->request->client, &request, &reply, error);

    if (status == HTTP_OK) {
        const cJSON *version = json_parse(facts->arena, buffer_span(&reply), error);
        facts->api_version = json_string(version, "gitVersion");
    }
    buffer_free(&reply);
    return (status != 0 && status != HTTP_UNAUTHORIZED) ||
           FAIL(error, "cannot use the API server: %s", error->text);
}

static bool read_cluster(struct facts *facts, struct error *error)
{
    if (!read_version(facts, error)) {
        return false;
    }
    list_installed(facts, TOPIC_INSTALLED_CONFIGS, "/api/v1");
    list_installed(facts, TOPIC_DEPLOYMENTS, "/apis/apps/v1");
    adopt_installed_config(facts);

    const struct config *config = facts->config;
    if (*config->plugin_config_map) {
        list_config_map(facts, TOPIC_PLUGIN_CONFIG, config->plugin_namespace,
                        config->plugin_config_map);
    }
    list_config_map(facts, TOPIC_AUTOSCALER_STATUS, "kube-system", "cluster-autoscaler-status");
    list_dra_objects(facts);
    for (enum topic topic = TOPIC_WORKLOADS; topic <= TOPIC_CLUSTER_QUEUES; topic++) {
        list(facts, topic, KUEUE_GROUP, NULL);
    }
    list(facts, TOPIC_NODES, "/api/v1/nodes", NULL);
    list(facts, TOPIC_PODS, "/api/v1/pods", POD_FIELD_SELECTOR);
    return true;
}

static void read_lease(struct facts *facts, struct setup *setup)
{
    const struct yaml_node *election = yaml_member(setup->file.root, "leaderElection");
    const char *name = text_or(election, "resourceName", NULL);
    const char *namespace_name = text_or(election, "resourceNamespace", "kube-system");

    if (!name || !is_set(election, "leaderElect")) {
        return;
    }
    setup->lease = arena_printf(facts->arena, "%s/%s", namespace_name, name);
    if (facts->request->client) {
        list(facts, TOPIC_LEASES,
             collection_path(facts, "/apis/coordination.k8s.io/v1", namespace_name, "leases"),
             arena_printf(facts->arena, "metadata.name=%s", name));
    } else {
        facts->gaps[TOPIC_LEASES] =
            (struct gap){"a snapshot does not show whether kube-scheduler renews its lease",
                         "run on the cluster"};
    }
}

static void list_pods(struct facts *facts)
{
    struct pod_list all = snapshot_pods(facts->cluster);

    FOR_EACH_POD(info, all) {
        if (info->pod && !info->pod->is_stand_in) {
            pod_list_add(&facts->pods, info);
        }
    }
    pod_list_free(&all);
}

static void list_provisioning(struct facts *facts)
{
    struct kube_client *client = facts->request->client;
    size_t lists = 0;

    device_plugins_list(&facts->provisioning, client);
    FOR_EACH_POD(info, facts->cluster->waiting) {
        if (info->request->gpu_count > 0 && lists++ < MOST_EVENT_LISTS) {
            scale_ups_list(&facts->provisioning, client, info->pod->namespace_name, info->pod->uid);
        }
    }
}

bool facts_gather(struct facts *facts, struct error *error)
{
    facts->config = config_retain(facts->request->config);
    facts->store = store_new(facts->config, true);
    facts->cluster = store_view(facts->store);
    if (!(facts->request->client ? read_cluster(facts, error) : read_snapshots(facts, error))) {
        return false;
    }
    facts->now = facts->request->client ? time(NULL) : facts->cluster->now;
    store_set_config(facts->store, facts->config); /* A snapshot may have claims after pods. */
    adopt_plugin_config(facts);
    list_pods(facts);
    if (facts->request->client && !cluster_offers_gpus(facts->cluster)) {
        list_provisioning(facts);
    }
    read_setups(facts);
    facts->gaps[TOPIC_LEASES] = (struct gap){0};
    for (struct setup *setup = facts->setups; setup; setup = setup->next) {
        read_lease(facts, setup);
    }
    return true;
}

void facts_release(struct facts *facts)
{
    pod_list_free(&facts->pods);
    provisioning_free(&facts->provisioning);
    store_free(facts->store);
    config_release(facts->config);
}
