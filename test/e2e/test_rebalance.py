"""`rebalance`, with real controllers, on tainted nodes in zones."""

import json
import re
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from common.alerts import RULES, SERVER_RULES
from harness import ROOT, ApiError, node_of, pod, priority_class, rbac, wait_until
from harness.api_proxy import ApiProxy
from harness.controllers import deployment, job, pods_of, remove, run
from harness.fault_proxy import FaultProxy
from harness.monitoring import http_get
from harness.nodes import whole_node
from harness.pods import tolerating
from harness.process import HarnessError, free_port
from ordinary import gpu_node, gpu_pod
from rebalancing import BUDGETS, LEASE, holds, movable, moves, names_of, probed, recreated
from rebalancing import repeating, steps, through, wait_for_step

pytestmark = pytest.mark.usefixtures("no_moves_remembered")


@pytest.fixture
def scattered(cluster, controllers, schedule_as_installed, put_on):
    """A server on a, a pod that stays on b, and a pod that needs all four GPUs of a node."""
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 4), gpu_pod("anchor", node="b"))
    service = put_on(deployment(probed(gpu_pod("chat")), 1), "a")
    cluster.refuse(gpu_pod("large", 4))
    return service


def running_names(cluster):
    pods = [each["metadata"] for each in cluster.api.get("/api/v1/pods")["items"]]
    return {each["name"] for each in pods if "deletionTimestamp" not in each}


@contextmanager
def kubelet_paused(kubelet):
    """New pods do not become ready meanwhile, and later deletions wait too."""
    resumed = threading.Event()
    kubelet.admit = lambda _pod: resumed.wait() and None
    try:
        yield
    finally:
        resumed.set()


def test_a_plan_changes_nothing_and_apply_carries_it_out(cluster, scattered, rebalance):
    before = cluster.placements()
    status, report = rebalance()
    (plan,) = report["plans"]
    assert (status, plan["for"], plan["moves"], steps(report)) == (0, "default/large", 1, [])
    assert (cluster.placements(), holds(cluster)) == (before, {})
    assert rebalance("--apply", "--min-wait", "5m")[1]["steps"] == []

    status, report = rebalance("--apply")
    assert status == 0
    assert steps(report) == ["held", "starting", "replaced", "evicted", "placed", "released"]
    assert cluster.placements()["large"] == "a"
    victim = plan["nodes"][0]["disrupts"][0]["name"]
    assert moves(cluster) == {victim: "Evicted from a to make room for default/large"}
    assert holds(cluster) == {}
    assert "holderIdentity" not in cluster.api.get(LEASE)["spec"]


def test_the_waiting_pod_wins_against_newcomers(
    cluster, controllers, schedule_as_installed, put_on, start_rebalance
):
    """Node b has room for the victims, but the newcomers can run only on a."""
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 8))
    cluster.create(gpu_pod("anchor", 5, node="b"))
    for name in "xyz":
        put_on(deployment(movable(gpu_pod(name)), 1), "a")
    cluster.refuse(large := gpu_pod("large", 4))
    only_a = {"nodeSelector": {"kubernetes.io/hostname": "a"}}
    numbers = count()

    process = start_rebalance()
    wait_for_step(process, "Holding a")
    with repeating(lambda: cluster.create(gpu_pod(f"new-{next(numbers)}", spec=only_a)), 0.03):
        assert process.wait() == 0

    assert cluster.wait_bound([large]) == ["a"]
    newcomers = {node for name, node in cluster.placements().items() if name.startswith("new-")}
    assert newcomers == {None}
    assert len(moves(cluster)) == 3


def test_a_service_never_drops_below_its_budget(
    cluster, controllers, schedule_as_installed, put_on, rebalance
):
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 4))
    service = put_on(recreated(deployment(movable(gpu_pod("chat")), 4)), "a", "b")
    extra = gpu_node("c", 3)
    cluster.create(extra)
    spec = {"minAvailable": 4, "selector": {"matchLabels": {"app": "chat"}}}
    cluster.api.post(BUDGETS, {"metadata": {"name": "chat"}, "spec": spec})
    cluster.refuse(large := gpu_pod("large", 4))

    status, report = rebalance("--apply")
    assert (status, report["steps"]) == (0, [])
    assert {each["reason"] for each in report["podsInTheWay"]} == {"disruption_budget"}

    cluster.api.patch(f"{BUDGETS}/chat", {"spec": {"minAvailable": 3}})
    budget = f"{BUDGETS}/chat"
    wait_until(lambda: cluster.api.get(budget)["status"]["disruptionsAllowed"] == 1, "a budget")
    running = []

    def ready():
        return sum(each["status"]["phase"] == "Running" for each in pods_of(cluster, service))

    with repeating(lambda: running.append(ready()), 0.01):
        assert rebalance("--apply")[0] == 0
    assert node_of(cluster.get(large))
    assert min(running) >= 3


