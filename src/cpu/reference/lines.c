#include "cpu/reference/lines.h"

#include <math.h>
#include <stdlib.h>

enum { LINES_AT_ONCE = 32, PARALLEL_ELEMENTS = 1 << 18 };

static int inner_of(const ref_lines *lines) {
    return 2 * (int)lines->operand->tensor->rank - 3 - lines->outer;
}

// Where the line through `index` starts in the copy.
static int64_t line_start(const ref_lines *lines, const int64_t *index) {
    const brz_tensor *tensor = lines->operand->tensor;
    int64_t batch = 0;
    for (int dim = 0; dim < (int)tensor->rank - 2; dim++)
        if (tensor->dims[dim] != 1) batch = batch * tensor->dims[dim] + index[dim];
    return (batch * tensor->dims[lines->outer] + index[lines->outer]) * lines->depth;
}

static void line_index(const ref_lines *lines, int64_t line, int64_t *index) {
    const brz_tensor *tensor = lines->operand->tensor;
    for (int dim = (int)tensor->rank - 1; dim >= 0; dim--) {
        const int64_t size = dim == inner_of(lines) ? 1 : tensor->dims[dim];
        index[dim] = line % size;
        line /= size;
    }
}

static double factor_at(const ref_argument *factors, const ref_argument *owner,
                        const int64_t *index) {
    int64_t group[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < factors->tensor->rank; dim++)
        if (factors->tensor->dims[dim] > 1)
            group[dim] = index[dim] / (owner->tensor->dims[dim] / factors->tensor->dims[dim]);
    return ref_load(factors->tensor->dtype, factors->data, ref_offset(factors->tensor, group));
}

static void gather_part(const ref_lines *lines, int64_t line, int64_t first_k, int64_t width,
                        const int64_t *offsets, double *scales) {
    const ref_argument *operand = lines->operand;
    int64_t index[BRZ_MAX_RANK] = {0};
    line_index(lines, line, index);
    const int64_t start = ref_offset(operand->tensor, index), to = line * lines->depth + first_k;
    const int inner = inner_of(lines);
    for (int k = 0; k < width; k++) {
        index[inner] = first_k + k;
        double x = ref_load(operand->tensor->dtype, operand->data, start + offsets[k]);
        if (operand->zero_points) x -= factor_at(operand->zero_points, operand, index);
        lines->values[to + k] = x;
        if (scales) scales[to + k] = factor_at(operand->scales, operand, index);
    }
}

bool ref_gather_lines(ref_lines *lines, const ref_argument *operand, bool k_is_last) {
    const brz_tensor *tensor = operand->tensor;
    *lines = (ref_lines){.operand = operand, .outer = (int)tensor->rank - 1 - k_is_last};
    const int inner = inner_of(lines);
    const int64_t depth = lines->depth = tensor->dims[inner];
    int64_t count = tensor->dims[lines->outer];
    for (int dim = 0; dim < (int)tensor->rank - 2; dim++) count *= tensor->dims[dim];
    const bool scales_vary = operand->scales && operand->scales->tensor->dims[inner] > 1;
    lines->values = malloc((size_t)((1 + scales_vary) * count * depth + 1) * sizeof(double));
    if (!lines->values) return false;
    double *scales = scales_vary ? lines->values + count * depth : NULL;
    lines->scales = scales;

    // A patch at a time, so that a transposing copy stays in the cache too.
#pragma omp parallel for if (count * depth > PARALLEL_ELEMENTS)
    for (int64_t first = 0; first < count; first += LINES_AT_ONCE) {
        for (int64_t first_k = 0; first_k < depth; first_k += LINES_AT_ONCE) {
            int64_t offsets[LINES_AT_ONCE];
            const int64_t width = depth - first_k < LINES_AT_ONCE ? depth - first_k : LINES_AT_ONCE;
            for (int k = 0; k < width; k++) offsets[k] = ref_dim_offset(tensor, inner, first_k + k);
            for (int64_t line = first; line < count && line < first + LINES_AT_ONCE; line++)
                gather_part(lines, line, first_k, width, offsets, scales);
        }
    }
    return true;
}

bool ref_gather_operands(ref_problem *problem, ref_lines *src, ref_lines *weights) {
    if (!ref_gather_lines(src, problem->src, true)) return false;
    problem->rows = (void *)src->values;
    if (!ref_gather_lines(weights, problem->weights, false)) return false;
    problem->columns = (void *)weights->values;
    return true;
}

