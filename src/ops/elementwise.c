#include "ops/elementwise.h"

#include <stdio.h>
#include <string.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"

brz_status brz_elementwise_add_inputs(brz_operation *op, const brz_tensor *const *srcs,
                                      uint32_t count, unsigned use) {
    if (count == 0 || count > BRZ_MAX_INPUTS)
        return brz_fail(BRZ_INVALID, "src_count is %u; %s takes 1 to %d inputs", count,
                        op->kind->name, BRZ_MAX_INPUTS);
    if (!srcs) return brz_fail(BRZ_INVALID, "src_count is %u, but srcs is NULL", count);
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "src %u", i);
        BRZ_TRY(brz_operation_add(op, BRZ_SRC_AT(i), name, srcs[i], use));
    }
    return BRZ_OK;
}

int brz_elementwise_input_count(const brz_operation *op) {
    int count = 1;
    while (brz_operation_find(op, BRZ_SRC_AT(count)) != BRZ_NO_OPERAND) count++;
    return count;
}

brz_status brz_elementwise_check_direction(const brz_tensor *diff_dst, const brz_tensor *diff_src,
                                           brz_post_ops post_ops) {
    if (diff_src && !diff_dst)
        return brz_fail(BRZ_INVALID, "diff_src is given, but a backward pass also needs diff_dst");
    if (diff_dst && post_ops.count)
        return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                        post_ops.count);
    return BRZ_OK;
}

brz_status brz_elementwise_check_dims(const brz_operation *op, int operand, int model) {
    const brz_operand *a = &op->operands[operand], *b = &op->operands[model];
    if (a->tensor.rank == b->tensor.rank &&
        !memcmp(a->tensor.dims, b->tensor.dims, sizeof a->tensor.dims))
        return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s and %s %s: their dims must be equal", a->name,
                    BRZ_DIMS_OF(&a->tensor), b->name, BRZ_DIMS_OF(&b->tensor));
}

brz_status brz_elementwise_axis(const brz_operation *op, int32_t given, int *axis) {
    const int rank = (int)op->operands[0].tensor.rank;
    if (given < -rank || given >= rank)
        return brz_fail(BRZ_INVALID, "axis is %d, but dst has %d dims", given, rank);
    *axis = given < 0 ? given + rank : given;
    return BRZ_OK;
}

void brz_elementwise_print_inputs(const brz_operation *op, int count, brz_text *text) {
    brz_tensor tensors[BRZ_MAX_INPUTS];
    for (int i = 0; i < count; i++) {
        tensors[i] = brz_print_tensor(op, 1 + i);
        brz_text_join(text, i ? ":" : " --sdt=", brz_dtype_name(tensors[i].dtype), NULL);
    }
    for (int i = 0; i < count; i++) brz_print_tag(text, i ? ":" : " --stag=", &tensors[i]);
    brz_print_strides(text, " --sstrides=", count, tensors);

    const brz_tensor dst = brz_print_tensor(op, 0);
    brz_text_printf(text, " --ddt=%s", brz_dtype_name(dst.dtype));
    brz_print_tag(text, " --dtag=", &dst);
    brz_print_strides(text, " --dstrides=", 1, &dst);
}

void brz_elementwise_print_tensor(const brz_operation *op, int operand, const char *stem,
                                  brz_text *text) {
    const brz_tensor tensor = brz_print_tensor(op, operand);
    brz_text_printf(text, " --%s-dt=%s --%s", stem, brz_dtype_name(tensor.dtype), stem);
    brz_print_tag(text, "-tag=", &tensor);
    if (brz_needs_strides(&tensor)) brz_text_printf(text, " --%s", stem);
    brz_print_strides(text, "-strides=", 1, &tensor);
}

brz_dtype brz_elementwise_carrier(const brz_operation *op) {
    return op->step_count ? BRZ_F32 : op->operands[0].tensor.dtype;
}

brz_status brz_elementwise_finish(const brz_operation *op, const brz_view *values, brz_plan *plan) {
    brz_map map = {.has_src = true, .src = *values};
    brz_lower_dst(op, &map.chain);
    brz_lower_post_ops(op, &map.chain);
    return brz_plan_map(plan, &map);
}

brz_view brz_elementwise_scratch(brz_plan *plan, brz_dtype dtype, const brz_space *space) {
    const int64_t bytes = brz_space_count(space) * brz_dtype_bytes(dtype);
    return brz_view_dense(brz_plan_scratch(plan, bytes), dtype, space);
}
