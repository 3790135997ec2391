"""A control plane whose etcd can be taken back in time."""

from __future__ import annotations

import shutil

from .control_plane import ControlPlane


class RestorableControlPlane(ControlPlane):
    """Both methods restart etcd and the API server."""

    def back_up(self) -> None:
        self._copy_while_stopped("etcd", "etcd-backup")

    def restore(self) -> None:
        self._copy_while_stopped("etcd-backup", "etcd")

    def _copy_while_stopped(self, source: str, target: str) -> None:
        self.stop()
        shutil.rmtree(self.directory / target, ignore_errors=True)
        shutil.copytree(self.directory / source, self.directory / target)
        self._start_etcd()
        self.start_apiserver()
