"""The placement benchmark, at its smallest."""

import subprocess
import sys
from dataclasses import replace

import pytest

from bench.placement.real import RealScheduler
from bench.placement.report import report, shifting_report
from bench.placement.results import Results
from bench.placement.scenarios import SCENARIOS
from bench.placement.shifting import RECONFIGURED, Shift
from bench.placement.sizing import HAND_PICKED, PLAIN, SIZING_SCENARIOS
from bench.placement.trace import generate
from bench.placement.workload import Job, Workload
from harness import ROOT, clean_environment, find_programs, slicewise_binary, whole_node


def bench(tmp_path, *options):
    command = [sys.executable, "-m", "bench.placement", "--cache", tmp_path, *options]
    env = clean_environment(
        tmp_path, {"PYTHONPATH": str(ROOT / "test"), "SLICEWISE": str(slicewise_binary())}
    )
    env["SLICEWISE_CONTROL_PLANE"] = str(find_programs())
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)


def table(output, title):
    """Return the rows under a heading, as lists of cells."""
    lines = output.split(f"### {title}")[1].split("\n\n")[1].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def test_a_marked_working_day_leaves_room_that_stock_does_not(tmp_path):
    options = "--scenarios working-day-marked --policies stock,slicewise --day-seeds 1"
    done = bench(tmp_path, *options.split())
    assert done.returncode == 0, done.stderr
    stock, ours = zip(*(row[1:] for row in table(done.stdout, "Working days, seed 1")))
    assert float(stock[0]) >= 3 and ours == ("0.00",) * 4
    assert table(done.stdout, "Pods bound to the node")[0][-1] == "100.0%"
    by_seed = {(row[0], row[1]): row[2] for row in table(done.stdout, "Working days by seed")}
    assert by_seed["working-day-marked: 8-GPU pods left waiting", "slicewise"] == "0 / 0"


def test_a_working_day_through_dra_harms_no_pod(tmp_path):
    options = "--scenarios working-day-dra --policies slicewise --day-seeds 1"
    done = bench(tmp_path, *options.split())
    assert done.returncode == 0, done.stderr
    assert [row[1] for row in table(done.stdout, "Working days, seed 1")][1:] == ["0.00"] * 3


def test_a_real_run_through_dra_gives_out_each_card_once():
    jobs = [Job(1000, 1024, gpus) for gpus in (2, 4, 0, 2, 1)]
    workload = Workload([whole_node("only", 4)], jobs, through_dra=True)
    figures = RealScheduler(config=None, burst=1).run(workload, "stock", warm_up=0)
    assert figures["refused"] == 100 * (4 + 1) / 9


def test_a_real_run_keeps_the_order_of_events_and_drops_refused_pods():
    jobs = [
        Job(1000, 1024, 4, arrival=0, end=20),
        Job(1000, 1024, 2, arrival=1, end=99),  # Refused before the warm-up ends.
        Job(1000, 1024, 1, arrival=10, end=99),  # Refused. Left waiting, it would block the next.
        Job(1000, 1024, 4, arrival=21, end=99),
    ]
    workload = Workload([whole_node("only", 4)], jobs)
    figures = RealScheduler(config=None, burst=4).run(workload, "tuned", warm_up=5)
    assert figures["refused"] == 100 * 1 / 5


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_workload_depends_on_its_seed_alone(name):
    first, again, other = (SCENARIOS[name].workload(generate(), seed) for seed in (1, 1, 2))
    assert first == again != other


def test_hand_picking_changes_only_the_names():
    ways = (SIZING_SCENARIOS["sizing-mixed"].asking(way) for way in (PLAIN, HAND_PICKED))
    plain, picked = (way.workload(generate(), 1) for way in ways)
    assert plain.nodes == picked.nodes
    assert plain.jobs == [replace(job, resource=PLAIN) for job in picked.jobs] != picked.jobs


def test_right_sizing_gains_only_where_slices_have_names_of_their_own(tmp_path):
    done = bench(tmp_path, "--scenarios", "sizing-mixed,sizing-single", "--seeds", "1001")
    assert done.returncode == 0, done.stderr
    gains = {(row[0], row[1]): row[4].split("%")[0] for row in table(done.stdout, "Right-sizing")}
    assert float(gains["sizing-mixed", PLAIN]) > 0 >= float(gains["sizing-single", PLAIN])


def test_the_waiting_scenarios_read_their_trace(tmp_path):
    """Each of the 14 nodes keeps one small job, so only a move lets the large one in early."""
    rows = ["0,600,7", "0,7200,1"] * 14 + ["600,60,8", "600,60,16"]
    (tmp_path / "cluster02.csv").write_text("\n".join(["submission_time,duration,num_gpu", *rows]))
    options = "--scenarios waiting-cluster02 --policies tuned,slicewise --seeds 1".split()
    assert "need --itp" in bench(tmp_path, *options).stderr
    done = bench(tmp_path, *options, "--itp", tmp_path)
    assert done.returncode == 0, done.stderr
    assert {row[1]: row[2] for row in table(done.stdout, "Waiting")} == {
        "tuned": "110.00",
        "slicewise": "110.00",
        "slicewise, movable: true": "5.00",
        "slicewise, movable: 2h": "5.00",
    }


def test_shifting_demand_leaves_slices_waiting_where_no_card_is_sliced():
    shift = Shift(peak_minutes=2, last_minutes=1, sliced_cards=(0, 4))

    unsliced, halved, changing = outcomes = RealScheduler(None, 1).run_shift(shift, 1)

    slices = sum("mig" in job.resource for job in shift.arrivals(1))
    assert unsliced.never_started >= slices > 0
    assert (changing.layout, changing.harmed, halved.changes) == (RECONFIGURED, 0, 0)
    assert shifting_report(outcomes, 1).count("(the best fixed)") == 1


def test_the_report_shows_gaps_that_cancel_out_over_the_seeds():
    simulated, real = Results(), Results()
    for seed, (predicted, observed) in enumerate([(10, 10), (10, 23), (23, 11)]):
        simulated.add("small-fill", "slicewise", seed, {"refused": predicted})
        figures = {"refused": observed, "scored": 10, "followed": 9}
        real.add("small-fill", "slicewise", seed, figures)
    output = report("a test", simulated, real)
    assert table(output, "Simulator against real")[0][-2:] == ["1 of 3", "+13.00"]
    assert table(output, "Pods bound to the node") == [["small-fill", "30", "3", "90.0%"]]


def test_a_bad_trace_is_named_with_its_line(tmp_path):
    nodes = tmp_path / "openb_node_list_all_node.csv"
    nodes.write_text("sn,cpu_milli,memory_mib,gpu,model\na,1000,1024,many,T4\n")
    done = bench(tmp_path, "--trace", tmp_path)
    assert done.returncode == 1
    assert f"{nodes}:2: " in done.stderr
