"""Helm, and the project's chart."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

import yaml

from .api import Json
from .process import PATIENCE, ROOT, HarnessError, clean_environment

CHART = ROOT / "deploy/helm/slicewise"


class Helm:
    """Works on the release `slicewise`, in the namespace of the same name."""

    def __init__(self, program: Path, home: Path, kubeconfig: Path | None = None) -> None:
        self._program = program
        self._env = clean_environment(home, {"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})

    def run(self, *arguments: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            [self._program, "--namespace=slicewise", *arguments],
            input=stdin,
            env=self._env,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )
        if done.returncode != 0:
            raise HarnessError(f"helm {arguments[0]}: {done.stdout}{done.stderr}")
        return done.stdout

    def install(self, **values: object) -> str:
        """Install or upgrade the release, and return what Helm prints."""
        arguments = ["upgrade", "--install", "slicewise", str(CHART), "--values=-"]
        return self.run(*arguments, stdin=json.dumps(values))

    def render(self, kube_version: str = "1.34.3", **values: object) -> list[Json]:
        arguments = ["template", "slicewise", str(CHART), f"--kube-version={kube_version}"]
        return documents(self.run(*arguments, "--values=-", stdin=json.dumps(values)))


def documents(text: str) -> list[Json]:
    return [document for document in yaml.safe_load_all(text) if document]
