"""Devices that fail, and device plugins that stop, under running pods."""

import pytest

from harness import node_of, wait_until
from harness.api import object_path
from harness.controllers import deployment, pods_of

from .installation import gpu_pod, is_ready

COST = "controller.kubernetes.io/pod-deletion-cost"


def totals(site, node):
    summary = site.status(node.name)["summary"]
    return summary["used"], summary["free"], summary["stranded"]["total"]


def test_the_pod_on_an_unhealthy_device_is_named_until_that_recovers(site, nodes):
    a = nodes[0]
    pods = site.run(gpu_pod("one", only_on=a), gpu_pod("two", only_on=a))
    holders = {site.devices_of(pod): pod["metadata"]["name"] for pod in pods}

    a.advertise(unhealthy=["GPU-a-1"])

    site.await_metric("pods_on_unhealthy_devices", 1)
    (named,) = site.status()["onUnhealthyDevices"]
    assert (named["name"], named["devices"][0]["id"]) == (holders["GPU-a-1"], "GPU-a-1")
    assert f"default/{named['name']}" in site.command("doctor")
    assert totals(site, a) == (2, 0, 0)

    a.advertise()
    site.await_metric("pods_on_unhealthy_devices", 0)


@pytest.mark.parametrize("failed, left", [("GPU-a-0", "GPU-a-1"), ("GPU-a-1", "GPU-a-0")])
def test_a_scale_down_ends_the_replica_on_the_unhealthy_device(site, nodes, failed, left):
    a = nodes[0]
    site.create(chat := deployment(gpu_pod("chat", only_on=a), 2))
    wait_until(lambda: sum(map(is_ready, pods_of(site, chat))) == 2, "both replicas to run")
    (sick,) = [pod for pod in pods_of(site, chat) if site.devices_of(pod) == failed]

    a.advertise(unhealthy=[failed])
    site.wait_for([sick], lambda pod: int(pod["metadata"]["annotations"].get(COST, 0)) < 0)
    site.api.patch(object_path(chat), {"spec": {"replicas": 1}})

    wait_until(lambda: len(pods_of(site, chat)) == 1, "one replica to be ended")
    assert site.devices_of(pods_of(site, chat)[0]) == left


def test_status_shows_the_cards_that_the_containers_really_got(site, nodes):
    a = nodes[0]
    site.share(a, replicas=4)
    pods = site.run(*(gpu_pod(f"web-{index}", accept="time-sliced") for index in range(3)))

    # This plugin fills one card first, where the estimate would be two pods and one.
    assert {site.devices_of(pod).partition("::")[0] for pod in pods} == {"GPU-a-0"}
    site.await_metric('shared_device_pods_max{mode="time-sliced"}', 3)
    (node,) = site.status("a")["nodes"]
    assert [pod["devices"][0]["id"] for pod in node["tenants"]] == ["GPU-a-0"] * 3
    assert "~" not in site.command("status")


def test_a_pod_waits_for_a_stopped_plugin_and_then_gets_the_free_card(site, nodes):
    a = nodes[0]
    (first,) = site.run(gpu_pod("first", only_on=a))

    a.stop_plugin()

    assert totals(site, a) == (1, 0, 1)
    site.await_metric('gpus_free{mode="whole"}', 2)
    assert node_of(site.run(gpu_pod("elsewhere"))[0]) == "b"
    waiting = gpu_pod("waiting", only_on=a)
    site.refuse(waiting)

    a.start_plugin()

    (started,) = site.wait_for([waiting], is_ready)
    assert (site.devices_of(first), site.devices_of(started)) == ("GPU-a-0", "GPU-a-1")
    wait_until(lambda: totals(site, a) == (2, 0, 0), "both cards to count as used")
