"""The admission webhook, called directly."""

import base64
import json

from common.dumps import save
from harness import dra, pod, run_slicewise, whole_node
from harness.admission import annotated, sized


def review(slicewise, manifest, **changes):
    """Call the webhook as the API server would, and return the response."""
    request = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": manifest}
    body = {"apiVersion": "admission.k8s.io/v1", "request": {**request, **changes}}
    return slicewise.call("mutate", body)["response"]


def test_observe_only_and_the_switch_each_stop_right_sizing(serve_snapshot, tmp_path):
    assert "patch" in review(serve_snapshot(), sized("model"))
    for index, setting in enumerate(["observeOnly: true", "admission: {rightSize: false}"]):
        config = tmp_path / f"{index}.yaml"
        config.write_text(f"apiVersion: slicewise/v1\n{setting}\n")
        slicewise = serve_snapshot("--config", config)
        assert review(slicewise, sized("model")) == {"allowed": True, "uid": "1"}


def test_a_pod_that_claims_a_gpu_is_only_routed(serve, tmp_path):
    gpu = dra.template("gpu", dra.request())
    network = dra.template("network", dra.request(device_class="network"))
    config = tmp_path / "config.yaml"
    config.write_text("apiVersion: slicewise/v1\nadmission: {route: true, pinMode: true}\n")
    dump = save(tmp_path, [whole_node("a", 1), *dra.device_classes(), gpu, network])
    slicewise = serve("--snapshot", dump, "--config", config)

    response = review(slicewise, dra.claiming(pod("train", accept="whole"), gpu))

    (change,) = json.loads(base64.b64decode(response["patch"]))
    assert (change["path"], change["value"]) == ("/spec/schedulerName", "slicewise")
    assert "patch" not in review(slicewise, dra.claiming(pod("web"), network))


def test_only_the_creation_of_a_pod_is_changed(serve_snapshot):
    slicewise = serve_snapshot()
    for change in {"operation": "UPDATE"}, {"subResource": "eviction"}, {"kind": {"kind": "Job"}}:
        assert review(slicewise, sized("model"), **change) == {"allowed": True, "uid": "1"}


def test_an_unreadable_pod_is_allowed_with_a_printable_warning(serve_snapshot):
    slicewise = serve_snapshot()
    response = review(slicewise, sized('two\n"lines"', cpu="lots"))

    (warning,) = response.pop("warnings")
    assert response == {"allowed": True, "uid": "1"}
    assert 'two\\u000a"lines"' in warning and "lots" in warning
    assert review(slicewise, None)["allowed"]


def test_unknown_annotations_do_not_crowd_out_the_opt_in(serve_snapshot):
    manifest = pod("model", 1, gpu_memory="20Gi")
    for index in range(40):
        annotated(manifest, f"note-{index}", "text")

    assert "patch" in review(serve_snapshot(), annotated(manifest, "right-size", "true"))


def test_the_admission_flags_go_together():
    done = run_slicewise("serve", "--snapshot", "-", "--admission-listen", "127.0.0.1:0")
    assert done.returncode == 2
    assert "--admission-cert-file" in done.stderr
