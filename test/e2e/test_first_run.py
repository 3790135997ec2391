"""The steps of docs/first-run.md that need a cluster, run as the page gives them."""

import os
import re
import subprocess

import yaml

from common.manual import DOCS, EXAMPLE_DUMP, steps
from harness import PATIENCE, ROOT, Cluster, ControlPlane, clean_environment, wait_until
from harness.control_plane import find_tool
from harness.replica import Replica

DEPLOYMENT = "/apis/apps/v1/namespaces/slicewise/deployments/slicewise"


def steps_on_a_cluster():
    """Each helm or kubectl command, with its output, or None where the page shows none."""
    text = (DOCS / "first-run.md").read_text().split("## Let slicewise observe")[1]
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        lines = block.replace("\\\n", "").splitlines()
        found = steps(block) if kind == "console" else [(line, None) for line in lines]
        yield from (step for step in found if step[0].startswith(("helm ", "kubectl ")))


def without_time(line):
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "", line)


def test_observing_and_then_placing_go_as_the_page_says(running, tmp_path):
    plane = running(ControlPlane(tmp_path))
    Cluster(plane.api).create(*yaml.safe_load(EXAMPLE_DUMP.read_text())["items"])
    variables = {
        "KUBECONFIG": str(plane.admin_kubeconfig),
        "PATH": f"{find_tool('helm').parent}:{plane.programs}:{os.environ['PATH']}",
        "IMAGE": "registry.example.com/slicewise",
    }
    options = dict(cwd=ROOT, env=clean_environment(tmp_path, variables), timeout=PATIENCE)
    replicas = []

    def shell(command):
        return subprocess.check_output(command, shell=True, text=True, **options)

    def roll_out():
        """No kubelet runs here. A kube-scheduler that is killed leaves its lease behind."""
        if replicas:
            replicas[-1].stop()
            plane.kubectl("delete", "lease", "slicewise", "--namespace=slicewise")
        replicas.append(running(Replica(tmp_path, plane, plane.api.get(DEPLOYMENT))))

    def logged(command):
        labels = plane.api.get(DEPLOYMENT)["spec"]["template"]["metadata"]["labels"]
        key, value, container, word = re.search(r"-l (.+)=(.+) -c (\S+).* (\w+)$", command).groups()
        assert labels[key] == value
        lines = replicas[-1].processes[container].output().splitlines(keepends=True)
        return "".join(line for line in lines if word in line)

    for command, shown in steps_on_a_cluster():
        if command.startswith("kubectl rollout status"):
            roll_out()
        elif command.startswith("kubectl logs"):
            assert without_time(wait_until(lambda: logged(command), command)) == without_time(shown)
        else:
            if command.startswith("kubectl get pod"):
                wait_until(lambda: "<none>" not in shell(command), "a node for the pod")
            printed = shell(command)
            assert shown is None or printed == shown, command
    assert len(replicas) == 2
