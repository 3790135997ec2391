"""`slicewise rebalance` on snapshots, and the moves that `advise` finds with the same search."""

import copy
import json
from datetime import datetime, timedelta, timezone

import pytest

from common.advice import advise
from common.dumps import dump
from harness import dra, pod, run_slicewise
from harness.nodes import ZONE, mig_mixed_node, time_sliced_node, whole_node
from harness.volumes import bound_claim, mounting


def running(name, gpus, node, movable="true", owner="ReplicaSet", **options):
    manifest = pod(name, gpus, node=node, workload=options.pop("workload", name), **options)
    manifest["metadata"]["ownerReferences"][0]["kind"] = owner
    if movable:
        manifest["metadata"].setdefault("annotations", {})["slicewise/movable"] = movable
    manifest["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return manifest


def waiting(name, gpus, created="2020-01-01T00:00:00Z", **options):
    manifest = pod(name, gpus, **options)
    manifest["metadata"]["creationTimestamp"] = created
    return manifest


def gang(*sizes):
    pods = [waiting(f"train-{i}", gpus, workload="train") for i, gpus in enumerate(sizes)]
    for each in pods:
        each["metadata"]["ownerReferences"][0].update(apiVersion="batch/v1", kind="Job")
    return pods


def one_pod_on_each(nodes, **options):
    """Nodes of four GPUs."""
    return [x for n in nodes for x in (whole_node(n, 4), running(f"on-{n}", 1, n, **options))]


def text_of(objects, *flags):
    done = run_slicewise("rebalance", "--snapshot", "-", *flags, stdin=dump(*objects))
    assert done.returncode == 0, done.stderr
    return done.stdout


def report_of(objects, *flags):
    return json.loads(text_of(objects, "-o", "json", *flags))


def moves_of(objects, *flags, key="plans"):
    """For each plan, the pods that it evicts, in order."""
    return [
        [each["name"] for node in plan["nodes"] for each in node["disrupts"]]
        for plan in report_of(objects, *flags)[key]
    ]


def test_a_plan_as_text_and_as_json():
    objects = [*one_pod_on_each("ab"), waiting("large", 4)]

    text = text_of(objects)
    assert text.startswith("Plan 1: move 1 pod for default/large\n")
    assert "default/on-a" in text
    assert text.endswith("Nothing was changed. Add --apply to carry it out.\n")

    report = report_of(objects)
    (plan,) = report["plans"]
    assert (plan["for"], plan["moves"], plan["nodes"][0]["node"]) == ("default/large", 1, "a")
    assert (report["costlyPlans"], report["steps"], report["budgetsKnown"]) == ([], [], False)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["-l", "kubernetes.io/hostname=b"], [["on-b"]]),
        (["-n", "default"], [["on-a"]]),
        (["-n", "other"], []),
        (["--max-moves", "0"], []),
    ],
)
def test_flags_narrow_the_plans(flags, expected):
    assert moves_of([*one_pod_on_each("ab"), waiting("large", 4)], *flags) == expected


def test_a_pod_that_has_not_waited_is_not_helped():
    text = text_of([*one_pod_on_each("ab"), waiting("large", 4, "2999-01-01T00:00:00Z")])
    assert "No safe move would help now." in text and "--min-wait" in text


def test_a_replica_with_another_ready_needs_no_mark():
    objects = [*one_pod_on_each("ab", movable=None, workload="chat"), waiting("large", 4)]
    for each in objects[1:4:2]:
        each["metadata"]["ownerReferences"][0]["name"] = "chat-1"
        each["metadata"]["labels"] = {"pod-template-hash": "1"}

    assert moves_of([*objects, whole_node("c", 3)]) == [["on-a"]]


