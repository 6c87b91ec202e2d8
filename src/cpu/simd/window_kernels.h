// The kernels of pooling, resampling and LRN.
#pragma once

#include "cpu/simd/elements.h"
#include "cpu/window_jobs.h"
#include "math/formulas.h"

enum {
    MAX_VECTORS = 4,    // that share one walk over the taps
    AHEAD_FLOATS = 512, // how far prefetches run ahead
};

// The first two ignore NaN, but notice it; then the job is done again with the third.
typedef enum gathering {
    LARGEST,
    LARGEST_AND_WHERE,
    LARGEST_WITH_NAN,
    ROUTED,
    SUMMED,
    WEIGHTED,
    SQUARED,
} gathering;

static __attribute__((noinline)) real any_power(real base, float power) {
    return brz_op_pow(base, 1.0f, power);
}

// (offset + scale squares)^power, and the same divided by its base.
REAL_FN real respond_to(brz_response response, real squares, real *lowered) {
    const real base = real_fma(squares, real_of(response.scale), real_of(response.offset));
    const int quarters = brz_response_quarters(response);
    if (!quarters) {
        const real power = any_power(base, response.power);
        *lowered = power / base;
        return power;
    }
    const real root = 1.0f / real_sqrt(real_sqrt(base)), square = root * root;
    const real inverse = square * square, power = square * root;
    *lowered = power * inverse;
    return quarters == 3 ? power : *lowered;
}

typedef struct tally {
    real total, winner;
    real squares; // NaN once any value has been
} tally;

// Taps arrive from the last to the first, so the first NaN or the first of the largest wins.
REAL_FN void combine(gathering how, real x, real chosen, brz_tap line, brz_tap tap, tally *t) {
    const real number = real_of(line.number + tap.number);
    if (how == LARGEST_WITH_NAN) {
        const ints wins = (x >= t->total) | real_is_nan(x);
        t->winner = real_select(wins, number, t->winner);
        t->total = real_select(wins, x, t->total);
    }
    if (how == LARGEST_AND_WHERE) t->winner = real_select(x >= t->total, number, t->winner);
    if (how <= LARGEST_AND_WHERE) {
        t->total = real_larger(t->total, x);
        t->squares = real_fma(x, x, t->squares);
    }
    if (how == ROUTED) t->total += real_select(chosen == number, x, real_of(0));
    if (how == SUMMED) t->total += x;
    if (how == WEIGHTED) t->total = real_fma(x, real_of(line.weight * tap.weight), t->total);
    if (how == SQUARED) t->total = real_fma(x, x, t->total);
}

REAL_FN real finish(gathering how, const brz_window_job *job, real total, int64_t taps) {
    real unused;
    if (how == SQUARED) return respond_to(job->response, total, &unused);
    if (!taps) return real_of(how <= LARGEST_WITH_NAN ? job->lowest : 0);
    if (how != SUMMED || job->form == BRZ_WINDOW_NEAREST) return total;
    return total / (job->form == BRZ_WINDOW_MEAN ? (float)taps : job->volume);
}

REAL_FN void prefetch_ahead(const float *at) {
    __builtin_prefetch(beyond(at, AHEAD_FLOATS * sizeof *at));
}

// Makes `down` rows, which have equally many taps, of `across` vectors. Returns the sum of squares.
REAL_FN real gather_vectors(gathering how, const brz_window_job *job, int row, int col, int down,
                            int across, int lanes) {
    const int64_t count = job->starts[row + 1] - job->starts[row];
    const brz_tap *taps = job->taps + job->starts[row];
    tally tallies[MAX_VECTORS];
    BRZ_UNROLL
    for (int v = 0; v < down * across; v++) // adding to -0 keeps even a zero's sign
        tallies[v] =
            (tally){real_of(how <= LARGEST_WITH_NAN ? -INFINITY : -0.0f), real_of(0), real_of(1)};
    for (int64_t l = job->line_count - 1; l >= 0; l--) {
        const brz_tap line = job->lines[l];
        for (int64_t t = count - 1; t >= 0; t--) {
            BRZ_UNROLL
            for (int v = 0; v < down * across; v++) {
                const brz_tap tap = taps[v / across * count + t];
                const int64_t at = line.offset + col + tap.offset + (int64_t)(v % across) * LANES;
                prefetch_ahead(job->src + at);
                const real x = load(BRZ_F32, job->src + at, lanes);
                const real chosen = how == ROUTED ? load(BRZ_F32, job->chosen + at, lanes) : x;
                combine(how, x, chosen, line, tap, &tallies[v]);
            }
        }
    }
    real squares = real_of(0);
    BRZ_UNROLL
    for (int v = 0; v < down * across; v++) {
        const int64_t r = row + v / across, c = col + v % across * LANES;
        float *out = job->out.at + r * job->out.pitch + c;
        prefetch_ahead(out);
        store(BRZ_F32, out, finish(how, job, tallies[v].total, job->line_count * count), lanes);
        if (how == LARGEST_AND_WHERE || (how == LARGEST_WITH_NAN && job->winners.at))
            store(BRZ_F32, job->winners.at + r * job->winners.pitch + c, tallies[v].winner, lanes);
        squares += tallies[v].squares;
    }
    return squares;
}

