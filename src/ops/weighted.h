// What convolution, deconvolution and inner product share: three tensors, of which each pass
// writes one from the other two, and a bias.
#pragma once

#include "ops/operation.h"

// Each stands for the tensor or for its gradient, whichever the pass has.
typedef enum brz_role { BRZ_ROLE_SRC, BRZ_ROLE_WEIGHTS, BRZ_ROLE_DST, BRZ_ROLE_BIAS } brz_role;

typedef struct brz_weighted_desc {
    const brz_tensor *tensors[4], *gradients[4]; // by role
    uint32_t math;
} brz_weighted_desc;
#define BRZ_WEIGHTED_DESC(desc)                                                                    \
    (&(brz_weighted_desc){                                                                         \
        {(desc).src, (desc).weights, (desc).dst, (desc).bias},                                     \
        {(desc).diff_src, (desc).diff_weights, (desc).diff_dst, (desc).diff_bias},                 \
        (desc).math})

// Adds the tensors, and fails if the descriptor mixes the passes.
brz_status brz_weighted_describe(brz_operation *op, const brz_weighted_desc *desc);

int brz_weighted_index(const brz_operation *op, brz_role role); // or BRZ_NO_OPERAND
static inline const brz_operand *brz_weighted_operand(const brz_operation *op, brz_role role) {
    return &op->operands[brz_weighted_index(op, role)];
}
// What the pass writes.
brz_role brz_weighted_result(const brz_operation *op);

// `why` ends the message, and is followed by `model`'s name.
brz_status brz_weighted_expect(const brz_operand *operand, int dim, int64_t expected,
                               const char *why, const brz_operand *model);
// The batch, the bias and the types, once the ranks are known to be right.
brz_status brz_weighted_check(const brz_operation *op);

// A chain over the result's own dims, with the bias and the post-ops.
void brz_weighted_lower_chain(const brz_operation *op, brz_chain *chain);
// It does nothing if the pass has none.
brz_status brz_weighted_plan_bias_gradient(const brz_operation *op, brz_plan *plan);

// The options, then " mb2ic16oc32".
void brz_weighted_print(const brz_operation *op, brz_text *text);
