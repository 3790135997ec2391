"""What a real kube-scheduler makes of the output of `slicewise scheduler-config`."""

from contextlib import ExitStack

import pytest
import yaml

from common.scheduler_config import OWN_FILE, RECOMMENDED, STRICT, merged, printed
from harness import (
    Authority,
    Process,
    Scheduler,
    free_port,
    node_of,
    pod,
    slicewise_binary,
    time_sliced_node,
)

SHARED = time_sliced_node("shared", cards=1, replicas=5)


@pytest.fixture
def schedule_with(running, control_plane, tmp_path):
    """Start kube-scheduler on a printed file, with only its credentials replaced."""

    def start(text):
        config = yaml.safe_load(text)
        scheduler = Scheduler(tmp_path, control_plane, name=config["profiles"][0]["schedulerName"])
        connection = scheduler.config["clientConnection"]
        election = {**config.get("leaderElection", {}), "leaderElect": False}
        scheduler.config = {**config, "clientConnection": connection, "leaderElection": election}
        return running(scheduler)

    return start


def test_a_second_scheduler_has_its_own_name_and_lease(cluster, start_slicewise, schedule_with):
    cluster.create(SHARED)
    slicewise = start_slicewise()
    text = printed("--scheduler-name", "gpu", "--url", slicewise.url)
    schedule_with(text)

    assert "slicewise" in cluster.refuse(pod("a", 1, accept="whole", spec={"schedulerName": "gpu"}))
    assert yaml.safe_load(text)["leaderElection"] == {"resourceName": "gpu"}

    slicewise.kill()
    cluster.create(web := pod("web", spec={"schedulerName": "gpu"}))
    (seen,) = cluster.wait_for([web], lambda seen: node_of(seen) or "SchedulerError" in str(seen))
    assert node_of(seen) is None


def test_a_merged_file_calls_slicewise_in_every_profile(cluster, start_slicewise, schedule_with):
    cluster.create(SHARED)
    schedule_with(merged(OWN_FILE, "--url", start_slicewise().url, "--scheduler-name", "gpu"))

    for name in ("default-scheduler", "batch", "gpu"):
        assert "slicewise" in cluster.refuse(
            pod(name, 1, accept="whole", spec={"schedulerName": name})
        )


def test_after_removal_kube_scheduler_does_without_it(cluster, start_slicewise, schedule_with):
    cluster.create(SHARED)
    schedule_with(merged(merged(OWN_FILE, "--url", start_slicewise().url), "--remove"))

    assert cluster.place(pod("train", 1, accept="whole")) == "shared"


def test_failing_open_leaves_a_resource_to_the_extender_that_manages_it(
    cluster, start_slicewise, schedule_with
):
    cluster.create(SHARED)
    theirs = OWN_FILE.replace("example.com/fpga", "nvidia.com/gpu")
    theirs = theirs.replace("    filterVerb: filter\n", "")
    schedule_with(merged(theirs, "--fail-open", "--url", start_slicewise().url))

    assert "slicewise" in cluster.refuse(pod("train", 1, accept="whole"))


def test_longer_waits_in_the_config_lengthen_the_timeout(
    cluster, start_slicewise, schedule_with, tmp_path
):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\ntimeouts: {settle: 4s}\n")
    cluster.create(SHARED)
    text = printed("--config", config, "--url", start_slicewise().url)
    schedule_with(text)

    usual = RECOMMENDED["extenders"][0]["httpTimeout"]
    assert yaml.safe_load(text)["extenders"][0]["httpTimeout"] == f"{usual}3000ms"
    assert "slicewise" in cluster.refuse(pod("train", 1, accept="whole"))


@pytest.fixture
def serve_tls(control_plane, tmp_path):
    """Start slicewise as slicewise.test, for clients of `authority`, and return its URL."""
    with ExitStack() as stack:

        def start(authority):
            pair = authority.server("DNS:slicewise.test")
            address = f"127.0.0.1:{free_port()}"
            command = [slicewise_binary(), "serve", "--listen", address]
            command += ["--kubeconfig", control_plane.reader_kubeconfig]
            command += ["--tls-cert-file", pair.certificate, "--tls-key-file", pair.key]
            command += ["--tls-client-ca-file", authority.certificate]
            process = Process(command, tmp_path / "slicewise.log")
            stack.callback(process.kill)
            process.wait_until(lambda: "cache synced" in process.output(), "first sync")
            return f"https://{address}"

        yield start


@pytest.mark.parametrize("trusted", [True, False])
def test_over_https_kube_scheduler_verifies_the_server(
    trusted, cluster, serve_tls, schedule_with, tmp_path
):
    cluster.create(SHARED)
    authority = Authority(tmp_path)
    client = authority.client("kube-scheduler")
    ca = (authority if trusted else Authority(tmp_path, "other")).certificate
    tls = ("--ca-file", ca, "--cert-file", client.certificate, "--key-file", client.key)
    url = serve_tls(authority)
    schedule_with(printed(*STRICT, "--url", url, "--server-name", "slicewise.test", *tls))

    notebook = pod("notebook", 1)
    cluster.create(notebook)
    (seen,) = cluster.wait_for([notebook], lambda seen: node_of(seen) or "x509" in str(seen))

    assert node_of(seen) == ("shared" if trusted else None)
