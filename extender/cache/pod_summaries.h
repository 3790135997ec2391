/* Most pods are bound and ask for no device. A server needs only their names and their requests,
 * which replicas share, so it keeps a small record of each. */
#ifndef SLICEWISE_CACHE_POD_SUMMARIES_H
#define SLICEWISE_CACHE_POD_SUMMARIES_H

#include "store_state.h"

bool needs_only_summary(const struct store *store, const struct pod *pod);

/* Adds the pod or brings it up to date. */
void summary_put(struct store *store, const struct pod *pod);
void summary_remove(struct store *store, const char *uid);

/* NULL if the pod has no summary. */
const char *summary_node_name(const struct store *store, const char *uid);

/* As store_confirm_pod and store_remove_unlisted_pods. */
bool summary_confirm(struct store *store, const struct pod *pod, uint32_t listing);
void summaries_remove_unlisted(struct store *store, uint32_t listing);

#endif
