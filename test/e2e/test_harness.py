"""The other tests prove something only if the harness is as strict as it claims."""

import pytest

from harness import Api, ApiError, HarnessError, pod, rbac, reference, run_slicewise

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
