#!/usr/bin/env bash
# Prints a directory that holds go and gofmt.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly version=1.26.3
readonly oldest_minor=22
programs=(go gofmt)
conda_packages=("go-nocgo=$version")
prefix=$cache/go-$version

is_recent_on_path() {
    [[ $(go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= oldest_minor))
}

download_release() {
    die "put Go 1.$oldest_minor or later on PATH, or micromamba, which can install it"
}

provide is_recent_on_path
