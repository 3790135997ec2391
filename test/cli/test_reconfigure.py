"""What `rebalance --reconfigure` plans, on snapshots."""

import json

import pytest

from common.dumps import dump
from harness import pod, reference, run_slicewise
from harness.gpu_operator import MIG_CONFIG, MIG_STATE, STOCK_LAYOUTS, WHOLE
from harness.gpu_operator import entry, layouts_map, machine
from harness.nodes import GPU

KEY = reference.PLUGIN_CONFIG_LABEL


def node(name="a", *arguments, **options):
    return machine(name, *arguments, **options).node()


def waiting(profile=None, count=1, **options):
    resource = f"nvidia.com/mig-{profile}" if profile else GPU
    pods = [pod(f"{profile or 'gpu'}-{i}", 1, resource=resource, **options) for i in range(count)]
    for each in pods:
        each["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    return pods


def run(objects, *flags):
    done = run_slicewise("rebalance", "--snapshot", "-", *flags, stdin=dump(*objects))
    assert done.returncode == 0, done.stderr
    return done


def report_of(*objects):
    return json.loads(run(objects, "--reconfigure", "pool=mig", "-o", "json").stdout)


def changes(*objects):
    nodes = [each for plan in report_of(*objects)["plans"] for each in plan["nodes"]]
    return {each["node"]: each["label"]["value"] for each in nodes}


def reasons(*objects):
    report = report_of(*objects)
    assert report["plans"] == []
    return {each["reason"] for each in report["passedOver"]}


def test_the_plan_names_the_label_and_needs_the_flag():
    objects = [layouts_map(), node(), *waiting("3g.40gb")]

    assert f"{MIG_CONFIG}=all-3g.40gb" in run(objects, "--reconfigure", "pool=mig").stdout
    assert json.loads(run(objects, "-o", "json").stdout)["plans"] == []
    assert changes(layouts_map(), node(labels={"pool": "other"}), *waiting("3g.40gb")) == {}


@pytest.mark.parametrize(
    "pods, layout",
    [
        (waiting("1g.10gb"), "all-1g.10gb"),
        (waiting("1g.10gb", 3) + waiting("3g.40gb", 2), "all-balanced"),
        (waiting("1g.10gb") + waiting("3g.40gb", 4), "all-3g.40gb"),
        (waiting("1g.10gb.me"), "all-1g.10gb.me"),
        (waiting("1g.5gb"), None),  # These cards have no such profile.
        (waiting("1g.20gb"), None),  # They have, but no layout does.
    ],
)
def test_the_stock_layout_that_serves_the_most_pods_wins(pods, layout):
    assert changes(layouts_map(), node(), *pods).get("a") == layout


@pytest.mark.parametrize("memory, layout", [("8Gi", "all-1g.10gb"), ("30Gi", "all-3g.40gb")])
def test_among_equals_the_layout_with_room_for_more_such_pods_wins(memory, layout):
    pods = waiting(accept="mig", gpu_memory=memory)

    assert changes(layouts_map(), node(strategy="single"), *pods) == {"a": layout}


def test_among_equals_the_key_with_fewer_replicas_wins():
    keys = reference.config_map({f"by-{n}": reference.time_slicing(n) for n in (10, 2, 4, 8)})

    assert changes(keys, node(cards=1), *waiting(count=3, accept="time-sliced")) == {"a": "by-4"}


def test_the_single_strategy_gets_no_layout_of_several_profiles():
    layouts = layouts_map({"all-balanced": STOCK_LAYOUTS["all-balanced"]})

    assert changes(layouts, node(strategy="single"), *waiting(accept="mig")) == {}


def test_a_layout_for_some_cards_must_cover_the_node():
    layouts = layouts_map({"split": [entry(None, [0]), entry({"3g.40gb": 2}, [1])]})

    assert changes(layouts, node(cards=2), *waiting("3g.40gb")) == {"a": "split"}
    assert changes(layouts, node(cards=4), *waiting("3g.40gb")) == {}


def test_a_nodes_own_config_map_counts_for_it_alone():
    own = layouts_map({"halves": STOCK_LAYOUTS["all-3g.40gb"]}, "b-mig-config")
    objects = [own, node("a"), node("b"), *waiting("3g.40gb", 8)]

    assert changes(*objects) == {"b": "halves"}
    assert changes(layouts_map(), *objects) == {"a": "all-3g.40gb", "b": "halves"}


def test_the_last_devices_of_a_kind_stay_while_a_waiting_pod_could_use_them():
    """The pod for a whole card lacks only CPU, which a neighbour has."""
    busy = pod("busy", cpu=60, node="a")
    busy["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "d", "controller": True}]
    objects = [layouts_map(), node(), busy, *waiting("3g.40gb")]

    assert changes(*objects) == {"a": "all-3g.40gb"}
    assert "last_of_kind" in reasons(*objects, *waiting(cpu=8))
    another = node("b", labels={"pool": "other"})
    another["status"]["allocatable"]["cpu"] = "4"
    assert changes(*objects, *waiting(cpu=8), another) == {"a": "all-3g.40gb"}


def test_a_node_with_a_pod_that_cannot_move_stays():
    objects = [layouts_map(), node(), node("b", labels={"pool": "other"}), *waiting("3g.40gb")]

    assert changes(*objects, pod("bare", 1, node="a")) == {}


@pytest.mark.parametrize("mode", ["mig", "time-sliced"])
def test_no_card_is_split_while_an_unmarked_pod_would_land_on_it(mode):
    """The unmarked pod needs two GPUs, and would take two parts of the only card for them."""
    whole = node(strategy="single", cards=1)
    layouts = layouts_map({"all-1g.10gb": STOCK_LAYOUTS["all-1g.10gb"]})
    objects = [layouts, reference.config_map(), whole, *waiting(accept=mode)]

    assert list(changes(*objects)) == ["a"]
    assert "unwanted_part" in reasons(*objects, pod("unmarked", 2))


def test_only_a_key_that_the_config_map_has_is_chosen():
    shared = node(replicas=5, labels={KEY: "time-slicing-5"})
    stale = node("b", labels={KEY: "deleted", "pool": "other"})
    keys = {"none": {"version": "v1"}, "time-slicing-5": reference.time_slicing(5)}
    objects = [reference.config_map(keys), shared, stale, pod("busy", 2, node="b")]

    assert changes(*objects, *waiting(accept="whole")) == {"a": "none"}
    assert changes(node(), *waiting(accept="time-sliced")) == {}


@pytest.mark.parametrize("state", ["failed", "pending", "rebooting"])
@pytest.mark.parametrize("pods", [waiting("3g.40gb"), waiting(accept="time-sliced")])
def test_a_node_whose_last_change_did_not_succeed_stays(state, pods):
    unwell = node(labels={MIG_STATE: state})

    assert changes(layouts_map(), reference.config_map(), unwell, *pods) == {}


def test_a_node_without_a_label_to_restore_stays():
    unlabelled = node()
    del unlabelled["metadata"]["labels"][MIG_CONFIG]

    assert changes(layouts_map(), unlabelled, *waiting("3g.40gb")) == {}


@pytest.mark.parametrize(
    "layout",
    [
        None,
        "text",
        [None, "text", []],
        entry({"3g.40gb": 2}),
        [entry({"3g.40gb": 3})],
        [entry({"3g.40gb": -1})],
        [entry({"3g.40gb": "two"})],
        [entry({"3g.40gb": 2, "1g.10gb": 7})],
        [entry({"3g.40gb": 2}, [-1, 99, "x"])],
        [{"devices": "all", "mig-enabled": True, "mig-devices": ["3g.40gb"]}],
    ],
)
def test_a_bad_layout_is_passed_over(layout):
    layouts = layouts_map({"bad": layout, "good": [entry({"3g.40gb": 1})]})

    assert changes(layouts, node(), *waiting("3g.40gb", 4)) == {"a": "good"}


def test_a_layout_that_the_manager_would_refuse_or_no_label_can_name_is_passed_over():
    halves = STOCK_LAYOUTS["all-3g.40gb"]
    vague = [{"devices": "all", "mig-enabled": "perhaps"}]

    assert changes(layouts_map({"two halves": halves}), node(), *waiting("3g.40gb")) == {}
    assert changes(layouts_map({WHOLE: vague}), node("a", "all-3g.40gb"), *waiting()) == {}


@pytest.mark.parametrize("text", ["mig-configs: [", "mig-configs: 3"])
def test_an_unreadable_config_map_is_named(text):
    broken = {**layouts_map(), "data": {"config.yaml": text}}

    done = run([broken, node(), *waiting("3g.40gb")], "--reconfigure", "pool=mig", "-o", "json")

    assert json.loads(done.stdout)["plans"] == []
    assert "MIG layouts ignored" in done.stderr and "default-mig-parted-config" in done.stderr


@pytest.mark.parametrize("selector", ["", " ", "pool in (", "=mig"])
def test_a_bad_selector_is_a_usage_error(selector):
    done = run_slicewise("rebalance", "--snapshot", "-", "--reconfigure", selector, stdin=dump())

    assert done.returncode == 2 and "--reconfigure: " in done.stderr
