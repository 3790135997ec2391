"""Each way to install, on a real API server, with the programs run as the manifests say."""

import json
import signal
import subprocess
import time
from collections import Counter
from itertools import product

import pytest
import yaml

from harness import (
    PATIENCE,
    ROOT,
    ApiError,
    Cluster,
    ControlPlane,
    HarnessError,
    Scheduler,
    clean_environment,
    controllers,
    mig_single_node,
    mps_node,
    node_of,
    pod,
    priority_class,
    reference,
    time_sliced_node,
    wait_until,
    whole_node,
)
from harness.admission import dry_run, resource_of, sized, terms_of
from harness.control_plane import find_tool
from harness.helm import Helm
from harness.kubelet import Kubelet
from harness.nodes import GPU
from harness.replica import Replica
from harness.users import status_as_another_user
from rebalancing import probed

DEPLOYMENT = "/apis/apps/v1/namespaces/slicewise/deployments/slicewise"
WEBHOOK = f"{DEPLOYMENT}-admission"
REGISTRATION = (
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
    "/slicewise-admission.slicewise"
)
LEASE = "/apis/coordination.k8s.io/v1/namespaces/slicewise/leases/slicewise"
SECOND_SCHEDULER = {"schedulerName": "slicewise"}

# Where each file of config/examples belongs, when they are created in this order.
EXAMPLES = {
    "any-mode": "qcs05",
    "mig-mixed": "qcs07",
    "mig-single": "mig-single",
    "mps": "mps",
    "time-sliced": "qcs05",
    "whole": "qcs06",
}


@pytest.fixture
def plane(running, tmp_path):
    """A control plane for this test alone, as an installation leaves leases and roles behind."""
    return running(ControlPlane(tmp_path))


@pytest.fixture
def cluster(plane):
    return Cluster(plane.api)


@pytest.fixture
def helm(plane, tmp_path):
    """Helm, for a namespace that enforces the restricted Pod Security level."""
    plane.kubectl("create", f"--filename={ROOT}/deploy/kustomize/namespace.yaml")
    return Helm(find_tool("helm"), tmp_path, plane.admin_kubeconfig)


@pytest.fixture
def start_replica(running, plane, tmp_path):
    def start(workload=DEPLOYMENT):
        return running(Replica(tmp_path, plane, plane.api.get(workload)))

    return start


def admit_pod(plane, workload=DEPLOYMENT, **changes):
    """Offer a pod of the Deployment to admission, as the controller manager would."""
    template = plane.api.get(workload)["spec"]["template"]
    manifest = {"metadata": {"name": "replica"}, "spec": {**template["spec"], **changes}}
    return plane.api.post("/api/v1/namespaces/slicewise/pods?dryRun=All", manifest)


def may(plane, account, verb, resource, namespace, name="", group=""):
    attributes = dict(verb=verb, resource=resource, namespace=namespace, name=name, group=group)
    spec = {"user": f"system:serviceaccount:{account}", "resourceAttributes": attributes}
    review = plane.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return review["status"]["allowed"]


def rights_of(plane, *roles):
    """Spell out cluster roles as (group, resource, verb)."""
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
    rules = [rule for role in roles for rule in plane.api.get(f"{path}/{role}")["rules"]]
    return {
        right
        for rule in rules
        for right in product(rule["apiGroups"], rule["resources"], rule["verbs"])
    }


def assert_slicewise_decides(cluster, spec):
    """On the reference cluster, kube-scheduler alone would place all three pods."""
    whole = [pod(f"train-{index}", 1, accept="whole", spec=spec) for index in range(3)]
    assert cluster.place_all(whole[:2]) == ["qcs06", "qcs06"]
    assert "slicewise" in cluster.refuse(whole[2])


