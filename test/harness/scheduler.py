"""A real kube-scheduler, stock or with slicewise."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from .api import Json
from .cluster import Cluster, refusal_of
from .control_plane import ControlPlane
from .nodes import GPU
from .pods import pod
from .process import ROOT, Process, Service, new_directory


class Scheduler(Service):
    """Runs config/kube-scheduler.yaml against `extender_url`, or the defaults without one.

    Only addresses, credentials, leader election, the request rate (`qps`) and the profile's name
    differ from that file. A test of another setting edits `config` before start().
    """

    def __init__(
        self,
        directory: Path,
        plane: ControlPlane,
        extender_url: str | None = None,
        *,
        name: str = "default-scheduler",
        qps: int | None = None,
        feature_gates: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.config = _recommended(extender_url) if extender_url else _stock()
        self.config["profiles"][0]["schedulerName"] = name
        self.config["leaderElection"] = {"leaderElect": False}
        connection = self.config.setdefault("clientConnection", {})
        connection["kubeconfig"] = str(plane.scheduler_kubeconfig)
        if qps:
            connection.update(qps=qps, burst=2 * qps)
        self.flags = list(plane.scheduler_flags)
        self.process: Process | None = None
        self._plane = plane
        self._gate_flags = plane.gate_flags(feature_gates)
        self._directory = new_directory(directory, "kube-scheduler")

    def tune(self, gpu_resources: Iterable[str] = (GPU,)) -> None:
        """Make it the best that kube-scheduler can be alone: MostAllocated, over every node."""
        weights = {"cpu": 1, "memory": 1, **dict.fromkeys(sorted(gpu_resources), 10)}
        resources = [{"name": name, "weight": weight} for name, weight in weights.items()]
        arguments = {"scoringStrategy": {"type": "MostAllocated", "resources": resources}}
        plugin = {"name": "NodeResourcesFit", "args": arguments}
        self.config["profiles"][0]["pluginConfig"] = [plugin]
        self.config["percentageOfNodesToScore"] = 100

    def start(self) -> None:
        """Return once the scheduler knows all that was in the cluster before, and is at work."""
        config_file = self._directory / "config.yaml"
        config_file.write_text(yaml.safe_dump(self.config))
        program = self._plane.programs / "kube-scheduler"
        command = [str(program), f"--config={config_file}", "--secure-port=0"]
        command += [*self._gate_flags, *self.flags]
        self.process = Process(command, self._directory / "kube-scheduler.log")
        self._plane.schedulers.append(self.process)
        self._await_first_verdict(self.process)

    def stop(self) -> None:
        if self.process:
            self.process.kill()

    def _await_first_verdict(self, process: Process) -> None:
        # Without a port there is no /readyz. This pod fits nowhere, so no extender is asked.
        spec = {"schedulerName": self.name, "nodeSelector": {"no-such": "node"}}
        probe = pod(f"probe-{process.pid}", cpu=0, memory="0", spec=spec)
        cluster = Cluster(self._plane.api)
        cluster.create(probe)
        process.wait_until(lambda: refusal_of(cluster.get(probe)), "verdict on a first pod")
        cluster.delete(probe)


def _stock() -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{}],
    }


def _recommended(extender_url: str) -> Json:
    config: Json = yaml.safe_load((ROOT / "config/kube-scheduler.yaml").read_text())
    for extender in config["extenders"]:
        extender["urlPrefix"] = extender_url
    return config
