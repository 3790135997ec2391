"""`slicewise simulate` with pods that wait."""

import pytest

from common.dumps import dump
from common.simulation import POLICIES, TWO_NODES, means, output_of, report_of
from harness import pod, whole_node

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


def test_a_pod_that_never_starts_is_refused_and_has_no_wait(command):
    arguments = [*command(TWO_NODES, timed("fits", 4, 0, 9), timed("huge", 12, 1, 9)), "--queue"]

    assert means(report_of(*arguments)) == for_all(75)
    text = output_of(*arguments)
    assert "\nstock      -  " in text and "75.00% refused" in text and "would wait" not in text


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
    assert rows["stock"] == ["60.0", "20.0", "0.00%", "0.0", "0.00%", "0.0"]
    assert "8-GPU pods would wait less than under stock: 0.0 minutes against 60.0." in text
