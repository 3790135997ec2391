/* The store changes between the turns of a tour. Here the visitor changes it. */
#include <stdio.h>

#include "cache/tour.h"
#include "fixtures.h"
#include "suite.h"

enum {
    NODES = 100,
    PODS = 1500,
    NAME_BYTES = 16,
};

struct visits {
    struct cache *cache;
    int count;
    int last;
};

static const char *numbered(char name[NAME_BYTES], int number)
{
    snprintf(name, NAME_BYTES, "%d", number);
    return name;
}

static int number_of(const char *name)
{
    return (int)strtol(name, NULL, 10);
}

/* Removes this node and the next, which at the end of a turn is the bookmark. */
static bool remove_nodes(void *context, const struct toured_node *toured)
{
    struct visits *visits = context;
    struct store *store = cache_lock(visits->cache);
    int number = number_of(toured->node.object->name);
    char name[NAME_BYTES];

    store_remove_node(store, numbered(name, number));
    store_remove_node(store, numbered(name, number + 1));
    store_remove_pod(store, numbered(name, number));
    cache_unlock(visits->cache);

    ck_assert_int_gt(number, visits->last);
    ck_assert_int_le(number, visits->last + 2);
    ck_assert_str_eq(toured_pod(toured->node.infos)->name, name);
    visits->last = number;
    return true;
}

TEST(a_tour_goes_on_past_nodes_that_are_removed)
{
    struct visits visits = {cache_new(given_config(""), DETAIL_FULL), .last = -1};
    struct store *store = cache_lock(visits.cache);
    char name[NAME_BYTES];

    for (int i = 0; i < NODES; i++) {
        add_node(store, numbered(name, i), SLICED_5);
        add_pod(store, POD(.name = name, .gpus = 1, .node = name));
    }
    cache_unlock(visits.cache);

    ck_assert(tour_nodes(visits.cache, remove_nodes, &visits));
    ck_assert_int_ge(visits.last, NODES - 2);
    cache_free(visits.cache);
}

static bool remove_next_pod(void *context, const struct pod *pod, const struct pod_request *request)
{
    struct visits *visits = context;
    char name[NAME_BYTES];

    ck_assert_int_eq(request->gpu_count, 1);
    store_remove_pod(cache_lock(visits->cache), numbered(name, number_of(pod->name) + 1));
    cache_unlock(visits->cache);
    visits->count++;
    return true;
}

/* Every other pod asks for a GPU, and the rest go as the tour reaches them. */
TEST_LOOP(a_tour_sees_each_waiting_pod_once_while_others_go, 2)
{
    struct visits visits = {.cache = cache_new(given_config(""), DETAIL_FULL)};
    struct store *store = cache_lock(visits.cache);
    char name[NAME_BYTES];

    for (int i = 0; i < PODS; i++) {
        add_pod(store, POD(.name = numbered(name, i), .gpus = i % 2 == _i));
    }
    cache_unlock(visits.cache);

    ck_assert(tour_waiting_pods(visits.cache, remove_next_pod, &visits));
    ck_assert_int_eq(visits.count, PODS / 2);
    cache_free(visits.cache);
}
