"""`slicewise simulate`, as a user runs it."""

import json
import os
import pty
import statistics
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from common.simulation import POLICIES, TWO_NODES, means, output_of, report_of
from harness import (
    PATIENCE,
    cpu_node,
    mig_mixed_node,
    mig_single_node,
    pod,
    run_slicewise,
    slicewise_binary,
    time_sliced_node,
    whole_node,
)
from harness.admission import annotated, sized
from harness.nodes import tainted

SMALL_THEN_LARGE = [pod("small-1", 1, cpu=4), pod("small-2", 1, cpu=4), pod("large", 8)]


@pytest.fixture
def inputs(tmp_path):
    """Write a snapshot and maybe a workload, and return the command that reads them."""

    def write(objects, workload=None):
        snapshot = tmp_path / "cluster.json"
        snapshot.write_text(json.dumps({"kind": "List", "items": objects}))
        if workload is None:
            return ["simulate", "--snapshot", snapshot]
        (tmp_path / "pods.yaml").write_text(yaml.safe_dump_all(workload))
        return ["simulate", "--snapshot", snapshot, "--workload", tmp_path / "pods.yaml"]

    return write


def timed(manifest, **times):
    annotations = {f"slicewise/{name}-time": value for name, value in times.items()}
    return {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}


def controller(kind, template, **spec):
    del template["metadata"]["name"], template["metadata"]["uid"]
    return {"kind": kind, "metadata": {"name": "app"}, "spec": {"template": template, **spec}}


def test_the_table_shows_each_policy_and_a_gain(inputs):
    text = output_of(*inputs(TWO_NODES, SMALL_THEN_LARGE), "--policy", "stock,slicewise")

    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert rows["stock"] == ["80.00%", "2.0", "1.0", "14.0", "0.0", "-", "0.0", "0.0"]
    assert "would serve more GPU demand than stock: 0.00% not served against 80.00%" in text
    assert "\033" not in text


def test_three_policies_are_shown_unless_more_are_asked_for(inputs):
    report = json.loads(output_of(*inputs(TWO_NODES, SMALL_THEN_LARGE), "-o", "json"))

    assert list(means(report)) == ["stock", "tuned", "slicewise"]


CARD_AND_SLICES = [whole_node("whole", 1), mig_mixed_node("mig", 1, {"2g.20gb": 3})]
AS_ASKED, RIGHT_SIZED = "slicewise:as-asked", "slicewise:right-sized"


@pytest.mark.parametrize(
    "opts_in, settings, served",
    [
        (True, {}, 4),
        (False, {}, 1),
        (False, {"podRules": [{"defaults": {"rightSize": True}}]}, 4),
        (True, {"admission": {"rightSize": False}}, 1),
    ],
)
def test_only_slicewise_right_sizes_the_pods_that_opt_in(
    inputs, tmp_path, opts_in, settings, served
):
    pods = [(sized if opts_in else pod)(f"p{i}", 1, gpu_memory="16Gi") for i in range(5)]
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"apiVersion": "slicewise/v1", **settings}))

    report = report_of(*inputs(CARD_AND_SLICES, pods), "--config", config)

    assert means(report, "podsServed") == {**dict.fromkeys(POLICIES, 1), "slicewise": served}
    assert report["capacityGPUs"] == served


def test_a_right_sized_pod_gives_its_slice_back(inputs):
    pods = [sized(f"p{i}", gpu_memory="16Gi") for i in range(8)]
    for index, manifest in enumerate(pods):
        annotated(annotated(manifest, "arrival-time", str(index)), "end-time", str(index + 2))

    report = report_of(*inputs(CARD_AND_SLICES, pods), "--policy", "slicewise")

    assert means(report, "podsRenamed") == means(report, "podsServed") == {"slicewise": 8}


def test_the_flag_compares_right_sizing_all_with_none(inputs):
    pods = [
        sized("opted-in", gpu_memory="16Gi"),
        pod("silent", 1, gpu_memory="16Gi"),
        annotated(pod("opted-out", 1, gpu_memory="16Gi"), "right-size", "false"),
        pod("size-unknown", 1),
    ]

    report = report_of(*inputs(CARD_AND_SLICES, pods), "--right-size", "--policy", "slicewise")

    assert means(report, "podsServed") == {AS_ASKED: 1, RIGHT_SIZED: 3}
    assert means(report, "podsRenamed") == {AS_ASKED: 0, RIGHT_SIZED: 2}
    assert "serve 3.0 GPU pods against 1.0: +200.0%" in report["verdict"]


