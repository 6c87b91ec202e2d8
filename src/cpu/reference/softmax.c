// Softmax: each row's sums are found once, with their errors. docs/softmax_and_layer_norm.md
// derives the bounds.
#include <stdlib.h>

#include "cpu/reference/rows.h"

static const double U = REF_ROUNDOFF;

typedef struct row {
    double max, sum, sum_error;
} row;

typedef struct state {
    int axis;
    const ref_argument *y, *dy;
    row rows[];
} state;

// The relative error of e^below. Subtracting, and changing base, round its argument three times;
// it may be the product of two powers, each good to 8 roundoffs.
static double power_error(double below) { return (3 * fabs(below) + 18) * U; }

// A power that is subnormal may be zero.
static double flushed(const ref_problem *problem) { return problem->in_f64 ? 0x1p-1021 : 0x1p-125; }

static ref_range within(const ref_problem *problem, double x, double error, double least) {
    return ref_within(x, error * ref_precision(problem->in_f64) + least);
}

static void measure_forward(const ref_problem *problem, int axis, int64_t *index, row *r) {
    const int64_t length = problem->dst->tensor->dims[axis];
    *r = (row){-INFINITY, 0, 0};
    for (index[axis] = 0; index[axis] < length; index[axis]++)
        r->max = fmax(r->max, ref_element(problem->src, index));
    for (index[axis] = 0; index[axis] < length; index[axis]++) {
        const double x = ref_element(problem->src, index);
        if (x == -INFINITY) continue;
        const double power = exp(x - r->max);
        r->sum += power;
        r->sum_error += power * (power_error(x - r->max) + ref_sum_roundoff(length));
    }
}

static void measure_backward(const ref_problem *problem, int axis, int64_t *index, row *r) {
    const state *s = problem->state;
    const bool is_log = ((const brz_softmax_desc *)problem->desc)->algorithm == BRZ_SOFTMAX_LOG;
    const int64_t length = problem->dst->tensor->dims[axis];
    *r = (row){0, 0, 0};
    for (index[axis] = 0; index[axis] < length; index[axis]++) {
        const double term = ref_element(s->dy, index) * (is_log ? 1 : ref_element(s->y, index));
        r->sum += term;
        r->sum_error += fabs(term) * ref_sum_roundoff(length);
    }
}

static const row *row_at(const ref_problem *problem, const int64_t *index) {
    const state *s = problem->state;
    return &s->rows[ref_row_number(problem->dst->tensor, s->axis, index)];
}

static ref_range forward_value(const ref_problem *problem, const int64_t *index) {
    const brz_softmax_algorithm algorithm = ((const brz_softmax_desc *)problem->desc)->algorithm;
    const row *r = row_at(problem, index);
    if (r->sum == 0) return ref_exactly(algorithm == BRZ_SOFTMAX_INF_AS_ZERO ? 0 : NAN);
    const double below = ref_element(problem->src, index) - r->max;
    const double relative = r->sum_error / r->sum;
    if (algorithm == BRZ_SOFTMAX_LOG)
        return within(problem, below - log(r->sum),
                      relative + (2 * fabs(below) + 8 * log(r->sum)) * U, 0);
    const double y = exp(below) / r->sum;
    return within(problem, y, y * (power_error(below) + relative + 8 * U), flushed(problem));
}

static ref_range backward_value(const ref_problem *problem, const int64_t *index) {
    const state *s = problem->state;
    const row *r = row_at(problem, index);
    const double y = ref_element(s->y, index), dy = ref_element(s->dy, index);
    if (((const brz_softmax_desc *)problem->desc)->algorithm != BRZ_SOFTMAX_LOG) {
        const double dx = y * (dy - r->sum);
        return within(problem, dx, fabs(y) * r->sum_error + 2 * U * fabs(dx), flushed(problem));
    }
    const double dx = dy - exp(y) * r->sum;
    return within(problem, dx,
                  exp(y) * (r->sum_error + fabs(r->sum) * power_error(y)) + U * fabs(dx),
                  flushed(problem) * fabs(r->sum));
}

bool ref_prepare_softmax(ref_problem *problem) {
    const brz_softmax_desc *desc = problem->desc;
    const brz_tensor *shape = problem->dst->tensor;
    const int axis = desc->axis < 0 ? desc->axis + (int)shape->rank : desc->axis;
    const int64_t rows = ref_row_count(shape, axis);
    state *s = problem->state = malloc(sizeof *s + (size_t)rows * sizeof(row));
    if (!s) return false;
    *s = (state){axis, ref_argument_in(problem, BRZ_DST),
                 ref_argument_in(problem, BRZ_DIFF(BRZ_DST))};
    problem->value = s->dy ? backward_value : forward_value;
    problem->post_ops = desc->post_ops;
#pragma omp parallel for if (rows * shape->dims[axis] > REF_PARALLEL_VALUES)
    for (int64_t r = 0; r < rows; r++) {
        int64_t index[BRZ_MAX_RANK];
        ref_row_start(shape, axis, r, index);
        (s->dy ? measure_backward : measure_forward)(problem, axis, index, &s->rows[r]);
    }
    return true;
}