// Even and odd terms are summed apart, which lets the compiler use vectors.
static double dot(const double *a, const double *b, int64_t depth, double *magnitude) {
    double sums[2] = {0}, magnitudes[2] = {0};
    for (int64_t k = 0; k + 1 < depth; k += 2) {
        for (int lane = 0; lane < 2; lane++) {
            const double term = a[k + lane] * b[k + lane];
            sums[lane] += term;
            magnitudes[lane] += fabs(term);
        }
    }
    const double last = depth % 2 ? a[depth - 1] * b[depth - 1] : 0;
    *magnitude = magnitudes[0] + magnitudes[1] + fabs(last);
    return sums[0] + sums[1] + last;
}

static double scaled(const ref_lines *lines, int64_t at) {
    return lines->scales ? lines->values[at] * lines->scales[at] : lines->values[at];
}

double ref_line_value(const ref_lines *lines, const int64_t *index) {
    const ref_argument *operand = lines->operand;
    const double x = lines->values[line_start(lines, index) + index[inner_of(lines)]];
    return operand->scales ? x * factor_at(operand->scales, operand, index) : x;
}

// Applies a scale that all of a line shares.
static ref_range scale_sum(ref_range sum, const ref_lines *lines, const int64_t *index) {
    if (!lines->operand->scales || lines->scales || !lines->depth) return sum;
    const double scale = factor_at(lines->operand->scales, lines->operand, index);
    return ref_pairwise(BRZ_MUL, ref_in_f32(sum), ref_in_f32(ref_exactly(scale)));
}

ref_range ref_dot(const ref_lines *a, const int64_t *a_index, const ref_lines *b,
                  const int64_t *b_index, int64_t first, int64_t count, double roundoff) {
    const int64_t row = line_start(a, a_index) + first, column = line_start(b, b_index) + first;
    double sum = 0, magnitude = 0;
    if (a->scales || b->scales) {
        for (int64_t k = 0; k < count; k++) {
            const double term = scaled(a, row + k) * scaled(b, column + k);
            sum += term;
            magnitude += fabs(term);
        }
    } else {
        sum = dot(a->values + row, b->values + column, count, &magnitude);
    }
    const double error = 4 * sqrt((double)count) * roundoff * magnitude;
    const ref_range range = ref_held(ref_widened(ref_exactly(sum), error), a->operand->in_f64);
    return scale_sum(scale_sum(range, a, a_index), b, b_index);
}

static bool keeps_sums_exact(const ref_lines *lines, bool exact_sums) {
    const ref_argument *zero_points = lines->operand->zero_points;
    return (exact_sums || !lines->scales) &&
           (!zero_points || ref_is_integer(zero_points->tensor->dtype));
}

double ref_product_roundoff(const ref_lines *a, const ref_lines *b, brz_math math,
                            bool exact_sums) {
    const brz_dtype src = a->operand->tensor->dtype, weights = b->operand->tensor->dtype;
    const bool are_integers = exact_sums || (ref_is_integer(src) && ref_is_integer(weights));
    if (are_integers && keeps_sums_exact(a, exact_sums) && keeps_sums_exact(b, exact_sums))
        return 0;
    if (a->operand->in_f64) return ref_roundoff(true);
    if (src != BRZ_F32 && weights != BRZ_F32) return 0x1p-24;
    switch (math) {
    case BRZ_MATH_STRICT: return 0x1p-24;
    case BRZ_MATH_TF32:
    case BRZ_MATH_F16: return 0x1p-11;
    default: return 0x1p-8;
    }
}

static bool is_f8(const ref_lines *lines) {
    const brz_dtype dtype = lines->operand->tensor->dtype;
    return dtype == BRZ_F8_E4M3 || dtype == BRZ_F8_E5M2;
}

// Each run of 128 terms is cut to 14 bits, and errs by 4 sqrt(128) 2^-13 of its own magnitude.
double ref_result_roundoff(const ref_problem *problem, const ref_lines *a, const ref_lines *b,
                           brz_math math) {
    const double usual = ref_product_roundoff(a, b, math, problem->exact_sums);
    const bool is_allowed = ref_bits(problem->dst->tensor->dtype) <= 16 || math != BRZ_MATH_STRICT;
    if (!problem->short_sums || !is_allowed || !is_f8(a) || !is_f8(b)) return usual;
    return usual + 0x1p-13 * sqrt(fmin(128 / (double)a->depth, 1));
}
