"""Placing by what a real Prometheus has of each card, in each label style.

Each case has two nodes of its own in one cluster. By counting pods, the first of them wins.
"""

import json
import re
from dataclasses import dataclass, field, replace

import pytest

from common.dumps import save
from common.measured import choice_of, report_of, running_pod, wait_for_reading, write_config
from harness import Slicewise, dra, mig_single_node, mps_node, pod, run_slicewise, time_sliced_node
from harness import whole_node
from harness.dcgm import MINUTE, STYLES, Gpu, history
from harness.monitoring import Prometheus
from harness.nodes import Card

from .test_dra import allocated, dra_node

GIB = 1024  # The exporter's unit is the MiB.
L4 = Card("NVIDIA-L4", 22 * GIB)
BLANK = 9223372036854775794
SHARED = "nvidia.com/gpu.shared"
ANY_PART = "whole,mig,time-sliced,mps"
MODEST = {"gpu_memory": "1Gi"}  # For neighbours, so that the filter leaves room for a stated need.
CASES = {}


@dataclass
class Case:
    objects: list
    gpus: object  # A list, or a function from an age to one.
    newcomer: dict = field(default_factory=dict)  # Arguments of pod().
    claim: dict = None
    seconds: int = 20 * MINUTE


def wins(winner, **variants):
    """Register a function of the two nodes' names. Each variant gives it one more argument."""

    def register(build):
        for name, value in variants.items():
            CASES[f"{build.__name__}_{name}"] = winner, lambda a, b, v=value: build(a, b, v)
        if not variants:
            CASES[build.__name__] = winner, build
        return build

    return register


FIRST, SECOND = 0, 1


def shared(node, pods, cards=1, **options):
    tenants = [running_pod(f"{node}-{index}", node, **options) for index in range(pods)]
    renamed = "resource" in options
    return [time_sliced_node(node, cards, 4, card=L4, renamed=renamed), *tenants]


def card(node, gibibytes, util=0, index=0, **fields):
    fields = {"pod": f"{node}-{index}", "total": L4.memory_mib, **fields}
    return Gpu(node, index, gibibytes * GIB, util, **fields)


def one_against_two(a, b, first, **newcomer):
    """`first` gives the lone pod's series at each age. The pair on the other card use 6 GiB."""
    objects = [*shared(a, 1), *shared(b, 2, **(MODEST if newcomer else {}))]
    return Case(objects, lambda age: [*first(age), card(b, 6, 20)], newcomer)


# Shared cards


@wins(SECOND, plain={}, accepting={"accept": "time-sliced"}, stating={"gpu_memory": "2Gi"})
def a_card_with_21_of_22_gib_in_use_comes_last(a, b, newcomer):
    return one_against_two(a, b, lambda age: [card(a, 21)], **newcomer)


@wins(SECOND)
def a_full_card_comes_last_for_a_pod_that_packs(a, b):
    objects = [*shared(a, 2), *shared(b, 1)]
    return Case(objects, [card(a, 21), card(b, 2)], {"sharing_policy": "pack"})


@wins(FIRST)
def a_light_card_keeps_its_lead(a, b):
    return one_against_two(a, b, lambda age: [card(a, 2, 10)])


@wins(SECOND, recent=8 * MINUTE)
@wins(FIRST, before_the_window=18 * MINUTE)
def a_peak(a, b, when):
    return one_against_two(a, b, lambda age: [card(a, 21 if age == when else 2)])


@wins(SECOND, both={}, stuck_engine={"engine": 0}, no_profiling={"engine": None})
def a_busy_card_loses_to_an_idle_one(a, b, fields):
    gpus = [card(a, 4, 100, **fields), card(b, 4)]
    return Case([*shared(a, 1), *shared(b, 2)], gpus, {"accept": "time-sliced"})


@wins(FIRST)
def the_peak_of_a_departed_pod_does_not_linger(a, b):
    return one_against_two(
        a, b, lambda age: [card(a, 21, pod="gone") if age > 4 * MINUTE else card(a, 2)]
    )


@wins(SECOND)
def a_peak_outlasts_the_exporter_that_saw_it(a, b):
    def restarted(age):
        is_old = age > 4 * MINUTE
        return [card(a, 21 if is_old else 2, labels={"driver": "570" if is_old else "580"})]

    return one_against_two(a, b, restarted)


