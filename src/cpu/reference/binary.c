#include "cpu/reference/problem.h"

static ref_range binary_value(const ref_problem *problem, const int64_t *index) {
    const brz_binary_desc *desc = problem->desc;
    return ref_binary(desc->algorithm, ref_input(problem->src, index), problem->src1,
                      problem->condition, index);
}

bool ref_prepare_binary(ref_problem *problem) {
    problem->value = binary_value;
    problem->post_ops = ((const brz_binary_desc *)problem->desc)->post_ops;
    return true;
}
