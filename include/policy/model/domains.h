/* A count for each topology domain: the nodes that have one value of one label. */
#ifndef SLICEWISE_POLICY_MODEL_DOMAINS_H
#define SLICEWISE_POLICY_MODEL_DOMAINS_H

#include "policy/model/objects.h"

struct domain {
    struct label label; /* borrowed; the key is NULL in a free slot */
    int64_t count;
};

/* A zeroed one is empty. It remembers a lack of memory: add freely, and check once. */
struct domains {
    struct domain *slots;
    size_t capacity;
    size_t size;
    bool failed;
};

/* A NULL value is a node without the label. It is in no domain, so it counts nothing. */
void domains_add(struct domains *domains, const char *key, const char *value, int64_t amount);
int64_t domains_count(const struct domains *domains, const char *key, const char *value);

/* Returns false if memory ran out at any time. */
bool domains_finish(struct domains *domains);

#endif
