"""What happens when the system refuses memory, and when a request would need too much of it."""

import json
import resource
import subprocess

import pytest

from demo.offline import SNAPSHOT
from harness import PATIENCE, ROOT, clean_environment, pod

MIB = 2**20
PLAIN = ROOT / "build/slicewise"
POD = pod("plain")
REVIEW = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}


@pytest.fixture(scope="module", autouse=True)
def plain_build():
    """AddressSanitizer cannot run under a cap on memory."""
    make = ["make", "-s", "-C", ROOT, "BUILD=build", "optimized"]
    subprocess.run(["flock", ROOT, *make], check=True)


@pytest.fixture
def slicewise(serve, monkeypatch):
    monkeypatch.setenv("SLICEWISE", str(PLAIN))
    return serve("--snapshot", SNAPSHOT)


def test_a_failed_allocation_ends_the_process_with_one_line(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_bytes(b" " * 64 * MIB)

    done = subprocess.run(
        [PLAIN, "status", "--snapshot", dump],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (32 * MIB, 32 * MIB)),
        env=clean_environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    assert (done.returncode, done.stdout, done.stderr) == (1, "", "slicewise: out of memory\n")


@pytest.mark.parametrize(
    "path, call",
    [
        ("/filter", {"Pod": "ZEROS", "NodeNames": []}),
        ("/prioritize", {"Pod": POD, "NodeNames": "ZEROS"}),
        ("/preempt", {"Pod": POD, "NodeNameToMetaVictims": "ZEROS"}),
        ("/mutate", {**REVIEW, "request": {"uid": "1", "object": "ZEROS"}}),
    ],
)
def test_a_body_that_swells_when_parsed_is_refused(slicewise, path, call):
    body = json.dumps(call).encode().replace(b'"ZEROS"', b"[" + b"0," * 20 * MIB + b"0]")

    reply = slicewise.request("POST", path, body)

    assert reply.status == 400
    assert f"limits.requestBytes allows ({192 * MIB} bytes once parsed)" in reply.json()["Error"]


def test_the_largest_ordinary_calls_fit(slicewise):
    names = [f"node-{index}" for index in range(50_000)]
    victims = {"Pods": [{"UID": f"{index:036}"} for index in range(110)]}
    large = pod("large")
    large["spec"]["containers"][0]["env"] = [{"name": "A", "value": "b"}] * 55_000  # 1.5 MB.

    assert slicewise.passing(large, names) == names
    reply = slicewise.call(
        "preempt", {"Pod": POD, "NodeNameToMetaVictims": dict.fromkeys(names[:5000], victims)}
    )
    assert len(reply["NodeNameToMetaVictims"]) == 5000
