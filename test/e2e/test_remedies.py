"""Each remedy for a random waiting workload is carried out, and must start all its pods on devices
that they can use. SLICEWISE_REMEDY_SEEDS=40 runs more seeds."""

import copy
import json
import os
import random
from dataclasses import dataclass
from pathlib import Path

import pytest

from common.dumps import save
from common.suggestions import CHANGES_TO_CLUSTER, change_pod, nodes_like
from harness import Cluster, Json, Slicewise, node_of, pod, priority_class, run_slicewise
from harness.api import object_path
from harness.controllers import deployment, job, pods_of, remove, run
from harness.nodes import GPU, H100, T4, mig_mixed_node, tainted, time_sliced_node, whole_node
from harness.process import wait_until

SEEDS = range(int(os.environ.get("SLICEWISE_REMEDY_SEEDS", "5")))
HIGH = priority_class("high", 1000)
SHARES = {"tolerations": [{"key": "shared", "operator": "Exists"}]}
ON_H100 = {"nodeSelector": {f"{GPU}.product": H100.product}}
APART = {"labelSelector": {"matchLabels": {"app": "w"}}, "topologyKey": "kubernetes.io/hostname"}
ALONE = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}

# What a pod says, and the GiB that it really needs to itself.
NEEDS = [
    ({"spec": ON_H100}, 75),
    ({"spec": {**ON_H100, "affinity": ALONE}}, 75),
    ({"spec": ON_H100, "resource": "nvidia/gpu"}, 75),
    ({"accept": "whole"}, 14),
    ({"accept": "whole", "spec": {"nodeSelector": {"zone": "a"}}}, 14),
    ({"gpu_memory": "30Gi"}, 30),
    ({"gpu_memory": "3Gi", "accept": "whole", "spec": SHARES}, 3),
    ({"resource": "nvidia.com/mig-3g.40gb"}, 39),
]


@dataclass
class Case:
    nodes: list[Json]
    residents: list[Json]
    workload: Json
    pods: int
    gibibytes: int


def draw_node(draws: random.Random, name: str) -> Json:
    options = {"cpu": draws.choice([16, 64]), "labels": {"zone": draws.choice("ab")}}
    kind = draws.choice(["h100", "h100", "h100", "t4", "shared", "mig"])
    if kind == "shared":
        return tainted(time_sliced_node(name, 1, 4, **options), "shared")
    if kind == "mig":
        return mig_mixed_node(name, 2, {"3g.40gb": 2, "1g.10gb": 7}, **options)
    node = whole_node(name, draws.choice([2, 4, 8]), card=T4 if kind == "t4" else H100, **options)
    bar = draws.random()
    if bar < 0.2:
        node["spec"] = {"unschedulable": True}
    return tainted(node, "team") if bar > 0.8 else node


