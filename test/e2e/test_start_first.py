"""A replacement starts first, under the chart's account, and no service loses a ready pod."""

import time

import pytest

from harness import node_of, priority_class, wait_until
from harness.api import object_path
from harness.controllers import deployment, job, pods_of, run
from harness.mutator import Mutator
from harness.nodes import tainted, time_sliced_node
from harness.readiness import ReadyPods, is_ready, never_fewer_ready, set_ready
from harness.volumes import bound_claim, mounting
from ordinary import HOSTNAME, gpu_node, gpu_pod
from rebalancing import BUDGETS, GATED, REVISION, add_budget, holds, movable, moves, names_of
from rebalancing import nodes_of, probed, recreated, steps, wait_for_new_pod, wait_for_step
from rebalancing import wait_whole

pytestmark = pytest.mark.usefixtures("no_moves_remembered", "controllers")

SPOT = {"karpenter.sh/capacity-type": "spot"}
LARGE = gpu_pod("large", 4)


@pytest.fixture
def as_chart(control_plane, chart_account):
    return "--kubeconfig", control_plane.kubeconfig(chart_account)


@pytest.fixture
def apply(rebalance, as_chart):
    return lambda *flags: rebalance("--apply", *as_chart, *flags)


@pytest.fixture
def start(start_rebalance, as_chart):
    return lambda *flags: start_rebalance(*flags, kubeconfig=as_chart[1])


@pytest.fixture
def server(controllers, schedule_as_installed):
    """Only node a is large enough for LARGE."""
    return schedule_as_installed(gpu_node("a", 4), gpu_node("b", 3))


@pytest.fixture
def in_the_way(cluster, server, put_on):
    def run_on_a(workload):
        put_on(workload, "a")
        cluster.refuse(LARGE)
        return workload

    return run_on_a


def chat(replicas=1, **options):
    return deployment(probed(gpu_pod("chat", **options)), replicas)


def stop_reason(report):
    return report["steps"][-1]["text"]


def test_a_lone_replica_moves_though_its_budget_allows_no_disruption(cluster, in_the_way, apply):
    service = in_the_way(chat())
    add_budget(cluster, "chat", maxUnavailable=0)

    with never_fewer_ready(cluster.api):
        status, report = apply()

    assert status == 0
    assert steps(report) == ["held", "starting", "replaced", "evicted", "placed", "released"]
    assert list(map(node_of, [*wait_whole(cluster, service), cluster.get(LARGE)])) == ["b", "a"]


def test_two_replicas_move_in_turn_each_once_its_replacement_is_available(
    cluster, controllers, in_the_way, start
):
    """The room of the second is held while the first moves."""
    service = chat(2)
    service["spec"]["minReadySeconds"] = 2
    seen = names_of(cluster, in_the_way(service))
    add_budget(cluster, "chat", minAvailable=2)
    controllers.readies_pods = False

    with never_fewer_ready(cluster.api):
        process = start()
        for turn in 1, 2:
            replacement = wait_for_new_pod(cluster, service, seen)
            seen.add(replacement["metadata"]["name"])
            if turn == 1:
                assert "held for a short time" in cluster.refuse(gpu_pod("newcomer", 2))
                cluster.delete(gpu_pod("newcomer"))
            assert len(pods_of(cluster, service)) == 3
            ready_at = time.monotonic()
            set_ready(cluster.api, replacement)
            process.wait_until(lambda: len(moves(cluster)) == turn, "an eviction")
            assert time.monotonic() - ready_at >= 2
        assert process.wait() == 0

    assert (nodes_of(cluster, service), node_of(cluster.get(LARGE))) == (["b", "b"], "a")


def test_it_waits_as_long_as_the_probes_allow(cluster, controllers, in_the_way, start):
    service = chat()
    startup = {"httpGet": {"port": 8000}, "periodSeconds": 10, "failureThreshold": 30}
    service["spec"]["template"]["spec"]["containers"][0]["startupProbe"] = startup
    before = names_of(cluster, in_the_way(service))
    controllers.readies_pods = False

    with never_fewer_ready(cluster.api):
        process = start("--timeout", "4s")
        replacement = wait_for_new_pod(cluster, service, before)
        time.sleep(5)
        assert process.running() and not moves(cluster)
        set_ready(cluster.api, replacement)
        assert process.wait() == 0

    assert set(moves(cluster)) == before


