// The rest of what math/formulas.h is written in, for vectors. jit/prelude/real.cl describes it.
#pragma once

#include <float.h>
#include <math.h>

#include "cpu/simd/vector.h"

#define REAL_UNUSED __attribute__((unused))
#define REAL_MAX FLT_MAX

REAL_FN real real_abs(real x) { return (real)((words)x & 0x7fffffff); }
REAL_FN real real_copysign(real x, real sign) {
    return (real)((words)real_abs(x) | ((words)sign & 0x80000000u));
}
REAL_FN ints real_is_nan(real x) { return (ints)real_abs(x) > 0x7f800000; }
REAL_FN real real_min(real x, real y) { return real_select((x < y) | real_is_nan(x), x, y); }
REAL_FN real real_max(real x, real y) { return real_select((x > y) | real_is_nan(x), x, y); }
REAL_FN real real_divide(real x, real y) { return x / y; }
REAL_FN real real_reciprocal(real x) { return 1.0f / x; }

// Coefficients start with the highest power's.
REAL_FN real polynomial(real x, const float *coefficients, int count) {
    real sum = real_of(coefficients[0]);
    BRZ_UNROLL
    for (int i = 1; i < count; i++) sum = real_fma(sum, x, real_of(coefficients[i]));
    return sum;
}

REAL_FN real real_exponent(real x) {
    const ints tiny = x < FLT_MIN;
    const ints above_root_half = (ints)((words)real_select(tiny, x * 0x1p24f, x) - 0x3f3504f3);
    return __builtin_convertvector((above_root_half >> 23) - (tiny & 24), real);
}

// The formulas keep x above -252.
REAL_FN real real_exp2(real x) {
    static const float fit[] = {0.0013264739f, 0.00967151672f, 0.0555073358f,
                                0.240222424f,  0.693147004f,   1.0f};
    const real whole = real_round(x);
    return real_scale(polynomial(x - whole, fit, BRZ_COUNT(fit)), whole);
}

// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194440e-4f)

REAL_FN real real_exp(real x) {
    static const float fit[] = {0.00138146209f, 0.00836871192f, 0.041668389f, 0.166665211f,
                                0.49999994f,    1.0f,           1.0f};
    x = real_at_most(real_at_least(x, -110.0f), 89.0f);
    const real whole = real_round(x * 1.44269504f);
    const real rest = real_fma(whole, real_of(-LN2_LOW), real_fma(whole, real_of(-LN2_HIGH), x));
    return real_scale(polynomial(rest, fit, BRZ_COUNT(fit)), whole);
}

REAL_FN real real_log(real x) {
    static const float fit[] = {-0.0774253011f, 0.130499557f,  -0.132671282f,
                                0.14161779f,    -0.166040376f, 0.200027898f,
                                -0.250018001f,  0.333333164f,  -0.499999851f};
    const real e = real_exponent(x), f = real_scale(x, -e) - 1.0f;
    const real log_1_f = real_fma(polynomial(f, fit, BRZ_COUNT(fit)) * f, f, f);
    const real regular = real_fma(e, real_of(LN2_HIGH), real_fma(e, real_of(LN2_LOW), log_1_f));
    const real outside = real_select(x == 0.0f, real_of(-INFINITY), real_of(NAN));
    return real_select(x > 0.0f, real_select(x <= FLT_MAX, regular, x), outside);
}
