/* A snapshot stays as it was taken, and an overlay changes only itself. */
#include <stdio.h>

#include "fixtures.h"
#include "invariants.h"
#include "policy/schedule/rejections.h"
#include "policy/schedule/scheduler.h"
#include "suite.h"

#define REJECTED "phase: Failed, reason: UnexpectedAdmissionError"
#define AVOIDS_WEB                                                                                 \
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "                \
    "[{topologyKey: " ZONE_LABEL ", labelSelector: {matchLabels: {app: web}}}]}}"

static const struct node_info *node_in(const struct snapshot *snapshot, const char *name)
{
    return snapshot_find_node(snapshot, name);
}

TEST_LOOP(a_snapshot_outlives_every_change_and_the_store, 2)
{
    struct store *store = store_new(given_config(""), _i);

    add_node(store, "a", WHOLE(8));
    add_node(store, "b", WHOLE(8));
    add_pod(store, POD(.name = "gpu", .gpus = 2, .node = "a"));
    add_pod(store, POD(.name = "cpu", .cpus = 3, .node = "a"));
    add_pod(store, POD(.name = "waiting", .gpus = 1));
    add_pod(store, POD(.gpus = 1, .node = "b", .status = REJECTED));
    add_object(store, KIND_NAMESPACE, given_json("{metadata: {name: team}}"));
    const struct snapshot *before = given_snapshot(store);

    store_remove_pod(store, "gpu");
    store_remove_pod(store, "cpu");
    add_pod(store, POD(.name = "waiting", .gpus = 1, .node = "a"));
    add_pod(store, POD(.gpus = 1, .node = "b", .status = REJECTED));
    store_remove_node(store, "b");
    store_remove_unlisted_objects(store, KIND_NAMESPACE, 2);
    store_set_config(store, given_config("nodeRules: [{mode: time-sliced, replicas: 2}]"));
    ck_assert_ptr_null(store_fault(store));
    const struct snapshot *after = given_snapshot(store);
    store_free(store);

    ck_assert_int_eq(node_in(before, "a")->pools[0].used, 2);
    ck_assert_int_eq(node_in(before, "a")->pools[0].mode, MODE_WHOLE);
    ck_assert_str_eq(node_in(before, "a")->pods.items[1]->name, "cpu");
    ck_assert_uint_eq(node_in(before, "b")->rejections->count, 1);
    ck_assert_str_eq(before->waiting.items[0]->pod->name, "waiting");
    ck_assert_ptr_nonnull(snapshot_namespace(before, "team"));

    ck_assert_int_eq(node_in(after, "a")->pools[0].used, 1);
    ck_assert_int_eq(node_in(after, "a")->pools[0].mode, MODE_TIME_SLICED);
    ck_assert_ptr_null(node_in(after, "b"));
    ck_assert_uint_eq(after->waiting.count, 0);
    ck_assert_ptr_null(snapshot_namespace(after, "team"));
}

TEST(snapshots_share_the_nodes_that_did_not_change)
{
    struct store *store = given_store("");

    add_node(store, "a", WHOLE(8));
    add_node(store, "b", WHOLE(8));
    add_pod(store, POD(.gpus = 1, .node = "a"));
    const struct snapshot *before = given_snapshot(store);
    add_pod(store, POD(.gpus = 1, .node = "a"));
    const struct snapshot *after = given_snapshot(store);

    ck_assert_ptr_ne(node_in(before, "a"), node_in(after, "a"));
    ck_assert_ptr_eq(node_in(before, "b"), node_in(after, "b"));
}

TEST(a_reload_in_steps_misses_no_pod_while_others_come_and_go)
{
    struct store *store = given_store("");
    char name[16];

    for (int i = 0; i < 1000; i++) {
        snprintf(name, sizeof name, "%d", i);
        add_pod(store, POD(.name = name, .gpus = 1, .node = i % 20 == 0 ? name : NULL));
    }
    store_swap_config(store, given_config("podRules: [{defaults: {maxSharers: 3}}]"));
    for (int i = 1; store_reread_some(store); i += 3) {
        snprintf(name, sizeof name, "%d", i);
        store_remove_pod(store, name);
        add_pod(store, POD(.gpus = 1));
    }
    STORE_FOR_EACH_POD(entry, store) {
        ck_assert_int_eq(entry->info->request->max_sharers, 3);
    }
    ck_assert_ptr_null(store_fault(store));
}

static int64_t total_room(const struct mix *mix)
{
    int64_t room = 0;

    for (uint64_t left = mix->occupied; left;) {
        room += mix->slots[take_slot(&left)].room;
    }
    return room;
}

TEST(an_overlay_leaves_its_base_alone_and_keeps_the_room_right)
{
    struct store *store = given_store("");
    struct overlay overlay;

    add_node(store, "a", WHOLE(8));
    const struct snapshot *base = given_snapshot(store);
    const struct pod_info *info = given_info(base, POD(.gpus = 3, .spec = AVOIDS_WEB));

    overlay_init(&overlay, base);
    overlay_add_pod(&overlay, 0, info);
    ck_assert_int_eq(overlay.snapshot.nodes[0]->pools[0].used, 3);
    ck_assert_uint_eq(overlay.snapshot.anti_affinity_nodes, 1);
    ck_assert_int_lt(total_room(&overlay.mix), total_room(base->mix));
    ck_assert_int_eq(base->nodes[0]->pools[0].used, 0);

    overlay_set_object(&overlay, 0, given_node("a", WHOLE(4)));
    ck_assert_int_eq(pool_free(overlay.snapshot.nodes[0]->pools), 1);

    overlay_set_object(&overlay, 0, base->nodes[0]->object);
    overlay_remove_pod(&overlay, 0, info);
    ck_assert_int_eq(total_room(&overlay.mix), total_room(base->mix));
    ck_assert_uint_eq(overlay.snapshot.anti_affinity_nodes, 0);
    overlay_free(&overlay);
}
