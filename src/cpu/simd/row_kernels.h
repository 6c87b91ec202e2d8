// Softmax and the norms, on pieces of rows that are in the cache as floats.
#pragma once

#include "cpu/simd/row_strips.h"

// e^x, for x up to 0. Subnormal results are zero, as computing with them is slow.
REAL_FN real decay(real x) {
    const real power = real_at_least(x * 1.44269504f, -126.0f);
    return real_select(power == -126.0f, real_of(0), real_exp2(power));
}

// What softmax subtracts. Where all is -infinity, subtracting that would make NaN of the zeros.
REAL_FN real pivot_of(real max) { return real_select(max == -INFINITY, real_of(0), max); }

REAL_FN void summarise_softmax(const brz_row_job *job, strip s) {
    const real lowest = real_of(-INFINITY);
    real maxima[CHAINS] = {lowest, lowest, lowest, lowest}, sums[CHAINS] = {0};
    EACH_VECTOR(s, maxima[chain] = greater(maxima[chain],
                                           inside(s, count, get(s, job->x, at, count), -INFINITY)));
    const real max = max_of(s, maxima), pivot = pivot_of(max);
    EACH_VECTOR(s, {
        const real e = decay(get(s, job->x, at, count) - pivot);
        sums[chain] += inside(s, count, e, 0);
        if (job->function == BRZ_ROW_SOFTMAX) put(s, job->out, at, count, e);
        prefetch(s, job->next_x, job->x, at);
        prefetch(s, job->dst, job->x, at);
    });
    put_row(s, job->own.a, max);
    put_row(s, job->own.b, sum_of(s, sums));
}

REAL_FN void finish_softmax(const brz_row_job *job, strip s) {
    const real pivot = pivot_of(get_row(s, job->whole.a)), sum = get_row(s, job->whole.b);
    if (job->function == BRZ_ROW_LOG_SOFTMAX) {
        const real log = real_log(sum);
        EACH_VECTOR(s, put(s, job->out, at, count, get(s, job->x, at, count) - pivot - log));
        return;
    }
    const bool is_whole = job->own.a == job->whole.a;
    real factor = (is_whole ? real_of(1) : decay(get_row(s, job->own.a) - pivot)) / sum;
    if (job->inf_as_zero) factor = real_select(sum == 0.0f, real_of(0), factor);
    EACH_VECTOR(s, put(s, job->out, at, count, get(s, job->x, at, count) * factor));
}

// The second sum of differences finds what the first mean lost to rounding.
REAL_FN void summarise_norm(const brz_row_job *job, strip s) {
    const float share = 1.0f / (float)s.length;
    const bool has_mean = job->function == BRZ_ROW_LAYER_NORM;
    real sums[CHAINS] = {0}, differences[CHAINS] = {0}, squares[CHAINS] = {0};
    if (has_mean) EACH_VECTOR(s, sums[chain] += get(s, job->x, at, count));
    const real rough = sum_of(s, sums) * share;
    EACH_VECTOR(s, {
        const real apart = inside(s, count, get(s, job->x, at, count) - rough, 0);
        differences[chain] += apart;
        squares[chain] = real_fma(apart, apart, squares[chain]);
        prefetch(s, job->dst, job->x, at);
    });
    const real lost = has_mean ? sum_of(s, differences) * share : real_of(0);
    put_row(s, job->own.a, rough + lost);
    put_row(s, job->own.b, real_at_least(sum_of(s, squares) * share - lost * lost, 0));
}

REAL_FN real inverse_deviation(const brz_row_job *job, strip s, brz_summaries statistics) {
    if (!s.across) return real_of(1 / sqrtf(statistics.b[s.first] + job->epsilon));
    return 1.0f / real_sqrt(get_row(s, statistics.b) + job->epsilon);
}

REAL_FN void finish_norm(const brz_row_job *job, strip s) {
    const real mean = get_row(s, job->whole.a), factor = inverse_deviation(job, s, job->whole);
    EACH_VECTOR(s, {
        real y = (get(s, job->x, at, count) - mean) * factor;
        if (job->scale) y *= get_column(s, job->scale, at, count);
        if (job->shift) y += get_column(s, job->shift, at, count);
        put(s, job->out, at, count, y);
        prefetch(s, job->next_x, job->x, at);
    });
}

// Softmax's x and dy pass through these unchanged.
typedef struct normaliser {
    real mean, factor;
} normaliser;

REAL_FN normaliser normaliser_of(const brz_row_job *job, strip s) {
    if (job->function < BRZ_ROW_LAYER_NORM) return (normaliser){real_of(0), real_of(1)};
    return (normaliser){get_row(s, job->statistics.a), inverse_deviation(job, s, job->statistics)};
}
REAL_FN real get_xhat(const brz_row_job *job, strip s, normaliser n, int at, int count) {
    return (get(s, job->x, at, count) - n.mean) * n.factor;
}
REAL_FN real scaled(const brz_row_job *job, strip s, real dy, int at, int count) {
    return job->scale ? dy * get_column(s, job->scale, at, count) : dy;
}

