"""`slicewise doctor` on snapshots and on kube-scheduler's file."""

import pytest
import yaml

from common.diagnosis import Diagnosis
from common.dumps import dump
from harness import ROOT, cpu_node, dra, pod, reference, run_slicewise, whole_node

RECOMMENDED = ROOT / "config/kube-scheduler.yaml"
GPU = "nvidia.com/gpu"


def test_a_snapshot_passes_only_what_it_shows():
    diagnosis = Diagnosis("--snapshot", "-", stdin=dump(*reference.nodes()))
    assert diagnosis.named("skipped") == set(diagnosis.checks) - {"nodes"}


def test_nothing_passes_for_want_of_anything_to_compare():
    given = ["--snapshot", "-", "--scheduler-config", RECOMMENDED]
    unlabelled = cpu_node("bare", resources={GPU: 8})
    assert "nodes" not in Diagnosis(*given, stdin=dump(unlabelled)).named("passed")
    without_gpus = Diagnosis(*given, stdin=dump(cpu_node("cpu"), pod("web", node="cpu")))
    assert without_gpus.named("passed") == {"scheduler-config", "other-systems"}


def on_dra(*objects, flags=(), scheduler_config=RECOMMENDED):
    """Diagnose a node whose one card is partitioned on demand, and these objects."""
    usual = [cpu_node("a", labels=dra.NODE_LABELS), dra.dynamic_mig_slice("a", 1)]
    usual += [*dra.device_classes(), dra.claim("idle", dra.request())]
    given = ["--snapshot", "-", "--scheduler-config", scheduler_config, *flags]
    return Diagnosis(*given, stdin=dump(*usual, *objects))


def test_a_dra_cluster_needs_no_labels_and_no_managed_resources():
    diagnosis = on_dra()
    assert diagnosis.findings == [] and diagnosis.named("passed") >= {"dra", "nodes"}


def test_another_gpu_driver_must_be_in_the_config(tmp_path):
    drivers = "gpu.amd.com", "nic.example.com", "compute-domain.nvidia.com"
    others = [cpu_node("b"), *(dra.resource_slice("b", [{"name": "d"}], each) for each in drivers)]
    (finding,) = on_dra(*others).findings
    assert (finding["code"], finding["subjects"]) == ("dra_devices", ["b"])
    assert "gpu.amd.com to draDrivers" in finding["fix"]
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\ndraDrivers: [gpu.amd.com]")
    assert "on 2 nodes" in on_dra(*others, flags=["--config", config]).checks["dra"]["summary"]


def test_cards_offered_twice_but_not_a_resource_that_the_plugin_left_behind():
    nodes = [whole_node("both", 2), cpu_node("moved", resources={GPU: 0})]
    slices = [dra.resource_slice(name, dra.cards(name, 2)) for name in ("both", "moved")]
    assert on_dra(*slices, *nodes).subjects("dra") == {"dra_and_plugin": ["both"]}


def test_claims_need_an_entry_without_managed_resources(tmp_path):
    config, path = yaml.safe_load(RECOMMENDED.read_text()), tmp_path / "scheduler.yaml"
    path.write_text(yaml.safe_dump({**config, "extenders": config["extenders"][:1]}))
    assert on_dra(scheduler_config=path).subjects("dra") == {"claims_unmanaged": [str(path)]}


def test_a_pod_that_claims_a_gpu_under_another_scheduler():
    claim = dra.claim("gpu", dra.request())
    stray = dra.claiming(pod("stray", spec={"schedulerName": "other"}), claim)
    assert on_dra(stray, claim).subjects("other-schedulers") == {
        "other_scheduler": ["default/stray"]
    }


