/* A count for each topology domain: the nodes that have one value of one label. */
#ifndef SLICEWISE_POLICY_MODEL_DOMAINS_H
#define SLICEWISE_POLICY_MODEL_DOMAINS_H

#include "policy/model/objects.h"

struct domain {
    struct label label; /* borrowed; the key is NULL in a free slot */
    int64_t count;
};

/* A zeroed one is empty. */
struct domains {
    struct domain *slots;
    size_t capacity;
    size_t size;
    struct names keys; /* each once */
};

/* A NULL value is a node without the label. It is in no domain, so it counts nothing. */
void domains_add(struct domains *domains, const char *key, const char *value, int64_t amount);
int64_t domains_count(const struct domains *domains, const char *key, const char *value);

/* Over all the domains that a node with these labels is in. */
int64_t domains_sum(const struct domains *domains, const struct labels *labels);

void domains_free(struct domains *domains);

#endif
