"""`rebalance` stops no pod first that would not come back."""

import time

import pytest

from harness import node_of, priority_class, rbac, wait_until
from harness.api import object_path
from harness.controllers import deployment, pods_of, run, stateful_set
from harness.volumes import bound_claim
from ordinary import gpu_node, gpu_pod
from rebalancing import movable, moves, recreated, steps

pytestmark = pytest.mark.usefixtures("no_moves_remembered", "controllers")

GPUS = "requests.nvidia.com/gpu"
FOUR_GPUS = {"limits": {"nvidia.com/gpu": "4"}}


@pytest.fixture(autouse=True)
def two_nodes(controllers, schedule_as_installed):
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 4))


@pytest.fixture
def in_the_way(cluster, put_on):
    """Run a replica that must stop first on a, and a pod that stays on b."""

    def start(replica):
        cluster.create(gpu_pod("anchor", node="b"))
        return put_on(recreated(deployment(movable(replica), 1)), "a")

    return start


def set_quota(cluster, namespace, key, hard, used):
    """Also plays the quota controller."""
    metadata = {"name": "team", "namespace": namespace}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
    cluster.create({**quota, "spec": {"hard": {key: hard}}})
    status = {"hard": {key: hard}, "used": {key: used}}
    cluster.api.patch(f"{object_path(quota)}/status", {"status": status})


def lower_the_quota(cluster, namespace):
    set_quota(cluster, namespace, GPUS, "1", "2")


def require_limits(cluster, namespace):
    set_quota(cluster, namespace, "limits.cpu", "100", "0")


def bound_memory(cluster, namespace):
    set_range(cluster, namespace, max={"memory": "1Mi"})


def raise_the_default_limit(cluster, namespace):
    set_quota(cluster, namespace, "limits.memory", "6Gi", "2Gi")
    set_range(cluster, namespace, default={"memory": "5Gi"})


def set_range(cluster, namespace, **item):
    spec = {"limits": [{"type": "Container", **item}]}
    metadata = {"name": "team", "namespace": namespace}
    cluster.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": spec})


def delete_the_class(cluster, _):
    cluster.delete(priority_class("low", -1))


def enforce_baseline(cluster, namespace):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    cluster.api.patch(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})


def reasons(report):
    return [step["text"] for step in report["steps"] if step["step"] == "stopped"]


@pytest.mark.parametrize(
    "change, words",
    [
        (lower_the_quota, f"ResourceQuota team limits {GPUS} to 1"),
        (require_limits, "ResourceQuota team needs limits.cpu"),
        (raise_the_default_limit, "ResourceQuota team limits limits.memory to 6Gi"),
        (bound_memory, "LimitRange team forbids it"),
        (delete_the_class, "its PriorityClass low does not exist"),
        (enforce_baseline, "violates PodSecurity"),
    ],
)
def test_a_replica_stays_if_admission_would_now_refuse_it(
    cluster, in_the_way, rebalance, change, words
):
    namespace = change.__name__.replace("_", "-")
    replica = gpu_pod("chat", namespace=namespace, priority="low", spec={"hostIPC": True})
    cluster.create(priority_class("low", -1))
    service = in_the_way(replica)
    large = gpu_pod("large", 4, priority="polite")
    cluster.create({**priority_class("polite", 0), "preemptionPolicy": "Never"})
    wait_until(lambda: not cluster.try_creating(large), "admission to see the class")
    cluster.refuse(large)
    change(cluster, namespace)
    wait_until(lambda: cluster.try_creating(replica), "admission to see the change")

    status, report = rebalance("--apply")

    assert (status, steps(report), len(pods_of(cluster, service))) == (3, ["stopped"], 1)
    assert words in reasons(report)[0]


@pytest.fixture
def without_pod_creation(cluster, control_plane):
    """The flags for an account that, like the chart's, may not try a dry run."""
    name = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "no-pods"}}
    verbs = ["get", "list", "watch", "patch", "update"]
    made = ["events", "leases", "pods/eviction"]
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": verbs},
        {"apiGroups": ["*"], "resources": made, "verbs": ["create"]},
    ]
    role = {**name, "kind": "ClusterRole", "rules": rules}
    account = {"kind": "ServiceAccount", "name": rbac.READER, "namespace": rbac.NAMESPACE}
    reference = {"kind": "ClusterRole", "name": "no-pods"}
    binding = {**name, "kind": "ClusterRoleBinding", "roleRef": reference, "subjects": [account]}
    cluster.create(role, binding)
    yield "--kubeconfig", control_plane.reader_kubeconfig
    cluster.delete(binding, role)


@pytest.mark.parametrize("is_newer", [False, True])
def test_without_a_dry_run_only_pods_that_met_pod_security_move(
    cluster, in_the_way, rebalance, without_pod_creation, is_newer
):
    namespace = "newer" if is_newer else "older"
    if is_newer:
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        enforce_baseline(cluster, namespace)
        time.sleep(1)  # Kubernetes' times are in whole seconds.
    replica = gpu_pod("chat", namespace=namespace, spec={"hostIPC": not is_newer})
    in_the_way(replica)
    cluster.refuse(gpu_pod("large", 4))
    enforce_baseline(cluster, namespace)

    status, report = rebalance("--apply", *without_pod_creation)

    assert (status, steps(report).count("evicted")) == ((0, 1) if is_newer else (3, 0))
    assert is_newer or "older than its namespace's Pod Security" in reasons(report)[0]


