"""`slicewise explain`: verdicts, suggestions that work, and the record of decisions."""

import copy
import json

import pytest

from common.suggestions import TAINT, apply, without_new_nodes
from harness import cpu_node, pod, reference, run_slicewise, time_sliced_node, whole_node
from harness.nodes import mig_mixed_node
from harness.pods import RDMA, with_rdma

GPU = "nvidia.com/gpu"
ZONE = {"zone": "x"}
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@pytest.fixture
def explain(tmp_path):
    def run(objects, *arguments, stdin=""):
        snapshot = tmp_path / "cluster.json"
        snapshot.write_text(json.dumps({"kind": "List", "items": objects}))
        return run_slicewise("explain", "--snapshot", snapshot, *arguments, stdin=stdin)

    return run


@pytest.fixture
def report(explain):
    def run(objects, name="default/p", *arguments):
        return json.loads(explain(objects, name, "-o", "json", *arguments).stdout)

    return run


def with_spec(node, **spec):
    return {**node, "spec": spec}


def busy(node, **requests):
    return [node, pod("other", node=node["metadata"]["name"], **requests)]


CASES = {
    "cpu": (
        busy(whole_node("n", 2, cpu=8), cpu="2500m"),
        pod("p", 1, cpu=8),
        ["lower the cpu request to 5500m", "wait for default/other to finish"],
    ),
    "memory": (
        [whole_node("n", 2, memory="16Gi")],
        pod("p", 1, memory="20Gi"),
        ["lower the memory request to 16Gi"],
    ),
    "gpus": (
        [*busy(whole_node("n", 8), gpus=4), pod("small", 1, node="n")],
        pod("p", 4),
        ["wait for default/other to finish", f"lower the {GPU} request to 3"],
    ),
    "mode": (
        [time_sliced_node("n", 1, 4)],
        pod("p", 1, accept="whole"),
        [],
    ),
    "mode-of-a-small-pod": (
        [time_sliced_node("n", 1, 4)],
        pod("p", 1, accept="whole", gpu_memory="4Gi"),
        ['set slicewise/accept: "whole,time-sliced"'],
    ),
    "sharers": (
        busy(time_sliced_node("n", 1, 4), gpus=1),
        pod("p", 1, max_sharers=1),
        ['set slicewise/max-sharers: "2"', "wait for default/other to finish"],
    ),
    "neighbour": (
        busy(time_sliced_node("n", 1, 4), gpus=1, max_sharers=1),
        pod("p", 1),
        ["wait for default/other to finish"],
    ),
    "gpu-memory": (
        busy(time_sliced_node("n", 1, 4), gpus=1, gpu_memory="10Gi"),
        pod("p", 1, gpu_memory="8Gi"),
        ["wait for default/other to finish"],
    ),
    "small-card": ([whole_node("n", 1)], pod("p", 1, gpu_memory="500Gi"), []),
    "smaller-profile": (
        [mig_mixed_node("n", 1, {"1g.10gb": 7}), time_sliced_node("shared", 1, 4)],
        pod("p", 1, resource="nvidia.com/mig-3g.40gb"),
        [],
    ),
    "unmarked": (
        [*busy(whole_node("n", 1), gpus=1), mig_mixed_node("mig", 1, {"1g.10gb": 7})],
        pod("p", 1),
        ["wait for default/other to finish"],
    ),
    "known-to-be-small": (
        [*busy(whole_node("n", 1), gpus=1), mig_mixed_node("mig", 1, {"1g.10gb": 7})],
        pod("p", 1, gpu_memory="8Gi"),
        [f"request nvidia.com/mig-1g.10gb in place of {GPU}", "wait for default/other to finish"],
    ),
    "profile": (
        [reference.nodes()[3]],
        pod("p", 1, resource="nvidia.com/mig-2g.48gb"),
        [f"request {reference.MIG_4G} in place of nvidia.com/mig-2g.48gb"],
    ),
    "annotation": (
        [whole_node("n", 1)],
        pod("p", 1, accept="hole", max_sharers=2),
        ["remove the faulty annotation slicewise/accept"],
    ),
    "barred": (
        [
            with_spec(whole_node("a", 1, labels=ZONE), unschedulable=True, taints=[CORDON]),
            with_spec(whole_node("b", 1, labels=ZONE), taints=[TAINT]),
            whole_node("c", 1),
        ],
        pod("p", 1, spec={"nodeSelector": ZONE}),
        [
            "uncordon the node",
            "tolerate the taint team=a:NoSchedule",
            "remove the node selector and required node affinity",
        ],
    ),
    "reconfiguring": (
        [whole_node("n", 1, labels={"nvidia.com/mig.config.state": "pending"})],
        pod("p", 1),
        ["wait until the node is ready (MIG is being reconfigured)"],
    ),
    "combined": (
        busy(time_sliced_node("n", 1, 2), gpus=2),
        pod("p", 1, accept="mig"),
        ['set slicewise/accept: "mig,time-sliced" and wait for default/other to finish'],
    ),
    "hopeless": ([cpu_node("n")], pod("p", 1), []),
}


