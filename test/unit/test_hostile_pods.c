/* What one tenant's pods can make us keep, and what they can cost the pods of others. */
#include <stdio.h>

#include "base/intern.h"
#include "base/json.h"
#include "base/keyed_hash.h"
#include "fixtures.h"
#include "policy/model/pod_request.h"
#include "policy/schedule/unevaluated.h"
#include "suite.h"

#define ONE_GPU "\"containers\":[{\"resources\":{\"requests\":{\"nvidia.com/gpu\":\"1\"}}}]"

/* As the server decodes it. Frees the text. */
static const struct pod *decode(struct buffer *text)
{
    struct arena arena = {0};
    struct error error;
    const cJSON *json = json_parse(&arena, buffer_span(text), &error);
    const struct pod *pod = pod_decode(json, DETAIL_PLACEMENT, &error);

    ck_assert_ptr_nonnull(pod);
    arena_free(&arena);
    buffer_free(text);
    return pod;
}

/* A pod that may run on any node but a number of absent ones. */
static const struct pod *pod_that_avoids(int nodes)
{
    struct buffer text = {0};

    buffer_puts(&text, "{\"metadata\":{\"name\":\"p\"},\"spec\":{" ONE_GPU ",\"affinity\":{"
                       "\"nodeAffinity\":{\"requiredDuringSchedulingIgnoredDuringExecution\":{"
                       "\"nodeSelectorTerms\":[{\"matchExpressions\":[{\"key\":\"host\","
                       "\"operator\":\"NotIn\",\"values\":[\"\"");
    for (int i = 0; i < nodes; i++) {
        buffer_printf(&text, ",\"ip-10-0-0-%d.ec2.internal\"", i);
    }
    buffer_puts(&text, "]}]}]}}}}}");
    return decode(&text);
}

TEST(a_huge_affinity_is_not_kept_and_matches_no_node)
{
    const struct node *node = given_node("a", WHOLE(8));
    const struct pod *usual = pod_that_avoids(100);
    const struct pod *huge = pod_that_avoids(10000);

    ck_assert(constraints_allow(usual->constraints, node));
    ck_assert(!constraints_allow(huge->constraints, node));
    ck_assert_uint_lt(strlen(huge->constraints->text), 100);
    pod_release(usual);
    pod_release(huge);
}

TEST(padding_neither_stays_nor_hides_a_real_annotation)
{
    struct buffer text = {0};

    buffer_puts(&text, "{\"spec\":{" ONE_GPU "},\"metadata\":{\"name\":\"p\",\"annotations\":{");
    for (int i = 0; i < 10000; i++) {
        buffer_printf(&text, "\"slicewise/padding-%d\":\"x\",", i);
    }
    buffer_puts(&text, "\"slicewise/accept\":\"whole\"}}}");
    const struct pod *pod = decode(&text);

    ck_assert_uint_eq(pod->annotations.count, 17);
    ck_assert_str_eq(labels_get(&pod->annotations, ANNOTATION_ACCEPT), "whole");
    pod_release(pod);
}

TEST(an_owner_is_cut_to_the_length_of_a_name)
{
    struct buffer text = {0};

    buffer_printf(&text,
                  "{\"spec\":{},\"metadata\":{\"name\":\"p\",\"ownerReferences\":[{"
                  "\"controller\":true,\"kind\":\"%0100000d\",\"name\":\"%0100000d\"}]}}",
                  1, 2);
    const struct pod *pod = decode(&text);

    ck_assert_uint_eq(strlen(pod->owner_kind), 255);
    ck_assert_uint_eq(strlen(pod->owner_name), 255);
    pod_release(pod);
}

/* Relies on intern.c to put the handle just before the count and the text. */
static const UT_hash_table *table_of(const char *interned)
{
    return ((const UT_hash_handle *)(interned - sizeof(size_t)) - 1)->tbl;
}

enum {
    COLLISIONS = 400,
    KEY_BYTES = 16,
};

/* Writes the next key that uthash's own function puts in its first bucket. */
static const char *next_collision(unsigned *tried, char key[KEY_BYTES])
{
    unsigned hash = 0;

    do {
        unsigned length = (unsigned)snprintf(key, KEY_BYTES, "k%u", (*tried)++);
        HASH_JEN(key, length, hash);
    } while (hash % 1024 != 0);
    return key;
}

