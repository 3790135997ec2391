"""`slicewise explain` on workloads of any kind, and on pods that wait for more than room."""

import json

import pytest

from common.dumps import dump, save
from common.suggestions import without_new_nodes
from harness import controllers, cpu_node, pod, reference, run_slicewise, whole_node
from harness.nodes import tainted
from harness.volumes import bound_claim, mounting

GPU = "nvidia.com/gpu"
GPUS = {"limits": {GPU: 1}}
WORKER = {"spec": {"containers": [{"name": "main", "resources": GPUS}]}}
HEAD = {"spec": {"containers": [{"name": "main"}]}}
JOB = {"spec": {"parallelism": 3, "template": WORKER}}
RAY = {
    "headGroupSpec": {"template": HEAD},
    "workerGroupSpecs": [
        {"replicas": 2, "minReplicas": 1, "numOfHosts": 2, "template": WORKER},
        {"replicas": 0, "template": WORKER},
    ],
}
ROLES = {"Master": {"template": WORKER}, "Worker": {"replicas": 3, "template": WORKER}}
LEADER_AND_WORKERS = {"size": 2, "leaderTemplate": HEAD, "workerTemplate": WORKER}

# The spec, its pods, how many of them two GPUs hold, and whether they start together.
KINDS = {
    "CronJob": ({"jobTemplate": JOB}, 3, 2, True),
    "Job": ({**JOB["spec"], "completions": 9}, 3, 2, False),
    "PyTorchJob": ({"pytorchReplicaSpecs": ROLES}, 4, 2, True),
    "JobSet": ({"replicatedJobs": [{"replicas": 2, "template": JOB}]}, 6, 2, True),
    "LeaderWorkerSet": ({"replicas": 3, "leaderWorkerTemplate": LEADER_AND_WORKERS}, 6, 5, True),
    "RayCluster": (RAY, 5, 3, True),
    "RayJob": ({"rayClusterSpec": RAY}, 5, 3, True),
    "TrainJob": ({"trainer": {"numNodes": 4, "resourcesPerNode": GPUS}}, 4, 2, True),
    "InferenceService": (
        {"predictor": {"minReplicas": 3, "maxReplicas": 9, "model": {"resources": GPUS}}},
        3,
        2,
        False,
    ),
    "Notebook": ({"template": WORKER}, 1, 1, False),
    "Unheard": ({"replicas": 3, "pool": {"podSpec": WORKER["spec"]}}, 3, 2, False),
}


def manifest(kind, spec, name="w", **fields):
    return {"kind": kind, "metadata": {"name": name}, "spec": spec, **fields}


def deployment(replicas, template=WORKER):
    return manifest("Deployment", {"replicas": replicas, "template": template})


