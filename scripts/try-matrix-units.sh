#!/usr/bin/env bash
# Checks a GPU's matrix kernels against the reference, and times them beside the generic ones.
#
# Usage: try-matrix-units.sh DEVICE, after `make`. The build folder comes from BUILD.
set -euo pipefail
device=${1:?usage: try-matrix-units.sh hip|level_zero|opencl|cuda}
cd "$(dirname "$0")/.."
brazen=${BUILD:-build}/brazen

# The unit is forced, so a failed self-check fails the cases. MFMA takes no unsigned bytes.
cases=(--batch=tests/cases/matrix_units/{products,convolutions,attention}.txt)
if "$brazen" explain --device="$device" --tuning=impl=matrix --matmul --dt=u8:s8:s32 64x64:64x64 &>/dev/null; then
    cases+=(--batch=tests/cases/matrix_units/unsigned.txt)
fi
BRAZEN_VERBOSE=1 "$brazen" check --device="$device" "${cases[@]}" 2> >(grep -v '^--' >&2)

for impl in matrix generic; do
    "$brazen" bench --device="$device" --tuning=impl=$impl \
        --matmul --dt=f16,s8:s8:s32 --wtag=ba 4096x4096:4096x4096 \
        --dt=f16:u4:f16 --attr-scales=wei:per_ocic:f16:128x1 16x4096:4096x14336 \
        --conv --reset --dt=f16 --stag=axb --dtag=axb mb128ic128ih28oc128kh3ph1 \
        --sdpa --reset --dt=f16 --ktag=abdc 1x32x2048x128:1x32x128x2048:1x32x2048x128
done
