#!/usr/bin/env bash
# The library exports every function that oneDNN's headers declare, and nothing of Brazen's.
#
# Usage: exports.sh LIBRARY ONEDNN_INCLUDE_FOLDER
set -euo pipefail
# Unlike the build, this takes any dnnl_ name that stands before a parenthesis, outside comments.
declared=$(sed 's|//.*||' "$2"/oneapi/dnnl/*.h | grep -oE '\bdnnl_[a-z0-9_]+\(' | tr -d '(' | sort -u)
exported=$(nm --dynamic --defined-only "$1" | awk '{ print $3 }' | sort -u)
missing=$(comm -23 <(echo "$declared") <(echo "$exported"))
foreign=$(grep -v '^dnnl_' <<<"$exported" || true)
if [[ -n $missing$foreign ]] || ! grep -qx dnnl_sgemm <<<"$declared"; then
    printf 'FAILED. Not exported:\n%s\nExported, but not oneDNN'"'"'s:\n%s\n' "$missing" "$foreign" >&2
    exit 1
fi
echo "All $(wc -l <<<"$declared") declared functions are exported"
