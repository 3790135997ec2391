/* Several policies on the same pods, over several seeds. */
#ifndef SLICEWISE_SIMULATE_STUDY_H
#define SLICEWISE_SIMULATE_STUDY_H

#include "simulate/engine.h"

enum {
    STUDY_MAX_POLICIES = 16,
};

struct study {
    struct testbed testbed;
    const struct workload *source;
    struct policy policies[STUDY_MAX_POLICIES];
    size_t policy_count;
    uint64_t first_seed;
    size_t seeds;          /* at least 1 */
    bool churns;           /* when pods are drawn to a load */
    size_t nodes_left_out; /* see count_nodes_left_out */

    /* Optional: called before each replay, with the number finished at this load. */
    void (*progress)(const struct study *study, double load, size_t finished);
};

/* Over the seeds. The deviation is a sample's, and 0 for one seed. */
struct spread {
    double mean;
    double stddev;
    double min;
    double max;
    size_t count;
};

struct comparison {
    double load; /* percent; 0 if the source was replayed as it is */
    struct spread metrics[STUDY_MAX_POLICIES][METRIC_COUNT];

    /* The first policy's refused request less the second's, seed by seed. Both placed the same
     * pods, so this varies much less than either. */
    struct spread refused_more[STUDY_MAX_POLICIES][STUDY_MAX_POLICIES];
    struct spread waits_longer[STUDY_MAX_POLICIES][STUDY_MAX_POLICIES]; /* likewise: large pods */
};

/* Draws pods from the source to `load` percent of testbed_capacity, or with 0 replays it. */
bool study_compare(const struct study *study, double load, struct comparison *comparison,
                   struct error *error);

/* The source leaves GPUs to spare, and every policy refuses just as much of it, often nothing. */
bool study_is_too_easy(const struct study *study, const struct comparison *comparison);

#endif
