"""The server's readings of a Prometheus that changes, fails, or asks for credentials."""

import itertools
import json
import signal
import time

import pytest

from common.dumps import save
from common.measured import (
    MEASURED,
    UNMEASURED,
    choice_of,
    running_pod,
    wait_for_reading,
    write_config,
)
from harness import Authority, free_port, pod, run_slicewise, time_sliced_node, whole_node
from harness.dcgm import Exporter, Gpu
from harness.gateway import Answer, Gateway, faithful
from harness.monitoring import Prometheus

NODES = ["full", "roomy"]
COUNTED, SEEN = NODES  # The choice without measurements, and with them.
CLUSTER = [
    *(time_sliced_node(name, 1, 4) for name in NODES),
    running_pod("server", "full"),
    *(running_pod(name, "roomy") for name in ("small-1", "small-2")),
]
GPUS = [Gpu("full", used=14848, pod="server"), Gpu("roomy", used=2048, pod="small-2")]
TOKEN, PASSWORD = "opensesame", "c2VjcmV0"  # Too short to be hidden for their looks alone.


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Exporter(GPUS) as exporter:
        with Prometheus(tmp_path_factory.mktemp("faults"), exporter.job()) as started:
            yield started


@pytest.fixture
def gateway(running, prometheus):
    return running(Gateway(prometheus))


@pytest.fixture
def start(serve, tmp_path):
    def start_it(url, objects=CLUSTER, **settings):
        config = write_config(tmp_path, url=url, **settings)
        return serve("--snapshot", save(tmp_path, objects), "--config", config)

    return start_it


