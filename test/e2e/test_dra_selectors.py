"""For random claims, the nodes that `explain` says fit are those that kube-scheduler offers.

DRA_SEEDS=9,10,11 tries other clusters. A failure names a folder, in which it can be repeated with
`slicewise explain default/POD --snapshot cluster.json --snapshot POD.json`.
"""

import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest

from harness import Cluster, Scheduler, dra, node_of, refusal_of
from harness.api import object_path
from harness.random_claims import NOT_EVALUATED, RandomClaims
from harness.recording_extender import RecordingExtender
from harness.reports import fitting_nodes, key_of, report_on, verdicts, write_dump

SEEDS = [int(seed) for seed in os.getenv("DRA_SEEDS", "1,2,3").split(",")]
NODES = 7
EARLIER_PODS = 12
WAITING_PODS = 150
AT_ONCE = 2

RESOURCES = f"/apis/{dra.API_VERSION}"
CLAIMS = f"{RESOURCES}/namespaces/default/resourceclaims"


@dataclass
class Outcome:
    """What kube-scheduler and `explain` made of one pod."""

    name: str
    claims: str  # Their specs, as JSON.
    offered: set
    explanation: dict

    @property
    def is_unknown(self):
        return any("selector" in each for each in self.explanation["notEvaluated"])


@dataclass
class Run:
    directory: Path
    taken: int
    outcomes: list


def listed(api, path):
    listing = api.get(path)
    kind = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
    return [{**item, **kind} for item in listing["items"]]


@contextmanager
def emptied(cluster):
    cluster.reset()
    try:
        yield
    finally:
        cluster.reset()
        for claim in listed(cluster.api, CLAIMS):
            if claim["metadata"].get("finalizers"):  # No controller is there to release it.
                cluster.api.patch(object_path(claim), {"metadata": {"finalizers": None}})
        for path in (CLAIMS, f"{RESOURCES}/resourceslices", f"{RESOURCES}/deviceclasses"):
            cluster.api.delete(path)


def take_devices(cluster, scheduler, pods):
    """Leave running those that kube-scheduler finds a device for."""
    cluster.create(*pods)
    with scheduler:
        decided = cluster.wait_decided(pods)
    cluster.delete(*(pod for pod, state in zip(pods, decided) if not node_of(state)))


def record_offers(cluster, scheduler, pods):
    cluster.create(*pods)
    with RecordingExtender() as extender:
        extender.attach(scheduler)
        with scheduler:
            tried = cluster.wait_for(pods, lambda pod: pod["status"].get("conditions"))
    assert [pod["status"] for pod in tried if not refusal_of(pod)] == []
    return extender.offers


def explain(dump, claims, offers, pod):
    """Each pod has a file of its own with its claims, which keeps the shared dump small."""
    name = pod["metadata"]["name"]
    own = [claims[each["resourceClaimName"]] for each in pod["spec"]["resourceClaims"]]
    path = write_dump(dump.with_name(f"{name}.json"), [pod, *own])
    explanation = report_on(dump, "explain", key_of(pod), "--snapshot", path)
    specs = json.dumps([claim["spec"] for claim in own])
    return Outcome(name, specs, offers[key_of(pod)], explanation)


def compare(plane, directory, seed):
    api, cluster, generated = plane.api, Cluster(plane.api), RandomClaims(seed, NODES)
    earlier = [generated.small_pod(f"earlier-{n}") for n in range(EARLIER_PODS)]
    waiting = [generated.pod(f"waiting-{n}") for n in range(WAITING_PODS)]
    with emptied(cluster):
        cluster.create(*generated.classes, *generated.nodes, *generated.slices)
        cluster.create(*generated.claims)
        take_devices(cluster, Scheduler(directory, plane, qps=5000), earlier)
        offers = record_offers(cluster, Scheduler(directory, plane, qps=5000), waiting)
        pods = listed(api, "/api/v1/pods")
        claims = {claim["metadata"]["name"]: claim for claim in listed(api, CLAIMS)}
        paths = ["/api/v1/nodes", f"{RESOURCES}/resourceslices", f"{RESOURCES}/deviceclasses"]
        objects = [item for path in paths for item in listed(api, path)]
    taken = [claim for claim in claims.values() if "allocation" in claim["status"]]
    dump = write_dump(directory / "cluster.json", [*objects, *taken, *filter(node_of, pods)])
    refused = [pod for pod in pods if not node_of(pod)]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        outcomes = list(threads.map(partial(explain, dump, claims, offers), refused))
    return Run(directory, len(taken), outcomes)


@pytest.fixture(scope="module")
def run_of(control_plane, tmp_path_factory):
    return cache(lambda seed: compare(control_plane, tmp_path_factory.mktemp(f"dra-{seed}-"), seed))


def mismatches(outcome):
    """An unknown selector may let more nodes fit, but never fewer."""
    ours, fitting = verdicts(outcome.explanation), fitting_nodes(outcome.explanation)
    assert (len(ours), len(fitting)) == (NODES, outcome.explanation["fittingNodes"])
    wrong = outcome.offered - fitting if outcome.is_unknown else outcome.offered ^ fitting
    return [
        f"{outcome.name} on {node}: explain says {ours[node]}; kube-scheduler "
        + ("offered it" if node in outcome.offered else "did not offer it")
        for node in sorted(wrong)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_nodes_that_fit_are_those_that_kube_scheduler_offers(run_of, seed):
    run = run_of(seed)

    wrong = [lines for lines in map(mismatches, run.outcomes) if lines]

    assert len(run.outcomes) == WAITING_PODS
    if wrong:
        heading = f"seed {seed}: {len(wrong)} of {WAITING_PODS} pods differ: {run.directory}"
        pytest.fail("\n".join([heading, *sum(wrong, [])[:20]]), pytrace=False)


def test_few_selectors_are_unknown(run_of):
    outcomes = [outcome for seed in SEEDS for outcome in run_of(seed).outcomes]
    unknown = [outcome for outcome in outcomes if outcome.is_unknown]

    assert [each.name for each in unknown if NOT_EVALUATED not in each.claims] == []
    assert 0 < len(unknown) < 0.05 * len(outcomes)


def test_the_claims_try_every_form_and_give_varied_outcomes(run_of):
    outcomes = [outcome for seed in SEEDS for outcome in run_of(seed).outcomes]
    sizes = Counter(len(outcome.offered) for outcome in outcomes)
    fit_on_some = [each.claims for each in outcomes if 0 < len(each.offered) < NODES]

    assert sum(run_of(seed).taken for seed in SEEDS) >= len(SEEDS) * EARLIER_PODS / 2
    assert sizes[0] < 0.5 * len(outcomes) and len(sizes) == NODES + 1, sizes
    assert sum(dra.CHANNEL_CLASS in claims for claims in fit_on_some) >= 10
    for form in ('"All"', "firstAvailable", "matchAttribute", "matches(", "quantity(", "semver("):
        assert sum(form in claims for claims in fit_on_some) >= 10, form
