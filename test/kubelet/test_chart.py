"""The chart, run from the image's files: placing pods, and failing over."""

import json
import signal
import time

import pytest

from harness import node_of, wait_until

from .installation import gpu_pod, is_ready


def test_pods_run_on_the_devices_that_they_accept(site, nodes):
    site.share(nodes[1], replicas=4)

    train, web = site.run(gpu_pod("train", accept="whole"), gpu_pod("web", accept="time-sliced"))

    assert (site.devices_of(train), site.devices_of(web)) == ("GPU-a-0", "GPU-b-0::0")
    refusal = site.refuse(gpu_pod("large", gpu_memory="40Gi"))
    assert "slicewise" in refusal and "memory" in refusal


def test_doctor_finds_nothing_wrong(site):
    checks = json.loads(site.command("doctor", "-o", "json"))["checks"]

    assert [finding for check in checks for finding in check["findings"]] == []
    passed = {check["name"] for check in checks if check["result"] == "passed"}
    assert passed >= {"rights", "running", "nodes", "scheduler-config"}


def test_failover_when_the_leader_is_deleted(site):
    (first,) = site.run(gpu_pod("first"))
    leader, standby = site.leader(), site.standby()

    site.end(leader)

    wait_until(lambda: site.lease_holder() not in ("", leader["metadata"]["name"]), "a new leader")
    (second,) = site.run(gpu_pod("second"))
    assert node_of(second) == node_of(first), "the new leader packs, where stock would spread"
    assert is_ready(site.get(standby))


def test_a_killed_slicewise_is_restarted_and_no_need_is_broken_meanwhile(site, nodes):
    site.share(nodes[1], replicas=4)
    leader = site.leader()

    site.signal_slicewise(leader, signal.SIGKILL)

    # Stock kube-scheduler would follow this preference.
    on_b = {"kubernetes.io/hostname": "b"}
    (train,) = site.run(gpu_pod("train", accept="whole", prefer=on_b))
    assert node_of(train) == "a"
    site.wait_for([leader], lambda pod: pod["status"]["initContainerStatuses"][0]["restartCount"])


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["crashing", "frozen"])
def test_failover_while_the_leaders_slicewise_stays_down(site, fault):
    leader, standby = site.leader(), site.standby()
    began = time.monotonic()
    site.signal_slicewise(leader, fault)

    def standby_leads():
        site.signal_slicewise(leader, fault)  # Each time that the kubelet starts it again.
        return site.lease_holder() == standby["metadata"]["name"]

    try:
        site.create(train := gpu_pod("train", accept="whole"))
        wait_until(standby_leads, "the standby to take the lease")
        print(f"The standby led after {time.monotonic() - began:.0f} s.")
        site.wait_for([train], is_ready)
    finally:
        # Its back-off would delay the next test.
        site.signal_slicewise(leader, signal.SIGKILL)
        site.end(leader)
