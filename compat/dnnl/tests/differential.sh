#!/usr/bin/env bash
# Runs the same seeded problems on oneDNN's CPU engine and on one of Brazen's, and compares them.
#
# Usage: differential.sh BUILD cpu|gpu FIRST_SEED COUNT
set -euo pipefail
build=$(realpath "${1:?usage: differential.sh BUILD cpu|gpu FIRST_SEED COUNT}")
onednn=${ONEDNN_ROOT:-$(dirname "$0")/../../../build-deps/onednn}
record=$(mktemp)
trap 'rm -f "$record"' EXIT

# The problems are too small for threads. The cap gives the same oneDNN kernels on newer CPUs.
export OMP_NUM_THREADS=1 ONEDNN_MAX_CPU_ISA=AVX512_CORE
summary=$(LD_LIBRARY_PATH=$onednn/lib "$build/compat/differential" record "$record" "$3" "$4" 2>&1) || {
    echo "$summary" >&2
    exit 1
}
if [[ $summary == *'on brazen'* ]]; then
    echo "oneDNN's libdnnl.so.3 is not in $onednn/lib: set ONEDNN_ROOT" >&2
    exit 1
fi
LD_LIBRARY_PATH=$build:${LD_LIBRARY_PATH:-} "$build/compat/differential" compare "$record" "$2"
