/* Reads what the MIG manager is given: its ConfigMaps, and its pods. */
#ifndef SLICEWISE_DECODE_MIG_CONFIGS_H
#define SLICEWISE_DECODE_MIG_CONFIGS_H

#include "base/json.h"
#include "policy/plan/mig_configs.h"

/* Each ignores an object that is not the MIG manager's. */
void mig_configs_add_map(struct mig_configs *configs, const cJSON *config_map);
void mig_configs_add_pod(struct mig_configs *configs, const cJSON *pod);

#endif
