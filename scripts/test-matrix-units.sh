#!/usr/bin/env bash
# Tests the kernels for matrix units without their hardware (docs/matrix_units.md). It installs what
# it needs, and takes the build folder from BUILD.
#
# Usage: test-matrix-units.sh [emulated | self_check | compiled | every_emulated | every_compiled]...
# The default is the first three, which sample what the last two do in full.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/test-backends-tools.sh
source scripts/test-backends-tools.sh

build=$(realpath -m "${BUILD:-build}")
brazen=$build/tests/backends/emulating_brazen
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BRAZEN_CACHE_DIR=off OMP_WAIT_POLICY=passive

# One chip of each unit.
chips=(dg2 pvc gfx90a gfx942 gfx1100 gfx1201)
on_level_zero=(dg2:level_zero pvc:level_zero)

# For each chip, a product that no other chip's covers. All are cut short along every axis.
declare -A products=(
    [dg2]="--conv --dt=bf16 --stag=axb --dtag=axb --dir=BWD_W mb2ic16oc40ih7kh3sh2ph1"
    [pvc]="--matmul --dt=f16:u4:f16 --wtag=ba --attr-scales=wei:per_ocic:f16:32x1
           --attr-zero-points=wei:per_ocic:u4:32x1 --bia-dt=f32 37x96:96x70"
    [gfx90a]="--matmul --dt=s8:s8:s32 --wtag=ba 37x304:304x70"
    [gfx942]="--conv --dt=s8:s8:f32 --stag=axb --dtag=axb --attr-post-ops=relu mb2ic48oc40ih5kh3ph1"
    [gfx1100]="--matmul --dt=u8:s8:f32 --wtag=ba --attr-post-ops=add:f16:3
               --attr-zero-points=src:common:3+wei:per_oc:s8 37x304:304x70"
    [gfx1201]="--matmul --dt=f16 --stag=ba --attr-post-ops=gelu_erf+sum:0.5 40x99:99x72"
)
attention="--sdpa --dt=bf16 --ktag=abdc --causal=bottom_right --attr-post-ops=mul:f32:per_oc
           1x2x35x40:1x1x40x99:1x1x99x72"

# The batch options of every case that a chip takes.
cases_of() {
    local file
    for file in tests/cases/matrix_units/*.txt; do
        if [[ $1 != gfx9* || $file != *unsigned* ]]; then echo "--batch=$file"; fi
    done
}

# emulate CHIP[:RUNTIME] OPTIONS...: an option may hold several.
emulate() {
    local options chip runtime
    IFS=: read -r chip runtime <<<"$1"
    read -rd '' -a options <<<"${*:2}" || true
    TEST_CHIP=$chip ZE_ENABLE_ALT_DRIVERS=$build/tests/backends/libtest_ze_driver.so \
        OCL_ICD_VENDORS=$deps/intel-opencl-rt/etc/OpenCL/vendors \
        LD_PRELOAD=$deps/intel-opencl-rt/lib/libstdc++.so.6 \
        "$brazen" check --device="${runtime:-opencl}" "${options[@]}"
}

# With impl=matrix, a case that the unit does not run fails as unimplemented.
test_emulated() {
    need_conda intel-opencl-rt=2026.2.0
    local chip
    for chip in "${chips[@]}" "${on_level_zero[@]}"; do
        printf '%s: ' "$chip"
        TEST_QUIRKS=trusted emulate "$chip" --tuning=impl=matrix "${products[${chip%:*}]}"
    done
    for chip in pvc gfx942 gfx1100; do # whose rows are in one lane, four and two
        printf '%s: ' "$chip"
        TEST_QUIRKS=trusted emulate "$chip" --tuning=impl=matrix "$attention"
    done
}

test_every_emulated() {
    need_conda intel-opencl-rt=2026.2.0
    local chip
    for chip in "${chips[@]}" "${on_level_zero[@]}"; do
        printf '%s: ' "$chip"
        emulate "$chip" "$(cases_of "$chip")"
    done
}

# Right, the unit runs. Wrong, it is named in one warning, and both cases pass without it.
test_self_check() {
    need_conda intel-opencl-rt=2026.2.0
    local log=$scratch/log problem="--matmul --dt=f16:f16:f32 --wtag=ba 24x64:64x72"
    export BRAZEN_VERBOSE=1
    emulate pvc "$problem" >"$log" 2>&1 || { cat "$log" && return 1; }
    if grep warning "$log" || ! grep -q 'matrix dpas' "$log"; then cat "$log" && return 1; fi

    TEST_QUIRKS=corrupt emulate pvc "$problem 24x32:32x72" >"$log" 2>&1 || { cat "$log" && return 1; }
    if grep 'matrix dpas' "$log" || [[ $(grep -c warning "$log") != 1 ]]; then cat "$log" && return 1; fi
    grep -E 'warning: .* generic kernels, since dpas failed its self-check .*: it gave' "$log"
}

need_compilers() {
    need_conda hip-runtime-amd=6.3.3
    need_ocloc
    export ROCM_PATH=$deps/hip-runtime-amd
    # The disassembler looks for this library by a name that Debian does not give it.
    ln -sf /usr/lib/*/libiga64.so.1 "$scratch/libiga64.so"
    export OCLOC="env LD_LIBRARY_PATH=$scratch:${BRAZEN_OCLOC%/*} $deps/intel-opencl-icd/usr/bin/ocloc"
    # Or a kernel that spills is compiled again, with its arrays in memory, and seems not to.
    export IGC_DisableRecompilation=1
}

