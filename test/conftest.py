"""Fixtures that need no control plane, for test/cli and test/e2e."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from demo.offline import SNAPSHOT
from harness import Slicewise, find_programs

pytest.register_assert_rewrite("common")
pytest_plugins = ["common.browser", "common.tls"]


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Hide the user's own clusters from everything that the tests start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLICEWISE_CONTROL_PLANE", str(find_programs()))
        # Helm and kubeadm are set up on first use, and belong in the real cache too.
        patch.setenv("XDG_CACHE_HOME", os.getenv("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for name in list(os.environ):
            if name == "KUBECONFIG" or name.startswith("KUBERNETES_SERVICE_"):
                patch.delenv(name)
        yield


@pytest.fixture
def running():
    """Start a harness service, and stop it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def serve(running, tmp_path):
    """Start `slicewise serve` with the given arguments. A failed test shows the end of its log."""
    started = []

    def start(*arguments, **options):
        started.append(running(Slicewise(tmp_path, *arguments, **options)))
        return started[-1]

    yield start
    for slicewise in started:
        print(f"{slicewise.process.log} ends:\n{slicewise.process.tail(15)}")


@pytest.fixture
def serve_snapshot(serve):
    """Start slicewise on the bundled snapshot of the reference cluster."""

    def start(*arguments, **options):
        return serve("--snapshot", SNAPSHOT, *arguments, **options)

    return start
