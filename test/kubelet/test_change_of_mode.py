"""A node changes between whole and time-sliced GPUs, under a pod that keeps running.

The devices get new IDs, so the kubelet takes that pod's card for free, and hands it out again.
"""

import pytest

from harness import node_of, refusal_of, wait_until

from .installation import gpu_pod, is_ready
from .node import CARDS


def why_needs_wait(site):
    return site.status("a")["nodes"][0]["pools"][0].get("needsWait")


def card_of(site, pod):
    return site.devices_of(pod).partition("::")[0]


def test_no_pod_gets_a_replica_for_a_whole_gpu_while_the_labels_lag(site, nodes):
    a = nodes[0]
    a.advertise(replicas=4)
    site.await_metric('gpus_free{mode="whole"}', CARDS)  # Only those of the other node.
    train = gpu_pod("train", accept="whole", only_on=a)

    assert "slicewise" in site.refuse(train)
    assert "Pods with stated needs avoid a" in site.command("status")

    a.advertise()
    assert site.devices_of(site.wait_for([train], is_ready)[0]) == "GPU-a-0"


@pytest.mark.parametrize(
    "before, after, need",
    [(1, 4, {"accept": "time-sliced", "max_sharers": 1}), (4, 1, {"accept": "whole"})],
    ids=["to-shared", "to-whole"],
)
def test_a_need_waits_for_the_pod_from_before_also_after_a_restart(
    site, nodes, before, after, need
):
    a = nodes[0]
    if before > 1:
        site.share(a, before)
    (old,) = site.run(gpu_pod("old", only_on=a))
    site.wait_for([old], lambda pod: "slicewise/node-capacity" in str(pod["metadata"]))

    a.advertise(after)
    a.label(after)
    site.replace_replicas()

    needy = gpu_pod("needy", only_on=a, **need)
    assert "pods from before a change of GPU sharing" in site.refuse(needy)
    assert why_needs_wait(site) == "sharing_changed"

    # A pod that bypasses slicewise shows what the needy one was spared.
    (careless,) = site.run(gpu_pod("careless", node="a"))
    assert card_of(site, careless) == card_of(site, old)
    assert refusal_of(site.get(needy))

    site.end(careless)
    site.end(old)
    assert node_of(site.wait_for([needy], is_ready)[0]) == "a"
    wait_until(lambda: why_needs_wait(site) is None, "status to show that the change is over")
