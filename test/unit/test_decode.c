#include "base/json.h"
#include "fixtures.h"
#include "suite.h"

#define ASKS(list) "{resources: {requests: {" list "}}}"
#define SIDECAR(list) "{restartPolicy: Always, resources: {requests: {" list "}}}"

static const struct pod *decode_spec(const char *spec, struct error *error)
{
    return pod_decode(given_json("{metadata: {name: p}, spec: {%s}}", spec), DETAIL_FULL, error);
}

static const struct {
    const char *spec;
    int64_t cpu_milli;
    int64_t gpus;
    int64_t container_gpus;
} requests[] = {
    {"containers: [" ASKS("cpu: 1, a/gpu: 1") "," ASKS("cpu: 500m, a/gpu: 1") "]", 1500, 2, 1},
    /* Init containers run one at a time: max(2, 4, 1). */
    {"initContainers: [" ASKS("cpu: 4, a/gpu: 3") "," ASKS("cpu: 1") "], containers: [" ASKS(
         "cpu: 2, a/gpu: 1") "]",
     4000, 3, 3},
    /* A sidecar runs beside the containers: 1 + 2. */
    {"initContainers: [" SIDECAR("cpu: 1") "], containers: [" ASKS("cpu: 2") "]", 3000, 0, 0},
    /* And beside later init containers only: max(1 + 2 + 1, 1 + 5). */
    {"initContainers: [" SIDECAR("cpu: 1") "," ASKS("cpu: 5") "," SIDECAR(
         "cpu: 2") "], containers: [" ASKS("cpu: 1") "]",
     6000, 0, 0},
    {"overhead: {cpu: 250m}, containers: [" ASKS("cpu: 1") "]", 1250, 0, 0},
    {"resources: {requests: {cpu: 8}}, overhead: {cpu: 1}, containers: [" ASKS(
         "cpu: 1, a/gpu: 1") "]",
     9000, 1, 1},
    {"resources: {limits: {cpu: 8}}, containers: [{}]", 8000, 0, 0},
    {"containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 4, a/gpu: 2}}}]", 0, 2, 2},
    {"containers: [" ASKS("cpu: 9E") "," ASKS("cpu: 9E") "]", INT64_MAX, 0, 0},
};

TEST_LOOP(requests_follow_kube_scheduler, LENGTH(requests))
{
    struct error error;
    const struct pod *pod = decode_spec(requests[_i].spec, &error);

    ck_assert_int_eq(pod->cpu_milli, requests[_i].cpu_milli);
    ck_assert_int_eq(pod->request_count ? pod->requests->units : 0, requests[_i].gpus);
    ck_assert_int_eq(pod->request_count ? pod->requests->container_units : 0,
                     requests[_i].container_gpus);
    pod_release(pod);
}

#define HOLDS(in_force, allocated)                                                                 \
    "[{name: other}, {name: c, resources: {requests: {cpu: " in_force                              \
    "}}, allocatedResources: {cpu: " allocated "}}]"
#define PENDING(reason) "conditions: [{type: PodResizePending, reason: " reason "}], "

/* Of a pod whose container and sidecar ask for 4 and 1. */
static const struct {
    const char *status;
    int64_t cpu_milli;
} resizes[] = {
    {"containerStatuses: " HOLDS("8", "4"), 9000},
    {"containerStatuses: " HOLDS("2", "6"), 7000},
    {PENDING("Deferred") "containerStatuses: " HOLDS("2", "2"), 5000},
    {PENDING("Infeasible") "containerStatuses: " HOLDS("2", "2"), 3000},
    {"resize: Infeasible, containerStatuses: " HOLDS("2", "2"), 3000},
    {PENDING("Infeasible") "containerStatuses: [{name: c}]", 5000},
    {"initContainerStatuses: [{name: s, resources: {requests: {cpu: 3}}}]", 7000},
};

