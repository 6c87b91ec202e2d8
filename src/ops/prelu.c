// PReLU and its diff_src are maps. diff_weights is a reduction of min(src, 0) diff_dst.
#include <math.h>

#include "ops/elementwise.h"
#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"
#include "plan/reduce.h"

#define FIRST_DESC_SIZE 72
enum { OUTPUT, SRC, WEIGHTS, DIFF_DST, DIFF_WEIGHTS };

static bool is_backward(const brz_operation *op) { return op->operands[OUTPUT].slot != BRZ_DST; }
static bool has_diff_weights(const brz_operation *op) {
    return brz_operation_find(op, BRZ_DIFF(BRZ_WEIGHTS)) != BRZ_NO_OPERAND;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_prelu_desc desc;
    BRZ_TRY(brz_import("the PReLU descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_elementwise_check_direction(desc.diff_dst, desc.diff_src, desc.post_ops));
    if (desc.diff_dst && desc.dst)
        return brz_fail(BRZ_INVALID, "dst is given, but PReLU's backward pass reads only src");
    if (!desc.diff_dst && desc.diff_weights)
        return brz_fail(BRZ_INVALID, "diff_weights is given, but a backward pass needs diff_dst");

    BRZ_TRY(desc.diff_dst
                ? brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", desc.diff_src, BRZ_WRITTEN)
                : brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_WEIGHTS, "weights", desc.weights, BRZ_BROADCASTS));
    if (!desc.diff_dst) return brz_operation_add_post_ops(op, desc.post_ops);
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", desc.diff_dst, BRZ_READ));
    if (!desc.diff_weights) return BRZ_OK;
    return brz_operation_add(op, BRZ_DIFF(BRZ_WEIGHTS), "diff_weights", desc.diff_weights,
                             BRZ_WRITTEN);
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_elementwise_check_dims(op, OUTPUT, SRC));
    if (is_backward(op)) BRZ_TRY(brz_elementwise_check_dims(op, DIFF_DST, SRC));
    return has_diff_weights(op) ? brz_elementwise_check_dims(op, DIFF_WEIGHTS, WEIGHTS) : BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_operand *all = op->operands;
    if (is_backward(op)) brz_layout_like(&all[DIFF_DST].tensor, &all[SRC].tensor);
    brz_layout_like(&all[OUTPUT].tensor, &all[is_backward(op) ? DIFF_DST : SRC].tensor);
    brz_layout_like(&all[WEIGHTS].tensor, &all[OUTPUT].tensor);
    if (has_diff_weights(op)) brz_layout_like(&all[DIFF_WEIGHTS].tensor, &all[WEIGHTS].tensor);
}

static brz_status lower_diff_weights(const brz_operation *op, brz_plan *plan) {
    if (brz_tensor_is_empty(&op->operands[DIFF_WEIGHTS].tensor)) return BRZ_OK;
    const brz_space whole = brz_lower_space(op, SRC), own = brz_lower_space(op, DIFF_WEIGHTS);
    const int missing = whole.rank - own.rank;
    brz_space kept = whole;
    int axes[BRZ_MAX_RANK] = {0};
    for (int axis = 0; axis < whole.rank; axis++)
        kept.dims[axis] = axis < missing ? 1 : own.dims[axis - missing];
    for (int dim = 0; dim < own.rank; dim++)
        axes[dim] = own.dims[dim] == 1 ? BRZ_NO_AXIS : missing + dim;

    const brz_view src = brz_lower_view(op, SRC), diff_dst = brz_lower_view(op, DIFF_DST);
    const brz_view diff_weights = brz_lower_view_on(op, DIFF_WEIGHTS, axes);
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &whole, &src);
    brz_chain_append(&sum.term, BRZ_CLIP, -INFINITY, 0, NULL, NULL);
    brz_chain_append(&sum.term, BRZ_MUL, 0, 0, &diff_dst, NULL);
    brz_chain_init(&sum.chain, &kept, &diff_weights);
    return brz_plan_reduce(plan, &sum);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    // First, because diff_src may overwrite diff_dst.
    if (has_diff_weights(op)) BRZ_TRY(lower_diff_weights(op, plan));
    if (brz_tensor_is_empty(&op->operands[OUTPUT].tensor)) return BRZ_OK;

    brz_map map = {.has_src = true, .src = brz_lower_view(op, SRC)};
    const brz_view weights = brz_lower_view(op, WEIGHTS);
    brz_lower_dst(op, &map.chain);
    if (is_backward(op)) {
        const brz_view diff_dst = brz_lower_view(op, DIFF_DST);
        brz_chain_append(&map.chain, (brz_algorithm)BRZ_D_PRELU, 0, 0, &weights, NULL);
        brz_chain_append(&map.chain, BRZ_MUL, 0, 0, &diff_dst, NULL);
    } else {
        brz_chain_append(&map.chain, BRZ_PRELU, 0, 0, &weights, NULL);
        brz_lower_post_ops(op, &map.chain);
    }
    return brz_plan_map(plan, &map);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_tensor inputs[] = {brz_print_tensor(op, SRC), brz_print_tensor(op, WEIGHTS)};
    if (is_backward(op))
        brz_text_put(text, has_diff_weights(op) ? " --dir=BWD_DW" : " --dir=BWD_D");
    brz_text_printf(text, " --sdt=%s:%s", brz_dtype_name(inputs[0].dtype),
                    brz_dtype_name(inputs[1].dtype));
    brz_print_tag(text, " --stag=", &inputs[0]);
    if (inputs[1].layout == BRZ_HOST_SCALAR)
        brz_text_put(text, ":host_scalar");
    else
        brz_print_tag(text, ":", &inputs[1]);
    brz_print_strides(text, " --strides=", 2, inputs);
    brz_elementwise_print_tensor(op, is_backward(op) ? DIFF_DST : OUTPUT, "dst", text);
    if (is_backward(op)) brz_elementwise_print_tensor(op, OUTPUT, "diff-src", text);
    if (has_diff_weights(op)) brz_elementwise_print_tensor(op, DIFF_WEIGHTS, "diff-weights", text);
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&inputs[0]), BRZ_DIMS_OF(&inputs[1]));
}

const brz_operation_kind brz_prelu_kind = {"prelu", describe, check, choose_layouts, lower, print};

brz_status brz_prelu_create(brz_device *device, const brz_prelu_desc *desc,
                            brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_PRELU, primitive);
}
