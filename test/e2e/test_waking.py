"""No pod waits for kube-scheduler's five-minute sweep because of an answer that has changed.

Each case first runs without the right to patch pods, to show that the pod is parked.
"""

import time

import pytest

from harness import node_of, pod, priority_class, rbac, time_sliced_node, whole_node
from harness.lagging_proxy import LaggingProxy
from harness.monitoring import scrape, wait_for_metric

WOKEN = 'wakes_total{outcome="woken"}'
FORBIDDEN = 'wakes_total{outcome="forbidden"}'
FAILED = 'wakes_total{outcome="failed"}'
NO_RIGHT = "may not wake pods: allow patch on pods/status, or set wakePods: false"
WAKER = "slicewise-waker"

PROMISE = 15  # Seconds.
LAG = 0.5
ATTEMPTS = 5
BEYOND_GRACE = 2.5  # Longer than slicewise waits, and than kube-scheduler's first back-offs.

with_and_without_the_right = pytest.mark.parametrize(
    "account", [rbac.READER, WAKER], ids=["parked", "woken"]
)


@pytest.fixture(scope="module", autouse=True)
def waker_account(control_plane):
    kubectl = control_plane.kubectl
    subject = f"--serviceaccount={rbac.NAMESPACE}:{WAKER}"
    kubectl("create", "serviceaccount", WAKER, "-n", rbac.NAMESPACE)
    kubectl("create", "clusterrole", WAKER, "--verb=patch", "--resource=pods/status")
    for role in (WAKER, rbac.READER):
        kubectl("create", "clusterrolebinding", f"{WAKER}-{role}", f"--clusterrole={role}", subject)


class Stage:
    """slicewise, with a config file and behind a proxy, on the session's cluster."""

    def __init__(self, cluster, proxy, config):
        self.cluster, self.proxy, self.config = cluster, proxy, config
        self.slicewise = self.account = None

    def configure(self, text):
        draft = self.config.with_suffix(".new")
        draft.write_text(f"apiVersion: slicewise/v1\n{text}\n")
        draft.rename(self.config)

    def refuse(self, waiting):
        """Return once kube-scheduler has nothing more to say about the pod."""
        self.cluster.refuse(waiting)
        time.sleep(BEYOND_GRACE)

    def expect(self, waiting, node):
        if self.account == WAKER:
            assert self.cluster.wait_bound([waiting], PROMISE) == [node]
        else:
            wait_for_metric(self.slicewise, FORBIDDEN, 1)
            time.sleep(BEYOND_GRACE)
            assert node_of(self.cluster.get(waiting)) is None
            assert scrape(self.slicewise)[FORBIDDEN] == 1
            assert len(self.slicewise.logs(NO_RIGHT, level="warn")) == 1


@pytest.fixture
def start(cluster, control_plane, running, serve, start_scheduler, tmp_path):
    def start(account, *objects, config="", scheduler=True):
        cluster.create(*objects)
        stage = Stage(cluster, running(LaggingProxy(control_plane.port)), tmp_path / "config.yaml")
        stage.configure(config)
        user = {"token": control_plane.token(account)}
        kubeconfig = control_plane.kubeconfig_through(stage.proxy.port, user)
        stage.account = account
        stage.slicewise = serve("--kubeconfig", kubeconfig, "--config", stage.config)
        if scheduler:
            start_scheduler(stage.slicewise)
        return stage

    return start


def shared_node(replicas=5):
    return time_sliced_node("shared", cards=1, replicas=replicas)


@with_and_without_the_right
def test_room_frees_up_while_the_watch_lags(cluster, start, account):
    sharer, loner = pod("sharer", 1, node="shared"), pod("loner", 1, max_sharers=1)
    stage = start(account, shared_node(), sharer)
    stage.refuse(loner)

    stage.proxy.lag = LAG
    cluster.delete(sharer)

    stage.expect(loner, "shared")


@with_and_without_the_right
def test_a_node_has_only_just_joined(cluster, start, account):
    train = pod("train", 1, accept="whole")
    stage = start(account, shared_node())
    stage.refuse(train)

    stage.proxy.lag = LAG
    cluster.create(whole_node("new", 1))

    stage.expect(train, "new")


@with_and_without_the_right
def test_a_reserved_pod_is_deleted_before_it_binds(cluster, start, account):
    """The test plays the scheduler of the reserved pod, so that it is sure never to bind."""
    stage = start(account, shared_node())
    reserved = pod("reserved", 1, spec={"schedulerName": "other"})
    cluster.create(reserved)
    assert stage.slicewise.passing(cluster.get(reserved), ["shared"]) == ["shared"]
    loner = pod("loner", 1, max_sharers=1)
    stage.refuse(loner)

    cluster.delete(reserved)

    stage.expect(loner, "shared")


