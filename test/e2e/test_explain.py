"""`slicewise explain`, beside a real kube-scheduler."""

import json

import pytest

from common.suggestions import apply, without_new_nodes
from harness import dra, pod, priority_class, reference, run_slicewise, wait_until, whole_node
from harness.api import ApiError, object_path
from harness.controllers import deployment, job, roll, run, settle
from harness.nodes import T4, time_sliced_node
from ordinary import HOSTNAME, gpu_node


def test_kube_scheduler_agrees_with_the_suggestions(cluster, control_plane, schedule_on):
    objects = reference.objects()
    slicewise = schedule_on(*objects)
    waiting = pod("p", 1, resource=reference.MIG_1G, cpu=30)
    assert "Insufficient cpu" in cluster.refuse(waiting)

    done = run_slicewise("explain", "p", "--kubeconfig", control_plane.reader_kubeconfig, "-ojson")

    suggestions = json.loads(done.stdout)["suggestions"]
    wait_until(lambda: slicewise.get("/api/explain?pod=default/p").status == 200, "the watch")
    assert slicewise.get("/api/explain?pod=default/p").json()["suggestions"] == suggestions
    suggestions = without_new_nodes({"suggestions": suggestions})
    assert [item["changes"][0]["kind"] for item in suggestions] == [
        "request",
        "finish",
        "switch_resource",
    ]
    for suggestion in suggestions:
        after, changed = apply(suggestion, objects, waiting)
        cluster.delete(waiting, *(item for item in objects if item not in after))
        assert cluster.place(changed) == suggestion["node"]


def test_no_suggestion_leads_to_less_memory_than_a_profile_has(cluster, schedule_on, explain):
    objects = [whole_node("t4", 1, card=T4), whole_node("h100", 8), time_sliced_node("s", 1, 4)]
    schedule_on(*objects)
    waiting = pod("p", 1, resource="nvidia.com/mig-3g.40gb")
    cluster.refuse(waiting)

    (suggestion,) = explain("p")["suggestions"]
    assert suggestion["text"] == (
        "request nvidia.com/gpu in place of nvidia.com/mig-3g.40gb and set slicewise/gpu-memory: "
        '"40Gi" and set slicewise/accept: "whole", and it fits h100'
    )
    cluster.create(larger := reference.nodes()[3])
    assert f"request {reference.MIG_4G} in place" in explain("p")["suggestions"][0]["text"]

    cluster.delete(waiting, larger)
    changed = apply(suggestion, objects, waiting)[1]
    assert cluster.place(changed) == "h100"
    cluster.create(pod("rest", 7, node="h100"))
    changed["metadata"]["name"] = "second"
    assert "slicewise" in cluster.refuse(changed)


def test_the_server_remembers_why(cluster, control_plane, schedule_on):
    slicewise = schedule_on(*reference.objects())
    node = cluster.place(pod("p", 1, accept="whole,time-sliced"))
    wait_until(lambda: slicewise.get("/api/decisions").json()["decisions"][0]["bound"], "the watch")
    command = ["explain", "p", "--kubeconfig", control_plane.reader_kubeconfig, "--server"]

    found = json.loads(run_slicewise(*command, slicewise.url, "-o", "json").stdout)

    assert found["decision"]["chosen"] == found["decision"]["bound"] == node == "qcs05"
    assert [item["node"] for item in found["decision"]["best"]] == ["qcs05", "qcs06"]
    assert found["decision"]["best"][0]["terms"]["footprint"] == 0.2
    assert "slicewise chose qcs05" in run_slicewise(*command, slicewise.url).stdout
    slicewise.stop()
    assert "cannot fetch" in run_slicewise(*command, slicewise.url).stderr


@pytest.fixture
def explain(control_plane):
    def start(*arguments, manifest=None):
        command = ["explain", "--kubeconfig", control_plane.admin_kubeconfig, "-ojson"]
        done = run_slicewise(*command, *arguments, stdin=json.dumps(manifest))
        found = json.loads(done.stdout)
        return {**(found["items"][0] if manifest else found), "status": done.returncode}

    return start


