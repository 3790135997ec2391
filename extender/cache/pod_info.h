/* A pod as the store and its snapshots share it. */
#ifndef SLICEWISE_CACHE_POD_INFO_H
#define SLICEWISE_CACHE_POD_INFO_H

#include "policy/model/node_info.h"

/* Counted. It retains the pod. */
const struct pod_info *pod_info_new(const struct settings *settings, const struct pod *pod,
                                    enum binding_state state);

#endif
