// Reads patches of any type into rows of floats, and writes them back.
#pragma once

#include "cpu/simd/real.h"

#define EACH_DTYPE(X) X(BRZ_F32) X(BRZ_F16) X(BRZ_BF16) X(BRZ_S32) X(BRZ_S8) X(BRZ_U8) X(BRZ_BITS16)

REAL_FN int bytes_of(brz_dtype dtype) {
    return dtype == BRZ_F32 || dtype == BRZ_S32 ? 4 : dtype == BRZ_S8 || dtype == BRZ_U8 ? 1 : 2;
}

REAL_FN int lanes_within(int count) { return count < LANES ? count : LANES; }

REAL_FN real decode(brz_dtype dtype, words packed) {
    if (dtype == BRZ_F32) return (real)packed;
    if (dtype == BRZ_F16) return widen_f16(packed);
    if (dtype == BRZ_S32) return __builtin_convertvector((ints)packed, real);
    if (dtype == BRZ_U8) return __builtin_convertvector((ints)widen_u8(packed), real);
    if (dtype == BRZ_S8) return __builtin_convertvector((ints)(widen_u8(packed) << 24) >> 24, real);
    return (real)(widen_u16(packed) << 16);
}

// To nearest even, saturating; NaN gives 0.
REAL_FN words to_integer(real x, float low, float high) {
    const real inside = real_round(real_at_most(real_at_least(x, low), high));
    return (words) __builtin_convertvector(real_select(real_is_nan(x), real_of(0), inside), ints);
}

REAL_FN words encode(brz_dtype dtype, real x) {
    const words bits = (words)x;
    if (dtype == BRZ_F32) return bits;
    if (dtype == BRZ_F16) return narrow_f16(x);
    if (dtype == BRZ_U8) return narrow_u8(to_integer(x, 0, 255));
    if (dtype == BRZ_S8) return narrow_u8(to_integer(x, -128, 127) & 0xff);
    if (dtype == BRZ_S32) // no float equals INT32_MAX; the one below lacks its last seven bits
        return to_integer(x, -0x1p31f, 0x1p31f - 128) | ((words)(x >= 0x1p31f) & 127);
    if (dtype == BRZ_BITS16) return narrow_u16(bits >> 16);
    const words rounded = bits + 0x7fff + (bits >> 16 & 1);
    return narrow_u16(words_select(real_is_nan(x), bits | 0x400000, rounded) >> 16);
}

REAL_FN real load(brz_dtype dtype, const void *from, int count) {
    const int size = bytes_of(dtype);
    return decode(dtype,
                  count == LANES ? load_bytes(from, LANES * size) : load_bytes(from, count * size));
}

REAL_FN void store(brz_dtype dtype, void *to, real x, int count) {
    const words packed = encode(dtype, x);
    if (count == LANES)
        store_bytes(to, packed, LANES * bytes_of(dtype));
    else
        store_bytes(to, packed, count * bytes_of(dtype));
}

// The patch's rows are contiguous.
REAL_FN void move_rows(brz_dtype dtype, bool writes, brz_patch p, brz_rows floats) {
    if (p.row_step == p.cols * p.col_step && floats.pitch == p.cols) { // one long row
        p.cols *= p.rows;
        p.rows = 1;
    }
    for (int row = 0; row < p.rows; row++) {
        char *typed = p.at + row * p.row_step;
        float *plain = floats.at + row * floats.pitch;
        int left = p.cols;
        for (; left >= LANES; left -= LANES, typed += LANES * bytes_of(dtype), plain += LANES) {
            if (writes) store(dtype, typed, load(BRZ_F32, plain, LANES), LANES);
            if (!writes) store(BRZ_F32, plain, load(dtype, typed, LANES), LANES);
        }
        if (left && writes) store(dtype, typed, load(BRZ_F32, plain, left), left);
        if (left && !writes) store(BRZ_F32, plain, load(dtype, typed, left), left);
    }
}

