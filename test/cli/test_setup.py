"""The set-up scripts, with stand-ins for the package managers and the release servers."""

import hashlib
import io
import shutil
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT
from harness.control_plane import PROGRAMS

BASIC_TOOLS = "bash chmod curl cut env flock grep gzip ln mkdir rm sha256sum sort tar touch tr"
ETCD = "etcd-v3.5.21-linux-amd64"
ETCD_ARCHIVE = f"/etcd/v3.5.21/{ETCD}.tar.gz"
HELM_ARCHIVE = "/helm/helm-v3.19.0-linux-amd64.tar.gz"
KUBERNETES = "/kubernetes/v1.34.3/bin/linux/amd64"


class Machine:
    """A PATH with basic tools alone, plus the stand-ins that a test adds."""

    def __init__(self, directory):
        self.bin = directory / "bin"
        self.bin.mkdir()
        self.cache = directory / "cache"
        self.env = {"PATH": str(self.bin), "XDG_CACHE_HOME": str(self.cache)}
        self._calls = directory / "calls"
        self._calls.touch()
        for tool in BASIC_TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.add("uname", "echo Linux x86_64")

    def add(self, name, script=""):
        path = self.bin / name
        path.write_text(f'#!/bin/sh\necho "{name} $*" >>"{self._calls}"\n{script}\n')
        path.chmod(0o755)

    def calls(self, name):
        return [line for line in self._calls.read_text().splitlines() if line.split()[0] == name]

    def run(self, script, *arguments):
        command = [ROOT / "test/setup" / script, *arguments]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=PATIENCE
        )


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def archive_of(folder, name):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        program = f"#!/bin/sh\necho released {name}\n".encode()
        member = tarfile.TarInfo(f"{folder}/{name}")
        member.size = len(program)
        tar.addfile(member, io.BytesIO(program))
    return archive.getvalue()


def release_files():
    files = {}
    for name in "kube-apiserver kube-controller-manager kube-scheduler kubectl kubeadm".split():
        files[f"{KUBERNETES}/{name}"] = program = f"#!/bin/sh\necho released {name}\n".encode()
        files[f"{KUBERNETES}/{name}.sha256"] = sha256(program).encode()
    files[HELM_ARCHIVE] = archive_of("linux-amd64", "helm")
    files[f"{HELM_ARCHIVE}.sha256sum"] = f"{sha256(files[HELM_ARCHIVE])}  helm.tar.gz\n".encode()
    files[ETCD_ARCHIVE] = archive_of(ETCD, "etcd")
    files["/etcd/v3.5.21/SHA256SUMS"] = (
        f"{'0' * 64}  etcd-v3.5.21-linux-arm64.tar.gz\n"
        f"{sha256(files[ETCD_ARCHIVE])}  {ETCD}.tar.gz\n"
    ).encode()
    return files


@pytest.fixture
def releases():
    """What the release server holds, by path."""
    return release_files()


