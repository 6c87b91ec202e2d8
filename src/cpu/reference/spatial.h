// What the references of pooling, resampling and LRN share: boxes of indices, and their sums.
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/reference/problem.h"

// The indices from `first` to `last` inclusive, row-major.
typedef struct ref_box {
    int rank;
    int64_t first[BRZ_MAX_RANK], last[BRZ_MAX_RANK], at[BRZ_MAX_RANK];
    bool started;
} ref_box;

// Just `index`.
static inline ref_box ref_box_at(const brz_tensor *tensor, const int64_t *index) {
    ref_box box = {.rank = (int)tensor->rank};
    memcpy(box.first, index, tensor->rank * sizeof *index);
    memcpy(box.last, index, tensor->rank * sizeof *index);
    return box;
}

// Gives one dim the part of a range that is inside the tensor.
static inline void ref_box_span(ref_box *box, const brz_tensor *tensor, int dim, int64_t first,
                                int64_t last) {
    box->first[dim] = first < 0 ? 0 : first;
    box->last[dim] = last < tensor->dims[dim] ? last : tensor->dims[dim] - 1;
}

// Moves `at` to the next index, if there is one.
static inline bool ref_box_next(ref_box *box) {
    if (!box->started) {
        box->started = true;
        memcpy(box->at, box->first, sizeof box->at);
        for (int dim = 0; dim < box->rank; dim++)
            if (box->first[dim] > box->last[dim]) return false;
        return true;
    }
    for (int dim = box->rank - 1; dim >= 0; dim--) {
        if (box->at[dim]++ < box->last[dim]) return true;
        box->at[dim] = box->first[dim];
    }
    return false;
}

static inline double ref_element(const ref_argument *argument, const int64_t *index) {
    return ref_load(argument->tensor->dtype, argument->data, ref_offset(argument->tensor, index));
}

typedef struct ref_terms {
    double sum, magnitude, count;
    bool in_f64;
} ref_terms;

static inline void ref_add_term(ref_terms *terms, double term) {
    terms->sum += term;
    terms->magnitude += fabs(term);
    terms->count++;
}

// The sum in any order, where each term has itself been through `roundings` roundings.
static inline ref_range ref_sum_of_terms(ref_terms terms, double roundings) {
    const double steps = terms.count ? terms.count - 1 + roundings : 0;
    const double least = terms.in_f64 ? 0x1p-1074 : 0x1p-149;
    return ref_widened(ref_exactly(terms.sum),
                       steps * (ref_roundoff(terms.in_f64) * terms.magnitude + least));
}
