"""`slicewise status`, and the same report from the server."""

import json
import re

import pytest

from common.dumps import save
from common.status_cluster import SMALL_SLICE, mig_invalid_node, objects
from harness import cpu_node, pod, run_slicewise, time_sliced_node, whole_node
from harness.monitoring import scrape

GIB = 2**30


@pytest.fixture
def status(tmp_path):
    def run(*arguments, items=None):
        dump = save(tmp_path, items or objects())
        return run_slicewise("status", "--snapshot", dump, *arguments)

    return run


@pytest.fixture
def report(status):
    def run(*arguments, items=None):
        return json.loads(status("-o", "json", *arguments, items=items).stdout)

    return run


def names(items):
    return [item["name"] for item in items]


def rows(done):
    return [line.split() for line in done.stdout.splitlines()]


def test_stranded_cards_are_counted_by_cause(report):
    summary = report()["summary"]
    stranded = summary["stranded"]

    assert (summary["nodes"], summary["nodesWithoutGpus"], summary["cards"]) == (7, 1, 18)
    assert summary["used"] == pytest.approx(2 + 3 / 4 + 1 / 7, abs=0.001)
    assert summary["free"] == pytest.approx(18 - 1 - summary["used"], abs=0.001)
    # huge waits, and big could hold it if it were empty.
    assert stranded["scattered"] == 6
    assert (stranded["shortOfCpu"], stranded["shortOfMemory"], stranded["unhealthy"]) == (2, 2, 1)
    assert stranded["unwantedMigProfile"] == pytest.approx(4 / 7, abs=0.001)


def scattered_cluster():
    """47 cards are free on 7 of 20 nodes, and one-GPU pods hold the other 113."""
    used = [1] * 5 + [2] * 2 + [8] * 13
    items = [whole_node(f"n{index}", 8) for index in range(len(used))]
    for index, count in enumerate(used):
        items += [pod(f"p{index}-{each}", 1, node=f"n{index}") for each in range(count)]
    return items


def test_every_command_strands_the_cards_that_a_waiting_pod_cannot_use(serve, tmp_path):
    dump = save(tmp_path, [*scattered_cluster(), pod("large", 8)])
    printed, simulated = (
        json.loads(run_slicewise(command, "--snapshot", dump, "-o", "json").stdout)
        for command in ("status", "simulate")
    )
    metrics = scrape(serve("--snapshot", dump))

    assert printed["summary"]["free"] == printed["summary"]["stranded"]["total"] == 47
    assert simulated["asPlaced"]["strandedGPUs"] == 47
    assert metrics['gpus_stranded{mode="whole",cause="scattered"}'] == 47


@pytest.mark.parametrize("others", [
    [whole_node("full", 8), pod("large", 8, node="full")],
    [whole_node("empty", 8), pod("large", 8)],
], ids=["running", "with room"])
def test_other_pods_strand_cards_by_their_share_of_the_gpus(report, others):
    stranded = report(items=scattered_cluster() + others)["summary"]["stranded"]

    assert stranded["total"] == pytest.approx(47 * 8 / (113 + 8), abs=0.001)


def test_a_gated_pod_strands_nothing(report):
    gated = pod("large", 8, spec={"schedulingGates": [{"name": "example.com/quota"}]})

    assert report(items=[*scattered_cluster(), gated])["summary"]["stranded"]["total"] == 0


def test_the_first_table_gives_the_pods_that_fit_each_model(status, report):
    closed = {**whole_node("closed", 8), "spec": {"unschedulable": True}}
    small = whole_node("small", 2, labels={"nvidia.com/gpu.product": "Tesla-T4"})
    items = [*scattered_cluster(), closed, small]

    h100, t4 = rows(status(items=items))[2:4]

    assert " ".join(h100[1:]) == "47 47 of 47 21 of 23 7 of 11 0 of 5"
    assert " ".join(t4) == "Tesla-T4 2 2 of 2 1 of 1 - -"
    assert report(items=items)["models"][0]["fits"][3] == {"gpus": 8, "now": 0, "together": 5}


