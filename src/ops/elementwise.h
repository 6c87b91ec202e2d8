// What eltwise, PReLU, sum, concat and shuffle share.
#pragma once

#include "ops/operation.h"

// Adds a sum's or a concat's inputs, as operands 1 to `count`.
brz_status brz_elementwise_add_inputs(brz_operation *op, const brz_tensor *const *srcs,
                                      uint32_t count, unsigned use);
int brz_elementwise_input_count(const brz_operation *op);
// Fails unless the descriptor asks for one direction. A backward one has no post-ops.
brz_status brz_elementwise_check_direction(const brz_tensor *diff_dst, const brz_tensor *diff_src,
                                           brz_post_ops post_ops);
brz_status brz_elementwise_check_dims(const brz_operation *op, int operand, int model);
// Turns an axis that may be negative into one of dst's dims.
brz_status brz_elementwise_axis(const brz_operation *op, int32_t given, int *axis);

// The types and layouts of `count` inputs and of dst.
void brz_elementwise_print_inputs(const brz_operation *op, int count, brz_text *text);
// " --STEM-dt=DT --STEM-tag=TAG", and " --STEM-strides=" if they are needed.
void brz_elementwise_print_tensor(const brz_operation *op, int operand, const char *stem,
                                  brz_text *text);

// The type in which values can wait in scratch for dst's post-ops, and lose nothing.
brz_dtype brz_elementwise_carrier(const brz_operation *op);
// Plans dst = post_ops(values).
brz_status brz_elementwise_finish(const brz_operation *op, const brz_view *values, brz_plan *plan);
// Reserves scratch for a row-major tensor.
brz_view brz_elementwise_scratch(brz_plan *plan, brz_dtype dtype, const brz_space *space);
