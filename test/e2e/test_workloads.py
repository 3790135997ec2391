"""Deployments, StatefulSets and Jobs on tainted nodes in zones, through real controllers."""

import pytest
from ordinary import gpu_node, gpu_pod, six_nodes, zones_of

from harness import cpu_node, mig_single_node, node_of, pod, wait_until
from harness.controllers import (
    daemon_set,
    deployment,
    job,
    pods_of,
    roll,
    run,
    scale,
    settle,
    stateful_set,
)
from harness.lagging_proxy import LaggingProxy
from harness.nodes import ZONE, tainted

pytestmark = pytest.mark.usefixtures("controllers")

CLIQUE = "nvidia.com/gpu.clique"


def test_small_jobs_leave_tainted_nodes_whole_from_a_cold_start(cluster, schedule_on):
    agent = daemon_set(gpu_pod("agent", 0, cpu=8))
    schedule_on(*(gpu_node(name) for name in ["a1", "b1", "c1", "a2"]), agent)
    wait_until(lambda: sum(bool(node_of(each)) for each in pods_of(cluster, agent)) == 4, "daemons")

    assert len(set(run(cluster, job(gpu_pod("small"), 4)))) == 1
    assert all(run(cluster, job(gpu_pod("large", 8), 3)))


@pytest.mark.parametrize("kind", [deployment, stateful_set])
def test_a_service_gets_two_zones_and_no_more_nodes_than_that_takes(cluster, schedule_on, kind):
    schedule_on(*six_nodes(), gpu_pod("large", 8, node="a1"))

    first = run(cluster, kind(gpu_pod("chat"), 3))
    second = run(cluster, kind(gpu_pod("search"), 4))

    assert len(zones_of(first)) == len(zones_of(second)) == len({*first, *second}) == 2


def test_a_service_can_opt_out(cluster, schedule_on):
    schedule_on(*six_nodes())

    assert len(set(run(cluster, deployment(gpu_pod("chat", sharing_policy="pack"), 3)))) == 1


def test_a_service_without_gpus_gets_two_zones_where_kube_scheduler_gives_it_one(
    cluster, schedule_on
):
    # For kube-scheduler, the room in zone a outweighs its default spreading.
    nodes = [cpu_node(name, labels={ZONE: name[0]}) for name in ["a1", "a2", "a3", "b1"]]
    schedule_on(*nodes, pod("busy", cpu=56, memory="448Gi", node="b1"))

    for index in range(5):
        assert zones_of(run(cluster, deployment(pod(f"web-{index}", cpu="100m"), 2))) == {"a", "b"}


def states_since(cluster, version, app):
    """Yield the nodes of the app's bound pods that are not terminating, after each change."""
    path = "/api/v1/namespaces/default/pods"
    homes = {}
    for event in cluster.api.watch(path, version, 1):
        metadata, node = event["object"]["metadata"], node_of(event["object"])
        homes.pop(metadata["uid"], None)
        is_live = event["type"] != "DELETED" and "deletionTimestamp" not in metadata
        if node and is_live and metadata.get("labels", {}).get("app") == app:
            homes[metadata["uid"]] = node
        yield list(homes.values())


@pytest.mark.parametrize("replicas", [2, 3])
def test_no_moment_of_a_rolling_update_has_them_all_in_one_zone(cluster, schedule_on, replicas):
    # The other pod leaves a hole that would draw every new replica.
    schedule_on(*six_nodes(), gpu_pod("other", 3, node="a2"))
    version = cluster.api.get("/api/v1/pods")["metadata"]["resourceVersion"]
    chat = deployment(gpu_pod("chat"), replicas)

    run(cluster, chat)
    for _ in range(3):
        roll(cluster, chat)

    states = [nodes for nodes in states_since(cluster, version, "chat") if len(nodes) >= replicas]
    assert max(map(len, states)) == replicas + 1
    assert min(len(zones_of(nodes)) for nodes in states) == 2
    assert len({node for nodes in states for node in nodes}) == 2


def deletion_costs(cluster, workload):
    key = "controller.kubernetes.io/pod-deletion-cost"
    costs = (each["metadata"]["annotations"].get(key) for each in pods_of(cluster, workload))
    return sorted(cost for cost in costs if cost)


@pytest.mark.parametrize("gpus, replicas", [(1, 12), (2, 6), (8, 5)])
def test_scaling_down_leaves_two_zones(cluster, schedule_as_installed, gpus, replicas):
    schedule_as_installed(*six_nodes())
    chat = deployment(gpu_pod("chat", gpus), 2)
    run(cluster, chat)

    for _ in range(2):
        scale(cluster, chat, replicas)
        wait_until(lambda: deletion_costs(cluster, chat) == ["1", "1"], "deletion costs")
        assert len(zones_of(scale(cluster, chat, 2))) == 2


def test_a_deletion_cost_of_the_users_own_is_left_alone(cluster, schedule_as_installed):
    schedule_as_installed(*six_nodes())
    own, plain = deployment(gpu_pod("own"), 2), deployment(gpu_pod("plain"), 2)
    annotations = own["spec"]["template"]["metadata"]["annotations"]
    annotations["controller.kubernetes.io/pod-deletion-cost"] = "-5"

    run(cluster, own)
    run(cluster, plain)

    wait_until(lambda: deletion_costs(cluster, plain) == ["1", "1"], "deletion costs")
    assert deletion_costs(cluster, own) == ["-5", "-5"]


