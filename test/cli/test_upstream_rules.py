"""Rules of Kubernetes 1.35 and later, and of the DRA drivers, that the test plane cannot show."""

import copy
import json

import pytest

from common.claims import allocated, bare_node, dra_node, pools, running
from common.dumps import save
from harness import cpu_node, dra, pod, run_slicewise, whole_node
from harness.controllers import deployment
from harness.dra import cards, claim, claiming, request, resource_slice, template
from harness.nodes import GPU
from harness.reports import fitting_nodes, report_on, write_dump

ONE = template("one", request(1))
CHANNEL = template("channel", request(device_class=dra.CHANNEL_CLASS))
SHARED, PARTS = f"{GPU}.shared", "nvidia.com/mig-dynamic.shared"


@pytest.fixture
def run(tmp_path):
    def run_it(objects, *command, classes=dra.device_classes()):
        return report_on(save(tmp_path, [*objects, *classes, ONE]), *command)

    return run_it


@pytest.fixture
def fits(run):
    def nodes_for(objects, waiting, **options):
        explanation = run([*objects, waiting], "explain", "default/new", **options)
        assert explanation["notEvaluated"] == []
        return fitting_nodes(explanation)

    return nodes_for


def counts(report):
    return [report["summary"][key] for key in ("cards", "used", "free", "unavailable")]


def test_a_leftover_allocatable_of_0_does_not_keep_a_request_from_dra(fits):
    node = [cpu_node("a", resources={GPU: 0}), resource_slice("a", cards("a", 2))]

    assert fits(node, pod("new", 2), classes=dra.device_classes(GPU)) == {"a"}
    assert fits(node, pod("new", 2)) == set()


def test_a_class_has_a_resource_name_of_its_own(run, fits):
    name = f"deviceclass.resource.kubernetes.io/{dra.GPU_CLASS}"
    objects = [*dra_node("a"), *dra_node("b"), pod("old", 2, resource=name, node="a")]

    assert fits(objects, pod("new", 3, resource=name)) == {"b"}
    assert counts(run(objects, "status")) == [8, 2, 6, 0]


def test_a_pool_that_lacks_a_slice_gives_nothing_out_and_its_pods_run_on(run, fits):
    first = resource_slice("a", cards("a", 4)[:2])
    second = resource_slice("a", cards("a", 4)[2:], suffix="-2")
    for each in first, second:
        each["spec"]["pool"]["resourceSliceCount"] = 2
    objects = [bare_node("a"), first, *running("old", "a", "gpu-0")]

    assert fits(objects, claiming(pod("new"), ONE)) == set()
    assert counts(run(objects, "status")) == [2, 1, 0, 1]
    assert fits([*objects, second], claiming(pod("new"), ONE)) == {"a"}


def nvlink_node(name):
    return [whole_node(name, 4), dra.channel_slice(name)]


def test_each_node_s_one_channel_serves_one_replica(run, tmp_path):
    objects = [*nvlink_node("a"), *nvlink_node("b"), dra.channel_class(), CHANNEL]

    def starts(replicas):
        workload = deployment(claiming(pod("train", 1), CHANNEL), replicas)
        manifest = write_dump(tmp_path / "manifest.json", [workload])
        done = run_slicewise("explain", "-f", manifest, "--snapshot", save(tmp_path, objects))
        return done.returncode == 0

    assert (starts(2), starts(3)) == (True, False)


def test_cards_beside_a_channel_that_is_taken_are_stranded(run, fits):
    source = claim("held", request(device_class=dra.CHANNEL_CLASS))
    holder = claiming(pod("first", 1, node="a"), source)
    held = allocated(source, "a", ["channel-0"], holder, driver=dra.DOMAIN_DRIVER)
    objects = [*nvlink_node("a"), whole_node("none", 4), dra.channel_class(), CHANNEL, holder, held]
    waiting = claiming(pod("new", 1), CHANNEL)

    stranded = run([*objects, waiting], "status")["summary"]["stranded"]

    assert fits(objects, waiting) == set()
    assert run([*objects, waiting], "advise")["fitAlready"] == []
    assert (stranded["total"], stranded["shortOfAnotherResource"]) == (3, 3)


def test_a_claim_for_devices_of_no_node_is_not_judged(run):
    fabric = dra.channel_slice("fabric")
    fabric["spec"]["allNodes"] = bool(fabric["spec"].pop("nodeName"))
    objects = [whole_node("a", 1), fabric, dra.channel_class(), CHANNEL]

    found = run([*objects, claiming(pod("new", 1), CHANNEL)], "explain", "default/new")

    assert found["fittingNodes"] == 1 and "DRA claims" in found["notEvaluated"][0]


