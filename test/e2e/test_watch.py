"""The cache follows a real API server through its faults."""

import threading
import time

import pytest

from harness import PATIENCE, Cluster, pod, rbac, time_sliced_node, wait_until, whole_node
from harness.api_proxy import ApiProxy
from harness.books import audit
from harness.fault_proxy import FaultProxy
from harness.monitoring import scrape, wait_for_metric
from harness.restorable import RestorableControlPlane

RETRYING = "cannot follow the cluster; retrying"
RECOVERED = "watching again"


def shared_node(name):
    return time_sliced_node(name, cards=1, replicas=4)


def known_as_shared(slicewise, names):
    """Only a node that the cache holds as time-sliced can take such a pod.

    Each is offered alone, since without its watch filter passes only the best of several.
    """
    probe = pod("probe", 1, accept="time-sliced")
    return [name for name in names if slicewise.passing(probe, [name])]


def wait_for_shared(slicewise, names, expected, timeout=PATIENCE):
    wait_until(lambda: known_as_shared(slicewise, names) == expected, f"nodes {expected}", timeout)


def is_taken(slicewise, node):
    """A pod that shares with nobody is refused where the cache holds another."""
    return not slicewise.passing(pod("loner", 1, max_sharers=1), [node])


@pytest.fixture(scope="module")
def own_plane(tmp_path_factory):
    """A control plane that these tests may kill."""
    with RestorableControlPlane(tmp_path_factory.mktemp("watch")) as plane:
        yield plane


@pytest.fixture
def own_cluster(own_plane):
    cluster = Cluster(own_plane.api)
    cluster.reset()
    return cluster


@pytest.fixture
def serve(serve, tmp_path):
    """These tests probe with pods that do not exist, whose offers only a timeout ends."""
    config = tmp_path / "brief.yaml"
    config.write_text("apiVersion: slicewise/v1\ntimeouts: {reservation: 1s}\n")
    return lambda *arguments, **options: serve("--config", config, *arguments, **options)


def test_a_list_of_several_pages_is_whole_though_its_token_expires(
    own_plane, own_cluster, running, serve
):
    names = [f"node-{index:03}" for index in range(520)]
    own_cluster.create(*map(shared_node, names))
    asked, compacted = threading.Event(), threading.Event()

    def hold_the_second_page(path):
        if "continue=" in path:
            asked.set()
            compacted.wait(PATIENCE)

    proxy = running(ApiProxy(own_plane))
    proxy.on_request = hold_the_second_page
    slicewise = serve("--kubeconfig", proxy.kubeconfig(), wait_ready=False)
    assert asked.wait(PATIENCE)
    own_cluster.delete(shared_node(names.pop(0)))
    own_plane.compact()
    own_plane.stop_apiserver()  # Or its own cache would still serve the page.
    own_plane.start_apiserver()
    compacted.set()

    slicewise.wait_ready()
    assert slicewise.logs("the list expired; starting it again", resource="nodes")
    assert known_as_shared(slicewise, names) == names
    audit(slicewise, own_plane)


def test_pods_that_come_finish_and_go_are_followed(cluster, start_slicewise):
    cluster.create(shared_node("a"))
    slicewise = start_slicewise()
    tenant = pod("tenant", 1, node="a")

    cluster.create(tenant)
    wait_until(lambda: is_taken(slicewise, "a"), "the pod")
    status = "/api/v1/namespaces/default/pods/tenant/status"
    cluster.api.patch(status, {"status": {"phase": "Succeeded"}})
    wait_until(lambda: not is_taken(slicewise, "a"), "the pod's end")

    cluster.delete(tenant)
    cluster.create(tenant)
    wait_until(lambda: is_taken(slicewise, "a"), "the pod's namesake")
    cluster.delete(tenant)
    wait_until(lambda: not is_taken(slicewise, "a"), "the pod's deletion")


def test_the_watch_goes_on_past_a_line_that_is_too_long(cluster, start_slicewise, tmp_path):
    config = tmp_path / "short-lines.yaml"
    config.write_text("apiVersion: slicewise/v1\nlimits: {objectBytes: 64Ki}\n")
    cluster.create(shared_node("a"))
    slicewise = start_slicewise("--config", config)
    large = pod("large")
    large["metadata"]["annotations"] = {"padding": "x" * 250_000}

    cluster.create(large)
    cluster.create(pod("tenant", 1, node="a"))

    metrics = wait_for_metric(slicewise, 'cache_objects{resource="pods"}', 1)
    assert metrics['cache_skipped_objects_total{resource="pods"}'] == 1
    assert metrics['cache_lists_total{resource="pods"}'] == 1
    assert slicewise.wait_for_log("skipped an object", name="large")["level"] == "warn"
    assert is_taken(slicewise, "a")


