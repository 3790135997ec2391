"""`slicewise explain`, beside a real kube-scheduler."""

import json

from common.suggestions import apply
from harness import pod, reference, run_slicewise, wait_until


def test_kube_scheduler_agrees_with_the_suggestions(cluster, control_plane, schedule_on):
    objects = reference.objects()
    slicewise = schedule_on(*objects)
    waiting = pod("p", 1, resource=reference.MIG_1G, cpu=30)
    assert "Insufficient cpu" in cluster.refuse(waiting)

    done = run_slicewise("explain", "p", "--kubeconfig", control_plane.reader_kubeconfig, "-ojson")

    suggestions = json.loads(done.stdout)["suggestions"]
    wait_until(lambda: slicewise.get("/api/explain?pod=default/p").status == 200, "the watch")
    assert slicewise.get("/api/explain?pod=default/p").json()["suggestions"] == suggestions
    assert [item["changes"][0]["kind"] for item in suggestions] == [
        "request",
        "switch_resource",
        "finish",
    ]
    for suggestion in suggestions:
        after, changed = apply(suggestion, objects, waiting)
        cluster.delete(waiting, *(item for item in objects if item not in after))
        assert cluster.place(changed) == suggestion["node"]


def test_the_server_remembers_why(cluster, control_plane, schedule_on):
    slicewise = schedule_on(*reference.objects())
    node = cluster.place(pod("p", 1, accept="whole,time-sliced"))
    wait_until(lambda: slicewise.get("/api/decisions").json()["decisions"][0]["bound"], "the watch")
    command = ["explain", "p", "--kubeconfig", control_plane.reader_kubeconfig, "--server"]

    found = json.loads(run_slicewise(*command, slicewise.url, "-o", "json").stdout)

    assert found["decision"]["chosen"] == found["decision"]["bound"] == node == "qcs05"
    assert [item["node"] for item in found["decision"]["best"]] == ["qcs05", "qcs06"]
    assert found["decision"]["best"][0]["terms"]["footprint"] == 0.2
    assert "slicewise chose qcs05" in run_slicewise(*command, slicewise.url).stdout
    slicewise.stop()
    assert "cannot fetch" in run_slicewise(*command, slicewise.url).stderr