# compile TARGET OPTIONS...: `explain` fails if a kernel that it keeps spills.
compile() {
    local options log=$scratch/$1.log
    read -rd '' -a options <<<"${*:2}" || true
    TEST_BINARIES=$(mktemp -dp "$scratch")
    export TEST_BINARIES
    "$brazen" explain --target="$1" --tuning=impl=matrix "${options[@]}" >"$log" 2>&1 ||
        { cat "$log" && return 1; }
    if grep 'kernel matrix_.* [1-9][0-9]* stack bytes' "$log"; then return 1; fi
    if [[ $1 == sm_* ]]; then
        echo "$1: no spills in $(grep -c '^ *kernel matrix_' "$log") launches"
    else
        python3 tests/backends/disassembly.py "$1" "$TEST_BINARIES"
    fi
}

large_product="--matmul --dt=bf16 --wtag=ba --bia-dt=f32 --attr-post-ops=gelu_erf 4096x4096:4096x4096"
large_convolution="--conv --dt=f16 --stag=axb --dtag=axb mb128ic256ih14oc256kh3ph1"
large_attention="--sdpa --dt=bf16 --ktag=abdc 4x32x4096x128:4x32x128x4096:4x32x4096x128"

test_compiled() {
    need_compilers
    compile sm_80 "$large_product"
    compile sm_86 "$large_convolution"
    compile sm_89 "$large_attention"
    compile sm_120 "$large_product"
    compile dg2 "$large_product"
    compile pvc "$large_attention"
    compile gfx90a "${products[gfx90a]}"
    compile gfx942 "$large_convolution"
    compile gfx1100 "$large_product"
    compile gfx1201 "$large_attention"
}

test_every_compiled() {
    need_compilers
    local target
    for target in sm_80 sm_86 sm_89 sm_120 "${chips[@]}"; do
        compile "$target" "$large_product --reset $large_convolution --reset $large_attention" \
            "$(cases_of "$target")"
    done
}

if (($# == 0)); then set -- emulated self_check compiled; fi
for part in "$@"; do
    if ! declare -F "test_$part" >/dev/null; then
        echo "test-matrix-units.sh: '$part' is not emulated, self_check, compiled, every_emulated or every_compiled" >&2
        exit 2
    fi
done

cmake --build "$build" --target emulating_brazen test_ze_driver --parallel "$(nproc)" >/dev/null
for part in "$@"; do
    echo "== Matrix units: $part"
    ("test_$part")
done