def test_use_is_given_by_namespace(status, report):
    items = objects()
    for name, hour in [("early", 9), ("late", 12)]:
        items.append(pod(name, 16, namespace="team"))
        items[-1]["metadata"]["creationTimestamp"] = f"2026-01-01T{hour:02}:00:00Z"

    default, team = report(items=items)["namespaces"]

    assert default["cardsByMode"] == {"whole": 2, "mig": 0.142857, "time-sliced": 0.5}
    assert (team["cards"], team["waitingPods"], team["longestWaitSeconds"]) == (0.25, 2, 3 * 3600)
    assert "team 0.25 2 3h 0.25 time-sliced".split() in rows(status(items=items))
    assert names(report("-n", "team")["namespaces"]) == ["team"]


@pytest.mark.parametrize("node, state, cause", [
    (mig_invalid_node("a"), "mig_invalid", "MIG"),
    (cpu_node("a", labels={"nvidia.com/gpu.count": "8"}), "no_capacity", "none is advertised"),
])
def test_a_node_whose_gpus_are_down_is_listed_with_the_cause(status, report, node, state, cause):
    (listed,) = report(items=[node])["nodes"]

    assert listed["state"] == state and cause in listed["fault"]
    for done in status(items=[node]), status("a", items=[node]), status(items=[node, *objects()]):
        assert re.search(rf"^a +{state} .*{cause}", done.stdout, re.MULTILINE)


def test_the_largest_pod_has_some_cpu(report):
    items = [whole_node("a", 8, cpu=4), pod("hog", cpu=4, node="a"), whole_node("b", 2)]

    assert [fit["node"] for fit in report(items=items)["largestFits"]] == ["b"]


def test_a_search_of_any_length_is_answered(serve, tmp_path):
    slicewise = serve("--snapshot", save(tmp_path, objects()))

    assert slicewise.get("/api/pods?search=" + "a" * 1024).json()["running"]["total"] == 0
    assert slicewise.get("/api/pods?search=" + "a" * 1025).status == 400


def test_pods_are_listed_from_an_offset(serve, tmp_path):
    slicewise = serve("--snapshot", save(tmp_path, objects()))

    def running(offset):
        return slicewise.get(f"/api/pods?offset={offset}").json()["running"]

    assert running(3) == {"total": 5, "pods": running(0)["pods"][3:]}
    assert running(2**31 - 1) == {"total": 5, "pods": []}
    assert {slicewise.get(f"/api/pods?offset={each}").status for each in ("-1", "x", "")} == {400}


def test_the_largest_pod_is_given_for_each_resource_and_mode(report):
    fits = {(fit["resource"], fit["mode"]): fit for fit in report()["largestFits"]}
    whole = fits["nvidia.com/gpu", "whole"]

    assert (whole["node"], whole["units"], whole["cpuMilli"]) == ("big", 6, 63000)
    assert whole["memoryBytes"] == 511 * GIB
    assert fits["nvidia.com/gpu", "time-sliced"]["units"] == 1
    assert fits[SMALL_SLICE, "mig"]["units"] == 2


def test_no_pod_fits_a_node_that_takes_none(report):
    down = {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}
    found = report(items=[
        {**whole_node("a", 8), "spec": {"unschedulable": True}},
        {**whole_node("b", 8), "spec": down},
        whole_node("c", 8, labels={"nvidia.com/mig.config.state": "pending"}),
        time_sliced_node("d", cards=1, replicas=4),
        pod("loner", 1, node="d", max_sharers=1),
    ])

    assert found["largestFits"] == []
    states = [node["state"] for node in found["nodes"]]
    assert states == ["cordoned", "not_ready", "mig_reconfiguring", "ready"]


