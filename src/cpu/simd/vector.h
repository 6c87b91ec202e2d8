// The vector types, LANES wide. An instruction set's file defines LANES, includes this, and defines
// the functions declared here.
#pragma once

#include <string.h>

#include "cpu/kernels.h"

typedef float real __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES))); // also what comparisons give
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef int16_t shorts __attribute__((vector_size(4 * LANES)));

// Kernels are written once over constant parameters, which inlining folds away. Under sanitizers
// that would take minutes to compile.
#ifdef BRZ_SANITIZED
#define REAL_FN static inline __attribute__((unused))
#define BRZ_UNROLL
#else
#define REAL_FN static inline __attribute__((always_inline, unused))
#define BRZ_UNROLL _Pragma("GCC unroll 16")
#endif

REAL_FN real real_of(float x) { return x - (real){0}; }

// An address to prefetch, which need not be valid.
REAL_FN const void *beyond(const void *at, uintptr_t bytes) {
    return (const void *)((uintptr_t)at + bytes);
}

// The first `count` bytes of a register; a load zeroes the rest.
REAL_FN words load_bytes(const void *from, int count);
REAL_FN void store_bytes(void *to, words bytes, int count);

// Between lanes and the packed elements at the start of a register. Narrowing needs values that
// fit as unsigned.
REAL_FN words widen_u16(words packed);
REAL_FN words widen_u8(words packed);
REAL_FN words narrow_u16(words lanes);
REAL_FN words narrow_u8(words lanes);
REAL_FN real widen_f16(words packed);
REAL_FN words narrow_f16(real x);

// The neighbours along k that a folded column takes at once (implicit_jobs.h).
enum { FOLD = REGISTERS == 32 ? 4 : 2 };
REAL_FN real load_repeated(const float from[FOLD]);

// The first or the second halves of x and y, lane by lane in turn.
REAL_FN real zip(real x, real y, int half);
// The sums of neighbouring lanes: those of x, then those of y.
REAL_FN real add_pairs(real x, real y);
REAL_FN void transpose(real square[LANES]);
REAL_FN float sum_of_lanes(real x);
// Each lane multiplies its two pairs of s16, and adds the products.
REAL_FN words dot_of_shorts(words a, words b);

// As in jit/prelude/real.cl.
REAL_FN real real_select(ints condition, real yes, real no);
REAL_FN real real_fma(real a, real b, real c);
REAL_FN real real_fma_exact(real a, real b, real c);
REAL_FN real real_at_most(real x, float limit);
REAL_FN real real_at_least(real x, float limit);
REAL_FN real real_larger(real x, real y); // x > y ? x : y
REAL_FN real real_round(real x);
REAL_FN real real_sqrt(real x);
REAL_FN real real_scale(real x, real n);

// Deals out the lanes of `count` vectors: every vector's first, then every second, and so on. Each
// perfect shuffle rotates an element's index by one bit.
REAL_FN void interleave(real vectors[], int count) {
    BRZ_UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)count); round++) {
        real zipped[LANES];
        BRZ_UNROLL
        for (int i = 0; i < count; i++)
            zipped[i] = zip(vectors[i / 2], vectors[(i + count) / 2], i % 2);
        BRZ_UNROLL
        for (int i = 0; i < count; i++) vectors[i] = zipped[i];
    }
}

REAL_FN words words_select(ints condition, words yes, words no) {
    return (words)real_select(condition, (real)yes, (real)no);
}

// real_scale, where there is no instruction for it. Two factors reach the subnormals.
REAL_FN real scale_in_halves(real x, real n) {
    const words both = (words) __builtin_convertvector(n, ints) + 254, first = both >> 1;
    return x * (real)(first << 23) * (real)((both - first) << 23);
}
