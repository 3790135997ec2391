#!/usr/bin/env bash
# Brings the generated files up to date: the chart's copy of the recommended scheduler config, its
# list of GPU resources, and the plain manifests. The tests fail while any of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly chart=deploy/helm/slicewise
readonly slicewise=${SLICEWISE:-build/slicewise}
helm=$(test/setup/helm.sh)/helm

{
    echo "# Copied from config/kube-scheduler.yaml by \`make manifests\`. Do not edit."
    cat config/kube-scheduler.yaml
} >"$chart/files/kube-scheduler.yaml"

# On a cluster without GPUs, the strict variant lists just the names that slicewise knows.
snapshot='{"kind": "List", "items": [{"kind": "Node", "metadata": {"name": "node"}}]}'
strict=$("$slicewise" scheduler-config --strict --snapshot - <<<"$snapshot")
{
    echo "# Generated from \`slicewise scheduler-config --strict\` by \`make manifests\`. Do not edit."
    grep -Eo 'nvidia\.com/[a-z0-9.-]+' <<<"$strict" | sed 's/^/- /'
} >"$chart/files/gpu-resources.yaml"

manifests=$("$helm" template slicewise "$chart" --namespace slicewise --kube-version 1.34.3)
{
    echo "# Generated from $chart by \`make manifests\`. Do not edit."
    echo "$manifests"
} >deploy/kustomize/slicewise.yaml