def test_a_move_is_undone_whatever_goes_wrong_with_the_replacement(
    cluster, controllers, control_plane, running, in_the_way, apply
):
    """A webhook that is newer than the pod does it, and the account cannot ask that beforehand."""
    cluster.create(gpu_node("c", 3, SPOT))
    service = in_the_way(chat())
    before = names_of(cluster, service)
    webhook = running(Mutator(control_plane))

    for fields, is_ever_ready, timeout, words in [
        (None, True, "20s", "was refused"),
        (GATED, True, "1s", "got no node"),
        ({"nodeSelector": {"pool": "none"}}, True, "1s", "got no node"),
        ({"nodeSelector": SPOT}, True, "20s", "went to c in place of b"),
        ({"nodeName": "a"}, True, "20s", "so it has not moved"),
        ({}, False, "6s", "was not available within 6 s"),
    ]:
        webhook.rules["chat"], controllers.readies_pods = fields, is_ever_ready
        with never_fewer_ready(cluster.api):
            status, report = apply("--timeout", timeout)
            wait_whole(cluster, service)

        assert (status, steps(report).count("restored")) == (3, 1), report["steps"]
        assert words in stop_reason(report)
        assert (names_of(cluster, service), holds(cluster), moves(cluster)) == (before, {}, {})

    controllers.readies_pods = True
    assert (apply()[0], set(moves(cluster))) == (0, before)


def test_a_service_that_is_not_whole_keeps_its_healthy_replica(
    cluster, controllers, server, put_on, rebalance, apply
):
    service = put_on(chat(2), "a", "b")
    (sibling,) = [each for each in pods_of(cluster, service) if node_of(each) == "b"]
    cluster.create(gpu_node("c", 3))
    cluster.refuse(LARGE)

    def set_taints(node):
        """Plays the node lifecycle controller."""
        cluster.api.patch(object_path(node), {"spec": node["spec"]})

    def check_it_stays(change):
        assert len(rebalance()[1]["plans"]) == 1
        change()
        status, report = apply()
        assert (status, steps(report)) == (0, [])
        assert [each["reason"] for each in report["podsInTheWay"]] == ["not_available"]

    def begin_rollout():
        controllers.readies_pods = False
        spec = {"nodeSelector": {HOSTNAME: "c"}}
        cluster.api.patch(object_path(service), {"spec": {"template": {"spec": spec}}})

    check_it_stays(lambda: set_taints(tainted(gpu_node("b"), "node.kubernetes.io/unreachable")))
    set_taints(gpu_node("b"))
    check_it_stays(lambda: set_ready(cluster.api, sibling, False))
    set_ready(cluster.api, sibling)
    wait_whole(cluster, service)
    check_it_stays(begin_rollout)


def test_replicas_in_two_zones_are_not_put_on_one_spot_node(
    cluster, schedule_as_installed, put_on, apply
):
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 3, SPOT))
    service = put_on(deployment(movable(gpu_pod("chat")), 2), "a", "b")
    assert apply("--consolidate")[1]["steps"] == []
    cluster.refuse(LARGE)

    status, report = apply()

    assert (status, steps(report), nodes_of(cluster, service)) == (0, [], ["a", "b"])
    (victim,) = report["costlyPlans"][0]["nodes"][0]["disrupts"]
    assert victim["costs"] == ["spread", "spot"]


def test_two_of_a_workload_that_forbids_it_never_run(cluster, server, put_on, apply):
    """All four move in one plan, once they are marked. Each stops first."""
    cluster.create(gpu_node("c", 1), *bound_claim("for-one", "ReadWriteOnce"))
    names = "recreate", "no-surge", "one-writer", "by-hash"
    services = {name: deployment(probed(gpu_pod(name)), 1) for name in names}
    recreated(services["recreate"])
    services["no-surge"]["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": "0%"}}
    services["no-surge"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] = 1
    services["one-writer"]["spec"]["template"]["spec"].update(mounting("for-one"))
    pods = [pods_of(cluster, put_on(service, "a"))[0] for service in services.values()]
    selector = {REVISION: pods[-1]["metadata"]["labels"][REVISION]}
    spec = {"clusterIP": "None", "selector": selector}
    metadata = {"name": "canary", "namespace": "default"}
    canary = {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}
    cluster.create(canary)
    cluster.refuse(LARGE)
    ready_pods = ReadyPods(cluster.api)

    try:
        _, unmarked = apply("--max-moves", "4")
        for each in pods:
            path = object_path({"apiVersion": "v1", "kind": "Pod", **each})
            cluster.api.patch(path, movable({"metadata": {}}))
        status, report = apply("--max-moves", "4")
    finally:
        cluster.delete(canary)

    assert (steps(unmarked), len(unmarked["costlyPlans"])) == ([], 1)
    of_moves = [step for step in steps(report) if step in ("starting", "evicted", "replaced")]
    assert (status, of_moves) == (0, ["evicted", "replaced"] * 4)
    assert {loss.app: loss.ready_after for loss in ready_pods.losses()} == dict.fromkeys(names, 0)


