/* Small random clusters, against searches that try everything and share no code with advise. */
#include <stdio.h>

#include "advise.h"
#include "decode/budgets.h"
#include "fixtures.h"
#include "suite.h"

enum {
    CASES = 200,
    NODES = 3,
    GPUS = 4,
    CPUS = 64,
    PLAIN_PROFILES = 6,
};

static uint64_t random_state;

static int draw(int below)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (uint64_t)below);
}

static void run(struct store *store, struct budgets *budgets, struct advice *advice)
{
    const struct advice_options options = {.most_moves = GPUS};

    advise(given_snapshot(store), budgets, &options, advice);
    ck_assert(!advice->cut_short);
    budgets_free(budgets);
}

/* Puts instances on the slices from `slice` on in every way, and then goes to the next card. */
static bool can_carve(const struct gpu_card *card, int cards, int slice, int compute, int *wanted)
{
    int missing = 0;

    for (int i = 0; i < PLAIN_PROFILES; i++) {
        missing += wanted[i];
    }
    if (missing == 0 || cards == 0) {
        return missing == 0;
    }
    if (slice == card->memory_slices) {
        return can_carve(card, cards - 1, 0, 0, wanted);
    }
    for (int i = 0; i < PLAIN_PROFILES; i++) {
        const struct mig_card_profile *profile = &card->profiles[i];
        int used = compute + profile->compute_slices;

        if (wanted[i] > 0 && (profile->starts >> slice & 1) && used <= card->compute_slices) {
            wanted[i]--;
            bool carved = can_carve(card, cards, slice + profile->memory_slices, used, wanted);
            wanted[i]++;
            if (carved) {
                return true;
            }
        }
    }
    return can_carve(card, cards, slice + 1, compute, wanted);
}

static const struct pod *instance_pod(const struct gpu_card *card, int profile, const char *node,
                                      int priority)
{
    char resource[64];

    snprintf(resource, sizeof resource, "nvidia.com/mig-%s", card->profiles[profile].name);
    return POD(.gpus = 1, .resource = resource, .node = node, .owner = node ? "job" : NULL,
               .priority = priority);
}

/* One node of two cards, all of whose instances are in use, and up to three waiting pods. */
TEST_LOOP(a_layout_serves_exactly_the_pods_that_any_layout_could, CASES)
{
    const struct gpu_card *card = gpu_card_find("A100", 0, "1g.5gb");
    struct store *store = given_store("");
    struct buffer node = {0};
    int wanted[PLAIN_PROFILES] = {0};
    size_t servable = 0;

    random_state = (uint64_t)_i;
    for (int tries = 1 + draw(6); tries > 0; tries--) {
        int profile = draw(PLAIN_PROFILES);

        wanted[profile]++;
        if (can_carve(card, 2, 0, 0, wanted)) {
            add_pod(store, instance_pod(card, profile, "a", -3));
        } else {
            wanted[profile]--;
        }
    }
    buffer_puts(&node, "gpu.product=A100 gpu.memory=40960 gpu.count=2 mig.strategy=mixed =>");
    for (int i = 0; i < PLAIN_PROFILES; i++) {
        buffer_printf(&node, " mig-%s:%d", card->profiles[i].name, wanted[i]);
    }
    add_node(store, "a", buffer_text(&node));
    buffer_free(&node);
    for (int priority = -1; priority >= -3; priority--) {
        int profile = draw(PLAIN_PROFILES);

        wanted[profile]++;
        bool fits = can_carve(card, 2, 0, 0, wanted);
        /* One that cannot fit would go before a replacement of its profile, and take its place. */
        if (fits || wanted[profile] == 1) {
            add_pod(store, instance_pod(card, profile, NULL, priority));
        }
        wanted[profile] -= !fits;
        servable += fits;
    }

    struct advice advice;
    run(store, &(struct budgets){0}, &advice);
    ck_assert_uint_eq(advice.proposal_count, servable > 0);
    ck_assert_uint_eq(servable > 0 ? advice.proposals[0].served.count : 0, servable);
    for (int i = 0; servable > 0 && i < 2; i++) {
        ck_assert(can_carve(card, 1, 0, 0, advice.proposals[0].mig.after.cards[i].instances));
    }
    advice_free(&advice);
}

struct toy_pod {
    int gpus;
    int cpus;
    int node;
    bool is_owned;
    bool is_guarded; /* by the one budget */
};

struct toy {
    struct toy_pod pods[NODES * GPUS];
    int count;
    struct toy_pod waiting;
    int allowed;
};

static const char *const node_names[NODES] = {"a", "b", "c"};

