/* The inside of the store. */
#ifndef SLICEWISE_CACHE_STORE_STATE_H
#define SLICEWISE_CACHE_STORE_STATE_H

#include "base/buffer.h"
#include "base/keyed_hash.h"
#include "cache/counts.h"
#include "cache/store.h"
#include "policy/gpu/filter.h"
#include "shape_counts.h"

struct node_entry {
    UT_hash_handle hh;
    const char *name;
    const struct node_info *node;  /* change it only through store_edit_node */
    struct shape_count **expected; /* from malloc; MAX_EXPECTED_SHAPES for each pool */

    /* Of the pods that its kubelet has admitted, the latest without devices and with. */
    int64_t latest_plain_start;
    const struct pod *latest_admitted; /* retained; may be NULL */

    uint32_t listing; /* the last list that had it */
};

struct pod_entry {
    UT_hash_handle hh;
    const struct pod_info *info; /* counted, and replaced at each move */
    const struct pod *pod;       /* the info's */
    struct node_entry *home;     /* NULL while it is waiting */
    struct shape_count *counted; /* NULL if its shape is not counted */
    struct assumed_pod *assumed; /* NULL unless kube-scheduler has just offered it */
    int64_t reserved_ms;         /* when it was offered the node that it has; 0 if it was not */
    uint64_t bound_serial;       /* see rejections_note_verdict */
    uint32_t waiting_place;      /* its index among the waiting pods, plus 1; else 0 */
    uint32_t listing;
    uint32_t watched_attempt; /* see attempt_of in assumed_pods.c */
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

/* Bound pods without devices, by a hash of their UIDs. */
struct pod_summaries {
    struct pod_summary **buckets;
    size_t bucket_count; /* a power of two, or 0 */
    size_t count;
};

struct store {
    /* It holds a reference to each node and table. Its time is that of the newest pod,
     * unless the owner has a clock to set it by. */
    struct snapshot view;

    const struct config *config;
    uint32_t plugins_listing;

    struct node_entry *nodes;      /* by name */
    struct node_index *index;      /* NULL until it is needed */
    struct buffer spare_positions; /* of uint32_t */
    uint32_t next_serial;

    struct pod_entry *pods; /* by UID */
    bool keeps_summaries;
    struct pod_summaries summaries;
    struct admitted_pod *admitted; /* by admission id */
    struct buffer new_replicas;    /* retained pods: see store_take_new_replica */

    struct assumed_pod *assumed_pods; /* oldest first */
    size_t assumed_count;
    int64_t now_ms;            /* as of store_expire, unless the owner has a clock to set it by */
    bool has_watch;            /* set by the owner: every pod's fate will be reported */
    bool is_blind;             /* likewise: but none is being reported now */
    int64_t blind_ms;          /* when that was last so */
    const char *last_reserved; /* interned: the node that the latest GPU pod was given */

    /* The nodes and the waiting pods below these indices were read under earlier settings. */
    size_t outdated_nodes;
    size_t outdated_waiting;

    struct shape_counts shapes;
    uint64_t rejection_serial;
    struct reservation_counts reservations;
    struct observation_counts observations;
    struct journal *journal; /* owned; NULL to keep no record of decisions */

    /* Rises with each change that may turn a refusal into a pass. */
    uint64_t capacity_generation;
};

#define STORE_FOR_EACH_POD(entry, store)                                                           \
    for (struct pod_entry * (entry) = (store)->pods; (entry); (entry) = (entry)->hh.next)

static inline bool is_reserved(const struct pod_entry *entry)
{
    return entry->info->state == BINDING_GUESSED || entry->info->state == BINDING_RESERVED;
}

static inline bool has_gpus(const struct pod_entry *entry)
{
    return entry->info->request->gpu_count > 0;
}

/* store.c */

/* As store_set_config and store_set_plugins, but they leave the reading to the third, which does a
 * millisecond's worth and returns whether there is more. */
void store_swap_config(struct store *store, const struct config *config);
void store_swap_plugins(struct store *store, const struct plugin_configs *plugins);
bool store_reread_some(struct store *store);

bool store_is_outdated(const struct store *store);

/* As store_put_object, they may leave reading to store_reread_some. */
void store_remove_object(struct store *store, enum object_kind kind, struct object_meta meta);
void store_remove_unlisted_objects(struct store *store, enum object_kind kind, uint32_t listing);

/* Summaries too. */
size_t store_pod_count(const struct store *store);

/* For a relist: marks a pod as part of a numbered list if the store has it as it is, and afterwards
 * removes the pods that were not marked, but for those first offered since the list began. */
bool store_confirm_pod(struct store *store, const struct pod *pod, uint32_t listing);
void store_remove_unlisted_pods(struct store *store, uint32_t listing, int64_t began_ms);

/* store_objects.c */

const struct object_table *object_table_new(void);
void table_put(struct snapshot *snapshot, enum object_kind kind, const struct object_meta *object,
               uint32_t listing);

/* Both return whether they removed anything. */
bool table_remove(struct snapshot *snapshot, enum object_kind kind, struct object_meta meta);
bool table_remove_unlisted(struct snapshot *snapshot, enum object_kind kind, uint32_t listing);

/* As store_confirm_pod. */
bool store_confirm_object(struct store *store, enum object_kind kind,
                          const struct object_meta *object, uint32_t listing);

/* store_new_replicas.c */

/* One of each ReplicaSet is enough, and only the latest thousand are kept. */
void store_note_new_replica(struct store *store, const struct pod *pod);

/* The next GPU pod of a ReplicaSet that we placed and have seen bound, to be released; NULL if
 * there is none. */
const struct pod *store_take_new_replica(struct store *store);
void store_free_new_replicas(struct store *store);

#endif