def by_memory(device):
    memory = device["capacity"]["memory"]
    memory["requestPolicy"] = {"default": memory["value"], "validRange": {"min": "1Gi"}}
    return {**device, "allowMultipleAllocations": True}


def test_with_consumable_memory_a_claim_takes_all_unless_it_asks_for_less(run, fits):
    node = dra_node("a", [by_memory(dra.card("a", 0, memory="32Gi"))])
    small = template("small", request(capacity={"requests": {"memory": "4Gi"}}))
    beside = [*node, small, claiming(pod("old", node="a"), small)]

    assert fits(node, claiming(pod("new", accept="whole"), ONE)) == {"a"}
    assert counts(run([*node, claiming(pod("old", node="a"), ONE)], "status")) == [1, 1, 0, 0]
    assert counts(run(beside, "status")) == [1, 0.125, 0.875, 0]
    assert fits(beside, claiming(pod("new"), small)) == {"a"}
    assert fits(beside, claiming(pod("new"), ONE)) == set()


@pytest.mark.parametrize("withdrawn", [False, True], ids=["listed twice", "withdrawn"])
def test_a_vfio_claim_takes_the_card(run, withdrawn):
    gpus = cards("a", 2)
    twins = copy.deepcopy(gpus)
    for index, twin in enumerate(twins):
        twin.update(name=f"gpu-vfio-{index}", capacity={"addressableMemory": {"value": "80Gi"}})
        twin["attributes"]["type"] = {"string": "vfio"}
    machine = running("vm", "a", "gpu-vfio-0", asks=request(device_class=dra.VFIO_CLASS))
    node = dra_node("a", [*gpus[withdrawn:], *twins])

    report = run([*node, dra.class_of_type(dra.VFIO_CLASS, "vfio"), *machine], "status", "a")

    assert counts(report) == [2, 1, 1, 0]
    devices = {each["name"]: each["holders"] for each in report["nodes"][0]["devices"]}
    assert devices == {"gpu-vfio-0": ["default/vm"], "gpu-1": []}


@pytest.mark.parametrize("rule, lists, is_met", [
    ("matchAttribute", [[0, 1], [1, 2]], True),
    ("matchAttribute", [[0, 1], [2, 3]], False),
    ("matchAttribute", [[0, 1], [1, 2], [0, 2]], False),
    ("matchAttribute", [[0, 1], 1], True),
    ("distinctAttribute", [[0, 1], [2, 3]], True),
    ("distinctAttribute", [[0, 1], [1, 2]], False),
])  # fmt: skip
def test_lists_match_if_they_intersect(fits, rule, lists, is_met):
    devices = cards("a", len(lists))
    for device, value in zip(devices, lists):
        device["attributes"]["example.com/numa"] = {"int" if value == 1 else "ints": value}
    wanted = template("all", request(len(lists)), constraints=[{rule: "example.com/numa"}])

    assert bool(fits([*dra_node("a", devices), wanted], claiming(pod("new"), wanted))) == is_met


def test_a_pod_group_s_claim_is_one_claim(run, fits):
    def member(name, **options):
        statuses = [{"name": "one", "resourceClaimName": "group-one"}]
        return {
            **claiming(pod(name, **options), ONE),
            "status": {"resourceClaimStatuses": statuses},
        }

    shared = allocated(claim("group-one", request(1)), "a", ["gpu-0"])
    shared["status"]["reservedFor"] = [{"resource": "podgroups", "name": "group", "uid": "g"}]
    members = [member(f"member-{index}", node="a") for index in range(3)]
    objects = [*dra_node("a", cards("a", 1)), *dra_node("b"), shared, *members]

    assert pools(run(objects, "status")) == {("a", GPU): (1, 0), ("b", GPU): (0, 4)}
    assert fits(objects, member("new")) == {"a"}


