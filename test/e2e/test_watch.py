"""The cache follows a real API server through its faults."""

import time

import pytest

from harness import PATIENCE, Cluster, pod, rbac, time_sliced_node, wait_until, whole_node
from harness.fault_proxy import FaultProxy
from harness.restorable import RestorableControlPlane

RETRYING = "cannot follow the cluster; retrying"
RECOVERED = "watching again"


def shared_node(name):
    return time_sliced_node(name, cards=1, replicas=4)


def known_as_shared(slicewise, names):
    """Only a node that the cache holds as time-sliced can take such a pod."""
    return slicewise.passing(pod("probe", 1, accept="time-sliced"), names)


def wait_for_shared(slicewise, names, expected, timeout=PATIENCE):
    wait_until(lambda: known_as_shared(slicewise, names) == expected, f"nodes {expected}", timeout)


def is_taken(slicewise, node):
    """A pod that shares with nobody is refused where the cache holds another."""
    return not slicewise.passing(pod("loner", 1, max_sharers=1), [node])


def kubeconfig_through(proxy, plane):
    cluster = {
        "server": f"https://127.0.0.1:{proxy.port}",
        "certificate-authority": str(plane.authority.certificate),
    }
    return plane.kubeconfig({"token": plane.token()}, cluster)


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


def test_a_list_of_several_pages_is_whole(cluster, start_slicewise):
    names = [f"node-{index:03}" for index in range(520)]
    cluster.create(*map(shared_node, names))
    slicewise = start_slicewise()
    assert known_as_shared(slicewise, names) == names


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


def test_a_cut_watch_resumes_and_its_cause_is_logged_once(cluster, control_plane, running, serve):
    cluster.create(shared_node("a"))
    proxy = running(FaultProxy(control_plane.port))
    slicewise = serve("--kubeconfig", kubeconfig_through(proxy, control_plane))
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
    assert len(slicewise.logs("listed", resource="nodes")) == 1


def test_an_expired_watch_lists_again(own_plane, own_cluster, running, serve):
    own_cluster.create(shared_node("a"), shared_node("b"), pod("tenant", 1, node="b"))
    proxy = running(FaultProxy(own_plane.port))
    slicewise = serve("--kubeconfig", kubeconfig_through(proxy, own_plane))
    assert is_taken(slicewise, "b")

    # A new API server has no memory of the events that slicewise missed.
    proxy.refusing = True
    proxy.cut()
    own_cluster.delete(shared_node("a"), pod("tenant"))
    own_cluster.create(shared_node("c"))
    own_plane.stop_apiserver()
    own_plane.start_apiserver()
    proxy.refusing = False

    wait_for_shared(slicewise, ["a", "b", "c"], ["b", "c"])
    wait_until(lambda: not is_taken(slicewise, "b"), "the pod's deletion")
    assert any("error 410" in log.get("cause", "") for log in slicewise.logs(resource="nodes"))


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


def test_a_restored_etcd_is_noticed(own_plane, own_cluster, serve):
    own_cluster.create(shared_node("old"))
    time.sleep(0.5)  # etcd writes its files every 100 ms.
    own_plane.back_up()
    own_cluster.delete(shared_node("old"))
    # Enough revisions that the API server's own writes do not catch up with them.
    own_cluster.create(*(pod(f"filler-{index}") for index in range(100)), shared_node("new"))
    slicewise = serve("--kubeconfig", own_plane.reader_kubeconfig)
    assert known_as_shared(slicewise, ["old", "new"]) == ["new"]

    own_plane.restore()
    wait_for_shared(slicewise, ["old", "new"], ["old"])
    assert any("was etcd restored?" in log["cause"] for log in slicewise.logs(RETRYING))


def test_a_black_hole_is_noticed(cluster, control_plane, running, serve):
    proxy = running(FaultProxy(control_plane.port))
    slicewise = serve("--kubeconfig", kubeconfig_through(proxy, control_plane))
    bystander = serve("--kubeconfig", control_plane.reader_kubeconfig)
    cluster.create(shared_node("a"))
    wait_for_shared(slicewise, ["a"], ["a"])

    proxy.black_hole()
    cluster.create(shared_node("b"))
    wait_for_shared(slicewise, ["a", "b"], ["a", "b"], timeout=90)
    assert "timed out" in slicewise.logs(RETRYING, resource="nodes")[0]["cause"]

    # By now the bystander's quiet watches have ended in good order, and been renewed.
    cluster.create(shared_node("c"))
    wait_for_shared(bystander, ["c"], ["c"])
    assert bystander.logs(RETRYING) == []
    assert len(bystander.logs("listed", resource="nodes")) == 1


def test_a_forbidden_config_map_gets_one_warning(cluster, control_plane, serve):
    cluster.create(shared_node("a"))
    kubeconfig = control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)})
    slicewise = serve("--kubeconfig", kubeconfig)
    warning = slicewise.wait_for_log("cannot read an optional resource; going on without it")
    assert "configmaps" in warning["cause"]
    assert slicewise.logs(level="warn") == [warning]
    assert known_as_shared(slicewise, ["a"]) == ["a"]
