"""`slicewise simulate` on a live cluster."""

from common.simulation import POLICIES, TWO_NODES, means, report_of
from harness import pod


def test_a_live_cluster_and_its_snapshot_give_one_answer(cluster, control_plane, tmp_path):
    cluster.create(*TWO_NODES, pod("one", 1, cpu=4, node="a"), pod("two", 1, cpu=4, node="b"))
    cluster.create(pod("waiting", 8))
    snapshot = tmp_path / "snapshot.yaml"
    snapshot.write_text(control_plane.kubectl("get", "nodes,pods", "-A", "-o", "yaml"))

    live = report_of("simulate", "--kubeconfig", control_plane.reader_kubeconfig)

    assert live == report_of("simulate", "--snapshot", snapshot)
    assert means(live) == {**dict.fromkeys(POLICIES, 0), "stock": 80}
    assert live["asPlaced"]["strandedGPUs"] == 14
