"""`explain`, `advise` and `doctor` on dumps of work that Kueue holds back or has pinned."""

import json
import re

import pytest
import yaml

from common.diagnosis import Diagnosis
from common.dumps import dump, save
from common.manual import DOCS
from harness import kueue, pod, run_slicewise, time_sliced_node, whole_node
from harness.controllers import job
from harness.nodes import ZONE, tainted
from harness.pods import tolerating

HOSTNAME = "kubernetes.io/hostname"
CLUSTER = [
    *(tainted(whole_node(name, 4, labels={"pool": "whole", ZONE: name})) for name in "ab"),
    tainted(time_sliced_node("t4", 1, 4, labels={"pool": "shared"})),
    kueue.flavor("whole", has_topology=True),
    kueue.flavor("shared", has_topology=True),
    *kueue.queue("whole", ["whole"]),
    *kueue.queue("both", ["shared", "whole"]),
]
NO_QUOTA = kueue.no_quota("whole")


@pytest.fixture
def report(tmp_path):
    def run(objects, *command, status=3, **options):
        snapshot = save(tmp_path, [*CLUSTER, *objects])
        done = run_slicewise(*command, "--snapshot", snapshot, "-o", "json", **options)
        assert (done.returncode, done.stderr) == (status, "")
        return json.loads(done.stdout)

    return run


def queued_job(gpus, message, pods=1, **options):
    train = kueue.suspended(job(pod("train", gpus), pods), "whole")
    return [train, kueue.workload(train, "whole", kueue.pending(message), **options)]


@pytest.mark.parametrize("name", ["job/train", "workload/job-train-1a2b3", "job-train-1a2b3"])
def test_kueues_message_comes_first_and_the_flavor_tolerates_the_taint(report, name):
    found = report(queued_job(2, NO_QUOTA), "explain", name)

    assert found["summary"].startswith(
        f"Kueue has not admitted Job default/train: {NO_QUOTA}. With its flavor, it fits 2 of 3"
    )
    assert found["kueue"] == {
        "workload": "job-train-1a2b3",
        "queue": "whole",
        "waitsFor": "quota",
        "message": NO_QUOTA,
    }
    assert (found["cause"], found["suggestions"]) == ("queued", [])


def test_a_gated_pod_is_explained_by_its_workload(report):
    gates = {"schedulingGates": [kueue.ADMISSION_GATE]}
    gated = pod("chat", 1, labels={kueue.QUEUE_LABEL: "whole"}, spec=gates)
    gated["metadata"]["uid"] = "chat-uid"

    found = report(
        [gated, kueue.workload(gated, "whole", kueue.pending(NO_QUOTA))], "explain", "chat"
    )
    unread = report([gated], "explain", "chat")

    assert found["summary"].startswith(f"Kueue has not admitted Pod default/chat: {NO_QUOTA}.")
    assert found["fittingNodes"] == 2
    assert unread["kueue"] is None
    assert "its Workload in Kueue, whose flavor may add tolerations" in unread["notEvaluated"]


def test_a_manifest_gets_the_flavors_of_its_queue(report):
    train = kueue.suspended(job(pod("train", 1), 2), "whole")

    (found,) = report([pod("web", node="t4")], "explain", "-f-", status=0, stdin=dump(train))[
        "items"
    ]

    assert {each["node"] for each in found["best"]} == {"a", "b"}
    assert found["admission"] == "by Kueue adds the labels and tolerations of the flavor whole"


def test_a_manifest_is_told_that_its_queue_does_not_exist(report):
    train = kueue.suspended(job(pod("train", 1), 1), "hole")

    (found,) = report([pod("web", node="t4")], "explain", "-f-", status=0, stdin=dump(train))[
        "items"
    ]

    assert found["admission"] == "by Kueue cannot happen, as its namespace has no LocalQueue hole"


def test_a_queue_that_is_named_quota_is_no_lack_of_it(report):
    found = report(queued_job(1, "ClusterQueue team-quota is inactive"), "explain", "job/train")

    assert found["kueue"]["waitsFor"] == "other"


def test_advise_names_a_queued_job_once(tmp_path):
    anchors = [pod(name, 1, node=name) for name in "ab"]
    snapshot = save(tmp_path, [*CLUSTER, *anchors, *queued_job(4, kueue.NO_ROOM, 2)])

    text = run_slicewise("advise", "--snapshot", snapshot).stdout

    assert "would place default/job-train-1a2b3. " in text


def test_rebalance_says_once_that_a_queued_job_is_too_recent(tmp_path):
    train, workload = queued_job(4, kueue.NO_ROOM, 2)
    workload["metadata"]["creationTimestamp"] = "2099-01-01T00:00:00Z"
    snapshot = save(tmp_path, [*CLUSTER, *scattered_replicas(), train, workload])

    assert run_slicewise("rebalance", "--snapshot", snapshot).stdout.count("--min-wait") == 1


def test_a_required_topology_keeps_the_pods_in_one_domain(report):
    apart = report(queued_job(4, kueue.NO_ROOM, 2), "explain", "job/train")
    together = report(queued_job(4, kueue.NO_ROOM, 2, required_level=ZONE), "explain", "job/train")

    assert (apart["fittingReplicas"], together["fittingReplicas"]) == (2, 1)
    assert together["kueue"]["waitsFor"] == "room"


