/* Which refused pods are woken, and what is kept of them meanwhile. */
#include "../../extender/cycle/refused.h"
#include "fixtures.h"
#include "suite.h"

enum {
    ROUNDS = 10,
    ROUND_MS = 1000,
};

static struct store *watched_store(void)
{
    struct store *store = given_store("");

    attempts_of(store)->has_watch = true;
    return store;
}

/* Reviews the first refused pod, once a round. */
static int count_wakes(struct store *store, int rounds)
{
    struct attempts *attempts = attempts_of(store);
    struct review review;
    int count = 0;

    for (int round = 0; round < rounds; round++) {
        attempts_expire(attempts, attempts->now_ms + ROUND_MS);
        if (review_next(attempts, &review)) {
            review_judge(&review, given_snapshot(store));
            count += review_apply(attempts, &review, attempts_generation(attempts)) != NULL;
            review_free(&review);
        }
    }
    return count;
}

#define LONER POD(.name = "loner", .gpus = 1, .annotations = "slicewise/max-sharers: '1'")

static struct store *store_that_refused_a_loner(void)
{
    struct store *store = watched_store();

    add_node(store, "a", SLICED_5);
    add_pod(store, POD(.name = "sharer", .gpus = 1, .node = "a"));
    add_pod(store, LONER);
    decide_filter(attempts_of(store), offer(LONER, "a"));
    return store;
}

TEST(a_refused_pod_is_woken_once_after_kube_scheduler_has_had_its_chance)
{
    struct store *store = store_that_refused_a_loner();

    ck_assert_int_eq(count_wakes(store, ROUNDS), 0);
    store_remove_pod(store, "sharer");
    ck_assert_int_eq(count_wakes(store, 1), 0);
    ck_assert_int_eq(count_wakes(store, 1), 1);
    ck_assert_int_eq(count_wakes(store, ROUNDS), 0);
}

TEST(a_review_that_a_new_attempt_has_overtaken_changes_nothing)
{
    struct store *store = store_that_refused_a_loner();
    struct attempts *attempts = attempts_of(store);
    struct review review;

    store_remove_pod(store, "sharer");
    ck_assert_int_eq(count_wakes(store, 1), 0);
    attempts_expire(attempts, attempts->now_ms + ROUND_MS);
    ck_assert(review_next(attempts, &review));
    review_judge(&review, given_snapshot(store));
    decide_filter(attempts, offer(LONER, "a"));
    ck_assert_ptr_null(review_apply(attempts, &review, attempts_generation(attempts)));
    ck_assert_int_eq(attempt_find(attempts, "loner")->phase, PHASE_ASSUMED);
    review_free(&review);
}

static struct offer *offer_of(const struct store *store, const char *name)
{
    const struct candidate only = candidate_of(store_node_named(store, name));

    return offer_new(store, &only, 1);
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
    struct offer *offered = offer_of(store, "b");

    ck_assert_uint_eq(offered->word_count, 1);
    ck_assert(!offer_has(offered, store_node_named(store, "a")));
    ck_assert(offer_has(offered, store_node_named(store, "b")));
    counted_release(offered);
}

TEST(a_node_does_not_inherit_the_offer_of_one_that_left)
{
    struct store *store = given_store("");

    add_node(store, "old", SLICED_5);
    struct offer *offered = offer_of(store, "old");
    store_remove_node(store, "old");
    add_node(store, "new", SLICED_5);

    ck_assert(offer_predates(offered, store_node_named(store, "new")));
    ck_assert(!offer_has(offered, store_node_named(store, "new")));
    counted_release(offered);
}

TEST(a_preemptor_is_woken_once_its_victim_has_gone)
{
    struct store *store = watched_store();
    const struct pod *urgent =
        POD(.name = "urgent", .gpus = 1, .priority = 1, .annotations = "slicewise/accept: whole",
            .status = "nominatedNodeName: whole");

    add_node(store, "shared", SLICED_5);
    add_node(store, "whole", WHOLE(1));
    add_pod(store, POD(.name = "victim", .gpus = 1, .node = "whole"));
    add_pod(store, urgent);
    decide_filter(attempts_of(store), offer(urgent, "shared"));
    ck_assert_int_eq(count_wakes(store, ROUNDS), 0);

    store_remove_pod(store, "victim");
    ck_assert_int_eq(count_wakes(store, ROUNDS), 1);
}
