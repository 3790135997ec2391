#!/usr/bin/env bash
# Packs WORK/root, which `make install` has filled, as a .deb in the folder OUTPUT.
#
# usage: deb.sh WORK VERSION OUTPUT
set -euo pipefail
umask 022

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "deb.sh: dpkg-shlibdeps is missing. On Debian or Ubuntu: apt-get install dpkg-dev" >&2
    exit 1
fi

readonly version=$2
architecture=$(dpkg --print-architecture)
package=$(realpath "$3")/slicewise_${version}_$architecture.deb
cd "$1"

strip --remove-section=.comment root/usr/bin/slicewise
gzip -9 --no-name root/usr/share/man/man1/slicewise.1
rm root/usr/share/man/man1/kubectl-slicewise.1
ln -s slicewise.1.gz root/usr/share/man/man1/kubectl-slicewise.1.gz

# dpkg-shlibdeps works only in a source package's tree.
mkdir debian root/DEBIAN
touch debian/control
libraries=$(dpkg-shlibdeps -O root/usr/bin/slicewise)

cat >root/DEBIAN/control <<EOF
Package: slicewise
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-slicewise}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du --summarize --apparent-size --block-size=1K root/usr | cut -f1)
Depends: ${libraries#shlibs:Depends=}
Recommends: ca-certificates
Section: admin
Priority: optional
Description: kube-scheduler extender for whole, MIG and time-sliced GPUs
 slicewise tells whole, MIG-partitioned and time-sliced GPUs apart, and places
 pods by fragmentation and replica pressure. It is also a kubectl plugin.
EOF
(cd root && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build root "$package" >/dev/null
echo "DEB  $package"