def test_a_full_quota_has_room_for_a_replacement(cluster, in_the_way, rebalance):
    in_the_way(gpu_pod("chat", namespace="full"))
    cluster.refuse(gpu_pod("large", 4))
    set_quota(cluster, "full", GPUS, "1", "1")
    wait_until(lambda: cluster.try_creating(gpu_pod("second", namespace="full")), "the quota")

    _, report = rebalance("--apply", "--timeout", "1s")

    assert steps(report)[:2] == ["held", "evicted"]


def test_a_replica_stays_while_its_replica_set_fails_to_make_pods(cluster, put_on, rebalance):
    """For an account that may not try a dry run, this is the only sign of a webhook."""
    replica = gpu_pod("chat", namespace="failing", spec={"hostIPC": True})
    service = {**deployment(movable(replica), 1), "kind": "ReplicaSet"}
    cluster.create(gpu_pod("anchor", node="b"))
    put_on(service, "a")
    cluster.refuse(gpu_pod("large", 4))
    enforce_baseline(cluster, "failing")
    wait_until(lambda: cluster.try_creating(replica), "admission to see the label")
    cluster.api.patch(object_path(service), {"spec": {"replicas": 2}})
    wait_until(lambda: "ReplicaFailure" in str(cluster.get(service)["status"]), "the failure")

    status, report = rebalance("--apply")

    assert (status, steps(report)) == (3, ["stopped"])
    assert "failing to make pods" in reasons(report)[0]


def test_a_replica_stays_if_a_new_one_would_be_larger(cluster, in_the_way, rebalance):
    in_the_way(gpu_pod("chat", namespace="larger"))
    cluster.refuse(gpu_pod("large", 4))
    set_range(cluster, "larger", defaultRequest={"ephemeral-storage": "1Pi"})

    status, report = rebalance("--apply")

    assert (status, steps(report)) == (3, ["stopped"])
    assert "would ask for more" in reasons(report)[0]


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet"])
def test_a_pod_pinned_by_its_template_stays_and_another_moves(cluster, put_on, rebalance, kind):
    """Only a Deployment's template is known when the plan is made."""
    run(cluster, {**deployment(movable(gpu_pod("pinned", node="a")), 1), "kind": kind})
    put_on(deployment(movable(gpu_pod("free")), 1), "b")
    cluster.refuse(large := gpu_pod("large", 4))

    status, report = rebalance("--apply")

    assert [name.split("-")[0] for name in moves(cluster)] == ["free"]
    assert (status, node_of(cluster.get(large))) == (0 if kind == "Deployment" else 3, "b")
    assert status == 0 or reasons(report)[0].endswith("its template has a nodeName.")


@pytest.mark.parametrize("grows", [False, True])
def test_a_stateful_set_s_pod_stays_if_its_template_has_changed(cluster, put_on, rebalance, grows):
    database = stateful_set(movable(gpu_pod("db")), 1)
    database["spec"]["updateStrategy"] = {"type": "OnDelete"}
    put_on(database, "a")
    cluster.create(gpu_pod("anchor", node="b"))
    if grows:
        database["spec"]["template"]["spec"]["containers"][0]["resources"] = FOUR_GPUS
        cluster.api.patch(object_path(database), {"spec": database["spec"]})
        wait_until(lambda: cluster.get(database)["status"]["observedGeneration"] == 2, "a revision")
    cluster.refuse(gpu_pod("large", 4))

    status, _ = rebalance("--apply")

    assert (status, list(moves(cluster))) == ((3, []) if grows else (0, ["db-0"]))


def test_a_stateful_set_s_pod_stays_behind_one_that_is_not_ready(cluster, put_on, rebalance):
    database = put_on(stateful_set(movable(gpu_pod("db")), 2), "a", "b")
    cluster.create(gpu_node("c", 3))
    first = {"apiVersion": "v1", "kind": "Pod", **pods_of(cluster, database)[0]}
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    cluster.api.patch(f"{object_path(first)}/status", unready)
    wait_until(lambda: cluster.get(database)["status"].get("readyReplicas") == 1, "the controller")
    cluster.refuse(gpu_pod("large", 4))

    status, report = rebalance("--apply")

    assert (status, moves(cluster)) == (3, {})
    assert "makes pods in order" in reasons(report)[0]


def test_a_stateful_set_with_a_claim_template_passes_the_dry_run(cluster, put_on, rebalance):
    database = stateful_set(movable(gpu_pod("kept")), 1)
    claim, volume = bound_claim("data-kept-0", "ReadWriteOnce")
    template = {"metadata": {"name": "data"}, "spec": claim["spec"]}
    database["spec"]["volumeClaimTemplates"] = [template]
    mounts = [{"name": "data", "mountPath": "/data"}]
    database["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = mounts
    cluster.create(claim, volume, gpu_pod("anchor", node="b"))
    put_on(database, "a")
    cluster.refuse(gpu_pod("large", 4))

    status, _ = rebalance("--apply")

    assert (status, list(moves(cluster))) == (0, ["kept-0"])
