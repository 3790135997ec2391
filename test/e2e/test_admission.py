"""The admission webhook: a real API server calls it over TLS, and kube-scheduler places the pod."""

import base64
import json
import ssl
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection

import pytest
import yaml

from harness import (
    PATIENCE,
    ApiError,
    free_port,
    mig_mixed_node,
    mig_single_node,
    mps_node,
    pod,
    reference,
    run_slicewise,
    time_sliced_node,
    wait_until,
    whole_node,
)
from harness.api import collection_path, object_path
from harness.fault_proxy import FaultProxy
from harness.monitoring import scrape, wait_for_metric
from harness.nodes import GPU
from harness.reference import MIG_1G

ADMISSION_ID = "slicewise/admission-id"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def sized(name, gpus=1, *, accept="mig,whole", gpu_memory="20Gi", **options):
    manifest = pod(name, gpus, accept=accept, gpu_memory=gpu_memory, **options)
    return annotated(manifest, "right-size", "true")


def annotated(manifest, key, value):
    manifest["metadata"].setdefault("annotations", {})[f"slicewise/{key}"] = value
    return manifest


def resource_of(manifest):
    resources = manifest["spec"]["containers"][0]["resources"]
    (name,) = resources["limits"]
    assert set(resources["requests"]) == {"cpu", "memory", name}
    return name


def terms_of(manifest):
    return manifest["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]


class Webhooks:
    """Starts replicas of the webhook, and registers each with the API server."""

    def __init__(self, plane, cluster, serve, directory):
        self._plane, self._cluster, self._serve, self._directory = plane, cluster, serve, directory
        self._registrations = []
        self.ports = []

    def start(self, config=None, *, labels=None, kubeconfig=None):
        """With `labels`, it is called only for pods that have them. They run in order of start."""
        port, pair = free_port(), self._plane.authority.server()
        self.ports.append(port)
        path = self._directory / f"{port}.yaml"
        path.write_text(yaml.safe_dump({"apiVersion": "slicewise/v1", **(config or {})}))
        slicewise = self._serve(
            *("--kubeconfig", kubeconfig or self._plane.reader_kubeconfig, "--config", path),
            *("--admission-listen", f"127.0.0.1:{port}"),
            *("--admission-cert-file", pair.certificate, "--admission-key-file", pair.key),
        )
        for resource in "nodes", "pods":
            wait_for_metric(slicewise, f'cache_watching{{resource="{resource}"}}', 1)
        self._register(port, labels or {})

        def is_called():
            self.dry_run(pod("probe", 1, labels=labels))
            return slicewise.logs("mutate", name="probe")

        wait_until(is_called, "the API server's first call")
        return slicewise

    def dry_run(self, manifest):
        return self._plane.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)

    def warnings(self, manifest):
        """Create a pod, and return it with the warnings that kubectl would print."""
        context = ssl.create_default_context(cafile=self._plane.authority.certificate)
        headers = {**self._plane.api.authorization, "Content-Type": "application/json"}
        with closing(HTTPSConnection("127.0.0.1", self._plane.port, context=context)) as connection:
            connection.request("POST", collection_path(manifest), json.dumps(manifest), headers)
            reply = connection.getresponse()
            assert reply.status == 201
            return json.load(reply), " ".join(reply.headers.get_all("Warning", []))

    def close(self):
        self._cluster.delete(*self._registrations)

    def _register(self, port, labels):
        authority = base64.b64encode(self._plane.authority.certificate.read_bytes()).decode()
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
        webhook = {
            "name": "pods.slicewise.example",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": f"https://127.0.0.1:{port}/mutate", "caBundle": authority},
            "rules": [{**rule, "resources": ["pods"]}],
            "objectSelector": {"matchLabels": labels},
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Ignore",
            "reinvocationPolicy": "IfNeeded",
            "timeoutSeconds": 30,
        }
        registration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": f"replica-{len(self._registrations)}"},
            "webhooks": [webhook],
        }
        self._cluster.create(registration)
        self._registrations.append(registration)


@pytest.fixture
def webhooks(control_plane, cluster, serve, tmp_path):
    with closing(Webhooks(control_plane, cluster, serve, tmp_path)) as started:
        yield started