TEST(labels_that_collide_in_uthash_do_not_stop_the_table_growing)
{
    const char *kept[COLLISIONS];
    char label[KEY_BYTES];
    unsigned tried = 0;

    for (size_t i = 0; i < LENGTH(kept); i++) {
        kept[i] = intern(next_collision(&tried, label));
    }
    ck_assert_uint_eq(table_of(kept[0])->noexpand, 0);
    for (size_t i = 0; i < LENGTH(kept); i++) {
        intern_release(kept[i]);
    }
}

TEST(nor_do_node_names_and_admission_ids_that_pods_make_up)
{
    struct store *store = given_store("");
    char key[KEY_BYTES];
    unsigned tried = 0;

    for (int i = 0; i < COLLISIONS; i++) {
        const struct pod *pod = POD(.name = next_collision(&tried, key), .gpus = 1, .node = key);

        add_pod(store, pod);
        admitted_add(store, pod, 0);
    }
    ck_assert_uint_eq(store->nodes->hh.tbl->noexpand, 0);
    ck_assert_uint_eq(((const UT_hash_handle *)store->admitted)->tbl->noexpand, 0);
}

static int64_t pods_in_mix(struct store *store)
{
    const struct mix *mix = given_snapshot(store)->mix;
    int64_t pods = 0;

    for (uint64_t left = mix->occupied; left;) {
        pods += (int64_t)mix->slots[take_slot(&left)].pods; /* an expected one is less than 1 */
    }
    return pods;
}

TEST(pods_on_a_node_that_does_not_exist_are_not_in_the_mix)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(8));
    for (int i = 0; i < 5; i++) {
        add_pod(store, POD(.gpus = 1, .node = "absent"));
    }
    ck_assert_int_eq(pods_in_mix(store), 0);
    add_node(store, "absent", WHOLE(8));
    ck_assert_int_eq(pods_in_mix(store), 5);
    store_remove_node(store, "absent");
    ck_assert_int_eq(pods_in_mix(store), 0);
}

TEST(a_flood_of_pods_that_fit_nowhere_leaves_the_mix_as_it_was)
{
    struct store *store = given_store("limits: {shapes: 100}");

    add_node(store, "a", WHOLE(8));
    add_pod(store, POD(.gpus = 2));
    for (int i = 0; i < 200; i++) {
        add_pod(store, POD(.gpus = 9 + i));
    }
    ck_assert_int_eq(pods_in_mix(store), 1);
    add_pod(store, POD(.gpus = 3, .node = "a"));
    ck_assert_int_eq(pods_in_mix(store), 2);
}

/* Each of the hopeless shapes outweighs the one that has a home, and takes a search of its own. */
TEST(a_flood_of_shapes_is_searched_over_several_decisions)
{
    struct store *store = given_store("");
    char name[KEY_BYTES];
    int decisions = 1;

    for (int i = 0; i < 500; i++) {
        snprintf(name, sizeof name, "n%d", i);
        add_node(store, name, WHOLE(8));
        add_pod(store, POD(.gpus = i < 200 ? 9 + i : 0));
    }
    add_pod(store, POD(.gpus = 2));
    for (; pods_in_mix(store) == 0 && decisions < 100; decisions++) {
    }
    ck_assert_int_eq(pods_in_mix(store), 1);
    ck_assert_int_eq(decisions, 14); /* 200 searches of 500 nodes and 207 shapes, by 10,000 */
}

TEST(a_pod_with_constraints_too_long_to_keep_is_said_not_to_be_evaluated)
{
    struct store *store = given_store("");
    const struct pod *huge = pod_that_avoids(10000);

    add_node(store, "a", "taint:gpu:NoSchedule " WHOLE(8));
    ck_assert_uint_eq(fit_on(store, huge, "a").obstacles, 0);
    ck_assert_uint_eq(unevaluated_for(store_view(store), huge, &(struct pod_request){0}),
                      BIT(UNEVALUATED_LONG_CONSTRAINTS));
    pod_release(huge);
}

TEST(the_largest_quantities_do_not_wrap_a_sum)
{
    struct store *store = given_store("");

    add_node(store, "a", SLICED_5);
    for (int i = 0; i < 4; i++) {
        add_pod(store,
                POD(.gpus = INT32_MAX, .node = "a", .spec = "overhead: {cpu: 9E, memory: 9E}"));
    }
    const struct node_info *node = store_find_node(store, "a")->node;
    ck_assert_int_ge(node->pools[0].used, 5);
    ck_assert_int_ge(node->cpu_used, node->cpu_milli);
    ck_assert_int_ge(node->memory_used, node->memory_bytes);
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1), "a"), "a");
}
