#!/usr/bin/env bash
# Runs every formatter and linter, and fails if any of them objects.
#
# Usage: lint.sh BUILD [JOBS], where CMake has been run in BUILD.
set -uo pipefail
build=$(realpath "${1:?usage: lint.sh BUILD [JOBS]}")
jobs=${2:-$(nproc)}
cd "$(dirname "$0")/.." || exit

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

formatting() { files '*.[ch]' '*.cl' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror; }

# Only the files that this build compiles have flags to be checked with. The analyzer spends its whole
# budget of paths on most functions, and the default one would take a third of CI's time.
tidiness() {
    local budget=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=20000})
    { files '*.c' && realpath --relative-to=. "$build"/simd/{tile_kernels_avx*,*_portable}.c; } | while read -r file; do
        if grep -qF "$(realpath "$file")\"" "$build/compile_commands.json"; then
            echo "$file"
        else
            echo "not in this build, so not checked: $file" >&2
        fi
    done | xargs -P "$jobs" -n 4 clang-tidy --quiet "${budget[@]}" -p "$build" 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

shell_scripts() { files '*.sh' .ci/run | xargs shellcheck; }
python_style() { ruff format --check . && ruff check .; }
python_types() { python3 -m mypy; }

failed=()
for check in formatting shell_scripts python_style python_types tidiness; do
    echo "lint: $check"
    "$check" || failed+=("$check")
done
if ((${#failed[@]})); then
    echo "lint failed: ${failed[*]}" >&2
    exit 1
fi
