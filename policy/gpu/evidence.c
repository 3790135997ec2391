#include "evidence.h"

#include <stdio.h>

#include "policy/model/quantity.h"

enum {
    LABEL_KEY_BYTES = 128,
};

/* The resource being described. */
struct subject {
    const struct node *object;
    const struct labels *labels;
    const struct resource_supply *supply;
    char base[LABEL_KEY_BYTES]; /* its name without ".shared" */
    bool renamed;               /* it had that suffix */
    bool is_mig_name;
};

static bool is_operator_node(const struct labels *labels)
{
    const char *plugin = labels_get(labels, NVIDIA_PREFIX "gpu.deploy.device-plugin");

    return label_is_true(labels, NVIDIA_PREFIX "gpu.present") ||
           (plugin && !same_text(plugin, "false")) ||
           labels_get(labels, NVIDIA_PREFIX "device-plugin.config");
}

const char *selected_plugin_key(const struct labels *labels, const struct settings *settings)
{
    const char *key = labels_get(labels, NVIDIA_PREFIX "device-plugin.config");
    const char *fallback = settings->default_plugin_key;

    return !key && *fallback && is_operator_node(labels) ? fallback : key;
}

static const struct plugin_config *find_plugin_config(const struct labels *labels,
                                                      const struct settings *settings,
                                                      const struct plugin_configs *plugins)
{
    const char *key = selected_plugin_key(labels, settings);

    for (size_t i = 0; plugins && i < plugins->count; i++) {
        if (same_text(plugins->items[i].key, key)) {
            return &plugins->items[i];
        }
    }
    return NULL;
}

/* Under the single strategy, only labels can tell MIG instances from whole cards. */
static bool may_hide_mig(const struct subject *subject)
{
    const char *layout = labels_get(subject->labels, NVIDIA_PREFIX "mig.config");

    for (size_t i = 0; i < subject->object->resource_count; i++) {
        const struct resource_supply *supply = &subject->object->resources[i];

        if (supply->capacity > 0 && text_starts_with(supply->resource, NVIDIA_MIG_PREFIX)) {
            return false;
        }
    }
    return layout && !same_text(layout, "all-disabled");
}

static int32_t configured_replicas(const struct plugin_config *plugin, const char *resource)
{
    for (size_t i = 0; i < plugin->shared_count; i++) {
        if (same_text(plugin->shared[i].resource, resource)) {
            return plugin->shared[i].replicas;
        }
    }
    return 0;
}

static void add_plugin_config(struct evidence *evidence, const struct subject *subject,
                              const struct plugin_config *plugin)
{
    int32_t replicas = configured_replicas(plugin, subject->base);

    evidence->allocation = plugin->packs ? ALLOCATION_PACKED : ALLOCATION_DISTRIBUTED;
    if (replicas == 0) {
        evidence->sharing = may_hide_mig(subject) ? MODE_UNKNOWN : MODE_WHOLE;
        return;
    }
    evidence->fails_several_replicas =
        plugin->fails_several_replicas ? TRISTATE_TRUE : TRISTATE_FALSE;

    /* An edit takes effect only when the plugin restarts, so check it against capacity. */
    if (plugin->renames == subject->renamed && subject->supply->capacity % replicas == 0) {
        evidence->sharing = plugin->uses_mps ? MODE_MPS : MODE_TIME_SLICED;
        evidence->replicas = replicas;
    }
}

struct label_key {
    char text[2 * LABEL_KEY_BYTES];
};

static struct label_key label_key(const char *resource, const char *attribute)
{
    struct label_key key;

    snprintf(key.text, sizeof key.text, "%s.%s", resource, attribute);
    return key;
}

static const char *attribute(const struct subject *subject, const char *name)
{
    return labels_get(subject->labels, label_key(subject->base, name).text);
}

static int32_t attribute_count(const struct subject *subject, const char *name)
{
    return label_count(subject->labels, label_key(subject->base, name).text);
}

/* Device plugins before v0.20 advertise "1g.10gb+me" and "1c.3g.20gb" under the plain names, but
 * label them in full. Points the subject at such labels if it has none of its own. */
static void find_variant_labels(struct subject *subject, const struct mig_profile *plain)
{
    for (size_t i = 0; !attribute(subject, "count") && i < subject->labels->count; i++) {
        const char *key = subject->labels->items[i].key;
        struct mig_profile profile;

        if (!text_starts_with(key, NVIDIA_MIG_PREFIX)) {
            continue;
        }
        const char *rest = mig_profile_parse(key + strlen(NVIDIA_MIG_PREFIX), &profile);
        if (same_text(rest, ".count") && profile.slices == plain->slices &&
            profile.gigabytes == plain->gigabytes) {
            snprintf(subject->base, sizeof subject->base, "%.*s", (int)(rest - key), key);
        }
    }
}

