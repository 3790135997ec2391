"""A pod's needs hold whatever happens to slicewise, and other pods hardly notice."""

import signal
import time

import pytest

from harness import Scheduler, cpu_node, node_of, pod, time_sliced_node, whole_node
from harness.api_proxy import ApiProxy
from harness.monitoring import scrape, wait_for_metric
from harness.nodes import tainted
from ordinary import gpu_node, gpu_pod

PROMISE = 15  # Seconds.
UNLISTED = "nvidia.com/mig-1g.99gb"


def shared_node(name, replicas=5):
    return tainted(time_sliced_node(name, cards=1, replicas=replicas))


def has_met_an_error(seen):
    return node_of(seen) or "SchedulerError" in str(seen["status"])


def test_waiting_pods_stay_off_a_node_that_joins_during_a_restart(cluster, schedule_as_installed):
    slicewise = schedule_as_installed(shared_node("old"), cpu_node("plain"))
    pods = [gpu_pod(f"train-{index}", accept="whole") for index in range(20)]
    cluster.create(*pods)
    cluster.wait_decided(pods)

    slicewise.kill()
    cluster.create(shared_node("new", 20))
    cluster.wait_for(pods, has_met_an_error)
    assert cluster.place(pod("web")) == "plain"
    assert set(cluster.placements().values()) == {None, "plain"}

    slicewise.start()
    cluster.create(gpu_node("whole", 20, cpu=64))
    assert set(cluster.wait_bound(pods)) == {"whole"}


def test_failing_open_places_gpu_pods_meanwhile(
    cluster, control_plane, start_slicewise, running, tmp_path
):
    cluster.create(shared_node("shared"))
    slicewise = start_slicewise()
    scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
    scheduler.config["extenders"][0]["ignorable"] = True
    running(scheduler)
    cluster.refuse(gpu_pod("before", accept="whole"))

    slicewise.stop()

    assert cluster.place(gpu_pod("during", accept="whole")) == "shared"


def test_a_resource_that_the_list_lacks_is_filtered_and_scored(cluster, schedule_on):
    nodes = [whole_node(name, 0, resources={UNLISTED: 4}) for name in "ab"]
    slicewise = schedule_on(*nodes)

    assert "slicewise: " in cluster.refuse(pod("train", 1, resource=UNLISTED, accept="whole"))
    assert len(set(cluster.place_all([pod(name, 1, resource=UNLISTED) for name in "xy"]))) == 1
    assert slicewise.logs("prioritize", pod="default/x")


def test_a_listed_pod_is_judged_and_counted_once(cluster, schedule_on):
    slicewise = schedule_on(whole_node("a", 2), whole_node("b", 2))

    cluster.place(pod("any", 1))

    assert [len(slicewise.logs(verb)) for verb in ("filter", "prioritize")] == [1, 1]
    assert scrape(slicewise)['request_duration_seconds_count{verb="filter"}'] == 1


def test_a_frozen_slicewise_costs_other_pods_only_the_short_timeouts(
    cluster, start_slicewise, start_scheduler
):
    cluster.create(cpu_node("a"), cpu_node("b"))
    slicewise = start_slicewise()
    scheduler = start_scheduler(slicewise)
    assert scheduler.config["extenders"][1]["httpTimeout"] == "200ms"  # For each of two calls.

    slicewise.process.signal(signal.SIGSTOP)
    try:
        # With even one call at the first entry's timeout, these would take 40 s.
        cluster.place_all([pod(f"web-{index}") for index in range(20)], timeout=20)
    finally:
        slicewise.kill()


def test_a_restart_takes_up_the_refused_pods(
    cluster, control_plane, serve, start_scheduler, tmp_path
):
    """Only slicewise sees a rule go, so nothing else would wake the pod."""
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\npodRules: [{defaults: {accept: [whole]}}]\n")
    cluster.create(shared_node("shared"))
    slicewise = serve("--kubeconfig", control_plane.installed_kubeconfig(), "--config", config)
    start_scheduler(slicewise)
    cluster.refuse(waiting := gpu_pod("waiting"))
    time.sleep(2.5)  # kube-scheduler tries it once more, for the change of its status.

    slicewise.kill()
    slicewise.start()
    wait_for_metric(slicewise, "pods_parked", 1)
    assert "annotations" not in cluster.get(waiting)["metadata"]
    config.write_text("apiVersion: slicewise/v1\n")

    assert cluster.wait_bound([waiting], PROMISE) == ["shared"]


@pytest.mark.parametrize("fault", ["refused", "silent"])
def test_a_placement_is_kept_while_the_watch_is_lost(
    cluster, control_plane, running, serve, start_scheduler, tmp_path, fault
):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\ntimeouts: {reservation: 1s}\n")
    cluster.create(shared_node("shared"))
    proxy = running(ApiProxy(control_plane))
    slicewise = serve("--kubeconfig", proxy.kubeconfig(), "--config", config)
    start_scheduler(slicewise)
    if fault == "silent":
        proxy.delay = 20.0  # Only the watches: a look-up of the pod is answered.
    else:
        proxy.closed = True
        proxy.cut()

    assert cluster.place(gpu_pod("loner", max_sharers=1)) == "shared"
    time.sleep(6)  # Past the timeout, and past the look-up.

    assert "allows no more sharers" in cluster.refuse(gpu_pod("neighbour"))


def test_without_a_watch_a_pod_holds_up_only_its_own_node(
    cluster, control_plane, running, serve, start_scheduler
):
    cluster.create(*(shared_node(name) for name in "abc"))
    proxy = running(ApiProxy(control_plane))
    slicewise = serve("--kubeconfig", proxy.kubeconfig())
    start_scheduler(slicewise)
    proxy.closed = True
    proxy.cut()
    time.sleep(1.5)  # Longer than the gap between two watches.

    nodes = cluster.place_all([gpu_pod(f"loner-{n}", max_sharers=1) for n in range(3)])

    assert sorted(nodes) == ["a", "b", "c"]
