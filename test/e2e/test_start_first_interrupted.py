"""Whatever happens in the middle of a move, no ready pod is lost and no released pod is left."""

import random
import signal
import threading
import time
from contextlib import suppress
from itertools import count

import pytest

from common.diagnosis import Diagnosis
from harness import ApiError, node_of, wait_until
from harness.api import object_path
from harness.api_proxy import ApiProxy
from harness.controllers import deployment, is_available, pods_of, run
from harness.mutator import Mutator
from harness.readiness import ReadyPods, is_ready, never_fewer_ready, set_ready
from ordinary import HOSTNAME, gpu_node, gpu_pod
from rebalancing import GATED, LEASE, REVISION, holds, is_released, moves, names_of, probed
from rebalancing import steps, wait_for_new_pod, wait_whole

pytestmark = pytest.mark.usefixtures("no_moves_remembered", "controllers")

WRITTEN = "/leases/", "/nodes/", "/status", "/eviction", "/events"


def large_pod_for(node, name="large"):
    return gpu_pod(name, 4, spec={"nodeSelector": {HOSTNAME: node}})


def end_the_lease(cluster):
    """In place of waiting for it to lapse."""
    with suppress(ApiError):
        cluster.api.delete(LEASE)


def killed_at_write(nth, proxy, start):
    """Kill a run while the proxy holds back that write. Return whether it had so many."""
    seen, arrived, killed = count(1), threading.Event(), threading.Event()

    def intercept(path):
        if any(part in path for part in WRITTEN) and next(seen) == nth:
            arrived.set()
            killed.wait()
            raise ConnectionAbortedError

    proxy.on_request = intercept
    process = start()
    try:
        wait_until(lambda: arrived.is_set() or not process.running(), f"write {nth}")
    finally:
        process.kill()
        killed.set()
    return arrived.is_set()


def test_killed_at_any_request_the_server_or_a_later_run_restores_the_pod(
    cluster, control_plane, chart_account, running, schedule_as_installed, start_rebalance,
    rebalance,
):
    """A kill at a read leaves what one at the next write does, so each write is tried.

    With a long hold the pod is restored by a later run, and with a short one by the server.
    """
    schedule_as_installed(gpu_node("a", 4), gpu_node("b", 4))
    run(cluster, service := deployment(probed(gpu_pod("chat")), 1))
    proxy = running(ApiProxy(control_plane))
    proxied, direct = proxy.kubeconfig(chart_account), control_plane.kubeconfig(chart_account)
    restored_by = []

    def kill(nth, hold):
        (pod,) = wait_whole(cluster, service)
        cluster.refuse(large := large_pod_for(node_of(pod)))
        with never_fewer_ready(cluster.api):
            flags = "--hold", hold, "--cooldown", "0"
            was_killed = killed_at_write(
                nth, proxy, lambda: start_rebalance(*flags, kubeconfig=proxied)
            )
            left_released = any(map(is_released, pods_of(cluster, service)))
            cluster.api.delete(object_path(large))
            if hold == "3s":
                restored_by.extend(["server"] * left_released)
                # Less than the 30 s for which the server does not repeat a write.
                wait_whole(cluster, service, timeout=20)
            end_the_lease(cluster)
            if left_released or holds(cluster):
                status, report = rebalance("--apply", "--kubeconfig", direct)
                restored_by.extend(["run"] * steps(report).count("restored"))
                assert (status, holds(cluster)) == (0, {})
            wait_whole(cluster, service)
        return was_killed, left_released

    for nth in count(1):
        was_killed, left_released = kill(nth, "5m")
        if not was_killed:
            break
        if left_released:
            kill(nth, "3s")

    assert nth > 12 and set(restored_by) == {"run", "server"}


def test_a_note_that_was_copied_into_a_template_changes_no_label(cluster, schedule_as_installed):
    schedule_as_installed(gpu_node("a", 4))
    template = gpu_pod("chat")
    template["metadata"]["annotations"] = {"slicewise/released": "another/1"}
    run(cluster, service := deployment(template, 1))

    def has_lost_the_note():
        pods = pods_of(cluster, service)
        return all("slicewise/released" not in each["metadata"]["annotations"] for each in pods)

    wait_until(has_lost_the_note, "the server to remove the note")
    (pod,) = pods_of(cluster, service)
    assert pod["metadata"]["labels"][REVISION] != "another"


@pytest.fixture
def server(controllers, schedule_as_installed):
    return schedule_as_installed(gpu_node("a", 4), gpu_node("b", 3), gpu_node("c", 3))