static void add_labelled_profile(struct evidence *evidence, const struct subject *subject)
{
    const char *product = attribute(subject, "product");
    const char *in_product = product ? strstr(product, "-MIG-") : NULL;
    int32_t slices = attribute_count(subject, "slices.gi");
    int32_t compute_slices = attribute_count(subject, "slices.ci");

    if (in_product) {
        mig_profile_parse(in_product + strlen("-MIG-"), &evidence->profile);
    }
    if (slices > 0 && evidence->profile.slices == 0) {
        int32_t gibibytes = (attribute_count(subject, "memory") + 1023) / 1024;
        evidence->profile = (struct mig_profile){slices, slices, gibibytes};
    }
    if (compute_slices > 0) {
        evidence->profile.compute_slices = compute_slices;
    }
}

/* Labels lag by up to a minute. A config that explains a capacity which they cannot is ahead. */
static bool config_is_ahead(const struct evidence *evidence, const struct subject *subject,
                            int32_t labelled_replicas)
{
    int64_t capacity = subject->supply->capacity;

    return evidence->replicas > 1 && capacity > evidence->devices * max64(labelled_replicas, 1) &&
           capacity / evidence->replicas <= evidence->devices;
}

static void add_labelled_sharing(struct evidence *evidence, const struct subject *subject)
{
    const char *strategy = attribute(subject, "sharing-strategy");
    int32_t replicas = attribute_count(subject, "replicas");

    if (config_is_ahead(evidence, subject, replicas)) {
        return;
    }
    if (replicas > 1 || text_ends_with(attribute(subject, "product"), "-SHARED")) {
        bool uses_mps = strategy ? same_text(strategy, "mps") : evidence->sharing == MODE_MPS;
        evidence->sharing = uses_mps ? MODE_MPS : MODE_TIME_SLICED;
        evidence->replicas = replicas > 1 ? replicas : evidence->replicas;
        return;
    }
    evidence->sharing = MODE_WHOLE;
    evidence->replicas = 1;
}

/* A machine with cards of several models rarely has more than three, or a plugin config. */
static bool may_be_replicas(const struct evidence *evidence, const struct subject *subject)
{
    const int64_t most_mixed_cards = 3;
    const int64_t capacity = subject->supply->capacity;

    return capacity % evidence->devices == 0 &&
           (capacity > most_mixed_cards ||
            labels_get(subject->labels, NVIDIA_PREFIX "device-plugin.config"));
}

/* There are more units than the labels explain. Either the devices have just been partitioned or
 * shared, and the labels lag, or they are of several models, and the labels describe only one. */
static void doubt_surplus_devices(struct evidence *evidence, const struct subject *subject)
{
    bool is_shared = mode_is_shared(evidence->sharing);
    bool is_mig = evidence->profile.slices > 0;
    int64_t explained = (int64_t)evidence->devices * evidence->replicas;

    if ((subject->renamed && !is_shared) || explained == 0 ||
        subject->supply->capacity <= explained) {
        return;
    }
    evidence->device_memory = is_mig ? evidence->device_memory : 0;
    if (!is_shared && ((!is_mig && may_hide_mig(subject)) || may_be_replicas(evidence, subject))) {
        evidence->sharing = MODE_UNKNOWN;
    }
}

static bool has_renamed_twin(const struct subject *subject)
{
    struct label_key twin = label_key(subject->supply->resource, "shared");

    for (size_t i = 0; i < subject->object->resource_count; i++) {
        const struct resource_supply *supply = &subject->object->resources[i];

        if (supply->allocatable > 0 && same_text(supply->resource, twin.text)) {
            return true;
        }
    }
    return false;
}

/* A kubelet can go on advertising devices that have since been partitioned or renamed. */
static bool is_left_over(const struct subject *subject)
{
    const char *product = attribute(subject, "product");
    bool all_partitioned = same_text(attribute(subject, "replicas"), "0");
    bool labelled_renamed =
        attribute_count(subject, "replicas") > 1 && product && !text_ends_with(product, "-SHARED");

    return all_partitioned || (labelled_renamed && has_renamed_twin(subject));
}

static void add_nvidia_labels(struct evidence *evidence, struct subject *subject)
{
    if (subject->is_mig_name) {
        find_variant_labels(subject, &evidence->profile);
    }
    if (!attribute(subject, "count") && !attribute(subject, "replicas")) {
        return;
    }
    evidence->labelled = true;
    evidence->phantom = is_left_over(subject);
    evidence->devices = attribute_count(subject, "count");
    add_labelled_profile(evidence, subject);
    add_labelled_sharing(evidence, subject);
    if (attribute_count(subject, "memory") > 0) {
        evidence->device_memory = attribute_count(subject, "memory") * MEBIBYTE;
    } else if (evidence->profile.slices > 0) {
        evidence->device_memory = mig_profile_memory(&evidence->profile);
    }
    doubt_surplus_devices(evidence, subject);
}

static void add_resource_name(struct evidence *evidence, const struct subject *subject)
{
    if (subject->renamed && !mode_is_shared(evidence->sharing)) {
        evidence->sharing = MODE_TIME_SLICED;
        evidence->replicas = 0;
    }
    /* Without the Operator, nothing more will ever be said: take the resource at its word. */
    if (evidence->sharing == MODE_UNKNOWN && !evidence->labelled &&
        (subject->is_mig_name || !is_operator_node(subject->labels))) {
        evidence->sharing = MODE_WHOLE;
    }
}

