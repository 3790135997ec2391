"""`slicewise doctor`: each check is seen to pass, to fail, and to be skipped where it can be."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from common.diagnosis import Diagnosis
from common.dumps import dump
from harness import (
    ROOT,
    ControlPlane,
    cpu_node,
    dra,
    free_port,
    mig_mixed_node,
    pod,
    rbac,
    reference,
    run_slicewise,
    time_sliced_node,
    wait_until,
    whole_node,
)

RECOMMENDED = ROOT / "config/kube-scheduler.yaml"
GPU = "nvidia.com/gpu"


@pytest.fixture
def doctor(cluster, control_plane):
    def examine(*arguments, kubeconfig=control_plane.admin_kubeconfig, **options):
        return Diagnosis("--kubeconfig", kubeconfig, *arguments, **options)

    return examine


@pytest.fixture
def temporary(cluster):
    """Create objects of kinds that the cluster's reset leaves alone."""
    created = []

    def create(manifest):
        cluster.api.create(manifest)
        created.append(manifest)

    yield create
    cluster.delete(*created)


@pytest.fixture
def stub():
    """Answer every GET alike, as servers do that cannot be had here: old ones, and strangers."""
    servers = []

    def start(body):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body.encode())

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def running_image(name, image):
    return pod(name, spec={"containers": [{"name": "main", "image": image}]})


def labelled(node, labels):
    node["metadata"]["labels"].update({f"nvidia.com/{key}": labels[key] for key in labels})
    return node


def test_the_admission_webhook_is_no_extender_that_went_uncalled(webhooks):
    labels = {"app.kubernetes.io/name": "slicewise-admission"}
    deployment = {"kind": "Deployment", "metadata": {"namespace": "slicewise", "labels": labels}}
    arguments = ["--snapshot", "-", "--server", webhooks.start().url]
    apart = Diagnosis(*arguments, stdin=dump(*reference.objects(), deployment))
    assert "extender" in apart.named("skipped")
    assert "admission webhook" in apart.checks["extender"]["summary"]
    combined = Diagnosis(*arguments, stdin=dump(*reference.objects()))
    assert combined.codes("extender") == {"not_called_yet"}


def test_what_cannot_be_read_stops_no_other_check(cluster, control_plane, doctor):
    cluster.create(*reference.objects())
    minimal = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    limited = doctor(kubeconfig=minimal)
    assert limited.codes("rights") == {"no_plugin_config_right", "no_wake_right"}
    assert limited.named("passed") == {"nodes", "other-systems", "kubernetes-version"}
    missing = [f"{verb} {each}" for each in dra.READ_RESOURCES for verb in ("list", "watch")]
    assert limited.subjects("dra") == {"no_dra_right": missing}

    control_plane.kubectl("create", "serviceaccount", "doctor-nobody", "-n", rbac.NAMESPACE)
    nobody = control_plane.kubeconfig({"token": control_plane.token("doctor-nobody")})
    blind = doctor("--scheduler-config", RECOMMENDED, kubeconfig=nobody)
    assert blind.subjects("rights")["no_list_right"] == ["nodes", "pods"]
    assert blind.subjects("rights")["no_watch_right"] == ["nodes", "pods"]
    assert blind.named("passed") == {"scheduler-config", "kubernetes-version"}


def test_odd_nodes(cluster, doctor):
    assert doctor().codes("nodes") == {"no_gpus"}
    unhealthy = time_sliced_node("unhealthy", 1, 5)
    unhealthy["status"]["allocatable"][GPU] = "4"
    cluster.create(
        *reference.nodes(),
        unhealthy,
        mig_mixed_node("phantom", 2, {"1g.10gb": 6}, resources={GPU: 2}),
        whole_node("models", 1, resources={GPU: 3}),
        whole_node("silent", 1, resources={GPU: 0}),
        labelled(cpu_node("bare", resources={GPU: 4}), {"gpu.present": "true"}),
        labelled(whole_node("busy", 1), {"mig.config.state": "pending"}),
        labelled(whole_node("failed", 1), {"mig.config.state": "failed"}),
        labelled(whole_node("invalid", 0), {"gpu.product": "H100-MIG-INVALID"}),
    )
    assert doctor().subjects("nodes") == {
        "unhealthy_devices": ["unhealthy"],
        "phantom_devices": ["phantom"],
        "labels_disagree": ["models"],
        "no_capacity": ["silent"],
        "unknown_mode": ["bare"],
        "node_on_hold": ["busy"],
        "mig_failed": ["failed"],
        "mig_invalid": ["invalid"],
    }


