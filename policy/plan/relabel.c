/* The Node that the device plugin and GPU Feature Discovery would report after a change. */
#include <inttypes.h>

#include "planner.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

enum {
    MOST_EDITS = 16 + 4 * MIG_MAX_PROFILES,
    READING_EFFORT = 2000,
};

struct edit {
    struct planner *planner;
    struct label labels[MOST_EDITS]; /* a NULL value removes the label */
    size_t label_count;
    struct resource_supply devices[MIG_MAX_PROFILES + 1]; /* in place of all of NVIDIA's */
    size_t device_count;
};

#define TEXT(edit, ...) arena_printf(&(edit)->planner->advice->arena, __VA_ARGS__)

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

static struct labels edited_labels(const struct edit *edit, const struct labels *old)
{
    struct labels labels = {.items = ARENA_NEW(&edit->planner->advice->arena, struct label,
                                               old->count + edit->label_count)};

    for (size_t i = 0; i < old->count; i++) {
        if (!is_edited(edit, old->items[i].key)) {
            labels.items[labels.count++] = old->items[i];
        }
    }
    for (size_t i = 0; i < edit->label_count; i++) {
        if (edit->labels[i].value) {
            labels.items[labels.count++] = edit->labels[i];
        }
    }
    labels_sort(&labels);
    return labels;
}

static const struct node *apply(const struct edit *edit, const struct node *old)
{
    struct arena *arena = &edit->planner->advice->arena;
    struct node *node = ARENA_NEW(arena, struct node, 1);

    *node = *old;
    node->labels = edited_labels(edit, &old->labels);
    node->resources =
        ARENA_NEW(arena, struct resource_supply, old->resource_count + edit->device_count);
    node->resource_count = 0;
    for (size_t i = 0; i < old->resource_count; i++) {
        if (!is_nvidia_resource(old->resources[i].resource)) {
            node->resources[node->resource_count++] = old->resources[i];
        }
    }
    for (size_t i = 0; i < edit->device_count; i++) {
        node->resources[node->resource_count++] = edit->devices[i];
    }
    node_sort_resources(node);
    edit->planner->effort -= READING_EFFORT;
    return node;
}

static bool offers_all_of(const struct node *node, const struct node *other)
{
    for (size_t i = 0; i < other->resource_count; i++) {
        const struct resource_supply *supply = &other->resources[i];

        if (is_nvidia_resource(supply->resource) &&
            node_units_of(node, supply->resource) != supply->allocatable) {
            return false;
        }
    }
    return true;
}

bool offers_same_gpus(const struct node *a, const struct node *b)
{
    return offers_all_of(a, b) && offers_all_of(b, a);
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

        if (total.instances[i] > 0) {
            set_count(edit, resource, "count", total.instances[i]);
            set_count(edit, resource, "replicas", 1);
            set_label(edit, resource, "product", product(edit, node, "-MIG-", profile));
            advertise(edit, resource, total.instances[i]);
        } else {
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
