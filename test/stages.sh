#!/usr/bin/env bash
# Runs make targets as stages, then prints how long each took. It fails if any stage did.
#
# usage: stages.sh STEP...
#
# Steps run in order, and a step that fails is the last. A step is one or more lanes, joined by "+",
# that run side by side. A lane is targets, joined by ",", that run in order. The first lane writes
# to the screen as it goes, and the output of the others follows it.
set -euo pipefail

if (($# == 0)); then
    echo "usage: stages.sh TARGET[,TARGET...][+TARGET[,TARGET...]...]..." >&2
    exit 2
fi
scratch=$(mktemp -d)
readonly scratch row='%-14s %8s %8s  %s\n'
trap 'rm -rf "$scratch"' EXIT
SECONDS=0

run_stage() {
    local TIMEFORMAT='%0R %0U %0S' result=passed elapsed user system
    { time "${MAKE:-make}" "$1" 2>&3 || result=FAILED; } 3>&2 2>"$scratch/$1.time"
    read -r elapsed user system <"$scratch/$1.time"
    # shellcheck disable=SC2059
    printf "$row" "$1" "$elapsed s" "$((user + system)) s" "$result" >>"$scratch/table"
}

run_lane() {
    local target
    for target in ${1//,/ }; do
        run_stage "$target"
    done
}

run_step() {
    local lanes lane
    IFS=+ read -ra lanes <<<"$1"
    for lane in "${lanes[@]:1}"; do
        # A background job ignores Ctrl-C unless it is told otherwise.
        (trap 'exit 130' INT && run_lane "$lane") >"$scratch/$lane.log" 2>&1 &
    done
    run_lane "${lanes[0]}"
    wait
    for lane in "${lanes[@]:1}"; do
        cat "$scratch/$lane.log"
    done
}

status=0
for step in "$@"; do
    run_step "$step"
    if grep -q FAILED "$scratch/table"; then
        status=1
        break
    fi
done

# shellcheck disable=SC2059
printf "\n$row" Stage Elapsed CPU Result
cat "$scratch/table"
echo "$((SECONDS / 60)) min $((SECONDS % 60)) s in all"
exit "$status"
