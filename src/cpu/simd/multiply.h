// The micro-kernels: a strip of up to six rows times a panel of up to 64 columns.
//
// Where b has a row for each k, each step of k adds an outer product to a block of registers: 6x64
// with AVX-512, 6x16 with AVX2. Every sum then runs in order of k, however the work was cut up.
// Where b has a row for each column, registers hold dot products, whose lanes are added at the end.
#pragma once

#include "cpu/simd/convert.h"

enum { MAX_VECTORS = 8, DOT_COLUMNS = 4, DOT_ROWS = REGISTERS == 32 ? 6 : 2 };

REAL_FN brz_dtype dtype_of(brz_product_form form) {
    if (form == BRZ_ROWS_F16 || form == BRZ_COLUMNS_F16) return BRZ_F16;
    return form == BRZ_ROWS_BF16 || form == BRZ_COLUMNS_BF16 ? BRZ_BF16 : BRZ_F32;
}

REAL_FN real multiply_add(brz_product_form form, real a, real b, real sum) {
#ifdef HAS_DOT_OF_PAIRS
    if (form == BRZ_BOTH_PAIRED || form == BRZ_COLUMNS_PAIRED) return dot_of_pairs(a, b, sum);
#endif
#ifdef HAS_DOT_OF_QUADS
    if (form == BRZ_BOTH_QUADS) return (real)dot_of_quads((words)a, (words)b, (words)sum);
#endif
    if (brz_takes_integers(form)) return (real)((words)sum + dot_of_shorts((words)a, (words)b));
    return real_fma(a, b, sum);
}

// Of each four s8, the even ones or the odd ones, as s16.
REAL_FN words half_of_quads(words quads, int odd) {
    return (words)((shorts)(quads << (odd ? 0 : 8)) >> 8);
}

REAL_FN void prefetch(const char *from, uintptr_t lead) { __builtin_prefetch(beyond(from, lead)); }

// Four bytes that may be several narrow elements, and so must not be taken for a number.
REAL_FN real broadcast(const char *from) {
    uint32_t bits;
    memcpy(&bits, from, sizeof bits);
    return (real)((words){0} + bits);
}

REAL_FN void outer_block(brz_product_form form, int rows, int vectors, const brz_product *p,
                         int col) {
    const int size = bytes_of(dtype_of(form));
    const brz_rows c = {p->c.at + col, p->c.pitch};
    const float *earlier = p->earlier;
    real sums[BRZ_STRIP][MAX_VECTORS];
    BRZ_UNROLL
    for (int r = 0; r < rows; r++) BRZ_UNROLL
    for (int v = 0; v < vectors; v++)
        sums[r][v] =
            earlier ? load(BRZ_F32, earlier + r * BRZ_PANEL + col + v * LANES, LANES) : real_of(0);

    const char *b = p->b + col * size;
    uintptr_t ahead = p->ahead;
    for (int64_t k = 0; k < p->depth; k++, ahead += p->ahead_step) {
        const bool takes_halves = form == BRZ_ROWS_PAIRED || form == BRZ_SHORTS_BY_QUADS;
        const char *b_row = b + (takes_halves ? k >> 1 : k) * p->b_pitch;
        real weights[MAX_VECTORS];
        BRZ_UNROLL
        for (int v = 0; v < vectors; v++) {
            weights[v] = load(dtype_of(form), b_row + v * LANES * size, LANES);
            if (v * LANES * size % BRZ_LINE == 0) prefetch(b_row + v * LANES * size, p->lead);
            if (form == BRZ_ROWS_PAIRED)
                weights[v] =
                    (real)(k & 1 ? (words)weights[v] & 0xffff0000u : (words)weights[v] << 16);
            if (form == BRZ_SHORTS_BY_QUADS)
                weights[v] = (real)half_of_quads((words)weights[v], k & 1);
        }
        __builtin_prefetch((const void *)ahead, 0, 2);
        BRZ_UNROLL
        for (int r = 0; r < rows; r++) {
            const real a = broadcast(p->a + r * p->a_pitch + k * 4);
            BRZ_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = multiply_add(form, a, weights[v], sums[r][v]);
        }
    }
    BRZ_UNROLL
    for (int r = 0; r < rows; r++) BRZ_UNROLL
    for (int v = 0; v < vectors; v++)
        store(BRZ_F32, c.at + r * c.pitch + v * LANES, sums[r][v], LANES);
}

// Covers the panel with the widest blocks that the registers allow.
REAL_FN void outer_strip(brz_product_form form, int rows, const brz_product *p) {
    const int widest = REGISTERS == 32 || rows == 2 ? 4 : rows == 1 ? 8 : 2;
    int col = 0;
    for (; p->cols - col > (widest - 1) * LANES; col += widest * LANES)
        outer_block(form, rows, widest, p, col);
    if (widest == 4 && rows == BRZ_STRIP && p->cols - col > 2 * LANES) {
        outer_block(form, rows, 3, p, col);
        return;
    }
    if (widest > 2)
        for (; p->cols - col > LANES; col += 2 * LANES) outer_block(form, rows, 2, p, col);
    if (col < p->cols) outer_block(form, rows, 1, p, col);
}

