// Sweeps every eltwise formula over all magnitudes, on every device, against double precision.
// Derivatives are held to the reference's ranges, which are the documented bounds.
// With an argument, it also prints the largest share of its bound that each formula used.
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/algorithm.h"
#include "core/dtype.h"
#include "cpu/reference/derivatives.h"
#include "harness.h"
#include "runtime/device.h"

enum { COUNT = 1 << 17, ULPS = 8 };

typedef struct formula {
    brz_algorithm algorithm;
    float alpha, beta;
    brz_dtype dst; // 0: f32
    bool is_steep; // somewhere a rounding of x moves the result by many units: two are allowed
    double slack;  // absolute
} formula;

// clang-format off
static const formula formulas[] = {
    {.algorithm = BRZ_RELU}, {BRZ_RELU, .alpha = 0.1f}, {BRZ_ELU, .alpha = 1.5f},
    {.algorithm = BRZ_TANH}, {.algorithm = BRZ_LOGISTIC}, {.algorithm = BRZ_EXP},
    {.algorithm = BRZ_SQRT}, {.algorithm = BRZ_ABS}, {.algorithm = BRZ_SQUARE},
    {.algorithm = BRZ_LOG}, {.algorithm = BRZ_MISH}, {.algorithm = BRZ_ROUND},
    {BRZ_CLIP, .alpha = -1, .beta = 6}, {BRZ_CLIP_V2, .alpha = 0, .beta = 0.5f},
    {BRZ_LINEAR, 0.3f, -2, .is_steep = true},
    {BRZ_POW, 1, .beta = 0}, {BRZ_POW, 0.5f, .beta = 0.5f}, {BRZ_POW, -1, .beta = 1},
    {BRZ_POW, 1, .beta = 2}, {BRZ_POW, 1, .beta = 3}, {BRZ_POW, 1, .beta = -1},
    {BRZ_POW, 1, .beta = -2}, {BRZ_POW, 1, .beta = 1.5f}, {BRZ_POW, 1, .beta = -0.3f},
    {BRZ_POW, 1, .beta = 40}, {BRZ_POW, 1, .beta = 1e30f},
    {BRZ_SOFT_RELU, .alpha = 1}, {BRZ_SOFT_RELU, .alpha = -1},
    {BRZ_SOFT_RELU, 2.5f, .is_steep = true},
    {BRZ_SWISH, .alpha = 1}, {BRZ_SWISH, 1.702f, .is_steep = true}, {BRZ_SWISH, .alpha = -2},
    {BRZ_GELU_ERF, .is_steep = true, .slack = 1e-10}, {BRZ_GELU_TANH, .is_steep = true},
    {BRZ_HARDSIGMOID, 1.0f / 6, 0.5f, .is_steep = true},
    {BRZ_HARDSWISH, 1.0f / 6, 0.5f, .is_steep = true},
    {BRZ_GELU_ERF, .dst = BRZ_F16}, {BRZ_GELU_ERF, .dst = BRZ_BF16},
    {BRZ_GELU_TANH, .dst = BRZ_F16}, {BRZ_GELU_TANH, .dst = BRZ_BF16},
    {BRZ_SWISH, 1, .dst = BRZ_F16}, {BRZ_SWISH, -1.702f, .dst = BRZ_BF16},
    {BRZ_SWISH, 0.125f, .dst = BRZ_F16},
};

// Those that round. `check` covers the rest, which are exact, at their corners.
static const formula derivatives[] = {
    {BRZ_ELU, .alpha = 1.5f}, {.algorithm = BRZ_TANH}, {.algorithm = BRZ_LOGISTIC},
    {.algorithm = BRZ_SQRT}, {.algorithm = BRZ_LOG}, {BRZ_POW, 0.7f, .beta = 0.3f},
    {BRZ_SOFT_RELU, .alpha = -2.5f}, {BRZ_SWISH, .alpha = 1.702f}, {.algorithm = BRZ_MISH},
    {.algorithm = BRZ_GELU_ERF}, {.algorithm = BRZ_GELU_TANH}, {BRZ_HARDSWISH, 1.0f / 6, .beta = 0.5f},
};
// clang-format on

static float inputs[COUNT], outputs[COUNT];
static bool reports;

static double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }
static double logistic(double x) { return 1 / (1 + exp(-x)); }
static double softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

