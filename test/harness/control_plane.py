"""etcd and kube-apiserver on loopback, with RBAC and a read-only account for slicewise."""

from __future__ import annotations

import json
import os
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from . import rbac
from .api import Api, ApiError, Json
from .pki import Authority, new_key
from .process import (
    PATIENCE,
    ROOT,
    HarnessError,
    Process,
    Service,
    clean_environment,
    free_port,
    new_directory,
)

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")


class Unavailable(HarnessError):
    """The control plane's programs cannot be had."""


def _provide(script: str) -> str:
    """Run a script of test/setup, and return the directory that it has filled with programs."""
    done = subprocess.run([ROOT / "test/setup" / script], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise Unavailable(f"{script} could not install its programs")
    return done.stdout.strip()


def find_tool(name: str) -> Path:
    """Return helm, kubeadm or go."""
    return Path(_provide(f"{name}.sh"), name)


def find_programs() -> Path:
    """Return $SLICEWISE_CONTROL_PLANE, else the directory that the set-up script provides."""
    directory = os.environ.get("SLICEWISE_CONTROL_PLANE") or _provide("control-plane.sh")
    missing = [name for name in PROGRAMS if not os.access(Path(directory, name), os.X_OK)]
    if missing:
        raise Unavailable(f"{directory} lacks {', '.join(missing)}")
    return Path(directory).resolve()


class ControlPlane(Service):
    """Keeps its files in a new folder under `directory`. `api` has an administrator's rights.

    `feature_gates` names those to turn on, here and in each Scheduler and ControllerManager.
    """

    # For etcd, kube-apiserver and kube-controller-manager. Benchmarks leave it empty.
    environment: ClassVar[Mapping[str, str]] = {}

    def __init__(
        self,
        directory: Path,
        apiserver_flags: Sequence[str] = (),
        *,
        feature_gates: Sequence[str] = (),
        scheduler_flags: Sequence[str] = (),
        port: int | None = None,
    ) -> None:
        self._feature_gates = feature_gates
        self.scheduler_flags = scheduler_flags
        self.programs = find_programs()
        self.directory = new_directory(directory, "control-plane")
        self.port = port or free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.authority = Authority(self.directory)
        self.serving = self.authority.server()

        admin_token, scheduler_token = secrets.token_hex(), secrets.token_hex()
        self.api = Api(self.port, self.authority.certificate, admin_token)
        self.admin_kubeconfig = self.kubeconfig({"token": admin_token})
        self.scheduler_kubeconfig = self.kubeconfig({"token": scheduler_token})
        self.reader_kubeconfig = self.directory / "reader.kubeconfig"  # Written by start().
        (self.directory / "tokens.csv").write_text(
            f"{admin_token},admin,admin,system:masters\n"
            f"{scheduler_token},system:kube-scheduler,kube-scheduler\n"
        )
        self.schedulers: list[Process] = []  # All that were started on it.
        self._signing_key = new_key(self.directory / "service-account.key")
        self._extra_flags = apiserver_flags
        self._etcd: Process | None = None
        self._apiserver: Process | None = None

    def start(self) -> None:
        self._start_etcd()
        self.start_apiserver()
        for manifest in rbac.manifests():
            self.api.create(manifest)
        self.kubeconfig({"token": self.token()}).rename(self.reader_kubeconfig)

    def stop(self) -> None:
        self.api.close()
        self.stop_apiserver()
        if self._etcd:
            self._etcd.kill()

    def start_apiserver(self) -> None:
        command = [str(self.programs / "kube-apiserver"), *self._apiserver_flags()]
        self._apiserver = Process(command, self.directory / "kube-apiserver.log", self.environment)
        self._apiserver.wait_until(self._ready, "readiness", 2 * PATIENCE)

    def stop_apiserver(self) -> None:
        """Kill the API server. etcd keeps the cluster for the next start_apiserver()."""
        if self._apiserver:
            self._apiserver.kill()

    def gate_flags(self, more: Sequence[str] = ()) -> list[str]:
        return [f"--feature-gates={name}=true" for name in (*self._feature_gates, *more)]

    def token(self, account: str = rbac.READER) -> str:
        """Issue a new token for one of the service accounts in rbac.py."""
        path = f"/api/v1/namespaces/{rbac.NAMESPACE}/serviceaccounts/{account}/token"
        reply = self.api.post(path, {"spec": {"expirationSeconds": 24 * 3600}})
        return str(reply["status"]["token"])

    def installed_kubeconfig(self) -> Path:
        return self.kubeconfig({"token": self.token(rbac.INSTALLED)})

    def kubeconfig(self, user: Json, cluster: Json | None = None) -> Path:
        """Write a kubeconfig with this `user` entry. `cluster` replaces the usual cluster entry."""
        usual = {"server": self.url, "certificate-authority": str(self.authority.certificate)}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster or usual}],
            "users": [{"name": "test", "user": user}],
        }
        path = new_directory(self.directory, "kubeconfig") / "config"
        path.write_text(json.dumps(document, indent=2))
        return path

    def kubeconfig_through(self, port: int, user: Json | None = None) -> Path:
        """Write one that leads through a proxy on that port, by default as the reader."""
        authority = str(self.authority.certificate)
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": authority}
        return self.kubeconfig(user or {"token": self.token()}, cluster)

    def kubectl(self, *arguments: str) -> str:
        """Run kubectl as the administrator, and return what it prints."""
        done = subprocess.run(
            [self.programs / "kubectl", f"--kubeconfig={self.admin_kubeconfig}", *arguments],
            env=clean_environment(self.directory),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode != 0:
            raise HarnessError(f"kubectl {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def _start_etcd(self) -> None:
        peer_url = f"http://127.0.0.1:{free_port()}"
        command = [
            str(self.programs / "etcd"),
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        ]
        env = dict(self.environment)
        if os.uname().machine == "aarch64":
            env["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # etcd 3.4 refuses to start without this.
        etcd = self._etcd = Process(command, self.directory / "etcd.log", env)
        etcd.wait_until(lambda: "ready to serve client requests" in etcd.output(), "readiness")

    def _apiserver_flags(self) -> list[str]:
        return [
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--cert-dir={self.directory}",
            f"--tls-cert-file={self.serving.certificate}",
            f"--tls-private-key-file={self.serving.key}",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            "--authorization-mode=RBAC",
            # Both wait for controllers that do not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self.gate_flags(),
            *self._extra_flags,
        ]

    def _ready(self) -> bool:
        try:
            self.api.request("GET", "/readyz")
            self.api.get("/api/v1/namespaces/default")
        except (OSError, ApiError):
            return False
        return True
