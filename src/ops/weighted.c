#include "ops/weighted.h"

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/contraction.h"
#include "plan/reduce.h"
#include "plan/window.h"

static const struct {
    brz_slot slot;
    const char *name, *gradient_name;
} roles[] = {[BRZ_ROLE_SRC] = {BRZ_SRC, "src", "diff_src"},
             [BRZ_ROLE_WEIGHTS] = {BRZ_WEIGHTS, "weights", "diff_weights"},
             [BRZ_ROLE_DST] = {BRZ_DST, "dst", "diff_dst"},
             [BRZ_ROLE_BIAS] = {BRZ_BIAS, "bias", "diff_bias"}};

static brz_status add(brz_operation *op, const brz_weighted_desc *desc, brz_role role,
                      bool is_gradient, unsigned use) {
    const brz_slot slot = roles[role].slot;
    return is_gradient ? brz_operation_add(op, BRZ_DIFF(slot), roles[role].gradient_name,
                                           desc->gradients[role], use)
                       : brz_operation_add(op, slot, roles[role].name, desc->tensors[role], use);
}

static brz_status add_forward(brz_operation *op, const brz_weighted_desc *desc) {
    for (int role = 0; role < BRZ_COUNT(roles); role++)
        if (desc->gradients[role])
            return brz_fail(BRZ_INVALID, "%s is given, but diff_dst is NULL",
                            roles[role].gradient_name);
    BRZ_TRY(add(op, desc, BRZ_ROLE_DST, false, BRZ_WRITTEN));
    BRZ_TRY(add(op, desc, BRZ_ROLE_SRC, false, BRZ_QUANTISED));
    BRZ_TRY(add(op, desc, BRZ_ROLE_WEIGHTS, false, BRZ_QUANTISED));
    return desc->tensors[BRZ_ROLE_BIAS] ? add(op, desc, BRZ_ROLE_BIAS, false, BRZ_READ) : BRZ_OK;
}

static brz_status add_backward(brz_operation *op, const brz_weighted_desc *desc) {
    const bool of_src = desc->gradients[BRZ_ROLE_SRC], of_bias = desc->gradients[BRZ_ROLE_BIAS];
    if (of_src == (desc->gradients[BRZ_ROLE_WEIGHTS] != NULL))
        return brz_fail(
            BRZ_INVALID,
            "diff_dst is given with %s diff_weights; a backward pass writes one of them",
            of_src ? "both diff_src and" : "neither diff_src nor");
    if (of_src && of_bias)
        return brz_fail(BRZ_INVALID,
                        "diff_bias is given with diff_src, but goes with diff_weights");
    const brz_role result = of_src ? BRZ_ROLE_SRC : BRZ_ROLE_WEIGHTS;
    const brz_role factor = of_src ? BRZ_ROLE_WEIGHTS : BRZ_ROLE_SRC;
    for (int role = 0; role < BRZ_COUNT(roles); role++)
        if (desc->tensors[role] && role != (int)factor)
            return brz_fail(BRZ_INVALID,
                            "%s is given with %s, but this backward pass has no use for it",
                            roles[role].name, roles[result].gradient_name);
    BRZ_TRY(add(op, desc, result, true, BRZ_WRITTEN));
    BRZ_TRY(add(op, desc, BRZ_ROLE_DST, true, BRZ_READ));
    BRZ_TRY(add(op, desc, factor, false, BRZ_READ));
    return of_bias ? add(op, desc, BRZ_ROLE_BIAS, true, BRZ_WRITTEN) : BRZ_OK;
}

brz_status brz_weighted_describe(brz_operation *op, const brz_weighted_desc *desc) {
    if (desc->math > BRZ_MATH_ANY)
        return brz_fail(BRZ_INVALID, "math is %u, which is not a brz_math", desc->math);
    op->math = desc->math;
    return desc->gradients[BRZ_ROLE_DST] ? add_backward(op, desc) : add_forward(op, desc);
}

int brz_weighted_index(const brz_operation *op, brz_role role) {
    const int index = brz_operation_find(op, roles[role].slot);
    return index != BRZ_NO_OPERAND ? index : brz_operation_find(op, BRZ_DIFF(roles[role].slot));
}

brz_role brz_weighted_result(const brz_operation *op) {
    const brz_slot slot = op->operands[0].slot;
    return slot == BRZ_DST             ? BRZ_ROLE_DST
           : slot == BRZ_DIFF(BRZ_SRC) ? BRZ_ROLE_SRC
                                       : BRZ_ROLE_WEIGHTS;
}

brz_status brz_weighted_expect(const brz_operand *operand, int dim, int64_t expected,
                               const char *why, const brz_operand *model) {
    if (operand->tensor.dims[dim] == expected) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "dim %d of %s is %" PRId64 ", but must be %" PRId64 ", %s %s", dim,
                    operand->name, operand->tensor.dims[dim], expected, why, model->name);
}