static double exact(const formula *f, double x) {
    const double a = f->alpha, b = f->beta;
    if (isnan(x)) return x;
    switch (f->algorithm) {
    case BRZ_RELU: return x > 0 ? x : gated(x, a);
    case BRZ_ELU: return x > 0 ? x : a * expm1(x);
    case BRZ_TANH: return tanh(x);
    case BRZ_LOGISTIC: return logistic(x);
    case BRZ_EXP: return exp(x);
    case BRZ_SQRT: return sqrt(x);
    case BRZ_CLIP:
    case BRZ_CLIP_V2: return fmin(fmax(x, a), b);
    case BRZ_ABS: return fabs(x);
    case BRZ_SQUARE: return x * x;
    case BRZ_LINEAR: return a * x + b;
    case BRZ_LOG: return log(x);
    case BRZ_POW: return a * (b == 0.5 ? sqrt(x) : pow(x, b));
    case BRZ_SOFT_RELU: return softplus(a * x) / a;
    case BRZ_SWISH: return gated(x, logistic(a * x));
    case BRZ_MISH: return gated(x, tanh(softplus(x)));
    case BRZ_GELU_ERF: return gated(x, erfc(-x * M_SQRT1_2) / 2);
    case BRZ_GELU_TANH: return gated(x, logistic(sqrt(8 / M_PI) * (x + 0.044715 * x * x * x)));
    case BRZ_HARDSIGMOID: return fmin(fmax(a * x + b, 0), 1);
    case BRZ_HARDSWISH: return gated(x, fmin(fmax(a * x + b, 0), 1));
    default: return rint(x);
    }
}

static double unit_in_last_place(brz_dtype dtype, double x) {
    const int lowest = dtype == BRZ_F16 ? -14 : -126;
    const int fraction_bits = dtype == BRZ_F16 ? 10 : dtype == BRZ_BF16 ? 7 : 23;
    return ldexp(1, (int)brz_greater(ilogb(x), lowest) - fraction_bits);
}

static double bound(const formula *f, double x, double want) {
    if (f->dst) { // the rounding, and what a cheaper approximation is allowed
        const double half = unit_in_last_place(f->dst, want) / 2;
        return half + fmax(half, 5e-5);
    }
    const double nudge = f->is_steep && isfinite(x) ? 2 * unit_in_last_place(BRZ_F32, x) : 0;
    const double moved = fmax(fabs(exact(f, x + nudge) - want), fabs(exact(f, x - nudge) - want));
    return ULPS * unit_in_last_place(BRZ_F32, want) + moved + fmax(f->slack, 1e-36);
}

// The error as a share of the bound. An infinity stands for any value too large for the type.
static double share_of_bound(const formula *f, double x, double got) {
    const double want = exact(f, x);
    if (isnan(want) || isnan(got)) return isnan(want) && isnan(got) ? 0 : INFINITY;
    if (isinf(want)) return got == want ? 0 : INFINITY;
    const double overflow = f->dst == BRZ_F16 ? 0x1p16 : 0x1p128;
    if (isinf(got)) got = copysign(fmax(fabs(want), overflow), got);
    return fabs(got - want) / bound(f, x, want);
}

static void fill_inputs(void) {
    static const float special[] = {0,     INFINITY,   NAN,    FLT_MAX, FLT_MIN, FLT_TRUE_MIN,
                                    1,     0.5f,       1.5f,   2.5f,    0.7f,    88.7f,
                                    88.8f, 8388607.5f, 8388609};
    for (uint32_t i = 0; i < COUNT / 4; i++) {
        const uint32_t bits = i * 2654435761u; // every exponent, and some NaNs
        memcpy(&inputs[i], &bits, sizeof bits);
        const float even = (float)(i + 0.3) * 8 / COUNT - 1;
        inputs[COUNT / 4 + i] = 2 * even;
        inputs[COUNT / 2 + i] = 13 * even;
        inputs[COUNT / 4 * 3 + i] = 110 * even;
    }
    for (int i = 0; i < 2 * BRZ_COUNT(special); i++)
        inputs[i] = i % 2 ? -special[i / 2] : special[i / 2];
}

