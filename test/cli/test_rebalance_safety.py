"""Which pods `rebalance` calls safe to move, what would allow the others, and preemption."""

import json

import pytest

from common.advice import advise
from common.dumps import dump
from harness import pod, run_slicewise
from harness.nodes import ZONE, time_sliced_node, whole_node
from harness.volumes import bound_claim, mounting

from .test_rebalance import moves_of, report_of, running, text_of, waiting

SPOT = {"karpenter.sh/capacity-type": "spot"}
LARGE = waiting("large", 4)


def node(name, gpus=3, zone=None, **labels):
    return whole_node(name, gpus, labels={ZONE: zone or name, **labels})


def replica(on, app="chat", movable=None, has_probe=True, **options):
    labels = {"app": app, "pod-template-hash": "5d8f"}
    manifest = running(
        f"{app}-{on}", 1, on, movable, workload=f"{app}-5d8f", labels=labels, **options
    )
    if has_probe:
        manifest["spec"]["containers"][0]["readinessProbe"] = {"httpGet": {"port": 8000}}
    return manifest


def deployment(**spec):
    metadata = {"name": "chat", "namespace": "default"}
    return {"kind": "Deployment", "metadata": metadata, "spec": spec}


def verdict(*objects):
    """On the pod of node a, which LARGE needs."""
    report = report_of([node("a", 4), *objects, LARGE])
    plans = report["plans"] + report["costlyPlans"]
    (found,) = plans[0]["nodes"][0]["disrupts"] if plans else report["podsInTheWay"]
    assert bool(report["plans"]) == (found.get("costs") == []) == (found["remedy"] is None)
    return found


@pytest.mark.parametrize(
    "others, costs",
    [
        ([node("b")], ["spread"]),
        ([node("b", 1), node("c", zone="b")], ["spread"]),
        ([node("b", **SPOT)], ["spread", "spot"]),
        ([node("b", 1, **SPOT), node("c", **SPOT)], ["spot"]),
        ([node("b", 1), node("c", **SPOT)], []),
        ([node("b"), node("c")], []),
    ],
)
@pytest.mark.parametrize("movable", [None, "true"])
def test_a_move_that_exposes_a_service_is_costly_even_if_marked(others, costs, movable):
    assert verdict(*others, *(replica(on, movable=movable) for on in "ab"))["costs"] == costs


def test_a_service_that_asks_to_be_packed_may_be():
    assert verdict(node("b"), *(replica(on, sharing_policy="pack") for on in "ab"))["costs"] == []


def test_a_lone_server_passes_over_a_spot_node_that_it_would_fill():
    found = verdict(node("b", 1, **SPOT), node("c"), replica("a"))
    assert (found["node"], found["costs"]) == ("c", [])


def test_consolidation_leaves_a_service_spread():
    objects = [node("a", 4), node("b", 4), replica("a")]

    assert moves_of([*objects, replica("b")], "--consolidate") == []
    assert moves_of([*objects, replica("b", "other")], "--consolidate") == [["chat-a"]]


