#include "cpu/reference/derivatives.h"
#include "cpu/reference/problem.h"

static ref_range eltwise_value(const ref_problem *problem, const int64_t *index) {
    const brz_eltwise_desc *desc = problem->desc;
    return ref_eltwise(desc->algorithm, ref_input(problem->src, index), desc->alpha, desc->beta,
                       problem->coarse);
}

static ref_range eltwise_gradient(const ref_problem *problem, const int64_t *index) {
    const brz_eltwise_desc *desc = problem->desc;
    const ref_range data =
        ref_input(ref_argument_in(problem, desc->src ? BRZ_SRC : BRZ_DST), index);
    return ref_pairwise(BRZ_MUL,
                        ref_derivative(desc->algorithm, !desc->src, data, desc->alpha, desc->beta),
                        ref_input(ref_argument_in(problem, BRZ_DIFF(BRZ_DST)), index));
}

bool ref_prepare_eltwise(ref_problem *problem) {
    const brz_eltwise_desc *desc = problem->desc;
    problem->value = desc->diff_dst ? eltwise_gradient : eltwise_value;
    problem->post_ops = desc->post_ops;
    return true;
}
