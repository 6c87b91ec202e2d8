// Layer and RMS norm: each row's statistics and sums are found once, with their errors.
// docs/softmax_and_layer_norm.md derives the bounds.
#include <stdlib.h>

#include "cpu/reference/rows.h"

// Of xhat from exact statistics: a root, a reciprocal, and three plain operations.
static const double XHAT_ROUNDOFFS = 16;

typedef struct estimate {
    double value, error;
} estimate;

typedef struct row {
    estimate mean, variance;
    estimate factor;    // 1 / sqrt(variance + epsilon)
    estimate g, g_xhat; // their means, in the backward pass
} row;

typedef struct state {
    int axis;
    int64_t length;
    double u; // the roundoff
    const ref_argument *scale, *shift, *dy, *bypass;
    row rows[];
} state;

#define EACH_VALUE(s, index)                                                                       \
    for ((index)[(s)->axis] = 0; (index)[(s)->axis] < (s)->length; (index)[(s)->axis]++)

static double sum_roundoff(const ref_problem *problem, int64_t count) {
    return ref_sum_roundoff(count) * ref_precision(problem->in_f64);
}

// The residual's sum is rounded as the problem's arithmetic rounds.
static double x_at(const ref_problem *problem, const int64_t *index) {
    const double x = ref_element(problem->src, index);
    if (!problem->src1) return x;
    const double residual = ref_element(problem->src1, index);
    return problem->in_f64 ? x + residual : (float)x + (float)residual;
}

static double parameter(const ref_argument *argument, int64_t column, double absent) {
    return argument ? ref_element(argument, &column) : absent;
}

static estimate inverse_deviation(const ref_problem *problem, estimate variance) {
    const double epsilon = ((const brz_layer_norm_desc *)problem->desc)->epsilon;
    const double value = 1 / sqrt(variance.value + epsilon), v = variance.value;
    const double most = 1 / sqrt(fmax(v - variance.error, 0) + epsilon);
    return (estimate){value, fmax(most - value, value - 1 / sqrt(v + variance.error + epsilon))};
}

static double xhat_at(const ref_problem *problem, const row *r, const int64_t *index) {
    return (x_at(problem, index) - r->mean.value) * r->factor.value;
}

// Only the mean's own rounding may grow with the mean; the sums' errors grow with the spread.
static void measure_statistics(const ref_problem *problem, int64_t *index, row *r) {
    const state *s = problem->state;
    const bool rms = ((const brz_layer_norm_desc *)problem->desc)->rms;
    const double n = (double)s->length, roundoff = sum_roundoff(problem, s->length) + 8 * s->u;
    long double sum = 0, sum_of_squares = 0; // so that they are good enough to judge f64
    double magnitude = 0, spread = 0;
    EACH_VALUE(s, index) {
        const double x = rms ? 0 : x_at(problem, index);
        sum += x;
        magnitude += fabs(x) / n;
    }
    const double mean = s->length ? (double)(sum / n) : 0, rough_error = roundoff * magnitude;
    EACH_VALUE(s, index) {
        const double apart = x_at(problem, index) - mean;
        spread += fabs(apart) / n;
        sum_of_squares += apart * apart / n;
    }
    const double squares = (double)sum_of_squares;
    const double mean_error = rms ? 0 : 2 * s->u * magnitude + roundoff * (spread + rough_error);
    r->mean = (estimate){mean, mean_error};
    r->variance = (estimate){squares, roundoff * (squares + rough_error * rough_error) +
                                          mean_error * (2 * sqrt(squares) + mean_error)};
}

static void measure_gradients(const ref_problem *problem, int64_t *index, row *r) {
    const state *s = problem->state;
    const double roundoff = sum_roundoff(problem, s->length) + 4 * s->u;
    EACH_VALUE(s, index) {
        const double g =
            ref_element(s->dy, index) * parameter(s->scale, index[s->axis], 1) / (double)s->length;
        const double product = g * xhat_at(problem, r, index);
        r->g = (estimate){r->g.value + g, r->g.error + roundoff * fabs(g)};
        r->g_xhat.value += product;
        r->g_xhat.error += (roundoff + XHAT_ROUNDOFFS * s->u) * fabs(product);
    }
    if (((const brz_layer_norm_desc *)problem->desc)->rms) r->g = (estimate){0, 0};
}

static const row *row_at(const ref_problem *problem, const int64_t *index) {
    const state *s = problem->state;
    return &s->rows[ref_row_number(problem->src->tensor, s->axis, index)];
}

