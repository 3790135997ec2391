/* A small cluster for fuzzed objects to meet. */
#ifndef SLICEWISE_TEST_FUZZ_CLUSTER_H
#define SLICEWISE_TEST_FUZZ_CLUSTER_H

#include "cache/cache.h"

/* The defaults, and a rule of each kind. It is never released. */
const struct config *sample_config(void);

/* A synced cache. Its nodes are cpu, whole, sliced, mps and mig, and a few pods run on them. */
struct cache *sample_cache(const struct config *config);

/* Asks where `pod` should go among all the nodes, and checks the answer. */
void place_pod(struct cache *cache, const struct pod *pod);

/* Checks the cache, before and after placing an ordinary pod, and frees the cache. */
void check_and_free(struct cache *cache);

#endif
