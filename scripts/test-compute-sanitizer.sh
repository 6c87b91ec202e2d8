#!/usr/bin/env bash
# Runs the CUDA kernels under each of compute-sanitizer's tools. It needs an NVIDIA GPU.
#
# Usage: test-compute-sanitizer.sh BUILD
set -euo pipefail
build=$(realpath "${1:?usage: test-compute-sanitizer.sh BUILD}")
cd "$(dirname "$0")/.."
export XDG_CACHE_HOME=$build/tests/cache

# With no GPU, a mistake in the cases would go unseen.
"$build/brazen" check --device=cpu --batch=tests/cases/sanitizer.batch

if ! reason=$("$build/brazen" check --device=cuda --eltwise 1 2>&1); then
    echo "SKIPPED (no GPU): compute-sanitizer: $reason" >&2
    exit
fi

check=("$build/brazen" check --device=cuda --every-config --no-guards
    --batch=tests/cases/sanitizer.batch)
"${check[@]}" # fills the kernel cache on all cores
for tool in memcheck synccheck racecheck; do
    echo "$tool:"
    OMP_NUM_THREADS=1 compute-sanitizer --tool "$tool" --error-exitcode 1 "${check[@]}"
done
