// Floats times weights of 4 or 8 bits, which are decoded in registers.
//
// A lane's word holds one column's next 4 or 8 weights. Each group of k is summed on its own, less
// its zero point, and then scaled and added to the result.
#pragma once

#include "cpu/simd/multiply.h"

#define EACH_CODE_DTYPE(X) X(BRZ_S8) X(BRZ_U8) EACH_NIBBLE_DTYPE(X)

enum { CODE_ROWS = 3, CODE_VECTORS = REGISTERS == 32 ? 4 : 2 };

REAL_FN int codes_per_word(brz_dtype dtype) { return brz_dtype_is_nibble(dtype) ? 8 : 4; }

REAL_FN real code_in(brz_dtype dtype, words packed, int i) {
    const int bits = 32 / codes_per_word(dtype);
#ifdef HAS_LOOK_UP
    if (bits == 4)
        return look_up(
            decode_byte(dtype, (words){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}),
            packed >> 4 * i);
#endif
    if (dtype == BRZ_S8 || dtype == BRZ_S4)
        return __builtin_convertvector((ints)(packed << (32 - bits * (i + 1))) >> (32 - bits),
                                       real);
    return decode_byte(dtype, packed >> bits * i & ((1u << bits) - 1));
}

REAL_FN real factors_at(brz_rows factors, int group, int col) {
    return load(BRZ_F32, factors.at + group * factors.pitch + col, LANES);
}

REAL_FN void multiply_group(brz_dtype dtype, int rows, bool shifts, const brz_product *p, int group,
                            int row, int col) {
    const brz_codes *codes = p->codes;
    const int first = group * codes->group, end = (int)brz_lesser(first + codes->group, p->depth);
    const char *b = p->b + first / codes_per_word(dtype) * BRZ_WORD_ROW + 4 * col;
    const char *a = p->a + row * p->a_pitch;
    real sums[CODE_ROWS][CODE_VECTORS] = {{{0}}}, zero_points[CODE_VECTORS];
    BRZ_UNROLL
    for (int v = 0; v < CODE_VECTORS; v++)
        zero_points[v] =
            shifts ? factors_at(codes->zero_points, group, col + v * LANES) : real_of(0);

    for (int64_t k = first; k < end; k += codes_per_word(dtype), b += BRZ_WORD_ROW) {
        words packed[CODE_VECTORS];
        BRZ_UNROLL
        for (int v = 0; v < CODE_VECTORS; v++) {
            packed[v] = load_bytes(b + 4 * v * LANES, 4 * LANES);
            if (4 * v * LANES % BRZ_LINE == 0) prefetch(b + 4 * v * LANES, p->lead);
        }
        BRZ_UNROLL
        for (int i = 0; i < codes_per_word(dtype); i++) BRZ_UNROLL
        for (int v = 0; v < CODE_VECTORS; v++) {
            const real code = code_in(dtype, packed[v], i);
            const real weight = shifts ? code - zero_points[v] : code;
            BRZ_UNROLL
            for (int r = 0; r < rows; r++)
                sums[r][v] =
                    real_fma(broadcast(a + r * p->a_pitch + 4 * (k + i)), weight, sums[r][v]);
        }
    }
    BRZ_UNROLL
    for (int r = 0; r < rows; r++) BRZ_UNROLL
    for (int v = 0; v < CODE_VECTORS; v++) {
        float *c = p->c.at + (row + r) * p->c.pitch + col + v * LANES;
        if (col + v * LANES >= p->cols) continue;
        const real scales =
            codes->scales.at ? factors_at(codes->scales, group, col + v * LANES) : real_of(1);
        store(BRZ_F32, c, real_fma(sums[r][v], scales, load(BRZ_F32, c, LANES)), LANES);
    }
}

REAL_FN void multiply_codes_of(brz_dtype dtype, const brz_product *p) {
    static const float zeros[BRZ_PANEL];
    brz_codes codes = *p->codes;
    brz_product shifted = *p;
    shifted.codes = &codes;
    if (!codes.zero_points.at) codes.zero_points = (brz_rows){(float *)zeros, 0};
    for (int group = 0; group * codes.group < p->depth; group++) {
        for (int row = 0; row < p->rows; row += CODE_ROWS) {
            for (int col = 0; col < p->cols; col += CODE_VECTORS * LANES) {
                const int left = p->rows - row;
                if (left == 1 && !p->codes->zero_points.at)
                    multiply_group(dtype, 1, false, p, group, row, col);
                else if (left == 1)
                    multiply_group(dtype, 1, true, &shifted, group, row, col);
                else if (left == 2)
                    multiply_group(dtype, 2, true, &shifted, group, row, col);
                else
                    multiply_group(dtype, CODE_ROWS, true, &shifted, group, row, col);
            }
        }
    }
}

static void multiply_codes(const brz_product *p) {
    for (int row = 0; row < p->rows; row++)
        for (int col = 0; col < p->cols; col += LANES)
            store(BRZ_F32, p->c.at + row * p->c.pitch + col,
                  p->earlier ? load(BRZ_F32, p->earlier + row * BRZ_PANEL + col, LANES)
                             : real_of(0),
                  LANES);
#define MULTIPLY(type)                                                                             \
    if (p->codes->dtype == (type)) multiply_codes_of(type, p);
    EACH_CODE_DTYPE(MULTIPLY)
#undef MULTIPLY
}

REAL_FN void decode_codes_of(brz_dtype dtype, brz_codes codes, const char *from, int depth,
                             float *panel) {
    for (int k = 0; k < depth; k += codes_per_word(dtype), from += BRZ_WORD_ROW) {
        const int group = k / codes.group;
        for (int col = 0; col < BRZ_PANEL; col += LANES) {
            const words packed = load_bytes(from + 4 * col, 4 * LANES);
            const real scales = codes.scales.at ? factors_at(codes.scales, group, col) : real_of(1);
            const real zero_points =
                codes.zero_points.at ? factors_at(codes.zero_points, group, col) : real_of(0);
            BRZ_UNROLL
            for (int i = 0; i < codes_per_word(dtype); i++)
                store(BRZ_F32, panel + (k + i) * BRZ_PANEL + col,
                      (code_in(dtype, packed, i) - zero_points) * scales, LANES);
        }
    }
}

static void decode_codes(const brz_codes *codes, const char *from, int depth, float *panel) {
#define DECODE(type)                                                                               \
    if (codes->dtype == (type)) decode_codes_of(type, *codes, from, depth, panel);
    EACH_CODE_DTYPE(DECODE)
#undef DECODE
}