def namespaced(kind, namespace, **spec):
    metadata = {"name": "team", "namespace": namespace}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}


def is_admitted(cluster, manifest):
    try:
        cluster.create(manifest)
    except ApiError as error:
        assert error.status in (403, 422)
        return False
    return True


def set_quota(cluster, namespace, hard, probe_spec=None, **scopes):
    """Also plays the quota controller, which first fills in the status."""
    quota = namespaced("ResourceQuota", namespace, hard=hard, **scopes)
    cluster.create(quota)
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    cluster.api.patch(f"{object_path(quota)}/status", {"status": status})
    wait_until(lambda: is_limited(cluster, namespace, probe_spec), "admission to see the quota")


def is_limited(cluster, namespace, spec):
    probe = pod("probe", 99, cpu=99, namespace=namespace, spec=spec)
    refusal = cluster.try_creating(probe)
    return "exceeded quota" in refusal or "failed quota" in refusal


@pytest.mark.parametrize(
    "key, hard, allowed",
    [("requests.nvidia.com/gpu", "2", 2), ("cpu", "3500m", 3), ("limits.cpu", "9", 0)],
)
def test_a_quota_allows_what_the_api_server_does(cluster, explain, key, hard, allowed):
    namespace = f"quota-{allowed}"
    cluster.create(whole_node("n", 8))
    set_quota(cluster, namespace, {key: hard})

    found = explain("-f-", manifest=deployment(pod("web", 1, namespace=namespace), 4))

    admitted = [is_admitted(cluster, pod(f"p{i}", 1, namespace=namespace)) for i in range(4)]
    assert found["fittingReplicas"] == sum(admitted) == allowed
    assert (found["cause"], found["status"]) == ("forbidden", 3)


def by_priority(operator, **values):
    expression = {"scopeName": "PriorityClass", "operator": operator, **values}
    return {"scopeSelector": {"matchExpressions": [expression]}}


ELSEWHERE = {"labelSelector": {}, "namespaces": ["other"], "topologyKey": "zone"}
APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [ELSEWHERE]}}
SPECS = {
    "plain": {},
    "deadline": {"activeDeadlineSeconds": 60},
    "low": {"priorityClassName": "low"},
    "high": {"priorityClassName": "high"},
    "apart": {"affinity": APART},
    "idle": {"containers": [{"name": "main", "image": "pause"}]},
}


@pytest.mark.parametrize(
    "scopes, counted",
    [
        ({"scopes": ["Terminating"]}, "deadline"),
        ({"scopes": ["NotTerminating", "NotBestEffort"]}, "plain low high apart"),
        ({"scopes": ["BestEffort"]}, "idle"),
        ({"scopes": ["CrossNamespacePodAffinity"]}, "apart"),
        (by_priority("Exists"), "low high"),
        (by_priority("In", values=["high"]), "high"),
        (by_priority("NotIn", values=["high"]), "plain deadline low apart idle"),
    ],
)
def test_a_quotas_scopes_select_the_pods_that_the_api_server_does(
    cluster, explain, scopes, counted
):
    names, namespace = counted.split(), counted.replace(" ", "-")
    cluster.create(whole_node("n", 8), priority_class("low", 1), priority_class("high", 2))
    set_quota(cluster, namespace, {"pods": "0"}, SPECS[names[0]], **scopes)
    pods = {name: pod(name, namespace=namespace, spec=spec) for name, spec in SPECS.items()}

    ours = [name for name in pods if explain("-f-", manifest=pods[name])["cause"] == "forbidden"]

    assert ours == [name for name in pods if not is_admitted(cluster, pods[name])] == names


