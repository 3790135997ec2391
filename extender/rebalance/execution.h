/* One plan as it is carried out. */
#ifndef SLICEWISE_REBALANCE_EXECUTION_H
#define SLICEWISE_REBALANCE_EXECUTION_H
#include "holds.h"

struct execution {
    struct rebalancer *rebalancer;
    const struct plan *plan;
    struct holds holds;
    const char *purpose;

    /* The move in hand. */
    struct rebalance_report check;  /* what is left of the plan, from just before it */
    const struct placement *victim; /* of that check; NULL if no move is left */
    int64_t waiting_since_ms;
};

enum progress {
    PROGRESS_WAITS,
    PROGRESS_DONE,
    PROGRESS_ENDED, /* the outcome and the error say why */
};

/* For `return END(rebalancer, "...")`. */
#define END(rebalancer, ...) ((void)STOP(rebalancer, __VA_ARGS__), PROGRESS_ENDED)

struct wait {
    enum progress (*look)(struct execution *, const struct snapshot *, void *context);
    void *context;
    int64_t seconds;
    const char *failure; /* "within N s" follows */
};

/* Both keep the holds meanwhile. */
bool pause_briefly(struct execution *execution);
bool await(struct execution *execution, struct wait wait);

/* For the victim's replacement to be ready, from when it has a node. */
int64_t seconds_to_start(const struct execution *execution);

/* Puts the move on record before it is made, so that a rebalancer that dies forgets none. That
 * write also proves that no other has taken over. */
bool record_move(struct execution *execution);
void note_replacement(struct execution *execution, const struct replacement *found);
void announce_eviction(struct execution *execution);

/* Both return once the victim has gone. */
bool start_first(struct execution *execution);
bool stop_first(struct execution *execution);

/* For both of those. */
bool await_departure(struct execution *execution);

/* Sets the plan's label on its node, which has no GPU pod. */
bool reconfigure(struct execution *execution);

#endif
