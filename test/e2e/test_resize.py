"""slicewise and kube-scheduler agree on the room that a pod takes while it is resized in place."""

import pytest

from harness import pod, whole_node
from harness.api import object_path

INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}


@pytest.mark.parametrize(
    "asked, held, conditions, free",
    [(2, 7, [], 3), (7, 2, [], 3), (9, 2, [INFEASIBLE], 8)],
    ids=["shrinking", "growing", "infeasible"],
)
def test_both_see_the_same_free_cpu(
    asked, held, conditions, free, cluster, start_slicewise, start_scheduler
):
    resized = pod("resized", 1, cpu=asked, node="a")
    cluster.create(whole_node("a", 2, cpu=10), resized)
    resources = {"cpu": str(held), "memory": "1Gi"}
    container = {"name": "main", "resources": {"requests": resources}}
    status = {"containerStatuses": [container], "conditions": conditions}
    cluster.api.patch(f"{object_path(resized)}/status", {"status": status})

    (node,) = start_slicewise().get("/api/status").json()["nodes"]
    assert node["freeCpuMilli"] == 1000 * free
    start_scheduler()
    assert "Insufficient cpu" in cluster.refuse(pod("too-large", cpu=free + 1))
    assert cluster.place(pod("fitting", cpu=free)) == "a"
