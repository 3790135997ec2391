#include "policy/plan/device_plugins.h"

#include "policy/gpu/mig.h"
#include "policy/gpu/read.h"

/* A cloud sets these labels on the nodes of its pools, and those of the next on its GPU nodes. */
static const char *const pool_labels[] = {
    "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool", "karpenter.sh/nodepool"};
static const char *const cloud_prefixes[] = {"cloud.google.com/", "eks.amazonaws.com/",
                                             "kubernetes.azure.com/", "karpenter."};

bool cluster_offers_gpus(const struct snapshot *snapshot)
{
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; i < node->pool_count; i++) {
            if (node->pools[i].allocatable > 0) {
                return true;
            }
        }
    }
    return false;
}

bool cluster_has_node_pools(const struct snapshot *snapshot)
{
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; i < sizeof pool_labels / sizeof *pool_labels; i++) {
            if (labels_get(&node->object->labels, pool_labels[i])) {
                return true;
            }
        }
    }
    return false;
}

/* A DaemonSet's controller adds tolerations for Kubernetes' own taints. */
static const struct taint *find_barring_taint(const struct node *node,
                                              const struct constraints *constraints)
{
    for (const struct taint *taint = node->taints;
         node->taint_count > 0 && taint < node->taints + node->taint_count; taint++) {
        if (taint->key && !taint_is_soft(taint) &&
            !text_starts_with(taint->key, "node.kubernetes.io/") &&
            !constraints_tolerate(constraints, taint)) {
            return taint;
        }
    }
    return NULL;
}

static bool is_met_anywhere(const struct snapshot *snapshot, struct requirement *requirement)
{
    FOR_EACH_NODE(node, snapshot) {
        if (selector_matches(&(struct selector){requirement, 1}, &node->object->labels,
                             node->object->name)) {
            return true;
        }
    }
    return false;
}

/* Of several, NVIDIA's own label is the one that is meant to be set by hand. */
static const struct requirement *find_wanted_label(const struct snapshot *snapshot,
                                                   const struct selector *selector,
                                                   const struct requirement *found)
{
    for (size_t i = 0; i < selector->count; i++) {
        struct requirement *each = &selector->items[i];
        const bool wants_label = each->operator_ == OPERATOR_EXISTS ||
                                 (each->operator_ == OPERATOR_IN && each->values.count > 0);

        if (wants_label && each->key && !each->on_name && !is_met_anywhere(snapshot, each) &&
            (!found || text_starts_with(each->key, NVIDIA_PREFIX))) {
            found = each;
        }
    }
    return found;
}

static bool is_clouds_label(const char *key)
{
    for (size_t i = 0; i < sizeof cloud_prefixes / sizeof *cloud_prefixes; i++) {
        if (text_starts_with(key, cloud_prefixes[i])) {
            return true;
        }
    }
    return false;
}

static struct plugin_fault fault_of_selector(struct arena *arena, const struct snapshot *snapshot,
                                             const struct device_plugin *plugin)
{
    const struct constraints *constraints = plugin->constraints;
    const struct requirement *wanted =
        find_wanted_label(snapshot, &constraints->node_selector, NULL);
    const size_t terms = wanted ? 0 : constraints->affinity_term_count;
    const char *message =
        arena_printf(arena, "the device plugin's DaemonSet %s matches no node", plugin->path);

    for (size_t i = 0; i < terms; i++) {
        wanted = find_wanted_label(snapshot, &constraints->affinity_terms[i], wanted);
    }
    if (!wanted) {
        return (struct plugin_fault){message, "correct its node selector or node affinity"};
    }
    /* The cloud's own plugin waits for a GPU node, as it should. */
    if (is_clouds_label(wanted->key)) {
        return (struct plugin_fault){0};
    }
    const char *label = arena_printf(arena, "%s=%s", wanted->key,
                                     wanted->values.count > 0 ? wanted->values.items[0] : "true");

    return (struct plugin_fault){
        arena_printf(arena, "%s, for want of the label %s", message, label),
        arena_printf(arena, "label each node that has a GPU: kubectl label node NODE %s", label)};
}

/* Where some node shows cards, a plugin on the others is of no use. */
static bool runs_anywhere(const struct snapshot *snapshot, const struct device_plugin *plugin,
                          const struct taint **taint)
{
    bool shows_cards = false;

    FOR_EACH_NODE(node, snapshot) {
        shows_cards = shows_cards || node_shows_cards(node);
    }
    FOR_EACH_NODE(node, snapshot) {
        if ((!shows_cards || node_shows_cards(node)) &&
            constraints_select(plugin->constraints, node->object)) {
            *taint = find_barring_taint(node->object, plugin->constraints);
            if (!*taint) {
                return true;
            }
        }
    }
    return false;
}

struct plugin_fault find_plugin_fault(struct arena *arena, const struct snapshot *snapshot,
                                      const struct device_plugin *plugins)
{
    struct plugin_fault fault = {0};

    for (const struct device_plugin *plugin = plugins; plugin; plugin = plugin->next) {
        const struct taint *taint = NULL;

        if (runs_anywhere(snapshot, plugin, &taint)) {
            return (struct plugin_fault){0};
        }
        if (taint) {
            fault.message = arena_printf(
                arena, "the device plugin's DaemonSet %s does not tolerate its nodes' taint %s",
                plugin->path, taint->key);
            fault.fix = "add that toleration to the DaemonSet";
        } else if (!fault.message && plugin->constraints) {
            fault = fault_of_selector(arena, snapshot, plugin);
        }
    }
    return fault;
}