def test_the_flag_says_what_pods_lack(inputs):
    text = output_of(*inputs(CARD_AND_SLICES, [pod("p", 1)]), "--right-size")

    assert "would change no request" in text and "slicewise/gpu-memory" in text


def test_a_pod_on_too_small_a_device_is_not_served(inputs):
    report = report_of(*inputs([mig_single_node("a", 7)], [pod("p", 1, gpu_memory="16Gi")]))

    assert (means(report)["stock"], means(report, "podsServed")["stock"]) == (100, 0)


def test_the_header_tells_cards_from_units(inputs):
    text = output_of(*inputs([whole_node("a", 2), time_sliced_node("b", 1, 5)], [pod("p", 1)]))

    assert "2 nodes with 3 cards, emptied; room for 7 GPU units\nUnits: " in text
    assert "Units:" not in output_of(*inputs(TWO_NODES, SMALL_THEN_LARGE))


def test_it_says_when_a_free_setting_does_as_well(inputs):
    text = output_of(*inputs(TWO_NODES, SMALL_THEN_LARGE))

    assert "slicewise would gain little here over tuned kube-scheduler" in text


def test_a_pod_on_a_mode_that_it_does_not_accept_is_not_served(inputs):
    training = [pod(f"train-{i}", 1, accept="whole") for i in range(4)]
    command = inputs([whole_node("a", 1), time_sliced_node("b", 1, 3)], training)

    report = report_of(*command)

    assert means(report)["stock"] == means(report)["slicewise"] == 75
    assert "stock would put 3.0 pods on devices that they cannot use" in report["verdict"]
    assert "gain little" in report_of(*command, "--pin-modes")["verdict"]


def test_it_says_when_slicewise_serves_less_and_why(inputs):
    command = inputs([whole_node("a", 2)], [pod("fine", 1), pod("misspelt", 1, accept="hole")])

    verdict = report_of(*command)["verdict"]

    assert "serve LESS GPU demand than stock: 50.00% not served against 0.00%" in verdict
    assert "1.0 pods would wait beside free GPUs" in verdict


def test_a_cluster_with_room_to_spare_is_also_tried_at_full_load(inputs):
    command = inputs([*TWO_NODES, pod("one", 1, node="a"), pod("two", 2, node="b")])

    report = report_of(*command)

    assert set(means(report).values()) == {0}
    assert report["atFullLoad"]["policies"] == report_of(*command, "--load", "100")["policies"]
    assert "until they ask for every GPU" in output_of(*command)


@pytest.mark.parametrize(
    "owner, flags, refused",
    [("DaemonSet", [], 100), ("Node", [], 100), ("Job", [], 0), ("Job", ["--keep-pods"], 100)],
)
def test_which_pods_stay_on_their_nodes(inputs, owner, flags, refused):
    hog = pod("hog", cpu=64, node="a", workload="hog")
    hog["metadata"]["ownerReferences"][0]["kind"] = owner

    report = report_of(*inputs([whole_node("a", 1), hog], [pod("new", 1)]), *flags)

    assert means(report) == dict.fromkeys(POLICIES, refused)


def test_selectors_affinity_taints_and_cordons_are_honoured(inputs):
    tainted = {**whole_node("t", 8), "spec": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}
    cordoned = {**whole_node("c", 8), "spec": {"unschedulable": True}}
    term = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    pods = [
        pod("selects", 1, spec={"nodeSelector": {"zone": "x"}}),
        pod("requires", 1, spec={"affinity": {"nodeAffinity": required}}),
        pod("too-large-for-a", 4),
        pod("tolerates", 4, spec={"tolerations": [{"key": "k", "operator": "Exists"}]}),
    ]

    report = report_of(*inputs([whole_node("a", 1), tainted, cordoned], pods))

    assert means(report) == dict.fromkeys(POLICIES, 60)


@pytest.mark.parametrize("label, refused", [("cloud.google.com/gke-nodepool", 0), ("pool", 100)])
def test_a_workload_gets_a_managed_clusters_toleration(inputs, label, refused):
    command = inputs([tainted(whole_node("n", 1, labels={label: "a"}))], [pod("p", 1)])

    assert set(means(report_of(*command)).values()) == {refused}


def test_a_workload_gets_a_limit_ranges_defaults(inputs):
    spec = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "5"}}]}
    limit_range = {"kind": "LimitRange", "metadata": {"name": "team"}, "spec": spec}
    pods = [pod(name, 1) for name in "ab"]
    for each in pods:
        del each["spec"]["containers"][0]["resources"]["requests"]

    report = report_of(*inputs([whole_node("n", 2, cpu=8), limit_range], pods))

    assert set(means(report).values()) == {50}


