// Every step's formula in double precision, on the platform's own functions. As in
// math/formulas.h, NaN passes through, and an infinity gives the function's limit.

// `a` and `b` are alpha and beta, or else the operand and the condition.
#define F64_FORMULA(name, value)                                                                   \
    BRZ_FN double f64_op_##name(double x, double a, double b) {                                    \
        (void)a, (void)b;                                                                          \
        return value;                                                                              \
    }

BRZ_FN double f64_unless_nan(double x, double value) { return x != x ? x : value; }
BRZ_FN double f64_flag(bool condition) { return condition ? 1.0 : 0.0; }
BRZ_FN double f64_logistic(double x) { return 1.0 / (1.0 + exp(-x)); }
BRZ_FN double f64_softplus(double x) { return (x > 0.0 ? x : 0.0) + log1p(exp(-fabs(x))); }
BRZ_FN double f64_normal_below(double x) { return 0.5 * erfc(-0.70710678118654752 * x); }

BRZ_FN double f64_clamp(double x, double low, double high) {
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

// x gate, but a closed gate also stops an infinity.
BRZ_FN double f64_gated(double x, double gate) { return gate == 0.0 ? gate : x * gate; }

BRZ_FN double f64_power(double x, double y) { return x != x || y == 1.0 ? x : pow(x, y); }

// The logistic function's slope. Unlike s (1 - s), this form does not cancel.
BRZ_FN double f64_bell(double z) {
    const double e = exp(-fabs(z));
    return e / ((1.0 + e) * (1.0 + e));
}

// The derivative of x logistic(z(x)), given z and x z'(x).
BRZ_FN double f64_gate_slope(double z, double x_dz) {
    return f64_logistic(z) + f64_gated(x_dz, f64_bell(z));
}

// (1 + tanh u) / 2 = logistic(2 u). This is 2 u, or with a `weight` of 3 it is x 2 u'.
BRZ_FN double f64_gelu_cubic(double x, double weight) {
    return 1.5957691216057307 * x * (1.0 + weight * 0.044715 * x * x);
}

BRZ_FN double f64_hard_slope(double v, double inside, double above) {
    return v <= 0.0 ? 0.0 : v >= 1.0 ? above : f64_unless_nan(v, inside);
}

// clang-format off
F64_FORMULA(relu, x > 0.0 ? x : f64_unless_nan(x, f64_gated(x, a)))
F64_FORMULA(elu, x > 0.0 ? x : a * expm1(x))
F64_FORMULA(tanh, tanh(x))
F64_FORMULA(logistic, f64_logistic(x))
F64_FORMULA(exp, exp(x))
F64_FORMULA(sqrt, sqrt(x))
F64_FORMULA(clip, f64_clamp(x, a, b))
F64_FORMULA(clip_v2, f64_clamp(x, a, b))
F64_FORMULA(abs, fabs(x))
F64_FORMULA(square, x * x)
F64_FORMULA(linear, a * x + b)
F64_FORMULA(log, log(x))
F64_FORMULA(pow, a * f64_power(x, b))
F64_FORMULA(soft_relu, f64_softplus(a * x) / a)
F64_FORMULA(swish, f64_gated(x, f64_logistic(a * x)))
F64_FORMULA(mish, f64_gated(x, tanh(f64_softplus(x))))
F64_FORMULA(gelu_erf, f64_gated(x, f64_normal_below(x)))
F64_FORMULA(gelu_tanh, f64_gated(x, f64_logistic(f64_gelu_cubic(x, 1.0))))
F64_FORMULA(hardsigmoid, f64_clamp(a * x + b, 0.0, 1.0))
F64_FORMULA(hardswish, f64_gated(x, f64_op_hardsigmoid(x, a, b)))
F64_FORMULA(round, rint(x))

F64_FORMULA(d_relu, x > 0.0 ? 1.0 : f64_unless_nan(x, a))
F64_FORMULA(d_elu, x > 0.0 ? 1.0 : a * exp(x))
F64_FORMULA(d_tanh, 4.0 * f64_bell(2.0 * x))
F64_FORMULA(d_logistic, f64_bell(x))
F64_FORMULA(d_sqrt, 0.5 / sqrt(x))
F64_FORMULA(d_clip, f64_unless_nan(x, f64_flag(x > a && x <= b)))
F64_FORMULA(d_clip_v2, f64_unless_nan(x, f64_flag(x > a && x < b)))
F64_FORMULA(d_abs, x > 0.0 ? 1.0 : x < 0.0 ? -1.0 : x)
F64_FORMULA(d_linear, f64_unless_nan(x, a))
F64_FORMULA(d_log, a / x)
F64_FORMULA(d_pow, b == 0.0 ? f64_unless_nan(x, 0.0) : a * b * f64_power(x, b - 1.0))
F64_FORMULA(d_soft_relu, f64_logistic(a * x))
F64_FORMULA(d_swish, f64_gate_slope(a * x, a * x))
F64_FORMULA(d_mish, tanh(f64_softplus(x)) +
                        f64_gated(x, f64_logistic(x) * f64_op_d_tanh(f64_softplus(x), a, b)))
F64_FORMULA(d_gelu_erf, f64_normal_below(x) + f64_gated(x, 0.3989422804014327 * exp(-0.5 * x * x)))
F64_FORMULA(d_gelu_tanh, f64_gate_slope(f64_gelu_cubic(x, 1.0), f64_gelu_cubic(x, 3.0)))
F64_FORMULA(d_hardsigmoid, f64_hard_slope(a * x + b, a, 0.0))
F64_FORMULA(d_hardswish, f64_hard_slope(a * x + b, 2.0 * a * x + b, 1.0))
F64_FORMULA(d_elu_dst, x > 0.0 ? 1.0 : x + a)
F64_FORMULA(d_tanh_dst, (1.0 - x) * (1.0 + x))
F64_FORMULA(d_logistic_dst, x * (1.0 - x))

F64_FORMULA(add, x + a)
F64_FORMULA(sub, x - a)
F64_FORMULA(mul, x * a)
F64_FORMULA(div, x / a)
F64_FORMULA(min, x < a || x != x ? x : a)
F64_FORMULA(max, x > a || x != x ? x : a)
F64_FORMULA(ge, f64_flag(x >= a))
F64_FORMULA(gt, f64_flag(x > a))
F64_FORMULA(le, f64_flag(x <= a))
F64_FORMULA(lt, f64_flag(x < a))
F64_FORMULA(eq, f64_flag(x == a))
F64_FORMULA(ne, f64_flag(x != a))
F64_FORMULA(prelu, x > 0.0 ? x : a * x)
F64_FORMULA(select, b != 0.0 ? x : a)
// clang-format on

BRZ_FN double f64_add_old(double x, double old, double scale, double zero_point) {
    return x + scale * (old - zero_point);
}

// To nearest even, saturating; NaN gives 0.
BRZ_FN int f64_to_s32(double x) {
    return x != x ? 0 : (int)f64_clamp(rint(x), -2147483648.0, 2147483647.0);
}

// A float that converts to any narrower type as x itself would. If it cannot be x, its last bit is
// set, so that it is never a tie.
BRZ_FN float f64_rounded_to_odd(double x) {
    union {
        float value;
        unsigned bits;
    } near = {(float)x};
    if ((double)near.value == x || !(fabs(x) < 0x1p128)) return near.value;
    near.bits = (fabs((double)near.value) > fabs(x) ? near.bits - 1 : near.bits) | 1;
    return near.value;
}