def test_the_chart_places_the_examples_under_its_own_account(plane, cluster, helm, start_replica):
    cluster.create(*reference.objects(), mig_single_node("mig-single", 7), mps_node("mps", 1, 4))
    assert "schedulerName: slicewise" in helm.install()

    assert admit_pod(plane)["spec"]["serviceAccountName"] == "slicewise"
    with pytest.raises(ApiError, match="violates PodSecurity"):
        admit_pod(plane, securityContext={})

    builtin = rights_of(plane, "system:kube-scheduler", "system:volume-scheduler")
    withheld = builtin - rights_of(plane, "slicewise:slicewise:scheduler")
    assert {group for group, _, _ in withheld} == {"coordination.k8s.io", "extensions"}

    replica = start_replica()
    placed = {}
    paths = sorted((ROOT / "config/examples").glob("*.yaml"))
    for path in (path for path in paths if path.stem != "dra"):  # test_claim_needs.py has that one.
        example = yaml.safe_load(path.read_text())
        example["metadata"]["namespace"] = "default"
        placed[path.stem] = cluster.place(example)

    assert placed == EXAMPLES
    for process in replica.processes.values():
        assert "forbidden" not in process.output().lower()


def test_the_standby_places_the_rest_of_a_burst(plane, cluster, helm, start_replica):
    nodes = [time_sliced_node(f"node-{n}", cards=1, replicas=5, cpu=8 + 3 * n) for n in range(40)]
    pods = [pod(f"pod-{n}", gpus=1, spec=SECOND_SCHEDULER) for n in range(120)]
    cluster.create(*nodes)
    helm.install()
    leader = start_replica()
    cluster.place(pods[0])
    first_holder = plane.api.get(LEASE)["spec"]["holderIdentity"]
    start_replica()

    cluster.create(*pods[1:60])
    leader.kill()
    cluster.create(*pods[60:])

    assert set(Counter(cluster.wait_bound(pods, 2 * PATIENCE)).values()) == {3}
    assert plane.api.get(LEASE)["spec"]["holderIdentity"] != first_holder


def test_the_chart_holds_back_every_pod_that_names_it(plane, cluster, helm, start_replica):
    cluster.create(*reference.objects())
    helm.install()
    replica = start_replica()
    assert_slicewise_decides(cluster, SECOND_SCHEDULER)

    replica.processes["slicewise"].kill()
    pods = [pod(f"gpus-{gpus}", gpus, spec=SECOND_SCHEDULER) for gpus in (0, 1)]
    cluster.create(*pods)

    for tried in cluster.wait_for(pods, lambda state: state["status"].get("conditions")):
        assert node_of(tried) is None
        assert tried["status"]["conditions"][0]["reason"] == "SchedulerError"
    assert admit_pod(plane)["spec"]["schedulerName"] == "default-scheduler"


def test_without_strict_the_chart_goes_on_when_every_slicewise_is_down(
    cluster, helm, start_replica
):
    cluster.create(*reference.objects())
    helm.install(strict=False, extraGpuResources=["example.com/gpu"])
    replica = start_replica()

    replica.processes["slicewise"].kill()

    with pytest.raises(HarnessError, match="passes its livenessProbe"):
        replica.stop_until_backed_off("kube-scheduler")
    assert cluster.place(pod("huge", gpus=1, gpu_memory="500Gi", spec=SECOND_SCHEDULER))


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_the_standby_takes_over_from_a_leader_without_slicewise(
    cluster, helm, start_replica, fault
):
    cluster.create(*reference.objects())
    helm.install()
    leader = start_replica()
    cluster.place(pod("before", spec=SECOND_SCHEDULER))
    start_replica()

    leader.processes["slicewise"].signal(fault)
    deadline = time.monotonic() + 30
    cluster.create(train := pod("train", 1, accept="whole", spec=SECOND_SCHEDULER))
    leader.stop_until_backed_off("kube-scheduler")

    assert cluster.wait_bound([train], deadline - time.monotonic()) == ["qcs06"]