static bool toy_fits(const struct toy *toy, const struct toy_pod *pod, int node)
{
    int gpus = pod->gpus;
    int cpus = pod->cpus;

    for (const struct toy_pod *other = toy->pods; other < toy->pods + toy->count; other++) {
        gpus += other->node == node ? other->gpus : 0;
        cpus += other->node == node ? other->cpus : 0;
    }
    return gpus <= GPUS && cpus <= CPUS;
}

static bool toy_move(struct toy *toy, int index, int node)
{
    struct toy_pod *pod = &toy->pods[index];
    bool is_legal = pod->is_owned && node != pod->node && toy_fits(toy, pod, node) &&
                    (!pod->is_guarded || toy->allowed-- > 0);

    pod->node = node;
    pod->is_owned = false;
    return is_legal;
}

static bool has_room(const struct toy *toy)
{
    for (int node = 0; node < NODES; node++) {
        if (toy_fits(toy, &toy->waiting, node)) {
            return true;
        }
    }
    return false;
}

/* Whether so many moves, in any order and to any nodes, can let the pod in. No pod moves twice. */
static bool can_clear(const struct toy *toy, int moves)
{
    for (int i = 0; moves > 0 && i < toy->count; i++) {
        for (int node = 0; node < NODES; node++) {
            struct toy next = *toy;

            if (toy_move(&next, i, node) && can_clear(&next, moves - 1)) {
                return true;
            }
        }
    }
    return moves == 0 && has_room(toy);
}

/* 0 if it fits already, or cannot be helped. */
static size_t fewest_moves(const struct toy *toy)
{
    for (int moves = 0; moves <= GPUS; moves++) {
        if (can_clear(toy, moves)) {
            return (size_t)moves;
        }
    }
    return 0;
}

static struct store *draw_cluster(struct toy *toy, bool sizes_vary)
{
    struct store *store = given_store("");

    *toy = (struct toy){.waiting = {.gpus = 3 + draw(2), .cpus = 8 * draw(6)}, .allowed = draw(3)};
    for (int node = 0; node < NODES; node++) {
        add_node(store, node_names[node], WHOLE(4));
        for (int tries = 2 + draw(2); tries > 0; tries--) {
            struct toy_pod pod = {1, 12, node, draw(8) > 0, draw(3) == 0};
            const char name[] = {'p', (char)('a' + toy->count), '\0'};

            pod.gpus += sizes_vary && draw(4) == 0;
            pod.cpus += sizes_vary ? 8 * draw(3) - 8 : 0;
            if (toy_fits(toy, &pod, node)) {
                toy->pods[toy->count++] = pod;
                add_pod(store, POD(.name = name, .gpus = pod.gpus, .cpus = pod.cpus,
                                   .node = node_names[node], .owner = pod.is_owned ? name : NULL,
                                   .labels = pod.is_guarded ? "app: guarded" : NULL));
            }
        }
    }
    add_pod(store, POD(.gpus = toy->waiting.gpus, .cpus = toy->waiting.cpus));
    return store;
}

/* Returns how many moves advise proposes, having made them on the toy. */
static size_t follow_advice(struct store *store, struct toy toy)
{
    struct budgets budgets = {0};
    struct advice advice;

    budgets_add(&budgets, given_json("{spec: {selector: {matchLabels: {app: guarded}}},"
                                     " status: {disruptionsAllowed: %d}}",
                                     toy.allowed));
    run(store, &budgets, &advice);

    size_t moves = 0;
    for (size_t i = 0; i < advice.proposal_count; i++) {
        const struct placements *evicted = &advice.proposals[i].evicted;

        for (size_t victim = 0; victim < evicted->count; victim++, moves++) {
            const struct placement *placement = &evicted->items[victim];
            ck_assert(toy_move(&toy, placement->pod->name[1] - 'a', placement->node[0] - 'a'));
        }
    }
    ck_assert(moves == 0 || has_room(&toy));
    advice_free(&advice);
    return moves;
}

/* The brute force may put a pod anywhere, while advise has to take the scheduler's choice. That
 * can matter only among pods of different sizes. */
TEST_LOOP(moves_are_legal_and_as_few_as_brute_force_finds, 2)
{
    bool sizes_vary = _i;
    int solvable = 0;
    int matched = 0;

    for (int seed = 0; seed < CASES; seed++) {
        struct toy toy;

        random_state = (uint64_t)seed;
        struct store *store = draw_cluster(&toy, sizes_vary);
        size_t fewest = fewest_moves(&toy);
        size_t moves = follow_advice(store, toy);
        ck_assert(moves == 0 || (fewest > 0 && moves >= fewest));
        solvable += fewest > 0;
        matched += fewest > 0 && moves == fewest;
        fixtures_free();
    }
    ck_assert_int_ge(solvable, CASES / 4);
    ck_assert_int_ge(matched, sizes_vary ? solvable * 9 / 10 : solvable);
}