REAL_FN void dot_step(brz_product_form form, int rows, const brz_product *p, const char *a,
                      const char *const b[], int64_t k, int count, real sums[][DOT_COLUMNS]) {
    real weights[DOT_COLUMNS];
    BRZ_UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        const char *from = b[j] + k * bytes_of(dtype_of(form));
        weights[j] = load(dtype_of(form), from, count);
        prefetch(from, p->lead);
    }
    BRZ_UNROLL
    for (int r = 0; r < rows; r++) {
        const real x = load(BRZ_F32, a + r * p->a_pitch + k * 4, count);
        BRZ_UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            sums[r][j] = multiply_add(form, x, weights[j], sums[r][j]);
    }
}

REAL_FN void dot_block(brz_product_form form, int rows, const brz_product *p, int row, int col) {
    const char *a = p->a + row * p->a_pitch, *b[DOT_COLUMNS];
    real sums[DOT_ROWS][DOT_COLUMNS];
    BRZ_UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        b[j] =
            p->b + brz_lesser(col + j, p->cols - 1) * p->b_pitch; // past the edge, the last again
        BRZ_UNROLL
        for (int r = 0; r < rows; r++) sums[r][j] = real_of(0);
    }
    int k = 0;
    for (; k + LANES <= p->depth; k += LANES) dot_step(form, rows, p, a, b, k, LANES, sums);
    if (k < p->depth) dot_step(form, rows, p, a, b, k, p->depth - k, sums);

    BRZ_UNROLL
    for (int r = 0; r < rows; r++) {
        float *c = p->c.at + (row + r) * p->c.pitch + col;
        BRZ_UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            c[j] = sum_of_lanes(sums[r][j]) +
                   (p->earlier ? p->earlier[(row + r) * BRZ_PANEL + col + j] : 0);
    }
}

REAL_FN void dot_strip(brz_product_form form, const brz_product *p) {
    for (int col = 0; col < p->cols; col += DOT_COLUMNS) {
        for (int row = 0; row < p->rows; row += DOT_ROWS) {
            const int64_t left = brz_lesser(p->rows - row, DOT_ROWS);
            BRZ_UNROLL
            for (int rows = 1; rows <= DOT_ROWS; rows++)
                if (rows == left) dot_block(form, rows, p, row, col);
        }
    }
}

#define OUTER_KERNEL(name, form)                                                                   \
    static void name(const brz_product *p) {                                                       \
        switch (p->rows) {                                                                         \
        case 1: outer_strip(form, 1, p); break;                                                    \
        case 2: outer_strip(form, 2, p); break;                                                    \
        case 3: outer_strip(form, 3, p); break;                                                    \
        case 4: outer_strip(form, 4, p); break;                                                    \
        case 5: outer_strip(form, 5, p); break;                                                    \
        default: outer_strip(form, 6, p);                                                          \
        }                                                                                          \
    }
OUTER_KERNEL(rows_f32, BRZ_ROWS_F32)
OUTER_KERNEL(rows_f16, BRZ_ROWS_F16)
OUTER_KERNEL(rows_bf16, BRZ_ROWS_BF16)
OUTER_KERNEL(both_shorts, BRZ_BOTH_SHORTS)
OUTER_KERNEL(shorts_by_quads, BRZ_SHORTS_BY_QUADS)
#ifdef HAS_DOT_OF_QUADS
OUTER_KERNEL(both_quads, BRZ_BOTH_QUADS)
#endif
static void columns_f32(const brz_product *p) { dot_strip(BRZ_COLUMNS_F32, p); }
static void columns_f16(const brz_product *p) { dot_strip(BRZ_COLUMNS_F16, p); }
static void columns_bf16(const brz_product *p) { dot_strip(BRZ_COLUMNS_BF16, p); }

#ifdef HAS_DOT_OF_PAIRS
OUTER_KERNEL(rows_paired, BRZ_ROWS_PAIRED)
OUTER_KERNEL(both_paired, BRZ_BOTH_PAIRED)
static void columns_paired(const brz_product *p) { dot_strip(BRZ_COLUMNS_PAIRED, p); }

REAL_FN void pair_rows_of(brz_dtype dtype, brz_patch from, float *panel) {
    for (int64_t k = 0; k < from.rows; k += 2, panel += BRZ_PANEL) {
        for (int col = 0; col < from.cols; col += LANES) {
            const char *even = from.at + k * from.row_step + col * from.col_step;
            const int count = lanes_within(from.cols - col);
            const real odd =
                k + 1 < from.rows ? load(dtype, even + from.row_step, count) : real_of(0);
            store(BRZ_F32, panel + col, (real)((words)load(dtype, even, count) >> 16 | (words)odd),
                  LANES);
        }
    }
}

static void pair_rows(const brz_patch *from, float *panel) {
    if (from->dtype == BRZ_BF16)
        pair_rows_of(BRZ_BF16, *from, panel);
    else
        pair_rows_of(BRZ_F32, *from, panel);
}
#endif