@pytest.mark.parametrize("case", CASES)
def test_each_suggestion_places_the_pod(report, case):
    objects, waiting, expected = CASES[case]

    found = report([*objects, waiting])

    assert found["fittingNodes"] == 0
    texts = [item["text"] for item in without_new_nodes(found)]
    assert [text.partition(", and it fits")[0] for text in texts] == expected
    for suggestion in found["suggestions"]:
        after, changed = apply(suggestion, objects, waiting)
        best = report([*after, changed])["best"][0]["node"]
        assert best.removesuffix("-new-0") == suggestion["node"]


def test_a_change_that_the_config_forbids_is_not_suggested(report, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("apiVersion: slicewise/v1\npodRules: [{bounds: {accept: [whole]}}]\n")
    objects, waiting, _ = CASES["mode-of-a-small-pod"]

    assert report([*objects, waiting], "p", "--config", config)["suggestions"] == []


def test_a_need_beyond_a_bound_is_not_given_up(report, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("apiVersion: slicewise/v1\npodRules: [{bounds: {maxGpuMemory: 10Gi}}]\n")
    objects = [whole_node("n", 1), pod("p", 1, gpu_memory="40Gi")]

    assert report(objects, "p", "--config", config)["suggestions"] == []


def test_a_suggestion_names_the_node_that_the_pod_would_get(report):
    nodes = [time_sliced_node("a-shared", 1, 4), whole_node("b-whole", 1)]

    (suggestion,) = report([*nodes, pod("p", 1, accept="hole")])["suggestions"]

    assert suggestion["node"] == report([*nodes, pod("p", 1)])["best"][0]["node"] == "b-whole"


def test_a_daemon_is_not_waited_for(report):
    objects, waiting, _ = copy.deepcopy(CASES["neighbour"])
    owner = {"kind": "DaemonSet", "name": "agent", "controller": True}
    objects[1]["metadata"]["ownerReferences"] = [owner]

    assert report([*objects, waiting])["suggestions"] == []


def test_other_resources_count_and_unevaluated_constraints_are_named(report):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    nodes = [cpu_node(name, resources={"example.com/fpga": 1}) for name in "ab"]
    other = pod("other", 1, resource="example.com/fpga", node="a")
    waiting = pod("p", 1, resource="example.com/fpga", spec={"volumes": volumes})

    found = report([*nodes, other, waiting])

    assert [(group["nodes"][0]["node"], group["obstacles"]) for group in found["groups"]] == [
        ("b", []),
        ("a", ["short_of_resource"]),
    ]
    assert "volume claims that are unbound or were not read" in found["notEvaluated"]


def test_a_thousand_nodes_fit_a_screen(explain):
    nodes = [whole_node(f"n{index}", 1 + index % 4, cpu=8 + index % 50) for index in range(1000)]

    done = explain([*nodes, pod("p", 4, cpu=60)], "pod/p")

    assert done.returncode == 3
    assert len(done.stdout.splitlines()) < 24
    assert "750" in done.stdout and "lower the cpu request to 57" in done.stdout


def test_the_ranking_is_the_webhooks(report, serve, tmp_path):
    nodes = [whole_node(f"n{index}", 8 - index % 7, cpu=20 + index) for index in range(100)]
    waiting = pod("p", 2, cpu=12)

    best = report([*nodes, waiting])["best"]

    slicewise = serve("--snapshot", tmp_path / "cluster.json")
    scores = slicewise.prioritize(waiting, [node["metadata"]["name"] for node in nodes])
    assert [item["score"] for item in best] == sorted(scores.values(), reverse=True)[:5]
    assert all(scores[item["node"]] == item["score"] for item in best)
    assert slicewise.get("/api/decisions").json()["decisions"][0]["best"] == best[:3]
    assert best[0]["cost"] == pytest.approx(sum(best[0]["terms"].values()), abs=1e-5)


def test_a_placed_pod_is_taken_off_its_node(explain):
    done = explain([whole_node("n", 1), pod("p", 1, node="n", namespace="x")], "p", "-n", "x")

    assert done.returncode == 0
    assert done.stdout.startswith("x/p is on n; placed anew, it fits 1 of 1 node,")
    assert "--server" in done.stdout


@pytest.mark.parametrize("kind, count", [("Deployment", "replicas"), ("Job", "parallelism")])
@pytest.mark.parametrize("replicas, fitting, status", [(3, 3, 0), (5, 3, 3)])
def test_replicas_are_placed_in_turn(explain, kind, count, replicas, fitting, status):
    spec = {count: replicas, "template": {"spec": pod("p", 1)["spec"]}}
    manifest = json.dumps({"kind": kind, "metadata": {"name": "web"}, "spec": spec})

    done = explain(busy(whole_node("n", 4), gpus=1), "-f-", "-nx", "-ojson", stdin=manifest)

    (found,) = json.loads(done.stdout)["items"]
    assert (found["pod"], found["fittingReplicas"], done.returncode) == ("x/web", fitting, status)
    # With the other pod gone, only four would fit.
    texts = [item["text"] for item in found["suggestions"]]
    assert texts == (["add 1 more node like n, and its 5 pods fit"] if status else [])


def test_text_from_the_cluster_cannot_drive_the_terminal(explain):
    node = with_spec(whole_node("n", 1), taints=[{**TAINT, "value": "\x1b[2J"}])

    done = explain([node, pod("p", 1)], "p")

    assert "[2J" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 2, "NAMESPACE/POD or -f"),
        (["p", "-o", "xml"], 2, "text or json"),
        (["p", "--server", "nowhere"], 2, "http://HOST:PORT"),
        (["x/p"], 1, "no running or waiting pod x/p"),
        (["-f", "-"], 1, "no Pod, Deployment"),
    ],
)
def test_mistakes_are_named(explain, arguments, status, message):
    done = explain([cpu_node("n"), pod("p")], *arguments, stdin="kind: Service")

    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_the_record_is_bounded_and_other_pods_do_not_crowd_it(serve_snapshot):
    slicewise = serve_snapshot(log_level="warn")
    for _ in range(3):
        slicewise.filter(pod("gpu", 1, accept="mps"), ["qcs05", "qcs06"])
    for index in range(300):
        slicewise.filter(pod(f"cpu-{index}"), ["qcs04"])

    decisions = slicewise.get("/api/decisions?limit=1280").json()["decisions"]

    latest = [f"default/cpu-{index}" for index in range(299, 43, -1)]
    assert [item["pod"] for item in decisions] == [*latest, "default/gpu"]
    assert decisions[-1]["refusals"] == {"mode_whole": 1, "mode_time_sliced": 1}
    assert slicewise.get("/api/decisions?pod=default/gpu").json()["decisions"][0]["passed"] == 0
    assert slicewise.get("/api/decisions?limit=0").status == 400
    assert slicewise.get("/api/explain").status == 400
    assert slicewise.get("/api/explain?pod=default/nobody").status == 404


