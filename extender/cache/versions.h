/* Dumps that overlap hold several versions of a node or pod. The newest wins, in any order. */
#ifndef SLICEWISE_CACHE_VERSIONS_H
#define SLICEWISE_CACHE_VERSIONS_H

#include "decode/dump.h"
#include "policy/model/arena.h"

/* Start from a zeroed one. */
struct versions {
    struct version *by_name;
    struct arena arena;
};

struct version_order {
    bool is_stale;            /* a newer version has been seen */
    const char *replaced_uid; /* of an older object that had the same name; else NULL */
};

struct version_order versions_note(struct versions *versions, const struct dump_item *item);
void versions_free(struct versions *versions);

#endif
