"""A stand-in for the kubelet, which runs the containers of a pod as local programs."""

from __future__ import annotations

import base64
import http.client
import json
import re
import signal
import ssl
import time
from contextlib import closing, suppress
from pathlib import Path

import yaml

from .api import Json
from .control_plane import ControlPlane
from .process import PATIENCE, HarnessError, Process, Service, free_port, new_directory, wait_until
from .slicewise import check_sanitizers, slicewise_binary

_PORTS = (10250, 10259, 10288, 10289)
_USUAL_GRACE_SECONDS = 30
_USUAL_PERIOD_SECONDS = 10
_BACK_OFF_SECONDS = 10


class Replica(Service):
    """Runs one pod of a Deployment or DaemonSet, with its own arguments, volumes and probes.

    Three things differ from a real pod: ports are moved to free ones on loopback, volumes are
    folders under `directory`, and the service account's token comes in a kubeconfig.
    """

    def __init__(self, directory: Path, plane: ControlPlane, workload: Json) -> None:
        self.ports = {port: free_port() for port in _PORTS}
        self.processes: dict[str, Process] = {}
        self._plane = plane
        self._directory = new_directory(directory, "replica")
        self._namespace = f"/api/v1/namespaces/{workload['metadata']['namespace']}"
        self._spec = workload["spec"]["template"]["spec"]
        account = f"{self._namespace}/serviceaccounts/{self._spec['serviceAccountName']}"
        token = plane.api.post(f"{account}/token", {"spec": {}})["status"]["token"]
        self.kubeconfig = plane.kubeconfig({"token": token})

    def start(self) -> None:
        self.sync_volumes()
        for container in self._containers():
            self._start_container(container)

    def stop(self) -> None:
        for process in reversed(self.processes.values()):
            process.kill()
        for process in self.processes.values():
            check_sanitizers(process.output())

    def restart_when_unhealthy(self, name: str) -> float:
        """Act on a container's livenessProbe at the kubelet's pace, and return the seconds taken.

        The container has failed before, so its restart is backed off.
        """
        started = time.monotonic()
        container = self._container(name)
        if not self._stop_if_failing(container, "livenessProbe"):
            raise HarnessError(f"{name} passes its livenessProbe")
        time.sleep(_BACK_OFF_SECONDS)
        self._start_container(container)
        return time.monotonic() - started

    def stop_until_backed_off(self, name: str) -> None:
        """Act on a container's failing probes as the kubelet does, which twice restarts at once."""
        container = self._container(name)
        for probe in "livenessProbe", "startupProbe", "startupProbe":
            if not self.processes[name].running():
                self._launch(container)
            if not self._stop_if_failing(container, probe):
                raise HarnessError(f"{name} passes its {probe}")

    def sync_volumes(self) -> None:
        """Bring the mounted ConfigMaps and Secrets up to date."""
        for volume in self._spec["volumes"]:
            folder = self._directory / volume["name"]
            folder.mkdir(exist_ok=True)
            for name, text in self._files_of(volume).items():
                (folder / "new").write_text(text)
                (folder / "new").replace(folder / name)

    def _containers(self) -> list[Json]:
        return [*self._spec.get("initContainers", []), *self._spec["containers"]]

    def _container(self, name: str) -> Json:
        return next(each for each in self._containers() if each["name"] == name)

    def _stop_if_failing(self, container: Json, key: str) -> bool:
        probe, process = container[key], self.processes[container["name"]]
        port = self._port_of(container, probe["httpGet"])
        for _ in range(probe["failureThreshold"]):
            due = time.monotonic() + probe.get("periodSeconds", _USUAL_PERIOD_SECONDS)
            if _answers(port, probe["httpGet"], probe["timeoutSeconds"]):
                return False
            time.sleep(max(0.0, due - time.monotonic()))
        process.signal(signal.SIGTERM)
        grace = probe.get("terminationGracePeriodSeconds", _USUAL_GRACE_SECONDS)
        with suppress(HarnessError):
            wait_until(lambda: not process.running(), "its exit", grace)
        process.kill()
        return True

    def _port_of(self, container: Json, probe: Json) -> int:
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        return self.ports[ports.get(probe["port"], probe["port"])]

    def _files_of(self, volume: Json) -> dict[str, str]:
        if "secret" in volume:
            source = f"{self._namespace}/secrets/{volume['secret']['secretName']}"
            files = self._plane.api.get(source)["data"].items()
            return {name: base64.b64decode(text).decode() for name, text in files}
        source = f"{self._namespace}/configmaps/{volume['configMap']['name']}"
        files = self._plane.api.get(source)["data"].items()
        return {name: self._with_credentials(self._on_loopback(text)) for name, text in files}

    def _start_container(self, container: Json) -> None:
        process = self._launch(container)
        process.wait_until(lambda: self._passes_probes(container), "success of every probe")

    def _launch(self, container: Json) -> Process:
        name = container["name"]
        arguments = [self._on_loopback(argument) for argument in container["args"]]
        for mount in container["volumeMounts"]:
            folder = str(self._directory / mount["name"])
            arguments = [argument.replace(mount["mountPath"], folder) for argument in arguments]
        if "command" in container:
            program = self._plane.programs / container["command"][0]
        else:
            program = slicewise_binary()  # The image's entry point.
        log = self._directory / f"{name}.log"
        process = Process([program, *arguments], log, {"KUBECONFIG": str(self.kubeconfig)})
        self.processes[name] = process
        return process

    def _on_loopback(self, text: str) -> str:
        text = text.replace("$(POD_IP)", "127.0.0.1")
        return re.sub(r"\b\d{5}\b", lambda port: str(self.ports.get(int(port[0]), port[0])), text)

    def _with_credentials(self, text: str) -> str:
        config = yaml.safe_load(text)
        if config.get("kind") != "KubeSchedulerConfiguration":
            return text
        config.setdefault("clientConnection", {}).setdefault("kubeconfig", str(self.kubeconfig))
        return json.dumps(config)

    def _passes_probes(self, container: Json) -> bool:
        probes = [probe["httpGet"] for key, probe in container.items() if key.endswith("Probe")]
        return all(_answers(self._port_of(container, probe), probe) for probe in probes)


def _answers(port: int, probe: Json, timeout: float = PATIENCE) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    if probe.get("scheme") == "HTTPS":
        # Like the kubelet, take the certificate that the program made for itself.
        tls = ssl.create_default_context()
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=timeout, context=tls)
    with closing(connection), suppress(ConnectionError, TimeoutError):
        connection.request("GET", probe["path"])
        return connection.getresponse().status == 200
    return False
