"""A real Kubernetes control plane on loopback, for the tests, the demo and the benchmarks.

    with ControlPlane(directory) as plane:
        cluster = Cluster(plane.api)
        cluster.create(*reference.objects())
        with Slicewise(directory, "--kubeconfig", plane.reader_kubeconfig) as slicewise:
            with Scheduler(directory, plane, slicewise.url):
                print(cluster.place(pod("train", gpus=1, accept="whole")))
"""

from . import rbac, reference
from .api import Api, ApiError, Json
from .cluster import Cluster, node_of, refusal_of
from .control_plane import ControlPlane, Unavailable, find_programs
from .nodes import (
    cpu_node,
    mig_mixed_node,
    mig_single_node,
    mps_node,
    time_sliced_node,
    whole_node,
)
from .pki import Authority, KeyPair
from .pods import pod, priority_class
from .process import PATIENCE, ROOT, HarnessError, Process, clean_environment, free_port, wait_until
from .scheduler import Scheduler
from .slicewise import Reply, Slicewise, run_slicewise, slicewise_binary

__all__ = [
    "PATIENCE",
    "ROOT",
    "Api",
    "ApiError",
    "Authority",
    "Cluster",
    "ControlPlane",
    "HarnessError",
    "Json",
    "KeyPair",
    "Process",
    "Reply",
    "Scheduler",
    "Slicewise",
    "Unavailable",
    "clean_environment",
    "cpu_node",
    "find_programs",
    "free_port",
    "mig_mixed_node",
    "mig_single_node",
    "mps_node",
    "node_of",
    "pod",
    "priority_class",
    "rbac",
    "reference",
    "refusal_of",
    "run_slicewise",
    "slicewise_binary",
    "time_sliced_node",
    "wait_until",
    "whole_node",
]
