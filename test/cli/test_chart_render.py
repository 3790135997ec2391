"""What the chart renders, and the files that must agree with it."""


import pytest
import yaml

from harness import ROOT, HarnessError, run_slicewise
from harness.control_plane import find_tool
from harness.helm import CHART, Helm, documents


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    return Helm(find_tool("helm"), tmp_path_factory.mktemp("helm"))


def only(objects, kind):
    (found,) = [item for item in objects if item["kind"] == kind]
    return found


def pod_template(objects):
    return only(objects, "Deployment")["spec"]["template"]


def mounted(objects, name):
    (text,) = [item["data"][name] for item in objects if name in item.get("data", {})]
    return yaml.safe_load(text)


def test_helm_finds_no_fault(helm):
    for values in "admission.enabled=false", "admission.enabled=true":
        printed = helm.run("lint", "--strict", "--kube-version=1.34.3", "--set", values, CHART)
        assert "0 chart(s) failed" in printed


def test_the_scheduler_config_is_the_recommended_one(helm):
    expected = yaml.safe_load((ROOT / "config/kube-scheduler.yaml").read_text())
    del expected["clientConnection"]["kubeconfig"]
    del expected["extenders"][1], expected["extenders"][0]["managedResources"]
    expected["profiles"][0]["schedulerName"] = "slicewise"
    expected["leaderElection"] = {
        "leaderElect": True,
        "resourceName": "slicewise",
        "resourceNamespace": "slicewise",
    }

    actual = {"clientConnection": {}, **mounted(helm.render(), "kube-scheduler.yaml")}

    assert actual == expected, "run `make manifests`, and compare values.yaml"


@pytest.mark.parametrize(
    "values, flags",
    [
        ({}, []),
        ({"strict": False}, ["--fail-open"]),
        ({"config": {"observeOnly": True}}, ["--fail-open"]),
    ],
)
def test_the_extenders_are_those_that_the_program_recommends(helm, values, flags):
    printed = run_slicewise("scheduler-config", "--scheduler-name=slicewise", *flags)

    actual = mounted(helm.render(**values), "kube-scheduler.yaml")["extenders"]

    assert actual == yaml.safe_load(printed.stdout)["extenders"], "run `make manifests`"


def test_values_reach_the_scheduler_config(helm):
    objects = helm.render(schedulerName="gpu", percentageOfNodesToScore=20, extenderTimeout="7s")

    config = mounted(objects, "kube-scheduler.yaml")
    assert config["profiles"][0]["schedulerName"] == "gpu"
    assert config["leaderElection"]["resourceName"] == "gpu"
    assert only(objects, "Role")["rules"][0]["resourceNames"] == ["gpu"]
    assert config["percentageOfNodesToScore"] == 20
    assert config["extenders"][0]["httpTimeout"] == "7s"


def test_the_plain_manifests_are_the_chart_at_its_defaults(helm):
    plain = documents((ROOT / "deploy/kustomize/slicewise.yaml").read_text())

    assert plain == helm.render(), "run `make manifests`"


def test_every_manifest_names_this_version(helm):
    version = run_slicewise("--version").stdout.split()[-1]
    daemon_set = yaml.safe_load((ROOT / "deploy/kubeadm/daemonset.yaml").read_text())

    assert pod_template(helm.render())["spec"]["initContainers"][0]["image"].endswith(f":{version}")
    assert daemon_set["spec"]["template"]["spec"]["containers"][0]["image"].endswith(f":{version}")


@pytest.mark.parametrize("suffix", ["", "-eks-2d5f260", "-gke.1183000", "+k3s1"])
def test_the_tag_of_kube_scheduler_is_the_version_of_the_cluster(helm, suffix):
    (container,) = pod_template(helm.render(f"v1.31.4{suffix}"))["spec"]["containers"]

    assert container["image"] == "registry.k8s.io/kube-scheduler:v1.31.4"


