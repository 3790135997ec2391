"""A Ready node whose kubelet rejects every GPU pod."""

import json
import time

import pytest
from ordinary import gpu_node, gpu_pod

from harness import node_of, run_slicewise, wait_until
from harness.controllers import deployment, job, pods_of, run, stateful_set

REASON = "UnexpectedAdmissionError"
MESSAGE = 'Allocate failed: GPU "0" is lost\\\n<b>'


def sick_cluster():
    """By cost alone, small pods go to a-lost."""
    earlier = gpu_pod("earlier", 3, node="a-lost")
    return gpu_node("a-lost"), gpu_node("b1"), gpu_node("c1"), earlier


def reject_on_lost(pod):
    is_new = pod["metadata"]["name"] != "earlier"
    return (REASON, MESSAGE) if is_new and node_of(pod) == "a-lost" else None


@pytest.fixture
def kubelet(controllers):
    controllers.admit = reject_on_lost
    return controllers


@pytest.mark.parametrize("kind", [deployment, stateful_set])
def test_its_pods_run_elsewhere_after_a_few_rejections(cluster, schedule_on, kubelet, kind):
    schedule_on(*sick_cluster())

    assert set(run(cluster, kind(gpu_pod("chat"), 3))) == {"b1", "c1"}
    assert "a-lost" not in run(cluster, job(gpu_pod("sweep"), 4))
    assert 1 <= len(kubelet.rejected) <= 3


@pytest.mark.parametrize("kind", [deployment, job])
def test_a_burst_does_not_outrun_a_slow_kubelet(cluster, schedule_on, kubelet, kind):
    def slowly(pod):
        time.sleep(0.3 if reject_on_lost(pod) and not kubelet.rejected else 0)
        return reject_on_lost(pod)

    schedule_on(*sick_cluster())
    kubelet.admit = slowly
    workload = kind(gpu_pod("many"), 8)
    cluster.create(workload)

    def elsewhere():
        return [each for each in pods_of(cluster, workload) if node_of(each) in ("b1", "c1")]

    wait_until(lambda: len(elsewhere()) >= 5, "five pods on other nodes")
    assert len(kubelet.rejected) <= 3


def test_a_restart_remembers_and_a_success_ends_it(cluster, schedule_on, kubelet):
    slicewise = schedule_on(*sick_cluster())
    assert cluster.place(gpu_pod("first")) == "a-lost"
    wait_until(lambda: rejecting_nodes(slicewise), "the rejection")
    slicewise.stop()
    slicewise.start()
    assert cluster.place(gpu_pod("second")) == "b1"

    # It is a score: a pod that has nowhere else to go is let through.
    kubelet.admit = lambda pod: None
    wait_until(lambda: rejecting_nodes(slicewise)[0]["secondsLeft"] < 60, "the next second")
    pinned = gpu_pod("pinned", spec={"nodeSelector": {"kubernetes.io/hostname": "a-lost"}})
    assert cluster.place(pinned) == "a-lost"
    wait_until(lambda: not rejecting_nodes(slicewise), "the success", timeout=10)


def rejecting_nodes(slicewise):
    return slicewise.get("/api/status").json()["rejectingNodes"]


def test_every_report_names_the_node_and_the_message(
    cluster, control_plane, start_slicewise, kubelet
):
    cluster.create(*sick_cluster(), gpu_pod("next"))
    slicewise = start_slicewise()
    cluster.create(*(gpu_pod(f"dead-{index}", node="a-lost") for index in range(2)))
    wait_until(lambda: [each for each in rejecting_nodes(slicewise) if each["pods"] == 2], "both")
    message = f"Pod was rejected: {MESSAGE}"
    expected = {"node": "a-lost", "reason": REASON, "message": message, "pods": 2}

    def output(*command):
        return run_slicewise(*command, "--kubeconfig", control_plane.reader_kubeconfig).stdout

    (status,) = json.loads(output("status", "-o", "json"))["rejectingNodes"]
    assert 100 < status.pop("secondsLeft") <= 120 and status == expected
    assert slicewise.get("/api/explain?pod=default/next").json()["rejectingNodes"] == [expected]
    for command in ["status"], ["explain", "default/next"], ["doctor"]:
        assert "a-lost" in output(*command) and 'GPU "0" is lost' in output(*command)
    assert (
        f'slicewise_node_rejected_pods{{node="a-lost",reason="{REASON}",message="Pod was rejected: '
        r'Allocate failed: GPU \"0\" is lost\\\\u000a<b>"} 2'
    ) in slicewise.get("/metrics").body.decode()


@pytest.mark.parametrize(
    "failed_at, best",
    [(None, "b1"), ("2020-01-01T11:58:00Z", "b1"), ("2020-01-01T11:00:00Z", "a-lost")],
)
def test_a_dump_is_judged_as_of_its_newest_pod(tmp_path, failed_at, best):
    failed = [gpu_pod(f"dead-{index}", node="a-lost") for index in range(3)]
    for each in failed:
        each["status"] = {"phase": "Failed", "reason": REASON, "startTime": failed_at}
    waiting = gpu_pod("next")
    waiting["metadata"]["creationTimestamp"] = "2020-01-01T12:00:00Z"
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps({"kind": "List", "items": [*failed, *sick_cluster(), waiting]}))

    explained = run_slicewise("explain", "default/next", "--snapshot", dump)
    diagnosed = run_slicewise("doctor", "--snapshot", dump)

    assert f"{best} ranks first" in explained.stdout
    assert ("for: a-lost" in diagnosed.stdout) == (best == "b1")
