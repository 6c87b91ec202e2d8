// Builds implicit_block.h's micro-kernel in each shape, and covers a job with them.
#pragma once

#include "cpu/simd/implicit_block.h"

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

// Whole strips, where the time goes, take any other number of columns in one pass too.
#define RAGGED(vectors)                                                                            \
    BLOCK(ragged##vectors, BRZ_COLUMNS, BRZ_STRIP, vectors, (job->cols - 1) % LANES + 1)
RAGGED(2)
#if REGISTERS == 32
RAGGED(3)
RAGGED(4)
static const block_fn ragged[] = {ragged2, ragged3, ragged4};
#else
static const block_fn ragged[] = {ragged2};
#endif

// The narrowest shape that holds so many folded columns. It has WIDEST >> shape vectors.
REAL_FN int folded_shape(int cols) {
    return (cols <= LANES / 2) + (WIDEST > 2 && cols <= LANES / 4);
}

static int fold_rows(float *b, int depth, int cols) {
    const int vectors = WIDEST >> folded_shape(cols);
    const float *from = b;
    for (int k = 0; k < depth; k += FOLD) {
        real rows[FOLD];
        FOR (i, FOLD) rows[i] = load(BRZ_F32, from, cols), from += LANES;
        interleave(rows, FOLD);
        FOR (v, FOLD)
            if (v < vectors) store(BRZ_F32, b, rows[v], LANES), b += LANES;
    }
    return vectors * LANES / FOLD;
}

REAL_FN void prefetch_images(const brz_gathered *job, brz_start row) {
    enum { IMAGE_LEAD = 3072 }; // bytes, or a strip if that is more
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
        for (; col + widths[0] <= job->cols; col += widths[0]) shapes[0](job, rows, col);
        const int rest = job->cols - col;
        if (height == BRZ_STRIP && job->lanes == BRZ_COLUMNS && rest > LANES && rest != widths[1]) {
            ragged[(rest - 1) / LANES - 1](job, rows, col);
            continue;
        }
        for (int i = 1; i < SHAPES - 1; i++)
            if (col + widths[i] <= job->cols) shapes[i](job, rows, col), col += widths[i];
        if (col < job->cols) shapes[SHAPES - 1](job, rows, col);
    }
}

const brz_implicit_kernels FOR_THIS_ISA(brz_gathered_kernels) = {LANES, FOLD, multiply, fold_rows};
