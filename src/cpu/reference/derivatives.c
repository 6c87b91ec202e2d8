// The input is known to within a float, so a derivative's values at the ends of its range bound it.
#include "cpu/reference/derivatives.h"

#include <math.h>

// The errors that docs/elementwise.md documents, and tests/test_formulas.c holds the formulas to.
static const double TERM_ULPS = 8, FLOOR = 1e-36, ARGUMENT_ULPS = 2, GELU_ERF_FLOOR = 1e-10;
static const double F64_FLOOR = 1e-300;

// A derivative is the sum of the two. They may cancel, so each has an error of its own.
typedef struct terms {
    double first, second;
} terms;

static double logistic(double x) { return 1 / (1 + exp(-x)); }
static double bell(double x) { return logistic(x) * logistic(-x); }
static double sech_squared(double x) { return 1 / (cosh(x) * cosh(x)); }
static terms one_term(double value) { return (terms){value, 0}; }

// Of x gate(x). A gate that is flat stops an infinity.
static terms product_rule(double x, double gate, double slope) {
    return (terms){gate, slope == 0 ? 0 : x * slope};
}

static terms of_gelu_tanh(double x) {
    const double k = 2 * sqrt(2 / M_PI), z = k * (x + 0.044715 * x * x * x);
    return product_rule(k * (x + 3 * 0.044715 * x * x * x), logistic(z), bell(z));
}

static terms of_mish(double x) {
    const double softplus = fmax(x, 0) + log1p(exp(-fabs(x)));
    return product_rule(x, tanh(softplus), logistic(x) * sech_squared(softplus));
}

static terms at_src(brz_algorithm algorithm, double x, double a, double b) {
    switch (algorithm) {
    case BRZ_RELU: return one_term(x > 0 ? 1 : a);
    case BRZ_ELU: return one_term(x > 0 ? 1 : a * exp(x));
    case BRZ_TANH: return one_term(sech_squared(x));
    case BRZ_LOGISTIC: return one_term(bell(x));
    case BRZ_EXP: return one_term(exp(x));
    case BRZ_SQRT: return one_term(1 / (2 * sqrt(x)));
    case BRZ_CLIP: return one_term(a < x && x <= b);
    case BRZ_CLIP_V2: return one_term(a < x && x < b);
    case BRZ_ABS: return one_term((x > 0) - (x < 0));
    case BRZ_SQUARE: return one_term(2 * x);
    case BRZ_LINEAR: return one_term(a);
    case BRZ_LOG: return one_term(1 / x);
    case BRZ_SOFT_RELU: return one_term(logistic(a * x));
    case BRZ_SWISH: return product_rule(a * x, logistic(a * x), bell(a * x));
    case BRZ_MISH: return of_mish(x);
    case BRZ_GELU_ERF:
        return product_rule(x, erfc(-x / M_SQRT2) / 2, exp(-x * x / 2) / sqrt(2 * M_PI));
    case BRZ_GELU_TANH: return of_gelu_tanh(x);
    default: return one_term(NAN);
    }
}

static terms at_dst(brz_algorithm algorithm, double y, double a, double b) {
    switch (algorithm) {
    case BRZ_ELU: return one_term(y > 0 ? 1 : y + a);
    case BRZ_TANH: return one_term((1 - y) * (1 + y));
    case BRZ_LOGISTIC: return one_term(y * (1 - y));
    case BRZ_EXP: return one_term(y);
    case BRZ_SQRT: return one_term(1 / (2 * y));
    default: return at_src(algorithm, y, a, b);
    }
}

static bool has_no_error(brz_algorithm algorithm) {
    return algorithm == BRZ_RELU || algorithm == BRZ_CLIP || algorithm == BRZ_CLIP_V2 ||
           algorithm == BRZ_ABS || algorithm == BRZ_SQUARE || algorithm == BRZ_LINEAR;
}

// Whether a rounding inside the formula acts as a change of its argument.
static bool is_steep(brz_algorithm algorithm) {
    return algorithm == BRZ_SOFT_RELU || algorithm == BRZ_SWISH || algorithm == BRZ_GELU_ERF ||
           algorithm == BRZ_GELU_TANH;
}

static void include_terms(ref_range *range, brz_algorithm algorithm, terms t) {
    const double value = t.first + t.second;
    double error = 0;
    if (isfinite(value) && !has_no_error(algorithm)) {
        error = TERM_ULPS * (ref_function_unit(range->in_f64, t.first) +
                             ref_function_unit(range->in_f64, t.second));
        error += range->in_f64 ? F64_FLOOR : algorithm == BRZ_GELU_ERF ? GELU_ERF_FLOOR : FLOOR;
    }
    ref_include(range, value - error);
    ref_include(range, value + error);
}

static void include_range(ref_range *range, ref_range other) {
    range->may_be_nan |= other.may_be_nan;
    range->low = fmin(range->low, other.low);
    range->high = fmax(range->high, other.high);
}

// Rounding may put a x + b on either side of a corner.
static ref_range of_hard_gate(brz_algorithm algorithm, ref_range x, double a, double b) {
    const ref_range v = ref_eltwise(BRZ_LINEAR, x, a, b, false);
    if (v.low > v.high) return v;
    const bool is_swish = algorithm == BRZ_HARDSWISH;
    const ref_range inside =
        is_swish ? ref_eltwise(BRZ_LINEAR, x, 2 * a, b, false) : ref_exactly(a);
    const ref_range below = ref_exactly(0), above = ref_exactly(is_swish);
    ref_range range = v.exact <= 0 ? below : v.exact >= 1 ? above : inside;
    if (v.low <= 0) include_range(&range, below);
    if (v.high >= 1) include_range(&range, above);
    if (v.high > 0 && v.low < 1) include_range(&range, inside);
    return range;
}

// a b x^(b - 1). In f32, the factor and the exponent are each rounded.
static ref_range of_pow(ref_range x, double a, double b) {
    if (b == 0) return ref_exactly(0);
    ref_range range = ref_eltwise(BRZ_POW, x, a * b, b - 1, false);
    if (x.in_f64) return range;
    include_range(&range, ref_eltwise(BRZ_POW, x, (float)(a * b), (float)(b - 1), false));
    return range;
}

ref_range ref_derivative(brz_algorithm algorithm, bool from_dst, ref_range at, double alpha,
                         double beta) {
    if (isnan(at.exact)) return at;
    if (algorithm == BRZ_POW) return of_pow(at, alpha, beta);
    if (algorithm == BRZ_HARDSIGMOID || algorithm == BRZ_HARDSWISH)
        return of_hard_gate(algorithm, at, alpha, beta);

    terms (*const derivative)(brz_algorithm, double, double, double) = from_dst ? at_dst : at_src;
    const terms exact = derivative(algorithm, at.exact, alpha, beta);
    ref_range range = ref_held(ref_exactly(exact.first + exact.second), at.in_f64);
    if (is_steep(algorithm)) at = ref_widened_units(at, ARGUMENT_ULPS, 0);
    include_terms(&range, algorithm, derivative(algorithm, at.low, alpha, beta));
    include_terms(&range, algorithm, derivative(algorithm, at.high, alpha, beta));
    return ref_in_f32(range);
}
