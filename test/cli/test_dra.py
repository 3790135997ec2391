"""Devices and claims of DRA in dumps, through the commands and the webhooks."""

import copy
import json

import pytest

from common.claims import allocated, bare_node, dra_node, pools, running
from common.dumps import save
from common.simulation import means
from harness import dra, pod, run_slicewise, whole_node
from harness.controllers import deployment
from harness.dra import DRIVER, cards, claim, claiming, request, resource_slice, template

ONE, FOUR = template("one", request(1)), template("four", request(4))


@pytest.fixture
def run(tmp_path):
    def run_it(objects, *arguments):
        snapshot = save(tmp_path, [*objects, *dra.device_classes(), ONE, FOUR])
        done = run_slicewise(*arguments, "--snapshot", snapshot, "-o", "json")
        assert done.returncode in (0, 3), done.stderr
        return json.loads(done.stdout)

    return run_it


@pytest.fixture
def fits(run):
    """The nodes that a new pod with these claims fits, best first."""

    def nodes_for(objects, *sources, **options):
        waiting = claiming(pod("new", **options), *sources)
        found = run([*objects, *sources, waiting], "explain", "default/new")
        return [each["node"] for each in found["best"]]

    return nodes_for


def holders(run, objects, node):
    devices = run(objects, "status", node)["nodes"][0]["devices"]
    return {each["name"]: each["holders"] for each in devices}


def test_cards_are_counted_by_claim_and_admin_access_takes_none(run):
    everything = request(None, adminAccess=True)
    admin = running("dcgm", "a", "gpu-0", "gpu-1", asks=everything, adminAccess=True)
    objects = [*dra_node("a"), *running("x", "a", "gpu-1", "gpu-3"), *admin]

    report = run(objects, "status")

    assert pools(report) == {("a", "nvidia.com/gpu"): (2, 2)}
    assert report["summary"]["cards"] == 4
    assert report["models"][0]["model"] == "NVIDIA-H100-80GB-HBM3"
    assert holders(run, objects, "a") == {
        "gpu-0": [], "gpu-1": ["default/x"], "gpu-2": [], "gpu-3": ["default/x"],
    }


def test_a_held_card_counts_whatever_its_claim_asked_for(run):
    gone = request(1, device_class="deleted")
    either = dra.first_available(request(1), gone)
    held = [*running("x", "a", "gpu-0", asks=gone), *running("y", "a", "gpu-1", asks=either)]

    for objects in [*dra_node("a"), *held], [*held, *dra_node("a")]:
        assert pools(run(objects, "status")) == {("a", "nvidia.com/gpu"): (2, 2)}


def test_claims_pack_and_keep_apart_from_the_device_plugin(run, fits):
    objects = [*dra_node("a"), *dra_node("b"), *running("x", "b", "gpu-0"), whole_node("c", 4)]

    assert fits(objects, ONE) == ["b", "a"]
    assert fits(objects, FOUR) == fits(objects, template("all", request(None))) == ["a"]
    plain = run([*objects, pod("plain", 1)], "explain", "default/plain")
    assert [each["node"] for each in plain["best"]] == ["c"]


def test_only_the_newest_generation_and_untainted_devices_count(run, fits):
    newer = cards("a", 2)
    newer[0]["taints"] = [{"key": "xid", "effect": "NoSchedule"}]
    objects = [*dra_node("a"), resource_slice("a", newer, generation=2, suffix="-new")]
    tolerant = request(2, tolerations=[{"key": "xid", "operator": "Exists"}])

    assert pools(run(objects, "status")) == {("a", "nvidia.com/gpu"): (0, 1)}
    assert fits(objects, template("two", request(2))) == []
    assert fits(objects, template("two", tolerant)) == ["a"]


def test_taint_rules_add_to_a_device_s_own_taints(run, fits):
    devices = cards("a", 3)
    devices[0]["taints"] = [{"key": "xid", "effect": "NoSchedule"}]
    uuid = devices[1]["attributes"]["uuid"]["string"]
    by_uuid = [{"cel": {"expression": f"device.attributes['{DRIVER}'].uuid == '{uuid}'"}}]
    rules = [
        dra.taint_rule("drain", {"pool": "a", "device": "gpu-0"}, "NoExecute"),
        dra.taint_rule("hot", {"selectors": by_uuid}),
        dra.taint_rule("preview", {}, "None"),
        dra.taint_rule("no-selector", None),
        dra.taint_rule("network", {"driver": "dra.net"}),
    ]

    def tolerating(*keys):
        tolerations = [{"key": key, "operator": "Exists"} for key in keys]
        return template("three", request(3, tolerations=tolerations))

    for objects in [*dra_node("a", devices), *rules], [*rules, *dra_node("a", devices)]:
        listed = run(objects, "status", "a")["nodes"][0]["devices"]
        assert [each["tainted"] for each in listed] == [True, True, False]
        assert fits(objects, tolerating("xid", "drain", "hot")) == ["a"]
        assert fits(objects, tolerating("xid", "hot")) == []
        assert fits(objects, tolerating("drain", "hot")) == []


