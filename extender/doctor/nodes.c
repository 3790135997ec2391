/* Do each node's labels, capacity and device plugin config tell one story? */
#include "check.h"
#include "policy/gpu/foreign.h"
#include "policy/gpu/mig.h"
#include "policy/model/release.h"
#include "policy/schedule/rejections.h"

static const char *restart(struct check *check, const struct facts *facts, const char *app)
{
    return say(check, "kubectl delete pod -n %s -l app=%s --field-selector spec.nodeName=NODE",
               facts->config->plugin_namespace, app);
}

static const char *restart_plugin(struct check *check, const struct facts *facts)
{
    return restart(check, facts, "nvidia-device-plugin-daemonset");
}

static const char *label(const struct node_info *node, const char *key)
{
    return labels_get(&node->object->labels, key);
}

/* The length of the name by which labels and the plugin's config know a resource. */
static size_t base_length(const char *resource)
{
    return strlen(resource) - (text_ends_with(resource, SHARED_SUFFIX) ? strlen(SHARED_SUFFIX) : 0);
}

static const char *pool_label(struct check *check, const struct node_info *node,
                              const struct pool *pool, const char *attribute)
{
    int length = (int)base_length(pool->resource);
    const char *value = label(node, say(check, "%.*s.%s", length, pool->resource, attribute));

    return value ? value : "none";
}

static const char *who_avoids(const struct pool *pool)
{
    if (pool->mode == MODE_UNKNOWN) {
        return ", so pods that state any need avoid it";
    }
    return pool->device_memory == 0 ? ", so pods that state gpu-memory avoid it" : "";
}

static void examine_pool(struct check *check, const struct facts *facts,
                         const struct node_info *node, const struct pool *pool)
{
    const char *name = node->object->name;

    if (pool->phantom && pool->allocatable == 0) {
        return; /* The kubelet drops it after five minutes. */
    }
    if (pool->has_earlier_pods) {
        add_warning(check, refusal_code(REFUSAL_SHARING_CHANGED), name,
                    say(check,
                        "pods from before a change to the sharing of %s still run, and the kubelet "
                        "gives their cards out again, so pods with stated needs wait",
                        pool->resource),
                    "restart the GPU pods that predate the change: slicewise status NODE lists the "
                    "node's pods");
    }
    if (pool->phantom) {
        add_error(check, "phantom_devices", name,
                  say(check,
                      "%s is advertised, but by the node's labels no card is left to provide it",
                      pool->resource),
                  say(check, "restart the device plugin, and the kubelet if that is not enough: %s",
                      restart_plugin(check, facts)));
    } else if (pool->mode == MODE_UNKNOWN && !pool->inconsistent) {
        add_warning(check, "unknown_mode", name,
                    say(check,
                        "no label says whether %s is whole, MIG or shared, so pods that need a "
                        "certain mode avoid it",
                        pool->resource),
                    say(check,
                        "add a nodeRules entry to the config, or restart GPU Feature Discovery: %s",
                        restart(check, facts, "gpu-feature-discovery")));
    } else if (pool->inconsistent) {
        add_warning(
            check, "labels_disagree", name,
            say(check,
                "%s has capacity %d, which the labels (count %s, replicas %s) do not explain%s",
                pool->resource, pool->capacity, pool_label(check, node, pool, "count"),
                pool_label(check, node, pool, "replicas"), who_avoids(pool)),
            say(check,
                "if the node has cards of several models, add a nodeRules entry with their mode, "
                "the smallest deviceMemory and any replicas; otherwise refresh the labels: %s",
                restart(check, facts, "gpu-feature-discovery")));
    } else if (pool->is_vgpu && pool->unit_share == 1.0 / pool->replicas) {
        add_warning(check, "unknown_vgpu", name,
                    say(check,
                        "%s is a vGPU of an unknown share of its card, so pods that accept only "
                        "whole avoid it",
                        pool->resource),
                    "add a nodeRules entry with its cardFraction, or with mode: whole if it has "
                    "all of the card");
    }
    if (!pool->phantom && pool->allocatable < pool->capacity) {
        add_warning(
            check, "unhealthy_devices", name,
            say(check, "only %d of %d %s are allocatable", pool->allocatable, pool->capacity,
                pool->resource),
            say(check,
                "%slook for Xid errors in the node's dmesg, then restart the device plugin: %s",
                pool->allocatable == 0 ? "see whether the device plugin runs; if it does, " : "",
                restart_plugin(check, facts)));
    }
}

