"""The needs of pods with only DRA claims hold while slicewise is down."""

import json

import pytest
import yaml

from common.diagnosis import Diagnosis
from harness import (
    ROOT,
    Cluster,
    ControlPlane,
    Scheduler,
    Slicewise,
    cpu_node,
    dra,
    node_of,
    pod,
    run_slicewise,
    wait_until,
)
from harness.admission import dry_run
from harness.control_plane import find_tool
from harness.controllers import ControllerManager
from harness.helm import CHART, Helm, documents
from harness.replica import Replica

MANAGED = "slicewise/managed"
RECOMMENDED = ROOT / "config/kube-scheduler.yaml"
DEPLOYMENT = "/apis/apps/v1/namespaces/slicewise/deployments/slicewise"
ONE = dra.template("one", dra.request(1))


@pytest.fixture
def plane(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    running(ControllerManager(tmp_path, plane))
    plane.kubectl("create", "namespace", "slicewise")
    return plane


@pytest.fixture
def cluster(plane):
    """Eight T4s, to which add_h100s adds room for the pods that need 40Gi."""
    cluster = Cluster(plane.api)
    cluster.create(*dra.device_classes(), ONE, *dra_node("t4", "Tesla T4", "15Gi"))
    return cluster


@pytest.fixture
def helm(plane, tmp_path):
    return Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig)


