"""On random clusters, the commands and the server's routes give the same answers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Slicewise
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
