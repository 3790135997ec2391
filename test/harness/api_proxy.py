"""A proxy that ends TLS in front of the API server, so that it can spoil single replies."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .api import Json
from .control_plane import ControlPlane
from .proxy import Proxy


@dataclass(frozen=True)
class Refusal:
    """A reply that the proxy gives in the API server's place."""

    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of_api(status: int, retry_after: int | None = None) -> Refusal:
        message = http.HTTPStatus(status).phrase
        body = {"kind": "Status", "status": "Failure", "message": message, "code": status}
        headers = {"Content-Type": "application/json"}
        if retry_after:
            headers["Retry-After"] = str(retry_after)
        return Refusal(status, json.dumps(body).encode(), headers)

    @staticmethod
    def web_page(status: int) -> Refusal:
        return Refusal(status, b"<html><h1>Sorry</h1></html>", {"Content-Type": "text/html"})


class ApiProxy(Proxy):
    """Relays requests. Its attributes are the faults, and may be set at any time."""

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__()
        self.refusal: Refusal | None = None  # The reply to every new request.
        self.closed = False  # New connections end at once.
        self.tearing = False  # Each watch ends in the middle of its next event.
        self.delay = 0.0  # Seconds that each watch event is held back.
        self.on_request: Callable[[str], None] = lambda path: None  # May hold the request up.
        self._plane = plane
        self._client_tls = ssl.create_default_context(cafile=str(plane.authority.certificate))
        self._server_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._server_tls.load_cert_chain(plane.serving.certificate, plane.serving.key)

    def kubeconfig(self, user: Json | None = None) -> Path:
        """Write a kubeconfig that leads through the proxy, by default as the read-only account."""
        return self._plane.kubeconfig_through(self.port, user)

    def heal(self) -> None:
        self.refusal, self.closed, self.tearing, self.delay = None, False, False, 0.0

    def _serve(self, client: socket.socket) -> None:
        with suppress(http.client.HTTPException):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # TLS gets a duplicate, as cut() must not touch its state from another thread.
            with self._server_tls.wrap_socket(client.dup(), server_side=True) as secured:
                with suppress(_Swallowed):
                    self._answer_all(secured, self._sender(client, secured))
                while client in self._swallowed and secured.recv(65536):
                    pass

    def _sender(self, client: socket.socket, secured: ssl.SSLSocket) -> Callable[[bytes], None]:
        def send(data: bytes) -> None:
            if client in self._swallowed:
                raise _Swallowed
            secured.sendall(data)

        return send

    def _answer_all(self, secured: ssl.SSLSocket, send: Callable[[bytes], None]) -> None:
        with secured.makefile("rb") as requests:
            while (line := requests.readline()) and not self.closed:
                method, path = line.decode().split()[:2]
                headers = dict(http.client.parse_headers(requests))
                body = requests.read(int(headers.get("Content-Length", 0)))
                self.on_request(path)
                if refusal := self.refusal:
                    send(_head(refusal.status, refusal.headers) + _chunk(refusal.body))
                else:
                    with closing(self._connect()) as upstream:
                        upstream.request(method, path, body or None, headers)
                        self._relay(upstream.getresponse(), send, is_watch="watch=1" in path)
                send(_chunk(b""))

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=self._client_tls)

    def _relay(
        self, reply: http.client.HTTPResponse, send: Callable[[bytes], None], is_watch: bool
    ) -> None:
        kept = ("Content-Type", "Content-Encoding", "Retry-After")
        send(_head(reply.status, {key: text for key, text in reply.getheaders() if key in kept}))
        while data := reply.read1(65536):
            if is_watch and self.tearing:
                send(_chunk(data[:len(data) // 2]))
                raise ConnectionAbortedError
            if is_watch:
                time.sleep(self.delay)
            send(_chunk(data))


class _Swallowed(Exception):
    """The connection has fallen into the black hole."""


def _head(status: int, headers: Mapping[str, str]) -> bytes:
    lines = [f"HTTP/1.1 {status} -", "Transfer-Encoding: chunked"]
    lines += [f"{key}: {text}" for key, text in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)
