/* The pods that a manifest would make: a Pod, or a controller with a pod template. */
#ifndef SLICEWISE_DECODE_MANIFEST_H
#define SLICEWISE_DECODE_MANIFEST_H

#include "decode/dump.h"
#include "policy/model/arena.h"

enum {
    MANIFEST_MAX_REPLICAS = 1000 * 1000,
};

struct manifest {
    const cJSON *pod; /* borrows from the item and the arena */
    size_t replicas;  /* that run at once */
};

/* Pod, Deployment, StatefulSet or Job. */
bool kind_makes_pods(const char *kind);

/* `default_namespace` serves an object that names none, and may be NULL. */
bool manifest_read(struct manifest *manifest, struct arena *arena, const struct dump_item *item,
                   const char *default_namespace, struct error *error);

#endif