brz_status brz_weighted_check(const brz_operation *op) {
    const brz_operand *src = brz_weighted_operand(op, BRZ_ROLE_SRC);
    const brz_operand *dst = brz_weighted_operand(op, BRZ_ROLE_DST);
    BRZ_TRY(brz_weighted_expect(dst, BRZ_BATCH, src->tensor.dims[BRZ_BATCH], "as in", src));
    if (brz_weighted_index(op, BRZ_ROLE_BIAS) != BRZ_NO_OPERAND) {
        const brz_operand *bias = brz_weighted_operand(op, BRZ_ROLE_BIAS);
        if (bias->tensor.rank != 1)
            return brz_fail(BRZ_INVALID, "%s has %u dims, but must have 1: the channels of %s",
                            bias->name, bias->tensor.rank, dst->name);
        BRZ_TRY(
            brz_weighted_expect(bias, 0, dst->tensor.dims[BRZ_CHANNEL], "the channels of", dst));
    }
    for (const brz_operand *factor = op->operands + 1; factor <= op->operands + 2; factor++) {
        const brz_dtype dtype = factor->tensor.dtype;
        const bool is_backward = brz_weighted_result(op) != BRZ_ROLE_DST;
        if (dtype == BRZ_S32 || dtype == BRZ_E8M0 || (is_backward && brz_dtype_is_integer(dtype)))
            return brz_fail(BRZ_UNSUPPORTED, "%s is %s, which %s%s does not multiply", factor->name,
                            brz_dtype_name(dtype), is_backward ? "a backward " : "",
                            op->kind->name);
    }
    return BRZ_OK;
}

void brz_weighted_lower_chain(const brz_operation *op, brz_chain *chain) {
    brz_lower_dst(op, chain);
    const int bias = brz_operation_find(op, BRZ_BIAS);
    if (bias != BRZ_NO_OPERAND) {
        const brz_view view = brz_lower_view_on(op, bias, (int[]){BRZ_CHANNEL});
        brz_chain_append(chain, BRZ_ADD, 0, 0, &view, NULL);
    }
    brz_lower_post_ops(op, chain);
}

brz_status brz_weighted_plan_bias_gradient(const brz_operation *op, brz_plan *plan) {
    const int bias = brz_operation_find(op, BRZ_DIFF(BRZ_BIAS));
    if (bias == BRZ_NO_OPERAND) return BRZ_OK;
    const int dst = brz_weighted_index(op, BRZ_ROLE_DST);
    const brz_view terms = brz_lower_view_on(op, dst, NULL);
    const brz_view sums = brz_lower_view_on(op, bias, (int[]){BRZ_CHANNEL});
    brz_space space = brz_lower_space(op, dst);
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &space, &terms);
    for (int axis = 0; axis < space.rank; axis++)
        if (axis != BRZ_CHANNEL) space.dims[axis] = 1;
    brz_chain_init(&sum.chain, &space, &sums);
    return brz_plan_reduce(plan, &sum);
}

void brz_weighted_print(const brz_operation *op, brz_text *text) {
    static const char *const directions[] = {"BWD_D", "BWD_W", "FWD_D"};
    static const char *const math_names[] = {"strict", "tf32", "f16", "bf16", "any"};
    brz_tensor tensors[3];
    for (int role = 0; role < BRZ_COUNT(tensors); role++)
        tensors[role] = brz_weighted_operand(op, (brz_role)role)->tensor;
    brz_text_printf(text, " --dir=%s --dt=%s:%s:%s", directions[brz_weighted_result(op)],
                    brz_dtype_name(tensors[0].dtype), brz_dtype_name(tensors[1].dtype),
                    brz_dtype_name(tensors[2].dtype));
    brz_print_tag(text, " --stag=", &tensors[0]);
    brz_print_tag(text, " --wtag=", &tensors[1]);
    brz_print_tag(text, " --dtag=", &tensors[2]);
    brz_print_strides(text, " --strides=", 3, tensors);
    if (brz_weighted_index(op, BRZ_ROLE_BIAS) != BRZ_NO_OPERAND) {
        const brz_tensor *bias = &brz_weighted_operand(op, BRZ_ROLE_BIAS)->tensor;
        brz_text_printf(text, " --bia-dt=%s", brz_dtype_name(bias->dtype));
        if (bias->block_count) brz_print_tag(text, " --bia-tag=", bias);
        brz_print_strides(text, " --bia-strides=", 1, bias);
    }
    if (op->math) brz_text_printf(text, " --attr-fpmath=%s", math_names[op->math]);
    brz_print_post_ops(text, op);
    brz_text_printf(text, " mb%" PRId64 "ic%" PRId64 "oc%" PRId64, tensors[0].dims[BRZ_BATCH],
                    tensors[0].dims[BRZ_CHANNEL], tensors[2].dims[BRZ_CHANNEL]);
}