REAL_FN bool are_alike(const brz_window_job *job, int row) {
    if (row + MAX_VECTORS > job->rows) return false;
    const int64_t *starts = job->starts + row;
    bool alike = true;
    BRZ_UNROLL
    for (int r = 1; r < MAX_VECTORS; r++)
        alike &= starts[r + 1] - starts[r] == starts[1] - starts[0];
    return alike;
}

// Returns whether it noticed NaN.
REAL_FN bool gather_rows(gathering how, const brz_window_job *shared) {
    const brz_window_job job = *shared; // which the stores cannot alias
    const bool is_common = how != LARGEST_WITH_NAN;
    real squares = real_of(0);
    for (int row = 0; row < job.rows; row++) {
        int col = 0;
        if (is_common && job.cols < MAX_VECTORS * LANES && job.cols % LANES == 0 &&
            are_alike(&job, row)) {
            for (; col < job.cols; col += LANES)
                squares += gather_vectors(how, &job, row, col, MAX_VECTORS, 1, LANES);
            row += MAX_VECTORS - 1;
        }
        for (; is_common && col + MAX_VECTORS * LANES <= job.cols; col += MAX_VECTORS * LANES)
            squares += gather_vectors(how, &job, row, col, 1, MAX_VECTORS, LANES);
        for (; col + LANES <= job.cols; col += LANES)
            squares += gather_vectors(how, &job, row, col, 1, 1, LANES);
        if (col < job.cols) squares += gather_vectors(how, &job, row, col, 1, 1, job.cols - col);
    }
    return how <= LARGEST_AND_WHERE && isnan(sum_of_lanes(squares));
}

static void gather(const brz_window_job *job) {
    if (job->form == BRZ_WINDOW_MAX && job->backward) {
        gather_rows(ROUTED, job);
    } else if (job->form == BRZ_WINDOW_MAX) {
        if (job->winners.at ? gather_rows(LARGEST_AND_WHERE, job) : gather_rows(LARGEST, job))
            gather_rows(LARGEST_WITH_NAN, job);
    } else if (job->form == BRZ_WINDOW_SQUARES) {
        gather_rows(SQUARED, job);
    } else if (job->form == BRZ_WINDOW_LINEAR || (job->form == BRZ_WINDOW_MEAN && job->backward)) {
        gather_rows(WEIGHTED, job);
    } else {
        gather_rows(SUMMED, job);
    }
}

typedef enum lrn_stage { NORMALISE, RESPOND, PROPAGATE } lrn_stage;

REAL_FN void lrn_vector(lrn_stage stage, const brz_lrn_job *job, int radius, int row, int col,
                        int lanes) {
    const int64_t at = row * job->pitch + col;
    const float *neighbour = (stage == PROPAGATE ? job->shares : job->x) + at - radius * job->step;
    real sum = real_of(0), lowered;
    BRZ_UNROLL
    for (int k = 0; k <= 2 * radius; k++, neighbour += job->step) {
        const real value = load(BRZ_F32, neighbour, lanes);
        sum = stage == PROPAGATE ? sum + value : real_fma(value, value, sum);
    }
    const real x = load(BRZ_F32, job->x + at, lanes);
    const real dy = stage == NORMALISE ? x : load(BRZ_F32, job->dy + at, lanes);
    const real response = stage == PROPAGATE ? load(BRZ_F32, job->responses + at, lanes)
                                             : respond_to(job->response, sum, &lowered);
    if (stage == RESPOND) {
        store(BRZ_F32, job->responses + at, response, lanes);
        store(BRZ_F32, job->shares + at, dy * x * lowered, lanes);
        return;
    }
    const float factor = 2 * job->response.scale * job->response.power;
    store(BRZ_F32, job->out.at + row * job->out.pitch + col,
          stage == NORMALISE ? x * response : real_fma(factor * x, sum, dy * response), lanes);
}

REAL_FN void look_ahead(brz_lookahead ahead, int row, int col) {
    const uintptr_t at =
        ahead.at + (uintptr_t)row * ahead.row_step + (uintptr_t)col * ahead.col_step;
    __builtin_prefetch((const void *)at, 0, 2);
}

REAL_FN void lrn_rows(lrn_stage stage, const brz_lrn_job *shared) {
    enum { USUAL_RADIUS = 2 };
    const brz_lrn_job job = *shared;
    for (int row = 0; row < job.rows; row++) {
        int col = 0;
        for (; col + LANES <= job.cols; col += LANES) {
            look_ahead(job.ahead[0], row, col);
            look_ahead(job.ahead[1], row, col);
            if (job.radius == USUAL_RADIUS)
                lrn_vector(stage, &job, USUAL_RADIUS, row, col, LANES);
            else
                lrn_vector(stage, &job, job.radius, row, col, LANES);
        }
        if (col < job.cols) lrn_vector(stage, &job, job.radius, row, col, job.cols - col);
    }
}

static void normalise(const brz_lrn_job *job) { lrn_rows(NORMALISE, job); }
static void respond(const brz_lrn_job *job) { lrn_rows(RESPOND, job); }
static void propagate(const brz_lrn_job *job) { lrn_rows(PROPAGATE, job); }

const brz_window_kernels FOR_THIS_ISA(brz_windows) = {gather, normalise, respond, propagate};
