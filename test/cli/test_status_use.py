"""Measured use in `status`, on the page and in the metrics, against a real Prometheus."""

import json
import re

import pytest

from common.dumps import save
from common.measured import by_name, report_of, running_pod
from harness import mig_single_node, run_slicewise, time_sliced_node, wait_until, whole_node
from harness.dcgm import HOUR, MINUTE, Gpu, history
from harness.monitoring import Prometheus, wait_for_metric

GIB = 2**30


def objects():
    """Made at need, since the pods' ages run from now."""
    return [
        whole_node("h100", 4),
        whole_node("dark", 1),
        whole_node("spare", 1),
        time_sliced_node("t4", 1, 4),
        mig_single_node("mig", 7),
        *(running_pod(name, "h100") for name in ("asleep", "train")),
        running_pod("young", "h100", age=20 * MINUTE),
        running_pod("unseen", "dark"),
        *(running_pod(name, "t4") for name in ("labelled", "neighbour")),
        running_pod("slice", "mig"),
    ]


GPUS = [
    Gpu("h100", 0, used=3072, pod="asleep", total=81920),
    Gpu("h100", 1, used=40960, util=80, pod="train", total=81920),
    Gpu("h100", 2, pod="young", total=81920),
    Gpu("h100", 3, total=81920),
    Gpu("spare"),
    Gpu("t4", used=14848, util=70, pod="labelled"),
    Gpu("mig", used=None, util=40, pod="slice").instance(1),
]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    samples = history(lambda _age: GPUS, 2 * HOUR)
    with Prometheus(tmp_path_factory.mktemp("use"), history=samples) as started:
        yield started


@pytest.fixture
def dump(tmp_path):
    return save(tmp_path, objects())


def status(dump, url, *arguments):
    return run_slicewise("status", "--snapshot", dump, "--prometheus", url, *arguments)


def rows(done):
    return [re.split(r"  +", line) for line in done.stdout.splitlines()]


def test_each_pool_has_its_use_beside_its_allocation(dump, prometheus):
    done = status(dump, prometheus.url)

    assert {row[0]: row[8:10] for row in rows(done) if len(row) == 12} == {
        "NODE": ["BUSY", "GPU MEMORY"],
        "dark": ["?", "?"],
        "h100": ["0%-80%", "0-40Gi"],
        "mig": ["40%,?", "?"],
        "spare": ["0%", "0"],
        "t4": ["70%", "14.5Gi"],
    }
    assert "Devices held and idle: 1. Overloaded: 1." in done.stdout
    assert "1 of 5 GPU nodes, namely dark" in done.stderr


def test_a_node_lists_its_cards_and_no_pod_has_a_shared_cards_figure(dump, prometheus):
    whole, shared = (rows(status(dump, prometheus.url, node)) for node in ("h100", "t4"))

    assert ["h100", "0", "0%", "3Gi", "80Gi", "held and idle"] in whole
    assert ["h100", "3", "0%", "0", "80Gi", "-"] in whole
    assert {row[2]: row[-2:] for row in whole + shared if row[:2] == ["default", "<none>"]} == {
        "asleep": ["idle", "3Gi"],
        "train": ["80%", "40Gi"],
        "young": ["0%", "0"],
        "labelled": ["<shared>", "<shared>"],
        "neighbour": ["<shared>", "<shared>"],
    }


def test_json_has_null_for_what_is_not_known(dump, prometheus):
    report = report_of("status", dump, prometheus)
    nodes = by_name(report["nodes"])
    (shared,) = report_of("status", dump, prometheus, "t4")["nodes"]

    assert "namely dark" in report["measurements"]["problem"]
    assert (nodes["h100"]["heldIdle"], nodes["spare"]["heldIdle"]) == ([0], [])
    assert nodes["dark"]["measuredDevices"] == []
    assert nodes["mig"]["measuredDevices"][0]["peakMemoryBytes"] is None
    assert shared["measuredDevices"][0]["peakMemoryBytes"] == 14.5 * GIB
    assert [each["use"]["peakMemoryBytes"] for each in shared["tenants"]] == [None, None]


