// The vector functions for AVX-512 (F, BW, DQ and VL).
#pragma once

#include <immintrin.h>

#define LANES 16
#define REGISTERS 32
#include "cpu/simd/vector.h"

REAL_FN words load_bytes(const void *from, int count) {
    if (count == 64) return (words)_mm512_loadu_si512(from);
    if (count == 32) return (words)_mm512_zextsi256_si512(_mm256_loadu_si256(from));
    return (words)_mm512_maskz_loadu_epi8((1ull << count) - 1, from);
}

REAL_FN void store_bytes(void *to, words bytes, int count) {
    if (count == 64)
        _mm512_storeu_si512(to, (__m512i)bytes);
    else if (count == 32)
        _mm256_storeu_si256(to, _mm512_castsi512_si256((__m512i)bytes));
    else
        _mm512_mask_storeu_epi8(to, (1ull << count) - 1, (__m512i)bytes);
}

REAL_FN words widen_u16(words packed) {
    return (words)_mm512_cvtepu16_epi32(_mm512_castsi512_si256((__m512i)packed));
}
REAL_FN words widen_u8(words packed) {
    return (words)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)packed));
}
REAL_FN words narrow_u16(words lanes) {
    return (words)_mm512_castsi256_si512(_mm512_cvtepi32_epi16((__m512i)lanes));
}
REAL_FN words narrow_u8(words lanes) {
    return (words)_mm512_castsi128_si512(_mm512_cvtepi32_epi8((__m512i)lanes));
}
REAL_FN real widen_f16(words packed) {
    return _mm512_cvtph_ps(_mm512_castsi512_si256((__m512i)packed));
}
REAL_FN words narrow_f16(real x) {
    return (words)_mm512_castsi256_si512(
        _mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT));
}

REAL_FN real load_repeated(const float from[FOLD]) {
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
}

REAL_FN real zip(real x, real y, int half) {
    const ints low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(x, (__m512i)(low + half * 8), y);
}

REAL_FN real add_pairs(real x, real y) {
    const ints even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(x, (__m512i)even, y) +
           _mm512_permutex2var_ps(x, (__m512i)(even + 1), y);
}

REAL_FN void transpose(real square[LANES]) { interleave(square, LANES); }

REAL_FN float sum_of_lanes(real x) { return _mm512_reduce_add_ps(x); }

REAL_FN real real_select(ints condition, real yes, real no) {
    return (real)((condition & (ints)yes) | (~condition & (ints)no));
}
REAL_FN real real_fma(real a, real b, real c) { return _mm512_fmadd_ps(a, b, c); }
REAL_FN real real_fma_exact(real a, real b, real c) { return _mm512_fmadd_ps(a, b, c); }
// These instructions give their second operand if either is NaN.
REAL_FN real real_at_most(real x, float limit) { return _mm512_min_ps(real_of(limit), x); }
REAL_FN real real_at_least(real x, float limit) { return _mm512_max_ps(real_of(limit), x); }
REAL_FN real real_larger(real x, real y) { return _mm512_max_ps(x, y); }
REAL_FN real real_round(real x) {
    return _mm512_maskz_roundscale_ps(0xffff, x, _MM_FROUND_TO_NEAREST_INT);
}
REAL_FN real real_sqrt(real x) { return _mm512_sqrt_ps(x); }
REAL_FN real real_scale(real x, real n) { return _mm512_scalef_ps(x, n); }

// Only reached at BRZ_ISA_AVX512_BF16. As assembly, it spares that level a build of its own.
#define HAS_DOT_OF_PAIRS
REAL_FN real dot_of_pairs(real a, real b, real sum) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

REAL_FN words dot_of_shorts(words a, words b) {
    return (words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

// Only reached with VNNI.
#define HAS_DOT_OF_QUADS
REAL_FN words dot_of_quads(words u8, words s8, words sum) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(u8), "v"(s8));
    return sum;
}

// By each index's low four bits.
#define HAS_LOOK_UP
REAL_FN real look_up(real table, words indices) {
    return _mm512_permutexvar_ps((__m512i)indices, table);
}

#define FOR_THIS_ISA(name) name##_avx512
