// What eltwise and reorder share: each maps a source onto a destination of the same dims.
#pragma once

#include "ops/operation.h"

brz_status brz_unary_describe(brz_operation *op, const brz_tensor *src, const brz_tensor *dst,
                              brz_post_ops post_ops);
brz_status brz_unary_check(const brz_operation *op);
// The chain starts with op->algorithm, if there is one.
brz_status brz_unary_lower(const brz_operation *op, brz_plan *plan);
// Types and layouts; src's options are named as the caller's driver names them.
void brz_unary_print_tensors(const brz_operation *op, const char *dtype_option,
                             const char *tag_option, brz_text *text);
void brz_unary_print_problem(const brz_operation *op, brz_text *text);
