#include "cpu/reference/problem.h"

static ref_range reorder_value(const ref_problem *problem, const int64_t *index) {
    if (problem->src->scales || problem->src->zero_points) return ref_input(problem->src, index);
    return ref_exactly(ref_load(problem->src->tensor->dtype, problem->src->data,
                                ref_offset(problem->src->tensor, index)));
}

bool ref_prepare_reorder(ref_problem *problem) {
    problem->value = reorder_value;
    problem->post_ops = ((const brz_reorder_desc *)problem->desc)->post_ops;
    return true;
}
