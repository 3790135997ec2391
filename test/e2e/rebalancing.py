"""What the tests of `rebalance` share."""

import json
import threading
from contextlib import contextmanager

from harness import node_of, wait_until
from harness.controllers import is_available, pods_of
from harness.process import PATIENCE

HOLD = "rebalance.slicewise/hold"
RELEASED = "slicewise/released"
REVISION = "pod-template-hash"
GATED = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/slicewise-rebalance"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
EVENTS = "/api/v1/namespaces/default/events"
AT_ONCE = ("--min-wait", "0")


def movable(manifest, value="true"):
    manifest["metadata"].setdefault("annotations", {})["slicewise/movable"] = value
    return manifest


def probed(manifest, **timing):
    probe = {"httpGet": {"port": 8000}, **timing}
    manifest["spec"]["containers"][0]["readinessProbe"] = probe
    return manifest


def recreated(deployment):
    """Its pods must stop before their replacements start."""
    deployment["spec"]["strategy"] = {"type": "Recreate"}
    return deployment


def holds(cluster):
    nodes = cluster.api.get("/api/v1/nodes")["items"]
    found = {n["metadata"]["name"]: n["metadata"].get("annotations", {}).get(HOLD) for n in nodes}
    return {name: json.loads(text) for name, text in found.items() if text}


def names_of(cluster, workload):
    return {each["metadata"]["name"] for each in pods_of(cluster, workload)}


def is_released(pod):
    """It also is until it has an owner again, and has lost the annotation."""
    metadata = pod["metadata"]
    is_owned = REVISION in metadata["labels"] and metadata.get("ownerReferences")
    return RELEASED in metadata["annotations"] or not is_owned


def wait_whole(cluster, service, timeout=PATIENCE):
    """Return a Deployment's pods, once it has just those it wants, and none is released."""

    def whole():
        pods = pods_of(cluster, service)
        is_whole = len(pods) == service["spec"]["replicas"] and not any(map(is_released, pods))
        return is_whole and is_available(cluster, service) and pods

    return wait_until(whole, f"{service['metadata']['name']} to have just its own pods", timeout)


def wait_for_new_pod(cluster, workload, old_names):
    def bound():
        pods = [each for each in pods_of(cluster, workload) if each["status"]["phase"] == "Running"]
        return next((each for each in pods if each["metadata"]["name"] not in old_names), None)

    return wait_until(bound, "a replacement to start")


def nodes_of(cluster, workload):
    return sorted(node_of(each) or "" for each in pods_of(cluster, workload))


def add_budget(cluster, app, **spec):
    """Return once its controller has counted the pods."""
    spec["selector"] = {"matchLabels": {"app": app}}
    cluster.api.post(BUDGETS, {"metadata": {"name": app}, "spec": spec})
    wait_until(lambda: cluster.api.get(f"{BUDGETS}/{app}")["status"]["currentHealthy"], "a budget")


def through(proxy, plane):
    """Write the administrator's kubeconfig, by way of the proxy."""
    (entry,) = json.loads(plane.admin_kubeconfig.read_text())["users"]
    return plane.kubeconfig_through(proxy.port, entry["user"])


def wait_for_step(process, text):
    process.wait_until(lambda: text in process.output(), text)


@contextmanager
def repeating(action, pause):
    stopping = threading.Event()

    def repeat():
        while not stopping.wait(pause):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def moves(cluster):
    events = cluster.api.get(f"{EVENTS}?fieldSelector=reason%3DRebalanced")["items"]
    return {event["involvedObject"]["name"]: event["message"] for event in events}


def steps(report):
    return [step["step"] for step in report["steps"]]
