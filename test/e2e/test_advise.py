"""`advise`, with its commands carried out on a real control plane.

The tests play the GPU Operator, and the workload controllers unless they run the real ones.
"""

import json
import os
import subprocess
import textwrap
from collections import Counter

import pytest
import yaml

from common.advice import advise, scattered
from common.dumps import dump
from harness import pod, rbac, reference
from harness.controllers import deployment, job, run, scale, settle
from harness.nodes import RTX_PRO_6000, mig_mixed_node, mig_single_node
from harness.nodes import time_sliced_node, whole_node
from harness.process import PATIENCE, wait_until

BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
CONFIG_MAPS = f"/api/v1/namespaces/{reference.PLUGIN_NAMESPACE}/configmaps"


@pytest.fixture
def live_advice(control_plane):
    source = ("--kubeconfig", control_plane.admin_kubeconfig)
    return lambda *flags: json.loads(advise(*source, "-o", "json", *flags))


@pytest.fixture
def carry_out(control_plane, tmp_path):
    """Run a step's commands in a shell, as they are printed."""
    environment = {
        "PATH": f"{control_plane.programs}:{os.defpath}",
        "KUBECONFIG": str(control_plane.admin_kubeconfig),
        "HOME": str(tmp_path),
    }

    def run(step):
        command = ["/bin/sh", "-ec", textwrap.indent(step["commands"], " " * 7)]
        subprocess.run(command, env=environment, check=True, timeout=PATIENCE)

    return run


