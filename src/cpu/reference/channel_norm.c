// Batch and group norm. Statistics and sums are found once, in f64, with the errors that f32
// allows; each element then follows from them by interval arithmetic.
#include "cpu/reference/channel_norm.h"

#include <math.h>
#include <stdlib.h>

static const double ROUNDOFF = 0x1p-24;
enum {
    MERGES = 16,         // of partial means, each of which rounds
    INVERSE_ULPS = 4,    // a square root and a reciprocal
    TERM_ROUNDINGS = 16, // in the factors of one term of a gradient's sum
};

typedef struct total {
    double sum, magnitude;
} total;

typedef struct statistic {
    ref_range mean, variance, inverse; // of the deviation
    total plain, centred;              // of scale diff_dst, and that times src - mean
} statistic;

typedef struct norm {
    const ref_argument *scale, *shift, *mean, *variance, *diff_dst, *mask;
    bool per_sample;
    int64_t groups, group_size, terms;
    statistic statistics[];
} norm;

// The elements of some samples and channels. `index` starts at the first.
typedef struct region {
    const brz_tensor *src;
    int64_t first[BRZ_MAX_RANK], end[BRZ_MAX_RANK], index[BRZ_MAX_RANK];
} region;

// A negative sample stands for all.
static region region_of(const ref_problem *problem, int64_t sample, int64_t channel,
                        int64_t count) {
    region r = {.src = problem->src->tensor};
    for (uint32_t dim = 0; dim < r.src->rank; dim++) r.end[dim] = r.src->dims[dim];
    if (sample >= 0) r.end[0] = (r.index[0] = r.first[0] = sample) + 1;
    r.end[1] = (r.index[1] = r.first[1] = channel) + count;
    return r;
}

// After the last element it returns to the first, and gives false.
static bool advance(region *r) {
    for (int dim = (int)r->src->rank - 1; dim >= 0; dim--) {
        if (++r->index[dim] < r->end[dim]) return true;
        r->index[dim] = r->first[dim];
    }
    return false;
}

// As for the reduction's sums.
static double sum_error(double terms) { return 4 * sqrt(fmin(terms, 4096)) * ROUNDOFF; }

static void add_term(total *t, double term) {
    t->sum += term;
    t->magnitude += fabs(term);
}

static ref_range range_of(total t, double terms) {
    const double error = (sum_error(terms) + TERM_ROUNDINGS * ROUNDOFF) * t.magnitude;
    return ref_in_f32(ref_widened(ref_exactly(t.sum), error));
}

static ref_range times(ref_range x, ref_range y) { return ref_pairwise(BRZ_MUL, x, y); }

static ref_range scale_at(const norm *n, const int64_t *index) {
    return n->scale ? ref_input(n->scale, index + 1) : ref_exactly(1);
}

static ref_range gradient_at(const norm *n, const int64_t *index) {
    const bool is_masked = n->mask && ref_input(n->mask, index).exact == 0;
    return is_masked ? ref_exactly(0) : ref_input(n->diff_dst, index);
}

static const statistic *statistic_at(const norm *n, const int64_t *index) {
    return &n->statistics[(n->per_sample ? index[0] * n->groups : 0) + index[1] / n->group_size];
}

// Sums are taken around a pivot within the data, so their errors scale with the spread. Only the
// partial means round at the data's own magnitude, and not even they where all are equal.
static void measure(const ref_problem *problem, const norm *n, region *r, statistic *s) {
    const double terms = (double)n->terms, pivot = ref_input(problem->src, r->index).exact;
    double sum = 0, squares = 0, spread = 0;
    do sum += ref_input(problem->src, r->index).exact - pivot;
    while (advance(r));
    const double mean = pivot + sum / terms;
    do {
        const double distance = fabs(ref_input(problem->src, r->index).exact - mean);
        squares += distance * distance;
        spread = fmax(spread, distance);
    } while (advance(r));

    const double variance = squares / terms;
    const double drift = MERGES * fmin(ROUNDOFF * (fabs(mean) + spread), spread);
    s->mean = ref_in_f32(ref_widened(ref_exactly(mean), drift + sum_error(terms) * spread));
    s->mean.may_be_nan |= isinf(mean);
    const double error =
        drift * (2 * sqrt(variance) + drift) + sum_error(terms) * (variance + spread * spread);
    s->variance = ref_in_f32(ref_widened(ref_exactly(variance), error));
    s->variance.low = fmax(s->variance.low, 0);
}

