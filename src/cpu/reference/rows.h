// What the references of softmax and layer norm share: walking rows, and the error of a sum.
#pragma once

#include <math.h>

#include "cpu/reference/problem.h"

#define REF_ROUNDOFF 0x1p-24 // of one f32 operation, relative
enum { REF_PARALLEL_VALUES = 1 << 16 };

// Rows run along `axis`, and are numbered in the order of the other dims.
static inline int64_t ref_row_count(const brz_tensor *tensor, int axis) {
    int64_t rows = 1;
    for (int dim = 0; dim < (int)tensor->rank; dim++) rows *= dim == axis ? 1 : tensor->dims[dim];
    return rows;
}

static inline int64_t ref_row_number(const brz_tensor *tensor, int axis, const int64_t *index) {
    int64_t row = 0;
    for (int dim = 0; dim < (int)tensor->rank; dim++)
        if (dim != axis) row = row * tensor->dims[dim] + index[dim];
    return row;
}

static inline void ref_row_start(const brz_tensor *tensor, int axis, int64_t row, int64_t *index) {
    for (int dim = (int)tensor->rank - 1; dim >= 0; dim--) {
        const int64_t size = dim == axis ? 1 : tensor->dims[dim];
        index[dim] = row % size;
        row /= size;
    }
}

static inline double ref_element(const ref_argument *argument, const int64_t *index) {
    return ref_load(argument->tensor->dtype, argument->data, ref_offset(argument->tensor, index));
}

// Of a sum of `count` terms, relative to the sum of their magnitudes.
static inline double ref_sum_roundoff(int64_t count) {
    return 4 * sqrt((double)count) * REF_ROUNDOFF;
}

// What a bound that counts f32's roundoffs shrinks by, in the problem's own arithmetic.
static inline double ref_precision(bool in_f64) { return ref_roundoff(in_f64) / REF_ROUNDOFF; }

// An infinity or NaN in a row spoils its error bounds, but leaves its results exact.
static inline ref_range ref_within(double x, double error) {
    return isfinite(error) ? ref_widened(ref_exactly(x), error) : ref_exactly(x);
}
