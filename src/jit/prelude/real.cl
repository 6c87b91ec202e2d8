// What math/formulas.h is written in, for the GPU dialects: there a `real` is one float.
// cpu/simd/real.h defines the same names over vectors.
typedef float real;
#define REAL_FN BRZ_FN
#define REAL_UNUSED
#define REAL_MAX 3.40282347e38f

REAL_FN real real_of(float x) { return x; }
REAL_FN real real_select(bool condition, real yes, real no) { return condition ? yes : no; }
REAL_FN real real_abs(real x) { return fabs(x); }
REAL_FN real real_copysign(real x, real sign) { return copysign(x, sign); }
REAL_FN real real_round(real x) { return rint(x); }
REAL_FN real real_exp(real x) { return exp(x); }
REAL_FN real real_log(real x) { return log(x); }

// The first may round its product; the second may not.
REAL_FN real real_fma(real a, real b, real c) { return a * b + c; }
REAL_FN real real_fma_exact(real a, real b, real c) { return fma(a, b, c); }

#ifndef BRZ_NATIVE_EXP2
// For x up to 127. A result under 2^-126 may be zero.
REAL_FN real real_exp2(real x) { return exp2(x); }
#endif

// These four pass NaN through. A limit is never NaN.
#ifdef BRZ_NATIVE_MIN_MAX
REAL_FN real real_at_most(real x, float limit) { return real_min(x, limit); }
REAL_FN real real_at_least(real x, float limit) { return real_max(x, limit); }
#else
REAL_FN real real_min(real x, real y) { return x < y || x != x ? x : y; }
REAL_FN real real_max(real x, real y) { return x > y || x != x ? x : y; }
REAL_FN real real_at_most(real x, float limit) { return x > limit ? limit : x; }
REAL_FN real real_at_least(real x, float limit) { return x < limit ? limit : x; }
#endif

#ifndef BRZ_NATIVE_QUOTIENT
REAL_FN real real_quotient(real x, real y) { return x / y; }
#endif

// A GPU's quotient may be two units off. One correction makes 9 / 6 exactly 1.5, which matters
// when it is then rounded to an integer.
REAL_FN real real_divide(real x, real y) {
    const real quotient = real_quotient(x, y);
    const real correction = fma(-quotient, y, x) * real_reciprocal(y);
    return fabs(correction) < fabs(quotient) ? quotient + correction : quotient;
}

// The integer nearest to log2 x, for x positive and finite.
REAL_FN real real_exponent(real x) {
    const bool tiny = x < 0x1p-126f;
    const int above_root_half = (int)(brz_as_bits(tiny ? x * 0x1p24f : x) - 0x3f3504f3u);
    return (float)((above_root_half >> 23) - (tiny ? 24 : 0));
}

// x 2^n, for a whole n within 252 of zero.
REAL_FN real real_scale(real x, real n) {
    const brz_u32 both = (brz_u32)((int)n + 254), first = both >> 1;
    return x * brz_as_float(first << 23) * brz_as_float((both - first) << 23);
}
