"""An extender that shows which nodes pass kube-scheduler's own filters."""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import Json
from .process import Service, free_port
from .reports import key_of
from .scheduler import Scheduler


class RecordingExtender(Service):
    """Refuses every node, so the cluster stays still. `offers` has the nodes by NAMESPACE/POD.

    It passes the nodes in `allowed`, which is empty at first.
    """

    def __init__(self) -> None:
        self.allowed: set[str] = set()
        self.offers: defaultdict[str, set[str]] = defaultdict(set)
        self._port = free_port()

    def follow(self, scheduler: Scheduler) -> None:
        """Come after the scheduler's other extenders."""
        url = f"http://127.0.0.1:{self._port}"
        scheduler.config.setdefault("extenders", []).append(
            dict(urlPrefix=url, filterVerb="filter", nodeCacheCapable=True, httpTimeout="30s")
        )

    def attach(self, scheduler: Scheduler) -> None:
        """Have a stock scheduler offer all the nodes that fit, and preempt nobody."""
        self.follow(scheduler)
        scheduler.config["percentageOfNodesToScore"] = 100
        scheduler.config["profiles"][0]["plugins"] = {"postFilter": {"disabled": [{"name": "*"}]}}

    def start(self) -> None:
        refuse = self._refuse

        class Handler(BaseHTTPRequestHandler):
            def handle(self) -> None:
                with suppress(ConnectionError):  # The scheduler was stopped during a retry.
                    super().handle()

            def do_POST(self) -> None:
                call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = json.dumps(refuse(call)).encode()
                self.send_response_only(200)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _refuse(self, call: Json) -> Json:
        # A nominated pod is offered its node alone, and then all nodes.
        self.offers[key_of(call["Pod"])].update(call["NodeNames"])
        failed = dict.fromkeys(set(call["NodeNames"]) - self.allowed, "offered")
        return {"NodeNames": sorted(self.allowed & set(call["NodeNames"])), "FailedNodes": failed}
