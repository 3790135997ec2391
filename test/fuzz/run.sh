#!/usr/bin/env bash
# Runs fuzz targets side by side, and fails if any of them finds a fault.
#
# usage: run.sh BUILD_FOLDER SECONDS|short TARGET...
#
# A timed run adds to the corpus that earlier ones left in the build folder. The short pass starts
# from the seeds alone, with a fixed random seed and number of inputs.
set -euo pipefail

if (($# < 3)) || [[ ! $2 =~ ^(short|[1-9][0-9]*)$ ]]; then
    echo "usage: run.sh BUILD_FOLDER SECONDS|short TARGET..." >&2
    exit 2
fi
here=$(dirname "$0")
readonly here build=$1 length=$2 short_runs=5000
shift 2

# fuzz TARGET: becomes the fuzzer, so that stopping the job stops it.
fuzz() {
    local corpus=$build/corpus/$1 options=("-max_total_time=$length")
    if [[ $length == short ]]; then
        corpus=$build/short-corpus/$1
        rm -rf "$corpus"
        # Compared values include addresses, which differ from run to run.
        options=(-seed=1 "-runs=$short_runs" -reload=0 -use_cmp=0)
    fi
    mkdir -p "$corpus"
    exec "$build/fuzz_$1" "${options[@]}" -dict="$here/words.dict" -max_len=8192 -timeout=60 \
        -close_fd_mask=3 -print_final_stats=1 -artifact_prefix="$build/findings/$1-" \
        "$corpus" "$here/seeds/$1"
}

declare -A job_of
trap 'jobs -p | xargs -r kill 2>/dev/null' EXIT
mkdir -p "$build/findings" "$build/logs"
for target in "$@"; do
    fuzz "$target" </dev/null >"$build/logs/$target.log" 2>&1 &
    job_of[$target]=$!
done

status=0
for target in "$@"; do
    log=$build/logs/$target.log
    if wait "${job_of[$target]}"; then
        echo "fuzz: $target: $(grep '^fuzzed ' "$log")"
    else
        tail -n 60 "$log" >&2
        echo "fuzz: $target FAILED; to repeat it: $build/fuzz_$target $build/findings/FILE" >&2
        status=1
    fi
done
exit "$status"
