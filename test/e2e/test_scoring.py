"""slicewise's scores at work together with kube-scheduler's own."""

from collections import Counter
from functools import partial

import pytest

from harness import cpu_node, mig_mixed_node, mig_single_node, pod, time_sliced_node, whole_node

one_card_node = partial(time_sliced_node, cards=1, replicas=5)


def within(group):
    return {"nodeSelector": {"group": group}}


@pytest.mark.parametrize(
    "build_node, gpus",
    [(partial(whole_node, gpus=8), 1), (one_card_node, 1), (cpu_node, 0)],
    ids=["whole", "time-sliced", "cpu-only"],
)
def test_preferred_affinity_decides_between_equal_nodes(cluster, schedule_on, build_node, gpus):
    # Each pod has three untouched nodes to itself, and each prefers another of the three.
    letters = "abc"
    schedule_on(
        *(
            build_node(group + rack, labels={"group": group, "rack": rack})
            for group in letters
            for rack in letters
        )
    )

    pods = [pod(name, gpus, prefer={"rack": name}, spec=within(name)) for name in letters]
    assert cluster.place_all(pods) == ["aa", "bb", "cc"]


@pytest.mark.parametrize("sibling_on, other_on", ["ab", "ba"])
def test_a_replica_avoids_the_card_of_its_sibling(cluster, schedule_on, sibling_on, other_on):
    schedule_on(
        one_card_node(sibling_on, cpu=64),  # kube-scheduler alone would choose the larger node.
        one_card_node(other_on, cpu=16),
        pod("web-0", gpus=1, workload="web", node=sibling_on),
        pod("search-0", gpus=1, workload="search", node=other_on),
    )

    assert cluster.place(pod("web-1", gpus=1, workload="web")) == other_on


def test_replicas_in_a_burst_each_get_another_card(cluster, schedule_on):
    schedule_on(*(one_card_node(f"node-{index}") for index in range(4)))
    pods = [
        pod(f"{workload}-{index}", gpus=1, workload=workload)
        for index in range(4)
        for workload in ("web", "search")
    ]

    nodes = cluster.place_all(pods)

    assert len(set(nodes[0::2])) == len(set(nodes[1::2])) == 4


def test_cpu_only_pods_spread_over_the_cpu_only_nodes(cluster, schedule_on):
    names = [f"cpu-{index}" for index in range(4)]
    schedule_on(whole_node("gpu", gpus=8), *map(cpu_node, names))

    nodes = cluster.place_all([pod(f"web-{index}", cpu=4, memory="32Gi") for index in range(20)])

    assert Counter(nodes) == dict.fromkeys(names, 5)


PACKING = pytest.mark.parametrize(
    "build_node, resource, size",
    [
        (partial(whole_node, gpus=8), "nvidia.com/gpu", 8),
        (partial(mig_single_node, instances=7), "nvidia.com/gpu", 7),
        (partial(mig_mixed_node, cards=1, instances={"1g.10gb": 7}), "nvidia.com/mig-1g.10gb", 7),
    ],
    ids=["whole", "mig-single", "mig-mixed"],
)


def small_pods(resource, count):
    return [pod(f"small-{index}", 1, resource=resource, cpu=4) for index in range(count)]


@PACKING
def test_stock_kube_scheduler_leaves_no_node_for_a_large_pod(
    cluster, start_scheduler, build_node, resource, size
):
    cluster.create(*(build_node(f"node-{index}") for index in range(4)))
    start_scheduler()
    cluster.place_all(small_pods(resource, 2 * size))

    assert f"4 Insufficient {resource}" in cluster.refuse(pod("large", size, resource=resource))


@PACKING
def test_small_pods_leave_nodes_whole_for_large_pods(
    cluster, schedule_on, build_node, resource, size
):
    schedule_on(*(build_node(f"node-{index}") for index in range(4)))

    assert len(set(cluster.place_all(small_pods(resource, 2 * size)))) == 2
    large = [pod(f"large-{index}", size, resource=resource) for index in range(2)]
    assert len(set(cluster.place_all(large))) == 2
