"""Another extender comes after slicewise, and turns down the nodes that it passed."""

import time

import pytest

from harness import Scheduler, node_of, pod, priority_class, time_sliced_node, whole_node
from harness.other_systems import hami_node
from harness.recording_extender import RecordingExtender


@pytest.fixture
def second(cluster, control_plane, serve, running, tmp_path):
    """Create objects, and schedule with slicewise and then an extender that allows some nodes."""

    def start(objects, *allowed):
        cluster.create(*objects)
        slicewise = serve("--kubeconfig", control_plane.installed_kubeconfig())
        extender = running(RecordingExtender())
        extender.allowed = set(allowed)
        scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
        extender.follow(scheduler)
        running(scheduler)
        return slicewise, extender

    return start


def shared_nodes(count):
    return [time_sliced_node(f"shared-{n}", cards=1, replicas=5) for n in range(count)]


def test_each_attempt_gets_another_shared_node(cluster, second):
    second(shared_nodes(4), "shared-3")
    cluster.create(notebook := pod("notebook", gpus=1, max_sharers=1))

    assert cluster.wait_bound([notebook], 25) == ["shared-3"]


def test_after_the_short_list_come_all_other_nodes(cluster, second):
    slicewise, _ = second([whole_node(f"whole-{n:02}", 8) for n in range(60)], "whole-59")
    cluster.create(train := pod("train", gpus=1))

    assert cluster.wait_bound([train], 25) == ["whole-59"]
    first = slicewise.logs("filter", pod="default/train")[0]
    assert first["refused"] == "not_chosen:44"


def test_hami_gets_every_node_for_a_pod_that_asks_it_for_a_share(cluster, second):
    nodes = [hami_node("hami-0", 1), hami_node("hami-1", 1), whole_node("whole", 1)]
    slicewise, _ = second(nodes)
    share = pod("share", gpus=1)
    share["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpumem"] = "3000"

    assert slicewise.passing(share, ["hami-0", "hami-1", "whole"]) == ["hami-0", "hami-1", "whole"]


def test_a_pod_that_it_never_allows_comes_to_rest(cluster, second):
    slicewise, extender = second(shared_nodes(3))
    cluster.create(pod("notebook", gpus=1))
    slicewise.process.wait_until(lambda: len(extender.offers["default/notebook"]) == 3, "offers")

    time.sleep(10)

    assert len(slicewise.logs("filter", pod="default/notebook")) <= 8


def test_nobody_is_preempted_while_a_node_that_we_kept_back_would_do(cluster, second):
    victim = pod("victim", gpus=1, node="whole")
    objects = [priority_class("high", 1000), *shared_nodes(2), whole_node("whole", 1), victim]
    second(objects, "shared-1", "whole")
    cluster.create(urgent := pod("urgent", gpus=1, priority="high"))

    assert cluster.wait_bound([urgent], 25) == ["shared-1"]
    assert node_of(cluster.get(victim)) == "whole"
    assert "deletionTimestamp" not in cluster.get(victim)["metadata"]
