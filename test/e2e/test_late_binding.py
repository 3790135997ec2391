"""A pod that binds late keeps its room all that time, and holds up no node but its own."""

import time

import pytest

from harness import Scheduler, node_of, priority_class, time_sliced_node, wait_until
from harness.monitoring import scrape, wait_for_metric
from harness.nodes import ZONE, tainted
from harness.volumes import Claim
from ordinary import gpu_node, gpu_pod, preferring

BEYOND_TIMEOUT = 4  # Seconds: past timeouts.reservation, and a wake that its end would bring.
GATE = "--feature-gates=NominatedNodeNameForExpectation=true"
BY_HAND = {"schedulerName": "other"}


def shared_nodes(count):
    return [
        tainted(time_sliced_node(f"n{n}", cards=1, replicas=5, labels={ZONE: "abc"[n % 3]}))
        for n in range(count)
    ]


def names(count):
    return [f"n{n}" for n in range(count)]


def offer(cluster, slicewise, manifest, nodes):
    """Play a kube-scheduler that chooses a node and does not bind. Returns the nodes that pass."""
    cluster.create(manifest)
    passing = slicewise.passing(cluster.get(manifest), nodes)
    if len(passing) > 1:
        slicewise.prioritize(cluster.get(manifest), passing)
    return passing


def used_by_node(slicewise):
    nodes = slicewise.get("/api/status").json()["nodes"]
    return {node["name"]: node["pools"][0]["used"] for node in nodes}


