/* The books: which pod is on which node, and how surely. It has no lock and no clock, so that the
 * server and the simulator can share it. Functions that return bool fail only for lack of memory.
 */
#ifndef SLICEWISE_CACHE_STORE_H
#define SLICEWISE_CACHE_STORE_H

#include "base/buffer.h"
#include "base/keyed_hash.h"
#include "base/slab.h"
#include "cache/observation.h"
#include "cache/shape_counts.h"
#include "config.h"
#include "policy/gpu/filter.h"
#include "policy/gpu/mix.h"
#include "policy/model/snapshot.h"

/* Others read the structs below; only the store changes them. */

struct node_entry {
    struct node_info
        node; /* first, to start a cache line; its object is NULL while only pods name it */
    UT_hash_handle hh;
    const char *name;
    struct pod_info *infos;
    struct shape_count *expectations[MAX_POOLS][MAX_EXPECTED_SHAPES];
    size_t background_capacity;

    /* Of the pods that its kubelet has admitted, the latest without devices and with. */
    int64_t latest_plain_start;
    const struct pod *latest_admitted; /* retained; may be NULL */

    uint32_t listing;  /* the last list that had it */
    uint32_t position; /* unlike its serial, this passes to a later node */
};

struct pod_entry {
    struct pod_info info; /* first: see pod_entry_of */
    UT_hash_handle hh;
    const struct pod *pod;
    struct pod_request request;
    struct node_entry *home;     /* NULL while it is waiting */
    struct shape_count *counted; /* NULL if it is not in the shape counts */
    struct assumed_pod *assumed; /* NULL unless kube-scheduler has just offered it */
    int64_t reserved_ms;         /* when it was offered the node that it has; 0 if it was not */
    uint64_t bound_serial;       /* see rejections_note_admission */
    uint32_t listing;
    uint32_t watched_attempt; /* see attempt_of in store_leases.c */
    bool was_slow_to_bind;    /* an earlier guess stood for long */
    bool watched;             /* else only a webhook has told us of it */
};

/* A pod between being offered and being seen on a node. */
struct assumed_pod {
    struct pod_entry *entry;
    int64_t since_ms;
    struct node_set offered;  /* where it may land, while its node is a guess */
    bool is_left_open;        /* it was scored, and kube-scheduler chose among equals */
    bool may_have_failed;     /* a failure was reported too soon to be surely this attempt's */
    bool is_confirmed;        /* the API server has the pod, though the watch has not shown it */
    bool is_recorded;         /* in ANNOTATION_RESERVED_NODE, or that cannot be done */
    uint32_t awaited_attempt; /* the offered pod's, until the watch has reached it; then 0 */
    struct offer *observed;   /* from malloc; NULL unless it was only observed */
    struct assumed_pod *prev;
    struct assumed_pod *next;
};

/* How reservations have ended. */
struct reservation_counts {
    uint64_t right;   /* the pod was bound there */
    uint64_t wrong;   /* it was bound elsewhere */
    uint64_t dropped; /* it was offered again, deleted, or not bound after all */
    uint64_t expired;
};

struct store {
    const struct config *config;
    const struct plugin_configs *plugins; /* may be NULL */
    uint32_t plugins_listing;
    struct node_entry *nodes; /* by name */
    struct slab node_slab;
    struct node_index *index; /* NULL until it is needed */
    uint32_t next_serial;
    struct buffer positions;          /* what `cluster` lists */
    struct buffer spare_positions;    /* of uint32_t */
    struct pod_entry *pods;           /* by UID */
    struct assumed_pod *assumed_pods; /* oldest first */
    size_t assumed_count;
    int64_t now_ms;             /* as of store_expire, unless the owner has a clock to set it by */
    bool has_watch;             /* set by the owner: every pod's fate will be reported */
    bool is_blind;              /* likewise: but none is being reported now */
    int64_t blind_ms;           /* when that was last so */
    const char *last_reserved;  /* interned: the node that the latest GPU pod was given */
    struct buffer new_replicas; /* retained pods: see store_take_new_replica */
    struct job_entry *jobs;     /* by workload */
    struct admitted_pod *admitted; /* by admission id */

    /* The owner may set this while the store is empty. Bound pods without devices then count only
     * in their node's background, and have no entry. */
    bool has_background;
    struct background_pod *background;

    /* Its time is that of the newest pod, unless the owner has a clock to set it by. */
    struct snapshot cluster;
    uint64_t rejection_serial;

    struct shape_counts shapes;
    struct reservation_counts reservations;
    struct journal *journal; /* owned; NULL to keep no record of decisions */
    struct observation_counts observations;

    /* Rises with each change that may turn a refusal into a pass. */
    uint64_t capacity_generation;
};