def test_a_cut_watch_resumes_and_its_cause_is_logged_once(cluster, control_plane, running, serve):
    cluster.create(shared_node("a"))
    proxy = running(FaultProxy(control_plane.port))
    slicewise = serve("--kubeconfig", control_plane.kubeconfig_through(proxy.port))
    cluster.create(shared_node("b"))
    wait_for_shared(slicewise, ["a", "b"], ["a", "b"])

    proxy.refusing = True
    proxy.cut()
    cluster.delete(shared_node("a"))
    cluster.create(whole_node("a", 1), shared_node("c"))
    slicewise.wait_for_log(RETRYING, 2, resource="nodes", level="debug")
    assert slicewise.get("/readyz").status == 200
    assert known_as_shared(slicewise, ["a", "b"]) == ["a", "b"]

    proxy.refusing = False
    wait_for_shared(slicewise, ["a", "b", "c"], ["b", "c"])
    failures = slicewise.wait_for_log(RECOVERED, resource="nodes")["failures"]
    assert 1 <= len(slicewise.logs(RETRYING, resource="nodes", level="warn")) <= failures - 2
    # The events came from the resumed watch, which a list then confirms.
    slicewise.wait_for_log("listed", 2, resource="nodes")
    messages = [log["msg"] for log in slicewise.logs(resource="nodes", level="info")]
    assert messages == ["listed", RECOVERED]
    assert scrape(slicewise)['cache_events_total{resource="nodes"}'] == 4


def test_a_limit_holds_against_an_unbound_pod_with_or_without_a_watch(
    cluster, control_plane, running, serve, tmp_path
):
    config = tmp_path / "patient.yaml"
    config.write_text("apiVersion: slicewise/v1\ntimeouts: {reservation: 10m}\n")
    cluster.create(shared_node("a"), shared_node("b"))
    proxy = running(FaultProxy(control_plane.port))
    kubeconfig = control_plane.kubeconfig_through(proxy.port)
    slicewise = serve("--kubeconfig", kubeconfig, "--config", config)
    wait_for_metric(slicewise, 'cache_watching{resource="pods"}', 1)
    cluster.create(in_flight := pod("in-flight", 1))
    (taken,) = slicewise.passing(cluster.get(in_flight), ["a", "b"])
    loner = pod("loner", 1, max_sharers=1)

    assert slicewise.passing(loner, [taken]) == []
    proxy.refusing = True
    proxy.cut()
    wait_for_metric(slicewise, 'cache_watching{resource="pods"}', 0)
    assert slicewise.passing(loner, [taken]) == []
    assert slicewise.passing(loner, ["a", "b"]) == sorted({"a", "b"} - {taken})


def test_an_expired_watch_lists_again(own_plane, own_cluster, running, serve):
    own_cluster.create(shared_node("a"), shared_node("b"), pod("tenant", 1, node="b"))
    proxy = running(FaultProxy(own_plane.port))
    slicewise = serve("--kubeconfig", own_plane.kubeconfig_through(proxy.port))
    assert is_taken(slicewise, "b")

    # A new API server has no memory of the events that slicewise missed.
    proxy.refusing = True
    proxy.cut()
    own_cluster.delete(shared_node("a"), pod("tenant"))
    own_cluster.create(shared_node("c"))
    own_plane.compact()
    own_plane.stop_apiserver()
    own_plane.start_apiserver()
    proxy.refusing = False

    wait_for_shared(slicewise, ["a", "b", "c"], ["b", "c"])
    wait_until(lambda: not is_taken(slicewise, "b"), "the pod's deletion")
    assert any("error 410" in log.get("cause", "") for log in slicewise.logs(resource="nodes"))
    audit(slicewise, own_plane)


