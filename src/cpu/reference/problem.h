// What the reference's primitives share.
#pragma once

#include <math.h>

#include "cpu/reference/reference.h"

typedef struct ref_step {
    const brz_post_op *op;
    const ref_argument *operand, *condition;
    bool coarse; // every output from here on has 16 bits or fewer
} ref_step;

struct ref_problem {
    const void *desc;
    int argument_count;
    const ref_argument *src, *src1, *weights, *bias, *condition, *dst; // NULL if absent
    bool exact_sums, short_sums;
    bool in_f64; // some tensor is f64, so that all arithmetic is
    bool coarse; // every output has 16 bits or fewer
    int step_count;
    ref_step steps[BRZ_MAX_POST_OPS];

    // The primitive's own value, before post-ops.
    ref_range (*value)(const ref_problem *problem, const int64_t *index);
    ref_range (*side_value)(const ref_problem *problem, brz_slot slot, const int64_t *index);
    // If not NULL, takes the place of ref_quantised.
    ref_range (*narrowed)(const ref_problem *problem, ref_range x, const int64_t *index);
    brz_post_ops post_ops;
    void *state;           // the primitive's own, from malloc
    float *rows, *columns; // a contraction's operands, with K innermost
    ref_argument arguments[];
};

// An input's element as it enters arithmetic, with its scale and zero point applied.
ref_range ref_input(const ref_argument *argument, const int64_t *index);

// A sum of `depth` products, whose magnitudes add up to `magnitude`. `roundoff` is that of the
// arithmetic in use, unless the problem is in f64.
static inline ref_range ref_sum_of_products(const ref_problem *p, double sum, double magnitude,
                                            int64_t depth, double roundoff) {
    if (p->in_f64) roundoff = p->exact_sums ? 0 : ref_roundoff(true);
    const double error = 4 * sqrt((double)depth) * roundoff * magnitude;
    return ref_held(ref_widened(ref_exactly(sum), error), p->in_f64);
}

// NULL if the problem has no such argument.
const ref_argument *ref_argument_in(const ref_problem *problem, brz_slot slot);
// x combined with an operand, by BRZ_ADD to BRZ_PRELU.
ref_range ref_binary(brz_algorithm algorithm, ref_range x, const ref_argument *operand,
                     const ref_argument *condition, const int64_t *index);

// The value after the post-ops. It also sets the BRZ_STORE steps' outputs, from outputs[1] on.
ref_range ref_chain(const ref_problem *problem, const int64_t *index, ref_range *outputs);
// x with dst's scales and zero points applied.
ref_range ref_quantised(ref_range x, const ref_argument *dst, const int64_t *index);

// The random number at `position` in the sequence of an s32 seed.
uint32_t ref_older_draw(uint32_t seed, uint64_t position);
// The random number of the element at `position`, from the problem's seed and offset.
uint32_t ref_dropout_draw(const ref_problem *problem, uint64_t position);
// For a problem with a BRZ_DROPOUT step.
bool ref_dropout_keeps(const ref_problem *problem, const int64_t *index);
ref_range ref_dropout(const ref_problem *problem, ref_range x, const int64_t *index);

// Each sets `value`, `post_ops` and what else it needs; false if memory runs out.
bool ref_prepare_matmul(ref_problem *problem);
bool ref_prepare_eltwise(ref_problem *problem);
bool ref_prepare_binary(ref_problem *problem);
bool ref_prepare_reorder(ref_problem *problem);
bool ref_prepare_prelu(ref_problem *problem);
bool ref_prepare_sum(ref_problem *problem);
bool ref_prepare_concat(ref_problem *problem);
bool ref_prepare_shuffle(ref_problem *problem);
bool ref_prepare_zeropad(ref_problem *problem);
bool ref_prepare_softmax(ref_problem *problem);
bool ref_prepare_layer_norm(ref_problem *problem);
bool ref_prepare_batch_norm(ref_problem *problem);
bool ref_prepare_group_norm(ref_problem *problem);
bool ref_prepare_reduction(ref_problem *problem);
bool ref_prepare_pooling(ref_problem *problem);
bool ref_prepare_resampling(ref_problem *problem);
bool ref_prepare_lrn(ref_problem *problem);
bool ref_prepare_convolution(ref_problem *problem);
bool ref_prepare_deconvolution(ref_problem *problem);
bool ref_prepare_inner_product(ref_problem *problem);
bool ref_prepare_grouped_matmul(ref_problem *problem);
bool ref_prepare_sparse_matmul(ref_problem *problem);
bool ref_prepare_gated_mlp(ref_problem *problem);
bool ref_prepare_attention(ref_problem *problem);
bool ref_prepare_rnn(ref_problem *problem);
