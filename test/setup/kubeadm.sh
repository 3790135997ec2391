#!/usr/bin/env bash
# Prints a directory that holds kubeadm.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly version=1.34.3
programs=(kubeadm)
conda_packages=("kubernetes-server=$version")
prefix=$cache/kubeadm-$version

# Each kubeadm reads only some versions of its config, and writes only some of Kubernetes.
path_has_version() {
    [[ $(kubeadm version --output=short 2>/dev/null) == "v$version" ]]
}

download_release() {
    download_kubernetes "$version" "$1" kubeadm
}

provide path_has_version