def test_it_waits_for_an_api_server_that_is_not_up_yet(own_plane, own_cluster, serve):
    own_cluster.create(shared_node("a"))
    own_plane.stop_apiserver()
    try:
        slicewise = serve("--kubeconfig", own_plane.reader_kubeconfig, wait_ready=False)
        assert own_plane.url in slicewise.wait_for_log(RETRYING, resource="nodes")["cause"]
        assert slicewise.get("/readyz").status == 503
    finally:
        own_plane.start_apiserver()
    slicewise.wait_ready()
    assert known_as_shared(slicewise, ["a"]) == ["a"]


def test_a_restored_etcd_is_noticed(own_plane, own_cluster, running, serve):
    def fill(node, count):
        own_cluster.create(*(pod(f"{node}-{index}", cpu=0, node=node) for index in range(count)))

    own_cluster.create(shared_node("old"), pod("tenant", 1, node="old"))
    time.sleep(0.5)  # etcd writes its files every 100 ms.
    own_plane.back_up()
    own_cluster.delete(shared_node("old"), pod("tenant"))
    fill("new", 100)  # Enough revisions that the API server's own writes do not catch up.
    own_cluster.create(shared_node("new"), pod("newcomer", 1, node="new"))
    slicewise = serve("--kubeconfig", own_plane.reader_kubeconfig)
    proxy = running(FaultProxy(own_plane.port))
    latecomer = serve("--kubeconfig", own_plane.kubeconfig_through(proxy.port))
    assert known_as_shared(slicewise, ["old", "new"]) == ["new"]
    lost_revision = own_plane.revision()

    proxy.refusing = True
    own_plane.restore()
    wait_for_shared(slicewise, ["old", "new"], ["old"])
    assert any("was etcd restored?" in log["cause"] for log in slicewise.logs(RETRYING))

    # The latecomer's version now exists again, in another history, and its watch is accepted.
    fill("old", lost_revision - own_plane.revision() + 10)
    proxy.refusing = False
    wait_for_shared(latecomer, ["old", "new"], ["old"], timeout=30)
    assert not any("restored" in log["cause"] for log in latecomer.logs(RETRYING))
    for each in (slicewise, latecomer):
        audit(each, own_plane)


def test_a_black_hole_is_noticed(cluster, control_plane, running, serve, start_scheduler):
    proxy = running(FaultProxy(control_plane.port))
    slicewise = serve("--kubeconfig", control_plane.kubeconfig_through(proxy.port))
    bystander = serve("--kubeconfig", control_plane.reader_kubeconfig)
    cluster.create(shared_node("a"))
    wait_for_shared(slicewise, ["a"], ["a"])
    start_scheduler(slicewise)

    proxy.black_hole()
    cluster.create(shared_node("b"), pod("tenant", 1, accept="time-sliced"))
    wait_for_shared(slicewise, ["a", "b"], ["a", "b"], timeout=90)
    assert "timed out" in slicewise.logs(RETRYING, resource="nodes")[0]["cause"]
    audit(slicewise, control_plane)

    # By now the bystander's quiet watches have ended in good order, and been renewed.
    cluster.create(shared_node("c"))
    wait_for_shared(bystander, ["c"], ["c"])
    assert bystander.logs(RETRYING) == []
    assert len(bystander.logs("listed", resource="nodes")) == 1


def test_each_forbidden_optional_resource_gets_one_warning(cluster, control_plane, serve):
    cluster.create(shared_node("a"))
    kubeconfig = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    slicewise = serve("--kubeconfig", kubeconfig)
    slicewise.wait_for_log("cannot read an optional resource; going on without it", count=15)
    forbidden = [warning["cause"].split()[2] for warning in slicewise.logs(level="warn")]
    assert sorted(forbidden) == [
        "clusterqueues.kueue.x-k8s.io",
        "configmaps",
        "deviceclasses.resource.k8s.io",
        "devicetaintrules.resource.k8s.io",
        "jobs.batch",
        "localqueues.kueue.x-k8s.io",
        "namespaces",
        "persistentvolumeclaims",
        "persistentvolumes",
        "poddisruptionbudgets.policy",
        "resourceclaims.resource.k8s.io",
        "resourceclaimtemplates.resource.k8s.io",
        "resourceflavors.kueue.x-k8s.io",
        "resourceslices.resource.k8s.io",
        "workloads.kueue.x-k8s.io",
    ]
    assert known_as_shared(slicewise, ["a"]) == ["a"]
