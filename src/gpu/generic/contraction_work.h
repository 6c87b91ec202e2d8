// The parts of the generic contraction that any tiled product can use: handing out tiles and slices
// of k, reading factors, and finishing the sums.
#pragma once

#include "jit/injector.h"
#include "plan/contraction.h"

extern const brz_source brz_source_contraction_work_cl;

typedef struct brz_generic_slices {
    const brz_contraction *problem;
    int count;
    brz_view partials;
} brz_generic_slices;

// One slice needs no scratch.
brz_generic_slices brz_generic_slice(brz_plan *plan, const brz_contraction *problem, int count);

// Emits the space, and what contraction_work.cl needs but for the tile. Whether k is split is an
// argument, so that both ways share one compiled kernel.
void brz_generic_describe_work(brz_recipe *recipe, const brz_generic_slices *slices, int tile_k);

// Emits the epilogue. With INTEGER_SUMS the kernel's sums are s32: it converts them first if
// CONVERTS_SUMS, and otherwise passes their bits.
void brz_generic_inject_sums(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem,
                             const brz_site *site, int registers);

// Emits `float NAME(args, at)`, where k stands in for `k_axis`, the one that the operand lacks.
void brz_generic_emit_factor(brz_recipe *recipe, const brz_contraction *problem, const char *name,
                             const brz_view *factor, int k_axis, const char *if_absent);

// If there are several slices, adds them up in order and applies the chain.
brz_status brz_generic_add_slices(brz_plan *plan, const brz_generic_slices *slices);