@pytest.mark.parametrize("owner", ["ReplicaSet", "StatefulSet"])
def test_a_costly_move_is_listed_until_the_pod_is_marked(owner):
    objects = [*one_pod_on_each("ab", movable=None, owner=owner), waiting("large", 4)]

    assert (moves_of(objects), moves_of(objects, key="costlyPlans")) == ([], [["on-a"]])
    text = text_of(objects)
    assert "(costly, not carried out)" in text and "slicewise/movable" in text
    assert "--apply" not in text
    assert moves_of([*one_pod_on_each("ab", owner=owner), waiting("large", 4)]) == [["on-a"]]


def test_a_protected_pod_is_in_no_plan():
    report = report_of([*one_pod_on_each("ab", movable="false"), waiting("large", 4)])
    assert (report["plans"], report["costlyPlans"]) == ([], [])
    assert [each["name"] for each in report["podsInTheWay"]] == ["on-a", "on-b"]


def test_a_chain_begins_at_its_far_end():
    nodes = [whole_node("a", 8), whole_node("b", 4), whole_node("c", 2)]
    objects = [*nodes, running("four", 4, "a"), running("two", 2, "b"), waiting("large", 8)]

    assert moves_of(objects) == [["two", "four"]]
    assert moves_of(objects, "--max-moves", "1") == []


@pytest.mark.parametrize(
    "sizes, moves", [((4, 4), [2]), ((4, 4, 4), []), ((4, 2), [1]), ((2, 4), [1]), ((3, 4, 3), [])]
)
def test_a_gang_is_helped_wholly_or_not_at_all(sizes, moves):
    assert list(map(len, moves_of([*one_pod_on_each("abc"), *gang(*sizes)]))) == moves


