"""The metrics of a snapshot, and the alert rules."""

import re

import pytest

from common.alerts import RULES, SERVER_RULES
from common.dumps import save
from harness import ROOT, pod, time_sliced_node, whole_node
from harness.monitoring import MONITORING, promtool, scrape, wait_for_metric

GPU_NODES = ["qcs05", "qcs06"]


def families_of(slicewise):
    return set(re.findall(r"^# TYPE (\w+)", slicewise.get("/metrics").body.decode(), re.M))


def test_the_manual_lists_exactly_the_metrics_that_exist(serve_snapshot):
    listed = re.findall(r"^\| `(slicewise_\w+)`", (ROOT / "docs/operations.md").read_text(), re.M)

    assert set(listed) == families_of(serve_snapshot())


def test_calls_errors_and_refusals_are_counted(serve_snapshot):
    slicewise = serve_snapshot()
    series_before = set(scrape(slicewise))

    slicewise.filter(pod("huge", 1, gpu_memory="500Gi"), GPU_NODES)
    slicewise.prioritize(pod("plain", 1), GPU_NODES)
    slicewise.request("POST", "/filter", b"{")
    slicewise.get("/no-such-path")

    metrics = scrape(slicewise)
    assert set(metrics) == series_before
    assert metrics['requests_total{verb="filter"}'] == 2
    assert metrics['requests_total{verb="prioritize"}'] == 1
    assert metrics['request_errors_total{verb="filter"}'] == 1
    assert metrics['request_errors_total{verb="prioritize"}'] == 0
    assert metrics['request_duration_seconds_bucket{verb="filter",le="+Inf"}'] == 2
    assert metrics['request_duration_seconds_sum{verb="filter"}'] > 0
    assert metrics['refusals_total{reason="device_too_small"}'] == 1  # Once for both nodes.


def test_the_cluster_is_totalled_by_mode(serve, tmp_path):
    # More nodes than one turn of the lock takes. Each has a GPU in use, and no CPU for the other.
    whole = [whole_node(f"whole-{index}", gpus=2, cpu=8) for index in range(70)]
    jobs = [pod(f"job-{n}", 1, cpu=8, accept="whole", node=f"whole-{n}") for n in range(70)]
    shared = time_sliced_node("shared", cards=2, replicas=4)
    notebooks = [pod(f"notebook-{n}", 1, accept="time-sliced", node="shared") for n in range(4)]
    misplaced = pod("misplaced", 1, cpu=8, accept="whole", node="shared")
    snapshot = save(tmp_path, [*whole, *jobs, shared, *notebooks, misplaced])

    metrics = scrape(serve("--snapshot", snapshot))

    expected = {
        'cache_objects{resource="nodes"}': 71,
        'cache_objects{resource="pods"}': 75,
        'gpus_used{mode="whole"}': 70,
        'gpus_free{mode="whole"}': 70,
        'gpus_stranded{mode="whole",cause="short_of_cpu"}': 70,
        'gpus_used{mode="time-sliced"}': 1.25,
        'gpus_free{mode="time-sliced"}': 0.75,
        'gpus_stranded{mode="time-sliced",cause="short_of_cpu"}': 0,
        'shared_devices{mode="time-sliced",pods="2"}': 1,
        'shared_devices{mode="time-sliced",pods="3"}': 1,
        'shared_device_pods_mean{mode="time-sliced"}': 2.5,
        'shared_device_pods_max{mode="time-sliced"}': 3,
        'pods_in_breach{reason="wrong_mode"}': 1,
    }
    assert {series: metrics[series] for series in expected} == expected


def test_models_are_bounded_and_waiting_pods_are_counted(serve, tmp_path):
    nodes = [whole_node(f"node-{index}", gpus=2) for index in range(40)]
    for index, node in enumerate(nodes):
        node["metadata"]["labels"]["nvidia.com/gpu.product"] = f"M{index * 7 % 40:02}"
    pods = [pod("train", 1, node="node-0"), pod("waits", 8), pod("has-no-gpu")]

    metrics = scrape(serve("--snapshot", save(tmp_path, nodes + pods)))

    free = {series: n for series, n in metrics.items() if 'state="free"' in series}
    assert len(free) == 33 and sum(free.values()) == 79
    assert free['model_gpus{model="M31",state="free"}'] == 2
    assert free['model_gpus{model="other",state="free"}'] == 16
    assert metrics['model_gpus{model="M00",state="used"}'] == 1
    assert metrics["gpu_pods_waiting"] == 1
    assert not {"prometheus_up", "nodes_unmeasured", "devices_idle"} & set(metrics)


def test_a_rejected_config_shows_until_it_is_mended(serve_snapshot, tmp_path):
    config, draft = tmp_path / "slicewise.yaml", tmp_path / "draft.yaml"
    config.write_text("apiVersion: slicewise/v1\n")
    slicewise = serve_snapshot("--config", config)

    for value, result, successful in ("maybe", "failure", 0), ("false", "success", 1):
        draft.write_text(f"apiVersion: slicewise/v1\nobserveOnly: {value}\n")
        draft.replace(config)
        metrics = wait_for_metric(slicewise, f'config_reloads_total{{result="{result}"}}', 1)
        assert metrics["config_last_reload_successful"] == successful


def test_every_alert_has_a_test_that_passes():
    tests = MONITORING / "alerts.test.yaml"

    promtool("check", "rules", MONITORING / "alerts.yaml")
    promtool("test", "rules", tests)
    assert set(re.findall(r"alertname: (\w+)", tests.read_text())) == {r["alert"] for r in RULES}


@pytest.mark.parametrize("rule", SERVER_RULES, ids=lambda rule: rule["alert"])
def test_alerts_read_metrics_that_exist(serve_snapshot, rule):
    names = {name.removesuffix("_bucket") for name in re.findall(r"slicewise_\w+", rule["expr"])}

    assert names and names <= families_of(serve_snapshot())
