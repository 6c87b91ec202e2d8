#!/bin/sh
# api_exports.sh LIBRARY INCLUDE_FOLDER CONFIG_HEADER: the library exports what its headers
# declare, and no more.
set -eu
declared=$(cat "$2"/brazen/*.h "$2"/brazen/primitives/*.h | grep -v '^#' | tr '\n' ' ' | grep -o 'BRZ_API [^(]*' | grep -o 'brz_[a-z0-9_]*$')
left_out=$(awk '$2 ~ /^BRZ_WITH_/ && $3 == 0 { print "^brz_" tolower(substr($2, 10)) "_" }' "$3")
declared=$(echo "$declared" | grep -v "${left_out:-^$}")
exported=$(nm --dynamic --defined-only "$1" | awk '{ print $3 }' | grep -Ev '^__(asan|odr_asan|start_asan|stop_asan)')
odd=$(printf '%s\n' "$declared" "$exported" | sort | uniq -u)
if [ -n "$odd" ]; then
    printf 'FAILED: only declared, or only exported:\n%s\n' "$odd"
    exit 1
fi
echo "$exported" | grep -qx brz_run
