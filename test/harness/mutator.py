"""Another party's admission webhook, such as Kueue's, which refuses or changes new pods."""

from __future__ import annotations

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import Json
from .control_plane import ControlPlane
from .pods import pod
from .process import Service, wait_until

_REGISTRATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
_NAME = "mutator.example.com"
_PROBE = "mutator-probe"


class Mutator(Service):
    """`rules` maps a pod's label `app` to fields for its spec, or to None to refuse it."""

    def __init__(self, plane: ControlPlane) -> None:
        self.rules: dict[str, Json | None] = {_PROBE: {"hostname": _PROBE}}
        self._plane = plane

    def start(self) -> None:
        """Return once the API server calls it."""
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps({**review, "response": respond(review["request"])}).encode()
                self.send_response_only(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._plane.serving.certificate, self._plane.serving.key)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self._plane.api.post(_REGISTRATIONS, self._registration())
        wait_until(self._is_called, "the API server to call the webhook")

    def stop(self) -> None:
        self._plane.api.delete(f"{_REGISTRATIONS}/{_NAME}")
        self._server.shutdown()
        self._server.server_close()

    def _registration(self) -> Json:
        authority = base64.b64encode(self._plane.authority.certificate.read_bytes()).decode()
        url = f"https://127.0.0.1:{self._server.server_port}"
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        webhook = {
            "name": _NAME,
            "clientConfig": {"url": url, "caBundle": authority},
            "rules": [{**rule, "operations": ["CREATE"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",  # The API server may still call it after it has stopped.
        }
        return {"metadata": {"name": _NAME}, "webhooks": [webhook]}

    def _is_called(self) -> bool:
        probe = pod(_PROBE, labels={"app": _PROBE})
        admitted = self._plane.api.post("/api/v1/namespaces/default/pods?dryRun=All", probe)
        return "hostname" in admitted["spec"]

    def _respond(self, request: Json) -> Json:
        fields = self.rules.get(request["object"]["metadata"].get("labels", {}).get("app"), {})
        response = {"uid": request["uid"], "allowed": fields is not None}
        if not fields:
            return response
        patch = [{"op": "add", "path": f"/spec/{key}", "value": fields[key]} for key in fields]
        encoded = base64.b64encode(json.dumps(patch).encode()).decode()
        return {**response, "patchType": "JSONPatch", "patch": encoded}
