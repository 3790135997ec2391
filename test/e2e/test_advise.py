"""`advise`, with its commands carried out on a real control plane.

The tests play the parts that are missing there: the GPU Operator and the workload controllers.
"""

import json
import shlex
import subprocess
from collections import Counter

import pytest
import yaml

from harness import pod, reference, run_slicewise
from harness.nodes import RTX_PRO_6000, mig_mixed_node, time_sliced_node, whole_node
from harness.pods import RDMA, with_rdma
from harness.process import PATIENCE

BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


def advise(*arguments, stdin=""):
    done = run_slicewise("advise", *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def dump(*objects):
    return json.dumps({"kind": "List", "items": objects})


def scattered():
    """Two nodes with one of two GPUs taken, and a pod that needs two."""
    pods = [pod(f"on-{n}", 1, node=n, workload=n, labels={"app": n}) for n in "ab"]
    return [whole_node("a", 2), whole_node("b", 2), *pods]


@pytest.fixture
def live_advice(control_plane):
    return lambda: json.loads(advise("--kubeconfig", control_plane.admin_kubeconfig, "-o", "json"))


@pytest.fixture
def carry_out(control_plane, tmp_path):
    """Run a step's commands in a shell, as they are printed."""
    environment = {
        "PATH": str(control_plane.programs),
        "KUBECONFIG": str(control_plane.admin_kubeconfig),
        "HOME": str(tmp_path),
    }

    def run(step):
        command = ["/bin/sh", "-ec", step["commands"]]
        subprocess.run(command, env=environment, check=True, timeout=PATIENCE)

    return run


@pytest.fixture
def guarded_a(cluster):
    """A budget that allows no eviction of the pod on node a."""
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "a"}}}
    cluster.api.post(BUDGETS, {"metadata": {"name": "a"}, "spec": spec})
    cluster.api.patch(f"{BUDGETS}/a/status", {"status": {"observedGeneration": 1}})
    yield
    cluster.api.delete(f"{BUDGETS}/a")


def test_the_layout_for_qcs07_places_the_waiting_pod(cluster, schedule_on, live_advice, carry_out):
    small = reference.inference_pods()[:3]
    waiting = pod("waiting", 1, resource="nvidia.com/mig-2g.48gb")
    schedule_on(reference.config_map(), *reference.nodes(), *small)
    cluster.refuse(waiting)

    (proposal,) = live_advice()["proposals"]
    assert (proposal["kind"], proposal["node"]) == ("mig_layout", "qcs07")
    assert [served["name"] for served in proposal["serves"]] == ["waiting"]
    configure, cordon, evict, label, uncordon, _recreate = proposal["steps"]
    for step in cordon, evict, label:
        carry_out(step)
    assert cluster.placements() == {"waiting": None}

    selected = cluster.get(reference.nodes()[-1])["metadata"]["labels"]["nvidia.com/mig.config"]
    instances = Counter({"4g.96gb": 0})
    for entry in yaml.safe_load(configure["config"])["mig-configs"][selected]:
        for _card in entry["devices"]:
            instances.update(entry["mig-devices"])
    assert instances == {"1g.24gb": 4, "2g.48gb": 2, "4g.96gb": 0}
    cluster.update_node(mig_mixed_node("qcs07", 2, instances, card=RTX_PRO_6000))
    carry_out(uncordon)

    for manifest in small:
        del manifest["spec"]["nodeName"]
    assert cluster.place_all(small) + cluster.wait_bound([waiting]) == ["qcs07"] * 4
    assert live_advice()["proposals"] == []


def test_a_move_within_the_budget_places_the_large_pod(
    cluster, guarded_a, schedule_on, live_advice, carry_out
):
    large = pod("large", 2)
    schedule_on(*scattered())
    cluster.refuse(large)

    advice = live_advice()
    (proposal,) = advice["proposals"]
    assert advice["budgetsKnown"]
    assert [(moved["name"], moved["node"]) for moved in proposal["disrupts"]] == [("on-b", "a")]
    cordon, evict, uncordon = proposal["steps"]
    carry_out(cordon)
    carry_out(evict)
    assert cluster.place(pod("replacement", 1, workload="b")) == "a"
    carry_out(uncordon)
    assert cluster.wait_bound([large]) == ["b"]


def test_time_slicing_uses_the_clusters_own_config(cluster, schedule_on, live_advice, carry_out):
    notebook = pod("notebook", 1, accept="time-sliced")
    schedule_on(reference.config_map(), whole_node("a", 1))
    cluster.refuse(notebook)

    (proposal,) = live_advice()["proposals"]
    (label,) = proposal["steps"]
    carry_out(label)
    labels = cluster.get(whole_node("a", 1))["metadata"]["labels"]
    assert labels[reference.PLUGIN_CONFIG_LABEL] == "time-slicing-5"
    cluster.update_node(time_sliced_node("a", 1, 5))
    assert cluster.wait_bound([notebook]) == ["a"]


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_budgets_are_read_from_a_pipe(cluster, control_plane, guarded_a, syntax):
    cluster.create(*scattered(), pod("large", 2))
    snapshot = control_plane.kubectl("get", "nodes,pods,pdb", "-A", "-o", syntax)

    text = advise("--snapshot", "-", stdin=snapshot)
    assert "Move 1 pod off b" in text
    assert "not checked" not in text


def test_it_says_when_budgets_could_not_be_read(cluster, control_plane):
    objects = [*scattered(), pod("large", 2)]
    cluster.create(*objects)

    forbidden = " ".join(advise("--kubeconfig", control_plane.reader_kubeconfig).split())
    assert "budgets were not checked: cannot list poddisruptionbudgets" in forbidden
    absent = " ".join(advise("--snapshot", "-", stdin=dump(*objects)).split())
    assert "budgets were not checked: the snapshot has none" in absent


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
    assert shlex.split(proposal["steps"][-1]["commands"])[2] == f"node/{name}"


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
