// Packs integers for the exact micro-kernels, and takes zero points out of their sums.
#pragma once

#include "cpu/simd/multiply.h"

REAL_FN words load_words(const void *from) { return load_bytes(from, 4 * LANES); }
REAL_FN void store_words(void *to, words x) { store_bytes(to, x, 4 * LANES); }
REAL_FN words to_words(real x) { return (words) __builtin_convertvector(x, ints); }

// Each four shorts take the order 0, 2, 1, 3, in which half_of_quads gives b's.
REAL_FN words in_split_order(words four_shorts) {
    typedef uint64_t fours __attribute__((vector_size(4 * LANES)));
    const fours x = (fours)four_shorts, differences = (x ^ x >> 16) & 0xffff0000u;
    return (words)(x ^ differences ^ differences << 16);
}

static void pack_integer_rows(const brz_integer_job *job) {
    const brz_integer_job j = *job;
    const words offsets = (words){0} + (uint32_t)j.offset;
    for (int row = 0; row < j.rows; row++) {
        char *to = j.to + row * j.to_pitch;
        real sum = real_of(0);
        for (int col = 0; col < j.cols; col += LANES) {
            const int count = lanes_within(j.cols - col);
            const real x = load(BRZ_F32, j.from.at + row * j.from.pitch + col, count);
            sum += x;
            const words whole = to_words(x) + load_bytes(&offsets, 4 * count);
            if (j.as_shorts)
                store_bytes(to + 2 * col, in_split_order(narrow_u16(whole & 0xffff)), 2 * LANES);
            else
                store_bytes(to + col, narrow_u8(whole), LANES);
        }
        if (j.sums) j.sums[row] += (uint32_t)((int)sum_of_lanes(sum) + j.offset * j.cols);
    }
}

static void pack_quads(const brz_integer_job *job) {
    const brz_integer_job j = *job;
    for (int row = 0; row < j.rows; row += 4) {
        for (int col = 0; col < j.cols; col += LANES) {
            words quads = {0};
            BRZ_UNROLL
            for (int i = 0; i < 4; i++) {
                if (row + i >= j.rows) continue;
                const real x = load(BRZ_F32, j.from.at + (row + i) * j.from.pitch + col, LANES);
                quads |= ((to_words(x) + (uint32_t)j.offset) & 255) << 8 * i;
            }
            store_words(j.to + row / 4 * j.to_pitch + 4 * col, quads);
        }
    }
}

static void split_quads(const char *quads, int count, char *pairs) {
    for (int row = 0; row < count; row++, quads += BRZ_WORD_ROW, pairs += 2 * BRZ_WORD_ROW) {
        BRZ_UNROLL
        for (int at = 0; at < BRZ_WORD_ROW; at += 4 * LANES) {
            store_words(pairs + at, half_of_quads(load_words(quads + at), 0));
            store_words(pairs + BRZ_WORD_ROW + at, half_of_quads(load_words(quads + at), 1));
        }
    }
}

static void sum_quads(const char *quads, int count, uint32_t *sums) {
    words totals[BRZ_PANEL / LANES] = {{0}};
    for (int row = 0; row < count; row++, quads += BRZ_WORD_ROW) {
        BRZ_UNROLL
        for (int v = 0; v < BRZ_PANEL / LANES; v++) {
            const words x = load_words(quads + 4 * v * LANES);
            const shorts pairs = (shorts)half_of_quads(x, 0) + (shorts)half_of_quads(x, 1);
            totals[v] += dot_of_shorts((words)pairs, (words){0} + 0x10001);
            if (4 * v * LANES % BRZ_LINE == 0) prefetch(quads + 4 * v * LANES, 4096);
        }
    }
    memcpy(sums, totals, sizeof totals);
}

static void settle(const brz_settle_job *job) {
    const brz_settle_job j = *job;
    for (int row = 0; row < j.rows; row++) {
        for (int col = 0; col < j.cols; col += LANES) {
            float *at = j.sums.at + row * j.sums.pitch + col;
            words x = load_words(at);
            if (j.a_zero_points) x -= j.a_zero_points[row] * load_words(j.b_sums + col);
            if (j.b_zero_points) x -= j.a_sums[row] * load_words(j.b_zero_points + col);
            store_words(at, j.gives_floats ? (words) __builtin_convertvector((ints)x, real) : x);
        }
    }
}
