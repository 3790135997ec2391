"""`slicewise doctor` on a cluster where the chart or the manifests are installed."""

import json

from common.diagnosis import Diagnosis
from harness import ROOT, Cluster, ControlPlane, cpu_node, pod, rbac, reference, wait_until
from harness.control_plane import find_tool
from harness.helm import Helm
from harness.replica import Replica


def report_ready(plane, count):
    """Do what the Deployment's controller would."""
    status = json.dumps({"status": {"replicas": count, "readyReplicas": count}})
    patch = ["--subresource=status", "--type=merge", "-p", status]
    plane.kubectl("patch", "deployment/slicewise", "-n", "slicewise", *patch)


def test_a_dead_installation(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    cluster = Cluster(plane.api)
    cluster.create(*reference.nodes())
    plane.kubectl("create", "namespace", "slicewise")
    Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig).install()
    admin = ["--kubeconfig", plane.admin_kubeconfig]
    ours = ["slicewise/slicewise"]
    assert Diagnosis(*admin).subjects("running") == {"not_ready": ours, "no_leader": ours}

    plane.kubectl("scale", "deployment/slicewise", "-n", "slicewise", "--replicas=0")
    cluster.create(pod("waits", 1, spec={"schedulerName": "slicewise"}), pod("not-ours"))
    assert Diagnosis(*admin).subjects("running") == {
        "scaled_to_zero": ours,
        "no_leader": ours,
        "pods_untried": ["default/waits"],
    }

    plane.kubectl("scale", "deployment/slicewise", "-n", "slicewise", "--replicas=1")
    report_ready(plane, 1)
    spec = {"holderIdentity": "gone", "leaseDurationSeconds": 15}
    spec["renewTime"] = "2020-01-01T00:00:00.000000Z"
    lease = {"metadata": {"name": "slicewise"}, "spec": spec}
    plane.api.post("/apis/coordination.k8s.io/v1/namespaces/slicewise/leases", lease)
    assert Diagnosis(*admin).codes("running") == {"no_leader", "pods_untried"}

    plane.kubectl("delete", "deployment/slicewise", "-n", "slicewise")
    assert "nothing_runs" in Diagnosis(*admin).codes("running")


def test_the_installed_chart(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    cluster = Cluster(plane.api)
    cluster.create(reference.config_map(), *reference.nodes())
    plane.kubectl("create", "namespace", "slicewise")
    helm = Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig)
    helm.install(strict=True)
    deployment = plane.api.get("/apis/apps/v1/namespaces/slicewise/deployments/slicewise")
    replica = running(Replica(tmp_path, plane, deployment))
    cluster.place(pod("train", 1, accept="whole", spec={"schedulerName": "slicewise"}))
    admin = ["--kubeconfig", plane.admin_kubeconfig]

    report_ready(plane, 1)
    healthy = Diagnosis(*admin, "--server", f"http://127.0.0.1:{replica.ports[10288]}")
    assert healthy.named("passed") == set(healthy.checks) - {"measurements", "kueue"}
    assert healthy.named("skipped") == {"measurements", "kueue"}
    assert "rights" in Diagnosis("--kubeconfig", replica.kubeconfig).named("passed")
    assert "scheduler-config" in Diagnosis(*admin, "-n", "default").named("skipped")
    assert "scheduler-config" in Diagnosis(*admin, "-n", "slicewise").named("passed")

    cluster.create(pod("stray", 1, node="qcs05"), cpu_node("amd", resources={"amd.com/gpu": 1}))
    rule = {"resource": "amd.com/gpu", "mode": "whole"}
    helm.install(
        percentageOfNodesToScore=10,
        kubeScheduler={"image": {"tag": "v1.20.0"}},
        config={"observeOnly": True, "nodeRules": [rule]},
    )
    sick = Diagnosis(*admin)
    assert sick.codes("scheduler-config") == {"node_sampling"}
    assert sick.subjects("scheduler-version") == {"scheduler_skew": ["slicewise/slicewise"]}
    assert sick.subjects("other-schedulers") == {"other_scheduler": ["default/stray"]}
    assert sick.codes("config") == {"observe_only"}
    assert "3 GPU nodes; no count label to compare on 1 more" in sick.checks["nodes"]["summary"]

    saved = plane.kubectl("get", "nodes,pods,configmaps,deployments", "-A", "-o", "yaml")
    offline = Diagnosis("--snapshot", "-", stdin=saved)
    for name in ("config", "nodes", "device-plugin", "scheduler-config", "other-schedulers"):
        assert offline.checks[name] == sick.checks[name]

    helm.install(config={"wieghts": {}})
    assert Diagnosis(*admin).subjects("config") == {"bad_config": ["slicewise/slicewise"]}


def test_the_rights_of_slicewises_own_accounts(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    cluster = Cluster(plane.api)
    cluster.create(*reference.objects())
    plane.kubectl("create", "namespace", "slicewise")
    Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig).install(admission={"enabled": True})
    admin = ["--kubeconfig", plane.admin_kubeconfig]
    healthy = Diagnosis(*admin)
    assert "rights" in healthy.named("passed")
    assert "slicewise's service accounts have" in healthy.checks["rights"]["summary"]

    viewer = ["--verb=list", "--resource=nodes,pods,configmaps,deployments"]
    plane.kubectl("create", "clusterrole", "viewer", *viewer)
    plane.kubectl("create", "serviceaccount", "viewer", "-n", rbac.NAMESPACE)
    account = f"--serviceaccount={rbac.NAMESPACE}:viewer"
    plane.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=viewer", account)
    viewing = ["--kubeconfig", plane.kubeconfig({"token": plane.token("viewer")})]
    wait_until(lambda: "rights" in Diagnosis(*viewing).named("skipped"), "the viewer's role")
    assert "subjectaccessreviews" in Diagnosis(*viewing).checks["rights"]["toCheck"]

    plane.kubectl("delete", "clusterrolebinding", "slicewise:slicewise:admission")
    wait_until(lambda: Diagnosis(*admin).codes("rights"), "the loss of the webhook's rights")
    finding, *lesser = Diagnosis(*admin).checks["rights"]["findings"]
    assert {each["code"] for each in lesser} == {
        "account_cannot_read_plugin_config",
        "account_cannot_read_optional",
    }
    assert "slicewise/slicewise-admission" in finding["message"]
    assert finding["subjects"] == ["list nodes", "list pods", "watch nodes", "watch pods"]
    (on_dra,) = Diagnosis(*admin).checks["dra"]["findings"]
    assert on_dra["code"] == "no_dra_right" and "slicewise/slicewise-admission" in on_dra["message"]

    plane.kubectl("apply", f"--kustomize={ROOT}/deploy/kubeadm")
    daemons = plane.api.get("/apis/apps/v1/namespaces/kube-system/daemonsets/slicewise-extender")
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "controller": True}
    owner.update(name="slicewise-extender", uid=daemons["metadata"]["uid"])
    daemon = daemons["spec"]["template"]
    daemon["metadata"].update(name="extender", ownerReferences=[owner])
    plane.api.post("/api/v1/namespaces/kube-system/pods", daemon)
    beside = [*admin, "-n", "kube-system"]
    assert {"rights", "config"} <= Diagnosis(*beside).named("passed")
    assert Diagnosis(*beside).subjects("running")["not_ready"] == ["kube-system/extender"]
    plane.kubectl("delete", "clusterrolebinding", "slicewise-extender")
    wait_until(lambda: Diagnosis(*beside).codes("rights"), "the loss of the daemon's rights")
    assert Diagnosis(*beside).codes("rights") >= {"account_cannot_read", "account_cannot_wake"}
