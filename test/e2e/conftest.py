"""Fixtures: a control plane for each pytest process, and fresh programs around it per test."""

import json
from contextlib import closing, suppress

import pytest

from harness import ApiError, Cluster, ControlPlane, Scheduler, rbac, run_slicewise
from harness.admission import Webhooks
from harness.control_plane import find_tool
from harness.controllers import ControllerManager, is_available, settle
from harness.helm import Helm
from harness.kubelet import Kubelet
from harness.paced_cluster import LOG_EVENTS, PacedCluster
from harness.process import Process, new_directory, wait_until
from harness.slicewise import check_sanitizers, slicewise_binary
from rebalancing import AT_ONCE, BUDGETS, EVENTS, LEASE

# These run only when named: by `make races` with a ThreadSanitizer build, and by `make
# test-kubelet`, which alone may need user namespaces.
collect_ignore = ["test_races.py", "test_prometheus_service.py"]

# Several control planes share the machine. With one thread at work and fewer garbage collections,
# each takes about 40% less CPU time. kube-scheduler keeps its threads, and so its races.
ControlPlane.environment = {"GOMAXPROCS": "1", "GOGC": "400"}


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


@pytest.fixture
def no_moves_remembered(cluster):
    yield
    for path in LEASE, BUDGETS, EVENTS:
        with suppress(ApiError):
            cluster.api.delete(path)


@pytest.fixture
def rebalance(control_plane):
    """Run `rebalance` to its end, and return its exit status and its JSON."""

    def run_it(*flags):
        source = ("--kubeconfig", control_plane.admin_kubeconfig)
        done = run_slicewise("rebalance", *source, "-o", "json", *AT_ONCE, *flags)
        return done.returncode, json.loads(done.stdout)

    return run_it


@pytest.fixture(scope="module")
def chart_account(control_plane, tmp_path_factory):
    """A kubeconfig's `user`, with just the rights that the chart gives the rebalancer."""
    helm = Helm(find_tool("helm"), tmp_path_factory.mktemp("helm"), control_plane.admin_kubeconfig)
    role, binding = [
        each
        for each in helm.render(rebalance={"enabled": True})
        if each["metadata"]["name"].endswith(":rebalance")
    ]
    (subject,) = binding["subjects"]
    subject["namespace"] = rbac.NAMESPACE
    metadata = {"name": subject["name"], "namespace": rbac.NAMESPACE}
    objects = [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, role, binding]
    Cluster(control_plane.api).create(*objects)
    yield {"token": control_plane.token(subject["name"])}
    Cluster(control_plane.api).delete(*objects)


@pytest.fixture
def start_rebalance(control_plane, tmp_path):
    started = []

    def start(*flags, kubeconfig=control_plane.admin_kubeconfig, apply=True):
        command = [slicewise_binary(), "rebalance", "--kubeconfig", kubeconfig]
        command += ["--apply"] if apply else []
        log = new_directory(tmp_path, "rebalance") / "rebalance.log"
        started.append(Process([*command, *AT_ONCE, *flags], log))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(process.tail())
        check_sanitizers(process.output())


@pytest.fixture
def put_on(cluster):
    """Run a workload while only the given nodes are open, and return it."""

    def put(workload, *nodes):
        names = [node["metadata"]["name"] for node in cluster.api.get("/api/v1/nodes")["items"]]
        others = [f"/api/v1/nodes/{name}" for name in names if name not in nodes]
        for path in others:
            cluster.api.patch(path, {"spec": {"unschedulable": True}})
        cluster.await_node_changes()
        cluster.create(workload)
        # A hold that is about to be released may refuse a pod at first.
        wait_until(lambda: all(settle(cluster, workload)), "a node for each pod")
        assert set(settle(cluster, workload)) == set(nodes)
        for path in others:
            cluster.api.patch(path, {"spec": {"unschedulable": None}})
        if workload["kind"] == "Deployment":
            wait_until(lambda: is_available(cluster, workload), "the Deployment's status")
        return workload

    return put
