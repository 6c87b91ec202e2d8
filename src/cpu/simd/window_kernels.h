// The kernels of pooling, resampling and LRN.
#pragma once

#include "cpu/simd/elements.h"
#include "cpu/window_jobs.h"
#include "math/formulas.h"

enum { MAX_VECTORS = 4 }; // of channels, which share the walk over the taps

typedef enum gathering { LARGEST, LARGEST_AND_WHERE, ROUTED, SUMMED, WEIGHTED, SQUARED } gathering;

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

// Taps arrive from the last to the first, so the first NaN or the first of the largest wins.
REAL_FN void combine(gathering how, real x, real chosen, brz_tap line, brz_tap tap, real *total,
                     real *winner) {
    const real number = real_of(line.number + tap.number);
    const ints wins = (x >= *total) | real_is_nan(x);
    if (how == LARGEST_AND_WHERE) *winner = real_select(wins, number, *winner);
    if (how <= LARGEST_AND_WHERE) *total = real_select(wins, x, *total);
    if (how == ROUTED) *total += real_select(chosen == number, x, real_of(0));
    if (how == SUMMED) *total += x;
    if (how == WEIGHTED) *total = real_fma(x, real_of(line.weight * tap.weight), *total);
    if (how == SQUARED) *total = real_fma(x, x, *total);
}

REAL_FN real finish(gathering how, const brz_window_job *job, real total, int64_t taps) {
    real unused;
    if (how == SQUARED) return respond_to(job->response, total, &unused);
    if (!taps) return real_of(how <= LARGEST_AND_WHERE ? job->lowest : 0);
    if (how != SUMMED || job->form == BRZ_WINDOW_NEAREST) return total;
    return total / (job->form == BRZ_WINDOW_MEAN ? (float)taps : job->volume);
}

REAL_FN void gather_vectors(gathering how, const brz_window_job *job, int row, int col, int vectors,
                            int lanes) {
    const int64_t first = job->starts[row], end = job->starts[row + 1];
    real totals[MAX_VECTORS], winners[MAX_VECTORS];
    BRZ_UNROLL
    for (int v = 0; v < vectors; v++) { // adding to -0 keeps even a zero's sign
        totals[v] = real_of(how <= LARGEST_AND_WHERE ? -INFINITY : -0.0f);
        winners[v] = real_of(0);
    }
    for (int64_t l = job->line_count - 1; l >= 0; l--) {
        const brz_tap line = job->lines[l];
        for (int64_t t = end - 1; t >= first; t--) {
            const brz_tap tap = job->taps[t];
            BRZ_UNROLL
            for (int v = 0; v < vectors; v++) {
                const int64_t at = line.offset + tap.offset + col + (int64_t)v * LANES;
                const real x = load(BRZ_F32, job->src + at, lanes);
                const real chosen = how == ROUTED ? load(BRZ_F32, job->chosen + at, lanes) : x;
                combine(how, x, chosen, line, tap, &totals[v], &winners[v]);
            }
        }
    }
    BRZ_UNROLL
    for (int v = 0; v < vectors; v++, col += LANES) {
        store(BRZ_F32, job->out.at + row * job->out.pitch + col,
              finish(how, job, totals[v], job->line_count * (end - first)), lanes);
        if (how == LARGEST_AND_WHERE)
            store(BRZ_F32, job->winners.at + row * job->winners.pitch + col, winners[v], lanes);
    }
}

REAL_FN void gather_rows(gathering how, const brz_window_job *shared) {
    const brz_window_job job = *shared; // which the stores cannot alias
    for (int row = 0; row < job.rows; row++) {
        int col = 0;
        for (; col + MAX_VECTORS * LANES <= job.cols; col += MAX_VECTORS * LANES)
            gather_vectors(how, &job, row, col, MAX_VECTORS, LANES);
        for (; col + LANES <= job.cols; col += LANES) gather_vectors(how, &job, row, col, 1, LANES);
        if (col < job.cols) gather_vectors(how, &job, row, col, 1, job.cols - col);
    }
}

static void gather(const brz_window_job *job) {
    if (job->form == BRZ_WINDOW_MAX && job->backward)
        gather_rows(ROUTED, job);
    else if (job->form == BRZ_WINDOW_MAX && job->winners.at)
        gather_rows(LARGEST_AND_WHERE, job);
    else if (job->form == BRZ_WINDOW_MAX)
        gather_rows(LARGEST, job);
    else if (job->form == BRZ_WINDOW_SQUARES)
        gather_rows(SQUARED, job);
    else if (job->form == BRZ_WINDOW_LINEAR || (job->form == BRZ_WINDOW_MEAN && job->backward))
        gather_rows(WEIGHTED, job);
    else
        gather_rows(SUMMED, job);
}

typedef enum lrn_stage { NORMALISE, RESPOND, PROPAGATE } lrn_stage;

REAL_FN void lrn_vector(lrn_stage stage, const brz_lrn_job *job, int row, int col, int lanes) {
    const int64_t at = row * job->pitch + col;
    const float *neighbour =
        (stage == PROPAGATE ? job->shares : job->x) + at - job->radius * job->step;
    real sum = real_of(0), lowered;
    for (int k = 0; k <= 2 * job->radius; k++, neighbour += job->step) {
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

REAL_FN void lrn_rows(lrn_stage stage, const brz_lrn_job *shared) {
    const brz_lrn_job job = *shared;
    for (int row = 0; row < job.rows; row++) {
        int col = 0;
        for (; col + LANES <= job.cols; col += LANES) lrn_vector(stage, &job, row, col, LANES);
        if (col < job.cols) lrn_vector(stage, &job, row, col, job.cols - col);
    }
}

static void normalise(const brz_lrn_job *job) { lrn_rows(NORMALISE, job); }
static void respond(const brz_lrn_job *job) { lrn_rows(RESPOND, job); }
static void propagate(const brz_lrn_job *job) { lrn_rows(PROPAGATE, job); }

const brz_window_kernels FOR_THIS_ISA(brz_windows) = {gather, normalise, respond, propagate};
