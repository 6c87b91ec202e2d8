// Every post-op's formula, once, for the GPU dialects and for the CPU's vector code.
//
// This file is embedded in kernels as well as included, so it includes nothing and has no guard.
// A `real` is a float (jit/prelude/real.cl) or a vector of them (cpu/simd/real.h). Formulas have no
// branches and pass NaN through; at an infinity they give the function's limit. The polynomials
// are weighted minimax fits. docs/cpu.md lists the errors, which tests/test_formulas.c measures.

// One step of Horner's rule.
REAL_FN real real_horner(real sum, real x, float coefficient) {
    return real_fma(sum, x, real_of(coefficient));
}

REAL_FN real real_clamp(real x, float low, float high) {
    return real_at_most(real_at_least(x, low), high);
}

// x gate, but a closed gate also stops an infinity.
REAL_FN real real_gated(real x, real gate) { return real_select(gate == 0.0f, gate, x * gate); }

REAL_FN real real_logistic(real x) { return real_reciprocal(1.0f + real_exp(-x)); }

// ln(1 + x), for x in [0, 1].
REAL_FN real real_log1p_unit(real x) {
    real p = real_horner(real_of(-0.00331841619f), x, 0.0202043466f);
    p = real_horner(real_horner(p, x, -0.0576640256f), x, 0.106805161f);
    p = real_horner(real_horner(p, x, -0.153553754f), x, 0.196953937f);
    p = real_horner(real_horner(p, x, -0.249585867f), x, 0.33330512f);
    return real_fma(real_horner(p, x, -0.499999315f) * x, x, x);
}

// x^y, for x positive and finite. The logarithm is kept as a sum of two floats, because y
// magnifies its error.
REAL_FN real real_pow_positive(real x, real y) {
    const real e = real_exponent(x), f = real_scale(x, -e) - 1.0f,
               inverse = real_reciprocal(f + 2.0f);
    // log2(1 + f) = c atanh(s), with c = 2 / ln 2 and s = f / (f + 2).
    const real s = f * inverse, square = s * s, c = real_of(2.88539004f);
    const real s_low = real_fma_exact(-s, f, real_fma_exact(s, real_of(-2.0f), f)) * inverse;
    real p = real_horner(real_of(0.262308190f), square, 0.320598898f);
    p = real_horner(real_horner(p, square, 0.412198583f), square, 0.577078016f);
    p = real_horner(p, square, 0.961796694f) * square;
    const real tail = real_fma(p, s, real_fma(real_fma(c, square, c), s_low, 3.85192598e-8f * s));
    const real head = real_fma_exact(c, s, e), rest = real_fma_exact(c, s, e - head) + tail;
    const real high = head + rest, low = rest - (high - head);

    const real whole = real_round(real_clamp(y * high, -250.0f, 250.0f));
    const real part = real_fma(y, low, real_fma_exact(y, high, -whole));
    return real_scale(real_exp2(real_clamp(part, -1.0f, 1.0f)), whole);
}

// log2 Phi(-a), for a in [0, 11.5].
REAL_FN real real_log2_normal_tail(real a) {
    real p = real_horner(real_of(-4.05023854e-8f), a, 1.09286009e-6f);
    p = real_horner(real_horner(p, a, -1.28760648e-5f), a, 8.45818286e-5f);
    p = real_horner(real_horner(p, a, -0.000298895378f), a, 2.48098459e-5f);
    p = real_horner(real_horner(p, a, 0.00693145487f), a, -0.0524386726f);
    p = real_horner(real_horner(p, a, -0.459219784f), a, -1.15110445f);
    return real_horner(p, a, -1.0f);
}

// x Phi(x) = max(x, 0) - a Phi(-a), where a = |x|. This form has no cancellation, and the tail's
// logarithm is close to a parabola. Callers cap `a` where the tail has vanished.
REAL_FN real real_gelu(real x, real a, real log2_tail) {
    return real_fma(-a, real_exp2(log2_tail), real_at_least(x, 0.0f));
}

// ---- Eltwise: all take alpha and beta, so that callers can treat them alike ---------------------

#define BRZ_ELTWISE_FORMULA(name)                                                                  \
    REAL_FN real brz_op_##name(real x, REAL_UNUSED float alpha, REAL_UNUSED float beta)

