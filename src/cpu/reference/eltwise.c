#include "cpu/reference/problem.h"

static ref_range eltwise_value(const ref_problem *problem, const int64_t *index) {
    const brz_eltwise_desc *desc = problem->desc;
    return ref_eltwise(desc->algorithm, ref_input(problem->src, index), desc->alpha, desc->beta,
                       problem->coarse);
}

bool ref_prepare_eltwise(ref_problem *problem) {
    problem->value = eltwise_value;
    problem->post_ops = ((const brz_eltwise_desc *)problem->desc)->post_ops;
    return true;
}
