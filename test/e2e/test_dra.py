"""Pods that claim GPUs through DRA, on a real control plane, beside a device plugin's nodes."""

import json
from collections import Counter
from contextlib import ExitStack

import pytest

from harness import (
    Cluster,
    ControlPlane,
    Scheduler,
    Slicewise,
    dra,
    node_of,
    run_slicewise,
    wait_until,
)
from harness.controllers import ControllerManager, deployment, run
from harness.dra import cards, claim, claiming, request, resource_slice, template
from harness.kubelet import Kubelet
from harness.monitoring import wait_for_metric
from ordinary import gpu_node, gpu_pod

GATES = "DRAPartitionableDevices DRAConsumableCapacity DRADeviceTaints DRAExtendedResource".split()
TAINT_RULES = "--runtime-config=resource.k8s.io/v1alpha3=true"  # kube-scheduler waits for them.
ONE, FOUR = template("one", request(1)), template("four", request(4))


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dra")
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(directory, [TAINT_RULES], feature_gates=GATES))
        stack.enter_context(ControllerManager(directory, plane))
        stack.enter_context(Kubelet(plane.api))
        yield plane


@pytest.fixture
def cluster(plane):
    cluster = Cluster(plane.api)
    cluster.delete_workloads()
    cluster.reset()
    plane.api.delete(f"/apis/{dra.GROUP}/v1alpha3/devicetaintrules")
    return cluster


@pytest.fixture
def start(cluster, plane, running, tmp_path):
    def start_on(*objects, extended_resource=None, with_slicewise=True):
        cluster.create(*objects, *dra.device_classes(extended_resource), ONE, FOUR)
        slicewise = running(Slicewise(tmp_path, "--kubeconfig", plane.installed_kubeconfig()))
        running(Scheduler(tmp_path, plane, slicewise.url if with_slicewise else None))
        return slicewise

    return start_on


@pytest.fixture
def command(plane):
    def run_it(*arguments):
        done = run_slicewise(*arguments, "--kubeconfig", plane.admin_kubeconfig, "-o", "json")
        return json.loads(done.stdout)

    return run_it


def bare_node(name):
    node = gpu_node(name, 0)
    labels = node["metadata"]["labels"]
    kept = {key: value for key, value in labels.items() if not key.startswith("nvidia.com/")}
    node["metadata"]["labels"] = {**kept, **dra.NODE_LABELS}
    for amounts in node["status"]["capacity"], node["status"]["allocatable"]:
        amounts.pop("nvidia.com/gpu", None)
    return node


def dra_nodes(*names, count=4):
    return [each for n in names for each in (bare_node(n), resource_slice(n, cards(n, count)))]


def claimer(name, source, **options):
    return claiming(gpu_pod(name, 0, **options), source)


def allocations(cluster):
    """Map each node's allocated devices to the pods that they are reserved for."""
    found = {}
    for each in cluster.api.get("/apis/resource.k8s.io/v1/resourceclaims")["items"]:
        status = each["status"]
        for result in status.get("allocation", {}).get("devices", {}).get("results", []):
            users = [f"default/{user['name']}" for user in status["reservedFor"]]
            found.setdefault((result["pool"], result["device"]), []).extend(users)
    return {device: sorted(users) for device, users in found.items()}


def holders(command, *nodes):
    return {
        (node, device["name"]): sorted(device["holders"])
        for node in nodes
        for device in command("status", node)["nodes"][0]["devices"]
        if device["holders"]
    }


@pytest.mark.parametrize("with_slicewise", [False, True], ids=["stock", "slicewise"])
def test_small_claims_leave_room_for_large_ones(cluster, start, command, with_slicewise):
    names = [f"{zone}{number}" for zone in "abc" for number in "12"] + ["a3"]
    slicewise = start(*dra_nodes(*names), gpu_node("c-plugin", 4), with_slicewise=with_slicewise)

    small = cluster.place_all([claimer(f"small-{index}", ONE) for index in range(11)])
    large = [claimer(f"large-{index}", FOUR) for index in range(4)]
    cluster.create(*large)
    waiting = [each for each in cluster.wait_decided(large) if not node_of(each)]

    assert cluster.place(gpu_pod("plain")) == "c-plugin"
    if with_slicewise:
        assert (sorted(Counter(small).values()), waiting) == ([3, 4, 4], [])
        wait_for_metric(slicewise, 'gpus_used{mode="whole"}', 11 + 16 + 1)
    else:
        assert waiting
    assert holders(command, *names) == allocations(cluster)


def test_the_first_choice_wins(cluster, start):
    small = [bare_node("a"), resource_slice("a", cards("a", 4, "NVIDIA A100-SXM4-40GB", "40Gi"))]
    hopper = f"device.attributes['{dra.DRIVER}'].architecture == 'Hopper'"
    either = template("either", dra.first_available(request(1, hopper), request(1)))
    start(*small, *dra_nodes("b", count=2), either)

    assert [cluster.place(claimer(f"p{index}", either)) for index in range(3)] == list("bba")


def test_partitions_fill_one_card_before_the_next(cluster, start, command):
    part = template("part", dra.mig_request("2g.20gb"))
    start(*(each for n in "ab" for each in (bare_node(n), dra.dynamic_mig_slice(n, 1))), part)

    (node,) = set(cluster.place_all([claimer(f"p{index}", part) for index in range(3)]))

    assert holders(command, "a", "b") == allocations(cluster)
    assert cluster.place(claimer("whole", ONE)) != node
    assert command("status")["summary"]["cards"] == 2


