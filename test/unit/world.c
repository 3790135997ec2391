#include "world.h"

#include <stdio.h>

#include "suite.h"

enum {
    NODE_CPUS = 64, /* as given_node has it */
    LONGER_THAN_A_RESERVATION_MS = 60 * 60 * 1000,
};

#define PACKED_RULE                                                                                \
    "nodeRules: [{match: {labels: {example.com/packs: y}}, allocationPolicy: packed}]"

static const struct machine machines[] = {
    {NO_GPUS, NULL, 0, 0, 0, false},
    {WHOLE(2), "whole", 2, 1, 81559, false},
    {WHOLE(8), "whole", 8, 1, 81559, false},
    {MIG_7, "mig", 7, 1, 9984, false},
    {MPS_4, "mps", 1, 4, 16384, false},
    {SLICED_5, "time-sliced", 1, 5, 15360, false},
    {SLICED_2X4, "time-sliced", 2, 4, 15360, false},
    {"gpu.count=4 gpu.replicas=3 gpu.memory=24576 => gpu:12", "time-sliced", 4, 3, 24576, false},
    {"example.com/packs=y " SLICED_2X4, "time-sliced", 2, 4, 15360, true},
};

static const char *const configs[] = {
    PACKED_RULE,
    PACKED_RULE "\npodRules: [{defaults: {accept: [mig, time-sliced], gpuMemory: 3Gi}}]",
    "severalReplicas: allow",
};

/* Knuth's MMIX generator, so that a seed means the same with every C library. */
int world_draw(struct world *world, int bound)
{
    world->random = world->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)(world->random >> 33) % bound;
}

#define PICK(world, array) ((array)[world_draw(world, LENGTH(array))])

static struct world_pod invent_pod(struct world *world)
{
    static const int gpus[] = {0, 1, 1, 1, 1, 1, 1, 2, 2, 4, 8};
    static const int memories[] = {0, 0, 0, 0, 2048, 5000, 8000, 12288, 20000};
    static const int sharers[] = {0, 0, 0, 0, 1, 2, 3};
    static const int priorities[] = {0, 0, 0, 100};
    static const char *const owners[] = {NULL, "first", "second"};
    static const char *const accepts[] = {
        NULL, NULL, "whole", "whole,mig", "time-sliced", "mig,time-sliced,mps",
    };
    struct world_pod pod = {
        .exists = true, .nominated = NOWHERE, .node = NOWHERE, .booked = NOWHERE};

    snprintf(pod.name, sizeof pod.name, "p%u", ++world->pods_made);
    pod.gpus = PICK(world, gpus);
    pod.cpus = 1 + world_draw(world, 12);
    pod.priority = PICK(world, priorities);
    pod.memory_mib = PICK(world, memories);
    pod.max_sharers = PICK(world, sharers);
    pod.accept = PICK(world, accepts);
    pod.owner = PICK(world, owners);
    return pod;
}

static const char *name_of(const struct world *world, int node)
{
    return node == NOWHERE ? NULL : world->nodes[node].name;
}

static const struct pod *object_of(const struct world *world, const struct world_pod *pod)
{
    struct buffer annotations = {0};
    struct buffer status = {0};

    if (pod->accept) {
        buffer_printf(&annotations, "slicewise/accept: '%s', ", pod->accept);
    }
    if (pod->memory_mib) {
        buffer_printf(&annotations, "slicewise/gpu-memory: %dMi, ", pod->memory_mib);
    }
    if (pod->max_sharers) {
        buffer_printf(&annotations, "slicewise/max-sharers: '%d', ", pod->max_sharers);
    }
    if (pod->nominated != NOWHERE) {
        buffer_printf(&status, "nominatedNodeName: %s", name_of(world, pod->nominated));
    }
    const struct pod *object =
        POD(.name = pod->name, .gpus = pod->gpus, .cpus = pod->cpus, .priority = pod->priority,
            .owner = pod->owner, .annotations = buffer_text(&annotations),
            .status = buffer_text(&status),
            .node = pod->seen_bound ? name_of(world, pod->node) : NULL);
    buffer_free(&annotations);
    buffer_free(&status);
    return object;
}

const struct pod *world_stranger(struct world *world)
{
    struct world_pod pod = invent_pod(world);

    return object_of(world, &pod);
}