TEST_LOOP(a_pod_being_resized_counts_as_in_kube_scheduler, LENGTH(resizes))
{
    struct error error;
    const cJSON *json = given_json(
        "{metadata: {name: p}, status: {%s}, spec: {"
        "initContainers: [{name: s, restartPolicy: Always, resources: {requests: {cpu: 1}}}], "
        "containers: [{name: c, resources: {requests: {cpu: 4, a/gpu: 1}}}]}}",
        resizes[_i].status);
    const struct pod *pod = pod_decode(json, DETAIL_FULL, &error);

    ck_assert_int_eq(pod->cpu_milli, resizes[_i].cpu_milli);
    ck_assert_int_eq(pod->requests->units, 1);
    pod_release(pod);
}

TEST(a_bad_quantity_names_the_pod_and_the_field)
{
    struct error error;

    ck_assert_ptr_null(decode_spec("containers: [" ASKS("memory: 4GB") "]", &error));
    ck_assert_contains(error.text, "pod default/p: requests.memory: expected a quantity");
    ck_assert_ptr_null(decode_spec("containers: [" ASKS("cpu: -1") "]", &error));
}

TEST(a_label_typed_as_a_json_number_reads_as_text)
{
    struct arena arena = {0};
    struct error error;
    struct span text = span_of("{\"metadata\": {\"name\": \"n\", \"labels\": {\"a\": 5}}}");
    const struct node *node = node_decode(json_parse(&arena, text, &error), &error);

    ck_assert_str_eq(labels_get(&node->labels, "a"), "5");
    node_release(node);
    arena_free(&arena);
}

TEST(a_deployment_stands_in_for_its_replica_sets)
{
    struct error error;
    const struct pod *pod = pod_decode(
        given_json(
            "{spec: {}, metadata: {name: p, labels: {pod-template-hash: 5d9}, ownerReferences:"
            " [{kind: X, name: x}, {kind: ReplicaSet, name: web-5d9, controller: true}]}}"),
        DETAIL_PLACEMENT, &error);

    ck_assert_str_eq(pod->owner_kind, "Deployment");
    ck_assert_str_eq(pod->owner_name, "web");
    ck_assert_int_eq(pod->traits->workload.kind, WORKLOAD_REPLICA_SET);
    pod_release(pod);
}

TEST(a_replica_is_unplaced_and_otherwise_equal)
{
    const struct pod *original =
        POD(.name = "a", .gpus = 2, .labels = "x: y", .node = "n", .spec = "nodeSelector: {a: b}");
    const struct pod *replica = pod_replicate(original, "b");

    ck_assert(pod_equal(
        replica, POD(.name = "b", .gpus = 2, .labels = "x: y", .spec = "nodeSelector: {a: b}")));
    ck_assert(!pod_equal(
        replica, POD(.name = "b", .gpus = 2, .labels = "x: z", .spec = "nodeSelector: {a: b}")));
    pod_release(replica);
}

#define AFFINITY(terms)                                                                            \
    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "                   \
    "{nodeSelectorTerms: [" terms "]}}}"
#define EXPRESSION(text) AFFINITY("{matchExpressions: [{" text "}]}")
#define TAINTED "taints: [{key: gpu, value: big, effect: NoSchedule}]"

