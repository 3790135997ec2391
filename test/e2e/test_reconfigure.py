"""`rebalance --reconfigure` on a real control plane, with a stand-in for the GPU Operator."""

import json
import signal
import time

import pytest

from common.diagnosis import Diagnosis
from harness import pod, reference, wait_until
from harness.control_plane import find_tool
from harness.controllers import deployment, pods_of
from harness.gpu_operator import APPLY, CAPACITY, LABELS, MIG_CONFIG, MIG_STATE, NOTICE, WHOLE
from harness.gpu_operator import STOCK_LAYOUTS, GpuOperator, layouts_map, machine
from harness.helm import Helm
from harness.nodes import GPU
from harness.process import Process, new_directory
from harness.slicewise import check_sanitizers, slicewise_binary
from rebalancing import AT_ONCE, LEASE, steps

APPLYING = "--apply", "--reconfigure", "pool=mig"
HOLD = "rebalance.slicewise/hold"
KEY = reference.PLUGIN_CONFIG_LABEL
KEYS = {"none": {"version": "v1"}, "time-slicing-5": reference.time_slicing(5)}
HALVES = "all-3g.40gb"
HALF = "nvidia.com/mig-3g.40gb"

pytestmark = pytest.mark.usefixtures("no_moves_remembered")


@pytest.fixture
def operate(cluster, schedule_as_installed, running):
    """Start the schedulers and the Operator on these machines, and return the latter."""

    def start(*machines):
        nodes = [each.node() for each in machines]
        schedule_as_installed(layouts_map(), reference.config_map(KEYS), *nodes)
        return running(GpuOperator(cluster.api, *machines))

    return start


@pytest.fixture
def one_change(cluster, operate):
    """A pod waits for a slice that node a could have."""
    operator = operate(machine("a"))
    cluster.refuse(half("waiting"))
    return operator


@pytest.fixture
def start_run(control_plane, tmp_path):
    started = []

    def start(*flags, kubeconfig=control_plane.admin_kubeconfig):
        command = [slicewise_binary(), "rebalance", "--kubeconfig", kubeconfig, *APPLYING]
        log = new_directory(tmp_path, "rebalance") / "rebalance.log"
        started.append(Process([*command, *AT_ONCE, *flags], log))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(process.tail())
        check_sanitizers(process.output())


def half(name, **options):
    return pod(name, 1, resource=HALF, **options)


def metadata_of(cluster, node):
    return cluster.api.get(f"/api/v1/nodes/{node}")["metadata"]


def is_held(cluster, node):
    return HOLD in metadata_of(cluster, node).get("annotations", {})


def written_by_slicewise(cluster, node):
    """The API server records which program wrote each field."""
    entries = cluster.api.get(f"/api/v1/nodes/{node}")["metadata"]["managedFields"]
    return [each["fieldsV1"] for each in entries if each["manager"].startswith("slicewise")]


def only_label(key):
    return [{"f:metadata": {"f:labels": {f"f:{key}": {}}}}]


def wait_for_text(process, text):
    process.wait_until(lambda: text in process.output(), text)


def kill(cluster, process):
    """Also ends its lease, so that the next run need not wait for that."""
    process.kill()
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": None}})


def test_the_charts_account_changes_one_label_of_a_matching_node(
    cluster, control_plane, operate, start_run, tmp_path
):
    chart = Helm(find_tool("helm"), tmp_path, control_plane.admin_kubeconfig).render(
        rebalance={"enabled": True, "reconfigure": "pool=mig"}
    )
    own = [each for each in chart if "rebalance" in each["metadata"]["name"]]
    (workload,) = (each for each in own if each["kind"] == "Deployment")
    spec = workload["spec"]["template"]["spec"]
    assert "--reconfigure=pool=mig" in spec["containers"][0]["args"]
    rights = [each for each in own if "Role" in each["kind"] or each["kind"] == "ServiceAccount"]
    operator = operate(machine("a", labels={"pool": "other"}), machine("b"))
    cluster.refuse(half("waiting"))
    cluster.create(*rights)
    try:
        account = "--namespace=slicewise", spec["serviceAccountName"]
        token = control_plane.kubectl("create", "token", *account).strip()
        assert start_run(kubeconfig=control_plane.kubeconfig({"token": token})).wait() == 0
    finally:
        cluster.delete(*rights)

    assert cluster.placements() == {"waiting": "b"}
    assert operator.seen == [("b", HALVES)]
    assert written_by_slicewise(cluster, "a") == []
    assert written_by_slicewise(cluster, "b") == only_label(MIG_CONFIG)


