// The vector functions for AVX2 with FMA and F16C.
#pragma once

#include <immintrin.h>

#define LANES 8
#define REGISTERS 16
#include "cpu/simd/vector.h"

REAL_FN __m256i first_lanes(int count) { return (__m256i)((ints){0, 1, 2, 3, 4, 5, 6, 7} < count); }
REAL_FN __m128i low_half(words x) { return _mm256_castsi256_si128((__m256i)x); }

REAL_FN words load_bytes(const void *from, int count) {
    if (count == 32) return (words)_mm256_loadu_si256(from);
    if (count == 16) return (words)_mm256_zextsi128_si256(_mm_loadu_si128(from));
    if (count == 8) return (words)_mm256_zextsi128_si256(_mm_loadu_si64(from));
    if (count % 4 == 0) return (words)_mm256_maskload_epi32(from, first_lanes(count / 4));
    words bytes = {0};
    memcpy(&bytes, from, (size_t)count);
    return bytes;
}

REAL_FN void store_bytes(void *to, words bytes, int count) {
    if (count == 32) {
        _mm256_storeu_si256(to, (__m256i)bytes);
    } else if (count == 16) {
        _mm_storeu_si128(to, low_half(bytes));
    } else if (count == 8) {
        _mm_storeu_si64(to, low_half(bytes));
    } else if (count % 4 == 0) {
        _mm256_maskstore_epi32(to, first_lanes(count / 4), (__m256i)bytes);
    } else {
        const words spilled = bytes;
        memcpy(to, &spilled, (size_t)count);
    }
}

REAL_FN words widen_u16(words packed) { return (words)_mm256_cvtepu16_epi32(low_half(packed)); }
REAL_FN words widen_u8(words packed) { return (words)_mm256_cvtepu8_epi32(low_half(packed)); }
REAL_FN words narrow_u16(words lanes) {
    const __m128i high_half = _mm256_extracti128_si256((__m256i)lanes, 1);
    return (words)_mm256_castsi128_si256(_mm_packus_epi32(low_half(lanes), high_half));
}
REAL_FN words narrow_u8(words lanes) {
    const __m128i halves = low_half(narrow_u16(lanes));
    return (words)_mm256_castsi128_si256(_mm_packus_epi16(halves, halves));
}
REAL_FN real widen_f16(words packed) { return _mm256_cvtph_ps(low_half(packed)); }
REAL_FN words narrow_f16(real x) {
    return (words)_mm256_castsi128_si256(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

REAL_FN real load_repeated(const float from[FOLD]) {
    return (real)_mm256_broadcastq_epi64(_mm_loadu_si64(from));
}

REAL_FN real zip(real x, real y, int half) {
    const real low = _mm256_unpacklo_ps(x, y), high = _mm256_unpackhi_ps(x, y);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}

REAL_FN real add_pairs(real x, real y) {
    return (real)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(x, y), _MM_SHUFFLE(3, 1, 2, 0));
}

// Two perfect shuffles transpose each 4x4 quarter; then two of the quarters change places.
REAL_FN void transpose(real square[LANES]) {
    real zipped[LANES];
    BRZ_UNROLL
    for (int round = 0; round < 2; round++) {
        BRZ_UNROLL
        for (int i = 0; i < LANES; i += 2) {
            const int from = i / 4 * 4 + i / 2 % 2;
            zipped[i] = _mm256_unpacklo_ps(square[from], square[from + 2]);
            zipped[i + 1] = _mm256_unpackhi_ps(square[from], square[from + 2]);
        }
        BRZ_UNROLL
        for (int i = 0; i < LANES; i++) square[i] = zipped[i];
    }
    BRZ_UNROLL
    for (int i = 0; i < 4; i++) {
        square[i] = _mm256_permute2f128_ps(zipped[i], zipped[i + 4], 0x20);
        square[i + 4] = _mm256_permute2f128_ps(zipped[i], zipped[i + 4], 0x31);
    }
}

REAL_FN float sum_of_lanes(real x) {
    __m128 sums = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    sums += _mm_movehl_ps(sums, sums);
    return sums[0] + sums[1];
}

REAL_FN real real_select(ints condition, real yes, real no) {
    return _mm256_blendv_ps(no, yes, (real)condition);
}
REAL_FN real real_fma(real a, real b, real c) { return _mm256_fmadd_ps(a, b, c); }
REAL_FN real real_fma_exact(real a, real b, real c) { return _mm256_fmadd_ps(a, b, c); }
// These instructions give their second operand if either is NaN.
REAL_FN real real_at_most(real x, float limit) { return _mm256_min_ps(real_of(limit), x); }
REAL_FN real real_at_least(real x, float limit) { return _mm256_max_ps(real_of(limit), x); }
REAL_FN real real_larger(real x, real y) { return _mm256_max_ps(x, y); }
REAL_FN real real_round(real x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
REAL_FN real real_sqrt(real x) { return _mm256_sqrt_ps(x); }
REAL_FN real real_scale(real x, real n) { return scale_in_halves(x, n); }

REAL_FN words dot_of_shorts(words a, words b) {
    return (words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

// Only reached with AVX-VNNI.
#define HAS_DOT_OF_QUADS
REAL_FN words dot_of_quads(words u8, words s8, words sum) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(u8), "x"(s8));
    return sum;
}

#define FOR_THIS_ISA(name) name##_avx2
