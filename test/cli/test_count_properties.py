"""What must hold of the counts on any cluster. COUNT_SEEDS=7,8,9 tries other clusters."""

import os
from collections import Counter
from random import Random

import pytest

from harness import Slicewise, mig_single_node, pod, whole_node
from harness.monitoring import scrape
from harness.nodes import GPU
from harness.random_cards import RandomCards
from harness.random_claims import RandomClaims
from harness.random_cluster import RandomCluster
from harness.reports import key_of, report_on, write_dump

SEEDS = [int(seed) for seed in os.getenv("COUNT_SEEDS", "1,2,3,4").split(",")]
STATES = ("used", "free", "unavailable")
ROOM = {"short_of_gpus", "short_of_cpu", "short_of_memory", "too_many_pods"}

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def near(amount):
    return pytest.approx(float(amount), abs=1e-4)


def assert_counts(report, expected):
    """`expected` has the cards, the used and the free of each node."""
    totals = [sum(column) for column in zip(*expected.values())]
    reported = {node["name"]: node for node in report["nodes"]}

    assert reported.keys() == expected.keys()
    for name, (cards, used, free) in {**expected, "summary": totals}.items():
        counts = reported.get(name, report["summary"])
        wanted = [cards, near(used), near(free), near(cards - used - free)]
        assert [counts[key] for key in ("cards", *STATES)] == wanted, name
        assert min(counts[state] for state in STATES) >= 0, name
        assert sum(counts["unavailableBy"].values()) == near(counts["unavailable"]), name
    for name, node in reported.items():
        for pool in node["pools"]:
            assert (pool["used"] or 0) + (pool["free"] or 0) <= pool["capacity"], name
        stranded = sum(pool["stranded"]["total"] for pool in node["pools"])
        assert stranded <= node["free"] + node["unavailableBy"].get("unhealthy", 0) + 1e-4, name


def test_every_kind_of_node_adds_up_in_status_and_the_metrics(seed, tmp_path):
    cluster = RandomCards(seed)
    dump = write_dump(tmp_path / "cluster.json", cluster.objects)

    report = report_on(dump, "status")
    with Slicewise(tmp_path, "--snapshot", dump) as slicewise:
        metrics = scrape(slicewise)

    assert_counts(report, {name: (a.cards, a.used, a.free) for name, a in cluster.accounts.items()})
    for state in STATES:
        series = [value for name, value in metrics.items() if name.startswith(f"gpus_{state}{{")]
        assert sum(series) == near(report["summary"][state]), state


def gpus_of(manifest):
    limits = manifest["spec"]["containers"][0]["resources"]["limits"]
    return int(limits.get(GPU, 0))


def test_nominated_pods_use_nothing_and_leave_less_free(seed, tmp_path):
    cluster = RandomCluster(seed, waiting_pods=10)
    used, kept = Counter(), Counter()
    for each in cluster.bound:
        used[each["spec"]["nodeName"]] += gpus_of(each) * (each["status"]["phase"] != "Succeeded")
    for each in cluster.nominated:
        kept[each["status"]["nominatedNodeName"]] += gpus_of(each)
    sizes = {n["metadata"]["name"]: int(n["status"]["capacity"].get(GPU, 0)) for n in cluster.nodes}
    dump = write_dump(tmp_path / "c.json", cluster.objects(*cluster.nominated, *cluster.waiting))

    expected = {
        n: (cards, used[n], max(cards - used[n] - kept[n], 0)) for n, cards in sizes.items()
    }
    assert_counts(report_on(dump, "status"), {n: each for n, each in expected.items() if each[0]})


def with_constraints(seed):
    cluster = RandomCluster(seed, waiting_pods=12)
    return cluster.objects(*cluster.nominated, *cluster.waiting), cluster.waiting


def with_claims(seed):
    """The bound pods' claims have yet to be allocated, so their devices are foreseen."""
    cluster = RandomClaims(seed, nodes=5)
    bound = [cluster.small_pod(f"bound-{index}") for index in range(10)]
    for each in bound:
        each["spec"]["nodeName"] = each["spec"]["nodeSelector"]["kubernetes.io/hostname"]
    waiting = [cluster.pod(f"waiting-{index}") for index in range(12)]
    objects = [*cluster.nodes, *cluster.slices, *cluster.classes, *cluster.claims]
    return [*objects, *bound, *waiting], waiting


def with_every_kind(seed):
    waiting = [pod(f"waiting-{gpus}", gpus, accept="whole") for gpus in (1, 2, 4)]
    return [*RandomCards(seed, nodes_of_each_kind=2).objects, *waiting], waiting


@pytest.mark.parametrize("generate", [with_constraints, with_claims, with_every_kind])
def test_the_order_of_a_dump_changes_nothing(seed, generate, tmp_path):
    objects, waiting = generate(seed)
    explains = [("explain", key_of(each)) for each in waiting[:3]]
    orders = {"reversed": objects[::-1], "shuffled": Random(seed).sample(objects, len(objects))}
    first = write_dump(tmp_path / "first.json", objects)
    others = [write_dump(tmp_path / f"{name}.json", order) for name, order in orders.items()]

    for command in [("status",), ("advise",), *explains]:
        expected = report_on(first, *command)
        for other in others:
            assert report_on(other, *command) == expected, (command, other.name)


def test_a_pod_that_lacks_room_strands_the_cards_of_each_node_that_could_hold_it(seed, tmp_path):
    """The MIG node has enough units, but of a kind that the pod refuses."""
    cluster, checked = RandomCluster(seed, waiting_pods=0), 0
    cluster.nodes += [whole_node("large", 8, cpu=16), whole_node("largest", 16, cpu=48)]
    cluster.bound += [pod("a", 1, node="large"), pod("b", 9, cpu=20, node="largest")]
    mig = mig_single_node("mig", 14)
    nodes = {node["metadata"]["name"]: node["status"]["allocatable"] for node in cluster.nodes}
    for gpus, cpu in [(8, 1), (8, 16), (4, 32), (1, 32), (2, 48)]:
        spec = {"tolerations": [{"operator": "Exists"}]}
        waiting = pod("waiting", gpus, cpu=cpu, accept="whole", spec=spec)
        dump = write_dump(tmp_path / "c.json", cluster.objects(mig, waiting))
        explanation = report_on(dump, "explain", key_of(waiting))
        if explanation["fittingNodes"] > 0:
            continue
        reported = {node["name"]: node for node in report_on(dump, "status")["nodes"]}
        for group in explanation["groups"]:
            for name in (each["node"] for each in group["nodes"] if each["node"] in nodes):
                could_hold = int(nodes[name].get(GPU, 0)) >= gpus and int(nodes[name]["cpu"]) >= cpu
                if could_hold and set(group["obstacles"]) & ROOM:
                    (pool,) = reported[name]["pools"]
                    assert pool["stranded"]["total"] == pool["free"], (name, gpus, cpu)
                    checked += pool["free"] > 0
    assert checked > 0
