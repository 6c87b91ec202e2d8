// Every algorithm in f64, extended to ranges. Each is monotonic on both sides of one point, or a
// product of such functions, so a few trial values find the extremes.
#include <math.h>

#include "cpu/reference/range.h"

// The errors that docs/cli.md documents, and tests/test_formulas.c holds the formulas to.
static const double FUNCTION_ULPS = 8, FUNCTION_FLOOR = 1e-36, F64_FLOOR = 1e-300;
static const double GELU_ARGUMENT_ULPS = 2, GELU_ERF_FLOOR = 1e-10;
static const double COARSE_ERROR = 5e-5; // or half a unit in f16's last place
// Three roundings of an exponent of up to 88, and a gate that closes under 2^-126.
static const double COARSE_SWISH_ULPS = 512, COARSE_SWISH_FLOOR = 1e-30;

static double logistic(double x) { return 1 / (1 + exp(-x)); }

static double softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

// For mish and the GELUs this is the gate, which x multiplies. `b` is pairwise algorithms' operand.
static double formula(brz_algorithm algorithm, double x, double a, double b) {
    switch (algorithm) {
    case BRZ_GE: return x >= b;
    case BRZ_GT: return x > b;
    case BRZ_LE: return x <= b;
    case BRZ_LT: return x < b;
    case BRZ_EQ: return x == b;
    case BRZ_NE: return x != b;
    default: break;
    }
    if (isnan(x)) return NAN;
    switch (algorithm) {
    case BRZ_RELU: return x > 0 ? x : a == 0 ? 0 : a * x;
    case BRZ_ELU: return x > 0 ? x : a * expm1(x);
    case BRZ_TANH: return tanh(x);
    case BRZ_LOGISTIC: return logistic(x);
    case BRZ_EXP: return exp(x);
    case BRZ_SQRT: return sqrt(x);
    case BRZ_CLIP:
    case BRZ_CLIP_V2: return fmin(fmax(x, a), b);
    case BRZ_ABS: return fabs(x);
    case BRZ_SQUARE: return x * x;
    case BRZ_LOG: return log(x);
    case BRZ_POW: return pow(x, b);
    case BRZ_SOFT_RELU: return softplus(x) / a;
    case BRZ_MISH: return tanh(softplus(x));
    case BRZ_GELU_ERF: return erfc(-x / M_SQRT2) / 2;
    case BRZ_GELU_TANH: return logistic(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
    case BRZ_ROUND: return rint(x);
    case BRZ_ADD: return x + b;
    case BRZ_SUB: return x - b;
    case BRZ_MUL: return x * b;
    case BRZ_DIV: return x / b;
    case BRZ_MIN: return isnan(b) ? NAN : fmin(x, b);
    case BRZ_MAX: return isnan(b) ? NAN : fmax(x, b);
    case BRZ_PRELU: return x > 0 ? x : b * x;
    default: return NAN;
    }
}

static void include_image(ref_range *image, brz_algorithm algorithm, ref_range x, double a,
                          double b) {
    if (x.may_be_nan) ref_include(image, formula(algorithm, NAN, a, b));
    if (x.low > x.high) return;
    ref_include(image, formula(algorithm, x.low, a, b));
    if (x.low < x.high) ref_include(image, formula(algorithm, x.high, a, b));
    if (x.low < b && b < x.high) ref_include(image, formula(algorithm, b, a, b));
    if (x.low <= 0 && 0 <= x.high) { // the sign of a computed zero is not specified
        ref_include(image, formula(algorithm, 0.0, a, b));
        ref_include(image, formula(algorithm, -0.0, a, b));
    }
}

static ref_range no_values(double exact, bool in_f64) {
    return (ref_range){exact, INFINITY, -INFINITY, false, in_f64};
}

static ref_range image_of(brz_algorithm algorithm, ref_range x, double a, double b) {
    ref_range image = no_values(formula(algorithm, x.exact, a, b), x.in_f64);
    include_image(&image, algorithm, x, a, b);
    return image;
}

static ref_range image_of_pair(brz_algorithm algorithm, ref_range x, ref_range y) {
    ref_range image = no_values(formula(algorithm, x.exact, 0, y.exact), x.in_f64 || y.in_f64);
    if (y.may_be_nan) include_image(&image, algorithm, x, 0, NAN);
    if (y.low <= y.high) include_image(&image, algorithm, x, 0, y.low);
    if (y.low < y.high) include_image(&image, algorithm, x, 0, y.high);
    if (y.low < 0 && 0 < y.high) include_image(&image, algorithm, x, 0, 0);
    return image;
}

static ref_range with_function_error(ref_range y) {
    return ref_in_f32(ref_widened_units(y, FUNCTION_ULPS, y.in_f64 ? F64_FLOOR : FUNCTION_FLOOR));
}

// The reference has rounded a product to f64, which a fused multiply-add would not.
static ref_range with_product_error(ref_range y) {
    return y.in_f64 ? ref_widened_ulps(y, BRZ_F64, y.low || y.high, 0) : ref_in_f32(y);
}

ref_range ref_pairwise(brz_algorithm algorithm, ref_range x, ref_range y) {
    const ref_range image = image_of_pair(algorithm, x, y);
    if (algorithm == BRZ_MUL || algorithm == BRZ_PRELU) return with_product_error(image);
    return algorithm == BRZ_DIV ? with_function_error(image) : ref_in_f32(image);
}

static ref_range scaled(ref_range x, double factor) {
    return ref_pairwise(BRZ_MUL, x, ref_exactly(factor));
}

static ref_range linear(ref_range x, double a, double b) {
    return ref_pairwise(BRZ_ADD, scaled(x, a), ref_exactly(b));
}

static ref_range hardsigmoid(ref_range x, double a, double b) {
    return image_of(BRZ_CLIP, linear(x, a, b), 0, 1);
}

// A closed gate stops an infinity too: that is the function's limit.
static ref_range gated(ref_range x, ref_range gate) {
    ref_range y = image_of_pair(BRZ_MUL, x, gate);
    if (y.may_be_nan && x.low <= x.high && gate.low == 0) {
        ref_include(&y, 0);
        y.may_be_nan = x.may_be_nan || gate.may_be_nan;
    }
    if (gate.exact == 0) y.exact = 0;
    return y;
}

// The negative tail is so steep that one rounding inside the gate moves it by many units.
static ref_range gelu(brz_algorithm algorithm, ref_range x, bool coarse) {
    const ref_range argument = ref_widened_units(x, GELU_ARGUMENT_ULPS, 0);
    const ref_range y = gated(x, image_of(algorithm, argument, 0, 0));
    if (coarse) return ref_in_f32(ref_widened_ulps(y, BRZ_F16, 0.5, COARSE_ERROR));
    const bool has_floor = algorithm == BRZ_GELU_ERF && !x.in_f64;
    return with_function_error(ref_widened(y, has_floor ? GELU_ERF_FLOOR : 0));
}

static ref_range swish(ref_range x, double a, bool coarse) {
    const ref_range y = gated(x, image_of(BRZ_LOGISTIC, scaled(x, a), 0, 0));
    if (coarse && fabs(a) >= 1) return ref_in_f32(ref_widened_ulps(y, BRZ_F16, 0.5, COARSE_ERROR));
    if (coarse) return ref_in_f32(ref_widened_units(y, COARSE_SWISH_ULPS, COARSE_SWISH_FLOOR));
    return with_function_error(y);
}

static ref_range power(ref_range x, double a, double b) {
    ref_range y = image_of(BRZ_POW, x, a, b);
    if (x.low == -INFINITY && b != rint(b)) y.may_be_nan = true; // as sqrt has it, unlike pow
    return scaled(with_function_error(y), a);
}

ref_range ref_eltwise(brz_algorithm algorithm, ref_range x, double alpha, double beta,
                      bool coarse) {
    switch (algorithm) {
    case BRZ_RELU:
    case BRZ_SQUARE: return with_product_error(image_of(algorithm, x, alpha, beta));
    case BRZ_CLIP:
    case BRZ_CLIP_V2:
    case BRZ_ABS:
    case BRZ_ROUND: return ref_in_f32(image_of(algorithm, x, alpha, beta));
    case BRZ_LINEAR: return linear(x, alpha, beta);
    case BRZ_HARDSIGMOID: return hardsigmoid(x, alpha, beta);
    case BRZ_HARDSWISH: return with_product_error(gated(x, hardsigmoid(x, alpha, beta)));
    case BRZ_POW: return power(x, alpha, beta);
    case BRZ_GELU_ERF:
    case BRZ_GELU_TANH: return gelu(algorithm, x, coarse);
    case BRZ_MISH: return with_function_error(gated(x, image_of(BRZ_MISH, x, 0, 0)));
    case BRZ_SWISH: return swish(x, alpha, coarse);
    case BRZ_SOFT_RELU:
        return with_function_error(image_of(BRZ_SOFT_RELU, scaled(x, alpha), alpha, 0));
    default: return with_function_error(image_of(algorithm, x, alpha, beta));
    }
}
