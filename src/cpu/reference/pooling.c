// Pooling: each window's taps, one by one.
#include <float.h>

#include "cpu/reference/spatial.h"

// Of an average's terms: the input's conversion, then up to three reciprocals of two units (four
// roundings) each, and their products.
enum { AVERAGE_ROUNDINGS = 16 };

static int64_t or_one(int64_t value) { return value ? value : 1; }

// The taps of the window at `output`: `at` holds the batch, the channel and each tap's number.
static ref_box taps_of(const brz_window *window, const brz_tensor *input, const int64_t *output) {
    ref_box taps = ref_box_at(input, output);
    for (int dim = 2; dim < taps.rank; dim++) {
        taps.first[dim] = 0;
        taps.last[dim] = window->kernel[dim - 2] - 1;
    }
    return taps;
}

// Where a tap reads; false in the padding.
static bool locate(const brz_window *window, const brz_tensor *input, const int64_t *output,
                   const int64_t *tap, int64_t *index) {
    bool inside = true;
    index[0] = output[0], index[1] = output[1];
    for (int dim = 2, i = 0; dim < (int)input->rank; dim++, i++) {
        index[dim] = output[dim] * or_one(window->strides[i]) +
                     tap[dim] * or_one(window->dilations[i]) - window->pad_before[i];
        inside &= index[dim] >= 0 && index[dim] < input->dims[dim];
    }
    return inside;
}

static double divisor(const brz_pooling_desc *desc, const brz_tensor *input,
                      const int64_t *output) {
    const brz_window *window = &desc->window;
    double product = 1;
    for (int dim = 2, i = 0; dim < (int)input->rank; dim++, i++) {
        int64_t count = 0, at = output[dim] * or_one(window->strides[i]) - window->pad_before[i];
        for (int64_t k = 0; k < window->kernel[i]; k++, at += or_one(window->dilations[i]))
            count += desc->algorithm != BRZ_POOL_AVERAGE || (at >= 0 && at < input->dims[dim]);
        product *= (double)count;
    }
    return product;
}

static double lowest_finite(brz_dtype dtype) {
    switch (dtype) {
    case BRZ_F64: return -DBL_MAX;
    case BRZ_F16: return -65504;
    case BRZ_F8_E5M2: return -57344;
    case BRZ_F8_E4M3: return -448;
    case BRZ_E8M0: return 0x1p-127;
    default: return ref_round(dtype, -FLT_MAX, REF_UP); // the other narrow types saturate
    }
}

// The first NaN, or else the first of the largest values, as the arithmetic sees them.
static ref_range maximum(const ref_problem *problem, const int64_t *output, double *winner) {
    const brz_window *window = &((const brz_pooling_desc *)problem->desc)->window;
    const brz_tensor *src = problem->src->tensor;
    ref_range best = ref_exactly(lowest_finite(src->dtype));
    bool found = false;
    int64_t index[BRZ_MAX_RANK], number = 0;
    *winner = 0;
    for (ref_box taps = taps_of(window, src, output); ref_box_next(&taps); number++) {
        if (!locate(window, src, output, taps.at, index)) continue;
        const ref_range x = ref_input(problem->src, index);
        const bool loses = x.in_f64 ? x.exact <= best.exact : (float)x.exact <= (float)best.exact;
        if (found && (isnan(best.exact) || loses)) continue;
        best = x, found = true, *winner = (double)number;
    }
    return best;
}

static ref_range max_value(const ref_problem *problem, const int64_t *index) {
    double winner;
    return maximum(problem, index, &winner);
}

static ref_range winner_value(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    (void)slot;
    double winner;
    maximum(problem, index, &winner);
    return ref_exactly(winner);
}

static ref_range average_value(const ref_problem *problem, const int64_t *output) {
    const brz_pooling_desc *desc = problem->desc;
    const brz_tensor *src = problem->src->tensor;
    const double count = divisor(desc, src, output);
    ref_terms terms = {.in_f64 = problem->in_f64};
    int64_t index[BRZ_MAX_RANK];
    for (ref_box taps = taps_of(&desc->window, src, output); ref_box_next(&taps);)
        if (locate(&desc->window, src, output, taps.at, index))
            ref_add_term(&terms, ref_element(problem->src, index) / count);
    return ref_sum_of_terms(terms, AVERAGE_ROUNDINGS);
}

// The number of the tap through which `output` reads `input`, or -1.
static int64_t tap_between(const brz_window *window, int rank, const int64_t *output,
                           const int64_t *input) {
    int64_t number = 0;
    for (int dim = 2, i = 0; dim < rank; dim++, i++) {
        const int64_t dilation = or_one(window->dilations[i]);
        const int64_t reach =
            input[dim] + window->pad_before[i] - output[dim] * or_one(window->strides[i]);
        if (reach < 0 || reach % dilation || reach / dilation >= window->kernel[i]) return -1;
        number = number * window->kernel[i] + reach / dilation;
    }
    return number;
}

static ref_range gradient_value(const ref_problem *problem, const int64_t *input) {
    const brz_pooling_desc *desc = problem->desc;
    const brz_window *window = &desc->window;
    const ref_argument *diff_dst = ref_argument_in(problem, BRZ_DIFF(BRZ_DST));
    const ref_argument *workspace = ref_argument_in(problem, BRZ_WORKSPACE);
    ref_box outputs = ref_box_at(diff_dst->tensor, input);
    for (int dim = 2, i = 0; dim < outputs.rank; dim++, i++) {
        const int64_t padded = input[dim] + window->pad_before[i];
        const int64_t extent = window->kernel[i] * or_one(window->dilations[i]);
        const int64_t stride = or_one(window->strides[i]);
        ref_box_span(&outputs, diff_dst->tensor, dim, (padded - extent) / stride, padded / stride);
    }
    ref_terms terms = {.in_f64 = problem->in_f64};
    while (ref_box_next(&outputs)) {
        const int64_t tap = tap_between(window, outputs.rank, outputs.at, input);
        if (tap < 0 || (workspace && ref_element(workspace, outputs.at) != (double)tap)) continue;
        const double share = workspace ? 1 : divisor(desc, problem->dst->tensor, outputs.at);
        ref_add_term(&terms, ref_element(diff_dst, outputs.at) / share);
    }
    const bool converts = diff_dst->tensor->dtype == BRZ_S32;
    return ref_sum_of_terms(terms, workspace ? converts : AVERAGE_ROUNDINGS);
}

bool ref_prepare_pooling(ref_problem *problem) {
    const brz_pooling_desc *desc = problem->desc;
    problem->value = desc->algorithm == BRZ_POOL_MAX ? max_value : average_value;
    if (desc->diff_dst) problem->value = gradient_value;
    problem->side_value = winner_value;
    problem->post_ops = desc->post_ops;
    return true;
}
