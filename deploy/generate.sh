#!/usr/bin/env bash
# Brings the generated files up to date: the GPU resources in the recommended scheduler config, the
# chart's copy of that, and the plain manifests. The tests fail while any of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly chart=deploy/helm/slicewise
readonly slicewise=${SLICEWISE:-build/slicewise}
helm=$(test/setup/helm.sh)/helm

# Without a cluster, scheduler-config lists just the names that slicewise knows.
readonly resource='^      - name: nvidia\.com/'
names=$("$slicewise" scheduler-config | grep "$resource")
recommended=$(
    sed '/managedResources:$/q' config/kube-scheduler.yaml
    echo "$names"
    sed '1,/managedResources:$/d' config/kube-scheduler.yaml | grep -v "$resource"
)
echo "$recommended" >config/kube-scheduler.yaml
{
    echo "# Copied from config/kube-scheduler.yaml by \`make manifests\`. Do not edit."
    echo "$recommended"
} >"$chart/files/kube-scheduler.yaml"

manifests=$("$helm" template slicewise "$chart" --namespace slicewise --kube-version 1.34.3)
{
    echo "# Generated from $chart by \`make manifests\`. Do not edit."
    echo "$manifests"
} >deploy/kustomize/slicewise.yaml
