"""Stated preferences win as they do under kube-scheduler, and our reservation names the winner."""

import re
from collections import Counter, defaultdict
from random import Random

import pytest
from ordinary import (
    HOSTNAME,
    PREFERRED,
    apart,
    gpu_node,
    gpu_pod,
    near,
    preferring,
    six_nodes,
    spread,
    zones_of,
)

from harness import Scheduler, cpu_node, pod, run_slicewise, wait_until
from harness.nodes import ZONE, tainted

SCALE_DOWN = "DeletionCandidateOfClusterAutoscaler"


def warm_cluster():
    """By cost alone, small pods go to a1."""
    return [
        *six_nodes(),
        gpu_node("c-t4-1", 4, {"pool": "t4"}),
        gpu_node("c-t4-2", 4, {"pool": "t4"}),
        gpu_pod("large", 8, node="b1"),
        *(gpu_pod(f"small-{index}", node="a1") for index in range(5)),
        pod("db", node="c2", labels={"app": "db"}),
    ]


def three(spec):
    return [gpu_pod(f"app-{index}", labels={"app": "app"}, spec=spec) for index in range(3)]


def assert_followed(slicewise, pods):
    wait_until(lambda: slicewise.reservations_followed()[1] == pods, "the watch")
    assert slicewise.reservations_followed() == (pods, pods)


@pytest.mark.parametrize(
    "spec, nodes",
    [
        ({}, ["a1"] * 3),
        (preferring("pool", "t4", 100), ["c-t4-1"] * 3),
        (preferring(ZONE, "b", 10), ["b2"] * 3),
        (near("db"), ["c2"] * 3),
    ],
    ids=["none", "pool", "zone", "app"],
)
def test_a_preference_wins_and_packing_goes_on(cluster, schedule_on, spec, nodes):
    slicewise = schedule_on(*warm_cluster())

    assert cluster.place_all(three(spec)) == nodes
    assert_followed(slicewise, 3)


@pytest.mark.parametrize("key", [HOSTNAME, ZONE])
@pytest.mark.parametrize("rule", [apart, spread])
def test_soft_spreading_holds_in_a_burst(cluster, schedule_on, rule, key):
    slicewise = schedule_on(*warm_cluster())

    nodes = cluster.place_all(three(rule("app", key)))

    assert len(zones_of(nodes) if key == ZONE else set(nodes)) == 3
    assert_followed(slicewise, 3)


def test_another_pods_terms_count(cluster, schedule_on):
    schedule_on(*warm_cluster(), pod("shy", node="a1", spec=apart("app", ZONE)))

    assert "a" not in zones_of(cluster.place_all(three({})))


def test_a_node_marked_for_removal_gets_no_pod_while_another_has_room(cluster, schedule_on):
    leaving = tainted(gpu_node("a-leaving"), SCALE_DOWN, "PreferNoSchedule")
    schedule_on(leaving, gpu_node("b1", 2), gpu_pod("last", node="a-leaving"))

    assert cluster.place_all(three({})) == ["b1", "b1", "a-leaving"]


def test_pods_without_gpus_spread_onto_gpu_nodes_if_they_prefer_to(cluster, schedule_on):
    schedule_on(cpu_node("cpu-1"), cpu_node("cpu-2"), gpu_node("a1"), gpu_node("b1"))
    pods = [gpu_pod(f"web-{n}", 0, labels={"app": "web"}, spec=apart("web")) for n in range(4)]

    assert sorted(cluster.place_all(pods)) == ["a1", "b1", "cpu-1", "cpu-2"]


def test_a_pod_follows_one_without_gpus_that_was_placed_just_before(cluster, schedule_on):
    schedule_on(*six_nodes(), *(cpu_node(f"{zone}-cpu", labels={ZONE: zone}) for zone in "abc"))
    pods = []
    for index in range(12):
        cache = pod(f"cache-{index}", labels={"app": f"cache-{index}"})
        pods += [cache, gpu_pod(f"model-{index}", spec=near(f"cache-{index}", ZONE))]

    zones = [node[0] for node in cluster.place_all(pods)]

    assert zones[0::2] == zones[1::2] and len(set(zones)) == 3


