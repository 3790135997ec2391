/* What a node's GPUs are and what a pod needs of them, by their objects and the settings. */
#ifndef SLICEWISE_POLICY_GPU_READ_H
#define SLICEWISE_POLICY_GPU_READ_H

#include "policy/model/node_info.h"

/* A node without pods, for node_free. `plugins` may be NULL. */
struct node_info *node_read(const struct node *object, const struct settings *settings,
                            const struct plugin_configs *plugins);

/* It has cards for pods, by its labels or its state, whatever it advertises. */
bool node_shows_cards(const struct node_info *node);

/* The key of the device plugin's ConfigMap for a node with these labels, or NULL. */
const char *selected_plugin_key(const struct labels *labels, const struct settings *settings);

/* `claims` are the pod's, or NULL. The second leaves out what it claims through DRA. */
struct pod_request pod_request_with(const struct settings *settings, const struct pod *pod,
                                    const struct pod_claims *claims);

static inline struct pod_request pod_request_of(const struct settings *settings,
                                                const struct pod *pod)
{
    return pod_request_with(settings, pod, NULL);
}

/* MOVABLE_INVALID unless the text is one of MOVABLE_VALUES. */
int64_t movable_parse(const char *text);

/* By its annotation, else by the first rule that says, else 0. It need not ask for a GPU. An
 * annotation with a misspelt name is invalid too. */
int64_t movable_of(const struct settings *settings, const struct pod *pod);

/* NVIDIA's resources, and those that a node rule names. */
bool is_gpu_resource(const struct settings *settings, const char *resource);

#endif