def test_an_upgrade_of_the_config_needs_no_restart(plane, cluster, helm, start_replica):
    cluster.create(*reference.objects())
    helm.install()
    template = plane.api.get(DEPLOYMENT)["spec"]["template"]
    replica = start_replica()

    helm.install(config={"podRules": [{"defaults": {"accept": ["time-sliced"]}}]})
    replica.sync_volumes()
    wait_until(lambda: "config reloaded" in replica.processes["slicewise"].output(), "the reload")

    assert plane.api.get(DEPLOYMENT)["spec"]["template"] == template
    assert cluster.place(pod("unmarked", gpus=1, spec=SECOND_SCHEDULER)) == "qcs05"


def test_observe_only_is_one_value(cluster, helm, start_replica):
    cluster.create(*reference.objects())
    notes = helm.install(config={"observeOnly": True})
    slicewise = start_replica().processes["slicewise"]

    assert "only observes" in notes and "waits" not in notes
    assert cluster.place(pod("huge", gpus=1, gpu_memory="500Gi", spec=SECOND_SCHEDULER))
    wait_until(lambda: "would have chosen otherwise" in slicewise.output(), "the verdict")
    slicewise.kill()
    assert cluster.place(pod("during", gpus=1, spec=SECOND_SCHEDULER))


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_gpu_pods_flow_again_once_the_kubelet_acts_on_the_probe(
    cluster, helm, start_replica, fault
):
    cluster.create(*reference.objects())
    helm.install()
    replica = start_replica()
    cluster.place(pod("before", spec=SECOND_SCHEDULER))

    replica.processes["slicewise"].signal(fault)
    cluster.create(train := pod("train", 1, accept="whole", spec=SECOND_SCHEDULER))
    seconds_down = replica.restart_when_unhealthy("slicewise")

    assert cluster.wait_bound([train], 45 - seconds_down) == ["qcs06"]


def test_no_workload_can_preempt_the_pods_of_the_chart(plane, helm):
    helm.install(admission={"enabled": True})

    for workload in DEPLOYMENT, WEBHOOK:
        spec = admit_pod(plane, workload)["spec"]
        assert spec["preemptionPolicy"] == "Never"
        with pytest.raises(ApiError, match="maximum allowed value"):
            plane.api.create(priority_class("higher", spec["priority"] + 1))


def test_the_account_cannot_take_the_lease_of_the_default_scheduler(plane, helm):
    def may_lease(verb, namespace, name=""):
        account = "slicewise:slicewise"
        return may(plane, account, verb, "leases", namespace, name, "coordination.k8s.io")

    helm.install()
    wait_until(lambda: may_lease("update", "slicewise", "slicewise"), "the right to its own lease")
    assert not may_lease("update", "kube-system", "kube-scheduler")
    assert not may_lease("create", "kube-system")
    builtin = rights_of(plane, "system:kube-scheduler", "system:volume-scheduler")
    assert rights_of(plane, "slicewise:slicewise:scheduler") < builtin

    helm.install(rbac={"builtinRoles": True})
    wait_until(lambda: may_lease("update", "kube-system", "kube-scheduler"), "the wider rights")


def test_the_chart_installs_before_the_gpu_operator_and_uninstalls(plane, helm):
    # Nothing finalizes the namespace here, but it takes no new objects from now on.
    plane.api.delete(f"/api/v1/namespaces/{reference.PLUGIN_NAMESPACE}")
    account, plugin_config = "slicewise:slicewise", reference.PLUGIN_CONFIG_MAP
    helm.install(
        priorityClassName="system-cluster-critical",
        tolerations=[{"operator": "Exists"}],
        podLabels={"team": "platform"},
    )

    assert admit_pod(plane)["spec"]["priorityClassName"] == "system-cluster-critical"
    assert may(plane, account, "watch", "configmaps", "gpu-operator", plugin_config)
    assert not may(plane, account, "list", "configmaps", "gpu-operator")
    assert not may(plane, account, "get", "secrets", "slicewise")
    assert not may(plane, account, "create", "pods", "default")

    kinds = "deploy,pdb,cm,sa,role,rolebinding,clusterrole,clusterrolebinding"
    installed = ["get", kinds, "-A", "-o", "name", "-l", "app.kubernetes.io/name=slicewise"]
    assert plane.kubectl(*installed)
    helm.run("uninstall", "slicewise")
    assert not plane.kubectl(*installed)


