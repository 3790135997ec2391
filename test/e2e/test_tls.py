"""Mutual TLS with a real kube-scheduler."""

import yaml

from common.tls import SCHEDULER, TRAIN
from harness import Scheduler, pod, reference


def test_kube_scheduler_calls_over_mutual_tls(
    cluster, control_plane, serve_tls, authority, running, tmp_path
):
    cluster.create(*reference.objects())
    source = ("--kubeconfig", control_plane.reader_kubeconfig)
    slicewise = serve_tls("--tls-allowed-subject", SCHEDULER, source=source)
    scheduler = Scheduler(tmp_path, control_plane, slicewise.url)
    scheduler.config["extenders"][0]["enableHTTPS"] = True
    scheduler.config["extenders"][0]["tlsConfig"] = {
        "caFile": str(authority.certificate),
        "certFile": str(slicewise.client.certificate),
        "keyFile": str(slicewise.client.key),
    }
    running(scheduler)

    assert cluster.place(TRAIN) == "qcs06"
    assert "slicewise: " in cluster.refuse(pod("huge", gpus=1, gpu_memory="500Gi"))

    token = yaml.safe_load(control_plane.reader_kubeconfig.read_text())["users"][0]["user"]["token"]
    key_line = slicewise.files["key"].read_text().splitlines()[1]
    assert token not in slicewise.process.output()
    assert key_line not in slicewise.process.output()