def test_the_first_choice_wins_over_packing(fits):
    small = cards("small", 4, "NVIDIA A100-SXM4-40GB", "40Gi")
    objects = [*dra_node("large"), *dra_node("small", small), *running("x", "small", "gpu-0")]
    large = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('80Gi')) >= 0"

    choices = dra.first_available(request(1, large), request(1))
    assert fits(objects, template("either", choices)) == ["large", "small"]
    assert fits(objects, ONE, gpu_memory="60Gi") == ["large"]


def test_instances_that_must_share_a_card(fits):
    def node(name, *card_indices):
        halves = [dra.instance(name, c, "3g.40gb", 4 * n) for n, c in enumerate(card_indices)]
        return dra_node(name, halves)

    objects = [*node("apart", 0, 1), *node("together", 0, 0)]
    same = [{"matchAttribute": f"{DRIVER}/parentUUID"}]

    pair = dra.mig_request("3g.40gb", 2)
    assert len(fits(objects, template("pair", pair))) == 2
    assert fits(objects, template("pair", pair, constraints=same)) == ["together"]


def test_a_partition_blocks_its_card_and_the_next_joins_it(run, fits):
    part = running("x", "b", "gpu-1-mig-3g40gb-0", asks=dra.mig_request("3g.40gb"))
    nodes = [each for name in "ab" for each in (bare_node(name), dra.dynamic_mig_slice(name, 2))]
    objects = [*nodes, *part]

    report = run(objects, "status")
    assert report["summary"]["cards"] == 4
    assert pools(report)[("b", "nvidia.com/gpu")] == (0, 1)
    assert pools(report)[("b", "nvidia.com/mig-dynamic")] == (3, 4)
    assert holders(run, objects, "b") == {"gpu-0": [], "gpu-1-mig-3g40gb-0": ["default/x"]}
    assert fits(objects, template("two", request(2))) == ["a"]
    assert fits(objects, template("small", dra.mig_request("1g.10gb"))) == ["b", "a"]
    assert fits(objects, template("halves", dra.mig_request("3g.40gb", 4))) == ["a"]


def test_pods_that_share_a_claim_share_its_card(run, fits):
    source = claim("shared", request(1), config=dra.sharing("MPS"))
    users = [claiming(pod(name, node="b"), source) for name in "xy"]
    source = allocated(source, "b", ["gpu-2"], *users)
    objects = [*dra_node("a"), *dra_node("b"), *users, source]

    report = run(objects, "status")
    assert pools(report)[("b", "nvidia.com/gpu")] == (1, 3)
    assert report["namespaces"][0]["cardsByMode"] == {"mps": 1}
    assert holders(run, objects, "b")["gpu-2"] == ["default/x", "default/y"]
    assert fits(objects, source) == fits(objects, source, max_sharers=3) == ["b"]
    assert fits(objects, source, max_sharers=2) == fits(objects, source, accept="whole") == []


def test_consumable_shares(run, fits):
    node = dra_node("a", [dra.shareable(each, 4) for each in cards("a", 1)])
    objects = [*node, *running("x", "a", "gpu-0", consumedCapacity={"shares": "3", "memory": "0"})]

    assert pools(run(objects, "status")) == {("a", "nvidia.com/gpu.shared"): (3, 1)}
    assert fits(objects, ONE) == ["a"]
    assert fits(objects, template("two", request(1, capacity={"requests": {"shares": "2"}}))) == []


def test_a_pod_with_two_shares_of_a_card_is_listed_once(run):
    node = dra_node("a", [dra.shareable(dra.card("a", 0), 4)])

    assert holders(run, [*node, *running("x", "a", "gpu-0", "gpu-0")], "a") == {
        "gpu-0": ["default/x"]
    }


def test_a_card_that_is_offered_twice_is_counted_once(run):
    both = [whole_node("a", 4), resource_slice("a", cards("a", 4))]
    report = run([*both, pod("plain", 1, node="a"), *running("x", "a", "gpu-0")], "status")

    assert (report["summary"]["cards"], pools(report)) == (4, {("a", "nvidia.com/gpu"): (2, 2)})