def test_images_can_be_pinned(helm):
    digest = f"sha256:{'a' * 64}"
    objects = helm.render(image={"digest": digest}, kubeScheduler={"image": {"tag": "v1.33.0"}})

    spec = pod_template(objects)["spec"]
    assert spec["initContainers"][0]["image"] == f"slicewise@{digest}"
    assert spec["containers"][0]["image"].endswith(":v1.33.0")


def test_a_cluster_without_sidecars_is_refused(helm):
    with pytest.raises(HarnessError, match="requires kubeVersion"):
        helm.render("1.28.9")


@pytest.mark.parametrize(
    "key, value",
    [
        ("replicas", 3),
        ("strict", "yes"),
        ("percentageOfNodesToScore", 101),
        ("schedulerName", "default-scheduler"),
        ("schedulerName", "kube-scheduler"),  # The name of the default scheduler's lease.
        ("extraGpuResources", ["gpu"]),
        ("admission", {"timeoutSeconds": 31}),
        ("admission", {"failurePolicy": "Fail"}),
    ],
)
def test_a_bad_value_is_named(helm, key, value):
    with pytest.raises(HarnessError, match=f"(?s)schema.*{key}"):
        helm.render(**{key: value})


def test_the_released_list_of_resources_is_still_taken(helm):
    assert helm.render(extraGpuResources=["example.com/gpu"]) == helm.render()


@pytest.mark.parametrize(
    "values, port",
    [
        ({}, 10289),
        ({"replicaCount": 1}, "scheduler"),
        ({"strict": False}, "scheduler"),
        ({"config": {"observeOnly": True}}, "scheduler"),
    ],
)
def test_kube_scheduler_stops_with_slicewise_only_where_that_helps(helm, values, port):
    (container,) = pod_template(helm.render(**values))["spec"]["containers"]

    assert container["livenessProbe"]["httpGet"]["port"] == port


@pytest.mark.parametrize(
    "values, restarts",
    [
        ({"config": {"weights": {"pressure": 2}, "timeouts": {"settle": "500ms"}}}, False),
        ({"config": {"devicePlugin": {"namespace": "nvidia"}}}, True),
        ({"percentageOfNodesToScore": 20}, True),
        ({"strict": False}, True),
        ({"config": {"observeOnly": True}}, True),
    ],
)
def test_pods_are_replaced_only_for_settings_that_do_not_reload(helm, values, restarts):
    assert (pod_template(helm.render(**values)) != pod_template(helm.render())) == restarts


@pytest.mark.parametrize("version, builtin", [("v1.34.9-eks-1", False), ("v1.35.0-gke.1", True)])
def test_a_newer_cluster_lends_its_own_scheduler_roles(helm, version, builtin):
    roles = {item["roleRef"]["name"] for item in helm.render(version) if "roleRef" in item}

    assert ({"system:kube-scheduler", "system:volume-scheduler"} <= roles) == builtin
    assert ("slicewise:slicewise:scheduler" in roles) != builtin


@pytest.mark.parametrize(
    "plugin, expected",
    [
        ({"configMap": "sharing"}, [["sharing"]]),
        ({"configMap": ""}, []),
        (None, [["device-plugin-configs"]]),
    ],
)
def test_the_right_to_read_a_config_map_follows_the_config(helm, plugin, expected):
    objects = helm.render(config={"devicePlugin": plugin})

    granted = [rule for item in objects for rule in item.get("rules", [])]
    rules = [rule for rule in granted if "configmaps" in rule["resources"]]
    assert [rule["resourceNames"] for rule in rules] == expected


def test_the_pod_monitor_finds_the_metrics_port(helm):
    objects = helm.render(podMonitor={"enabled": True, "labels": {"release": "prometheus"}})

    monitor, template = only(objects, "PodMonitor"), pod_template(objects)
    (port,) = template["spec"]["initContainers"][0]["ports"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] == port["name"]
    selector = monitor["spec"]["selector"]["matchLabels"]
    assert selector.items() <= template["metadata"]["labels"].items()


def webhook_objects(helm, admission, **values):
    objects = helm.render(admission={"enabled": True, **admission}, **values)
    return [item for item in objects if "admission" in item["metadata"]["name"]]


