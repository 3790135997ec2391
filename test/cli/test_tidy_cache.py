"""The cache of clang-tidy's passes must never hide a fault."""

import os
import subprocess
import sys

import pytest

from harness import ROOT

FILES = {
    ".clang-tidy": "Checks: '-*,clang-analyzer-core.DivideZero'\n",
    "parts.h": "#ifndef PARTS\n#define PARTS 1\n#endif\n",
    "share.c": '#include "parts.h"\nint share(int n) { if (!n) return 0; return n / PARTS; }\n',
}
UNCHANGED = "clang-tidy: 1 unchanged, 0 passed, 0 failed\n"


@pytest.fixture
def tidy(tmp_path):
    def run(checkout, edits=None, flags=()):
        folder = tmp_path / checkout
        folder.mkdir(exist_ok=True)
        for name, text in {**FILES, **(edits or {})}.items():
            (folder / name).write_text(text)
        command = [sys.executable, ROOT / "test/lint/tidy.py", "share.c", "--", *flags]
        env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    assert run("first").stdout == "clang-tidy: 0 unchanged, 1 passed, 0 failed\n"
    return run


def test_checkouts_share_a_pass(tidy):
    assert tidy("second").stdout == UNCHANGED


@pytest.mark.parametrize(
    "edits, flags, fault",
    [
        ({"share.c": "int share(int n) { return n / 0; }\n"}, [], "Division by zero"),
        ({"parts.h": "#define PARTS 0\n"}, [], "Division by zero"),
        ({}, ["-DPARTS=0"], "Division by zero"),
        ({".clang-tidy": "Checks: readability-braces-*\n"}, [], "should be inside braces"),
        ({"parts.h": '#include "missing.h"\n'}, [], "'missing.h' file not found"),
    ],
    ids=["source", "header", "flags", "configuration", "missing header"],
)
def test_a_change_that_brings_a_fault_fails_until_it_is_undone(tidy, edits, flags, fault):
    for _ in range(2):
        done = tidy("first", edits, flags)
        assert done.returncode == 1
        assert fault in done.stdout

    assert tidy("first").stdout == UNCHANGED
