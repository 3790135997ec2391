"""Fixtures: one cluster of two real nodes for the whole run, with the chart installed on it."""

import pytest

from harness import Scheduler
from harness.controllers import ControllerManager

from . import images
from .installation import Installation
from .node import Node
from .plane import Plane


@pytest.fixture(scope="session")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="session")
def plane(directory):
    """The stock kube-scheduler is there to place the chart's own pods."""
    with Plane(directory) as plane:
        with ControllerManager(directory, plane, flags=plane.controller_flags()):
            with Scheduler(directory, plane):
                yield plane


@pytest.fixture(scope="session")
def nodes(directory, plane):
    archives = images.build_all(directory, plane.programs)
    with Node(directory, plane, "a", 1, archives) as a:
        with Node(directory, plane, "b", 2, archives) as b:
            yield a, b


@pytest.fixture(scope="session")
def installation(directory, plane, nodes):
    installation = Installation(directory, plane, nodes)
    installation.install()
    return installation


@pytest.fixture
def site(installation):
    """The cluster with no workloads, healthy whole GPUs, and two ready replicas."""
    installation.reset()
    return installation