def test_a_pod_gets_the_free_slice_and_the_next_a_whole_gpu(cluster, webhooks, start_scheduler):
    cluster.create(*reference.objects())
    slicewise = webhooks.start()
    start_scheduler(slicewise)

    assert resource_of(webhooks.dry_run(sized("rehearsal"))) == MIG_1G
    assert cluster.place_all([sized("first"), sized("second")]) == ["qcs07", "qcs06"]
    first, second = cluster.get(pod("first")), cluster.get(pod("second"))
    assert (resource_of(first), resource_of(second)) == (MIG_1G, GPU)
    assert first["metadata"]["annotations"]["slicewise/original-request"] == f"{GPU}=1"
    assert "cheapest" in first["metadata"]["annotations"]["slicewise/sizing-reason"]

    metrics = scrape(slicewise)
    assert metrics['admissions_total{mutation="right_size",outcome="changed"}'] == 1
    assert metrics['admissions_total{mutation="right_size",outcome="unchanged"}'] == 1

    # The watch has shown the pod, so admission holds nothing more for it.
    cluster.delete(first)
    wait_until(lambda: resource_of(webhooks.dry_run(sized("third"))) == MIG_1G, "the free slice")


def test_a_burst_of_nameless_pods_fills_every_pool_exactly(cluster, webhooks, start_scheduler):
    cluster.create(
        mig_mixed_node("small", 2, {"1g.10gb": 14}),
        mig_mixed_node("mixed", 4, {"2g.20gb": 8, "3g.40gb": 4}),
        time_sliced_node("shared", 4, 4, renamed=True),
        whole_node("whole-a", 8),
        whole_node("whole-b", 8),
    )
    start_scheduler(webhooks.start(), qps=200)
    replica = sized("replica", accept=None, gpu_memory="7Gi", workload="web")
    replica["metadata"]["generateName"] = replica["metadata"].pop("name")

    with ThreadPoolExecutor(10) as pool:
        pods = list(pool.map(cluster.api.create, [replica] * 50))

    # Two pods of 7Gi fit on each of the four shared cards.
    assert Counter(map(resource_of, pods)) == {
        "nvidia.com/mig-1g.10gb": 14,
        "nvidia.com/mig-2g.20gb": 8,
        "nvidia.com/mig-3g.40gb": 4,
        "nvidia.com/gpu.shared": 8,
        GPU: 16,
    }
    assert len(cluster.wait_bound(pods)) == 50


def test_a_replica_counts_the_waiting_pods_of_another(cluster, webhooks, start_scheduler):
    cluster.create(*reference.objects())
    labels = [{"replica": "a"}, {"replica": "b"}]
    replicas = [webhooks.start(labels=own) for own in labels]
    pods = [sized(f"pod-{index}", labels=labels[index % 2]) for index in range(3)]

    for count, manifest in enumerate(pods, start=len(reference.inference_pods()) + 1):
        cluster.create(manifest)
        for replica in replicas:
            wait_for_metric(replica, 'cache_objects{resource="pods"}', count)
    start_scheduler(replicas[0])
    assert cluster.wait_bound(pods) == ["qcs07", "qcs06", "qcs06"]


def test_reinvocation_at_either_replica_changes_nothing_more(cluster, webhooks):
    cluster.create(mig_mixed_node("mig", 1, {"2g.20gb": 1}), whole_node("whole", 1))
    first = webhooks.start({"admission": {"pinMode": True}})
    # This one's change makes the API server call the first again.
    second = webhooks.start({"admission": {"pinMode": True, "route": True}})

    created = cluster.api.create(sized("model", gpu_memory="16Gi"))

    def outcomes(replica):
        return [(log["right_size"], log["pin_mode"]) for log in replica.logs("mutate", name="model")]

    assert outcomes(first) == [("changed", "changed"), ("unchanged", "unchanged")]
    assert outcomes(second) == [("unchanged", "unchanged")]
    assert resource_of(created) == "nvidia.com/mig-2g.20gb"
    assert created["metadata"]["annotations"]["slicewise/original-request"] == f"{GPU}=1"
    assert [len(term["matchExpressions"]) for term in terms_of(created)] == [1]


def test_pods_are_admitted_as_they_are_through_an_outage(cluster, control_plane, running, webhooks):
    cluster.create(*reference.objects())
    proxy = running(FaultProxy(control_plane.port))
    server = {
        "server": f"https://127.0.0.1:{proxy.port}",
        "certificate-authority": str(control_plane.authority.certificate),
    }
    kubeconfig = control_plane.kubeconfig({"token": control_plane.token()}, server)
    slicewise = webhooks.start({"admission": {"route": True}}, kubeconfig=kubeconfig)

    proxy.refusing = True
    proxy.cut()
    wait_until(lambda: resource_of(webhooks.dry_run(sized("probe"))) == GPU, "a stale cache")
    created, warnings = webhooks.warnings(sized("while-stale"))
    assert (resource_of(created), created["spec"]["schedulerName"]) == (GPU, "slicewise")
    assert "not up to date" in warnings

    proxy.refusing = False
    wait_until(lambda: resource_of(webhooks.dry_run(sized("probe"))) == MIG_1G, "a fresh cache")

    slicewise.kill()
    created = cluster.api.create(sized("while-down"))
    assert resource_of(created) == GPU
    assert ADMISSION_ID not in created["metadata"]["annotations"]


