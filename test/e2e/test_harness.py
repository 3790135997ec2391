"""The other tests prove something only if the harness is as strict as it claims."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness import (
    Api,
    ApiError,
    Cluster,
    ControlPlane,
    HarnessError,
    Scheduler,
    cpu_node,
    dra,
    pod,
    rbac,
    reference,
    run_slicewise,
)
from harness.controllers import ControllerManager

CONFIG_MAPS = "/api/v1/namespaces/gpu-operator/configmaps"


def api_as(control_plane, account):
    token = control_plane.token(account)
    return Api(control_plane.port, control_plane.authority.certificate, token)


def test_the_reader_can_read_and_nothing_else(control_plane, cluster):
    cluster.create(*reference.objects())
    reader = api_as(control_plane, rbac.READER)

    assert len(reader.get("/api/v1/nodes")["items"]) == 4
    assert len(reader.get("/api/v1/pods")["items"]) == 4
    assert "time-slicing-5" in reader.get(f"{CONFIG_MAPS}/device-plugin-configs")["data"]
    for forbidden in (
        lambda: reader.create(pod("new")),
        lambda: reader.patch("/api/v1/nodes/qcs04", {}),
        lambda: reader.delete("/api/v1/namespaces/default/pods/inference-0"),
        lambda: reader.get(CONFIG_MAPS),
    ):
        with pytest.raises(ApiError, match="HTTP 403"):
            forbidden()


def test_the_minimal_reader_cannot_read_the_config_map(control_plane):
    with pytest.raises(ApiError, match="HTTP 403"):
        api_as(control_plane, rbac.MINIMAL_READER).get(f"{CONFIG_MAPS}/device-plugin-configs")


def test_stock_kube_scheduler_gives_a_two_gpu_pod_one_card_twice(cluster, start_scheduler):
    cluster.create(*reference.objects())
    start_scheduler()

    nodes = cluster.place_all([pod(f"train-{index}", gpus=2) for index in range(2)])

    assert sorted(nodes) == ["qcs05", "qcs06"]
    assert "Insufficient nvidia.com/gpu" in cluster.refuse(pod("large", gpus=4))


@pytest.mark.parametrize("verb", ["create", "delete"])
@pytest.mark.parametrize("changed", [cpu_node("b"), pod("bound", node="a")], ids=["node", "pod"])
def test_a_change_returns_once_kube_scheduler_has_it(cluster, start_scheduler, verb, changed):
    cluster.create(cpu_node("a"), *([changed] if verb == "delete" else []))
    scheduler = start_scheduler().process

    scheduler.signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        change = threads.submit(getattr(cluster, verb), changed)
        returned_early = wait([change], timeout=0.3).done
        scheduler.signal(signal.SIGCONT)
        change.result()
    assert not returned_early


def test_claims_are_made_and_allocated_behind_a_gate_and_then_reset(running, tmp_path):
    plane = running(ControlPlane(tmp_path, feature_gates=["DRAConsumableCapacity"]))
    cluster, reader = Cluster(plane.api), api_as(plane, rbac.READER)
    share = dra.template("share", dra.request())
    offered = dra.resource_slice("a", [dra.shareable(dra.card("a", 0), 2)])
    cluster.create(cpu_node("a"), *dra.device_classes(), offered, share)
    with ControllerManager(tmp_path, plane), Scheduler(tmp_path, plane):
        assert cluster.place_all([dra.claiming(pod(name), share) for name in "xy"]) == ["a", "a"]

    def counts():
        paths = [f"/apis/{dra.API_VERSION}/{resource}" for resource in dra.RESOURCES]
        return [len(reader.get(path)["items"]) for path in paths]

    assert counts() == [2, 2, 1, 1]
    cluster.reset()
    assert counts() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "report",
    [
        "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x1",
        "==7==ERROR: LeakSanitizer: detected memory leaks",
        "policy/cost.c:12:5: runtime error: signed integer overflow",
    ],
)
def test_a_sanitizer_report_fails_a_test(report, tmp_path, monkeypatch):
    faulty = tmp_path / "faulty"
    faulty.write_text(f"#!/bin/sh\necho '{report}' >&2\n")
    faulty.chmod(0o755)
    monkeypatch.setenv("SLICEWISE", str(faulty))

    with pytest.raises(HarnessError, match="a sanitizer found a fault"):
        run_slicewise("--version")
