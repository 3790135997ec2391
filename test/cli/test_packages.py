"""Each way to install slicewise, from one build of a fresh clone. Nothing leaves tmp_path."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from demo.offline import SNAPSHOT
from harness import ROOT, clean_environment, pod, run_slicewise

BUILD_SECONDS = 900


def run(*command, cwd, env=None, succeeds=True):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=clean_environment(Path.home(), env),
        capture_output=True,
        text=True,
        timeout=BUILD_SECONDS,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A built clone of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("packages")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "--git-dir", folder / "origin.git"]
    run(*git, "init", "--bare", cwd=folder)
    run(*git, "--work-tree", ROOT, "add", "--all", cwd=folder)
    run(*git, "--work-tree", ROOT, "commit", "--message", "Working tree", cwd=folder)
    run("git", "clone", (folder / "origin.git").as_uri(), "clone", cwd=folder)
    run("make", f"-j{os.cpu_count()}", cwd=folder / "clone")
    return folder / "clone"


@pytest.fixture
def check_main_job(clone, serve, monkeypatch, tmp_path):
    """Have an installed program filter and score, while the clone that built it is out of reach."""

    def check(program):
        monkeypatch.setenv("SLICEWISE", str(program))
        monkeypatch.chdir(tmp_path)
        hidden = clone.rename(clone.with_name("hidden"))
        try:
            slicewise = serve("--snapshot", "-", stdin=SNAPSHOT)
            settings = yaml.safe_load(run_slicewise("scheduler-config").stdout)
        finally:
            hidden.rename(clone)
        nodes = ["qcs05", "qcs06"]
        scores = slicewise.prioritize(pod("notebook", 1, accept="whole,time-sliced"), nodes)
        assert scores["qcs05"] == 10 > scores["qcs06"]
        assert slicewise.passing(pod("train", 1, accept="whole"), nodes) == ["qcs06"]
        assert settings["extenders"][0]["filterVerb"] == "filter"

    return check


def test_make_install(clone, tmp_path, check_main_job):
    prefix = tmp_path / "my programs"

    run("make", "install", f"PREFIX={prefix}", cwd=clone)

    check_main_job(prefix / "bin/slicewise")
    assert "slicewise serve" in run("man", "-M", prefix / "share/man", "slicewise", cwd=tmp_path)
    assert run("git", "status", "--short", cwd=clone) == ""


def test_uninstall_removes_what_install_added_and_no_more(clone, tmp_path):
    theirs = tmp_path / "usr/local/bin/theirs"
    theirs.parent.mkdir(parents=True)
    theirs.touch()

    run("make", "install", f"DESTDIR={tmp_path}", cwd=clone)
    assert "usr/local/bin/kubectl-slicewise" in files_under(tmp_path)
    run("make", "uninstall", f"DESTDIR={tmp_path}", cwd=clone)

    assert files_under(tmp_path) == {"usr/local/bin/theirs"}
    assert not (tmp_path / "usr/local/share/doc/slicewise").exists()


def test_the_deb(clone, tmp_path, check_main_job):
    root = tmp_path / "root"
    run("make", "deb", cwd=clone)
    (package,) = clone.glob("build/slicewise_*.deb")

    run("dpkg-deb", "--raw-extract", package, root, cwd=tmp_path)

    check_main_job(root / "usr/bin/slicewise")
    run("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    assert "libmicrohttpd" in run("dpkg-deb", "--field", package, "Depends", cwd=tmp_path)
    assert all(path.exists() for path in root.rglob("*")), "a link leads nowhere"
    assert {
        "usr/bin/kubectl_complete-slicewise",
        "usr/share/man/man1/slicewise.1.gz",
        "usr/share/bash-completion/completions/slicewise",
        "usr/share/zsh/vendor-completions/_slicewise",
        "usr/share/fish/vendor_completions.d/slicewise.fish",
        "usr/share/doc/slicewise/config/kube-scheduler.yaml",
    } < files_under(root)


def test_the_image_root_works_alone_under_its_user(clone, tmp_path, check_main_job):
    root = tmp_path / "root"
    recipe = dict(re.findall(r"(?m)^(\w+) (.*)", (clone / "deploy/Containerfile").read_text()))
    run("deploy/packaging/rootfs.sh", "build/slicewise", root, cwd=clone)
    if os.geteuid() == 0:
        enter = [shutil.which("chroot", path="/usr/sbin:/usr/bin"), "--userspec", recipe["USER"]]
    else:
        enter = ["unshare", "--map-user", recipe["USER"].partition(":")[0], "--root"]
    command = shlex.join([*enter, str(root), *json.loads(recipe["ENTRYPOINT"])])
    container = tmp_path / "container"
    container.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    container.chmod(0o755)

    check_main_job(container)

    assert recipe["USER"] == "65532:65532"
    assert [name for name in files_under(root) if "bin/" in name] == ["usr/bin/slicewise"]
    assert "var/lib/dpkg/status.d/libc6" in files_under(root)


def test_the_program_is_hardened(clone):
    elf = run("readelf", "--wide", "--all", "build/slicewise", cwd=clone)

    assert re.search(r"FLAGS_1.* NOW PIE", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "__stack_chk_fail" in elf
    assert "__vsnprintf_chk" in elf


def test_without_the_libraries_make_says_what_to_do(tmp_path):
    nothing = {"PKG_CONFIG_LIBDIR": str(tmp_path)}

    said = run("make", "-C", ROOT, f"BUILD={tmp_path}", cwd=tmp_path, env=nothing, succeeds=False)

    assert re.search(r"cannot be built without:.* libmicrohttpd", said)
    assert "test/setup/packages.sh build" in said
    assert files_under(tmp_path) == set()
