"""`slicewise top`, against a real Prometheus with three hours of history."""

from dataclasses import replace

import pytest

from common.dumps import save
from common.measured import by_name, report_of, running_pod
from harness import mig_single_node, run_slicewise, time_sliced_node, whole_node
from harness.dcgm import HOUR, MINUTE, STYLES, Gpu, history
from harness.monitoring import Prometheus

GIB = 2**30
BLANK = 9223372036854775794
WHOLE_PODS = ["idle", "train", "stuck", "woke", "young", "gappy", "blank"]


def objects():
    """Made at need, since the pods' ages run from now."""
    return [
        whole_node("h100", 8),
        whole_node("dark", 1),
        time_sliced_node("t4", 1, 4),
        time_sliced_node("t4-asleep", 1, 4),
        time_sliced_node("t4-alone", 1, 4),
        time_sliced_node("t4-split", 1, 4),
        mig_single_node("mig", 7),
        *(running_pod(name, "h100") for name in WHOLE_PODS if name != "young"),
        running_pod("young", "h100", age=20 * MINUTE),
        running_pod("unseen", "dark", namespace="other"),
        *(running_pod(name, "t4") for name in ("labelled", "neighbour")),
        *(running_pod(name, "t4-asleep") for name in ("asleep-1", "asleep-2")),
        running_pod("alone", "t4-alone"),
        *(running_pod(name, "t4-split") for name in ("split-busy", "split-idle", "unmatched")),
        *(running_pod(name, "mig") for name in ("slice-busy", "slice-idle", "slice-unseen")),
    ]


def gpus_at(age):
    def h100(name, **figures):
        return replace(Gpu("h100", WHOLE_PODS.index(name), pod=name, total=81559), **figures)

    is_young = age < 20 * MINUTE
    split = Gpu("t4-split", engine=0.6)
    return [
        h100("idle", used=3072),
        h100("train", used=61440 if age == HOUR else 40960, util=100 if age % 120 else 60),
        h100("stuck", used=1024, util=90, engine=0),
        h100("woke", used=1024, util=50 if age == 30 * MINUTE else 0),
        h100("young", used=1024) if is_young else h100("young", pod="gone", used=70000),
        *([] if 10 * MINUTE < age < 40 * MINUTE else [h100("gappy", used=1024)]),
        h100("blank", used=BLANK if age == HOUR else 1024, util=10),
        Gpu("h100", 7, total=81559),
        Gpu("t4", used=14848, util=80, pod="labelled"),
        Gpu("t4-asleep", used=2048, pod="asleep-2"),
        Gpu("t4-alone", used=5120, util=20, pod="alone"),
        replace(split, used=7168, util=60),
        replace(split, used=6144, util=60, pod="split-busy").replica(0),
        replace(split, used=1024, pod="split-idle").replica(1),
        replace(split, pod="unmatched").replica(2),
        Gpu("mig", used=None, util=40, pod="slice-busy").instance(1),
        Gpu("mig", used=512, total=9984, pod="slice-idle").instance(2),
        Gpu("mig", used=512, total=9984, engine=None, pod="slice-unseen").instance(3),
    ]


def upgraded_just_now(age):
    """The exporter restarts with other names and labels, and the old series stay in range."""
    return STYLES["operator"] if age > 5 * MINUTE else replace(STYLES["4.9"], exporter_pod="new")