static void check_outputs(const brz_device *device, const formula *f, brz_dtype dst) {
    double worst = 0, worst_x = 0, worst_got = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        const double got = brz_dtype_read(dst, (const char *)outputs + i * brz_dtype_bytes(dst));
        const double share = share_of_bound(f, inputs[i], got);
        if (!(share <= worst))
            worst = isnan(share) ? INFINITY : share, worst_x = inputs[i], worst_got = got;
    }
    char name[80];
    snprintf(name, sizeof name, "%s: %s:%g:%g into %s", device->hw.architecture,
             brz_algorithm_name(f->algorithm), f->alpha, f->beta, brz_dtype_name(dst));
    EXPECT(worst <= 1, "%s of %.9g is %.9g, not %.9g: %.3g times the bound", name, worst_x,
           worst_got, exact(f, worst_x), worst);
    if (reports)
        printf("%s %s: %.2f of the bound, at %g\n", brz_device_id(device), name, worst, worst_x);
}

static void check_derivative(const brz_device *device, const formula *f) {
    for (int i = 0; i < COUNT; i++) {
        const ref_range range =
            ref_derivative(f->algorithm, false, ref_exactly(inputs[i]), f->alpha, f->beta);
        if (!EXPECT(ref_allows(&range, outputs[i]),
                    "%s: the derivative of %s at %.9g is %.9g, outside %.9g to %.9g",
                    device->hw.architecture, brz_algorithm_name(f->algorithm), inputs[i],
                    outputs[i], range.low, range.high))
            return;
    }
}

// In place, on a gradient of ones.
static void sweep_derivatives(brz_device *device, brz_stream *stream, const void *x, void *y) {
    const brz_tensor *all = BRZ_TENSOR(BRZ_F32, COUNT);
    for (const formula *f = derivatives; f < derivatives + BRZ_COUNT(derivatives); f++) {
        brz_primitive *backward;
        if (!EXPECT_OK(brz_eltwise_create(device,
                                          BRZ_ELTWISE(.src = all, .diff_dst = all, .diff_src = all,
                                                      .algorithm = f->algorithm, .alpha = f->alpha,
                                                      .beta = f->beta),
                                          &backward)))
            continue;
        for (int i = 0; i < COUNT; i++) outputs[i] = 1;
        if (EXPECT_OK(brz_copy(stream, y, outputs, sizeof outputs)) &&
            EXPECT_OK(
                brz_run(backward, stream,
                        BRZ_ARGS({BRZ_SRC, x}, {BRZ_DIFF(BRZ_DST), y}, {BRZ_DIFF(BRZ_SRC), y}))) &&
            EXPECT_OK(brz_copy(stream, outputs, y, sizeof outputs)) &&
            EXPECT_OK(brz_stream_synchronize(stream)))
            check_derivative(device, f);
        brz_primitive_destroy(backward);
    }
}

static void sweep(brz_device *device) {
    brz_stream *stream = NULL;
    void *x = NULL, *y = NULL;
    bool ready = EXPECT_OK(brz_stream_create(device, &stream)) &&
                 EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, sizeof inputs, &x)) &&
                 EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, sizeof outputs, &y)) &&
                 EXPECT_OK(brz_copy(stream, x, inputs, sizeof inputs));
    for (const formula *f = formulas; ready && f < formulas + BRZ_COUNT(formulas); f++) {
        const brz_dtype dst = f->dst ? f->dst : BRZ_F32;
        brz_primitive *eltwise;
        if (!EXPECT_OK(brz_eltwise_create(
                device,
                BRZ_ELTWISE(.src = BRZ_TENSOR(BRZ_F32, COUNT), .dst = BRZ_TENSOR(dst, COUNT),
                            .algorithm = f->algorithm, .alpha = f->alpha, .beta = f->beta),
                &eltwise)))
            continue;
        ready = EXPECT_OK(brz_run(eltwise, stream, BRZ_ARGS({BRZ_SRC, x}, {BRZ_DST, y}))) &&
                EXPECT_OK(brz_copy(stream, outputs, y, sizeof outputs)) &&
                EXPECT_OK(brz_stream_synchronize(stream));
        if (ready) check_outputs(device, f, dst);
        brz_primitive_destroy(eltwise);
    }
    if (ready) sweep_derivatives(device, stream, x, y);
    brz_free(device, x);
    brz_free(device, y);
    brz_stream_destroy(stream);
}

int main(int argc, char **argv) {
    (void)argv;
    reports = argc > 1;
    fill_inputs();
    test_each_device(sweep);
    static const char *const narrower[] = {"avx2", "portable"};
    for (int i = 0; i < BRZ_COUNT(narrower); i++) {
        setenv("BRAZEN_CPU_ISA", narrower[i], 1);
        test_each_device_of("cpu", sweep);
    }
    return test_finish();
}