@wins(FIRST)
def two_series_of_one_card_are_not_added_up(a, b):
    copies = [card(a, 5, labels={"prometheus_replica": name}) for name in "wxyz"]
    return one_against_two(a, b, lambda age: copies, gpu_memory="12Gi")


@wins(SECOND)
def a_hostname_in_capitals_names_its_node(a, b):
    return one_against_two(a, b, lambda age: [replace(card(a, 21), node=a.upper())])


@wins(SECOND, full=21)
@wins(FIRST, light=2)
def renamed_replicas_without_pod_labels(a, b, used):
    objects = [*shared(a, 1, resource=SHARED), *shared(b, 2, resource=SHARED)]
    return Case(objects, [card(a, used, pod=None), card(b, 6, pod=None)], {"resource": SHARED})


@wins(FIRST, has_an_empty_one=1)
@wins(SECOND, may_give_out_the_full_one=2)
def a_node_with_two_cards(a, b, pods):
    other = card(a, 2, index=1) if pods == 2 else card(a, 0, index=1, pod=None)
    gpus = [card(a, 21), other, card(b, 4), card(b, 4, index=1)]
    return Case([*shared(a, pods, cards=2), *shared(b, 4, cards=2)], gpus)


@wins(FIRST)
def a_full_card_with_more_replicas_in_use_is_not_the_next(a, b):
    own = [card(a, 21, pod=None), card(a, 1, index=1, pod=None)]
    replicas = [card(a, 10).replica(0), card(a, 11, pod=f"{a}-2").replica(1)]
    gpus = [*own, *replicas, card(a, 1, index=1).replica(0), card(b, 8), card(b, 8, index=1)]
    return Case([*shared(a, 3, cards=2), *shared(b, 6, cards=2)], gpus)


@wins(FIRST)
def mps_keeps_a_replicas_share_free(a, b):
    objects = [mps_node(a, 1, 4, card=L4), running_pod(f"{a}-0", a), mps_node(b, 1, 4, card=L4)]
    objects += [running_pod(f"{b}-{index}", b) for index in range(3)]
    return Case(objects, [card(a, 5), card(b, 15)], {"accept": "mps"})


# Needs


def roomy_but_busy(a, b, **newcomer):
    """The first has 12 GiB free, and the second 18."""
    gpus = [card(a, 10), card(b, 4, 100)]
    return Case([*shared(a, 1), *shared(b, 3, **MODEST)], gpus, {"accept": ANY_PART, **newcomer})


def with_sibling(case, node, gibibytes):
    """Another pod of the newcomer's workload has a whole card elsewhere."""
    case.objects += [whole_node(node, 1), running_pod(f"{node}-0", node, workload=node)]
    case.gpus.append(card(node, gibibytes, total=81559))
    case.newcomer["workload"] = node
    return case


@wins(FIRST, that_fits="11Gi")
@wins(SECOND, that_does_not="13Gi")
def a_stated_need(a, b, need):
    return roomy_but_busy(a, b, gpu_memory=need)


@wins(FIRST, that_fits=11)
@wins(SECOND, that_does_not=13)
def a_measured_need(a, b, used):
    return with_sibling(roomy_but_busy(a, b), f"{a}-other", used)


@wins(FIRST)
def a_stated_need_overrides_a_measured_one(a, b):
    return with_sibling(roomy_but_busy(a, b, gpu_memory="4Gi"), f"{a}-other", 13)


@wins(FIRST, small=6)
@wins(SECOND, large=30)
def a_mig_instance_for_a_workload_that_is(a, b, used):
    case = Case([mig_single_node(a, 7), whole_node(b, 1)], [], {"accept": ANY_PART})
    return with_sibling(case, f"{a}-other", used)


@wins(FIRST, small=6)
@wins(SECOND, large=30)
def a_small_card_for_a_workload_that_is(a, b, used):
    return with_sibling(Case([whole_node(a, 1, card=L4), whole_node(b, 8)], []), f"{a}-other", used)


@wins(SECOND)
def a_shared_cards_sum_is_no_pods_need(a, b):
    """The workload's pod shares a card of which 20 GiB are in use. Only the second has 8 free."""
    other = f"{a}-other"
    objects = [*shared(a, 1), *shared(b, 2), *shared(other, 2, workload=other)]
    gpus = [card(a, 18), card(b, 14, 100), card(other, 20)]
    return Case(objects, gpus, {"accept": ANY_PART, "workload": other})