def test_a_request_that_dra_serves_is_counted_once(tmp_path):
    user = pod("plain", 1, node="a")
    user["status"] = {"extendedResourceClaimStatus": {"resourceClaimName": "made"}}
    made = allocated(claim("made", request(1)), "a", ["gpu-0"], user)
    classes = dra.device_classes("nvidia.com/gpu")
    snapshot = save(tmp_path, [*dra_node("a"), *classes, user, made, pod("new", 3)])

    status = json.loads(run_slicewise("status", "a", "--snapshot", snapshot, "-o", "json").stdout)

    assert pools(status) == {("a", "nvidia.com/gpu"): (1, 3)}
    assert status["nodes"][0]["devices"][0]["holders"] == ["default/plain"]
    assert run_slicewise("explain", "default/new", "--snapshot", snapshot).returncode == 0


def test_other_drivers_count_only_by_the_config(run, tmp_path):
    devices = [{"name": f"gpu-{index}"} for index in range(2)]
    objects = [bare_node("a"), resource_slice("a", devices, "gpu.amd.com")]
    config = tmp_path / "config.yaml"
    config.write_text("apiVersion: slicewise/v1\ndraDrivers: [gpu.amd.com]\n")

    assert pools(run(objects, "status")) == {}
    assert pools(run(objects, "status", "--config", config)) == {("a", "gpu.amd.com"): (0, 2)}


def test_v1beta1_reads_like_v1(run, fits):
    node, listed = copy.deepcopy(dra_node("a"))
    devices = listed["spec"]["devices"]
    listed["spec"]["devices"] = [{"name": each.pop("name"), "basic": each} for each in devices]
    old = template("old", {"name": "gpu", **request(4)["exactly"]})

    assert fits([node, listed], old) == ["a"]
    assert fits([node, listed, *running("x", "a", "gpu-0")], old) == []


def test_an_unknown_selector_is_noted_and_never_refused(run, serve, tmp_path):
    odd = template("odd", request(1, "[1, 2].map(x, x * 2).size() == 2"))
    waiting = claiming(pod("new", accept="whole"), odd)
    objects = [*dra_node("a"), *dra_node("b"), odd, waiting]

    found = run(objects, "explain", "default/new")
    slicewise = serve("--snapshot", save(tmp_path, [*objects, *dra.device_classes()]))

    assert found["fittingNodes"] == 2
    assert any("DRA claims" in each for each in found["notEvaluated"])
    assert slicewise.passing(waiting, ["a", "b"]) == ["a", "b"]
    assert len(set(slicewise.prioritize(waiting, ["a", "b"]).values())) == 1


def test_a_burst_is_reserved_before_any_claim_exists(serve, tmp_path):
    objects = [*dra_node("a"), *dra_node("b"), *dra.device_classes(), ONE]
    slicewise = serve("--snapshot", save(tmp_path, objects))

    def place(name):
        scores = slicewise.prioritize(claiming(pod(name), ONE), ["a", "b"])
        return max(scores, key=scores.get)

    assert [place(f"p{index}") for index in range(5)] == list("aaaab")


def test_a_manifest_may_bring_its_template_last(run, tmp_path):
    own = template("three", request(3))
    manifest = tmp_path / "manifest.json"
    workload = deployment(claiming(pod("train"), own), 3)
    manifest.write_text(json.dumps({"kind": "List", "items": [workload, own]}))

    (found,) = run([*dra_node("a"), *dra_node("b")], "explain", "-f", manifest)["items"]

    assert (found["replicas"], found["fittingReplicas"]) == (3, 2)


def test_a_manifest_is_not_faulted_for_what_it_brings_or_the_dump_leaves_out(run, tmp_path):
    own = template("own", request(1, device_class="any"))
    user = claiming(pod("new"), own)

    def cause(*manifests):
        path = tmp_path / "manifests.json"
        path.write_text("\n".join(map(json.dumps, manifests)))
        return run(dra_node("a"), "explain", "-f", path)["items"][0]["cause"]

    assert cause(user) == cause(user, own) == "missing_claim"
    assert cause(user, own, dra.driver_class("any")) is None
    assert cause(claiming(pod("new"), claim("not-in-the-dump", request(1)))) is None


def test_a_selector_fails_only_on_a_device_that_kube_scheduler_would_try(run):
    by_profile = f"device.attributes['{DRIVER}'].profile == '1g.10gb'"
    source = claim("small", request(1, by_profile, device_class="any"))
    waiting = [dra.driver_class("any"), source, claiming(pod("new"), source)]
    sliced = dra_node("a", [dra.instance("a", 0, "1g.10gb", 0)])
    whole, listed = dra_node("b", cards("b", 1))
    cordoned = {**whole, "spec": {"unschedulable": True}}

    def cause(*others):
        return run([*sliced, *others, *waiting], "explain", "default/new")["cause"]

    assert cause(whole, listed) == "failing_selector"
    assert cause(cordoned, listed) is None
    assert cause(whole, listed, *running("x", "b", "gpu-0")) is None


