"""A node: containerd, a kubelet and a device plugin, in a mount namespace of their own."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from harness import ApiError, HarnessError, Json, Process, time_sliced_node, whole_node
from harness.nodes import GPU, T4
from harness.process import Service, new_directory, wait_until

from . import images
from .plane import ADDRESS, Plane, require_own_namespaces

CARDS = 2

_MOUNTS = """
for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mount --make-rshared /
echo mounted
exec sleep infinity
"""

_CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
sandbox_image = "{sandbox}"
cni = {{bin_dir = "{programs}", conf_dir = "{networks}"}}
"""

_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "featureGates": {"KubeletInUserNamespace": True, "ResourceHealthStatus": True},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "enableServer": False,
    "resolvConf": "",
    "healthzPort": 0,
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
    # A change of devices shows in a second, and not in ten.
    "nodeStatusUpdateFrequency": "1s",
}


class Node(Service):
    """Has two T4 cards. `number` picks its pods' subnet, and `archives` hold its images."""

    def __init__(
        self, directory: Path, plane: Plane, name: str, number: int, archives: Sequence[Path]
    ) -> None:
        require_own_namespaces()
        self.name = name
        self.path = f"/api/v1/nodes/{name}"
        self._plane = plane
        self._subnet = f"10.88.{number}.0/24"
        self._archives = archives
        self._directory = new_directory(directory, name)
        self._processes: dict[str, Process] = {}
        self._devices: dict[str, str] = {}

    def start(self) -> None:
        command = ["unshare", "--mount", "--propagation=private", "sh", "-ec", _MOUNTS]
        holder = self._processes["mounts"] = Process(command, self._directory / "mounts.log")
        holder.wait_until(lambda: "mounted" in holder.output().split(), "the node's folders")
        self._root = Path(f"/proc/{holder.pid}/root")
        self._enter = ["nsenter", "--mount", f"--target={holder.pid}"]
        self._start_containerd()
        self._start_kubelet()
        self._write_devices(_devices(self.name, 1, ()), failing=False)
        self.start_plugin()

    def stop(self) -> None:
        """Its containers run on until the PID namespace ends."""
        with suppress(OSError):
            shutil.copytree(self._root / "var/log/pods", self._directory / "pods")
        for process in reversed(self._processes.values()):
            process.kill()

    def advertise(
        self, replicas: int = 1, unhealthy: Collection[str] = (), failing: bool = False
    ) -> None:
        """Tell the plugin what to offer, and wait until the node's status shows it."""
        self._write_devices(_devices(self.name, replicas, unhealthy), failing)
        self._await_devices()

    def label(self, replicas: int = 1) -> None:
        """Label the node as GPU Feature Discovery would."""
        sliced = time_sliced_node(self.name, CARDS, replicas, card=T4)
        model = sliced if replicas > 1 else whole_node(self.name, CARDS, card=T4)
        self._plane.api.patch(self.path, {"metadata": {"labels": model["metadata"]["labels"]}})

    def start_plugin(self) -> None:
        if "plugin" not in self._processes:
            script = Path(__file__).with_name("device_plugin.py")
            self._run("plugin", sys.executable, script, self._directory / "devices.json")
            self._await_devices()

    def stop_plugin(self) -> None:
        self._processes.pop("plugin").kill()
        wait_until(lambda: self._units("allocatable") == 0, f"{self.name} to miss its plugin")

    def devices_of(self, pod: Json) -> str:
        """Return the IDs that a pod's container was given, as it has printed them."""
        folder = self._root / "var/log/pods"

        def printed() -> list[str]:
            logs = folder.glob(f"*_{pod['metadata']['uid']}/main/*.log")
            return [word for log in logs for word in log.read_text().split()[3:]]

        return wait_until(printed, f"the output of {pod['metadata']['name']}")[0]

    def _run(self, name: str, *command: str | Path) -> Process:
        log = new_directory(self._directory, name) / f"{name}.log"
        process = self._processes[name] = Process([*self._enter, *command], log)
        process.name = name
        return process

    def _import(self, archive: Path) -> None:
        ctr = self._plane.programs / "ctr"
        process = self._run("ctr", ctr, "--namespace=k8s.io", "images", "import", archive)
        if process.wait() != 0:
            raise HarnessError(f"{self.name} could not import {archive}:\n{process.tail()}")

    def _start_containerd(self) -> None:
        programs, networks = self._plane.programs, new_directory(self._directory, "cni")
        addresses: Json = {"type": "host-local", "subnet": self._subnet}
        plugin = {"type": "ptp", "ipam": {**addresses, "routes": [{"dst": f"{ADDRESS}/32"}]}}
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [plugin]}
        (networks / "pods.conflist").write_text(json.dumps(network))
        config = self._directory / "containerd.toml"
        sandbox = f"{images.WORKLOAD}:{images.TAG}"
        config.write_text(_CONTAINERD.format(sandbox=sandbox, programs=programs, networks=networks))

        containerd = self._run("containerd", programs / "containerd", f"--config={config}")
        containerd.wait_until(lambda: "successfully booted" in containerd.output(), "readiness")
        for archive in self._archives:
            self._import(archive)

    def _start_kubelet(self) -> None:
        config = self._directory / "kubelet.json"
        config.write_text(json.dumps(_KUBELET))
        flags = [f"--config={config}", f"--kubeconfig={self._plane.admin_kubeconfig}"]
        flags += [f"--hostname-override={self.name}", f"--node-ip={ADDRESS}"]
        kubelet = self._run("kubelet", self._plane.programs / "kubelet", *flags)
        kubelet.wait_until(self._is_ready, "a ready node")

    def _is_ready(self) -> bool:
        """A new node has a taint until the node lifecycle controller has seen it ready."""
        try:
            return not self._plane.api.get(self.path)["spec"].get("taints")
        except ApiError:
            return False

    def _write_devices(self, devices: dict[str, str], failing: bool) -> None:
        self._devices = devices
        draft = self._directory / "devices.draft"
        draft.write_text(json.dumps({"devices": devices, "failing": failing}))
        draft.replace(self._directory / "devices.json")

    def _units(self, kind: str) -> int:
        return int(self._plane.api.get(self.path)["status"][kind].get(GPU, 0))

    def _await_devices(self) -> None:
        wanted = len(self._devices), list(self._devices.values()).count("Healthy")
        self._processes["plugin"].wait_until(
            lambda: (self._units("capacity"), self._units("allocatable")) == wanted,
            f"capacity and allocatable of {wanted} on {self.name}",
        )


def _devices(node: str, replicas: int, unhealthy: Collection[str]) -> dict[str, str]:
    """NVIDIA's plugin names a card by its UUID, and a replica UUID::NUMBER."""
    suffixes = [f"::{number}" for number in range(replicas)] if replicas > 1 else [""]
    cards = [f"GPU-{node}-{index}" for index in range(CARDS)]
    return {
        card + suffix: "Unhealthy" if card in unhealthy else "Healthy"
        for card in cards
        for suffix in suffixes
    }
