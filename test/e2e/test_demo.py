"""`make demo`: on a control plane, without one, and interrupted."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT, clean_environment, find_programs, slicewise_binary, wait_until

WITH_SLICEWISE = {
    "notebook-1": "qcs05",
    "notebook-2": "qcs05",
    "train-1": "qcs06",
    "train-2": "qcs06",
    "finetune": "waits",
    "embed": "qcs07",
    "etl": "qcs04",
}
RIGHT_SIZED = "it asked for nvidia.com/gpu, and was right-sized to nvidia.com/mig-1g.24gb"


@pytest.fixture
def scratch(tmp_path):
    """The demo's temporary directory, which must be empty and unused once the demo has ended."""
    path = tmp_path / "scratch"
    path.mkdir()
    yield path
    assert list(path.iterdir()) == []
    assert programs_using(path) == set()


@pytest.fixture
def start_demo(scratch, tmp_path):
    started = []

    def start(programs, **env):
        env.update(
            PYTHONPATH=str(ROOT / "test"),
            SLICEWISE=str(slicewise_binary()),
            SLICEWISE_CONTROL_PLANE=str(programs),
            TMPDIR=str(scratch),
        )
        demo = subprocess.Popen(
            [sys.executable, "-m", "demo"],
            env=clean_environment(tmp_path, env),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(demo)
        return demo

    yield start
    for demo in started:
        demo.kill()
        demo.wait()


def finish(demo, status=0):
    output, _ = demo.communicate(timeout=5 * PATIENCE)
    assert demo.returncode == status, output
    return output


def programs_using(directory):
    names = set()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # The process has just ended.
            command = path.read_text(errors="replace")
            if str(directory) in command:
                names.add(Path(command.split("\0")[0]).name)
    return names


def column(output, index):
    """Map each pod in the table to its node in one column."""
    rows = re.findall(r"^(\S+) .*?((?:[-+x✓✗] (?:qcs|waits).*))$", output, re.MULTILINE)
    return {pod: re.findall(r"[-+x✓✗] (qcs\d+|waits)", cells)[index] for pod, cells in rows}


def programs_with(tmp_path, name, script):
    """Return a directory of the control plane's programs, with a script in place of one."""
    directory = tmp_path / "programs"
    directory.mkdir()
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)
    for program in find_programs().iterdir():
        if program.name != name:
            (directory / program.name).symlink_to(program)
    return directory


def test_the_demo_compares_both_schedulers(start_demo):
    output = finish(start_demo(find_programs()))

    unmarked, marked = output.split("with one pod rule")
    assert re.search(r"\ntraining .* [12] of 2 waiting .* . on 2 nodes\n", unmarked)
    assert re.search(r"\nnotebook .* . on shared T4s\n", marked)
    assert re.findall(r"\npods harmed +\d+ +\d+ +(\d+)\n", output) == ["0", "0"]
    ending = output.partition("Moving a model server")[2]
    assert "default/pretrain has a node." in ending
    assert "Ready replicas of chat, as the API server saw them: 1, then 2, then 1." in ending
    stock = column(output, 0)
    assert "qcs05" in (stock["train-1"], stock["train-2"])
    assert stock["finetune"] == "qcs05"
    assert stock["embed"] != "qcs07"
    assert column(output, 1) == WITH_SLICEWISE
    assert output.count(RIGHT_SIZED) == 1
    assert re.search(r"[3-6] of 7 misplaced +0 of 7 misplaced", output)
    assert re.search(r"Why finetune waits.*\n  slicewise: ", output)


def test_without_the_programs_it_says_so_and_uses_the_snapshot(start_demo, tmp_path):
    output = finish(start_demo(tmp_path, PYTHONIOENCODING="ascii"))

    assert f"No control plane: {tmp_path} lacks etcd" in output
    assert column(output, 0) == WITH_SLICEWISE
    assert RIGHT_SIZED in output
    assert "stock" not in output


def test_if_the_control_plane_fails_it_says_why_and_uses_the_snapshot(start_demo, tmp_path):
    programs = programs_with(tmp_path, "kube-apiserver", "echo out of inotify watches; exit 1")

    output = finish(start_demo(programs))

    assert "out of inotify watches" in output
    assert column(output, 0) == WITH_SLICEWISE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_demo_cleans_up(start_demo, scratch, tmp_path, number):
    # The second kube-scheduler hangs, which holds the demo at the point where most is running.
    script = (
        'config="${1#--config=}"\n'
        'if grep -q extenders "$config"; then exec tail -f "$config"; fi\n'
        f'exec "{find_programs()}/kube-scheduler" "$@"'
    )
    demo = start_demo(programs_with(tmp_path, "kube-scheduler", script))
    everything = {"etcd", "kube-apiserver", slicewise_binary().name, "tail"}
    wait_until(lambda: programs_using(scratch) == everything, "the demo to hang", 3 * PATIENCE)

    os.killpg(demo.pid, number)  # As a terminal does; the group is the demo's own.

    assert "its files are removed" in finish(demo, status=128 + number)
