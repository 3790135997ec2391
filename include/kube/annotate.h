/* Sets an annotation through a pod's status subresource, the right to which cannot change what the
 * pod runs. */
#ifndef SLICEWISE_KUBE_ANNOTATE_H
#define SLICEWISE_KUBE_ANNOTATE_H

#include "kube/client.h"
#include "policy/objects.h"

/* The key and the value must need no escaping. Returns the HTTP status as kube_send does. */
int kube_annotate_pod(struct kube_client *client, const struct pod *pod, const char *key,
                      const char *value, struct error *error);

/* That status says that the pod is gone, or that another has its name. */
bool kube_means_pod_is_gone(int status);

#endif
