"""Cards that other systems share, and work that Kueue holds back: in status, metrics and doctor."""

import json

import pytest

from common.diagnosis import Diagnosis
from common.dumps import dump, save
from common.waiting_work import OVER_QUOTA, SCATTERED, kai_cluster, queued_cluster, workload
from harness import cpu_node, mig_single_node, pod, run_slicewise, whole_node
from harness.monitoring import scrape
from harness.other_systems import hami_node, kai_pod, machine_node


def status(objects, *arguments):
    return run_slicewise("status", *arguments, "--snapshot", "-", stdin=dump(*objects))


def report(objects, *arguments):
    return json.loads(status(objects, *arguments, "-o", "json").stdout)


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def counts(totals):
    return [totals[key] for key in ("cards", "used", "free", "unavailable")]


def test_a_mig_node_that_the_waiting_pod_refuses_does_not_lessen_what_is_stranded():
    objects = [whole_node("a", 8), pod("small", 2, node="a"), pod("large", 8)]

    for others in [], [mig_single_node("mig", 12, "2g.20gb")]:
        assert report([*objects, *others])["summary"]["stranded"]["scattered"] == 6


def test_slices_that_are_in_no_instance_are_unavailable():
    printed = lines(status([mig_single_node("mig", 2, "3g.40gb")]))

    assert "1 card on 1 node: 0 used, 0.86 free, 0.14 unavailable, 0 stranded" in printed
    assert "Unavailable: 0.14 in no MIG instance or not advertised." in printed


def test_a_nominated_pod_uses_no_card_yet():
    nominated = {**pod("next", 2), "status": {"nominatedNodeName": "a"}}
    full = [whole_node("a", 2), pod("victim", 2, node="a"), nominated]
    (emptied,) = report([whole_node("a", 2), nominated])["nodes"]

    assert any(
        line.startswith("a ready 2 nvidia.com/gpu whole 2 0 ") for line in lines(status(full))
    )
    assert (counts(emptied), emptied["unavailableBy"]) == ([2, 0, 0, 2], {"nominated": 2})


@pytest.mark.parametrize("as_json", [False, True], ids=["listed", "json"])
def test_hami_s_cards_are_counted_and_not_judged(as_json):
    objects = [hami_node("a", 2, 50, as_json=as_json), pod("holder", 1, node="a")]

    found, printed = report(objects), lines(status(objects))

    (node,) = found["nodes"]
    assert (counts(node), node["otherSystem"], node["model"]) == ([2, 0, 0, 2], "hami", "Tesla-T4")
    assert [(pool["used"], pool["free"], pool["pods"]) for pool in node["pools"]] == [
        (None, None, 1)
    ]
    assert found["largestFits"] == found["unmarkedOnParts"] == []
    assert "a ready 2 nvidia.com/gpu HAMi - - - - Tesla-T4" in printed
    assert "Shared by HAMi, which alone knows how much is free: 2 cards on 1 node." in printed


@pytest.mark.parametrize("cards, exit_code", [(2, 0), (3, 3)])
def test_under_hami_a_pod_gets_no_more_cards_than_the_node_has(cards, exit_code):
    objects = dump(hami_node("a", 2), pod("new", cards))
    done = run_slicewise("explain", "default/new", "--snapshot", "-", stdin=objects)

    assert done.returncode == exit_code


@pytest.mark.parametrize(
    "text", ["GPU-0,10,15360,100,T4,0,true:", "", ":,:,,", "[", '[1, {"count": -4}]']
)
def test_an_annotation_that_does_not_explain_the_capacity_is_passed_over(text):
    node = whole_node("a", 2)
    node["metadata"]["annotations"] = {"hami.io/node-nvidia-register": text}

    assert counts(report([node])["summary"]) == [2, 0, 2, 0]


