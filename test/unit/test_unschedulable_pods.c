/* Which refused pods are woken, and what is kept of them meanwhile. */
#include "../../extender/cache/offer.h"
#include "../../extender/cache/unschedulable_pods.h"
#include "fixtures.h"
#include "suite.h"

enum {
    GRACE_MS = 1000,
    ATTEMPTS = 5,
};

struct lot {
    struct store *store;
    struct unschedulable_pods unschedulable;
    int64_t now_ms;
};

/* The pod "loner" was refused the one node, and its neighbour has since left. */
static struct lot lot_with_a_due_pod(void)
{
    struct lot lot = {.store = given_store("")};
    const struct pod *loner =
        POD(.name = "loner", .gpus = 1, .annotations = "slicewise/max-sharers: '1'");
    struct decision *decision = offer(loner, "a");

    add_node(lot.store, "a", SLICED_5);
    add_pod(lot.store, POD(.name = "sharer", .gpus = 1, .node = "a"));
    add_pod(lot.store, loner);
    decide_filter(lot.store, decision, 0);
    unschedulable_note(&lot.unschedulable, lot.store, decision, 0);
    store_remove_pod(lot.store, "sharer");
    return lot;
}

/* Reviews it for longer than it takes to use up its turns. Every attempt fails. */
static int failed_wakes(struct lot *lot, bool is_passing)
{
    int count = 0;

    for (int round = 0; round < 3 * ATTEMPTS; round++) {
        lot->now_ms += GRACE_MS;
        const struct pod *due =
            unschedulable_review(&lot->unschedulable, lot->store, lot->now_ms).pod;
        if (due) {
            unschedulable_note_failure(&lot->unschedulable, due->uid, is_passing);
            pod_release(due);
            count++;
        }
    }
    return count;
}

TEST_LOOP(a_pod_that_cannot_be_woken_gets_new_turns_after_an_outage, 2)
{
    const bool is_passing = _i == 0;
    struct lot lot = lot_with_a_due_pod();

    ck_assert_int_eq(failed_wakes(&lot, is_passing), is_passing ? ATTEMPTS : 1);
    ck_assert_int_eq(failed_wakes(&lot, is_passing), 0);
    unschedulable_retry_failures(&lot.unschedulable);
    ck_assert_int_eq(failed_wakes(&lot, is_passing), is_passing ? ATTEMPTS : 1);
    unschedulable_clear(&lot.unschedulable);
}

TEST(a_pod_that_was_woken_is_not_woken_again_after_an_outage)
{
    struct lot lot = lot_with_a_due_pod();

    ck_assert_ptr_null(unschedulable_review(&lot.unschedulable, lot.store, 0).pod);
    const struct pod *due = unschedulable_review(&lot.unschedulable, lot.store, GRACE_MS).pod;
    ck_assert_ptr_nonnull(due);
    unschedulable_retry_failures(&lot.unschedulable);
    ck_assert_int_eq(failed_wakes(&lot, true), 0);
    pod_release(due);
    unschedulable_clear(&lot.unschedulable);
}

TEST(an_offer_does_not_grow_with_the_nodes_that_pods_have_named)
{
    struct store *store = given_store("");
    const struct pod *stray = POD(.name = "stray", .gpus = 1, .node = "absent");

    add_node(store, "a", SLICED_5);
    for (int i = 0; i < 1000; i++) {
        add_pod(store, stray);
        store_remove_pod(store, "stray");
    }
    add_node(store, "b", SLICED_5);
    struct offer *offered = offer_new(store, offer(stray, "b"));

    ck_assert_uint_eq(offered->word_count, 1);
    ck_assert(!offer_has(offered, store_find_node(store, "a")->node));
    ck_assert(offer_has(offered, store_find_node(store, "b")->node));
    free(offered);
}

TEST(a_node_does_not_inherit_the_offer_of_one_that_left)
{
    struct store *store = given_store("");

    add_node(store, "old", SLICED_5);
    struct offer *offered = offer_new(store, offer(POD(.gpus = 1), "old"));
    store_remove_node(store, "old");
    add_node(store, "new", SLICED_5);

    ck_assert(offer_predates(offered, store_find_node(store, "new")->node));
    ck_assert(!offer_has(offered, store_find_node(store, "new")->node));
    free(offered);
}

TEST(a_preemptor_is_woken_once_its_victim_has_gone)
{
    struct lot lot = {.store = given_store("")};
    const struct pod *urgent =
        POD(.name = "urgent", .gpus = 1, .priority = 1, .annotations = "slicewise/accept: whole",
            .status = "nominatedNodeName: whole");
    struct decision *decision = offer(urgent, "shared");

    add_node(lot.store, "shared", SLICED_5);
    add_node(lot.store, "whole", WHOLE(1));
    add_pod(lot.store, POD(.name = "victim", .gpus = 1, .node = "whole"));
    add_pod(lot.store, urgent);
    decide_filter(lot.store, decision, 0);
    unschedulable_note(&lot.unschedulable, lot.store, decision, 0);
    ck_assert_int_eq(failed_wakes(&lot, false), 0);

    store_remove_pod(lot.store, "victim");
    ck_assert_int_eq(failed_wakes(&lot, false), 1);
    unschedulable_clear(&lot.unschedulable);
}
