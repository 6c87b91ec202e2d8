#!/usr/bin/env bash
# Checks oneDNN's benchdnn files on the CPU, as far as Brazen implements them.
#
# Usage: test-benchdnn.sh DIR [BUILD]   (DIR holds benchdnn/matmul and its siblings)
set -euo pipefail
inputs=${1:?usage: test-benchdnn.sh DIR [BUILD]}/benchdnn
brazen=${2:-$(dirname "$0")/../build}/brazen
status=0

# No case may fail, and at least so many must pass, so that none slips back to unimplemented.
check() {
    local driver=$1 file=$2 least=$3 report summary
    shift 3
    report=$("$brazen" check --device=cpu "$@" "--$driver" "--batch=$inputs/$driver/$file") || true
    summary=${report##*$'\n'}
    echo "$file: $summary"
    if ! [[ $summary =~ passed:([0-9]+).*failed:0$ ]] || ((BASH_REMATCH[1] < least)); then
        grep '^[0-9]*:FAILED' <<<"$report" || true
        echo "FAILED: $file must have no failure and at least $least passes"
        status=1
    fi
}

check matmul test_matmul_smoke 144
check matmul test_matmul_gpu_smoke 270
check matmul test_matmul_ci 40
check eltwise test_eltwise_smoke 106
check eltwise test_eltwise_ci 1744
check binary test_binary_smoke 200
check binary test_binary_ci 4116
check binary test_binary_different_dt_ci 8288
check reorder test_reorder_smoke 288
check reorder test_reorder_ci 1316
exit "$status"
