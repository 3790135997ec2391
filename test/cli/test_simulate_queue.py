"""`slicewise simulate` with pods that wait."""

import pytest

from common.dumps import dump
from common.simulation import POLICIES, TWO_NODES, means, output_of, report_of
from harness import pod, priority_class, whole_node

HOUR = 3600
HOSTNAME = "kubernetes.io/hostname"


@pytest.fixture
def command(tmp_path):
    def write(nodes, *workload):
        cluster, pods = tmp_path / "cluster.json", tmp_path / "pods.json"
        cluster.write_text(dump(*nodes))
        pods.write_text(dump(*workload))
        return ["simulate", "--snapshot", cluster, "--workload", pods]

    return write


def timed(name, gpus, arrival, end, labels=None, **spec):
    manifest = pod(name, gpus, cpu=max(gpus, 1), spec=spec)
    times = {"slicewise/arrival-time": str(arrival), "slicewise/end-time": str(end)}
    manifest["metadata"].update(annotations=times, labels=labels or {})
    return manifest


def for_all(value):
    return dict.fromkeys(POLICIES, value)


def test_a_pod_waits_keeps_its_duration_and_may_be_overtaken(command):
    pods = [timed("runs", 4, 0, 100), timed("second", 8, 10, 60), timed("third", 8, 20, 30)]
    pods.append(timed("overtakes", 4, 30, 40))
    report = report_of(*command([whole_node("a", 8)], *pods), "--queue")

    # "second" runs from 100 to 150, and "third" from then.
    assert means(report, "largeWaitSeconds") == for_all((90 + 130) / 2)
    assert means(report, "waitSeconds") == for_all((90 + 130) / 4)
    assert means(report, "refused") == means(report, "moves") == for_all(0)


def test_priority_comes_before_age(command):
    pods = [timed("runs", 7, 0, 100), timed("old", 7, 10, 60), timed("vip", 8, 20, 30, priority=9)]
    report = report_of(*command([whole_node("a", 8)], *pods), "--queue")

    assert means(report, "largeWaitSeconds") == for_all(80)


@pytest.mark.parametrize("name, default", [("high", False), (None, True)])
def test_a_priority_class_counts_wherever_it_is_in_the_file(command, name, default):
    pods = [timed("runs", 7, 0, 100), timed("old", 7, 10, 60, priority=1)]
    pods.append(timed("vip", 8, 20, 30, priorityClassName=name))
    high = {**priority_class("high", 9), "globalDefault": default}
    report = report_of(*command([whole_node("a", 8)], *pods, high), "--queue")

    assert means(report, "largeWaitSeconds") == for_all(80)


def test_pods_age_in_a_replay_so_a_young_node_drains(command):
    day = 24 * HOUR
    pods = [timed("old", 3, 0, 9 * day), timed("brief", 6, day, day + 100)]
    pods += [timed("new", 1, day + 1, 9 * day), timed("large", 8, day + 40, 2 * day)]
    report = report_of(*command([whole_node("a", 8), whole_node("b", 8)], *pods), "--queue")

    waits = means(report, "largeWaitSeconds")
    assert (waits["slicewise"], waits["tuned"]) == (60, 8 * day - 40)


def test_a_pod_that_never_starts_is_refused_and_has_no_wait(command):
    arguments = [*command(TWO_NODES, timed("fits", 4, 0, 9), timed("huge", 12, 1, 9)), "--queue"]

    assert means(report_of(*arguments)) == for_all(75)
    text = output_of(*arguments)
    assert "\nstock      -  " in text and "75.00% not served" in text and "would wait" not in text


@pytest.mark.parametrize("rule, wait", [("podAffinity", 40), ("podAntiAffinity", 90)])
def test_a_pod_that_waits_for_a_peer_to_come_or_go(command, rule, wait):
    term = {"labelSelector": {"matchLabels": {"app": "peer"}}, "topologyKey": HOSTNAME}
    affinity = {rule: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    peer = timed("peer", 1, 50 if rule == "podAffinity" else 0, 100, {"app": "peer"})
    arguments = command([whole_node("a", 8)], peer, timed("waits", 2, 10, 20, affinity=affinity))
    report = report_of(*arguments, "--queue", "--policy", "stock,slicewise")

    assert means(report, "largeWaitSeconds") == {"stock": wait, "slicewise": wait}


def test_the_table_and_the_verdict_are_in_minutes(command):
    pods = [timed("one", 1, 0, HOUR), timed("two", 1, 0, HOUR), timed("large", 8, 0, HOUR)]
    text = output_of(*command(TWO_NODES, *pods), "--queue", "--policy", "stock,slicewise")

    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert rows["stock"] == ["60.0", "20.0", "0.00%", "0.0", "0.00%", "0.0", "0.0"]
    assert "8-GPU pods would wait less than under stock: 0.0 minutes against 60.0." in text


def job(manifest, movable):
    annotations = manifest["metadata"]["annotations"]
    annotations.update({"slicewise/movable": movable} if movable else {})
    template = {"metadata": {"annotations": annotations}, "spec": manifest["spec"]}
    name = manifest["metadata"]["name"]
    return {"kind": "Job", "metadata": {"name": name}, "spec": {"template": template}}


def one_small_pod_on_each_node(movable, wrap=job):
    """From the first hour to the tenth, 14 GPUs are free and "large" has no node."""
    pods = [timed("short-a", 7, 0, HOUR), timed("long-a", 1, 0, 10 * HOUR)]
    pods += [timed("short-b", 7, 0, HOUR), timed("long-b", 1, 0, 10 * HOUR)]
    return [*(wrap(each, movable) for each in pods), timed("large", 8, HOUR, 2 * HOUR)]


@pytest.mark.parametrize(
    "movable, wait, moves, lost",
    [
        ("true", 300, 1, 300),
        ("2h", 300, 1, 300 + HOUR + 300),
        ("1h", 9 * HOUR, 0, 0),
        ("false", 9 * HOUR, 0, 0),
        (None, 9 * HOUR, 0, 0),
    ],
)
def test_only_safe_pods_move_and_each_move_has_its_cost(command, movable, wait, moves, lost):
    arguments = command(TWO_NODES, *one_small_pod_on_each_node(movable))
    report = report_of(*arguments, "--rebalance", "--policy", "tuned,slicewise")

    assert means(report, "largeWaitSeconds") == {"tuned": 9 * HOUR, "slicewise": wait}
    assert means(report, "moves") == {"tuned": 0, "slicewise": moves}
    work = (2 * 7 + 2 * 10 + 8) * HOUR
    assert means(report, "workLost")["slicewise"] == pytest.approx(100 * lost / work, abs=1e-4)


def test_a_pod_without_a_controller_stays(command):
    def bare(manifest, movable):
        manifest["metadata"]["annotations"]["slicewise/movable"] = movable
        return manifest

    arguments = command(TWO_NODES, *one_small_pod_on_each_node("true", bare))

    assert means(report_of(*arguments, "--rebalance"), "moves") == for_all(0)


def test_a_moved_pod_ends_later(command):
    pods = [*one_small_pod_on_each_node("true"), timed("next", 8, 9 * HOUR, 20 * HOUR)]
    pods.append(timed("last", 8, 10 * HOUR, 11 * HOUR))
    text = output_of(*command(TWO_NODES, *pods), "--rebalance")

    # "large" and "last" each wait 5 minutes, and "next" not at all.
    assert "8-GPU pods would wait less than under stock: 3.3 minutes" in text
    assert "That takes 1.0 moves" in text
