// The micro-kernels of implicit products: as in multiply.h, each step of k adds an outer product to
// a block of registers, but every row starts where it likes and k runs through a list of segments.
// Every sum runs in order of k, whichever rows share its strip.
#pragma once

#include "cpu/implicit_jobs.h"
#include "cpu/simd/elements.h"

enum { WIDEST = REGISTERS == 32 ? 4 : 2, B_LEAD = 1024 };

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
    if (job->total != BRZ_TOTAL_FLOATS)
        FOR (r, s.rows)
            FOR (v, s.vectors) {
                words total = (words) __builtin_convertvector(sums[r][v], ints);
                if (job->earlier.at)
                    total += (words)load(BRZ_F32, start_of(job->earlier, rows[r], col) + v * LANES,
                                         s.count);
                sums[r][v] = job->total == BRZ_TOTAL_S32
                                 ? (real)total
                                 : __builtin_convertvector((ints)total, real);
            }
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
    if (job->earlier.at && job->total == BRZ_TOTAL_FLOATS)
        FOR (r, s.rows)
            FOR (v, s.vectors)
                sums[r][v] =
                    load(BRZ_F32, start_of(job->earlier, rows[r], col) + v * LANES, s.count);

    // The results' lines arrive while the products are made.
    FOR (r, s.rows)
        FOR (v, s.vectors)
            if (v * LANES % BRZ_MAX_LANES == 0)
                __builtin_prefetch(start_of(job->out, rows[r], col) + v * LANES, 1);

    const int64_t image_step = job->image_step, b_step = job->b_step;
    for (const brz_start *segment = job->segments, *end = segment + job->segment_count;
         segment < end; segment++) {
        int64_t at = segment->image, b_at = segment->other + col;
        for (int left = job->depth; left; left--, at += image_step, b_at += b_step) {
            // Else the compiler turns each row's address into a counter of its own.
            __asm__("" : "+r"(at));
            if (!s.by_lanes && LANES == BRZ_MAX_LANES)
                FOR (v, s.vectors)
                    __builtin_prefetch(
                        (const void *)((uintptr_t)(job->b + b_at + v * LANES) + B_LEAD));
            real weights[WIDEST];
            FOR (v, s.vectors) weights[v] = load(BRZ_F32, job->b + b_at + v * LANES, s.count);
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

// Each shape is a function of its own, or its loop would lose registers to the loops around it.
typedef void (*block_fn)(const brz_gathered *job, const brz_start *rows, int col);
enum { SHAPES = 4 }; // of one height: WIDEST vectors, then half as many, one, and part of one

#define BLOCK(name, ...)                                                                           \
    static void name(const brz_gathered *job, const brz_start *rows, int col) {                    \
        multiply_block((shape){__VA_ARGS__}, job, rows, col);                                      \
    }
#define BLOCKS(name, by_lanes, rows)                                                               \
    BLOCK(name##_wide, by_lanes, rows, WIDEST, LANES)                                              \
    BLOCK(name##_half, by_lanes, rows, WIDEST / 2, LANES)                                          \
    BLOCK(name##_one, by_lanes, rows, 1, LANES)                                                    \
    BLOCK(name##_part, by_lanes, rows, 1, job->cols % LANES)
#define EACH_HEIGHT(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE_HEIGHT(rows) BLOCKS(outer##rows, false, rows) BLOCKS(lanes##rows, true, rows)
#define NAMES(name)                                                                                \
    { name##_wide, name##_half, WIDEST > 2 ? name##_one : name##_half, name##_part }
#define LIST_HEIGHT(rows) {NAMES(outer##rows), NAMES(lanes##rows)},
EACH_HEIGHT(DEFINE_HEIGHT)
static const block_fn blocks[BRZ_STRIP][2][SHAPES] = {EACH_HEIGHT(LIST_HEIGHT)};

// The last two strips share their rows evenly, since a very short one would wait for its loads.
static void multiply(const brz_gathered *job) {
    static const int widths[SHAPES] = {WIDEST * LANES, WIDEST / 2 * LANES, LANES};
    const brz_start *rows = job->rows;
    for (int left = job->row_count, height; left; left -= height, rows += height) {
        height = left <= BRZ_STRIP ? left : left < 2 * BRZ_STRIP ? left / 2 : BRZ_STRIP;
        const block_fn *shapes = blocks[height - 1][job->by_lanes];
        int col = 0;
        FOR (i, SHAPES - 1)
            for (; col + widths[i] <= job->cols; col += widths[i]) shapes[i](job, rows, col);
        if (col < job->cols) shapes[SHAPES - 1](job, rows, col);
    }
}

const brz_implicit_kernels FOR_THIS_ISA(brz_gathered_kernels) = {multiply};
