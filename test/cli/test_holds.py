"""A node that rebalance holds, as the commands and the webhooks see it."""

import json

import pytest

from common.dumps import save
from harness import pod, run_slicewise, whole_node

NOW = "2026-12-01T00:00:00Z"  # A dump is judged as of its newest pod.


def created_now(manifest):
    manifest["metadata"]["creationTimestamp"] = NOW
    return manifest


LARGE, SMALL = created_now(pod("large", 4)), created_now(pod("small", 1))


def held(value):
    node = whole_node("a", 4)
    node["metadata"]["annotations"] = {"rebalance.slicewise/hold": value}
    return node


def hold_until(time):
    return json.dumps({"for": "default/large", "until": time, "pods": [LARGE["metadata"]["uid"]]})


@pytest.fixture
def snapshot(tmp_path):
    nodes = [held(hold_until("2026-12-01T00:00:30Z")), whole_node("b", 8)]
    return save(tmp_path, [*nodes, pod("full", 8, node="b"), LARGE, SMALL])


def test_status_and_explain_say_for_whom(snapshot):
    words = "for default/large until 2026-12-01T00:00:30Z"
    report = json.loads(run_slicewise("status", "--snapshot", snapshot, "-o", "json").stdout)
    node = report["nodes"][0]

    assert (node["state"], node["hold"]["for"]) == ("held", "default/large")
    assert f"holds a {words}" in run_slicewise("status", "--snapshot", snapshot).stdout
    refused = run_slicewise("explain", "default/small", "--snapshot", snapshot)
    assert (refused.returncode, f"held {words}" in refused.stdout) == (3, True)
    assert run_slicewise("explain", "default/large", "--snapshot", snapshot).returncode == 0


def test_only_gpu_pods_of_no_higher_priority_are_refused(serve, snapshot):
    slicewise = serve("--snapshot", snapshot)

    assert slicewise.passing(SMALL, ["a"]) == []
    assert slicewise.passing(pod("urgent", 1, spec={"priority": 1}), ["a"]) == ["a"]
    assert slicewise.passing(pod("web"), ["a"]) == ["a"]
    assert slicewise.prioritize(pod("web"), ["a", "b"]) == {"a": 0, "b": 10}


@pytest.mark.parametrize(
    "value",
    [hold_until(NOW), hold_until("2027-01-01T00:00:00Z"), "{", "[]"],
    ids=["lapsed", "from a wrong clock", "not JSON", "not an object"],
)
def test_a_hold_that_is_not_in_force_refuses_nobody(serve, tmp_path, value):
    slicewise = serve("--snapshot", save(tmp_path, [held(value), SMALL]))

    assert slicewise.passing(SMALL, ["a"]) == ["a"]