@pytest.mark.parametrize(
    "edited",
    [reference.time_slicing(8), reference.time_slicing(5, renameByDefault=True), {"version": "v1"}],
)
def test_the_plugins_config_map(cluster, doctor, edited):
    cluster.create(*reference.nodes())
    assert doctor().subjects("device-plugin") == {"no_plugin_config": ["qcs05", "qcs06", "qcs07"]}
    cluster.create(reference.config_map())
    assert "device-plugin" in doctor().named("passed")
    cluster.delete(reference.config_map())
    cluster.create(reference.config_map({"none": {"version": "v1"}, "time-slicing-5": edited}))
    assert doctor().subjects("device-plugin") == {
        "plugin_config_disagrees": ["qcs05"],
        "unknown_plugin_key": ["qcs07"],
    }


def test_the_output_of_scheduler_config_passes_at_any_address(cluster, control_plane, doctor):
    cluster.create(*reference.objects())
    source = ["--kubeconfig", control_plane.reader_kubeconfig]
    text = run_slicewise("scheduler-config", "--strict", "--url=http://gpu:81", *source).stdout
    diagnosis = doctor("--scheduler-config", "-", stdin=text)
    assert {"scheduler-config", "managed-resources"} <= diagnosis.named("passed")


def test_whether_the_extender_is_called(cluster, doctor, start_slicewise, start_scheduler):
    cluster.create(*reference.nodes())
    slicewise = start_slicewise()
    second = int(time.time())
    server = ["--server", slicewise.url]
    assert doctor(*server).codes("extender") == {"not_called_yet"}

    stock = start_scheduler()
    wait_until(lambda: time.time() > second + 1, "a later creationTimestamp")
    cluster.place(pod("unasked", 1))
    stock.stop()
    assert doctor(*server).codes("extender") == {"not_called"}

    start_scheduler(slicewise)
    cluster.place(pod("asked", 1))
    unused_proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
    assert {"extender", "slicewise-version"} <= doctor(*server, env=unused_proxy).named("passed")

    slicewise.request("POST", "/filter", b"{")
    assert doctor(*server).codes("extender") == {"calls_failed"}
    slicewise.stop()
    assert doctor(*server).codes("extender") == {"no_metrics"}


