"""Faults while pods are being scheduled. After each, the books must agree with the cluster."""

import json
import signal
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pytest

from harness import Cluster, Scheduler, Slicewise, pod, run_slicewise, wait_until, whole_node
from harness.api_proxy import ApiProxy, Refusal
from harness.books import audit
from harness.churn import Churn
from harness.faults import inflicted
from harness.monitoring import scrape
from harness.restorable import RestorableControlPlane

RETRYING = "cannot follow the cluster; retrying"
CATCH_UP_SECONDS = 10
HOUR = 3600


@dataclass
class Rig:
    plane: RestorableControlPlane
    cluster: Cluster
    proxy: ApiProxy
    churn: Churn
    slicewise: Slicewise
    env: dict
    config: Path
    token: Path

    def audit(self):
        audit(self.slicewise, self.plane)

    def set_reservation_timeout(self, timeout):
        staged = self.config.with_suffix(".new")
        staged.write_text(f"apiVersion: slicewise/v1\ntimeouts: {{reservation: {timeout}}}\n")
        staged.rename(self.config)

    def shorten_reservations(self):
        self.set_reservation_timeout("3s")
        self.slicewise.process.signal(signal.SIGHUP)
        self.slicewise.wait_for_log("config reloaded")

    def wait_for_failures(self, count):
        def have_failed():
            return all(value >= count for value in self.per_resource("cache_failures_total"))

        wait_until(have_failed, f"{count} failures of each watch")

    def wait_for_watches(self):
        wait_until(lambda: all(self.per_resource("cache_watching")), "watches", CATCH_UP_SECONDS)

    def per_resource(self, metric):
        metrics = scrape(self.slicewise)
        return [metrics[f'{metric}{{resource="{name}"}}'] for name in ("nodes", "pods")]

    def assert_named_once(self, cause):
        for resource in ("nodes", "pods"):
            warnings = self.slicewise.logs(RETRYING, resource=resource, level="warn")
            causes = Counter(warning["cause"] for warning in warnings)
            assert [count for text, count in causes.items() if cause in text] == [1], causes


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    directory = tmp_path_factory.mktemp("faults")
    with ExitStack() as stack:
        plane = stack.enter_context(RestorableControlPlane(directory))
        proxy = stack.enter_context(ApiProxy(plane))
        cluster = Cluster(plane.api)
        churn = Churn(cluster, population=24)
        churn.create_nodes()
        config, token, env = directory / "slicewise.yaml", directory / "token", {}
        kubeconfig = proxy.kubeconfig({"tokenFile": str(token)})
        slicewise = Slicewise(directory, "--kubeconfig", kubeconfig, "--config", config, env=env)
        stack.enter_context(Scheduler(directory, plane, slicewise.url))
        yield Rig(plane, cluster, proxy, churn, slicewise, env, config, token)


@pytest.fixture
def rig(shared_rig):
    """A new slicewise, whose reservations last so long that a forgotten one fails the audit."""
    shared_rig.set_reservation_timeout("10m")
    shared_rig.token.write_text(shared_rig.plane.token())
    shared_rig.env.clear()
    shared_rig.proxy.heal()
    shared_rig.proxy.on_request = lambda path: None
    with shared_rig.slicewise:
        shared_rig.churn.fill()
        shared_rig.audit()
        time.sleep(1)  # A watch that ends sooner counts as refused.
        yield shared_rig


CAUSES = {
    "401": "HTTP 401",
    "403": "HTTP 403",
    "500": "HTTP 500",
    "HTML 200": "sent a web page",
    "HTML 502": "HTTP 502: an HTML page",
}


@pytest.mark.parametrize("fault", CAUSES)
def test_refusals_are_named_once_and_outlived(rig, fault):
    with inflicted(fault, rig.proxy, rig.slicewise):
        rig.churn.run_each()
        rig.wait_for_failures(4)
    rig.wait_for_watches()
    rig.audit()
    rig.assert_named_once(CAUSES[fault])


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed(rig, status):
    asked = []
    rig.proxy.refusal = Refusal.of_api(status, retry_after=2)
    rig.proxy.on_request = lambda path: "/pods?" in path and asked.append(time.monotonic())
    rig.proxy.cut()
    rig.churn.run_each()
    wait_until(lambda: len(asked) >= 2, "a second try")
    rig.proxy.heal()
    assert asked[1] - asked[0] >= 2
    rig.audit()
    rig.assert_named_once(f"HTTP {status}")


def test_a_watch_cut_in_mid_line_loses_nothing(rig):
    with inflicted("torn", rig.proxy, rig.slicewise):
        rig.churn.run_each()
        rig.wait_for_failures(2)
    rig.audit()
    assert rig.per_resource("cache_skipped_objects_total") == [0, 0]


def test_a_delayed_watch_is_no_failure(rig):
    with inflicted("delayed", rig.proxy, rig.slicewise):
        rig.churn.run_each()
        rig.churn.run_each()
        rig.audit()
    assert rig.slicewise.logs(RETRYING) == []