@pytest.fixture
def begin_move(cluster, controllers, control_plane, chart_account, server, put_on, start_rebalance):
    """Return the service, and a run that waits for the replacement of its pod on a."""

    def begin(*flags):
        service = put_on(deployment(probed(gpu_pod("chat")), 2), "a", "b")
        before = names_of(cluster, service)
        cluster.refuse(large_pod_for("a"))
        controllers.readies_pods = False
        process = start_rebalance(*flags, kubeconfig=control_plane.kubeconfig(chart_account))
        wait_for_new_pod(cluster, service, before)
        return service, process

    return begin


def test_a_rollout_in_mid_move_leaves_no_pod_of_the_old_revision(cluster, controllers, begin_move):
    service, process = begin_move()
    old = {each["metadata"]["labels"].get(REVISION) for each in pods_of(cluster, service)}

    with never_fewer_ready(cluster.api):
        controllers.readies_pods = True
        template = {"metadata": {"annotations": {"restarted": "now"}}}
        cluster.api.patch(object_path(service), {"spec": {"template": template}})
        assert process.wait() == 3
        pods = wait_whole(cluster, service)

    assert "was changed during the move" in process.output()
    assert not old & {each["metadata"]["labels"][REVISION] for each in pods}


def test_a_scale_down_in_mid_move_leaves_what_was_asked_for(cluster, begin_move):
    service, process = begin_move()

    with never_fewer_ready(cluster.api, chat=1):
        service["spec"]["replicas"] = 1
        cluster.api.patch(object_path(service), {"spec": {"replicas": 1}})
        assert process.wait() == 3
        wait_whole(cluster, service)

    assert "was changed during the move" in process.output() and not moves(cluster)


def delete_with_its_pods(cluster, service):
    """As the garbage collector would, which spares a pod without an owner."""
    cluster.delete(service)
    cluster.api.delete("/apis/apps/v1/namespaces/default/replicasets")
    for each in pods_of(cluster, service):
        if each["metadata"].get("ownerReferences"):
            cluster.api.delete(object_path(gpu_pod(each["metadata"]["name"])))


def test_a_deletion_in_mid_move_leaves_no_pod(cluster, begin_move):
    service, process = begin_move()

    delete_with_its_pods(cluster, service)

    assert (process.wait(), pods_of(cluster, service)) == (3, [])
    assert "was deleted during the move" in process.output()


@pytest.fixture
def named_by_doctor(control_plane):
    source = "--kubeconfig", control_plane.admin_kubeconfig
    return lambda: Diagnosis(*source).subjects("nodes").get("released_pod")


def test_a_signal_in_mid_move_restores_the_pod(cluster, server, begin_move, named_by_doctor):
    service, process = begin_move()
    assert not named_by_doctor()
    server.kill()

    with never_fewer_ready(cluster.api):
        process.signal(signal.SIGTERM)
        assert process.wait() == 3
        assert not any(map(is_released, pods_of(cluster, service)))
        wait_whole(cluster, service)


def test_doctor_names_a_pod_that_outlived_its_deployment_and_a_run_evicts_it(
    cluster, control_plane, chart_account, begin_move, named_by_doctor, rebalance
):
    service, process = begin_move("--hold", "5s")
    process.kill()
    delete_with_its_pods(cluster, service)
    (name,) = names_of(cluster, service)

    assert wait_until(named_by_doctor, "doctor to name the pod") == [f"default/{name}"]
    status, _ = rebalance("--apply", "--kubeconfig", control_plane.kubeconfig(chart_account))
    assert (status, pods_of(cluster, service), named_by_doctor()) == (0, [], None)


