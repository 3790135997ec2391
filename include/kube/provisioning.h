/* Reading autoscalers' events and device plugins from the API server. Both rights are optional:
 * after a failure there is only less to tell. */
#ifndef SLICEWISE_KUBE_PROVISIONING_H
#define SLICEWISE_KUBE_PROVISIONING_H

#include "decode/provisioning.h"
#include "kube/client.h"

void scale_ups_list(struct provisioning *provisioning, struct kube_client *client,
                    const char *namespace_name, const char *pod_uid);
void device_plugins_list(struct provisioning *provisioning, struct kube_client *client);

#endif