# For each: the node, what its waiting pod asks for, and the label that serves the pod.
CHANGES = {
    "mixed, MIG on": ({}, {"resource": HALF}, MIG_CONFIG, HALVES),
    "mixed, MIG off": ({"layout": HALVES}, {}, MIG_CONFIG, WHOLE),
    "single": (
        {"layout": "all-1g.10gb", "strategy": "single"},
        {"accept": "mig", "gpu_memory": "30Gi"},
        MIG_CONFIG,
        HALVES,
    ),
    "time-slicing on": ({}, {"accept": "time-sliced"}, KEY, "time-slicing-5"),
    "time-slicing off": (
        {"replicas": 5, "labels": {KEY: "time-slicing-5"}},
        {"accept": "whole"},
        KEY,
        "none",
    ),
}


@pytest.mark.parametrize(
    "change, last",
    [
        ("mixed, MIG on", NOTICE),
        ("mixed, MIG off", LABELS),
        ("single", LABELS),
        ("single", CAPACITY),
        ("time-slicing on", CAPACITY),
        ("time-slicing off", LABELS),
    ],
)
def test_a_change_is_done_only_once_capacity_and_labels_show_it(
    cluster, operate, start_run, change, last
):
    """All the while that the Operator is stopped, the node says `success`."""
    node, needs, key, value = CHANGES[change]
    operator = operate(machine("a", **node))
    operator.stops_before, operator.delays[last] = last, 0.7
    operator.keeps_old_capacity = True
    cluster.refuse(pod("waiting", 1, **needs))

    process = start_run()
    operator.wait_before(last)
    time.sleep(1)
    assert metadata_of(cluster, "a")["labels"][MIG_STATE] == "success"
    assert "advertises" not in process.output() and is_held(cluster, "a")
    assert cluster.placements() == {"waiting": None}

    operator.stops_before = None
    assert process.wait() == 0
    assert cluster.placements() == {"waiting": "a"}
    assert operator.seen == [("a", value)]
    assert written_by_slicewise(cluster, "a") == only_label(key)


