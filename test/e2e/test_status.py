"""`slicewise status` on a live cluster."""

import json

from common.dumps import save
from common.status_cluster import objects
from harness import pod, run_slicewise, wait_until


def without_uids(report):
    def drop(item):
        return {key: value for key, value in item.items() if key != "uid"}

    return json.loads(json.dumps(report), object_hook=drop)


def test_a_cluster_its_dump_and_the_server_agree(cluster, control_plane, start_slicewise, tmp_path):
    def report(*arguments):
        dump = save(tmp_path, objects())
        done = run_slicewise("status", "--snapshot", dump, "-o", "json", *arguments)
        return json.loads(done.stdout)

    cluster.create(*objects())
    slicewise = start_slicewise()
    live = run_slicewise("status", "-o", "json", "--kubeconfig", control_plane.reader_kubeconfig)

    reports = [json.loads(live.stdout), slicewise.get("/api/status").json()]
    for each in reports:
        # The dump's pods have no creation time.
        assert each["namespaces"][0].pop("longestWaitSeconds") >= 0
        assert each["waiting"][0].pop("waitSeconds") >= 0

    assert without_uids(reports) == without_uids([report(), report()])
    sliced = slicewise.get("/api/status?node=sliced").json()
    assert without_uids(sliced) == without_uids(report("sliced"))
    assert slicewise.get("/api/status?node=absent").status == 404

    cluster.delete(pod("huge"))
    wait_until(lambda: not slicewise.get("/api/status").json()["waiting"], "no waiting pod")
