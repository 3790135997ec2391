"""Checks which folders of the C code use which, and that no files use each other in a circle.

usage: layers.py [--root FOLDER] [--objects FOLDER]

It reads the #include lines and, given a build's folder, the symbols of its object files.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# For each file, the files that it uses, each with the #include line or a symbol that shows it.
Graph = dict[Path, dict[Path, str]]

POLICY = {"policy/model", "policy/gpu", "policy/schedule", "policy/plan"}
BELOW_CACHE = POLICY | {"base", "config", "decode", "kube"}
BELOW_REPORTS = BELOW_CACHE | {"cache", "cycle", "load"}
REPORTS = {"explain", "advise", "status", "simulate", "doctor", "admission", "metrics", "top"}
BELOW_WIRING = BELOW_REPORTS | REPORTS | {"rebalance", "schedconfig"}

# What each folder may use besides itself, and only through the headers under include/.
MAY_USE: dict[str, set[str]] = {
    "policy/model": set(),
    "policy/gpu": {"policy/model"},
    "policy/schedule": {"policy/model", "policy/gpu"},
    "policy/plan": {"policy/model", "policy/gpu", "policy/schedule"},
    "base": POLICY,
    "config": POLICY | {"base"},
    "decode": POLICY | {"base", "config"},
    "kube": POLICY | {"base", "config", "decode"},
    "schedconfig": POLICY | {"base"},
    "cache": BELOW_CACHE,
    "cycle": BELOW_CACHE | {"cache"},
    "load": BELOW_CACHE | {"cache"},
    "top": BELOW_REPORTS,
    "admission": BELOW_REPORTS,
    "advise": BELOW_REPORTS,
    "explain": BELOW_REPORTS,
    "simulate": BELOW_REPORTS,
    "doctor": BELOW_REPORTS | {"schedconfig"},
    "rebalance": BELOW_REPORTS | {"advise"},
    "metrics": BELOW_REPORTS | {"admission", "rebalance"},
    "status": BELOW_REPORTS | {"explain"},
    "http": BELOW_WIRING,
    "cli": BELOW_WIRING | {"http"},
}

# C17's, and two of POSIX's that only match text.
LIBC_HEADERS = {
    f"{name}.h"
    for name in """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp
    signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string tgmath
    threads time uchar wchar wctype fnmatch strings""".split()
}

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]')


def folder_of(path: Path) -> str:
    """extender/kube/list.c and include/kube/client.h are in "kube", include/http.h in "http"."""
    parts = path.parts if path.parts[0] == "policy" else path.parts[1:]
    return "/".join(parts[:2]) if parts[0] == "policy" else Path(parts[0]).stem


def may_use(user: Path, used: Path) -> bool:
    return folder_of(used) in MAY_USE.get(folder_of(user), set()) | {folder_of(user)}


def includes_of(path: Path) -> Iterator[tuple[str, str, Path | None]]:
    """Yields each #include's place and name, and the project's file that it means, if any."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            folders = [path.parent, Path("include")] if match[1] == '"' else [Path("include")]
            places = (Path(os.path.normpath(folder / match[2])) for folder in folders)
            yield f"{path}:{number}", match[2], next((p for p in places if p.is_file()), None)


def include_fault(user: Path, name: str, used: Path | None) -> str | None:
    if ".." in Path(name).parts:
        return "a relative path out of the folder"
    if used is None:
        is_foreign = folder_of(user) in POLICY and name not in LIBC_HEADERS
        return "policy/ may use only the C standard library" if is_foreign else None
    return None if may_use(user, used) else f"{folder_of(user)} may not use {folder_of(used)}"


def circles(graph: Graph) -> Iterator[list[Path]]:
    """Yields each largest group of files that all reach one another."""
    reach: dict[Path, set[Path]] = {}
    for start in graph:
        reach[start], pending = set(), [start]
        while pending:
            found = graph.get(pending.pop(), {}).keys() - reach[start]
            reach[start] |= found
            pending += found
    for path in sorted(graph):
        group = sorted(other for other in reach[path] if path in reach.get(other, ()))
        if group and group[0] == path:
            yield group


def circle_faults(graph: Graph, verb: str) -> Iterator[str]:
    for group in circles(graph):
        steps = (
            f"\n    {user} -> {used} ({evidence})"
            for user in group
            for used, evidence in sorted(graph[user].items())
            if used in group
        )
        yield f"files {verb} each other in a circle:{''.join(steps)}"


def include_faults(files: list[Path]) -> Iterator[str]:
    graph: Graph = {path: {} for path in files}
    for path in files:
        if folder_of(path) not in MAY_USE:
            yield f"{path}: add {folder_of(path)} to the table in test/lint/layers.py"
        for place, name, used in includes_of(path):
            if fault := include_fault(path, name, used):
                yield f"{place}: includes {name}: {fault}"
            if used:
                graph[path][used] = place
    yield from circle_faults(graph, "include")


def symbols(compiled: Path, which: str) -> list[str]:
    command = ["nm", "--extern-only", "--portability", which, str(compiled)]
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [line.split()[0] for line in listing.splitlines()]


def call_faults(sources: list[Path], objects: Path) -> Iterator[str]:
    """A use of another file's variable counts as a call."""
    compiled = {path: objects / path.with_suffix(".o") for path in sources}
    homes = {name: path for path in sources for name in symbols(compiled[path], "--defined-only")}
    graph: Graph = {path: {} for path in sources}
    for path in sources:
        for name in symbols(compiled[path], "--undefined-only"):
            if name in homes:
                graph[path].setdefault(homes[name], name)
        for used, name in graph[path].items():
            if not may_use(path, used):
                yield f"{path}: calls {name}: {folder_of(path)} may not use {folder_of(used)}"
    yield from circle_faults(graph, "call")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--objects", type=Path, help="a build's folder, from the root")
    arguments = parser.parse_args()
    os.chdir(arguments.root)

    tops = ("extender", "include", "policy")
    files = sorted(path for top in tops for path in Path(top).rglob("*.[ch]"))
    faults = list(include_faults(files))
    if arguments.objects:
        faults += call_faults([path for path in files if path.suffix == ".c"], arguments.objects)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
