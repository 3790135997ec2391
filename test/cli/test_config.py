"""The config file: checking it, and reloading it while the server runs."""

import re
import signal

import pytest

from demo.offline import SNAPSHOT
from harness import ROOT, pod, run_slicewise, wait_until

BAD_CONFIG = """\
apiVersion: slicewise/v1
wieghts: {}
weights:
  fragmentation: lots
"""


def config_accepting(mode):
    """A config under which pods in the namespace `team` default to one mode."""
    return (
        "apiVersion: slicewise/v1\n"
        f"podRules: [{{match: {{namespaces: [team]}}, defaults: {{accept: [{mode}]}}}}]\n"
    )


def replace(path, text):
    """Write in one step, so that the server never reads half a file."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.rename(path)


def team_nodes(slicewise):
    return slicewise.passing(pod("probe", gpus=1, namespace="team"), ["qcs05", "qcs06"])


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "slicewise.yaml"
    path.write_text(config_accepting("whole"))
    return path


def test_the_shipped_config_is_valid():
    assert run_slicewise("check-config", ROOT / "config/slicewise.yaml").returncode == 0


def test_check_config_reports_every_error_with_its_line(config):
    config.write_text(BAD_CONFIG)

    done = run_slicewise("check-config", config)

    pattern = rf"^{re.escape(str(config))}:(\d+): (.*)"
    errors = dict(re.findall(pattern, done.stdout + done.stderr, re.MULTILINE))
    assert done.returncode == 1
    assert list(errors) == ["2", "4"]
    assert "wieghts" in errors["2"]
    assert "fragmentation" in errors["4"] and "expected" in errors["4"]


def test_check_config_names_a_missing_file(tmp_path):
    done = run_slicewise("check-config", tmp_path / "absent.yaml")

    assert done.returncode == 1
    assert "absent.yaml" in done.stdout + done.stderr


def test_a_bad_config_is_fatal_at_the_start(config):
    config.write_text(BAD_CONFIG)

    done = run_slicewise(
        "serve", "--listen", "127.0.0.1:0", "--snapshot", SNAPSHOT, "--config", config
    )

    assert done.returncode == 1
    assert f"{config}:2: " in done.stderr


def test_sighup_reloads(serve_snapshot, config):
    slicewise = serve_snapshot("--config", config)

    # The file is unchanged, so this reload cannot be the work of polling.
    slicewise.process.signal(signal.SIGHUP)
    slicewise.wait_for_log("config reloaded")
    assert team_nodes(slicewise) == ["qcs06"]

    replace(config, config_accepting("time-sliced"))
    slicewise.process.signal(signal.SIGHUP)
    slicewise.wait_for_log("config reloaded", count=2)
    assert team_nodes(slicewise) == ["qcs05"]


def test_sighup_without_a_config_file_does_no_harm(serve_snapshot):
    slicewise = serve_snapshot()

    slicewise.process.signal(signal.SIGHUP)

    assert team_nodes(slicewise) == ["qcs05", "qcs06"]


def test_a_file_edited_in_place_is_reloaded(serve_snapshot, config):
    slicewise = serve_snapshot("--config", config)

    config.write_text(config_accepting("time-sliced"))

    wait_until(lambda: team_nodes(slicewise) == ["qcs05"], "the new config to count")


def test_a_config_map_update_is_reloaded(serve_snapshot, tmp_path):
    def publish(revision, text):
        """Do as the kubelet does: fill a new folder, then swap the `..data` link."""
        (tmp_path / revision).mkdir()
        (tmp_path / revision / "slicewise.yaml").write_text(text)
        (tmp_path / "..data_tmp").symlink_to(revision)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("..1", config_accepting("whole"))
    (tmp_path / "slicewise.yaml").symlink_to("..data/slicewise.yaml")
    slicewise = serve_snapshot("--config", tmp_path / "slicewise.yaml")
    assert team_nodes(slicewise) == ["qcs06"]

    publish("..2", config_accepting("time-sliced"))

    slicewise.wait_for_log("config reloaded")
    assert team_nodes(slicewise) == ["qcs05"]


@pytest.mark.parametrize(
    "text", [BAD_CONFIG, "podRules: [", None], ids=["bad keys", "bad syntax", "deleted"]
)
def test_the_last_good_config_outlives_a_bad_one(serve_snapshot, config, text):
    slicewise = serve_snapshot("--config", config)

    if text is None:
        config.unlink()
    else:
        replace(config, text)

    assert str(config) in slicewise.wait_for_log("config rejected")["error"]
    assert team_nodes(slicewise) == ["qcs06"]
    assert slicewise.get("/readyz").status == 200

    replace(config, config_accepting("time-sliced"))

    slicewise.wait_for_log("config reloaded")
    assert team_nodes(slicewise) == ["qcs05"]