@pytest.fixture
def start_webhook(plane, running, tmp_path):
    """Run the installed webhook. No Service works here, so its name is led to loopback."""

    def start():
        replica = running(Replica(tmp_path, plane, plane.api.get(f"{DEPLOYMENT}-admission")))
        service = "/api/v1/namespaces/slicewise/services/slicewise-admission"
        plane.api.patch(service, {"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}})
        path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
        path += "/slicewise-admission.slicewise"
        (webhook,) = plane.api.get(path)["webhooks"]
        webhook["clientConfig"]["service"]["port"] = replica.ports[10250]
        plane.api.patch(path, {"webhooks": [webhook]})

        def is_called():
            probe = dry_run(plane, claimer("probe", gpu_memory="40Gi"))
            return is_marked(probe) or probe["spec"]["schedulerName"] == "slicewise"

        wait_until(is_called, "the API server's first call")

    return start


def dra_node(name, product, memory):
    cards = dra.cards(name, 8, product, memory)
    return cpu_node(name, labels=dra.NODE_LABELS), dra.resource_slice(name, cards)


def add_h100s(cluster):
    cluster.create(*dra_node("h100", dra.H100, "80Gi"))


def claimer(name, source=ONE, **options):
    return dra.claiming(pod(name, **options), source)


def is_marked(manifest):
    return MANAGED in manifest["spec"]["containers"][0]["resources"].get("limits", {})


def assert_they_wait(cluster, pods):
    tried = cluster.wait_for(pods, lambda seen: node_of(seen) or "SchedulerError" in str(seen))
    assert [node_of(seen) for seen in tried] == [None] * len(pods)


def test_the_chart_routes_them_and_holds_them_back(
    plane, cluster, helm, start_webhook, running, tmp_path
):
    helm.install(admission={"enabled": True})
    start_webhook()
    replica = running(Replica(tmp_path, plane, plane.api.get(DEPLOYMENT)))
    pods = [claimer(f"model-{index}", gpu_memory="40Gi") for index in range(5)]

    replica.processes["slicewise"].kill()
    cluster.create(*pods)

    assert_they_wait(cluster, pods)
    assert not is_marked(cluster.get(pods[0]))
    add_h100s(cluster)
    running(Replica(tmp_path, plane, plane.api.get(DEPLOYMENT)))
    replica.stop_until_backed_off("kube-scheduler")
    assert set(cluster.wait_bound(pods)) == {"h100"}


def test_beside_the_default_scheduler_admission_makes_them_wait(
    plane, cluster, helm, start_webhook, running, tmp_path
):
    config = {"podRules": [{"match": {"labels": {"size": "l"}}, "defaults": {"gpuMemory": "40Gi"}}]}
    values = {"admission": {"enabled": True, "route": False}, "config": config}
    values["priorityClassName"] = "system-cluster-critical"
    only = "--show-only=templates/admission/*", "--kube-version=1.34.3", "--values=-"
    manifests = tmp_path / "webhook.yaml"
    manifests.write_text(helm.run("template", "slicewise", CHART, *only, stdin=json.dumps(values)))
    plane.kubectl("apply", f"--filename={manifests}")
    network = dra.template("network", dra.request(1, device_class="nic"))
    nic = dra.driver_class("nic")
    nic["spec"]["selectors"][0]["cel"]["expression"] = "device.driver == 'nic.example.com'"
    cluster.create(nic, network)
    start_webhook()
    rules = tmp_path / "slicewise.yaml"
    rules.write_text(yaml.safe_dump({"apiVersion": "slicewise/v1", **config}))
    source = "--kubeconfig", plane.installed_kubeconfig()
    slicewise = running(Slicewise(tmp_path, *source, "--config", rules))
    running(Scheduler(tmp_path, plane, slicewise.url))
    plane.kubectl("create", "quota", "none", "--hard=requests.nvidia.com/gpu=0")
    used = {"requests.nvidia.com/gpu": "0"}
    quota = "/api/v1/namespaces/default/resourcequotas/none/status"
    plane.api.patch(quota, {"status": {"hard": used, "used": used}})
    limits = [{"type": "Container", "min": {"cpu": "1m"}}]
    limit_range = {"metadata": {"name": "least"}, "spec": {"limits": limits}}
    plane.api.post("/api/v1/namespaces/default/limitranges", limit_range)
    late = dra.template("late", dra.request(1))
    pods = [claimer("stated", gpu_memory="40Gi"), claimer("ruled", labels={"size": "l"})]
    pods.append(claimer("early", late, gpu_memory="40Gi"))

    slicewise.kill()
    cluster.create(*pods)
    cluster.create(late)

    assert_they_wait(cluster, pods)
    assert cluster.place_all([pod("web", labels={"size": "l"}), claimer("any")]) == ["t4", "t4"]
    assert not is_marked(dry_run(plane, claimer("router", network, labels={"size": "l"})))
    add_h100s(cluster)
    slicewise.start()
    assert set(cluster.wait_bound(pods)) == {"h100"}


def test_the_example_waits_and_the_commands_name_a_pod_that_does_not(
    plane, cluster, running, tmp_path
):
    slicewise = running(Slicewise(tmp_path, "--kubeconfig", plane.installed_kubeconfig()))
    running(Scheduler(tmp_path, plane, slicewise.url))
    template, example = documents((ROOT / "config/examples/dra.yaml").read_text())
    for each in template, example:
        each["metadata"]["namespace"] = "default"
    del example["spec"]["schedulerName"]
    admin = "--kubeconfig", plane.admin_kubeconfig

    slicewise.kill()
    cluster.create(template, example)

    assert_they_wait(cluster, [example])
    assert cluster.place_all([claimer("bare", gpu_memory="40Gi"), claimer("any")]) == ["t4", "t4"]
    explained = {
        name: json.loads(run_slicewise("explain", name, *admin, "-o", "json").stdout)
        for name in ("dra", "bare", "any")
    }
    assert [name for name in explained if explained[name]["unmanaged"]] == ["bare"]
    assert explained["dra"]["needs"].startswith("1 nvidia.com/gpu by claim, 500m CPU")
    assert f"add {MANAGED}: 0" in run_slicewise("explain", "bare", *admin).stdout
    found = Diagnosis(*admin, "--scheduler-config", RECOMMENDED).subjects("dra")
    assert found == {"unmanaged_pod": ["default/bare"]}

    older = RECOMMENDED.read_text().replace(f"      - name: {MANAGED}\n", "")
    found = Diagnosis(*admin, "--scheduler-config", "-", stdin=older).subjects("dra")
    assert sorted(found["unheld_resource"]) == ["default/bare", "default/dra"]

    add_h100s(cluster)
    slicewise.start()
    assert cluster.wait_bound([example]) == ["h100"]
