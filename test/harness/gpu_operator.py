"""Stands in for the GPU Operator's MIG manager, device plugin and GPU Feature Discovery (GFD).

It follows the source of mig-parted v0.15 and k8s-device-plugin v0.20, with shorter delays.
"""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import yaml

from .api import Api, Json
from .nodes import GPU, H100, mig_mixed_node, mig_single_node, time_sliced_node, whole_node
from .process import HarnessError, Service, wait_until
from .reference import PLUGIN_CONFIG_LABEL, PLUGIN_CONFIG_MAP, PLUGIN_NAMESPACE

MIG_CONFIG = "nvidia.com/mig.config"
MIG_STATE = "nvidia.com/mig.config.state"
DEFAULT_LAYOUTS = "default-mig-parted-config"
WHOLE = "all-disabled"

# The steps of a change. A new key for the device plugin has only the first and the last two.
NOTICE, APPLY, CAPACITY, LABELS = "notice", "apply", "capacity", "labels"

_CONFIG_MAPS = f"/api/v1/namespaces/{PLUGIN_NAMESPACE}/configmaps"
_PAUSED = ("nvidia.com/gpu.deploy.device-plugin", "nvidia.com/gpu.deploy.gpu-feature-discovery")
_H100_ID = "0x233010DE"

Instances = Mapping[str, int] | None  # One card's. None if MIG is off.


def entry(instances: Instances, devices: object = "all", only: list[str] | None = None) -> Json:
    """Build one entry of a layout. `only` lists the PCI device IDs that it is for."""
    return {
        **({"device-filter": only} if only else {}),
        "devices": devices,
        "mig-enabled": instances is not None,
        **({} if instances is None else {"mig-devices": dict(instances)}),
    }


_80GB, _40GB, _A30 = [_H100_ID, "0x20B210DE"], ["0x20B010DE", "0x20F110DE"], ["0x20B710DE"]

