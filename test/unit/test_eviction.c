#include "fixtures.h"
#include "policy/plan/eviction.h"
#include "suite.h"

enum {
    NOW = 1000000000, /* 2001-09-09T01:46:40Z */
    HOUR = 3600,
};

#define STARTED "startTime: '2001-09-08T22:46:40Z'" /* three hours before */
#define READY STARTED ", conditions: [{type: Ready, status: 'True'}]"
#define COST(name) (1U << COST_##name)
#define MOVABLE(value) "slicewise/movable: '" value "'"
#define AUTOSCALER "cluster-autoscaler.kubernetes.io/"
#define REPLICA .owner = "web", .owner_kind = "ReplicaSet"
#define SCRATCH "volumes: [{name: scratch, emptyDir: {}}]"

static struct eviction sorted(struct eviction_context context, struct pod_sketch sketch)
{
    sketch.status = sketch.status ? sketch.status : READY;
    context.settings = context.settings ? context.settings : &given_config("")->settings;
    context.now = NOW;
    return eviction_of(&context, given_pod(sketch));
}

/* Each would be safe but for what it states. */
static const struct {
    struct pod_sketch pod;
    enum protection protection;
    const char *cause;
} protections[] = {
    {{REPLICA}, PROTECTION_NONE, NULL},
    {{.owner = "agent", .owner_kind = "DaemonSet"}, PROTECTION_DAEMON, NULL},
    {{REPLICA, .priority = 1}, PROTECTION_PRIORITY, NULL},
    {{REPLICA, .priority = 1, .annotations = MOVABLE("true")}, PROTECTION_PRIORITY, NULL},
    {{REPLICA, .annotations = MOVABLE("False")}, PROTECTION_NOT_MOVABLE, NULL},
    {{REPLICA, .annotations = "slicewise/movable: false"}, PROTECTION_NOT_MOVABLE, NULL},
    {{REPLICA, .annotations = MOVABLE("yes")}, PROTECTION_BAD_MOVABLE, NULL},
    {{REPLICA, .annotations = MOVABLE("0")}, PROTECTION_BAD_MOVABLE, NULL},
    {{REPLICA, .annotations = MOVABLE("2w")}, PROTECTION_BAD_MOVABLE, NULL},
    {{REPLICA, .annotations = MOVABLE("")}, PROTECTION_BAD_MOVABLE, NULL},
    {{REPLICA, .annotations = "slicewise/moveable: 'false'"}, PROTECTION_BAD_MOVABLE, NULL},
    {{REPLICA, .annotations = "karpenter.sh/do-not-disrupt: 'true', " MOVABLE("true")},
     PROTECTION_OPT_OUT,
     "karpenter.sh/do-not-disrupt"},
    {{REPLICA, .annotations = "karpenter.sh/do-not-disrupt: 'false'"}, PROTECTION_NONE, NULL},
    {{REPLICA, .annotations = "karpenter.sh/do-not-disrupt: 3h1s"},
     PROTECTION_OPT_OUT,
     "karpenter.sh/do-not-disrupt"},
    {{REPLICA, .annotations = "karpenter.sh/do-not-disrupt: 3h"}, PROTECTION_NONE, NULL},
    {{REPLICA, .annotations = "karpenter.sh/do-not-disrupt: 1s", .status = ""},
     PROTECTION_OPT_OUT,
     "karpenter.sh/do-not-disrupt"},
    {{REPLICA, .annotations = "karpenter.sh/do-not-evict: true"},
     PROTECTION_OPT_OUT,
     "karpenter.sh/do-not-evict"},
    {{REPLICA,
      .annotations = "karpenter.sh/do-not-disrupt: 1h, " AUTOSCALER "safe-to-evict: 'false'"},
     PROTECTION_OPT_OUT,
     AUTOSCALER "safe-to-evict"},
    {{REPLICA, .annotations = AUTOSCALER "safe-to-evict: 'true'"}, PROTECTION_NONE, NULL},
    {{REPLICA, .annotations = "descheduler.alpha.kubernetes.io/prefer-no-eviction: ''"},
     PROTECTION_OPT_OUT,
     "descheduler.alpha.kubernetes.io/prefer-no-eviction"},
    {{REPLICA, .labels = "training.kubeflow.org/job-name: a", .annotations = MOVABLE("true")},
     PROTECTION_GANG,
     "training.kubeflow.org/job-name"},
    {{REPLICA, .labels = "ray.io/cluster: a"}, PROTECTION_GANG, "ray.io/cluster"},
    {{REPLICA, .labels = "leaderworkerset.sigs.k8s.io/name: a"},
     PROTECTION_GANG,
     "leaderworkerset.sigs.k8s.io/name"},
    {{REPLICA, .spec = "workloadRef: {name: a}"}, PROTECTION_GANG, "spec.workloadRef"},
    {{REPLICA, .annotations = "scheduling.k8s.io/group-name: a"},
     PROTECTION_GANG,
     "scheduling.k8s.io/group-name"},
    {{REPLICA, .annotations = "scheduling.k8s.io/group-name: podgroup-1"}, PROTECTION_NONE, NULL},
};

