"""The longest that other work holds up filter and prioritize, while many unlike pods wait."""

from __future__ import annotations

import base64
import json
import math
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import HarnessError, Json, pod
from harness.admission import REQUIRED, sized

from .latency import PAGE_ROUTES, percentile_ms
from .session import Session
from .stage import Sample, Stage, say

_WAITING_PER_NODE = 0.6
_LISTED_NODES = 6
_REPEATS = 3
_PAUSE_SECONDS = 0.2  # After each action, for the work that it leaves to the next webhook call.
_FIRST_PODS = 20
_GAVE_UP = "too many pods are waiting"  # It has then done all the work that it allows itself.
_ABSENT_SLICE = "nvidia.com/mig-3g.40gb"  # Right-sizing has to choose another resource.


def _hostnames(operator: str, index: int) -> Json:
    """The names are as in rig/stencil.go."""
    numbers = range(index, index + _LISTED_NODES)
    names = [f"worker-0a{number:06x}.eu-central-1.compute.internal" for number in numbers]
    expression = {"key": "kubernetes.io/hostname", "operator": operator, "values": names}
    required = {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}
    return {"affinity": {"nodeAffinity": required}}


def _waiting_pod(index: int) -> Json:
    """No two have the same constraint. It matches no node, a few, or all but a few."""
    unmatched = {"nodeSelector": {"example.com/reservation": f"r-{index}"}}
    kinds = [(4, unmatched), (2, _hostnames("In", index)), (1, _hostnames("NotIn", index))]
    gpus, spec = kinds[index % len(kinds)]
    return pod(f"waiting-{index}", gpus, cpu=4, spec=spec)


def _mutate(stage: Stage, repeat: int) -> None:
    request = {
        "uid": f"review-{repeat}",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "operation": "CREATE",
        "namespace": "default",
        "object": sized(f"sized-{repeat}", resource=_ABSENT_SLICE, gpu_memory="8Gi"),
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    response = stage.slicewise.call("mutate", review)["response"]
    if b"/resources" in base64.b64decode(response.get("patch", "")):
        return
    warnings = " ".join(response.get("warnings", []))
    if _GAVE_UP not in warnings:
        raise HarnessError(f"/mutate did not right-size the pod: {response}")
    say(warnings)


def _write_config(path: Path, version: int) -> None:
    """Each version changes how pods are read."""
    rule = {"match": {"namespaces": [f"team-{version}"]}, "defaults": {"sharingPolicy": "pack"}}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"apiVersion": "slicewise/v1", "podRules": [rule]}))
    draft.replace(path)


def _reload(stage: Stage, config: Path, repeat: int) -> None:
    reloads = len(stage.slicewise.logs("config reloaded"))
    _write_config(config, repeat + 1)
    stage.slicewise.process.signal(signal.SIGHUP)
    stage.slicewise.wait_for_log("config reloaded", reloads + 1)


def _repeat(action: Callable[[int], object]) -> None:
    for repeat in range(_REPEATS):
        action(repeat)
        time.sleep(_PAUSE_SECONDS)


def _measure(session: Session, stage: Stage, config: Path) -> None:
    idle_ms = percentile_ms(stage.load(math.ceil(session.rounds / 2), alone=True), 50)

    def record(condition: str, samples: list[Sample]) -> None:
        most_ms, beside = percentile_ms(samples, 100), f"idle median: {idle_ms:.2f} ms"
        measure = f"slowest filter + prioritize {condition}"
        session.report.compare(measure, f"{most_ms:.1f} ms", beside, most_ms / idle_ms)

    count = max(_REPEATS, round(_WAITING_PER_NODE * session.nodes))
    waiting = stage.add_waiting([_waiting_pod(index) for index in range(count)])
    record(f"after {count:,} waiting pods arrive", stage.load(_FIRST_PODS, alone=True, warm_up=0))
    actions: dict[str, Callable[[int], object]] = {
        "nothing else": lambda _: None,
        "`/mutate`": partial(_mutate, stage),
        "`/api/explain`": lambda repeat: stage.read(f"/api/explain?pod={waiting[repeat]}"),
        "a config reload": partial(_reload, stage, config),
        "a scrape": lambda _: stage.read("/metrics"),
        "the page": lambda _: stage.read("/", *PAGE_ROUTES),
    }
    for name, action in actions.items():
        record(f"with them and {name}", stage.load_beside(partial(_repeat, action)))


def stalls(session: Session) -> None:
    session.clear_stage()
    config = session.directory / "stalls.yaml"
    _write_config(config, 0)
    with ExitStack() as stack:
        stage = Stage(stack, session.directory, session.nodes, "--config", config)
        _measure(session, stage, config)
        stage.check_health()
