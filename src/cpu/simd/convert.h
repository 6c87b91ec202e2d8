// Reads patches of any type into rows of floats, and writes them back.
#pragma once

#include "cpu/simd/elements.h"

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

// `count` 4-bit elements, `step` apart from element `first` on, a byte for each.
REAL_FN words gather_nibbles(const uint8_t *base, int64_t first, int64_t step, int count) {
    if (step == 1 && first % 2 == 0 && count == LANES) {
        const words pairs = widen_u8(load_bytes(base + first / 2, LANES / 2));
        return narrow_u16((pairs | pairs << 4) & 0x0f0f);
    }
    words bytes = {0};
    for (int i = 0; i < count; i++, first += step)
        ((uint8_t *)&bytes)[i] = base[first >> 1] >> (first & 1) * 4 & 15;
    return bytes;
}

REAL_FN void scatter_nibbles(uint8_t *base, int64_t first, int64_t step, int count, words bytes) {
    if (step == 1 && first % 2 == 0 && count == LANES) {
        const words pairs = widen_u16(bytes);
        store_bytes(base + first / 2, narrow_u8((pairs | pairs >> 4) & 0xff), LANES / 2);
        return;
    }
    for (int i = 0; i < count; i++, first += step) {
        const int shift = (int)(first & 1) * 4, kept = base[first >> 1] & 0xf0 >> shift;
        base[first >> 1] = (uint8_t)(kept | ((const uint8_t *)&bytes)[i] << shift);
    }
}

REAL_FN void move_nibbles(brz_dtype dtype, bool writes, brz_patch p, int64_t corner,
                          brz_rows floats) {
    uint8_t *const base = (uint8_t *)p.at;
    for (int row = 0; row < p.rows; row++) {
        for (int col = 0; col < p.cols; col += LANES) {
            const int64_t first = corner + row * p.row_step + col * p.col_step;
            float *plain = floats.at + row * floats.pitch + col;
            const int count = lanes_within(p.cols - col);
            if (writes)
                scatter_nibbles(base, first, p.col_step, count,
                                encode(dtype, load(BRZ_F32, plain, count)));
            else
                store(BRZ_F32, plain, decode(dtype, gather_nibbles(base, first, p.col_step, count)),
                      count);
        }
    }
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

static void move_nibble_patch(const brz_patch *patch, int64_t first, bool writes, brz_rows floats) {
#define MOVE(type)                                                                                 \
    if (patch->dtype == (type)) move_nibbles(type, writes, *patch, first, floats);
    EACH_NIBBLE_DTYPE(MOVE)
#undef MOVE
}
