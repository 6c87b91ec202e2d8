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
export OMP_NUM_THREADS=1             # its compiler crashes when two threads use it
if [[ ! -e $OCL_ICD_VENDORS ]]; then
    echo "SKIPPED: races and bounds: there is no $OCL_ICD_VENDORS; OCLGRIND_ICD names another" >&2
    [[ ${CI:-} != true ]]
    exit
fi

# Its findings go to standard error, and leave the exit status alone. Guards would hide an overrun.
log=$build/oclgrind.log
check() {
    printf 'Oclgrind, %s: ' "$*"
    if ! "$build/brazen" check --device=opencl --every-config --no-guards "$@" 2>"$log" ||
        [[ -s $log ]]; then
        cat "$log"
        exit 1
    fi
}

# A large tile takes seconds to simulate, so these are single tiles, cut short on every side and
# deep enough to reuse a stage: each operand along k and across it, by vector and by element.
# There is no sum post-op: threads past an edge read the nearest dst element, and discard it.
check --matmul --dt=f32 --stag=ab --wtag=ab --bia-dt=f32 7x36:36x60
check --tuning=tile=x64x --matmul --dt=bf16 --stag=ba --wtag=ba --attr-post-ops=add:bf16:3 7x33:33x61
check --tuning=tile=x64x32 --matmul --dt=f16 --stag=ab,ba --wtag=ab,ba 12x68:68x36
check --tuning=tile=8x64x32 --batch=tests/cases/quantised_matmul.txt
check --matmul --dt=f16 --wtag=abc,acb 3x5x24:3x24x3 --wtag=ab 9x7:7x1
check --batch=tests/cases/generic/map.txt
check --batch=tests/cases/generic/window.txt
check --batch=tests/cases/generic/depthwise.txt
check --batch=tests/cases/generic/types.txt
check --batch=tests/cases/generic/rnn.txt
check --tuning=tile=8x64 --conv --dt=f16 mb1ic8oc5_ih3kh3sh2ph1_iw5kw2pw1 \
    --dir=BWD_W mb1ic5oc5_ih3kh3sh2ph1_iw5kw3pw1
check --softmax --sdt=bf16 --ddt=bf16 5x264 3x40x12
check --lnorm --dir=FWD_D,BWD_DW --flags=CHAS 9x41
check --reduction --sdt=bf16 3x264:3x1 515x24:1x24 9x13:9x1
check --gnorm --dt=bf16 --tag=axb --dir=FWD_D,BWD_DW --flags=CH g8mb2ic40iw5 g2mb2ic6iw37
check --sdpa --dir=FWD_D --dt=bf16 --ktag=abdc --pages=12 --key-lengths=mixed --mask=buffer_1d \
    2x3x1x4:2x1x4x96:2x1x96x4
check --sdpa --dir=BWD_D --causal=bottom_right --query-lengths=mixed 1x2x4x5:1x1x5x7:1x1x7x6
