"""A proxy through which the server's words arrive late."""

from __future__ import annotations

import queue
import socket
import threading
import time
from contextlib import suppress

from .fault_proxy import FaultProxy


class LaggingProxy(FaultProxy):
    """Holds back all that the server sends by `lag` seconds, which may change at any time."""

    lag = 0.0

    def _relay(self, client: socket.socket, server: socket.socket) -> None:
        late: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        server.settimeout(None)
        threading.Thread(target=self._collect, args=(server, late), daemon=True).start()
        threading.Thread(target=self._deliver, args=(late, client), daemon=True).start()
        try:
            while data := client.recv(65536):
                server.sendall(data)
        finally:
            server.shutdown(socket.SHUT_RDWR)

    def _collect(self, server: socket.socket, late: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            while data := server.recv(65536):
                late.put((time.monotonic() + self.lag, data))
        late.put((0, b""))

    def _deliver(self, late: queue.SimpleQueue[tuple[float, bytes]], client: socket.socket) -> None:
        with suppress(OSError):
            for due, data in iter(late.get, (0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