def lead_service_to(plane, replica):
    """No Service works here. The API server still checks its name against the chart's CA."""
    loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
    path = "/api/v1/namespaces/slicewise/services/slicewise-admission"
    plane.api.patch(path, {"spec": loopback})
    (webhook,) = plane.api.get(REGISTRATION)["webhooks"]
    webhook["clientConfig"]["service"]["port"] = replica.ports[10250]
    plane.api.patch(REGISTRATION, {"webhooks": [webhook]})
    wait_until(lambda: resource_of(dry_run(plane, sized("probe"))) != GPU, "the first call")


def test_the_webhook_of_the_chart_sizes_routes_and_pins(plane, cluster, helm, start_replica):
    cluster.create(*reference.objects())
    helm.install(admission={"enabled": True, "pinMode": True})
    assert admit_pod(plane, WEBHOOK)["spec"]["serviceAccountName"] == "slicewise-admission"
    start_replica()
    replica = start_replica(WEBHOOK)
    lead_service_to(plane, replica)

    assert cluster.place_all([sized("first"), sized("second")]) == ["qcs07", "qcs06"]
    assert terms_of(cluster.get(pod("second")))
    helper = {"name": "init", "image": "example", "resources": {"limits": {GPU: "1"}}}
    in_init = pod("in-init", spec={"initContainers": [helper]})
    assert dry_run(plane, in_init)["spec"]["schedulerName"] == "slicewise"
    for namespace in "kube-system", "slicewise", reference.PLUGIN_NAMESPACE:
        # Its own namespace would refuse a pod that is not restricted.
        spec = plane.api.get(WEBHOOK)["spec"]["template"]["spec"]
        spec["containers"][0]["resources"] = helper["resources"]
        left_out = dry_run(plane, pod("left-out", namespace=namespace, spec=spec))
        assert left_out["spec"]["schedulerName"] == "default-scheduler"
    assert "forbidden" not in replica.processes["slicewise"].output().lower()

    replica.kill()
    assert dry_run(plane, sized("while-down"))["spec"]["schedulerName"] == "default-scheduler"


def test_the_webhook_only_reads_and_keeps_its_certificate(plane, helm):
    def certificates():
        secret = plane.api.get("/api/v1/namespaces/slicewise/secrets/slicewise-admission-tls")
        (webhook,) = plane.api.get(REGISTRATION)["webhooks"]
        assert webhook["clientConfig"]["caBundle"] == secret["data"]["ca.crt"]
        return secret["data"]

    helm.install(admission={"enabled": True})
    first = certificates()
    rights = rights_of(plane, "slicewise:slicewise:admission")
    assert {verb for _, _, verb in rights} == {"list", "watch"}

    helm.install(admission={"enabled": True, "route": False})
    assert certificates() == first

    plane.api.delete("/api/v1/namespaces/slicewise/secrets/slicewise-admission-tls")
    helm.install(admission={"enabled": True})
    assert certificates() != first

    helm.install(admission={"enabled": False})
    with pytest.raises(ApiError, match="not found"):
        plane.api.get(REGISTRATION)


def test_the_plain_manifests_place_pods(plane, cluster, start_replica):
    cluster.create(*reference.objects())
    plane.kubectl("apply", f"--kustomize={ROOT}/deploy/kustomize")
    admit_pod(plane)
    start_replica()

    assert_slicewise_decides(cluster, SECOND_SCHEDULER)


def test_the_daemon_set_serves_the_default_scheduler(
    plane, cluster, start_replica, running, tmp_path
):
    cluster.create(*reference.objects())
    plane.kubectl("apply", f"--kustomize={ROOT}/deploy/kubeadm")
    replica = start_replica("/apis/apps/v1/namespaces/kube-system/daemonsets/slicewise-extender")
    running(Scheduler(tmp_path, plane, f"http://127.0.0.1:{replica.ports[10288]}"))

    assert_slicewise_decides(cluster, {})
    assert "forbidden" not in replica.processes["slicewise"].output().lower()
    assert not may(plane, "kube-system:slicewise-extender", "delete", "pods", "default")
    for request in "GET /api/status", "GET /api/decisions", "POST /filter":
        assert status_as_another_user(replica.ports[10288], request) == 403
    assert status_as_another_user(replica.ports[10289], "GET /healthz") == 200


