#!/usr/bin/env bash
# Installs whichever Debian or Ubuntu packages of the named groups are missing.
set -euo pipefail

usage() {
    echo "usage: packages.sh GROUP...   (groups: build, image, demo, test, kubelet)" >&2
    exit 2
}

# Each group includes the one that its first line names.
packages_of() {
    case $1 in
    build)
        echo gcc libc6-dev make pkg-config libmicrohttpd-dev libcjson-dev libxxhash-dev libcurl4-openssl-dev \
            libyaml-dev libgnutls28-dev uthash-dev
        ;;
    image)
        packages_of build
        echo ca-certificates
        ;;
    demo)
        packages_of image
        echo python3 python3-yaml openssl curl
        ;;
    kubelet)
        packages_of demo
        echo python3-pytest python3-selenium python3-grpcio uidmap iproute2 libseccomp2
        ;;
    test)
        packages_of demo
        echo check clang-format clang-tidy shellcheck flake8 mypy python3-pytest python3-typeshed
        echo git dpkg-dev man-db zsh fish libfaketime
        echo clang libclang-rt-dev libgmp-dev libyajl-dev gcovr
        echo python3-pytest-xdist
        echo eslint node-typescript chromium chromium-driver python3-selenium fonts-dejavu-core
        ;;
    *)
        echo "packages.sh: unknown group '$1'" >&2
        usage
        ;;
    esac
}

# Prints those of the named packages that are not installed, one a line.
missing_among() {
    local installed package
    # dpkg-query fails when it has never heard of a package, which is then just missing.
    installed=$(dpkg-query --show --showformat '${db:Status-Status}:${Package}\n' "$@" \
        2>/dev/null || true)
    for package in "$@"; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed:$package"$'\n'* ]] || echo "$package"
    done
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    if [[ $(id -u) == 0 ]]; then
        echo "Installing: $*"
    elif command -v sudo >/dev/null; then
        echo "Installing with sudo: $*"
        apt=(sudo "${apt[@]}")
    else
        echo "packages.sh: sudo is missing. Run as root: apt-get install $*" >&2
        exit 1
    fi
    # One unreachable source fails the update, though it may not be a source that we need.
    "${apt[@]}" update || echo "packages.sh: apt-get update failed; trying the lists at hand" >&2
    "${apt[@]}" install --yes --no-install-recommends "$@"
}

(($# > 0)) || usage
names=$(for group in "$@"; do packages_of "$group"; done)
mapfile -t wanted < <(tr ' ' '\n' <<<"$names" | sort -u)

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    # Not an error: this system's equivalents may well be installed.
    echo "packages.sh: this is not Debian or Ubuntu, so nothing is installed for you." >&2
    echo "If the next step fails, install your system's equivalents of: ${wanted[*]}" >&2
    exit 0
fi

mapfile -t missing < <(missing_among "${wanted[@]}")
if ((${#missing[@]} > 0)); then
    install_packages "${missing[@]}"
fi
