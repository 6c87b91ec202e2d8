#!/bin/sh
# api_exports.sh LIBRARY INCLUDE_FOLDER: the library exports what its headers declare, and no more.
set -eu
declared=$(cat "$2"/brazen/*.h | grep -v '^#' | tr '\n' ' ' | grep -o 'BRZ_API [^(]*' | grep -o 'brz_[a-z0-9_]*$')
exported=$(nm --dynamic --defined-only "$1" | awk '{ print $3 }' | grep -Ev '^__(asan|odr_asan|start_asan|stop_asan)')
odd=$(printf '%s\n' "$declared" "$exported" | sort | uniq -u)
if [ -n "$odd" ]; then
    printf 'FAILED: only declared, or only exported:\n%s\n' "$odd"
    exit 1
fi
echo "$exported" | grep -qx brz_run
