/* Lists what the MIG manager is given, in the GPU Operator's namespace. */
#ifndef SLICEWISE_KUBE_MIG_CONFIGS_H
#define SLICEWISE_KUBE_MIG_CONFIGS_H

#include "kube/client.h"
#include "policy/plan/mig_configs.h"

/* Free the arena either way. After a failure, it holds no layouts. */
bool mig_configs_list(struct mig_configs *configs, struct kube_client *client,
                      const char *namespace_name, struct error *error);

#endif