def kubeadm_scheduler_pod(directory):
    """Have kubeadm write kube-scheduler's static pod into `directory`, and return its spec."""
    cluster = yaml.safe_load((ROOT / "deploy/kubeadm/cluster-configuration.yaml").read_text())
    # With all of these given, kubeadm looks at neither the network nor the machine's runtime.
    cluster["kubernetesVersion"] = "v1.34.3"
    node = {
        "apiVersion": cluster["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "node", "criSocket": f"unix://{directory}/none.sock"},
    }
    config = directory / "kubeadm.yaml"
    config.write_text(yaml.safe_dump_all([node, cluster]))
    phase = ["init", "phase", "control-plane", "scheduler"]
    done = subprocess.run(
        [find_tool("kubeadm"), *phase, "--dry-run", f"--config={config}"],
        env=clean_environment(directory, {"KUBEADM_INIT_DRYRUN_DIR": str(directory)}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    if done.returncode != 0:
        raise HarnessError(f"kubeadm: {done.stderr}")
    (manifest,) = directory.rglob("kube-scheduler.yaml")
    return yaml.safe_load(manifest.read_text())["spec"]


def test_kubeadm_gives_kube_scheduler_the_config_and_its_credentials(tmp_path):
    recommended = yaml.safe_load((ROOT / "config/kube-scheduler.yaml").read_text())

    spec = kubeadm_scheduler_pod(tmp_path)

    (container,) = spec["containers"]
    assert spec["hostNetwork"]
    assert "runAsUser" not in json.dumps(spec)  # So it is root, the DaemonSet's --allowed-user.
    assert "--config=/etc/kubernetes/slicewise/kube-scheduler.yaml" in container["command"]
    assert {mount["mountPath"] for mount in container["volumeMounts"]} == {
        "/etc/kubernetes/slicewise",
        recommended["clientConnection"]["kubeconfig"],
    }


def test_the_chart_rebalances_under_an_account_of_its_own(
    plane, cluster, helm, start_replica, running, tmp_path
):
    """A pod of default-scheduler, which does not call slicewise, is first in the queue."""
    cluster.create(*(whole_node(p + n, 4, labels={"pool": p}) for p, n in product("ab", "12")))
    helm.install(rebalance={"enabled": True, "extraArgs": ["--min-wait=0", "--interval=1s"]})
    start_replica()
    running(Scheduler(tmp_path, plane, None))
    running(controllers.ControllerManager(tmp_path, plane))
    running(Kubelet(plane.api))
    for pool, scheduler in ("a", {}), ("b", SECOND_SCHEDULER):
        spec = {"nodeSelector": {"pool": pool}, **scheduler}
        service = controllers.deployment(probed(pod(f"chat-{pool}", 1, spec=spec)), 1)
        (own,) = controllers.run(cluster, service)
        (other,) = {f"{pool}1", f"{pool}2"} - {own}
        cluster.create(pod(f"anchor-{pool}", 1, node=other))
        cluster.refuse(large := pod(f"large-{pool}", 4, spec=spec))

    rebalancer = start_replica(f"{DEPLOYMENT}-rebalance").processes["slicewise"]

    rebalancer.wait_until(lambda: "has a node" in rebalancer.output(), "a move")
    assert cluster.wait_bound([large]) == [own]
    assert rebalancer.output().count("Evicted") == 1
    assert "Could not" not in rebalancer.output()
    for right in ("create", "pods/eviction"), ("patch", "nodes"):
        assert not may(plane, "slicewise:slicewise", *right, "default")
    for verb in "create", "patch", "update":
        assert not may(plane, "slicewise:slicewise-rebalance", verb, "pods", "default")
