"""The metrics of a live cluster, and the dashboard that reads them."""

import json
import re

from common.alerts import RULES
from common.dumps import save
from harness import free_port, pod, reference, wait_until, whole_node
from harness.dcgm import MINUTE, Gpu, history
from harness.monitoring import MONITORING, Prometheus, promtool, scrape, scrape_job
from harness.monitoring import wait_for_metric

PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]


def test_the_text_passes_promtool_and_names_nothing_in_the_cluster(cluster, schedule_on):
    slicewise = schedule_on(*reference.objects())
    cluster.place(pod("train", 1, accept="whole", namespace="tenant"))

    reply = slicewise.get("/metrics")

    promtool("check", "metrics", stdin=reply.body)
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert not re.search(rb"qcs0|train|tenant|nvidia|inference", reply.body)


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
    snapshot = save(tmp_path, [whole_node("a", 1), pod("unreadable", cpu="many")])

    for slicewise in start_slicewise("--config", config), serve("--snapshot", snapshot):
        assert scrape(slicewise)['cache_skipped_objects_total{resource="pods"}'] == 1


def test_every_dashboard_query_finds_data_in_a_real_prometheus(
    cluster, start_slicewise, start_scheduler, running, tmp_path
):
    port = free_port()
    cluster.create(*reference.objects())
    gpus = [Gpu("qcs05"), Gpu("qcs06"), Gpu("qcs07").instance(1)]
    measuring = running(Prometheus(tmp_path, history=history(lambda _age: gpus, 20 * MINUTE)))
    listen = "--metrics-listen", f"127.0.0.1:{port}"
    slicewise = start_slicewise(*listen, "--prometheus", measuring.url)
    prometheus = running(Prometheus(tmp_path, scrape_job("slicewise", port)))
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