def owned(member, kind, name, **labels):
    member["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    member["metadata"]["labels"] = labels
    return member


def replica(name, revision, **options):
    labels = {"pod-template-hash": revision}
    return owned(pod(name, 1, **options), "ReplicaSet", f"chat-{revision}", **labels)


def refused(waiting, message):
    condition = {"type": "PodScheduled", "status": "False", "message": message}
    return {**waiting, "status": {"phase": "Pending", "conditions": [condition]}}


@pytest.fixture
def run(tmp_path):
    """Run a command on a cluster, with the manifests as its standard input."""

    def start(command, objects, *arguments, manifests=()):
        snapshot = tmp_path / "cluster.json"
        snapshot.write_text(dump(*objects))
        return run_slicewise(command, "--snapshot", snapshot, *arguments, stdin=dump(*manifests))

    return start


@pytest.fixture
def explain(run):
    """Explain a name, or else manifests. Return the last explanation, with the exit status."""

    def start(objects, *subjects):
        if isinstance(subjects[0], str):
            done = run("explain", objects, *subjects, "-ojson")
            return {**json.loads(done.stdout), "status": done.returncode}
        done = run("explain", objects, "-f-", "-ojson", manifests=subjects)
        return {**json.loads(done.stdout)["items"][-1], "status": done.returncode}

    return start


def counts(found):
    return found["replicas"], found["fittingReplicas"], found["status"]


@pytest.mark.parametrize("kind", KINDS)
def test_one_rule_reads_every_kind(explain, kind):
    spec, pods, fitting, together = KINDS[kind]

    found = explain([whole_node("n", 2)], manifest(kind, spec))

    assert counts(found) == (pods, fitting, 0 if pods == fitting else 3)
    assert found["startTogether"] == together
    assert found["needs"].startswith(f"1 {GPU}")


def test_simulate_reads_them_too(run):
    job = manifest("PyTorchJob", KINDS["PyTorchJob"][0])

    done = run("simulate", [whole_node("n", 8)], "--workload", "-", "-ojson", manifests=[job])

    assert json.loads(done.stdout)["workload"]["pods"] == 4


@pytest.mark.parametrize(
    "groups, words",
    [
        (1, "2 of its 3 pods fit, so it cannot start"),
        (2, "2 of its 4 pods fit, so only 1 of its 2 groups can start"),
    ],
)
def test_a_group_starts_whole_or_not_at_all(explain, groups, words):
    template = {"size": 4 - groups, "workerTemplate": WORKER}
    spec = {"replicas": groups, "leaderWorkerTemplate": template}

    assert words in explain([whole_node("n", 2)], manifest("LeaderWorkerSet", spec))["summary"]


def test_what_is_passed_over_is_named(run):
    others = [
        manifest("DaemonSet", {"template": WORKER}),
        manifest("SparkApplication", {"executor": {}}, apiVersion="spark.example.com/v1"),
        manifest("Ingress", {}, apiVersion="networking.k8s.io/v1"),
    ]

    done = run("explain", [whole_node("n", 1)], "-f-", manifests=[*others, deployment(1)])

    assert [item["kind"] in done.stderr for item in others] == [True, True, False]


def test_too_many_pods_are_refused(run):
    spec = {"replicas": 10**6, "template": {"spec": {"parallelism": 10**6, "template": WORKER}}}

    done = run("explain", [whole_node("n", 1)], "-f-", manifests=[manifest("JobSet", spec)])

    assert done.returncode == 1 and "at most 1000000 pods" in done.stderr


def test_claim_templates_and_kueue_are_not_evaluated(explain):
    stateful = manifest("StatefulSet", {"template": WORKER, "volumeClaimTemplates": [{}]})
    stateful["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}

    found = explain([whole_node("n", 1)], stateful)

    assert {"its volumeClaimTemplates", "Kueue's admission to the queue team"} <= set(
        found["notEvaluated"]
    )


@pytest.mark.parametrize("label, status", [("cloud.google.com/gke-nodepool", 0), ("pool", 3)])
def test_a_managed_cluster_adds_the_gpu_toleration(explain, label, status):
    found = explain([tainted(whole_node("n", 1, labels={label: "a"}))], deployment(1))

    assert found["status"] == status
    assert found["admission"] == (None if status else f"adds a toleration for {GPU}")


def test_right_sizing_moves_on_when_a_resource_runs_out(explain):
    template = pod("p", 1, gpu_memory="8Gi", accept="mig,whole")
    template["metadata"]["annotations"]["slicewise/right-size"] = "true"

    found = explain(reference.nodes(), deployment(9, template))

    assert counts(found) == (9, 7, 3)  # Five MIG instances and two cards.
    assert f"right-sizes it to {reference.MIG_1G}" in found["admission"]


def test_a_quota_is_shared_by_the_manifests(explain):
    used = {"used": {f"requests.{GPU}": "1"}}
    quota = manifest("ResourceQuota", {"hard": {f"requests.{GPU}": "4"}}, "team", status=used)

    found = explain([whole_node("n", 8), quota], deployment(1), deployment(4))

    assert (counts(found), found["cause"]) == ((4, 2, 3), "forbidden")
    assert f"ResourceQuota team limits requests.{GPU} to 4" in found["summary"]


@pytest.mark.parametrize("scope, status", [("Terminating", 0), ("NotTerminating", 3)])
def test_a_quota_counts_only_the_pods_in_its_scope(explain, scope, status):
    quota = manifest("ResourceQuota", {"hard": {"pods": 0}, "scopes": [scope]})

    assert explain([whole_node("n", 1), quota], deployment(1))["status"] == status


def test_a_namespace_comes_before_a_kind(explain):
    objects = [cpu_node("n"), pod("a", namespace="job"), owned(pod("b"), "Job", "a")]

    assert explain(objects, "job/a")["pod"] == "job/a"


def test_a_gate_is_named(explain):
    gated = pod("p", 1, spec={"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]})

    found = explain([whole_node("n", 1), refused(gated, "Scheduling is blocked")], "p")

    assert "(kueue.x-k8s.io/admission); without them it fits 1 of 1" in found["summary"]
    assert (found["status"], found["cause"]) == (3, None)


CLAIMING = pod("p", 1, spec=mounting("home"))
USER = pod("user", node="n", spec=mounting("home"))
REJECTION = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "no devices"}
CONFLICT = "0/1 nodes are available: 1 node(s) had volume node affinity conflict"
CAUSES = {
    "unschedulable": ([refused(CLAIMING, f"{CONFLICT}. preemption: no")], f"says: {CONFLICT}."),
    "missing_claim": ([CLAIMING, manifest("PersistentVolumeClaim", {})], "home does not exist"),
    "unusable_claim": ([CLAIMING, *bound_claim("home", "ReadWriteOncePod"), USER], "another pod"),
    "no_scheduler": ([pod("p", 1, spec={"schedulerName": "volcan"})], "runs as volcan"),
    "kubelet_rejected": ([{**pod("p", 1, node="n"), "status": REJECTION}], "of n (no devices"),
    "rollout_stuck": ([replica("old", "5d", node="n"), replica("p", "7b")], "maxUnavailable"),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_pod_that_waits_never_merely_fits(explain, cause):
    objects, words = CAUSES[cause]

    found = explain([whole_node("n", 1), *objects], "p")

    assert (found["cause"], found["status"], without_new_nodes(found)) == (cause, 3, [])
    assert words in found["summary"]


def test_a_rollout_whose_old_pod_is_ending_is_not_stuck(explain):
    old = replica("old", "5d", node="n")
    old["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    found = explain([whole_node("n", 1), old, replica("p", "7b")], "p")

    assert found["cause"] is None
    assert found["suggestions"][0]["text"].startswith("wait for default/old")


def test_a_node_whose_gpus_are_down_shows_the_cause(explain):
    labels = {f"{GPU}.product": "NVIDIA-A100-SXM4-80GB-MIG-INVALID"}
    down = cpu_node("z-down", labels=labels, resources={GPU: 0})

    found = explain([cpu_node("a"), down, pod("p", 1)], "p")

    assert "z-down (no such GPU, MIG layout is invalid" in found["summary"]
    assert found["groups"][0]["nodes"][0]["detail"].startswith("has GPUs, but")


def test_slices_are_not_offered_in_place_of_several_cards(explain):
    found = explain([*reference.nodes()[2:], pod("p", 4)], "p")

    assert found["suggestions"] and "mig" not in json.dumps(found["suggestions"])


@pytest.mark.parametrize(
    "kind, spec, words",
    [
        ("LimitRange", {"limits": [{"type": "Container", "max": {"cpu": "1m"}}]}, "LimitRange w"),
        ("ResourceQuota", {"hard": {"pods": 0}}, "limits pods to 0"),
    ],
)
def test_limits_later_in_the_same_file_apply(tmp_path, kind, spec, words):
    new = pod("p", 1)
    del new["metadata"]["namespace"]
    snapshot = save(tmp_path, [whole_node("n", 1)])
    arguments = ["explain", "--snapshot", snapshot, "-n", "team", "-f-"]

    done = run_slicewise(*arguments, stdin=dump(new, manifest(kind, spec)))

    assert done.returncode == 3 and words in done.stdout


def test_what_admission_may_yet_refuse_is_named(tmp_path):
    strict = {"name": "default", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    snapshot = save(tmp_path, [whole_node("n", 1), {"kind": "Namespace", "metadata": strict}])
    new = pod("p", 1, spec={"runtimeClassName": "nvidia"})

    done = run_slicewise("explain", "--snapshot", snapshot, "-f-", stdin=dump(new))

    assert done.returncode == 0
    assert "RuntimeClass, which was not read; the Pod Security level" in done.stdout


def explain_beside(tmp_path, cluster, *manifests):
    snapshot = save(tmp_path, [whole_node("n", 8), *cluster])
    arguments = ["explain", "--snapshot", snapshot, "-ojson", "-f-"]
    return json.loads(run_slicewise(*arguments, stdin=dump(*manifests)).stdout)["items"][0]


def test_a_file_s_limits_replace_those_of_their_name(tmp_path):
    def quota(gpus):
        return manifest("ResourceQuota", {"hard": {f"requests.{GPU}": gpus}})

    def bound(memory):
        item = {"type": "Container", "max": {"memory": memory}}
        return manifest("LimitRange", {"limits": [item]})

    def room(cluster, *limits):
        service = controllers.deployment(pod("web", 1), 8)
        return explain_beside(tmp_path, cluster, service, *limits)["fittingReplicas"]

    full = {**quota(3), "status": {"used": {f"requests.{GPU}": 3}}}
    assert (room([full]), room([full], quota(5))) == (0, 2)
    assert (room([bound("1Mi")]), room([bound("1Mi")], bound("8Gi"))) == (0, 8)
    assert room([pod("running", 2, node="n")], quota(5)) == 3


def test_a_volume_for_one_pod_serves_one_replica_and_passes_to_its_successor(tmp_path):
    volume = bound_claim("home", "ReadWriteOncePod")
    template = pod("db", 1, spec=mounting("home"))
    owner = {"kind": "Deployment", "name": "db", "controller": True}
    old = {**USER, "metadata": {**USER["metadata"], "ownerReferences": [owner]}}

    three = explain_beside(tmp_path, volume, controllers.deployment(template, 3))

    assert (three["fittingReplicas"], three["cause"]) == (1, "unusable_claim")
    one = controllers.deployment(template, 1)
    assert explain_beside(tmp_path, [*volume, old], one)["cause"] is None
    assert explain_beside(tmp_path, [*volume, USER], template)["cause"] == "unusable_claim"
