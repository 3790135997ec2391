"""Running `slicewise advise`."""

from harness import pod, run_slicewise
from harness.nodes import whole_node


def advise(*arguments, stdin=""):
    done = run_slicewise("advise", *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def scattered():
    """Two nodes with one of two GPUs taken, and a pod that needs two."""
    pods = [pod(f"on-{n}", 1, node=n, workload=n, labels={"app": n}) for n in "ab"]
    return [whole_node("a", 2), whole_node("b", 2), *pods]
