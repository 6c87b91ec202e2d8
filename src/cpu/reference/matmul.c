// Matmul: one dot product per element; and dst's computed scales and random rounding.
#include <stdlib.h>

#include "cpu/reference/lines.h"

typedef struct operands {
    ref_lines src, weights;
    double roundoff;
} operands;

static ref_range matmul_value(const ref_problem *problem, const int64_t *index) {
    const operands *o = problem->state;
    const ref_range product =
        ref_dot(&o->src, index, &o->weights, index, 0, o->src.depth, o->roundoff);
    if (!problem->bias) return product;
    return ref_pairwise(BRZ_ADD, ref_in_f32(product), ref_input(problem->bias, index));
}

static int64_t group_size(const ref_argument *dst) {
    const uint32_t last = dst->tensor->rank - 1;
    return dst->tensor->dims[last] / dst->scales->tensor->dims[last];
}

// Before it is rounded to its type. `group` indexes the scales.
static ref_range computed_scale(const ref_problem *problem, brz_slot slot, const int64_t *group) {
    (void)slot;
    const brz_tensor *dst = problem->dst->tensor;
    const uint32_t last = dst->rank - 1;
    int64_t index[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < last; dim++) index[dim] = group[dim];
    ref_range largest = ref_exactly(0), outputs[REF_MAX_OUTPUTS];
    for (int64_t i = 0; i < group_size(problem->dst); i++) {
        index[last] = group[last] * group_size(problem->dst) + i;
        const ref_range x = ref_chain(problem, index, outputs);
        largest = ref_pairwise(BRZ_MAX, largest, ref_eltwise(BRZ_ABS, x, 0, 0, false));
    }
    const double highest = ref_highest(dst->dtype);
    if (problem->dst->scales->tensor->dtype == BRZ_E8M0)
        return ref_pairwise(BRZ_MUL, largest, ref_exactly(exp2(-floor(log2(highest)))));
    const ref_range ratio = ref_pairwise(BRZ_DIV, largest, ref_exactly(highest));
    return ref_eltwise(BRZ_CLIP, ratio, 0.125, ref_highest(BRZ_F8_E4M3), false);
}

static ref_range with_computed_scale(const ref_problem *problem, ref_range x,
                                     const int64_t *index) {
    const brz_tensor *dst = problem->dst->tensor;
    int64_t group[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < dst->rank; dim++)
        group[dim] = dim + 1 < dst->rank ? index[dim] : index[dim] / group_size(problem->dst);
    const ref_range scale = ref_evaluate_side(problem, BRZ_SCALES(BRZ_DST), group);
    const double highest = ref_highest(dst->dtype);
    return ref_eltwise(BRZ_CLIP, ref_pairwise(BRZ_DIV, ref_in_f32(x), scale), -highest, highest,
                       false);
}

// `noise` is a fraction of the last place. The result never falls as x grows.
static double rounded_at_random(brz_dtype dtype, double x, double noise) {
    const double place = ref_ulp(dtype, x), least_normal = ref_ulp(dtype, 0) / ref_ulp(dtype, 1);
    if (isnan(x)) return x;
    const double step = fabs(x) < least_normal && dtype != BRZ_BF16 ? place / 2 : place;
    const double magnitude = fmin(floor(fabs(x) / step + noise) * step, ref_highest(dtype));
    return copysign(magnitude < least_normal ? 0 : magnitude, x);
}

static ref_range narrowed(const ref_problem *problem, ref_range x, const int64_t *index) {
    const brz_matmul_desc *desc = problem->desc;
    x = desc->dst_scaling ? with_computed_scale(problem, x, index)
                          : ref_quantised(x, problem->dst, index);
    const ref_argument *seed = ref_argument_in(problem, BRZ_ROUNDING_SEED);
    if (!seed) return x;

    const brz_dtype dtype = problem->dst->tensor->dtype;
    const int bits = ref_bits(dtype) == 16 ? 8 : 16, parts = 32 / bits;
    const uint64_t position = (uint64_t)ref_offset(problem->dst->tensor, index);
    const uint32_t draw = ref_older_draw(*(const uint32_t *)seed->data, position / parts);
    const double noise = ldexp(draw >> position % parts * bits & ((1u << bits) - 1), -bits);
    x = ref_in_f32(x);
    x.exact = rounded_at_random(dtype, x.exact, noise);
    x.low = rounded_at_random(dtype, x.low, noise);
    x.high = rounded_at_random(dtype, x.high, noise);
    return x;
}

bool ref_prepare_matmul(ref_problem *problem) {
    const brz_matmul_desc *desc = problem->desc;
    problem->value = matmul_value;
    problem->side_value = computed_scale;
    problem->narrowed = narrowed;
    problem->post_ops = desc->post_ops;
    operands *o = problem->state = calloc(1, sizeof *o);
    if (!o || !ref_gather_operands(problem, &o->src, &o->weights)) return false;
    o->roundoff = ref_result_roundoff(problem, &o->src, &o->weights, desc->math);
    return true;
}
