"""What the commands make of a kubelet's reports. test/kubelet gets the same from a real one."""

import json

import pytest

from common.diagnosis import Diagnosis
from common.dumps import dump, save
from harness import pod, run_slicewise, time_sliced_node, whole_node
from harness.monitoring import scrape
from harness.nodes import GPU


def holding(name, node, device, health="Healthy"):
    report = [{"name": GPU, "resources": [{"resourceID": device, "health": health}]}]
    container = {"name": "main", "allocatedResourcesStatus": report}
    status = {"phase": "Running", "containerStatuses": [container]}
    return {**pod(name, 1, node=node), "status": status}


def with_allocatable(node, units):
    node["status"]["allocatable"][GPU] = str(units)
    return node


def rejected(reason, message="", namespace="default"):
    status = {"phase": "Failed", "reason": reason, "message": f"Pod was rejected: {message}"}
    return {**pod("failed", 1, node="a", namespace=namespace), "status": status}


def status(objects, *arguments):
    return run_slicewise("status", "--snapshot", "-", *arguments, stdin=dump(*objects)).stdout


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def diagnose(*objects):
    return Diagnosis("--snapshot", "-", stdin=dump(*objects))


ONE_FAILED_CARD = [
    with_allocatable(whole_node("a", 2), 1),
    holding("sick", "a", "GPU-0", "Unhealthy"),
    holding("well", "a", "GPU-1"),
]


def test_with_the_plugin_down_a_card_is_used_or_stranded_but_not_both():
    objects = [with_allocatable(whole_node("a", 4), 0), holding("one", "a", "GPU-0")]

    assert "4 cards on 1 node: 1 used, 0 free, 3 unavailable, 3 stranded" in status(objects)
    assert "whether the device plugin runs" in diagnose(*objects).findings[0]["fix"]


def test_every_report_names_a_pod_on_an_unhealthy_device(serve, tmp_path):
    report = json.loads(status(ONE_FAILED_CARD, "-o", "json"))
    (sick,) = report["onUnhealthyDevices"]
    metrics = scrape(serve("--snapshot", save(tmp_path, ONE_FAILED_CARD)))

    assert sick["devices"] == [{"resource": GPU, "id": "GPU-0", "unhealthy": True}]
    assert report["summary"]["podsOnUnhealthyDevices"] == metrics["pods_on_unhealthy_devices"] == 1
    assert rows(status(ONE_FAILED_CARD))[-3:] == [
        "1 pod on an unhealthy device:",
        "POD NODE DEVICES",
        "default/sick a GPU-0 (unhealthy)",
    ]
    named = diagnose(*ONE_FAILED_CARD).subjects("nodes")["pods_on_unhealthy_devices"]
    assert named == ["default/sick"]


def test_the_true_cards_replace_the_estimate(serve, tmp_path):
    crowd = [holding(f"web-{index}", "a", f"GPU-1::{index}") for index in range(3)]
    objects = [time_sliced_node("a", cards=2, replicas=4), *crowd]
    (pool,) = json.loads(status(objects, "-o", "json"))["nodes"][0]["pools"]
    text = status(objects, "a")

    assert [(load["devices"], load["pods"]) for load in pool["perDevice"]] == [(1, 3), (1, 0)]
    assert "perDeviceEstimated" not in pool and "~" not in text
    assert f"a ready 2 {GPU} time-sliced 3 5 0-3 0 Tesla-T4" in rows(text)
    assert f"default <none> web-2 {GPU}=1 1 1Gi GPU-1" in rows(text)
    metrics = scrape(serve("--snapshot", save(tmp_path, objects)))
    assert metrics['shared_device_pods_max{mode="time-sliced"}'] == 3


def test_a_pod_that_did_not_fit_is_no_finding_about_its_node():
    objects = whole_node("a", 2), rejected("OutOfcpu")

    assert diagnose(*objects).findings == []
    assert json.loads(status(objects, "-o", "json"))["rejectingNodes"] == []


@pytest.mark.parametrize(
    "pods, advice",
    [
        ([rejected("UnexpectedAdmissionError", "GPU is lost")], "Xid"),
        ([rejected("TopologyAffinityError")], "topologyManagerPolicy"),
        ([rejected("Evicted", "The node had condition: [DiskPressure]")], "describe node"),
        ([rejected("OutOfcpu"), rejected("OutOfcpu", namespace="other")], "force-deleted"),
    ],
)
def test_the_advice_on_a_rejection_follows_its_cause(pods, advice):
    (finding,) = diagnose(whole_node("a", 2), *pods).findings

    assert advice in finding["fix"] and ("Xid" in finding["fix"]) == (advice == "Xid")