@wins(SECOND, too_new_to_show=10)
@wins(FIRST, that_shows=10 * MINUTE)
def a_workloads_pod(a, b, age):
    """Its workload uses 13 GiB, which come on top of the 5 in use only if they cannot show yet."""
    other = f"{a}-other"
    case = Case([*shared(a, 1), *shared(b, 3)], [card(a, 5), card(b, 6, 100)])
    case.objects.append(running_pod(f"{a}-new", a, age=age, workload=other))
    with_sibling(case, other, 13).newcomer = {"accept": "time-sliced"}
    return case


@wins(SECOND)
def a_server_that_is_still_loading_counts_by_its_need(a, b):
    other = f"{a}-other"
    objects = [*shared(a, 1, workload=other), *shared(b, 3, **MODEST)]
    case = Case(objects, [card(a, 1), card(b, 6, 100)])
    with_sibling(case, other, 20).newcomer = {"gpu_memory": "8Gi"}
    return case


# Figures that are missing or wrong


def against_a_roomy_card(a, b, gpus):
    """The second has three pods, and the series given. Were it seen to be empty, it would win."""
    return Case(
        [*shared(a, 1), *shared(b, 3)],
        lambda age: [card(a, 8, 40), *gpus(age)],
        {"accept": "time-sliced"},
    )


@wins(SECOND)
def a_card_that_is_seen_to_be_empty_wins(a, b):
    return against_a_roomy_card(a, b, lambda age: [card(b, 0)])


@wins(
    FIRST,
    no_series=lambda b, age: [],
    stale_series=lambda b, age: [card(b, 0)] * (age > 2 * MINUTE),
    no_memory=lambda b, age: [replace(card(b, 0), used=None)],
    nan=lambda b, age: [card(b, float("nan"))],
    a_blank=lambda b, age: [replace(card(b, 0), used=BLANK)],
    a_negative_value=lambda b, age: [card(b, -1)],
    too_large_a_unit=lambda b, age: [card(b, 21 / 2**20, total=L4.memory_mib / 2**20)],
    too_small_a_unit=lambda b, age: [card(b, 21 * 2**20, total=L4.memory_mib * 2**20)],
)
def a_card_does_not_look_empty_with(a, b, series):
    return against_a_roomy_card(a, b, lambda age: series(b, age))


@wins(FIRST, stale=lambda age: 21 * (age > 2 * MINUTE), absurd=lambda age: 900 if age else 1)
def a_card_does_not_look_full_if_its_figure_is(a, b, used):
    return one_against_two(a, b, lambda age: [card(a, used(age))] if used(age) else [])


@wins(FIRST)
def a_node_with_series_for_one_of_two_cards_is_counted(a, b):
    gpus = [card(a, 8, 40), card(a, 8, 40, index=1), card(b, 0)]
    return Case([*shared(a, 2, cards=2), *shared(b, 6, cards=2)], gpus, {"accept": "time-sliced"})


# Whole cards


def whole_pair(a, b, gpus, seconds=20 * MINUTE):
    """The first has one card held, and one free."""
    objects = [whole_node(a, 2, card=L4), running_pod(f"{a}-0", a), whole_node(b, 2, card=L4)]
    others = [card(b, 0, index=index, pod=None) for index in (0, 1)]
    return Case(objects, lambda age: [*gpus(age), *others], seconds=seconds)


@wins(SECOND, by_a_stray_process=9)
@wins(FIRST, by_the_driver=0.4)
def a_free_cards_memory_is_taken(a, b, used):
    return whole_pair(a, b, lambda age: [card(a, 20), card(a, used, index=1, pod=None)])


@wins(FIRST, explains_one_card=0)
@wins(SECOND, does_not_explain_two=9)
def a_pod_that_no_series_names(a, b, used):
    return whole_pair(a, b, lambda age: [card(a, 20, pod=None), card(a, used, index=1, pod=None)])


def code_at(age, codes):
    """`codes` maps minutes ago to the code that the gauge took then."""
    return next((codes[when] for when in sorted(codes) if when * MINUTE >= age), None)


