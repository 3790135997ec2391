"""What the commands say of pods on parts of cards, and of a large cluster's sample."""

import json

import pytest

from common.dumps import save
from harness import mig_single_node, pod, run_slicewise, time_sliced_node, whole_node
from harness.fleet import Fleet


@pytest.fixture
def run(tmp_path):
    def run_it(objects, *arguments):
        done = run_slicewise(*arguments, "--snapshot", save(tmp_path, objects))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "json" in arguments else done.stdout

    return run_it


def figures(report, key):
    return {each["name"]: each[key]["mean"] for each in report["policies"]}


def test_status_counts_the_pods_on_parts_that_did_not_accept_one(run):
    objects = [
        time_sliced_node("t4", 1, replicas=5),
        pod("unmarked", 1, node="t4"),
        pod("accepts", 1, node="t4", accept="time-sliced"),
        pod("sized", 1, node="t4", gpu_memory="2Gi"),
    ]

    assert "1 pod has only part of a card" in run(objects, "status")
    listed = run(objects, "status", "-o", "json")["unmarkedOnParts"]
    assert [each["name"] for each in listed] == ["unmarked"]


def test_two_replicas_of_one_card_do_not_serve_a_pod_of_two_gpus(run):
    objects = [whole_node("whole", 2), time_sliced_node("t4", 1, replicas=2)]
    objects += [pod(name, 1, node="whole", accept="whole") for name in "ab"]
    objects.append(pod("c-two", 2))

    report = run(objects, "simulate", "-o", "json")

    assert list(figures(report, "refused")) == ["stock", "tuned", "slicewise"]
    assert figures(report, "refused")["slicewise"] == min(figures(report, "refused").values())
    assert figures(report, "onUnusableDevice")["slicewise"] == 0
    assert max(figures(report, "onUnusableDevice").values()) > 0
    assert "LESS" not in report["verdict"]


def test_a_small_pod_joins_one_neighbour_before_it_takes_a_whole_gpu(run):
    """The full MIG node gives its shape nearly all the price, so whole GPUs look worthless."""
    small = {"accept": "whole,mig,time-sliced"}
    objects = [mig_single_node("mig", 56), time_sliced_node("t4", 1, replicas=4)]
    objects += [whole_node(f"whole-{n}", 8) for n in range(4)]
    objects += [pod(f"on-mig-{n}", 1, node="mig", **small) for n in range(56)]
    objects += [pod("large", 1, node="whole-0", accept="whole"), pod("one", 1, node="t4", **small)]

    found = run([*objects, pod("new", 1, **small)], "explain", "default/new", "-o", "json")

    assert found["best"][0]["node"] == "t4"


def test_a_config_that_names_contention_loads_with_one_warning(tmp_path):
    config = tmp_path / "old.yaml"
    config.write_text("apiVersion: slicewise/v1\nweights:\n  contention: 9.5\n  pressure: 2\n")

    done = run_slicewise("check-config", config)

    assert (done.returncode, done.stdout) == (0, f"{config}: ok\n")
    (warning,) = done.stderr.splitlines()
    assert f"{config}:3: weights.contention no longer has any effect" in warning


def test_a_large_cluster_is_sampled_in_proportion_and_keeps_its_rare_nodes(run):
    nodes = list(Fleet({"h100": 600, "t4": 200, "cpu": 200}, zones=3).nodes())
    nodes.append(whole_node("rare", 4, labels={"team": "rare"}))
    pods = [pod(f"p{n}", 1, node=f"h100-{n:02}") for n in range(0, 600, 10)]
    pods.append(pod("pinned", 1, node="rare", spec={"nodeSelector": {"team": "rare"}}))
    flags = "simulate", "--seeds", "1", "--policy", "stock"

    sample = run([*nodes, *pods], *flags, "-o", "json")

    assert sample["sample"] == {"nodes": 501, "of": 1001}
    assert sample["workload"]["pods"] == 31
    assert "Sample:   501 of the cluster's 1001 nodes" in run([*nodes, *pods], *flags)
    whole = run([*nodes, *pods], *flags, "--all-nodes", "-o", "json")
    assert "sample" not in whole and whole["workload"]["pods"] == 61
