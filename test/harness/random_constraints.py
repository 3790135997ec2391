"""Random hard constraints for pods. Each rule edits the spec of a pod that has its labels."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from .api import Json
from .nodes import ZONE

HOSTNAME = "kubernetes.io/hostname"
RACK = "example.com/rack"
GENERATION = "example.com/generation"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

NODE_NAMES = [f"node-{index}" for index in range(10)]
NODE_LABELS = {ZONE: ["a", "b", "c"], RACK: ["r1", "r2", "r3", "r4"], GENERATION: ["1", "2", "10"]}
POD_LABELS = {"app": ["web", "db", "cache", "train"], "version": ["v1", "v2"]}
NAMESPACES = {"red": {"tier": "prod"}, "green": {"tier": "prod"}, "blue": {"scratch": "true"}}
TAINT_KEYS = ["example.com/dedicated", "example.com/maintenance"]
TAINT_VALUES = ["x", "y"]
EXTENDED_RESOURCES = ["rdma/hca", "example.com/fpga"]
RUNTIME_CLASS = "sandboxed"
OVERHEAD = {"cpu": "750m", "memory": "1Gi"}

Rule = Callable[[Random, Json], None]


def node_selector_term(rng: Random) -> Json:
    return {"matchExpressions": [_node_expression(rng) for _ in range(rng.choice([1, 1, 2]))]}


def ephemeral_storage(rng: Random, pod: Json) -> None:
    _request(_any_container(rng, pod), "ephemeral-storage", rng.choice(["5Gi", "10Gi", "30G"]))


def huge_pages(rng: Random, pod: Json) -> None:
    _request(_any_container(rng, pod), "hugepages-2Mi", rng.choice(["256Mi", "512Mi", "1Gi"]))


def extended_resource(rng: Random, pod: Json) -> None:
    _request(_any_container(rng, pod), rng.choice(EXTENDED_RESOURCES), rng.choice("0112"))


def more_containers(rng: Random, pod: Json) -> None:
    """Add init containers and sidecars, whose order matters, and maybe a second container."""
    spec = pod["spec"]
    spec["initContainers"] = []
    for index in range(rng.randint(1, 3)):
        if rng.random() < 0.5:
            container = {**_container(f"sidecar-{index}", rng, 1500), "restartPolicy": "Always"}
        else:
            container = _container(f"init-{index}", rng, 6000)
        spec["initContainers"].append(container)
    if rng.random() < 0.3:
        spec["containers"].append(_container("second", rng, 1500))


def overhead(_rng: Random, pod: Json) -> None:
    pod["spec"].update(runtimeClassName=RUNTIME_CLASS, overhead=OVERHEAD)


def host_port(rng: Random, pod: Json) -> None:
    number = rng.choice([8080, 8080, 9090])
    port = {"containerPort": number, "hostPort": number}
    extras: Json = _some(
        protocol=rng.choice([None, None, "TCP", "UDP", "SCTP"]),
        hostIP=rng.choice([None, None, "0.0.0.0", "127.0.0.1", "127.0.0.2"]),
    )
    if rng.random() < 0.3:
        del port["hostPort"]
        pod["spec"]["hostNetwork"] = rng.random() < 0.7
    _any_container(rng, pod)["ports"] = [{**port, **extras}]


def tolerations(rng: Random, pod: Json) -> None:
    pod["spec"]["tolerations"] = [_toleration(rng) for _ in range(rng.randint(1, 3))]


def node_selector(rng: Random, pod: Json) -> None:
    key = rng.choice(list(NODE_LABELS))
    pod["spec"]["nodeSelector"] = {key: rng.choice(NODE_LABELS[key])}


def node_affinity(rng: Random, pod: Json) -> None:
    terms = [node_selector_term(rng) for _ in range(rng.choice([1, 1, 2]))]
    if rng.random() < 0.2:
        operator, name = rng.choice(["In", "NotIn"]), rng.choice(NODE_NAMES)
        terms[0]["matchFields"] = [{"key": "metadata.name", "operator": operator, "values": [name]}]
    if rng.random() < 0.1:
        terms.append({})
    _require(pod, "nodeAffinity", {"nodeSelectorTerms": terms})


def long_constraints(rng: Random, pod: Json) -> None:
    """Put what decides after more than 4Ki that does not."""
    padding = [f"padding-{index:03}-{'x' * 48}" for index in range(80)]
    if rng.random() < 0.5:
        unused = [{"key": key, "operator": "Exists"} for key in padding]
        pod["spec"]["tolerations"] = [*unused, _toleration(rng)]
    else:
        names = [*padding, *rng.sample(NODE_NAMES, 6)]
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": names}]}
        _require(pod, "nodeAffinity", {"nodeSelectorTerms": [term]})


def pod_affinity(rng: Random, pod: Json) -> None:
    terms = [_pod_affinity_term(rng) for _ in range(rng.choice([1, 1, 2]))]
    if rng.random() < 0.25:
        # The first pod of a group that keeps together, or the second if a nominated pod is one.
        group = {"group": rng.choice(["g1", "g2", "g3"])}
        pod["metadata"]["labels"].update(group)
        terms[0] = {"labelSelector": {"matchLabels": group}, "topologyKey": _topology_key(rng)}
    _require(pod, "podAffinity", terms)


def pod_anti_affinity(rng: Random, pod: Json) -> None:
    _require(pod, "podAntiAffinity", [_pod_affinity_term(rng) for _ in range(rng.randint(1, 2))])


def topology_spread(rng: Random, pod: Json) -> None:
    keys = rng.sample([HOSTNAME, ZONE, RACK], rng.choice([1, 1, 2]))
    pod["spec"]["topologySpreadConstraints"] = [_spread_constraint(rng, key) for key in keys]


def _some(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _sometimes(rng: Random, chance: float, *choices: object) -> object:
    return rng.choice(choices) if rng.random() < chance else None


def _container(name: str, rng: Random, most_millicores: int) -> Json:
    millicores = rng.randrange(250, most_millicores + 1, 250)
    requests = {"cpu": f"{millicores}m", "memory": f"{rng.choice([1, 2]) * millicores}Mi"}
    return {"name": name, "image": "example", "resources": {"requests": requests, "limits": {}}}


def _any_container(rng: Random, pod: Json) -> Json:
    container: Json = rng.choice(pod["spec"]["containers"] + pod["spec"].get("initContainers", []))
    return container


def _request(container: Json, resource: str, amount: str) -> None:
    for amounts in container["resources"].values():
        amounts[resource] = amount


def _require(pod: Json, kind: str, requirement: object) -> None:
    pod["spec"].setdefault("affinity", {})[kind] = {REQUIRED: requirement}


def _toleration(rng: Random) -> Json:
    key = rng.choice([*TAINT_KEYS, *TAINT_KEYS, "node.kubernetes.io/unschedulable", None])
    effect = _sometimes(rng, 0.4, "NoSchedule", "NoExecute")
    if key and rng.random() < 0.4:
        operator = _sometimes(rng, 0.5, "Equal")
        return _some(key=key, operator=operator, value=rng.choice(TAINT_VALUES), effect=effect)
    return _some(key=key, operator="Exists", effect=effect)


def _expression(rng: Random, labels: dict[str, list[str]]) -> Json:
    key = rng.choice(list(labels))
    operator = rng.choice(["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
    values = rng.sample(labels[key], rng.randint(1, 2)) if operator.endswith("In") else None
    return _some(key=key, operator=operator, values=values)


def _node_expression(rng: Random) -> Json:
    if rng.random() < 0.2:
        return {"key": GENERATION, "operator": rng.choice(["Gt", "Lt"]), "values": ["2"]}
    return _expression(rng, NODE_LABELS)


def _pod_selector(rng: Random) -> Json | None:
    """None matches no pod, and an empty selector every pod."""
    apps = {"app": POD_LABELS["app"]}
    by_label = {"matchLabels": {"app": rng.choice(apps["app"])}}
    by_expression = {"matchExpressions": [_expression(rng, apps)]}
    choices: list[Json | None] = [by_label, by_expression, {}, None]
    return rng.choices(choices, weights=[10, 5, 2, 1])[0]


def _topology_key(rng: Random) -> str:
    return rng.choice([HOSTNAME, HOSTNAME, ZONE, RACK])


def _pod_affinity_term(rng: Random) -> Json:
    selector = _pod_selector(rng)
    term = _some(
        labelSelector=selector,
        topologyKey=_topology_key(rng),
        namespaces=_sometimes(rng, 0.25, rng.sample(list(NAMESPACES), rng.randint(1, 2))),
        namespaceSelector=_sometimes(rng, 0.3, {}, *_NAMESPACE_SELECTORS),
    )
    if selector is not None and rng.random() < 0.3:
        term[rng.choice(["matchLabelKeys", "mismatchLabelKeys"])] = ["version"]
    return term


# None of these matches an empty set of labels. kube-scheduler 1.34 takes one that does, such as
# DoesNotExist, to match every namespace, though only in the terms of the pod that it is placing.
_NAMESPACE_SELECTORS = (
    {"matchLabels": {"tier": "prod"}},
    {"matchLabels": {"kubernetes.io/metadata.name": "green"}},
    {"matchExpressions": [{"key": "scratch", "operator": "Exists"}]},
)


def _spread_constraint(rng: Random, key: str) -> Json:
    selector, is_hard = _pod_selector(rng), rng.random() < 0.9
    return _some(
        labelSelector=selector,
        topologyKey=key,
        maxSkew=rng.choice([1, 1, 1, 2, 3]),
        whenUnsatisfiable="DoNotSchedule" if is_hard else "ScheduleAnyway",
        minDomains=_sometimes(rng, 0.3 * is_hard, 2, 3, 4, 11),
        nodeAffinityPolicy=_sometimes(rng, 0.5, "Honor", "Ignore"),
        nodeTaintsPolicy=_sometimes(rng, 0.5, "Honor", "Honor", "Ignore"),
        matchLabelKeys=_sometimes(rng, 0.3 * (selector is not None), ["version"]),
    )
