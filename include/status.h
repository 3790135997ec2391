/* What a cluster has, what is in use and what is stranded: as text, as JSON and as a page. */
#ifndef SLICEWISE_STATUS_H
#define SLICEWISE_STATUS_H

#include "cache/cache.h"
#include "policy/gpu/breach.h"
#include "policy/gpu/card_counts.h"
#include "policy/gpu/foreign.h"
#include "policy/gpu/notable_devices.h"
#include "policy/gpu/stranded.h"
#include "policy/model/arena.h"
#include "policy/model/hold.h"
#include "policy/schedule/rejections.h"

enum {
    STATUS_PAGE_PODS = 100, /* the most in each of the page's lists */
    STATUS_SEARCH_BYTES = 1024,
    STATUS_POD_SIZES = 4, /* of 1, 2, 4 and 8 GPUs */
};

/* A zeroed query takes every GPU node, and lists no pods. */
struct status_query {
    const char *node;       /* only this one, even if it has no GPUs */
    struct selector labels; /* only the nodes that match */
    bool wants_idle;        /* only the nodes with such a device; with the next, with either */
    bool wants_overloaded;
    const char *namespace_name; /* only its pods; the nodes' totals still count every pod */
    const char *pod;            /* likewise, only NAMESPACE/NAME */
    const char *search;         /* likewise, only the pods that match each of its words */
    bool lists_pods;            /* on each node */
    bool lists_running;         /* in one list */
    bool lists_queued_apart;    /* from the other waiting pods */
    size_t most_listed;         /* in each list of pods, except a node's */
    size_t offset;              /* how many each of those lists leaves out at its start */
};

static inline bool status_filters_use(const struct status_query *query)
{
    return query->wants_idle || query->wants_overloaded;
}

static inline uint64_t status_wanted_devices(const struct status_query *query,
                                             struct notable_devices notable)
{
    return (query->wants_idle ? notable.idle : 0) |
           (query->wants_overloaded ? notable.overloaded : 0);
}

struct status_pod {
    const struct pod_info *info;
    const struct pod *pod; /* NULL only for `other_pod`: see struct pod_info */
    const char *node;      /* NULL if it is waiting */
    struct pod_request request;
    enum binding_state state;
    enum breach breach;
    int32_t relevance;                   /* to the search; the highest come first in every list */
    const struct measured_pod *measured; /* may be NULL */
    int64_t pods; /* of a waiting one: 1, or all those that it stands in for */
};

struct status_pods {
    struct status_pod *items;
    size_t count;
    size_t total; /* those left out too */
};

struct status_pool {
    struct pool pool;
    struct pool_counts counts;
    struct stranded stranded;
    enum refusal needs_wait; /* why pods with stated needs must wait, whatever those are */
    bool takes_pods;         /* a small pod that asks for one unit could start on it now */
};

/* A device that DRA offers. A partition of dynamic MIG is listed only while it is in use. */
struct status_device {
    const struct device *device;
    enum gpu_mode mode;
    struct names holders; /* NAMESPACE/POD */
    bool is_taken;        /* by any pod, even one that the query leaves out */
};

struct status_node {
    const struct node_info *info;
    const struct node *object;
    const char *model;            /* "" if unknown */
    const char *state;            /* "ready", or a code for why it takes no GPU pods */
    const char *fault;            /* why it advertises none of its GPUs; else NULL */
    const struct node_hold *hold; /* NULL unless rebalance holds it now */
    int32_t cards;
    struct card_counts counts;
    enum foreign_system foreign_system;
    double held_for_kai; /* in physical cards */
    int64_t pod_slots;
    int64_t cpu_free; /* thousandths */
    int64_t memory_free;
    const struct measured_node *measured; /* may be NULL */
    struct notable_devices notable;
    struct status_pool *pools;
    size_t pool_count;
    struct status_device *devices; /* if pods are listed */
    size_t device_count;
    struct status_pods pods; /* by namespace, owner and name */
    bool has_found_pods;     /* for the list of running pods, even if they were left out */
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

/* The whole GPUs of one model, on nodes that are ready. Index i is for pods of 2^i GPUs. */
struct status_model {
    const char *name; /* "" if unknown */
    int64_t free;
    int64_t fit_now[STATUS_POD_SIZES];
    int64_t fit_if_empty[STATUS_POD_SIZES];
    struct status_model *next;
};

/* Of GPU pods. */
struct status_namespace {
    const char *name;
    double held; /* in physical cards, like the next */
    double held_by_mode[MODE_COUNT];
    size_t waiting;
    int64_t longest_wait; /* seconds; -1 if no waiting pod has a creation time */
};

struct status {
    const struct snapshot *snapshot; /* its own; all else borrows from it */
    const struct status_query *query;
    struct status_node *nodes; /* by name */
    size_t node_count;
    size_t other_nodes; /* that match the query, and have no GPUs */
    bool lists_pods;

    /* In physical cards. */
    int64_t cards;
    struct card_counts counts;
    double free_unavailable; /* the part of the free ones that is on nodes which are not "ready" */
    struct stranded stranded;

    bool has_use; /* Prometheus has figures, if only of other nodes */
    int64_t idle_devices;
    int64_t overloaded_devices;

    struct status_model *models;         /* by name */
    struct status_namespace *namespaces; /* those that hold the most first */
    size_t namespace_count;
    struct status_fit *fits;                 /* by resource and mode */
    struct status_rejection *rejecting;      /* by node */
    struct status_pods running;              /* by namespace, owner and name */
    struct status_pods waiting;              /* the oldest first; a queued Job is listed once */
    struct status_pods queued;               /* likewise; empty unless the query lists them apart */
    struct status_pods breaches;             /* likewise */
    struct status_pods unhealthy;            /* likewise: those that hold an unhealthy device */
    struct status_pods on_parts;             /* likewise; see is_unmarked_on_part */
    struct status_pod *other_pod;            /* the one that the query names, if it is in no list */
    int64_t waiting_pods[QUEUE_STATE_COUNT]; /* by why Kueue holds them back, if it does */
    int64_t stale_seconds; /* since the API server was heard from, if a watch is down */

    struct arena arena;
};

/* The query must outlive the status. */
void status_gather(struct status *status, struct cache *cache, const struct status_query *query);
void status_free(struct status *status);

/* Queued or not. */
int64_t status_waiting_pods(const struct status *status);

/* How many pods of 2^size GPUs would fit if the model's free cards were on the fewest nodes. */
int64_t status_fit_together(const struct status_model *model, size_t size);

void status_write_json(const struct status *status, struct buffer *json);

/* Only the lists of pods, and the nodes on which the query found any. */
void status_write_pods_json(const struct status *status, struct buffer *json);

void status_write_text(const struct status *status, bool colour, struct buffer *text);

/* The page that asks its server for the data, and the Content-Security-Policy to send with it. */
void status_write_live_page(struct buffer *html, struct buffer *policy);

/* What a saved page says of itself. */
struct status_origin {
    const char *cluster;
    const char *selector; /* as it was typed; may be "" */
    const struct status_query *query;
};

/* The same page with the data inside. */
void status_write_saved_page(const struct status *status, const struct status_origin *origin,
                             struct buffer *html);

#endif