@pytest.fixture
def credentials(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    return {"tokenFile": tmp_path / "token", "headers": {"X-Api-Key": f"Basic {PASSWORD}"}}


def choice(slicewise):
    return choice_of(slicewise, pod("new", 1), NODES)


def await_queries(slicewise, gateway, count):
    goal = len(gateway.queries) + count
    slicewise.process.wait_until(lambda: len(gateway.queries) >= goal, f"{count} more queries")


def trickle():
    for _ in range(600):
        time.sleep(0.05)
        yield b" "


def changed(query, **members):
    return Answer([json.dumps({**json.loads(query.true_reply), **members}).encode()])


def with_values(query, value):
    data = json.loads(query.true_reply)["data"]
    result = [{**sample, "value": [0, value]} for sample in data["result"]]
    return changed(query, data={**data, "result": result})


def huge(query):
    head, bracket, _ = query.true_reply.partition(b"[")
    samples = b'{"metric":{},"value":[0,"1"]},' * 1000
    return Answer(itertools.chain([head, bracket], itertools.repeat(samples, 1000)))


def cut_short(query):
    length = {"Content-Length": str(len(query.true_reply))}
    return Answer([query.true_reply[:-9]], headers=length)


def web_page(status):
    return lambda query: Answer([b"<html>Sign in</html>"], status, {"Content-Type": "text/html"})


def second_query_fails(query):
    refusal = b'{"status":"error","errorType":"execution","error":"too many samples"}'
    return faithful(query) if b"UUID" in query.true_reply else Answer([refusal], 422)


LACKS_BOTH = "lacks fresh dcgm-exporter series for 2 of 2 GPU nodes"
IS_SLOW = "may need a longer prometheus.timeout"
FAULTS = {
    "slow": (lambda query: Answer(trickle()), IS_SLOW),
    "huge": (huge, "larger than prometheus.replyBytes, which is 65536 bytes"),
    "cut short": (cut_short, "bytes"),
    "cut short without a length": (lambda query: Answer([query.true_reply[:-9]]), "not the result"),
    "empty": (lambda query: Answer([]), "not the result of a query"),
    "another API": (lambda query: Answer([b'{"result":[{"id":1}]}']), "is it a Prometheus API?"),
    "a login page": (web_page(200), "sent a web page: is it a Prometheus API?"),
    "a bad gateway": (web_page(502), "HTTP 502: an HTML page"),
    "a wrong path": (web_page(404), "give the URL that comes before /api/v1/query"),
    "a later query": (second_query_fails, "HTTP 422: too many samples"),
    "NaN": (lambda query: with_values(query, "NaN"), LACKS_BOTH),
    "infinity": (lambda query: with_values(query, "+Inf"), LACKS_BOTH),
    "a blank": (lambda query: with_values(query, "9223372036854775794"), LACKS_BOTH),
}


def from_the_next_reading(answer):
    """Only a reading's first query asks for UUIDs."""
    has_begun = False

    def answer_then(query):
        nonlocal has_begun
        has_begun |= b"UUID" in query.true_reply
        return answer(query) if has_begun else faithful(query)

    return answer_then


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_brings_back_counting_with_one_warning_until_it_ends(start, gateway, fault):
    answer, words = FAULTS[fault]
    slicewise = start(gateway.url, timeout="2s" if fault == "slow" else "30s", replyBytes="64Ki")
    slicewise.wait_for_log(MEASURED, nodes=2)
    assert choice(slicewise) == SEEN

    gateway.answer = from_the_next_reading(answer)
    slicewise.wait_for_log(UNMEASURED)
    await_queries(slicewise, gateway, {LACKS_BOTH: 6, IS_SLOW: 0}.get(words, 3))
    assert choice(slicewise) == COUNTED
    gateway.answer = faithful
    slicewise.wait_for_log(MEASURED, 2)
    assert choice(slicewise) == SEEN
    (warning,) = slicewise.logs(level="warn")
    assert words in warning["error"]


def test_a_partial_answer_is_used_and_warned_of(start, gateway):
    gateway.answer = lambda query: changed(query, warnings=["store eu-1 is down"])
    slicewise = start(gateway.url)
    assert "may be partial: store eu-1 is down" in slicewise.wait_for_log(UNMEASURED)["error"]
    assert choice(slicewise) == SEEN


def test_a_node_without_series_is_named_and_the_others_are_measured(start, prometheus):
    slicewise = start(prometheus.url, [*CLUSTER, whole_node("dark", 1)])
    assert "1 of 3 GPU nodes, namely dark" in slicewise.wait_for_log(UNMEASURED)["error"]
    assert choice(slicewise) == SEEN


def test_nodes_without_series_cost_exactly_what_they_do_without_prometheus(start, prometheus):
    dark = [f"dark-{index}" for index in range(4)]
    objects = [*CLUSTER, *(time_sliced_node(name, 2, 4) for name in dark)]
    objects += [running_pod(f"t{n}-{i}", dark[n]) for n in range(4) for i in range(2 * n)]

    def costs(url):
        slicewise = start(url, objects)
        if url:
            wait_for_reading(slicewise)
        for first in range(3):
            slicewise.prioritize(pod("new", 1, accept="time-sliced"), dark[first:])
        return [(each["reserved"], each["cost"]) for each in slicewise.logs("prioritize")]

    counted = costs("")
    assert [node for node, _ in counted] == dark[:3]
    assert costs(prometheus.url) == costs(f"http://127.0.0.1:{free_port()}") == counted


def test_a_reply_may_come_in_pieces(start, gateway):
    def indented(query):
        for line in json.dumps(json.loads(query.true_reply), indent=1).encode().splitlines():
            time.sleep(0.002)
            yield line

    gateway.answer = lambda query: Answer(indented(query))
    slicewise = start(gateway.url)
    slicewise.wait_for_log(MEASURED, nodes=2)
    assert choice(slicewise) == SEEN


def test_credentials_go_over_tls_and_the_token_may_rotate(
    start, running, prometheus, credentials, tmp_path
):
    authority = Authority(tmp_path)
    gateway = running(Gateway(prometheus, authority.server()))
    untrusting = start(gateway.url, **credentials)
    assert "certificate" in untrusting.wait_for_log(UNMEASURED)["error"]
    untrusting.stop()
    assert gateway.queries == []

    slicewise = start(f"{gateway.url}/prometheus/", caFile=authority.certificate, **credentials)
    slicewise.wait_for_log(MEASURED, nodes=2)
    first = gateway.queries[0]
    assert first.path == "/prometheus/api/v1/query"
    assert first.headers["Authorization"] == f"Bearer {TOKEN}"
    assert first.headers["X-Api-Key"] == f"Basic {PASSWORD}"

    (tmp_path / "next").write_text("rotated")
    (tmp_path / "next").replace(tmp_path / "token")
    await_queries(slicewise, gateway, 2)
    assert gateway.queries[-1].headers["Authorization"] == "Bearer rotated"


def echo(query):
    return f"{query.headers['Authorization']} and {query.headers['X-Api-Key']}"


ECHOES = {
    "text": lambda query: Answer([echo(query).encode()], 401, {"Content-Type": "text/plain"}),
    "json": lambda query: Answer([json.dumps({"error": echo(query)}).encode()], 403),
    "warning": lambda query: changed(query, warnings=[echo(query)]),
}


@pytest.mark.parametrize("form", ECHOES)
def test_credentials_that_a_reply_repeats_are_shown_nowhere(
    start, gateway, credentials, tmp_path, form
):
    gateway.answer = ECHOES[form]
    slicewise = start(gateway.url, **credentials)
    assert "Bearer ***" in slicewise.wait_for_log(UNMEASURED)["error"]
    shown = [slicewise.get(path).body.decode() for path in ("/api/status", "/metrics")]
    flags = "--snapshot", tmp_path / "dump.json", "--config", tmp_path / "slicewise.yaml"
    for command in "top", "status":
        done = run_slicewise(command, *flags)
        shown += [done.stdout, done.stderr]
    everything = "".join([*shown, slicewise.process.output()])
    assert TOKEN not in everything and PASSWORD not in everything


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(start, running, prometheus, gateway, credentials, status):
    elsewhere = running(Gateway(prometheus))
    gateway.answer = lambda query: Answer([], status, {"Location": elsewhere.url + query.path})
    slicewise = start(gateway.url, **credentials)
    assert "redirects are not followed" in slicewise.wait_for_log(UNMEASURED)["error"]
    assert elsewhere.queries == []


def test_the_configs_credentials_do_not_go_to_the_flags_url(
    serve, prometheus, gateway, credentials, tmp_path
):
    config = write_config(tmp_path, url=prometheus.url, **credentials)
    serve(
        "--snapshot", save(tmp_path, CLUSTER), "--config", config, "--prometheus", gateway.url
    ).wait_for_log(MEASURED)
    assert not {"Authorization", "X-Api-Key"} & set(gateway.queries[0].headers)


def test_a_label_with_quotes_is_only_a_value(start, prometheus):
    slicewise = start(prometheus.url, labels={"job": 'dcgm"} or {job="dcgm\\\n/é'})
    assert LACKS_BOTH in slicewise.wait_for_log(UNMEASURED)["error"]


def test_a_reload_takes_effect_without_waiting_for_the_interval(start, prometheus, tmp_path):
    slicewise = start("")

    def reload(expected, **settings):
        write_config(tmp_path, interval="1m", **settings)
        slicewise.process.signal(signal.SIGHUP)
        slicewise.process.wait_until(lambda: choice(slicewise) == expected, expected, timeout=20)

    assert choice(slicewise) == COUNTED
    reload(SEEN, url=prometheus.url)
    reload(COUNTED, url=prometheus.url, labels={"job": "another"})
    reload(SEEN, url=prometheus.url, labels={"job": "dcgm"})
    reload(COUNTED, url="")
    reload(SEEN, url=prometheus.url)


@pytest.mark.parametrize("how", ["hangs", "asks to wait"])
def test_webhooks_and_sigterm_do_not_wait_for_a_prometheus_that(start, gateway, how):
    def hang(query):
        gateway.stopping.wait(100)
        return faithful(query)

    gateway.answer = hang if how == "hangs" else lambda q: Answer([], 503, {"Retry-After": "50"})
    slicewise = start(gateway.url, timeout="2m")
    slicewise.process.wait_until(lambda: gateway.queries, "a query")
    time.sleep(0.2)
    began = time.monotonic()
    assert choice(slicewise) == COUNTED
    slicewise.stop()
    assert time.monotonic() - began < 10
    assert slicewise.logs(level="warn") == []
