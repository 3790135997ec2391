"""Throwaway keys and certificates, made with the openssl command."""

from __future__ import annotations

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .process import HarnessError, new_directory

# Replaces the system's openssl.cnf, whose default extensions would make every certificate a CA.
_OPENSSL_CONFIG = "[req]\ndistinguished_name = name\n[name]\n"

_CA_CONFIG = """
[ca]
default_ca = authority
[authority]
database = {folder}/index
new_certs_dir = {folder}
serial = {folder}/serial
default_md = sha256
policy = policy
x509_extensions = extensions
[policy]
commonName = supplied
[extensions]
extendedKeyUsage = clientAuth
"""


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


def _openssl(*arguments: str | Path) -> None:
    done = subprocess.run(["openssl", *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise HarnessError(f"openssl {arguments[0]} failed: {done.stderr}")


def new_key(path: Path) -> Path:
    _openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path)
    return path


class Authority:
    """A certificate authority, with its files in a new folder under `directory`."""

    def __init__(self, directory: Path, name: str = "slicewise-test-ca") -> None:
        self._directory = new_directory(directory, "pki")
        self._config = self._directory / "openssl.cnf"
        self._config.write_text(_OPENSSL_CONFIG)
        root = self._create(
            f"/CN={name}",
            ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"],
        )
        self.certificate = root.certificate
        self._key = root.key
        self._signer = ("-CA", str(root.certificate), "-CAkey", str(root.key))

    def server(self, names: str = "IP:127.0.0.1,DNS:localhost") -> KeyPair:
        extensions = [f"subjectAltName={names}", "extendedKeyUsage=serverAuth"]
        return self._create("/CN=server", extensions, *self._signer)

    def client(self, user: str) -> KeyPair:
        return self._create(f"/CN={user}", ["extendedKeyUsage=clientAuth"], *self._signer)

    def client_between(self, user: str, start: float, end: float) -> KeyPair:
        """Make a client's pair that is valid between two Unix times, as only `openssl ca` can."""
        folder = new_directory(self._directory, "pair")
        pair = KeyPair(folder / "tls.crt", new_key(folder / "tls.key"))
        request, config = folder / "request.pem", folder / "ca.cnf"
        config.write_text(_CA_CONFIG.format(folder=folder))
        (folder / "index").touch()
        subject = ["-config", str(self._config), "-subj", f"/CN={user}"]
        _openssl("req", "-new", *subject, "-key", pair.key, "-out", request)

        options: list[str | Path] = ["-config", config, "-in", request, "-out", pair.certificate]
        options += ["-cert", self.certificate, "-keyfile", self._key]
        for flag, moment in ("-startdate", start), ("-enddate", end):
            options += [flag, time.strftime("%Y%m%d%H%M%SZ", time.gmtime(moment))]
        _openssl("ca", "-batch", "-notext", "-rand_serial", *options)
        return pair

    def _create(self, subject: str, extensions: list[str], *signer: str) -> KeyPair:
        folder = new_directory(self._directory, "pair")
        pair = KeyPair(folder / "tls.crt", new_key(folder / "tls.key"))
        options: list[str | Path] = ["-config", self._config, "-subj", subject, "-days", "7"]
        for extension in extensions:
            options += ["-addext", extension]
        _openssl("req", "-x509", "-key", pair.key, "-out", pair.certificate, *options, *signer)
        return pair
