"""A small Kubernetes API client."""

from __future__ import annotations

import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from .process import PATIENCE, HarnessError

Json = dict[str, Any]


class ApiError(HarnessError):
    def __init__(self, request: str, status: int, body: bytes) -> None:
        super().__init__(f"{request}: HTTP {status}: {body.decode(errors='replace')}")
        self.status = status


def collection_path(manifest: Json) -> str:
    version = manifest["apiVersion"]
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if namespace := manifest["metadata"].get("namespace"):
        root += f"/namespaces/{namespace}"
    kind = manifest["kind"].lower()
    return f"{root}/{kind}es" if kind.endswith("s") else f"{root}/{kind}s"


def object_path(manifest: Json) -> str:
    return f"{collection_path(manifest)}/{manifest['metadata']['name']}"


class Api:
    """Speaks to an API server on loopback, over one kept-alive connection for each thread."""

    def __init__(self, port: int, ca_file: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=str(ca_file))
        self.authorization = {"Authorization": f"Bearer {token}"}
        self._connections: dict[int, http.client.HTTPSConnection] = {}

    def request(self, method: str, path: str, body: Json | None = None) -> bytes:
        """Return the body of a 2xx reply, or raise ApiError."""
        try:
            status, reply = self._exchange(method, path, body)
        except (ConnectionError, ssl.SSLEOFError):
            # The server has closed an idle connection, or was restarted.
            status, reply = self._exchange(method, path, body)
        if status >= 300:
            raise ApiError(f"{method} {path}", status, reply)
        return reply

    def get(self, path: str) -> Json:
        return self._json("GET", path)

    def post(self, path: str, body: Json) -> Json:
        return self._json("POST", path, body)

    def patch(self, path: str, merge_patch: Json) -> Json:
        return self._json("PATCH", path, merge_patch)

    def delete(self, path: str) -> None:
        """Delete an object or a collection, without waiting for a kubelet or a controller."""
        self.request("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def create(self, manifest: Json) -> Json:
        return self.post(collection_path(manifest), manifest)

    def watch(self, path: str, resource_version: str, seconds: int) -> Iterator[Json]:
        """Yield a collection's events until the server ends the watch, within `seconds`."""
        path += f"?watch=1&resourceVersion={resource_version}&timeoutSeconds={seconds}"
        with closing(self._connect(seconds + PATIENCE)) as connection:
            connection.request("GET", path, headers=self.authorization)
            response = connection.getresponse()
            if response.status != 200:
                raise ApiError(f"GET {path}", response.status, response.read())
            for line in response:
                yield json.loads(line)

    def trust(self, ca_file: Path) -> None:
        """Accept certificates of this authority as well."""
        self._tls.load_verify_locations(cafile=str(ca_file))

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connect(self, timeout: float) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            "127.0.0.1", self._port, timeout=timeout, context=self._tls
        )

    def _json(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(self.request(method, path, body))
        return reply

    def _exchange(self, method: str, path: str, body: Json | None) -> tuple[int, bytes]:
        thread = threading.get_ident()
        connection = self._connections.get(thread) or self._connect(2 * PATIENCE)
        self._connections[thread] = connection
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        payload = None if body is None else json.dumps(body).encode()
        try:
            connection.request(
                method, path, payload, {**self.authorization, "Content-Type": media}
            )
            response = connection.getresponse()
            return response.status, response.read()
        except BaseException:
            connection.close()
            raise