static int replicas_in_use(const struct world *world, int node, int device)
{
    int used = 0;

    for (const struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        used += pod->exists && pod->node == node ? pod->replicas[device] : 0;
    }
    return used;
}

/* kube-scheduler's test. It knows its own bindings at once. */
static bool has_room(const struct world *world, int node, const struct world_pod *newcomer)
{
    const struct machine *machine = world->nodes[node].machine;
    int gpus = newcomer->gpus;
    int cpus = newcomer->cpus;

    for (const struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        if (pod->exists && pod->node == node) {
            gpus += pod->gpus;
            cpus += pod->cpus;
        }
    }
    return machine && gpus <= machine->devices * machine->replicas && cpus <= NODE_CPUS;
}

/* As NVIDIA's device plugin chooses: one replica at a time, and any device among equals. */
static int choose_device(struct world *world, int node)
{
    const struct machine *machine = world->nodes[node].machine;
    int first = world_draw(world, machine->devices);
    int chosen = NOWHERE;
    int chosen_load = 0;

    for (int i = 0; i < machine->devices; i++) {
        int device = (first + i) % machine->devices;
        int load = replicas_in_use(world, node, device);
        bool is_better = machine->packs ? load > chosen_load : load < chosen_load;

        if (load < machine->replicas && (chosen == NOWHERE || is_better)) {
            chosen = device;
            chosen_load = load;
        }
    }
    ck_assert_int_ne(chosen, NOWHERE);
    return chosen;
}

static void admit(struct world *world, struct world_pod *pod, int node)
{
    pod->node = node;
    for (int i = 0; i < pod->gpus; i++) {
        pod->replicas[choose_device(world, node)]++;
    }
    world->admitted = pod;
}

static int node_named(const struct world *world, const char *name)
{
    int node = 0;

    while (!same_text(world->nodes[node].name, name)) {
        node++;
    }
    return node;
}

/* Offers some of the nodes with room, as the pod's affinities might narrow them, and keeps those
 * that pass. */
static struct decision *filter(struct world *world, const struct world_pod *pod)
{
    struct buffer names = {0};

    for (int node = 0; node < WORLD_NODES; node++) {
        if (world_draw(world, 2) && has_room(world, node, pod)) {
            buffer_printf(&names, " %s", name_of(world, node));
        }
    }
    if (names.length == 0) {
        return NULL;
    }
    struct decision *decision = offer(object_of(world, pod), buffer_text(&names) + 1);
    buffer_free(&names);
    decide_filter(attempts_of(world->store), decision);

    size_t kept = 0;
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            decision->candidates[kept++] = decision->candidates[i];
        }
    }
    decision->count = kept;
    return decision;
}

static void schedule(struct world *world, struct world_pod *pod)
{
    struct decision *decision = filter(world, pod);

    if (!decision) {
        return;
    }
    pod->offered = true;
    pod->booked = decision->lost_nomination ? NOWHERE : pod->nominated;
    if (decision->count == 0) {
        return;
    }
    if (decision->count == 1) {
        pod->booked = node_named(world, decision->candidates[0].name);
        admit(world, pod, pod->booked);
        return;
    }
    decide_prioritize(attempts_of(world->store), decision);

    /* Half the time, kube-scheduler's other plugins outweigh our scores. */
    const struct candidate *favourite = decision->favourite;
    const struct candidate *winner = &decision->candidates[world_draw(world, (int)decision->count)];
    if (favourite) {
        pod->booked = node_named(world, favourite->name);
        winner = world_draw(world, 2) ? winner : favourite;
        world->wrong_guesses += winner != favourite;
    }
    admit(world, pod, node_named(world, winner->name));
}

/* The watch shows a pod waiting before it shows it bound. */
static void show(struct world *world, struct world_pod *pod)
{
    if (pod->watched && pod->node != NOWHERE) {
        pod->seen_bound = true;
        pod->booked = pod->node;
    }
    pod->booked = pod->booked == NOWHERE ? pod->nominated : pod->booked;
    pod->watched = true;
    add_pod(world->store, object_of(world, pod));
}

static void delete_pod(struct world *world, struct world_pod *pod)
{
    if (world_draw(world, 2)) {
        store_remove_pod(world->store, pod->name);
    } else {
        add_pod(world->store, POD(.name = pod->name, .status = "phase: Succeeded"));
    }
    pod->exists = false;
}