// Transposes `count` lines of `length` elements, at most a vector each way.
REAL_FN void move_square(brz_dtype to_dtype, char *to, int64_t to_step, brz_dtype from_dtype,
                         const char *from, int64_t from_step, int count, int length) {
    real square[LANES];
    if (count == LANES && length == LANES) {
        BRZ_UNROLL
        for (int i = 0; i < LANES; i++, from += from_step)
            square[i] = load(from_dtype, from, LANES);
        transpose(square);
        BRZ_UNROLL
        for (int i = 0; i < LANES; i++, to += to_step) store(to_dtype, to, square[i], LANES);
        return;
    }
    real edge[LANES]; // apart from `square`, which can then live in registers
    for (int i = 0; i < count; i++) edge[i] = load(from_dtype, from + i * from_step, length);
    for (int i = count; i < LANES; i++) edge[i] = real_of(0);
    transpose(edge);
    for (int i = 0; i < length; i++) store(to_dtype, to + i * to_step, edge[i], count);
}

// The patch's columns are contiguous.
REAL_FN void move_columns(brz_dtype dtype, bool writes, brz_patch p, brz_rows floats) {
    const int64_t pitch = floats.pitch * 4;
    for (int col = 0; col < p.cols; col += LANES) {
        for (int row = 0; row < p.rows; row += LANES) {
            char *typed = p.at + row * p.row_step + col * p.col_step;
            char *plain = (char *)(floats.at + row * floats.pitch + col);
            const int rows = lanes_within(p.rows - row), cols = lanes_within(p.cols - col);
            if (writes) move_square(dtype, typed, p.col_step, BRZ_F32, plain, pitch, rows, cols);
            if (!writes) move_square(BRZ_F32, plain, pitch, dtype, typed, p.col_step, cols, rows);
        }
    }
}

// Any steps: the elements move one by one, and are converted a vector at a time.
REAL_FN void move_scattered(brz_dtype dtype, bool writes, brz_patch p, brz_rows floats) {
    const size_t size = (size_t)bytes_of(dtype);
    for (int row = 0; row < p.rows; row++) {
        for (int col = 0; col < p.cols; col += LANES) {
            char *typed = p.at + row * p.row_step + col * p.col_step;
            float *plain = floats.at + row * floats.pitch + col;
            const int count = lanes_within(p.cols - col);
            words packed = writes ? encode(dtype, load(BRZ_F32, plain, count)) : (words){0};
            for (int i = 0; i < count; i++) {
                if (writes) memcpy(typed + i * p.col_step, (char *)&packed + i * size, size);
                if (!writes) memcpy((char *)&packed + i * size, typed + i * p.col_step, size);
            }
            if (!writes) store(BRZ_F32, plain, decode(dtype, packed), count);
        }
    }
}

// Each row repeats one element.
REAL_FN void spread(brz_dtype dtype, brz_patch p, brz_rows floats) {
    for (int row = 0; row < p.rows; row++) {
        uint32_t element = 0;
        memcpy(&element, p.at + row * p.row_step, (size_t)bytes_of(dtype));
        const words repeated = (words){0} + ((words)decode(dtype, (words){0} + element))[0];
        for (int col = 0; col < p.cols; col += LANES)
            store(BRZ_F32, floats.at + row * floats.pitch + col, (real)repeated,
                  lanes_within(p.cols - col));
    }
}

REAL_FN void move(brz_dtype dtype, bool writes, brz_patch p, brz_rows floats) {
    if (p.col_step == bytes_of(dtype))
        move_rows(dtype, writes, p, floats);
    else if (p.col_step == 0 && !writes)
        spread(dtype, p, floats);
    else if (p.row_step == bytes_of(dtype) && p.rows > 1)
        move_columns(dtype, writes, p, floats);
    else
        move_scattered(dtype, writes, p, floats);
}

static void read_patch(const brz_patch *from, brz_rows to) {
#define READ(type)                                                                                 \
    if (from->dtype == (type)) move(type, false, *from, to);
    EACH_DTYPE(READ)
}

static void write_patch(const brz_patch *to, brz_rows from) {
#define WRITE(type)                                                                                \
    if (to->dtype == (type)) move(type, true, *to, from);
    EACH_DTYPE(WRITE)
}
