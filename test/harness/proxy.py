"""What the proxies share: a loopback port, a thread for each client, and ways to break them."""

from __future__ import annotations

import socket
import threading
from contextlib import suppress

from .process import Service, free_port


class Proxy(Service):
    def __init__(self) -> None:
        self.port = free_port()
        self._clients: set[socket.socket] = set()
        self._swallowed: set[socket.socket] = set()

    def start(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """Break the connections that are open now."""
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def black_hole(self) -> None:
        """Keep the connections that are open now, but let nothing more through them."""
        self._swallowed = set(self._clients)

    def _serve(self, client: socket.socket) -> None:
        raise NotImplementedError

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.add(client)
                threading.Thread(target=self._attend, args=(client,), daemon=True).start()

    def _attend(self, client: socket.socket) -> None:
        with suppress(OSError), client:
            self._serve(client)
        self._clients.discard(client)
