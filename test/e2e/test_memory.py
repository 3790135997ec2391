"""What happens when the system refuses memory, and when a request would need too much of it."""

import resource
import subprocess

from harness import PATIENCE, ROOT, clean_environment

MIB = 2**20


def test_a_failed_allocation_ends_the_process_with_one_line(tmp_path):
    # AddressSanitizer cannot run under a cap on memory.
    subprocess.run(["make", "-s", "-C", ROOT, "BUILD=build", "build/slicewise"], check=True)
    dump = tmp_path / "dump.json"
    dump.write_bytes(b" " * 64 * MIB)

    done = subprocess.run(
        [ROOT / "build/slicewise", "status", "--snapshot", dump],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (32 * MIB, 32 * MIB)),
        env=clean_environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    assert (done.returncode, done.stdout, done.stderr) == (1, "", "slicewise: out of memory\n")
