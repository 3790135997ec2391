# shellcheck shell=bash
# What the scripts that provide programs share. Each sets `programs`, `conda_packages` and `prefix`,
# defines download_release to fill $prefix/bin, and calls provide.
#
# Programs are kept in the user's cache, which all checkouts share.

readonly cache=${XDG_CACHE_HOME:-${HOME:?set HOME or XDG_CACHE_HOME}/.cache}/slicewise
readonly kubernetes_url=${SLICEWISE_KUBERNETES_MIRROR:-https://dl.k8s.io/release}
programs=()
conda_packages=()
prefix=

say() {
    echo "${0##*/}: $*" >&2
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
    links=$cache/path-$(sha256sum <<<"${paths[*]}" | cut -c1-12)
    mkdir -p "$links" && ln -sf "${paths[@]}" "$links" && echo "$links"
}

from_conda() {
    local tool
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null || continue
        say "installing ${conda_packages[*]} from conda-forge with $tool into $prefix"
        rm -rf "$prefix"
        if "$tool" create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "${conda_packages[@]}" >&2; then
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

# download_member URL SHA256 FOLDER/PROGRAM: takes one program from a .tar.gz.
download_member() {
    download "$1" "$2" "$prefix/archive.tar.gz"
    tar -xzf "$prefix/archive.tar.gz" -C "$prefix/bin" --no-same-owner --strip-components=1 "$3"
    rm "$prefix/archive.tar.gz"
}

# download_kubernetes VERSION PLATFORM PROGRAM...
download_kubernetes() {
    local program url sum
    for program in "${@:3}"; do
        url=$kubernetes_url/v$1/bin/${2/-//}/$program
        sum=$(fetch "$url.sha256")
        download "$url" "${sum%% *}" "$prefix/bin/$program"
    done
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

from_releases() {
    local platform
    platform=$(release_platform)
    say "downloading the official ${programs[*]} into $prefix"
    rm -rf "$prefix"
    mkdir -p "$prefix/bin"
    download_release "$platform"
    chmod +x "$prefix"/bin/*
}

is_installed() {
    local program
    [[ -e $prefix/complete ]] || return 1
    for program in "${programs[@]}"; do
        [[ -x $prefix/bin/$program ]] || return 1
    done
}

# provide CHECK: prints a directory that holds the programs. Those on PATH serve if the command
# CHECK succeeds; else they come from conda-forge, else from the projects' official releases.
provide() {
    # Another checkout may be installing right now.
    mkdir -p "$cache"
    exec 9>"$cache/lock"
    flock 9

    if "$1" && from_path; then
        return
    fi
    if ! is_installed; then
        trap 'is_installed || rm -rf "$prefix"' EXIT
        from_conda || from_releases
        touch "$prefix/complete"
        is_installed || die "the installation lacks one of: ${programs[*]}"
    fi
    echo "$prefix/bin"
}
