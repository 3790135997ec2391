"""A control plane that kubelets and their pods can use."""

from __future__ import annotations

from pathlib import Path

from harness import ControlPlane, HarnessError

# Of the `kubernetes` Service and of every node. run.sh gives it to the namespace's loopback.
ADDRESS = "10.96.0.1"


def require_own_namespaces() -> None:
    """The first line of the map tells who this namespace's root is outside it."""
    inside, outside = Path("/proc/self/uid_map").read_text().split()[:2]
    if inside != "0" or outside == "0":
        raise HarnessError("kubelets run only in a user namespace: use `make test-kubelet`")


class Plane(ControlPlane):
    """No kube-proxy runs, so the API server listens at the very address of its Service."""

    def __init__(self, directory: Path) -> None:
        require_own_namespaces()
        super().__init__(directory, feature_gates=["ResourceHealthStatus"], port=443)
        self.serving = self.authority.server(f"IP:127.0.0.1,IP:{ADDRESS}")

    def _apiserver_flags(self) -> list[str]:
        usual = super()._apiserver_flags()
        kept = [flag for flag in usual if not flag.startswith("--disable-admission-plugins=")]
        return [*kept, "--bind-address=0.0.0.0"]

    def controller_flags(self) -> list[str]:
        more = "nodelifecycle,serviceaccount,root-ca-cert-publisher"
        return [f"--controllers={more}", f"--root-ca-file={self.authority.certificate}"]
