"""The rules of a config file, with a real kube-scheduler."""

from harness import pod, reference


def test_a_rule_gives_defaults_to_its_namespace_alone(
    cluster, start_slicewise, start_scheduler, tmp_path
):
    config = tmp_path / "slicewise.yaml"
    config.write_text(
        "apiVersion: slicewise/v1\n"
        "podRules: [{match: {namespaces: [team]}, defaults: {accept: [whole]}}]\n"
    )
    cluster.create(*reference.objects(), pod("resident", gpus=2, node="qcs06"))
    start_scheduler(start_slicewise("--config", config))

    assert "slicewise: " in cluster.refuse(pod("ruled", gpus=1, namespace="team"))
    assert cluster.place(pod("own", gpus=1, namespace="team", accept="time-sliced")) == "qcs05"
    assert cluster.place(pod("elsewhere", gpus=1)) == "qcs05"
