#!/usr/bin/env bash
# Compiles the CUDA kernels of every test case, with no GPU, and fails if one that is kept spills.
#
# Usage: test-offline.sh BUILD
set -euo pipefail
build=$(realpath "${1:?usage: test-offline.sh BUILD}")
cd "$(dirname "$0")/.."
export XDG_CACHE_HOME=$build/tests/cache

if ! reason=$("$build/brazen" explain --target=sm_90a --eltwise 1 2>&1); then
    echo "SKIPPED: offline CUDA compiles: $reason" >&2
    [[ ${CI:-} != true ]]
    exit
fi

# explain TARGET TUNING FILE...: prints a line for each file, and everything after a failure.
explain() {
    local target=$1 tuning=$2 output
    shift 2
    for file in "$@"; do
        printf '%s %s %s: ' "$target" "$tuning" "$file"
        if ! output=$("$build/brazen" explain --target="$target" --tuning="$tuning" \
            --batch="$file" 2>&1); then
            echo "$output"
            return 1
        fi
        echo "$(grep -c '^ *kernel ' <<<"$output") kernels, no spills"
    done
}

explain sm_90a "" tests/cases/cuda/*.txt tests/cases/large.batch
explain sm_90a impl=generic tests/cases/generic/*.txt tests/cases/loaders/*.txt
explain sm_80 "" tests/backends/kernels.txt
for tile in 128x128 64x64 32x64 8x64; do
    explain sm_90a "impl=generic,tile=$tile" tests/cases/generic/contraction_edges.txt
done