def test_pods_that_wait_for_a_dead_scheduler_or_extender():
    old, new, failed = pod("old", 1), pod("new", 1), pod("failed", 1)
    old["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    new["metadata"]["creationTimestamp"] = "2026-01-01T00:05:00Z"
    condition = {"type": "PodScheduled", "status": "False", "reason": "SchedulerError"}
    condition["message"] = 'Post "http://127.0.0.1:10288/filter": connection refused'
    failed["status"] = {"conditions": [condition]}
    given = ["--snapshot", "-", "--scheduler-config", RECOMMENDED]
    diagnosis = Diagnosis(*given, stdin=dump(*reference.nodes(), old, new, failed))
    assert diagnosis.subjects("running") == {
        "pods_untried": ["default/old"],
        "pods_unanswered": ["default/failed"],
    }


@pytest.fixture
def review(tmp_path):
    """Diagnose the recommended file, with changes to its top level and its extender entry."""
    snapshot = tmp_path / "cluster.json"
    snapshot.write_text(dump(*reference.objects()))

    def examine(entry=None, *flags, both=False, **top):
        config = yaml.safe_load(RECOMMENDED.read_text())
        unlisted = config["extenders"][1:]
        changed = {**config["extenders"][0], **(entry or {})}
        config["extenders"] = [{key: changed[key] for key in changed if changed[key] is not None}]
        config["extenders"] += unlisted if both else []
        text = yaml.safe_dump({**config, **top})
        return Diagnosis("--snapshot", snapshot, "--scheduler-config", "-", *flags, stdin=text)

    return examine


@pytest.mark.parametrize(
    "entry, codes",
    [
        ({}, set()),
        ({"weight": 5, "httpTimeout": None}, set()),
        ({"weight": 20, "httpTimeout": "1m500ms"}, set()),
        ({"weight": None}, {"no_weight"}),
        ({"weight": 10.0}, set()),
        ({"weight": "10"}, {"bad_type"}),
        ({"weight": "10x"}, {"bad_type", "no_weight"}),
        ({"ignorable": "false"}, {"bad_type"}),
        ({"ignorable": True}, {"fails_open"}),
        ({"weight": 4}, {"low_weight"}),
        ({"weight": 21}, {"high_weight"}),
        ({"preemptVerb": None}, {"no_preempt_verb"}),
        ({"filterVerb": "predicate"}, {"no_filter_verb"}),
        ({"prioritizeVerb": None, "weight": None}, {"no_prioritize_verb"}),
        ({"bindVerb": "bind"}, {"bind_verb"}),
        ({"nodeCacheCapable": False}, {"no_node_cache"}),
        ({"managedResources": None}, {"outage_stops_all"}),
        ({"httpTimeout": "10ms"}, {"short_timeout"}),
        ({"httpTimeout": "2"}, {"bad_timeout"}),
        ({"enableHTTPS": True}, {"no_ca"}),
        ({"urlPrefix": "http://another-extender"}, {"no_extender"}),
    ],
)
def test_the_extender_entry(review, entry, codes):
    assert review(entry).codes("scheduler-config") == codes


def test_an_observer_should_fail_open(review, tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nobserveOnly: true\n")

    def codes(entry):
        return review(entry, "--config", config, both=True).codes("scheduler-config")

    assert (codes({}), codes({"ignorable": True})) == ({"observer_holds_pods"}, set())


def test_a_large_cluster_may_sample(review, tmp_path):
    nodes = [{"kind": "Node", "metadata": {"name": f"n{index}"}} for index in range(2000)]
    (tmp_path / "cluster.json").write_text(dump(*nodes))
    assert review(percentageOfNodesToScore=25).codes("scheduler-config") == set()
    assert review(percentageOfNodesToScore=24).codes("scheduler-config") == {"node_sampling"}


def test_sampling_and_kind(review):
    assert review(percentageOfNodesToScore=0).codes("scheduler-config") == {"node_sampling"}
    assert review(profiles=[]).codes("scheduler-config") == {"preemption_sampling"}
    profiles = [{"schedulerName": "a"}, {"schedulerName": "b", "percentageOfNodesToScore": 5}]
    sampled = review(profiles=profiles).subjects("scheduler-config")["node_sampling"]
    assert sampled == ["standard input (profile b)"]
    assert review(kind="Pod").codes("scheduler-config") == {"bad_scheduler_config"}


def test_managed_resources(review):
    names = [{"name": name} for name in (GPU, reference.MIG_1G, reference.MIG_4G)]
    assert "managed-resources" in review({"managedResources": names}).named("passed")
    (finding,) = review({"managedResources": names[:2]}).findings
    assert finding["code"] == "unmanaged_resource" and reference.MIG_4G in finding["message"]
    (finding,) = review({"managedResources": names[:2]}, both=True).findings
    assert finding["code"] == "unheld_resource" and reference.MIG_4G in finding["message"]
    names[0]["ignoredByScheduler"] = True
    ignored = review({"managedResources": names})
    assert ignored.subjects("managed-resources") == {"ignored_by_scheduler": [GPU]}


def test_the_table_groups_nodes_and_keeps_text_as_text():
    nodes = [whole_node(f"n{index}\x1b[2J", 1, resources={GPU: 3}) for index in range(1000)]
    done = run_slicewise("doctor", "--snapshot", "-", stdin=dump(*nodes))
    assert done.returncode == 0
    assert "capacity 3, which the labels (count 1, replicas 1) do not explain" in done.stdout
    assert "and 995 more" in done.stdout and "\x1b" not in done.stdout
    assert len(done.stdout.splitlines()) < 40


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["-o", "yaml"], 2, "expected text or json"),
        (["--server", "localhost:1"], 2, "expected http://"),
        (["--scheduler-config", "absent.yaml"], 1, "absent.yaml"),
        ([], 1, "no nodes found; save a snapshot with: kubectl get"),
    ],
)
def test_mistakes(arguments, status, message):
    done = run_slicewise("doctor", "--snapshot", "-", *arguments, stdin=dump(pod("alone")))
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