def test_a_server_in_trouble(control_plane, doctor, serve, tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\n")
    stranger = control_plane.kubeconfig({"token": "unknown"})
    slicewise = serve("--kubeconfig", stranger, "--config", config, wait_ready=False)
    config.write_text("apiVersion: slicewise/v1\nwieghts: {}\n")
    wait_until(lambda: b"reload_successful 0\n" in slicewise.get("/metrics").body, "a reload")
    assert {"not_synced", "reload_failed"} <= doctor("--server", slicewise.url).codes("extender")


def test_other_versions(control_plane, doctor, stub):
    old_server = doctor("--server", stub('slicewise_build_info{version="0.0.1"} 1\n'))
    assert old_server.codes("slicewise-version") == {"slicewise_skew"}
    assert old_server.codes("extender") == {"no_metrics"}

    old_api = {"server": stub(json.dumps({"gitVersion": "v1.28.9-eks-1"}))}
    old_cluster = doctor(kubeconfig=control_plane.kubeconfig({}, old_api))
    assert old_cluster.subjects("kubernetes-version") == {"old_kubernetes": ["v1.28.9-eks-1"]}
    assert not old_cluster.named("passed")


def test_the_skew_of_kube_scheduler(cluster, doctor):
    minor = int(cluster.api.get("/version")["minor"])
    image = "registry.example.com:5000/kube-scheduler"
    cluster.create(running_image("same", f"{image}:v1.{minor}.0@sha256:00"))
    assert "scheduler-version" in doctor().named("passed")
    cluster.create(running_image("untagged", f"{image}@sha256:00"))
    assert "scheduler-version" in doctor().named("skipped")
    cluster.create(running_image("ahead", f"{image}:v1.{minor + 1}.0"))
    cluster.create(running_image("behind", f"{image}:v1.{minor - 1}.0"))
    assert doctor().subjects("scheduler-version") == {
        "scheduler_skew": ["default/ahead"],
        "scheduler_behind": ["default/behind"],
    }


def test_pods_of_another_scheduler(cluster, doctor):
    other = {"schedulerName": "batch"}
    cluster.create(*reference.objects(), pod("web", spec=other))
    assert "other-schedulers" in doctor("--scheduler-config", RECOMMENDED).named("passed")
    cluster.create(pod("plain", 1, spec=other), pod("picky", 1, accept="whole", spec=other))
    assert doctor("--scheduler-config", RECOMMENDED).subjects("other-schedulers") == {
        "other_scheduler": ["default/plain"],
        "needs_ignored": ["default/picky"],
    }


def test_dra_is_read_from_the_cluster(cluster, doctor):
    cluster.create(*reference.nodes(), *dra.device_classes())
    assert doctor().checks["dra"]["summary"] == "no DRA driver offers GPUs"
    cluster.create(dra.resource_slice("qcs04", dra.cards("qcs04", 2)))
    counted = doctor("--scheduler-config", RECOMMENDED)
    assert "dra" in counted.named("passed") and "on 1 node" in counted.checks["dra"]["summary"]
    cluster.create(dra.resource_slice("qcs06", dra.cards("qcs06", 2)))
    assert doctor().subjects("dra") == {"dra_and_plugin": ["qcs06"]}


def test_no_right_to_dra_is_missed_where_it_is_not_served(running, tmp_path):
    plane = running(ControlPlane(tmp_path, ["--runtime-config=resource.k8s.io/v1=false"]))
    minimal = plane.kubeconfig({"token": plane.token(rbac.MINIMAL_READER)})
    assert "dra" in Diagnosis("--kubeconfig", minimal).named("passed")


def test_an_autoscaler(cluster, doctor, schedule_on, temporary):
    schedule_on(time_sliced_node("shared", 1, 4))
    assert "autoscaler" in doctor().named("passed")
    signs = [
        running_image("scaler", "registry.example.com/autoscaling/cluster-autoscaler:v1.34.0"),
        cpu_node("grown", labels={"karpenter.sh/nodepool": "default"}),
    ]
    for sign in signs:
        cluster.create(sign)
        assert doctor().codes("autoscaler") == {"autoscaler_blind"}
        cluster.delete(sign)

    status = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    temporary({"apiVersion": "v1", "kind": "ConfigMap", "metadata": status})
    cluster.refuse(pod("too-large", 8))
    cluster.refuse(pod("train", 1, accept="whole"))
    assert doctor().subjects("autoscaler") == {"no_scale_up": ["default/train"]}


def test_unknown_credentials_are_no_diagnosis(control_plane):
    done = run_slicewise("doctor", "--kubeconfig", control_plane.kubeconfig({"token": "unknown"}))
    assert done.returncode == 1 and "cannot use the API server" in done.stderr


def test_a_prometheus_is_found_and_an_installed_one_is_asked_through_the_api_server(
    cluster, doctor, temporary
):
    """The Service has no endpoints, so the API server answers by itself."""
    url = "http://prometheus-k8s.default.svc:9090"
    proxied = "service://default/prometheus-k8s:9090"
    cluster.create(whole_node("a", 1))
    assert "no Service looks like one" in doctor().checks["measurements"]["summary"]

    metadata = {"name": "prometheus-k8s", "namespace": "default"}
    spec = {"ports": [{"port": 9090}]}
    temporary({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    cluster.api.post("/api/v1/namespaces/default/endpoints", {"metadata": metadata})
    advice = doctor().checks["measurements"]["toCheck"]
    assert url in advice and proxied in advice

    metadata = {**metadata, "labels": {"app.kubernetes.io/name": "slicewise"}}
    data = {"slicewise.yaml": f"apiVersion: slicewise/v1\nprometheus: {{url: '{url}'}}\n"}
    temporary({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    beside = doctor("--snapshot", "-", "--prometheus", proxied, stdin=dump(whole_node("a", 1)))
    for diagnosis in doctor(), beside:
        (finding,) = diagnosis.checks["measurements"]["findings"]
        assert "no endpoints available" in finding["message"] and proxied in finding["fix"]