#define STORE_FOR_EACH_NODE(entry, store)                                                          \
    for (struct node_entry * (entry) = store_next_node((store)->nodes); (entry);                   \
         (entry) = store_next_node((entry)->hh.next))

#define STORE_FOR_EACH_POD(entry, store)                                                           \
    for (struct pod_entry * (entry) = (store)->pods; (entry); (entry) = (entry)->hh.next)

/* The store retains every config and object that it is given. */
struct store *store_new(const struct config *config);
void store_free(struct store *store);

/* Both read every node again, and a config every pod too. */
void store_set_config(struct store *store, const struct config *config);
void store_set_plugins(struct store *store, const struct plugin_configs *plugins);

struct node_entry *store_put_node(struct store *store, const struct node *object);
void store_remove_node(struct store *store, const char *name);

/* NULL if there is no such node, even if pods name it. */
struct node_entry *store_find_node(const struct store *store, const char *name);

/* The first node that exists, from `entry` on. */
struct node_entry *store_next_node(struct node_entry *entry);

/* `listing` is as for store_confirm_pod. */
bool store_put_namespace(struct store *store, const struct namespace_object *object,
                         uint32_t listing);
void store_remove_namespace(struct store *store, const char *name);
void store_remove_unlisted_namespaces(struct store *store, uint32_t listing);

bool store_put_job(struct store *store, const struct job_object *object, uint32_t listing);
void store_remove_job(struct store *store, uint64_t workload);
void store_remove_unlisted_jobs(struct store *store, uint32_t listing);

/* NULL, and 0, if the workload is no Job that the store has. */
const struct job_object *store_find_job(const struct store *store, uint64_t workload);
int32_t store_job_size(const struct store *store, uint64_t workload);

/* Records a pod as the API server has it. A finished pod is removed, but a rejection is kept. */
bool store_put_pod(struct store *store, const struct pod *pod);
void store_remove_pod(struct store *store, const char *uid);
struct pod_entry *store_find_pod(const struct store *store, const char *uid);

/* The next GPU pod of a ReplicaSet that we placed and have seen bound, to be released; NULL if
 * there is none. Only the latest thousand are kept. */
const struct pod *store_take_new_replica(struct store *store);

/* Those in the background too. */
size_t store_pod_count(const struct store *store);

/* For a relist: marks a pod as part of a numbered list if the store has it as it is, and afterwards
 * removes the pods that were not marked, but for those first offered since the list began. */
bool store_confirm_pod(struct store *store, const struct pod *pod, uint32_t listing);
void store_remove_unlisted_pods(struct store *store, uint32_t listing, int64_t began_ms);

/* For simulations: records a pod as bound to `node_name`, or as waiting if that is NULL, whatever
 * the pod itself says. */
bool store_assume_pod(struct store *store, const struct pod *pod, const char *node_name);

/* kube-scheduler is looking for a node for this pod, so it is on none: this ends any reservation or
 * nomination, until store_reserve. NULL if memory runs out. */
struct pod_entry *store_offer(struct store *store, const struct pod *pod, int64_t now_ms);

/* Holds a node for an offered pod, as BINDING_GUESSED or BINDING_RESERVED. With a NULL name, the
 * pod goes back to its nominated node, if it has one. */
bool store_reserve(struct store *store, struct pod_entry *entry, const char *node_name,
                   enum binding_state state);

/* Ends the reservations that have timed out, and forgets offered pods that the watch never showed.
 * With a watch, a GPU pod's does not time out while kube-scheduler could still be binding it. */
void store_expire(struct store *store, int64_t now_ms);

/* The oldest reservation that the watch should have shown the pod of by now; NULL if none. Pass on
 * what the API server says of that pod. */
const struct assumed_pod *store_find_unwatched(const struct store *store);
void store_note_lookup(struct store *store, const char *uid, bool exists);

enum {
    RESERVED_NODE_BYTES = 288,
};

/* A reservation that may outlast this process, and the value of ANNOTATION_RESERVED_NODE that keeps
 * it; NULL if there is none. It is not returned again once it is noted as recorded. */
const struct assumed_pod *store_find_unrecorded(const struct store *store,
                                                char value[RESERVED_NODE_BYTES]);
void store_note_recorded(struct store *store, const char *uid, int64_t since_ms);

/* After the first list: reserves the nodes that an earlier process recorded. */
void store_restore_reservations(struct store *store);

/* The learned mix, brought up to date. It depends only on what the store now holds. */
const struct mix *store_mix(struct store *store);

static inline struct pod_entry *pod_entry_of(const struct pod_info *info)
{
    return (struct pod_entry *)info;
}

#endif
