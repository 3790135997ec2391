"""What `slicewise scheduler-config` prints."""

import json

import pytest
import yaml

from common.scheduler_config import HEADER, OWN_FILE, RECOMMENDED, STRICT, merged, printed
from harness import ROOT, run_slicewise, whole_node


def test_without_a_cluster_it_prints_the_recommended_file():
    assert yaml.safe_load(printed()) == RECOMMENDED


def test_strict_lists_the_cluster_the_rules_and_the_known_profiles(tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nnodeRules: [{resource: amd.com/gpu}]\n")
    resources = {"nvidia.com/mig-1g.99gb": 0, "devices.kubevirt.io/kvm": 1}
    node = json.dumps(whole_node("odd", gpus=1, resources=resources))

    text = printed("--strict", "--snapshot", "-", "--config", config, stdin=node)

    gate, unlisted = yaml.safe_load(text)["extenders"]
    names = [resource["name"] for resource in gate["managedResources"]]
    known = ["gpu", "gpu.shared", "mig-7g.141gb", "mig-1g.10gb.me.shared", "mig-2g.48gb-me"]
    assert {f"nvidia.com/{name}" for name in known} < set(names)
    assert {"amd.com/gpu", "nvidia.com/mig-1g.99gb"} < set(names)
    assert "devices.kubevirt.io/kvm" not in names
    assert unlisted == RECOMMENDED["extenders"][1]


def test_it_fails_open_on_request_and_for_an_observer(tmp_path):
    config = tmp_path / "slicewise.yaml"
    config.write_text("apiVersion: slicewise/v1\nobserveOnly: true\n")
    listed, unlisted = RECOMMENDED["extenders"]

    for flags in ["--fail-open"], ["--config", config]:
        extenders = yaml.safe_load(printed(*flags))["extenders"]
        assert extenders == [{**listed, "ignorable": True}, unlisted]


def test_only_a_second_scheduler_on_its_own_holds_back_every_pod():
    def lists(text):
        return ["managedResources" in entry for entry in yaml.safe_load(text)["extenders"]]

    name = "--scheduler-name", "gpu"
    alone = HEADER + "profiles:\n  - schedulerName: gpu\n"

    assert lists(printed(*name)) == lists(merged(alone, *name)) == [False]
    assert merged(merged(alone, *name), "--remove") == alone
    for shared in HEADER, alone + "  - schedulerName: batch\n":
        assert lists(merged(shared, *name)) == [True, False]


def test_a_merge_only_adds_lines_and_says_what_it_left():
    done = run_slicewise("scheduler-config", "--merge", "-", stdin=OWN_FILE)

    lines = iter(done.stdout.splitlines())
    assert all(line in lines for line in OWN_FILE.splitlines())
    config = yaml.safe_load(done.stdout)
    assert config["extenders"][1:] == RECOMMENDED["extenders"]
    assert config["percentageOfNodesToScore"] == RECOMMENDED["percentageOfNodesToScore"]
    for profile in config["profiles"]:
        assert profile["pluginConfig"][0]["args"]["minCandidateNodesPercentage"] == 100
    assert "standard input:11: kept percentageOfNodesToScore: 30" in done.stderr


@pytest.mark.parametrize("text", [OWN_FILE, HEADER, HEADER + "percentageOfNodesToScore: 100\n"])
@pytest.mark.parametrize(
    "flags", [(), STRICT, ("--url", "http://127.0.0.1:1", "--scheduler-name", "gpu")]
)
def test_a_merge_can_be_repeated_changed_and_undone(text, flags):
    once = merged(text, *flags)

    assert merged(once, *flags) == once
    assert merged(once) == merged(text)
    assert merged(once, "--remove") == text


def test_removal_keeps_the_default_profile_once_another_is_listed():
    edited = merged(HEADER).replace("\nextenders:", "\n  - schedulerName: batch\nextenders:")

    assert yaml.safe_load(merged(edited, "--remove"))["profiles"] == [
        {"schedulerName": "default-scheduler"},
        {"schedulerName": "batch"},
    ]


def test_an_entry_copied_by_hand_is_replaced():
    copied = (ROOT / "config/kube-scheduler.yaml").read_text()

    assert yaml.safe_load(merged(copied.replace("10288", "10288/"))) == RECOMMENDED


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + OWN_FILE.replace("\n", "\r\n"),
        json.dumps(yaml.safe_load(OWN_FILE)),
        "---\n" + yaml.safe_dump(yaml.safe_load(OWN_FILE), default_flow_style=True),
    ],
    ids=["windows", "json", "flow"],
)
def test_other_spellings_merge_alike(text):
    assert yaml.safe_load(merged(text)) == yaml.safe_load(merged(OWN_FILE))


def test_awkward_values_survive():
    values = ["yes", "007", "a: b", "it's # so", "one\n# two\n", "", "é", None, 1.5, [[1], []], {}]
    text = HEADER + yaml.safe_dump({"odd": values, "keys": {"on": 1, "a b": 2}})

    result = yaml.safe_load(merged(text))

    assert (result["odd"], result["keys"]) == (values, {"on": 1, "a b": 2})


@pytest.mark.parametrize(
    "text, flags, cause",
    [
        ("", (), "standard input is empty"),
        ("apiVersion: v1\nkind: Pod\n", (), ":2: expected kind: KubeSchedulerConfiguration"),
        (HEADER.replace("v1", "v1beta3"), (), ":1: expected apiVersion"),
        (HEADER + "---\n" + HEADER, (), ":4: expected one YAML document"),
        (HEADER + "extenders: {}\n", (), ":3: extenders: expected a list"),
        (HEADER + "profiles:\n- pluginConfig: 3\n", (), ":4: pluginConfig: expected a list"),
        (
            OWN_FILE.replace("example.com/fpga", "nvidia.com/gpu"),
            (),
            ":24: another extender manages nvidia.com/gpu",
        ),
    ],
)
def test_a_file_that_cannot_be_merged_is_refused(text, flags, cause):
    done = run_slicewise("scheduler-config", "--merge", "-", *flags, stdin=text)

    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--url 127.0.0.1:10288", "--url: expected http://"),
        ("--url https://127.0.0.1:1", "needs --ca-file"),
        ("--ca-file ca.crt", "need an https --url"),
        ("--url https://127.0.0.1:1 --ca-file a --cert-file b", "go together"),
        ("--scheduler-name GPU", "--scheduler-name: expected"),
        ("--scheduler-name kube-scheduler", "the default scheduler's lease"),
        ("--remove", "--remove needs --merge"),
        ("--strict --fail-open", "contradict"),
    ],
)
def test_flags_that_make_no_sense_are_refused(flags, cause):
    done = run_slicewise("scheduler-config", *flags.split())

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
