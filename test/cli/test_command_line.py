"""What is made from the tables of commands and flags: help, completion and the man page."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import (
    PATIENCE,
    clean_environment,
    find_programs,
    run_slicewise,
    slicewise_binary,
    wait_until,
)

# What is typed before Tab, and what the line should become.
COMPLETIONS = [
    ("check-c", "check-config"),
    ("serve --log-f", "serve --log-format"),
    ("serve --log-format j", "serve --log-format json"),
    ("serve --log-level=d", "serve --log-level=debug"),
    ("serve --listen 127.0.0.1:1 --config only", "serve --listen 127.0.0.1:1 --config only.yaml"),
    ("serve --config=only", "serve --config=only.yaml"),
    ("check-config only", "check-config only.yaml"),
    ("serve --context only", "serve --context only"),
]


@pytest.fixture
def environment(tmp_path):
    """A home whose PATH has kubectl, and the program under each name that it is installed by."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("slicewise", "kubectl-slicewise", "kubectl_complete-slicewise"):
        (programs / name).symlink_to(slicewise_binary())
    (programs / "kubectl").symlink_to(find_programs() / "kubectl")
    (tmp_path / "only.yaml").touch()
    return clean_environment(tmp_path, {"PATH": f"{programs}:{os.environ['PATH']}", "TERM": "dumb"})


def run(environment, *command, stdin=""):
    return subprocess.run(
        command,
        input=stdin,
        env=environment,
        cwd=environment["HOME"],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def commands():
    listing = run_slicewise("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def flags_of(command):
    listing = run_slicewise(command, "--help").stdout.partition("Flags:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", listing, re.MULTILINE)


def candidates(output):
    return [line.split("\t")[0] for line in output.splitlines() if not line.startswith(":")]


def test_every_command_and_flag_is_completed_and_in_the_man_page(environment):
    page = run_slicewise("__man-page").stdout
    shown = run({**environment, "MANWIDTH": "100"}, "man", "--warnings", "-l", "-", stdin=page)
    sections = dict(re.findall(r"(?ms)^   slicewise (\S+)(.*?)(?=^ {0,3}\S)", shown.stdout))

    assert shown.stderr == ""
    assert "serve" in commands() and "--listen" in flags_of("serve")
    assert candidates(run_slicewise("__complete", "").stdout) == list(sections) == commands()
    for command in commands():
        flags = flags_of(command)
        assert candidates(run_slicewise("__complete", command, "-").stdout) == flags
        assert all(flag in sections[command] for flag in flags if flag != "--help")


def test_help_takes_a_command():
    assert run_slicewise("help", "serve").stdout == run_slicewise("serve", "--help").stdout


def test_as_a_kubectl_plugin_it_goes_by_that_name(environment):
    overview = run(environment, "kubectl", "slicewise", "--help").stdout
    serve = run(environment, "kubectl", "slicewise", "serve", "--help").stdout
    mistake = run(environment, "kubectl", "slicewise", "serve", "--nonsense")

    assert "\n  kubectl slicewise COMMAND" in overview
    assert "| kubectl slicewise serve" in serve
    assert "  slicewise " not in overview + serve
    assert mistake.returncode == 2
    assert mistake.stderr == (
        "kubectl slicewise: unknown flag --nonsense\nSee 'kubectl slicewise serve --help'.\n"
    )


def test_kubectl_completes_the_plugin(environment):
    def complete(*words):
        return candidates(run(environment, "kubectl", "__complete", "slicewise", *words).stdout)

    assert complete("") == commands()
    assert complete("serve", "--log-format", "") == ["text", "json"]


@pytest.mark.parametrize(
    "shell, setup",
    [
        (["bash", "--norc"], "source <(slicewise completion bash)"),
        (["zsh", "-f"], "autoload compinit; compinit -uD; source <(slicewise completion zsh)"),
    ],
    ids=["bash", "zsh"],
)
def test_tab_completes_in_a_terminal(shell, setup, environment, tmp_path):
    result = tmp_path / "result"
    # After Tab, Ctrl-A goes to the start of the line, to make an echo of it.
    lines = [f"slicewise {typed}\t\x01>>{result} echo " for typed, _ in COMPLETIONS]
    keyboard, terminal = pty.openpty()
    screen = bytearray()

    def shows_prompts(count):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return f"<{count}>".encode() in screen

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    options = {"env": environment, "cwd": tmp_path, **streams}
    with subprocess.Popen(["setsid", "--ctty", *shell], **options) as child:
        try:
            for count, line in enumerate([setup, *lines]):
                os.write(keyboard, f"{line}\nPS1='<'{count}'>'\n".encode())
                wait_until(lambda: shows_prompts(count), f"a prompt after {line!r}")
        finally:
            os.close(keyboard)
            os.close(terminal)
            child.kill()

    assert result.read_text().splitlines() == [f"slicewise {line}" for _, line in COMPLETIONS]


@pytest.mark.parametrize("typed, completed", COMPLETIONS)
def test_fish_completes(typed, completed, environment):
    script = f"slicewise completion fish | source; complete -C 'slicewise {typed}'"

    done = run(environment, "fish", "--no-config", "-c", script)

    assert done.stderr == ""
    assert candidates(done.stdout) == ([] if typed == completed else completed.split()[-1:])
