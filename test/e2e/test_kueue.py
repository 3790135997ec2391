"""Work that Kueue holds back, on a real API server with a stand-in for Kueue."""

import json
from contextlib import contextmanager, suppress

import pytest

from common.diagnosis import Diagnosis
from harness import ApiError, kueue, node_of, pod, rbac, run_slicewise, time_sliced_node
from harness import wait_until
from harness.api import object_path
from harness.controllers import deployment, job, pods_of
from harness.fault_proxy import FaultProxy
from harness.kueue_controller import KueueController
from harness.monitoring import wait_for_metric
from harness.mutator import Mutator
from harness.nodes import tainted
from ordinary import gpu_node, gpu_pod
from rebalancing import holds, movable, names_of, nodes_of, probed, recreated, steps, wait_whole

pytestmark = pytest.mark.usefixtures("no_moves_remembered")
POOL = {"pool": "whole"}
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@contextmanager
def served(cluster, version=kueue.VERSION):
    def lists(resource):
        with suppress(ApiError):
            return cluster.api.get(f"/apis/{kueue.GROUP}/{version}/{resource}")

    cluster.create(*kueue.definitions(version))
    try:
        wait_until(lambda: all(map(lists, kueue.RESOURCES.values())), "Kueue's CRDs")
        yield
    finally:
        cluster.delete(*kueue.definitions(version))
        wait_until(lambda: not cluster.api.get(DEFINITIONS)["items"], "Kueue's CRDs to go")


def report(kubeconfig, *command):
    done = run_slicewise(*command, "--kubeconfig", kubeconfig, "-o", "json")
    assert "kueue" not in done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_a_queued_job_is_explained_if_the_rights_allow(cluster, control_plane, version):
    train = kueue.suspended(job(pod("train", 2), 1), "main")
    message = kueue.no_quota("whole")
    objects = [
        kueue.flavor("whole"),
        *kueue.queue("main", ["whole"]),
        kueue.workload(train, "main", kueue.pending(message)),
    ]
    with served(cluster, version):
        cluster.create(gpu_node("a", 4, POOL), gpu_node("b", 4))
        cluster.create(*({**each, "apiVersion": f"{kueue.GROUP}/{version}"} for each in objects))

        found = report(control_plane.reader_kubeconfig, "explain", "job/train")
        blind = report(
            control_plane.kubeconfig({"token": control_plane.token(rbac.MINIMAL_READER)}), "status"
        )

    assert (found["cause"], found["kueue"]["message"]) == ("queued", message)
    assert [each["node"] for each in found["best"]] == ["a"]
    assert blind["summary"]["cards"] == 8 and blind["waiting"] == []


def test_a_server_follows_kueue_from_its_arrival_to_its_unseen_removal(
    cluster, control_plane, running, serve
):
    train = kueue.suspended(job(pod("train", 2), 3), "main")
    workload = kueue.workload(train, "main", kueue.pending(kueue.NO_ROOM))
    proxy = running(FaultProxy(control_plane.port))
    slicewise = serve("--kubeconfig", control_plane.kubeconfig_through(proxy.port))

    with served(cluster):
        cluster.create(workload)
        wait_for_metric(slicewise, "gpu_pods_waiting", 3)
        for status, pods in (kueue.admitted("main", "whole"), 0), (workload["status"], 3):
            cluster.api.patch(object_path(workload), {"status": status})
            wait_for_metric(slicewise, "gpu_pods_waiting", pods)
        proxy.refusing = True
        proxy.cut()
    proxy.refusing = False

    wait_for_metric(slicewise, "gpu_pods_waiting", 0)


def test_doctor_names_a_pod_that_is_pinned_to_a_flavor(cluster, control_plane):
    shared = tainted(time_sliced_node("t4", 1, 4, labels={"pool": "shared"}))
    stuck = gpu_pod("stuck", accept="whole", spec={"nodeSelector": {"pool": "shared"}})
    workload = kueue.workload(stuck, "main", kueue.admitted("main", "shared"))
    stuck["metadata"]["annotations"][f"{kueue.GROUP}/workload"] = workload["metadata"]["name"]
    with served(cluster):
        cluster.create(shared, gpu_node("a", 4, POOL), stuck, workload)
        cluster.create(
            *map(kueue.flavor, ["shared", "whole"]), *kueue.queue("main", ["shared", "whole"])
        )

        (finding,) = Diagnosis("--kubeconfig", control_plane.admin_kubeconfig).checks["kueue"][
            "findings"
        ]

    assert (finding["code"], finding["subjects"]) == ("pinned_to_flavor", ["default/stuck"])
    assert 'nodeSelector: {pool: "whole"}' in finding["fix"]


@pytest.fixture
def scatter(cluster, control_plane, controllers, schedule_as_installed):
    """Kueue pins a server to a. A pod stays on b, and a queued Job needs a whole node."""

    def start(service):
        schedule_as_installed(
            gpu_node("a", 4, POOL), gpu_node("b", 4, POOL), gpu_pod("anchor", 2, node="b")
        )
        admission.forced_node = "a"
        cluster.create(service)
        wait_whole(cluster, service)
        admission.forced_node = None
        cluster.create(large := kueue.suspended(job(pod("large", 4), 1), "whole"))
        admin = control_plane.admin_kubeconfig
        wait_until(lambda: report(admin, "status")["waiting"], "the Job's Workload")
        return admission, large

    with served(cluster), Mutator(control_plane) as webhook:
        webhook.rules["chat"] = {"schedulingGates": [kueue.ADMISSION_GATE, kueue.TOPOLOGY_GATE]}
        cluster.create(kueue.flavor("whole", has_topology=True), *kueue.queue("whole", ["whole"]))
        with KueueController(control_plane.api) as admission:
            yield start


def chat():
    labels = {kueue.QUEUE_LABEL: "whole", f"{kueue.GROUP}/managed": "true"}
    return deployment(movable(probed(pod("chat", 1, labels=labels))), 1)


SERVICES = {"starts first": chat, "stops first": lambda: recreated(chat())}


# Once a replica has stopped first, the Job may get its node before the replacement is ready.
STEPS = {
    "starts first": [["held", "starting", "replaced", "evicted", "placed", "released"]],
    "stops first": [
        ["held", "evicted", "replaced", "placed", "released"],
        ["held", "evicted", "placed", "released", "replaced"],
    ],
}


@pytest.mark.parametrize("kind", SERVICES)
def test_a_pinned_replica_moves_for_a_job_without_room(cluster, scatter, rebalance, kind):
    service = SERVICES[kind]()
    _, large = scatter(service)

    status, done = rebalance("--apply")

    assert status == 0 and steps(done) in STEPS[kind], done
    assert [node_of(each) for each in pods_of(cluster, large)] == ["a"]
    assert (nodes_of(cluster, service), holds(cluster)) == (["b"], {})


@pytest.mark.parametrize("kind", SERVICES)
def test_a_replacement_that_is_pinned_back_ends_the_plan(cluster, scatter, rebalance, kind):
    service = SERVICES[kind]()
    admission, large = scatter(service)
    before = names_of(cluster, service)
    admission.forced_node = "a"

    status, done = rebalance("--apply")

    assert (status, "placed" in steps(done), holds(cluster)) == (3, False, {}), done
    assert [node_of(each) for each in wait_whole(cluster, service)] == ["a"]
    assert (names_of(cluster, service) == before) == (kind == "starts first")
    assert pods_of(cluster, large) == []
