"""The manual's transcripts: `console` blocks, in which "$ " begins a command.

After a change to a command's output, `PYTHONPATH=test python3 -m common.manual` rewrites the
transcripts that need no cluster. Read the text around them afterwards.
"""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from harness import ROOT, run_slicewise

DOCS = ROOT / "docs"
EXAMPLE_DUMP = DOCS / "first-run/cluster.yaml"

_STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.M)


def steps(text: str) -> list[tuple[str, str]]:
    """Return each command, with the output that the manual shows for it."""
    return _STEP.findall(text.replace("\\\n", ""))


def _run_again(step: re.Match[str]) -> str:
    program, *words = shlex.split(step[1])
    if program != "slicewise":
        return step[0]
    done = run_slicewise(*(ROOT / word if word.startswith("docs/") else word for word in words))
    return f"$ {step[1]}\n{done.stderr}{done.stdout}"


def with_real_output(page: Path) -> str:
    """Return the page, with what its slicewise commands print now."""
    return _STEP.sub(_run_again, page.read_text())


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_real_output(path))