def test_a_server_moves_away_before_its_node_changes(
    cluster, controllers, operate, put_on, rebalance
):
    operator = operate(machine("a"), machine("b", labels={"pool": "other"}))
    operator.pods_open_devices = False
    server = pod("chat", 1)
    server["spec"]["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 8000}}
    service = put_on(deployment(server, 1), "a")
    cluster.refuse(half("waiting"))

    status, report = rebalance(*APPLYING)

    assert status == 0
    order = [each for each in steps(report) if each in ("replaced", "evicted", "labelled")]
    assert order == ["replaced", "evicted", "labelled"]
    assert [each["spec"]["nodeName"] for each in pods_of(cluster, service)] == ["b"]
    assert (cluster.placements()["waiting"], operator.harmed) == ("a", [])


def test_nodes_change_in_turn_and_not_twice_within_the_cooldown(cluster, operate, rebalance):
    operator = operate(machine("a", cards=1), machine("b", cards=1))
    cluster.create(*(halves := [half(f"half-{index}") for index in range(3)]))
    cluster.wait_decided(halves)

    assert rebalance(*APPLYING)[0] == 0
    assert sorted(operator.seen) == [("a", HALVES), ("b", HALVES)]
    assert operator.most_at_once == 1

    cluster.delete(*halves)
    cluster.refuse(pod("whole", 1))
    status, report = rebalance(*APPLYING)
    assert (status, steps(report)) == (0, [])
    assert {each["reason"] for each in report["passedOver"]} == {"changed_recently"}

    assert rebalance(*APPLYING, "--cooldown", "0")[0] == 0
    assert [value for _, value in operator.seen[2:]] == [WHOLE]
    assert cluster.placements()["whole"]


@pytest.mark.parametrize("failure", ["intact", "empty"])
def test_a_failed_change_is_undone_and_the_node_left_alone(cluster, one_change, rebalance, failure):
    one_change.failures = [failure]
    one_change.delays[NOTICE] = 1  # For so long, `failed` stands beside the old label.

    status, report = rebalance(*APPLYING)

    assert status == 3
    texts = " ".join(each["text"] for each in report["steps"])
    assert "the MIG manager reports a failure" in texts and "not recovered" not in texts
    assert one_change.seen == [("a", HALVES), ("a", WHOLE)]
    node = cluster.api.get("/api/v1/nodes/a")
    assert node["metadata"]["labels"][MIG_STATE] == "success"
    assert node["status"]["allocatable"][GPU] == "2" and not is_held(cluster, "a")
    assert steps(rebalance(*APPLYING, "--cooldown", "0")[1]) == []


def test_if_the_old_layout_fails_too_doctor_says_how_to_retry(
    cluster, control_plane, one_change, rebalance
):
    one_change.failures = ["empty", "intact"]

    status, report = rebalance(*APPLYING)

    assert status == 3 and "not recovered" in report["steps"][-1]["text"]
    assert one_change.seen == [("a", HALVES), ("a", WHOLE)]
    findings = Diagnosis("--kubeconfig", control_plane.admin_kubeconfig).findings
    (fix,) = (each["fix"] for each in findings if each["code"] == "mig_failed")
    assert "kubectl delete pod -n gpu-operator -l app=nvidia-mig-manager --field-selector" in fix
    assert "label again" not in fix


def test_a_manager_that_hangs_gets_the_old_label_once(cluster, one_change, rebalance):
    one_change.stops_before = APPLY

    status, report = rebalance(*APPLYING, "--timeout", "2s")

    assert (status, steps(report).count("restored")) == (3, 1)
    assert "did not advertise the new devices within 2 s" in json.dumps(report["steps"])
    assert metadata_of(cluster, "a")["labels"][MIG_CONFIG] == WHOLE
    report = rebalance(*APPLYING, "--cooldown", "0")[1]
    assert steps(report) == [] and not is_held(cluster, "a")


def test_a_key_that_the_plugin_ignores_is_removed_again(cluster, operate, rebalance):
    operator = operate(machine("a"))
    operator.stops_before = NOTICE
    cluster.refuse(pod("notebook", 1, accept="time-sliced"))

    status, report = rebalance(*APPLYING, "--timeout", "1s")

    assert (status, steps(report).count("restored")) == (3, 1)
    assert KEY not in metadata_of(cluster, "a")["labels"]


@pytest.mark.parametrize(
    "step, number",
    [(NOTICE, signal.SIGKILL), (APPLY, signal.SIGTERM), (CAPACITY, signal.SIGKILL)],
)
def test_the_next_run_takes_up_a_change(cluster, one_change, start_run, step, number):
    one_change.stops_before = step
    first = start_run()
    one_change.wait_before(step)
    first.signal(number)
    first.wait()
    kill(cluster, first)

    second = start_run()
    wait_for_text(second, "Taking up the change of a")
    wait_until(lambda: is_held(cluster, "a"), "a hold")
    one_change.stops_before = None

    assert second.wait() == 0
    assert cluster.wait_bound([half("waiting")]) == ["a"]
    assert one_change.seen == [("a", HALVES)] and not is_held(cluster, "a")


def test_a_run_killed_before_its_label_arrived_delays_nothing(cluster, one_change, start_run):
    one_change.stops_before = NOTICE
    first = start_run()
    one_change.wait_before(NOTICE)
    kill(cluster, first)
    cluster.api.patch("/api/v1/nodes/a", {"metadata": {"labels": {MIG_CONFIG: WHOLE}}})

    second = start_run()
    wait_for_text(second, f"Set {MIG_CONFIG}={HALVES}")
    one_change.stops_before = None

    assert second.wait() == 0
    assert cluster.placements() == {"waiting": "a"}


def test_the_next_run_finishes_an_undoing(cluster, one_change, start_run, rebalance):
    one_change.failures, one_change.stops_before = ["empty"], CAPACITY
    first = start_run()
    wait_for_text(first, f"back to {WHOLE}")
    kill(cluster, first)
    one_change.stops_before = None

    status, report = rebalance(*APPLYING)

    assert (status, steps(report)[0]) == (3, "resumed")
    assert one_change.seen == [("a", HALVES), ("a", WHOLE)]
    assert cluster.api.get("/api/v1/nodes/a")["status"]["allocatable"][GPU] == "2"


def test_no_undoing_takes_the_device_of_a_pod_that_came_meanwhile(
    cluster, one_change, start_run, rebalance
):
    one_change.failures, one_change.stops_before = ["empty"], APPLY
    one_change.pods_open_devices = False
    first = start_run("--hold", "5s")
    one_change.wait_before(APPLY)
    first.signal(signal.SIGTERM)
    first.wait()
    one_change.stops_before = None
    assert cluster.wait_bound([half("waiting")]) == ["a"]  # On the card that did change.

    status, report = rebalance(*APPLYING, "--timeout", "1s")

    assert status == 3 and "pods now use its devices" in report["steps"][-1]["text"]
    assert metadata_of(cluster, "a")["labels"][MIG_CONFIG] == HALVES


def test_a_pod_that_arrives_during_the_change_is_kept_off(cluster, one_change, start_run):
    one_change.stops_before = NOTICE
    process = start_run()
    one_change.wait_before(NOTICE)

    assert "slicewise" in cluster.refuse(pod("newcomer", 1))
    one_change.stops_before = None

    assert process.wait() == 0
    assert cluster.placements() == {"waiting": "a", "newcomer": None}


def test_a_pod_that_ignores_the_hold_keeps_its_device(cluster, one_change, start_run):
    one_change.stops_before = NOTICE
    process = start_run()
    one_change.wait_before(NOTICE)

    cluster.create(pod("bound-by-hand", 1, node="a"))
    one_change.stops_before = None

    assert process.wait() == 3
    assert one_change.seen == [("a", HALVES), ("a", WHOLE)]
    assert metadata_of(cluster, "a")["labels"][MIG_STATE] == "success"


def manager_pod(node, reboots, config_map="default-mig-parted-config"):
    labels = {"app": "nvidia-mig-manager"}
    manifest = pod(f"manager-{node}", namespace="gpu-operator", node=node, labels=labels)
    manifest["spec"]["containers"][0]["env"] = [{"name": "WITH_REBOOT", "value": reboots}]
    manifest["spec"]["volumes"] = [{"name": "mig-parted-config", "configMap": {"name": config_map}}]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "manager", "uid": "1"}
    manifest["metadata"]["ownerReferences"] = [{**owner, "controller": True}]
    return manifest


