"""Advice from what GPUs were measured to do, against a real Prometheus with two days of history."""

import json
from dataclasses import replace

import pytest
import yaml

from common.dumps import save
from common.measured import report_of, running_pod
from harness import kueue, mig_single_node, pod, run_slicewise, time_sliced_node, whole_node
from harness.controllers import job
from harness.dcgm import DAY, HOUR, MINUTE, Gpu, history
from harness.monitoring import Prometheus

JUPYTER = {"app": "jupyterhub", "component": "singleuser-server"}
NOTEBOOKS = [f"jupyter-{index}" for index in range(8)]

# On the node "other": each pod's namespace, labels, GiB, busy percent, and hours of history.
OTHERS = {
    "small": ("ml", {"team": "a"}, 2, 1, 48),
    "train": ("ml", {"team": "a"}, 70, 95, 48),
    "hot": ("ml", {"app": "hot"}, 2, 60, 48),
    "recent": ("ml", {"app": "recent"}, 2, 1, 3),
    "jupyter-carol": ("lab", JUPYTER, 2, 1, 48),
    "untouched": ("ml", {"app": "untouched"}, 0, 0, 48),
}

CLUSTER = [
    whole_node("h100", 8),
    whole_node("other", 8),
    mig_single_node("mig", 5),
    time_sliced_node("full", 1, 4, labels={"pool": "shared"}),
    time_sliced_node("spare", 1, 4, labels={"pool": "shared"}),
    *(running_pod(name, "h100", namespace="hub", labels=JUPYTER) for name in NOTEBOOKS),
    *(
        running_pod(name, "other", namespace=namespace, labels=labels, age=hours * HOUR)
        for name, (namespace, labels, _, _, hours) in OTHERS.items()
    ),
    running_pod("liar", "other", gpu_memory="4Gi", accept="whole"),
    *(
        running_pod(name, "full", workload="web", spec={"nodeSelector": {"pool": "shared"}})
        for name in ("web-1", "web-2")
    ),
    pod("wide", 2, accept="whole"),
]


def gpus_at(age):
    def h100(node, index, name, gib, util):
        return Gpu(node, index, used=1024 * gib, util=util, pod=name, total=81559)

    gpus = [
        h100("h100", index, f"hub/{name}", 3 if age == DAY else 1, 4)
        for index, name in enumerate(NOTEBOOKS)
    ]
    gpus += [
        h100("other", index, f"{namespace}/{name}", gib, util)
        for index, (name, (namespace, _, gib, util, hours)) in enumerate(OTHERS.items())
        if age <= hours * HOUR
    ]
    gpus += [h100("other", 6, "liar", 9, 50)]
    gpus += [h100("other", 7, *(("lab/jupyter-dan", 70, 90) if age > DAY else (None, 0, 0)))]
    gpus += [Gpu("mig", total=9984).instance(number) for number in range(5)]
    full = Gpu("full", used=14336, util=50)
    halves = [replace(full, used=7168, pod=f"web-{n}").replica(n) for n in (1, 2)]
    return [*gpus, full, *halves, Gpu("spare")]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    recorded = history(gpus_at, 2 * DAY, step=2 * MINUTE)
    with Prometheus(tmp_path_factory.mktemp("usage"), history=recorded) as started:
        yield started


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return save(tmp_path_factory.mktemp("dump"), CLUSTER)


@pytest.fixture(scope="module")
def advice(snapshot, prometheus):
    return report_of("advise", snapshot, prometheus)


def names(item):
    return [each["name"] for each in item["pods"]]


def where_it_goes(folder, rule, manifest, cluster):
    config = folder / "config.yaml"
    config.write_text("apiVersion: slicewise/v1\n" + rule["config"])
    snapshot = save(folder, [*cluster, manifest])
    name = "{namespace}/{name}".format(**manifest["metadata"])
    done = run_slicewise("explain", name, "--snapshot", snapshot, "--config", config)
    return done.stdout.partition(" ranks first")[0].split()[-1]


def test_rules_cover_only_pods_that_were_small_and_quiet_for_a_day(advice):
    # jupyter-carol's rule would also cover jupyter-dan, who took 70Gi and has left.
    covered = [(rule["kind"], names(rule)) for rule in advice["podRules"]]
    assert covered == [
        ("pod_rule", NOTEBOOKS),
        ("annotations", ["jupyter-carol"]),
        ("annotations", ["small"]),
    ]


def test_a_rule_has_headroom_its_history_and_its_gain(advice):
    rule = advice["podRules"][0]
    assert (rule["peakMemoryBytes"], rule["meanBusy"], rule["guess"]) == (3 * 2**30, 0.04, False)
    assert rule["historySeconds"] == pytest.approx(2 * DAY, abs=2 * HOUR)
    assert "gpuMemory: 4Gi" in rule["config"]
    assert rule["freedGpus"] == 8
    assert rule["title"].endswith("free 8 NVIDIA-H100-80GB-HBM3 GPUs")


