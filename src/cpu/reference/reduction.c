// Reductions: each element visits all of its terms.
#include <float.h>
#include <math.h>

#include "cpu/reference/problem.h"

static const double ROUNDOFF = 0x1p-24;

typedef struct totals {
    double count, sum, magnitude, least, most;
    double term_error;
    double growth, decay; // the products of the magnitudes above 1, and of those below
    double sign;
    bool has_nan, has_fraction;
} totals;

static void take(const brz_reduction_desc *desc, ref_range term, totals *t) {
    if (desc->algorithm >= BRZ_REDUCE_NORM_LP_MAX) {
        term = ref_eltwise(BRZ_ABS, term, 0, 0, false);
        if (desc->p != 1) term = ref_eltwise(BRZ_POW, term, 1, desc->p ? desc->p : 2, false);
    }
    const double x = term.exact;
    t->count++;
    t->sum += x;
    t->magnitude += fabs(x);
    t->least = x < t->least ? x : t->least;
    t->most = x > t->most ? x : t->most;
    *(fabs(x) > 1 ? &t->growth : &t->decay) *= fabs(x);
    t->sign *= x < 0 ? -1 : 1;
    t->has_nan |= isnan(x);
    t->has_fraction |= x != rint(x);
    if (isfinite(x)) t->term_error += term.high - term.low;
}

static totals visit(const ref_problem *problem, const int64_t *index) {
    const brz_tensor *src = problem->src->tensor, *dst = problem->dst->tensor;
    totals t = {.least = INFINITY, .most = -INFINITY, .growth = 1, .decay = 1, .sign = 1};
    int64_t at[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < src->rank; dim++) {
        if (!src->dims[dim]) return t;
        at[dim] = index[dim];
    }
    for (;;) {
        take(problem->desc, ref_input(problem->src, at), &t);
        int dim = (int)src->rank - 1;
        for (; dim >= 0; dim--) {
            if (dst->dims[dim] != 1) continue;
            if (++at[dim] < src->dims[dim]) break;
            at[dim] = 0;
        }
        if (dim < 0) return t;
    }
}

// Whole numbers add without error up to 2^24. Other sums have matmul's bound; but no sum is a chain
// of more than a few thousand additions, so the bound stops growing.
static ref_range sum_of(const totals *t) {
    const bool is_exact = !t->has_fraction && t->magnitude <= 0x1p24;
    const double roundings = is_exact ? 0 : 4 * sqrt(fmin(t->count, 4096));
    return ref_in_f32(
        ref_widened(ref_exactly(t->sum), roundings * ROUNDOFF * t->magnitude + t->term_error));
}

static ref_range product_of(const totals *t) {
    const double product = t->sign * t->growth * t->decay;
    if (t->growth > FLT_MAX || (t->decay < FLT_MIN && t->decay != 0)) // the order decides
        return (ref_range){product, -INFINITY, INFINITY, .may_be_nan = true};
    const bool is_exact = !t->has_fraction && t->growth <= 0x1p24;
    return ref_widened(ref_exactly(product),
                       is_exact ? 0 : expm1(t->count * ROUNDOFF) * fabs(product));
}

// The root's exponent is rounded to f32.
static ref_range root(ref_range x, double p) {
    ref_range y = ref_eltwise(BRZ_POW, x, 1, (float)(1 / p), false);
    y.exact = pow(x.exact, 1 / p);
    return y;
}

static ref_range reduction_value(const ref_problem *problem, const int64_t *index) {
    const brz_reduction_desc *desc = problem->desc;
    const totals t = visit(problem, index);
    if (t.has_nan) return ref_exactly(NAN);
    const double p = desc->p ? desc->p : 2;
    const ref_range sum = sum_of(&t), epsilon = ref_exactly(desc->epsilon);
    switch (desc->algorithm) {
    case BRZ_REDUCE_SUM: return sum;
    case BRZ_REDUCE_MEAN: return ref_pairwise(BRZ_MUL, sum, ref_in_f32(ref_exactly(1 / t.count)));
    case BRZ_REDUCE_MUL: return product_of(&t);
    case BRZ_REDUCE_MIN: return ref_in_f32(ref_exactly(t.least));
    case BRZ_REDUCE_MAX: return ref_in_f32(ref_exactly(t.most));
    case BRZ_REDUCE_NORM_LP_MAX: return root(ref_pairwise(BRZ_MAX, sum, epsilon), p);
    case BRZ_REDUCE_NORM_LP_SUM: return root(ref_pairwise(BRZ_ADD, sum, epsilon), p);
    case BRZ_REDUCE_NORM_LP_POWER_P_MAX: return ref_pairwise(BRZ_MAX, sum, epsilon);
    default: return ref_pairwise(BRZ_ADD, sum, epsilon);
    }
}

bool ref_prepare_reduction(ref_problem *problem) {
    problem->value = reduction_value;
    problem->post_ops = ((const brz_reduction_desc *)problem->desc)->post_ops;
    return true;
}
