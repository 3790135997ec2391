"""Small clusters on which a command with a fit of its own would go wrong."""

import pytest

from harness import Slicewise, pod, whole_node
from harness.nodes import tainted
from harness.pods import tolerating, with_rdma
from harness.random_constraints import HOSTNAME, REQUIRED
from harness.reports import fitting_nodes, report_on, write_dump


@pytest.fixture
def dump_of(tmp_path):
    return lambda *objects: write_dump(tmp_path / "cluster.json", objects)


@pytest.fixture(params=["command", "server"])
def explain(request, tmp_path):
    def by_command(dump, name):
        return report_on(dump, "explain", f"default/{name}")

    def by_server(dump, name):
        with Slicewise(tmp_path, "--snapshot", dump) as slicewise:
            return slicewise.get(f"/api/explain?pod=default/{name}").json()

    return by_command if request.param == "command" else by_server


def running(name, gpus, node, **options):
    return {**pod(name, gpus, node=node, workload=name, **options), "status": {"phase": "Running"}}


def names(pods):
    return [each["name"] for each in pods]


def changes(explanation):
    suggestions = explanation["suggestions"]
    return [(change["kind"], change["key"]) for each in suggestions for change in each["changes"]]


@pytest.mark.parametrize("shunned, served", [("another", ["big"]), ("x", [])])
def test_advise_moves_no_pod_against_required_anti_affinity(dump_of, shunned, served):
    """Either small pod could join the other, unless the guard shuns x."""
    term = {"labelSelector": {"matchLabels": {"app": shunned}}, "topologyKey": HOSTNAME}
    dump = dump_of(
        whole_node("a", 2),
        whole_node("b", 2),
        running("x", 1, "a", labels={"app": "x"}),
        running("guard", 1, "b", spec={"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}),
        pod("big", 2),
    )

    proposals = report_on(dump, "advise")["proposals"]

    assert [name for each in proposals for name in names(each["serves"])] == served


@pytest.mark.parametrize("priority, fits", [(1000, True), (0, False), (-1, False)])
def test_a_pod_takes_the_room_of_a_nominated_pod_that_it_outranks(dump_of, priority, fits):
    status = {"phase": "Pending", "nominatedNodeName": "a"}
    nominated = {**pod("nominated", 1, spec={"priority": 0}), "status": status}
    dump = dump_of(whole_node("a", 1), nominated, pod("new", 1, spec={"priority": priority}))

    assert report_on(dump, "explain", "default/new")["fittingNodes"] == fits
    assert ("new" in names(report_on(dump, "advise")["fitAlready"])) == fits


def test_a_pod_without_gpus_can_be_the_one_to_wait_for(dump_of, explain):
    dump = dump_of(whole_node("a", 1, cpu=32), pod("hog", node="a", cpu=31), pod("new", 1, cpu=4))

    assert ("finish", "default/hog") in changes(explain(dump, "new"))


@pytest.mark.parametrize("pod_limit, stranded", [(2, 0), (1, 7)])
def test_the_cards_of_a_node_at_its_pod_limit_are_stranded(dump_of, pod_limit, stranded):
    node = whole_node("a", 8, resources={"pods": pod_limit})

    summary = report_on(dump_of(node, running("x", 1, "a"), pod("new", 1)), "status")["summary"]

    assert (summary["free"], summary["stranded"]["total"]) == (7, stranded)


@pytest.mark.parametrize("adapters, fits", [(1, True), (0, False)])
def test_every_command_counts_an_extended_resource_that_is_no_gpu(dump_of, adapters, fits):
    node = whole_node("a", 1, resources={"rdma/hca": adapters} if adapters else None)
    dump = dump_of(node, with_rdma(pod("new", 1)))

    policies = report_on(dump, "simulate")["policies"]

    assert report_on(dump, "explain", "default/new")["fittingNodes"] == fits
    assert names(report_on(dump, "advise")["fitAlready"]) == ["new"] * fits
    assert {policy["refused"]["mean"] for policy in policies} == {0 if fits else 100}


def test_tolerations_past_4ki_still_count(dump_of, explain):
    unused = [{"key": f"example.com/{index:050}", "operator": "Exists"} for index in range(100)]
    dump = dump_of(
        tainted(whole_node("a", 1)),
        tainted(whole_node("b", 2)),
        tolerating(pod("small", 1, spec={"tolerations": list(unused)})),
        tolerating(pod("large", 3, spec={"tolerations": list(unused)})),
    )

    small, large = explain(dump, "small"), explain(dump, "large")

    assert "tolerate" not in [kind for kind, _ in changes(small) + changes(large)]
    assert fitting_nodes(small) == {"a", "b"}
    assert changes(large)
