#!/usr/bin/env bash
# Runs the generic kernels in Oclgrind, which reports races and accesses out of bounds.
#
# Usage: test-oclgrind.sh BUILD
set -euo pipefail
build=$(realpath "${1:?usage: test-oclgrind.sh BUILD}")
cd "$(dirname "$0")/.."
export XDG_CACHE_HOME=$build/tests/cache

# As an OpenCL driver: the `oclgrind` command's preloading does not reach a dlopened loader.
export OCL_ICD_VENDORS=${OCLGRIND_ICD:-/usr/lib/oclgrind/liboclgrind-rt-icd.so}
export OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_MAX_ERRORS=5
export OCLGRIND_LOCAL_MEM_SIZE=49152 # room for the largest tile
if [[ ! -e $OCL_ICD_VENDORS ]]; then
    echo "SKIPPED: races and bounds: there is no $OCL_ICD_VENDORS; OCLGRIND_ICD names another" >&2
    [[ ${CI:-} != true ]]
    exit
fi

# Its findings go to standard error, and leave the exit status alone. Guards would hide an overrun.
log=$build/oclgrind.log
for file in tests/cases/generic/*.txt; do
    printf 'Oclgrind, %s: ' "$file"
    if ! "$build/brazen" check --device=opencl --every-config --no-guards --batch="$file" \
        2>"$log" || [[ -s $log ]]; then
        cat "$log"
        exit 1
    fi
done