TEST_LOOP(pods_are_protected_by_what_they_state, LENGTH(protections))
{
    struct eviction eviction = sorted((struct eviction_context){.ready = 2}, protections[_i].pod);

    ck_assert_int_eq(eviction.protection, protections[_i].protection);
    ck_assert_pstr_eq(eviction.cause, protections[_i].cause);
    ck_assert_int_eq(eviction_class(&eviction),
                     protections[_i].protection ? EVICTION_PROTECTED : EVICTION_SAFE);
}

static const struct {
    struct pod_sketch pod;
    int32_t ready;
    unsigned costs;
} costs[] = {
    {{REPLICA}, 1, COST(OUTAGE)},
    {{REPLICA, .status = STARTED}, 1, 0}, /* the ready one is another */
    {{REPLICA, .annotations = MOVABLE("true"), .spec = SCRATCH}, 1, 0},
    {{REPLICA, .spec = SCRATCH}, 2, COST(LOCAL_DATA)},
    {{REPLICA, .spec = "volumes: [{hostPath: {path: /data}}]"}, 2, COST(LOCAL_DATA)},
    {{REPLICA, .spec = "volumes: [{emptyDir: {medium: Memory}}, {secret: {}}]"}, 2, 0},
    {{REPLICA, .spec = SCRATCH, .annotations = AUTOSCALER "safe-to-evict: 'true'"}, 2, 0},
    {{REPLICA, .spec = SCRATCH,
      .annotations = AUTOSCALER "safe-to-evict-local-volumes: 'a, scratch'"},
     2,
     0},
    {{REPLICA, .spec = SCRATCH, .annotations = AUTOSCALER "safe-to-evict-local-volumes: scratch-2"},
     2,
     COST(LOCAL_DATA)},
    {{.owner = "db", .owner_kind = "StatefulSet"}, 3, COST(OUTAGE) | COST(WORK)},
    {{.owner = "db", .owner_kind = "StatefulSet", .annotations = MOVABLE("3h1s")}, 3, 0},
    {{.owner = "db", .owner_kind = "StatefulSet", .annotations = MOVABLE("3h")},
     3,
     COST(OUTAGE) | COST(WORK)},
    {{.owner = "db", .owner_kind = "StatefulSet", .annotations = MOVABLE("9h"), .status = ""},
     3,
     COST(OUTAGE) | COST(WORK)},
    {{.owner = "flow", .owner_kind = "Workflow"}, 1, COST(OTHER_CONTROLLER) | COST(WORK)},
    {{.owner = "unread"}, 1, COST(JOB_AT_RISK) | COST(WORK)},
    {{.owner = "unread", .annotations = MOVABLE("true")}, 1, COST(JOB_AT_RISK)},
    {{.name = "bare"}, 1, COST(NO_CONTROLLER) | COST(WORK)},
    {{.name = "bare", .annotations = MOVABLE("true")}, 1, COST(NO_CONTROLLER)},
};

TEST_LOOP(other_pods_are_safe_or_have_their_costs, LENGTH(costs))
{
    struct eviction eviction =
        sorted((struct eviction_context){.ready = costs[_i].ready}, costs[_i].pod);

    ck_assert_uint_eq(eviction.costs, costs[_i].costs);
    ck_assert_int_eq(eviction_class(&eviction), costs[_i].costs ? EVICTION_COSTLY : EVICTION_SAFE);
}

TEST(the_loss_is_a_restart_the_work_and_an_hour_for_each_other_harm)
{
    struct eviction eviction = sorted((struct eviction_context){0},
                                      (struct pod_sketch){.owner = "unread", .spec = SCRATCH});

    ck_assert_int_eq(eviction.work_seconds, 10800);
    ck_assert_int_eq(eviction_loss(&eviction), 300 + 3 * HOUR + 2 * HOUR);
}

#define RULES(rules) "podFailurePolicy: {rules: [" rules "]}"
#define ON_DISRUPTION(action) "{action: " action ", onPodConditions: [{type: DisruptionTarget}]},"
#define ON_EXIT(action, operator, values)                                                          \
    "{action: " action ", onExitCodes: {operator: " operator", values: [" values "]}},"
#define INDEX_FAILED(times) "batch.kubernetes.io/job-index-failure-count: '" #times "'"

