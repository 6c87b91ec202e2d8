#include <string.h>

#include "cpu/reference/problem.h"

static ref_range concat_value(const ref_problem *problem, const int64_t *index) {
    const brz_concat_desc *desc = problem->desc;
    const int rank = (int)problem->dst->tensor->rank;
    const int axis = desc->axis < 0 ? desc->axis + rank : desc->axis;
    int64_t at[BRZ_MAX_RANK];
    memcpy(at, index, (size_t)rank * sizeof *at);
    int input = 0;
    while (at[axis] >= desc->srcs[input]->dims[axis]) at[axis] -= desc->srcs[input++]->dims[axis];

    const ref_argument *src = ref_argument_in(problem, BRZ_SRC_AT(input));
    if (src->scales || src->zero_points) return ref_input(src, at);
    return ref_exactly(ref_load(src->tensor->dtype, src->data, ref_offset(src->tensor, at)));
}

bool ref_prepare_concat(ref_problem *problem) {
    problem->value = concat_value;
    problem->post_ops = ((const brz_concat_desc *)problem->desc)->post_ops;
    return true;
}