def test_the_pasted_rule_sends_the_next_notebook_to_a_part(advice, tmp_path):
    notebook = pod("jupyter-new", 1, namespace="hub", labels=JUPYTER)
    cluster = [whole_node("h100", 8), mig_single_node("mig", 7)]
    assert where_it_goes(tmp_path, advice["podRules"][0], notebook, cluster) == "mig"


@pytest.fixture
def advice_for(tmp_path, prometheus):
    def advise(*objects):
        snapshot = save(tmp_path, [whole_node("other", 8), *objects])
        return report_of("advise", snapshot, prometheus)

    return advise


def in_ml(name, labels, **options):
    return running_pod(name, "other", namespace="ml", labels=labels, **options)


@pytest.mark.parametrize("neighbour, kind", [("train", "annotations"), ("hot", "pod_rule")])
def test_a_rules_memory_does_for_a_pod_that_states_only_accept(advice_for, neighbour, kind):
    labels = {"app": "lab"}
    apart = [in_ml(name, {}) for name in ("train", "hot") if name != neighbour]
    found = advice_for(in_ml("small", labels), in_ml(neighbour, labels, accept="whole,mig"), *apart)
    assert [(rule["kind"], names(rule)) for rule in found["podRules"]] == [(kind, ["small"])]


def test_a_rule_does_not_match_by_the_name_of_one_job(advice_for):
    (rule,) = advice_for(in_ml("small", {"batch.kubernetes.io/job-name": "nightly-291"}))[
        "podRules"
    ]
    assert rule["kind"] == "annotations"


@pytest.mark.parametrize("value", ["yes", "true", "Off"])
def test_a_rules_label_stays_text_in_helms_yaml(advice_for, value):
    (rule,) = advice_for(in_ml("small", {"interactive": value}))["podRules"]
    assert yaml.safe_load(rule["config"])["podRules"][0]["match"]["labels"] == {
        "interactive": value
    }


@pytest.mark.parametrize("gpus, kind", [(1, "pod_rule"), (2, "annotations")])
def test_a_queued_job_counts_only_against_a_rule(advice_for, gpus, kind):
    queued = kueue.suspended(job(pod("sweep", gpus, namespace="ml"), 3), "main")
    workload = kueue.workload(queued, "main", kueue.pending(kueue.no_quota("whole")))
    found = advice_for(in_ml("small", {"app": "sweep"}), workload)
    assert [(rule["kind"], names(rule)) for rule in found["podRules"]] == [(kind, ["small"])]


def test_too_little_history_gives_no_rule(snapshot, prometheus):
    flags = "--snapshot", snapshot, "--prometheus", prometheus.url, "--since", "12h"
    text = run_slicewise("advise", *flags).stdout
    assert "podRules" not in text and "annotations:" not in text
    assert "12 pods look small so far, but a rule needs a day of history." in text


def test_findings_name_liars_full_cards_and_idle_holders(advice):
    found = {each["kind"]: each for each in advice["usageFindings"]}
    assert names(found["over_gpu_memory"]) == ["liar"]
    assert "peaked at 9Gi" in found["over_gpu_memory"]["text"]
    assert names(found["idle_in_the_way"]) == ["untouched"]
    assert found["card_nearly_full"]["node"] == "full"
    assert found["card_nearly_full"]["text"].endswith("14Gi of 15Gi. Proposal 1 relieves it.")


def test_a_full_card_is_relieved_and_no_idle_pod_is_evicted(advice):
    moved = [(p["name"], p["node"]) for each in advice["proposals"] for p in each["disrupts"]]
    assert moved in ([("web-1", "spare")], [("web-2", "spare")])


@pytest.mark.parametrize("labels", [JUPYTER, {"notebook-name": "eda"}])
def test_without_prometheus_notebooks_get_a_rule_as_a_guess(tmp_path, labels):
    cluster = [whole_node("h100", 8), mig_single_node("mig", 7)]
    pods = [
        running_pod("book", "h100", labels=labels),
        running_pod("job", "h100", labels={"a": "b"}),
    ]
    done = run_slicewise("advise", "--snapshot", save(tmp_path, cluster + pods), "-o", "json")
    (rule,) = json.loads(done.stdout)["podRules"]
    assert (rule["guess"], names(rule), rule["freedGpus"]) == (True, ["book"], 1)
    assert "gpuMemory" not in rule["config"] and rule["peakMemoryBytes"] is None

    other = {key: "other" if key == "notebook-name" else text for key, text in labels.items()}
    assert where_it_goes(tmp_path, rule, pod("next", 1, labels=other), cluster) == "mig"
    assert where_it_goes(tmp_path, rule, pod("next", 1), cluster) == "h100"


def test_a_reservation_of_kai_scheduler_is_no_user_s_pod(prometheus, tmp_path):
    def labelled(item):
        if item["metadata"]["name"] not in NOTEBOOKS:
            return item
        return {
            **item,
            "metadata": {**item["metadata"], "labels": {**JUPYTER, "runai-gpu-group": "g"}},
        }

    for objects, is_named in (CLUSTER, True), (map(labelled, CLUSTER), False):
        snapshot = save(tmp_path, objects)
        for command in "top", "advise":
            assert ('"hub"' in json.dumps(report_of(command, snapshot, prometheus))) == is_named
