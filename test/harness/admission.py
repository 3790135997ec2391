"""The admission webhook behind a real API server, and pods for it."""

from __future__ import annotations

import base64
import json
import ssl
from collections.abc import Callable, Mapping
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from .api import ApiError, Json, collection_path, object_path
from .control_plane import ControlPlane
from .monitoring import wait_for_metric
from .pods import pod
from .process import PATIENCE, free_port, wait_until
from .slicewise import Slicewise

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def annotated(manifest: Json, key: str, value: str) -> Json:
    manifest["metadata"].setdefault("annotations", {})[f"slicewise/{key}"] = value
    return manifest


def sized(name: str, gpus: int = 1, **options: Any) -> Json:
    """Build a pod that opts in to right-sizing. By default it suits qcs07's free slice."""
    options = {"accept": "mig,whole", "gpu_memory": "20Gi", **options}
    return annotated(pod(name, gpus, **options), "right-size", "true")


def resource_of(manifest: Json) -> str:
    """Return the one device that the first container names, in its requests and limits together."""
    resources = manifest["spec"]["containers"][0]["resources"]
    (name,) = {*resources["limits"], *resources["requests"]} - {"cpu", "memory"}
    return str(name)


def terms_of(manifest: Json) -> list[Json]:
    return list(manifest["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])


def dry_run(plane: ControlPlane, manifest: Json) -> Json:
    return plane.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)


class Webhooks:
    """Starts replicas of the webhook with `serve`, and registers each with the API server."""

    def __init__(
        self, plane: ControlPlane, serve: Callable[..., Slicewise], directory: Path
    ) -> None:
        self.ports: list[int] = []
        self._plane = plane
        self._serve = serve
        self._directory = directory
        self._registrations: list[Json] = []

    def start(
        self,
        config: Json | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        kubeconfig: Path | None = None,
    ) -> Slicewise:
        """With `labels`, it is called only for pods that have them. They run in order of start."""
        port, pair = free_port(), self._plane.authority.server()
        self.ports.append(port)
        path = self._directory / f"{port}.yaml"
        path.write_text(json.dumps({"apiVersion": "slicewise/v1", **(config or {})}))
        slicewise = self._serve(
            *("--kubeconfig", kubeconfig or self._plane.reader_kubeconfig, "--config", path),
            *("--admission-listen", f"127.0.0.1:{port}"),
            *("--admission-cert-file", pair.certificate, "--admission-key-file", pair.key),
        )
        for resource in "nodes", "pods":
            wait_for_metric(slicewise, f'cache_watching{{resource="{resource}"}}', 1)
        self._register(port, labels or {})

        def is_called() -> bool:
            self.dry_run(pod("probe", 1, labels=labels))
            return bool(slicewise.logs("mutate", name="probe"))

        wait_until(is_called, "the API server's first call")
        return slicewise

    def dry_run(self, manifest: Json) -> Json:
        return dry_run(self._plane, manifest)

    def warnings(self, manifest: Json) -> tuple[Json, str]:
        """Create a pod, and return it with the warnings that kubectl would print."""
        tls = ssl.create_default_context(cafile=self._plane.authority.certificate)
        headers = {**self._plane.api.authorization, "Content-Type": "application/json"}
        path = collection_path(manifest)
        connection = HTTPSConnection("127.0.0.1", self._plane.port, timeout=PATIENCE, context=tls)
        with closing(connection):
            connection.request("POST", path, json.dumps(manifest), headers)
            reply = connection.getresponse()
            if reply.status != 201:
                raise ApiError(f"POST {path}", reply.status, reply.read())
            return json.load(reply), " ".join(reply.headers.get_all("Warning", []))

    def close(self) -> None:
        for registration in self._registrations:
            self._plane.api.delete(object_path(registration))

    def _register(self, port: int, labels: Mapping[str, str]) -> None:
        authority = base64.b64encode(self._plane.authority.certificate.read_bytes()).decode()
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
        webhook = {
            "name": "pods.slicewise.example",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": f"https://127.0.0.1:{port}/mutate", "caBundle": authority},
            "rules": [{**rule, "resources": ["pods"]}],
            "objectSelector": {"matchLabels": dict(labels)},
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Ignore",
            "reinvocationPolicy": "IfNeeded",
            "timeoutSeconds": 30,
        }
        registration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": f"replica-{len(self._registrations)}"},
            "webhooks": [webhook],
        }
        self._plane.api.create(registration)
        self._registrations.append(registration)
