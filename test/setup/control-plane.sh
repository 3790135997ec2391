#!/usr/bin/env bash
# Prints a directory that holds etcd, kube-apiserver, kube-scheduler and kubectl.
#
# usage: control-plane.sh [VERSION]
#
# The programs come from PATH (at any version, unless one is named), else from conda-forge, else
# from the projects' official releases. They are kept in the user's cache, which all checkouts
# share. SLICEWISE_KUBERNETES_MIRROR and SLICEWISE_ETCD_MIRROR replace the release addresses.
set -euo pipefail

readonly programs=(etcd kube-apiserver kube-scheduler kubectl)
readonly named_version=${1:-}
readonly version=${named_version:-1.34.3}
readonly etcd_release=v3.5.21
readonly kubernetes_url=${SLICEWISE_KUBERNETES_MIRROR:-https://dl.k8s.io/release}
readonly etcd_url=${SLICEWISE_ETCD_MIRROR:-https://github.com/etcd-io/etcd/releases/download}
readonly cache=${XDG_CACHE_HOME:-${HOME:?set HOME or XDG_CACHE_HOME}/.cache}/slicewise
readonly prefix=$cache/kubernetes-$version

say() {
    echo "control-plane.sh: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# Links the programs on PATH into one directory and prints it, if they are all there.
from_path() {
    local program path paths=() links
    for program in "${programs[@]}"; do
        path=$(command -v "$program") || return 1
        [[ $path == /* ]] || path=$PWD/$path
        paths+=("$path")
    done
    if [[ -n $named_version ]]; then
        [[ $(kube-apiserver --version) == "Kubernetes v$version" ]] || return 1
        [[ $(kube-scheduler --version) == "Kubernetes v$version" ]] || return 1
    fi
    links=$cache/path-$(sha256sum <<<"${paths[*]}" | cut -c1-12)
    mkdir -p "$links" && ln -sf "${paths[@]}" "$links" && echo "$links"
}

from_conda() {
    local tool
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null || continue
        say "installing Kubernetes $version and etcd from conda-forge with $tool into $prefix"
        rm -rf "$prefix"
        if "$tool" create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "kubernetes-server=$version" "kubernetes-client=$version" \
            etcd >&2; then
            return 0
        fi
        say "$tool failed"
    done
    return 1
}

fetch() {
    curl --fail --silent --show-error --location --proto-redir =https --connect-timeout 15 \
        --speed-limit 1000 --speed-time 60 --retry 2 "$1" || die "cannot download $1"
}

# download URL SHA256 FILE
download() {
    local actual
    fetch "$1" >"$3"
    actual=$(sha256sum <"$3" | cut -d' ' -f1)
    [[ $actual == "$2" ]] || die "wrong checksum for $1: expected '$2', got '$actual'"
}

release_platform() {
    case $(uname -sm) in
    "Linux x86_64") echo linux-amd64 ;;
    "Linux aarch64") echo linux-arm64 ;;
    "Linux ppc64le") echo linux-ppc64le ;;
    "Linux s390x") echo linux-s390x ;;
    *) die "Kubernetes releases no servers for $(uname -sm)" ;;
    esac
}

download_kubernetes() {
    local platform=$1 program url sum
    for program in kube-apiserver kube-scheduler kubectl; do
        url=$kubernetes_url/v$version/bin/${platform/-//}/$program
        sum=$(fetch "$url.sha256")
        download "$url" "${sum%% *}" "$prefix/bin/$program"
    done
}

download_etcd() {
    local name=etcd-$etcd_release-$1 sums sum
    sums=$(fetch "$etcd_url/$etcd_release/SHA256SUMS")
    sum=$(grep -F "$name.tar.gz" <<<"$sums") || die "etcd's SHA256SUMS lacks $name.tar.gz"
    download "$etcd_url/$etcd_release/$name.tar.gz" "${sum%% *}" "$prefix/etcd.tar.gz"
    tar -xzf "$prefix/etcd.tar.gz" -C "$prefix/bin" --no-same-owner --strip-components=1 \
        "$name/etcd"
    rm "$prefix/etcd.tar.gz"
}

from_releases() {
    local platform
    platform=$(release_platform)
    say "downloading the official Kubernetes $version and etcd $etcd_release into $prefix"
    rm -rf "$prefix"
    mkdir -p "$prefix/bin"
    download_kubernetes "$platform"
    download_etcd "$platform"
    chmod +x "$prefix"/bin/*
}

is_installed() {
    local program
    [[ -e $prefix/complete ]] || return 1
    for program in "${programs[@]}"; do
        [[ -x $prefix/bin/$program ]] || return 1
    done
}

if (($# > 1)) || [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    echo "usage: control-plane.sh [VERSION]   (such as 1.34.3)" >&2
    exit 2
fi

# Another checkout may be installing right now.
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9

if from_path; then
    exit 0
fi
if ! is_installed; then
    trap 'is_installed || rm -rf "$prefix"' EXIT
    from_conda || from_releases
    touch "$prefix/complete"
    is_installed || die "the installation lacks one of: ${programs[*]}"
fi
echo "$prefix/bin"