def test_the_holder_of_another_resource_is_waited_for(report):
    holder = with_rdma(pod("holder", node="n"))
    node = whole_node("n", 2, resources={RDMA: 1})
    found = report([node, holder, pod("bystander", 1, node="n"), with_rdma(pod("p", 1))])
    assert found["needs"] == f"1 {GPU}, 1 {RDMA}, 1 CPU, 1Gi memory"
    assert [each["text"] for each in without_new_nodes(found)] == [
        "wait for default/holder to finish, and it fits n"
    ]
    assert report([whole_node("n", 2, cpu=1), with_rdma(pod("p", 1, cpu=2))])["suggestions"] == []


def test_the_nearest_node_to_a_missing_profile_has_other_profiles(report):
    found = report([*reference.objects(), pod("p", 1, resource="nvidia.com/mig-2g.48gb")])
    (group,) = found["groups"]
    assert [each["node"] for each in group["nodes"]] == ["qcs07", "qcs05", "qcs06", "qcs04"]


def test_a_selector_narrows_verdicts_suggestions_and_replicas(explain, report):
    objects = [whole_node("large", 8), whole_node("small", 1, labels=ZONE), pod("p", 2)]
    assert report(objects)["fittingNodes"] == 1
    found = report(objects, "p", "-l", "zone=x")
    assert (found["nodeCount"], found["fittingNodes"]) == (1, 0)
    assert {each["node"] for each in found["suggestions"]} == {"small"}
    assert "the nodes that --selector leaves out" in found["notEvaluated"]

    spec = {"replicas": 3, "template": pod("web", 1)}
    deployment = json.dumps({"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
    assert "1 of 3 replicas" in explain(objects, "-f-", "-lzone=x", stdin=deployment).stdout
    nowhere = explain(objects, "p", "-l", "zone=y")
    assert nowhere.returncode == 1 and "no node matches zone=y" in nowhere.stderr
    assert explain(objects, "p", "-l", "zone in").returncode == 2


def test_what_a_manifest_leaves_unexplained_is_named(explain):
    nightly = {"kind": "CronJob", "metadata": {"name": "c"}, "spec": {"jobTemplate": {}}}
    service = {"kind": "Service", "metadata": {"name": "s"}, "spec": {}}
    manifests = json.dumps({"kind": "List", "items": [nightly, service, pod("p", 1, node="x")]})
    done = explain(busy(whole_node("n", 1)), "-f", "-", stdin=manifests)
    assert "this CronJob is passed over" in done.stderr and "Service" not in done.stderr
    assert "its nodeName x" in done.stdout


@pytest.mark.parametrize("scheduler, is_foreign", [("slicewise", False), ("volcano", True)])
def test_a_pod_that_fits_and_yet_waits(explain, scheduler, is_foreign):
    waiting = pod("p", 1, spec={"schedulerName": scheduler})
    text = explain([whole_node("n", 1), waiting], "p").stdout
    assert ("no scheduler has tried it" if is_foreign else "It has no node yet") in text
    assert ("the rules of its scheduler" in text) == is_foreign