def test_namesakes_replace_pods_and_nodes_in_a_new_list(rig):
    """No event tells of the old ones' deletion, nor of a pod that came and went."""
    with inflicted("410", rig.proxy, rig.slicewise):
        rig.wait_for_failures(2)
        rig.churn.run_each()
        rig.cluster.place(pod("mayfly", 1))
        rig.cluster.delete(pod("mayfly"))
    rig.audit()
    assert rig.per_resource("cache_lists_total") == [2, 2]


def test_a_compaction_during_an_outage_loses_nothing(rig):
    with inflicted("closed", rig.proxy, rig.slicewise):
        rig.churn.run_each()
        rig.plane.compact()
    rig.audit()


def test_a_token_that_goes_bad_is_replaced(rig):
    rig.token.write_text("expired")
    rig.proxy.cut()
    rig.churn.run_each()
    rig.wait_for_failures(4)
    rig.token.write_text(rig.plane.token())
    rig.wait_for_watches()
    rig.audit()
    rig.assert_named_once("HTTP 401")


def test_every_pod_is_placed_after_slicewise_was_dead(rig):
    pods = [pod(f"burst-{index}", index % 2, cpu="100m") for index in range(30)]
    rig.cluster.create(*pods[:10])
    rig.slicewise.wait_for_log("filter", pod="default/burst-0")
    rig.slicewise.kill()
    rig.cluster.create(*pods[10:20])
    rig.cluster.wait_bound(pods[10:20:2])  # Those without GPUs.
    rig.cluster.create(*pods[20:])
    rig.slicewise.start()
    rig.audit()
    rig.cluster.delete(*pods)


def test_every_pod_is_placed_after_slicewise_was_frozen(rig):
    # On thawing, it reads calls that kube-scheduler gave up on. Only their timeout ends some.
    rig.shorten_reservations()
    pods = [pod(f"burst-{index}", index % 2, cpu="100m") for index in range(12)]
    rig.cluster.place(pods[0])
    with inflicted("frozen", rig.proxy, rig.slicewise):
        rig.cluster.create(*pods[1:])
        rig.cluster.wait_bound([pods[2]])  # It has no GPU.
    rig.audit()
    rig.cluster.delete(*pods)


def test_the_wall_clock_may_jump(rig, tmp_path):
    offset = tmp_path / "offset"

    def jump(seconds):
        offset.with_suffix(".new").write_text(f"{seconds:+}\n")
        offset.with_suffix(".new").rename(offset)

    def logged_offset():
        stamp = rig.slicewise.logs()[-1]["time"].replace("Z", "+00:00")
        return datetime.fromisoformat(stamp).timestamp() - time.time()

    jump(0)
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    rig.slicewise.stop()
    rig.env.update(
        LD_PRELOAD=str(library),
        ASAN_OPTIONS="verify_asan_link_order=0",
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
        FAKETIME_FORCE_MONOTONIC_FIX="0",
    )
    rig.slicewise.start()
    for seconds in (5 * HOUR, -5 * HOUR):
        with inflicted("delayed", rig.proxy, rig.slicewise):
            rig.churn.run_each()
            jump(seconds)
            rig.churn.run_each()
        rig.audit()
        assert logged_offset() == pytest.approx(seconds, abs=HOUR)
        assert all(0 <= age < HOUR for age in rig.per_resource("cache_age_seconds"))
    assert scrape(rig.slicewise)['reservations_total{outcome="expired"}'] == 0
    assert rig.slicewise.logs(RETRYING) == []

    # A new connection does need the right date, for the server's certificate.
    jump(-1000 * HOUR)
    rig.proxy.cut()
    rig.churn.run_each()
    rig.wait_for_failures(4)
    jump(0)
    rig.audit()
    rig.assert_named_once("certificate is not yet valid")


def test_it_catches_up_with_a_restarted_api_server(rig):
    # If the reply to a binding is lost, kube-scheduler offers a pod that is already bound.
    rig.shorten_reservations()
    rig.churn.run_each()
    rig.plane.stop_apiserver()
    rig.wait_for_failures(5)
    assert rig.slicewise.get("/readyz").status == 200
    rig.plane.start_apiserver()
    rig.wait_for_watches()
    rig.cluster.create(pod("afterwards", 1))
    rig.audit()
    rig.slicewise.wait_for_log("watching again", resource="pods")


def test_a_pod_that_becomes_undecodable_is_left_out_as_a_list_would():
    states = [whole_node("a", 2), pod("p", 1, node="a"), pod("p", 1, node="a", cpu="much")]
    dump = json.dumps({"kind": "List", "items": states})
    done = run_slicewise("status", "-o", "json", "--snapshot", "-", stdin=dump)
    assert json.loads(done.stdout)["summary"]["used"] == 0
    assert "object skipped" in done.stderr
