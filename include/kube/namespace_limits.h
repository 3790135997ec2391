/* Reading LimitRanges and ResourceQuotas from the API server. */
#ifndef SLICEWISE_KUBE_NAMESPACE_LIMITS_H
#define SLICEWISE_KUBE_NAMESPACE_LIMITS_H

#include "decode/namespace_limits.h"
#include "kube/client.h"

/* They become known only if both lists succeed. */
void namespace_limits_list(struct namespace_limits *limits, struct kube_client *client);

#endif
