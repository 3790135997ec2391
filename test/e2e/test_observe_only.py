"""With observeOnly, kube-scheduler chooses alone and slicewise says what it makes of that."""

import copy

import pytest

from harness import free_port, pod, priority_class, time_sliced_node, whole_node
from harness.monitoring import scrape, wait_for_metric

OTHERWISE = "would have chosen otherwise"
SHARED = time_sliced_node("shared", cards=1, replicas=5)


def only_on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": node}}


def preferring(node):
    return {"kubernetes.io/hostname": node}


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "slicewise.yaml"
    path.write_text("apiVersion: slicewise/v1\nobserveOnly: true\n")
    return path


@pytest.fixture
def observe_on(cluster, config, start_slicewise, start_scheduler):
    def start(*objects):
        cluster.create(*objects)
        slicewise = start_slicewise("--config", config)
        start_scheduler(slicewise)
        return slicewise

    return start


def test_a_dearer_node_that_the_pod_prefers_is_as_good(cluster, observe_on):
    slicewise = observe_on(SHARED, whole_node("a", gpus=8))

    assert cluster.place(pod("choosy", 1, prefer=preferring("shared"))) == "shared"

    assert slicewise.wait_for_log("observed", pod="default/choosy")["verdict"] == "as_good"


def test_a_refused_a_worse_and_an_equal_node_are_told_apart(cluster, observe_on):
    nodes = [whole_node("a", gpus=8), whole_node("b", gpus=8), copy.deepcopy(SHARED)]
    for node in nodes:
        # An image of this size draws kube-scheduler, and is too small for slicewise to heed.
        name = node["metadata"]["name"]
        node["status"]["images"] = [{"names": [f"{name}:latest"], "sizeBytes": 250 * 2**20}]
    slicewise = observe_on(*nodes)

    def place_on(node, name, **options):
        manifest = pod(name, 1, cpu="1m", memory="1Mi", **options)
        manifest["spec"]["containers"][0]["image"] = node
        assert cluster.place(manifest) == node

    place_on("b", "equal")  # slicewise's own favourite would be "a", by name.
    place_on("shared", "worse")
    place_on("shared", "refused", accept="whole")

    equal = slicewise.wait_for_log("observed", pod="default/equal")
    assert (equal["verdict"], equal["node"], equal["preferred"]) == ("as_good", "b", "a")
    worse = slicewise.wait_for_log(OTHERWISE, pod="default/worse", verdict="worse")
    assert worse["preferred"] in ("a", "b") and worse["extra_cost"] > 0
    refused = slicewise.wait_for_log(OTHERWISE, pod="default/refused", verdict="refused")
    assert (refused["node"], refused["reason"]) == ("shared", "mode_time_sliced")

    metrics = scrape(slicewise)
    for verdict in "as_good", "worse", "refused":
        assert metrics[f'observed_placements_total{{verdict="{verdict}"}}'] == 1
    assert metrics['observed_refusals_total{reason="mode_time_sliced"}'] == 1
    assert metrics['pods_in_breach{reason="wrong_mode"}'] == 1
    assert not any(metrics[name] for name in metrics if name.startswith(("refusals", "reserv")))


def test_a_node_that_was_not_offered_is_no_better_choice(cluster, observe_on):
    slicewise = observe_on(SHARED, whole_node("whole", gpus=8))

    cluster.place(pod("pinned", 1, spec=only_on("shared")))

    assert slicewise.wait_for_log("observed", pod="default/pinned")["verdict"] == "as_good"


def test_a_burst_is_judged_by_the_pods_that_really_came_first(cluster, observe_on):
    slicewise = observe_on(SHARED)

    cluster.place_all([pod(f"pod-{index}", 1, max_sharers=2) for index in range(5)])

    metrics = wait_for_metric(slicewise, 'observed_refusals_total{reason="too_many_sharers"}', 3)
    assert metrics['observed_placements_total{verdict="as_good"}'] == 2


def test_preemption_is_not_vetoed_and_a_nominee_is_not_its_own_neighbour(cluster, observe_on):
    crowd = [pod(f"notebook-{index}", 1, node="shared") for index in range(5)]
    slicewise = observe_on(priority_class("high", 1000), SHARED, *crowd)

    assert cluster.place(pod("fits", 1, max_sharers=5, priority="high")) == "shared"
    assert slicewise.wait_for_log("observed", pod="default/fits")["verdict"] == "as_good"

    assert cluster.place(pod("misfit", 1, accept="whole", priority="high")) == "shared"
    slicewise.wait_for_log(OTHERWISE, pod="default/misfit", verdict="refused")


def test_the_mode_reloads_live(serve_snapshot, config):
    slicewise = serve_snapshot("--config", config)
    train, nodes = pod("train", 1, accept="whole"), ["qcs05", "qcs06"]
    assert slicewise.passing(train, nodes) == nodes
    assert slicewise.passing(pod("faulty", 1, accept="hole"), nodes) == nodes
    assert slicewise.call("prioritize", {"Pod": train, "NodeNames": nodes}) == []

    config.write_text("apiVersion: slicewise/v1\n")

    wait_for_metric(slicewise, "observe_only", 0)
    assert slicewise.passing(train, nodes) == ["qcs06"]


def test_nothing_fails_before_the_first_sync(serve, config, control_plane):
    nowhere = {"server": f"https://127.0.0.1:{free_port()}"}
    kubeconfig = control_plane.kubeconfig({"token": "unused"}, nowhere)
    slicewise = serve("--kubeconfig", kubeconfig, "--config", config, wait_ready=False)

    assert slicewise.passing(pod("train", 1, accept="whole"), ["a", "b"]) == ["a", "b"]
    assert slicewise.prioritize(pod("train", 1), ["a", "b"]) == {"a": 0, "b": 0}
    metrics = scrape(slicewise)
    assert metrics["cache_synced"] == 0
    assert not any(name.startswith("gpus_") for name in metrics)
