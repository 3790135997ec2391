"""Every thread at work at once. `make races` runs this under ThreadSanitizer."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import pod, time_sliced_node, wait_until
from harness.admission import sized
from harness.api_proxy import ApiProxy
from harness.books import audit
from harness.churn import Churn
from harness.dcgm import Exporter, Gpu
from harness.faults import inflicted
from harness.monitoring import Prometheus, scrape, wait_for_metric
from harness.nodes import tainted
from harness.reference import PLUGIN_NAMESPACE

LEAST_ROUNDS = 30  # Of every activity. The quick ones go on until the slowest has had its share.
LEAST_RELISTS = 3


def configuration(serial, prometheus):
    url = "" if serial % 64 == 63 else prometheus.url
    return (
        "apiVersion: slicewise/v1\n"
        "admission: {pinMode: true, route: true}\n"
        "timeouts: {reservation: 1s, settle: 20ms, confirm: 20ms}\n"
        f"weights: {{pressure: {1 + serial % 3}}}\n"
        f"observeOnly: {'true' if serial % 4 == 3 else 'false'}\n"
        f"prometheus: {{url: '{url}', interval: 100ms}}\n"
    )


def names(items):
    return [item["name"] for item in items]


def run_together(activities):
    """Repeat each activity on a thread of its own, until all have had their least rounds."""
    rounds = dict.fromkeys(activities, 0)
    failed = threading.Event()

    def repeat(activity):
        try:
            while not failed.is_set() and any(rounds[key] < activities[key] for key in rounds):
                activity(rounds[activity])
                rounds[activity] += 1
                time.sleep(0.005)
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(len(activities)) as pool:
        list(pool.map(repeat, activities))


def test_webhooks_watches_reloads_and_pages_run_at_once(
    cluster, control_plane, running, serve, start_scheduler, tmp_path
):
    churn = Churn(cluster, population=24)
    churn.create_nodes()
    nodes = churn.node_names
    # The other nodes come and go. The taint keeps other pods off this one.
    cluster.create(tainted(time_sliced_node("steady", cards=1, replicas=4)))
    plugins = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "device-plugin-configs", "namespace": PLUGIN_NAMESPACE},
        "data": {"any": "version: v1"},
    }
    cluster.create(pod("tenant", 1, node="steady"))
    config = tmp_path / "slicewise.yaml"
    gpus = [Gpu(name, index, used=2048, util=30) for name in nodes for index in range(2)]
    exporter = running(Exporter([*gpus, Gpu("steady", used=4096, pod="tenant")]))
    prometheus = running(Prometheus(tmp_path, exporter.job()))
    config.write_text(configuration(0, prometheus))
    proxy = running(ApiProxy(control_plane))
    slicewise = serve("--kubeconfig", proxy.kubeconfig(), "--config", config)
    start_scheduler(slicewise)
    cluster.place(pod("resident", 1))
    serials = itertools.count()

    def schedule(_round):
        offered = pod(f"offered-{next(serials) % 4}", 1, gpu_memory="1Gi")
        slicewise.prioritize(offered, slicewise.passing(offered, nodes))

    def preempt(_round):
        victims = {node: {"Pods": [{"UID": "victim"}]} for node in nodes}
        slicewise.call("preempt", {"Pod": pod("urgent", 1), "NodeNameToMetaVictims": victims})

    def admit(serial):
        request = {
            "uid": str(serial),
            "operation": "CREATE",
            "kind": {"kind": "Pod"},
            "dryRun": serial % 3 == 2,
            "object": sized(f"admitted-{serial}", accept=None, gpu_memory="1Gi"),
        }
        reply = slicewise.call("mutate", {"apiVersion": "admission.k8s.io/v1", "request": request})
        assert reply["response"]["allowed"]

    def change(_round):
        churn.run(2)
        cluster.create(plugins)
        cluster.delete(plugins)

    def relist(_round):
        lists = 'cache_lists_total{resource="pods"}'
        failures = 'cache_failures_total{resource="pods"}'
        before = scrape(slicewise)
        with inflicted("410", proxy, slicewise):
            wait_until(lambda: scrape(slicewise)[failures] >= before[failures] + 2, "a refusal")
        wait_until(lambda: scrape(slicewise)[lists] > before[lists], "a new list")
        time.sleep(1.5)  # For events.

    def install(text):
        config.with_suffix(".new").write_text(text)
        config.with_suffix(".new").rename(config)
        slicewise.process.signal(signal.SIGHUP)

    def reload(serial):
        install(configuration(serial, prometheus))
        time.sleep(0.05)

    def fetch(path):
        reply = slicewise.get(path)
        assert reply.status == 200, (path, reply.body)
        return reply

    def browse(_round):
        assert b"<h1>slicewise</h1>" in fetch("/").body
        assert fetch("/readyz").body == b"ok\n"
        assert "steady" in names(fetch("/api/status").json()["nodes"])
        (steady,) = fetch("/api/status?node=steady").json()["nodes"]
        assert names(steady["tenants"]) == ["tenant"]
        assert names(fetch("/api/pods?search=tenant").json()["running"]["pods"]) == ["tenant"]
        assert len(fetch("/api/decisions?limit=1").json()["decisions"]) == 1

    def explain(_round):
        assert fetch("/api/explain?pod=default/resident").json()["pod"] == "default/resident"

    quick = [schedule, lambda serial: schedule(serial), preempt, change, reload, browse, explain]
    quick += [admit, lambda serial: admit(serial), lambda _round: scrape(slicewise)]
    run_together({**dict.fromkeys(quick, LEAST_ROUNDS), relist: LEAST_RELISTS})

    assert scrape(slicewise)['config_reloads_total{result="success"}'] >= LEAST_ROUNDS / 3
    assert prometheus.queries_answered() >= LEAST_ROUNDS
    assert slicewise.logs("mutate", right_size="changed")
    # Pods may have been refused for the sake of those that never came. A node's event wakes them.
    install("apiVersion: slicewise/v1\ntimeouts: {reservation: 1s}\n")
    wait_for_metric(slicewise, "pods_in_flight", 0)
    churn.recreate_node()
    audit(slicewise, control_plane)
