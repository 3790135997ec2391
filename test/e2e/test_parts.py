"""Whole GPUs and parts of them, on an ordinary cluster under default settings."""

from harness import controllers as workloads
from harness import node_of, wait_until
from harness.fleet import EMBEDDING, MODEL_SERVER, TUNING, Fleet, is_part


def test_unmarked_pods_get_whole_gpus_and_marked_ones_idle_parts(
    cluster, schedule_as_installed, controllers
):
    slicewise = schedule_as_installed(*Fleet({"h100": 2, "t4": 1, "a100": 1}, zones=1).nodes())
    workloads.run(cluster, TUNING.workload("tuning", 1))

    assert not any(map(is_part, workloads.run(cluster, MODEL_SERVER.workload("server", 5))))

    small = EMBEDDING.workload("small", 4)
    annotations = small["spec"]["template"]["metadata"]["annotations"]
    annotations["slicewise/accept"] = "whole,mig,time-sliced"
    assert all(map(is_part, workloads.run(cluster, small)))
    assert slicewise.get("/api/status").json()["summary"]["unmarkedPodsOnParts"] == 0


def test_without_a_whole_gpu_a_replica_gets_the_largest_part_and_is_scaled_down_first(
    cluster, schedule_as_installed, controllers
):
    slicewise = schedule_as_installed(*Fleet({"l4": 2, "t4": 1, "a100": 1}, zones=2).nodes())
    server = MODEL_SERVER.workload("server", 5)

    assert [node for node in workloads.run(cluster, server) if is_part(node)] == ["a100-00"]

    def costs():
        pods = workloads.pods_of(cluster, server)
        key = "controller.kubernetes.io/pod-deletion-cost"
        return sorted(each["metadata"].get("annotations", {}).get(key, "0") for each in pods)

    wait_until(lambda: costs() == ["-1", "0", "0", "1", "1"], "the deletion costs")
    (listed,) = slicewise.get("/api/status").json()["unmarkedOnParts"]
    assert listed["node"] == "a100-00"
    workloads.scale(cluster, server, 4)
    assert not any(is_part(node_of(each)) for each in workloads.pods_of(cluster, server))
