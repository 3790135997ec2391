"""A device plugin for GPUs that do not exist.

usage: device_plugin.py FILE

FILE holds a JSON object: `devices` maps each device ID to its health, and `failing` makes Allocate
fail. The plugin follows changes to it. It hands out the lowest free IDs first.
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

grpc: Any = importlib.import_module("grpc")  # It has no type annotations.

FOLDER = Path("/var/lib/kubelet/device-plugins")
SOCKET = FOLDER / "test-gpu.sock"
POLL_SECONDS = 0.1

# DevicePluginOptions with its field 2, get_preferred_allocation_available, set.
OPTIONS = b"\x10\x01"


def field(number: int, value: bytes | str) -> bytes:
    """Encode a string or a message as a field of a protocol buffer."""
    data = value.encode() if isinstance(value, str) else value
    length, encoded = len(data), bytearray([number << 3 | 2])
    while length >= 0x80:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*encoded, length]) + data


def read_varint(data: Iterator[int]) -> int:
    low = next(data)
    return low if low < 0x80 else low & 0x7F | read_varint(data) << 7


def fields(message: bytes, number: int) -> list[Any]:
    """Return the values of a field: bytes for a string or a message, else an integer."""
    data, values = iter(message), []
    for key in data:
        amount = read_varint(data)
        value = bytes(next(data) for _ in range(amount)) if key & 7 == 2 else amount
        if key >> 3 == number:
            values.append(value)
    return values


def state() -> Any:
    return json.loads(Path(sys.argv[1]).read_text())


def list_and_watch(_request: bytes, context: Any) -> Iterator[bytes]:
    sent = None
    while context.is_active():
        if (devices := state()["devices"]) != sent:
            sent = devices
            yield b"".join(field(1, field(1, id_) + field(2, devices[id_])) for id_ in devices)
        time.sleep(POLL_SECONDS)


def prefer(request: bytes, _context: Any) -> bytes:
    reply = b""
    for container in fields(request, 1):
        chosen = sorted(fields(container, 1))[: fields(container, 3)[0]]
        reply += field(1, b"".join(field(1, id_) for id_ in chosen))
    return reply


def allocate(request: bytes, context: Any) -> bytes:
    if state()["failing"]:
        context.abort(grpc.StatusCode.UNKNOWN, "GPU is lost")
    reply = b""
    for container in fields(request, 1):
        variable = field(1, "NVIDIA_VISIBLE_DEVICES") + field(2, b",".join(fields(container, 1)))
        reply += field(1, field(1, variable))
    return reply


def serve() -> Any:
    unary = grpc.unary_unary_rpc_method_handler
    methods = {
        "GetDevicePluginOptions": unary(lambda _request, _context: OPTIONS),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "GetPreferredAllocation": unary(prefer),
        "Allocate": unary(allocate),
    }
    handler = grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)
    server = grpc.server(ThreadPoolExecutor(4), [handler])
    server.add_insecure_port(f"unix:{SOCKET}")
    server.start()
    return server


def register() -> None:
    request = field(1, "v1beta1") + field(2, SOCKET.name) + field(3, "nvidia.com/gpu")
    # The kubelet refuses the default authority, which is the socket's path.
    options = [("grpc.default_authority", "localhost")]
    with grpc.insecure_channel(f"unix:{FOLDER}/kubelet.sock", options) as channel:
        call = channel.unary_unary("/v1beta1.Registration/Register")
        call(request + field(4, OPTIONS), wait_for_ready=True, timeout=60)


def main() -> None:
    while True:
        server = serve()
        register()
        # A kubelet deletes every plugin's socket as it starts.
        while SOCKET.exists():
            time.sleep(POLL_SECONDS)
        server.stop(0).wait()


if __name__ == "__main__":
    main()
