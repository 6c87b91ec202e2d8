// The micro-kernel of implicit products: as in multiply.h, each step of k adds an outer product to
// a block of registers, but every row starts where it likes and k runs through a list of segments.
// Every lane sums in order of k, whichever rows share its strip.
#pragma once

#include "cpu/implicit_jobs.h"
#include "cpu/simd/elements.h"

enum { WIDEST = FOLD, LINE_FLOATS = BRZ_LINE / 4 };
enum { B_LEAD = 1024, OUT_LEAD = 3072 }; // of prefetches, in bytes

#define FOR(i, count)                                                                              \
    BRZ_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)

// A block of registers. The last vector of its results has `count` columns.
typedef struct shape {
    brz_lanes lanes;
    int rows, vectors, count;
} shape;

REAL_FN int count_of(shape s, int vector) { return vector == s.vectors - 1 ? s.count : LANES; }

REAL_FN float *start_of(brz_rows rows, brz_start row, int col) {
    return rows.at + row.other * rows.pitch + col;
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
                                         count_of(s, v));
                sums[r][v] = job->total == BRZ_TOTAL_S32
                                 ? (real)total
                                 : __builtin_convertvector((ints)total, real);
            }
    if (job->bias)
        FOR (v, s.vectors) {
            const real bias = load(BRZ_F32, job->bias + col + v * LANES, count_of(s, v));
            FOR (r, s.rows) sums[r][v] += bias;
        }
    if (job->addend.at)
        FOR (r, s.rows) {
            const float *from = start_of(job->addend, rows[r], col);
            FOR (v, s.vectors) sums[r][v] += load(BRZ_F32, from + v * LANES, count_of(s, v));
        }
    if (job->clamps)
        FOR (r, s.rows)
            FOR (v, s.vectors)
                sums[r][v] = real_at_most(real_at_least(sums[r][v], job->low), job->high);
    const brz_rows out = job->out;
    FOR (r, s.rows) {
        float *to = start_of(out, rows[r], col);
        FOR (v, s.vectors) store(BRZ_F32, to + v * LANES, sums[r][v], count_of(s, v));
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
    if (s.lanes == BRZ_GROUPS) return load(BRZ_F32, from + vector * LANES, count_of(s, vector));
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
                    load(BRZ_F32, start_of(job->earlier, rows[r], col) + v * LANES, count_of(s, v));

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
                weights[v] =
                    load(BRZ_F32, job->b + b_at + v * LANES, folds ? LANES : count_of(s, v));
            FOR (r, s.rows)
                FOR (v, s.vectors)
                    sums[r][v] = real_fma(load_images(s, a[r] + at, v), weights[v], sums[r][v]);
        }
    }
    if (folds) unfold(s, job, rows, sums);
    finish_block(finished, job, rows, col, sums);
}