def test_a_rollout_without_surge_keeps_two_zones(cluster, schedule_as_installed):
    schedule_as_installed(*six_nodes(), gpu_pod("other", 3, node="a2"))
    version = cluster.api.get("/api/v1/pods")["metadata"]["resourceVersion"]
    chat = deployment(gpu_pod("chat"), 2)
    chat["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}

    run(cluster, chat)
    for _ in range(3):
        wait_until(lambda: deletion_costs(cluster, chat) == ["1", "1"], "deletion costs")
        roll(cluster, chat)

    pairs = [nodes for nodes in states_since(cluster, version, "chat") if len(nodes) == 2]
    assert {len(zones_of(nodes)) for nodes in pairs} == {2}


@pytest.mark.parametrize("kind", [deployment, stateful_set])
def test_a_drain_leaves_a_service_in_two_zones(cluster, control_plane, schedule_on, kind):
    schedule_on(*six_nodes())
    chat = kind(gpu_pod("chat"), 4)
    nodes = run(cluster, chat)

    for _ in range(2):
        drained = min(nodes, key=nodes.count)
        control_plane.kubectl("drain", drained)
        nodes = settle(cluster, chat)
        assert drained not in nodes and len(zones_of(nodes)) == 2


@pytest.fixture
def drain_unseen(cluster, control_plane, running, serve, start_scheduler, tmp_path):
    """Drain the node of a service's lone replica while our watch lags. Returns the zones left."""

    def drain(objects, replicas, confirm):
        cluster.create(*objects)
        proxy = running(LaggingProxy(control_plane.port))
        config = tmp_path / "slicewise.yaml"
        config.write_text(f"apiVersion: slicewise/v1\ntimeouts: {{confirm: {confirm}}}\n")
        kubeconfig = control_plane.kubeconfig_through(proxy.port)
        start_scheduler(serve("--kubeconfig", kubeconfig, "--config", config))
        chat = deployment(gpu_pod("chat"), replicas)
        nodes = sorted(run(cluster, chat), reverse=True)
        proxy.lag = 0.3
        control_plane.kubectl("drain", min(nodes, key=nodes.count))
        return zones_of(settle(cluster, chat))

    return drain


@pytest.mark.parametrize("confirm", ["1s", "0s"], ids=["within the wait", "beyond it"])
def test_so_does_a_drain_that_our_watch_shows_late(drain_unseen, confirm):
    assert len(drain_unseen(six_nodes(), 4, confirm)) > 1


def test_only_the_watch_can_tell_which_of_two_equal_zones_was_drained(drain_unseen):
    # The other pods leave holes in zone a that would draw the replacement.
    nodes = [gpu_node(name) for name in ["a1", "a2", "b1", "b2"]]
    others = [gpu_pod(f"on-{name}", 3, node=name) for name in ["a1", "a2"]]

    assert drain_unseen([*nodes, *others], 2, "1s") == {"a", "b"}


@pytest.mark.parametrize("key", [ZONE, CLIQUE])
def test_a_job_keeps_to_the_one_domain_that_can_hold_it(cluster, schedule_on, key):
    domains = "xyzxyzyy"
    schedule_on(*(gpu_node(f"a{n}", labels={key: name}) for n, name in enumerate(domains)))

    nodes = run(cluster, job(gpu_pod("train", 8), 4))

    assert [domains[int(node[1])] for node in nodes] == ["y"] * 4


def test_neither_an_image_nor_a_small_job_splits_a_large_one(cluster, schedule_on):
    cliques = "xxyyyyz"
    nodes = [gpu_node(f"a{n}", labels={CLIQUE: name}) for n, name in enumerate(cliques)]
    nodes[0]["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 9 * 10**9}]
    schedule_on(*nodes)
    small = job(gpu_pod("small", 8), 1)
    small["spec"]["template"]["spec"]["containers"][0]["image"] = "another"

    assert run(cluster, small) == ["a6"]
    assert sorted(run(cluster, job(gpu_pod("train", 8), 4))) == ["a2", "a3", "a4", "a5"]


def test_a_node_that_has_the_image_wins_among_equals(cluster, schedule_on):
    nodes = six_nodes()
    nodes[3]["status"]["images"] = [{"names": ["example:latest"], "sizeBytes": 9 * 10**9}]
    schedule_on(*nodes)

    assert run(cluster, job(gpu_pod("train", 8), 1)) == ["b2"]


def test_an_unmarked_pod_waits_for_two_cards_rather_than_take_two_slices(cluster, schedule_on):
    holder = gpu_pod("holder", 2, node="a1")
    schedule_on(gpu_node("a1", 2), tainted(mig_single_node("mig", 7)), holder)
    tuning = gpu_pod("tuning", 2)

    assert "slicewise: several MIG instances are not several GPUs" in cluster.refuse(tuning)
    cluster.delete(holder)
    assert cluster.wait_bound([tuning]) == ["a1"]
