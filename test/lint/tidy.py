"""Runs clang-tidy on the C files that have not already passed as they now are.

usage: tidy.py FILE... -- COMPILER_FLAG...

A pass is kept as an empty file in the user's cache, which all checkouts share. Its name is a digest
of all that the verdict rests on: the source, every header that it includes, the flags, the
configuration and clang-tidy itself. A failure is never kept.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

TIDY = ["clang-tidy", "--quiet", "--warnings-as-errors=*"]
CACHE = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "slicewise/clang-tidy")
UNUSED_SECONDS = 30 * 24 * 3600  # A pass that no run has needed for this long is forgotten.


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def tool() -> str:
    """A distribution may patch the program and keep its version, so its bytes count too."""
    program = shutil.which(TIDY[0]) or sys.exit("tidy.py: clang-tidy is missing")
    version = subprocess.check_output([program, "--version"], text=True)
    return version + digest_of(Path(program))


def inputs_of(source: Path, flags: list[str]) -> list[Path] | None:
    """Return the files that clang-tidy reads for a source, or None if it does not preprocess."""
    rule = subprocess.run(["clang", "-M", *flags, source], capture_output=True, text=True)
    if rule.returncode != 0:
        return None
    _target, *included = shlex.split(rule.stdout.replace("\\\n", " "))
    configs = [folder / ".clang-tidy" for folder in source.parents]
    return [*map(Path, included), *filter(Path.exists, configs)]


def record_of(source: Path, flags: list[str]) -> Path | None:
    inputs = inputs_of(source, flags)
    if inputs is None:
        return None
    facts = [tool(), TIDY, flags, [(str(path), digest_of(path)) for path in inputs]]
    return CACHE / hashlib.sha256(repr(facts).encode()).hexdigest()


def check(flags: list[str], source: Path) -> str:
    """Return "unchanged", "passed" or "failed"."""
    record = record_of(source, flags)
    if record and record.exists():
        record.touch()
        return "unchanged"
    command = [*TIDY, str(source), "--", *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        print(f"{source}:\n{done.stdout}", end="", flush=True)
        return "failed"
    # A file that was edited meanwhile is no longer the one that the digest stands for.
    if record and not any(map(was_edited, inputs_of(source, flags) or [])):
        record.touch()
    return "passed"


def was_edited(path: Path) -> bool:
    return digest_of(path) != digest_of.__wrapped__(path)


def forget_unused() -> None:
    for record in CACHE.iterdir():
        with suppress(FileNotFoundError):  # Another run may be forgetting it too.
            if record.stat().st_mtime < time.time() - UNUSED_SECONDS:
                record.unlink()


def main(arguments: list[str]) -> int:
    if "--" not in arguments:
        sys.exit("usage: tidy.py FILE... -- COMPILER_FLAG...")
    divide = arguments.index("--")
    sources, flags = map(Path, arguments[:divide]), arguments[divide + 1:]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(check, flags), sources))
    forget_unused()
    counts = [f"{results.count(result)} {result}" for result in ("unchanged", "passed", "failed")]
    print(f"clang-tidy: {', '.join(counts)}")
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
