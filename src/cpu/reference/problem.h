// What the reference's primitives share.
#pragma once

#include "cpu/reference/reference.h"

typedef struct ref_step {
    const brz_post_op *op;
    const ref_argument *operand, *condition;
    bool coarse; // every output from here on has 16 bits or fewer
} ref_step;

struct ref_problem {
    const void *desc;
    const ref_argument *src, *src1, *weights, *bias, *condition, *dst; // NULL if absent
    bool exact_sums;
    bool coarse; // every output has 16 bits or fewer
    int step_count;
    ref_step steps[BRZ_MAX_POST_OPS];

    // The primitive's own value, before post-ops.
    ref_range (*value)(const ref_problem *problem, const int64_t *index);
    float *rows, *columns; // a contraction's operands, with K innermost
};

// An input's element as it enters f32 arithmetic.
ref_range ref_input(const ref_argument *argument, const int64_t *index);

// Sets `value` and what it needs; false if memory runs out.
bool ref_prepare_matmul(ref_problem *problem);