def test_no_protected_or_costly_pod_moves(
    cluster, controllers, schedule_as_installed, put_on, rebalance
):
    schedule_as_installed(*(gpu_node(name, 4) for name in "abcde"), priority_class("high", 1000))
    opted_out = movable(gpu_pod("opted-out"))
    opted_out["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true"
    put_on(deployment(opted_out, 1), "a")
    put_on(deployment(movable(gpu_pod("pinned"), "false"), 1), "b")
    put_on(deployment(movable(gpu_pod("important", priority="high")), 1), "c")
    put_on(deployment(gpu_pod("lone"), 1), "d")
    put_on(job(gpu_pod("train"), 1), "e")
    cluster.refuse(gpu_pod("large", 4))
    before = cluster.placements()

    status, report = rebalance("--apply")

    assert (status, report["plans"], report["steps"]) == (0, [], [])
    (costly,) = report["costlyPlans"]
    assert costly["nodes"][0]["node"] in "de"
    assert cluster.placements() == before


@pytest.mark.parametrize("starts_first", [False, True])
def test_nobody_is_evicted_unless_the_hold_will_be_honoured(
    cluster, controllers, control_plane, serve, start_scheduler, put_on, rebalance, starts_first
):
    """A server runs, with every right, but kube-scheduler does not call it."""
    cluster.create(gpu_node("a", 4), gpu_node("b", 4), gpu_pod("anchor", node="b"))
    serve("--kubeconfig", control_plane.installed_kubeconfig())
    start_scheduler()
    service = deployment(movable(gpu_pod("x")), 1)
    put_on(service if starts_first else recreated(service), "a")
    cluster.refuse(gpu_pod("large", 4))
    before = cluster.placements()

    status, report = rebalance("--apply")

    undone = ["held", "starting", "restored"] if starts_first else []
    assert (status, steps(report)) == (3, [*undone, "released", "stopped"])
    assert "no server confirmed the hold" in report["steps"][-1]["text"]
    wait_until(lambda: cluster.placements() == before, "any replacement to end")
    assert holds(cluster) == {}


def test_a_gang_gets_all_its_nodes(cluster, controllers, schedule_as_installed, put_on, rebalance):
    schedule_as_installed(*(gpu_node(name, 4) for name in "abc"))
    for name in "abc":
        put_on(deployment(movable(gpu_pod(f"on-{name}")), 1), name)
    assert run(cluster, too_large := job(gpu_pod("three", 4), 3)) == [None] * 3
    status, report = rebalance("--apply")
    assert (status, report["steps"], report["stillWaiting"][0]["gangPodsPlaceable"]) == (0, [], 2)

    cluster.delete(too_large)
    for each in pods_of(cluster, too_large):
        path = f"/api/v1/namespaces/default/pods/{each['metadata']['name']}"
        cluster.api.patch(path, {"metadata": {"finalizers": None}})
    remove_pods = "/api/v1/namespaces/default/pods?labelSelector=app%3Dthree"
    cluster.api.delete(remove_pods)
    assert run(cluster, gang := job(gpu_pod("two", 4), 2)) == [None] * 2
    assert rebalance("--apply")[0] == 0
    assert len({node_of(each) for each in pods_of(cluster, gang)} - {None}) == 2


def test_a_chain_makes_room_for_the_victim(
    cluster, controllers, schedule_as_installed, put_on, rebalance
):
    schedule_as_installed(gpu_node("a", 8), gpu_node("b", 4), gpu_node("c", 2))
    put_on(deployment(movable(gpu_pod("four", 4)), 1), "a")
    put_on(deployment(movable(gpu_pod("two", 2)), 1), "b")
    cluster.refuse(gpu_pod("large", 8))

    status, report = rebalance("--apply")

    assert (status, [each["node"] for each in report["plans"][0]["nodes"]]) == (0, ["b", "a"])
    placed = {name.split("-")[0]: node for name, node in cluster.placements().items()}
    assert placed == {"large": "a", "four": "b", "two": "c"}


def test_a_pod_without_gpus_makes_way(
    cluster, controllers, schedule_as_installed, put_on, rebalance
):
    schedule_as_installed(whole_node("a", 4, cpu=16), whole_node("plain", 0, cpu=16))
    put_on(deployment(movable(pod("hog", cpu=14)), 1), "a")
    cluster.refuse(tolerating(pod("train", 4, cpu=8)))

    assert rebalance("--apply")[0] == 0

    assert Counter(cluster.placements().values()) == {"a": 1, "plain": 1}
    assert cluster.placements()["train"] == "a"


def test_it_stops_when_a_replacement_does_not_become_ready(
    cluster, controllers, schedule_as_installed, put_on, rebalance
):
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 4))
    for name, node in ("x", "a"), ("y", "a"):
        put_on(recreated(deployment(movable(gpu_pod(name)), 1)), node)
    cluster.create(gpu_pod("anchor", node="b"))
    cluster.refuse(gpu_pod("large", 4))

    with kubelet_paused(controllers):
        status, report = rebalance("--apply", "--timeout", "2s")

    assert (status, steps(report)) == (3, ["held", "evicted", "released", "stopped"])
    assert (len(moves(cluster)), holds(cluster)) == (1, {})