REAL_FN void summarise_backward(const brz_row_job *job, strip s) {
    const normaliser n = normaliser_of(job, s);
    real sums[CHAINS] = {0}, dots[CHAINS] = {0};
    EACH_VECTOR(s, {
        const real g = scaled(job, s, get(s, job->dy, at, count), at, count);
        sums[chain] += g;
        dots[chain] = real_fma(g, inside(s, count, get_xhat(job, s, n, at, count), 0), dots[chain]);
        prefetch(s, job->dst, job->x, at);
    });
    const float share = job->function < BRZ_ROW_LAYER_NORM ? 1 : job->inverse_length;
    put_row(s, job->own.a,
            job->function == BRZ_ROW_RMS_NORM ? real_of(0) : sum_of(s, sums) * share);
    put_row(s, job->own.b, sum_of(s, dots) * share);
}

REAL_FN void finish_softmax_backward(const brz_row_job *job, strip s) {
    const real sum = get_row(s, job->whole.a), dot = get_row(s, job->whole.b);
    EACH_VECTOR(s, {
        const real y = get(s, job->x, at, count);
        const real dy = get(s, job->dy, at, count);
        put(s, job->out, at, count,
            job->function == BRZ_ROW_SOFTMAX ? y * (dy - dot) : dy - real_exp(y) * sum);
        prefetch(s, job->next_x, job->x, at);
        prefetch(s, job->next_dy, job->x, at);
    });
}

REAL_FN void add_to(float *sums, int count, real x) {
    store(BRZ_F32, sums, load(BRZ_F32, sums, count) + x, count);
}

REAL_FN void finish_norm_backward(const brz_row_job *job, strip s) {
    const normaliser n = normaliser_of(job, s);
    const real mean = job->given_statistics ? real_of(0) : get_row(s, job->whole.a);
    const real dot = job->given_statistics ? real_of(0) : get_row(s, job->whole.b);
    EACH_VECTOR(s, {
        const real xhat = get_xhat(job, s, n, at, count);
        const real dy = get(s, job->dy, at, count);
        if (!s.across && job->diff_scale) add_to(job->diff_scale + at, count, dy * xhat);
        if (!s.across && job->diff_scale) add_to(job->diff_shift + at, count, dy);
        const real g = scaled(job, s, dy, at, count);
        put(s, job->out, at, count, (job->given_statistics ? g : g - mean - xhat * dot) * n.factor);
        prefetch(s, job->next_x, job->x, at);
        prefetch(s, job->next_dy, job->x, at);
    });
}

// Defines NAME_strips, which calls NAME on each strip of a job.
#define OVER_STRIPS(name)                                                                          \
    static void name##_strips(const brz_row_job *shared) {                                         \
        const brz_row_job job = *shared; /* which the stores cannot alias */                       \
        for (int row = 0; row < job.rows && !job.across; row++)                                    \
            name(&job, (strip){false, row, 1, job.length});                                        \
        for (int row = 0; row < job.rows && job.across; row += LANES)                              \
            name(&job, (strip){true, row, lanes_within(job.rows - row), job.length});              \
    }
OVER_STRIPS(summarise_softmax)
OVER_STRIPS(summarise_norm)
OVER_STRIPS(summarise_backward)
OVER_STRIPS(finish_softmax)
OVER_STRIPS(finish_norm)
OVER_STRIPS(finish_softmax_backward)
OVER_STRIPS(finish_norm_backward)

static void summarise(const brz_row_job *job) {
    const bool is_norm = job->function >= BRZ_ROW_LAYER_NORM;
    (job->backward ? summarise_backward_strips
     : is_norm     ? summarise_norm_strips
                   : summarise_softmax_strips)(job);
}

static void finish(const brz_row_job *job) {
    if (job->function >= BRZ_ROW_LAYER_NORM)
        (job->backward ? finish_norm_backward_strips : finish_norm_strips)(job);
    else
        (job->backward ? finish_softmax_backward_strips : finish_softmax_strips)(job);
}

// Summaries lie side by side whichever way the rows do.
static void merge(const brz_row_job *job, int64_t row_length, int64_t pitch) {
    const int64_t pieces = brz_ceil_div(row_length, job->length);
#define EACH_PIECE for (int64_t p = 0; p < pieces; p++)
#define PIECE(number) get_row(s, job->own.number + p * pitch)
#define WEIGHT ((float)brz_lesser(job->length, row_length - p * job->length) * job->inverse_length)
    for (int row = 0; row < job->rows; row += LANES) {
        const strip s = {true, row, lanes_within(job->rows - row), 0};
        real a = real_of(0), b = real_of(0);
        if (job->backward) {
            EACH_PIECE a += PIECE(a), b += PIECE(b);
        } else if (job->function >= BRZ_ROW_LAYER_NORM) {
            // Differences from the first mean are small even where the means are not.
            const real first = get_row(s, job->own.a);
            EACH_PIECE a += WEIGHT * (PIECE(a) - first);
            a += first;
            EACH_PIECE b += WEIGHT * real_fma(PIECE(a) - a, PIECE(a) - a, PIECE(b));
        } else {
            a = real_of(-INFINITY);
            EACH_PIECE a = greater(a, PIECE(a));
            EACH_PIECE b += PIECE(b) * decay(PIECE(a) - pivot_of(a));
        }
        put_row(s, job->whole.a, a);
        put_row(s, job->whole.b, b);
    }
}

const brz_row_table FOR_THIS_ISA(brz_row_kernels) = {summarise, finish, merge};