def test_quota_counts_the_new_name_and_a_refused_pod_holds_no_slice(cluster, webhooks):
    namespace = f"quota-{uuid.uuid4()}"
    limit = {f"requests.{MIG_1G}": "0"}
    quota = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": "slices", "namespace": namespace},
        "spec": {"hard": limit},
    }
    cluster.create(*reference.objects(), quota)
    # No controller manager runs here to fill this in.
    cluster.api.patch(f"{object_path(quota)}/status", {"status": {"hard": limit, "used": limit}})
    webhooks.start({"timeouts": {"admitted": "1s"}})

    with pytest.raises(ApiError, match=f"exceeded quota.*{MIG_1G}"):
        cluster.create(sized("limited", namespace=namespace))
    wait_until(lambda: resource_of(webhooks.dry_run(sized("next"))) == MIG_1G, "the timeout")


def test_a_rule_opts_in_and_every_container_is_renamed(cluster, webhooks, start_scheduler):
    cluster.create(mig_mixed_node("mig", 1, {"1g.10gb": 2}), whole_node("whole", 8))
    defaults = {"rightSize": True, "gpuMemory": "8Gi"}
    rule = {"match": {"namespaces": ["default"]}, "defaults": defaults}
    start_scheduler(webhooks.start({"podRules": [rule]}))
    helper = {"image": "example", "resources": {"limits": {GPU: "1"}}}
    helpers = [{**helper, "name": "init"}, {**helper, "name": "sidecar", "restartPolicy": "Always"}]
    manifest = pod("model", 1, spec={"initContainers": helpers})
    del manifest["metadata"]["namespace"]

    assert resource_of(webhooks.dry_run(annotated(pod("out", 1), "right-size", "false"))) == GPU
    created = cluster.api.post("/api/v1/namespaces/default/pods", manifest)
    one_slice = {"nvidia.com/mig-1g.10gb": "1"}
    for container in created["spec"]["initContainers"]:
        assert container["resources"] == {"limits": one_slice, "requests": one_slice}
    assert created["metadata"]["annotations"]["slicewise/original-request"] == f"{GPU}=2"
    assert cluster.wait_bound([created]) == ["mig"]