static void examine_state(struct check *check, const struct facts *facts,
                          const struct node_info *node)
{
    const char *name = node->object->name;
    const char *operator_namespace = facts->config->plugin_namespace;

    if (foreign_system_of(node) == FOREIGN_MACHINES) {
        return;
    }
    if (node->refusal == REFUSAL_MIG_INVALID) {
        add_error(
            check, "mig_invalid", name,
            "the single MIG strategy needs one profile on every card, so the plugin cannot start",
            "kubectl label node NODE --overwrite " NVIDIA_PREFIX
            "mig.config=all-PROFILE, or set the ClusterPolicy's mig.strategy to mixed");
    } else if (node->refusal != REFUSAL_NONE) {
        add_warning(check, "node_on_hold", name,
                    say(check, "GPU pods are refused with \"%s\"", refusal_text(node->refusal)),
                    say(check,
                        "if it lasts, see what the Operator is stuck on: kubectl get pods -n %s "
                        "--field-selector spec.nodeName=NODE",
                        operator_namespace));
    } else if (node->pool_count == 0 && label(node, NVIDIA_GPU ".count")) {
        add_warning(check, "no_capacity", name, "the labels show GPUs, but none is advertised",
                    say(check, "read the device plugin's log, then restart it: %s",
                        restart_plugin(check, facts)));
    }
    if (node->mig_failed) {
        add_warning(
            check, "mig_failed", name, "the last MIG repartitioning failed",
            say(check,
                "read kubectl logs -n %s -l app=nvidia-mig-manager, end the GPU pods "
                "on the node, and then have the manager try again: kubectl delete pod -n %s "
                "-l app=nvidia-mig-manager --field-selector spec.nodeName=NODE",
                operator_namespace, operator_namespace));
    }
}

static const char *rejection_remedy(struct check *check, const struct facts *facts,
                                    enum rejection_cause cause)
{
    switch (cause) {
    case REJECTED_FOR_DEVICE:
        return say(check,
                   "read the kubelet's log on the node; for a lost GPU look for Xid errors "
                   "in dmesg, then restart the device plugin: %s",
                   restart_plugin(check, facts));
    case REJECTED_FOR_ROOM:
        return "unless these pods set spec.nodeName, the kubelet counts pods that kube-scheduler "
               "cannot see: look for static or force-deleted pods with crictl pods on the node";
    case REJECTED_FOR_ALIGNMENT:
        return "kube-scheduler does not know the node's NUMA layout: make the pods fit one NUMA "
               "node, or set the kubelet's topologyManagerPolicy to best-effort";
    default:
        return "read the kubelet's log on the node, and the conditions in kubectl describe node "
               "NODE";
    }
}

static void examine_rejections(struct check *check, const struct facts *facts,
                               const struct node_info *node)
{
    const struct rejection_streak streak = rejections_of_any_pods(node, facts->now);
    const struct pod *latest = streak.latest;

    if (latest) {
        const char *message = latest->rejection_message;

        add_warning(check, "kubelet_rejects_pods", node->object->name,
                    say(check, "the kubelet rejects pods, so the node comes last for them: %s%s%s",
                        latest->rejection_reason, message ? ": " : "", message ? message : ""),
                    rejection_remedy(check, facts, streak.cause));
    }
}

static void examine_holders(struct check *check, const struct node_info *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct pod *pod = info->pod;

        if (pod->has_unhealthy_device) {
            add_warning(check, "pods_on_unhealthy_devices",
                        say(check, "%s/%s", pod->namespace_name, pod->name),
                        "pods hold a device that their kubelet reports as unhealthy",
                        "delete each pod, since a restarted container gets the same device; "
                        "slicewise status names the devices");
        }
    }
}

static bool has_count_labels(struct check *check, const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (same_text(pool_label(check, node, &node->pools[i], "count"), "none")) {
            return false;
        }
    }
    return node->pool_count > 0;
}

