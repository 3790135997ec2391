"""What `doctor` says of Prometheus, and of the cards that it shows."""

import pytest

from common.diagnosis import Diagnosis
from common.dumps import save
from common.measured import running_pod
from harness import run_slicewise, whole_node
from harness.dcgm import HOUR, MINUTE, Gpu, history
from harness.monitoring import Prometheus


def service(name, port, target=None, **spec):
    ports = [{"port": port, "targetPort": target or "web"}]
    metadata = {"name": name, "namespace": "mon"}
    return {"kind": "Service", "metadata": metadata, "spec": {"ports": ports, **spec}}


COMPANIONS = [
    service("kube-prometheus-stack-alertmanager", 9093),
    service("kube-prometheus-stack-operator", 443, 9090),
    service("prometheus-node-exporter", 9090),
    service("rabbitmq-prometheus", 15692),
    service("mimir-store-gateway", 80),
]


@pytest.mark.parametrize(
    "services, name, rest",
    [
        ([service("prometheus-operated", 9090, clusterIP="None")], "prometheus-operated", "9090"),
        (
            [service("prometheus-operated", 9090, clusterIP="None"), service("x-prometheus", 9090)],
            "x-prometheus",
            "9090",
        ),
        ([service("my-prometheus-server", 80, 9090)], "my-prometheus-server", "80"),
        ([service("thanos-query", 10902)], "thanos-query", "10902"),
        ([service("vmsingle-main", 8429)], "vmsingle-main", "8429"),
        ([service("vmselect-main", 8481)], "vmselect-main", "8481/select/0/prometheus"),
        ([service("mimir-gateway", 80)], "mimir-gateway", "80/prometheus"),
        ([service("thanos-querier", 9091)], "https:thanos-querier", "9091"),
    ],
)
def test_a_likely_service_is_given_in_both_forms(tmp_path, services, name, rest):
    snapshot = save(tmp_path, [whole_node("a", 1), *COMPANIONS, *services])

    check = Diagnosis("--snapshot", snapshot).checks["measurements"]
    scheme, _, host = name.rpartition(":")
    assert check["result"] == "skipped"
    assert f"prometheus.url: {scheme or 'http'}://{host}.mon.svc:{rest} " in check["toCheck"]
    assert f"--prometheus service://mon/{name}:{rest}" in check["toCheck"]


def test_what_only_comes_with_prometheus_is_not_taken_for_it(tmp_path):
    diagnosis = Diagnosis("--snapshot", save(tmp_path, [whole_node("a", 1), *COMPANIONS]))
    assert "no Service that looks like one" in diagnosis.checks["measurements"]["summary"]


def gpus_at(age):
    return [
        Gpu("well", used=9000, pod="train", xid=13 if age < 5 * MINUTE else 0),
        Gpu("taken", 0),
        Gpu("taken", 1, used=8192),
        *(Gpu("untraced", index, used=4096) for index in range(2)),
        Gpu("faulty", xid=79 if age < 5 * MINUTE else 0),
        *([Gpu("stale")] if age > 20 * MINUTE else []),
    ]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("doctor"), history=history(gpus_at, HOUR)) as started:
        yield started


@pytest.fixture
def examine(tmp_path, prometheus):
    def run(*objects, url=prometheus.url):
        return Diagnosis("--snapshot", save(tmp_path, objects), "--prometheus", url)

    return run


WELL = whole_node("well", 1), running_pod("train", "well")


def test_a_failure_or_a_stale_node_is_a_warning(examine, prometheus):
    stale = examine(*WELL, whole_node("stale", 1))
    failed = examine(*WELL, url=f"{prometheus.url}/no-such-prefix")

    assert "measurements" in examine(*WELL).named("passed")
    assert stale.codes("measurements") == {"measurements_missing"}
    assert "namely stale" in stale.checks["measurements"]["findings"][0]["message"]
    assert (failed.codes("measurements"), failed.status) == ({"prometheus_failed"}, 0)


def test_taken_and_faulty_cards_are_named(examine):
    nodes = whole_node("taken", 2), whole_node("untraced", 2), whole_node("faulty", 1)

    found = examine(*WELL, *nodes, running_pod("unlabelled", "untraced")).subjects("measurements")

    sure, unsure = sorted(found["memory_taken"])
    assert sure == "taken card 1 (8Gi)"
    assert unsure.startswith("untraced card") and "number is uncertain" in unsure
    assert found["hardware_fault"] == ["faulty card 0 (Xid 79)"]


def test_without_pods_no_card_is_called_taken(examine):
    assert "measurements" in examine(whole_node("well", 1)).named("skipped")


def test_an_installed_config_lends_no_address_and_no_file(tmp_path, prometheus, examine):
    text = f"apiVersion: slicewise/v1\nprometheus: {{url: '{prometheus.url}', tokenFile: /absent}}"
    metadata = {"name": "slicewise", "namespace": "slicewise"}
    metadata["labels"] = {"app.kubernetes.io/name": "slicewise"}
    installed = {"kind": "ConfigMap", "metadata": metadata, "data": {"slicewise.yaml": text}}

    alone = Diagnosis("--snapshot", save(tmp_path, [*WELL, installed]))

    assert "not tried from here" in alone.checks["measurements"]["summary"]
    assert "measurements" in examine(*WELL, installed).named("passed")


def test_a_bad_url_is_a_usage_error(tmp_path):
    done = run_slicewise("doctor", "--snapshot", save(tmp_path, WELL), "--prometheus", "localhost")
    assert done.returncode == 2 and "--prometheus: expected a URL" in done.stderr
