"""What `explain` says will happen to a waiting pod, beside what a real cluster does."""

import json

import pytest

from common.diagnosis import Diagnosis
from harness import cpu_node, dra, pod, priority_class, run_slicewise, wait_until, whole_node
from harness.api import object_path
from harness.controllers import daemon_set

PRIORITIES = [priority_class("medium", 100), priority_class("high", 1000)]
URGENT = pod("urgent", 2, priority="high")
GANG = {"training.kubeflow.org/job-name": "train"}
RESERVATION = {"runai-gpu-group": "shared"}


@pytest.fixture
def explain(control_plane):
    def start(*arguments, kubeconfig=control_plane.admin_kubeconfig, manifests=()):
        stdin = json.dumps({"kind": "List", "items": manifests})
        command = ["explain", "--kubeconfig", kubeconfig, "-ojson"]
        done = run_slicewise(*command, *arguments, stdin=stdin)
        assert done.stderr == ""
        found = json.loads(done.stdout)
        return found["items"][0] if manifests else found

    return start


def start_in_turn(cluster, pods):
    """The last is the youngest, which kube-scheduler likes best as a victim."""
    for minute, each in enumerate(pods):
        status = {"startTime": f"2099-01-01T00:{minute:02}:00Z"}
        cluster.api.patch(f"{object_path(each)}/status", {"status": status})


def on(node, name, gpus=2, **options):
    return pod(name, gpus, node=node, **options)


# The pods on two nodes of 2 GPUs and one of 4, and the victims.
FULL = on("c", "kept", 4, priority="high")
SAME_NODE = [
    on("c", "lone", labels={"app": "lone"}),
    on("a", "kept", priority="high"),
    on("b", "worker-0", labels=GANG),
    on("c", "worker-1", labels=GANG),
]
CASES = {
    "lowest priority": ([on("a", "low"), on("b", "mid", priority="medium"), FULL], ["low"]),
    "fewest": ([on("a", "one"), on("b", "x", 1), on("b", "y", 1), FULL], ["one"]),
    "youngest": ([on("a", "w"), on("b", "x"), on("c", "y"), on("c", "z")], ["z"]),
    "a lone pod before a gang": (
        [on("a", "lone"), on("b", "worker-0", labels=GANG), on("c", "worker-1", 4, labels=GANG)],
        ["lone"],
    ),
    "a lone pod on the gang's own node": (SAME_NODE, ["lone"]),
    "a gang before a pod that opts out": (
        [on("c", "lone", annotations={"karpenter.sh/do-not-disrupt": "true"}), *SAME_NODE[1:]],
        ["worker-1"],
    ),
    "a gang before KAI's reservation on its node": (
        [on("c", "lone", labels=RESERVATION), *SAME_NODE[1:]],
        ["worker-1"],
    ),
    "a gang before KAI's reservation on another node": (
        [
            on("a", "lone", labels=RESERVATION),
            on("b", "worker-0", labels=GANG),
            on("c", "worker-1", 4, labels=GANG),
        ],
        ["worker-1"],
    ),
    "a gang before a higher priority": (
        [
            on("a", "lone", priority="medium"),
            on("b", "worker-0", labels=GANG),
            on("c", "worker-1", 4, labels=GANG),
        ],
        ["worker-1"],
    ),
}
NODES = [whole_node("a", 2), whole_node("b", 2), whole_node("c", 4)]


def check_victims(cluster, explain, residents, victims):
    found = explain("-f-", manifests=[URGENT])

    node = cluster.place(URGENT)

    gone = [each["metadata"]["name"] for each in residents]
    assert [name for name in gone if name not in cluster.placements()] == victims
    paths = [f"default/{name}" for name in victims]
    assert found["preemptions"] == [{"node": node, "underWay": False, "victims": paths}]
    assert found["summary"] == f"default/urgent will preempt {paths[0]} on {node}."
    assert (found["suggestions"], found["notEvaluated"]) == ([], [])


@pytest.mark.parametrize("case", CASES)
def test_the_victims_are_those_that_explain_names(cluster, schedule_on, explain, case):
    residents, victims = CASES[case]
    cluster.create(*PRIORITIES, *NODES, *residents)
    start_in_turn(cluster, residents)
    schedule_on()

    check_victims(cluster, explain, residents, victims)


OTHER_NODE = [on("a", "lone", labels={"app": "lone"}), *CASES["a lone pod before a gang"][0][1:]]


@pytest.mark.parametrize("residents", [OTHER_NODE, SAME_NODE], ids=["other node", "same node"])
def test_a_budget_comes_before_a_gang(cluster, schedule_on, explain, residents):
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "lone", "namespace": "default"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "lone"}}},
    }
    cluster.create(*PRIORITIES, *NODES, *residents, budget)
    try:
        start_in_turn(cluster, residents)
        schedule_on()
        check_victims(cluster, explain, residents, ["worker-1"])
    finally:
        cluster.delete(budget)


