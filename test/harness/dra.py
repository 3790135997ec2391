"""DRA objects shaped like those of NVIDIA's driver, which itself is never run."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from .api import Json

API_VERSION = "resource.k8s.io/v1"
GROUP = "resource.k8s.io"
RESOURCES = ("deviceclasses", "resourceclaims", "resourceclaimtemplates", "resourceslices")
READ_RESOURCES = tuple(sorted((*RESOURCES, "devicetaintrules")))  # That one is still alpha.
DRIVER = "gpu.nvidia.com"
GPU_CLASS = "gpu.nvidia.com"
MIG_CLASS = "mig.nvidia.com"
VFIO_CLASS = "vfio.gpu.nvidia.com"
DOMAIN_DRIVER = "compute-domain.nvidia.com"
CHANNEL_CLASS = "compute-domain-default-channel.nvidia.com"
H100 = "NVIDIA H100 80GB HBM3"
NODE_LABELS = {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.deploy.dra-driver": "true"}

# Of an 80GB card: compute slices, memory slices, gigabytes, and where an instance may start.
PROFILES = {
    "1g.10gb": (1, 1, 10, range(7)),
    "2g.20gb": (2, 2, 20, (0, 2, 4)),
    "3g.40gb": (3, 4, 40, (0, 4)),
}
_MULTIPROCESSORS = 16  # In a compute slice.


def _object(kind: str, name: str, spec: Json, namespace: str | None = None) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def _selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": text}} for text in expressions]


def class_of_type(name: str, kind: str, driver: str = DRIVER, **spec: object) -> Json:
    text = f"device.driver == '{driver}' && device.attributes['{driver}'].type == '{kind}'"
    return _object("DeviceClass", name, {"selectors": _selectors(text), **spec})


def device_classes(extended_resource: str | None = None) -> list[Json]:
    extended: Json = {"extendedResourceName": extended_resource} if extended_resource else {}
    return [class_of_type(GPU_CLASS, "gpu", **extended), class_of_type(MIG_CLASS, "mig")]


def channel_class() -> Json:
    return class_of_type(CHANNEL_CLASS, "channel", DOMAIN_DRIVER)


def channel_slice(node: str, channels: int = 1) -> Json:
    """What a node offers for multi-node NVLink. One claim at a time can hold a channel."""
    names = [*(f"channel-{index}" for index in range(channels)), "daemon-0"]
    devices = [{"name": n, "attributes": {"type": {"string": n.split("-")[0]}}} for n in names]
    return resource_slice(node, devices, DOMAIN_DRIVER)


def driver_class(name: str) -> Json:
    """A class of all the driver's devices, whatever their type."""
    return _object("DeviceClass", name, {"selectors": _selectors(f"device.driver == '{DRIVER}'")})


def _uuid(prefix: str, *parts: object) -> str:
    return f"{prefix}-{uuid.uuid5(uuid.NAMESPACE_URL, '/'.join(map(str, parts)))}"


def card(
    node: str, index: int, product: str = H100, memory: str = "80Gi", **fields: object
) -> Json:
    attributes = {
        "type": {"string": "gpu"},
        "uuid": {"string": _uuid("GPU", node, index)},
        "productName": {"string": product},
        "brand": {"string": "Nvidia"},
        "architecture": {"string": "Hopper" if "H100" in product else "Ampere"},
        "cudaComputeCapability": {"version": "9.0.0" if "H100" in product else "8.0.0"},
        "driverVersion": {"version": "580.65.6"},
        "cudaDriverVersion": {"version": "13.0.0"},
    }
    capacity = {"memory": {"value": memory}}
    return {"name": f"gpu-{index}", "attributes": attributes, "capacity": capacity, **fields}


def cards(node: str, count: int, product: str = H100, memory: str = "80Gi") -> list[Json]:
    return [card(node, index, product, memory) for index in range(count)]


def shareable(device: Json, shares: int) -> Json:
    """Needs the gate DRAConsumableCapacity. A claim takes one share unless it asks for more."""
    policy = {"default": "1", "validRange": {"min": "1"}}
    device["capacity"]["memory"]["requestPolicy"] = {"default": "0", "validRange": {"min": "0"}}
    device["capacity"]["shares"] = {"value": str(shares), "requestPolicy": policy}
    return {**device, "allowMultipleAllocations": True}


