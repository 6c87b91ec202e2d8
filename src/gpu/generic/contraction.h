// The generic product's kernel serves plain contractions and implicit ones, with a loader for each.
#pragma once

#include "gpu/generic/contraction_tiles.h"
#include "jit/recipe.h"
#include "plan/implicit.h"

enum { BRZ_GENERIC_RUN = 4 };

// An operand is fetched in runs of 1 or BRZ_GENERIC_RUN, along k or along its outer axis.
typedef struct brz_generic_fetch {
    int width;
    bool along_k;
} brz_generic_fetch;

// `implicit` is NULL, or holds the problem as its product.
brz_status brz_generic_emit_product(brz_plan *plan, const brz_contraction *problem,
                                    const brz_implicit *implicit, const brz_config *config);

// Gives implicit.cl its constants and arguments.
brz_generic_fetch brz_generic_describe_patches(brz_recipe *recipe, const brz_implicit *problem,
                                               const brz_generic_tile *tile);

// For any loader of patches: SUMS_PIXELS, SPATIAL, and lists of the window's sizes and strides.
void brz_generic_pass_geometry(brz_recipe *recipe, const brz_implicit *problem);
