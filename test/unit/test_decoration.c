/* Taints, pool labels, DaemonSets and a restart change nothing for pods that tolerate them. Check
 * prints a failure's seed as its loop index. */
#include <stdio.h>

#include "policy/model/obstacles.h"
#include "suite.h"
#include "world.h"

enum {
    SEEDS = 40,
    NODES = 9,
    PODS = 60,
    TEXT_BYTES = 256,
};

static const char *const machines[] = {WHOLE(8), WHOLE(8), WHOLE(8),  WHOLE(4),
                                       WHOLE(2), MIG_7,    SLICED_2X4};
static const char *const taint_keys[] = {"nvidia.com/gpu", "dedicated", "example.com/spot"};
static const char *const effects[] = {"NoSchedule", "NoExecute", "PreferNoSchedule"};
static const char *const tolerations[] = {
    "tolerations: [{operator: Exists}]",
    "tolerations: [{key: nvidia.com/gpu, operator: Exists}, {key: dedicated, operator: Exists},"
    " {key: example.com/spot, value: present}], nodeSelector: {a.io/gpus: y}",
};

#define PICK(dice, array) ((array)[world_draw(dice, LENGTH(array))])

struct twins {
    struct world dice; /* only for world_draw */
    char names[NODES][TEXT_BYTES];
    struct store *bare;

    /* All that the decorated cluster holds, to start it cold from. */
    const struct node *nodes[NODES];
    const struct pod *pods[NODES + PODS];
    int pod_count;
};

/* The decorated node is larger by just what its daemon takes. */
static void add_twin_nodes(struct twins *twins, int index)
{
    struct world *dice = &twins->dice;
    const char *machine = PICK(dice, machines);
    int daemon_cpus = world_draw(dice, 20);
    char *name = twins->names[index];
    char description[TEXT_BYTES];

    snprintf(name, TEXT_BYTES, "n%d", index);
    add_node(twins->bare, name, machine);
    const char *key = PICK(dice, taint_keys);
    const char *effect = PICK(dice, effects);
    snprintf(description, sizeof description, "cpus:%d taint:%s:%s a.io/gpus=y a.io/pool=p%d %s",
             64 + daemon_cpus, key, effect, world_draw(dice, 3), machine);
    twins->nodes[index] = given_node(name, description);
    twins->pods[twins->pod_count++] =
        POD(.owner_kind = "DaemonSet", .owner = "agent", .cpus = daemon_cpus, .node = name);
}

static struct store *start_cold(const struct twins *twins)
{
    struct store *store = given_store("");

    store->keeps_summaries = true;
    for (int i = 0; i < NODES; i++) {
        store_put_node(store, twins->nodes[i]);
    }
    for (int i = twins->pod_count - 1; i >= 0; i--) {
        add_pod(store, twins->pods[i]);
    }
    return store;
}

/* As kube-scheduler would ask. The pod is not left in the store. */
static const char *choose(struct store *store, const struct twins *twins, const struct pod *pod)
{
    const struct pod_request request = pod_request_of(&store->config->settings, pod);
    struct buffer names = {0};

    for (int i = 0; i < NODES; i++) {
        const char *name = twins->names[i];

        if (node_has_room(store_find_node(store, name)->node, &request) &&
            refusal_on(store, pod, name) == REFUSAL_NONE) {
            buffer_printf(&names, " %s", name);
        }
    }
    const char *choice = names.length > 0 ? choice_for(store, pod, names.data + 1) : "";
    buffer_free(&names);
    return choice;
}

TEST_LOOP(decoration_changes_no_placement, SEEDS)
{
    static const int sizes[] = {1, 1, 1, 1, 2, 4, 8};
    struct twins twins = {.dice.random = (uint64_t)_i, .bare = given_store("")};
    const char *decoration = PICK(&twins.dice, tolerations);
    int placed = 0;

    for (int i = 0; i < NODES; i++) {
        add_twin_nodes(&twins, i);
    }
    for (int i = 0; i < PODS; i++) {
        struct pod_sketch bare = {.gpus = PICK(&twins.dice, sizes)};
        bare.cpus = bare.gpus * (2 + 3 * world_draw(&twins.dice, 3));
        struct pod_sketch decorated = bare;
        decorated.spec = decoration;

        bare.node = choose(twins.bare, &twins, given_pod(bare));
        decorated.node = choose(start_cold(&twins), &twins, given_pod(decorated));
        ck_assert_str_eq(decorated.node, bare.node);
        if (*bare.node) {
            add_pod(twins.bare, given_pod(bare));
            twins.pods[twins.pod_count++] = given_pod(decorated);
            placed++;
        }
    }
    ck_assert_int_ge(placed, 10);
}

TEST(a_node_out_of_service_is_no_room_for_expected_pods)
{
    const char *spares[] = {"cordoned " WHOLE(8),
                            "taint:node.kubernetes.io/unreachable:NoExecute " WHOLE(8), NO_GPUS};
    double costs[LENGTH(spares)];

    for (int i = 0; i < LENGTH(spares); i++) {
        struct store *store = given_store("");
        struct decision *decision = offer(POD(.gpus = 1), "a");

        add_node(store, "a", WHOLE(8));
        add_node(store, "b", WHOLE(2));
        add_node(store, "spare", spares[i]);
        decide_prioritize(attempts_of(store), decision);
        costs[i] = decision->candidates->cost;
    }
    ck_assert_double_eq(costs[0], costs[2]);
    ck_assert_double_eq(costs[1], costs[2]);
}
