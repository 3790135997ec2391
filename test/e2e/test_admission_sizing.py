"""Right-sizing: a real API server calls the webhook, and kube-scheduler places the pod."""

import json
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (
    ApiError,
    mig_mixed_node,
    pod,
    rbac,
    reference,
    run_slicewise,
    time_sliced_node,
    wait_until,
    whole_node,
)
from harness.admission import annotated, resource_of, sized
from harness.api import object_path
from harness.controllers import deployment, pods_of
from harness.fault_proxy import FaultProxy
from harness.monitoring import scrape, wait_for_metric
from harness.nodes import GPU
from harness.reference import MIG_1G

MIG_2G = "nvidia.com/mig-2g.20gb"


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


def test_in_a_burst_each_replica_gives_the_last_slice_at_most_once(cluster, webhooks):
    cluster.create(*reference.objects(), *(whole_node(f"whole-{n}", 8) for n in range(7)))
    labels = [{"replica": "a"}, {"replica": "b"}]
    for own in labels:
        webhooks.start(labels=own)
    manifests = [sized(f"pod-{index}", labels=labels[index % 2]) for index in range(50)]

    with ThreadPoolExecutor(10) as pool:
        pods = list(pool.map(cluster.api.create, manifests))

    assert all("slicewise/admission-id" in each["metadata"]["annotations"] for each in pods)
    givers = [each["metadata"]["labels"]["replica"] for each in pods if resource_of(each) == MIG_1G]
    assert sorted(givers) in (["a"], ["b"], ["a", "b"])


def test_selectors_and_taints_bound_the_choice(cluster, webhooks):
    taint = {"key": "reserved", "effect": "NoSchedule"}
    reserved = mig_mixed_node("reserved", 1, {"2g.20gb": 3}, labels={"zone": "a"})
    reserved.setdefault("spec", {})["taints"] = [taint]
    cluster.create(reserved, whole_node("whole", 1, labels={"zone": "b"}))
    webhooks.start()

    def choice(**spec):
        return resource_of(webhooks.dry_run(sized("model", gpu_memory="16Gi", spec=spec)))

    assert choice() == GPU
    assert choice(tolerations=[taint]) == "nvidia.com/mig-2g.20gb"
    assert choice(tolerations=[taint], nodeSelector={"zone": "b"}) == GPU


def under_quota(cluster, hard, **scopes):
    """Return a new namespace with a quota on these resources."""
    namespace = f"quota-{uuid.uuid4()}"
    hard = {f"requests.{name}": str(amount) for name, amount in hard.items()}
    metadata = {"name": "gpus", "namespace": namespace}
    spec = {"hard": hard, **scopes}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec}
    cluster.create(quota)
    # No quota controller runs here to fill this in.
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    cluster.api.patch(f"{object_path(quota)}/status", {"status": status})
    return namespace


def slices_and_cards():
    return mig_mixed_node("mig", 4, {"2g.20gb": 12}), whole_node("whole", 8)


@pytest.mark.parametrize("scopes", [{}, {"scopes": ["NotTerminating"]}], ids=["all", "scoped"])
def test_a_burst_passes_over_a_name_once_its_quota_is_used(cluster, webhooks, scopes):
    cluster.create(*slices_and_cards())
    namespace = under_quota(cluster, {MIG_2G: 3}, **scopes)
    webhooks.start()
    pods = [
        sized(f"web-{index}", gpu_memory="15Gi", namespace=namespace, workload="web")
        for index in range(10)
    ]

    with ThreadPoolExecutor(10) as pool:
        created = list(pool.map(cluster.api.create, pods))

    assert Counter(map(resource_of, created)) == {MIG_2G: 3, GPU: 7}


def test_every_replica_exists_as_explain_foretells(cluster, control_plane, webhooks, controllers):
    cluster.create(*slices_and_cards())
    namespace = under_quota(cluster, {MIG_2G: 1})
    webhooks.start()
    service = deployment(sized("chat", gpu_memory="15Gi", namespace=namespace), 3)
    command = "explain", "--kubeconfig", control_plane.admin_kubeconfig, "-f", "-"
    assert "room for 3 of 3" in run_slicewise(*command, stdin=json.dumps(service)).stdout

    cluster.create(service)

    wait_until(lambda: len(pods_of(cluster, service)) == 3, "three replicas")
    assert Counter(map(resource_of, pods_of(cluster, service))) == {MIG_2G: 1, GPU: 2}