XIDS_THAT_COUNT = {
    "fresh": {99: 0, 10: 79},
    "the_first_of_its_series": {10: 79},
    "hidden_by_a_later_one": {99: 0, 20: 79, 10: 13},
    "after_an_old_one": {99: 119, 10: 48},
}
XIDS_THAT_DO_NOT = {
    "none": {99: 0},
    "old": {99: 0, 70: 79},
    "old_and_the_first_of_its_series": {70: 79},
    "old_with_a_later_one": {99: 79, 10: 13},
    "an_applications": {99: 0, 20: 31, 10: 43},
    "contained": {10: 94},
}


def with_xids(a, b, codes, labels=lambda age, code: {}):
    def gpus(age):
        code = code_at(age, codes)
        free = card(a, 0, index=1, pod=None)
        xid = replace(free, used=None, util=None, xid=code, labels=labels(age, code))
        return [card(a, 20), free, xid]

    return whole_pair(a, b, gpus, seconds=75 * MINUTE)


@wins(SECOND, **XIDS_THAT_COUNT)
@wins(FIRST, **XIDS_THAT_DO_NOT)
def an_xid_that_is(a, b, codes):
    return with_xids(a, b, codes)


@wins(SECOND, hidden_by_a_higher_one={99: 0, 20: 48, 10: 63}, **XIDS_THAT_COUNT)
@wins(FIRST, **XIDS_THAT_DO_NOT)
def an_xid_with_its_code_as_a_label_that_is(a, b, codes):
    return with_xids(a, b, codes, lambda age, code: {"err_code": str(code)})


@wins(FIRST)
def an_old_xid_is_not_fresh_when_a_pod_restarts_its_series(a, b):
    def gpus(age):
        visitor = "visitor" if 10 * MINUTE < age < 30 * MINUTE else None
        return [card(a, 20), card(a, 0, index=1, pod=visitor, xid=79)]

    return whole_pair(a, b, gpus, seconds=75 * MINUTE)


@wins(SECOND, free=1)
@wins(FIRST, held=0)
def a_row_remap_failure_on_a_card_that_is(a, b, index):
    cards = [card(a, 20), card(a, 0, index=1, pod=None)]
    return whole_pair(a, b, lambda age: [replace(c, remap=int(c.index == index)) for c in cards])


@wins(FIRST)
def a_faulty_card_that_the_plugin_has_withdrawn_is_not_on_offer(a, b):
    case = whole_pair(a, b, lambda age: [card(a, 0, pod=None), card(a, 0, 0, 1, pod=None, remap=1)])
    case.objects[0]["status"]["allocatable"]["nvidia.com/gpu"] = "1"
    del case.objects[1]
    return case


@wins(SECOND)
def a_fault_of_a_shared_card_counts_though_pods_hold_it(a, b):
    return one_against_two(a, b, lambda age: [card(a, 2, remap=1)])


@wins(SECOND)
def a_fault_of_a_partitioned_card_counts_for_each_instance(a, b):
    objects = [mig_single_node(a, 7), running_pod(f"{a}-0", a), mig_single_node(b, 7)]
    gpus = [Gpu(a, total=9984).instance(number) for number in range(1, 7)]
    gpus.append(Gpu(a, used=4096, total=9984, pod=f"{a}-0", remap=1).instance(7))
    return Case(objects, gpus, {"accept": "mig"})


# DRA


@wins(FIRST, free=0)
@wins(SECOND, taken=9)
def a_card_of_dra_that_is(a, b, used):
    held = dra.claim(f"{a}-0", dra.request(1))
    holder = dra.claiming(running_pod(f"{a}-0", a, gpus=0), held)
    objects = [*dra_node(a, dra.cards(a, 2)), *dra_node(b, dra.cards(b, 2))]
    objects += [holder, allocated(held, a, ["gpu-0"], holder)]
    labels = {"dra_claim_name": f"{a}-0", "dra_device_name": "gpu-0"}
    gpus = [card(a, 60, total=81559, labels=labels), card(a, used, 0, 1, total=81559, pod=None)]
    return Case(objects, gpus, claim=dra.claim(f"{a}-wanted", dra.request(1)))


@wins(FIRST, light=2)
@wins(SECOND, full=79)
def a_shared_card_of_dra_that_is(a, b, used):
    asks = {"config": dra.sharing("TimeSlicing")}
    objects, gpus = [], []
    for node, pods, gibibytes in (a, 1, used), (b, 2, 20):
        objects += dra_node(node, [dra.shareable(dra.card(node, 0), 4)])
        for name in (f"{node}-{index}" for index in range(pods)):
            held = dra.claim(name, dra.request(1), **asks)
            holder = dra.claiming(running_pod(name, node, gpus=0), held)
            share = {"shareID": holder["metadata"]["uid"], "consumedCapacity": {"shares": "1"}}
            objects += [holder, allocated(held, node, ["gpu-0"], holder, **share)]
            gpus.append(card(node, gibibytes, total=81559, pod=name))
    wanted = dra.claim(f"{a}-wanted", dra.request(1), **asks)
    return Case(objects, gpus, {"accept": "time-sliced"}, wanted)


