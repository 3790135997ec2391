/* The pods that a manifest would make: a Pod, or any object with pod templates in its spec. */
#ifndef SLICEWISE_DECODE_MANIFEST_H
#define SLICEWISE_DECODE_MANIFEST_H

#include "decode/dump.h"
#include "policy/model/arena.h"

enum {
    MANIFEST_MAX_REPLICAS = 1000 * 1000,
    MANIFEST_MAX_POD_SETS = 64,
};

/* The pods of one template. */
struct pod_set {
    const cJSON *pod;
    size_t replicas; /* that run at once */
};

/* Borrows from the item and the arena. */
struct manifest {
    struct pod_set sets[MANIFEST_MAX_POD_SETS];
    size_t set_count;   /* 0 if it makes no pods that can be read */
    size_t groups;      /* of equal size, that each start alone; more than 1 in a LeaderWorkerSet */
    bool runs_in_turns; /* as a job_object */
    bool has_claim_templates;
    bool has_runtime;  /* another object, which is not read, completes its templates */
    const char *queue; /* Kueue's, or NULL */
};

/* `default_namespace` serves an object that names none, and may be NULL. */
bool manifest_read(struct manifest *manifest, struct arena *arena, const struct dump_item *item,
                   const char *default_namespace, struct error *error);

/* Of an object that gave no pod set: it may lead to pods all the same. */
bool may_make_pods(const struct dump_item *item);

#endif