@pytest.fixture
def slicewise(cluster, control_plane, serve, tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\ntimeouts: {reservation: 1s}\n")
    return serve("--kubeconfig", control_plane.installed_kubeconfig(), "--config", config)


@pytest.fixture
def loner(cluster, slicewise, start_scheduler):
    """A pod that allows no neighbour, and waits for its volume on the only node."""
    cluster.create(*shared_nodes(1))
    start_scheduler(slicewise)
    claim = Claim(cluster)
    cluster.create(manifest := gpu_pod("loner", max_sharers=1, spec=claim.spec))
    claim.wait_selected()
    return manifest, claim


def test_the_room_is_held_until_the_pod_is_bound(cluster, loner):
    manifest, claim = loner
    assert "allows no more sharers" in cluster.refuse(gpu_pod("neighbour"))

    time.sleep(BEYOND_TIMEOUT)
    claim.provision()

    cluster.wait_bound([manifest])
    assert cluster.placements() == {"loner": "n0", "neighbour": None}


def test_the_room_is_given_up_when_the_binding_fails(cluster, loner):
    cluster.refuse(neighbour := gpu_pod("neighbour"))
    time.sleep(2)  # An earlier failure could be that of an earlier attempt.

    loner[1].give_up()

    assert cluster.wait_bound([neighbour], 15) == ["n0"]


def test_the_room_is_held_across_a_restart_against_any_priority(cluster, slicewise, loner):
    manifest, claim = loner
    cluster.wait_for([manifest], lambda seen: "slicewise/reserved-node" in str(seen))

    slicewise.kill()
    slicewise.start()

    cluster.create(priority_class("high", 1000))
    assert "allows no more sharers" in cluster.refuse(gpu_pod("neighbour"))
    assert "max-sharers" in cluster.refuse(gpu_pod("urgent", max_sharers=1, priority="high"))
    claim.provision()
    assert cluster.wait_bound([manifest]) == ["n0"]


def test_a_reservation_outlasts_a_restart_whatever_delays_the_pod(cluster, slicewise):
    """As for a pod that is behind many others in kube-scheduler's queue of bindings."""
    cluster.create(*shared_nodes(2))
    wait_until(lambda: len(slicewise.get("/api/status").json()["nodes"]) == 2, "the nodes")
    late = gpu_pod("late", max_sharers=1, spec=BY_HAND)
    assert offer(cluster, slicewise, late, names(2)) == ["n0"]
    cluster.wait_for([late], lambda seen: "slicewise/reserved-node" in str(seen))

    slicewise.kill()
    slicewise.start()

    assert slicewise.passing(gpu_pod("neighbour"), ["n0"]) == []
    assert slicewise.passing(gpu_pod("neighbour"), names(2)) == ["n1"]
    cluster.delete(late)
    wait_until(lambda: slicewise.passing(gpu_pod("neighbour"), ["n0"]), "its room")


def test_a_copy_of_a_pod_does_not_inherit_its_room(cluster, slicewise, loner):
    (seen,) = cluster.wait_for([loner[0]], lambda seen: "slicewise/reserved-node" in str(seen))
    copy = gpu_pod("copy", spec=BY_HAND)
    copy["metadata"]["annotations"] = seen["metadata"]["annotations"]
    cluster.delete(loner[0])
    cluster.create(copy)

    slicewise.kill()
    slicewise.start()

    assert cluster.place(gpu_pod("neighbour")) == "n0"


def test_pods_that_wait_for_volumes_hold_up_only_their_own_nodes(cluster, schedule_as_installed):
    slicewise = schedule_as_installed(*shared_nodes(50))
    claims = [Claim(cluster) for _ in range(20)]
    limited = [gpu_pod(f"limited-{n}", max_sharers=2, gpu_memory="4Gi") for n in range(20)]
    for index, claim in enumerate(claims):
        cluster.create(gpu_pod(f"slow-{index}", spec=claim.spec), limited[index])

    nodes = cluster.wait_bound(limited, 10)

    selected = [claim.wait_selected() for claim in claims]
    assert max((nodes + selected).count(node) for node in nodes) <= 2
    assert all(log.get("reserved") for log in slicewise.logs("filter"))


def test_the_members_of_a_gang_do_not_refuse_each_other(cluster, slicewise):
    cluster.create(*shared_nodes(6))
    wait_until(lambda: len(slicewise.get("/api/status").json()["nodes"]) == 6, "the nodes")
    group = {"scheduling.x-k8s.io/pod-group": "train"}
    members = [gpu_pod(f"m{n}", max_sharers=1, labels=group, spec=BY_HAND) for n in range(6)]

    passing = [offer(cluster, slicewise, member, names(6)) for member in members]

    assert sorted(passing) == [[name] for name in names(6)]


def test_a_pod_that_binds_late_for_no_visible_reason_holds_up_one_node(cluster, start_slicewise):
    cluster.create(*shared_nodes(2))
    slicewise = start_slicewise()
    assert offer(cluster, slicewise, gpu_pod("first", spec=BY_HAND), names(2)) == ["n0"]

    assert slicewise.passing(gpu_pod("loner", max_sharers=1), names(2)) == ["n1"]


def test_a_late_call_does_not_bring_back_a_deleted_pod(cluster, start_slicewise):
    cluster.create(*shared_nodes(1), gone := gpu_pod("gone", max_sharers=1, spec=BY_HAND))
    as_offered = cluster.get(gone)
    slicewise = start_slicewise()
    cluster.delete(gone)
    wait_until(lambda: not slicewise.get("/api/status").json()["waiting"], "the deletion")

    slicewise.passing(as_offered, ["n0"])

    assert slicewise.get("/api/status").json()["waiting"] == []
    assert slicewise.passing(gpu_pod("neighbour"), ["n0"]) == ["n0"]


def test_a_nomination_settles_a_guess(cluster, start_slicewise):
    cluster.create(*shared_nodes(3))
    slicewise = start_slicewise()
    offer(cluster, slicewise, gpu_pod("late", spec=BY_HAND), names(3))

    nomination = {"status": {"nominatedNodeName": "n2"}}
    cluster.api.patch("/api/v1/namespaces/default/pods/late/status", nomination)
    wait_until(lambda: used_by_node(slicewise) == {"n0": 0, "n1": 0, "n2": 1}, "the nomination")

    urgent = gpu_pod("urgent", max_sharers=1, spec={"priority": 1000})
    assert slicewise.passing(urgent, ["n2"]) == []
    assert slicewise.passing(urgent, ["n0"]) == ["n0"]


def test_the_nomination_of_kube_scheduler_corrects_a_wrong_guess(
    cluster, control_plane, start_slicewise, running, tmp_path
):
    """At weight 1, a preference in kube-scheduler's own config outweighs our packing."""
    cluster.create(gpu_node("a1"), gpu_node("b1"), gpu_pod("old", node="a1"))
    slicewise = start_slicewise()
    scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
    scheduler.config["extenders"][0]["weight"] = 1
    added = {"addedAffinity": preferring(ZONE, "b", 1)["affinity"]["nodeAffinity"]}
    scheduler.config["profiles"][0]["pluginConfig"].append({"name": "NodeAffinity", "args": added})
    scheduler.flags.append(GATE)
    running(scheduler)
    claim = Claim(cluster)
    cluster.create(late := gpu_pod("late", spec=claim.spec))
    assert claim.wait_selected() == "b1"
    assert slicewise.wait_for_log("prioritize", pod="default/late")["reserved"] == "a1"

    wait_until(lambda: used_by_node(slicewise) == {"a1": 1, "b1": 1}, "the reservation to move")
    assert node_of(cluster.get(late)) is None


@pytest.mark.parametrize("namespace", ["default", "a/b"])
def test_a_pod_that_does_not_exist_holds_nothing_for_long(
    cluster, schedule_as_installed, namespace
):
    slicewise = schedule_as_installed(*shared_nodes(1))
    made_up = gpu_pod("made-up", max_sharers=1, namespace=namespace)
    assert slicewise.passing(made_up, names(1)) == ["n0"]

    cluster.create(real := gpu_pod("real"))

    assert cluster.wait_bound([real], 10)
    wait_for_metric(slicewise, "pods_in_flight", 0)
    assert scrape(slicewise)['reservations_total{outcome="expired"}'] == 1
