"""The same nodes and pods with DRA in place of the device plugin."""

from __future__ import annotations

import copy
from collections.abc import Iterable

from harness import Json, dra
from harness.nodes import GPU

FEATURE_GATES = ("DRAConsumableCapacity",)  # For the shares of a time-sliced card.

# As nvidia.com/gpu does under the single strategy, it gives a card, a share or a MIG instance.
_CLASS = "any.gpu.example.com"

# kube-scheduler 1.34.3 crashes on some claims for several shared cards.
_UNSHARED = f"!has(device.capacity['{dra.DRIVER}'].shares)"


def _template(count: int) -> Json:
    selectors = [_UNSHARED] if count > 1 else []
    return dra.template(f"gpus-{count}", dra.request(count, *selectors, device_class=_CLASS))


_TEMPLATES = {count: _template(count) for count in range(1, 9)}


def offering(nodes: Iterable[Json]) -> list[Json]:
    """Return the nodes without the plugin's resource and labels, and all that DRA needs."""
    objects = [*dra.device_classes(), dra.driver_class(_CLASS), *_TEMPLATES.values()]
    for node in copy.deepcopy(list(nodes)):
        objects.append(node)
        if GPU in node["status"]["capacity"]:
            metadata = node["metadata"]
            objects += _slices(metadata["name"], _devices(node))
            labels = metadata["labels"].items()
            kept = {key: value for key, value in labels if not key.startswith("nvidia.com/")}
            metadata["labels"] = {**kept, **dra.NODE_LABELS}
            del node["status"]["capacity"][GPU], node["status"]["allocatable"][GPU]
    return objects


def claiming(pod: Json) -> Json:
    """Have a pod, or a pod template, claim the GPUs that it requests."""
    resources = pod["spec"]["containers"][0]["resources"]
    resources["requests"].pop(GPU, None)
    count = int(resources["limits"].pop(GPU, 0))
    return dra.claiming(pod, _TEMPLATES[count]) if count else pod


def gpus_claimed(pod: Json) -> int:
    claims = pod["spec"].get("resourceClaims", [])
    return sum(int(claim["name"].removeprefix("gpus-")) for claim in claims)


def _slices(node: str, devices: list[Json]) -> list[Json]:
    """Each shared card is a pool: kube-scheduler 1.34 gives out only a pool's first."""
    if "allowMultipleAllocations" not in devices[0]:
        return [dra.resource_slice(node, devices)]
    slices = [dra.resource_slice(node, [each], suffix=f"-{each['name']}") for each in devices]
    for each in slices:
        each["spec"]["pool"]["name"] = each["metadata"]["name"]
    return slices


def _devices(node: Json) -> list[Json]:
    name, labels = node["metadata"]["name"], node["metadata"]["labels"]
    count, replicas = int(labels[f"{GPU}.count"]), int(labels[f"{GPU}.replicas"])
    product, _, profile = labels[f"{GPU}.product"].removesuffix("-SHARED").partition("-MIG-")
    product = product.replace("-", " ")
    if not profile:
        cards = dra.cards(name, count, product, f"{labels[f'{GPU}.memory']}Mi")
        return [dra.shareable(card, replicas) for card in cards] if replicas > 1 else cards
    starts = dra.PROFILES[profile][3]
    places = (divmod(number, len(starts)) for number in range(count))
    instances = [dra.instance(name, card, profile, starts[place]) for card, place in places]
    for instance in instances:
        instance["attributes"]["productName"] = {"string": product}
    return instances