def test_a_workload_that_is_passed_over_is_named(inputs):
    spark = {"apiVersion": "spark.example.com/v1", "kind": "Spark", "metadata": {"name": "s"}}

    done = run_slicewise(*inputs(TWO_NODES, [spark, pod("p", 1)]))

    assert done.returncode == 0 and "pods.yaml:1: this Spark is passed over" in done.stderr


def test_it_lists_what_it_ignored(inputs):
    pods = [pod(f"p{i}", 1, prefer={"zone": "x"}) for i in range(2)]
    command = inputs(TWO_NODES, [*pods, {"kind": "Service", "metadata": {"name": "s"}}])

    assert report_of(*command)["ignored"] == [
        {"what": "preferences, in best-fit and fgd", "pods": 2},
        {"what": "objects without pods to place", "objects": 1},
    ]
    assert "preferences, in best-fit and fgd (2 pods)" in output_of(*command, "--policy", "all")


def test_slicewise_is_not_another_scheduler(inputs):
    pods = [pod(name, 1, spec={"schedulerName": name}) for name in ("slicewise", "volcano")]

    ignored = report_of(*inputs(TWO_NODES, pods))["ignored"]

    assert ignored == [{"what": "the rules of another scheduler", "pods": 1}]


@pytest.mark.parametrize(
    "kind, spec, pods",
    [
        ("Deployment", {"replicas": 3}, 3),
        ("StatefulSet", {}, 1),
        ("Job", {"parallelism": 5, "completions": 2}, 2),
    ],
)
def test_a_controller_stands_for_its_pods(inputs, kind, spec, pods):
    manifest = controller(kind, pod("", 2, accept="mig"), **spec)

    report = report_of(*inputs(TWO_NODES, [manifest]))

    assert report["workload"] == {"pods": pods, "gpus": 2 * pods}
    assert means(report, "wrongMode")["stock"] == pods


def test_pods_arrive_and_end_at_their_times(inputs):
    pods = [
        timed(pod("last", 8), arrival="20.5"),
        timed(pod("first", 6), arrival=1, end=20.5),
        pod("with-the-first", 6),
    ]
    command = inputs([whole_node("a", 8)], pods)

    assert means(report_of(*command)) == dict.fromkeys(POLICIES, 30)
    assert means(report_of(*command, "--warm-up", "2")) == dict.fromkeys(POLICIES, 0)


@pytest.mark.parametrize("flags", [["--load", "120"], ["--churn"]])
def test_each_seed_gives_one_result_whatever_else_runs(inputs, flags):
    command = [*inputs(TWO_NODES, SMALL_THEN_LARGE), *flags]

    together = report_of(*command, "--seed", "7", "--seeds", "4")
    one_run = [*command, "--seeds", "1", "--policy", "stock"]
    alone = [means(report_of(*one_run, "--seed", str(seed)))["stock"] for seed in range(7, 11)]

    assert len(set(alone)) > 1
    spread = [statistics.mean(alone), statistics.stdev(alone), min(alone), max(alone)]
    assert list(together["policies"][0]["refused"].values()) == pytest.approx(spread, abs=1e-3)
    reordered = [*inputs(TWO_NODES[::-1], SMALL_THEN_LARGE), *flags]
    assert report_of(*reordered, "--seed", "7", "--seeds", "4") == together


def test_a_sample_can_hide_the_only_node_that_suits(inputs):
    nodes = [*(time_sliced_node(f"a{i}", 1, 2) for i in range(100)), whole_node("z", 1)]
    command = [*inputs(nodes, [pod("train", 1, accept="whole")]), "--policy", "slicewise"]

    assert means(report_of(*command)) == {"slicewise": 0}
    assert means(report_of(*command, "--sample", "50")) == {"slicewise": 100}


def test_configs_are_compared_and_plotted(inputs, tmp_path):
    plain, strict = tmp_path / "plain.yaml", tmp_path / "<strict> & co.yaml"
    plain.write_text("apiVersion: slicewise/v1\n")
    strict.write_text("apiVersion: slicewise/v1\npodRules: [{defaults: {accept: mig}}]\n")
    plot = tmp_path / "plot.svg"
    flags = ["--config", plain, "--config", strict, "--policy", "tuned,slicewise", "--plot", plot]

    report = report_of(*inputs(TWO_NODES, SMALL_THEN_LARGE), *flags)

    assert means(report) == {"tuned": 0, f"slicewise:{plain}": 0, f"slicewise:{strict}": 100}
    svg = ElementTree.parse(plot)
    assert set(means(report)) <= {text.text for text in svg.findall(".//{*}text")}
    lines = [line.get("points").split() for line in svg.findall(".//{*}polyline")]
    assert [len(line) for line in lines] == [len(report["curve"])] * 3
    heights = [float(line[0].split(",")[1]) for line in lines]
    assert heights[2] < heights[0]


