"""On random clusters, the nodes that `explain` says fit are those that kube-scheduler offers.

FIT_SEEDS=9,10,11 tries other clusters. A failure names a folder, in which it can be repeated with
`slicewise explain NAMESPACE/POD --snapshot cluster.json --snapshot POD.json`.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest

from harness import ApiError, Cluster, Scheduler, refusal_of
from harness.api import object_path
from harness.random_cluster import RandomCluster
from harness.random_constraints import NODE_NAMES
from harness.recording_extender import RecordingExtender
from harness.reports import fitting_nodes, key_of, report_on, verdicts, write_dump

SEEDS = [int(seed) for seed in os.getenv("FIT_SEEDS", "1,2,3,4,5,6,7,8").split(",")]
WAITING_PODS = 125
AT_ONCE = 2

DUMPED = {
    "Namespace": "namespaces",
    "Node": "nodes",
    "Pod": "pods",
    "PersistentVolume": "persistentvolumes",
    "PersistentVolumeClaim": "persistentvolumeclaims",
}
REJECTIONS = [
    "were unschedulable",
    "untolerated taint",
    "didn't match Pod's node affinity/selector",
    "didn't have free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient ephemeral-storage",
    "Insufficient hugepages-2Mi",
    "Insufficient rdma/hca",
    "Insufficient nvidia.com/gpu",
    "didn't match PersistentVolume's node affinity",
    "didn't match pod topology spread constraints,",
    "didn't match pod topology spread constraints (missing required label)",
    "didn't match pod affinity rules",
    "didn't match pod anti-affinity rules",
    "didn't satisfy existing pods anti-affinity rules",
]


@dataclass
class Attempt:
    """What kube-scheduler made of one pod."""

    pod: dict
    offered: set
    message: str


@dataclass
class Run:
    dump: Path  # Without the pods that merely wait: reading them each time would take a third more.
    attempts: list


def create_pod(api, pod):
    """Return its UID. The API server takes neither a status nor a deletion with a new pod."""
    uid = api.create(pod)["metadata"]["uid"]
    if pod["status"] != {"phase": "Pending"}:
        api.patch(f"{object_path(pod)}/status", {"status": pod["status"]})
    if "deletionTimestamp" in pod["metadata"]:
        api.request("DELETE", object_path(pod), {"gracePeriodSeconds": 3600})
    return uid


def create_storage(api, manifest, uids):
    for owner in manifest["metadata"].get("ownerReferences", []):
        owner["uid"] = uids[owner["name"]]
    api.create(manifest)
    # No controller is there to release the finalizer, or to set the phase.
    api.patch(object_path(manifest), {"metadata": {"finalizers": None}})
    api.patch(f"{object_path(manifest)}/status", {"status": manifest["status"]})


@contextmanager
def created(cluster, generated):
    api, storage = cluster.api, generated.volumes + generated.claims
    pods = generated.bound + generated.nominated + generated.waiting
    cluster.reset()
    for namespace in generated.namespaces:
        with suppress(ApiError):  # An earlier seed has made it.
            api.create(namespace)
    try:
        cluster.create(*generated.classes, *generated.nodes)
        uids = {pod["metadata"]["name"]: create_pod(api, pod) for pod in pods}
        for manifest in storage:
            create_storage(api, manifest, uids)
        yield
    finally:
        for manifest in storage + generated.classes:
            with suppress(ApiError):
                cluster.delete(manifest)


def as_kubectl_prints(kind, item):
    metadata = {key: value for key, value in item["metadata"].items() if key != "managedFields"}
    return {**item, "apiVersion": "v1", "kind": kind, "metadata": metadata}


def objects_in(api):
    for kind, resource in DUMPED.items():
        for item in api.get(f"/api/v1/{resource}")["items"]:
            yield as_kubectl_prints(kind, item)


def merely_waits(manifest):
    return manifest["metadata"]["name"].startswith("waiting-") and manifest["kind"] == "Pod"


def nominations(pods):
    return {key_of(pod): pod["status"].get("nominatedNodeName") for pod in pods}


def schedule(plane, directory, generated):
    """The scheduler starts last, so that it knows every object before its first attempt."""
    cluster, pending = Cluster(plane.api), generated.nominated + generated.waiting
    with created(cluster, generated), RecordingExtender() as extender:
        scheduler = Scheduler(directory, plane, qps=5000)
        extender.attach(scheduler)
        with scheduler:
            refused = cluster.wait_for(pending, refusal_of)
        objects = [each for each in objects_in(plane.api) if not merely_waits(each)]
    assert nominations(refused) == nominations(pending), "the cluster did not stay still"
    attempts = [Attempt(pod, extender.offers[key_of(pod)], refusal_of(pod)) for pod in refused]
    return Run(write_dump(directory / "cluster.json", objects), attempts)


@pytest.fixture(scope="module")
def run_of(control_plane, tmp_path_factory):
    @cache
    def run(seed):
        directory = tmp_path_factory.mktemp(f"fit-{seed}-")
        return schedule(control_plane, directory, RandomCluster(seed, WAITING_PODS))

    return run


def explain(run, pod):
    path = run.dump.with_name(f"{pod['metadata']['name']}.json")
    write_dump(path, [as_kubectl_prints("Pod", pod)])
    return report_on(run.dump, "explain", key_of(pod), "--snapshot", path)


def mismatches(run, attempt):
    explanation = explain(run, attempt.pod)
    ours, fitting = verdicts(explanation), fitting_nodes(explanation)
    assert (sorted(ours), len(fitting)) == (NODE_NAMES, explanation["fittingNodes"])
    return [
        f"{key_of(attempt.pod)} on {node}: explain says {ours[node]}; kube-scheduler "
        + ("offered it" if node in attempt.offered else f"did not offer it: {attempt.message}")
        for node in sorted(fitting ^ attempt.offered)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_nodes_that_fit_are_those_that_kube_scheduler_offers(run_of, seed):
    run = run_of(seed)

    with ThreadPoolExecutor(AT_ONCE) as threads:
        wrong = [lines for lines in threads.map(partial(mismatches, run), run.attempts) if lines]

    if wrong:
        heading = f"seed {seed}: {len(wrong)} of {len(run.attempts)} pods differ: {run.dump.parent}"
        pytest.fail("\n".join([heading, *sum(wrong, [])[:20]]), pytrace=False)


@pytest.mark.skipif("FIT_SEEDS" in os.environ, reason="it is about the usual seeds")
def test_the_clusters_try_every_rule_and_give_varied_outcomes(run_of):
    attempts = [attempt for seed in SEEDS for attempt in run_of(seed).attempts]
    sizes = Counter(len(attempt.offered) for attempt in attempts)
    rejected = {text: sum(text in each.message for each in attempts) for text in REJECTIONS}

    assert len(attempts) >= 1000
    assert 0.1 < sizes[0] / len(attempts) < 0.45
    assert all(sizes[size] >= 10 for size in range(1, 8)), sizes
    assert min(rejected.values()) >= 20, rejected
