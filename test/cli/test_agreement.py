"""On random clusters, the commands and the server's routes give the same answers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Slicewise
from harness.nodes import GPU
from harness.random_cluster import RandomCluster
from harness.reports import key_of, report_on, verdicts, write_dump

SEEDS = [1, 2, 3]
AT_ONCE = 2


def in_parallel(function, items):
    with ThreadPoolExecutor(AT_ONCE) as threads:
        return list(threads.map(function, items))


def answer(explanation):
    keys = ("summary", "fittingNodes", "suggestions", "notEvaluated")
    return {"verdicts": verdicts(explanation), **{key: explanation[key] for key in keys}}


def asks_for_gpus(pod):
    return GPU in pod["spec"]["containers"][0]["resources"]["limits"]


def assert_agreement(tmp_path, ask):
    """`ask` returns whether one waiting GPU pod fits: by `explain`, and by another command."""
    cases = {}
    for seed in SEEDS:
        cluster = RandomCluster(seed, waiting_pods=50)
        for pod in filter(asks_for_gpus, cluster.waiting):
            name = f"seed-{seed}-{pod['metadata']['name']}"
            cases[name] = cluster, pod, tmp_path / f"{name}.json"

    answers = dict(zip(cases, in_parallel(lambda case: ask(*case), cases.values())))

    assert {name: pair for name, pair in answers.items() if pair[0] != pair[1]} == {}
    assert {fits for fits, _ in answers.values()} == {True, False}


def fits(pod, dump, *flags):
    return report_on(dump, "explain", key_of(pod), *flags)["fittingNodes"] > 0


@pytest.fixture(scope="module", params=SEEDS)
def served(request, tmp_path_factory):
    """Yield a cluster's pending pods, its dump, and a server on that."""
    directory = tmp_path_factory.mktemp("served")
    cluster = RandomCluster(request.param, waiting_pods=25)
    pending = cluster.nominated + cluster.waiting
    dump = write_dump(directory / "cluster.json", cluster.objects(*pending))
    with Slicewise(directory, "--snapshot", dump) as slicewise:
        yield pending, dump, slicewise


def test_explain_and_its_route_give_the_same_verdicts_and_remedies(served):
    pending, dump, slicewise = served
    keys = [key_of(pod) for pod in pending]

    printed = in_parallel(lambda key: answer(report_on(dump, "explain", key)), keys)

    for key, expected in zip(keys, printed):
        assert answer(slicewise.get(f"/api/explain?pod={key}").json()) == expected, key
    assert any(each["suggestions"] for each in printed)


def test_status_and_its_route_give_the_same_report(served):
    _, dump, slicewise = served

    printed = report_on(dump, "status")

    assert slicewise.get("/api/status").json() == printed
    assert printed["waiting"]


def test_advise_says_that_a_pod_fits_already_if_explain_does(tmp_path):
    """Each pod has a dump of its own, since advise lets waiting pods take each other's room."""

    def ask(cluster, pod, path):
        dump = write_dump(path, cluster.objects(*cluster.nominated, pod))
        fitting = [each["name"] for each in report_on(dump, "advise")["fitAlready"]]
        return fits(pod, dump), pod["metadata"]["name"] in fitting

    assert_agreement(tmp_path, ask)


def test_simulate_places_a_pod_if_explain_says_that_it_fits(tmp_path):
    """No pod is nominated, since simulate leaves out priority and preemption."""
    flags = ["--keep-pods", "--seeds", "1", "--policy", "stock,tuned,best-fit,fgd,slicewise"]

    def ask(cluster, pod, path):
        dump = write_dump(path, cluster.objects())
        workload = write_dump(path.with_suffix(".pod.json"), [pod])
        policies = report_on(dump, "simulate", "--workload", workload, *flags)["policies"]
        refused = {policy["refused"]["mean"] for policy in policies}
        assert refused in ({0}, {100}), f"the policies differ on {workload}"
        return fits(pod, dump, "--snapshot", workload), refused == {0}

    assert_agreement(tmp_path, ask)
