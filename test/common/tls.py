"""slicewise behind mutual TLS."""

import http.client
import shutil
import ssl
from contextlib import closing

import pytest

from demo.offline import SNAPSHOT
from harness import PATIENCE, Authority, Slicewise, pod

SCHEDULER = "system:kube-scheduler"
TRAIN = pod("train", gpus=1, accept="whole")


class SecureSlicewise(Slicewise):
    """Serves the files in `self.files`, and is called with `self.client` by default."""

    def __init__(self, directory, authority, *arguments):
        self.files = {name: directory / f"{name}.pem" for name in ("cert", "key", "client-ca")}
        self.install(authority)
        flags = [f"--tls-{name}-file={path}" for name, path in self.files.items()]
        super().__init__(directory, *flags, *arguments)
        self.url = self.url.replace("http:", "https:")

    def install(self, authority):
        server = authority.server()
        self.authority = authority
        self.client = authority.client(SCHEDULER)
        shutil.copy(server.certificate, self.files["cert"])
        shutil.copy(server.key, self.files["key"])
        shutil.copy(authority.certificate, self.files["client-ca"])

    def connect(self):
        return self.connect_as(self.client)

    def connect_as(self, pair, version=None):
        context = ssl.create_default_context(cafile=self.authority.certificate)
        if pair:
            context.load_cert_chain(pair.certificate, pair.key)
        if version:
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
            context.minimum_version = context.maximum_version = version
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, context=context
        )

    def status_as(self, pair, version=None):
        """Return None if the handshake is refused."""
        with closing(self.connect_as(pair, version)) as connection:
            try:
                return ask(connection).status
            except (ssl.SSLError, ConnectionError):
                return None


def ask(connection):
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    response.read()
    return response


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def serve_tls(running, tmp_path, authority):
    def start(*arguments, source=("--snapshot", SNAPSHOT)):
        return running(SecureSlicewise(tmp_path, authority, *source, *arguments))

    return start
