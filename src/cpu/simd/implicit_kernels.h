// The micro-kernels of implicit products: as in multiply.h, each step of k adds an outer product to
// a block of registers, but every row starts where it likes and k runs through a list of segments.
// Every sum runs in order of k, whichever rows share its strip.
#pragma once

#include "cpu/implicit_jobs.h"
#include "cpu/simd/elements.h"

enum { WIDEST = REGISTERS == 32 ? 4 : 2 };

#define FOR(i, count)                                                                              \
    BRZ_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)

// A block of registers. Each of its vectors has `count` columns.
typedef struct shape {
    bool by_lanes;
    int rows, vectors, count;
} shape;

REAL_FN float *start_of(brz_rows rows, brz_start row, int col) {
    return rows.at + row.other * rows.pitch + col;
}

REAL_FN void finish_block(shape s, const brz_gathered *job, const brz_start *rows, int col,
                          real sums[][WIDEST]) {
    if (job->bias)
        FOR (v, s.vectors) {
            const real bias = load(BRZ_F32, job->bias + col + v * LANES, s.count);
            FOR (r, s.rows) sums[r][v] += bias;
        }
    if (job->clamps)
        FOR (r, s.rows)
            FOR (v, s.vectors)
                sums[r][v] = real_at_most(real_at_least(sums[r][v], job->low), job->high);
    const brz_rows out = job->out;
    FOR (r, s.rows) {
        float *to = start_of(out, rows[r], col);
        FOR (v, s.vectors) store(BRZ_F32, to + v * LANES, sums[r][v], s.count);
    }
}

REAL_FN void multiply_block(shape s, const brz_gathered *job, const brz_start *rows, int col) {
    const float *a[BRZ_STRIP];
    real sums[BRZ_STRIP][WIDEST];
    FOR (r, s.rows) {
        a[r] = job->images + rows[r].image + (s.by_lanes ? col : 0);
        FOR (v, s.vectors) sums[r][v] = real_of(0);
    }
    if (job->earlier.at)
        FOR (r, s.rows)
            FOR (v, s.vectors)
                sums[r][v] =
                    load(BRZ_F32, start_of(job->earlier, rows[r], col) + v * LANES, s.count);

    for (const brz_start *segment = job->segments; segment < job->segments + job->segment_count;
         segment++) {
        int64_t at = segment->image, b_at = segment->other;
        const float *b = job->b + col;
        for (int left = job->depth; left; left--, at += job->image_step, b_at += job->b_step) {
            real weights[WIDEST];
            FOR (v, s.vectors) weights[v] = load(BRZ_F32, b + b_at + v * LANES, s.count);
            FOR (r, s.rows)
                FOR (v, s.vectors) {
                    const real x = s.by_lanes ? load(BRZ_F32, a[r] + at + v * LANES, s.count)
                                              : real_of(a[r][at]);
                    sums[r][v] = real_fma(x, weights[v], sums[r][v]);
                }
        }
    }
    finish_block(s, job, rows, col, sums);
}

// Covers the columns with the widest blocks that the registers allow.
REAL_FN void multiply_strip(bool by_lanes, int height, const brz_gathered *job,
                            const brz_start *rows) {
    int col = 0;
    BRZ_UNROLL
    for (int vectors = WIDEST; vectors; vectors /= 2)
        for (; col + vectors * LANES <= job->cols; col += vectors * LANES)
            multiply_block((shape){by_lanes, height, vectors, LANES}, job, rows, col);
    if (col < job->cols)
        multiply_block((shape){by_lanes, height, 1, (job->cols - col) % LANES}, job, rows, col);
}

// The last two strips share their rows evenly, since a very short one would wait for its loads.
REAL_FN void multiply_strips(bool by_lanes, const brz_gathered *job) {
    const brz_start *rows = job->rows;
    for (int left = job->row_count, height; left; left -= height, rows += height) {
        height = left <= BRZ_STRIP ? left : left < 2 * BRZ_STRIP ? left / 2 : BRZ_STRIP;
        FOR (r, BRZ_STRIP)
            if (height == r + 1) multiply_strip(by_lanes, r + 1, job, rows);
    }
}

static void multiply(const brz_gathered *job) { multiply_strips(false, job); }
static void multiply_lanes(const brz_gathered *job) { multiply_strips(true, job); }

const brz_implicit_kernels FOR_THIS_ISA(brz_gathered_kernels) = {multiply, multiply_lanes};
