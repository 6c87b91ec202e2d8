#include "cpu/reference/problem.h"

static ref_range old_value(const ref_problem *problem, const int64_t *index) {
    const brz_tensor *dst = problem->dst->tensor;
    return ref_exactly(ref_load(dst->dtype, problem->dst->data, ref_offset(dst, index)));
}

bool ref_prepare_zeropad(ref_problem *problem) {
    problem->value = old_value;
    return true;
}
