"""Pods land on the right kind of GPU in the reference cluster."""

import pytest

from harness import Scheduler, pod, reference


@pytest.fixture(params=["names only", "whole nodes"])
def slicewise(request, cluster, control_plane, start_slicewise, running, tmp_path):
    """Every test runs with the shipped `nodeCacheCapable: true`, and again with false."""
    cluster.create(*reference.objects())
    slicewise = start_slicewise()
    scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
    if request.param == "whole nodes":
        scheduler.config["extenders"][0]["nodeCacheCapable"] = False
    running(scheduler)
    return slicewise


pytestmark = pytest.mark.usefixtures("slicewise")


def test_a_pod_that_accepts_whole_waits_rather_than_share(cluster):
    pods = [pod(f"train-{index}", gpus=1, accept="whole") for index in range(3)]

    assert cluster.place_all(pods[:2]) == ["qcs06", "qcs06"]
    assert "1 slicewise: " in cluster.refuse(pods[2])


def test_a_two_gpu_pod_never_gets_one_card_twice(cluster):
    assert cluster.place(pod("first", gpus=2)) == "qcs06"
    assert "1 slicewise: " in cluster.refuse(pod("second", gpus=2))


def test_five_time_sliced_pods_share_the_card_and_the_sixth_waits(cluster):
    pods = [pod(f"notebook-{index}", gpus=1, accept="time-sliced") for index in range(6)]

    assert cluster.place_all(pods[:5]) == ["qcs05"] * 5
    assert "1 slicewise: " in cluster.refuse(pods[5])

    cluster.delete(pods[0])
    assert cluster.wait_bound([pods[5]]) == ["qcs05"]


def test_a_small_pod_leaves_the_whole_gpus_free(cluster):
    assert cluster.place(pod("notebook", gpus=1, accept="whole,time-sliced")) == "qcs05"


def test_mig_pods_land_on_the_mig_node(cluster):
    assert cluster.place(pod("small", gpus=1, resource=reference.MIG_1G, accept="mig")) == "qcs07"

    cluster.delete(pod("inference-large"))
    assert cluster.place(pod("large", gpus=1, resource=reference.MIG_4G)) == "qcs07"


def test_a_cpu_only_pod_stays_off_the_gpu_nodes(cluster):
    assert cluster.place(pod("etl", cpu=16, memory="64Gi")) == "qcs04"


def test_a_pod_gets_the_gpu_memory_that_it_asks_for(cluster):
    assert "2 slicewise: " in cluster.refuse(pod("huge", gpus=1, gpu_memory="120Gi"))
    assert cluster.place(pod("large", gpus=1, gpu_memory="90Gi", accept="whole")) == "qcs06"


@pytest.mark.parametrize(
    "keyword, annotation",
    [
        ("accept", "slicewise/accept"),
        ("gpu_memory", "slicewise/gpu-memory"),
        ("max_sharers", "slicewise/max-sharers"),
        ("sharing_policy", "slicewise/sharing-policy"),
    ],
)
def test_the_refusal_names_a_malformed_annotation(cluster, keyword, annotation):
    assert annotation in cluster.refuse(pod("typo", gpus=1, **{keyword: "plenty%s"}))
