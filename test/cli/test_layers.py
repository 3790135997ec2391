"""The lint of dependencies, on small trees of its own."""

import subprocess
import sys

import pytest

from harness import ROOT

SOUND = {
    "include/policy/model/a.h": "#include <stddef.h>\nvoid model(void);",
    "include/http.h": '#include "policy/model/a.h"',
    "policy/model/a.c": '#include "policy/model/a.h"\nvoid model(void) {}',
    "extender/base/own.h": "#include <unistd.h>",
    "extender/base/a.c": '#include "own.h"\nvoid model(void);\nvoid base(void) { model(); }',
    "extender/cli/main.c": '#include "http.h"\nvoid base(void);\nvoid cli(void) { base(); }',
}


def calling(own, other):
    return f"void {other}(void);\nvoid {own}(void) {{ {other}(); }}"


def lint(root, files):
    for name, text in {**SOUND, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    for source in root.rglob("*.c"):
        subprocess.run(["cc", f"-I{root}/include", "-c", source], cwd=source.parent, check=True)
    command = [sys.executable, ROOT / "test/lint/layers.py", "--root", root, "--objects", "."]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    done = lint(tmp_path, {})

    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "files, fault",
    [
        ({"extender/kube/b.c": '#include "http.h"'}, "b.c:1: includes http.h: kube may not use"),
        ({"extender/kube/b.c": "#include <http.h>"}, "kube may not use http"),
        ({"extender/cli/b.c": '#include "../base/own.h"'}, "a relative path"),
        ({"policy/gpu/b.c": "#include <unistd.h>"}, "only the C standard library"),
        ({"extender/new/b.c": ""}, "add new to the table"),
        ({"extender/kube/b.c": calling("b", "cli")}, "calls cli: kube may not use cli"),
        (
            {"extender/kube/b.h": '#include "c.h"', "extender/kube/c.h": '#include "b.h"'},
            "include each other in a circle:\n    extender/kube/b.h -> extender/kube/c.h",
        ),
        (
            {f"extender/kube/{a}.c": calling(a, b) for a, b in ("bc", "cd", "db")},
            "call each other in a circle:\n    extender/kube/b.c -> extender/kube/c.c (c)",
        ),
    ],
)
def test_a_fault_is_named(tmp_path, files, fault):
    done = lint(tmp_path, files)

    assert done.returncode == 1 and fault in done.stderr
