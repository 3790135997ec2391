/* NVIDIA's resource names and MIG profiles. */
#ifndef SLICEWISE_POLICY_GPU_MIG_H
#define SLICEWISE_POLICY_GPU_MIG_H

#include <stdbool.h>
#include <stdint.h>

#define NVIDIA_PREFIX "nvidia.com/"
#define NVIDIA_GPU NVIDIA_PREFIX "gpu"
#define NVIDIA_MIG_PREFIX NVIDIA_PREFIX "mig-"

/* The GPU Operator changes a node when one of these does. */
#define MIG_CONFIG_LABEL NVIDIA_PREFIX "mig.config"
#define PLUGIN_CONFIG_LABEL NVIDIA_PREFIX "device-plugin.config"

/* "1c.3g.20gb" has 1 compute slice, of a GPU instance with 3 slices and about 20 GB. */
struct mig_profile {
    int32_t compute_slices;
    int32_t slices;
    int32_t gigabytes;
};

/* Reads a profile at the start of `text`, with its suffix such as "+me" or ".gfx" if it has one.
 * Returns the text after it, or NULL if there is no profile. */
const char *mig_profile_parse(const char *text, struct mig_profile *profile);

/* Reads a name such as nvidia.com/mig-1g.10gb or nvidia.com/mig-1g.10gb.me.shared. */
bool mig_resource_parse(const char *resource, struct mig_profile *profile);

/* Bytes that every instance of this profile is sure to have: the number in a name is rounded up. */
int64_t mig_profile_memory(const struct mig_profile *profile);

/* Of the GPU instance, without a suffix: "3g.20gb". */
struct mig_profile_name {
    char text[32];
};

struct mig_profile_name mig_profile_name(const struct mig_profile *profile);

/* Compute slices in one card: by its product name, which may be NULL, or else by a profile. */
int32_t mig_card_slices(const char *product, const struct mig_profile *profile);

/* nvidia.com/gpu or a MIG name, with or without ".shared". */
bool is_nvidia_resource(const char *resource);

#endif
