"""Limits on who shares a card, one pod at a time."""

from harness import mps_node, pod, priority_class, time_sliced_node, whole_node


def test_a_pod_refused_for_max_sharers_is_placed_once_a_sharer_leaves(cluster, schedule_on):
    sharers = [pod(f"sharer-{index}", gpus=1, node="shared") for index in range(2)]
    schedule_on(time_sliced_node("shared", cards=1, replicas=5), *sharers)
    picky = pod("picky", gpus=1, max_sharers=2)

    assert "slicewise: " in cluster.refuse(picky)
    cluster.delete(sharers[0])
    assert cluster.wait_bound([picky]) == ["shared"]


def test_max_sharers_holds_back_later_pods_unless_they_outrank_it(cluster, schedule_on):
    schedule_on(time_sliced_node("shared", cards=1, replicas=5), priority_class("high", 1000))
    cluster.place_all([pod("picky", gpus=1, max_sharers=2), pod("second", gpus=1)])

    assert "slicewise: " in cluster.refuse(pod("third", gpus=1))
    assert cluster.place(pod("urgent", gpus=1, priority="high")) == "shared"


def test_a_finished_pod_frees_its_gpu_memory(cluster, schedule_on):
    schedule_on(time_sliced_node("shared", cards=1, replicas=5))
    first, second = (pod(name, gpus=1, gpu_memory="10Gi") for name in ("first", "second"))
    cluster.place(first)
    assert "slicewise: " in cluster.refuse(second)

    finished = {"status": {"phase": "Succeeded"}}
    cluster.api.patch("/api/v1/namespaces/default/pods/first/status", finished)
    assert cluster.wait_bound([second]) == ["shared"]


def test_accept_tells_mps_from_time_slicing(cluster, schedule_on):
    schedule_on(
        whole_node("whole", gpus=4),
        mps_node("mps", cards=1, replicas=4),
        time_sliced_node("time-sliced", cards=1, replicas=4),
    )
    modes = ["mps", "time-sliced", "whole"] * 2

    pods = [pod(f"pod-{index}", gpus=1, accept=mode) for index, mode in enumerate(modes)]
    assert cluster.place_all(pods) == modes


def test_a_refusal_keeps_its_text_as_the_load_changes(cluster, schedule_on):
    """A refusal whose text changes between attempts would wake its own pod each time."""
    slicewise = schedule_on(
        time_sliced_node("shared", cards=1, replicas=5), pod("sharer", gpus=1, node="shared")
    )
    picky = pod("picky", gpus=1, max_sharers=1)
    cluster.refuse(picky)
    before = slicewise.refusals(picky, ["shared"])

    cluster.place(pod("another", gpus=1))

    assert slicewise.refusals(picky, ["shared"]) == before != {}
