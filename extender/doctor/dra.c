/* Does slicewise see the GPUs that DRA offers, and the pods that claim them? */
#include "policy/gpu/dra.h"
#include "setup.h"

bool has_only_dra_gpus(const struct node_info *node)
{
    const struct node *object = node->object;

    for (size_t i = 0; i < object->resource_count; i++) {
        if (object->resources[i].capacity > 0 && node_pool(node, object->resources[i].resource)) {
            return false;
        }
    }
    return node->has_devices;
}

static void review_drivers(struct check *check, const struct facts *facts)
{
    for (const struct sighting *slice = facts->gpu_slices; slice; slice = slice->next) {
        if (!is_gpu_driver(&facts->config->settings, slice->what)) {
            add_warning(check, "dra_devices", slice->where,
                        say(check,
                            "the DRA driver %s seems to offer GPUs, which slicewise does not count",
                            slice->what),
                        say(check, "add %s to draDrivers in the config", slice->what));
        }
    }
}

static void review_devices(struct check *check, const struct node_info *node)
{
    const struct node_devices *devices = node->object->devices;

    for (size_t i = 0; i < devices->count; i++) {
        if (devices->items[i]->is_mig_parent) {
            add_error(check, "mig_parent_published", node->object->name,
                      say(check,
                          "the DRA driver offers the card %s beside its own MIG instances, so "
                          "claims that would get that card are refused there",
                          devices->items[i]->name),
                      "restart the DRA driver's kubelet plugin on NODE, so that it publishes the "
                      "new layout");
        }
    }
}

/* Returns how many offer GPUs through DRA. */
static size_t review_nodes(struct check *check, const struct facts *facts)
{
    size_t count = 0;

    FOR_EACH_NODE(node, facts->cluster) {
        count += node->has_devices;
        if (node->has_devices) {
            review_devices(check, node);
        }
        if (node->has_devices && !has_only_dra_gpus(node)) {
            add_error(check, "dra_and_plugin", node->object->name,
                      "both a DRA driver and a device plugin offer GPUs, so one card may be given "
                      "twice",
                      "run only one on each node; the label "
                      "nvidia.com/gpu.deploy.device-plugin=false stops the plugin");
        }
    }
    return count;
}

static bool scores_every_pod(const struct facts *facts, const struct setup *setup)
{
    EACH_ENTRY_WITH(entry, facts, setup, "prioritizeVerb") {
        if (!first_of(entry, "managedResources")) {
            return true;
        }
    }
    return false;
}

static void review_setups(struct check *check, const struct facts *facts)
{
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        if (calls_us(facts, setup) && !scores_every_pod(facts, setup)) {
            add_error(
                check, "claims_unmanaged", setup->file.name,
                "every extender entry with a prioritizeVerb has managedResources, so "
                "kube-scheduler never asks slicewise about pods whose GPUs come only from claims",
                setup_fix(check, setup,
                          "add the entry for all pods with slicewise scheduler-config "
                          "--merge FILE"));
        }
        review_claiming_pods(check, facts, setup);
    }
}

void check_dra(struct check *check, const struct facts *facts)
{
    if (facts->request->client && !facts->serves_dra) {
        pass(check, "the API server does not serve DRA");
        return;
    }
    if (facts->request->client) {
        review_dra_rights(check, facts);
    }
    if (lacks(check, facts, TOPIC_RESOURCE_SLICES) || lacks(check, facts, TOPIC_NODES)) {
        return;
    }
    review_drivers(check, facts);

    size_t count = review_nodes(check, facts);
    if (count == 0) {
        pass(check, "no DRA driver offers GPUs");
        return;
    }
    review_setups(check, facts);
    if (!lacks(check, facts, TOPIC_DEVICE_CLASSES) && !lacks(check, facts, TOPIC_RESOURCE_CLAIMS) &&
        !lacks_setup(check, facts)) {
        pass(check, say(check, "slicewise counts the GPUs that DRA offers on %zu node%s", count,
                        count == 1 ? "" : "s"));
    }
}
