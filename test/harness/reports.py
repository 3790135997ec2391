"""What the commands report of a dump."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from .api import Json
from .process import HarnessError
from .slicewise import run_slicewise

_FOUND_A_PROBLEM = 3


def key_of(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def write_dump(path: Path, objects: Iterable[Json]) -> Path:
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)}))
    return path


def report_on(dump: Path, *command: str | Path) -> Json:
    done = run_slicewise(*command, "--snapshot", dump, "-o", "json")
    if done.returncode not in (0, _FOUND_A_PROBLEM):
        raise HarnessError(f"{command[0]} on {dump}: status {done.returncode}: {done.stderr}")
    report: Json = json.loads(done.stdout)
    return report


def verdicts(explanation: Json) -> dict[str, str]:
    return {
        node["node"]: f"{group['verdict']} ({node['detail']})"
        for group in explanation["groups"]
        for node in group["nodes"]
    }


def fitting_nodes(explanation: Json) -> set[str]:
    fitting = [each for each in explanation["groups"] if not (each["obstacles"] or each["refusal"])]
    return {node["node"] for group in fitting for node in group["nodes"]}
