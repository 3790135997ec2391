#include "mig_node.h"

#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

static const char *label(const struct node_info *node, const char *key)
{
    return labels_get(&node->object->labels, key);
}

/* NULL for a resource that names no profile. */
static const char *profile_in(const char *resource)
{
    return text_starts_with(resource, NVIDIA_MIG_PREFIX) ? resource + strlen(NVIDIA_MIG_PREFIX)
                                                         : NULL;
}

/* The profile of a pool's devices under either strategy; NULL for whole cards. */
static const char *profile_of(const struct node_info *node, const struct pool *pool)
{
    const char *product = label(node, NVIDIA_GPU ".product");
    const char *suffix = product ? strstr(product, "-MIG-") : NULL;

    return suffix ? suffix + strlen("-MIG-") : profile_in(pool->resource);
}

bool mig_node_is_mixed(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (profile_in(node->pools[i].resource)) {
            return true;
        }
    }
    return same_text(label(node, NVIDIA_PREFIX "mig.strategy"), "mixed");
}

bool mig_node_is_partitioned(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].partitioned) {
            return true;
        }
    }
    return false;
}

static bool add_profile(struct mig_devices *devices, const struct gpu_card *card, const char *name,
                        int32_t count)
{
    const struct mig_card_profile *profile = name ? mig_card_profile(card, name) : NULL;
    int32_t *total = profile ? &devices->instances[profile - card->profiles] : &devices->whole;

    if (name && !profile) {
        return false;
    }
    *total = (int32_t)min64((int64_t)*total + count, MAX_UNITS);
    return true;
}

bool mig_devices_add(struct mig_devices *devices, const struct gpu_card *card, const char *resource,
                     int32_t units)
{
    const char *profile = profile_in(resource);

    return (profile || same_text(resource, NVIDIA_GPU)) &&
           add_profile(devices, card, profile, units);
}

/* False if the node has a profile that the card lacks. */
static bool count_devices(const struct node_info *node, const struct gpu_card *card,
                          struct mig_devices *devices)
{
    *devices = (struct mig_devices){0};
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom && !add_profile(devices, card, profile_of(node, pool), pool->devices)) {
            return false;
        }
    }
    return true;
}

/* Models with the same profiles under the same names are as good as one. */
static bool have_same_profiles(const struct gpu_card *a, const struct gpu_card *b)
{
    for (size_t i = 0; i < a->profile_count; i++) {
        if (!mig_card_profile(b, a->profiles[i].name)) {
            return false;
        }
    }
    return a->profile_count == b->profile_count;
}

static const struct gpu_card *infer_card(const struct node_info *node)
{
    const struct gpu_card *found = NULL;
    struct mig_devices devices;

    for (const struct gpu_card *card = gpu_cards; card < gpu_cards + gpu_card_count; card++) {
        if (!count_devices(node, card, &devices)) {
            continue;
        }
        if (found && !have_same_profiles(found, card)) {
            return NULL;
        }
        found = found ? found : card;
    }
    return found;
}

static const struct gpu_card *labelled_card(const struct node_info *node)
{
    const char *memory = label(node, NVIDIA_GPU ".memory");
    const char *offered = NULL;
    int32_t mebibytes = 0;

    for (size_t i = 0; !offered && i < node->pool_count; i++) {
        offered = node->pools[i].phantom ? NULL : profile_of(node, &node->pools[i]);
    }
    /* Under the single strategy the label gives an instance's memory, not the card's. */
    if (memory && (!offered || mig_node_is_mixed(node))) {
        count_parse(memory, &mebibytes);
    }
    return gpu_card_find(node->model, mebibytes * MEBIBYTE, offered);
}

static bool offers_mig(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (pool_is_shared(&node->pools[i]) || !is_nvidia_resource(node->pools[i].resource)) {
            return false;
        }
    }
    if (mig_node_is_mixed(node) && mig_node_is_partitioned(node)) {
        return true;
    }
    return label(node, NVIDIA_PREFIX "mig.strategy") &&
           (mig_node_is_partitioned(node) ||
            same_text(label(node, NVIDIA_PREFIX "mig.capable"), "true"));
}

/* A new layout does not mend a faulty device, or labels that are out of step. */
static bool is_sound(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (pool->inconsistent || pool->mode == MODE_UNKNOWN ||
            pool->allocatable < pool->capacity) {
            return false;
        }
    }
    return node->pool_count > 0 && !node->mig_failed;
}

enum mig_reading mig_node_read(const struct node_info *node, struct mig_change *change)
{
    struct mig_devices devices;

    if (!offers_mig(node)) {
        return MIG_NOT_OFFERED;
    }
    change->is_inferred = !*node->model;
    change->card = change->is_inferred ? infer_card(node) : labelled_card(node);
    if (!change->card || change->card->profile_count == 0 ||
        !count_devices(node, change->card, &devices)) {
        return MIG_UNKNOWN_CARD;
    }
    /* Unless a label counts the cards, there are at least as many as the instances need. */
    bool is_counted = mig_node_is_mixed(node) && label(node, NVIDIA_GPU ".count");
    int32_t most = is_counted ? (int32_t)min64(node->cards, MIG_MAX_CARDS) : MIG_MAX_CARDS;
    for (int32_t cards = is_counted ? node->cards : 1; is_sound(node) && cards <= most; cards++) {
        if (mig_pack(change->card, cards, &devices, &change->before)) {
            return MIG_READ;
        }
    }
    return MIG_UNCLEAR_LAYOUT;
}
