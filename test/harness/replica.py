"""A stand-in for the kubelet, which runs the containers of a pod as local programs."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
from contextlib import closing, suppress
from pathlib import Path

import yaml

from .api import Json
from .control_plane import ControlPlane
from .process import PATIENCE, Process, Service, free_port, new_directory
from .slicewise import check_sanitizers, slicewise_binary

_PORTS = (10250, 10259, 10288, 10289)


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
        for container in self._spec.get("initContainers", []) + self._spec["containers"]:
            self._start_container(container)

    def stop(self) -> None:
        for process in reversed(self.processes.values()):
            process.kill()
        for process in self.processes.values():
            check_sanitizers(process.output())

    def sync_volumes(self) -> None:
        """Bring the mounted ConfigMaps and Secrets up to date."""
        for volume in self._spec["volumes"]:
            folder = self._directory / volume["name"]
            folder.mkdir(exist_ok=True)
            for name, text in self._files_of(volume).items():
                (folder / "new").write_text(text)
                (folder / "new").replace(folder / name)

    def _files_of(self, volume: Json) -> dict[str, str]:
        if "secret" in volume:
            source = f"{self._namespace}/secrets/{volume['secret']['secretName']}"
            files = self._plane.api.get(source)["data"].items()
            return {name: base64.b64decode(text).decode() for name, text in files}
        source = f"{self._namespace}/configmaps/{volume['configMap']['name']}"
        files = self._plane.api.get(source)["data"].items()
        return {name: self._with_credentials(self._on_loopback(text)) for name, text in files}

    def _start_container(self, container: Json) -> None:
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
        process.wait_until(lambda: self._passes_probes(container), "success of every probe")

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
        ports = {port["name"]: self.ports[port["containerPort"]] for port in container["ports"]}
        probes = [probe["httpGet"] for key, probe in container.items() if key.endswith("Probe")]
        return all(_answers(ports[probe["port"]], probe) for probe in probes)


def _answers(port: int, probe: Json) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    if probe.get("scheme") == "HTTPS":
        # Like the kubelet, take the certificate that the program made for itself.
        tls = ssl.create_default_context()
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=tls)
    with closing(connection), suppress(ConnectionError):
        connection.request("GET", probe["path"])
        return connection.getresponse().status == 200
    return False
