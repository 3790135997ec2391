"""Seeded DRA nodes, and pods whose claims choose among their devices."""

from __future__ import annotations

import random

from . import dra
from .api import Json
from .nodes import cpu_node
from .pods import pod

_ATTRIBUTES = f"device.attributes['{dra.DRIVER}']"
_CAPACITY = f'device.capacity["{dra.DRIVER}"]'
_NUMA = "example.com/numa"  # Only some devices have it.
_CARDS = [(dra.H100, "80Gi"), ("NVIDIA A100-SXM4-40GB", "40Gi"), ("NVIDIA A10", "23028Mi")]
_LAYOUTS = [
    [("3g.40gb", 0), ("3g.40gb", 4)],
    [("2g.20gb", 0), ("1g.10gb", 2), ("3g.40gb", 4)],
    [("1g.10gb", 0), ("1g.10gb", 1), ("2g.20gb", 2), ("2g.20gb", 4)],
    [("1g.10gb", start) for start in range(4)],
]
_PATTERNS = ["^.*[AH]100.*$", "(?i)a10+(-|$)", r"\d{2}GB\b", r"^NVIDIA\s[^H]\w+$", "H100|A10$"]
_ORDERS = ["==", "!=", "<", "<=", ">", ">="]

# Valid CEL that slicewise does not evaluate.
NOT_EVALUATED = f"{_ATTRIBUTES}.productName.split(' ').size() > 2"


def _takes_all(request: Json) -> bool:
    return "allocationMode" in (request.get("exactly") or request["firstAvailable"][0])


