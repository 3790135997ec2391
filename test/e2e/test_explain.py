"""`slicewise explain`, beside a real kube-scheduler."""

import json

import pytest

from common.suggestions import apply
from harness import pod, priority_class, reference, run_slicewise, wait_until, whole_node
from harness.api import ApiError, collection_path, object_path
from harness.controllers import deployment, roll, run, settle


def test_kube_scheduler_agrees_with_the_suggestions(cluster, control_plane, schedule_on):
    objects = reference.objects()
    slicewise = schedule_on(*objects)
    waiting = pod("p", 1, resource=reference.MIG_1G, cpu=30)
    assert "Insufficient cpu" in cluster.refuse(waiting)

    done = run_slicewise("explain", "p", "--kubeconfig", control_plane.reader_kubeconfig, "-ojson")

    suggestions = json.loads(done.stdout)["suggestions"]
    wait_until(lambda: slicewise.get("/api/explain?pod=default/p").status == 200, "the watch")
    assert slicewise.get("/api/explain?pod=default/p").json()["suggestions"] == suggestions
    assert [item["changes"][0]["kind"] for item in suggestions] == [
        "request",
        "switch_resource",
        "finish",
    ]
    for suggestion in suggestions:
        after, changed = apply(suggestion, objects, waiting)
        cluster.delete(waiting, *(item for item in objects if item not in after))
        assert cluster.place(changed) == suggestion["node"]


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
    try:
        cluster.api.post(f"{collection_path(probe)}?dryRun=All", probe)
    except ApiError as error:
        return "exceeded quota" in str(error) or "failed quota" in str(error)
    return False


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