def nodes_of(name):
    number = list(CASES).index(name)
    return [f"case{number}-a", f"case{number}-b"]


def build_cases():
    return {name: build(*nodes_of(name)) for name, (_, build) in CASES.items()}


def history_of(case, cluster):
    def gpus_at(age):
        gpus = case.gpus(age) if callable(case.gpus) else case.gpus
        return [replace(gpu, labels={**gpu.labels, "cluster": cluster}) for gpu in gpus]

    return history(gpus_at, case.seconds, STYLES[cluster])


def newcomer_of(name, case):
    newcomer = pod(f"new-{nodes_of(name)[0]}", 0 if case.claim else 1, **case.newcomer)
    return dra.claiming(newcomer, case.claim) if case.claim else newcomer


@pytest.fixture(scope="module")
def choices(tmp_path_factory):
    """For each style, and for None without Prometheus: each case's choice, and that when the
    other node is full."""
    folder = tmp_path_factory.mktemp("placement")
    cases = build_cases()
    objects = [each for case in cases.values() for each in (*case.objects, case.claim) if each]
    snapshot = save(folder, [*objects, *dra.device_classes()])
    samples = "".join(history_of(case, style) for style in STYLES for case in cases.values())

    def choose(url, style):
        config = write_config(folder, url=url, labels={"cluster": style}, interval="1m")
        with Slicewise(folder, "--snapshot", snapshot, "--config", config) as slicewise:
            if url:
                wait_for_reading(slicewise)
            return {
                name: [
                    choice_of(slicewise, newcomer_of(name, case), offered)
                    for offered in (nodes_of(name), nodes_of(name)[:1])
                ]
                for name, case in cases.items()
            }

    with Prometheus(folder, history=samples) as prometheus:
        return {None: choose("", ""), **{style: choose(prometheus.url, style) for style in STYLES}}


@pytest.mark.parametrize("name", CASES)
def test_the_node_that_wins(choices, name):
    nodes = nodes_of(name)
    winners = {style: chosen[name][0] for style, chosen in choices.items()}
    assert winners == {None: nodes[FIRST], **dict.fromkeys(STYLES, nodes[CASES[name][0]])}


def test_a_node_that_comes_last_is_taken_if_it_is_the_only_one(choices):
    for chosen in choices.values():
        assert [each[1] for each in chosen.values()] == [nodes_of(name)[0] for name in CASES]


def test_explain_shows_the_figures_behind_the_choice(tmp_path):
    case = one_against_two("a", "b", lambda _age: [card("a", 21, 90)])
    newcomer = pod("new", 1)
    snapshot = save(tmp_path, [*case.objects, newcomer])
    samples = history(case.gpus, case.seconds, next(iter(STYLES.values())))
    with Prometheus(tmp_path, history=samples) as prometheus:
        command = ("explain", "new", "--snapshot", snapshot)
        best = report_of("explain", snapshot, prometheus, "new")["best"]
        text = run_slicewise(*command, "--prometheus", prometheus.url).stdout
        with Slicewise(tmp_path, "--snapshot", snapshot, "--prometheus", prometheus.url) as server:
            wait_for_reading(server)
            choice_of(server, newcomer, ["a", "b"])
            recalled = run_slicewise(*command, "--server", server.url, "-o", "json").stdout

    gibibyte = GIB << 20
    need = {"needBytes": 22 * gibibyte // 4, "needSource": "replica_share"}
    figures = [
        ("b", False, {**need, "freeBytes": 16 * gibibyte, "busy": 0.2}),
        ("a", True, {**need, "freeBytes": gibibyte, "busy": 0.9}),
    ]
    for ranked in best, json.loads(recalled)["decision"]["best"]:
        assert [(each["node"], each["lacksMemory"], each["measured"]) for each in ranked] == figures
    assert re.search(r"^a .* 5\.5Gi +1Gi +90% +too little GPU memory is free", text, re.MULTILINE)
