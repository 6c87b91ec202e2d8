#!/usr/bin/env bash
# The long forms of the tests in docs/limits.md, which are run on demand.
#
# Usage: test-long.sh random [DEVICE [THOUSANDS]]   small random cases; by default, a million on the CPU
#        test-long.sh kernels [DEVICE]              1,000 random kernels, with 100 shapes each
#        test-long.sh threads                       ThreadSanitizer, in build-tsan/
#        test-long.sh fuzz [SECONDS]                libFuzzer and damaged descriptors, in build-sanitize/
#        test-long.sh coverage                      the lines that the tests run, in build-coverage/
#
# The first two use build/. SEED picks other cases.
set -euo pipefail
cd "$(dirname "$0")/.."
seed=${SEED:-0}
jobs=$(nproc)
export OMP_WAIT_POLICY=passive

cases() { python3 -B tests/random_cases "$@"; }

# build FOLDER "TARGETS" CMAKE_OPTION...
build() {
    cmake -S . -B "$1" "${@:3}"
    # shellcheck disable=SC2086
    cmake --build "$1" --parallel "$jobs" --target $2
}

case ${1:-} in
random)
    thousand() {
        cases --seed="$2" --kernels=1000 --elements=100 |
            OMP_NUM_THREADS=1 build/brazen check --device="$1" --batch=-
    }
    export -f cases thousand
    # shellcheck disable=SC2016
    seq $((seed * 1000000)) $((seed * 1000000 + ${3:-1000} - 1)) |
        xargs -P "$jobs" -n 1 bash -c 'thousand "$0" "$1"' "${2:-cpu}" |
        awk -F '[: ]' '/^tests:/ { tests += $2; passed += $4; next } { print }
            END { print passed " of " tests " passed" }'
    ;;
kernels)
    cases --seed="$seed" --kernels=1000 --shapes=100 --elements=8000 |
        build/brazen check --device="${2:-cuda}" --batch=-
    ;;
threads)
    build build-tsan stress -DBRAZEN_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug
    # ThreadSanitizer cannot see how OpenMP synchronises, so the ordeal brings its own threads.
    { cat tests/stress/primitives.batch && cases --seed="$seed" --kernels=100 --elements=20000; } |
        OMP_NUM_THREADS=1 build-tsan/tests/stress threads cpu --batch=-
    ;;
fuzz)
    build build-sanitize "stress fuzz_text fuzz_cache" -DCMAKE_C_COMPILER=clang \
        -DBRAZEN_SANITIZE=address,undefined
    for device in cpu sm_90a pvc gfx942; do
        cases --seed="$seed" --elements=100 |
            build-sanitize/tests/stress descriptors $device --seed="$seed" --batch=-
    done
    mkdir -p build-sanitize/corpus
    cases --seed="$seed" | split --lines=1 --suffix-length=3 - build-sanitize/corpus/
    cd build-sanitize
    tests/fuzz_text -max_total_time="${2:-600}" -close_fd_mask=3 corpus
    tests/fuzz_cache -max_total_time=$((${2:-600} / 10 + 1))
    ;;
coverage)
    build build-coverage all -DCMAKE_C_COMPILER=gcc -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS=--coverage -DCMAKE_CXX_FLAGS=--coverage
    find build-coverage -name '*.gcda' -delete
    # gcov's runtime adds exports of its own.
    scripts/run-tests.sh build-coverage --parallel "$jobs" -E '^api_exports$'
    # Each of the library's C files, then all of them.
    find build-coverage/CMakeFiles/brazen_objects.dir/src -name '*.gcno' -print0 |
        xargs -0 gcov --no-output |
        awk -F "[':% ]+" '/^File/ { file = $2 }
            /^Lines/ && file ~ /\.c$/ { print $3 "% " file; run += $3 * $5; lines += $5 }
            /^Lines/ { file = "" }
            END { printf "%.1f%% of %d lines\n", run / lines, lines }'
    ;;
*)
    sed -n 's/^# \?//; 4,10p' scripts/test-long.sh >&2
    exit 2
    ;;
esac
