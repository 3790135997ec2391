"""Running `slicewise simulate` and reading its report."""

import json

from harness import run_slicewise, whole_node

POLICIES = ["stock", "tuned", "best-fit", "fgd", "pooled", "slicewise"]
TWO_NODES = [whole_node("a", 8), whole_node("b", 8)]


def output_of(*arguments):
    done = run_slicewise(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def report_of(*arguments):
    """The JSON report, on every policy unless the arguments choose some."""
    is_chosen = any(str(argument).startswith("--policy") for argument in arguments)
    policies = [] if is_chosen else ["--policy", "all"]
    return json.loads(output_of(*arguments, *policies, "-o", "json"))


def means(report, metric="refused"):
    return {policy["name"]: policy[metric]["mean"] for policy in report["policies"]}