def test_each_selector_finds_only_the_pods_of_its_own_deployment(helm):
    objects = helm.render(admission={"enabled": True}, podMonitor={"enabled": True})
    deployments = [item for item in objects if item["kind"] == "Deployment"]
    selecting = [item for item in objects if "selector" in item.get("spec", {})]

    assert (len(deployments), len(selecting)) == (2, 7)
    for item in selecting:
        selector = item["spec"]["selector"].get("matchLabels", item["spec"]["selector"])
        assert [item["metadata"]["name"]] == [
            deployment["metadata"]["name"]
            for deployment in deployments
            if selector.items() <= deployment["spec"]["template"]["metadata"]["labels"].items()
        ]


def test_values_reach_the_webhook(helm):
    rules = [{"defaults": {"rightSize": True}}]
    objects = webhook_objects(
        helm,
        {"rightSize": False, "pinMode": True, "port": 9443},
        schedulerName="gpu",
        config={"podRules": rules, "admission": {"route": False}},
    )

    config = mounted(objects, "slicewise.yaml")
    switches = {"rightSize": False, "route": False, "pinMode": True, "schedulerName": "gpu"}
    assert (config["admission"], config["podRules"]) == (switches, rules)
    (container,) = pod_template(objects)["spec"]["containers"]
    (port,) = only(objects, "Service")["spec"]["ports"]
    assert {"name": port["targetPort"], "containerPort": 9443} in container["ports"]
    assert "--admission-listen=[$(POD_IP)]:9443" in container["args"]


@pytest.mark.parametrize("issuer", [{}, {"kind": "ClusterIssuer", "name": "internal"}])
def test_cert_manager_fills_the_secret_that_the_webhook_mounts(helm, issuer):
    objects = webhook_objects(helm, {"certManager": {"enabled": True, "issuerRef": issuer}})
    named = {(item["kind"], item["metadata"]["name"]): item for item in objects}
    registration = only(objects, "MutatingWebhookConfiguration")
    source = registration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]
    certificate = named["Certificate", source.removeprefix("slicewise/")]["spec"]

    volumes = pod_template(objects)["spec"]["volumes"]
    assert {"name": "tls", "secret": {"secretName": certificate["secretName"]}} in volumes
    assert certificate["dnsNames"] == ["slicewise-admission.slicewise.svc"]
    if issuer:
        assert certificate["issuerRef"] == issuer
    else:
        assert "ca" in named["Issuer", certificate["issuerRef"]["name"]]["spec"]
    assert "caBundle" not in registration["webhooks"][0]["clientConfig"]
    assert "Secret" not in {item["kind"] for item in objects}


def test_the_rebalancer_learns_the_schedulers_name(helm):
    objects = helm.render(rebalance={"enabled": True}, schedulerName="gpu")

    files = [item["data"] for item in objects if item["kind"] == "ConfigMap"]
    (text,) = [each["slicewise.yaml"] for each in files if "slicewise.yaml" in each]
    assert yaml.safe_load(text)["admission"] == {"schedulerName": "gpu"}


@pytest.mark.parametrize("values", [{"wakePods": False}, {"config": {"observeOnly": True}}])
def test_a_rebalancer_that_could_move_nothing_is_refused(helm, values):
    with pytest.raises(HarnessError, match=r"rebalance\.enabled needs"):
        helm.render(rebalance={"enabled": True}, **values)


def test_only_the_rebalancer_may_evict(helm):
    def evictors(**values):
        roles = [x for x in helm.render(**values) if "pods/eviction" in str(x.get("rules"))]
        return [role["metadata"]["name"] for role in roles]

    assert evictors() == []
    assert evictors(rebalance={"enabled": True}) == ["slicewise:slicewise:rebalance"]


def test_values_kept_from_a_release_without_rebalance_still_render(helm):
    """`helm upgrade --reuse-values` leaves out the defaults that the old chart lacked."""
    monitored = {"podMonitor": {"enabled": True}}

    assert helm.render(rebalance=None, **monitored) == helm.render(**monitored)
