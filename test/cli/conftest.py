"""Keeps these tests free of a control plane."""

import pytest

from harness import ControlPlane


@pytest.fixture(scope="module", autouse=True)
def no_control_plane():
    def refuse(*_arguments, **_options):
        pytest.fail("a test that needs a control plane belongs in test/e2e")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ControlPlane, "__init__", refuse)
        yield
