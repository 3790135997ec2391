"""Pods that arrive faster than the watch can report their bindings."""

from collections import Counter

import pytest

from harness import pod, time_sliced_node, wait_until


def one_card_nodes(count):
    """Nodes with one 15 GiB card and 5 replicas, whose unequal CPUs mislead kube-scheduler."""
    return [
        time_sliced_node(
            f"node-{index:02}",
            cards=1,
            replicas=5,
            cpu=8 + 3 * index,
            labels={"rack": "near" if index < 2 else "far"},
        )
        for index in range(count)
    ]


def gpu_pods(count, **options):
    return [pod(f"pod-{index:03}", gpus=1, **options) for index in range(count)]


def pods_per_node(cluster):
    return Counter(node for node in cluster.placements().values() if node)


@pytest.fixture(params=["streamed", "queued"])
def burst(request, cluster, start_slicewise, start_scheduler):
    """Send pods to a running kube-scheduler, or queue them all first for its top speed."""

    def send(nodes, pods):
        cluster.create(*nodes)
        slicewise = start_slicewise()
        if request.param == "streamed":
            start_scheduler(slicewise)
            cluster.create(*pods)
        else:
            cluster.create(*pods)
            start_scheduler(slicewise)

    return send


def test_stock_kube_scheduler_loads_the_cards_unevenly(cluster, start_scheduler):
    cluster.create(*one_card_nodes(40))
    start_scheduler()

    assert max(Counter(cluster.place_all(gpu_pods(120))).values()) == 5


@pytest.mark.parametrize("accept", [None, "time-sliced"])
def test_120_pods_on_40_cards_give_3_on_every_card(cluster, burst, accept):
    pods = gpu_pods(120, accept=accept)
    burst(one_card_nodes(40), pods)

    assert list(Counter(cluster.wait_bound(pods)).values()) == [3] * 40


@pytest.mark.parametrize("prefer", [None, {"rack": "near"}], ids=["plain", "affinity"])
@pytest.mark.parametrize("limit", [{"gpu_memory": "6Gi"}, {"max_sharers": 2}], ids=str)
def test_a_limit_of_two_a_card_holds_and_every_card_fills(cluster, burst, limit, prefer):
    pods = gpu_pods(50, prefer=prefer, **limit)
    burst(one_card_nodes(20), pods)

    cluster.wait_decided(pods)
    wait_until(lambda: sum(pods_per_node(cluster).values()) >= 40, "40 pods to be placed")
    assert "20 slicewise: " in cluster.refuse(pod("last", gpus=1, prefer=prefer, **limit))
    assert list(pods_per_node(cluster).values()) == [2] * 20


def test_packing_fills_cards_one_by_one(cluster, burst):
    pods = gpu_pods(20, accept="time-sliced", sharing_policy="pack")
    burst(one_card_nodes(10), pods)

    assert list(Counter(cluster.wait_bound(pods)).values()) == [5] * 4