static ref_range forward_value(const ref_problem *problem, const int64_t *index) {
    const state *s = problem->state;
    const row *r = row_at(problem, index);
    const double factor = r->factor.value, most = factor + r->factor.error;
    const double apart = x_at(problem, index) - r->mean.value;
    const double error = (r->mean.error + fabs(apart) * XHAT_ROUNDOFFS * s->u) * most +
                         fabs(apart) * r->factor.error;
    const double scale = parameter(s->scale, index[s->axis], 1);
    const double y = scale * apart * factor + parameter(s->shift, index[s->axis], 0);
    return ref_within(y, fabs(scale) * (error + s->u * fabs(apart) * most) + s->u * fabs(y));
}

static ref_range backward_value(const ref_problem *problem, const int64_t *index) {
    const state *s = problem->state;
    const row *r = row_at(problem, index);
    const double factor = r->factor.value;
    const double g = ref_element(s->dy, index) * parameter(s->scale, index[s->axis], 1);
    const double xhat = xhat_at(problem, r, index), projection = xhat * r->g_xhat.value;
    const double error =
        r->g.error + fabs(xhat) * r->g_xhat.error +
        XHAT_ROUNDOFFS * s->u * (fabs(g) + fabs(r->g.value) + 2 * fabs(projection));
    const ref_range dx = ref_within((g - r->g.value - projection) * factor, error * factor);
    return s->bypass ? ref_pairwise(BRZ_ADD, ref_in_f32(ref_held(dx, problem->in_f64)),
                                    ref_input(s->bypass, index))
                     : dx;
}

static ref_range column_gradient(const ref_problem *problem, int64_t column, bool of_scale) {
    const state *s = problem->state;
    const int64_t rows = ref_row_count(problem->src->tensor, s->axis);
    double sum = 0, magnitude = 0;
    for (int64_t r = 0; r < rows; r++) {
        int64_t index[BRZ_MAX_RANK];
        ref_row_start(problem->src->tensor, s->axis, r, index);
        index[s->axis] = column;
        const double term =
            ref_element(s->dy, index) * (of_scale ? xhat_at(problem, &s->rows[r], index) : 1);
        sum += term;
        magnitude += fabs(term);
    }
    return ref_within(
        sum, magnitude * (sum_roundoff(problem, rows) + (of_scale ? XHAT_ROUNDOFFS * s->u : 0)));
}

static ref_range side_value(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    if (slot == BRZ_DST1) return ref_exactly(x_at(problem, index));
    if (slot != BRZ_MEAN && slot != BRZ_VARIANCE)
        return column_gradient(problem, index[0], slot == BRZ_DIFF(BRZ_SCALE));
    const estimate e =
        slot == BRZ_MEAN ? row_at(problem, index)->mean : row_at(problem, index)->variance;
    ref_range range = ref_within(e.value, e.error);
    if (slot == BRZ_VARIANCE) range.low = fmax(range.low, 0);
    if (slot == BRZ_MEAN && isinf(e.value)) range.may_be_nan = true; // from its correction
    return range;
}

static void measure_row(const ref_problem *problem, int64_t number, row *r) {
    const state *s = problem->state;
    const bool given = ((const brz_layer_norm_desc *)problem->desc)->given_statistics;
    int64_t index[BRZ_MAX_RANK] = {0};
    ref_row_start(problem->src->tensor, s->axis, number, index);
    if (given || s->dy) {
        const ref_argument *mean = ref_argument_in(problem, BRZ_MEAN);
        r->mean.value = mean ? ref_element(mean, index) : 0;
        r->variance.value = ref_element(ref_argument_in(problem, BRZ_VARIANCE), index);
    } else {
        measure_statistics(problem, index, r);
    }
    r->factor = inverse_deviation(problem, r->variance);
    if (s->dy && !given) measure_gradients(problem, index, r);
}

bool ref_prepare_layer_norm(ref_problem *problem) {
    const brz_tensor *shape = problem->src->tensor;
    const int axis = (int)shape->rank - 1;
    const int64_t rows = ref_row_count(shape, axis);
    state *s = problem->state = calloc(1, sizeof *s + (size_t)rows * sizeof(row));
    if (!s) return false;
    *s = (state){axis,
                 shape->dims[axis],
                 ref_roundoff(problem->in_f64),
                 ref_argument_in(problem, BRZ_SCALE),
                 ref_argument_in(problem, BRZ_SHIFT),
                 ref_argument_in(problem, BRZ_DIFF(BRZ_DST)),
                 ref_argument_in(problem, BRZ_DIFF(BRZ_DST1))};
    problem->value = s->dy ? backward_value : forward_value;
    problem->side_value = side_value;
    problem->post_ops = ((const brz_layer_norm_desc *)problem->desc)->post_ops;
#pragma omp parallel for if (rows * s->length > REF_PARALLEL_VALUES)
    for (int64_t r = 0; r < rows; r++) measure_row(problem, r, &s->rows[r]);
    return true;
}