BRZ_ELTWISE_FORMULA(relu) { return real_select(x > 0.0f, x, alpha * x); }
BRZ_ELTWISE_FORMULA(logistic) { return real_logistic(x); }
BRZ_ELTWISE_FORMULA(exp) { return real_exp(x); }
BRZ_ELTWISE_FORMULA(sqrt) { return real_sqrt(x); }
BRZ_ELTWISE_FORMULA(clip) { return real_clamp(x, alpha, beta); }
BRZ_ELTWISE_FORMULA(clip_v2) { return real_clamp(x, alpha, beta); }
BRZ_ELTWISE_FORMULA(abs) { return real_abs(x); }
BRZ_ELTWISE_FORMULA(square) { return x * x; }
BRZ_ELTWISE_FORMULA(linear) { return real_horner(real_of(alpha), x, beta); }
BRZ_ELTWISE_FORMULA(log) { return real_log(x); }
BRZ_ELTWISE_FORMULA(swish) { return real_gated(x, real_logistic(alpha * x)); }
BRZ_ELTWISE_FORMULA(hardsigmoid) { return real_clamp(brz_op_linear(x, alpha, beta), 0.0f, 1.0f); }
BRZ_ELTWISE_FORMULA(hardswish) { return real_gated(x, brz_op_hardsigmoid(x, alpha, beta)); }
BRZ_ELTWISE_FORMULA(round) { return real_round(x); }

BRZ_ELTWISE_FORMULA(elu) {
    real p = real_horner(real_of(0.00103570498f), x, 0.00807324518f);
    p = real_horner(real_horner(p, x, 0.0415769517f), x, 0.166652933f);
    const real near_zero = real_fma(real_horner(p, x, 0.499999315f) * x, x, x);
    return real_select(x > 0.0f, x, alpha * real_select(x > -0.7f, near_zero, real_exp(x) - 1.0f));
}

BRZ_ELTWISE_FORMULA(tanh) {
    const real square = x * x;
    real p = real_horner(real_of(-0.00513861794f), square, 0.020091923f);
    p = real_horner(real_horner(p, square, -0.0535588451f), square, 0.13329111f);
    const real near_zero = x * real_horner(real_horner(p, square, -0.333331913f), square, 1.0f);
    const real far = real_horner(real_logistic(-2.0f * real_abs(x)), real_of(-2.0f), 1.0f);
    return real_select(square < 0.49f, near_zero, real_select(x < 0.0f, -far, far));
}

BRZ_ELTWISE_FORMULA(pow) {
    // Past 2^40 every exponent is even and saturates the result.
    const real y = real_clamp(real_of(beta), -1.1e12f, 1.1e12f), a = real_abs(x);
    const real at_ends = real_select(y < 0.0f, real_reciprocal(a), a); // 0, infinity and NaN
    const real power = real_select((a > 0.0f) & (a <= REAL_MAX), real_pow_positive(a, y), at_ends);
    const real odd_or_even =
        real_select(real_round(0.5f * y) == 0.5f * y, power, real_copysign(power, x));
    const real fractional = real_select((x < 0.0f) & (a <= REAL_MAX), real_sqrt(x), power);
    const real result = real_select(real_round(y) == y, odd_or_even, fractional);
    return alpha * real_select((y == 0.0f) & ((x == a) | (x == -a)), real_of(1.0f), result);
}

BRZ_ELTWISE_FORMULA(soft_relu) {
    const real z = alpha * x;
    return real_fma(real_log1p_unit(real_exp(-real_abs(z))), real_reciprocal(real_of(alpha)),
                    real_select(z > 0.0f, x, real_of(0.0f)));
}

// tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2).
BRZ_ELTWISE_FORMULA(mish) {
    const real e = real_exp(real_at_most(x, 20.0f)), n = e * (e + 2.0f);
    return real_gated(x, real_divide(n, n + 2.0f));
}

BRZ_ELTWISE_FORMULA(gelu_erf) {
    const real a = real_at_most(real_abs(x), 11.5f);
    return real_gelu(x, a, real_log2_normal_tail(a));
}

// (1 + tanh u) / 2 = logistic(2 u).
BRZ_ELTWISE_FORMULA(gelu_tanh) {
    return real_gated(x,
                      real_logistic(x * real_horner(real_of(0.0713548163f), x * x, 1.59576912f)));
}