def test_priority_classes_apply_as_in_the_api_server(cluster, explain):
    usual = {**priority_class("usual", 5), "globalDefault": True}
    cluster.create(whole_node("n", 8), priority_class("low", 1), usual)
    try:
        scopes = by_priority("In", values=["usual"])
        set_quota(cluster, "classed", {"pods": "0"}, {"priorityClassName": "usual"}, **scopes)
        outcomes = []
        for name in None, "low", "absent":
            manifest = pod("p", namespace="classed", spec={"priorityClassName": name})
            found = explain("-f-", manifest=manifest)
            outcomes.append(is_admitted(cluster, manifest))
            assert found["cause"] == (None if outcomes[-1] else "forbidden")
    finally:
        cluster.delete(usual)
    assert outcomes == [False, True, False]


def test_a_limit_range_for_pods_bounds_their_sums(cluster, explain):
    item = {"type": "Pod", "min": {"cpu": "1"}, "max": {"cpu": "4"}}
    cluster.create(whole_node("n", 8), namespaced("LimitRange", "summed", limits=[item]))
    cases = [{"limits": {"cpu": cpu}} for cpu in ("500m", "2", "499m", "2001m")]
    outcomes = []

    for index, resources in enumerate([*cases, {"requests": {"cpu": 1}}]):
        containers = [{"name": name, "image": "pause", "resources": resources} for name in "ab"]
        manifest = pod(f"p{index}", namespace="summed", spec={"containers": containers})
        found = explain("-f-", manifest=manifest)
        outcomes.append(is_admitted(cluster, manifest))
        assert found["cause"] == (None if outcomes[-1] else "forbidden")
    assert outcomes == [True, True, False, False, False]


def test_a_limit_range_does_what_the_api_server_does(cluster, explain):
    item = {"type": "Container", "default": {"cpu": "2"}, "max": {"memory": "8Gi"}}
    cluster.create(whole_node("n", 8), namespaced("LimitRange", "ranged", limits=[item]))
    cases = [{}, {"limits": {"cpu": 3}}, {"requests": {"cpu": 3}}, {"limits": {"memory": "9Gi"}}]
    outcomes = []

    for index, resources in enumerate(cases):
        manifest = pod(f"p{index}", namespace="ranged")
        manifest["spec"]["containers"][0]["resources"] = resources
        found = explain("-f-", manifest=manifest)
        outcomes.append(is_admitted(cluster, manifest))
        assert found["cause"] == (None if outcomes[-1] else "forbidden")
        if outcomes[-1]:
            assert found["needs"] == explain(f"ranged/p{index}")["needs"]
    assert outcomes == [True, True, False, False]


def test_a_stuck_rollout_moves_once_the_advice_is_taken(cluster, schedule_on, controllers, explain):
    schedule_on(whole_node("n", 1))
    chat = deployment(pod("chat", 1), 1)
    assert run(cluster, chat) == ["n"]
    roll(cluster, chat)

    wait_until(lambda: explain("deploy/chat")["cause"] == "rollout_stuck", "the new pod to wait")

    strategy = {"rollingUpdate": {"maxUnavailable": 1}}
    cluster.api.patch(object_path(chat), {"spec": {"strategy": strategy}})
    wait_until(lambda: explain("deploy/chat")["status"] == 0, "the rollout")
    assert settle(cluster, chat) == ["n"]


def test_pods_that_a_quota_holds_back_are_counted(cluster, schedule_on, controllers, explain):
    schedule_on(whole_node("n", 8))
    set_quota(cluster, "held", {"requests.nvidia.com/gpu": "2"})
    cluster.create(deployment(pod("chat", 1, namespace="held"), 4))

    wait_until(lambda: list(cluster.placements().values()) == ["n", "n"], "two pods")

    found = explain("deploy/chat", "-n", "held")
    assert (found["replicas"], found["fittingReplicas"], found["cause"]) == (4, 2, "forbidden")


