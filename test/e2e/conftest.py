"""Fixtures: one control plane for the whole run, and fresh programs around it for each test."""

from contextlib import closing

import pytest

from harness import ControlPlane, Scheduler
from harness.admission import Webhooks
from harness.controllers import ControllerManager
from harness.kubelet import Kubelet
from harness.paced_cluster import LOG_EVENTS, PacedCluster

# It runs only when named, as `make races` does with a ThreadSanitizer build.
collect_ignore = ["test_races.py"]


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("session"), scheduler_flags=[LOG_EVENTS]) as plane:
        yield plane


@pytest.fixture
def cluster(control_plane):
    """The session's cluster, emptied of what earlier tests left."""
    cluster = PacedCluster(control_plane)
    cluster.reset()
    return cluster


@pytest.fixture
def start_slicewise(serve, control_plane):
    """Start slicewise on the session's cluster, under its read-only service account."""

    def start(*arguments, **options):
        return serve("--kubeconfig", control_plane.reader_kubeconfig, *arguments, **options)

    return start


@pytest.fixture
def start_scheduler(running, control_plane, tmp_path):
    """Start kube-scheduler: with the given slicewise, or stock without one."""

    def start(slicewise=None, **options):
        url = slicewise.url if slicewise else None
        return running(Scheduler(tmp_path, control_plane, url, **options))

    return start


@pytest.fixture
def schedule_on(cluster, start_slicewise, start_scheduler):
    """Create objects, then start slicewise and a kube-scheduler that calls it.

    In that order both programs know every object before the test's first pod arrives.
    """

    def start(*objects):
        cluster.create(*objects)
        slicewise = start_slicewise()
        start_scheduler(slicewise)
        return slicewise

    return start


@pytest.fixture
def schedule_as_installed(cluster, control_plane, serve, start_scheduler):
    """As schedule_on, but with the right to annotate pods."""

    def start(*objects):
        cluster.create(*objects)
        slicewise = serve("--kubeconfig", control_plane.installed_kubeconfig())
        start_scheduler(slicewise)
        return slicewise

    return start


@pytest.fixture
def controllers(cluster, control_plane, tmp_path):
    """Run kube-controller-manager and the stand-in kubelet, and yield the latter."""
    try:
        with ControllerManager(tmp_path, control_plane), Kubelet(control_plane.api) as kubelet:
            yield kubelet
    finally:
        cluster.delete_workloads()


@pytest.fixture
def webhooks(control_plane, cluster, serve, tmp_path):
    """Start replicas of the admission webhook, which the session's API server calls."""
    with closing(Webhooks(control_plane, serve, tmp_path)) as started:
        yield started
