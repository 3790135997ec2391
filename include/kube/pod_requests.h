/* Requests about one pod. */
#ifndef SLICEWISE_KUBE_POD_REQUESTS_H
#define SLICEWISE_KUBE_POD_REQUESTS_H

#include "kube/client.h"
#include "policy/model/objects.h"

void kube_put_pod_path(struct buffer *path, const struct pod *pod);

/* A label or an annotation without a key is left out, and one without a value is removed. */
struct pod_patch {
    struct label annotations[2];
    struct label label;
    const char *nominated_node; /* NULL to leave it as it is, and "" for none */
    const char *version;        /* the resourceVersion that the pod must still have; may be NULL */
};

/* Through the status subresource, the right to which cannot change what the pod runs. Returns the
 * HTTP status as kube_send does. */
int kube_patch_pod(struct kube_client *client, const struct pod *pod, const struct pod_patch *patch,
                   struct error *error);

/* That status says that the pod is gone, or that another has its name. */
bool kube_means_pod_is_gone(int status);

/* It says that the request failed, for a reason that may pass. */
bool kube_means_try_again(int status);

enum pod_existence {
    POD_UNKNOWN, /* the API server did not say */
    POD_ABSENT,  /* or finished */
    POD_PRESENT,
};

/* By a consistent list, so that it takes no right that the watch does not. */
enum pod_existence kube_look_up_pod(struct kube_client *client, const struct pod *pod);

#endif