def test_the_reservation_of_a_pod_that_does_not_exist_ends(cluster, start):
    stage = start(WAKER, shared_node())
    assert stage.slicewise.passing(pod("never-created", 1), ["shared"]) == ["shared"]

    cluster.create(loner := pod("loner", 1, max_sharers=1))

    assert cluster.wait_bound([loner], 5 + PROMISE) == ["shared"]
    wait_for_metric(stage.slicewise, WOKEN, 1)
    wait_for_metric(stage.slicewise, "pods_parked", 0)
    assert "wake.slicewise/at" in cluster.get(loner)["metadata"]["annotations"]


def test_a_rule_goes_during_an_outage_that_outlasts_every_attempt(cluster, start):
    """Only slicewise loses the API server, so kube-scheduler sees no change at all."""
    stage = start(WAKER, shared_node(), config="podRules: [{defaults: {accept: [whole]}}]")
    stage.refuse(loner := pod("loner", 1))

    stage.proxy.refusing = True
    stage.proxy.cut()
    stage.configure("")
    wait_for_metric(stage.slicewise, FAILED, ATTEMPTS)
    stage.proxy.refusing = False

    stage.expect(loner, "shared")
    assert len(stage.slicewise.logs("cannot wake a pod", level="warn")) == 1


def test_a_reload_lifts_a_veto_on_preemption(cluster, start):
    rule = "podRules: [{match: {priorityClasses: [high]}, defaults: {accept: [whole]}}]"
    victims = [pod(f"victim-{index}", 1, node="shared") for index in range(2)]
    stage = start(WAKER, shared_node(2), priority_class("high", 1000), *victims, config=rule)
    stage.refuse(urgent := pod("urgent", 1, priority="high"))
    assert stage.slicewise.logs("preempt")
    assert scrape(stage.slicewise)[WOKEN] == 0

    stage.configure("")

    wait_for_metric(stage.slicewise, WOKEN, 1)
    # Later versions ignore any change to a pod that only their own plugins have refused.
    if int(cluster.api.get("/version")["gitVersion"].split(".")[1]) < 32:
        stage.expect(urgent, "shared")


def test_only_a_pod_that_would_pass_an_offered_node_is_woken_and_only_once(cluster, start):
    other = time_sliced_node("never-offered", cards=1, replicas=5)
    sharer = pod("sharer", 1, node="shared")
    pods = [pod("train", 1, accept="whole"), pod("loner", 1, max_sharers=1)]
    stage = start(WAKER, shared_node(), other, sharer, *pods, scheduler=False)
    for waiting in pods:
        assert stage.slicewise.passing(cluster.get(waiting), ["shared"]) == []

    def churn():
        for index in range(5):
            cluster.create(passer := pod(f"passer-{index}", 1, node="shared"))
            cluster.delete(passer)
        time.sleep(BEYOND_GRACE)
        return scrape(stage.slicewise)[WOKEN]

    assert churn() == 0
    cluster.delete(sharer)
    wait_for_metric(stage.slicewise, WOKEN, 1)
    assert churn() == 1


@pytest.mark.parametrize("config", ["observeOnly: true", "wakePods: false"])
def test_no_pod_is_patched_when_that_is_turned_off(cluster, start, config):
    sharer, loner = pod("sharer", 1, node="shared"), pod("loner", 1, max_sharers=1)
    stage = start(WAKER, shared_node(), sharer, loner, scheduler=False)
    stage.slicewise.filter(cluster.get(loner), ["shared"])
    assert scrape(stage.slicewise)["pods_parked"] == 1

    stage.configure(config)
    wait_for_metric(stage.slicewise, "pods_parked", 0)
    stage.slicewise.filter(cluster.get(loner), ["shared"])

    assert scrape(stage.slicewise)["pods_parked"] == 0


def test_the_oldest_parked_pod_gives_way_at_the_limit(start):
    stage = start(WAKER, shared_node(), config="limits: {parkedPods: 2}", scheduler=False)
    for index in range(5):
        stage.slicewise.filter(pod(f"train-{index}", 1, accept="whole"), ["shared"])

    metrics = scrape(stage.slicewise)
    assert (metrics["pods_parked"], metrics['wakes_total{outcome="forgotten"}']) == (2, 3)
