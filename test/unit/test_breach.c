#include "fixtures.h"
#include "policy/gpu/breach.h"
#include "suite.h"

#define MEMORY(size) "slicewise/gpu-memory: " size
#define SHARERS(count) "slicewise/max-sharers: '" #count "'"

static const struct {
    const char *node;
    const char *annotations;
    enum breach breach;
    int neighbours;
    int neighbours_priority;
} cases[] = {
    {SLICED_5, "", BREACH_NONE, .neighbours = 4},
    {SLICED_5, "slicewise/accept: whole", .breach = BREACH_MODE},
    {SLICED_5, "slicewise/accept: hole", .breach = BREACH_NONE},
    {"gpu.present=true => gpu:1", "slicewise/accept: whole", .breach = BREACH_NONE},
    {MIG_7, MEMORY("10Gi"), .breach = BREACH_DEVICE_TOO_SMALL},
    {MPS_4, MEMORY("5Gi"), .breach = BREACH_DEVICE_TOO_SMALL},
    {"=> gpu:1", MEMORY("1Gi"), .breach = BREACH_NONE},
    {WHOLE(4), SHARERS(1), BREACH_NONE, .neighbours = 3},
    {SLICED_5, SHARERS(2), BREACH_NONE, .neighbours = 1},
    {SLICED_5, SHARERS(2), BREACH_SHARERS, .neighbours = 2},
    {SLICED_5, SHARERS(2), BREACH_NONE, .neighbours = 2, .neighbours_priority = 10},

    /* The other card could hold four of the neighbours. */
    {SLICED_2X4, SHARERS(2), BREACH_NONE, .neighbours = 5},
    {SLICED_2X4, SHARERS(2), BREACH_SHARERS, .neighbours = 6},

    /* Of 15Gi, each neighbour counts for 3Gi here, and for 3.75Gi on the next node. */
    {SLICED_5, MEMORY("9Gi"), BREACH_NONE, .neighbours = 2},
    {SLICED_5, MEMORY("9Gi"), BREACH_MEMORY, .neighbours = 3},
    {SLICED_2X4, MEMORY("12Gi"), BREACH_NONE, .neighbours = 4},
    {SLICED_2X4, MEMORY("12Gi"), BREACH_MEMORY, .neighbours = 5},
    {MPS_4, MEMORY("4Gi"), BREACH_NONE, .neighbours = 3},
};

static enum breach breach_of_pod(const struct store *store, const char *name)
{
    return breach_of(store_find_node(store, "n")->node, store_find_pod(store, name)->info);
}

TEST_LOOP(only_certain_breaches_are_reported, LENGTH(cases))
{
    struct store *store = given_store("");

    add_node(store, "n", cases[_i].node);
    add_pod(store, POD(.name = "p", .gpus = 1, .annotations = cases[_i].annotations, .node = "n"));
    for (int i = 0; i < cases[_i].neighbours; i++) {
        add_pod(store, POD(.gpus = 1, .priority = cases[_i].neighbours_priority, .node = "n"));
    }
    ck_assert_int_eq(breach_of_pod(store, "p"), cases[_i].breach);
}

TEST(a_reservation_neither_suffers_nor_causes_a_breach)
{
    struct store *store = given_store("");
    const struct pod *guest = POD(.name = "guest", .gpus = 1, .annotations = SHARERS(1));

    add_node(store, "n", SLICED_5);
    add_pod(store, POD(.name = "p", .gpus = 1, .annotations = SHARERS(1), .node = "n"));
    ck_assert_str_eq(favourite_of(store, guest, "n"), "n");
    ck_assert_int_eq(breach_of_pod(store, "p"), BREACH_NONE);
    ck_assert_int_eq(breach_of_pod(store, "guest"), BREACH_NONE);
}
