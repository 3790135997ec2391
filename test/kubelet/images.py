"""Container images of one layer, as archives that containerd imports."""

from __future__ import annotations

import hashlib
import json
import platform
import re
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path

from harness import ROOT, Json
from harness.process import new_directory

SLICEWISE = "localhost/slicewise"
KUBE_SCHEDULER = "localhost/kube-scheduler"
WORKLOAD = "localhost/workload"
TAG = "test"

# It prints the devices that it was given, and then waits. It serves as the sandbox too.
_WORKLOAD = 'trap "exit 0" TERM; echo "$NVIDIA_VISIBLE_DEVICES"; /busybox sleep 3600 & wait'


def build_all(directory: Path, programs: Path) -> list[Path]:
    """Return the archives. slicewise's holds what deploy/packaging/rootfs.sh has gathered."""
    scheduler = _root_with(directory, programs / "kube-scheduler")
    busybox = _root_with(directory, programs / "busybox")
    roots: Mapping[str, tuple[Path, Json]] = {
        SLICEWISE: (ROOT / "build/rootfs", _containerfile_settings()),
        KUBE_SCHEDULER: (scheduler, {"Env": ["PATH=/"]}),
        WORKLOAD: (busybox, {"Entrypoint": ["/busybox", "sh", "-c", _WORKLOAD]}),
    }
    return [_archive(directory, name, *parts) for name, parts in roots.items()]


def _containerfile_settings() -> Json:
    text = (ROOT / "deploy/Containerfile").read_text()
    stated = dict(re.findall(r"^(USER|ENTRYPOINT|CMD) (.*)$", text, re.MULTILINE))
    return {
        "User": stated["USER"],
        "Entrypoint": json.loads(stated["ENTRYPOINT"]),
        "Cmd": json.loads(stated["CMD"]),
    }


def _root_with(directory: Path, program: Path) -> Path:
    """Make a folder that holds a program, and the libraries that it loads if it is not static."""
    root = new_directory(directory, "root")
    root.chmod(0o755)
    shutil.copy(program, root)
    # conda-forge's kube-scheduler names a loader but no library, and ldd then prints neither.
    commands: list[list[str | Path]] = [["ldd", program], ["readelf", "--segments", program]]
    printed = [subprocess.run(each, capture_output=True, text=True).stdout for each in commands]
    for library in re.findall(r"(?<=\s)/([^\s\]]+)", "".join(printed)):
        (root / library).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/{library}", root / library)
    return root


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _archive(directory: Path, name: str, root: Path, settings: Json) -> Path:
    parts = new_directory(directory, "image")
    with tarfile.open(parts / "layer.tar", "w") as layer:
        layer.add(root, ".", filter=_owned_by_root)
    digest = hashlib.sha256((parts / "layer.tar").read_bytes()).hexdigest()
    machine = platform.machine()
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine),
        "os": "linux",
        "config": settings,
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    manifest = {"Config": "config.json", "RepoTags": [f"{name}:{TAG}"], "Layers": ["layer.tar"]}
    (parts / "config.json").write_text(json.dumps(config))
    (parts / "manifest.json").write_text(json.dumps([manifest]))
    archive = Path(shutil.make_archive(str(parts), "tar", parts))
    shutil.rmtree(parts)
    return archive
