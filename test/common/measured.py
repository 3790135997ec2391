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
