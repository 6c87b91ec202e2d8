// What pooling, resampling and LRN share, and convolutions in part.
#pragma once

#include "ops/operation.h"
#include "plan/window.h"

// The first operands: dst and src, or diff_src and diff_dst; then a workspace or LRN's src.
enum { BRZ_SPATIAL_WRITTEN, BRZ_SPATIAL_READ, BRZ_SPATIAL_THIRD };

// Adds the first two, and fails if the descriptor mixes the passes.
brz_status brz_spatial_describe(brz_operation *op, const brz_tensor *src, const brz_tensor *dst,
                                const brz_tensor *diff_src, const brz_tensor *diff_dst);
brz_status brz_spatial_add_post_ops(brz_operation *op, brz_post_ops post_ops);

bool brz_spatial_is_backward(const brz_operation *op);
// src or diff_src; dst or diff_dst.
const brz_operand *brz_spatial_input(const brz_operation *op);
const brz_operand *brz_spatial_output(const brz_operation *op);

// The ranks, the batch and the channels.
brz_status brz_spatial_check(const brz_operation *op, int least_rank);
brz_status brz_spatial_check_dim(const brz_operand *operand, int dim, const brz_operand *model);
brz_status brz_spatial_check_same_dims(const brz_operand *operand, const brz_operand *model);
// Checks the window's fields, and fills in their defaults.
brz_status brz_spatial_import_window(brz_window *window, int spatial_rank, int64_t least_pad);
// That the window has as many positions along a dim of `input` as `output` has.
brz_status brz_spatial_check_output(const brz_window *window, int dim, const brz_operand *input,
                                    const brz_operand *output);

// Each of the first `count` operands that is BRZ_ANY follows one that is not.
void brz_spatial_choose_layouts(brz_operation *op, int count);

// Makes the chain, and puts it and the two views, of which either may be NULL, on a window's axes.
void brz_spatial_lower(const brz_operation *op, brz_chain *chain, brz_view *read, brz_view *third);
// Fills in all of a zeroed problem but its form and its kernel, which starts as one tap.
void brz_spatial_lower_window(const brz_operation *op, brz_window_problem *problem);

// " --tag= --dtag= --strides=", for the input and the output.
void brz_spatial_print_layouts(const brz_operation *op, brz_text *text);
// The post-ops, then " mb2ic16".
void brz_spatial_print_start(const brz_operation *op, brz_text *text);
// "ih13": a letter, the dim's own and a number.
void brz_spatial_print_key(const brz_operation *op, char letter, int dim, int64_t value,
                           brz_text *text);
