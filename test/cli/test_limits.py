"""Past each limit comes a quick refusal that names it, under a cap on memory and processor time."""

import json
import resource
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from demo.offline import SNAPSHOT
from harness import PATIENCE, ROOT, clean_environment, pod, wait_until
from harness.monitoring import scrape, wait_for_metric

MIB = 2**20
MEMORY_CAP = 768 * MIB  # Of writable mappings, with 8 MiB of stack for each connection.
PROCESSOR_CAP = 20  # Seconds.
PLAIN = ROOT / "build/slicewise"

NODES = ["qcs05", "qcs06"]
TRAIN = pod("train", gpus=1, accept="whole")
HEADERS = b"POST /filter HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"


@pytest.fixture(scope="module", autouse=True)
def plain_build():
    """AddressSanitizer cannot run under a cap on memory."""
    make = ["make", "-s", "-C", ROOT, "BUILD=build", "optimized"]
    subprocess.run(["flock", ROOT, *make], check=True)


@pytest.fixture
def capped(serve, tmp_path, monkeypatch):
    """Start the server with these settings. At the end it must still answer."""
    monkeypatch.setenv("SLICEWISE", str(PLAIN))
    started = []

    def start(settings=""):
        config = tmp_path / "config.yaml"
        config.write_text(f"apiVersion: slicewise/v1\n{settings}\n")
        started.append(slicewise := serve("--snapshot", SNAPSHOT, "--config", config))
        resource.prlimit(slicewise.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.prlimit(slicewise.process.pid, resource.RLIMIT_CPU, (PROCESSOR_CAP, PROCESSOR_CAP))
        return slicewise

    yield start
    for slicewise in started:
        assert slicewise.passing(TRAIN, NODES) == ["qcs06"]


def connect(slicewise):
    return socket.create_connection(("127.0.0.1", slicewise.port), PATIENCE)


def call_with(padding):
    """A good call whose pod has one more member."""
    text = json.dumps({"NodeNames": NODES, "Pod": TRAIN}).encode()
    return text[:-2] + b', "padding": ' + padding + b"}}"


def post_in_chunks(slicewise, mebibytes):
    with closing(slicewise.connect()) as connection:
        chunks = (b" " * MIB for _ in range(mebibytes))
        connection.request("POST", "/filter", chunks, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, json.load(response)["Error"]


def test_the_defaults_take_5000_whole_nodes(capped):
    images = [{"names": ["x" * 200], "sizeBytes": 1}] * 50  # As many as a kubelet reports.
    nodes = [{"metadata": {"name": f"n{i}"}, "status": {"images": images}} for i in range(5000)]

    reply = capped().call("filter", {"Pod": pod("plain"), "Nodes": {"items": nodes}})

    assert len(reply["Nodes"]["items"]) == 5000


def test_a_body_of_no_declared_length_is_not_kept_past_the_limit(capped):
    slicewise = capped("limits: {requestBytes: 1Mi}")

    status, cause = post_in_chunks(slicewise, MEMORY_CAP // MIB + 1)

    assert status == 413 and "limits.requestBytes" in cause


def test_bodies_share_one_limit_that_spares_small_ones(capped):
    slicewise = capped("limits: {totalRequestBytes: 16Mi}")
    with connect(slicewise) as holder:
        holder.sendall(HEADERS + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % (17 * MIB))
        assert b" 100 " in holder.recv(1000)

        with connect(slicewise) as second:
            second.sendall(HEADERS + b"Content-Length: %d\r\n\r\n" % (2 * MIB))
            assert b"limits.totalRequestBytes" in second.makefile("rb").read()
        assert "limits.totalRequestBytes" in post_in_chunks(slicewise, 2)[1]
        assert slicewise.passing(TRAIN, NODES) == ["qcs06"]

    wait_until(lambda: post_in_chunks(slicewise, 17)[0] == 400, "the room to be given back")


def test_many_bodies_that_swell_when_parsed_fit_under_the_cap(capped):
    slicewise = capped()
    body = call_with(b"[" + b"0," * 500_000 + b"0]")  # 1 MB of text, 32 MB of tree.

    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda _: slicewise.request("POST", "/filter", body), range(32))

    assert {reply.status for reply in replies} == {200}
    reply = slicewise.request("POST", "/filter", call_with(b"[" + b"0," * 16 * MIB + b"0]"))
    assert reply.status == 400 and "more memory than" in reply.json()["Error"]


@pytest.mark.parametrize("settings, depth", [("", 1000), ("limits: {nesting: 40}", 40)])
def test_nesting(capped, settings, depth):
    slicewise = capped(settings)

    def post(levels):
        nest = b"[" * levels + b'"\\"[[["' + b"]" * levels
        return slicewise.request("POST", "/filter", call_with(nest))

    assert post(depth - 1).status == 200
    for levels in (depth, 1_000_000):
        assert f"limits.nesting ({depth})" in post(levels).json()["Error"]


def test_nesting_does_not_count_a_part_that_is_never_read(capped):
    marked = {**TRAIN, "metadata": {**TRAIN["metadata"], "managedFields": "NEST"}}
    text = json.dumps({"NodeNames": NODES, "Pod": marked})
    body = text.replace('"NEST"', "[" * 1_000_000 + "]" * 1_000_000).encode()

    reply = capped("limits: {nesting: 40}").request("POST", "/filter", body)

    assert reply.json()["NodeNames"] == ["qcs06"]


def test_connections(capped):
    slicewise = capped("limits: {connections: 4}")
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(connect(slicewise))
        reply = slicewise.get("/healthz")

        assert reply.status == 503 and "limits.connections (4)" in reply.json()["Error"]
    wait_until(lambda: all(slicewise.get("/healthz").status == 200 for _ in range(8)), "room")


@pytest.mark.parametrize(
    "start", [b"X-Slow: ", b"Content-Length: 9999\r\n\r\n"], ids=["headers", "body"]
)
def test_a_trickle_is_cut_off_and_an_idle_connection_is_not(capped, start):
    slicewise = capped("timeouts: {request: 1s}")
    with closing(slicewise.connect()) as idle, connect(slicewise) as slow:
        idle.request("GET", "/healthz")
        idle.getresponse().read()
        slow.sendall(HEADERS + start)

        with pytest.raises(ConnectionError):
            for _ in range(int(PATIENCE * 10)):
                slow.sendall(b"x")
                time.sleep(0.1)

        slicewise.wait_for_log("closed connections that took longer than timeouts.request")
        idle.request("GET", "/healthz")
        assert idle.getresponse().status == 200


def test_refusals_cannot_flood_the_log(capped):
    slicewise = capped()
    for _ in range(50):
        assert slicewise.request("POST", "/filter", b"{").status == 400

    assert len(slicewise.logs("request refused", level="warn")) == 10


def test_a_flood_of_pods_is_forgotten_and_adds_no_series(capped):
    slicewise = capped("limits: {reservations: 50, shapes: 50}")
    slicewise.filter(TRAIN, NODES)
    series = set(scrape(slicewise))

    for index in range(300):
        name = f"flood-{index}"
        odd = pod(name, 1 + index, namespace=name, labels={name: name}, workload=name)
        slicewise.filter(odd, [name, *NODES])

    assert set(wait_for_metric(slicewise, "pods_in_flight", 50)) == series


@pytest.mark.parametrize(
    "arguments, settings, cause",
    [
        (["status", "--snapshot", "-"], "limits: {snapshotBytes: 1Mi}", "1048576 bytes"),
        (["status", "--snapshot", SNAPSHOT], "#" * MIB, "1048576 bytes"),
    ],
    ids=["snapshot", "config"],
)
def test_a_file_past_its_limit_is_not_read_to_the_end(tmp_path, arguments, settings, cause):
    config = tmp_path / "config.yaml"
    config.write_text(f"apiVersion: slicewise/v1\n{settings}\n")
    caps = ["prlimit", f"--data={64 * MIB}", f"--cpu={PROCESSOR_CAP}"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    command = [*caps, PLAIN, *arguments, "--config", config]

    with subprocess.Popen(command, env=clean_environment(tmp_path), **pipes) as process:
        with suppress(BrokenPipeError):
            for _ in range(128):
                process.stdin.write(b" " * MIB)
        _, errors = process.communicate(timeout=PATIENCE)

    assert process.returncode == 1 and cause in errors.decode()