@pytest.fixture
def operator(cluster, control_plane):
    """A ClusterPolicy as the GPU Operator's chart makes it. Yields what an operand would mount."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"plural": "clusterpolicies", "kind": "ClusterPolicy"}
    spec = {"group": "nvidia.com", "scope": "Cluster", "names": names, "versions": [version]}
    name = "clusterpolicies.nvidia.com"
    cluster.api.post(DEFINITIONS, {"metadata": {"name": name}, "spec": spec})
    control_plane.kubectl("wait", "--for=condition=Established", f"crd/{name}")
    policy = {
        "apiVersion": "nvidia.com/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": "cluster-policy"},
        "spec": {
            "devicePlugin": {"config": {"name": "", "default": ""}},
            "migManager": {"config": {"name": "", "default": "all-disabled"}},
        },
    }
    cluster.api.post(POLICY.rpartition("/")[0], policy)

    def mounted_by(operand):
        named = cluster.api.get(POLICY)["spec"][operand]["config"]["name"]
        data = cluster.api.get(f"{CONFIG_MAPS}/{named}")["data"] if named else {}
        return {key: yaml.safe_load(text) for key, text in data.items()}

    yield mounted_by
    control_plane.kubectl("delete", f"crd/{name}")


def name_config_map(cluster, operand, name, data):
    cluster.api.post(CONFIG_MAPS, {"metadata": {"name": name}, "data": data})
    cluster.api.patch(POLICY, {"spec": {operand: {"config": {"name": name}}}})


def label_of(cluster, node, key):
    return cluster.api.get(f"/api/v1/nodes/{node}")["metadata"]["labels"][key]


@pytest.fixture
def guarded_a(cluster):
    """A budget that allows no eviction of the pod on node a."""
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "a"}}}
    cluster.api.post(BUDGETS, {"metadata": {"name": "a"}, "spec": spec})
    cluster.api.patch(f"{BUDGETS}/a/status", {"status": {"observedGeneration": 1}})
    yield
    cluster.api.delete(f"{BUDGETS}/a")


@pytest.mark.parametrize("accept, kinds", [(None, []), ("time-sliced", ["share"])])
def test_only_pods_that_accept_time_slicing_get_more_of_it(cluster, live_advice, accept, kinds):
    sharers = [pod(f"p{index}", 1, accept=accept, node="shared") for index in range(4)]
    cluster.create(time_sliced_node("shared", 1, 4), whole_node("a", 1), whole_node("b", 1))
    cluster.create(*sharers)

    assert [proposal["kind"] for proposal in live_advice()["proposals"]] == kinds


def test_a_card_is_not_shared_while_an_unmarked_pod_would_land_on_it(cluster, live_advice):
    owner = pod("owner", 1, accept="whole,time-sliced", node="a", workload="web")
    notebook = pod("notebook", 1, accept="time-sliced")
    cluster.create(whole_node("a", 1), owner, notebook)
    assert [proposal["kind"] for proposal in live_advice()["proposals"]] == ["share"]

    cluster.create(pod("train", 1))

    advice = live_advice()
    assert advice["proposals"] == []
    assert {"node": "a", "reason": "unwanted_part"} in advice["passedOver"]


def test_the_layout_for_qcs07_places_the_waiting_pod(cluster, schedule_on, live_advice, carry_out):
    small = reference.inference_pods()[:3]
    waiting = pod("waiting", 1, resource="nvidia.com/mig-2g.48gb")
    schedule_on(reference.config_map(), *reference.nodes(), *small)
    cluster.refuse(waiting)

    (harmless,) = live_advice()["proposals"]
    assert (harmless["node"], harmless["disrupts"]) == ("qcs06", [])
    (proposal,) = live_advice("-l", "kubernetes.io/hostname=qcs07")["proposals"]
    assert (proposal["kind"], proposal["node"], proposal["costly"]) == ("mig_layout", "qcs07", True)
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


def test_time_slicing_uses_the_clusters_own_config(
    cluster, operator, schedule_on, live_advice, carry_out
):
    notebook = pod("notebook", 1, accept="time-sliced")
    schedule_on(reference.config_map(), whole_node("a", 1))
    cluster.refuse(notebook)

    (proposal,) = live_advice()["proposals"]
    for step in proposal["steps"]:
        carry_out(step)
    assert operator("devicePlugin")["time-slicing-5"] == reference.time_slicing(5)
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

    minimal = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    forbidden = " ".join(advise("--kubeconfig", minimal).split())
    assert "budgets were not checked: cannot list poddisruptionbudgets" in forbidden
    absent = " ".join(advise("--snapshot", "-", stdin=dump(*objects)).split())
    assert "budgets were not checked: the snapshot has none" in absent


@pytest.mark.parametrize("others", [{}, {"theirs": {"version": "v1"}}])
def test_the_sharing_label_selects_a_config_that_the_plugin_mounts(
    cluster, operator, live_advice, carry_out, others
):
    if others:
        name_config_map(cluster, "devicePlugin", "their-configs", {"theirs": "version: v1"})
    cluster.create(whole_node("a", 1), pod("notebook", 1, accept="time-sliced"))

    (proposal,) = live_advice()["proposals"]
    for step in proposal["steps"]:
        carry_out(step)
    key = label_of(cluster, "a", reference.PLUGIN_CONFIG_LABEL)
    sharing = reference.time_slicing(4, renameByDefault=False)
    assert operator("devicePlugin") == {**others, key: sharing}


def on_the_operators_layouts(other_instances, other_layout):
    """Two idle nodes that must both change, and a busy one that must not."""
    labels = {"nvidia.com/mig.config": "all-4g.96gb"}
    idle = [mig_mixed_node(n, 1, {"4g.96gb": 1}, card=RTX_PRO_6000, labels=labels) for n in "ab"]
    other = mig_mixed_node("c", 2, other_instances, labels={"nvidia.com/mig.config": other_layout})
    waiting = [pod(f"p{n}", 1, resource="nvidia.com/mig-2g.48gb") for n in range(4)]
    return [*idle, other, *waiting]


def test_naming_a_mig_config_map_keeps_every_layout_in_use(
    cluster, operator, live_advice, carry_out
):
    balanced = {"1g.10gb": 4, "2g.20gb": 2, "3g.40gb": 2}
    cluster.create(*on_the_operators_layouts(balanced, "all-balanced"), mig_single_node("d", 14))

    first, second = live_advice()["proposals"]
    for step in first["steps"] + second["steps"]:
        if step["commands"]:
            carry_out(step)
    layouts = operator("migManager")["config.yaml"]["mig-configs"]
    assert layouts["all-disabled"] == [{"devices": "all", "mig-enabled": False}]
    selected = {n: layouts[label_of(cluster, n, "nvidia.com/mig.config")] for n in "abcd"}
    assert {node: entry["mig-devices"] for node, (entry,) in selected.items()} == {
        "a": {"2g.48gb": 2},
        "b": {"2g.48gb": 2},
        "c": {"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1},
        "d": {"1g.10gb": 7},
    }


@pytest.mark.parametrize("is_named", [False, True])
def test_a_mig_config_map_that_would_drop_a_layout_is_not_named(
    cluster, operator, live_advice, carry_out, is_named
):
    if is_named:
        name_config_map(cluster, "migManager", "theirs", {"config.yaml": "version: v1"})
    before = operator("migManager")
    layout = "all-1g.10gb" if is_named else "all-unheard-of"
    cluster.create(*on_the_operators_layouts({"1g.10gb": 14}, layout))

    create, name, _label = live_advice()["proposals"][0]["steps"]
    carry_out(create)
    with pytest.raises(subprocess.CalledProcessError):
        carry_out(name)
    assert operator("migManager") == before


@pytest.fixture
def in_the_way(cluster, controllers, schedule_on):
    """Run a workload's one pod on node a, which a waiting pod needs whole. Node b has room."""

    def start(workload):
        schedule_on(whole_node("a", 2))
        assert run(cluster, workload) == ["a"]
        cluster.create(whole_node("b", 2), pod("bare", 1, node="b"))
        cluster.refuse(pod("large", 2))

    return start


