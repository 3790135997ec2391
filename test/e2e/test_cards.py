"""Nodes whose labels promise more than they have: vGPUs, cloud labels and several models."""

import json
import re

import pytest

from common.diagnosis import Diagnosis
from harness import cpu_node, pod, run_slicewise, time_sliced_node, wait_until, whole_node
from harness.nodes import GPU, Card

KARPENTER = "karpenter.k8s.aws/instance-gpu-"
EKS_AUTO_MODE = "eks.amazonaws.com/instance-gpu-"
AKS = "karpenter.azure.com/sku-gpu-"
GKE = "cloud.google.com/gke-"
NOT_WHOLE = "slicewise: pod does not accept time-sliced GPUs"
TOO_SMALL = "slicewise: GPU has less memory than slicewise/gpu-memory"


def vgpu_guest(name, product, gigabytes):
    card = Card(product, gigabytes * 1024)
    return whole_node(name, 1, card=card, labels={"nvidia.com/vgpu.present": "true"})


def cloud_node(name, prefix, labels, units=1, others=None):
    prefixed = {prefix + key: str(value) for key, value in labels.items()}
    return cpu_node(name, labels={**prefixed, **(others or {})}, resources={GPU: units})


def on_snapshot(command, objects, *arguments):
    snapshot = json.dumps({"kind": "List", "items": objects})
    return run_slicewise(command, *arguments, "--snapshot", "-", stdin=snapshot)


def test_only_a_vgpu_with_all_of_its_card_is_whole(cluster, schedule_on):
    schedule_on(vgpu_guest("part", "GRID-A100-4C", 4), vgpu_guest("all", "GRID-A100-40C", 40))

    assert cluster.place(pod("first", 1, accept="whole")) == "all"
    assert NOT_WHOLE in cluster.refuse(pod("second", 1, accept="whole"))
    assert cluster.place(pod("notebook", 1, accept="time-sliced", gpu_memory="3Gi")) == "part"


def test_fractional_cloud_instances_are_not_whole(cluster, schedule_on):
    instance = "node.kubernetes.io/instance-type"
    nodes = [
        cloud_node("aws", KARPENTER, {"name": "l4", "count": 1, "memory": 5722}),
        cloud_node("azure", AKS, {"count": 1}, others={instance: "Standard_NV12ads_A10_v5"}),
        cloud_node(
            "google",
            GKE,
            {"accelerator": "nvidia-rtx-pro-6000"},
            others={instance: "g4-standard-12"},
        ),
    ]
    schedule_on(*nodes)

    assert f"3 {NOT_WHOLE}" in cluster.refuse(pod("train", 1, accept="whole"))
    assert f"3 {TOO_SMALL}" in cluster.refuse(pod("large", 1, gpu_memory="30Gi"))
    assert cluster.place(pod("medium", 1, gpu_memory="20Gi")) == "google"
    assert cluster.place(pod("small", 1, gpu_memory="7Gi")) == "azure"
    assert cluster.place(pod("unmarked", 1)) == "aws"


@pytest.mark.parametrize("prefix", [KARPENTER, EKS_AUTO_MODE])
def test_a_nominal_memory_label_is_capped_by_the_model(cluster, schedule_on, prefix):
    schedule_on(cloud_node("t4", prefix, {"name": "t4", "count": 1, "memory": 16384}))

    assert TOO_SMALL in cluster.refuse(pod("nominal", 1, gpu_memory="16Gi"))
    assert cluster.place(pod("usable", 1, gpu_memory="15Gi")) == "t4"


def test_the_memory_of_one_model_does_not_speak_for_a_shared_node(cluster, schedule_on):
    two_a10s_and_a_t4 = time_sliced_node(
        "models", cards=2, replicas=4, card=Card("NVIDIA-A10", 23028), resources={GPU: 12}
    )
    schedule_on(two_a10s_and_a_t4)

    assert "GPU memory size is not known" in cluster.refuse(pod("large", 1, gpu_memory="20Gi"))
    assert cluster.place(pod("notebook", 1, accept="time-sliced")) == "models"


def test_shared_cards_on_gke_and_aks_are_not_whole(cluster, schedule_on):
    sharing = {
        "accelerator": "nvidia-l4",
        "gpu-sharing-strategy": "time-sharing",
        "max-shared-clients-per-gpu": 4,
    }
    own_plugin = {"gke-no-default-nvidia-gpu-device-plugin": "false"}
    schedule_on(
        cloud_node("gke", GKE, sharing, 4, own_plugin),
        cloud_node("aks", AKS, {"name": "T4", "count": 1}, 4),
    )

    refusal = cluster.refuse(pod("train", 1, accept="whole"))
    assert NOT_WHOLE in refusal and "GPU mode is not known" in refusal
    assert cluster.place(pod("notebook", 1, accept="time-sliced")) == "gke"


def device_plugin(node, policy, owner="DaemonSet"):
    manifest = pod(f"plugin-{node}", node=node, workload="nvidia-device-plugin-daemonset")
    manifest["metadata"]["ownerReferences"][0]["kind"] = owner
    variable = {"name": "SHARED_DEVICES_ALLOCATION_POLICY", "value": policy}
    manifest["spec"]["containers"][0]["env"] = [variable]
    return manifest


def test_the_allocation_policy_is_read_from_the_plugins_environment(cluster, start_slicewise):
    nodes = ["distributed", "listed", "tenant", "watched"]
    for node in nodes:
        cluster.create(time_sliced_node(node, cards=2, replicas=4), pod(f"on-{node}", 1, node=node))
    listed = device_plugin("listed", "packed")
    cluster.create(
        listed,
        device_plugin("distributed", "distributed"),
        device_plugin("tenant", "packed", owner="ReplicaSet"),
    )
    slicewise = start_slicewise()

    def refusing():
        return set(slicewise.refusals(pod("alone", 1, max_sharers=1), nodes))

    assert refusing() == {"listed"}
    cluster.create(device_plugin("watched", "packed"))
    cluster.delete(listed)
    wait_until(lambda: refusing() == {"watched"}, "the plugins' pods to count")


def test_the_commands_say_that_a_gpu_is_a_vgpu():
    objects = [
        vgpu_guest("part", "GRID-A100-4C", 4),
        vgpu_guest("novel", "NVIDIA-Z9-48Q", 48),
        pod("train", 1, accept="whole"),
    ]

    explained = on_snapshot("explain", objects, "default/train")
    assert explained.returncode == 3
    assert "1 of 1 time-sliced vGPUs free" in explained.stdout
    status = on_snapshot("status", objects).stdout
    assert re.search(r"^part .* time-sliced .* GRID-A100-4C \(vGPU\)$", status, re.MULTILINE)
    assert "0 used, 1.1 free" in status
    diagnosis = Diagnosis("--snapshot", "-", stdin=json.dumps({"kind": "List", "items": objects}))
    assert diagnosis.subjects("nodes") == {"unknown_vgpu": ["novel"]}
