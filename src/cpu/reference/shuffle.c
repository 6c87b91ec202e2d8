#include <string.h>

#include "cpu/reference/problem.h"

static ref_range shuffle_value(const ref_problem *problem, const int64_t *index) {
    const brz_shuffle_desc *desc = problem->desc;
    const brz_tensor *src = problem->src->tensor;
    const int axis = desc->axis < 0 ? desc->axis + (int)src->rank : desc->axis;
    const int64_t size = desc->group_size ? desc->group_size : 1, groups = src->dims[axis] / size;
    int64_t from[BRZ_MAX_RANK];
    memcpy(from, index, src->rank * sizeof *from);
    from[axis] = index[axis] % groups * size + index[axis] / groups;
    return ref_exactly(ref_load(src->dtype, problem->src->data, ref_offset(src, from)));
}

bool ref_prepare_shuffle(ref_problem *problem) {
    problem->value = shuffle_value;
    problem->post_ops = ((const brz_shuffle_desc *)problem->desc)->post_ops;
    return true;
}
