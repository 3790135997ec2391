"""Random changes to a small cluster, in which every pod always fits."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable

from .api import Json, object_path
from .cluster import Cluster, node_of
from .nodes import cpu_node, mig_mixed_node, time_sliced_node, whole_node
from .pods import pod


class Churn:
    """Keeps `population` pods, on nodes that could hold as many of any one kind."""

    def __init__(self, cluster: Cluster, population: int, seed: int | None = None) -> None:
        self.changes = 0
        self._cluster = cluster
        self._population = population
        self._random = random.Random(seed)
        self._serials = itertools.count()
        self._pods: list[Json] = []
        self._nodes = [cpu_node("cpu")]
        for index in range(population // 8 + 2):
            self._nodes += [
                whole_node(f"whole-{index}", 8),
                time_sliced_node(f"shared-{index}", cards=2, replicas=4),
                mig_mixed_node(f"mig-{index}", 2, {"1g.10gb": 14}),
            ]

    @property
    def node_names(self) -> list[str]:
        return [node["metadata"]["name"] for node in self._nodes]

    def create_nodes(self) -> None:
        self._cluster.create(*self._nodes)

    def run(self, steps: int) -> None:
        """Make so many changes at random."""
        self.fill()
        changes: list[Callable[[], None]] = [self.replace_pod, self.finish_pod]
        changes += [self.recreate_pod, self.recreate_node]
        for change in self._random.choices(changes, weights=[12, 3, 3, 1], k=steps):
            change()

    def run_each(self) -> None:
        """Make one change of every kind, to the oldest pods."""
        self.recreate_node()
        self.replace_pod(0)
        self.recreate_pod(0)
        self.finish_pod(0)

    def fill(self) -> None:
        while len(self._pods) < self._population:
            self._add_pod(f"pod-{next(self._serials)}")

    def replace_pod(self, index: int | None = None) -> None:
        self._cluster.delete(self._pods.pop(self._choose(index)))
        self.fill()

    def finish_pod(self, index: int | None = None) -> None:
        chosen = self._pods[self._choose(index)]
        if node_of(self._cluster.get(chosen)):
            phase = self._random.choice(["Succeeded", "Failed"])
            self._cluster.api.patch(f"{object_path(chosen)}/status", {"status": {"phase": phase}})
            self.changes += 1

    def recreate_pod(self, index: int | None = None) -> None:
        """Put a different pod in the place of one, under the same name."""
        old = self._pods.pop(self._choose(index))
        self._cluster.delete(old)
        self._add_pod(old["metadata"]["name"])

    def recreate_node(self) -> None:
        """Delete a node, and create it with another size. Its pods stay bound to the name."""
        node = self._random.choice(self._nodes)
        node["status"]["allocatable"]["cpu"] = str(64 + next(self._serials) % 64)
        self._cluster.delete(node)
        self._cluster.create(node)
        self.changes += 1

    def _choose(self, index: int | None) -> int:
        return self._random.randrange(len(self._pods)) if index is None else index

    def _add_pod(self, name: str) -> None:
        # Owners and labels are never used twice, so that any table of them would have to grow.
        owner = f"set-{next(self._serials) // 8}"
        cpu = f"{self._random.randrange(100, 900)}m"
        kinds: list[Json] = [
            {"gpus": 0},
            {"gpus": 1},
            {"gpus": 1, "accept": "whole"},
            {"gpus": 1, "accept": "time-sliced", "gpu_memory": "1Gi"},
            {"gpus": 1, "resource": "nvidia.com/mig-1g.10gb"},
        ]
        kind = self._random.choice(kinds)
        self._pods.append(pod(name, cpu=cpu, workload=owner, labels={"app": owner}, **kind))
        self._cluster.create(self._pods[-1])
        self.changes += 1
