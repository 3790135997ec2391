"""Operating the server: the command line, health, logs and shutdown."""

import http.client
import json
import re
import signal
import socket
from contextlib import closing
from datetime import datetime, timezone

import pytest

from demo.offline import SNAPSHOT
from harness import PATIENCE, Process, pod, run_slicewise, slicewise_binary

NODES = ["qcs05", "qcs06"]
TRAIN = pod("train", gpus=1, accept="whole")


def test_version():
    done = run_slicewise("--version")

    assert done.returncode == 0
    assert re.match(r"slicewise \d+\.\d+\.\d+", done.stdout)


@pytest.mark.parametrize(
    "command, words",
    [
        ([], ["serve", "check-config"]),
        (["serve"], ["--config", "--listen", "--kubeconfig", "--snapshot", "--log-level"]),
        (["check-config"], ["FILE"]),
    ],
)
def test_help_has_the_options_and_examples(command, words):
    done = run_slicewise(*command, "--help")

    assert done.returncode == 0
    assert "example" in done.stdout.lower()
    assert [word for word in words if word not in done.stdout] == []


@pytest.mark.parametrize(
    "arguments, culprit",
    [
        (["srve"], "srve"),
        (["check-config"], "expected the file"),
        (["serve", "--verbose"], "--verbose"),
        (["serve", "--config"], "--config"),
        (["serve", "--log-level", "loud"], "--log-level: expected"),
        (["serve", "--log-format", "xml"], "--log-format: expected"),
        (["serve", "--kubeconfig", "a", "--snapshot", "b"], "--snapshot"),
    ],
)
def test_a_usage_error_names_the_culprit(arguments, culprit):
    done = run_slicewise(*arguments)

    assert done.returncode == 2
    assert culprit in done.stderr


def test_with_no_cluster_to_be_found_it_says_how_to_name_one():
    done = run_slicewise("serve", "--listen", "127.0.0.1:0")

    assert done.returncode == 1
    assert "kubeconfig" in done.stderr.lower()


def test_a_port_in_use_is_an_error_that_names_it():
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        address = f"127.0.0.1:{occupant.getsockname()[1]}"
        done = run_slicewise("serve", "--snapshot", SNAPSHOT, "--listen", address)

    assert done.returncode == 1
    assert address in done.stderr and "in use" in done.stderr


def test_by_default_logs_are_text_and_tell_the_port_picked(tmp_path):
    command = [slicewise_binary(), "serve", "--snapshot", SNAPSHOT, "--listen", "127.0.0.1:0"]
    process = Process(command, tmp_path / "log")
    try:
        line = process.wait_until(
            lambda: re.search(r"^[^{].*listening.*127\.0\.0\.1:(\d+).*\n", process.output(), re.M),
            "line with the address",
        )
        with closing(http.client.HTTPConnection("127.0.0.1", int(line[1]))) as connection:
            connection.request("GET", "/healthz")
            assert connection.getresponse().status == 200
        process.signal(signal.SIGINT)
        assert process.wait() == 0
    finally:
        process.kill()


def decide(slicewise, pod):
    slicewise.filter(pod, NODES)
    slicewise.prioritize(pod, NODES)
    slicewise.call("preempt", {"Pod": pod, "NodeNameToMetaVictims": {}})


def test_at_debug_each_decision_is_one_json_line(serve_snapshot):
    slicewise = serve_snapshot()
    decide(slicewise, TRAIN)
    slicewise.stop()

    records = [json.loads(line) for line in slicewise.process.output().splitlines()]
    decisions = [record for record in records if record.get("pod") == "default/train"]
    assert [record["msg"] for record in decisions] == ["filter", "prioritize", "preempt"]
    assert {record["level"] for record in decisions} == {"debug"}
    assert slicewise.logs("listening")[0]["address"] == f"127.0.0.1:{slicewise.port}"
    for record in records:
        logged = datetime.fromisoformat(record["time"].replace("Z", "+00:00"))
        assert abs((datetime.now(timezone.utc) - logged).total_seconds()) < 3600


@pytest.mark.parametrize("level, shown", [("info", {"info"}), ("error", set())])
def test_the_log_level_hides_what_is_below_it(serve_snapshot, level, shown):
    slicewise = serve_snapshot(log_level=level)
    decide(slicewise, TRAIN)
    slicewise.stop()

    assert {record["level"] for record in slicewise.logs()} == shown


def test_a_pod_name_stays_text_in_the_log(serve_snapshot):
    slicewise = serve_snapshot()
    name = 'a"b\\c\n\x1b[31m%s-é'

    slicewise.filter(pod(name, gpus=1), NODES)

    assert slicewise.wait_for_log("filter")["pod"] == f"default/{name}"
    assert "\x1b" not in slicewise.process.output()


def is_ready(slicewise):
    with closing(http.client.HTTPConnection("127.0.0.1", slicewise.port, timeout=0.5)) as probe:
        try:
            probe.request("GET", "/readyz")
            return probe.getresponse().status == 200
        except OSError:
            return False


def test_sigterm_lets_a_request_in_flight_finish(serve_snapshot):
    slicewise = serve_snapshot()
    body = json.dumps({"Pod": TRAIN, "NodeNames": NODES}).encode()
    head = (
        "POST /filter HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", slicewise.port), PATIENCE) as client:
        client.sendall(head.encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")  # The server has the request in hand.

        slicewise.process.signal(signal.SIGTERM)
        slicewise.process.wait_until(lambda: not is_ready(slicewise), "start of the drain")
        client.sendall(body)

        response = http.client.HTTPResponse(client)
        response.begin()
        assert json.load(response)["NodeNames"] == ["qcs06"]
    slicewise.wait_stopped()


def test_an_idle_connection_does_not_hold_up_the_exit(serve_snapshot):
    slicewise = serve_snapshot()
    with closing(slicewise.connect()) as connection:
        connection.request("GET", "/healthz")
        connection.getresponse().read()

        slicewise.stop()

        assert connection.sock.recv(1) == b""
