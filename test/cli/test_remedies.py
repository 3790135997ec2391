"""`slicewise explain`: remedies for whole workloads, and for clusters that lack the GPUs."""

import json

import pytest

from common.diagnosis import Diagnosis
from common.dumps import dump, save
from common.simulation import report_of
from harness import cpu_node, dra, pod, run_slicewise, time_sliced_node, whole_node
from harness.controllers import daemon_set, deployment, job
from harness.nodes import GPU, H100, T4, tainted

ON_H100 = {"nodeSelector": {f"{GPU}.product": H100.product}}


@pytest.fixture
def explain(tmp_path):
    """Explain a name, or else a manifest."""

    def run(objects, subject):
        is_name = isinstance(subject, str)
        arguments = ["--snapshot", save(tmp_path, objects), "-ojson", subject if is_name else "-f-"]
        found = json.loads(run_slicewise("explain", *arguments, stdin=dump(subject)).stdout)
        return found if is_name else found["items"][0]

    return run


def texts(found):
    return [each["text"] for each in found["suggestions"]]


def owned(member, kind, name):
    member["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return member


def filled(name, gpus, **options):
    return [whole_node(name, gpus, **options), pod(f"on-{name}", gpus, node=name)]


def test_a_job_waits_for_as_many_pods_as_it_needs(explain):
    cluster = [*filled("a", 4), *filled("b", 4), *filled("c", 4)]
    pods = [owned(pod(f"train-{index}", 4), "Job", "train") for index in range(2)]
    expected = [
        "wait for default/on-a, default/on-b to finish, and its 2 pods fit",
        "add 2 more nodes like a, and its 2 pods fit",
    ]

    assert texts(explain(cluster, job(pod("train", 4), 2))) == expected
    for name in "job/train", "train-1":
        assert texts(explain([*cluster, *pods], name)) == expected


def test_a_job_that_is_larger_than_the_cluster_is_told_so(explain):
    cluster = [*filled("a", 8), whole_node("b", 8), whole_node("small", 2)]

    found = explain(cluster, job(pod("train", 8), 5))

    assert found["largerThanCluster"] and "hold only 2 of its pods" in found["summary"]
    assert texts(found) == ["add 4 more nodes like a, and its 5 pods fit"]
    assert not explain(cluster, job(pod("train", 8), 2))["largerThanCluster"]
    assert "hold only 18 of" in explain(cluster, job(pod("train", 1), 50_000))["summary"]


def test_new_nodes_run_their_daemons_and_are_the_fewest_cards(explain):
    agent = owned(pod("agent", cpu=3, node="a"), "DaemonSet", "agent")
    cluster = [*filled("a", 4, cpu=8), agent, *filled("big", 16)]

    found = explain(cluster, job(pod("train", 1, cpu=4), 3))

    assert texts(found)[-1] == "add 3 more nodes like a, and its 3 pods fit"


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
def test_a_service_is_not_waited_for(explain, kind):
    cluster = [whole_node("n", 1), owned(pod("chat", 1, node="n"), kind, "chat")]

    assert texts(explain(cluster, pod("p", 1))) == ["add 1 more node like n, and it fits"]


@pytest.mark.parametrize(
    "stated", [{"spec": ON_H100}, {"accept": "whole"}, {"accept": "whole", "spec": ON_H100}, {}]
)
@pytest.mark.parametrize("gpus", [1, 8])
def test_no_remedy_leads_from_an_h100_to_a_t4(explain, stated, gpus):
    lesser = [time_sliced_node("shared", 2, 4), whole_node("t4", 8, card=T4)]
    cluster = [*filled("h100", 8), *(tainted(node, "team") for node in lesser)]

    found = explain(cluster, pod("p", gpus, **stated))

    assert [each["node"] for each in found["suggestions"]] == ["h100", "h100"]


def test_a_selector_for_an_absent_card_is_kept_unless_the_memory_is_stated(explain):
    cluster = [whole_node("t4", 1, card=T4)]

    assert texts(explain(cluster, pod("p", 1, spec=ON_H100))) == []
    assert "selector" in texts(explain(cluster, pod("p", 1, spec=ON_H100, gpu_memory="8Gi")))[0]


def test_a_change_that_also_opens_a_smaller_card_comes_with_the_memory(explain):
    cluster = [*filled("own", 1, labels={"zone": "a"}), whole_node("h100", 8)]
    waiting = pod("p", 1, spec={"nodeSelector": {"zone": "a"}})

    found = explain([*cluster, whole_node("t4", 1, card=T4)], waiting)

    assert texts(found)[1] == (
        'remove the node selector and required node affinity and set slicewise/gpu-memory: "79Gi", '
        "and it fits h100"
    )


@pytest.mark.parametrize("spare, recreates", [(3, True), (6, False)])
def test_a_rollout_that_would_stick_is_told_to_recreate(explain, spare, recreates):
    nodes = [whole_node("a", 4), *(whole_node(f"b{index}", 3) for index in range(spare // 3))]
    pods = [pod("old-0", 4, node="a"), pod("old-1", 4)]

    found = explain([*nodes, *(owned(each, "Deployment", "chat") for each in pods)], "deploy/chat")

    assert texts(found)[0].startswith(f"lower the {GPU} request to 3")
    assert ("recreate all its pods" in texts(found)[0]) == recreates


def test_room_that_the_old_template_may_take_calls_for_recreating(explain):
    waiting = [pod(f"old-{index}", 1, accept="whole", gpu_memory="3Gi") for index in range(3)]
    cluster = [*filled("a", 1), time_sliced_node("shared", 1, 2)]

    found = explain([*cluster, *(owned(each, "Deployment", "w") for each in waiting)], "deploy/w")

    kinds = {change["kind"] for change in found["suggestions"][0]["changes"]}
    assert kinds == {"finish", "annotate", "recreate"}


def test_a_job_preempts_once_for_each_pod(explain):
    cluster = [*filled("a", 4), *filled("b", 4)]

    def urgent(pods, **spec):
        return explain(cluster, job(pod("train", 4, spec={"priority": 9, **spec}), pods))

    assert [each["victims"] for each in urgent(2)["preemptions"]] == [
        ["default/on-a"],
        ["default/on-b"],
    ]
    assert (urgent(2)["fitsByPreempting"], texts(urgent(2))) == (True, [])
    assert texts(urgent(3)) == ["add 1 more node like a, and its 3 pods fit"]
    assert urgent(2, preemptionPolicy="Never")["preemptions"] == []


def test_claimed_devices_can_be_added_but_not_preempted(explain):
    one = dra.template("one", dra.request())
    cluster = [cpu_node("n"), dra.resource_slice("n", dra.cards("n", 2)), one]
    cluster += [*dra.device_classes(), pod("low", node="n")]

    found = explain(cluster, job(dra.claiming(pod("train", spec={"priority": 9}), one), 5))

    assert (found["preemptions"], found["largerThanCluster"]) == ([], True)
    assert texts(found) == ["add 2 more nodes like n, and its 5 pods fit"]


def test_each_cordoned_node_that_a_job_needs_is_named(explain):
    cluster = [{**whole_node(name, 4), "spec": {"unschedulable": True}} for name in "abc"]

    found = explain(cluster, job(pod("train", 4), 2))

    assert texts(found)[0] == "uncordon a, b, and its 2 pods fit"


def test_nobody_is_said_to_be_preempted_from_a_node_that_we_refuse(explain):
    cluster = [time_sliced_node("n", 1, 2), pod("low", 2, node="n")]

    assert explain(cluster, pod("p", 1, accept="whole", spec={"priority": 9}))["preemptions"] == []
    assert explain(cluster, pod("p", 1, spec={"priority": 9}))["fitsByPreempting"]


@pytest.mark.parametrize(
    "name", ["nvidia/gpu", "nvidia.com/gpus", "nvdia.com/GPU", "nvidia.io/gpu"]
)
def test_a_near_miss_of_a_resource_is_corrected(explain, name):
    found = explain([whole_node("n", 4)], deployment(pod("p", 1, resource=name), 2))

    assert found["cause"] == "unknown_resource" and f"no node has {name}," in found["summary"]
    assert texts(found) == [f"request {GPU} in place of {name}, and its 2 pods fit n"]


def test_another_vendors_resource_is_no_near_miss(explain):
    found = explain([whole_node("n", 4)], pod("p", 1, resource="example.com/gpu"))

    assert found["summary"].endswith("no node has example.com/gpu.") and texts(found) == []


def event(waiting, reason, minute, message="pool 0->1"):
    return {
        "kind": "Event",
        "involvedObject": {"uid": waiting["metadata"]["uid"]},
        "reason": reason,
        "message": message,
        "lastTimestamp": f"2026-01-01T00:0{minute}:00Z",
    }


WAITING = pod("p", 1)
POOLED = cpu_node("n", labels={"cloud.google.com/gke-nodepool": "default"})


def plugin(**selector):
    return daemon_set(pod("nvidia-device-plugin", spec={"nodeSelector": selector}))


LACKS = {
    "scale-up": ([POOLED, event(WAITING, "TriggeredScaleUp", 1)], "scaling_up", "pool 0->1"),
    "Karpenter": ([POOLED, event(WAITING, "Nominated", 1, "on: nodeclaim/a")], "scaling_up", "/a"),
    "failed scale-up": (
        [POOLED, event(WAITING, "FailedScaleUp", 2), event(WAITING, "TriggeredScaleUp", 1)],
        None,
        "scaled to zero",
    ),
    "another pod's": ([POOLED, event(pod("q"), "TriggeredScaleUp", 1)], None, "scaled to zero"),
    "the cloud's plugin": (
        [POOLED, plugin(**{"cloud.google.com/gke-accelerator": "l4"})],
        None,
        "scaled to zero",
    ),
    "label": (
        [cpu_node("n"), plugin(**{f"{GPU}.present": "true"})],
        "no_device_plugin",
        f"kubectl label node NODE {GPU}.present=true",
    ),
    "taint": ([tainted(cpu_node("n"), "team"), plugin()], "no_device_plugin", "taint team"),
    "running plugin": ([cpu_node("n"), plugin()], None, "read the log"),
}


@pytest.mark.parametrize("case", LACKS)
def test_explain_and_doctor_say_why_there_are_no_gpus(explain, tmp_path, case):
    objects, cause, words = LACKS[case]

    found = explain([*objects, WAITING], "p")

    diagnosis = Diagnosis("--snapshot", save(tmp_path, [*objects, WAITING]))
    (finding,) = diagnosis.checks["nodes"]["findings"]
    assert (found["cause"], finding["code"]) == (cause, cause or "no_gpus")
    assert words in json.dumps(finding) and "Operator" not in finding["fix"]
    assert not cause or words in json.dumps(found)


def test_simulate_adds_and_removes_nodes(tmp_path):
    agent = owned(pod("agent", cpu=60, node="a"), "DaemonSet", "agent")
    waiting = [pod(f"w{index}", 4, cpu=4) for index in range(4)]
    running = pod("running", 4, cpu=4, node="b")
    source = save(tmp_path, [whole_node("a", 8), agent, whole_node("b", 8), running, *waiting])

    def refused(*flags):
        report = report_of("simulate", "--snapshot", source, "--policy=slicewise", *flags)
        return report["policies"][0]["refused"]["mean"]

    # With its daemon, a node like a has CPU for only one of the five pods.
    assert refused() > refused("--add-nodes=a") > refused("--add-nodes=a=2") == 0
    assert refused("--add-nodes=b") == 0
    assert refused("--remove-nodes=b") > refused()
    assert refused("--remove-nodes=a=2", "--add-nodes=b=3") == 0
    for flag, status, words in [
        ("--add-nodes=x", 1, "no node x"),
        ("--add-nodes=a=0", 2, "NODE=COUNT"),
        ("--remove-nodes=a=3", 1, "there are only 2"),
    ]:
        done = run_slicewise("simulate", "--snapshot", source, flag)
        assert done.returncode == status and words in done.stderr
