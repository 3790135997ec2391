"""A seeded cluster with every kind of GPU node, and its own account of each node's cards."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from random import Random

from . import dra
from .api import Json
from .nodes import GPU, cpu_node, mig_mixed_node, mig_single_node, time_sliced_node, whole_node
from .other_systems import hami_node, machine_node
from .pods import pod

_SLICES = {"1g.10gb": 1, "2g.20gb": 2, "3g.40gb": 3}
_LAYOUTS: list[list[tuple[str, int]]] = [
    [("3g.40gb", 0), ("3g.40gb", 4)],
    [("2g.20gb", 0), ("1g.10gb", 2), ("3g.40gb", 4)],
    [("1g.10gb", 0)],
    [("1g.10gb", start) for start in range(7)],
]


@dataclass
class Account:
    """In cards. The rest of them are unavailable."""

    cards: int
    used: Fraction = Fraction(0)
    free: Fraction = Fraction(0)


class RandomCards:
    def __init__(self, seed: int, nodes_of_each_kind: int = 3) -> None:
        self._rng = Random(seed)
        self.objects: list[Json] = dra.device_classes()
        self.accounts: dict[str, Account] = {}
        kinds = [self._whole, self._time_sliced, self._mig_single, self._mig_mixed, self._no_pods]
        for kind in [*kinds, self._dra, self._dynamic_mig] * nodes_of_each_kind:
            name = f"node-{len(self.accounts)}"
            self.accounts[name] = Account(self._rng.choice([1, 2, 4]))
            kind(name, self.accounts[name])

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _pod(self, units: int = 0, resource: str = GPU, node: str | None = None) -> Json:
        self.objects.append(pod(f"p{len(self.objects)}", units, resource=resource, node=node))
        return self.objects[-1]

    def _fill(self, node: Json, resource: str, unit: Fraction) -> None:
        """Pods keep running on a device that fails. A nominated one keeps others from its room."""
        name, rng = node["metadata"]["name"], self._rng
        capacity = int(node["status"]["capacity"][resource])
        healthy = rng.randint(0, capacity) if self._chance(0.3) else capacity
        node["status"]["allocatable"][resource] = str(healthy)
        used, nominated = rng.randint(0, capacity), rng.choice([0, 0, 1, capacity])
        for _ in range(used):
            self._pod(1, resource, name)["status"] = {"phase": "Running"}
        self._pod(1, resource, name)["status"] = {"phase": "Succeeded"}
        if nominated:
            self._pod(nominated, resource)["status"] = {"nominatedNodeName": name}
        self.accounts[name].used += used * unit
        self.accounts[name].free += max(healthy - used - nominated, 0) * unit

    def _add(self, node: Json) -> Json:
        node["spec"] = {"unschedulable": self._chance(0.1)}
        self.objects.append(node)
        return node

    def _whole(self, name: str, account: Account) -> None:
        self._fill(self._add(whole_node(name, account.cards)), GPU, Fraction(1))

    def _time_sliced(self, name: str, account: Account) -> None:
        replicas = self._rng.choice([2, 3, 4])
        node = self._add(time_sliced_node(name, account.cards, replicas))
        self._fill(node, GPU, Fraction(1, replicas))

    def _mig_single(self, name: str, account: Account) -> None:
        profile, slices = self._rng.choice(list(_SLICES.items()))
        node = self._add(mig_single_node(name, account.cards * (7 // slices), profile))
        self._fill(node, GPU, Fraction(slices, 7))

    def _mig_mixed(self, name: str, account: Account) -> None:
        made = [profile for _ in range(account.cards) for profile, _ in self._rng.choice(_LAYOUTS)]
        counts = {profile: made.count(profile) for profile in made}
        node = self._add(mig_mixed_node(name, account.cards, counts))
        for profile in counts:
            self._fill(node, f"nvidia.com/mig-{profile}", Fraction(_SLICES[profile], 7))

    def _no_pods(self, name: str, account: Account) -> None:
        choices = [
            hami_node(name, account.cards, as_json=self._chance(0.5)),
            machine_node(name, "vm-passthrough", {"GA102GL_A10": account.cards}),
            machine_node(name, "vm-vgpu", {"NVIDIA_A10-6Q": 4 * account.cards}),
            cpu_node(name, labels={f"{GPU}.count": str(account.cards)}),
        ]
        self._add(self._rng.choice(choices))

    def _claim(self, node: str, device: Json) -> None:
        is_card = device["attributes"]["type"]["string"] == "gpu"
        request = dra.request(device_class=dra.GPU_CLASS if is_card else dra.MIG_CLASS)
        claim = dra.claim(f"c{len(self.objects)}", request)
        user = dra.claiming(self._pod(node=node), claim)
        result = {"driver": dra.DRIVER, "pool": node, "device": device["name"]}
        reserved = [{"resource": "pods", "uid": user["metadata"]["uid"]}]
        claim["status"] = {
            "allocation": {"devices": {"results": [result]}},
            "reservedFor": reserved,
        }
        self.objects.append(claim)

    def _publish(self, name: str, resource_slice: Json, account: Account) -> None:
        """Sometimes a slice of the pool is missing, and then none of its devices is given out."""
        self._add(cpu_node(name, labels=dra.NODE_LABELS))
        self.objects.append(resource_slice)
        if self._chance(0.25):
            resource_slice["spec"]["pool"]["resourceSliceCount"] = 2
            account.free = Fraction(0)

    def _dra(self, name: str, account: Account) -> None:
        devices: list[tuple[Json, Fraction]] = []
        for index in range(account.cards):
            layout = self._rng.choice(_LAYOUTS) if self._chance(0.6) else []
            parts = [(dra.instance(name, index, *e), Fraction(_SLICES[e[0]], 7)) for e in layout]
            devices += parts or [(dra.card(name, index), Fraction(1))]
        for device, share in devices:
            if self._chance(0.2):
                device["taints"] = [{"key": "broken", "effect": "NoSchedule"}]
            if self._chance(0.4):
                self._claim(name, device)
                account.used += share
            elif "taints" not in device:
                account.free += share
        self._publish(name, dra.resource_slice(name, [each for each, _ in devices]), account)

    def _dynamic_mig(self, name: str, account: Account) -> None:
        published = dra.dynamic_mig_slice(name, account.cards)
        for index in range(account.cards):
            layout = self._rng.choice(_LAYOUTS + [[]])
            used = Fraction(sum(_SLICES[profile] for profile, _ in layout), 7)
            for each in layout:
                self._claim(name, dra.instance(name, index, *each))
            if not layout and self._chance(0.5):
                self._claim(name, dra.card(name, index))
                used = Fraction(1)
            account.used += used
            account.free += 1 - used
        self._publish(name, published, account)