def instance(node: str, index: int, profile: str, start: int) -> Json:
    """A static MIG instance on the card with that index."""
    compute, _, gigabytes, _ = PROFILES[profile]
    device = card(node, index, memory=f"{gigabytes}Gi")
    device["name"] = f"gpu-{index}-mig-{profile.replace('.', '')}-{start}"
    device["attributes"].update(
        type={"string": "mig"},
        profile={"string": profile},
        parentUUID=device["attributes"]["uuid"],
        uuid={"string": _uuid("MIG", node, index, profile, start)},
    )
    device["capacity"]["multiprocessors"] = {"value": str(compute * _MULTIPROCESSORS)}
    return device


def _counters(compute: int, slices: Sequence[int]) -> Json:
    amounts = {"multiprocessors": compute * _MULTIPROCESSORS, "memory": f"{10 * len(slices)}Gi"}
    amounts.update({f"memory-slice-{each}": 1 for each in slices})
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def dynamic_mig_slice(node: str, count: int) -> Json:
    """Each card, and every placement on it. Needs the gate DRAPartitionableDevices."""
    devices, sets = [], []
    for index in range(count):
        name = f"gpu-{index}-counter-set"
        everything = _counters(7, range(8))
        sets.append({"name": name, "counters": everything})
        uses_all = [{"counterSet": name, "counters": everything}]
        devices.append(card(node, index, consumesCounters=uses_all))
        for profile, (compute, size, _, starts) in PROFILES.items():
            for start in starts:
                device = instance(node, index, profile, start)
                del device["attributes"]["uuid"]
                used = _counters(compute, range(start, start + size))
                device["consumesCounters"] = [{"counterSet": name, "counters": used}]
                devices.append(device)
    return resource_slice(node, devices, sharedCounters=sets)


def resource_slice(
    node: str,
    devices: Sequence[Json],
    driver: str = DRIVER,
    generation: int = 1,
    suffix: str = "",
    **spec: object,
) -> Json:
    pool = {"name": node, "generation": generation, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": list(devices), **spec}
    return _object("ResourceSlice", f"{node}-{driver}{suffix}", spec)


def taint_rule(name: str, selector: Json | None, effect: str = "NoSchedule") -> Json:
    """Needs the gate DRADeviceTaints. The taint's key is the rule's name."""
    spec = {"deviceSelector": selector, "taint": {"key": name, "effect": effect}}
    return {**_object("DeviceTaintRule", name, spec), "apiVersion": f"{GROUP}/v1alpha3"}


def request(
    count: int | None = 1,
    *expressions: str,
    device_class: str = GPU_CLASS,
    name: str = "gpu",
    **fields: object,
) -> Json:
    """A count of None asks for all."""
    amount: Json = {"allocationMode": "All"} if count is None else {"count": count}
    exactly = {"deviceClassName": device_class, "selectors": _selectors(*expressions), **amount}
    return {"name": name, "exactly": {**exactly, **fields}}


def mig_request(profile: str, count: int = 1, name: str = "mig") -> Json:
    text = f"device.attributes['{DRIVER}'].profile == '{profile}'"
    return request(count, text, device_class=MIG_CLASS, name=name)


def first_available(*choices: Json, name: str = "gpu") -> Json:
    listed = [{"name": f"choice-{n}", **each["exactly"]} for n, each in enumerate(choices)]
    return {"name": name, "firstAvailable": listed}


def sharing(strategy: str) -> list[Json]:
    """A claim's `config`, for TimeSlicing or MPS."""
    kind: Json = {"apiVersion": "resource.nvidia.com/v1beta1", "kind": "GpuConfig"}
    parameters = {**kind, "sharing": {"strategy": strategy}}
    return [{"opaque": {"driver": DRIVER, "parameters": parameters}}]


def claim(name: str, *requests: Json, namespace: str = "default", **devices: object) -> Json:
    wanted: Json = {"requests": list(requests), **devices}
    spec = {"devices": wanted}
    return _object("ResourceClaim", name, spec, namespace)


def template(name: str, *requests: Json, namespace: str = "default", **devices: object) -> Json:
    spec = claim(name, *requests, namespace=namespace, **devices)["spec"]
    return _object("ResourceClaimTemplate", name, {"spec": spec}, namespace)


def claiming(manifest: Json, *sources: Json) -> Json:
    """Have a pod use these claims or templates."""
    for source in sources:
        name = source["metadata"]["name"]
        key = "resourceClaim" + source["kind"].removeprefix("ResourceClaim") + "Name"
        manifest["spec"].setdefault("resourceClaims", []).append({"name": name, key: name})
        resources = manifest["spec"]["containers"][0]["resources"]
        resources.setdefault("claims", []).append({"name": name})
    return manifest
