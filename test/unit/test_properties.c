/* What must hold whatever happens in a cluster. Check prints a failure's seed as its loop index. */
#include <math.h>

#include "suite.h"
#include "world.h"

enum {
    SEEDS = 8,
    ROUNDS = 15,
    EVENTS_IN_A_ROUND = 60,
    QUESTIONS_IN_A_ROUND = 6,
    QUIET_EVENTS = 3000,
};

typedef void property(struct world *world);

static void check_as_events_pass(int seed, property *check)
{
    struct world world;

    world_init(&world, seed);
    for (int round = 0; round < ROUNDS; round++) {
        check(&world);
        for (int i = 0; i < EVENTS_IN_A_ROUND; i++) {
            world_step_wildly(&world);
        }
    }
    world_drain(&world);
    check(&world);
}

/* Every name, in a random order, whether or not its node now exists. */
static struct decision *shuffled_offer(struct world *world, const struct pod *pod)
{
    int order[WORLD_NODES] = {0};
    struct buffer names = {0};

    for (int i = 0; i < WORLD_NODES; i++) {
        int other = world_draw(world, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < WORLD_NODES; i++) {
        buffer_printf(&names, " %s", world->nodes[order[i]].name);
    }
    struct decision *decision = offer(pod, buffer_text(&names) + 1);
    buffer_free(&names);
    return decision;
}

/* Refusals, costs and scores for every node. It leaves no reservation. */
static const struct decision *ask(struct world *world, struct store *store, const struct pod *pod)
{
    struct decision *decision = shuffled_offer(world, pod);

    decide_filter(attempts_of(store), decision);
    decide_prioritize(attempts_of(store), decision);
    withdraw_pod(store, pod);
    return decision;
}

static const struct candidate *answer_for(const struct decision *decision, const char *name)
{
    const struct candidate *candidate = decision->candidates;

    while (!same_text(candidate->name, name)) {
        candidate++;
    }
    return candidate;
}

static const char *winner_of(const struct decision *decision)
{
    return decision->favourite ? decision->favourite->name : "none";
}

static void assert_same_ranking(const struct decision *first, const struct decision *second)
{
    for (size_t i = 0; i < first->count; i++) {
        const struct candidate *a = &first->candidates[i];
        const struct candidate *b = answer_for(second, a->name);

        ck_assert_msg(a->cost == b->cost || (isnan(a->cost) && isnan(b->cost)),
                      "%s on %s costs both %.17g and %.17g", first->pod->name, a->name, a->cost,
                      b->cost);
        ck_assert_int_eq(a->score, b->score);
    }
    ck_assert_str_eq(winner_of(first), winner_of(second));
}

static void assert_sound_scores(const struct world *world, const struct decision *decision)
{
    bool plain_nodes_tie = false;

    for (const struct world_node *node = world->nodes; node < world->nodes + WORLD_NODES; node++) {
        plain_nodes_tie |=
            decision->pod->request_count == 0 && node->machine && !node->machine->mode;
    }
    ck_assert(plain_nodes_tie == (decision->favourite == NULL));

    for (const struct world_node *node = world->nodes; node < world->nodes + WORLD_NODES; node++) {
        const struct candidate *candidate = answer_for(decision, node->name);
        bool is_plain = node->machine && !node->machine->mode;
        bool is_top = plain_nodes_tie ? is_plain : candidate == decision->favourite;

        ck_assert_int_ge(candidate->score, 0);
        ck_assert_int_le(candidate->score, 10);
        ck_assert_int_eq(candidate->score == 10, is_top);
        ck_assert(!node->machine || isfinite(candidate->cost));
        ck_assert(plain_nodes_tie || !node->machine ||
                  candidate->standing > decision->favourite->standing ||
                  (candidate->standing == decision->favourite->standing &&
                   candidate->cost >= decision->favourite->cost));
    }
}

static void scores_are_sound(struct world *world)
{
    for (int i = 0; i < QUESTIONS_IN_A_ROUND; i++) {
        assert_sound_scores(world, ask(world, world->store, world_stranger(world)));
    }
}

TEST_LOOP(scores_stay_in_range_and_the_cheapest_of_the_first_standing_alone_is_top, SEEDS)
{
    check_as_events_pass(_i, scores_are_sound);
}

static void order_is_irrelevant(struct world *world)
{
    for (int i = 0; i < QUESTIONS_IN_A_ROUND; i++) {
        const struct pod *pod = world_stranger(world);
        const struct decision *first = ask(world, world->store, pod);
        const struct decision *second = ask(world, world->store, pod);

        assert_same_ranking(first, second);
        for (size_t j = 0; j < first->count; j++) {
            const struct candidate *candidate = &first->candidates[j];
            ck_assert_int_eq(candidate->refusal, answer_for(second, candidate->name)->refusal);
        }
    }
}

TEST_LOOP(the_order_of_nodes_changes_no_answer, SEEDS)
{
    check_as_events_pass(_i, order_is_irrelevant);
}

/* Costs rest on the shape counts and on the mix's totals, so this shows any drift in either. */
static void history_is_irrelevant(struct world *world)
{
    struct store *fresh = world_rebuild(world);

    for (int i = 0; i < QUESTIONS_IN_A_ROUND; i++) {
        const struct pod *pod = world_stranger(world);
        const struct decision *lived = ask(world, world->store, pod);

        assert_same_ranking(lived, ask(world, fresh, pod));
    }
}

TEST_LOOP(the_same_state_gives_the_same_answer_however_it_was_reached, SEEDS)
{
    check_as_events_pass(_i, history_is_irrelevant);
}

static void assert_node_balances(const struct world *world, int index)
{
    const struct world_node *modelled = &world->nodes[index];
    const struct node_entry *entry = store_find_node(world->store, modelled->name);
    int pods = 0;
    int cpus = 0;
    int gpus = 0;

    ck_assert((entry != NULL) == (modelled->machine != NULL));
    if (!entry) {
        return;
    }
    for (const struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        if (pod->exists && (pod->watched || pod->offered) && pod->booked == index) {
            pods++;
            cpus += pod->cpus;
            gpus += pod->gpus;
        }
    }
    ck_assert_int_eq((int)entry->node->pods.count, pods);
    ck_assert_int_eq(entry->node->cpu_used, INT64_C(1000) * cpus);
    if (modelled->machine->mode) {
        ck_assert_int_eq(node_pool(entry->node, "nvidia.com/gpu")->used, gpus);
    }
}

static void invariants_hold(struct world *world)
{
    unsigned known = 0;
    unsigned in_flight = 0;

    for (int node = 0; node < WORLD_NODES; node++) {
        assert_node_balances(world, node);
    }
    for (const struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        known += pod->exists && (pod->watched || pod->offered);
        in_flight += pod->exists && pod->offered && !pod->seen_bound;
    }
    ck_assert_uint_eq(HASH_COUNT(world->store->pods), known);
    const size_t *lengths = attempts_of(world->store)->lengths;

    ck_assert_uint_eq(lengths[QUEUE_IN_FLIGHT] + lengths[QUEUE_PARKED], in_flight);
}

TEST_LOOP(the_invariants_hold_after_any_events, SEEDS)
{
    check_as_events_pass(_i, invariants_hold);
}

TEST_LOOP(nothing_is_counted_once_every_pod_and_node_is_gone, SEEDS)
{
    struct world world;

    world_init(&world, _i);
    for (int i = 0; i < ROUNDS * EVENTS_IN_A_ROUND; i++) {
        world_step_wildly(&world);
    }
    ck_assert_ptr_nonnull(world.store->shapes.entries);
    world_drain(&world);
    for (int node = 0; node < WORLD_NODES; node++) {
        store_remove_node(world.store, world.nodes[node].name);
    }
    ck_assert_ptr_null(world.store->shapes.entries);
    ck_assert_ptr_null(world.store->nodes);
}

/* Returns whether a stated limit had other pods to reckon with. */
static bool assert_device_suits_all(const struct world *world, const struct world_pod *newcomer,
                                    int device)
{
    const struct machine *machine = world->nodes[newcomer->node].machine;
    int replica_mib = machine->device_mib / machine->replicas;
    int sharers = 0;
    int most_sharers = WORLD_PODS;
    int claimed_mib = 0;
    bool states_memory = false;

    for (const struct world_pod *pod = world->pods; pod < world->pods + WORLD_PODS; pod++) {
        if (!pod->exists || pod->node != newcomer->node || pod->replicas[device] == 0) {
            continue;
        }
        sharers++;
        claimed_mib += pod->memory_mib ? pod->memory_mib : replica_mib * pod->replicas[device];
        states_memory |= pod->memory_mib > 0;
        if (pod->max_sharers && pod->max_sharers < most_sharers &&
            pod->priority >= newcomer->priority) {
            most_sharers = pod->max_sharers;
        }
    }
    ck_assert_msg(sharers <= most_sharers, "%s makes %d sharers on %s, where the limit is %d",
                  newcomer->name, sharers, machine->description, most_sharers);
    ck_assert_msg(claimed_mib <= machine->device_mib, "%s makes %d MiB on a device of %s",
                  newcomer->name, claimed_mib, machine->description);
    if (same_text(machine->mode, "mps")) {
        ck_assert_int_le(newcomer->memory_mib, replica_mib);
    }
    return sharers > 1 && (states_memory || most_sharers < WORLD_PODS);
}

TEST_LOOP(filter_passes_no_node_that_breaks_a_stated_need, SEEDS)
{
    struct world world;
    int limits_at_stake = 0;

    world_init(&world, _i);
    for (int i = 0; i < QUIET_EVENTS; i++) {
        world_step(&world);

        const struct world_pod *pod = world.admitted;
        if (!pod || pod->gpus == 0) {
            continue;
        }
        const struct machine *machine = world.nodes[pod->node].machine;
        if (pod->accept) {
            ck_assert_contains(pod->accept, machine->mode);
        }
        for (int device = 0; device < machine->devices; device++) {
            limits_at_stake +=
                pod->replicas[device] && assert_device_suits_all(&world, pod, device);
        }
    }
    /* A filter that refused everything would break no need either. */
    ck_assert_int_ge(limits_at_stake, 10);
    ck_assert_int_ge(world.wrong_guesses, 10);
}
