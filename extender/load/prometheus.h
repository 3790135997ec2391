/* Prometheus's query API. A reply is read as it arrives, so a large one takes little memory. */
#ifndef SLICEWISE_LOAD_PROMETHEUS_H
#define SLICEWISE_LOAD_PROMETHEUS_H

#include "load.h"
#include "sample.h"

struct prometheus {
    const struct load_request *request;
    struct kube_client *client;
    bool is_proxied;      /* so the client is the cluster's */
    struct buffer path;   /* up to the query */
    struct error warning; /* the latest that came with a reply; else empty */
};

/* Close it either way. */
bool prometheus_open(struct prometheus *prometheus, const struct load_request *request,
                     struct error *error);
void prometheus_close(struct prometheus *prometheus);

struct prometheus_query {
    const char *expression;
    enum figure figure;
    int64_t timeout_ms;

    /* The sample lasts for the call. The query may yet fail. */
    void (*visit)(void *context, const struct sample *sample);
    void *context;
};

bool prometheus_ask(struct prometheus *prometheus, const struct prometheus_query *query,
                    struct error *error);

#endif
