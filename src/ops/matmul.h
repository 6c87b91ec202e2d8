// What the primitives that are made of matrix products share.
#pragma once

#include "ops/lower.h"
#include "ops/print.h"
#include "ops/quantisation.h"

enum { BRZ_MULTIPLIED = BRZ_QUANTISED | BRZ_NIBBLES }; // how their inputs are added

static inline int64_t brz_dim_from_last(const brz_tensor *tensor, uint32_t i) {
    return i < tensor->rank ? tensor->dims[tensor->rank - 1 - i] : 1;
}

brz_status brz_matmul_import_math(brz_operation *op, uint32_t math);
// Fails unless each of `count` operands from `first` on has a type that can be multiplied.
brz_status brz_matmul_check_types(const brz_operation *op, int first, int count);
// Fails unless the operand is a list of s32, without blocks.
brz_status brz_matmul_check_indices(const brz_operation *op, int operand);

// Makes an input `a` or `b` of a contraction whose chain is begun. Its last two dims are the
// matrix, and those before them are the batch's last, or broadcast.
void brz_lower_as_a(const brz_operation *op, int operand, brz_contraction *problem);
void brz_lower_as_b(const brz_operation *op, int operand, brz_contraction *problem);
// The bias, if there is one, and the post-ops.
void brz_lower_bias_and_post_ops(const brz_operation *op, brz_chain *chain);

// The types and layouts of src, weights and dst, and the attributes that are not quantisation.
void brz_matmul_print_options(const brz_operation *op, const brz_tensor tensors[3], brz_text *text);
