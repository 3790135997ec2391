"""`slicewise advise` on snapshots."""

import json
import shlex

import pytest

from common.advice import advise, scattered
from common.diagnosis import Diagnosis
from common.dumps import dump
from harness import pod, run_slicewise
from harness.nodes import whole_node
from harness.pods import RDMA, with_rdma


@pytest.mark.parametrize(
    "flags, expected",
    [
        ([], "off a"),
        (["-l", "kubernetes.io/hostname=b"], "off b"),
        (["-n", "other"], "Nothing to change"),
        (["--max-moves", "0"], "Found no change"),
    ],
)
def test_flags_narrow_the_advice(flags, expected):
    assert expected in advise("--snapshot", "-", *flags, stdin=dump(*scattered(), pod("large", 2)))


@pytest.mark.parametrize("flag, value", [("-o", "xml"), ("--max-moves", "99"), ("-l", "a in (")])
def test_a_bad_value_is_a_usage_error(flag, value):
    assert run_slicewise("advise", "--snapshot", "-", flag, value).returncode == 2


def test_an_odd_name_stays_one_word_of_a_command():
    name = "it's $(odd)"
    objects = dump(whole_node(name, 1), pod("a\x1b[2J", 1, accept="time-sliced"))

    assert "\x1b" not in advise("--snapshot", "-", stdin=objects)
    (proposal,) = json.loads(advise("--snapshot", "-", "-o", "json", stdin=objects))["proposals"]
    restart, label = map(shlex.split, proposal["steps"][-1]["commands"].splitlines())
    assert (restart[-1], label[2]) == (f"spec.nodeName={name}", f"node/{name}")


def test_a_pod_is_moved_only_to_a_node_with_its_other_resources():
    def advice(adapters_on_b, *others):
        objects = [
            whole_node("a", 2, resources={RDMA: 1}),
            whole_node("b", 2, resources={RDMA: adapters_on_b}),
            with_rdma(pod("on-a", 1, node="a", workload="a")),
            pod("on-b", 1, node="b"),
            with_rdma(pod("large", 2)),
        ]
        return json.loads(advise("--snapshot", "-", "-o", "json", stdin=dump(*objects, *others)))

    assert [proposal["title"] for proposal in advice(1)["proposals"]] == ["Move 1 pod off a"]
    assert advice(0)["proposals"] == []
    assert advice(1, with_rdma(pod("storage", node="b")))["proposals"] == []


def test_free_gpus_are_no_room_without_the_pods_other_resources():
    objects = dump(whole_node("a", 2), with_rdma(pod("p", 1)))
    advice = json.loads(advise("--snapshot", "-", "-o", "json", stdin=objects))
    assert advice["fitAlready"] == [] and advice["proposals"] == []
    assert [waiting["name"] for waiting in advice["stillWaiting"]] == ["p"]


def test_a_pod_that_opts_out_is_named_and_stays():
    replica = pod("a", 1, node="a", workload="a")
    replica["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    nodes = [whole_node("a", 8), whole_node("b", 8)]
    objects = dump(*nodes, replica, pod("bare", 4, node="b"), pod("large", 8))

    text = advise("--snapshot", "-", stdin=objects)
    assert "default/a on a: it opts out with the annotation karpenter.sh/do-not-disrupt." in text
    advice = json.loads(advise("--snapshot", "-", "-o", "json", stdin=objects))
    assert advice["proposals"] == []
    assert advice["passedOver"] == [
        {"node": "b", "reason": "immovable_pods"},
        {"node": "a", "reason": "protected_pods"},
    ]
    (protected,) = advice["protectedPods"]
    assert (protected["name"], protected["reason"]) == ("a", "opted_out")


def test_doctor_names_a_pod_whose_movable_cannot_be_read():
    running = pod("train", 1, node="a")
    running["metadata"]["annotations"] = {"slicewise/movable": "2 days"}
    diagnosis = Diagnosis("--snapshot", "-", stdin=dump(whole_node("a", 2), running))
    assert diagnosis.subjects("config") == {"bad_movable": ["default/train"]}
