#!/usr/bin/env bash
# Prints a directory that holds the kubelet.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly version=1.34.3
programs=(kubelet)
conda_packages=("kubernetes-server=$version")
prefix=$cache/kubelet-$version

download_release() {
    download_kubernetes "$version" "$1" kubelet
}

# One on PATH belongs to a real node, and may be a script that passes that node's settings.
provide false
