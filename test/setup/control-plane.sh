#!/usr/bin/env bash
# Prints a directory that holds etcd, Kubernetes' three control plane programs, and kubectl.
#
# usage: control-plane.sh [VERSION]
#
# Programs on PATH serve at any version, unless one is named. SLICEWISE_KUBERNETES_MIRROR and
# SLICEWISE_ETCD_MIRROR replace the release addresses.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly named_version=${1:-}
readonly version=${named_version:-1.34.3}
readonly etcd_release=v3.5.21
readonly etcd_url=${SLICEWISE_ETCD_MIRROR:-https://github.com/etcd-io/etcd/releases/download}
programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubectl)
conda_packages=("kubernetes-server=$version" "kubernetes-client=$version" etcd)
prefix=$cache/kubernetes-$version

path_has_version() {
    local program
    [[ -n $named_version ]] || return 0
    for program in kube-apiserver kube-controller-manager kube-scheduler; do
        [[ $("$program" --version 2>/dev/null) == "Kubernetes v$version" ]] || return 1
    done
}

download_release() {
    local name=etcd-$etcd_release-$1 sums sum
    download_kubernetes "$version" "$1" kube-apiserver kube-controller-manager kube-scheduler kubectl
    sums=$(fetch "$etcd_url/$etcd_release/SHA256SUMS")
    sum=$(grep -F "$name.tar.gz" <<<"$sums") || die "etcd's SHA256SUMS lacks $name.tar.gz"
    download_member "$etcd_url/$etcd_release/$name.tar.gz" "${sum%% *}" "$name/etcd"
}

if (($# > 1)) || [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    echo "usage: control-plane.sh [VERSION]   (such as 1.34.3)" >&2
    exit 2
fi
provide path_has_version
