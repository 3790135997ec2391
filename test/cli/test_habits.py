"""What status, explain, advise and doctor have in common on the command line."""

import json

import pytest

from harness import pod, run_slicewise, whole_node

NODE = whole_node("n", 1)
COMMANDS = [["status"], ["explain", "team/p"], ["advise"], ["doctor"]]


def run(*arguments, objects=None):
    items = objects or [NODE, pod("p", 1, namespace="team")]
    stdin = json.dumps({"kind": "List", "items": items})
    return run_slicewise(*arguments, "--snapshot", "-", stdin=stdin)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_each_takes_the_same_formats(command):
    usual = run(*command)
    assert (usual.returncode, usual.stderr) == (0, "")
    assert run(*command, "-o", "text").stdout == usual.stdout
    assert run(*command, "-o", "table").stdout == usual.stdout
    refused = run(*command, "-o", "yaml")
    assert refused.returncode == 2 and 'expected text or json, found "yaml"' in refused.stderr


@pytest.mark.parametrize("command", [["explain", "team/p"], ["advise"]], ids=str)
def test_a_selector_that_matches_no_node_is_an_error(command):
    done = run(*command, "-l", "pool=typo")
    assert (done.returncode, done.stdout) == (1, "") and "no node matches pool=typo" in done.stderr


@pytest.mark.parametrize("command", ["status", "advise"])
def test_all_namespaces_overrides_one(command):
    assert "team/p" not in run(command, "-n", "other").stdout
    assert "team/p" in run(command, "-n", "other", "-A").stdout


@pytest.mark.parametrize("command", [["status"], ["advise"], ["explain", "team/p"]], ids=str)
def test_a_snapshot_without_pods_does_not_pass_for_an_idle_cluster(command):
    assert "the snapshot has no pods" in run(*command, objects=[NODE]).stderr
