#!/usr/bin/env bash
# Prints a directory that holds prometheus and promtool: from PATH, or else from Debian's package.
#
# The package is unpacked and not installed, since installing it would start a service that listens
# on every interface.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
readonly unpacked=$root/build/prometheus

has_programs() {
    [[ -x $1/prometheus && -x $1/promtool ]]
}

# Fetches the package into the current directory, with package lists of its own if the system's are
# missing or stale. Neither step needs root.
download() {
    local apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" download prometheus 2>/dev/null && return
    mkdir -p lists/partial
    apt+=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
    "${apt[@]}" update || echo "prometheus.sh: apt-get update failed; trying what it fetched"
    "${apt[@]}" download prometheus
}

unpack() {
    if ! command -v apt-get >/dev/null; then
        echo "prometheus.sh: put prometheus and promtool on PATH"
        exit 1
    fi
    mkdir -p "$root/build"
    scratch=$(mktemp -d "$unpacked.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    download
    dpkg-deb --extract prometheus_*.deb tree
    rm -rf "$unpacked"
    mv tree/usr/bin "$unpacked"
}

if installed=$(command -v prometheus) && has_programs "$(dirname "$installed")"; then
    dirname "$installed"
    exit 0
fi
has_programs "$unpacked" || unpack >&2
echo "$unpacked"
