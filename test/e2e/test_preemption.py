"""kube-scheduler picks victims without asking filter, so slicewise must veto unusable nodes."""

import pytest

from harness import (
    Scheduler,
    node_of,
    pod,
    priority_class,
    time_sliced_node,
    wait_until,
    whole_node,
)

PRIORITIES = [priority_class("medium", 100), priority_class("high", 1000)]
NOTEBOOKS = [pod(f"notebook-{index}", gpus=1, node="shared") for index in range(5)]
FULL_SHARED_NODE = [time_sliced_node("shared", cards=1, replicas=5), *NOTEBOOKS]
URGENT = pod("urgent", gpus=1, accept="whole", priority="high")


def pods_on(cluster, node):
    return list(cluster.placements().values()).count(node)


@pytest.fixture(params=["names only", "whole pods"])
def preempt_on(request, cluster, control_plane, start_slicewise, running, tmp_path):
    """As schedule_on, with `nodeCacheCapable` true and false: victims are sent in two forms."""

    def start(*objects):
        cluster.create(*PRIORITIES, *objects)
        slicewise = start_slicewise()
        scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
        for extender in scheduler.config["extenders"]:
            extender["nodeCacheCapable"] = request.param == "names only"
        running(scheduler)
        return slicewise

    return start


def test_without_the_veto_a_pod_is_evicted_for_nothing(
    cluster, control_plane, start_slicewise, running, tmp_path
):
    cluster.create(*PRIORITIES, *FULL_SHARED_NODE)
    scheduler = Scheduler(tmp_path, control_plane, start_slicewise().url)
    for extender in scheduler.config["extenders"]:
        del extender["preemptVerb"]
    running(scheduler)

    cluster.refuse(URGENT)

    wait_until(lambda: pods_on(cluster, "shared") < 5, "an eviction")
    assert cluster.placements()["urgent"] is None


def test_nobody_is_evicted_from_a_node_that_the_pod_cannot_use(cluster, preempt_on):
    slicewise = preempt_on(*FULL_SHARED_NODE)

    cluster.refuse(URGENT)

    slicewise.wait_for_log("preempt", pod="default/urgent")
    # Evictions run in the background, but the nomination comes with the refusal.
    assert "nominatedNodeName" not in cluster.get(URGENT)["status"]
    assert pods_on(cluster, "shared") == 5


def test_preemption_still_works_where_the_pod_can_run(cluster, preempt_on):
    # The notebooks rank lowest, so kube-scheduler would rather evict one of them.
    jobs = [pod(f"job-{index}", gpus=1, node="whole", priority="medium") for index in range(2)]
    preempt_on(*FULL_SHARED_NODE, whole_node("whole", gpus=2), *jobs)

    assert cluster.place(URGENT) == "whole"
    assert pods_on(cluster, "whole") == 2
    assert pods_on(cluster, "shared") == 5


def test_a_node_is_judged_with_its_victims_gone(cluster, preempt_on):
    # Each notebook counts as 3 GiB of the card's 15, so one eviction makes just enough room.
    preempt_on(*FULL_SHARED_NODE)

    assert cluster.place(pod("urgent", gpus=1, gpu_memory="3Gi", priority="high")) == "shared"
    assert pods_on(cluster, "shared") == 5


def rivals():
    """Each needs two thirds of the card."""
    return [pod(name, gpus=1, gpu_memory="10Gi", priority="high") for name in ("first", "second")]


def test_one_of_two_pods_nominated_to_a_card_that_holds_one_gets_it(
    cluster, start_slicewise, start_scheduler
):
    """As after each has evicted a victim. A pod of lower priority is left on the node."""
    cluster.create(*PRIORITIES, *FULL_SHARED_NODE[:2], *rivals())
    for name in "first", "second":
        nomination = {"status": {"nominatedNodeName": "shared"}}
        cluster.api.patch(f"/api/v1/namespaces/default/pods/{name}/status", nomination)

    start_scheduler(start_slicewise())

    wait_until(lambda: pods_on(cluster, "shared") == 2, "one of the two")
    (loser,) = [rival for rival in rivals() if not node_of(cluster.get(rival))]
    cluster.wait_for([loser], lambda seen: "nominatedNodeName" not in seen["status"])


def test_a_second_preemptor_evicts_nobody_from_a_card_that_the_first_will_fill(cluster, preempt_on):
    sharers = [pod(f"small-{n}", gpus=1, gpu_memory="1Gi", node="shared") for n in range(5)]
    preempt_on(FULL_SHARED_NODE[0], *sharers)

    cluster.create(*rivals())

    cluster.wait_bound(rivals()[:1])
    cluster.wait_decided(rivals())
    assert sum(name.startswith("small") for name in cluster.placements()) == 4
