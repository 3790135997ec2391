"""The accounts that slicewise runs under. Only the last can write anything."""

from __future__ import annotations

from . import dra, kueue
from .api import Json
from .reference import PLUGIN_CONFIG_MAP, PLUGIN_NAMESPACE

NAMESPACE = "kube-system"

# Reads all that slicewise can use. It is also the name of a user with the same rights, for client
# certificates.
READER = "slicewise"

# Reads nodes and pods alone.
MINIMAL_READER = "slicewise-minimal"

# Has the rights that the chart gives: the first one's, and to annotate pods.
INSTALLED = "slicewise-installed"

_API_VERSION = "rbac.authorization.k8s.io/v1"


def _grant(kind: str, metadata: Json, rule: Json, subjects: list[Json]) -> list[Json]:
    """Build a Role or ClusterRole, and its binding."""
    common: Json = {"apiVersion": _API_VERSION, "metadata": metadata}
    role = {**common, "kind": kind, "rules": [{"apiGroups": [""], **rule}]}
    reference = {"kind": kind, "name": metadata["name"]}
    binding = {**common, "kind": f"{kind}Binding", "roleRef": reference, "subjects": subjects}
    return [role, binding]


def manifests() -> list[Json]:
    reader = {"name": READER, "namespace": NAMESPACE}
    minimal = {"name": MINIMAL_READER, "namespace": NAMESPACE}
    installed = {"name": INSTALLED, "namespace": NAMESPACE}
    writer = {"kind": "ServiceAccount", **installed}
    readers = [{"kind": "ServiceAccount", **reader}, {"kind": "User", "name": READER}, writer]
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": PLUGIN_NAMESPACE}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": reader},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": minimal},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": installed},
        *_grant(
            "ClusterRole",
            {"name": INSTALLED},
            {"resources": ["pods/status"], "verbs": ["patch"]},
            [writer],
        ),
        *_grant(
            "ClusterRole",
            {"name": "slicewise"},
            {"resources": ["nodes", "pods"], "verbs": ["list", "watch"]},
            [*readers, {"kind": "ServiceAccount", **minimal}],
        ),
        *_grant(
            "ClusterRole",
            {"name": "slicewise-optional"},
            {
                "apiGroups": ["", "batch"],
                "resources": ["namespaces", "jobs", "persistentvolumeclaims", "persistentvolumes"],
                "verbs": ["list", "watch"],
            },
            readers,
        ),
        *_grant(
            "ClusterRole",
            {"name": "slicewise-quotas"},
            {"resources": ["resourcequotas"], "verbs": ["list"]},
            readers,
        ),
        *_grant(
            "ClusterRole",
            {"name": "slicewise-dra"},
            {
                "apiGroups": [dra.GROUP],
                "resources": dra.READ_RESOURCES,
                "verbs": ["list", "watch"],
            },
            readers,
        ),
        *_grant(
            "ClusterRole",
            {"name": "slicewise-budgets-and-queues"},
            {
                "apiGroups": ["policy", kueue.GROUP],
                "resources": ["poddisruptionbudgets", *kueue.RESOURCES.values()],
                "verbs": ["list", "watch"],
            },
            readers,
        ),
        *_grant(
            "Role",
            {"name": "slicewise", "namespace": PLUGIN_NAMESPACE},
            {
                "resources": ["configmaps"],
                "resourceNames": [PLUGIN_CONFIG_MAP],
                "verbs": ["get", "list", "watch"],
            },
            readers,
        ),
    ]
