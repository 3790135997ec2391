#!/bin/sh
# Says what to install if the compiler or a library is missing.
#
# usage: CC=cc check-libraries.sh PKG-CONFIG-NAME...
set -eu

missing=
if command -v pkg-config >/dev/null; then
    for library in "$@"; do
        pkg-config --exists "$library" || missing="$missing $library"
    done
else
    missing=" pkg-config"
fi
if ! command -v "${CC%% *}" >/dev/null; then
    missing="$missing ${CC%% *}"
elif ! echo '#include <uthash.h>' | $CC -E - >/dev/null 2>&1; then
    missing="$missing uthash"
fi

if [ -n "$missing" ]; then
    echo "slicewise cannot be built without:$missing" >&2
    echo "On Debian or Ubuntu, run: test/setup/packages.sh build" >&2
    echo "Elsewhere, install a C compiler, pkg-config and the headers of: $* uthash" >&2
    exit 1
fi
