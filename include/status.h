/* What a cluster has, what is in use and what is stranded: as text, as JSON and as a page. */
#ifndef SLICEWISE_STATUS_H
#define SLICEWISE_STATUS_H

#include "cache/cache.h"
#include "policy/gpu/breach.h"
#include "policy/gpu/stranded.h"
#include "policy/model/arena.h"
#include "policy/schedule/rejections.h"

enum {
    STATUS_PAGE_PODS = 100, /* the most that the page lists as waiting, and as in breach */
};

/* A zeroed query takes every GPU node, and lists no pods. */
struct status_query {
    const char *node;           /* only this one, even if it has no GPUs */
    struct selector labels;     /* only the nodes that match */
    const char *namespace_name; /* only its pods; the nodes' totals still count every pod */
    bool lists_pods;
    size_t most_listed; /* of waiting pods, and of pods in breach */
};

struct status_pod {
    const struct pod_info *info;
    const struct pod *pod;
    const char *node; /* NULL if it is waiting */
    struct pod_request request;
    enum binding_state state;
    enum breach breach;
};

struct status_pods {
    struct status_pod *items;
    size_t count;
    size_t total; /* those left out too */
};

struct status_pool {
    struct pool pool;
    struct stranded stranded;
    bool takes_pods; /* a pod that asks for one unit and nothing else could start on it now */
};

struct status_node {
    const struct node *object;
    const char *model; /* "" if unknown */
    const char *state; /* "ready", or a code for why it takes no GPU pods */
    int32_t cards;
    int64_t cpu_free; /* thousandths */
    int64_t memory_free;
    struct status_pool *pools;
    size_t pool_count;
    struct status_pods pods; /* by namespace, owner and name */
};

/* A node, with GPUs or without, that comes last since its kubelet rejects pods. */
struct status_rejection {
    struct rejection_streak streak; /* its pod names the node */
    struct status_rejection *next;
};

/* The largest pod that could start now on one resource in one mode. */
struct status_fit {
    const struct status_node *node;
    const struct pool *pool;
    int32_t units;
    struct status_fit *next;
};

struct status {
    const struct snapshot *snapshot; /* its own; all else borrows from it */
    struct status_node *nodes;       /* by name */
    size_t node_count;
    size_t other_nodes; /* that match the query, and have no GPUs */
    bool lists_pods;

    /* In physical cards. */
    int64_t cards;
    double used;
    double free;
    struct stranded stranded;

    struct status_fit *fits;            /* by resource and mode */
    struct status_rejection *rejecting; /* by node */
    struct status_pods waiting;         /* the oldest first */
    struct status_pods breaches;        /* likewise */
    int64_t stale_seconds; /* since the API server was heard from, if a watch is down */

    struct arena arena;
};

void status_gather(struct status *status, struct cache *cache, const struct status_query *query);
void status_free(struct status *status);

void status_write_json(const struct status *status, struct buffer *json);
void status_write_text(const struct status *status, bool colour, struct buffer *text);

/* The page that asks its server for the data, and the Content-Security-Policy to send with it. */
void status_write_live_page(struct buffer *html, struct buffer *policy);

/* The same page with the data inside. */
void status_write_saved_page(const struct status *status, struct buffer *html);

#endif