def draw_residents(draws: random.Random, node: Json) -> list[Json]:
    name, residents = node["metadata"]["name"], []
    for resource, amount in node["status"]["allocatable"].items():
        left = draws.randint(int(amount) // 2, int(amount)) if "nvidia" in resource else 0
        while left > 0:
            units = draws.randint(1, min(left, 2)) if "mig" not in resource else 1
            own = f"{name}-{len(residents)}"
            owner = own if draws.random() < 0.3 else None
            residents.append(pod(own, units, resource=resource, node=name, workload=owner))
            left -= units
    return residents


def draw_case(draws: random.Random, prefix: str) -> Case:
    nodes = [draw_node(draws, f"{prefix}{index}") for index in range(draws.randint(2, 4))]
    stated, gibibytes = copy.deepcopy(draws.choice(NEEDS))
    gpus = draws.choice([1, 2, 4]) if gibibytes in (14, 75) else 1
    priority = "high" if draws.random() < 0.25 else None
    template = pod("w", gpus, cpu=draws.choice([1, 1, 12]), priority=priority, **stated)
    pods = draws.randint(1, 5)
    workload = draws.choice([job, job, deployment])(template, pods)
    residents = [each for node in nodes for each in draw_residents(draws, node)]
    return Case(nodes, residents, workload, pods, gibibytes)


def explain(*arguments: object, stdin: str = "") -> Json:
    found: Json = json.loads(run_slicewise("explain", "-ojson", *arguments, stdin=stdin).stdout)
    return found["items"][0] if stdin else found


def draw_waiting_case(seed: int, folder: Path) -> tuple[Case, Json]:
    """The first of the seed's cases that has something to carry out."""
    draws = random.Random(seed)
    for _ in range(50):
        case = draw_case(draws, f"s{seed}n")
        dump = save(folder, [HIGH, *case.nodes, *case.residents])
        found = explain("--snapshot", dump, "-f-", stdin=json.dumps(case.workload))
        if found["fitsByPreempting"] or (found["suggestions"] and not found["preemptions"]):
            return case, found
    raise AssertionError("no case has a remedy")


def gibibytes_of(node: Json, running: Json) -> float:
    (resource,) = running["spec"]["containers"][0]["resources"]["limits"]
    labels = node["metadata"]["labels"]
    return int(labels[f"{resource}.memory"]) / int(labels[f"{resource}.replicas"]) / 1024


class Trial:
    """One case on the cluster, from the start."""

    def __init__(self, cluster: Cluster, slicewise: Slicewise, case: Case) -> None:
        self.cluster, self.slicewise, self.case = cluster, slicewise, copy.deepcopy(case)
        cluster.reset()
        self.await_slicewise([])
        cluster.create(HIGH, *case.nodes, *case.residents)
        self.await_slicewise(case.nodes)

    def await_slicewise(self, nodes: list[Json]) -> None:
        def has_seen() -> bool:
            return len(self.slicewise.get("/api/status").json()["nodes"]) == len(nodes)

        wait_until(has_seen, "slicewise to see the nodes")

    def change_cluster(self, change: Json) -> None:
        if change["kind"] == "finish":
            name = change["key"].removeprefix("default/")
            (resident,) = [each for each in self.case.residents if each["metadata"]["name"] == name]
            assert "ownerReferences" not in resident["metadata"], "a replica never finishes"
            self.cluster.delete(resident)
        elif change["kind"] == "uncordon":
            patch = {"spec": {"unschedulable": None}}
            self.cluster.api.patch(f"/api/v1/nodes/{change['node']}", patch)
        else:
            assert change["kind"] == "add_nodes"
            (model,) = [n for n in self.case.nodes if n["metadata"]["name"] == change["key"]]
            added = nodes_like(model, int(change["value"]))
            self.case.nodes += added
            self.cluster.create(*added)

    def carry_out(self, suggestion: Json) -> None:
        workload = self.case.workload
        kinds = {change["kind"] for change in suggestion["changes"]}
        edits = kinds - CHANGES_TO_CLUSTER
        recreates = "recreate" in kinds or (workload["kind"] == "Job" and edits)
        if recreates:
            remove(self.cluster, workload)
        # Pods finish first: once a node is open, a pod of higher priority would preempt them.
        for change in sorted(suggestion["changes"], key=lambda each: each["kind"] != "finish"):
            if change["kind"] in CHANGES_TO_CLUSTER:
                self.change_cluster(change)
            else:
                change_pod(workload["spec"]["template"], change)
        self.await_slicewise(self.case.nodes)
        if edits:
            workload["spec"]["template"]["metadata"]["labels"]["changed"] = "true"
        if recreates:
            self.cluster.create(workload)
        elif edits:
            self.cluster.api.request("PUT", object_path(workload), workload)

    def check_that_it_starts(self, remedy: str) -> None:
        is_changed = self.case.workload["spec"]["template"]["metadata"]["labels"].get("changed")

        def started() -> list[Json] | None:
            pods = pods_of(self.cluster, self.case.workload)
            are_new = all(each["metadata"]["labels"].get("changed") == is_changed for each in pods)
            is_whole = len(pods) == self.case.pods and all(map(node_of, pods))
            return pods if are_new and is_whole else None

        nodes = {node["metadata"]["name"]: node for node in self.case.nodes}
        for each in wait_until(started, f"all pods to start after: {remedy}"):
            assert gibibytes_of(nodes[node_of(each)], each) >= self.case.gibibytes, remedy
        print("CARRIED OUT:", remedy)
        remove(self.cluster, self.case.workload)


@pytest.mark.parametrize("seeds", [SEEDS[first:][:10] for first in SEEDS[::10]], ids=str)
def test_each_remedy_starts_the_whole_workload(
    cluster, control_plane, schedule_on, controllers, tmp_path, seeds
):
    slicewise = schedule_on()
    source = ("--kubeconfig", control_plane.reader_kubeconfig)

    for seed in seeds:
        case, foreseen = draw_waiting_case(seed, tmp_path)
        trial = Trial(cluster, slicewise, case)
        if foreseen["fitsByPreempting"]:
            cluster.create(case.workload)
            trial.check_that_it_starts(f"seed {seed}: preempting")
            continue
        assert None in run(cluster, case.workload), seed
        suggestions = explain(*source, f"{case.workload['kind']}/w")["suggestions"]
        assert suggestions, seed
        for index, suggestion in enumerate(suggestions):
            if index > 0:
                trial = Trial(cluster, slicewise, case)
                run(cluster, case.workload)
                again = explain(*source, f"{case.workload['kind']}/w")["suggestions"]
                suggestion = again[min(index, len(again) - 1)]
            trial.carry_out(suggestion)
            trial.check_that_it_starts(f"seed {seed}: {suggestion['text']}")