// ---- Variants, for a known alpha or beta --------------------------------------------------------

BRZ_ELTWISE_FORMULA(relu_zero) { return real_at_least(x, 0.0f); }
BRZ_ELTWISE_FORMULA(pow_1) { return alpha * x; }
BRZ_ELTWISE_FORMULA(pow_2) { return alpha * (x * x); }
BRZ_ELTWISE_FORMULA(pow_half) { return alpha * real_sqrt(x); }

// ---- Variants for 16-bit destinations -----------------------------------------------------------
// Eight instructions each on NVIDIA, as many as a form with tanh.approx takes.

BRZ_ELTWISE_FORMULA(gelu_erf_fast) {
    const real a = real_at_most(real_abs(x), 12.5f);
    real p = real_horner(real_of(0.00414566183f), a, -0.0456709415f);
    p = real_horner(real_horner(p, a, -0.464991421f), a, -1.14956796f);
    return real_gelu(x, a, real_horner(p, a, -1.0f));
}

BRZ_ELTWISE_FORMULA(gelu_tanh_fast) {
    const real a = real_at_most(real_abs(x), 12.5f);
    real p = real_horner(real_of(-0.00312146964f), a, -0.0235906951f);
    p = real_horner(real_horner(p, a, -0.483515292f), a, -1.144611f);
    return real_gelu(x, a, real_horner(p, a, -1.0f));
}

// ---- Derivatives, at src or, for those named _dst, at dst ---------------------------------------

// Not by |x| >= 0, with which NVIDIA's OpenCL driver loses the NaN.
REAL_FN real real_unless_nan(real x, real value) {
    return real_select(x != x, x, value); // NOLINT(misc-redundant-expression)
}

// `inside` where x is strictly between the limits, and 0 elsewhere.
REAL_FN real real_between(real x, float low, float high, float inside) {
    return real_unless_nan(x, real_select((x > low) & (x < high), real_of(inside), real_of(0.0f)));
}

// The logistic function's slope. Unlike s (1 - s), this form does not cancel.
REAL_FN real real_bell(real z) {
    const real e = real_exp(-real_abs(z));
    return e * real_reciprocal(real_fma(e, e + 2.0f, real_of(1.0f)));
}

// The derivative of x logistic(z(x)), given z and x z'(x).
REAL_FN real real_gate_slope(real z, real x_dz) {
    const real e = real_exp(-real_abs(z)), upper = real_reciprocal(1.0f + e), lower = e * upper;
    return real_select(z < 0.0f, lower, upper) + real_gated(x_dz, lower * upper);
}

REAL_FN real brz_op_d_prelu(real x, real slope) {
    return real_select(x > 0.0f, real_of(1.0f), real_select(x <= 0.0f, slope, x));
}

BRZ_ELTWISE_FORMULA(d_relu) { return brz_op_d_prelu(x, real_of(alpha)); }
BRZ_ELTWISE_FORMULA(d_elu) { return real_select(x > 0.0f, real_of(1.0f), alpha * real_exp(x)); }
BRZ_ELTWISE_FORMULA(d_tanh) { return 4.0f * real_bell(2.0f * x); }
BRZ_ELTWISE_FORMULA(d_logistic) { return real_bell(x); }
BRZ_ELTWISE_FORMULA(d_sqrt) { return 0.5f * real_reciprocal(real_sqrt(x)); }
BRZ_ELTWISE_FORMULA(d_clip_v2) { return real_between(x, alpha, beta, 1.0f); }
BRZ_ELTWISE_FORMULA(d_linear) { return real_unless_nan(x, real_of(alpha)); }
BRZ_ELTWISE_FORMULA(d_log) { return real_divide(real_of(alpha), x); } // of alpha ln x
BRZ_ELTWISE_FORMULA(d_soft_relu) { return real_logistic(alpha * x); }
BRZ_ELTWISE_FORMULA(d_swish) { return real_gate_slope(alpha * x, alpha * x); }
BRZ_ELTWISE_FORMULA(d_elu_dst) { return real_select(x > 0.0f, real_of(1.0f), x + alpha); }
BRZ_ELTWISE_FORMULA(d_tanh_dst) { return (1.0f - x) * (1.0f + x); }
BRZ_ELTWISE_FORMULA(d_logistic_dst) { return x * (1.0f - x); }

