# Sourced by the other scripts, which then run from the top of the repository.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
    printf '\n== %s\n' "$*"
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

build() {
    make -s -j "${JOBS:-$(nproc)}" "$@"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Runs shell commands in the given order, one on each core, and fails if any does. Each one's output
# comes in a piece when it ends.
side_by_side() {
    (($#)) || return 0
    # shellcheck disable=SC2016 # the inner shell expands them
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c '
        output=$(bash -ec "$0" 2>&1 </dev/null) && result=passed || result=FAILED
        printf "\n== %s\n%s\n== %s in %d s: %s\n" "$0" "$output" "$result" "$SECONDS" "$0"
        [[ $result == passed ]]'
}

# The project's files, committed or not, that match the given globs.
project_files() {
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -e $file ]] || echo "$file"
    done
}

# Copies them to a folder, as a fresh clone would have them.
copy_project() {
    mkdir -p "$1"
    project_files . | tar -c -T - | tar -x -C "$1"
}

# One build with ASan and UBSan serves the unit tests and the fuzzers.
build_sanitized() {
    build BUILD=build/sanitized CC=clang WERROR=1 "$@" \
        CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
}

# Runs those of the build in the given folder.
run_unit_tests() {
    local source output
    for source in tests/unit/test_*.c; do
        output=$("$1/${source%.c}" 2>&1) || die "$1/${source%.c} failed:"$'\n'"$output"
        echo "${source##*/}: $(grep -c '^\[ *OK \]' <<<"$output") ok"
    done
}

# Debian's pytest belongs to the system's Python, which need not be the first on PATH.
PYTHON=${PYTHON:-/usr/bin/python3}
