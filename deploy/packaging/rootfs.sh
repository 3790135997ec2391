#!/usr/bin/env bash
# Fills the new folder ROOT with all that the image holds: the program, the libraries that it loads
# on this Debian system, the public CAs and one user.
#
# usage: rootfs.sh PROGRAM ROOT
set -euo pipefail
umask 022

if (($# != 2)); then
    echo "usage: rootfs.sh PROGRAM ROOT" >&2
    exit 2
fi
readonly program=$1 root=$2 user=65532
readonly authorities=/etc/ssl/certs/ca-certificates.crt

# Follows links, so that each file stands under the name that it is looked for by.
copy() {
    install -D -m "$1" "$2" "$root$2"
}

# Prints the packages that own these files. dpkg may know one under /lib or under /usr/lib.
packages_of() {
    realpath "$@" | sed -E 's|^(/usr)?|*|' | xargs dpkg-query --search |
        grep -v '^diversion' | sed 's/: .*//' | sort -u
}

# Vulnerability scanners read status.d, and the libraries' licences must travel with them.
record_package() {
    local name=${1%:*}
    dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/$name"
    if [[ -e /usr/share/doc/$name/copyright ]]; then
        copy 644 "/usr/share/doc/$name/copyright"
    fi
}

needed=$(ldd "$program")
if grep 'not found' <<<"$needed" >&2; then
    exit 1
fi
mapfile -t libraries < <(grep -o '/[^ ]*' <<<"$needed")
packages=$(packages_of "${libraries[@]}")

mkdir "$root"
mkdir -p "$root/etc" "$root/var/lib/dpkg/status.d"
install -D -m 755 --strip "$program" "$root/usr/bin/slicewise"
for library in "${libraries[@]}"; do
    copy 755 "$library"
done
for package in $packages ca-certificates; do
    record_package "$package"
done
copy 644 "$authorities"
copy 644 /etc/os-release
echo "slicewise:x:$user:$user::/nonexistent:/nonexistent" >"$root/etc/passwd"
echo "slicewise:x:$user:" >"$root/etc/group"
echo "hosts: files dns" >"$root/etc/nsswitch.conf"
