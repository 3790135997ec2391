/* Writes the Node that the device plugin and GPU Feature Discovery would report after a change, and
 * reads it back as any other. */
#include <inttypes.h>

#include "base/json.h"
#include "decode/decode.h"
#include "planner.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

enum {
    MOST_EDITS = 16 + 4 * MIG_MAX_PROFILES,
    DECODING_EFFORT = 2000,
};

struct edit {
    struct planner *planner;
    struct label labels[MOST_EDITS]; /* a NULL value removes the label */
    size_t label_count;
    struct resource_supply devices[MIG_MAX_PROFILES + 1]; /* in place of all of NVIDIA's */
    size_t device_count;
};

#define TEXT(edit, ...) arena_printf(&(edit)->planner->scratch, __VA_ARGS__)

static void set_label(struct edit *edit, const char *resource, const char *name, const char *value)
{
    edit->labels[edit->label_count++] = (struct label){TEXT(edit, "%s.%s", resource, name), value};
}

static void set_count(struct edit *edit, const char *resource, const char *name, int64_t count)
{
    set_label(edit, resource, name, TEXT(edit, "%" PRId64, count));
}

static void advertise(struct edit *edit, const char *resource, int64_t units)
{
    edit->devices[edit->device_count++] = (struct resource_supply){resource, units, units};
}

static bool is_edited(const struct edit *edit, const char *key)
{
    for (size_t i = 0; i < edit->label_count; i++) {
        if (same_text(edit->labels[i].key, key)) {
            return true;
        }
    }
    return false;
}

/* Adds a comma unless the container has just been opened. */
static void begin_item(struct buffer *json)
{
    if (json->length > 0 && !strchr("{[", json->data[json->length - 1])) {
        buffer_putc(json, ',');
    }
}

static void put_key(struct buffer *json, const char *key)
{
    begin_item(json);
    buffer_put_json(json, key);
    buffer_putc(json, ':');
}

static void put_text(struct buffer *json, const char *key, const char *value)
{
    if (value) {
        put_key(json, key);
        buffer_put_json(json, value);
    }
}

static void put_labels(struct buffer *json, const struct edit *edit, const struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (!is_edited(edit, labels->items[i].key)) {
            put_text(json, labels->items[i].key, labels->items[i].value);
        }
    }
    for (size_t i = 0; i < edit->label_count; i++) {
        put_text(json, edit->labels[i].key, edit->labels[i].value);
    }
}

static void put_taints(struct buffer *json, const struct node *object)
{
    for (size_t i = 0; i < object->taint_count; i++) {
        begin_item(json);
        buffer_putc(json, '{');
        put_text(json, "key", object->taints[i].key);
        put_text(json, "value", object->taints[i].value);
        put_text(json, "effect", object->taints[i].effect);
        buffer_putc(json, '}');
    }
}

static void put_supply(struct buffer *json, const struct resource_supply *supply)
{
    put_key(json, supply->resource);
    buffer_printf(json, "\"%" PRId64 "\"", supply->allocatable);
}

static void put_resources(struct buffer *json, const struct edit *edit, const struct node *object)
{
    buffer_printf(json,
                  "{\"cpu\":\"%" PRId64 "m\",\"memory\":\"%" PRId64 "\",\"pods\":\"%" PRId64 "\"",
                  object->cpu_milli, object->memory_bytes, object->pod_limit);
    for (size_t i = 0; i < object->resource_count; i++) {
        if (!is_nvidia_resource(object->resources[i].resource)) {
            put_supply(json, &object->resources[i]);
        }
    }
    for (size_t i = 0; i < edit->device_count; i++) {
        put_supply(json, &edit->devices[i]);
    }
    buffer_putc(json, '}');
}

static void put_node(struct buffer *json, const struct edit *edit, const struct node *object)
{
    buffer_puts(json, "{\"metadata\":{");
    put_text(json, "name", object->name);
    buffer_puts(json, ",\"labels\":{");
    put_labels(json, edit, &object->labels);
    buffer_puts(json, "}},\"spec\":{\"taints\":[");
    put_taints(json, object);
    buffer_puts(json, "]},\"status\":{\"capacity\":");
    put_resources(json, edit, object);
    buffer_puts(json, ",\"allocatable\":");
    put_resources(json, edit, object);
    buffer_puts(json, "}}");
}

