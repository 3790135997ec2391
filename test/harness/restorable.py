"""A control plane whose etcd can be compacted, or taken back in time."""

from __future__ import annotations

import http.client
import json
import shutil
from contextlib import closing

from .api import Json
from .control_plane import ControlPlane
from .process import PATIENCE, HarnessError


class RestorableControlPlane(ControlPlane):
    """back_up() and restore() restart etcd and the API server."""

    def revision(self) -> int:
        return int(self._ask_etcd("range", {"key": "AA=="})["header"]["revision"])

    def compact(self) -> None:
        """Make etcd forget all but its latest revision."""
        self._ask_etcd("compaction", {"revision": self.revision(), "physical": True})

    def back_up(self) -> None:
        self._copy_while_stopped("etcd", "etcd-backup")

    def restore(self) -> None:
        self._copy_while_stopped("etcd-backup", "etcd")

    def _ask_etcd(self, verb: str, request: Json) -> Json:
        address = self.etcd_url.removeprefix("http://")
        with closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as connection:
            connection.request("POST", f"/v3/kv/{verb}", json.dumps(request))
            reply: Json = json.load(connection.getresponse())
        if "error" in reply:
            raise HarnessError(f"etcd: {verb}: {reply['error']}")
        return reply

    def _copy_while_stopped(self, source: str, target: str) -> None:
        self.stop()
        shutil.rmtree(self.directory / target, ignore_errors=True)
        shutil.copytree(self.directory / source, self.directory / target)
        self._start_etcd()
        self.start_apiserver()
