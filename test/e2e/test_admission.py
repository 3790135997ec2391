"""The admission webhook behind a real API server: its listener, routing, reinvocation, outages."""

import ssl
from contextlib import closing
from http.client import HTTPSConnection

from harness import PATIENCE, mig_mixed_node, pod, reference, wait_until, whole_node
from harness.admission import annotated, resource_of, sized, terms_of
from harness.fault_proxy import FaultProxy
from harness.nodes import GPU
from harness.reference import MIG_1G


def test_route_takes_gpu_pods_that_name_no_scheduler(cluster, webhooks, start_scheduler):
    cluster.create(whole_node("whole", 1))
    rule = {"match": {"labels": {"team": "batch"}}, "defaults": {"route": False}}
    slicewise = webhooks.start({"admission": {"route": True}, "podRules": [rule]})
    start_scheduler(slicewise, name="slicewise")

    def scheduler_of(manifest):
        return webhooks.dry_run(manifest)["spec"]["schedulerName"]

    batch = pod("batch", 1, labels={"team": "batch"})
    assert scheduler_of(pod("web")) == "default-scheduler"
    assert scheduler_of(pod("own", 1, spec={"schedulerName": "volcano"})) == "volcano"
    assert scheduler_of(annotated(pod("out", 1), "route", "false")) == "default-scheduler"
    assert scheduler_of(batch) == "default-scheduler"
    assert scheduler_of(annotated(batch, "route", "true")) == "slicewise"
    assert cluster.place(pod("train", 1)) == "whole"


def test_reinvocation_at_either_replica_changes_nothing_more(cluster, webhooks):
    cluster.create(mig_mixed_node("mig", 1, {"2g.20gb": 1}), whole_node("whole", 1))
    first = webhooks.start({"admission": {"pinMode": True}})
    # This one's change makes the API server call the first again.
    second = webhooks.start({"admission": {"pinMode": True, "route": True}})

    created, warnings = webhooks.warnings(sized("model", gpu_memory=None))

    def outcomes(replica):
        calls = replica.logs("mutate", name="model")
        return [(call["right_size"], call["pin_mode"]) for call in calls]

    assert outcomes(first) == [("changed", "changed"), ("unchanged", "unchanged")]
    assert outcomes(second) == [("unchanged", "unchanged")]
    assert (resource_of(created), warnings) == ("nvidia.com/mig-2g.20gb", "")
    assert created["metadata"]["annotations"]["slicewise/original-request"] == f"{GPU}=1"
    assert [len(term["matchExpressions"]) for term in terms_of(created)] == [1]


def test_pods_are_admitted_as_they_are_through_an_outage(cluster, control_plane, running, webhooks):
    cluster.create(*reference.objects())
    proxy = running(FaultProxy(control_plane.port))
    kubeconfig = control_plane.kubeconfig_through(proxy.port)
    slicewise = webhooks.start({"admission": {"route": True}}, kubeconfig=kubeconfig)

    proxy.refusing = True
    proxy.cut()
    wait_until(lambda: resource_of(webhooks.dry_run(sized("probe"))) == GPU, "a stale cache")
    created, warnings = webhooks.warnings(sized("while-stale"))
    assert (resource_of(created), created["spec"]["schedulerName"]) == (GPU, "slicewise")
    assert "not up to date" in warnings

    proxy.refusing = False
    wait_until(lambda: resource_of(webhooks.dry_run(sized("probe"))) == MIG_1G, "a fresh cache")

    slicewise.kill()
    created = cluster.api.create(sized("while-down"))
    assert resource_of(created) == GPU
    assert "slicewise/admission-id" not in created["metadata"]["annotations"]


def test_the_admission_listener_serves_nothing_else(control_plane, webhooks):
    webhooks.start()
    context = ssl.create_default_context(cafile=control_plane.authority.certificate)

    def status_of(method, path, body=None):
        connection = HTTPSConnection(
            "127.0.0.1", webhooks.ports[0], timeout=PATIENCE, context=context
        )
        with closing(connection):
            connection.request(method, path, body, {"Content-Type": "application/json"})
            return connection.getresponse().status

    assert status_of("POST", "/mutate", "{}") == 400
    assert status_of("POST", "/filter") == 404
    assert {status_of("GET", path) for path in ("/", "/metrics", "/api/status")} == {404}
