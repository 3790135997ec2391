"""Each kind of credential and route against a real API server, and their rotation."""

import base64
import json
import os
import shutil
import subprocess

import pytest

from harness import Authority, ControlPlane, pod, rbac, run_slicewise, wait_until, whole_node
from harness.books import audit
from harness.fault_proxy import FaultProxy

RETRYING = "cannot follow the cluster; retrying"
EXEC_VERSION = "client.authentication.k8s.io/v1"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def entry(plane, **settings):
    """A kubeconfig's cluster entry, where keywords stand for keys with hyphens."""
    usual = {"server": plane.url, "certificate_authority": str(plane.authority.certificate)}
    return {key.replace("_", "-"): value for key, value in {**usual, **settings}.items()}


def replace(path, text):
    """Swap a file whole, as the kubelet does."""
    staged = path.with_suffix(".new")
    staged.write_text(text)
    staged.rename(path)


def wait_for_cause(slicewise, part):
    def logged():
        return any(part in log["cause"] for log in slicewise.logs(RETRYING))

    slicewise.process.wait_until(logged, f"a cause with {part!r}")


def plugin_kubeconfig(plane, script):
    """A kubeconfig with a plugin beside it, which runs in their folder."""
    settings = {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "Never"}
    kubeconfig = plane.kubeconfig({"exec": settings})
    plugin = kubeconfig.with_name("plugin")
    plugin.write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\n{script}\n')
    plugin.chmod(0o700)
    return kubeconfig


def set_plugin_reply(kubeconfig, **status):
    reply = {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}
    replace(kubeconfig.with_name("reply"), json.dumps(reply))


@pytest.fixture
def connect(control_plane, serve):
    """Start slicewise with a good token, and these changes to the cluster entry."""

    def start(env=None, wait_ready=True, **settings):
        user = {"token": control_plane.token()}
        kubeconfig = control_plane.kubeconfig(user, entry(control_plane, **settings))
        return serve("--kubeconfig", kubeconfig, env=env, wait_ready=wait_ready)

    return start


def test_a_kubeconfig_as_kubectl_writes_it(control_plane, serve, tmp_path):
    pair = control_plane.authority.client(rbac.READER)
    path = tmp_path / "config"
    authority = f"--certificate-authority={control_plane.authority.certificate}"
    identity = [f"--client-certificate={pair.certificate}", f"--client-key={pair.key}"]
    for arguments in (
        ["set-cluster", "k", f"--server={control_plane.url}", authority, "--embed-certs"],
        ["set-credentials", "u", *identity, "--embed-certs"],
        ["set-context", "chosen", "--cluster=k", "--user=u"],
    ):
        kubectl = [control_plane.programs / "kubectl", f"--kubeconfig={path}", "config"]
        subprocess.run([*kubectl, *arguments], check=True, capture_output=True)
    slicewise = serve("--context", "chosen", env={"KUBECONFIG": f"{tmp_path}/absent:{path}"})
    assert slicewise.logs(RETRYING) == []
    assert encoded(pair.key)[40:80] not in slicewise.process.output()


def test_a_rotated_token_file_is_read_again(control_plane, serve):
    kubeconfig = control_plane.kubeconfig({"tokenFile": "token"})
    token = control_plane.token()
    replace(kubeconfig.with_name("token"), "revoked-token")
    slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)
    wait_for_cause(slicewise, "HTTP 401")
    replace(kubeconfig.with_name("token"), f"{token}\n")
    slicewise.wait_ready()
    assert "revoked-token" not in slicewise.process.output()
    assert token not in slicewise.process.output()


def test_a_rotated_certificate_replaces_the_one_on_a_kept_connection(control_plane, serve):
    kubeconfig = control_plane.kubeconfig({"client-certificate": "crt", "client-key": "key"})

    def install(user):
        pair = control_plane.authority.client(user)
        replace(kubeconfig.with_name("crt"), pair.certificate.read_text())
        replace(kubeconfig.with_name("key"), pair.key.read_text())

    install("nobody")
    slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)
    wait_for_cause(slicewise, 'User "nobody" cannot list')
    install(rbac.READER)
    slicewise.wait_ready()


