"""kube-scheduler picks victims without asking filter, so slicewise must veto unusable nodes."""

import pytest

from harness import Scheduler, pod, priority_class, time_sliced_node, wait_until, whole_node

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
        if request.param == "whole pods":
            scheduler.config["extenders"][0]["nodeCacheCapable"] = False
        running(scheduler)
        return slicewise

    return start


def test_without_the_veto_a_pod_is_evicted_for_nothing(
    cluster, control_plane, start_slicewise, running, tmp_path
):
    cluster.create(*PRIORITIES, *FULL_SHARED_NODE)
    scheduler = Scheduler(tmp_path, control_plane, start_slicewise().url)
    del scheduler.config["extenders"][0]["preemptVerb"]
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
