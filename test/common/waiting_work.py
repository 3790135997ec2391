"""Small clusters in which Kueue or KAI Scheduler has work that waits."""

from harness import pod, whole_node
from harness.other_systems import kai_pod, kai_reservation

OVER_QUOTA = "insufficient unused quota for nvidia.com/gpu in flavor whole, 1 more needed"
SCATTERED = 'topology "hosts" doesn\'t allow to fit any of 2 pod(s)'


def workload(job, message, *sets):
    """Of a Job that Kueue holds back. Each set is a number of pods, and the GPUs of each."""
    owner = {"kind": "Job", "name": job, "uid": job, "controller": True}
    pod_sets = [
        {"name": f"set-{index}", "count": count, "template": {"spec": pod("", gpus)["spec"]}}
        for index, (count, gpus) in enumerate(sets)
    ]
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {"name": f"job-{job}-1", "namespace": "default", "ownerReferences": [owner]},
        "spec": {"queueName": "team", "podSets": pod_sets},
        "status": {
            "conditions": [{"type": "QuotaReserved", "status": "False", "message": message}]
        },
    }


def queued_cluster():
    queued = [workload("many", OVER_QUOTA, (300, 1)), workload("wide", SCATTERED, (2, 8))]
    return [whole_node("a", 8), pod("small", 1, node="a"), *queued]


def kai_cluster():
    half = kai_pod("half", {"gpu-fraction": "0.5"}, node="a")
    small = kai_pod("small", {"gpu-memory": "2000"})
    return [whole_node("a", 2), kai_reservation("reservation", "a"), half, small]
