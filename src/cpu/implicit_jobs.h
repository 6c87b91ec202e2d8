// The micro-kernels of implicit products. simd/implicit_kernels.h builds them for each instruction
// set.
#pragma once

#include "cpu/kernels.h"

// Where a row or a segment starts: in the images, and in the sums or `b`.
typedef struct brz_start {
    int64_t image, other;
} brz_start;

// How a job's products meet the earlier sums. Those of integers are exact in f32 for one job, and
// are then added to earlier sums whose bits are s32.
typedef enum brz_total { BRZ_TOTAL_FLOATS, BRZ_TOTAL_S32, BRZ_TOTAL_S32_TO_F32 } brz_total;

// What the lanes of a vector of sums are.
typedef enum brz_lanes {
    BRZ_COLUMNS,
    BRZ_GROUPS, // columns, each with images of its own, next to those of the column before
    // A vector's worth of columns or fewer would leave the multipliers idle. So each takes `fold`
    // lanes, for as many neighbours along k, which are added at the end.
    BRZ_FOLDED_COLUMNS,
    BRZ_KINDS_OF_LANES,
} brz_lanes;

// out = clamp(earlier + a b + bias + addend). Row r of `a` is the segments, each of `depth` floats,
// from images + rows[r].image + segments[s].image on. Offsets and steps count floats.
typedef struct brz_gathered {
    const float *images, *b;
    brz_lanes lanes;
    brz_total total;
    const brz_start *rows, *segments; // a row's `other` is its index in each brz_rows
    int row_count, segment_count, depth, cols;
    int64_t image_step, b_step; // within a segment
    brz_rows earlier, addend;   // each may be NULL, for zero
    brz_rows out, home;         // the latter is prefetched: it is `out`, or where that is bound for
    const float *bias;          // one for each column, or NULL
    bool clamps;
    float low, high;

    // For prefetches: each row is the first to read `fresh_floats` of the images, in each of the
    // last `fresh_segments`. They start `fresh_at` into the segment, and the next row's follow.
    int fresh_segments;
    int64_t fresh_at, fresh_floats;
} brz_gathered;

typedef struct brz_implicit_kernels {
    int lanes, fold;
    void (*multiply)(const brz_gathered *job);
    // Makes b for folded columns, in place, from rows that are `lanes` apart. Gives their new
    // pitch.
    int (*fold_rows)(float *b, int depth, int cols);
} brz_implicit_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_implicit_kernels, brz_gathered_kernels);