def test_a_pod_that_cannot_be_right_sized_is_told_why(cluster, webhooks):
    cluster.create(*reference.objects())
    webhooks.start()
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
    spread = {**apart, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    cases = {
        "several GPUs": sized("pair", 2),
        "size is unknown": sized("vague", accept=None, gpu_memory=None),
        "no node has a GPU": sized("huge", gpu_memory="1Ti"),
        "must be a size": sized("typo", gpu_memory="lots"),
        "took it as false": annotated(sized("yes"), "right-size", "yes"),
        "pod affinity": sized("apart", spec={"affinity": {"podAntiAffinity": {REQUIRED: [apart]}}}),
        "topology spread": sized("spread", spec={"topologySpreadConstraints": [spread]}),
    }
    for cause, manifest in cases.items():
        created, warnings = webhooks.warnings(manifest)
        assert cause in warnings
        assert resource_of(created) == GPU
        assert created["metadata"]["annotations"] == manifest["metadata"]["annotations"]


def test_explain_says_when_to_recreate(cluster, control_plane, webhooks, start_scheduler):
    trainer = pod("trainer", 2, node="qcs06")
    last_slice = pod("last-slice", 1, resource=MIG_1G, node="qcs07")
    cluster.create(*reference.objects(), trainer, last_slice)
    start_scheduler(webhooks.start())

    def explain():
        arguments = "default/late", "--kubeconfig", control_plane.reader_kubeconfig, "-o", "json"
        return json.loads(run_slicewise("explain", *arguments).stdout)

    cluster.refuse(sized("late"))
    waiting = cluster.get(pod("late"))
    assert resource_of(waiting) == MIG_1G
    assert "free up" in waiting["metadata"]["annotations"]["slicewise/sizing-reason"]
    assert explain()["recreateAs"] is None

    cluster.delete(trainer)
    assert explain()["recreateAs"] == GPU
    assert f"recreate it, and it will be right-sized to {GPU}" in explain()["summary"]

    # As `kubectl replace --force` does, from the pod and not from its manifest.
    cluster.delete(waiting)
    del waiting["metadata"]["resourceVersion"]
    wait_until(lambda: resource_of(webhooks.dry_run(waiting)) == GPU, "the free GPU")
    assert cluster.place(waiting) == "qcs06"


def test_route_takes_gpu_pods_that_name_no_scheduler(cluster, webhooks, start_scheduler):
    cluster.create(whole_node("whole", 1))
    rule = {"match": {"labels": {"team": "batch"}}, "defaults": {"route": False}}
    slicewise = webhooks.start({"admission": {"route": True}, "podRules": [rule]})
    start_scheduler(slicewise, name="slicewise")

    def scheduler_of(manifest):
        return webhooks.dry_run(manifest)["spec"]["schedulerName"]

    batch = pod("batch", 1, labels={"team": "batch"})
    assert scheduler_of(pod("web")) == "default-scheduler"
    assert scheduler_of(pod("own", 1, spec={"schedulerName": "volcano"})) == "volcano"
    assert scheduler_of(annotated(pod("out", 1), "route", "false")) == "default-scheduler"
    assert scheduler_of(batch) == "default-scheduler"
    assert scheduler_of(annotated(batch, "route", "true")) == "slicewise"
    assert cluster.place(pod("train", 1)) == "whole"


def test_a_pinned_mode_holds_without_the_extender(cluster, webhooks, start_scheduler):
    for zone in "a", "b", "c":
        options = {"labels": {"zone": zone}}
        cluster.create(
            whole_node(f"whole-{zone}", 1, **options),
            mig_single_node(f"mig-{zone}", 1, **options),
            time_sliced_node(f"sliced-{zone}", 1, 2, **options),
            mps_node(f"mps-{zone}", 1, 2, **options),
        )
    webhooks.start({"admission": {"pinMode": True}})
    start_scheduler()
    terms = [
        {},
        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["mps-b"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["mig-b"]}]},
    ]
    own = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}
    pods = [pod(f"pod-{index}", 1, accept="whole,mps", spec=own) for index in range(6)]

    assert Counter(cluster.place_all(pods[:5])) == {"whole-a": 1, "mps-a": 2, "mps-b": 2}
    assert "node affinity" in cluster.refuse(pods[5])
    assert cluster.place(pod("slice", 1, accept="mig", prefer={"zone": "c"})) == "mig-c"

    pinned = cluster.get(pods[5])
    again = webhooks.dry_run(pod("copy", 1, accept="whole,mps", spec=pinned["spec"]))
    assert terms_of(again) == terms_of(pinned)
    opted_out = annotated(pod("out", 1, accept="whole"), "pin-mode", "false")
    assert "affinity" not in webhooks.dry_run(opted_out)["spec"]


def test_a_mode_that_labels_do_not_show_is_not_pinned(cluster, webhooks):
    unlabelled = time_sliced_node("old", 1, 4)
    del unlabelled["metadata"]["labels"]["nvidia.com/gpu.sharing-strategy"]
    cluster.create(whole_node("whole", 1), unlabelled)
    webhooks.start({"admission": {"pinMode": True}})

    created, warnings = webhooks.warnings(pod("train", 1, accept="whole"))
    assert "affinity" not in created["spec"]
    assert "labels do not show" in warnings


def test_observe_only_changes_no_pod(serve_snapshot, tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nobserveOnly: true\n")
    request = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": sized("model")}
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}

    assert "patch" in serve_snapshot().call("mutate", review)["response"]
    observed = serve_snapshot("--config", config).call("mutate", review)
    assert observed["response"] == {"allowed": True, "uid": "1"}


def test_the_admission_listener_serves_nothing_else(control_plane, webhooks):
    webhooks.start()
    context = ssl.create_default_context(cafile=control_plane.authority.certificate)

    def status_of(method, path, body=None):
        connection = HTTPSConnection(
            "127.0.0.1", webhooks.ports[0], timeout=PATIENCE, context=context
        )
        with closing(connection):
            connection.request(method, path, body, {"Content-Type": "application/json"})
            return connection.getresponse().status

    assert status_of("POST", "/mutate", "{}") == 400
    assert status_of("POST", "/filter") == 404
    assert {status_of("GET", path) for path in ("/", "/metrics", "/api/status")} == {404}


def test_the_admission_flags_go_together():
    done = run_slicewise("serve", "--snapshot", "-", "--admission-listen", "127.0.0.1:0")
    assert done.returncode == 2
    assert "--admission-cert-file" in done.stderr
