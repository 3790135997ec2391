"""scheduler-config and the chart count the nodes of a live cluster alike."""

import json

from common.sampling import KEY, PERCENTS, chosen, in_manifests
from harness import Cluster, ControlPlane, cpu_node
from harness.control_plane import find_tool
from harness.helm import CHART, Helm


def test_both_count_the_nodes_of_a_cluster(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    Cluster(plane.api).create(*(cpu_node(f"node-{index}") for index in range(1001)))
    helm = Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig)

    def installed(**values):
        helm.run("upgrade", "--install", "slicewise", CHART, "--create-namespace", "--values=-",
                 stdin=json.dumps(values))
        return in_manifests(plane.api.get("/api/v1/namespaces/slicewise/configmaps")["items"])

    assert chosen("--kubeconfig", plane.reader_kubeconfig) == PERCENTS[1001]
    assert installed() == PERCENTS[1001]
    assert installed(wakePods=False) == 100  # Nothing would make up for a sample that misses.
    assert installed(**{KEY: 100}) == 100
    assert installed(**{KEY: 0}) == 0  # kube-scheduler's own choice
