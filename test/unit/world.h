/* A seeded model of a cluster that feeds a store: kube-scheduler, the kubelets and a lagging watch.
 * It keeps its own account of what is true, with none of the policy's code. */
#ifndef SLICEWISE_TEST_WORLD_H
#define SLICEWISE_TEST_WORLD_H

#include "fixtures.h"

enum {
    WORLD_NODES = 20,
    WORLD_PODS = 200,
    WORLD_DEVICES = 8, /* on one node, at most */
    NOWHERE = -1,
};

struct machine {
    const char *description; /* for given_node */
    const char *mode;        /* as slicewise/accept names it; NULL if it has no GPUs */
    int devices;
    int replicas;
    int device_mib;
    bool packs; /* its kubelet takes replicas from the busiest device, not the idlest */
};

struct world_node {
    char name[16];
    const struct machine *machine; /* NULL while the node does not exist */
};

struct world_pod {
    bool exists;
    char name[16];
    int gpus;
    int cpus;
    int priority;
    int memory_mib; /* 0 if not stated, like the next two */
    int max_sharers;
    const char *accept;
    const char *owner;
    int nominated;

    int node;                    /* where kube-scheduler put it */
    int replicas[WORLD_DEVICES]; /* what the kubelet gave it of each device */

    /* What the store has been told. */
    bool watched;
    bool seen_bound;
    bool offered;
    int booked; /* the node whose books it should be on */
};

struct world {
    uint64_t random;
    int64_t now_ms;
    unsigned pods_made;
    const char *config;
    struct store *store;
    struct world_node nodes[WORLD_NODES];
    struct world_pod pods[WORLD_PODS];

    int wrong_guesses;
    const struct world_pod *admitted; /* the pod that the last event gave devices to, if any */
};

void world_init(struct world *world, int seed);

/* A number from 0 to bound - 1. */
int world_draw(struct world *world, int bound);

/* One event of a quiet day: a pod comes, is scheduled, is seen by the watch, or goes. */
void world_step(struct world *world);

/* Or any other: nodes and the config change, reservations lapse, pods skip the scheduler. */
void world_step_wildly(struct world *world);

/* Deletes every pod. */
void world_drain(struct world *world);

/* A pod that is not part of the world. */
const struct pod *world_stranger(struct world *world);

/* A new store that is told only how things now stand, and in the opposite order. */
struct store *world_rebuild(const struct world *world);

#endif
