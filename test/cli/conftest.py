"""Keeps these tests free of a control plane, and out of the way of test/e2e."""

import pytest

from harness import ControlPlane, process


@pytest.fixture(scope="module", autouse=True)
def no_control_plane():
    def refuse(*_arguments, **_options):
        pytest.fail("a test that needs a control plane belongs in test/e2e")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ControlPlane, "__init__", refuse)
        yield


@pytest.fixture(scope="module", autouse=True)
def own_ports():
    """test/e2e may be running too, and expects a stopped server's port to stay free."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "PORTS", range(30000, 32768))
        yield
