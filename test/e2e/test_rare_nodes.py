"""A pod that needs a rare kind of node does not wait because kube-scheduler samples the nodes."""

from contextlib import ExitStack

import pytest
import yaml

from harness import (
    Cluster,
    ControlPlane,
    Scheduler,
    Slicewise,
    node_of,
    priority_class,
    run_slicewise,
    time_sliced_node,
    wait_until,
)
from harness.nodes import ZONE, tainted
from harness.volumes import Claim
from ordinary import HOSTNAME, gpu_node, gpu_pod

PROMISE = 15  # Seconds.
RARE = ["a-rare", "b-rare", "c-rare"]
DISK = {"ephemeral-storage": 2**40}  # The rare nodes have none.


@pytest.fixture(scope="module")
def large_cluster(tmp_path_factory):
    """1,103 nodes, sampled as 10,000 would be: 100 at a time."""
    directory = tmp_path_factory.mktemp("rare")
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(directory))
        cluster = Cluster(plane.api)
        cluster.create(priority_class("high", 1000), *(gpu_node(name, 2) for name in RARE))
        for index in range(1100):
            zone = {ZONE: "abc"[index % 3]}
            node = time_sliced_node(f"n{index}", cards=1, replicas=5, labels=zone, resources=DISK)
            cluster.create(tainted(node))
        slicewise = Slicewise(directory, "--kubeconfig", plane.installed_kubeconfig())
        scheduler = Scheduler(directory, plane, stack.enter_context(slicewise).url)
        printed = yaml.safe_load(run_slicewise("scheduler-config", "--nodes", "10000").stdout)
        scheduler.config["percentageOfNodesToScore"] = printed["percentageOfNodesToScore"]
        stack.enter_context(scheduler)
        yield cluster


@pytest.fixture
def cluster(large_cluster):
    large_cluster.api.delete("/api/v1/namespaces/default/pods")
    return large_cluster


def whole(name, **options):
    return gpu_pod(name, accept="whole", **options)


def running_on(*nodes):
    return [gpu_pod(f"old-{node}", 2, node=node) for node in nodes]


def test_each_pod_finds_a_rare_node(cluster):
    for index in range(6):
        assert cluster.place_all([whole(f"train-{index}")], PROMISE)[0] in RARE


def test_a_burst_fills_the_rare_nodes_and_the_rest_follows_when_one_frees_up(cluster):
    cluster.create(*running_on(RARE[0]))
    pods = [whole(f"train-{index}") for index in range(4)]
    assert sorted(cluster.place_all(pods, PROMISE)) == sorted(RARE[1:] * 2)
    cluster.refuse(last := whole("last"))

    cluster.delete(*running_on(RARE[0]))

    assert cluster.wait_bound([last], PROMISE) == RARE[:1]


def test_a_rule_that_slicewise_does_not_read_leads_to_the_next_node(cluster):
    term = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": HOSTNAME}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    pods = [whole(f"train-{n}", labels={"app": "a"}, spec={"affinity": apart}) for n in range(3)]

    assert sorted(cluster.place_all([each], PROMISE)[0] for each in pods) == RARE


def test_nobody_is_preempted_while_a_node_outside_the_sample_has_room(cluster):
    cluster.create(*running_on(*RARE[:2]))

    for index in range(8):
        urgent = whole(f"urgent-{index}", priority="high")
        assert cluster.place_all([urgent], PROMISE) == RARE[2:]
        cluster.delete(urgent)

    assert len(cluster.placements()) == 2


def test_a_pod_preempts_on_a_node_outside_the_sample(cluster):
    cluster.create(*running_on(*RARE))

    assert cluster.place_all([whole("urgent", priority="high")], PROMISE)[0] in RARE
    assert len(cluster.placements()) == 3


def needing_disk(manifest):
    manifest["spec"]["containers"][0]["resources"]["requests"]["ephemeral-storage"] = "100Gi"
    return manifest


def test_another_kind_of_machine_is_tried_after_a_failure(cluster):
    small = [gpu_node(f"a-small-{index}", 1) for index in range(20)]
    cluster.create(*small, large := gpu_node("c-large", 8, resources=DISK))
    try:
        pods = [needing_disk(whole(f"train-{index}")) for index in range(4)]
        assert set(cluster.place_all(pods, PROMISE)) == {"c-large"}
    finally:
        cluster.delete(*small, large)


def test_a_nomination_that_fails_is_withdrawn(cluster):
    """kube-scheduler would not clear it, as this pod may not preempt."""
    cluster.create({**priority_class("polite", 100), "preemptionPolicy": "Never"})
    cluster.create(*running_on(*RARE[1:]))
    # No rare node can have this volume, but slicewise does not read a claim that is unbound.
    claim = Claim(cluster, ("nvidia.com/gpu.sharing-strategy", "time-slicing"))
    cluster.create(misfit := whole("misfit", priority="polite", spec=claim.spec))
    wait_until(lambda: "wake.slicewise/at" in str(cluster.get(misfit)), "a nomination")

    assert cluster.place_all([gpu_pod("pair", 2, accept="whole")], PROMISE) == RARE[:1]
    assert node_of(cluster.get(misfit)) is None