@pytest.mark.parametrize("cache_on, costs", [("a", ["preference"]), ("b", []), ("cpu", [])])
def test_only_a_preference_that_holds_now_can_be_broken(cache_on, costs):
    term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": ZONE}
    preferred = [{"weight": 1, "podAffinityTerm": term}]
    affinity = {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    cache = pod("cache", node=cache_on, labels={"app": "cache"})

    found = verdict(node("b"), node("cpu", 0), cache, replica("a", spec={"affinity": affinity}))

    assert found["costs"] == costs


@pytest.mark.parametrize(
    "read_only, costs", [([True], []), ([False], ["local_data"]), ([True, False], ["local_data"])]
)
def test_a_volume_that_is_only_mounted_read_only_is_no_local_data(read_only, costs):
    server = replica("a", spec={"volumes": [{"name": "models", "hostPath": {"path": "/models"}}]})
    server["spec"]["containers"][0]["volumeMounts"] = [
        {"name": "models", "mountPath": f"/{n}", "readOnly": is_so}
        for n, is_so in enumerate(read_only)
    ]

    found = verdict(node("b"), server)

    assert found["costs"] == costs
    assert not costs or "read-only" in found["remedy"]


BY_HASH = {
    "kind": "Service",
    "metadata": {"name": "canary", "namespace": "default"},
    "spec": {"selector": {"pod-template-hash": "5d8f"}},
}


@pytest.mark.parametrize(
    "objects, remedy",
    [
        ([replica("a"), deployment(strategy={"type": "Recreate"})], "RollingUpdate"),
        ([replica("a"), deployment(strategy={"rollingUpdate": {"maxSurge": 0}})], "maxSurge of 1"),
        ([replica("a", spec=mounting("v")), *bound_claim("v", "ReadWriteOnce")], "ReadWriteMany"),
        ([replica("a"), BY_HASH], "no Service select it"),
    ],
)
def test_a_replica_that_must_stop_first_is_told_why(objects, remedy):
    found = verdict(node("b"), *objects)

    assert (found["startsFirst"], found["costs"]) == (False, ["outage"])
    assert remedy in found["remedy"]
    assert remedy in " ".join(text_of([node("a", 4), node("b"), *objects, LARGE]).split())


@pytest.mark.parametrize(
    "objects",
    [
        [replica("a"), deployment(strategy={"rollingUpdate": {"maxSurge": "1%"}})],
        [replica("a", spec=mounting("v")), *bound_claim("v", "ReadWriteMany")],
        [replica("a"), {**BY_HASH, "spec": {"selector": {"app": "chat"}}}],
        [replica("a"), {**BY_HASH, "metadata": {"name": "canary", "namespace": "other"}}],
    ],
)
def test_following_each_remedy_makes_the_move_safe(objects):
    found = verdict(node("b"), *objects)
    assert (found["startsFirst"], found["costs"]) == (True, [])


def test_a_lone_replica_needs_a_probe():
    found = verdict(node("b"), replica("a", has_probe=False))
    assert "readiness or startup probe" in found["remedy"]


@pytest.mark.parametrize(
    "spec, group, is_gang",
    [
        ({"workloadRef": {"name": "train", "podGroup": "workers"}}, None, True),
        ({"schedulingGroup": {"podGroupName": "workers"}}, None, True),
        ({}, "workers", True),
        ({}, "podgroup-0b1c", False),  # Volcano makes one up for each lone pod.
    ],
)
def test_a_member_of_a_native_gang_stays(spec, group, is_gang):
    member = replica("a", movable="true", spec=spec)
    if group:
        member["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = group

    report = report_of([node("a", 4), node("b"), member, LARGE])

    assert (len(report["plans"]), report["costlyPlans"]) == (0 if is_gang else 1, [])
    assert [each["reason"] for each in report["podsInTheWay"]] == ["gang"] * is_gang


def sharer(name, memory, priority, **options):
    needs = {"accept": "time-sliced", "gpu_memory": memory}
    return running(name, 1, "card", None, spec={"priority": priority}, **needs, **options)


def crowded(*neighbours, **spec):
    """The card has 15 GiB."""
    spec = {"priority": 100, **spec}
    urgent = waiting("urgent", 1, accept="time-sliced", gpu_memory="8Gi", spec=spec)
    return [time_sliced_node("card", 1, 4), *neighbours, urgent]


def explanation(objects):
    done = run_slicewise("explain", "default/urgent", "--snapshot", "-", stdin=dump(*objects))
    return " ".join(done.stdout.split())


@pytest.mark.parametrize(
    "neighbours, victims",
    [
        ([sharer("low", "10Gi", -10)], [["low"]]),
        ([sharer("equal", "10Gi", 100)], []),
        ([sharer("low", "5Gi", -10), sharer("middle", "5Gi", 50)], [["low"]]),
        ([sharer("tiny", "1Gi", -10), sharer("middle", "10Gi", 50)], [["middle"]]),
        ([sharer("tiny", "1Gi", -10), sharer("high", "10Gi", 200)], []),
    ],
)
def test_preemption_takes_the_fewest_neighbours_of_the_lowest_priority(neighbours, victims):
    assert moves_of(crowded(*neighbours)) == victims


def test_a_pod_that_wants_the_card_to_itself_preempts_every_neighbour():
    *objects, urgent = crowded(sharer("x", "1Gi", -10), sharer("y", "1Gi", -10))
    urgent["metadata"]["annotations"]["slicewise/max-sharers"] = "1"

    assert moves_of([*objects, urgent]) == [["x", "y"]]


@pytest.mark.parametrize("allowed, victims", [(1, []), (2, [["x", "y"]])])
def test_preempted_pods_share_their_budget(allowed, victims):
    budget = {
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "all", "namespace": "default", "generation": 1},
        "spec": {"selector": {}},
        "status": {"disruptionsAllowed": allowed, "observedGeneration": 1},
    }
    *objects, urgent = crowded(sharer("x", "7Gi", -10), sharer("y", "7Gi", -10))
    urgent["metadata"]["annotations"]["slicewise/gpu-memory"] = "12Gi"

    assert moves_of([*objects, urgent, budget]) == victims


def test_explain_and_advise_name_the_neighbour_in_place_of_a_smaller_need():
    objects = crowded(sharer("low", "10Gi", -10))

    text = explanation(objects)
    advice = json.loads(advise("--snapshot", "-", "-o", "json", stdin=dump(*objects)))
    (proposal,) = advice["proposals"]

    assert "rebalance --apply to preempt default/low" in text and text.count("it fits card") == 1
    assert [each["name"] for each in proposal["disrupts"]] == ["low"]
    assert [each["name"] for each in proposal["serves"]] == ["urgent"]


def test_nothing_preempts_for_a_pod_that_never_does_or_against_an_opt_out():
    kept = sharer("low", "10Gi", -10)
    kept["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "false"

    for objects in crowded(kept), crowded(sharer("low", "10Gi", -10), preemptionPolicy="Never"):
        assert moves_of(objects) == []
        assert "This would place it: - add 1 more node like card" in explanation(objects)