def training(**spec):
    manifest = job(pod("train", 1), 1)
    manifest["spec"].update(spec)
    return manifest


def on_disruption(action):
    return {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}


def has_failed(cluster, workload):
    conditions = cluster.get(workload)["status"].get("conditions", [])
    return any(each["type"] in ("FailureTarget", "Failed") for each in conditions)


@pytest.mark.parametrize(
    "spec, reason",
    [
        ({"backoffLimit": 0}, "job_backoff_limit"),
        ({"completionMode": "Indexed", "backoffLimitPerIndex": 0}, "job_backoff_limit"),
        ({"podFailurePolicy": on_disruption("FailJob")}, "job_failure_policy"),
    ],
)
def test_a_job_that_an_eviction_fails_is_left_alone(cluster, in_the_way, live_advice, spec, reason):
    workload = training(**spec)
    in_the_way(workload)

    advice = live_advice()
    assert advice["proposals"] == []
    (protected,) = advice["protectedPods"]
    assert protected["reason"] == reason

    name = protected["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    cluster.api.post(f"/api/v1/namespaces/default/pods/{name}/eviction", eviction)
    wait_until(lambda: has_failed(cluster, workload), "the Job to fail, as advise foresaw")


@pytest.mark.parametrize(
    "spec, costs",
    [
        ({"backoffLimit": 1}, ["work", "job_retry"]),
        ({"backoffLimit": 0, "podFailurePolicy": on_disruption("Ignore")}, ["work"]),
    ],
)
def test_following_the_advice_fails_no_job(
    cluster, in_the_way, live_advice, carry_out, spec, costs
):
    workload = training(**spec)
    in_the_way(workload)

    (proposal,) = live_advice()["proposals"]
    assert proposal["costly"] and [each["costs"] for each in proposal["disrupts"]] == [costs]
    cordon, evict, uncordon = proposal["steps"]
    carry_out(cordon)
    carry_out(evict)
    assert settle(cluster, workload, timeout=10 + PATIENCE) == ["b"]
    carry_out(uncordon)
    assert cluster.wait_bound([pod("large", 2)]) == ["a"]
    assert not has_failed(cluster, workload)


def test_a_job_that_was_not_read_is_at_risk(control_plane, in_the_way):
    in_the_way(training(backoffLimit=0))

    def advice_on(kinds):
        snapshot = control_plane.kubectl("get", kinds, "-A", "-o", "json")
        return " ".join(advise("--snapshot", "-", stdin=snapshot).split())

    assert "puts its Job at risk" in advice_on("nodes,pods,pdb")
    assert "its Job would fail" in advice_on("nodes,pods,pdb,jobs")


def test_a_replica_is_safe_once_another_is_ready(cluster, in_the_way, live_advice):
    service = deployment(pod("web", 1), 1)
    in_the_way(service)

    def sorting():
        (proposal,) = live_advice()["proposals"]
        return [(each["class"], each["costs"]) for each in proposal["disrupts"]]

    assert sorting() == [("costly", ["outage"])]
    cluster.create(whole_node("c", 1))
    assert scale(cluster, service, 2).count("a") == 1
    assert sorting() == [("safe", [])]
