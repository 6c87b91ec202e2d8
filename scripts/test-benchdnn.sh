#!/usr/bin/env bash
# Checks oneDNN's benchdnn files: each smoke file whole, and a seeded sample of each CI file.
# No case may fail or be unimplemented.
set -euo pipefail
usage='usage: test-benchdnn.sh [--whole | --sample=N] [--seed=N] [--device=D] [--drivers=A,B] DIR [BUILD]
  DIR         holds benchdnn/matmul and its siblings
  --whole     runs the CI files whole
  --sample=N  takes at most N cases of every file, the smoke files too
  --device=D  as for brazen check (default: cpu)'
drivers=(matmul eltwise binary reorder prelu sum concat shuffle zeropad softmax lnorm bnorm gnorm
    reduction pool resampling lrn conv deconv ip rnn sdpa)
# These drivers' CI files have large tensors, so by default fewer of their cases are taken.
declare -A smaller_samples=([zeropad]=100 [lnorm]=150 [bnorm]=100 [pool]=500 [conv]=400
    [deconv]=400 [ip]=10 [rnn]=100 [matmul]=5 [sdpa]=4)
device=cpu seed=0 smoke_sample=0 ci_sample=''

refuse() {
    printf 'test-benchdnn.sh: %s\n%s\n' "$1" "$usage" >&2
    exit 2
}

while [[ ${1-} == -* ]]; do
    case $1 in
    --whole) smoke_sample=0 ci_sample=0 ;;
    --sample=*) smoke_sample=${1#*=} ci_sample=${1#*=} ;;
    --seed=*) seed=${1#*=} ;;
    --device=*) device=${1#*=} ;;
    --drivers=*) IFS=, read -ra drivers <<<"${1#*=}" ;;
    --help) echo "$usage" && exit ;;
    *) refuse "$1 is not an option" ;;
    esac
    shift
done
(($# == 1 || $# == 2)) || refuse "expected DIR, and perhaps BUILD, after the options"
inputs=$1/benchdnn
brazen=${2:-$(dirname "$0")/../build}/brazen
status=0

fail() {
    echo "FAILED: $1"
    status=1
}

check() {
    local driver=$1 file=$2 sample=$3 began=$SECONDS report summary missing
    report=$("$brazen" check "--device=$device" "--seed=$seed" "--sample=$sample" "--$driver" \
        "--batch=$inputs/$driver/$file") || true
    summary=${report##*$'\n'}
    printf '%-28s %3d s  %s\n' "$file" $((SECONDS - began)) "$summary"
    missing=$(grep '^[0-9]*:UNIMPLEMENTED' <<<"$report") || true
    [[ -z $missing ]] || awk -F ' # ' '{ count[$NF]++ }
        END { for (why in count) printf "    unimplemented: %d for %s\n", count[why], why }' \
        <<<"$missing" | sort -k2,2nr | sed -n 1,3p

    if [[ $summary != tests:*\ failed:0 ]]; then
        grep '^[0-9]*:FAILED' <<<"$report" || true
        fail "$file"
    elif [[ -n $missing ]]; then
        echo "$missing"
        fail "$file has unimplemented cases"
    fi
}

for driver in "${drivers[@]}"; do
    [[ -f $inputs/$driver/test_${driver}_ci ]] || refuse "$inputs/$driver has no test_${driver}_ci"
    for path in "$inputs/$driver"/test_*_{smoke,ci}; do
        [[ -f $path ]] || continue
        case $path in
        *_grouped_ci) check "$driver" "${path##*/}" "${ci_sample:-150}" ;;
        *_smoke) check "$driver" "${path##*/}" "$smoke_sample" ;;
        *) check "$driver" "${path##*/}" "${ci_sample:-${smaller_samples[$driver]:-1500}}" ;;
        esac
    done
    # The sparse cases keep the sample of matmul's CI file small, so its other part runs apart.
    [[ $driver != matmul ]] || check matmul harness_matmul_regression "${ci_sample:-0}"
done
exit "$status"