def test_a_quota_for_other_pods_does_not_count(cluster, webhooks):
    cluster.create(*slices_and_cards())
    namespace = under_quota(cluster, {MIG_2G: 0}, scopes=["Terminating"])
    webhooks.start()

    def name_for(**spec):
        manifest = sized("p", gpu_memory="15Gi", namespace=namespace, spec=spec)
        return resource_of(webhooks.dry_run(manifest))

    assert (name_for(), name_for(activeDeadlineSeconds=60)) == (MIG_2G, GPU)


def test_a_pod_over_every_quota_is_refused_and_holds_no_slice(cluster, webhooks):
    cluster.create(*reference.objects())
    namespace = under_quota(cluster, {MIG_1G: 0, reference.MIG_4G: 0, GPU: 0})
    webhooks.start()

    with pytest.raises(ApiError, match=f"exceeded quota.*{MIG_1G}"):
        cluster.create(sized("limited", namespace=namespace))
    assert resource_of(webhooks.dry_run(sized("next"))) == MIG_1G


def test_without_the_right_to_read_quotas_a_refused_pod_soon_holds_no_slice(
    cluster, control_plane, webhooks
):
    cluster.create(*reference.objects())
    namespace = under_quota(cluster, {MIG_1G: 0})
    minimal = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    slicewise = webhooks.start({"timeouts": {"admitted": "1s"}}, kubeconfig=minimal)

    with pytest.raises(ApiError, match=f"exceeded quota.*{MIG_1G}"):
        cluster.create(sized("limited", namespace=namespace))
    wait_until(lambda: resource_of(webhooks.dry_run(sized("next"))) == MIG_1G, "the timeout")
    assert slicewise.process.output().count("may not list resourcequotas") == 1


@pytest.mark.parametrize("fault", ["refusing", "stalling"])
def test_a_pod_is_right_sized_when_the_quotas_cannot_be_read(
    cluster, control_plane, running, webhooks, fault
):
    cluster.create(*reference.objects())
    proxy = running(FaultProxy(control_plane.port))
    webhooks.start(kubeconfig=control_plane.kubeconfig_through(proxy.port))

    setattr(proxy, fault, True)
    proxy.cut()  # A connection that is open already would still work.
    created, warnings = webhooks.warnings(sized("p"))

    assert resource_of(created) == MIG_1G and "could not read the quotas" in warnings


def test_a_rules_default_does_not_shrink_a_named_profile(cluster, webhooks):
    cluster.create(*reference.objects())
    webhooks.start({"podRules": [{"defaults": {"rightSize": True, "gpuMemory": "8Gi"}}]})
    named = pod("named", 1, resource=reference.MIG_4G)

    assert resource_of(webhooks.dry_run(named)) == reference.MIG_4G
    assert resource_of(webhooks.dry_run(annotated(named, "gpu-memory", "20Gi"))) == GPU


def test_a_limit_range_does_not_bring_the_old_name_back(cluster, webhooks, start_scheduler):
    namespace = f"capped-{uuid.uuid4()}"
    limit_range = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "gpus", "namespace": namespace},
        "spec": {"limits": [{"type": "Container", "max": {GPU: "1"}}]},  # Also the default.
    }
    cluster.create(*reference.objects(), limit_range)
    start_scheduler(webhooks.start({"admission": {"pinMode": True}}))

    created, warnings = webhooks.warnings(sized("model", namespace=namespace))
    assert created["spec"]["containers"][0]["resources"]["limits"] == {GPU: "0", MIG_1G: "1"}
    assert warnings == ""
    assert cluster.wait_bound([created]) == ["qcs07"]


