#include <math.h>

#include "cpu/reference/problem.h"

static const double ROUNDOFF = 0x1p-24;

static ref_range diff_dst_at(const ref_problem *problem, const int64_t *index) {
    return ref_input(ref_argument_in(problem, BRZ_DIFF(BRZ_DST)), index);
}

static ref_range prelu_value(const ref_problem *problem, const int64_t *index) {
    return ref_binary(BRZ_PRELU, ref_input(problem->src, index), problem->weights, NULL, index);
}

static ref_range diff_src(const ref_problem *problem, const int64_t *index) {
    const ref_range x = ref_input(problem->src, index);
    if (isnan(x.exact)) return x;
    const ref_range slope = x.exact > 0 ? ref_exactly(1) : ref_input(problem->weights, index);
    return ref_pairwise(BRZ_MUL, slope, diff_dst_at(problem, index));
}

// It has a contraction's bound, and a rounding of each term.
static ref_range diff_weights(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    const brz_tensor *src = problem->src->tensor, *own = ref_argument_in(problem, slot)->tensor;
    int64_t count = 1;
    for (uint32_t dim = 0; dim < src->rank; dim++)
        if (own->dims[dim] == 1) count *= src->dims[dim];

    double sum = 0, magnitude = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t at[BRZ_MAX_RANK] = {0}, rest = i;
        for (uint32_t dim = 0; dim < src->rank; dim++) {
            at[dim] = own->dims[dim] == 1 ? rest % src->dims[dim] : index[dim];
            if (own->dims[dim] == 1) rest /= src->dims[dim];
        }
        const double x = ref_input(problem->src, at).exact;
        const double term = (x > 0 ? 0 : x) * diff_dst_at(problem, at).exact;
        sum += term;
        magnitude += fabs(term);
    }
    return ref_widened(ref_exactly(sum), (4 * sqrt((double)count) + 1) * ROUNDOFF * magnitude);
}

bool ref_prepare_prelu(ref_problem *problem) {
    const brz_prelu_desc *desc = problem->desc;
    problem->value = desc->diff_dst ? diff_src : prelu_value;
    problem->side_value = diff_weights;
    problem->post_ops = desc->post_ops;
    return true;
}
