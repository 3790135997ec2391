/* What has become of a node's cards. Used, free and unavailable add up to them. */
#ifndef SLICEWISE_POLICY_GPU_CARD_COUNTS_H
#define SLICEWISE_POLICY_GPU_CARD_COUNTS_H

#include "policy/model/node_info.h"

/* Why a card is neither used nor free. */
enum unavailability {
    UNAVAILABLE_UNHEALTHY,
    UNAVAILABLE_NOMINATED,   /* kept for a pod that has preempted others, and has yet to bind */
    UNAVAILABLE_FOREIGN,     /* HAMi's or virtual machines': we cannot see how much is in use */
    UNAVAILABLE_NOT_OFFERED, /* in no MIG instance, or not advertised */
    UNAVAILABILITY_COUNT,
};

/* In physical cards. */
struct card_counts {
    double used;
    double free;
    double unavailable;
    double by_cause[UNAVAILABILITY_COUNT]; /* of the unavailable ones */
};

struct pool_counts {
    int32_t used; /* units, like the next two; more than the capacity if that has shrunk */
    int32_t free;
    int32_t nominated;
    int32_t pods;
    double used_cards;
    double free_cards;
};

struct node_counts {
    struct card_counts cards;
    struct pool_counts pools[MAX_POOLS];
    double held_for_kai; /* of the used cards */
};

struct node_counts node_counts_of(const struct node_info *node);

void card_counts_add(struct card_counts *sum, const struct card_counts *part);

/* A stable identifier for metrics, such as "not_offered". */
const char *unavailability_code(enum unavailability cause);

/* Units that have failed and that no pod holds. Pods keep running on unhealthy devices. */
int32_t idle_unhealthy_units(const struct node_info *node, const struct pool *pool);

#endif
