"""Pods that a real kubelet rejects, for its own fault or for theirs."""

import pytest

from harness import node_of, wait_until
from harness.controllers import deployment, pods_of

from .installation import gpu_pod, is_ready


def has_failed(pod):
    return pod["status"]["phase"] == "Failed"


@pytest.mark.parametrize(
    "size, reason",
    [({"gpus": 1, "cpu": 10000}, "OutOfcpu"), ({"gpus": 2}, "UnexpectedAdmissionError")],
)
def test_a_pod_that_names_a_full_node_does_not_demote_it(site, nodes, size, reason):
    site.run(gpu_pod("first", only_on=nodes[0]))
    pinned = gpu_pod("pinned", node="a", **size)
    site.create(pinned)
    assert site.wait_for([pinned], has_failed)[0]["status"]["reason"] == reason

    assert site.status()["rejectingNodes"] == []
    assert "Xid" not in site.command("doctor")
    # It need not run: the kubelet gave the pinned pod the last GPU before it counted CPUs, and
    # may not have taken that back yet.
    assert site.place(gpu_pod("second")) == "a"


def test_a_replacement_avoids_the_node_that_lost_its_gpu(site, nodes):
    a = nodes[0]
    site.run(gpu_pod("first", only_on=a))  # So that packing favours a.
    a.advertise(failing=True)
    chat = deployment(gpu_pod("chat"), 1)

    site.create(chat)

    (running,) = wait_until(lambda: list(filter(is_ready, pods_of(site, chat))), "a replica to run")
    assert node_of(running) == "b"
    (rejecting,) = site.status()["rejectingNodes"]
    assert (rejecting["node"], rejecting["reason"]) == ("a", "UnexpectedAdmissionError")
    assert "GPU is lost" in rejecting["message"] and rejecting["pods"] <= 3
    assert "Xid" in site.command("doctor")

    def server_blames_a():
        return any(name.startswith('node_rejected_pods{node="a"') for name in site.metrics())

    assert server_blames_a()
    a.advertise()
    site.run(gpu_pod("after-repair", only_on=a))
    wait_until(lambda: not server_blames_a(), "the success to end it", timeout=20)
