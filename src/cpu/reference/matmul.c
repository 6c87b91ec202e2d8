// Matmul: one dot product per element, over copies of the operands in which K is contiguous.
#include <math.h>
#include <stdlib.h>

#include "cpu/reference/problem.h"

enum { LINES_AT_ONCE = 32, PARALLEL_ELEMENTS = 1 << 18 };

// Which line of an operand an element of dst reads. Lines run along K; `outer` is the M or N dim.
static int64_t line_at(const brz_tensor *tensor, int outer, const int64_t *index) {
    int64_t batch = 0;
    for (int dim = 0; dim < (int)tensor->rank - 2; dim++)
        if (tensor->dims[dim] != 1) batch = batch * tensor->dims[dim] + index[dim];
    return batch * tensor->dims[outer] + index[outer];
}

static int64_t line_offset(const brz_tensor *tensor, int outer, int64_t line) {
    int64_t offset = ref_dim_offset(tensor, outer, line % tensor->dims[outer]);
    line /= tensor->dims[outer];
    for (int dim = (int)tensor->rank - 3; dim >= 0; dim--) {
        offset += ref_dim_offset(tensor, dim, line % tensor->dims[dim]);
        line /= tensor->dims[dim];
    }
    return offset;
}

static float *gather_lines(const ref_argument *operand, int outer, int inner) {
    const brz_tensor *tensor = operand->tensor;
    const int64_t depth = tensor->dims[inner];
    int64_t lines = tensor->dims[outer];
    for (int dim = 0; dim < (int)tensor->rank - 2; dim++) lines *= tensor->dims[dim];
    float *copy = malloc((size_t)(lines * depth + 1) * sizeof *copy);
    if (!copy) return NULL;

        // A patch at a time, so that a transposing copy stays in the cache too.
#pragma omp parallel for if (lines * depth > PARALLEL_ELEMENTS)
    for (int64_t first = 0; first < lines; first += LINES_AT_ONCE) {
        for (int64_t first_k = 0; first_k < depth; first_k += LINES_AT_ONCE) {
            int64_t offsets[LINES_AT_ONCE];
            const int64_t width = depth - first_k < LINES_AT_ONCE ? depth - first_k : LINES_AT_ONCE;
            for (int k = 0; k < width; k++) offsets[k] = ref_dim_offset(tensor, inner, first_k + k);
            for (int64_t line = first; line < lines && line < first + LINES_AT_ONCE; line++) {
                const int64_t start = line_offset(tensor, outer, line);
                for (int k = 0; k < width; k++)
                    copy[line * depth + first_k + k] =
                        (float)ref_load(tensor->dtype, operand->data, start + offsets[k]);
            }
        }
    }
    return copy;
}

// The unit roundoff of the least exact arithmetic that the descriptor allows.
static double roundoff(const ref_problem *problem) {
    const brz_dtype src = problem->src->tensor->dtype, weights = problem->weights->tensor->dtype;
    if (problem->exact_sums || (ref_bytes(src) == 1 && ref_bytes(weights) == 1)) return 0;
    if (src != BRZ_F32 && weights != BRZ_F32) return 0x1p-24;
    switch (((const brz_matmul_desc *)problem->desc)->math) {
    case BRZ_MATH_STRICT: return 0x1p-24;
    case BRZ_MATH_TF32:
    case BRZ_MATH_F16: return 0x1p-11;
    default: return 0x1p-8;
    }
}

// Even and odd terms are summed apart, which lets the compiler use vectors.
static double dot(const float *a, const float *b, int64_t depth, double *magnitude) {
    double sums[2] = {0}, magnitudes[2] = {0};
    for (int64_t k = 0; k + 1 < depth; k += 2) {
        for (int lane = 0; lane < 2; lane++) {
            const double term = (double)a[k + lane] * b[k + lane];
            sums[lane] += term;
            magnitudes[lane] += fabs(term);
        }
    }
    const double last = depth % 2 ? (double)a[depth - 1] * b[depth - 1] : 0;
    *magnitude = magnitudes[0] + magnitudes[1] + fabs(last);
    return sums[0] + sums[1] + last;
}

static ref_range matmul_value(const ref_problem *problem, const int64_t *index) {
    const brz_tensor *src = problem->src->tensor, *weights = problem->weights->tensor;
    const int last = (int)src->rank - 1;
    const int64_t depth = src->dims[last];
    const float *row = problem->rows + line_at(src, last - 1, index) * depth;
    const float *column = problem->columns + line_at(weights, last, index) * depth;

    double magnitude;
    const double sum = dot(row, column, depth, &magnitude);
    const double error = 4 * sqrt((double)depth) * roundoff(problem) * magnitude;
    const ref_range product = ref_widened(ref_exactly(sum), error);
    if (!problem->bias) return product;
    return ref_pairwise(BRZ_ADD, ref_in_f32(product), ref_input(problem->bias, index));
}

bool ref_prepare_matmul(ref_problem *problem) {
    const int last = (int)problem->src->tensor->rank - 1;
    problem->value = matmul_value;
    problem->post_ops = ((const brz_matmul_desc *)problem->desc)->post_ops;
    problem->rows = gather_lines(problem->src, last - 1, last);
    problem->columns = gather_lines(problem->weights, last, last - 1);
    return problem->rows && problem->columns;
}
