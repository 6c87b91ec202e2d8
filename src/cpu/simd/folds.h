// Folds tiles of floats along their rows or down their columns.
#pragma once

#include "cpu/reduce.h"
#include "cpu/simd/real.h"

enum { CHAINS = 4, FETCH_AHEAD = 512 }; // independent sums along a row; floats

typedef struct sums {
    real first, second;
} sums;

REAL_FN real load_floats(const float *from, int count) { return (real)load_bytes(from, 4 * count); }
REAL_FN void store_floats(float *to, real x, int count) { store_bytes(to, (words)x, 4 * count); }

REAL_FN real identity(brz_fold fold) {
    if (fold == BRZ_FOLD_MIN) return real_of(INFINITY);
    return real_of(fold == BRZ_FOLD_MAX ? -INFINITY : fold == BRZ_FOLD_PRODUCT ? 1.0f : 0.0f);
}

REAL_FN real combine(brz_fold fold, real x, real y) {
    if (fold == BRZ_FOLD_MIN) return real_min(x, y);
    if (fold == BRZ_FOLD_MAX) return real_max(x, y);
    return fold == BRZ_FOLD_PRODUCT ? x * y : x + y;
}

REAL_FN bool has_second(brz_fold fold) { return fold >= BRZ_FOLD_GRADIENT; }

REAL_FN ints lane_numbers(void) {
    ints numbers = {0};
    BRZ_UNROLL
    for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

REAL_FN real load_at(brz_rows rows, int64_t row, int col, int count) {
    return load_floats(rows.at + row * rows.pitch + col, count);
}

REAL_FN void prefetch_at(brz_rows rows, int64_t row, int col) {
    const uintptr_t offset = (uintptr_t)(row * rows.pitch + col) * sizeof(float);
    __builtin_prefetch(beyond(rows.at, offset));
}

// Lanes from `count` on keep their sums.
REAL_FN sums take_terms(brz_fold fold, const brz_fold_job *job, sums so_far, real centre, int row,
                        int col, int count) {
    real x = load_at(job->terms, row, col, count);
    if (fold == BRZ_FOLD_MOMENTS) x -= centre;
    const real factor =
        fold == BRZ_FOLD_GRADIENT ? load_at(job->other, row, col, count) - centre : x;
    const sums next = {combine(fold, so_far.first, x), real_fma(x, factor, so_far.second)};
    if (count == LANES) return next;
    const ints inside = lane_numbers() < count;
    return (sums){real_select(inside, next.first, so_far.first),
                  real_select(inside, next.second, so_far.second)};
}

REAL_FN void fold_columns(brz_fold fold, const brz_fold_job *job, int col, int count) {
    const real centre = has_second(fold) ? load_floats(job->centre + col, count) : real_of(0);
    sums all = {identity(fold), real_of(0)};
    for (int row = 0; row < job->rows; row++) {
        prefetch_at(job->terms, row + job->rows, col);
        if (fold == BRZ_FOLD_GRADIENT) prefetch_at(job->other, row + job->rows, col);
        all = take_terms(fold, job, all, centre, row, col, count);
    }
    float *first = job->first + col, *second = job->second + col;
    store_floats(first, combine(fold, load_floats(first, count), all.first), count);
    if (has_second(fold)) store_floats(second, load_floats(second, count) + all.second, count);
}

REAL_FN float fold_lanes(brz_fold fold, float so_far, real x) {
    if (fold == BRZ_FOLD_SUM || has_second(fold)) return so_far + sum_of_lanes(x);
    float lanes[2 * LANES] = {0};
    for (int span = LANES / 2; span > 0; span /= 2) {
        store_floats(lanes, x, LANES);
        x = combine(fold, x, load_floats(lanes + span, LANES));
    }
    return combine(fold, real_of(so_far), x)[0];
}

REAL_FN void fold_row(brz_fold fold, const brz_fold_job *job, int row) {
    const real centre = real_of(has_second(fold) ? job->centre[row] : 0);
    sums chains[CHAINS];
    BRZ_UNROLL
    for (int c = 0; c < CHAINS; c++) chains[c] = (sums){identity(fold), real_of(0)};
    int col = 0;
    for (; col + CHAINS * LANES <= job->cols; col += CHAINS * LANES) {
        BRZ_UNROLL
        for (int c = 0; c < CHAINS; c++) {
            prefetch_at(job->terms, row, col + c * LANES + FETCH_AHEAD);
            chains[c] = take_terms(fold, job, chains[c], centre, row, col + c * LANES, LANES);
        }
    }
    sums all = chains[0];
    BRZ_UNROLL
    for (int c = 1; c < CHAINS; c++)
        all = (sums){combine(fold, all.first, chains[c].first), all.second + chains[c].second};
    for (; col + LANES <= job->cols; col += LANES)
        all = take_terms(fold, job, all, centre, row, col, LANES);
    if (col < job->cols) all = take_terms(fold, job, all, centre, row, col, job->cols - col);
    job->first[row] = fold_lanes(fold, job->first[row], all.first);
    if (has_second(fold)) job->second[row] += sum_of_lanes(all.second);
}

REAL_FN void fold_tile(brz_fold fold, const brz_fold_job job) {
    if (job.along_rows) {
        for (int row = 0; row < job.rows; row++) fold_row(fold, &job, row);
        return;
    }
    int col = 0;
    for (; col + LANES <= job.cols; col += LANES) fold_columns(fold, &job, col, LANES);
    if (col < job.cols) fold_columns(fold, &job, col, job.cols - col);
}

static void fold_sum(const brz_fold_job *job) { fold_tile(BRZ_FOLD_SUM, *job); }
static void fold_product(const brz_fold_job *job) { fold_tile(BRZ_FOLD_PRODUCT, *job); }
static void fold_min(const brz_fold_job *job) { fold_tile(BRZ_FOLD_MIN, *job); }
static void fold_max(const brz_fold_job *job) { fold_tile(BRZ_FOLD_MAX, *job); }
static void fold_gradient(const brz_fold_job *job) { fold_tile(BRZ_FOLD_GRADIENT, *job); }
static void fold_moments(const brz_fold_job *job) { fold_tile(BRZ_FOLD_MOMENTS, *job); }