def test_the_hold_outlasts_the_timeout_while_the_victim_uses_its_grace_period(
    cluster, controllers, scattered, start_rebalance
):
    controllers.ends_pods = False
    process = start_rebalance("--timeout", "3s")
    wait_for_step(process, "Evicted")
    time.sleep(4)
    assert process.running() and list(holds(cluster)) == ["a"]

    (victim,) = moves(cluster)
    cluster.delete(gpu_pod(victim))

    assert (process.wait(), cluster.placements()["large"]) == (0, "a")


def kill_at(request, nth, proxy, start):
    """Start a process, and kill it while the proxy holds back its nth such request."""
    seen, arrived, killed = count(1), threading.Event(), threading.Event()

    def intercept(path):
        if request in path and "dryRun" not in path and next(seen) == nth:
            arrived.set()
            killed.wait()
            raise ConnectionAbortedError

    proxy.on_request = intercept
    process = start()
    try:
        process.wait_until(arrived.is_set, f"request {nth} for {request}")
    finally:
        process.kill()
        killed.set()


def test_killed_at_any_step_it_leaves_no_lasting_hold(
    cluster, controllers, control_plane, running, schedule_as_installed, put_on, start_rebalance
):
    """Pods stop first. It dies before the hold, an eviction, its Event, and a second eviction.

    The last time, nothing but the lapse of the hold lets the small pod in.
    """
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 8))
    cluster.create(gpu_pod("anchor", 5, node="b"))
    for name in "xyz":
        put_on(recreated(deployment(movable(gpu_pod(name)), 1)), "a")
    cluster.refuse(gpu_pod("large", 4))
    proxy = running(ApiProxy(control_plane))
    kubeconfig = through(proxy, control_plane)

    def specs():
        return [node["spec"] for node in cluster.api.get("/api/v1/nodes")["items"]]

    def start():
        return start_rebalance("--hold", "4s", "--cooldown", "0", kubeconfig=kubeconfig)

    before, originals = specs(), set(cluster.placements())

    for request, nth, evicted in [
        ("/nodes/a", 1, 0),
        ("/eviction", 1, 0),
        ("/events", 1, 1),
        ("/eviction", 2, 2),
    ]:
        kill_at(request, nth, proxy, start)
        assert specs() == before
        assert len(originals - running_names(cluster)) == evicted

    small = gpu_pod("small", spec={"nodeSelector": {"kubernetes.io/hostname": "a"}})
    assert "held for a short time" in cluster.refuse(small)
    assert cluster.wait_bound([small], timeout=15) == ["a"]
    assert start_rebalance("--hold", "3s").wait() == 0
    assert holds(cluster) == {}


def test_cut_off_from_the_api_server_it_stops(
    cluster, controllers, control_plane, running, scattered, start_rebalance
):
    proxy = running(FaultProxy(control_plane.port))
    kubeconfig = through(proxy, control_plane)

    with kubelet_paused(controllers):
        process = start_rebalance("--hold", "3s", kubeconfig=kubeconfig)
        wait_for_step(process, "Starting a replacement")
        proxy.refusing = True
        proxy.cut()
        assert process.wait() in (1, 3)

    assert "Evicted" not in process.output() and "Stopped:" in process.output()
    wait_until(lambda: len(names_of(cluster, scattered)) == 1, "the server to restore the pod")


def test_a_pod_whose_eviction_was_refused_is_tried_again(
    cluster, control_plane, scattered, start_rebalance
):
    """The account gets the right to evict only after the one pod that would help was refused."""
    roles = "/apis/rbac.authorization.k8s.io/v1"
    verbs = ["get", "list", "watch", "patch", "update"]
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}
    metadata = {"name": "rebalancer"}
    binding = {
        "metadata": metadata,
        "roleRef": {"kind": "ClusterRole", **metadata},
        "subjects": [{"kind": "ServiceAccount", "name": rbac.READER, "namespace": rbac.NAMESPACE}],
    }
    lease = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["create"]}
    cluster.api.post(f"{roles}/clusterroles", {"metadata": metadata, "rules": [rule, lease]})
    cluster.api.post(f"{roles}/clusterrolebindings", binding)
    try:
        flags = ("--watch", "--interval=1s", "--cooldown=2s", "-l", "kubernetes.io/hostname=a")
        process = start_rebalance(*flags, kubeconfig=control_plane.reader_kubeconfig)
        wait_for_step(process, "eviction?dryRun")
        rule["verbs"].append("create")
        cluster.api.patch(f"{roles}/clusterroles/rebalancer", {"rules": [rule]})
        wait_for_step(process, "Its replacement")
    finally:
        for kind in "clusterrolebindings", "clusterroles":
            cluster.api.delete(f"{roles}/{kind}/rebalancer")


