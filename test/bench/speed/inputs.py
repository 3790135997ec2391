"""The peak memory that large inputs take."""

from __future__ import annotations

import itertools
import json
import math
from contextlib import suppress
from pathlib import Path

import yaml

from harness import HarnessError, Json, Slicewise, pod, whole_node
from harness.reports import write_dump

from .programs import generated
from .session import Session
from .stage import PODS_PER_NODE, status_mib

_DUMPED_SHARE = 0.04  # Of --nodes. Python writes YAML too slowly for more.
_BODY_MIB = 250  # Just under limits.requestBytes.


def _listing(node_count: int) -> Json:
    nodes, pods = generated("nodes", node_count), generated("pods", PODS_PER_NODE * node_count)
    for manifest, node in zip(pods, itertools.cycle(nodes)):
        manifest["spec"]["nodeName"] = node["metadata"]["name"]
    for index, manifest in enumerate(nodes + pods):
        manifest["metadata"]["uid"] = f"uid-{index}"
    return {"apiVersion": "v1", "items": nodes + pods, "kind": "List"}


def _peak_mib_serving(dump: Path, text: str) -> float:
    dump.write_text(text)
    with Slicewise(dump.parent, "--snapshot", dump, log_level="warn") as slicewise:
        return status_mib(slicewise, "VmHWM")


def _dumps(session: Session) -> None:
    """Both are laid out as kubectl prints them."""
    listing = _listing(math.ceil(_DUMPED_SHARE * session.nodes))
    as_json, as_yaml = json.dumps(listing, indent=4), yaml.dump(listing, Dumper=yaml.CSafeDumper)
    json_mib = _peak_mib_serving(session.directory / "dump.json", as_json)
    yaml_mib = _peak_mib_serving(session.directory / "dump.yaml", as_yaml)
    measure = f"peak memory for a YAML dump of {len(as_yaml) / 2**20:.0f} MiB"
    beside = f"as {len(as_json) / 2**20:.0f} MiB of JSON: {json_mib:.0f} MiB"
    session.report.compare(measure, f"{yaml_mib:.0f} MiB", beside, yaml_mib / json_mib)


def _request_body(session: Session, member: str) -> None:
    zeros = "[" + "0," * (_BODY_MIB * 2**19) + "0]"
    call = json.dumps({"Pod": pod("new", 1), "NodeNames": ["only"], member: "ZEROS"})
    body = call.replace('"ZEROS"', zeros).encode()
    dump = write_dump(session.directory / "node.json", [whole_node("only", 1)])
    with Slicewise(session.directory, "--snapshot", dump, log_level="warn") as slicewise:
        with suppress(ConnectionError):  # It may refuse the body before it has all of it.
            if slicewise.request("POST", "/filter", body).status == 200:
                raise HarnessError("/filter accepted the zeros")
        mib = status_mib(slicewise, "VmHWM")
    measure = f"peak memory for a request with `[0,0,…]` as `{member}`"
    beside = f"its size: {_BODY_MIB} MiB"
    session.report.compare(measure, f"{mib:.0f} MiB", beside, mib / _BODY_MIB)


def inputs(session: Session) -> None:
    session.clear_stage()
    _dumps(session)
    for member in "NodeNames", "Pod":
        _request_body(session, member)