BRZ_ELTWISE_FORMULA(d_clip) {
    return real_unless_nan(x, real_select((x > alpha) & (x <= beta), real_of(1.0f), real_of(0.0f)));
}

BRZ_ELTWISE_FORMULA(d_abs) {
    return real_select(real_abs(x) > 0.0f, real_copysign(real_of(1.0f), x), x);
}

BRZ_ELTWISE_FORMULA(d_hardsigmoid) {
    return real_between(brz_op_linear(x, alpha, beta), 0.0f, 1.0f, alpha);
}

BRZ_ELTWISE_FORMULA(d_hardswish) {
    const real v = brz_op_linear(x, alpha, beta);
    return real_select((v > 0.0f) & (v < 1.0f), brz_op_linear(x, 2.0f * alpha, beta),
                       real_clamp(v, 0.0f, 1.0f));
}

// The gate n / (n + 2) has the slope 4 e (e + 1) / (n + 2)^2.
BRZ_ELTWISE_FORMULA(d_mish) {
    const real capped = real_at_most(x, 20.0f), e = real_exp(capped), n = e * (e + 2.0f);
    const real inverse = real_reciprocal(n + 2.0f);
    return real_fma(n, inverse, real_gated(4.0f * capped, real_fma(e, e, e) * inverse * inverse));
}

// Phi(x) + x phi(x). Its values at x and -x add up to 1.
BRZ_ELTWISE_FORMULA(d_gelu_erf) {
    const real a = real_at_most(real_abs(x), 11.5f);
    const real below =
        real_fma(-0.398942280f * a, real_exp(-0.5f * a * a), real_exp2(real_log2_normal_tail(a)));
    return real_select(x < 0.0f, below, 1.0f - below);
}

BRZ_ELTWISE_FORMULA(d_gelu_tanh) {
    return real_gate_slope(x * real_horner(real_of(0.0713548163f), x * x, 1.59576912f),
                           x * real_horner(real_of(0.214064449f), x * x, 1.59576912f));
}

// ---- Steps with an operand ----------------------------------------------------------------------

REAL_FN real brz_op_add(real x, real y) { return x + y; }
REAL_FN real brz_op_sub(real x, real y) { return x - y; }
REAL_FN real brz_op_mul(real x, real y) { return x * y; }
REAL_FN real brz_op_div(real x, real y) { return real_divide(x, y); }
REAL_FN real brz_op_min(real x, real y) { return real_min(x, y); }
REAL_FN real brz_op_max(real x, real y) { return real_max(x, y); }
REAL_FN real brz_op_ge(real x, real y) { return real_select(x >= y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_gt(real x, real y) { return real_select(x > y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_le(real x, real y) { return real_select(x <= y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_lt(real x, real y) { return real_select(x < y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_eq(real x, real y) { return real_select(x == y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_ne(real x, real y) { return real_select(x != y, real_of(1.0f), real_of(0.0f)); }
REAL_FN real brz_op_prelu(real x, real y) { return real_select(x > 0.0f, x, y * x); }

REAL_FN real brz_op_select(real x, real y, real condition) {
    return real_select(condition != 0.0f, x, y);
}

// A sum of scale 0 must not read the old destination, so it never becomes a step.
REAL_FN real brz_op_sum(real x, real old, float scale, float zero_point) {
    return real_fma(real_of(scale), old - zero_point, x);
}

// ---- For 16-bit destinations, where a dialect has the instructions ------------------------------

#ifdef BRZ_NATIVE_RECIPROCAL
// Seven instructions on NVIDIA. The power may overflow, which closes the gate.
BRZ_ELTWISE_FORMULA(swish_fast) {
    return real_gated(x, real_rough_reciprocal(1.0f + real_exp2(x * (-1.44269504f * alpha))));
}
#else
#define brz_op_swish_fast brz_op_swish
#endif

#ifdef BRZ_NATIVE_TANH
// One special function in place of two. Its error in the tail is absolute, and grows as 1 / alpha.
BRZ_ELTWISE_FORMULA(swish_steep) {
    return real_gated(x, real_fma(real_rough_tanh(x * (0.5f * alpha)), 0.5f, 0.5f));
}
#else
#define brz_op_swish_steep brz_op_swish_fast
#endif
