"""`slicewise explain -f`: pods that do not exist yet."""

import json

import pytest

from common.suggestions import without_new_nodes
from harness import pod, run_slicewise, whole_node


def deployment(name, replicas, gpus=1, namespace="default", **options):
    spec = {"replicas": replicas, "template": pod(name, gpus, **options)}
    return {"kind": "Deployment", "metadata": {"name": name, "namespace": namespace}, "spec": spec}


@pytest.fixture
def explain(tmp_path):
    """Explain each manifest, as a file of its own, on one node of two GPUs."""

    def run(*manifests):
        files = []
        for index, manifest in enumerate(manifests):
            path = tmp_path / f"{index}.json"
            path.write_text(json.dumps(manifest))
            files += ["-f", path]
        node = json.dumps(whole_node("n", 2))
        return run_slicewise("explain", "--snapshot", "-", "-o", "json", *files, stdin=node)

    return run


def fitting(done):
    return [item["fittingReplicas"] for item in json.loads(done.stdout)["items"]]


def test_each_file_finds_the_room_that_those_before_it_left(explain):
    done = explain(deployment("web", 2, namespace="a"), deployment("web", 1, namespace="b"))

    assert (fitting(done), done.returncode) == ([2, 0], 3)


def test_a_workload_scaled_to_zero_takes_no_room(explain):
    done = explain(deployment("off", 0, gpus=2), deployment("on", 1, gpus=2))

    assert (fitting(done), done.returncode) == ([1, 1], 0)


def test_a_replica_does_not_wait_for_another_that_does_not_exist(explain):
    (found,) = json.loads(explain(deployment("web", 3)).stdout)["items"]

    assert (found["fittingReplicas"], without_new_nodes(found)) == (2, [])


@pytest.mark.parametrize("amount", [0.5, "0.5", "1500m"])
def test_a_fraction_of_a_gpu_is_refused(explain, amount):
    manifest = pod("p", 1)
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": amount}}

    done = explain(manifest)

    assert done.returncode == 1
    assert "0.json:1: nvidia.com/gpu: expected a whole number" in done.stderr
