#!/usr/bin/env bash
# Tests the back ends whose hardware is not here (docs/backends.md). It installs what it needs, on
# Debian 12 or a relative, and takes the build folder from BUILD.
#
# Usage: test-backends.sh [drivers | level_zero | usm | hip | compilers | vendors | sycl]...
# The default is all but sycl.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/test-backends-tools.sh
source scripts/test-backends-tools.sh

build=$(realpath -m "${BUILD:-build}")
drivers=$build/tests/backends
jobs=$(nproc)
export XDG_CACHE_HOME=$drivers/cache OMP_WAIT_POLICY=passive

# Seeded samples of the cases, since every kernel is a compile.
matmul_checks() {
    export BRAZEN_TUNING=impl=generic # the test drivers have no matrix units
    "$build/brazen" check --device="$1" --sample=7 --batch=tests/cases/matmul.txt &&
        "$build/brazen" check --device="$1" --sample=2 --batch=tests/cases/post_ops.txt &&
        "$build/brazen" check --device="$1" --sample=3 --batch=tests/cases/generic/map.txt
}

# Runs a command, and fails if it does or if the loader's leak checker objects.
without_leaks() {
    local output
    output=$("$@" 2>&1) || { echo "$output" && return 1; }
    grep -E '^tests:|passed' <<<"$output"
    if ! grep -q zeContextCreate <<<"$output"; then echo "the leak checker did not run" && return 1; fi
    ! grep LEAK <<<"$output"
}

intel_cpu_runtime() {
    need_conda intel-opencl-rt=2026.2.0
    export OCL_ICD_VENDORS=$deps/intel-opencl-rt/etc/OpenCL/vendors
    # It shows no platform if the system's older libstdc++ is loaded first.
    export LD_PRELOAD=$deps/intel-opencl-rt/lib/libstdc++.so.6
}

# ctest's part, on the system's Level Zero loader, which predates zeInitDrivers.
test_drivers() {
    scripts/run-tests.sh "$build" --parallel "$jobs" -R '^backends'
}

# The validation layer refuses OpenCL C, so here kernels go through ocloc and SPIR-V.
test_level_zero() {
    need_conda level-zero=1.33.1
    need_ocloc
    export LD_LIBRARY_PATH=$deps/level-zero/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    python3 tests/backends/discovery.py "$build"
    export ZE_ENABLE_ALT_DRIVERS=$drivers/libtest_ze_driver.so
    "$drivers/intel_records" level_zero

    intel_cpu_runtime
    export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
    export ZEL_ENABLE_BASIC_LEAK_CHECKER=1 TEST_QUIRKS=no-source XDG_CACHE_HOME=$drivers/cache/spirv
    without_leaks "$build/tests/test_streams" level_zero
    without_leaks "$drivers/ze_host"
    without_leaks matmul_checks level_zero
}

test_usm() {
    intel_cpu_runtime
    "$build/brazen" devices --runtime=opencl --verbose | grep -E 'usm_device +yes'
    export BRAZEN_TEST_DEVICES=opencl
    "$build/tests/test_streams"
    "$build/tests/test_opencl"
}

test_hip() {
    export ROCM_PATH=$drivers/rocm
    matmul_checks hip
}

# compile_for TARGET FILE: leaves its account in TARGET.log. A spill is printed but is no failure,
# since nothing has been tuned for these chips.
compile_for() {
    local log=$drivers/$1.log
    if ! "$build/brazen" explain --target="$1" --batch="$2" >"$log" 2>&1; then
        grep -E '^[0-9]+:FAILED .* # kernel .* spill bytes' "$log" || { cat "$log" && return 1; }
        if grep -Ev '^( |--)| # kernel .* spill bytes' "$log"; then return 1; fi
    fi
    echo "$1: $(grep -c '^ *kernel ' "$log") launches compiled"
}

# One chip of each vendor gets every generic kernel, and another every formula.
test_compilers() {
    need_conda hip-runtime-amd=6.3.3
    need_ocloc
    export ROCM_PATH=$deps/hip-runtime-amd BRAZEN_CACHE_DIR=off
    "$build/brazen" devices --runtime=hip | grep -E '^hip:'
    local target kernel
    for target in gfx1100 dg2; do compile_for $target tests/backends/formulas.txt; done
    for target in gfx942 pvc; do
        compile_for $target tests/backends/kernels.txt
        while read -r kernel; do
            grep -q "^ *kernel $kernel:" "$drivers/$target.log" ||
                { echo "$target: no case in tests/backends/kernels.txt uses $kernel" && return 1; }
        done < <(sed -nE 's/^BRZ_KERNEL.*\) ([a-z0-9_]+)\(.*/\1/p' src/gpu/generic/*.cl src/f64/*.cl)
    done
}

test_vendors() {
    local vendor folder=$build-vendor # beside the main build, so that a compiler cache serves both
    for vendor in NVIDIA INTEL AMD GENERIC NONE; do
        cmake -S . -B "$folder" -DBRAZEN_GPU_VENDORS=$vendor -DBRAZEN_WERROR=ON >/dev/null
        cmake --build "$folder" --parallel "$jobs" --target brazen_cli mlp >/dev/null
        python3 tests/backends/vendor_build.py "$folder" $vendor "$drivers"
    done
}

test_sycl() {
    need_conda dpcpp_linux-64=2025.3.2
    local dpcpp=$deps/dpcpp_linux-64 gcc_folder
    gcc_folder=$(dirname "$(g++ -print-libgcc-file-name)")
    "$dpcpp/bin/icpx" -fsycl -Wall -Wextra -Werror --gcc-install-dir="$gcc_folder" \
        -isystem "$dpcpp/include" -Iinclude -I"$build/include" examples/sycl_matmul.cpp \
        -L"$dpcpp/lib" -L"$build" -lbrazen -lOpenCL -Wl,-rpath,"$dpcpp/lib:$build" \
        -o "$build/sycl_matmul"
    OCL_ICD_VENDORS=$dpcpp/etc/OpenCL/vendors "$build/sycl_matmul"
}

if (($# == 0)); then set -- drivers level_zero usm hip compilers vendors; fi
for part in "$@"; do
    if ! declare -F "test_$part" >/dev/null; then
        echo "test-backends.sh: '$part' is not drivers, level_zero, usm, hip, compilers, vendors or sycl" >&2
        exit 2
    fi
done

scripts/install-deps.sh test
need_system_packages libze-dev
need_unpacked libamdhip64-dev
cmake -S . -B "$build" -DHIP_INCLUDE_DIR="$deps/libamdhip64-dev/usr/include" >/dev/null
cmake --build "$build" --parallel "$jobs" >/dev/null

for part in "$@"; do
    echo "== Back ends: $part"
    started=$SECONDS
    ("test_$part")
    echo "== Back ends: $part passed in $((SECONDS - started)) s"
done
