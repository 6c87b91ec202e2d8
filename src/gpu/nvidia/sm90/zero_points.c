#include "gpu/nvidia/sm90/zero_points.h"

#include "gpu/generic/contraction_work.h"
#include "plan/reduce.h"

enum { LONGEST_K = 1 << 16 }; // f32 holds the sum of this many bytes exactly

const char *brz_sm90_zero_points_objection(const brz_contraction *problem) {
    if (!brz_sm90_has_zero_points(problem)) return NULL;
    if (!brz_sums_integers(problem) || brz_group_along_k(&problem->a_factors.zero_points) ||
        brz_group_along_k(&problem->b_factors.zero_points))
        return "it takes zero points only in integer sums, and none that vary along K";
    return problem->k > LONGEST_K ? "with zero points, K may be at most 65536" : NULL;
}

brz_status brz_sm90_sum_operand(brz_plan *plan, const brz_contraction *problem,
                                const brz_view *operand, int outer_axis, brz_view *sums) {
    const bool is_a = outer_axis == brz_axis_m(problem);
    if (!brz_is_present(&(is_a ? &problem->b_factors : &problem->a_factors)->zero_points))
        return BRZ_OK;
    const int k_axis = is_a ? brz_axis_n(problem) : brz_axis_m(problem);
    brz_space space = problem->chain.space;
    for (int axis = 0; axis < space.rank; axis++)
        if (axis != outer_axis && !operand->strides[axis]) space.dims[axis] = 1;
    *sums = brz_view_dense(brz_plan_scratch(plan, brz_space_count(&space) * (int64_t)sizeof(float)),
                           BRZ_F32, &space);
    for (int axis = 0; axis < space.rank; axis++)
        if (axis != outer_axis && !operand->strides[axis]) sums->strides[axis] = 0;

    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.chain, &space, sums);
    space.dims[k_axis] = problem->k;
    const brz_view terms = brz_with_k_as(*operand, k_axis);
    brz_chain_init(&sum.term, &space, &terms);
    return brz_plan_reduce(plan, &sum);
}

void brz_sm90_emit_zero_points(brz_recipe *recipe, const brz_contraction *problem,
                               const brz_view *a_sums, const brz_view *b_sums) {
    const int m = brz_axis_m(problem), n = brz_axis_n(problem);
    brz_define(recipe, "HAS_ZERO_POINTS", brz_sm90_has_zero_points(problem));
    if (!brz_sm90_has_zero_points(problem)) return;
    brz_pass_size(recipe, "depth", problem->k);
    brz_generic_emit_factor(recipe, problem, "a_zero_point", &problem->a_factors.zero_points, n,
                            "0.0f");
    brz_generic_emit_factor(recipe, problem, "b_zero_point", &problem->b_factors.zero_points, m,
                            "0.0f");
    brz_generic_emit_factor(recipe, problem, "a_sum", a_sums, n, "0.0f");
    brz_generic_emit_factor(recipe, problem, "b_sum", b_sums, m, "0.0f");
}