def test_reservations_hold_in_a_burst_on_300_nodes(cluster, start_slicewise, start_scheduler):
    rng = Random(1)
    nodes = [
        gpu_node(f"{'abc'[index % 3]}{index:03}", labels={"rack": str(index // 10)}, cpu=cpu)
        for index, cpu in enumerate(rng.choices([32, 64, 192], k=300))
    ]
    for node in rng.sample(nodes, 30):
        tainted(node, SCALE_DOWN, "PreferNoSchedule")
    cluster.create(*nodes)
    slicewise = start_slicewise()
    start_scheduler(slicewise, qps=1000)
    specs = {
        "plain": {},
        "rack": preferring("rack", "29", 1),
        "apart": apart("apart"),
        "spread": spread("spread", ZONE),
        "near": near("rack", "rack"),
    }
    apps = rng.choices(list(specs), k=250)
    pods = [
        gpu_pod(f"{app}-{index}", cpu=4, labels={"app": app}, spec=specs[app])
        for index, app in enumerate(apps)
    ]

    homes = defaultdict(list)
    for app, node in zip(apps, cluster.place_all(pods, timeout=120)):
        homes[app].append(node)

    scored = {record["pod"] for record in slicewise.logs("prioritize")}
    assert len(scored) > 200  # Filter leaves the rest only one node.
    assert_followed(slicewise, len(scored))
    assert {node[1:3] for node in homes["rack"][:20]} == {"29"}
    assert len(set(homes["apart"])) == len(homes["apart"])
    by_zone = Counter(node[0] for node in homes["spread"]).values()
    assert max(by_zone) - min(by_zone) <= 1


def test_explain_shows_their_part(cluster, control_plane):
    cluster.create(*warm_cluster(), gpu_pod("app", spec=preferring("pool", "t4", 1)))

    text = run_slicewise("explain", "default/app", "--kubeconfig", control_plane.reader_kubeconfig)

    assert "c-t4-1 ranks first" in text.stdout
    assert re.search(r"NODE +SCORE +nodeAffinity +COST.*\nc-t4-1 +10 +200 ", text.stdout)
    assert re.search(r"\na1 +0 +0 +-0\.", text.stdout)


# The scores themselves, against those that kube-scheduler logs.

PLUGINS = {
    "TaintToleration": "softTaints",
    "NodeAffinity": "nodeAffinity",
    "InterPodAffinity": "podAffinity",
    "PodTopologySpread": "topologySpread",
}
NAMESPACES = {"red": "warm", "green": "cool", "blue": "cool"}
SOFT_TAINTS = ["spot", "old", SCALE_DOWN]
KEYS = [HOSTNAME, ZONE, "rack"]


def sometimes(rng, chance, **fields):
    return fields if rng.random() < chance else {}


def random_requirement(rng, key, values):
    operator = rng.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
    some = rng.sample(list(values), rng.randint(1, 2))
    listed = {"values": some} if operator.endswith("In") else {}
    return {"key": key, "operator": operator, **listed}


def random_pod_selector(rng):
    labels = [{"matchLabels": {"app": rng.choice("xyz")}}] * 3
    selector = rng.choice([*labels, {"matchExpressions": [random_requirement(rng, "app", "xyz")]}])
    keys = sometimes(rng, 0.2, matchLabelKeys=["tier"])
    return rng.choice([{"labelSelector": selector, **keys}] * 8 + [{}, {"labelSelector": {}}])


def random_pod_term(rng):
    by_name = {"matchLabels": {"kubernetes.io/metadata.name": "red"}}
    namespaces = rng.choice([{}, by_name, {"matchLabels": {"tone": "cool"}}])
    term = {
        **random_pod_selector(rng),
        "topologyKey": rng.choice(KEYS),
        **sometimes(rng, 0.3, namespaces=rng.sample(list(NAMESPACES), 2)),
        **sometimes(rng, 0.3, namespaceSelector=namespaces),
    }
    if "matchLabelKeys" in term and rng.random() < 0.5:
        term["mismatchLabelKeys"] = term.pop("matchLabelKeys")
    return term


def random_spec(rng):
    def weighted(key, make):
        terms = [{"weight": rng.randint(1, 100), key: make()} for _ in range(rng.randint(0, 2))]
        return {PREFERRED: terms}

    def node_term():
        return {"matchExpressions": [random_requirement(rng, *rng.choice(node_labels))]}

    node_labels = [(ZONE, "abc"), ("rack", "123")]
    constraints = [
        {
            **random_pod_selector(rng),
            "topologyKey": key,
            "maxSkew": rng.randint(1, 4),
            "whenUnsatisfiable": "ScheduleAnyway",
            **sometimes(rng, 0.3, nodeAffinityPolicy="Ignore"),
            **sometimes(rng, 0.3, nodeTaintsPolicy="Honor"),
        }
        for key in rng.sample(KEYS, rng.randint(0, 2))
    ]
    affinity = {
        "nodeAffinity": weighted("preference", node_term),
        "podAffinity": weighted("podAffinityTerm", lambda: random_pod_term(rng)),
        "podAntiAffinity": weighted("podAffinityTerm", lambda: random_pod_term(rng)),
    }
    return {
        "affinity": affinity,
        "topologySpreadConstraints": constraints,
        "tolerations": [{"key": key, "operator": "Exists"} for key in rng.sample(SOFT_TAINTS, 1)],
        "nodeSelector": {"open": "yes"},
    }


def random_pod(rng, name, gpus, **options):
    labels = {"app": rng.choice("xyz"), **sometimes(rng, 0.7, tier=rng.choice("12"))}
    namespace = rng.choice(list(NAMESPACES))
    spec = random_spec(rng)
    return gpu_pod(name, gpus, cpu=0, namespace=namespace, labels=labels, spec=spec, **options)


def random_nodes(rng):
    """Five are on offer, which is as many as explain ranks. Pods on the others count too."""
    nodes = []
    for index in range(8):
        labels = {
            **sometimes(rng, 0.85, rack=rng.choice("123")),
            "open": "no" if index == 5 else "yes",
        }
        node = gpu_node(f"{rng.choice('abc')}{index}", 64, labels)
        for key in rng.sample(SOFT_TAINTS, rng.randint(0, 3)):
            tainted(node, key, "PreferNoSchedule")
        nodes.append(tainted(node, "dedicated") if index > 5 else node)
    return nodes


def logged_scores(scheduler):
    pattern = r'Plugin scored node for pod" .*?pod="(\S+)" plugin="(\w+)" node="(\w+)" score=(\d+)'
    scores = defaultdict(dict)
    for path, plugin, node, score in re.findall(pattern, scheduler.process.output()):
        scores[path, plugin][node] = int(score)
    return scores


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_scores_equal_kube_schedulers(
    cluster, control_plane, start_slicewise, running, tmp_path, seed
):
    rng = Random(seed)
    nodes = random_nodes(rng)
    names = [node["metadata"]["name"] for node in nodes]
    residents = [random_pod(rng, f"old-{n}", 0, node=rng.choice(names)) for n in range(20)]
    for resident in residents[:5]:
        required = {"requiredDuringSchedulingIgnoredDuringExecution": [random_pod_term(rng)]}
        resident["spec"]["affinity"]["podAffinity"].update(required)
    cluster.create(*nodes, *residents)
    for name, tone in NAMESPACES.items():
        cluster.api.patch(f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tone": tone}}})
    slicewise = start_slicewise()
    scheduler = Scheduler(tmp_path, control_plane)
    scheduler.flags.append("--v=10")
    running(scheduler)

    ours = {}
    for index in range(50):
        newcomer = random_pod(rng, f"new-{index}", 1)
        path = "{namespace}/{name}".format(**newcomer["metadata"])
        cluster.place(newcomer)
        ours[path] = wait_until(lambda: explained_as_bound(slicewise, path), "the watch")["best"]

    theirs = logged_scores(scheduler)
    decisive = Counter()
    for path, best in ours.items():
        assert len(best) == 5
        for plugin, key in PLUGINS.items():
            points = {ranked["node"]: ranked["preferences"][key] for ranked in best}
            expected = theirs[path, plugin] or dict.fromkeys(points, 0)
            if len(set(expected.values())) > 1:
                decisive[plugin] += 1
                assert points == expected, (path, plugin)
            else:
                assert len(set(points.values())) == 1, (path, plugin)
    assert min(decisive[plugin] for plugin in PLUGINS) >= 10


def explained_as_bound(slicewise, path):
    reply = slicewise.get(f"/api/explain?pod={path}")
    return reply.status == 200 and reply.json()["node"] and reply.json()
