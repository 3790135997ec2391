"""`make test` must fail if any of its stages does, in whichever lane."""

import re
import subprocess

import pytest

from harness import PATIENCE, ROOT, clean_environment

MAKEFILE = """\
first last: ; @echo said $@
broken: ; @echo said $@ >&2; false
waiter: ; @until test -e signal; do sleep 0.05; done; echo said $@
signaller: ; @touch signal; echo said $@
"""


@pytest.mark.parametrize(
    "steps, passed, failed",
    [
        ("first waiter+signaller last", {"first", "waiter", "signaller", "last"}, set()),
        ("broken,first last", {"first"}, {"broken"}),
        ("first+broken last", {"first"}, {"broken"}),
    ],
)
def test_every_stage_that_ran_is_reported(tmp_path, steps, passed, failed):
    (tmp_path / "Makefile").write_text(MAKEFILE)

    done = subprocess.run(
        [ROOT / "test/stages.sh", *steps.split()],
        cwd=tmp_path,
        env=clean_environment(tmp_path),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )

    results = dict(re.findall(r"(?m)^(\w+) +\d+ s +\d+ s +(\w+)$", done.stdout))
    assert results == {**dict.fromkeys(passed, "passed"), **dict.fromkeys(failed, "FAILED")}
    assert set(re.findall(r"said (\w+)", done.stdout)) == passed | failed
    assert done.returncode == len(failed)
