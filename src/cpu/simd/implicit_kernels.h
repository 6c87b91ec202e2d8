// The micro-kernels of implicit products: as in multiply.h, each step of k adds an outer product to
// a block of registers, but every row starts where it likes and k runs through a list of segments.
// Every lane sums in order of k, whichever rows share its strip.
#pragma once

#include "cpu/implicit_jobs.h"
#include "cpu/simd/elements.h"

enum { WIDEST = FOLD, LINE_FLOATS = BRZ_LINE / 4 };
// Of prefetches, in bytes. Those of the images lead by a strip at least.
enum { B_LEAD = 1024, OUT_LEAD = 3072, IMAGE_LEAD = 3072 };

#define FOR(i, count)                                                                              \
    BRZ_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)

// A block of registers. Each vector of its results has `count` columns.
typedef struct shape {
    brz_lanes lanes;
    int rows, vectors, count;
} shape;

REAL_FN float *start_of(brz_rows rows, brz_start row, int col) {
    return rows.at + row.other * rows.pitch + col;
}

// It need not be a valid address.
REAL_FN const void *beyond(const float *at, uintptr_t bytes) {
    return (const void *)((uintptr_t)at + bytes);
}

// The lines arrive while the products are made; where rows adjoin, earlier still.
REAL_FN void prefetch_block(shape s, brz_rows tensor, const brz_start *rows, int col) {
    const uintptr_t lead = tensor.pitch <= BRZ_PANEL ? OUT_LEAD : 0;
    FOR (r, s.rows)
        FOR (v, s.vectors)
            if (v * LANES % LINE_FLOATS == 0)
                __builtin_prefetch(beyond(start_of(tensor, rows[r], col) + v * LANES, lead), 1);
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
    if (job->addend.at)
        FOR (r, s.rows) {
            const float *from = start_of(job->addend, rows[r], col);
            FOR (v, s.vectors) sums[r][v] += load(BRZ_F32, from + v * LANES, s.count);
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

// Leaves each row's columns in its first vector.
REAL_FN void unfold(shape s, const brz_gathered *job, const brz_start *rows, real sums[][WIDEST]) {
    FOR (r, s.rows) {
        FOR (round, FOLD / 2)
            FOR (v, FOLD >> (round + 1)) {
                const int have = s.vectors >> round ? s.vectors >> round : 1;
                sums[r][v] = add_pairs(sums[r][2 * v % have], sums[r][(2 * v + 1) % have]);
            }
        if (job->earlier.at && job->total == BRZ_TOTAL_FLOATS)
            sums[r][0] += load(BRZ_F32, start_of(job->earlier, rows[r], 0), s.count);
    }
}

REAL_FN real load_images(shape s, const float *from, int vector) {
    if (s.lanes == BRZ_GROUPS) return load(BRZ_F32, from + vector * LANES, s.count);
    return s.lanes == BRZ_COLUMNS ? real_of(*from) : load_repeated(from);
}

REAL_FN void multiply_block(shape s, const brz_gathered *job, const brz_start *rows, int col) {
    const bool folds = s.lanes == BRZ_FOLDED_COLUMNS;
    const int fold = folds ? FOLD : 1;
    const shape finished = {s.lanes, s.rows, folds ? 1 : s.vectors, s.count};
    const float *a[BRZ_STRIP];
    real sums[BRZ_STRIP][WIDEST];
    FOR (r, s.rows) {
        a[r] = job->images + rows[r].image + (s.lanes == BRZ_GROUPS ? col : 0);
        FOR (v, s.vectors) sums[r][v] = real_of(0);
    }
    if (!folds && job->earlier.at && job->total == BRZ_TOTAL_FLOATS)
        FOR (r, s.rows)
            FOR (v, s.vectors)
                sums[r][v] =
                    load(BRZ_F32, start_of(job->earlier, rows[r], col) + v * LANES, s.count);

    prefetch_block(finished, job->home, rows, col);
    if (job->addend.at) prefetch_block(finished, job->addend, rows, col);

    const int64_t image_step = job->image_step * fold, b_step = job->b_step * fold;
    for (const brz_start *segment = job->segments, *end = segment + job->segment_count;
         segment < end; segment++) {
        int64_t at = segment->image, b_at = segment->other + col;
        for (int left = job->depth; left; left -= fold, at += image_step, b_at += b_step) {
            // Else the compiler turns each row's address into a counter of its own.
            __asm__("" : "+r"(at));
            if (s.lanes == BRZ_COLUMNS && LANES == BRZ_MAX_LANES)
                FOR (v, s.vectors) __builtin_prefetch(beyond(job->b + b_at + v * LANES, B_LEAD));
            real weights[WIDEST];
            FOR (v, s.vectors)
                weights[v] = load(BRZ_F32, job->b + b_at + v * LANES, folds ? LANES : s.count);
            FOR (r, s.rows)
                FOR (v, s.vectors)
                    sums[r][v] = real_fma(load_images(s, a[r] + at, v), weights[v], sums[r][v]);
        }
    }
    if (folds) unfold(s, job, rows, sums);
    finish_block(finished, job, rows, col, sums);
}

// Each shape is a function of its own, or its loop would lose registers to the loops around it.
typedef void (*block_fn)(const brz_gathered *job, const brz_start *rows, int col);
enum { SHAPES = 4 }; // of one height: WIDEST vectors, then half as many, one, and part of one

#define BLOCK(name, ...)                                                                           \
    static void name(const brz_gathered *job, const brz_start *rows, int col) {                    \
        multiply_block((shape){__VA_ARGS__}, job, rows, col);                                      \
    }
#define WHOLE_BLOCKS(name, lanes, rows, count)                                                     \
    BLOCK(name##_wide, lanes, rows, WIDEST, count)                                                 \
    BLOCK(name##_half, lanes, rows, WIDEST / 2, count)                                             \
    BLOCK(name##_one, lanes, rows, 1, count)
#define BLOCKS(name, lanes, rows)                                                                  \
    WHOLE_BLOCKS(name, lanes, rows, LANES)                                                         \
    BLOCK(name##_part, lanes, rows, 1, job->cols % LANES)
#define EACH_HEIGHT(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE_HEIGHT(rows)                                                                        \
    BLOCKS(outer##rows, BRZ_COLUMNS, rows)                                                         \
    BLOCKS(groups##rows, BRZ_GROUPS, rows)                                                         \
    WHOLE_BLOCKS(folded##rows, BRZ_FOLDED_COLUMNS, rows, job->cols)
#define WHOLE(name) name##_wide, name##_half, WIDEST > 2 ? name##_one : name##_half
#define LIST_HEIGHT(rows)                                                                          \
    {{WHOLE(outer##rows), outer##rows##_part},                                                     \
     {WHOLE(groups##rows), groups##rows##_part},                                                   \
     {WHOLE(folded##rows)}},
EACH_HEIGHT(DEFINE_HEIGHT)
static const block_fn blocks[BRZ_STRIP][BRZ_KINDS_OF_LANES][SHAPES] = {EACH_HEIGHT(LIST_HEIGHT)};

// The narrowest shape that holds so many folded columns. It has WIDEST >> shape vectors.
REAL_FN int folded_shape(int cols) {
    return (cols <= LANES / 2) + (WIDEST > 2 && cols <= LANES / 4);
}

// Each round of perfect shuffles doubles the neighbours along k that lie side by side.
static int fold_rows(float *b, int depth, int cols) {
    const int vectors = WIDEST >> folded_shape(cols);
    const float *from = b;
    for (int k = 0; k < depth; k += FOLD) {
        real rows[FOLD], zipped[FOLD];
        FOR (i, FOLD) rows[i] = load(BRZ_F32, from, cols), from += LANES;
        FOR (round, FOLD / 2) {
            FOR (i, FOLD) zipped[i] = zip(rows[i / 2], rows[i / 2 + FOLD / 2], i % 2);
            FOR (i, FOLD) rows[i] = zipped[i];
        }
        FOR (v, FOLD)
            if (v < vectors) store(BRZ_F32, b, rows[v], LANES), b += LANES;
    }
    return vectors * LANES / FOLD;
}

REAL_FN void prefetch_images(const brz_gathered *job, brz_start row) {
    const int64_t bytes = BRZ_STRIP * job->fresh_floats * 4;
    const int64_t lead = job->fresh_at * 4 + brz_greater(bytes, IMAGE_LEAD);
    for (int s = job->segment_count - job->fresh_segments; s < job->segment_count; s++) {
        const float *start = job->images + row.image + job->segments[s].image;
        for (int64_t at = lead; at < lead + bytes; at += BRZ_LINE)
            __builtin_prefetch(beyond(start, (uintptr_t)at), 0, 2);
    }
}

// The last two strips share their rows evenly, since a very short one would wait for its loads.
static void multiply(const brz_gathered *job) {
    static const int widths[SHAPES] = {WIDEST * LANES, WIDEST / 2 * LANES, LANES};
    const brz_start *rows = job->rows;
    for (int left = job->row_count, height; left; left -= height, rows += height) {
        height = left <= BRZ_STRIP ? left : left < 2 * BRZ_STRIP ? left / 2 : BRZ_STRIP;
        const block_fn *shapes = blocks[height - 1][job->lanes];
        prefetch_images(job, *rows);
        if (job->lanes == BRZ_FOLDED_COLUMNS) {
            shapes[folded_shape(job->cols)](job, rows, 0);
            continue;
        }
        int col = 0;
        FOR (i, SHAPES - 1)
            for (; col + widths[i] <= job->cols; col += widths[i]) shapes[i](job, rows, col);
        if (col < job->cols) shapes[SHAPES - 1](job, rows, col);
    }
}

const brz_implicit_kernels FOR_THIS_ISA(brz_gathered_kernels) = {LANES, FOLD, multiply, fold_rows};
