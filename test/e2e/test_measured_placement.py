"""kube-scheduler places by a real Prometheus that scrapes the stand-in exporter.

The cluster is an ordinary one: tainted nodes, Deployments, and no annotation of ours.
"""

from collections import Counter

import pytest

from common.measured import MEASURED, UNMEASURED, write_config
from harness import time_sliced_node
from harness.controllers import deployment, run, scale
from harness.dcgm import STYLES, Exporter, Gpu
from harness.monitoring import Prometheus
from harness.nodes import Card, tainted
from ordinary import gpu_node, gpu_pod

GIB = 1024
L4 = Card("NVIDIA-L4", 22 * GIB)
QUERIES_A_READING = 5


def shared_node(name, replicas=4):
    return tainted(time_sliced_node(name, 1, replicas, card=L4))


def card(node, gibibytes, pod=None, **fields):
    return Gpu(node, used=gibibytes * GIB, pod=pod, total=L4.memory_mib, **fields)


class Measured:
    def __init__(self, exporter, prometheus, slicewise):
        self.exporter, self.prometheus, self.slicewise = exporter, prometheus, slicewise

    def show(self, *gpus):
        """Return once the server has read these series."""
        self.exporter.gpus = gpus
        wait = self.slicewise.process.wait_until
        for _ in range(2):  # The first scrape may have begun before the change.
            scrapes = self.exporter.scrapes
            wait(lambda: self.exporter.scrapes > scrapes, "a scrape")
        goal = self.prometheus.queries_answered() + 2 * QUERIES_A_READING + 1
        wait(lambda: self.prometheus.queries_answered() >= goal, "two readings")


@pytest.fixture
def measure(cluster, running, start_slicewise, start_scheduler, tmp_path):
    def start(nodes, gpus, style=STYLES["operator"]):
        cluster.create(*nodes)
        exporter = running(Exporter(gpus, style))
        prometheus = running(Prometheus(tmp_path, exporter.job()))
        slicewise = start_slicewise("--config", write_config(tmp_path, url=prometheus.url))
        start_scheduler(slicewise)
        slicewise.wait_for_log(MEASURED, nodes=len(nodes))
        return Measured(exporter, prometheus, slicewise)

    return start


@pytest.mark.parametrize("style", STYLES)
def test_pods_keep_off_a_full_card_until_no_other_is_left(cluster, controllers, measure, style):
    nodes = [shared_node("full"), shared_node("roomy")]
    tenants = [gpu_pod(f"small-{index}", node="roomy") for index in range(2)]
    cluster.create(gpu_pod("server", node="full"), *tenants)
    measure(nodes, [card("full", 21, "server"), card("roomy", 3, "small-1")], STYLES[style])

    web = deployment(gpu_pod("web"), 1)
    assert run(cluster, web) == ["roomy"]
    assert sorted(scale(cluster, web, 4)) == ["full", "full", "roomy", "roomy"]


def test_whole_cards_that_are_taken_or_faulty_come_last(cluster, controllers, measure):
    nodes = [gpu_node(name, 1, card=L4) for name in ("a-taken", "a-faulty", "a-sound")]
    idle = [card("a-taken", 9), card("a-faulty", 0), card("a-sound", 0, xid=31)]
    measured = measure(nodes, idle)
    measured.show(idle[0], card("a-faulty", 0, xid=79), idle[2])

    train = deployment(gpu_pod("train"), 1)
    assert run(cluster, train) == ["a-sound"]
    assert sorted(scale(cluster, train, 3)) == ["a-faulty", "a-sound", "a-taken"]


def test_a_burst_does_not_fill_the_card_that_looks_emptiest(cluster, controllers, measure):
    names = ["empty", "used-1", "used-2"]
    cluster.create(*(gpu_pod(f"on-{name}", node=name) for name in names[1:]))
    gpus = [card("empty", 0), *(card(name, 4, f"on-{name}") for name in names[1:])]
    measure([shared_node(name, 8) for name in names], gpus)
    placed = Counter(cluster.place_all([gpu_pod(f"burst-{index}") for index in range(7)]))
    assert placed == {"empty": 3, "used-1": 2, "used-2": 2}


def test_a_card_is_free_again_once_its_pod_has_left_and_counts_when_prometheus_has(
    cluster, controllers, measure
):
    """The card's series names the pod that stays, so only the watch tells whose the peak was."""
    server = gpu_pod("server", node="first")
    others = [gpu_pod(f"small-{index}", node="second") for index in range(3)]
    cluster.create(server, gpu_pod("stays", node="first"), *others)
    second = card("second", 6, "small-0")
    nodes = [shared_node("first", 8), shared_node("second", 8)]
    measured = measure(nodes, [card("first", 21, "stays"), second])

    def visit(name):
        node = cluster.place(gpu_pod(name))
        cluster.delete(gpu_pod(name))
        return node

    assert visit("while-full") == "second"
    cluster.delete(server)
    measured.show(card("first", 1, "stays"), second)
    assert visit("after-it-left") == "first"
    measured.show(card("first", 21, "stays"), second)
    assert visit("full-again") == "second"
    measured.prometheus.stop()
    measured.slicewise.wait_for_log(UNMEASURED)
    assert visit("counted") == "first"