def test_a_movable_job_s_room_is_held_against_a_newcomer(cluster, in_the_way, start):
    train = in_the_way(job(movable(gpu_pod("train", 3)), 1))

    process = start()
    wait_for_step(process, "Evicted")
    assert cluster.wait_bound([LARGE]) == ["a"]
    cluster.refuse(gpu_pod("small"))

    assert (process.wait(), nodes_of(cluster, train)) == (0, ["b"])


def test_after_one_pod_is_not_replaced_no_other_stops_first_until_it_is(
    cluster, control_plane, running, in_the_way, put_on, apply
):
    lost = in_the_way(recreated(deployment(movable(gpu_pod("lost")), 1)))
    (evicted,) = names_of(cluster, lost)
    running(Mutator(control_plane)).rules["lost"] = GATED
    status, report = apply("--timeout", "3s")
    assert (status, list(moves(cluster))) == (3, [evicted])
    assert "not replaced" in stop_reason(report)

    cluster.wait_bound([LARGE])
    cluster.create(gpu_node("c", 4), gpu_node("d", 4))
    stopping = put_on(recreated(deployment(movable(gpu_pod("stopping")), 1)), "c")
    starting = put_on(chat(), "d")
    for name in "second", "third":
        cluster.refuse(gpu_pod(name, 4))
    status, report = apply()
    assert (status, report["unreplaced"]) == (0, f"default/{evicted}")
    assert (nodes_of(cluster, stopping), nodes_of(cluster, starting)) == (["c"], ["b"])

    (gated,) = names_of(cluster, lost)
    cluster.api.patch(object_path(gpu_pod(gated)), {"spec": {"schedulingGates": None}})
    wait_whole(cluster, lost)
    status, report = apply()
    assert (status, report["unreplaced"], nodes_of(cluster, stopping)) == (0, None, ["b"])


@pytest.mark.parametrize("starts_first", [False, True])
def test_a_server_that_restarted_in_a_quiet_cluster_confirms_holds(
    cluster, server, put_on, apply, starts_first
):
    """No pod waits, so kube-scheduler has no cause to call the new server."""
    service = deployment(movable(gpu_pod("chat")), 1)
    put_on(service if starts_first else recreated(service), "a")
    cluster.create(gpu_pod("anchor", 2, node="b"))
    wait_until(lambda: "slicewise/scheduler-calls" in str(pods_of(cluster, service)), "a note")
    server.kill()
    server.start()

    status, report = apply("--consolidate")

    assert (status, nodes_of(cluster, service)) == (0, ["b"])
    assert ("starting" in steps(report)) == starts_first


def test_an_unmarked_server_leaves_part_of_a_card_for_a_whole_gpu_that_nobody_awaits(
    cluster, schedule_as_installed, put_on, apply
):
    schedule_as_installed(tainted(time_sliced_node("shared", 1, 4)))
    service = put_on(chat(), "shared")
    cluster.create(gpu_node("whole", 2), gpu_pod("anchor", node="whole"))
    cluster.refuse(pair := gpu_pod("pair", 2, accept="whole"))
    assert steps(apply()[1]) == []
    cluster.delete(pair)

    with never_fewer_ready(cluster.api):
        status, report = apply()

    assert (status, report["plans"][0]["kind"]) == (0, "whole_gpu")
    assert (nodes_of(cluster, service), holds(cluster)) == (["whole"], {})


def test_a_neighbour_of_lower_priority_is_preempted_as_kube_scheduler_would(
    cluster, schedule_as_installed, apply
):
    polite = {**priority_class("polite", 1000), "preemptionPolicy": "Never"}
    node = tainted(time_sliced_node("shared", 1, 4))
    schedule_as_installed(polite, priority_class("high", 1000), node)
    needs = {"accept": "time-sliced", "gpu_memory": "10Gi"}
    assert run(cluster, neighbour := deployment(gpu_pod("batch", **needs), 1)) == ["shared"]
    (victim,) = names_of(cluster, neighbour)

    def opt_out(value):
        annotations = {"karpenter.sh/do-not-disrupt": value}
        cluster.api.patch(object_path(gpu_pod(victim)), {"metadata": {"annotations": annotations}})

    cluster.refuse(patient := gpu_pod("patient", priority="polite", **needs))
    assert steps(apply()[1]) == []
    cluster.delete(patient)
    cluster.refuse(urgent := gpu_pod("urgent", priority="high", **needs))
    opt_out("true")
    assert steps(apply()[1]) == []
    opt_out(None)
    add_budget(cluster, "batch", minAvailable=1)
    assert steps(apply()[1]) == []
    assert is_ready(cluster.get(gpu_pod(victim)))
    cluster.api.delete(BUDGETS)

    status, report = apply()

    assert (status, report["plans"][0]["kind"], list(moves(cluster))) == (0, "preemption", [victim])
    assert node_of(cluster.get(urgent)) == "shared"