/* With more units than the machine has cards, they are shared or partitioned.
 */
static void doubt_whole_cards(struct evidence *evidence, const struct resource_supply *supply)
{
    if (evidence->sharing == MODE_WHOLE && evidence->profile.slices == 0 &&
        evidence->attached > 0 && supply->capacity > max64(evidence->attached, evidence->devices)) {
        evidence->sharing = MODE_UNKNOWN;
        evidence->device_memory = 0;
    }
}

/* The annotation outlasts HAMi, so it counts only while it explains the capacity. */
static void add_hami_evidence(struct evidence *evidence, const struct node *object,
                              const struct resource_supply *supply)
{
    if (object->hami_cards > 0 && object->hami_units == supply->capacity &&
        same_text(supply->resource, NVIDIA_GPU)) {
        const int32_t replicas = object->hami_units / object->hami_cards;

        *evidence = (struct evidence){replicas > 1 ? MODE_TIME_SLICED : MODE_WHOLE,
                                      .devices = object->hami_cards,
                                      .replicas = replicas,
                                      .device_memory = object->hami_mebibytes * MEBIBYTE,
                                      .allocation = ALLOCATION_ARBITRARY,
                                      .is_foreign = true};
    }
}

static void set_mode(struct evidence *evidence, enum gpu_mode mode)
{
    evidence->phantom = false;
    evidence->ruled |= !mode_is_shared(mode);
    evidence->is_vgpu &= mode_is_shared(mode);
    evidence->sharing = mode == MODE_MIG ? MODE_WHOLE : mode;
    if (mode == MODE_WHOLE) {
        evidence->profile = (struct mig_profile){0};
    } else if (mode == MODE_MIG && evidence->profile.slices == 0) {
        evidence->profile = (struct mig_profile){.compute_slices = 1, .slices = 1};
    }
}

static void add_rule(struct evidence *evidence, const struct node_rule *rule)
{
    if (rule->mode) {
        set_mode(evidence, (enum gpu_mode)__builtin_ctz(rule->mode));
    }
    if (rule->replicas) {
        evidence->replicas = rule->replicas;
        evidence->devices = 0;
        evidence->ruled = true;
    }
    if (rule->replicas > 1 && !mode_is_shared(evidence->sharing)) {
        evidence->sharing = MODE_TIME_SLICED;
    }
    if (rule->device_memory) {
        evidence->device_memory = rule->device_memory;
        evidence->memory_is_ruled = true;
    }
    if (rule->card_fraction > 0) {
        evidence->card_fraction = rule->card_fraction;
    }
    if (rule->allocation) {
        evidence->allocation = rule->allocation;
    }
    if (rule->fails_several_replicas) {
        evidence->fails_several_replicas = rule->fails_several_replicas;
    }
}

static void add_nvidia_evidence(struct evidence *evidence, const struct node *object,
                                const struct resource_supply *supply,
                                const struct plugin_config *plugin)
{
    struct subject subject = {.object = object, .labels = &object->labels, .supply = supply};

    subject.renamed = text_ends_with(supply->resource, SHARED_SUFFIX);
    size_t base_length = strlen(supply->resource) - (subject.renamed ? strlen(SHARED_SUFFIX) : 0);
    snprintf(subject.base, sizeof subject.base, "%.*s", (int)base_length, supply->resource);
    subject.is_mig_name = mig_resource_parse(supply->resource, &evidence->profile);

    evidence->sharing = MODE_UNKNOWN;
    if (plugin) {
        add_plugin_config(evidence, &subject, plugin);
    }
    if (subject.is_mig_name) {
        evidence->device_memory = mig_profile_memory(&evidence->profile);
    } else {
        add_cloud_evidence(evidence, subject.labels, supply);
    }
    add_nvidia_labels(evidence, &subject);
    if (!subject.is_mig_name) {
        add_vgpu_evidence(evidence, subject.labels);
    }
    add_resource_name(evidence, &subject);
    doubt_whole_cards(evidence, supply);
    add_hami_evidence(evidence, object, supply);
}

struct evidence gather_evidence(const struct node *object, const struct resource_supply *supply,
                                const struct settings *settings,
                                const struct plugin_configs *plugins)
{
    struct evidence evidence = {.sharing = MODE_WHOLE};

    if (is_nvidia_resource(supply->resource)) {
        add_nvidia_evidence(&evidence, object, supply,
                            find_plugin_config(&object->labels, settings, plugins));
    }
    /* Backwards, so that the first rule to set a field has the last word. */
    for (size_t i = settings->node_rules.count; i-- > 0;) {
        const struct node_rule *rule = &settings->node_rules.items[i];

        if (same_text(rule->resource, supply->resource) &&
            selector_matches(&rule->labels, &object->labels, object->name)) {
            add_rule(&evidence, rule);
        }
    }
    return evidence;
}