def admitted(manifest, flavor, node=None):
    selector = {"pool": flavor, **({HOSTNAME: node} if node else {})}
    workload = kueue.workload(manifest, "both", kueue.admitted("both", flavor))
    manifest["spec"]["nodeSelector"] = selector
    annotations = manifest["metadata"].setdefault("annotations", {})
    annotations[f"{kueue.GROUP}/workload"] = workload["metadata"]["name"]
    if node:
        annotations[f"{kueue.GROUP}/podset-unconstrained-topology"] = "true"
    return [tolerating(manifest), workload]


def scattered_replicas():
    labels = {"pod-template-hash": "5d", f"{kueue.GROUP}/managed": "true"}

    def replica(node):
        marks = {"labels": labels, "annotations": {"slicewise/movable": "true"}}
        return admitted(pod(node, 1, node=node, workload=f"{node}-5d", **marks), "whole", node)

    return [*replica("a"), *replica("b")]


PINS = {
    "pinned_to_flavor": (
        admitted(pod("stuck", 1, accept="whole"), "shared"),
        'Add nodeSelector: {pool: "whole"} to its template',
    ),
    "pinned_to_node": (
        [
            pod("first", 1, node="t4", gpu_memory="10Gi"),
            *admitted(pod("stuck", 1, gpu_memory="10Gi"), "shared", "t4"),
        ],
        "Use a flavor without topologyName for shared nodes",
    ),
}


@pytest.mark.parametrize("pin", PINS)
def test_a_pin_is_named_with_its_fix_and_no_node_is_changed(report, tmp_path, pin):
    objects, fix = PINS[pin]

    found = report(objects, "explain", "stuck")
    diagnosis = Diagnosis("--snapshot", save(tmp_path, [*CLUSTER, *objects]))
    advice = report(objects, "advise", status=0)

    assert (found["cause"], found["suggestions"]) == (pin, [])
    assert fix in found["summary"]
    assert diagnosis.subjects("kueue") == {pin: ["default/stuck"]}
    assert (advice["proposals"], len(advice["pinnedByKueue"])) == ([], 1)


@pytest.mark.parametrize("message, proposals", [(kueue.NO_ROOM, 1), (NO_QUOTA, 0)])
def test_pods_move_only_for_work_that_lacks_room(report, message, proposals):
    advice = report([*scattered_replicas(), *queued_job(4, message)], "advise", status=0)

    assert (len(advice["proposals"]), advice["queuedPods"]) == (proposals, 1 - proposals)


def test_a_replica_whose_quota_queued_work_would_take_is_costly_to_evict(report):
    sweep = kueue.suspended(job(pod("sweep", 1), 1), "whole")
    behind = kueue.workload(sweep, "whole", kueue.pending(NO_QUOTA))

    for others, costs in ([], []), ([behind], ["quota"]):
        objects = [*scattered_replicas(), *queued_job(4, kueue.NO_ROOM), *others]
        (proposal,) = report(objects, "advise", status=0)["proposals"]
        assert [each["costs"] for each in proposal["disrupts"]] == [costs]


@pytest.mark.parametrize("name", ["job/train", "job-train-1a2b3"])
def test_a_very_large_job_is_judged_whole(report, name):
    empty = [tainted(whole_node(f"n{i}", 4, labels={"pool": "whole"})) for i in range(68)]
    objects = [*empty, *queued_job(1, NO_QUOTA, 300)]

    found = report(objects, "explain", name)

    assert (found["replicas"], found["fittingReplicas"]) == (300, 280)
    assert found["suggestions"][-1]["text"].startswith("add 5 more nodes")
    assert report(objects, "advise", status=0)["queuedPods"] == 300


@pytest.mark.parametrize("pods, proposals", [(256, 1), (257, 0)])
def test_nothing_moves_for_only_a_part_of_a_very_large_job(report, pods, proposals):
    empty = [tainted(whole_node(f"n{i}", 4, labels={"pool": "whole"})) for i in range(255)]
    objects = [*empty, *scattered_replicas(), *queued_job(4, kueue.NO_ROOM, pods)]

    assert len(report(objects, "advise", status=0)["proposals"]) == proposals


@pytest.mark.parametrize(
    "system, asking",
    [
        (
            "KAI Scheduler",
            pod("p", annotations={"gpu-fraction": "0.1"}, spec={"schedulerName": "kai"}),
        ),
        ("HAMi", pod("p", 3000, resource="nvidia.com/gpumem")),
    ],
)
def test_another_systems_share_is_not_judged(report, system, asking):
    found = report([asking], "explain", "p")

    assert found["summary"].startswith(f"default/p asks {system} for part of a GPU")
    assert (found["groups"], found["suggestions"]) == ([], [])


def test_the_manuals_recipe_sends_a_job_to_the_shared_pool_that_it_accepts(tmp_path):
    objects, rules = re.findall(
        r"^```yaml\n(.*?)^```", (DOCS / "kueue.md").read_text(), re.M | re.S
    )
    snapshot = save(tmp_path, [*CLUSTER[:3], *yaml.safe_load_all(objects), kueue.flavor("whole")])
    config = tmp_path / "slicewise.yaml"
    config.write_text(f"apiVersion: slicewise/v1\n{rules}")
    member = pod("embed", 1, labels={f"{kueue.GROUP}/local-queue-name": "shared"})
    manifest = dump(kueue.suspended(job(member, 1), "shared"))

    flags = ("--snapshot", snapshot, "--config", config, "-o", "json")
    (found,) = json.loads(run_slicewise("explain", "-f-", *flags, stdin=manifest).stdout)["items"]

    assert [(each["node"], each["unaskedPart"]) for each in found["best"]] == [("t4", False)]
