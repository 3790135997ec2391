"""The benchmark's own programs: building them, and running the two that slicewise is held to."""

from __future__ import annotations

import functools
import json
import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, HarnessError, Json, Process, free_port
from harness.control_plane import find_tool
from harness.process import new_directory

_HERE = Path(__file__).parent
_BUILT = ROOT / "build/bench"


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode != 0:
        raise HarnessError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@functools.cache
def rig() -> Path:
    """Check and build the Go program."""
    go, source = find_tool("go"), _HERE / "rig"
    env = {**os.environ, "CGO_ENABLED": "0", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    if untidy := output_of(go.with_name("gofmt"), "-l", source):
        raise HarnessError(f"gofmt would change:\n{untidy}")
    output_of(go, "vet", "-C", source, ".", env=env)
    output_of(go, "build", "-C", source, "-buildvcs=false", "-o", _BUILT / "rig", ".", env=env)
    return _BUILT / "rig"


def generated(flag: str, count: int) -> list[Json]:
    """Return the rig's "nodes" or pending "pods", without what an API server assigns."""
    lines = output_of(rig(), "objects", f"-{flag}={count}").splitlines()
    objects: list[Json] = [json.loads(line) for line in lines]
    for manifest in objects:
        for assigned in ("uid", "resourceVersion", "managedFields"):
            del manifest["metadata"][assigned]
    return objects


@functools.cache
def _echo() -> Path:
    _BUILT.mkdir(parents=True, exist_ok=True)
    flags = output_of("pkg-config", "--cflags", "--libs", "libmicrohttpd").split()
    output_of("cc", "-O2", "-o", _BUILT / "echo", _HERE / "echo.c", *flags)
    return _BUILT / "echo"


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(directory: Path, command: Sequence[str | Path], *ports: int) -> Iterator[None]:
    process = Process(command, new_directory(directory, "server") / "log")
    try:
        process.wait_until(lambda: all(map(_is_listening, ports)), "open port")
        yield
    finally:
        process.kill()


@contextmanager
def empty_extender(directory: Path) -> Iterator[int]:
    """Yield its port."""
    port = free_port()
    with serving(directory, [rig(), "empty", f"-port={port}"], port):
        yield port


@contextmanager
def echo(directory: Path) -> Iterator[int]:
    """Yield its port."""
    port = free_port()
    with serving(directory, [_echo(), str(port)], port):
        yield port
