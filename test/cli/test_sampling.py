"""scheduler-config and the chart choose percentageOfNodesToScore alike, from the cluster's size."""

import json
import shutil

import pytest

from common.sampling import PERCENTS, chosen, in_manifests
from harness import cpu_node, run_slicewise
from harness.control_plane import find_tool
from harness.helm import CHART, Helm, documents


def test_the_command_follows_the_rule():
    assert {nodes: chosen("--nodes", str(nodes)) for nodes in PERCENTS} == PERCENTS


def test_the_chart_follows_the_rule(tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    (chart / "templates/rule.yaml").write_text(
        "data:\n"
        + "".join(f'  {n}: {{{{ include "slicewise.samplingPercent" {n} }}}}\n' for n in PERCENTS)
    )
    helm = Helm(find_tool("helm"), tmp_path)
    text = helm.run("template", chart, "--kube-version=1.34.3", "--show-only=templates/rule.yaml")

    assert documents(text) == [{"data": PERCENTS}]


def test_without_a_cluster_the_chart_has_every_node_scored(tmp_path):
    assert in_manifests(Helm(find_tool("helm"), tmp_path).render()) == 100


def test_a_stated_size_outranks_the_cluster():
    snapshot = json.dumps(cpu_node("only"))

    assert chosen("--strict", "--snapshot", "-", stdin=snapshot) == 100
    assert chosen("--strict", "--snapshot", "-", "--nodes", "5000", stdin=snapshot) == 10


def test_there_is_no_sample_without_waking(tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nwakePods: false\n")

    assert chosen("--nodes", "5000", "--config", config) == 100


def test_a_merge_follows_the_cluster_as_it_grows():
    own = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
    once = run_slicewise("scheduler-config", "--merge", "-", "--nodes", "1213", stdin=own).stdout

    assert chosen("--merge", "-", "--nodes", "5000", stdin=once) == 10
    assert run_slicewise("scheduler-config", "--merge", "-", "--remove", stdin=once).stdout == own


@pytest.mark.parametrize("nodes", ["0", "-5", "5k", "1.5", "", "99999999999"])
def test_a_bad_size_is_a_usage_error(nodes):
    done = run_slicewise("scheduler-config", f"--nodes={nodes}")

    assert done.returncode == 2
    assert "--nodes" in done.stderr