@pytest.mark.parametrize("kind, devices, cards", [
    ("vm-passthrough", {"GH100_H100_SXM5_80GB": 8, "GH100_H100_NVSWITCH": 4, "hostdev": 16}, 8),
    ("vm-passthrough", {"pgpu": 2}, 2),
    ("vm-vgpu", {"NVIDIA_A10-12Q": 2, "NVIDIA_A10-6Q": 8}, 3),
])  # fmt: skip
def test_cards_for_virtual_machines_are_not_down(kind, devices, cards):
    objects = [machine_node("a", kind, devices), pod("web", node="a")]

    (node,), printed = report(objects)["nodes"], status(objects).stdout

    assert (counts(node), node["otherSystem"]) == ([cards, 0, 0, cards], "virtual_machines")
    assert f"Handed to virtual machines: {cards} cards on 1 node." in printed
    assert "down" not in printed and "fault" not in node


def test_kai_s_pods_are_gpu_pods_and_its_reservation_is_no_team_s(serve, tmp_path):
    found, printed = report(kai_cluster(), "a"), lines(status(kai_cluster()))
    served = serve("--snapshot", save(tmp_path, kai_cluster()))

    (node,) = found["nodes"]
    assert (counts(node), node["heldForKai"]) == ([2, 1, 1, 0], 1)
    assert [(each["name"], each.get("kaiShare")) for each in node["tenants"]] == [
        ("half", "0.5 of a GPU"), ("reservation", None),
    ]  # fmt: skip
    assert [each["name"] for each in report(kai_cluster())["namespaces"]] == ["default"]
    assert "default/small 2000Mi of a GPU (KAI) 1 1Gi" in printed
    assert "Held for KAI Scheduler to share, and counted as used: 1 card on 1 node." in printed
    assert served.get("/api/status?node=a").json()["nodes"] == found["nodes"]
    assert scrape(served)["gpu_pods_waiting"] == 1


def test_kai_s_annotation_means_nothing_to_the_default_scheduler():
    stray = kai_pod("stray", {"gpu-fraction": "0.5"})
    del stray["spec"]["schedulerName"]

    assert report([whole_node("a", 1), stray])["waiting"] == []


@pytest.mark.parametrize("objects, code", [
    ([hami_node("a", 1), pod("web", node="a")], "hami"),
    (kai_cluster(), "kai"),
    (
        [machine_node("a", "vm-vgpu", {"NVIDIA_A10-12Q": 2}), pod("web", node="a")],
        "virtual_machines",
    ),
])  # fmt: skip
def test_doctor_names_the_system_and_nothing_to_install(objects, code):
    diagnosis = Diagnosis("--snapshot", "-", stdin=dump(*objects))

    assert [(each["code"], each["subjects"]) for each in diagnosis.findings] == [(code, ["a"])]
    assert "nodes" in diagnosis.named("passed")


def test_a_queued_job_is_listed_once_with_its_pods_and_kueue_s_message(serve, tmp_path):
    found, printed = report(queued_cluster()), lines(status(queued_cluster()))
    metrics = scrape(serve("--snapshot", save(tmp_path, queued_cluster())))

    assert {each["ownerName"]: each["queued"] for each in found["waiting"]} == {
        "many": {"lacks": "quota", "message": OVER_QUOTA, "workload": "job-many-1", "pods": 300},
        "wide": {"lacks": "room", "message": SCATTERED, "workload": "job-wide-1", "pods": 2},
    }
    assert found["summary"]["queuedPods"] == {"quota": 300, "room": 2, "other": 0}
    assert found["summary"]["waitingPods"] == found["namespaces"][0]["waitingPods"] == 302
    assert "Kueue holds back 302 GPU pods, 300 for lack of quota and 2 for lack of room:" in printed
    assert f"default Job/wide 2 nvidia.com/gpu=8 1 1Gi room {SCATTERED}" in printed
    assert (metrics["gpu_pods_waiting"], metrics['gpu_pods_queued{lacks="room"}']) == (302, 2)
    assert metrics['cache_objects{resource="pods"}'] == 1