@pytest.mark.parametrize(
    "flags, nodes",
    [
        (["--idle"], ["h100"]),
        (["--overloaded"], ["t4"]),
        (["--idle", "--overloaded"], ["h100", "t4"]),
    ],
)
def test_the_filters_keep_the_nodes_with_such_a_device(dump, prometheus, flags, nodes):
    assert list(by_name(report_of("status", dump, prometheus, *flags)["nodes"])) == nodes


def test_without_figures_nothing_looks_idle(dump, prometheus):
    broken = f"{prometheus.url}/no-such-prefix"
    plain = run_slicewise("status", "--snapshot", dump)
    failed = status(dump, broken)
    measurements = json.loads(status(dump, broken, "-o", "json").stdout)["measurements"]

    assert "BUSY" not in plain.stdout
    assert "measure" not in run_slicewise("status", "--snapshot", dump, "-o", "json").stdout
    assert (failed.returncode, failed.stdout) == (0, plain.stdout)
    assert "cannot read Prometheus" in failed.stderr
    assert (measurements["failed"], measurements["idleDevices"]) == (True, None)
    for done in status(dump, broken, "--idle"), status(dump, "", "--overloaded"):
        assert (done.returncode, done.stdout) == (1, "")
        assert "need measurements" in done.stderr


def test_the_metrics_count_nodes_and_devices_unless_the_reading_fails(dump, prometheus, serve):
    names = "nodes_measured", "nodes_unmeasured", "devices_idle", "devices_overloaded"

    for prefix, up, expected in ("", 1, [4, 1, 1, 1]), ("/no-such-prefix", 0, [0, 5, None, None]):
        server = serve("--snapshot", dump, "--prometheus", prometheus.url + prefix)
        metrics = wait_for_metric(server, "prometheus_up", up)
        assert [metrics.get(name) for name in names] == expected


@pytest.mark.parametrize("is_saved", [False, True], ids=["served", "saved"])
def test_the_page_shows_use_and_filters_by_it(dump, prometheus, page, serve, tmp_path, is_saved):
    if is_saved:
        saved = tmp_path / "status.html"
        saved.write_text(status(dump, prometheus.url, "--html").stdout)
        page.open(saved.as_uri())
    else:
        server = serve("--snapshot", dump, "--prometheus", prometheus.url)
        wait_until(lambda: b"measurements" in server.get("/api/status").body, "a reading")
        page.open(server.url)

    assert "namely dark" in page.texts("#unmeasured")[0]
    assert page.texts("[data-node=dark] .use") == ["use not measured"]
    assert page.texts("[data-node=h100] .use") == ["20% busy, 43Gi of 320Gi"]
    assert page.texts("[data-node=mig] .meter") == ["", "?"]
    assert page.texts("[data-node=mig] .use")[0].endswith("on the 1 measured of 7")

    page.follow("#summary", "idle")
    page.expect("#map .tile > b", ["h100"])
    page.expect("#running td:last-child", ["idle, 3Gi at peak"])
    page.follow("#summary", "overloaded")
    page.expect("#map .tile > b", ["t4"])
    page.click("[data-node=t4]")
    page.wait_for("#detail", "not known: its card is shared")
    assert page.texts("#detail [data-key=use] td") == ["0", "70%", "14.5Gi of 15Gi", "overloaded"]

    page.search(" ")
    page.follow("#views", "As a table")
    page.wait_for("#table", "dark")
    page.follow("#table", "Busy")
    page.expect("#table td:nth-child(9)", ["70%", "40%", "20%", "0%", "?"])
    page.follow("#views", "As a map")
    page.wait_for("#map", "dark")
    assert page.errors() == page.too_wide() == []
