/* The objects of one kind, to be looked up by name. */
#ifndef SLICEWISE_POLICY_MODEL_OBJECT_TABLE_H
#define SLICEWISE_POLICY_MODEL_OBJECT_TABLE_H
#include "policy/model/objects.h"

struct object_slot {
    const struct object_meta *object;
    uint32_t listing; /* the store's: the last list that had it */
};

struct object_table {
    struct object_slot *slots; /* by namespace and name */
    size_t count;
};

/* Where the object is, or would be inserted. */
size_t object_table_index(const struct object_table *table, struct object_meta wanted);

/* NULL if it is not there. */
const struct object_meta *object_table_find(const struct object_table *table,
                                            struct object_meta wanted);

#endif