static const struct {
    const char *node_spec;
    const char *pod_spec;
    unsigned obstacles;
} constraints[] = {
    {"", "nodeSelector: {zone: a}", 0},
    {"", "nodeSelector: {zone: a, rack: '4'}", BIT(OBSTACLE_SELECTOR)},
    {"", EXPRESSION("key: zone, operator: In, values: [b, a]"), 0},
    {"", EXPRESSION("key: zone, operator: NotIn, values: [a]"), BIT(OBSTACLE_SELECTOR)},
    {"", EXPRESSION("key: other, operator: NotIn, values: [a]"), 0},
    {"", EXPRESSION("key: other, operator: Exists"), BIT(OBSTACLE_SELECTOR)},
    {"", EXPRESSION("key: other, operator: DoesNotExist"), 0},
    {"", EXPRESSION("key: rack, operator: Gt, values: ['2']"), 0},
    {"", EXPRESSION("key: rack, operator: Lt, values: ['3']"), BIT(OBSTACLE_SELECTOR)},
    {"", EXPRESSION("key: zone, operator: Gt, values: ['2']"), BIT(OBSTACLE_SELECTOR)},
    {"", EXPRESSION("key: zone, operator: Like"), BIT(OBSTACLE_SELECTOR)},
    {"", AFFINITY("{}"), BIT(OBSTACLE_SELECTOR)},
    {"", AFFINITY("{}, {matchFields: [{key: metadata.name, operator: In, values: [n]}]}"), 0},
    {"unschedulable: true", "", BIT(OBSTACLE_CORDON)},
    {"unschedulable: true", "tolerations: [{operator: Exists}]", 0},
    {TAINTED, "", BIT(OBSTACLE_TAINT)},
    {TAINTED, "tolerations: [{key: gpu, value: big}]", 0},
    {TAINTED, "tolerations: [{key: gpu, value: small}]", BIT(OBSTACLE_TAINT)},
    {TAINTED, "tolerations: [{key: gpu, operator: Exists, effect: NoExecute}]",
     BIT(OBSTACLE_TAINT)},
    {"taints: [{key: gpu, effect: PreferNoSchedule}]", "", 0},
};

TEST_LOOP(selectors_and_taints_follow_kube_scheduler, LENGTH(constraints))
{
    struct error error;
    const struct node *node =
        node_decode(given_json("{metadata: {name: n, labels: {zone: a, rack: '3'}}, spec: {%s}}",
                               constraints[_i].node_spec),
                    &error);
    const struct pod *pod = POD(.spec = constraints[_i].pod_spec);
    struct store *store = given_store("");

    store_put_node(store, node);
    node_release(node);
    ck_assert_uint_eq(fit_on(store, pod, "n").obstacles, constraints[_i].obstacles);
    ck_assert(constraints_allow(pod->constraints, node) == !constraints[_i].obstacles);
}

static const struct pod *decode_pruned(const cJSON *json)
{
    struct arena arena = {0};
    struct error error;
    char *text = cJSON_Print(json);
    const cJSON *pruned = json_parse_pruned(&arena, span_of(text), unread_in_pods, &error);
    const struct pod *pod = pod_decode(pruned, DETAIL_FULL, &error);

    ck_assert_ptr_null(json_get(json_object(pruned, "metadata"), "managedFields"));
    free(text);
    arena_free(&arena);
    return pod;
}

TEST(a_pod_is_the_same_without_its_unread_members)
{
    struct error error;
    const cJSON *json = given_json(
        "{metadata: {name: p, managedFields: [{}], labels: {env: prod, image: x}},"
        " spec: {volumes: [{secret: {}}, {hostPath: {}}, {persistentVolumeClaim: {}}],"
        "  nodeSelector: {env: prod},"
        "  initContainers: [{env: [], restartPolicy: Always, resources: {requests: {cpu: 1}}}],"
        "  containers: [{image: x, name: c, ports: [{hostPort: 1}],"
        "   resources: {requests: {cpu: 9}, limits: {a/gpu: 1}}}]},"
        " status: {conditions: [{type: PodResizePending, message: m, reason: Infeasible}],"
        "  containerStatuses: [{name: c, state: {}, resources: {requests: {cpu: 2}}}]}}");
    const struct pod *whole = pod_decode(json, DETAIL_FULL, &error);
    const struct pod *pruned = decode_pruned(json);

    ck_assert_int_eq(pruned->cpu_milli, 1000 + 2000);
    ck_assert(pruned->eviction.has_local_data);
    ck_assert(pod_equal(whole, pruned));
    pod_release(whole);
    pod_release(pruned);
}