@pytest.fixture
def machine(tmp_path, releases):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in releases else 404)
            self.end_headers()
            self.wfile.write(releases.get(self.path, b""))

    machine = Machine(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        machine.env["SLICEWISE_KUBERNETES_MIRROR"] = f"{url}/kubernetes"
        machine.env["SLICEWISE_ETCD_MIRROR"] = f"{url}/etcd"
        machine.env["SLICEWISE_HELM_MIRROR"] = f"{url}/helm"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield machine
        server.shutdown()


def origins(done, programs=PROGRAMS):
    """Run the programs in the directory that the script printed: each says where it is from."""
    assert done.returncode == 0, done.stderr
    directory = Path(done.stdout.rstrip("\n"))
    return {subprocess.check_output([directory / name], text=True).split()[0] for name in programs}


def add_conda(machine, name):
    machine.add(
        name,
        'echo chatter; while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"\n'
        f"for program in {' '.join(PROGRAMS)}; do\n"
        '    printf "#!/bin/sh\\necho conda\\n" >"$2/bin/$program"; chmod +x "$2/bin/$program"\n'
        "done",
    )


def test_programs_on_path_come_first_unless_another_version_is_named(machine):
    for name in PROGRAMS:
        machine.add(name, "echo Kubernetes v1.31.4")
    add_conda(machine, "micromamba")

    assert origins(machine.run("control-plane.sh")) == {"Kubernetes"}
    assert origins(machine.run("control-plane.sh", "1.31.4")) == {"Kubernetes"}
    assert origins(machine.run("control-plane.sh", "1.29.4")) == {"conda"}
    assert "kubernetes-server=1.29.4" in machine.calls("micromamba")[0]


@pytest.mark.parametrize("tool", ["micromamba", "mamba", "conda"])
def test_conda_forge_is_next_and_is_asked_once(machine, tool):
    machine.add("kubectl", "echo alone")
    add_conda(machine, tool)

    assert origins(machine.run("control-plane.sh")) == {"conda"}
    assert origins(machine.run("control-plane.sh")) == {"conda"}
    (call,) = machine.calls(tool)
    assert "--override-channels --channel conda-forge kubernetes-server=1.34.3" in call


def test_the_releases_are_last_and_are_downloaded_once(machine, releases):
    machine.add("micromamba", "exit 1")

    assert origins(machine.run("control-plane.sh")) == {"released"}
    releases.clear()
    assert origins(machine.run("control-plane.sh")) == {"released"}


@pytest.mark.parametrize("path", [f"{KUBERNETES}/kube-scheduler", ETCD_ARCHIVE])
def test_a_wrong_checksum_leaves_nothing_installed(machine, releases, path):
    genuine = releases[path]
    releases[path] += b"\0"

    done = machine.run("control-plane.sh")

    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong checksum" in done.stderr and path in done.stderr
    assert [file.name for file in machine.cache.rglob("*") if file.is_file()] == ["lock"]

    releases[path] = genuine
    assert origins(machine.run("control-plane.sh")) == {"released"}


@pytest.mark.parametrize("path", [f"{KUBERNETES}/kubectl.sha256", ETCD_ARCHIVE])
def test_a_failed_download_is_named(machine, releases, path):
    del releases[path]

    done = machine.run("control-plane.sh")

    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot download" in done.stderr and path in done.stderr


@pytest.mark.parametrize("tool", ["helm", "kubeadm"])
def test_a_tool_comes_from_path_or_else_from_its_release(machine, tool):
    assert origins(machine.run(f"{tool}.sh"), [tool]) == {"released"}
    machine.add(tool, "echo v1.34.3")
    assert origins(machine.run(f"{tool}.sh"), [tool]) == {"v1.34.3"}


def test_a_wrong_checksum_of_helm_is_refused(machine, releases):
    releases[HELM_ARCHIVE] += b"\0"

    done = machine.run("helm.sh")

    assert (done.returncode, done.stdout) == (1, "")
    assert "wrong checksum" in done.stderr


def test_a_version_must_be_a_version(machine):
    assert machine.run("control-plane.sh", "latest").returncode == 2


def make_debian(machine, user_id, missing=""):
    machine.add("id", f"echo {user_id}")
    machine.add("apt-get")
    machine.add(
        "dpkg-query",
        f'shift 3; for package; do case " {missing} " in\n'
        '    *" $package "*) echo "config-files:$package" ;;\n'
        '    *) echo "installed:$package" ;;\n'
        "esac; done",
    )


def test_with_every_package_there_nothing_happens(machine):
    make_debian(machine, user_id=1000)

    done = machine.run("packages.sh", "build", "demo", "test")

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert machine.calls("apt-get") == []


@pytest.mark.parametrize("user_id, sudo_calls", [(0, 0), (1000, 2)])
def test_only_the_missing_packages_of_the_group_are_installed(machine, user_id, sudo_calls):
    make_debian(machine, user_id, missing="uthash-dev libyaml-dev shellcheck")
    machine.add("sudo", 'exec "$@"')

    done = machine.run("packages.sh", "build")

    assert done.returncode == 0
    assert done.stdout.endswith(": libyaml-dev uthash-dev\n")
    assert machine.calls("apt-get")[-1].endswith("-recommends libyaml-dev uthash-dev")
    assert len(machine.calls("sudo")) == sudo_calls


def test_without_sudo_it_prints_the_command_for_root(machine):
    make_debian(machine, user_id=1000, missing="check")

    done = machine.run("packages.sh", "test")

    assert done.returncode == 1
    assert "apt-get install check" in done.stderr


def test_a_failed_installation_fails(machine):
    make_debian(machine, user_id=0, missing="gcc")
    machine.add("apt-get", "exit 100")

    assert machine.run("packages.sh", "build").returncode == 100


def test_another_system_is_told_what_it_needs(machine):
    done = machine.run("packages.sh", "build")

    assert done.returncode == 0
    assert "not Debian or Ubuntu" in done.stderr and "libmicrohttpd-dev" in done.stderr


def test_an_unknown_group_is_named(machine):
    done = machine.run("packages.sh", "tset", "build")

    assert done.returncode == 2
    assert "'tset'" in done.stderr
