#include "ops/unary.h"

#include <string.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"

enum { DST, SRC };

brz_status brz_unary_describe(brz_operation *op, const brz_tensor *src, const brz_tensor *dst,
                              brz_post_ops post_ops) {
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", dst, BRZ_WRITTEN));
    const bool is_map = op->kind == &brz_eltwise_kind || op->kind == &brz_reorder_kind;
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", src, is_map ? BRZ_QUANTISED : BRZ_READ));
    return brz_operation_add_post_ops(op, post_ops);
}

brz_status brz_unary_check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *dst = &op->operands[DST].tensor;
    if (src->rank == dst->rank && !memcmp(src->dims, dst->dims, sizeof src->dims)) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "src is %s and dst %s: their dims must be equal", BRZ_DIMS_OF(src),
                    BRZ_DIMS_OF(dst));
}

brz_status brz_unary_lower(const brz_operation *op, brz_plan *plan) {
    brz_map map = {.has_src = true, .src = brz_lower_view(op, SRC)};
    brz_lower_dst(op, &map.chain);
    brz_lower_dequantise(op, SRC, &map.chain);
    if (op->algorithm) brz_chain_append(&map.chain, op->algorithm, op->alpha, op->beta, NULL, NULL);
    brz_lower_post_ops(op, &map.chain);
    return brz_plan_map(plan, &map);
}

void brz_unary_print_tensors(const brz_operation *op, const char *dtype_option,
                             const char *tag_option, brz_text *text) {
    const brz_tensor tensors[] = {brz_print_tensor(op, SRC), brz_print_tensor(op, DST)};
    brz_text_printf(text, "%s%s --ddt=%s", dtype_option, brz_dtype_name(tensors[0].dtype),
                    brz_dtype_name(tensors[1].dtype));
    brz_print_tag(text, tag_option, &tensors[0]);
    brz_print_tag(text, " --dtag=", &tensors[1]);
    brz_print_strides(text, " --strides=", 2, tensors);
}

void brz_unary_print_problem(const brz_operation *op, brz_text *text) {
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s", BRZ_DIMS_OF(&op->operands[DST].tensor));
}