def test_only_several_shared_devices_make_an_estimate(status, report):
    several, one = status("sliced"), status("mps")

    assert rows(several)[1][:8] == "sliced ready 2 nvidia.com/gpu time-sliced 3 5 ~1-2".split()
    assert "estimate" in several.stdout
    assert rows(one)[1][7] == "0" and "estimate" not in one.stdout
    assert report("sliced")["nodes"][0]["pools"][0]["perDeviceEstimated"]


def test_a_node_lists_its_pods_by_owner(status):
    assert [row[:3] for row in rows(status("sliced")) if "nvidia.com/gpu=1" in row] == [
        ["default", "ReplicaSet/web", "web-1"],
        ["default", "ReplicaSet/web", "web-2"],
        ["team", "<none>", "strict"],
    ]
    assert status("plain").stdout == "The node has no GPUs.\n"


def test_a_breach_is_named_and_sets_the_exit_code(status):
    done = status()

    assert done.returncode == 3
    assert re.search(r"team/strict +sliced +is on a GPU mode", done.stdout)
    assert status("-n", "default").returncode == 0


def test_the_oldest_waiting_pods_are_listed_and_all_are_counted(status, report):
    items = [whole_node("a", 1), pod("no-gpus")]
    for index in range(1200):
        items.append(pod(f"p{index}", 2))
        items[-1]["metadata"]["creationTimestamp"] = f"{3200 - index}-01-01T00:00:00Z"
    done = status(items=items)

    assert re.findall(r"default/p(\d+)", done.stdout) == [str(1199 - i) for i in range(20)]
    assert "and 1180 more" in done.stdout
    assert len(set(names(report(items=items)["waiting"]))) == 1200


@pytest.mark.parametrize("selector, expected", [
    ("pool=train", "big no-cpu"),
    ("pool, pool != train", "sliced"),
    ("pool in (serve, train),nvidia.com/gpu.count>2", "big"),
    ("pool notin (train),pool==serve", "sliced"),
    ("!pool,nvidia.com/gpu.count<2", "mig mps"),
    ("pool=", ""),
])
def test_a_selector_picks_nodes(report, selector, expected):
    assert names(report("-l", selector)["nodes"]) == expected.split()


@pytest.mark.parametrize("arguments, code, message", [
    (["absent"], 1, "no node is named absent"),
    (["-o", "yaml"], 2, "expected text or json"),
    (["--html", "-o", "json"], 2, "--html cannot be used"),
    (["big", "-l", "pool"], 2, "cannot be used with --selector"),
    (["-l", "a in (b"], 2, "column 8"),
    (["-l", "a=b,"], 2, "column 5"),
    (["-l", "a b"], 2, "column 3"),
    (["-l", "a>b"], 2, "column 4"),
])
def test_bad_arguments_are_named(status, arguments, code, message):
    done = status(*arguments)

    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


def test_the_order_of_a_dump_does_not_matter(status):
    assert status("-o", "json").stdout == status("-o", "json", items=objects()[::-1]).stdout


def test_a_cluster_without_gpus_says_so(status):
    assert status(items=[cpu_node("plain")]).stdout == "No GPU nodes found.\n"


def test_no_escape_reaches_the_terminal(status):
    evil = "x\x1b[2J"
    node = whole_node("a", 1, labels={"nvidia.com/gpu.product": evil})
    done = status("a", items=[node, pod(evil, 1, node="a", workload=evil)])

    assert done.stdout.count("[2J") == 3 and "\x1b" not in done.stdout


def test_free_cards_on_closed_nodes_are_told_apart(status):
    cordoned = {**whole_node("closed", 8), "spec": {"unschedulable": True}}
    text = status(items=[cordoned, whole_node("open", 2)]).stdout
    assert "10 free" in text and "The free cards include 8 on nodes that take no GPU pods" in text
    assert "The free cards include" not in status(items=[whole_node("open", 2)]).stdout


def test_a_node_may_be_named_as_kubectl_prints_it(report):
    assert names(report("node/sliced")["nodes"]) == ["sliced"]
