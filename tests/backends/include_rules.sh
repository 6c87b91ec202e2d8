#!/bin/sh
# Checks who may know whom under the folder given (docs/backends.md), after showing that each rule
# catches a breach.
set -eu

vendors='nvidia|intel|amd'
runtimes='cuda|hip|level_zero|opencl|host'

# Prints the lines that break a rule.
breaches() (
    cd "$1"
    # A runtime knows no primitive and no kernel.
    grep -rnE '#include "(ops|plan|math|cpu|jit|gpu)/' runtime |
        grep -vE '"(gpu/vendors|jit/cache)\.h"'
    # Only a runtime's own folder sees inside it, and only a vendor's own.
    grep -rnE "#include \"(runtime/($runtimes)|gpu/($vendors))/" . |
        awk -F'"' '{ split($2, part, "/"); if (index($1, "./" part[1] "/" part[2] "/") != 1) print }'
    grep -rnE '#include "\.\./' .
    # Common code names a vendor's code only in the lists, and only where it can be left out.
    grep -rnE "brz_(($vendors)_|sm[0-9]+_|xmx_)" . | grep -vE "^\./gpu/($vendors)/" |
        grep -vE '^\./gpu/(lists|vendors)\.c:[0-9]+: *BRZ_GPU_[A-Z]+_ONLY\('
    true
)

sample=$(mktemp -d)
trap 'rm -rf "$sample"' EXIT
mkdir -p "$sample/runtime/hip" "$sample/gpu/amd" "$sample/gpu/generic"
echo '#include "plan/plan.h"' >"$sample/runtime/a.c"
echo '#include "runtime/cuda/driver.h"' >"$sample/runtime/hip/b.c"
echo '#include "gpu/nvidia/sm90/tiles.h"' >"$sample/gpu/amd/c.c"
echo '#include "../amd/d.h"' >"$sample/gpu/generic/d.c"
echo '&brz_sm90_contraction,' >"$sample/gpu/lists.c"
caught=$(set +e; breaches "$sample" | wc -l)
if [ "$caught" -ne 5 ]; then
    echo "the rules caught $caught of 5 planted breaches" >&2
    exit 1
fi

found=$(set +e; breaches "$1")
if [ -n "$found" ]; then
    printf 'These lines break the include rules:\n%s\n' "$found" >&2
    exit 1
fi
