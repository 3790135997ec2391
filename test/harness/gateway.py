"""What stands in front of a Prometheus: it ends TLS, sees credentials, and may spoil replies."""

from __future__ import annotations

import http.client
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .monitoring import Prometheus
from .pki import KeyPair
from .process import PATIENCE, Service


@dataclass(frozen=True)
class Query:
    path: str
    headers: Message
    true_reply: bytes


@dataclass(frozen=True)
class Answer:
    """Its end is that of the connection, unless a header gives a length."""

    pieces: Iterable[bytes]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


def faithful(query: Query) -> Answer:
    return Answer([query.true_reply])


class Gateway(Service):
    """`answer` may be replaced at any time. It serves the API under any prefix."""

    def __init__(self, prometheus: Prometheus, pair: KeyPair | None = None) -> None:
        self.answer: Callable[[Query], Answer] = faithful
        self.queries: list[Query] = []
        self.stopping = threading.Event()
        self._prometheus = prometheus
        relay = self._relay

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(OSError):
                    relay(self)

            do_GET = do_POST

            def log_message(self, *_arguments: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if pair else 'http'}://127.0.0.1:{self._server.server_port}"
        if pair:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pair.certificate, pair.key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def start(self) -> None:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def _relay(self, request: BaseHTTPRequestHandler) -> None:
        form = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        upstream = http.client.HTTPConnection("127.0.0.1", self._prometheus.port, timeout=PATIENCE)
        with closing(upstream):
            media = {"Content-Type": "application/x-www-form-urlencoded"}
            upstream.request("POST", "/api/v1/query", form, media)
            query = Query(request.path, request.headers, upstream.getresponse().read())
        self.queries.append(query)
        answer = self.answer(query)
        request.send_response(answer.status)
        for key, text in answer.headers.items():
            request.send_header(key, text)
        request.end_headers()
        for piece in answer.pieces:
            request.wfile.write(piece)
