"""What the tests of `slicewise doctor` share."""

import json

from harness import run_slicewise


class Diagnosis:
    """A run of doctor, held to the rules that every run must keep."""

    def __init__(self, *arguments, **options):
        done = run_slicewise("doctor", "-o", "json", *arguments, **options)
        assert done.returncode in (0, 3), done.stderr
        self.checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
        self.findings = [each for check in self.checks.values() for each in check["findings"]]
        self.status = done.returncode
        assert (self.status == 3) == bool(self.named("error"))
        assert all(finding["fix"] for finding in self.findings)
        for name in self.named("skipped"):
            assert self.checks[name]["summary"] and self.checks[name]["toCheck"]

    def named(self, result):
        return {name for name, check in self.checks.items() if check["result"] == result}

    def subjects(self, check):
        return {each["code"]: each["subjects"] for each in self.checks[check]["findings"]}

    def codes(self, check):
        return set(self.subjects(check))
