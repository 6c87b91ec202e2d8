// Scales and zero points, which are operands like any other once they are imported.
#pragma once

#include "ops/operation.h"
#include "plan/contraction.h"

// Whether a slot is some tensor's BRZ_SCALES or BRZ_ZERO_POINTS.
static inline bool brz_is_quantisation(brz_slot slot) {
    return slot & BRZ_SCALES(BRZ_ZERO_POINTS(0));
}

// After the kind's `describe`. It ends the post-ops with the steps that quantise dst.
brz_status brz_quantisation_import(brz_operation *op);

// In these, `operand` holds scales or zero points.
brz_status brz_quantisation_check(const brz_operation *op, int operand);
// How many neighbours along its dim share a value; 1 where it broadcasts.
int64_t brz_quantisation_group(const brz_operation *op, int operand, int dim);
// Over dst's axes, matched from the last.
brz_view brz_quantisation_view(const brz_operation *op, int operand);
// With its owner's dim d along owner_axes[d].
brz_view brz_quantisation_view_on(const brz_operation *op, int operand, const int *owner_axes);

// The scales and zero points of an input whose dim d lies along axes[d].
brz_factors brz_lower_factors(const brz_operation *op, int owner, const int *axes);

// " --attr-scales=... --attr-zero-points=...", where there are any.
void brz_quantisation_print(const brz_operation *op, brz_text *text);
