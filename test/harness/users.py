"""Connections that belong to another user of this machine."""

from __future__ import annotations

import http.client
import os
import socket
import subprocess
from contextlib import closing

from .process import PATIENCE

NOBODY = 65534


def connect_as_another_user(port: int) -> socket.socket:
    """The kernel goes by the owner of the socket, which it takes root or sudo to change."""
    client = socket.socket()
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    path = f"/proc/{os.getpid()}/fd/{client.fileno()}"
    subprocess.run([*sudo, "chown", str(NOBODY), path], check=True, timeout=PATIENCE)
    client.settimeout(PATIENCE)
    client.connect(("127.0.0.1", port))
    return client


def status_as_another_user(port: int, request: str) -> int:
    """`request` is a method and a path, as in "GET /healthz"."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.sock = connect_as_another_user(port)
        method, path = request.split()
        connection.request(method, path)
        return connection.getresponse().status