static void conclude_nodes(struct check *check, size_t gpu_nodes, size_t labelled)
{
    const char *agree = say(check, "labels and capacity agree on %zu GPU node%s", labelled,
                            labelled == 1 ? "" : "s");

    if (labelled == 0) {
        skip(check, "no GPU node has a count label to compare its capacity with",
             "run GPU Feature Discovery on NVIDIA's nodes");
    } else if (labelled < gpu_nodes) {
        pass(check,
             say(check, "%s; no count label to compare on %zu more", agree, gpu_nodes - labelled));
    } else {
        pass(check, agree);
    }
}

static void examine_released_pods(struct check *check, const struct facts *facts,
                                  const struct node_info *node)
{
    FOR_EACH_POD(info, node->has_release_notes ? node->pods : (struct pod_list){0}) {
        const struct release release = release_of(info->pod);

        if ((release.state == RELEASE_RELEASED || release.state == RELEASE_RESTORED) &&
            release_is_overdue(&release, facts->now)) {
            add_warning(
                check, "released_pod", say(check, "%s/%s", info->pod->namespace_name, info->name),
                "a move that did not end has left a pod without its ReplicaSet",
                "slicewise rebalance --apply restores it, or evicts it if its Deployment is gone");
        }
    }
}

static const struct scale_up *find_gpu_scale_up(const struct facts *facts)
{
    FOR_EACH_POD(info, facts->cluster->waiting) {
        const struct scale_up *scale_up = find_scale_up(&facts->provisioning, info->pod->uid);

        if (info->request->gpu_count > 0 && scale_up && scale_up->is_under_way) {
            return scale_up;
        }
    }
    return NULL;
}

static void examine_lack_of_gpus(struct check *check, const struct facts *facts, size_t gpu_nodes)
{
    const char *none = "no node advertises a GPU that slicewise knows";
    const struct scale_up *scale_up = find_gpu_scale_up(facts);
    const struct plugin_fault fault =
        find_plugin_fault(check->arena, facts->cluster, facts->provisioning.plugins);

    if (scale_up) {
        add_warning(check, "scaling_up", NULL,
                    say(check, "no node advertises a GPU yet, but an autoscaler is adding one: %s",
                        scale_up->message),
                    "wait for the node; if none comes, read the events of the waiting pods");
    } else if (fault.message) {
        add_warning(check, "no_device_plugin", NULL, fault.message, fault.fix);
    } else if (gpu_nodes > 0 || check->findings) {
        return;
    } else if (facts->autoscaler || cluster_has_node_pools(facts->cluster)) {
        add_warning(check, "no_gpus", NULL, none,
                    "nothing, if a GPU node pool is scaled to zero; otherwise add such a pool, or "
                    "see that a device plugin runs on its nodes");
    } else {
        add_warning(check, "no_gpus", NULL, none,
                    facts->provisioning.plugins
                        ? "read the log of the device plugin on a node that has a GPU"
                        : "install NVIDIA's GPU Operator, or name another vendor's resource in "
                          "nodeRules");
    }
}

void check_nodes(struct check *check, const struct facts *facts)
{
    size_t gpu_nodes = 0;
    size_t dra_nodes = 0;
    size_t foreign_nodes = 0;
    size_t labelled = 0;

    if (lacks(check, facts, TOPIC_NODES)) {
        return;
    }
    FOR_EACH_NODE(node, facts->cluster) {
        examine_state(check, facts, node);
        examine_rejections(check, facts, node);
        examine_holders(check, node);
        examine_released_pods(check, facts, node);
        if (has_only_dra_gpus(node)) {
            dra_nodes++;
            continue;
        }
        if (has_only_foreign_cards(node)) {
            foreign_nodes++;
            continue;
        }
        for (size_t i = 0; i < node->pool_count; i++) {
            examine_pool(check, facts, node, &node->pools[i]);
        }
        gpu_nodes += node->pool_count > 0;
        labelled += has_count_labels(check, node);
    }
    if (gpu_nodes == 0 && dra_nodes > 0) {
        pass(check, "all GPUs come through DRA, which needs no labels");
        return;
    }
    if (gpu_nodes == 0 && foreign_nodes > 0) {
        pass(check, "all cards are HAMi's or go to virtual machines, which needs no labels");
        return;
    }
    if (!cluster_offers_gpus(facts->cluster)) {
        examine_lack_of_gpus(check, facts, gpu_nodes);
    }
    conclude_nodes(check, gpu_nodes, labelled);
}

static const struct plugin_config *find_key(const struct plugin_configs *plugins, const char *key)
{
    for (size_t i = 0; i < plugins->count; i++) {
        if (same_text(plugins->items[i].key, key)) {
            return &plugins->items[i];
        }
    }
    return NULL;
}