class RandomClaims:
    """Two things are left out, because on meeting either kube-scheduler gives up on every node: a
    selector that ends in an error, and a constraint on a request for all devices. So is `All` after
    the first choice of `firstAvailable`, which 1.34 mixes up with the first.
    """

    def __init__(self, seed: int, nodes: int) -> None:
        self._random = random.Random(seed)
        self._pick = self._random.choice
        names = [f"dra-{number}" for number in range(nodes)]
        self.nodes = [cpu_node(name, labels=dra.NODE_LABELS) for name in names]
        # On a node whose cards are all alike, slicewise counts where it would otherwise search.
        alike = [dra.cards(name, 4, *self._pick(_CARDS)) for name in names[:2]]
        varied = [self._devices(name) for name in names[2:]]
        self.slices = [dra.resource_slice(*each) for each in zip(names, alike + varied)]
        self.slices += [dra.channel_slice(name, self._pick([1, 2])) for name in names[1:]]
        self.classes = [*dra.device_classes(), dra.channel_class()]
        self.claims: list[Json] = []

    def small_pod(self, name: str) -> Json:
        """It takes one GPU and perhaps a channel, of a node that has such devices."""
        request = dra.request(device_class=self._pick([dra.GPU_CLASS, dra.MIG_CLASS]))
        self.claims.append(dra.claim(name, request, *self._channels(0.5)))
        node = self._pick(self.nodes)["metadata"]["name"]
        manifest = pod(name, spec={"nodeSelector": {"kubernetes.io/hostname": node}})
        return dra.claiming(manifest, self.claims[-1])

    def pod(self, name: str) -> Json:
        claims = [self._claim(f"{name}-{n}") for n in range(2 if self._chance(0.15) else 1)]
        if channels := self._channels(0.15):
            alone = self._chance(0.3)
            claims = [*([] if alone else claims), dra.claim(f"{name}-channel", *channels)]
        self.claims += claims
        return dra.claiming(pod(name), *claims)

    def _channels(self, probability: float) -> list[Json]:
        """Requests for devices that are no GPUs: one, or none."""
        request = dra.request(device_class=dra.CHANNEL_CLASS, name="channel")
        return [request] if self._chance(probability) else []

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _devices(self, node: str) -> list[Json]:
        devices, usual = [], self._pick(_CARDS)
        partitioned = self._pick([0, 1, 2, 2])
        for index in range(partitioned):
            devices += [dra.instance(node, index, *each) for each in self._pick(_LAYOUTS)]
        for index in range(partitioned, self._random.randint(3, 6)):
            product, memory = usual if self._chance(0.6) else self._pick(_CARDS)
            devices.append(dra.card(node, index, product, memory))
        for device in devices:
            if self._chance(0.8):
                device["attributes"][_NUMA] = {"int": self._pick([0, 1])}
        return devices

    def _claim(self, name: str) -> Json:
        requests = [self._request(f"request-{n}") for n in range(self._pick([1, 1, 1, 2, 2]))]
        counted = [request for request in requests if not _takes_all(request)]
        count = self._pick([0, 0, 0, 1, 1, 2]) if counted else 0
        constraints = [self._constraint(counted, counted == requests) for _ in range(count)]
        return dra.claim(name, *requests, constraints=constraints)

    def _constraint(self, requests: list[Json], may_cover_claim: bool) -> Json:
        names = ["parentUUID", "productName", "profile", "architecture", "type"]
        attribute = _NUMA if self._chance(0.3) else f"{dra.DRIVER}/{self._pick(names)}"
        request = self._pick(requests)
        scope = request["name"]
        if "firstAvailable" in request and self._chance(0.5):
            scope += f"/{self._pick(request['firstAvailable'])['name']}"
        covers_claim = may_cover_claim and self._chance(0.6)
        return {"matchAttribute": attribute, "requests": [] if covers_claim else [scope]}

    def _request(self, name: str) -> Json:
        if self._chance(0.25):
            choices = [self._exactly(name, may_take_all=n == 0) for n in range(self._pick([2, 3]))]
            return dra.first_available(*choices, name=name)
        return self._exactly(name, may_take_all=True)

    def _exactly(self, name: str, may_take_all: bool) -> Json:
        device_class = self._pick([dra.GPU_CLASS, dra.MIG_CLASS])
        selectors = [self._selector(device_class) for _ in range(self._pick([0, 1, 1, 1, 2]))]
        count = None if may_take_all and self._chance(0.15) else self._pick([1, 1, 1, 1, 2, 2, 3])
        return dra.request(count, *selectors, device_class=device_class, name=name)

    def _selector(self, device_class: str, depth: int = 0) -> str:
        if self._chance(0.005):
            return NOT_EVALUATED
        if depth == 2 or self._chance(0.6):
            is_of_mig = device_class == dra.MIG_CLASS and self._chance(0.6)
            return self._of_mig() if is_of_mig else self._of_any_device()
        a, b, c = (self._selector(device_class, depth + 1) for _ in range(3))
        return self._pick(
            [
                f"{a} && {b}",
                f"{a} || // either will do\n  {b}",
                f"{a} || {b} && {c}",
                f"!({a})",
                f"({a} ? {b} : {c})",
                f"cel.bind(fits, {a}, fits != ({b}))",
            ]
        )

    def _of_mig(self) -> str:
        profile, other = self._random.sample(sorted(dra.PROFILES), 2)
        return self._pick(
            [
                f"{_ATTRIBUTES}.profile {self._pick(_ORDERS)} '{profile}'",
                f"{_ATTRIBUTES}['profile'] in ['{profile}', \"{other}\"]",
                f"{_ATTRIBUTES}.profile.startsWith('{profile[:2]}')",
                f"{_ATTRIBUTES}.profile.endsWith('{profile[2:]}')",
                f"{_CAPACITY}.multiprocessors.isGreaterThan(quantity('{self._pick([16, 32])}'))",
            ]
        )

    def _of_any_device(self) -> str:
        order, numa = self._pick(_ORDERS), self._pick([0, 1])
        method = self._pick(["isLessThan", "isGreaterThan"])
        memory = self._pick(["10Gi", "20480Mi", "22.5Gi", "24G", "40Gi", "43e9", "80Gi"])
        version = self._pick(["8.0.0", "8.6.0", "9.0.0", "10.0.0"])
        product, other = f"{_ATTRIBUTES}.productName", "device.attributes['example.com']"
        return self._pick(
            [
                f"{product} {self._pick(['==', '!='])} '{self._pick(_CARDS)[0]}'",
                f"{product}.lowerAscii().contains('{self._pick(['a10', 'a100', 'h100'])}')",
                f"{product}.matches(r'{self._pick(_PATTERNS)}')",
                f"['H100', 'SXM4'].exists(part, {product}.contains(part))",
                f"{_ATTRIBUTES}.architecture == \"{self._pick(['Hopper', 'Ampere'])}\"",
                f"{_CAPACITY}.memory.compareTo(quantity('{memory}')) {order} 0",
                f"{_CAPACITY}.memory.{method}(quantity('{memory}'))",
                f"{_ATTRIBUTES}.cudaComputeCapability.{method}(semver('{version}'))",
                f"{_ATTRIBUTES}.cudaComputeCapability.major() {order} {self._pick([8, 9])}",
                f"{_ATTRIBUTES}.uuid.matches('[{self._pick(['0-7', '4-9a-f'])}]$')",
                f"(has({other}.numa) && {other}.numa == {numa})",
                f"({other}.numa == {numa} || !('numa' in {other}))",
                f"{other}.?numa.orValue(-1) {order} {numa}",
            ]
        )