/* Bindings are seen within a few events, so that some pods are in flight but not all. */
static void catch_up(struct world *world)
{
    for (struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        if (pod->exists && pod->node != NOWHERE && !pod->seen_bound && world_draw(world, 3) == 0) {
            show(world, pod);
        }
    }
}

void world_step(struct world *world)
{
    struct world_pod *pod = &PICK(world, world->pods);

    world->admitted = NULL;
    catch_up(world);
    if (!pod->exists) {
        *pod = invent_pod(world);
        if (world_draw(world, 2)) {
            show(world, pod);
        }
    }
    if (world_draw(world, 3) == 0) {
        delete_pod(world, pod);
    } else if (pod->node == NOWHERE) {
        /* A test that asks about every node gets the answers of a snapshot, which keep none back.
         */
        attempts_of(world->store)->has_watch = true;
        schedule(world, pod);
        attempts_of(world->store)->has_watch = false;
    }
}

static void replace_node(struct world *world, int index)
{
    struct world_node *node = &world->nodes[index];

    node->machine = &PICK(world, machines);
    add_node(world->store, node->name, node->machine->description);
}

static void let_reservations_lapse(struct world *world)
{
    world->now_ms += LONGER_THAN_A_RESERVATION_MS;
    attempts_expire(attempts_of(world->store), world->now_ms);
    for (struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        pod->offered = false;
        pod->booked = pod->seen_bound ? pod->node : pod->nominated;
    }
}

static void disturb_pod(struct world *world, struct world_pod *pod, int node)
{
    if (!pod->exists) { /* It is created with a nodeName, whether it fits or not. */
        *pod = invent_pod(world);
        pod->node = node;
        pod->watched = true;
        show(world, pod);
    } else if (pod->node == NOWHERE && !pod->offered) { /* It preempts. */
        pod->nominated = node;
        pod->booked = node;
        show(world, pod);
    } else if (pod->node != NOWHERE && !pod->seen_bound) { /* Its binding fails. */
        pod->node = NOWHERE;
        memset(pod->replicas, 0, sizeof pod->replicas);
        schedule(world, pod);
    } else { /* It is resized. */
        pod->cpus = 1 + world_draw(world, 12);
        show(world, pod);
    }
}

void world_step_wildly(struct world *world)
{
    int node = world_draw(world, WORLD_NODES);
    int percentile = world_draw(world, 100);

    if (percentile < 1) {
        world->config = PICK(world, configs);
        store_set_config(world->store, given_config(world->config));
    } else if (percentile < 3) {
        let_reservations_lapse(world);
    } else if (percentile < 4) {
        world->nodes[node].machine = NULL;
        store_remove_node(world->store, name_of(world, node));
    } else if (percentile < 8) {
        replace_node(world, node);
    } else if (percentile < 25) {
        disturb_pod(world, &PICK(world, world->pods), node);
    } else {
        world_step(world);
    }
}

void world_init(struct world *world, int seed)
{
    *world = (struct world){.random = (uint64_t)seed, .config = configs[0]};
    world->store = given_store(world->config);
    for (int node = 0; node < WORLD_NODES; node++) {
        snprintf(world->nodes[node].name, sizeof world->nodes[node].name, "n%d", node);
        replace_node(world, node);
    }
}

void world_drain(struct world *world)
{
    for (struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        if (pod->exists) {
            delete_pod(world, pod);
        }
    }
}

struct store *world_rebuild(const struct world *world)
{
    struct store *store = given_store(world->config);

    for (int i = WORLD_PODS - 1; i >= 0; i--) {
        const struct world_pod *pod = &world->pods[i];

        if (pod->exists && (pod->watched || pod->offered)) {
            store_put_pod_on(store, object_of(world, pod), name_of(world, pod->booked));

            /* As its annotation would say. */
            ((struct pod_info *)store_place_of(store, pod->name).info)->start_capacity =
                store_place_of(world->store, pod->name).info->start_capacity;
        }
    }
    for (int i = WORLD_NODES - 1; i >= 0; i--) {
        if (world->nodes[i].machine) {
            add_node(store, world->nodes[i].name, world->nodes[i].machine->description);
        }
    }
    return store;
}
