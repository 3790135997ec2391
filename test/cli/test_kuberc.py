"""kuberc's policy on the credential plugins that a kubeconfig may name."""

import json
import socket

import pytest
import yaml

from harness import run_slicewise


@pytest.fixture
def runs_plugin(tmp_path):
    """The plugin leaves a mark and fails. The server's port is ours, and takes no connection."""
    plugin, mark = tmp_path / "bin/plugin", tmp_path / "ran"
    plugin.parent.mkdir()
    plugin.write_text(f"#!/bin/sh\n: > {mark}\nexit 1\n")
    plugin.chmod(0o700)
    (tmp_path / ".kube").mkdir()
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))

    def run(preference, command="plugin", **env):
        settings = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        kubeconfig = {
            "current-context": "k",
            "contexts": [{"name": "k", "context": {"cluster": "k", "user": "u"}}],
            "clusters": [{"name": "k", "cluster": {"server": server}}],
            "users": [{"name": "u", "user": {"exec": {**settings, "command": command}}}],
        }
        (tmp_path / "config").write_text(json.dumps(kubeconfig))
        (tmp_path / ".kube/kuberc").write_text(yaml.safe_dump({"kind": "Preference", **preference}))
        mark.unlink(missing_ok=True)
        env = {"HOME": str(tmp_path), "PATH": str(plugin.parent), **env}
        done = run_slicewise("status", "--kubeconfig", tmp_path / "config", env=env)
        is_denied = "kuberc" in done.stderr.replace(str(tmp_path), "")
        assert (done.returncode, is_denied) == (1, not mark.exists())
        return mark.exists()

    with closed:
        yield run


def allowing(**entry):
    return {"credentialPluginPolicy": "Allowlist", "credentialPluginAllowlist": [entry]}


@pytest.mark.parametrize("preference, runs", [
    ({}, True),
    ({"credentialPluginPolicy": "AllowAll"}, True),
    ({"credentialPluginPolicy": "DenyAll"}, False),
    ({"credentialPluginPolicy": "Misspelt"}, False),
    ({"credentialPluginPolicy": "Allowlist"}, False),
    (allowing(name="plugin"), True),
    (allowing(command="plugin"), True),
    (allowing(name="other"), False),
], ids=str)  # fmt: skip
def test_the_policy_decides(runs_plugin, preference, runs):
    assert runs_plugin(preference) == runs


def test_a_name_stands_for_the_program_on_the_path(runs_plugin, tmp_path):
    path = str(tmp_path / "bin/plugin")

    assert runs_plugin(allowing(name=path))
    assert runs_plugin(allowing(name="plugin"), command=path)
    assert not runs_plugin(allowing(name="plugin"), command=path, PATH=str(tmp_path))


def test_the_environment_names_another_file_or_none(runs_plugin, tmp_path):
    denial, other = {"credentialPluginPolicy": "DenyAll"}, tmp_path / "other-kuberc"
    other.write_text(yaml.safe_dump(denial))

    assert runs_plugin(denial, KUBERC="off")
    assert runs_plugin(denial, KUBECTL_KUBERC="false")
    assert not runs_plugin({}, KUBERC=str(other))
    assert not runs_plugin({}, KUBERC=str(tmp_path / "absent-kuberc"))
