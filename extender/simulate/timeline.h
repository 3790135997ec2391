/* The pods of one replay over time: which run, which wait, and when each ends. */
#ifndef SLICEWISE_SIMULATE_TIMELINE_H
#define SLICEWISE_SIMULATE_TIMELINE_H

#include "run.h"

/* What became of one job. Times are in seconds. */
struct stay {
    struct job job; /* as admitted; it holds a reference to its pod */
    bool placed;    /* ever */
    bool is_running;
    bool held_back;   /* nodes had room, and filter refused them all */
    struct harm harm; /* on the last device that it got */
    bool renamed;
    struct sim_node *target;
    struct sim_node *held_node; /* for it, while a plan is carried out */
    struct pooled_claim claim;

    double since;  /* when it began to wait, or to run */
    double waited; /* in all */
    double lost;   /* to moves, in all */
    unsigned moves;
};

struct departure {
    double time;
    struct stay *stay;
};

struct timeline {
    const struct workload *workload;
    struct stay *stays; /* one for each job */

    struct departure *departures; /* a heap, with the next first */
    size_t departure_count;
    size_t departure_capacity;

    struct stay **waiting; /* in kube-scheduler's order */
    size_t waiting_count;
    size_t waiting_on_peers; /* of those, how many have a rule about other pods */

    /* Since the waiting pods were last tried. */
    struct sim_node **freed;
    size_t freed_count;
    bool frees_any_node; /* a pod has left that kept others off more than its own */
};

struct timeline timeline_begin(struct run *run, const struct workload *workload);
void timeline_end(struct timeline *timeline);

/* INFINITY if no pod will end. */
double timeline_next_departure(const struct timeline *timeline);

/* Ends the pods whose time has come, and starts those that then fit. */
void timeline_depart(struct run *run, struct timeline *timeline);
void timeline_arrive(struct run *run, struct timeline *timeline, size_t job);

/* Evicts a pod. Its replacement starts if it can, and else waits. */
void timeline_replace(struct run *run, struct timeline *timeline, struct stay *stay);

/* Starts the pods that nodes are held for, and then opens those to the rest. */
void timeline_end_holds(struct run *run, struct timeline *timeline);

void rebalancer_start(struct run *run, const struct workload *workload);

/* When the next pod will have waited long enough for moves; INFINITY if none will. */
double rebalancer_next_due(struct run *run, const struct timeline *timeline);
void rebalance(struct run *run, struct timeline *timeline);

void schedule_start(struct run *run);

/* Puts the pod on the node that the policy chooses, if there is one. */
bool schedule(struct run *run, struct stay *stay);

/* Sets the metrics of waits and moves, for the jobs from `first` on. */
void count_waits(const struct timeline *timeline, size_t first, double *metrics);

#endif
