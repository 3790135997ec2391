"""The webhooks' wire format, and requests that break it."""

import json
import socket
from contextlib import closing

import pytest

from harness import PATIENCE, pod, reference

NODES = ["qcs05", "qcs06"]
TRAIN = pod("train", gpus=1, accept="whole")
GOOD_REQUEST = json.dumps({"Pod": TRAIN, "NodeNames": NODES}).encode()


@pytest.fixture
def slicewise(serve_snapshot):
    """Whatever a test sends, the server must answer the next good request."""
    slicewise = serve_snapshot()
    yield slicewise
    assert slicewise.passing(TRAIN, NODES) == ["qcs06"]


def assert_refused(reply, status, cause):
    assert reply.status == status
    assert reply.headers.get_content_type() == "application/json"
    assert cause.lower() in reply.json()["Error"].lower()


def test_without_a_node_cache_the_passing_nodes_are_echoed_whole(slicewise):
    qcs05, qcs06 = reference.nodes()[1:3]
    qcs06["metadata"]["generation"] = 2**53 + 1  # Not exact as a double.
    nodes = {"metadata": {}, "items": [qcs05, qcs06]}

    reply = slicewise.call("filter", {"Pod": TRAIN, "Nodes": nodes, "NodeNames": None})

    assert reply["Nodes"]["items"] == [qcs06]
    assert reply["FailedAndUnresolvableNodes"]["qcs05"].startswith("slicewise: ")


def test_scores_are_integers_up_to_ten_with_one_favourite(slicewise):
    scores = slicewise.prioritize(pod("unmarked", gpus=1), NODES)

    assert all(type(score) is int for score in scores.values())
    assert 0 <= min(scores.values()) < max(scores.values()) <= 10


@pytest.mark.parametrize("verb", ["filter", "prioritize", "preempt"])
def test_a_malformed_body_gets_a_400_that_names_the_cause(slicewise, verb):
    for body, cause in [
        (b"", "JSON"),
        (b"pod=train", "JSON"),
        (GOOD_REQUEST[:-9], "JSON"),
        (GOOD_REQUEST + b"{}", "JSON"),
        (b"\xff\xfe\x00", "JSON"),
        (b"[" * 100_000, "JSON"),
        (b"[]", "object"),
        (b'{"NodeNames": ["qcs05"]}', "Pod"),
        (b'{"Pod": 7, "NodeNames": ["qcs05"]}', "Pod"),
    ]:
        assert_refused(slicewise.request("POST", f"/{verb}", body), 400, cause)


@pytest.mark.parametrize(
    "verb, arguments, cause",
    [
        ("filter", {}, "NodeNames"),
        ("filter", {"NodeNames": "qcs05"}, "NodeNames"),
        ("filter", {"NodeNames": ["qcs05", 6]}, "NodeNames"),
        ("filter", {"Nodes": {"items": [{}]}}, "Nodes"),
        ("prioritize", {"NodeNames": [None]}, "NodeNames"),
        ("preempt", {"NodeNameToMetaVictims": []}, "Victims"),
        ("preempt", {"NodeNameToMetaVictims": {"qcs05": {"Pods": [{"UID": 1}]}}}, "UID"),
    ],
)
def test_malformed_nodes_get_a_400_that_names_the_field(slicewise, verb, arguments, cause):
    body = json.dumps({"Pod": TRAIN, **arguments}).encode()

    assert_refused(slicewise.request("POST", f"/{verb}", body), 400, cause)


def test_a_wrong_path_method_or_media_type_is_named(slicewise):
    assert_refused(slicewise.request("POST", "/bind", GOOD_REQUEST), 404, "path")
    assert_refused(slicewise.get("/filter"), 405, "POST")
    assert slicewise.get("/filter").headers["Allow"] == "POST"
    reply = slicewise.request("POST", "/filter", GOOD_REQUEST, media="text/plain")
    assert_refused(reply, 415, "application/json")


def test_a_media_type_may_carry_a_charset(slicewise):
    media = "application/json; charset=utf-8"

    assert slicewise.request("POST", "/filter", GOOD_REQUEST, media).status == 200


def test_an_oversized_body_is_refused_before_it_is_sent(slicewise):
    with closing(slicewise.connect()) as connection:
        headers = {"Content-Type": "application/json", "Content-Length": str(2**40)}
        connection.request("POST", "/filter", headers=headers)
        response = connection.getresponse()

        assert response.status == 413
        assert json.load(response)["Error"]


def test_a_stalled_client_holds_up_nobody(slicewise):
    with socket.create_connection(("127.0.0.1", slicewise.port), PATIENCE) as stalled:
        stalled.sendall(
            b"POST /filter HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            b'Content-Length: 1000\r\n\r\n{"Pod":'
        )

        assert slicewise.passing(TRAIN, NODES) == ["qcs06"]


def test_a_connection_is_kept_alive_across_a_bad_request(slicewise):
    with closing(slicewise.connect()) as connection:
        for body, status in [(GOOD_REQUEST, 200), (b"{", 400), (GOOD_REQUEST, 200)]:
            connection.request("POST", "/filter", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            response.read()

            assert (response.status, response.will_close) == (status, False)
