#!/usr/bin/env bash
# Tests libdnnl.so.3 against oneDNN: on the CPU engine, on OpenCL, and on the best GPU if there is one.
#
# Usage: run.sh BUILD, after building the target compat_tests there.
set -euo pipefail
build=$(realpath "${1:?usage: run.sh BUILD}")
cd "$(dirname "$0")"
export ONEDNN_ROOT=${ONEDNN_ROOT:-$PWD/../../../build-deps/onednn}
export POCL_WORK_GROUP_SPECIALIZATION=0 # otherwise PoCL compiles each kernel twice
unset BRAZEN_DEVICE

on_onednn() { LD_LIBRARY_PATH=$ONEDNN_ROOT/lib "$build/compat/$1" "${@:2}"; }
on_brazen() { LD_LIBRARY_PATH=$build:${LD_LIBRARY_PATH:-} "$build/compat/$1" "${@:2}"; }
run_programs() {
    local program expected actual
    for program in cnn_training lstm; do
        expected=$(on_onednn "$program" cpu)
        actual=$(on_brazen "$program" "$1")
        awk -f agree.awk <(echo "$expected") <(echo "$actual")
        echo "$program agrees with oneDNN on the $1"
    done
}

./exports.sh "$build/libdnnl.so.3" "$ONEDNN_ROOT/include"
./differential.sh "$build" cpu 0 4800
run_programs cpu
on_brazen test_beyond cpu

# PoCL takes seconds over each kernel, so this is one problem of each primitive but the RNN.
BRAZEN_DEVICE=opencl ./differential.sh "$build" gpu 27 20
BRAZEN_DEVICE=opencl on_brazen test_opencl
if [[ -x $build/compat/test_level_zero ]]; then
    BRAZEN_DEVICE=level_zero ZE_ENABLE_ALT_DRIVERS=$build/tests/backends/libtest_ze_driver.so \
        on_brazen test_level_zero
else
    echo "SKIPPED: this build has no Level Zero"
fi

if on_brazen test_beyond has-gpu; then
    ./differential.sh "$build" gpu 0 480
    run_programs gpu
    on_brazen test_beyond gpu
else
    echo "SKIPPED: there is no GPU"
fi
