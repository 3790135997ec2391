"""The chart's values for Prometheus."""

import pytest
import yaml

from harness import HarnessError, run_slicewise
from harness.control_plane import find_tool
from harness.helm import Helm

URL = "https://mimir.monitoring.svc/prometheus"
EVERYTHING = {"admission": {"enabled": True}, "rebalance": {"enabled": True}}


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    return Helm(find_tool("helm"), tmp_path_factory.mktemp("helm"))


def files_and_config(objects, name):
    """Where each single file that slicewise has mounted comes from, and its config's text."""
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    spec = named["Deployment", name]["spec"]["template"]["spec"]
    volumes = {each["name"]: each.get("secret") or each["configMap"] for each in spec["volumes"]}
    files = {}
    for mount in [*spec.get("initContainers", []), *spec["containers"]][0]["volumeMounts"]:
        volume = volumes[mount["name"]]
        for item in volume.get("items", []):
            source = volume.get("secretName") or volume["name"]
            files[f"{mount['mountPath']}/{item['path']}"] = source, item["key"]
    return files, named["ConfigMap", volumes["config"]["name"]]["data"]["slicewise.yaml"]


@pytest.mark.parametrize("ca", ["caConfigMap", "caSecret"])
def test_whatever_ranks_nodes_gets_the_url_and_its_files(helm, tmp_path, ca):
    values = {"url": URL, "tokenSecret": {"name": "reader"}, ca: {"name": "ours", "key": "pem"}}
    values["headers"] = {"X-Scope-OrgID": 12345678, "X-Note": 'a: "b"'}
    objects = helm.render(prometheus=values, config={"prometheus": {"window": "5m"}}, **EVERYTHING)

    for name in "slicewise", "slicewise-rebalance":
        files, text = files_and_config(objects, name)
        settings = yaml.safe_load(text)["prometheus"]
        assert (settings["url"], settings["window"]) == (URL, "5m")
        assert settings["headers"] == {"X-Scope-OrgID": "12345678", "X-Note": 'a: "b"'}
        assert files[settings["tokenFile"]] == ("reader", "token")
        assert files[settings["caFile"]] == ("ours", "pem")
    (tmp_path / "slicewise.yaml").write_text(text)
    assert run_slicewise("check-config", tmp_path / "slicewise.yaml").returncode == 0
    assert "prometheus" not in files_and_config(objects, "slicewise-admission")[1]


def test_the_service_accounts_token_needs_no_volume(helm):
    objects = helm.render(prometheus={"url": URL, "serviceAccountToken": True})

    files, text = files_and_config(objects, "slicewise")
    assert files == {} and "kubernetes.io/serviceaccount/token" in text


def test_a_release_from_before_these_values_renders_the_same(helm):
    assert helm.render(prometheus=None) == helm.render()


@pytest.mark.parametrize(
    "values, message",
    [
        ({"url": "service://monitoring/prometheus:9090"}, "url"),
        ({"url": "http://prometheus:9090", "serviceAccountToken": True}, "needs an https URL"),
        ({"url": URL, "serviceAccountToken": True, "tokenSecret": {"name": "a"}}, "only one of"),
        ({"caConfigMap": {"name": "a"}, "caSecret": {"name": "a"}}, "only one of"),
    ],
)
def test_values_that_cannot_work_are_refused(helm, values, message):
    with pytest.raises(HarnessError, match=message):
        helm.render(prometheus=values)
