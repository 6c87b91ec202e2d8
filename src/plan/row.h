// The row family: chain(f(x, a summary of x's row)). A row is a line of values along one axis.
//
// A summary is two numbers. A long row is cut into pieces, whose summaries merge into the row's.
//
//                forward                                  backward
//     softmax    max; the sum of e^(x - max)              the sum of dy y, or for the log of dy
//     norms      mean; variance                           the means of g and g xhat; g = scale dy
#pragma once

#include "plan/dispatch.h"

typedef enum brz_row_function {
    BRZ_ROW_SOFTMAX,
    BRZ_ROW_LOG_SOFTMAX,
    BRZ_ROW_LAYER_NORM,
    BRZ_ROW_RMS_NORM,
} brz_row_function;

typedef enum brz_row_tensor {
    BRZ_ROW_X, // src; in softmax's backward pass, dst
    BRZ_ROW_DY,
    BRZ_ROW_RESIDUAL,
    BRZ_ROW_SUM,  // receives x + residual
    BRZ_ROW_MEAN, // these two have one value for each row
    BRZ_ROW_VARIANCE,
    BRZ_ROW_SCALE, // and these four are the same for every row
    BRZ_ROW_SHIFT,
    BRZ_ROW_DIFF_SCALE,
    BRZ_ROW_DIFF_SHIFT,
    BRZ_ROW_TENSORS,
} brz_row_tensor;

typedef struct brz_row {
    brz_row_function function;
    bool inf_as_zero;
    bool given_statistics; // so that no summary is needed
    float epsilon;
    brz_view views[BRZ_ROW_TENSORS]; // an absent one is all zeros
    brz_chain chain;
} brz_row;

static inline bool brz_row_has(const brz_row *problem, brz_row_tensor tensor) {
    return problem->views[tensor].dtype != 0;
}
static inline bool brz_row_is_norm(const brz_row *problem) {
    return problem->function >= BRZ_ROW_LAYER_NORM;
}
static inline bool brz_row_is_backward(const brz_row *problem) {
    return brz_row_has(problem, BRZ_ROW_DY);
}
// Whether there are gradients to add up over all the rows.
static inline bool brz_row_sums_columns(const brz_row *problem) {
    return brz_row_has(problem, BRZ_ROW_DIFF_SCALE) || brz_row_has(problem, BRZ_ROW_DIFF_SHIFT);
}

// Simplifies the problem in place and dispatches it. Implementations see rows along the last axis,
// after one or more others, which are in x's memory order and merged where every view allows.
brz_status brz_plan_row(brz_plan *plan, brz_row *problem, int axis);

// Whether x's rows lie side by side: nearer to the next row than to their own next value.
bool brz_row_is_strided(const brz_row *problem);
void brz_row_copy(brz_row *to, const brz_row *from);
// Exchanges the last two axes.
void brz_row_transpose(brz_row *problem);

extern const brz_impl brz_cpu_row;
