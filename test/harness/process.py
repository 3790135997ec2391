"""Child processes, ports and waiting."""

from __future__ import annotations

import fcntl
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]

# Seconds to wait for anything. Only a failing run waits this long, so it suits a loaded machine.
PATIENCE = 60.0

PORTS = range(20000, 32768)

T = TypeVar("T")
S = TypeVar("S", bound="Service")

_ports_given: set[int] = set()


class HarnessError(Exception):
    """A program failed, or something awaited did not happen."""


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Return the first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise HarnessError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return value


@cache
def _port_locks() -> int:
    """Open the file in which each of this user's runs locks one byte for each port that it has."""
    path = f"/tmp/slicewise-ports-{os.getuid()}"  # Not under TMPDIR, which differs between runs.
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def free_port() -> int:
    """Pick a port that stays free while its server is down.

    It is below the ephemeral range, so no client takes it. No other test process is given it until
    this one ends.
    """
    for port in random.SystemRandom().sample(PORTS, 100):
        if port in _ports_given:
            continue
        with socket.socket() as probe:
            try:
                fcntl.lockf(_port_locks(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        _ports_given.add(port)
        return port
    raise HarnessError("found no free port on 127.0.0.1")


def clean_environment(home: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Build an environment that leads to none of the user's clusters, credentials or proxies."""
    kept = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS")
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        "HOME": str(home),
        "UBSAN_OPTIONS": "print_stacktrace=1",
        **(extra or {}),
    }


def new_directory(parent: Path, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent))


class Process:
    """A child whose output goes to a log file.

    It has a session of its own, so that Ctrl-C reaches only its owner, who stops things in order.
    Should the owner be killed, the kernel kills the child: start it from a thread that outlives it.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
    ) -> None:
        self.name = Path(command[0]).name
        self.log = log
        setpriv = shutil.which("setpriv")
        tether = [setpriv, "--pdeathsig", "KILL"] if setpriv else []
        with log.open("wb") as output, open(stdin or os.devnull, "rb") as source:
            self._child = subprocess.Popen(
                [*tether, *command],
                stdin=source,
                stdout=output,
                stderr=output,
                env=clean_environment(log.parent, env),
                start_new_session=True,
            )
        self.pid = self._child.pid

    def running(self) -> bool:
        return self._child.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def tail(self, lines: int = 30) -> str:
        return "\n".join(self.output().splitlines()[-lines:])

    def wait_until(self, probe: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
        """Wait as wait_until() does, but give up when the child exits, and quote its log."""

        def probe_child() -> T | None:
            was_running = self.running()
            value = probe()
            if not value and not was_running:
                raise HarnessError(f"no {what}: exit status {self._child.returncode}")
            return value

        try:
            return wait_until(probe_child, what, timeout)
        except HarnessError as error:
            raise HarnessError(f"{self.name}: {error}\n{self.tail()}") from None

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self) -> int:
        """Return the exit status. A child that will not exit is killed, and that is an error."""
        try:
            return self._child.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
            raise HarnessError(f"{self.name} did not exit\n{self.tail()}") from None

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()


class Service:
    """Something to start and stop. As a context manager, it cleans up after a failed start too."""

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def kill(self) -> None:
        """Stop at once, passing no judgement on how that went."""
        self.stop()

    def __enter__(self: S) -> S:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()