def test_several_workload_files_are_read_as_one(inputs, tmp_path):
    more = tmp_path / "more.json"
    more.write_text(json.dumps(pod("second", 2)))

    report = report_of(*inputs([whole_node("a", 4)], [pod("first", 1)]), "--workload", more)

    assert report["workload"]["gpus"] == 3


def test_seeds_that_share_no_card_do_not_dilute_the_crowding(inputs):
    nodes = [whole_node("a", 1), time_sliced_node("b", 1, 4)]
    command = [*inputs(nodes, [pod("p", 1, accept="whole")]), "--policy=stock", "--seeds=20"]

    (stock,) = report_of(*command)["policies"]

    assert 0 < stock["wrongMode"]["mean"] < 1  # Only some seeds chose the shared card.
    assert (stock["sharers"]["mean"], stock["sharers"]["min"]) == (1, 1)


def test_progress_shows_on_a_terminal_and_stays_out_of_the_output(inputs):
    command = [*inputs(TWO_NODES, SMALL_THEN_LARGE), "--seeds", "1"]
    screen, terminal = pty.openpty()
    try:
        done = subprocess.run(
            [slicewise_binary(), *command],
            stdout=subprocess.PIPE,
            stderr=terminal,
            text=True,
            timeout=PATIENCE,
        )
        os.close(terminal)
        assert b"simulating: seed 1 of 1, stock" in os.read(screen, 4096)
    finally:
        os.close(screen)
    assert done.stdout == output_of(*command)


@pytest.mark.parametrize(
    "manifest, message",
    [
        (timed(pod("p", 1), arrival="1,5"), "pods.yaml:1: slicewise/arrival-time: expected"),
        (timed(pod("p", 1), end="nan"), "pods.yaml:1: slicewise/end-time: expected"),
        (timed(pod("p", 1), arrival="5", end="4"), "is 4, before the pod arrives at 5"),
        (pod("p", 1, cpu="lots"), "pods.yaml:1: pod default/p"),
        (controller("Job", pod("", 1), parallelism=-1), "pods.yaml:1: spec.parallelism"),
        ({"kind": "Deployment", "metadata": {"name": "d"}}, "has no spec.template"),
        (pod("p"), "pods.yaml: no Pod, Deployment or other workload in it asks for a GPU"),
    ],
)
def test_a_bad_workload_is_an_error_that_names_the_place(inputs, manifest, message):
    done = run_slicewise(*inputs(TWO_NODES, [manifest]))

    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["--load", "0.9"], 2, "--load: expected a number from 1"),
        (["--seeds", "1.5"], 2, "--seeds: expected a whole number"),
        (["--right-size", "--policy", "stock"], 2, "needs slicewise in --policy"),
        (["--right-size", "--config", "a", "--config", "b"], 2, "at most one --config"),
        (["--policy", "stock,best"], 2, 'not "best"'),
        (["-o", "xml"], 2, "expected text or json"),
        (["--load", "90", "--warm-up", "1"], 2, "needs --churn"),
        (["--queue", "--load", "90"], 2, "waiting needs pods that end"),
        (["--queue", "--plot", "a.svg"], 2, "--plot draws refusals"),
        (["--rebalance", "--policy", "stock"], 2, "--rebalance needs slicewise"),
        (["--rebalance", "--keep-pods"], 2, "cannot be used with --keep-pods"),
        (["--warm-up", "1"], 1, "no pod arrives after the warm-up"),
        (["--load", "90"], 1, "no node has room"),
    ],
)
def test_bad_flags_are_explained(inputs, flags, status, message):
    done = run_slicewise(*inputs([cpu_node("a")], SMALL_THEN_LARGE), *flags)

    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_plot_that_cannot_be_saved_does_not_lose_the_table(inputs, tmp_path):
    plot = tmp_path / "missing" / "plot.svg"

    done = run_slicewise(*inputs(TWO_NODES, SMALL_THEN_LARGE), "--plot", plot)

    assert done.returncode == 1
    assert "tuned" in done.stdout
    assert f"cannot write {plot}: No such file" in done.stderr
