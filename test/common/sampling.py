"""Reading percentageOfNodesToScore from what scheduler-config and the chart print."""

import yaml

from harness import run_slicewise

KEY = "percentageOfNodesToScore"
PERCENTS = {1: 100, 1000: 100, 1001: 50, 1213: 42, 4999: 11, 5000: 10, 10000: 5, 50000: 5}


def chosen(*arguments, stdin=""):
    done = run_slicewise("scheduler-config", *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)[KEY]


def in_manifests(objects):
    files = [text for each in objects for text in each.get("data", {}).values() if KEY in text]
    return yaml.safe_load(files[0])[KEY]
