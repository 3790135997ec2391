"""A small cluster with every mode and every cause of stranding, for the tests of status."""

from harness import cpu_node, mig_mixed_node, mps_node, pod, time_sliced_node, whole_node

SMALL_SLICE = "nvidia.com/mig-1g.10gb"


def mig_invalid_node(name):
    """Its cards have several profiles under the single strategy, so it advertises none."""
    return cpu_node(name, labels={
        "nvidia.com/gpu.count": "0",
        "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB-MIG-INVALID",
        "nvidia.com/mig.strategy": "single",
    })


def objects():
    """One pod waits for 8 GPUs, and `strict` is on a mode that it does not accept."""
    broken = whole_node("broken", 2)
    broken["status"]["allocatable"]["nvidia.com/gpu"] = "1"
    return [
        cpu_node("plain"),
        broken,
        whole_node("big", 8, labels={"pool": "train"}),
        whole_node("no-cpu", 2, cpu=4, labels={"pool": "train"}),
        whole_node("no-memory", 2, memory="4Gi"),
        time_sliced_node("sliced", cards=2, replicas=4, labels={"pool": "serve"}),
        mps_node("mps", cards=1, replicas=4),
        mig_mixed_node("mig", 1, {"1g.10gb": 3, "4g.40gb": 1}),
        pod("train", 2, node="big", workload="trainer"),
        pod("cpu-hog", cpu=4, node="no-cpu"),
        pod("memory-hog", memory="4Gi", node="no-memory"),
        pod("web-1", 1, node="sliced", workload="web"),
        pod("web-2", 1, node="sliced", workload="web"),
        pod("strict", 1, node="sliced", accept="whole", namespace="team"),
        pod("embed", 1, resource=SMALL_SLICE, node="mig"),
        pod("huge", 8),
    ]
