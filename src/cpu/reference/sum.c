#include "cpu/reference/problem.h"

static ref_range sum_value(const ref_problem *problem, const int64_t *index) {
    const brz_sum_desc *desc = problem->desc;
    ref_range sum = ref_exactly(0);
    for (uint32_t i = 0; i < desc->src_count; i++) {
        const ref_range x = ref_input(ref_argument_in(problem, BRZ_SRC_AT(i)), index);
        const ref_range factor = ref_exactly(desc->factors ? desc->factors[i] : 1);
        sum = ref_pairwise(BRZ_ADD, sum, ref_pairwise(BRZ_MUL, x, factor));
    }
    return sum;
}

bool ref_prepare_sum(ref_problem *problem) {
    problem->value = sum_value;
    problem->post_ops = ((const brz_sum_desc *)problem->desc)->post_ops;
    return true;
}