def test_advise_and_simulate_take_claims_like_requests(run):
    small = [claiming(pod(f"on-{n}", node=n, workload=n), ONE) for n in "ab"]
    objects = [*dra_node("a"), *dra_node("b"), *small, claiming(pod("z-large"), FOUR)]

    (proposal,) = run(objects, "advise")["proposals"]
    assert (proposal["serves"][0]["name"], proposal["disrupts"][0]["node"]) == ("z-large", "b")
    refused = means(run(objects, "simulate"))
    assert (refused["slicewise"], round(refused["stock"])) == (0, 67)


def test_replicas_follow_a_claim_that_the_first_will_allocate(run, tmp_path):
    shared = claim("shared", request(1))
    manifest = tmp_path / "manifest.json"
    workload = deployment(claiming(pod("chat", cpu=40), shared), 2)
    manifest.write_text(json.dumps({"kind": "List", "items": [shared, workload]}))

    (found,) = run([*dra_node("a"), *dra_node("b")], "explain", "-f", manifest)["items"]

    assert (found["replicas"], found["fittingReplicas"]) == (2, 1)


def test_what_a_device_plugin_left_behind_is_not_counted(run, fits):
    node, listed = dra_node("a")
    node["status"]["capacity"]["nvidia.com/gpu"] = "4"
    node["status"]["allocatable"]["nvidia.com/gpu"] = "0"

    assert pools(run([node, listed], "status")) == {("a", "nvidia.com/gpu"): (0, 4)}
    assert fits([node, listed], FOUR) == ["a"]


def test_a_selector_that_we_cannot_evaluate_does_not_switch_a_need_off(run):
    unread = template("unread", request(1, f"size(device.attributes['{DRIVER}'].productName) > 1"))
    nodes = [*dra_node("t4", cards("t4", 2, "Tesla T4", "15Gi")), *dra_node("h100")]

    def passing(**needs):
        waiting = claiming(pod("new", **needs), unread)
        groups = run([*nodes, unread, waiting], "explain", "default/new")["groups"]
        return sorted(n["node"] for g in groups if g["verdict"] == "fits" for n in g["nodes"])

    assert passing() == ["h100", "t4"]
    assert passing(gpu_memory="40Gi") == ["h100"]
    assert passing(accept="mig") == []


def test_a_card_beside_its_own_mig_instances_is_no_free_whole_card(run, fits):
    instances = [dra.instance("mig", 0, "1g.10gb", start) for start in range(7)]
    nodes = [*dra_node("mig", [*cards("mig", 1), *instances]), *dra_node("whole")]

    assert fits(nodes, ONE) == ["whole"]
    assert run(nodes, "status")["summary"]["cards"] == 5


def test_doctor_names_a_card_that_is_published_beside_its_instances(tmp_path):
    node = dra_node("mig", [*cards("mig", 1), dra.instance("mig", 0, "1g.10gb", 0)])

    done = run_slicewise("doctor", "--snapshot", save(tmp_path, [*node, *dra.device_classes()]))

    assert "offers the card gpu-0 beside its own MIG instances" in done.stdout


def test_a_claim_for_all_of_a_shareable_card_is_whole(fits):
    node = dra_node("shared", [dra.shareable(each, 4) for each in cards("shared", 1)])
    every_share = template("all", request(1, capacity={"requests": {"shares": "4"}}))

    assert fits(node, every_share, accept="whole") == ["shared"]
    assert fits(node, ONE, accept="whole") == []


def test_a_claim_that_would_take_any_device_gets_a_whole_card(fits):
    instances = [dra.instance("a-mig", 0, "1g.10gb", start) for start in range(7)]
    nodes = [*dra_node("a-mig", instances), *dra_node("whole"), dra.driver_class("any")]

    assert fits(nodes, template("any", request(1, device_class="any"))) == ["whole", "a-mig"]


def test_gpu_memory_is_compared_with_the_instance_that_dynamic_mig_would_make(fits):
    node = [bare_node("mig"), dra.dynamic_mig_slice("mig", 1)]
    small, large = (template(each, dra.mig_request(each)) for each in ("1g.10gb", "3g.40gb"))

    assert fits(node, small, gpu_memory="30Gi") == []
    assert fits(node, large, gpu_memory="30Gi") == ["mig"]
