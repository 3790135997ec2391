"""Clusters whose GPUs a real Prometheus has a history of."""

import json
from datetime import datetime, timedelta, timezone

from harness import pod, run_slicewise
from harness.dcgm import DAY


def running_pod(name, node, gpus=1, age=2 * DAY, **options):
    manifest = pod(name, gpus, node=node, **options)
    started = (datetime.now(timezone.utc) - timedelta(seconds=age)).strftime("%Y-%m-%dT%H:%M:%SZ")
    manifest["metadata"]["creationTimestamp"] = started
    ready = {"type": "Ready", "status": "True"}
    manifest["status"] = {"phase": "Running", "startTime": started, "conditions": [ready]}
    return manifest


def report_of(command, snapshot, prometheus, *flags):
    done = run_slicewise(
        command, "--snapshot", snapshot, "--prometheus", prometheus.url, "-o", "json", *flags
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def by_name(rows):
    return {row["name"]: row for row in rows}


MEASURED = "GPU use is measured"
UNMEASURED = "nodes without measurements are ranked by counting pods"


def write_config(folder, **prometheus):
    """Replace the file in one step. The server reads Prometheus as often as it may."""
    settings = {"apiVersion": "slicewise/v1", "prometheus": {"interval": "100ms", **prometheus}}
    draft = folder / "slicewise.draft"
    draft.write_text(json.dumps(settings, default=str))
    return draft.replace(folder / "slicewise.yaml")


def wait_for_reading(slicewise):
    slicewise.process.wait_until(
        lambda: slicewise.logs(MEASURED) or slicewise.logs(UNMEASURED), "a reading"
    )


def choice_of(slicewise, newcomer, nodes):
    """Call the webhooks as kube-scheduler would. No node may be refused."""
    assert slicewise.refusals(newcomer, nodes) == {}
    scores = slicewise.prioritize(newcomer, slicewise.passing(newcomer, nodes))
    return max(scores, key=scores.get)