def test_a_missing_claim_is_told_by_kube_schedulers_message(cluster, schedule_on, explain):
    slicewise = schedule_on(whole_node("n", 1))
    volumes = [{"name": "home", "persistentVolumeClaim": {"claimName": "absent"}}]
    cluster.refuse(pod("p", 1, spec={"volumes": volumes}))

    found = explain("p")

    assert (found["cause"], found["status"]) == ("missing_claim", 3)
    path = "/api/explain?pod=default/p"
    wait_until(lambda: found["summary"] == slicewise.get(path).json().get("summary"), "the watch")


def with_resources(**resources):
    return {"containers": [{"name": "main", "image": "pause", "resources": resources}]}


def test_resources_are_validated_as_in_the_api_server(cluster, explain):
    cluster.create(whole_node("n", 8))
    gpu = "nvidia.com/gpu"
    cases = [
        with_resources(requests={gpu: 1, "cpu": "500m"}, limits={gpu: "1", "cpu": 1}),
        with_resources(requests={gpu: 1}),
        with_resources(requests={gpu: 1}, limits={gpu: 2}),
        with_resources(requests={"memory": "2Gi"}, limits={"memory": "2G"}),
        with_resources(limits={"gpu": 1}),
    ]
    pods = [pod(f"p{index}", spec=spec) for index, spec in enumerate(cases)]

    ours = [explain("-f-", manifest=each)["cause"] != "forbidden" for each in pods]

    assert ours == [is_admitted(cluster, each) for each in pods] == [True] + [False] * 4


def test_a_runtime_class_applies_as_in_the_api_server(cluster, schedule_on, explain):
    labelled = {"labels": {"runtime": "nvidia"}}
    nodes = [whole_node("a", 8), gpu_node("b", cpu=1, **labelled), gpu_node("c", **labelled)]
    runtime = {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "sandbox"},
        "handler": "nvidia",
        "overhead": {"podFixed": {"cpu": "250m"}},
        "scheduling": {"nodeSelector": labelled["labels"], "tolerations": [{"operator": "Exists"}]},
    }
    schedule_on(runtime, *nodes)
    user, stray = (pod(name, 1, spec={"runtimeClassName": name}) for name in ("sandbox", "absent"))

    found = explain("-f-", manifest=user)

    assert [each["node"] for each in found["best"]] == [cluster.place(user)] == ["c"]
    assert explain("-f-", manifest=stray)["cause"] == "forbidden"
    assert not is_admitted(cluster, stray)


def test_a_job_s_rules_see_the_labels_that_its_controller_adds(
    cluster, schedule_on, controllers, explain
):
    schedule_on(whole_node("a", 8), whole_node("b", 8))
    term = {"labelSelector": {"matchLabels": {"job-name": "train"}}, "topologyKey": HOSTNAME}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    train = job(pod("train", 1, spec={"affinity": apart}), 4)

    found = explain("-f-", manifest=train)

    assert found["fittingReplicas"] == len(list(filter(None, run(cluster, train)))) == 2


def test_a_quota_on_devices_counts_the_claims_of_new_pods(cluster, explain):
    key = f"{dra.GPU_CLASS}.deviceclass.resource.k8s.io/devices"
    two = dra.template("two", dra.request(2), namespace="devices")
    quota = namespaced("ResourceQuota", "devices", hard={key: "5"})
    slices = dra.resource_slice("n", dra.cards("n", 8))
    cluster.create(whole_node("n", 0), slices, *dra.device_classes(), two, quota)
    status = {"hard": {key: "5"}, "used": {key: "0"}}
    cluster.api.patch(f"{object_path(quota)}/status", {"status": status})
    probe = dra.claim("probe", dra.request(6), namespace="devices")
    wait_until(lambda: "exceeded" in cluster.try_creating(probe), "the quota")
    service = deployment(dra.claiming(pod("chat", namespace="devices"), two), 4)

    found = explain("-f-", manifest=service)

    claims = [dra.claim(f"c{n}", dra.request(2), namespace="devices") for n in range(4)]
    assert found["fittingReplicas"] == sum(is_admitted(cluster, each) for each in claims) == 2
