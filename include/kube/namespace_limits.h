/* Reading what admission goes by from the API server. */
#ifndef SLICEWISE_KUBE_NAMESPACE_LIMITS_H
#define SLICEWISE_KUBE_NAMESPACE_LIMITS_H

#include "decode/namespace_limits.h"
#include "kube/client.h"

/* Lists each kind, and returns whether all could be read. */
bool namespace_limits_list(struct namespace_limits *limits, struct kube_client *client,
                           struct error *error);

/* Reads one namespace's ResourceQuotas in a single request, and returns as kube_send does. */
int namespace_quotas_read(struct namespace_limits *limits, struct kube_client *client,
                          const char *namespace_name, int64_t timeout_ms, struct error *error);

#endif
