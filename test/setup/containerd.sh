#!/usr/bin/env bash
# Prints a directory that holds Debian's containerd, runc, CNI plugins and static busybox.
#
# The packages are unpacked and not installed. Installing them would start containerd as a service,
# and replace the host's busybox, or the containerd and runc that Docker brought.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly packages=(containerd runc containernetworking-plugins busybox-static)
programs=(containerd containerd-shim-runc-v2 ctr runc ptp host-local loopback busybox)
prefix=$cache/containerd

unpack() {
    local package program
    say "unpacking ${packages[*]} into $prefix"
    rm -rf "$prefix"
    mkdir -p "$prefix/bin" "$prefix/packages"
    cd "$prefix/packages"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}" >&2 ||
        die "cannot download ${packages[*]}: it takes Debian or Ubuntu, after apt-get update"
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
    for program in "${programs[@]}"; do
        find . -type f -executable -name "$program" -exec mv {} "$prefix/bin" \;
    done
    cd "$prefix"
    rm -r packages
    touch complete
}

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
is_installed || unpack
is_installed || die "the packages lack one of: ${programs[*]}"
echo "$prefix/bin"