def test_no_pod_is_moved_to_a_node_that_the_gang_needs():
    """The pod from a would fit b best."""
    nodes = [whole_node("a", 4), whole_node("b", 4), whole_node("c", 6)]
    pods = [running("on-a", 1, "a"), running("on-b", 3, "b"), pod("anchor", 2, node="c")]
    members = gang(4, 4)
    for each in members:
        each["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "8"
    pods[2]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "60"

    assert moves_of([*nodes, *pods, *members]) == [["on-a", "on-b"]]


def test_a_hopeless_pod_leaves_effort_for_the_next():
    """No chain moves a pod of five GPUs, and there are very many to try."""
    full = [x for n in map(str, range(3000)) for x in (whole_node(n, 8), running(f"p{n}", 5, n))]
    later = waiting("later", 4, "2021-01-01T00:00:00Z")

    report = report_of([*full, *one_pod_on_each("ab"), waiting("hopeless", 8), later])

    assert [plan["for"] for plan in report["plans"]] == ["default/later"]


def test_the_room_of_a_member_that_fits_is_part_of_the_plan():
    (plan,) = report_of([*one_pod_on_each("ab"), whole_node("c", 4), *gang(4, 4)])["plans"]
    assert [(n["node"], len(n["disrupts"])) for n in plan["nodes"]] == [("a", 1), ("c", 0)]


def test_a_higher_priority_goes_first():
    urgent = waiting("urgent", 4, "2021-01-01T00:00:00Z", spec={"priority": 10})
    report = report_of([*one_pod_on_each("ab"), waiting("old", 4), urgent])
    assert [plan["for"] for plan in report["plans"]] == ["default/urgent"]


def test_mig_slices_are_gathered():
    mig = {"resource": "nvidia.com/mig-3g.40gb"}
    nodes = [mig_mixed_node(name, 1, {"3g.40gb": 2}) for name in "ab"]
    pods = [running(f"on-{name}", 1, name, **mig) for name in "ab"]
    assert moves_of([*nodes, *pods, waiting("pair", 2, **mig)]) == [["on-a"]]


@pytest.mark.parametrize("their_limit, expected", [(None, [["on-a"]]), (1, [])])
def test_a_shared_card_is_freed_within_the_limits_of_its_pods(their_limit, expected):
    shared = {"accept": "time-sliced"}
    nodes = [time_sliced_node(name, 1, 4) for name in "ab"]
    pods = [running(f"on-{n}", 1, n, max_sharers=their_limit, **shared) for n in "ab"]
    assert moves_of([*nodes, *pods, waiting("alone", 1, max_sharers=1, **shared)]) == expected


def test_consolidation_needs_its_flag_and_no_waiting_pod():
    objects = one_pod_on_each("ab")

    assert moves_of(objects, "--consolidate") == [["on-a"]]
    assert moves_of(objects) == []
    assert moves_of([*objects, waiting("hopeless", 16)], "--consolidate") == []
    keep = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    next(each for each in objects if each["kind"] == "Node")["metadata"]["annotations"] = keep
    assert moves_of(objects, "--consolidate") == [["on-b"]]


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--apply"], "need a cluster"),
        (["--watch"], "need a cluster"),
        (["--metrics-listen", "127.0.0.1:1"], "needs --watch"),
        (["--min-wait", "soon"], "--min-wait"),
        (["--hold", "1s"], "--hold"),
        (["--timeout", "0"], "--timeout"),
        (["--cooldown", "-1h"], "--cooldown"),
        (["--max-moves", "99"], "--max-moves"),
        (["--max-moves-per-hour", "-1"], "--max-moves-per-hour"),
        (["-o", "xml"], "xml"),
    ],
)
def test_a_bad_flag_is_a_usage_error(flags, expected):
    done = run_slicewise("rebalance", "--snapshot", "-", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert expected in done.stderr


def test_advise_moves_nobody_for_part_of_a_job():
    text = advise("--snapshot", "-", stdin=dump(*one_pod_on_each("ab"), *gang(4, 4, 4, 4)))
    assert "only 1 of the 4 waiting pods of its Job" in text and "Move 1 pod" not in text


def test_advise_moves_a_pod_with_a_soft_spread():
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
    spec = {"topologySpreadConstraints": [{**rule, "labelSelector": {"matchLabels": {"app": "a"}}}]}
    nodes = [whole_node(name, 4, labels={ZONE: name}) for name in "ab"]
    pods = [running("a", 1, "a", None, labels={"app": "a"}, spec=spec), pod("anchor", 2, node="b")]

    text = advise("--snapshot", "-", stdin=dump(*nodes, *pods, waiting("large", 4)))

    assert "Move 1 pod off a" in text


@pytest.mark.parametrize("command", ["advise", "rebalance"])
def test_it_says_how_many_moves_would_do(command):
    pods = [running(f"{node}-{i}", 1, node) for node in "ab" for i in range(2)]
    objects = dump(whole_node("a", 4), whole_node("b", 4), *pods, waiting("large", 4))

    done = run_slicewise(command, "--snapshot", "-", "--max-moves", "1", stdin=objects)

    assert "--max-moves 2 would do" in done.stdout


@pytest.mark.parametrize("minutes_left, moves", [(60, []), (1, []), (-60, [["on-b"]])])
def test_no_pod_moves_while_a_terminating_one_will_make_room(minutes_left, moves):
    leaving = running("leaving", 1, "a")
    ends = datetime.now(timezone.utc) + timedelta(minutes=minutes_left)
    leaving["metadata"]["deletionTimestamp"] = ends.strftime("%Y-%m-%dT%H:%M:%SZ")

    objects = [whole_node("a", 4), leaving, *one_pod_on_each("b"), waiting("large", 4)]

    assert moves_of(objects) == moves


@pytest.mark.parametrize("name, moves", [("gpu", [["on-a"]]), ("slicewise", [])])
def test_the_second_scheduler_may_have_any_name(tmp_path, name, moves):
    config = tmp_path / "config.yaml"
    config.write_text(f"apiVersion: slicewise/v1\nadmission: {{schedulerName: {name}}}\n")
    spec = {"schedulerName": "gpu"}

    objects = [*one_pod_on_each("ab", spec=spec), waiting("large", 4, spec=spec)]

    assert moves_of(objects, "--config", config) == moves


@pytest.mark.parametrize(
    "mode, moves", [("ReadWriteOnce", 0), ("ReadOnlyMany", 1), ("ReadWriteMany", 1)]
)
def test_a_pod_leaves_a_neighbour_s_volume_only_if_several_nodes_can_have_it(mode, moves):
    spec = mounting("weights")
    replicas = [running(f"{node}{n}", 1, node, spec=spec) for node in "ab" for n in range(2)]
    nodes = [whole_node(name, 4) for name in "ab"]

    found = moves_of([*nodes, *replicas, *bound_claim("weights", mode), waiting("large", 3)])

    assert sum(map(len, found)) == moves


def test_nobody_moves_for_a_pod_whose_volume_it_cannot_have():
    claim, volume = bound_claim("data", "ReadWriteOncePod")
    objects = [*one_pod_on_each("ab"), volume, waiting("large", 4, spec=mounting("data"))]
    deleted = copy.deepcopy(claim)
    deleted["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    assert moves_of([*objects, claim]) == [["on-a"]]
    assert moves_of([*objects, claim, pod("user", node="b", spec=mounting("data"))]) == []
    assert moves_of([*objects, deleted]) == []


def test_dra_claims_that_cannot_be_made_stop_a_move():
    one, four = dra.template("one", dra.request(1)), dra.template("four", dra.request(4))
    cluster = [*dra.device_classes(), four]
    for name in "ab":
        user = dra.claiming(running(f"on-{name}", 0, name), one)
        user["status"]["resourceClaimStatuses"] = [{"name": "one", "resourceClaimName": name}]
        results = [{"driver": dra.DRIVER, "pool": name, "device": "gpu-0"}]
        status = {"allocation": {"devices": {"results": results}}}
        cluster += [whole_node(name, 0), dra.resource_slice(name, dra.cards(name, 4)), user]
        cluster.append({**dra.claim(name, dra.request(1)), "status": status})
    large = dra.claiming(waiting("large", 0), four)
    made = {"resourceClaimStatuses": [{"name": "four", "resourceClaimName": "large"}]}
    with_claim = [{**large, "status": made}, dra.claim("large", dra.request(4))]

    assert moves_of([*cluster, one, *with_claim]) == [["on-a"]]
    assert moves_of([*cluster, one, large]) == []
    assert moves_of([*cluster, *with_claim]) == []
    assert moves_of([*cluster, dra.template("one", dra.request(2)), *with_claim]) == []


def job_object(name, succeeded=0, **spec):
    metadata = {"name": name, "namespace": "default"}
    return {"kind": "Job", "metadata": metadata, "spec": spec, "status": {"succeeded": succeeded}}


@pytest.mark.parametrize("pods, succeeded, moves", [(1, 0, 1), (4, 0, 0), (4, 3, 1)])
def test_nobody_moves_for_a_job_that_lacks_some_of_its_pods(pods, succeeded, moves):
    train = job_object("train", succeeded, parallelism=pods, completions=pods)
    objects = [*one_pod_on_each("ab"), *gang(4), train]

    assert len(moves_of(objects)) == moves
    assert ("has not made all its pods" in text_of(objects)) == (moves == 0)


@pytest.mark.parametrize("succeeded, moves", [(0, [["on-a"]]), (1, [])])
def test_a_work_queue_s_pod_stays_once_another_has_succeeded(succeeded, moves):
    workers = one_pod_on_each("ab", owner="Job", workload="queue")
    queue = job_object("queue", succeeded, parallelism=3)

    assert moves_of([*workers, queue, waiting("large", 4)]) == moves


def test_consolidation_keeps_a_soft_spread():
    soft = {"topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    spec = {"topologySpreadConstraints": [{"maxSkew": 1, "labelSelector": {}, **soft}]}

    assert moves_of(one_pod_on_each("ab", spec=spec), "--consolidate") == []