@pytest.fixture(scope="module", params=[*STYLES, "upgraded"])
def cluster(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("top")
    style = STYLES.get(request.param, upgraded_just_now)
    with Prometheus(folder, history=history(gpus_at, 3 * HOUR, style)) as prometheus:
        snapshot = save(folder, objects())
        yield snapshot, prometheus, report_of("top", snapshot, prometheus, "--since", "2h")


def top(cluster, *arguments):
    snapshot, prometheus, _ = cluster
    return run_slicewise("top", "--snapshot", snapshot, "--prometheus", prometheus.url, *arguments)


def test_a_pod_is_idle_only_if_every_signal_was_zero_for_a_sampled_hour(cluster):
    idle = {row["name"] for row in cluster[2]["pods"] if row["idle"]}
    assert idle == {"idle", "asleep-1", "asleep-2", "split-idle", "slice-idle"}


def test_a_pod_has_the_figures_of_its_own_time_on_its_device(cluster):
    pods = by_name(cluster[2]["pods"])
    assert pods["train"]["meanBusy"] == pytest.approx(0.8, abs=0.05)
    assert (pods["train"]["peakBusy"], pods["train"]["peakMemoryBytes"]) == (1, 60 * GIB)
    assert pods["stuck"]["meanBusy"] == pytest.approx(0.9)
    assert pods["young"]["peakMemoryBytes"] == GIB
    assert pods["blank"]["peakMemoryBytes"] == GIB
    assert pods["alone"]["peakMemoryBytes"] == 5 * GIB
    assert (pods["split-busy"]["meanBusy"], pods["split-busy"]["peakMemoryBytes"]) == (0.6, 6 * GIB)
    assert (pods["slice-busy"]["meanBusy"], pods["slice-busy"]["peakMemoryBytes"]) == (0.4, None)


def test_idle_time_runs_from_the_last_activity_or_the_start(cluster):
    seconds = {row["name"]: row["idleSeconds"] for row in cluster[2]["pods"]}
    assert seconds["idle"] == 2 * HOUR
    assert seconds["woke"] == pytest.approx(30 * MINUTE, abs=2 * MINUTE)
    assert seconds["young"] == pytest.approx(20 * MINUTE, abs=5 * MINUTE)
    assert seconds["train"] == 0


def test_no_pod_gets_the_figure_of_a_card_that_it_shares(cluster):
    pods = by_name(cluster[2]["pods"])
    for name in "labelled", "neighbour", "unmatched":
        figures = [pods[name][key] for key in ("attribution", "meanBusy", "peakMemoryBytes")]
        assert figures == ["shared", None, None]
    (card,) = by_name(cluster[2]["nodes"])["t4"]["devices"]
    assert (card["meanBusy"], card["memoryBytes"], card["overloaded"]) == (0.8, 14.5 * GIB, True)


def test_a_period_without_a_sample_is_no_idle_time(cluster):
    snapshot, prometheus, _ = cluster
    pods = by_name(report_of("top", snapshot, prometheus, "--since", "1s")["pods"])
    assert pods["train"]["idleSeconds"] is None


def test_absent_is_not_zero(cluster):
    pods = by_name(cluster[2]["pods"])
    assert pods["unseen"]["attribution"] == "no_data"
    assert pods["unseen"]["wastedCards"] is pods["slice-unseen"]["meanBusy"] is None
    assert "1 of 7 GPU nodes, namely dark" in cluster[2]["problem"]


def test_the_tables_put_the_most_wasteful_first(cluster):
    lines = top(cluster, "--since", "2h").stdout.splitlines()
    assert lines[0].split() == "NAMESPACE NAME NODE HOLDS BUSY PEAK MEMORY IDLE WASTE NOTE".split()
    assert lines[1].split() == "default idle h100 1 whole 0% 0% 3Gi 2h 1 idle".split()
    assert "cannot be split among its pods, so 5 have no figures" in lines[-2]
    assert top(cluster, "node/t4", "--no-headers").stdout.split() == (
        "t4 1 2 0.5 80% 80% 14.5Gi 0s 0 1 overloaded".split()
    )
    assert top(cluster, "ns", "-n", "other", "--no-headers").stdout.split() == (
        "other 1 1 - - - - -".split()
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "top needs --prometheus URL"),
        (["--since", "week"], 2, '--since: expected a duration such as 30m, 12h or 7d, found "w'),
        (["cards"], 2, 'expected pods, nodes or namespaces, found "cards"'),
        (["--prometheus", "localhost:9090"], 2, "begins with http://"),
        (["--prometheus", "http://me:hunter2@localhost"], 2, "without a user"),
        (["--prometheus-header", "hunter2"], 2, "expected a header such as"),
    ],
)
def test_bad_usage_names_the_cause_and_no_secret(tmp_path, arguments, status, message):
    done = run_slicewise("top", "--snapshot", save(tmp_path, objects()), *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr and "hunter2" not in done.stderr
