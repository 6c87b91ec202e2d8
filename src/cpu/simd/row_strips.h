// A strip is what the row kernels take at a time: one row, with vectors along it; or, across, up to
// LANES rows that lie side by side, with a lane for each.
#pragma once

#include "cpu/row_kernels.h"
#include "cpu/simd/elements.h"

typedef struct strip {
    bool across; // a constant
    int first, rows, length;
} strip;

enum { CHAINS = 4 }; // sums kept apart, so that additions overlap

// Runs `statement` for each vector. It starts at position `at` of the row, has `count` values, and
// belongs to chain `chain`.
// clang-format off
#define EACH_VECTOR(s, statement)                                                                  \
    do {                                                                                           \
        const int step = (s).across ? 1 : LANES, full = (s).across ? (s).rows : LANES;             \
        int at = 0;                                                                                \
        while (at + CHAINS * step <= (s).length) {                                                 \
            ONE_VECTOR(0, full, statement) ONE_VECTOR(1, full, statement)                          \
            ONE_VECTOR(2, full, statement) ONE_VECTOR(3, full, statement)                          \
        }                                                                                          \
        while (at + step <= (s).length) ONE_VECTOR(0, full, statement)                             \
        if (!(s).across && at < (s).length) ONE_VECTOR(1, (s).length - at, statement)              \
    } while (0)
#define ONE_VECTOR(which, values, statement)                                                       \
    {                                                                                              \
        REAL_UNUSED const int chain = (which), count = (values);                                   \
        statement;                                                                                 \
        at += step;                                                                                \
    }
// clang-format on

REAL_FN int64_t offset_in(strip s, brz_rows rows, int at) {
    return s.across ? at * rows.pitch + s.first : s.first * rows.pitch + at;
}
REAL_FN real get(strip s, brz_rows rows, int at, int count) {
    return load(BRZ_F32, rows.at + offset_in(s, rows, at), count);
}
REAL_FN void put(strip s, brz_rows rows, int at, int count, real x) {
    store(BRZ_F32, rows.at + offset_in(s, rows, at), x, count);
}
REAL_FN void prefetch(strip s, uintptr_t ahead, brz_rows like, int at) {
    __builtin_prefetch((const void *)(ahead + 4 * (uintptr_t)offset_in(s, like, at)));
}

// Of something that every row has the same.
REAL_FN real get_column(strip s, const float *values, int at, int count) {
    return s.across ? real_of(values[at]) : load(BRZ_F32, values + at, count);
}

// Of something that each row has one of.
REAL_FN real get_row(strip s, const float *values) {
    return s.across ? load(BRZ_F32, values + s.first, s.rows) : real_of(values[s.first]);
}
REAL_FN void put_row(strip s, float *values, real x) {
    if (s.across) store(BRZ_F32, values + s.first, x, s.rows);
    if (!s.across) values[s.first] = x[0];
}

// x, with `outside` in the lanes beyond the row's end.
REAL_FN real inside(strip s, int count, real x, float outside) {
    static const int32_t numbers[BRZ_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
    if (s.across || count == LANES) return x;
    return real_select((ints)load_bytes(numbers, 4 * LANES) < count, x, real_of(outside));
}

// Passes over NaN in x, which reaches the result through the sum instead.
REAL_FN real greater(real max, real x) { return real_select(x > max, x, max); }

REAL_FN real sum_of(strip s, const real sums[CHAINS]) {
    const real all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return s.across ? all : real_of(sum_of_lanes(all));
}

REAL_FN real max_of(strip s, const real maxima[CHAINS]) {
    real all = greater(greater(maxima[0], maxima[1]), greater(maxima[2], maxima[3]));
    if (s.across) return all;
    BRZ_UNROLL
    for (int apart = LANES / 2; apart; apart /= 2) {
        real other;
        BRZ_UNROLL
        for (int lane = 0; lane < LANES; lane++) other[lane] = all[lane ^ apart];
        all = greater(all, other);
    }
    return all;
}