def test_a_rotated_ca_is_read_again(running, serve, tmp_path):
    plane = running(ControlPlane(tmp_path))
    trusted = shutil.copy(plane.authority.certificate, tmp_path / "ca.crt")
    settings = entry(plane)
    settings["certificate-authority"] = str(trusted)
    slicewise = serve("--kubeconfig", plane.kubeconfig({"token": plane.token()}, settings))

    # Without a restart, slicewise may resume a TLS session, and never see the new certificate.
    successor = Authority(tmp_path, "successor")
    pair = successor.server()
    plane.stop_apiserver()
    replace(plane.serving.key, pair.key.read_text())
    replace(plane.serving.certificate, pair.certificate.read_text())
    plane.api.trust(successor.certificate)
    plane.start_apiserver()

    def distrusted():
        return any("certificate" in log["cause"] for log in slicewise.logs(RETRYING))

    wait_until(distrusted, "a refusal of the certificate")
    recoveries = len(slicewise.logs("watching again"))
    plane.api.create(whole_node("a", 2))
    plane.api.create(pod("tenant", 1, node="a"))
    replace(trusted, successor.certificate.read_text())
    slicewise.wait_for_log("watching again", recoveries + 1)
    replace(plane.authority.certificate, successor.certificate.read_text())  # For the fresh list.
    audit(slicewise, plane)


def test_a_plugin_runs_once_for_all_watches_and_again_after_a_401(control_plane, serve):
    kubeconfig = plugin_kubeconfig(control_plane, "printf x >>runs; cat reply")
    set_plugin_reply(kubeconfig, token=control_plane.token())
    serve("--kubeconfig", kubeconfig).stop()
    assert kubeconfig.with_name("runs").read_text() == "x"

    set_plugin_reply(kubeconfig, token="revoked", expirationTimestamp="2999-01-01T00:00:00Z")
    slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)
    wait_for_cause(slicewise, "HTTP 401")
    pair = control_plane.authority.client(rbac.READER)
    set_plugin_reply(
        kubeconfig,
        clientCertificateData=pair.certificate.read_text(),
        clientKeyData=pair.key.read_text(),
    )
    slicewise.wait_ready()


def test_a_hanging_plugin_does_not_hold_up_shutdown(control_plane, serve):
    kubeconfig = plugin_kubeconfig(control_plane, "echo $$ >new; mv new pid; exec sleep 600")
    slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)
    wait_until(kubeconfig.with_name("pid").exists, "the plugin")
    slicewise.stop()
    assert not os.path.exists(f"/proc/{int(kubeconfig.with_name('pid').read_text())}")
    assert slicewise.logs(RETRYING) == []


def test_impersonation_is_honoured(control_plane, serve):
    admin = json.loads(control_plane.admin_kubeconfig.read_text())["users"][0]["user"]
    kubeconfig = control_plane.kubeconfig({**admin, "as": "guest", "as-groups": ["visitors"]})
    slicewise = serve("--kubeconfig", kubeconfig, wait_ready=False)
    wait_for_cause(slicewise, 'User "guest" cannot list')


@pytest.mark.parametrize("fault", ["another CA", "no CA", "another name"])
def test_an_unproven_server_is_refused(fault, connect, tmp_path):
    settings = {
        "another CA": {"certificate_authority": str(Authority(tmp_path, "other").certificate)},
        "no CA": {"certificate_authority": None},
        "another name": {"tls_server_name": "other.invalid"},
    }
    slicewise = connect(wait_ready=False, **settings[fault])
    wait_for_cause(slicewise, "certificate")
    assert slicewise.get("/readyz").status == 503


def test_verification_can_be_turned_off(connect):
    slicewise = connect(certificate_authority=None, insecure_skip_tls_verify=True)
    assert slicewise.logs(RETRYING) == []


@pytest.mark.parametrize("protocol", ["http", "socks5"])
def test_a_proxy_reaches_a_server_known_by_another_name(protocol, connect, control_plane, running):
    proxy = running(FaultProxy(control_plane.port, protocol))
    connect(
        env={"NO_PROXY": "*"},
        server="https://api.invalid:6443",
        tls_server_name="localhost",
        proxy_url=f"{protocol}://127.0.0.1:{proxy.port}",
    )
    assert proxy.destinations == {"api.invalid"}


def test_the_environments_proxy_serves_all_but_loopback(connect, control_plane, running):
    proxy = running(FaultProxy(control_plane.port, "http"))
    env = {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}"}
    connect(env=env)
    assert proxy.destinations == set()
    connect(env=env, server="https://api.invalid", tls_server_name="localhost")
    assert proxy.destinations == {"api.invalid"}


def test_a_bad_kubeconfig_stops_the_start_with_its_line(control_plane):
    kubeconfig = control_plane.kubeconfig({"auth-provider": {"name": "gcp"}})
    lines = kubeconfig.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "auth-provider" in text)
    done = run_slicewise("serve", "--kubeconfig", kubeconfig)
    assert done.returncode != 0
    assert f"{kubeconfig}:{line}: auth-provider: not supported" in done.stderr