def test_consumable_shares_spread_and_keep_their_limits(cluster, start, command):
    def shared(name):
        return bare_node(name), resource_slice(name, [dra.shareable(cards(name, 1)[0], 4)])

    start(*shared("a"), *shared("b"))

    placed = [cluster.place(claimer(f"p{index}", ONE, max_sharers=2)) for index in range(4)]

    assert Counter(placed) == {"a": 2, "b": 2}
    assert "slicewise: " in cluster.refuse(claimer("fifth", ONE))
    assert holders(command, "a", "b") == allocations(cluster)


def test_the_annotations_hold_for_a_shared_claim(cluster, start, command):
    shared = claim("shared", request(1), config=dra.sharing("TimeSlicing"))
    start(*dra_nodes("a", "b"), shared)

    first, second = (cluster.place(claimer(name, shared, max_sharers=2)) for name in "xy")

    assert first == second
    assert "allows no more sharers" in cluster.refuse(claimer("third", shared))
    assert "does not accept time-sliced" in cluster.refuse(claimer("own", shared, accept="whole"))
    assert command("status")["summary"]["used"] == 1


def test_plain_requests_that_dra_serves_pack_and_count_once(cluster, start, command):
    start(*dra_nodes("a", "b"), extended_resource="nvidia.com/gpu")

    placed = [cluster.place(gpu_pod(f"p{index}")) for index in range(2)]
    placed.append(cluster.place(claimer("claims", ONE)))

    assert len(set(placed)) == 1
    assert command("status")["summary"]["used"] == 3
    assert holders(command, "a", "b") == allocations(cluster)


def test_slices_that_change_are_followed(cluster, start):
    slicewise = start(*dra_nodes("a"))
    newer = cards("a", 3)
    newer[0]["taints"] = [{"key": "xid", "effect": "NoSchedule"}]

    cluster.create(listed := resource_slice("a", newer, generation=2, suffix="-new"))
    wait_for_metric(slicewise, 'gpus_free{mode="whole"}', 2)
    cluster.delete(listed)
    wait_for_metric(slicewise, 'gpus_free{mode="whole"}', 4)


@pytest.mark.parametrize(
    "selector, free",
    [
        ({"driver": dra.DRIVER, "pool": "a", "device": "gpu-1"}, 3),
        ({"device": "gpu-0"}, 2),
        ({"deviceClassName": dra.GPU_CLASS, "pool": "b"}, 2),
        ({"deviceClassName": dra.MIG_CLASS}, 4),
        ({}, 0),
    ],
)
def test_a_taint_rule_takes_the_devices_that_kube_scheduler_avoids(cluster, start, selector, free):
    slicewise = start(*dra_nodes("a", "b", count=2), rule := dra.taint_rule("xid", selector))

    cluster.place_all([claimer(f"fits-{number}", ONE) for number in range(free)])
    assert "cannot allocate" in cluster.refuse(late := claimer("late", ONE))
    wait_for_metric(slicewise, 'gpus_free{mode="whole"}', 0)

    cluster.delete(late, rule)
    wait_for_metric(slicewise, 'gpus_free{mode="whole"}', 4 - free)


MISSPELT = f"device.attributes['{dra.DRIVER}'].productname == '{dra.H100}'"


@pytest.mark.parametrize(
    "source, exists, cause, said",
    [
        (template("typo", request(1, MISSPELT)), True, "failing_selector", "no such key"),
        (template("typo", request(1, device_class="gpu")), True, "missing_claim", "does not exist"),
        (template("typo", request(1)), False, "missing_claim", "Pending"),
        (claim("typo", request(1)), False, "missing_claim", "Pending"),
    ],
    ids=["attribute", "class", "template", "claim"],
)
def test_explain_foresees_a_claim_that_kube_scheduler_gives_up_on(
    cluster, start, command, tmp_path, source, exists, cause, said
):
    """Of a claim or template that is missing, kube-scheduler says nothing."""
    start(*dra_nodes("a"), *([source] if exists else []))
    manifest = tmp_path / "pod.json"
    manifest.write_text(json.dumps(doomed := claimer("doomed", source)))

    (foreseen,) = command("explain", "-f", manifest)["items"]
    cluster.create(doomed)
    cluster.place(claimer("later", ONE))
    wait_until(lambda: said in str(cluster.get(doomed)["status"]), "kube-scheduler's reason")

    assert not node_of(cluster.get(doomed))
    assert foreseen["cause"] == command("explain", "default/doomed")["cause"] == cause


def test_rebalance_moves_a_pod_that_claims(cluster, start, command):
    start(*dra_nodes("a", "b"))
    assert sorted(run(cluster, deployment(claimer("chat", ONE), 2))) == ["a", "b"]
    cluster.create(*dra_nodes("c", count=3))
    cluster.create(large := claimer("large", FOUR))
    wait_until(lambda: "cannot allocate" in str(cluster.get(large)["status"]), "a refusal")

    report = command("rebalance", "--apply", "--min-wait", "0")

    assert [step["step"] for step in report["steps"]].count("evicted") == 1
    assert node_of(cluster.get(large))


def test_an_older_version_of_the_api_is_found(running, serve, tmp_path):
    versions = "--runtime-config=resource.k8s.io/v1=false,resource.k8s.io/v1beta2=true"
    plane = running(ControlPlane(tmp_path, [versions]))
    node, listed = dra_nodes("a")
    Cluster(plane.api).create(node, {**listed, "apiVersion": "resource.k8s.io/v1beta2"})

    slicewise = serve("--kubeconfig", plane.installed_kubeconfig())

    wait_for_metric(slicewise, 'gpus_free{mode="whole"}', 4)
    assert slicewise.logs(level="warn") == []