class Service:
    """A Deployment whose rollouts lose no ready pod, and the ready pods it was owed, over time."""

    def __init__(self, cluster, name, replicas):
        self.name, self.cluster = name, cluster
        self.manifest = deployment(probed(gpu_pod(name)), replicas)
        self.manifest["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
        self.owed = [(0, 0)]  # From each resourceVersion on.
        run(cluster, self.manifest)

    def _owe(self, latest, replicas):
        self.owed.append((int(latest["metadata"]["resourceVersion"]), replicas))

    def note_if_available(self):
        if is_available(self.cluster, self.manifest):
            self._owe(self.cluster.get(self.manifest), self.manifest["spec"]["replicas"])

    def owed_at(self, version):
        return [replicas for since, replicas in self.owed if since <= version][-1]

    def roll(self, version):
        template = {"metadata": {"annotations": {"restarted": str(version)}}}
        self.cluster.api.patch(object_path(self.manifest), {"spec": {"template": template}})

    def scale(self, replicas):
        """Not in a rollout, where Kubernetes itself may keep the pods that are not ready."""
        latest = self.cluster.get(self.manifest)
        status = latest["status"]
        is_current = status.get("observedGeneration") == latest["metadata"]["generation"]
        if is_current and status.get("updatedReplicas") == status.get("replicas"):
            self.manifest["spec"]["replicas"] = replicas
            patch = {"spec": {"replicas": replicas}}
            latest = self.cluster.api.patch(object_path(self.manifest), patch)
            self._owe(latest, min(replicas, self.owed[-1][1]))


QUOTAS = "/api/v1/namespaces/default/resourcequotas"


def fill_the_quota(cluster):
    """Also plays the quota controller."""
    hard = {"requests.nvidia.com/gpu": "1"}
    cluster.api.post(QUOTAS, {"metadata": {"name": "full"}, "spec": {"hard": hard}})
    cluster.api.patch(f"{QUOTAS}/full/status", {"status": {"hard": hard, "used": hard}})


@pytest.mark.parametrize("seed", [23])
def test_amid_rollouts_scaling_quotas_refusals_and_kills_no_service_loses_a_ready_pod(
    cluster, controllers, control_plane, chart_account, running, schedule_as_installed,
    start_rebalance, seed,
):
    """In each turn a large pod asks for a server's node, and something else happens meanwhile."""
    chance = random.Random(seed)
    server = schedule_as_installed(*(gpu_node(name, 4) for name in "abcde"))
    services = [Service(cluster, f"chat-{n}", replicas) for n, replicas in enumerate([1, 1, 2, 2])]
    webhook, ready_pods = running(Mutator(control_plane)), ReadyPods(cluster.api)
    kubeconfig = control_plane.kubeconfig(chart_account)
    flags = "--watch --interval=1s --hold=3s --timeout=2s --cooldown=0 --max-moves-per-hour=999"
    runs = [start_rebalance(*flags.split(), kubeconfig=kubeconfig)]

    def restart_run():
        runs[-1].kill()
        runs.append(start_rebalance(*flags.split(), kubeconfig=kubeconfig))

    def restart_server():
        server.kill()
        server.start()

    def all_pods():
        return [each for service in services for each in pods_of(cluster, service.manifest)]

    def heal():
        webhook.rules.clear()
        cluster.api.delete(QUOTAS)
        controllers.readies_pods = True
        for each in all_pods():
            with suppress(ApiError):
                if each["spec"].get("schedulingGates"):
                    path = object_path(gpu_pod(each["metadata"]["name"]))
                    cluster.api.patch(path, {"spec": {"schedulingGates": None}})
                elif each["status"]["phase"] == "Running" and not is_ready(each):
                    set_ready(cluster.api, each)

    def wait_briefly(condition, seconds):
        deadline = time.monotonic() + seconds
        while not (found := condition()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return found

    def moving():
        apps = {each["metadata"]["labels"]["app"] for each in all_pods() if is_released(each)}
        return next((service for service in services if service.name in apps), None)

    everyone = [service.name for service in services]
    before_move = {
        "quota": lambda: fill_the_quota(cluster),
        "refusal": lambda: webhook.rules.update(dict.fromkeys(everyone)),
        "gate": lambda: webhook.rules.update(dict.fromkeys(everyone, GATED)),
    }
    in_mid_move = {
        "nothing": lambda service: None,
        "rollout": lambda service: service.roll(chance.random()),
        "scaling": lambda service: service.scale(3 - service.manifest["spec"]["replicas"]),
        "kill": lambda service: restart_run(),
        "server": lambda service: restart_server(),
    }
    turns = [*before_move, *in_mid_move, "nothing", "rollout", "scaling", "kill"]
    chance.shuffle(turns)

    for turn, event in enumerate([*turns, "nothing"]):
        for service in services:
            service.note_if_available()
        node = chance.choice(sorted(set(map(node_of, all_pods())) - {None}))
        large = large_pod_for(node, f"large-{turn}")
        large["spec"]["schedulingGates"] = GATED["schedulingGates"]
        cluster.create(large)
        before_move.get(event, lambda: None)()
        controllers.readies_pods = False
        cluster.api.patch(object_path(large), {"spec": {"schedulingGates": None}})
        if service := wait_briefly(moving, 5):
            time.sleep(chance.uniform(0, 0.3))
            in_mid_move.get(event, lambda service: wait_briefly(lambda: not moving(), 4))(service)
        wait_briefly(lambda: heal() or node_of(cluster.get(large)), 2)
        cluster.api.delete(object_path(large))
        ready_pods.losses()
        if "Stopped" in runs[-1].output():  # It would leave that service alone from now on.
            runs[-1].signal(signal.SIGTERM)
            runs[-1].wait()
            restart_run()

    runs[-1].kill()
    for service in services:
        wait_until(lambda: heal() or is_available(cluster, service.manifest), "its pods to start")
        wait_whole(cluster, service.manifest)
    by_name = {service.name: service for service in services}
    losses = ready_pods.losses()
    assert [x for x in losses if x.ready_after < by_name[x.app].owed_at(x.version)] == []
    output = "".join(each.output() for each in runs)
    assert moves(cluster) and "back to its ReplicaSet" in output