@pytest.mark.parametrize("queued, waiting", [(25, 1), (1, 25), (25, 25)])
def test_a_long_queue_hides_no_waiting_pod_nor_the_reverse(queued, waiting):
    jobs = [workload(f"job-{n}", OVER_QUOTA, (1, 1)) for n in range(queued)]
    pods = [pod(f"web-{n}", 1) for n in range(waiting)]

    printed = lines(status([whole_node("a", 8), *jobs, *pods]))

    assert sum("Job/job-" in line for line in printed) == min(queued, 20)
    assert sum("default/web-" in line for line in printed) == min(waiting, 20)
    assert sum("and 5 more" in line for line in printed) == [queued, waiting].count(25)


@pytest.mark.parametrize("message, stranded", [(OVER_QUOTA, 0), (SCATTERED, 7)])
def test_only_work_that_lacks_room_strands_cards(message, stranded):
    objects = [whole_node("a", 8), pod("small", 1, node="a"), workload("big", message, (1, 8))]

    assert report(objects)["summary"]["stranded"]["total"] == stranded


def test_a_queued_job_of_small_pods_does_not_lessen_what_is_stranded():
    queued = [workload("big", SCATTERED, (1, 8)), workload("many", SCATTERED, (24, 1))]

    summary = report([whole_node("a", 8), pod("small", 1, node="a"), *queued])["summary"]

    assert summary["stranded"]["scattered"] == 7


def test_a_virtual_machine_s_card_is_not_found_under_hami():
    machines = machine_node("vm", "vm-passthrough", {"pgpu": 2})
    objects = dump(hami_node("a", 1), machines, pod("new", 1, resource="nvidia.com/pgpu"))

    done = run_slicewise("explain", "new", "--snapshot", "-", "-o", "json", stdin=objects)

    assert [each["node"] for each in json.loads(done.stdout)["best"]] == ["vm"]


def test_a_pod_is_not_sent_to_the_cards_of_virtual_machines():
    objects = dump(machine_node("vm", "vm-passthrough", {"pgpu": 2}), pod("new", 1))

    text = run_slicewise("explain", "new", "--snapshot", "-", stdin=objects).stdout

    assert "hands its GPUs to virtual machines" in text and "mistake" not in text


def test_pods_of_different_sizes_in_one_job_are_listed_apart():
    job = workload("mixed", OVER_QUOTA, (1, 0), (12, 1), (2, 8), (3, 1))

    waiting = report([whole_node("a", 8), job])["waiting"]

    assert sorted((e["gpus"][0]["units"], e["queued"]["pods"]) for e in waiting) == [
        (1, 15),
        (8, 2),
    ]


def test_a_note_says_what_a_snapshot_lacks():
    managed = pod("web", 1, node="a", labels={"kueue.x-k8s.io/queue-name": "team"})

    assert status([whole_node("a", 8), workload("big", OVER_QUOTA, (1, 8))]).stderr == ""
    assert "if the cluster has some" in status([cpu_node("a")]).stderr
    assert "workloads,resourceflavors" in status([whole_node("a", 8), managed]).stderr


def test_simulate_leaves_out_the_cards_that_hami_shares():
    objects = [hami_node("hami", 1), pod("shared", 1, node="hami"), whole_node("a", 2), pod("p", 1)]

    text = run_slicewise("simulate", "--snapshot", "-", stdin=dump(*objects)).stdout

    assert "1 node with 2 cards, emptied; room for 2 GPU units" in text
    assert "Workload: 1 pod from the cluster" in text
    assert "cards that HAMi shares, and their pods (1 node)" in text
    alone = run_slicewise("simulate", "--snapshot", "-", stdin=dump(*objects[:2]))
    assert (alone.returncode, "HAMi shares all the cards" in alone.stderr) == (1, True)
