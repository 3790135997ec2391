"""`--snapshot` fills the cache from what kubectl prints."""

import pytest
import yaml

from demo.offline import SNAPSHOT
from harness import cpu_node, pod, reference, run_slicewise

NODES = ["qcs05", "qcs06"]


@pytest.mark.parametrize("source", ["file", "stdin"])
@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_kubectl_output_gives_nodes_and_pods(
    cluster, control_plane, serve, tmp_path, syntax, source
):
    cluster.create(*reference.objects(), pod("sharer", gpus=1, node="qcs05"))
    snapshot = tmp_path / "snapshot"
    snapshot.write_text(control_plane.kubectl("get", "nodes,pods", "-A", "-o", syntax))

    if source == "file":
        slicewise = serve("--snapshot", snapshot)
    else:
        slicewise = serve("--snapshot", "-", stdin=snapshot)

    assert list(slicewise.refusals(pod("a", gpus=1, accept="whole"), NODES)) == ["qcs05"]
    assert list(slicewise.refusals(pod("b", gpus=1, max_sharers=1), ["qcs05"])) == ["qcs05"]
    assert slicewise.passing(pod("c", gpus=1, max_sharers=2), ["qcs05"]) == ["qcs05"]


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_a_config_map_in_the_snapshot_is_used(cluster, control_plane, serve, tmp_path, syntax):
    labels = {"nvidia.com/gpu.present": "true", reference.PLUGIN_CONFIG_LABEL: "time-slicing-5"}
    node = cpu_node("bare", labels=labels, resources={"nvidia.com/gpu": 5})
    cluster.create(reference.config_map(), node)
    snapshot = tmp_path / "snapshot"
    snapshot.write_text(control_plane.kubectl("get", "nodes,pods,configmaps", "-A", "-o", syntax))

    slicewise = serve("--snapshot", snapshot)

    assert slicewise.passing(pod("notebook", gpus=1, accept="time-sliced"), ["bare"]) == ["bare"]


def test_a_snapshot_without_nodes_is_told_the_right_command(cluster, control_plane, tmp_path):
    cluster.create(*reference.objects())
    snapshot = tmp_path / "snapshot"
    snapshot.write_text(control_plane.kubectl("get", "pods", "-A", "-o", "json"))

    done = run_slicewise("serve", "--listen", "127.0.0.1:0", "--snapshot", snapshot)

    assert done.returncode == 1
    assert "kubectl get nodes,pods -A -o json" in done.stderr


@pytest.mark.parametrize(
    "content",
    [None, "", '{"items": [', "NAME   STATUS   ROLES\nqcs04  Ready    <none>\n"],
    ids=["missing", "empty", "truncated", "table"],
)
def test_a_bad_snapshot_is_an_error_that_names_the_file(tmp_path, content):
    snapshot = tmp_path / "cluster.json"
    if content is not None:
        snapshot.write_text(content)

    done = run_slicewise("serve", "--listen", "127.0.0.1:0", "--snapshot", snapshot)

    assert done.returncode == 1
    assert str(snapshot) in done.stderr


def test_the_bundled_snapshot_is_the_reference_cluster():
    def essentials(item):
        if item["kind"] == "Node":
            return item["metadata"]["labels"], item["status"]["allocatable"]
        return item["spec"]["nodeName"], item["spec"]["containers"][0]["resources"]

    def by_name(items):
        return {item["metadata"]["name"]: essentials(item) for item in items}

    bundled = yaml.safe_load(SNAPSHOT.read_text())["items"]
    assert by_name(bundled) == by_name([*reference.nodes(), *reference.inference_pods()])
