"""Running `slicewise scheduler-config`, and a file of an administrator to merge into."""

import yaml

from demo.offline import SNAPSHOT
from harness import ROOT, run_slicewise

RECOMMENDED = yaml.safe_load((ROOT / "config/kube-scheduler.yaml").read_text())
HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
OWN_FILE = f"""\
# Our scheduler.
{HEADER}clientConnection:
  kubeconfig: "/etc/kubernetes/a # b.conf"  # kubeadm's

profiles:
  - schedulerName: default-scheduler
  # Batch jobs.
  - schedulerName: batch
    percentageOfNodesToScore: 30
    pluginConfig:
      - name: DefaultPreemption
        args:
          minCandidateNodesAbsolute: 50
      - name: NodeResourcesFit
        args:
          ignoredResources:
            - example.com/licence  # counted elsewhere
extenders:
  - urlPrefix: http://127.0.0.1:9
    filterVerb: filter
    managedResources:
      - name: example.com/fpga
# The end.
"""
STRICT = ("--strict", "--snapshot", SNAPSHOT)


def printed(*arguments, stdin=""):
    done = run_slicewise("scheduler-config", *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def merged(text, *arguments):
    return printed("--merge", "-", *arguments, stdin=text)
