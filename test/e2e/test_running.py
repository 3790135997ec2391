"""Health and readiness, while the first lists arrive."""

import socket

from harness import pod, reference

NODES = ["qcs05", "qcs06"]
TRAIN = pod("train", gpus=1, accept="whole")


def test_before_the_first_sync_it_is_alive_but_not_ready(control_plane, serve):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        server = {"server": f"https://127.0.0.1:{silent_server.getsockname()[1]}"}
        kubeconfig = control_plane.kubeconfig({"token": "unused"}, server)
        slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)

        assert slicewise.get("/healthz").status == 200
        assert slicewise.get("/readyz").status == 503
        assert slicewise.filter(TRAIN, NODES)["Error"]
        assert slicewise.logs("cache synced") == []
        slicewise.stop()


def test_ready_means_that_the_whole_cluster_is_known(cluster, start_slicewise):
    cluster.create(*reference.objects(), pod("sharer", gpus=1, node="qcs05"))

    slicewise = start_slicewise()

    assert slicewise.passing(pod("alone", gpus=1, max_sharers=1), NODES) == ["qcs06"]
    assert slicewise.wait_for_log("cache synced")["level"] == "info"