@pytest.mark.parametrize("spec, annotations, is_gang", [
    ({}, {}, False),
    ({"workloadRef": {"name": "train", "podGroup": "workers"}}, {}, True),
    ({"schedulingGroup": {"podGroupName": "train"}}, {}, True),
    ({}, {"scheduling.k8s.io/group-name": "train"}, True),
], ids=["none", "workloadRef", "schedulingGroup", "annotation"])  # fmt: skip
def test_a_gang_s_pods_are_not_moved_one_by_one(run, spec, annotations, is_gang):
    members = [pod(f"on-{name}", 1, node=name, workload=name, spec=spec) for name in "ab"]
    for member in members:
        member["metadata"]["annotations"] = annotations
        member["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

    advice = run([whole_node("a", 2), whole_node("b", 2), *members, pod("large", 2)], "advise")

    assert (advice["proposals"] == []) == is_gang


def test_pod_level_resources_include_huge_pages(fits):
    def paged(name, **options):
        return pod(name, 1, spec={"resources": {"limits": {"hugepages-2Mi": "1Gi"}}}, **options)

    nodes = [whole_node(name, 2, resources={"hugepages-2Mi": "1Gi"}) for name in "ab"]

    assert fits([*nodes, whole_node("none", 2), paged("old", node="a")], paged("new")) == {"b"}


@pytest.mark.parametrize("asked, actual, infeasible, held", [
    (2, 6, False, 6), (6, 2, False, 6), (60, 2, True, 2),
])  # fmt: skip
def test_a_pod_that_is_resized_as_a_whole_holds_the_larger_size(
    run, asked, actual, infeasible, held
):
    resized = pod("old", 1, node="a", spec={"resources": {"requests": {"cpu": str(asked)}}})
    pending = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}
    resized["status"] = {
        "resources": {"requests": {"cpu": str(actual)}},
        "conditions": [pending] * infeasible,
    }

    (node,) = run([whole_node("a", 2, cpu=8), resized], "status")["nodes"]

    assert node["freeCpuMilli"] == (8 - held) * 1000


@pytest.mark.parametrize("operator, tolerated", [("Gt", "950"), ("Lt", "850"), ("Equal", "900")])
def test_tolerations_compare_numbers(fits, operator, tolerated):
    def node(value):
        taints = [{"key": "sla", "value": value, "effect": "NoSchedule"}]
        return {**whole_node(value, 1), "spec": {"taints": taints}}

    spec = {"tolerations": [{"key": "sla", "operator": operator, "value": "900"}]}
    nodes = map(node, ["850", "900", "950", "gold"])

    assert fits(nodes, pod("new", 1, spec=spec)) == {tolerated}


def shared_dynamic_mig():
    published = dra.dynamic_mig_slice("a", 1)
    published["spec"]["devices"] = [dra.shareable(each, 4) for each in published["spec"]["devices"]]
    return [bare_node("a"), published]


def share_of(name, device, asks):
    return running(name, "a", device, asks=asks, shareID=name, consumedCapacity={"shares": "1"})


def test_a_card_that_is_both_shared_and_partitioned_on_demand_is_one_card(run, fits):
    half = template("half", dra.mig_request("3g.40gb"))
    node, asks = [*shared_dynamic_mig(), half], dra.mig_request("3g.40gb")
    of_card = [*node, *share_of("x", "gpu-0", request())]
    of_part = [*node, *(e for name in "xy" for e in share_of(name, "gpu-0-mig-3g40gb-0", asks))]

    assert counts(run(node, "status")) == [1, 0, 1, 0]
    assert counts(run(of_card, "status")) == [1, 0.25, 0.75, 0]
    assert counts(run(of_part, "status")) == pytest.approx([1, 3 / 14, 11 / 14, 0], abs=1e-5)
    assert pools(run(of_part, "status")) == {("a", SHARED): (0, 0), ("a", PARTS): (6, 22)}
    for objects, fitting, other in (of_card, ONE, half), (of_part, half, ONE):
        assert fits(objects, claiming(pod("new"), fitting)) == {"a"}
        assert fits(objects, claiming(pod("new"), other)) == set()


def test_amd_s_partitions_are_parts_of_their_card(run, tmp_path):
    def partition(card, index):
        texts = {"partitionProfile": "dpx_nps1", "parentPciAddr": f"0000:00:0{card}.0"}
        attributes = {key: {"string": text} for key, text in texts.items()}
        return {"name": f"gpu-{card}-{index}", "attributes": attributes}

    config, driver = tmp_path / "slicewise.yaml", "gpu.amd.com"
    config.write_text(f"apiVersion: slicewise/v1\ndraDrivers: [{driver}]")
    devices = [partition(card, index) for card in range(2) for index in range(2)]
    amd = json.loads(json.dumps(dra.driver_class(driver)).replace(dra.DRIVER, driver))
    user = running("x", "a", "gpu-1-0", asks=request(device_class=driver), driver=driver)

    report = run([*dra_node("a", devices, driver=driver), amd, *user], "status", "--config", config)

    assert counts(report) == [2, 0.5, 1.5, 0]
    assert report["models"] == []


def test_a_pod_that_follows_its_claim_and_its_class_in_a_dump_needs_a_gpu(run):
    source = claim("mine", request())
    objects = [*dra_node("a"), *dra.device_classes(), source, claiming(pod("new"), source)]

    (waiting,) = run(objects, "status", classes=[])["waiting"]

    assert waiting["gpus"] == [{"resource": GPU, "units": 1}]
