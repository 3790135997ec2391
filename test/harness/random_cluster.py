"""A seeded random cluster, as a dump would show it, with pods that wait under hard constraints.

Its GPUs are whole and no pod has an annotation of ours, so only Kubernetes' rules decide a fit.
"""

from __future__ import annotations

from collections.abc import Mapping
from random import Random

from . import random_constraints as rules
from .api import Json
from .nodes import GPU, cpu_node, whole_node
from .pods import pod, priority_class
from .random_constraints import Rule

_PRIORITIES = {"low": -10, "usual": 0, "high": 10}
_BOUND_PODS = 36
_NOMINATED_PODS = 5
_CLAIMS_PER_NAMESPACE = 3

# The chance of each rule, in the order in which they apply.
_WAITING: Mapping[Rule, float] = {
    rules.more_containers: 0.25,
    rules.overhead: 0.1,
    rules.ephemeral_storage: 0.12,
    rules.huge_pages: 0.08,
    rules.extended_resource: 0.1,
    rules.host_port: 0.25,
    rules.tolerations: 0.6,
    rules.node_selector: 0.08,
    rules.node_affinity: 0.2,
    rules.long_constraints: 0.04,
    rules.pod_affinity: 0.22,
    rules.pod_anti_affinity: 0.18,
    rules.topology_spread: 0.35,
}
_BOUND: Mapping[Rule, float] = {
    **_WAITING,
    rules.long_constraints: 0.02,
    rules.pod_anti_affinity: 0.05,
}
_NOMINATED: Mapping[Rule, float] = {**_WAITING, rules.host_port: 0.5, rules.pod_anti_affinity: 0.4}


