"""Nodes change, and slicewise comes and goes, while pods are being scheduled."""

import pytest

from harness import node_of, pod, run_slicewise, time_sliced_node, wait_until, whole_node
from harness.nodes import T4


def test_a_node_relabelled_from_whole_to_time_sliced_is_followed(cluster, schedule_on):
    schedule_on(whole_node("worker", gpus=1, card=T4))
    notebook = pod("notebook", gpus=1, accept="time-sliced")
    assert "slicewise: " in cluster.refuse(notebook)

    cluster.update_node(time_sliced_node("worker", cards=1, replicas=5))

    assert cluster.wait_bound([notebook]) == ["worker"]
    assert "slicewise: " in cluster.refuse(pod("train", gpus=1, accept="whole"))


def t4s(shared):
    return time_sliced_node("worker", 4, replicas=4) if shared else whole_node("worker", 4, card=T4)


def test_a_need_waits_while_the_labels_lag_the_capacity(cluster, schedule_as_installed):
    slicewise = schedule_as_installed({**t4s(shared=False), "status": t4s(shared=True)["status"]})
    train = pod("train", gpus=1, accept="whole")

    assert "GPU mode is not known yet" in cluster.refuse(train)
    (node,) = slicewise.get("/api/status").json()["nodes"]
    assert node["pools"][0]["needsWait"] == "mode_unknown"

    cluster.update_node(t4s(shared=False))
    assert cluster.wait_bound([train]) == ["worker"]


@pytest.mark.parametrize("was_shared", [False, True], ids=["to shared", "to whole"])
def test_a_need_waits_for_the_pods_from_before_a_change_that_we_slept_through(
    cluster, control_plane, schedule_as_installed, was_shared
):
    slicewise = schedule_as_installed(t4s(was_shared))
    cluster.place(old := pod("old", gpus=1))
    cluster.wait_for([old], lambda seen: "slicewise/node-capacity" in str(seen))

    slicewise.kill()
    cluster.update_node(t4s(not was_shared))
    slicewise.start()

    needy = pod("needy", gpus=1, **({"accept": "whole"} if was_shared else {"max_sharers": 1}))
    assert "pods from before a change of GPU sharing" in cluster.refuse(needy)
    status = run_slicewise("status", "--kubeconfig", control_plane.reader_kubeconfig).stdout
    assert "Pods with stated needs avoid worker: its GPU sharing has changed" in status
    assert node_of(cluster.get(needy)) is None
    cluster.delete(old)
    assert cluster.wait_bound([needy]) == ["worker"]


def test_pods_wait_for_the_end_of_a_mig_reconfiguration(cluster, schedule_on):
    def worker(state):
        return whole_node("worker", gpus=2, labels={"nvidia.com/mig.config.state": state})

    schedule_on(worker("pending"))
    train = pod("train", gpus=1)
    assert "slicewise: " in cluster.refuse(train)

    cluster.update_node(worker("success"))

    assert cluster.wait_bound([train]) == ["worker"]


def test_a_new_node_takes_a_waiting_pod(cluster, schedule_on):
    schedule_on(time_sliced_node("shared", cards=1, replicas=5))
    train = pod("train", gpus=1, accept="whole")
    cluster.refuse(train)

    cluster.create(whole_node("new", gpus=1))

    assert cluster.wait_bound([train]) == ["new"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_in_the_middle_of_a_burst_loses_no_pod(
    cluster, start_slicewise, start_scheduler, ending
):
    cluster.create(*(time_sliced_node(f"node-{index}", 1, replicas=5) for index in range(40)))
    slicewise = start_slicewise()
    start_scheduler(slicewise, qps=20)  # Bindings are still queued when slicewise goes.
    pods = [pod(f"pod-{index}", gpus=1, accept="time-sliced") for index in range(120)]

    cluster.create(*pods[:70])
    wait_until(lambda: slicewise.logs("filter"), "the burst to reach slicewise")
    getattr(slicewise, ending)()
    cluster.create(*pods[70:90])
    slicewise.start()
    cluster.create(*pods[90:])

    assert len(cluster.wait_bound(pods)) == 120
    assert slicewise.logs("filter", pod="default/pod-119")
    assert "slicewise: " in cluster.refuse(pod("train", gpus=1, accept="whole"))
