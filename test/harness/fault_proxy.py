"""A TCP proxy in front of one loopback port, which breaks connections on demand."""

from __future__ import annotations

import select
import socket
from contextlib import suppress
from typing import Literal

from .process import PATIENCE
from .proxy import Proxy

Protocol = Literal["tcp", "http", "socks5"]


class FaultProxy(Proxy):
    """Relays to `port` on loopback, whatever destination an HTTP or SOCKS client names.

    While `refusing` is true, new connections are closed at once. While `stalling` is true, they
    get no answer.
    """

    def __init__(self, port: int, protocol: Protocol = "tcp") -> None:
        super().__init__()
        self.refusing = False
        self.stalling = False
        self.destinations: set[str] = set()  # The hosts that clients named.
        self._upstream = ("127.0.0.1", port)
        self._protocol = protocol

    def _serve(self, client: socket.socket) -> None:
        with suppress(IndexError):
            while self.stalling and client.recv(65536):
                pass
            if self.refusing or self.stalling:
                return
            if self._protocol == "http":
                self._greet_http(client)
            elif self._protocol == "socks5":
                self._greet_socks(client)
            with socket.create_connection(self._upstream, PATIENCE) as server:
                self._relay(client, server)

    def _greet_http(self, client: socket.socket) -> None:
        with client.makefile("rb", buffering=0) as request:
            destination = request.readline().split()[1].decode()
            while request.readline().strip():
                pass
        self.destinations.add(destination.rpartition(":")[0])
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")

    def _greet_socks(self, client: socket.socket) -> None:
        """Speak enough of RFC 1928 for a client that names its host and has no password."""
        client.recv(256)
        client.sendall(b"\x05\x00")
        request = client.recv(512)
        self.destinations.add(request[5:-2].decode(errors="replace"))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))

    def _relay(self, client: socket.socket, server: socket.socket) -> None:
        peers = {client: server, server: client}
        while True:
            for source in select.select(list(peers), [], [])[0]:
                data = source.recv(65536)
                if client not in self._swallowed and data:
                    peers[source].sendall(data)
                elif client in self._swallowed and source is server:
                    del peers[server]  # Not even the server's hanging up gets through.
                elif not data:
                    return