class RandomCluster:
    def __init__(self, seed: int, waiting_pods: int) -> None:
        self.seed = seed
        self._rng = Random(seed)
        self.namespaces = [_object("Namespace", *each) for each in rules.NAMESPACES.items()]
        self.classes = [_runtime_class(), *(priority_class(*each) for each in _PRIORITIES.items())]
        self.nodes = [self._node(name) for name in rules.NODE_NAMES]
        self._free_gpus = {
            node["metadata"]["name"]: int(node["status"]["allocatable"].get(GPU, 0))
            for node in self.nodes
        }
        self.volumes: list[Json] = []
        self.claims: list[Json] = []
        for namespace in rules.NAMESPACES:
            for index in range(_CLAIMS_PER_NAMESPACE):
                self._add_claim(namespace, f"data-{index}")
        self.bound = [self._bound_pod(index) for index in range(_BOUND_PODS)]
        self.nominated = [self._nominated_pod(index) for index in range(_NOMINATED_PODS)]
        self.waiting = [self._waiting_pod(index) for index in range(waiting_pods)]

    def objects(self, *pending: Json) -> list[Json]:
        """Return the objects of a dump in which only these pods have no node."""
        return [*self.namespaces, *self.nodes, *self.volumes, *self.claims, *self.bound, *pending]

    def _labels(self, choices: Mapping[str, list[str]]) -> dict[str, str]:
        rng = self._rng
        return {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.88}

    def _node(self, name: str) -> Json:
        rng = self._rng
        scarce = {"hugepages-2Mi": "1Gi", **dict.fromkeys(rules.EXTENDED_RESOURCES, "2")}
        resources = {key: amount for key, amount in scarce.items() if rng.random() < 0.6}
        resources["ephemeral-storage"] = rng.choice(["20Gi", "40Gi"])
        resources["pods"] = rng.choice(["4", "5", "110", "110", "110", "110"])
        options: Json = {
            "cpu": rng.choice([12, 16, 24, 32]),
            "memory": rng.choice(["24Gi", "32Gi", "64Gi"]),
            "labels": self._labels(rules.NODE_LABELS),
            "resources": resources,
        }
        gpus = rng.choice([0, 2, 4, 4, 8])
        node = whole_node(name, gpus, **options) if gpus else cpu_node(name, **options)
        taints = [self._taint(key) for key in rules.TAINT_KEYS if rng.random() < 0.15]
        return {**node, "spec": {"taints": taints, "unschedulable": rng.random() < 0.08}}

    def _taint(self, key: str) -> Json:
        effect = self._rng.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
        return {"key": key, "value": self._rng.choice(rules.TAINT_VALUES), "effect": effect}

    def _pod(self, name: str, gpus: int, chances: Mapping[Rule, float]) -> Json:
        rng = self._rng
        priority = rng.choice(list(_PRIORITIES))
        manifest = pod(
            name,
            gpus,
            cpu=rng.choice(["0", "250m", "500m", "1", "2", "4"]),
            memory=rng.choice(["0", "512Mi", "1Gi", "2G", "4Gi", "8Gi"]),
            namespace=rng.choices(list(rules.NAMESPACES), weights=[4, 1, 1])[0],
            workload=name,
            priority=priority,
            spec={"priority": _PRIORITIES[priority]},
        )
        manifest["metadata"]["labels"] = self._labels(rules.POD_LABELS)
        for rule, chance in chances.items():
            if rng.random() < chance:
                rule(rng, manifest)
        return {**manifest, "status": {"phase": "Pending"}}

    def _bound_pod(self, index: int) -> Json:
        """It ignores its own constraints, and may overcommit any resource but GPUs."""
        rng = self._rng
        node = rng.choice(rules.NODE_NAMES)
        gpus = min(rng.choice([0, 0, 1, 2]), self._free_gpus[node])
        self._free_gpus[node] -= gpus
        manifest = self._pod(f"bound-{index}", gpus, _BOUND)
        manifest["spec"]["nodeName"] = node
        manifest["status"]["phase"] = rng.choice(["Running"] * 8 + ["Pending", "Succeeded"])
        if rng.random() < 0.15:
            manifest["metadata"]["deletionTimestamp"] = "2100-01-01T00:00:00Z"
        return manifest

    def _nominated_pod(self, index: int) -> Json:
        node = self._rng.choice(rules.NODE_NAMES)
        gpus = self._rng.choice([0, 1, 2]) if self._free_gpus[node] else 0
        manifest = self._pod(f"nominated-{index}", gpus, _NOMINATED)
        manifest["status"]["nominatedNodeName"] = node
        return manifest

    def _waiting_pod(self, index: int) -> Json:
        rng = self._rng
        manifest = self._pod(f"waiting-{index}", rng.choice([0, 0, 0, 1, 1, 2, 4]), _WAITING)
        volumes = manifest["spec"]["volumes"] = []
        if rng.random() < 0.12:
            for number in rng.sample(range(_CLAIMS_PER_NAMESPACE), rng.choice([1, 1, 2])):
                claim = {"claimName": f"data-{number}"}
                volumes.append({"name": f"data-{number}", "persistentVolumeClaim": claim})
        if rng.random() < 0.04:
            volumes.append(self._ephemeral_volume(manifest["metadata"]))
        return manifest

    def _ephemeral_volume(self, owner: Json) -> Json:
        claim = self._add_claim(owner["namespace"], f"{owner['name']}-scratch")
        reference = {"apiVersion": "v1", "kind": "Pod", "name": owner["name"], "uid": owner["uid"]}
        claim["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
        return {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": _claim_spec()}}}

    def _add_claim(self, namespace: str, name: str) -> Json:
        """Add a bound claim and its volume, which most often has node affinity."""
        volume = _volume(namespace, name)
        if self._rng.random() < 0.85:
            terms = [rules.node_selector_term(self._rng) for _ in range(self._rng.randint(1, 2))]
            volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        self.volumes.append(volume)
        self.claims.append(_claim(namespace, name, volume["metadata"]["name"]))
        return self.claims[-1]


def _object(kind: str, name: str, labels: Mapping[str, str] | None = None) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels or {}}}


def _runtime_class() -> Json:
    fields = {"handler": "example", "overhead": {"podFixed": rules.OVERHEAD}}
    manifest = _object("RuntimeClass", rules.RUNTIME_CLASS)
    return {**manifest, "apiVersion": "node.k8s.io/v1", **fields}


def _claim_spec() -> Json:
    return {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}


def _volume(namespace: str, claim: str) -> Json:
    spec = {
        "accessModes": ["ReadWriteMany"],
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": namespace, "name": claim},
        "hostPath": {"path": "/data"},
    }
    volume = _object("PersistentVolume", f"{namespace}-{claim}")
    return {**volume, "spec": spec, "status": {"phase": "Bound"}}


def _claim(namespace: str, name: str, volume: str) -> Json:
    claim = _object("PersistentVolumeClaim", name)
    annotations = {"pv.kubernetes.io/bind-completed": "yes"}
    claim["metadata"].update(namespace=namespace, annotations=annotations)
    return {**claim, "spec": {**_claim_spec(), "volumeName": volume}, "status": {"phase": "Bound"}}
