#!/usr/bin/env bash
# Runs the linters, and fails after the last if any of them found fault.
#
# usage: TIDY_FLAGS='compiler flags' lint.sh [c] [shell] [python] [javascript]   (default: all)
set -euo pipefail
cd "$(dirname "$0")/.."

readonly python=${PYTHON:-/usr/bin/python3}
failed=()

# check NAME COMMAND...
check() {
    echo "lint: $1"
    "${@:2}" || failed+=("$1")
}

# Prints the project's files that match a pattern, tracked by git or not.
files_named() {
    find . \( -path ./build -o -name '.?*' \) -prune -o -type f -name "$1" -print | sort
}

clang_tidy() {
    local flags files
    read -ra flags <<<"$TIDY_FLAGS"
    mapfile -t files < <(files_named '*.c')
    "$python" test/lint/tidy.py "${files[@]}" -- "${flags[@]}"
}

lint_c() {
    : "${TIDY_FLAGS:?must hold the compiler flags; make sets it}"
    check clang-format xargs -r clang-format --dry-run --Werror < <(files_named '*.[ch]')
    check layers "$python" test/lint/layers.py
    check clang-tidy clang_tidy
}

lint_shell() {
    check shellcheck xargs shellcheck .ci/run deploy/packaging/completion.bash < <(files_named '*.sh')
}

lint_python() {
    check flake8 xargs "$python" -m flake8 < <(files_named '*.py')
    check mypy xargs env MYPYPATH=test "$python" -m mypy --strict \
        < <(files_named '*.py' | grep -Ev '^\./test/(cli|common|e2e)/|/(test_[^/]*|conftest)\.py$')
}

lint_javascript() {
    # Debian's eslint keeps its modules where only Debian's own node looks by itself.
    check eslint xargs env NODE_PATH=/usr/share/nodejs eslint --format unix \
        < <(files_named '*.js')
    check tsc tsc --project extender/status/page
}

(($# > 0)) || set -- c shell python javascript
for language in "$@"; do
    case $language in
    c) lint_c ;;
    shell) lint_shell ;;
    python) lint_python ;;
    javascript) lint_javascript ;;
    *)
        echo "usage: lint.sh [c] [shell] [python] [javascript]" >&2
        exit 2
        ;;
    esac
done

if ((${#failed[@]} > 0)); then
    echo "lint: faults found by ${failed[*]}" >&2
    exit 1
fi
