"""service:// through a real API server's proxy.

An endpoint cannot be on 127.0.0.0/8. So the test runs again in a network namespace of its own,
whose loopback interface has a pod's address too, and which leads nowhere else.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

from common.dumps import save
from common.measured import MEASURED, choice_of, running_pod
from harness import Cluster, ControlPlane, pod, rbac, run_slicewise, time_sliced_node
from harness.dcgm import HOUR, Gpu, history
from harness.monitoring import Prometheus

ADDRESS = "10.244.0.7"
URL = "service://monitoring/prometheus:web"
IS_INSIDE = "SLICEWISE_TEST_IN_NAMESPACE"
OBJECTS = [
    *(time_sliced_node(name, 1, 4) for name in ("full", "roomy")),
    running_pod("server", "full"),
    *(running_pod(name, "roomy") for name in ("small-1", "small-2")),
]
GPUS = [Gpu("full", used=14848, pod="server"), Gpu("roomy", used=2048, util=50, pod="small-2")]


def run_in_namespace(test):
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    unshare = ["unshare", "--map-root-user", "--net"]
    if not ip or subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.fail("this takes iproute2, and a host that allows user namespaces")
    script = f'{ip} link set lo up && {ip} address add {ADDRESS}/32 dev lo && exec "$@"'
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *test]
    env = {**os.environ, IS_INSIDE: "1"}
    command = [*unshare, "sh", "-c", script, "sh", *inner]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr


def publish(plane, port):
    """Do what a kubelet and the endpoint controllers would."""
    metadata = {"name": "prometheus", "namespace": "monitoring"}
    common = {"apiVersion": "v1", "metadata": metadata}
    ports = [{"name": "web", "port": port}]
    target = {"kind": "Pod", **metadata}
    subsets = [{"addresses": [{"ip": ADDRESS, "targetRef": target}], "ports": ports}]
    service = {**common, "kind": "Service", "spec": {"ports": [{"name": "web", "port": 9090}]}}
    Cluster(plane.api).create(pod("prometheus", namespace="monitoring", node="elsewhere"))
    root = "/api/v1/namespaces/monitoring"
    plane.api.patch(f"{root}/pods/prometheus/status", {"status": {"podIP": ADDRESS}})
    plane.api.post(f"{root}/services", service)
    plane.api.post(f"{root}/endpoints", {**common, "kind": "Endpoints", "subsets": subsets})


def test_a_service_is_read_with_only_the_right_to_get_its_proxy(running, serve, tmp_path, request):
    if IS_INSIDE not in os.environ:
        run_in_namespace([f"{__file__}::{request.node.name}", f"--basetemp={tmp_path}/inside"])
        return
    samples = history(lambda age: GPUS, 2 * HOUR)
    plane = running(ControlPlane(tmp_path))
    prometheus = running(Prometheus(tmp_path, history=samples, address=ADDRESS))
    publish(plane, prometheus.port)
    source = "--snapshot", save(tmp_path, OBJECTS), "--kubeconfig", plane.reader_kubeconfig

    def top(url=URL):
        return run_slicewise("top", *source, "--prometheus", url, "--since", "2h", "-o", "json")

    denied = top()
    assert denied.returncode == 1 and "the right to get services/proxy" in denied.stderr

    names = "--resource-name=prometheus:web", "--resource-name=absent:web"
    role = "role", "proxy", "--verb=get", "--resource=services/proxy", *names
    binding = "rolebinding", "proxy", "--role=proxy"
    plane.kubectl("create", "-n", "monitoring", *role)
    account = f"--serviceaccount={rbac.NAMESPACE}:{rbac.READER}"
    plane.kubectl("create", "-n", "monitoring", *binding, account)

    slicewise = serve(*source, "--prometheus", URL)
    slicewise.wait_for_log(MEASURED, nodes=2)
    assert choice_of(slicewise, pod("new", 1), ["full", "roomy"]) == "roomy"
    # A history takes the longest queries, which all travel in the URL.
    idle = {row["name"]: row["idle"] for row in json.loads(top().stdout)["pods"]}
    assert (idle["server"], bool(idle["small-1"])) == (True, False)
    assert '"absent" not found' in top("service://monitoring/absent:web").stderr
