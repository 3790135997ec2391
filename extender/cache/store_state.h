/* The inside of the store. */
#ifndef SLICEWISE_CACHE_STORE_STATE_H
#define SLICEWISE_CACHE_STORE_STATE_H

#include "base/buffer.h"
#include "base/keyed_hash.h"
#include "cache/store.h"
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
    const struct pod *watched;   /* retained; NULL if only a webhook has told us of it */
    uint64_t bound_serial;       /* see rejections_note_verdict */
    uint32_t waiting_place;      /* its index among the waiting pods, plus 1; else 0 */
    uint32_t listing;
    uint32_t assumed_report; /* last_report_on the pod that store_assume_pod was given */
    bool is_ahead;           /* of the API server, by store_assume_pod */
};

enum {
    LOST_POD_SLOTS = 8192,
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

    /* Hashes of UIDs, each in the one slot that it can have. */
    uint64_t lost_pods[LOST_POD_SLOTS];

    struct store_listener listener; /* zeroed if there is none */
    bool has_watch;                 /* set by the owner */

    /* The nodes and the waiting pods below these indices were read under earlier settings. */
    size_t outdated_nodes;
    size_t outdated_waiting;
    size_t outdated_workloads; /* likewise, under earlier flavors and queues */
    size_t stand_ins;          /* among the pods */

    struct shape_counts shapes;
    uint64_t rejection_serial;
    uint64_t capacity_generation;
};

#define STORE_FOR_EACH_POD(entry, store)                                                           \
    for (struct pod_entry * (entry) = (store)->pods; (entry); (entry) = (entry)->hh.next)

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

/* For a relist: marks a pod as part of a numbered list if the store has it as it is, and afterwards
 * removes the pods that were not marked. */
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

#endif