static void prepare_statistic(const ref_problem *problem, norm *n, int64_t which) {
    const brz_channel_norm_desc *desc = problem->desc;
    const int64_t at[] = {which / n->groups, which % n->groups};
    region r = region_of(problem, n->per_sample ? at[0] : -1, at[1] * n->group_size, n->group_size);
    statistic *s = &n->statistics[which];
    if (n->diff_dst || desc->given_statistics) {
        s->mean = ref_input(n->mean, at + !n->per_sample);
        s->variance = ref_input(n->variance, at + !n->per_sample);
    } else {
        measure(problem, n, &r, s);
    }
    const ref_range padded = ref_pairwise(BRZ_ADD, s->variance, ref_exactly(desc->epsilon));
    s->inverse = ref_exactly(1 / sqrt(padded.exact));
    ref_include(&s->inverse, 1 / sqrt(padded.low));
    if (padded.low <= padded.high)
        ref_include(&s->inverse, 1 / sqrt(padded.high));
    else
        s->inverse = ref_exactly(NAN);
    s->inverse = ref_widened_ulps(s->inverse, BRZ_F32, INVERSE_ULPS, 0);
    if (!n->diff_dst) return;
    do {
        const double gradient = scale_at(n, r.index).exact * gradient_at(n, r.index).exact;
        add_term(&s->plain, gradient);
        add_term(&s->centred, gradient * (ref_input(problem->src, r.index).exact - s->mean.exact));
    } while (advance(&r));
}

static ref_range forward_value(const ref_problem *problem, const int64_t *index) {
    const norm *n = problem->state;
    const statistic *s = statistic_at(n, index);
    const ref_range centred = ref_pairwise(BRZ_SUB, ref_input(problem->src, index), s->mean);
    const ref_range scaled = times(centred, times(scale_at(n, index), s->inverse));
    return n->shift ? ref_pairwise(BRZ_ADD, scaled, ref_input(n->shift, index + 1)) : scaled;
}

static ref_range backward_value(const ref_problem *problem, const int64_t *index) {
    const norm *n = problem->state;
    const statistic *s = statistic_at(n, index);
    const ref_range direct = times(times(scale_at(n, index), s->inverse), gradient_at(n, index));
    if (((const brz_channel_norm_desc *)problem->desc)->given_statistics) return direct;

    const double terms = (double)n->terms;
    const ref_range factor = times(s->inverse, ref_exactly(-1 / terms));
    const ref_range slope =
        times(times(factor, range_of(s->centred, terms)), times(s->inverse, s->inverse));
    const ref_range centred = ref_pairwise(BRZ_SUB, ref_input(problem->src, index), s->mean);
    const ref_range through_statistics =
        ref_pairwise(BRZ_ADD, times(centred, slope), times(factor, range_of(s->plain, terms)));
    return ref_pairwise(BRZ_ADD, through_statistics, direct);
}

static ref_range side_value(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    const norm *n = problem->state;
    if (!n->terms) return ref_exactly(0);
    if (slot == BRZ_DIFF(BRZ_SRC1)) return gradient_at(n, index);
    if (slot == BRZ_MEAN || slot == BRZ_VARIANCE) {
        const statistic *s =
            &n->statistics[n->per_sample ? index[0] * n->groups + index[1] : *index];
        return slot == BRZ_MEAN ? s->mean : s->variance;
    }
    region r = region_of(problem, -1, *index, 1);
    total t = {0};
    double terms = 0;
    do {
        const statistic *s = statistic_at(n, r.index);
        const double normalised =
            (ref_input(problem->src, r.index).exact - s->mean.exact) * s->inverse.exact;
        add_term(&t,
                 gradient_at(n, r.index).exact * (slot == BRZ_DIFF(BRZ_SCALE) ? normalised : 1));
        terms++;
    } while (advance(&r));
    return range_of(t, terms);
}

bool ref_prepare_channel_norm(ref_problem *problem, bool per_sample) {
    const brz_channel_norm_desc *desc = problem->desc;
    const brz_tensor *src = problem->src->tensor;
    const int64_t groups = per_sample ? desc->groups + !desc->groups : src->dims[1];
    int64_t count = per_sample ? src->dims[0] * groups : groups, elements = 1;
    for (uint32_t dim = 0; dim < src->rank; dim++) elements *= src->dims[dim];
    if (!elements) count = 0;

    norm *n = problem->state = calloc(1, sizeof *n + (size_t)count * sizeof(statistic));
    if (!n) return false;
    *n = (norm){.scale = ref_argument_in(problem, BRZ_SCALE),
                .shift = ref_argument_in(problem, BRZ_SHIFT),
                .mean = ref_argument_in(problem, BRZ_MEAN),
                .variance = ref_argument_in(problem, BRZ_VARIANCE),
                .diff_dst = ref_argument_in(problem, BRZ_DIFF(BRZ_DST)),
                .mask = desc->diff_dst ? ref_argument_in(problem, BRZ_DST) : NULL,
                .per_sample = per_sample,
                .groups = groups,
                .group_size = count ? src->dims[1] / groups : 0,
                .terms = count ? elements / count : 0};
#pragma omp parallel for if (elements > 1 << 18)
    for (int64_t which = 0; which < count; which++) prepare_statistic(problem, n, which);
    problem->value = n->diff_dst ? backward_value : forward_value;
    problem->side_value = side_value;
    problem->post_ops = desc->post_ops;
    return true;
}
