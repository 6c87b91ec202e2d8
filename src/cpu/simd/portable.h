// The vector functions for any little-endian processor, in the compiler's own 128-bit vectors.
#pragma once

#include <math.h>

#define LANES 4
#define REGISTERS 16
#include "cpu/simd/vector.h"

typedef uint16_t halves __attribute__((vector_size(16)));
typedef uint8_t octets __attribute__((vector_size(16)));
typedef uint64_t longs __attribute__((vector_size(16)));

REAL_FN words load_bytes(const void *from, int count) {
    if (count == 8) {
        uint64_t half;
        memcpy(&half, from, 8);
        return (words)(longs){half, 0};
    }
    words bytes = {0};
    memcpy(&bytes, from, (size_t)count);
    return bytes;
}

REAL_FN void store_bytes(void *to, words bytes, int count) { memcpy(to, &bytes, (size_t)count); }

REAL_FN words widen_u16(words packed) {
    const halves h = (halves)packed;
    return (words){h[0], h[1], h[2], h[3]};
}
REAL_FN words widen_u8(words packed) {
    const octets o = (octets)packed;
    return (words){o[0], o[1], o[2], o[3]};
}
REAL_FN words narrow_u16(words lanes) {
    return (words){lanes[0] | lanes[1] << 16, lanes[2] | lanes[3] << 16, 0, 0};
}
REAL_FN words narrow_u8(words lanes) {
    return (words){lanes[0] | lanes[1] << 8 | lanes[2] << 16 | lanes[3] << 24, 0, 0, 0};
}

enum { F16_REBIAS = (127 - 15) << 23, F16_INFINITY = 0x7c00, F16_NAN = 0x7e00 };

REAL_FN real widen_f16(words packed) {
    const words bits = widen_u16(packed), magnitude = bits & 0x7fff;
    const real subnormal = __builtin_convertvector((ints)magnitude, real) * 0x1p-24f;
    const words special = (words)((ints)magnitude >= F16_INFINITY) & 0x7f800000;
    const words normal = ((magnitude << 13) + F16_REBIAS) | special;
    return (real)(words_select((ints)magnitude < 0x400, (words)subnormal, normal) | (bits & 0x8000)
                                                                                        << 16);
}

REAL_FN words narrow_f16(real x) {
    const words bits = (words)x & 0x7fffffff;
    const real magnitude = (real)bits;
    // Floats next to 0.5 are spaced as f16's subnormals are, so the addition does the rounding.
    const words subnormal = (words)(magnitude + 0.5f) - (words)real_of(0.5f);
    const words normal = (bits - F16_REBIAS + 0xfff + (bits >> 13 & 1)) >> 13;
    words half = words_select(magnitude < 0x1p-14f, subnormal, normal);
    half = words_select(magnitude >= 65536.0f, (words){0} + F16_INFINITY, half);
    half = words_select((ints)bits > 0x7f800000, (words){0} + F16_NAN, half);
    return narrow_u16(half | ((words)x >> 16 & 0x8000));
}

REAL_FN real load_repeated(const float from[FOLD]) {
    return (real){from[0], from[1], from[0], from[1]};
}

REAL_FN real zip(real x, real y, int half) {
    return half ? (real){x[2], y[2], x[3], y[3]} : (real){x[0], y[0], x[1], y[1]};
}

REAL_FN real add_pairs(real x, real y) {
    return (real){x[0], x[2], y[0], y[2]} + (real){x[1], x[3], y[1], y[3]};
}

REAL_FN void transpose(real square[LANES]) {
    const real a = square[0], b = square[1], c = square[2], d = square[3];
    BRZ_UNROLL
    for (int i = 0; i < LANES; i++) square[i] = (real){a[i], b[i], c[i], d[i]};
}

REAL_FN float sum_of_lanes(real x) { return (x[0] + x[2]) + (x[1] + x[3]); }

REAL_FN words dot_of_shorts(words a, words b) {
    return (words)(((ints)(a << 16) >> 16) * ((ints)(b << 16) >> 16)) +
           (words)(((ints)a >> 16) * ((ints)b >> 16));
}

REAL_FN real real_select(ints condition, real yes, real no) {
    return (real)((condition & (ints)yes) | (~condition & (ints)no));
}

REAL_FN real real_fma_exact(real a, real b, real c) {
#ifdef FP_FAST_FMAF
    BRZ_UNROLL
    for (int i = 0; i < LANES; i++) c[i] = fmaf(a[i], b[i], c[i]);
#else
    BRZ_UNROLL
    for (int i = 0; i < LANES; i++) c[i] = (float)((double)a[i] * b[i] + c[i]);
#endif
    return c;
}

REAL_FN real real_fma(real a, real b, real c) {
#ifdef FP_FAST_FMAF
    return real_fma_exact(a, b, c);
#else
    return a * b + c;
#endif
}

REAL_FN real real_at_most(real x, float limit) { return real_select(x > limit, real_of(limit), x); }
REAL_FN real real_larger(real x, real y) { return real_select(x > y, x, y); }
REAL_FN real real_at_least(real x, float limit) {
    return real_select(x < limit, real_of(limit), x);
}

// From 2^23 on, floats are whole.
REAL_FN real real_round(real x) {
    const words sign = (words)x & 0x80000000u;
    const real magnitude = (real)((words)x ^ sign), whole = (magnitude + 0x1p23f) - 0x1p23f;
    return real_select(magnitude < 0x1p23f, (real)((words)whole | sign), x);
}

REAL_FN real real_sqrt(real x) {
    return (real){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}
REAL_FN real real_scale(real x, real n) { return scale_in_halves(x, n); }

#define FOR_THIS_ISA(name) name##_portable
