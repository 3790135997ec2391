#!/usr/bin/env bash
# Runs the core end-to-end tests on several versions of Kubernetes, and prints a table of results.
#
# usage: versions.sh [VERSION...]
set -euo pipefail
cd "$(dirname "$0")/.."

readonly python=${PYTHON:-/usr/bin/python3}
readonly core=(
    test/e2e/test_install.py::test_the_chart_places_the_examples_under_its_own_account
    test/e2e/test_install.py::test_the_chart_holds_back_only_gpu_pods_in_an_outage
    test/e2e/test_bursts.py::test_packing_fills_cards_one_by_one
    test/e2e/test_preemption.py::test_nobody_is_evicted_from_a_node_that_the_pod_cannot_use
    test/e2e/test_preemption.py::test_preemption_still_works_where_the_pod_can_run
    test/e2e/test_sharing.py::test_a_pod_refused_for_max_sharers_is_placed_once_a_sharer_leaves
    test/e2e/test_late_binding.py::test_the_room_is_held_across_a_restart_against_any_priority
    test/e2e/test_rare_nodes.py
    "test/e2e/test_waking.py::test_a_reserved_pod_is_deleted_before_it_binds[woken]"
)
(($# > 0)) || set -- 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3

mkdir -p build
rows=()
status=0
for version in "$@"; do
    programs=$(test/setup/control-plane.sh "$version")
    log=build/kubernetes-$version.log
    "$programs/kube-scheduler" --version
    SLICEWISE_CONTROL_PLANE=$programs "$python" -m pytest --quiet --color=no "${core[@]}" |
        tee "$log" || status=1
    rows+=("| $version | $(sed -n '$s/ in [0-9].*//p' "$log") |")
done

printf '%s\n' "" "| Kubernetes | Core tests |" "|---|---|" "${rows[@]}"
exit "$status"