def test_a_rule_opts_in_and_every_container_is_renamed(cluster, webhooks, start_scheduler):
    cluster.create(mig_mixed_node("mig", 1, {"1g.10gb": 2}), whole_node("whole", 8))
    defaults = {"rightSize": True, "gpuMemory": "8Gi"}
    rule = {"match": {"namespaces": ["notebooks"]}, "defaults": defaults}
    start_scheduler(webhooks.start({"podRules": [rule]}))
    helper = {"image": "example", "resources": {"limits": {GPU: "1"}}}
    helpers = [{**helper, "name": "init"}, {**helper, "name": "sidecar", "restartPolicy": "Always"}]
    manifest = pod("model", 1, spec={"initContainers": helpers})
    del manifest["metadata"]["namespace"]

    opted_out = annotated(pod("out", 1, namespace="notebooks"), "right-size", "false")
    cluster.create(opted_out)
    assert resource_of(cluster.get(opted_out)) == GPU
    assert resource_of(webhooks.dry_run(pod("elsewhere", 1))) == GPU

    created = cluster.api.post("/api/v1/namespaces/notebooks/pods", manifest)
    one_slice = {"nvidia.com/mig-1g.10gb": "1"}
    for container in created["spec"]["initContainers"]:
        assert container["resources"] == {"limits": one_slice, "requests": one_slice}
    assert created["metadata"]["annotations"]["slicewise/original-request"] == f"{GPU}=2"
    assert cluster.wait_bound([created]) == ["mig"]


def test_a_pod_that_cannot_be_right_sized_is_told_why(cluster, webhooks):
    cluster.create(*reference.objects())
    webhooks.start()
    tolerations = [{"key": f"taint-{index}", "operator": "Exists"} for index in range(800)]
    cases = {
        "too long": sized("tolerant", spec={"tolerations": tolerations}),
        # The API server would refuse the pod if its annotations grew past 256Ki.
        "no room to record": annotated(sized("wordy"), "notes", "x" * (256 * 1024 - 150)),
        "several GPUs": sized("pair", 2),
        "size is unknown": sized("vague", accept=None, gpu_memory=None),
        "no node has a GPU": sized("huge", gpu_memory="1Ti"),
        "place the pod: annotation slicewise/gpu-memory must be": sized("typo", gpu_memory="lots"),
        "took it as false": annotated(sized("yes"), "right-size", "yes"),
        "slicewise/movable is misspelt": annotated(sized("weeks", 2), "movable", "2w"),
    }
    for cause, manifest in cases.items():
        created, warnings = webhooks.warnings(manifest)
        assert cause in warnings
        assert GPU in created["spec"]["containers"][0]["resources"]["limits"]
        assert created["metadata"]["annotations"] == manifest["metadata"]["annotations"]


def test_two_containers_can_each_have_a_replica(cluster, webhooks, start_scheduler):
    cluster.create(time_sliced_node("shared", 1, 4))
    start_scheduler(webhooks.start())
    manifest = sized("pair", accept="time-sliced", gpu_memory=None)
    manifest["spec"]["containers"].append({**manifest["spec"]["containers"][0], "name": "second"})

    created, warnings = webhooks.warnings(manifest)
    assert warnings == ""
    assert cluster.wait_bound([created]) == ["shared"]


def test_a_pod_of_another_scheduler_is_warned(cluster, webhooks):
    cluster.create(*reference.objects())
    webhooks.start()

    created, warnings = webhooks.warnings(sized("batch", spec={"schedulerName": "volcano"}))
    assert resource_of(created) == MIG_1G
    assert "scheduler volcano may ignore" in warnings


def test_a_container_added_between_passes_undoes_the_choice(cluster, webhooks, start_scheduler):
    cluster.create(*reference.objects())
    start_scheduler(webhooks.start({"admission": {"pinMode": True}}))
    injected = {"name": "injected", "image": "example", "resources": {"limits": {GPU: "1"}}}
    after_first_pass = webhooks.dry_run(sized("model"))
    assert resource_of(after_first_pass) == MIG_1G
    after_first_pass["spec"]["containers"].append(injected)

    created, warnings = webhooks.warnings(after_first_pass)
    assert resource_of(created) == GPU
    assert "another webhook added a container" in warnings
    assert cluster.wait_bound([created]) == ["qcs06"]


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