# A part of the Operator's own ConfigMap.
STOCK_LAYOUTS = {
    WHOLE: [entry(None)],
    "all-enabled": [entry({})],
    "all-1g.5gb": [entry({"1g.5gb": 7})],
    "all-1g.10gb": [entry({"1g.10gb": 7}, only=_80GB), entry({"1g.10gb": 4}, only=_40GB)],
    "all-1g.10gb.me": [entry({"1g.10gb+me": 1})],
    "all-2g.20gb": [entry({"2g.20gb": 3})],
    "all-3g.40gb": [entry({"3g.40gb": 2})],
    "all-4g.40gb": [entry({"4g.40gb": 1})],
    "all-7g.80gb": [entry({"7g.80gb": 1})],
    "all-balanced": [
        entry({"1g.6gb": 2, "2g.12gb": 1}, only=_A30),
        entry({"1g.5gb": 2, "2g.10gb": 1, "3g.20gb": 1}, only=_40GB),
        entry({"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1}, only=_80GB),
    ],
}


def layouts_map(layouts: Mapping[str, object] = STOCK_LAYOUTS, name: str = DEFAULT_LAYOUTS) -> Json:
    text = yaml.safe_dump({"version": "v1", "mig-configs": dict(layouts)}, sort_keys=False)
    metadata = {"name": name, "namespace": PLUGIN_NAMESPACE}
    data = {"config.yaml": text}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def _cards_of(entries: list[Json], present: list[Instances]) -> list[Instances]:
    cards = list(present)
    for each in entries:
        if _H100_ID in each.get("device-filter", [_H100_ID]):
            for index in range(len(cards)) if each["devices"] == "all" else each["devices"]:
                cards[index] = each["mig-devices"] if each["mig-enabled"] else None
    return cards


@dataclass
class Machine:
    """A node of H100s as it really is, which its Node object may not show yet."""

    name: str
    cards: list[Instances]
    labels: dict[str, str]
    strategy: str = "mixed"
    replicas: int = 1

    def node(self) -> Json:
        node = self._described()
        node["metadata"]["labels"].update(
            {"nvidia.com/mig.strategy": self.strategy, MIG_STATE: "success", **self.labels}
        )
        return node

    def _described(self) -> Json:
        count, whole = len(self.cards), self.cards.count(None)
        instances = sum((Counter(card) for card in self.cards if card), Counter[str]())
        if whole == count and self.replicas > 1:
            return time_sliced_node(self.name, count, self.replicas, card=H100)
        if whole == count:
            return whole_node(self.name, count)
        if self.strategy == "mixed":
            labels, devices = {f"{GPU}.replicas": str(min(whole, 1))}, {GPU: whole}
            return mig_mixed_node(self.name, count, instances, labels=labels, resources=devices)
        if len(instances) == 1 and all(self.cards):
            ((profile, total),) = instances.items()
            return mig_single_node(self.name, total, profile)
        return whole_node(self.name, 0, labels={f"{GPU}.product": f"{H100.product}-MIG-INVALID"})


def machine(
    name: str,
    layout: str = WHOLE,
    *,
    cards: int = 2,
    strategy: str = "mixed",
    replicas: int = 1,
    labels: Mapping[str, str] | None = None,
) -> Machine:
    """Build one that has a stock layout, and the label pool=mig unless `labels` says otherwise."""
    instances = _cards_of(STOCK_LAYOUTS[layout], [None] * cards)
    all_labels = {"pool": "mig", MIG_CONFIG: layout, **(labels or {})}
    return Machine(name, instances, all_labels, strategy, replicas)


@dataclass
class _Work:
    machine: Machine
    steps: Iterator[str] = field(default_factory=lambda: iter(()))
    next_step: str | None = None
    since: float = 0


class GpuOperator(Service):
    """Acts when a label's value changes, and never retries. Set its attributes at any time."""

    def __init__(self, api: Api, *machines: Machine) -> None:
        self.delays = {NOTICE: 0.3, APPLY: 0.4, CAPACITY: 0.3, LABELS: 0.6}  # Seconds before each.
        self.stops_before: str | None = None  # Before APPLY, the node hangs in `pending`.
        self.failures: list[str] = []  # For the next changes: "intact", or "empty" for a card.
        self.pods_open_devices = True  # Then a busy node fails. Otherwise its pods lose them.
        self.keeps_old_capacity = False  # As a kubelet does for five minutes, none allocatable.
        self.seen: list[tuple[str, str | None]] = []  # Each node and value that it acted on.
        self.harmed: list[str] = []  # The pods whose devices it changed.
        self.most_at_once = 0
        self._api = api
        self._work = {each.name: _Work(each) for each in machines}
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self._failure:
            raise HarnessError(f"the stand-in GPU Operator failed: {self._failure!r}")

    def wait_before(self, step: str) -> None:
        """Wait until that is some node's next step."""
        work = self._work.values()
        wait_until(lambda: any(each.next_step == step for each in work), f"the step {step}")

    def _run(self) -> None:
        try:
            while not self._stopping.wait(0.1):
                for node in self._api.get("/api/v1/nodes")["items"]:
                    if work := self._work.get(node["metadata"]["name"]):
                        self._advance(work, node["metadata"]["labels"])
                busy = sum(each.next_step is not None for each in self._work.values())
                self.most_at_once = max(self.most_at_once, busy)
        except Exception as failure:
            self._failure = failure

    def _advance(self, work: _Work, labels: Mapping[str, str]) -> None:
        step, known = work.next_step, work.machine.labels
        if step:
            if step == self.stops_before or time.monotonic() < work.since + self.delays[step]:
                return
        elif labels.get(MIG_CONFIG) != known.get(MIG_CONFIG):
            work.steps = self._repartition(work.machine)
        elif labels.get(PLUGIN_CONFIG_LABEL) != known.get(PLUGIN_CONFIG_LABEL):
            work.steps = self._switch_key(work.machine)
        work.next_step, work.since = next(work.steps, None), time.monotonic()

    def _repartition(self, machine: Machine) -> Iterator[str]:
        yield NOTICE  # Until then the old `success` or `failed` stands.
        entries = self._layouts(machine).get(self._take_label(machine, MIG_CONFIG))
        wanted = _cards_of(entries or [], machine.cards)
        if wanted == machine.cards:
            self._label(machine, {MIG_STATE: "success" if entries else "failed"})
            return
        self._label(machine, {MIG_STATE: "pending"})
        self._label(machine, dict.fromkeys(_PAUSED, "paused-for-mig-change"))
        self._report(machine, {"allocatable": self._no_devices(machine)})
        yield APPLY
        state = self._apply(machine, wanted)
        self._label(machine, dict.fromkeys(_PAUSED, "true"))
        self._label(machine, {MIG_STATE: state})
        yield from self._advertise(machine)

    def _apply(self, machine: Machine, wanted: list[Instances]) -> str:
        """There is no rollback: the cards before the one that fails keep the new layout."""
        pods = self._gpu_pods(machine)
        failure = self.failures.pop(0) if self.failures else None
        if failure == "intact" or (pods and self.pods_open_devices):
            return "failed"
        self.harmed += pods
        machine.cards = [*wanted[:-1], {}] if failure else wanted
        return "failed" if failure else "success"

    def _switch_key(self, machine: Machine) -> Iterator[str]:
        yield NOTICE
        key = self._take_label(machine, PLUGIN_CONFIG_LABEL)
        configs = self._api.get(f"{_CONFIG_MAPS}/{PLUGIN_CONFIG_MAP}")["data"]
        text = configs.get(key) if key else "version: v1"
        if text is None or (self.failures and self.failures.pop(0)):
            return  # The plugin keeps its old config, and no label says so.
        sharing = yaml.safe_load(text).get("sharing")
        replicas = sharing["timeSlicing"]["resources"][0]["replicas"] if sharing else 1
        if replicas != machine.replicas:
            self.harmed += self._gpu_pods(machine)
            machine.replicas = replicas
        yield from self._advertise(machine)

    def _advertise(self, machine: Machine) -> Iterator[str]:
        """The plugin and GFD act on their own, so either may be the first."""
        node = machine.node()
        for step in sorted((CAPACITY, LABELS), key=self.delays.__getitem__):
            yield step
            if step == CAPACITY:
                devices = {**self._no_devices(machine), **node["status"]["capacity"]}
                offered = {name: count for name, count in devices.items() if count != "0"}
                capacity = offered if self.keeps_old_capacity else devices
                self._report(machine, {"capacity": capacity, "allocatable": devices})
            else:
                stale = dict.fromkeys(_discovered(self._get(machine)))
                self._label(machine, {**stale, **_discovered(node)})

    def _layouts(self, machine: Machine) -> dict[str | None, list[Json]]:
        maps = {each["metadata"]["name"]: each for each in self._api.get(_CONFIG_MAPS)["items"]}
        mounted = maps.get(f"{machine.name}-mig-config") or maps[DEFAULT_LAYOUTS]
        return dict(yaml.safe_load(mounted["data"]["config.yaml"])["mig-configs"])

    def _take_label(self, machine: Machine, key: str) -> str | None:
        value: str | None = self._get(machine)["metadata"]["labels"].get(key)
        machine.labels.pop(key, None)
        machine.labels.update({key: value} if value is not None else {})
        self.seen.append((machine.name, value))
        return value

    def _gpu_pods(self, machine: Machine) -> list[str]:
        pods = self._api.get(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{machine.name}")["items"]
        return [
            each["metadata"]["name"]
            for each in pods
            if each["status"]["phase"] in ("Pending", "Running")
            and each["spec"]["containers"][0]["resources"].get("limits")
        ]

    def _no_devices(self, machine: Machine) -> dict[str, str]:
        """A kubelet goes on listing a resource that is gone."""
        resources = self._get(machine)["status"]["capacity"]
        return {name: "0" for name in resources if name.startswith("nvidia.com/")}

    def _get(self, machine: Machine) -> Json:
        return self._api.get(f"/api/v1/nodes/{machine.name}")

    def _label(self, machine: Machine, labels: Mapping[str, str | None]) -> None:
        self._api.patch(f"/api/v1/nodes/{machine.name}", {"metadata": {"labels": labels}})

    def _report(self, machine: Machine, status: Json) -> None:
        self._api.patch(f"/api/v1/nodes/{machine.name}/status", {"status": status})


def _discovered(node: Json) -> dict[str, str]:
    return {
        key: value
        for key, value in node["metadata"]["labels"].items()
        if key.startswith((f"{GPU}.", "nvidia.com/mig-")) and ".deploy." not in key
    }
