"""The metrics, and the alert rules and dashboard that read them."""

import json
import re

import pytest
import yaml

from harness import ROOT, free_port, pod, reference, time_sliced_node, wait_until, whole_node
from harness.monitoring import MONITORING, Prometheus, promtool, scrape, wait_for_metric

RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
GPU_NODES = ["qcs05", "qcs06"]


def families_of(slicewise):
    return set(re.findall(r"^# TYPE (\w+)", slicewise.get("/metrics").body.decode(), re.M))


def save_snapshot(directory, *objects):
    path = directory / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return path


def test_the_text_passes_promtool_and_names_nothing_in_the_cluster(cluster, schedule_on):
    slicewise = schedule_on(*reference.objects())
    cluster.place(pod("train", 1, accept="whole", namespace="tenant"))

    reply = slicewise.get("/metrics")

    promtool("check", "metrics", stdin=reply.body)
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert not re.search(rb"qcs0|train|tenant|nvidia|inference", reply.body)


def test_the_manual_lists_exactly_the_metrics_that_exist(serve_snapshot):
    listed = re.findall(r"^\| `(slicewise_\w+)`", (ROOT / "docs/metrics.md").read_text(), re.M)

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
    snapshot = save_snapshot(tmp_path, *whole, *jobs, shared, *notebooks, misplaced)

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


def test_reservations_are_counted_by_where_the_pod_lands(cluster, schedule_on):
    slicewise = schedule_on(whole_node("a", gpus=8), whole_node("b", gpus=8))

    overruled = cluster.api.create(pod("overruled", 1, spec={"schedulerName": "by-hand"}))
    assert slicewise.prioritize(overruled, ["a", "b"])["a"] == 10
    binding = {"metadata": {"name": "overruled"}, "target": {"name": "b"}}
    cluster.api.post("/api/v1/namespaces/default/pods/overruled/binding", binding)
    cluster.place(pod("followed", 1))

    metrics = wait_for_metric(slicewise, 'reservations_total{outcome="right"}', 1)
    assert metrics['reservations_total{outcome="wrong"}'] == 1
    assert metrics['cache_lists_total{resource="pods"}'] == 1
    assert metrics['cache_watching{resource="pods"}'] == 1
    assert metrics['cache_events_total{resource="pods"}'] >= 4


def test_objects_that_are_too_large_or_unreadable_are_counted(
    cluster, start_slicewise, serve, tmp_path
):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nlimits: {objectBytes: 64Ki}\n")
    large = pod("large")
    large["metadata"]["annotations"] = {"padding": "x" * 100_000}
    cluster.create(large)
    snapshot = save_snapshot(tmp_path, whole_node("a", 1), pod("unreadable", cpu="many"))

    for slicewise in start_slicewise("--config", config), serve("--snapshot", snapshot):
        assert scrape(slicewise)['cache_skipped_objects_total{resource="pods"}'] == 1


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


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_alerts_read_metrics_that_exist(serve_snapshot, rule):
    names = {name.removesuffix("_bucket") for name in re.findall(r"slicewise_\w+", rule["expr"])}

    assert names and names <= families_of(serve_snapshot())


def test_every_dashboard_query_finds_data_in_a_real_prometheus(
    cluster, start_slicewise, start_scheduler, running, tmp_path
):
    port = free_port()
    cluster.create(*reference.objects())
    slicewise = start_slicewise("--metrics-listen", f"127.0.0.1:{port}")
    prometheus = running(Prometheus(tmp_path, port))
    start_scheduler(slicewise)
    cluster.place_all([pod("train", 1, accept="whole"), pod("plain", 1)])

    for panel in PANELS:
        for target in panel["targets"]:
            query = re.sub(r"\$__(rate_interval|range)", "10m", target["expr"])
            query = query.replace("$job", "slicewise")
            series = wait_until(lambda: numbers_in(prometheus.query(query)), f"data for {query}")
            for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
                assert label in series[0]["metric"], panel["title"]
    for rule in RULES:
        assert prometheus.query(rule["expr"]) == [], rule["alert"]


def numbers_in(result):
    return [series for series in result if series["value"][1] != "NaN"]