def planned(rebalance):
    report = rebalance("--reconfigure", "pool=mig")[1]
    nodes = [node for plan in report["plans"] for node in plan["nodes"]]
    return {node["node"]: node["label"]["value"] for node in nodes}, report["passedOver"]


def test_no_node_changes_that_could_reboot_under_other_work(cluster, rebalance):
    machines = [machine(name, cards=1) for name in ("reboots", "unknown", "safe", "idle")]
    machines.append(machine("mig-stays-on", "all-2g.20gb", cards=1))
    cluster.create(layouts_map(), *(each.node() for each in machines))
    cluster.create(manager_pod("safe", "false"))
    cluster.create(*(manager_pod(name, "true") for name in ("reboots", "idle", "mig-stays-on")))
    cluster.create(*(pod(f"on-{m.name}", node=m.name) for m in machines if m.name != "idle"))
    cluster.create(*(half(f"half-{index}") for index in range(10)))

    changes, passed_over = planned(rebalance)

    assert set(changes) == {"safe", "idle", "mig-stays-on"}
    at_risk = {each["node"] for each in passed_over if each["reason"] == "may_reboot"}
    assert at_risk == {"reboots", "unknown"}


def test_the_layouts_are_those_that_the_nodes_manager_mounts(cluster, rebalance):
    theirs = layouts_map({"halves": STOCK_LAYOUTS[HALVES]}, "theirs")
    cluster.create(layouts_map(), theirs, machine("a").node(), manager_pod("a", "false", "theirs"))
    cluster.create(half("waiting"))

    assert planned(rebalance)[0] == {"a": "halves"}
