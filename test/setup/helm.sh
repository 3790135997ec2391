#!/usr/bin/env bash
# Prints a directory that holds helm. SLICEWISE_HELM_MIRROR replaces the release address.
set -euo pipefail
# shellcheck source=test/setup/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"

readonly version=3.19.0
readonly helm_url=${SLICEWISE_HELM_MIRROR:-https://get.helm.sh}
programs=(helm)
conda_packages=("kubernetes-helm=$version")
prefix=$cache/helm-$version

download_release() {
    local url=$helm_url/helm-v$version-$1.tar.gz sum
    sum=$(fetch "$url.sha256sum")
    download_member "$url" "${sum%% *}" "$1/helm"
}

provide true
