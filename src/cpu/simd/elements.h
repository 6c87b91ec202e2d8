// Converts, loads and stores a vector of elements of any type.
#pragma once

#include "cpu/simd/real.h"

#define EACH_DTYPE(X)                                                                              \
    X(BRZ_F32)                                                                                     \
    X(BRZ_F16)                                                                                     \
    X(BRZ_BF16)                                                                                    \
    X(BRZ_S32) X(BRZ_S8) X(BRZ_U8) X(BRZ_BITS16) X(BRZ_F8_E5M2) X(BRZ_F8_E4M3) X(BRZ_E8M0)
// `decode` and `encode` give each of these elements a byte.
#define EACH_NIBBLE_DTYPE(X) X(BRZ_S4) X(BRZ_U4) X(BRZ_F4_E2M1)

REAL_FN int bytes_of(brz_dtype dtype) {
    return dtype == BRZ_F32 || dtype == BRZ_S32                           ? 4
           : dtype == BRZ_F16 || dtype == BRZ_BF16 || dtype == BRZ_BITS16 ? 2
                                                                          : 1;
}

REAL_FN int lanes_within(int count) { return count < LANES ? count : LANES; }

// Moved into an f16's fields, a smaller float differs from its value by a power of two.
REAL_FN real decode_byte(brz_dtype dtype, words byte) {
    if (dtype == BRZ_U8 || dtype == BRZ_U4) return __builtin_convertvector((ints)byte, real);
    if (dtype == BRZ_S8) return __builtin_convertvector((ints)(byte << 24) >> 24, real);
    if (dtype == BRZ_S4) return __builtin_convertvector((ints)(byte << 28) >> 28, real);
    if (dtype == BRZ_E8M0)
        return (real)(byte << 23 | ((words)((byte == 0) | (byte == 255)) & 0x400000));
    if (dtype == BRZ_F8_E5M2) return widen_f16(narrow_u16(byte << 8));
    if (dtype == BRZ_F4_E2M1)
        return widen_f16(narrow_u16((byte & 8) << 12 | (byte & 7) << 9)) * 0x1p14f;
    const real x = widen_f16(narrow_u16((byte & 0x80) << 8 | (byte & 0x7f) << 7)) * 0x1p8f;
    return real_select((byte & 0x7f) == 0x7f, real_of(NAN), x);
}

REAL_FN real decode(brz_dtype dtype, words packed) {
    if (dtype == BRZ_F32) return (real)packed;
    if (dtype == BRZ_F16) return widen_f16(packed);
    if (dtype == BRZ_S32) return __builtin_convertvector((ints)packed, real);
    if (bytes_of(dtype) == 1) return decode_byte(dtype, widen_u8(packed));
    return (real)(widen_u16(packed) << 16);
}

// To nearest even, saturating; NaN gives 0.
REAL_FN words to_integer(real x, float low, float high) {
    const real inside = real_round(real_at_most(real_at_least(x, low), high));
    return (words) __builtin_convertvector(real_select(real_is_nan(x), real_of(0), inside), ints);
}

// As brz_to_small_float in jit/prelude/convert.cl.
REAL_FN words to_small_float(real x, int width, int fraction, int least, int overflow) {
    const words magnitude = (words)real_abs(x);
    const int dropped = 23 - fraction;
    const words rounded = magnitude + ((1u << (dropped - 1)) - 1) + (magnitude >> dropped & 1);
    const words normal = (rounded >> dropped) - ((uint32_t)(126 + least) << fraction);
    const real shifter = (real)((words){0} + ((uint32_t)(127 + least + dropped) << 23));
    const words subnormal = (words)(real_abs(x) + shifter) & 255;
    const words code = words_select((ints)magnitude < (127 + least) << 23, subnormal, normal);
    return (words)x >> 31 << (width - 1) |
           words_select((ints)code < overflow, code, (words){0} + (uint32_t)overflow);
}

REAL_FN words encode_byte(brz_dtype dtype, real x) {
    if (dtype == BRZ_U8) return to_integer(x, 0, 255);
    if (dtype == BRZ_S8) return to_integer(x, -128, 127) & 0xff;
    if (dtype == BRZ_U4) return to_integer(x, 0, 15);
    if (dtype == BRZ_S4) return to_integer(x, -8, 7) & 15;
    if (dtype == BRZ_E8M0) return (words)x >> 23 & 0xff;
    if (dtype == BRZ_F8_E4M3) return to_small_float(x, 8, 3, -6, 0x7f);
    const words is_nan = (words)real_is_nan(x);
    if (dtype == BRZ_F8_E5M2) return to_small_float(x, 8, 2, -14, 0x7c) | (is_nan & 0x7f);
    return to_small_float(x, 4, 1, 0, 7) & ~is_nan;
}

REAL_FN words encode(brz_dtype dtype, real x) {
    const words bits = (words)x;
    if (dtype == BRZ_F32) return bits;
    if (dtype == BRZ_F16) return narrow_f16(x);
    if (bytes_of(dtype) == 1) return narrow_u8(encode_byte(dtype, x));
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