def test_no_lone_pod_goes_for_a_gang_s_pod_that_is_ending(cluster, schedule_on, explain):
    ending = on("c", "worker-2", labels=GANG, spec={"terminationGracePeriodSeconds": 600})
    residents = [*(on(n, f"worker-{n}", labels=GANG) for n in "ab"), on("c", "lone"), ending]
    cluster.create(*PRIORITIES, *NODES, *residents)
    start_in_turn(cluster, residents)
    cluster.api.request("DELETE", object_path(ending), {})
    schedule_on()

    (preemption,) = explain("-f-", manifests=[URGENT])["preemptions"]
    cluster.refuse(URGENT)
    cluster.delete(ending)

    assert (cluster.wait_bound([URGENT]), cluster.placements().get("lone")) == (["c"], "c")
    assert preemption["victims"] == ["default/worker-2"]


def test_a_nominated_pod_waits_for_its_victim_alone(cluster, schedule_on, explain):
    slow = on("a", "slow", spec={"terminationGracePeriodSeconds": 600})
    schedule_on(*PRIORITIES, *NODES[:2], slow, on("b", "equal", priority="high"))
    cluster.refuse(URGENT)
    cluster.wait_for([slow], lambda seen: "deletionTimestamp" in seen["metadata"])

    found = explain("urgent")

    cluster.api.request("DELETE", object_path(slow), {"gracePeriodSeconds": 0})
    assert found["summary"] == (
        "default/urgent is nominated to a, and starts there once default/slow has ended."
    )
    assert (found["suggestions"], cluster.wait_bound([URGENT])) == ([], ["a"])


def test_a_scale_up_and_an_idle_plugin_are_read_if_that_is_allowed(cluster, control_plane, explain):
    waiting = pod("p", 1)
    selector = {"nodeSelector": {"nvidia.com/gpu.present": "true"}}
    plugin = daemon_set(pod("nvidia-device-plugin", spec=selector))
    cluster.create(cpu_node("n"), waiting, plugin)
    admin, reader = control_plane.admin_kubeconfig, control_plane.reader_kubeconfig
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "p.scale-up", "namespace": "default"},
        "involvedObject": {"namespace": "default", "uid": cluster.get(waiting)["metadata"]["uid"]},
        "reason": "TriggeredScaleUp",
        "message": "pod triggered scale-up: [{gpus 0->1 (max: 4)}]",
    }

    def verdicts(kubeconfig):
        codes = Diagnosis("--kubeconfig", kubeconfig).codes("nodes")
        return explain("p", kubeconfig=kubeconfig)["cause"], *codes

    try:
        assert verdicts(admin) == ("no_device_plugin", "no_device_plugin")
        cluster.create(event)
        assert verdicts(admin) == ("scaling_up", "scaling_up")
        assert verdicts(reader) == (None, "no_gpus")
        cluster.delete(event)
    finally:
        cluster.delete_workloads()


def test_claims_are_refused_as_by_the_api_server(cluster, explain):
    cluster.create(whole_node("n", 0), dra.resource_slice("n", dra.cards("n", 8)))
    cluster.create(*dra.device_classes())
    one = dra.request()
    templates = [
        dra.template("t", one),
        dra.template("t", dra.first_available(one), constraints=[{"matchAttribute": "a.com/b"}]),
        dra.template("t", {"name": "gpu", "deviceClassName": dra.GPU_CLASS}),
        dra.template("t", {**one, **dra.first_available(one)}),
        dra.template("t", one, one),
        dra.template("t", dra.request(2, allocationMode="All")),
        dra.template("t", dra.request(1, allocationMode="Any")),
        dra.template("t", dra.request(-1)),
        dra.template("t", dra.request(device_class="nvidia.com/gpu")),
        dra.template("t", dra.request(selectors=[{"expression": "true"}])),
        dra.template("t", one, constraints=[{"matchAttribute": "parentUUID"}]),
        dra.template("t", one, constraints=[{"matchAttribute": "a.com/b", "requests": ["x"]}]),
    ]
    user = dra.claiming(pod("p"), templates[0])
    pods = [user, *(json.loads(json.dumps(user)) for _ in range(2))]
    pods[1]["spec"]["resourceClaims"][0]["name"] = "other"
    pods[2]["spec"]["resourceClaims"][0]["resourceClaimName"] = "too"

    def is_refused(*manifests):
        ours = explain("-f-", manifests=manifests)["cause"] == "forbidden"
        assert ours == any(map(cluster.try_creating, manifests)), manifests
        return ours

    wait_until(lambda: not cluster.try_creating(user), "the API server to take pods")
    assert [is_refused(each, user) for each in templates] == [False] * 2 + [True] * 10
    assert [is_refused(templates[0], each) for each in pods] == [False, True, True]
