/* What decides among nodes of equal cost. */
#include "fixtures.h"
#include "suite.h"

#define CLIQUE(name) "gpu.clique=" #name " "
#define WORKER(...) POD(.gpus = 8, .owner = "train", __VA_ARGS__)
#define ALL "a b c d e f"

/* In order of name, a job of three would get three cliques. */
static struct store *given_cliques(void)
{
    struct store *store = given_store("");

    add_node(store, "a", ZONE(1) CLIQUE(x) WHOLE(8));
    add_node(store, "b", ZONE(2) CLIQUE(y) WHOLE(8));
    add_node(store, "c", ZONE(1) CLIQUE(z) WHOLE(8));
    add_node(store, "d", ZONE(2) CLIQUE(y) WHOLE(8));
    add_node(store, "e", ZONE(1) CLIQUE(x) WHOLE(8));
    add_node(store, "f", ZONE(2) CLIQUE(y) WHOLE(8));
    return store;
}

TEST(a_job_of_unknown_size_starts_in_the_roomiest_clique_and_stays)
{
    struct store *store = given_cliques();

    ck_assert_str_eq(favourite_of(store, WORKER(), ALL), "b");
    ck_assert_str_eq(favourite_of(store, WORKER(), ALL), "d");
    ck_assert_str_eq(favourite_of(store, WORKER(), ALL), "f");
}

TEST(past_its_clique_it_keeps_to_its_zone)
{
    struct store *store = given_cliques();

    add_pod(store, WORKER(.node = "a"));
    ck_assert_str_eq(favourite_of(store, WORKER(), "b c d e f"), "e");
    ck_assert_str_eq(favourite_of(store, WORKER(), "b c d f"), "c");
}

static const struct {
    int32_t size; /* 0 if unknown */
    const char *image;
    const char *first_node;
} jobs[] = {
    {1, "other", "c"},     {2, "other", "a"},     {3, "other", "b"},     {4, "other", "b"},
    {1, "pytorch:2", "e"}, {2, "pytorch:2", "e"}, {3, "pytorch:2", "b"}, {0, "pytorch:2", "b"},
};

TEST_LOOP(a_job_takes_the_smallest_clique_that_holds_it_or_one_with_its_image, LENGTH(jobs))
{
    struct store *store = given_cliques();

    add_object(store, KIND_JOB,
               given_json("{metadata: {name: train}, spec: {parallelism: 9, completions: %d}}",
                          jobs[_i].size));
    add_node(store, "e", "image:pytorch:2 " ZONE(1) CLIQUE(x) WHOLE(8));
    ck_assert_str_eq(favourite_of(store, WORKER(.image = jobs[_i].image), ALL),
                     jobs[_i].first_node);
    store_remove_unlisted_objects(store, KIND_JOB, 2);
    ck_assert_ptr_null(snapshot_job_of(store_view(store), WORKER()));
}

static const struct {
    const char *wanted;
    const char *held;
    const char *node;
} images[] = {
    {"vllm/vllm:v1", "image:docker.io/vllm/vllm:v1 " WHOLE(8), "b"},
    {"ubuntu", "image:docker.io/library/ubuntu:latest " WHOLE(8), "b"},
    {"host:5000/app", "image:host:5000/app:latest " WHOLE(8), "b"},
    {"app:v1@sha256:ab", "image:app@sha256:ab " WHOLE(8), "b"},
    {"app:v2", "image:app:v1 " WHOLE(8), "a"},
};

TEST_LOOP(an_image_is_known_however_it_is_named, LENGTH(images))
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(8));
    add_node(store, "b", images[_i].held);
    ck_assert_str_eq(favourite_of(store, POD(.gpus = 1, .image = images[_i].wanted), "a b"),
                     images[_i].node);
}

TEST(neither_is_worth_an_empty_node_however_slight_its_cost)
{
    struct store *store = given_store("scoreStep: 1000");

    add_node(store, "empty", "image:app:v1 " ZONE(1) WHOLE(8));
    add_node(store, "full", ZONE(1) WHOLE(8));
    add_node(store, "used", ZONE(2) WHOLE(8));
    add_pod(store, WORKER(.node = "full"));
    add_pod(store, POD(.gpus = 4, .node = "used"));
    ck_assert_str_eq(
        favourite_of(store, POD(.gpus = 1, .owner = "train", .image = "app:v1"), "empty used"),
        "used");
}
