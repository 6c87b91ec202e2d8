// Zero points of integer operands, which sm90_zero_points.cuh takes out of the finished sums.
#pragma once

#include "gpu/nvidia/sm90/operands.h"

static inline bool brz_sm90_has_zero_points(const brz_contraction *problem) {
    return brz_is_present(&problem->a_factors.zero_points) ||
           brz_is_present(&problem->b_factors.zero_points);
}

// Why the kernel cannot take the problem's zero points, or NULL.
const char *brz_sm90_zero_points_objection(const brz_contraction *problem);

// Sums an operand along K into scratch, if the other has zero points; else `sums` stays absent.
brz_status brz_sm90_sum_operand(brz_plan *plan, const brz_contraction *problem,
                                const brz_view *operand, int outer_axis, brz_view *sums);

void brz_sm90_emit_zero_points(brz_recipe *recipe, const brz_contraction *problem,
                               const brz_view *a_sums, const brz_view *b_sums);