def test_watching_without_apply_changes_nothing(cluster, scattered, start_rebalance):
    before = cluster.placements()
    process = start_rebalance("--watch", "--interval=1s", "-o", "json", apply=False)
    wait_for_step(process, "default/large")
    time.sleep(2.5)  # Two more rounds, with the same plan.
    assert cluster.placements() == before
    cluster.delete(gpu_pod("large", 4))
    wait_for_step(process, '"plans":[]')
    process.signal(signal.SIGTERM)

    assert process.wait() == 0
    assert [len(json.loads(line)["plans"]) for line in process.output().splitlines()] == [1, 0]
    assert holds(cluster) == moves(cluster) == {}
    with pytest.raises(ApiError):
        cluster.api.get(LEASE)


def test_a_signal_releases_the_hold(cluster, controllers, scattered, start_rebalance):
    controllers.ends_pods = False  # So the run cannot end first.
    process = start_rebalance()
    process.wait_until(lambda: holds(cluster), "a hold")
    process.signal(signal.SIGTERM)

    assert process.wait() == 3
    assert holds(cluster) == {}


def test_two_at_once_make_one_move(cluster, scattered, start_rebalance):
    processes = [start_rebalance() for _ in range(2)]

    assert [process.wait() for process in processes] == [0, 0]
    assert sum(process.output().count("Evicted") for process in processes) == 1
    assert cluster.placements()["large"]


def test_the_limit_for_an_hour_outlasts_a_run(cluster, scattered, put_on, rebalance):
    assert rebalance("--apply", "--max-moves-per-hour", "1")[0] == 0
    cluster.delete(gpu_pod("large"))
    cluster.create(gpu_node("c", 4))
    put_on(deployment(movable(gpu_pod("x")), 1), "a")
    cluster.create(gpu_pod("on-c", node="c"))
    cluster.refuse(gpu_pod("next", 4))

    status, report = rebalance("--apply", "--max-moves-per-hour", "1")

    assert (status, steps(report)) == (3, ["stopped"])
    assert "--max-moves-per-hour" in report["steps"][0]["text"]


def test_consolidation_empties_a_node_once_nothing_waits(cluster, scattered, rebalance):
    cluster.delete(gpu_pod("large"))
    cluster.refuse(hopeless := gpu_pod("hopeless", 16))
    assert rebalance("--apply", "--consolidate")[1]["steps"] == []
    cluster.delete(hopeless)
    assert rebalance("--apply")[1]["steps"] == []

    assert rebalance("--apply", "--consolidate")[0] == 0

    assert len(set(cluster.placements().values())) == 1
    assert list(moves(cluster).values()) == ["Evicted from a for consolidation"]


def test_under_churn_no_pod_bounces(
    cluster, controllers, schedule_as_installed, put_on, start_rebalance
):
    """Large pods keep asking for the node that the small ones were last moved to.

    Each of twelve turns stands for the five minutes that a pod waits by default.
    """
    schedule_as_installed(*(gpu_node(name, 4) for name in "abc"))
    services = [put_on(deployment(movable(gpu_pod(f"on-{n}")), 1), n) for n in "abc"]
    originals = set().union(*(names_of(cluster, service) for service in services))
    port = free_port()
    process = start_rebalance("--watch", "--interval", "1s", f"--metrics-listen=127.0.0.1:{port}")

    for turn, node in enumerate("abc" * 4):
        large = gpu_pod(f"large-{turn}", 4, spec={"nodeSelector": {"kubernetes.io/hostname": node}})
        cluster.create(large)
        with suppress(HarnessError):
            cluster.wait_bound([large], timeout=3)
        cluster.delete(large)
        remove(cluster, put_on(deployment(gpu_pod(f"short-{turn}"), 1), "c"))

    moved = moves(cluster)
    assert moved and set(moved) <= originals
    text = http_get(port, "/metrics").body.decode()
    assert f"\nslicewise_rebalance_moves_total {len(moved)}\n" in text
    families = set(re.findall(r"^# TYPE (slicewise_rebalance_\w+)", text, re.M))
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"slicewise_rebalance_\w+", manual)) == families
    (alert,) = [rule for rule in RULES if rule not in SERVER_RULES]
    assert set(re.findall(r"slicewise_\w+", alert["expr"])) <= families
    process.signal(signal.SIGTERM)
    assert process.wait() == 0