static const struct node *apply(const struct edit *edit, const struct node *object)
{
    struct planner *planner = edit->planner;
    const struct node *changed = NULL;
    struct buffer json = {0};
    struct decode_error error;

    if (!planner->scratch.exhausted) {
        put_node(&json, edit, object);
        const cJSON *tree = json_parse(&planner->scratch, buffer_span(&json), &error.error);
        changed = tree ? node_decode(tree, &error) : NULL;
    }
    buffer_free(&json);
    planner->effort -= DECODING_EFFORT;
    planner->out_of_memory |= !changed;
    return changed;
}

static const char *product(struct edit *edit, const struct node_info *node, const char *suffix,
                           const char *profile)
{
    return *node->model ? TEXT(edit, "%s%s%s", node->model, suffix, profile) : NULL;
}

/* A profile that the node has already keeps its memory label. A new one goes by its name. */
static void describe_mixed(struct edit *edit, const struct node_info *node,
                           const struct mig_change *mig)
{
    struct mig_devices total = mig_layout_total(&mig->after);

    set_count(edit, NVIDIA_GPU, "replicas", total.whole > 0);
    advertise(edit, NVIDIA_GPU, total.whole);
    for (size_t i = 0; i < mig->card->profile_count; i++) {
        const char *profile = mig->card->profiles[i].name;
        const char *resource = TEXT(edit, NVIDIA_MIG_PREFIX "%s", profile);

        if (resource && total.instances[i] > 0) {
            set_count(edit, resource, "count", total.instances[i]);
            set_count(edit, resource, "replicas", 1);
            set_label(edit, resource, "product", product(edit, node, "-MIG-", profile));
            advertise(edit, resource, total.instances[i]);
        } else if (resource) {
            set_label(edit, resource, "count", NULL);
            set_label(edit, resource, "replicas", NULL);
            set_label(edit, resource, "product", NULL);
        }
    }
}

static void describe_single(struct edit *edit, const struct node_info *node,
                            const struct mig_change *mig)
{
    struct mig_devices total = mig_layout_total(&mig->after);
    struct mig_profile profile = {.gigabytes = mig->card->gigabytes};
    const char *name = product(edit, node, "", "");
    int32_t devices = total.whole;

    for (size_t i = 0; i < mig->card->profile_count; i++) {
        if (total.instances[i] > 0) {
            devices = total.instances[i];
            name = product(edit, node, "-MIG-", mig->card->profiles[i].name);
            mig_profile_parse(mig->card->profiles[i].name, &profile);
        }
    }
    const char *slices = total.whole > 0 ? NULL : TEXT(edit, "%d", profile.slices);
    set_label(edit, NVIDIA_GPU, "product", name);
    set_label(edit, NVIDIA_GPU, "slices.gi", slices);
    set_label(edit, NVIDIA_GPU, "slices.ci", slices);
    set_count(edit, NVIDIA_GPU, "count", devices);
    set_count(edit, NVIDIA_GPU, "memory", mig_profile_memory(&profile) / MEBIBYTE);
    advertise(edit, NVIDIA_GPU, devices);
}

const struct node *node_with_layout(struct planner *planner, const struct node_info *node,
                                    const struct proposal *proposal, bool is_mixed)
{
    struct edit edit = {planner, {proposal->label}, .label_count = 1};

    if (is_mixed) {
        describe_mixed(&edit, node, &proposal->mig);
    } else {
        describe_single(&edit, node, &proposal->mig);
    }
    return apply(&edit, node->object);
}

const struct node *node_with_sharing(struct planner *planner, const struct node_info *node,
                                     const struct proposal *proposal)
{
    const struct sharing_change *sharing = &proposal->sharing;
    struct edit edit = {planner, {proposal->label}, .label_count = 1};
    int64_t devices = node->pools[0].devices;
    bool shares = sharing->replicas > 1;

    set_label(&edit, NVIDIA_GPU, "product",
              product(&edit, node, shares && !sharing->renames ? "-SHARED" : "", ""));
    set_label(&edit, NVIDIA_GPU, "sharing-strategy", shares ? "time-slicing" : "none");
    set_count(&edit, NVIDIA_GPU, "count", devices);
    set_count(&edit, NVIDIA_GPU, "replicas", sharing->replicas);
    advertise(&edit, sharing->renames ? NVIDIA_GPU SHARED_SUFFIX : NVIDIA_GPU,
              devices * sharing->replicas);
    return apply(&edit, node->object);
}
