#!/usr/bin/env bash
# Runs ctest, then lists what could not be tested, which ctest hides when the rest of a test passes.
#
# Usage: run-tests.sh BUILD [CTEST OPTIONS]
set -uo pipefail
build=${1:?usage: run-tests.sh BUILD [CTEST OPTIONS]}
shift

# Otherwise PoCL compiles each kernel a second time, at its first launch.
export POCL_WORK_GROUP_SPECIALIZATION=0

(cd "$build" && ctest --output-on-failure --no-tests=error "$@")
status=$?
skips=$(grep -as '^SKIPPED' "$build/Testing/Temporary/LastTest.log" | sort -u)
if [[ -n $skips ]]; then printf '\nNot tested on this machine:\n%s\n' "$skips"; fi
exit "$status"
