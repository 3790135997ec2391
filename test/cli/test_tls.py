"""Mutual TLS on the webhooks' listener."""

import http.client
import socket
import ssl
import time
from contextlib import closing

import pytest

from common.tls import SCHEDULER, TRAIN, ask
from demo.offline import SNAPSHOT
from harness import Authority, Slicewise, run_slicewise, wait_until
from harness.monitoring import scrape, wait_for_metric

HOUR = 3600


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_bad_certificates_are_denied_and_the_log_says_why(serve_tls, authority, tmp_path, version):
    slicewise = serve_tls()
    now = time.time()
    cases = [
        (None, "no certificate"),
        (authority.client_between(SCHEDULER, now - 2 * HOUR, now - HOUR), "has expired"),
        (authority.client_between(SCHEDULER, now + HOUR, now + 2 * HOUR), "not valid yet"),
        (Authority(tmp_path, "foreign").client(SCHEDULER), "not from a CA"),
        (Authority(tmp_path).client(SCHEDULER), "not from a CA"),  # A CA of the same name.
        (authority.server(), "not for client authentication"),
    ]
    socket.create_connection(("127.0.0.1", slicewise.port)).close()  # A port check is no denial.
    for count, (pair, reason) in enumerate(cases, 1):
        assert slicewise.status_as(pair, version) is None, reason
        assert reason in slicewise.wait_for_log("client denied", count)["reason"]

    assert slicewise.status_as(slicewise.client, version) == 200
    assert scrape(slicewise)["tls_denied_clients_total"] == len(cases)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_old_tls_and_plain_http_are_refused(serve_tls):
    slicewise = serve_tls()

    assert slicewise.status_as(slicewise.client, ssl.TLSVersion.TLSv1_1) is None
    with closing(Slicewise.connect(slicewise)) as plain:
        with pytest.raises((ConnectionError, http.client.HTTPException)):
            ask(plain)


def test_only_allowed_subjects_are_served(serve_tls, authority):
    slicewise = serve_tls(
        "--tls-allowed-subject", SCHEDULER, "--tls-allowed-subject", "O=ops,CN=viewer"
    )

    for subject, status in [
        (SCHEDULER, 200),
        (f"{SCHEDULER}/O=any", 200),
        ("viewer/O=ops", 200),
        ("viewer", 403),
        (f"{SCHEDULER}-2", 403),
        (f"{SCHEDULER}/CN=other", 403),
        ("O=ops,CN=viewer", 403),
    ]:
        assert slicewise.status_as(authority.client(subject)) == status, subject
    assert slicewise.logs("client denied")[0]["reason"].startswith("CN=viewer is not")


def test_a_connection_does_not_outlive_its_certificate(serve_tls, authority):
    slicewise = serve_tls()
    brief = authority.client_between(SCHEDULER, time.time() - HOUR, time.time() + 8)

    with closing(slicewise.connect_as(brief)) as connection:
        assert ask(connection).status == 200
        wait_until(lambda: ask(connection).status == 403, "the certificate to expire")


def test_certificates_and_the_ca_rotate_without_a_restart(serve_tls, tmp_path):
    slicewise = serve_tls()
    old_client = slicewise.client

    with closing(slicewise.connect()) as old_connection:
        assert not ask(old_connection).will_close
        slicewise.install(Authority(tmp_path, "next"))
        wait_until(lambda: slicewise.status_as(slicewise.client) == 200, "the new certificates")
        assert ask(old_connection).will_close

    assert slicewise.status_as(old_client) is None
    expiry = scrape(slicewise)['tls_certificate_expiry_timestamp_seconds{listener="main"}']
    assert expiry == pytest.approx(time.time() + 7 * 24 * HOUR, abs=HOUR)


def test_a_key_that_does_not_match_leaves_the_old_pair_in_use(serve_tls, authority):
    slicewise = serve_tls()
    stray_key = authority.server().key
    key_line = stray_key.read_text().splitlines()[1]

    stray_key.replace(slicewise.files["key"])

    assert "key.pem" in slicewise.wait_for_log("certificates rejected")["error"]
    wait_for_metric(slicewise, 'tls_reloads_total{result="failure"}', 1)
    assert slicewise.passing(TRAIN, ["qcs05", "qcs06"]) == ["qcs06"]
    assert key_line not in slicewise.process.output()


def test_an_expired_certificate_does_not_replace_a_good_one(serve_tls, authority):
    slicewise = serve_tls()
    expired = authority.client_between("server", time.time() - 2 * HOUR, time.time() - HOUR)

    expired.key.replace(slicewise.files["key"])
    expired.certificate.replace(slicewise.files["cert"])

    def errors():
        return " ".join(line["error"] for line in slicewise.logs("certificates rejected"))

    wait_until(lambda: "cert.pem: the certificate has expired" in errors(), "the rejection")
    assert slicewise.status_as(slicewise.client) == 200


def test_bad_flags_and_files_stop_the_start(authority, tmp_path):
    server = authority.server()
    good = {"cert": server.certificate, "key": server.key, "client-ca": authority.certificate}

    for changes, more, status, cause in [
        ({"client-ca": None}, [], 2, "needs all of"),
        (dict.fromkeys(good), ["--tls-allowed-subject=a"], 2, "needs all of"),
        ({}, ["--insecure-listen"], 2, "cannot be used with"),
        ({"cert": server.key}, [], 1, "tls.key: expected a PEM certificate"),
        ({"key": server.certificate}, [], 1, "expected the unencrypted PEM key"),
        ({"client-ca": server.key}, [], 1, "tls.key: expected PEM certificates"),
        ({"key": tmp_path / "absent"}, [], 1, "absent: No such file"),
    ]:
        flags = [f"--tls-{name}-file={path}" for name, path in (good | changes).items() if path]
        done = run_slicewise("serve", "--snapshot", SNAPSHOT, "--listen=127.0.0.1:0", *flags, *more)
        assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
        assert server.key.read_text().splitlines()[1] not in done.stderr