static int32_t configured_replicas(const struct plugin_config *plugin, const char *resource)
{
    struct span base = {resource, base_length(resource)};

    for (size_t i = 0; i < plugin->shared_count; i++) {
        if (span_equals(base, plugin->shared[i].resource)) {
            return plugin->shared[i].replicas;
        }
    }
    return 1;
}

static const char *describe_sharing(struct check *check, int32_t replicas, bool mps, bool renamed)
{
    if (replicas == 1) {
        return "unshared";
    }
    return say(check, "shared %d ways by %s%s", replicas, mps ? "MPS" : "time-slicing",
               renamed ? " and renamed" : "");
}

static void compare_pool(struct check *check, const struct facts *facts,
                         const struct node_info *node, const struct pool *pool,
                         const struct plugin_config *plugin)
{
    if (!is_nvidia_resource(pool->resource) || pool->phantom) {
        return;
    }
    const char *wanted = describe_sharing(check, configured_replicas(plugin, pool->resource),
                                          plugin->uses_mps, plugin->renames);
    const char *seen = describe_sharing(check, pool->replicas, pool->mode == MODE_MPS,
                                        text_ends_with(pool->resource, SHARED_SUFFIX));
    if (!same_text(wanted, seen)) {
        add_warning(check, "plugin_config_disagrees", node->object->name,
                    say(check, "key \"%s\" has %s %s, but on the node it is %s", plugin->key,
                        pool->resource, wanted, seen),
                    say(check,
                        "the ClusterPolicy's devicePlugin.config.name must name the ConfigMap, and "
                        "an edit applies only once the device plugin restarts: %s",
                        restart_plugin(check, facts)));
    }
}

static void compare_node(struct check *check, const struct facts *facts,
                         const struct node_info *node, const char *key)
{
    const struct config *config = facts->config;
    const struct plugin_configs *plugins = facts->cluster->plugins;
    const struct plugin_config *plugin = plugins ? find_key(plugins, key) : NULL;

    if (!plugins) {
        add_warning(
            check, "no_plugin_config", node->object->name,
            say(check, "nodes select a device plugin config, but there is no ConfigMap %s/%s",
                config->plugin_namespace, config->plugin_config_map),
            "set devicePlugin.namespace and devicePlugin.configMap in the config; the name is "
            "the ClusterPolicy's devicePlugin.config.name");
    } else if (!plugin) {
        add_error(
            check, "unknown_plugin_key", node->object->name,
            say(check, "the ConfigMap has no valid key \"%s\", so the plugin cannot restart", key),
            say(check,
                "add or correct it with kubectl edit configmap -n %s %s, or select another with "
                "the label " PLUGIN_CONFIG_LABEL,
                config->plugin_namespace, config->plugin_config_map));
    }
    for (size_t i = 0; plugin && i < node->pool_count; i++) {
        compare_pool(check, facts, node, &node->pools[i], plugin);
    }
}

void check_plugin_config(struct check *check, const struct facts *facts)
{
    size_t compared = 0;

    if (!*facts->config->plugin_config_map) {
        skip(check, "the config names no ConfigMap of the device plugin",
             "set devicePlugin.configMap");
        return;
    }
    if (lacks(check, facts, TOPIC_NODES) ||
        (!facts->cluster->plugins && lacks(check, facts, TOPIC_PLUGIN_CONFIG))) {
        return;
    }
    FOR_EACH_NODE(node, facts->cluster) {
        const char *key = selected_plugin_key(&node->object->labels, &facts->config->settings);

        if (key && !has_only_dra_gpus(node) && !has_only_foreign_cards(node)) {
            compare_node(check, facts, node, key);
            compared += node->pool_count > 0 && is_nvidia_resource(node->pools[0].resource);
        }
    }
    if (compared > 0) {
        pass(check, say(check, "the ConfigMap agrees with %zu node%s", compared,
                        compared == 1 ? "" : "s"));
    } else if (facts->cluster->plugins) {
        skip(check, "no node with NVIDIA's GPUs selects a key of the ConfigMap",
             "set devicePlugin.defaultKey to the ClusterPolicy's devicePlugin.config.default");
    } else {
        pass(check, "there is no ConfigMap, and no node selects one");
    }
}
