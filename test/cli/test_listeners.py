"""Which routes are served where, and to whom, without TLS."""

import json
import signal
import socket
from contextlib import closing

import pytest

from demo.offline import SNAPSHOT
from harness import free_port, pod, run_slicewise
from harness.monitoring import http_get, scrape
from harness.users import NOBODY, connect_as_another_user, status_as_another_user


def serve_on_taken_port(host, *arguments, flag="--listen"):
    """The port is in use on loopback, so that nothing listens even if the address is allowed."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"{host}:{taken.getsockname()[1]}"
        done = run_slicewise("serve", "--snapshot", SNAPSHOT, flag, address, *arguments)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize("host", ["0.0.0.0", "", "[::]", "0"])
def test_plain_webhooks_stay_on_loopback(host):
    error = serve_on_taken_port(host)

    assert "not a loopback address" in error
    assert "--insecure-listen" in error


def test_the_explicit_flag_gets_as_far_as_binding():
    assert "already in use" in serve_on_taken_port("0.0.0.0", "--insecure-listen")


def test_the_metrics_listener_may_have_any_address():
    error = serve_on_taken_port("0.0.0.0", "--listen", "127.0.0.1:0", flag="--metrics-listen")

    assert "already in use" in error


def test_the_metrics_listener_serves_only_health_and_metrics(serve_snapshot):
    port = free_port()
    slicewise = serve_snapshot("--metrics-listen", f"127.0.0.1:{port}")
    slicewise.wait_for_log("listening", listener="metrics")

    for path in "/healthz", "/readyz", "/metrics":
        assert http_get(port, path).status == 200
    for path in "/", "/filter", "/prioritize", "/preempt", "/mutate":
        assert http_get(port, path).status == 404
    assert http_get(slicewise.port, "/filter").status == 405


def test_only_a_loopback_name_in_host_is_served(serve_snapshot):
    port = serve_snapshot().port

    for host in "localhost", f"LOCALHOST:{port}", "127.0.0.1:8080", f"[::1]:{port}":
        assert http_get(port, "/metrics", host).status == 200, host
    for host in "site.example", f"localhost.example:{port}", "127.0.0.1.example", "[", "x" * 999:
        reply = http_get(port, "/metrics", host)
        assert (reply.status, list(reply.json())) == (403, ["Error"]), host


@pytest.mark.parametrize(
    "media", ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"]
)
def test_what_a_web_page_may_post_unasked_is_refused(serve_snapshot, media):
    slicewise = serve_snapshot()

    assert slicewise.request("POST", "/filter", b"{}", media).status == 415
    assert scrape(slicewise)['request_errors_total{verb="filter"}'] == 1


def test_a_web_page_is_granted_nothing_when_it_asks(serve_snapshot):
    with closing(serve_snapshot().connect()) as connection:
        asking = {"Origin": "http://site.example", "Access-Control-Request-Method": "POST"}
        connection.request("OPTIONS", "/filter", headers=asking)
        response = connection.getresponse()

    assert response.status == 405
    assert "Access-Control-Allow-Origin" not in response.headers


def test_a_probe_takes_no_body(serve_snapshot):
    assert serve_snapshot().request("GET", "/healthz", b"x").status == 400


@pytest.mark.parametrize("allowed, status", [(0, 403), (NOBODY, 200)])
def test_only_the_allowed_users_and_our_own_are_served(serve_snapshot, allowed, status):
    slicewise = serve_snapshot("--allowed-user", "12345", "--allowed-user", str(allowed))

    assert slicewise.get("/api/status").status == 200
    assert status_as_another_user(slicewise.port, "GET /api/status") == status


def test_a_client_that_has_hung_up_is_not_taken_for_root(serve_snapshot):
    slicewise = serve_snapshot("--allowed-user", "0")
    body = json.dumps({"Pod": pod("made-up", 1), "NodeNames": ["qcs05"]})
    head = f"POST /filter HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"

    slicewise.process.signal(signal.SIGSTOP)
    with connect_as_another_user(slicewise.port) as client:
        client.sendall(f"{head}Content-Type: application/json\r\n\r\n{body}".encode())
    slicewise.process.signal(signal.SIGCONT)

    assert "cannot tell which user" in str(slicewise.wait_for_log("request refused"))
    assert scrape(slicewise)["pods_in_flight"] == 0


@pytest.mark.parametrize(
    "flags, cause",
    [(["root"], "expected a number"), (["0", "--insecure-listen"], "plain HTTP on loopback")],
)
def test_a_bad_allowed_user_is_a_usage_error(flags, cause):
    done = run_slicewise("serve", "--snapshot", SNAPSHOT, "--allowed-user", *flags)

    assert done.returncode == 2 and cause in done.stderr