static const struct {
    const char *spec;
    const char *status;
    const char *annotations;
    int32_t evicted;
    enum protection protection;
    unsigned costs;
} jobs[] = {
    {"backoffLimit: 0", "", .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimit: 0", "", MOVABLE("true"), .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimit: 1", "", .costs = COST(WORK) | COST(JOB_RETRY)},
    {"backoffLimit: 1", "", MOVABLE("true"), .costs = 0},
    {"backoffLimit: 1", "", .evicted = 1, .protection = PROTECTION_BACKOFF_LIMIT},
    {"", "failed: 5", .costs = COST(WORK) | COST(JOB_RETRY)},
    {"", "failed: 6", .protection = PROTECTION_BACKOFF_LIMIT},
    {"", "failed: 5, uncountedTerminatedPods: {failed: [a]}",
     .protection = PROTECTION_BACKOFF_LIMIT},
    {"", "failed: 5, terminating: 1", .costs = COST(WORK) | COST(JOB_RETRY)},
    {"podReplacementPolicy: Failed", "failed: 5, terminating: 1",
     .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimitPerIndex: 0", "", .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimitPerIndex: 2", "failed: 9", INDEX_FAILED(1),
     .costs = COST(WORK) | COST(JOB_RETRY)},
    {"backoffLimitPerIndex: 2", "", INDEX_FAILED(2), .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimit: 0, " RULES(ON_DISRUPTION("Ignore")), "", .costs = COST(WORK)},
    {"backoffLimit: 0, " RULES(ON_DISRUPTION("Count") ON_DISRUPTION("Ignore")), "",
     .protection = PROTECTION_BACKOFF_LIMIT},
    {"backoffLimit: 0, " RULES(ON_EXIT("Ignore", "In", "137, 143")), "",
     .protection = PROTECTION_BACKOFF_LIMIT},
    {RULES("{action: Ignore, onExitCodes: {containerName: sidecar, operator: NotIn, values: "
           "[0]}}," ON_EXIT("FailJob", "In", "143")),
     "", .protection = PROTECTION_FAILURE_POLICY},
    {"backoffLimit: 0, " RULES(ON_EXIT("Ignore", "In", "137")), "",
     .protection = PROTECTION_BACKOFF_LIMIT},
    {RULES(ON_DISRUPTION("FailJob")), "", .protection = PROTECTION_FAILURE_POLICY},
    {RULES(ON_DISRUPTION("FailIndex")), "", .protection = PROTECTION_FAILURE_POLICY},
    {RULES(ON_EXIT("FailJob", "NotIn", "0, 1") ON_DISRUPTION("Ignore")), "",
     .protection = PROTECTION_FAILURE_POLICY},
    {RULES(ON_EXIT("FailJob", "In", "1")), "", .protection = PROTECTION_FAILURE_POLICY},
    {RULES(ON_EXIT("FailJob", "In", "42") ON_DISRUPTION("Ignore")), "", .costs = COST(WORK)},
    {RULES(ON_DISRUPTION("Ignore") ON_EXIT("FailJob", "NotIn", "0")), "", .costs = COST(WORK)},
    {"activeDeadlineSeconds: 21600", STARTED, .protection = PROTECTION_DEADLINE}, /* 2 x 3 h */
    {"activeDeadlineSeconds: 21600", STARTED, MOVABLE("true"), .costs = 0},
    {"activeDeadlineSeconds: 21601", STARTED, .costs = COST(WORK) | COST(JOB_RETRY)},
};

TEST_LOOP(a_job_that_the_eviction_would_fail_is_protected, LENGTH(jobs))
{
    const struct job_object *job =
        given_object(KIND_JOB, given_json("{metadata: {name: j}, spec: {%s}, status: {%s}}",
                                          jobs[_i].spec, jobs[_i].status));
    struct eviction eviction =
        sorted((struct eviction_context){.job = job, .evicted = jobs[_i].evicted},
               (struct pod_sketch){.owner = "train", .annotations = jobs[_i].annotations});

    ck_assert_int_eq(eviction.protection, jobs[_i].protection);
    ck_assert_uint_eq(eviction.costs, jobs[_i].costs);
}

TEST_LOOP(a_parallel_job_whose_pods_have_dns_names_is_a_gang, 2)
{
    const struct job_object *job = given_object(
        KIND_JOB, given_json("{metadata: {name: j}, spec: {parallelism: %d}}", 1 + _i));
    struct eviction eviction =
        sorted((struct eviction_context){.job = job},
               (struct pod_sketch){.owner = "train", .spec = "subdomain: workers"});

    ck_assert_int_eq(eviction.protection, _i ? PROTECTION_GANG : PROTECTION_NONE);
}

static const struct {
    const char *namespace_name;
    const char *annotations;
    enum eviction_class expected;
} ruled[] = {
    {"prod", "", EVICTION_PROTECTED},
    {"prod", MOVABLE("true"), EVICTION_SAFE},
    {"lab", "", EVICTION_SAFE},
    {"other", "", EVICTION_COSTLY},
};

TEST_LOOP(the_annotation_comes_before_the_first_rule_that_says, LENGTH(ruled))
{
    const struct config *config =
        given_config("podRules:\n- defaults: {accept: whole}\n"
                     "- {match: {namespaces: prod}, defaults: {movable: false}}\n"
                     "- {match: {namespaces: lab}, defaults: {movable: 4h}}\n"
                     "- defaults: {movable: 90m}");
    struct eviction eviction =
        sorted((struct eviction_context){&config->settings, .ready = 1},
               (struct pod_sketch){REPLICA, .namespace_name = ruled[_i].namespace_name,
                                   .annotations = ruled[_i].annotations});

    ck_assert_int_eq(eviction_class(&eviction), ruled[_i].expected);
}
