/* The Services that look like a Prometheus-compatible API. None is contacted. */
#ifndef SLICEWISE_DOCTOR_SERVICES_H
#define SLICEWISE_DOCTOR_SERVICES_H

#include "base/json.h"
#include "kube/client.h"

struct likely_service {
    const char *url;       /* from within the cluster */
    const char *proxy_url; /* through the API server */
    const char *note;      /* what else it needs; may be "" */
    size_t rank;           /* the likeliest has the lowest */
    struct likely_service *next;
};

/* Adds it to a list that starts as NULL and stays in order, if it is likely. */
void services_take(struct arena *arena, struct likely_service **services, const cJSON *object);

/* Returns the HTTP status. */
int services_list(struct arena *arena, struct kube_client *client, size_t object_limit,
                  struct likely_service **services, struct error *error);

/* The way through the API server to a URL such as http://NAME.NAMESPACE.svc:9090. NULL for a URL
 * that names no Service. */
const char *service_proxy_url(struct arena *arena, const char *url);

#endif
