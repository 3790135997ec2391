"""The device plugin's ConfigMap tells what labels do not, where slicewise may read it."""

import json

from harness import cpu_node, pod, rbac, reference, time_sliced_node, wait_until
from harness.api import object_path

CONFIG_LABEL = {reference.PLUGIN_CONFIG_LABEL: "time-slicing-5"}

# The Operator manages this node, but GPU Feature Discovery has not described it.
UNDESCRIBED = cpu_node(
    "undescribed",
    labels={
        **CONFIG_LABEL,
        "nvidia.com/gpu.present": "true",
        "nvidia.com/gpu.deploy.device-plugin": "true",
    },
    resources={"nvidia.com/gpu": 5},
)


def config_map_warnings(slicewise):
    records = slicewise.logs(level="warn")
    return [record for record in records if "configmap" in json.dumps(record).lower()]


def test_a_readable_config_map_fills_in_for_missing_labels(cluster, schedule_on):
    slicewise = schedule_on(reference.config_map(), UNDESCRIBED)

    assert cluster.place(pod("notebook", gpus=1, accept="time-sliced")) == "undescribed"
    assert "slicewise: " in cluster.refuse(pod("train", gpus=1, accept="whole"))
    assert config_map_warnings(slicewise) == []


def test_an_unreadable_config_map_costs_one_warning(cluster, control_plane, serve, start_scheduler):
    cluster.create(reference.config_map(), UNDESCRIBED)
    kubeconfig = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    slicewise = serve("--kubeconfig", kubeconfig)
    start_scheduler(slicewise)

    # The node's mode is unknown: a pod that needs a certain one waits, and others pass.
    assert "slicewise: " in cluster.refuse(pod("notebook", gpus=1, accept="time-sliced"))
    assert cluster.place(pod("unmarked", gpus=1)) == "undescribed"

    slicewise.stop()
    assert len(config_map_warnings(slicewise)) == 1


def test_fail_requests_greater_than_one_is_followed_live(cluster, start_slicewise):
    node = time_sliced_node("shared", cards=1, replicas=5, labels=CONFIG_LABEL)
    cluster.create(reference.config_map(), node)
    slicewise = start_slicewise()
    pair = pod("pair", gpus=2)
    assert slicewise.passing(pair, ["shared"]) == ["shared"]

    strict = reference.time_slicing(5, failRequestsGreaterThanOne=True)
    config_map = reference.config_map({"time-slicing-5": strict})
    cluster.api.patch(object_path(config_map), config_map)

    wait_until(lambda: slicewise.refusals(pair, ["shared"]), "the new ConfigMap to count")
    assert slicewise.passing(pod("single", gpus=1), ["shared"]) == ["shared"]
