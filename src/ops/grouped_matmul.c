// Grouped matmul: a contraction whose batch is the groups, and whose ends cut M or K.
#include <stdlib.h>

#include "ops/matmul.h"
#include "ops/variant.h"

#define FIRST_DESC_SIZE 72
enum { DST, SRC, WEIGHTS, ENDS };

static bool is_over_k(const brz_operation *op) { return op->operands[WEIGHTS].tensor.rank == 2; }

// Whether an operand is the bias or a post-op's, with the groups as its first dim.
static bool is_per_group(const brz_operation *op, const brz_operand *operand) {
    const bool is_post_op = (operand->slot & ~(brz_slot)0xff00) == BRZ_POST_OP(0);
    return !is_over_k(op) && (operand->slot == BRZ_BIAS ||
                              (is_post_op && !operand->written && operand->tensor.rank == 3 &&
                               operand->tensor.layout != BRZ_HOST_SCALAR));
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_grouped_matmul_desc desc;
    BRZ_TRY(brz_import("the grouped matmul descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_matmul_import_math(op, desc.math));
    op->takes_dynamic = true;
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_MULTIPLIED));
    BRZ_TRY(brz_operation_add(op, BRZ_WEIGHTS, "weights", desc.weights, BRZ_MULTIPLIED));
    BRZ_TRY(brz_operation_add(op, BRZ_GROUP_ENDS, "ends", desc.ends, BRZ_READ));
    if (desc.bias) BRZ_TRY(brz_operation_add(op, BRZ_BIAS, "bias", desc.bias, BRZ_READ));
    BRZ_TRY(brz_operation_add_post_ops(op, desc.post_ops));
    for (brz_operand *o = op->operands; o < op->operands + op->operand_count; o++)
        if (is_per_group(op, o)) o->broadcasts = false;
    if (!is_over_k(op)) return BRZ_OK;

    if (desc.bias)
        return brz_fail(BRZ_INVALID, "weights have rank 2, so groups are over K, and take no bias");
    op->operands[SRC].may_be_quantised = op->operands[WEIGHTS].may_be_quantised = false;
    return BRZ_OK;
}

static const char *shape_mismatch(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *weights = &op->operands[WEIGHTS].tensor;
    const brz_tensor *dst = &op->operands[DST].tensor, *each = is_over_k(op) ? dst : weights;
    if (src->rank != 2 || each->rank != 3 || weights->rank + dst->rank != 5)
        return "their ranks must be 2, 3 and 2 for groups over M, or 2, 2 and 3 over K";
    if (each->dims[0] != op->operands[ENDS].tensor.dims[0])
        return "ends must have one for each group";
    if (src->dims[1] != brz_dim_from_last(weights, 1)) return "K differs in src and weights";
    if (src->dims[0] != brz_dim_from_last(dst, 1)) return "M differs in src and dst";
    if (brz_dim_from_last(weights, 0) != brz_dim_from_last(dst, 0))
        return "N differs in weights and dst";
    return NULL;
}

static brz_status check_per_group(const brz_operand *operand, const brz_tensor *weights) {
    const brz_tensor *tensor = &operand->tensor;
    const bool is_bias = operand->slot == BRZ_BIAS;
    const int64_t columns = brz_dim_from_last(tensor, 0);
    if (tensor->dims[0] == weights->dims[0] && (columns == weights->dims[2] || columns == 1) &&
        (is_bias ? tensor->rank == 2 : tensor->dims[1] == 1))
        return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s, but beside weights of %s it must be %s", operand->name,
                    BRZ_DIMS_OF(tensor), BRZ_DIMS_OF(weights),
                    is_bias ? "[G, N] or [G, 1]" : "[G, 1, N] or [G, 1, 1], or broadcast to dst");
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *weights = &op->operands[WEIGHTS].tensor;
    BRZ_TRY(brz_matmul_check_indices(op, ENDS));
    const char *mismatch = shape_mismatch(op);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, weights %s, dst %s and ends %s: %s",
                        BRZ_DIMS_OF(&op->operands[SRC].tensor), BRZ_DIMS_OF(weights),
                        BRZ_DIMS_OF(&op->operands[DST].tensor),
                        BRZ_DIMS_OF(&op->operands[ENDS].tensor), mismatch);
    for (const brz_operand *o = op->operands; o < op->operands + op->operand_count; o++)
        if (is_per_group(op, o)) BRZ_TRY(check_per_group(o, weights));
    const int64_t rows = op->operands[DST].tensor.dims[0];
    if (!is_over_k(op))
        BRZ_TRY(brz_tensor_check_size(
            "dst for every group", BRZ_TENSOR(BRZ_F32, weights->dims[0], rows, weights->dims[2])));
    return brz_matmul_check_types(op, SRC, 2);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_tensor *weights = &op->operands[WEIGHTS].tensor;
    if (weights->layout == BRZ_ANY && !is_over_k(op)) brz_contraction_weights_layout(hw, weights);
    for (int i = DST; i <= WEIGHTS; i++)
        if (op->operands[i].tensor.layout == BRZ_ANY)
            brz_tensor_pack(&op->operands[i].tensor, NULL);
}

// Over M, gives dst the groups as a first dim that takes no room, and the bias a dim for M. The
// operation is then a batched matmul.
static void add_group_dim(brz_operation *op) {
    for (brz_operand *o = op->operands; o < op->operands + op->operand_count; o++) {
        if (!is_per_group(op, o)) continue;
        o->broadcasts = true;
        if (o->slot != BRZ_BIAS) continue;
        brz_tensor *bias = &o->tensor;
        brz_tensor_extend(bias, 3);
        bias->dims[0] = bias->dims[1], bias->strides[0] = bias->strides[1];
        bias->dims[1] = 1, bias->strides[1] = 0;
        for (uint32_t b = 0; b < bias->block_count; b++)
            if (bias->blocks[b].dim == 1) bias->blocks[b].dim = 0;
        o->fixed_ones = 2;
    }
    brz_tensor_extend(&op->operands[DST].tensor, 3);
    op->operands[DST].tensor.dims[0] = op->operands[ENDS].tensor.dims[0];
}

static brz_status lower(const brz_operation *given, brz_plan *plan) {
    if (brz_tensor_is_empty(&given->operands[ENDS].tensor)) return BRZ_OK;
    brz_operation *op = brz_operation_clone(given);
    if (!op) return brz_out_of_memory();
    if (!is_over_k(op)) add_group_dim(op);
    brz_contraction problem = {
        .math = op->math, .ends = brz_lower_view_on(op, ENDS, NULL), .ends_cut_k = is_over_k(op)};
    brz_allow_short_sums(&problem, op->operands[DST].tensor.dtype);
    brz_lower_dst(op, &problem.chain);
    brz_lower_as_a(op, SRC, &problem);
    brz_lower_as_b(op, WEIGHTS, &problem);
    brz_lower_bias_and_post_ops(op, &problem.chain);
    free(op);
    return brz_plan_contraction(plan, &problem);
}

// The sizes belong to a run. Without them the text form means even groups.
static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    const brz_tensor tensors[] = {op->operands[SRC].tensor, op->operands[WEIGHTS].tensor,
                                  op->operands[DST].tensor};
    brz_text_printf(text, " --grouped=%d:%" PRId64, is_over_k(op),
                    op->operands[ENDS].tensor.dims[0]);
    // Of an operand with values for each group, it takes those of one.
    brz_operation *copy = brz_operation_clone(op);
    for (int i = 0; copy && i < op->operand_count; i++) {
        brz_tensor *tensor = &copy->operands[i].tensor;
        if (tensor->rank == 3 && is_per_group(op, &op->operands[i]))
            *tensor = *BRZ_TENSOR_WITH(tensor->dtype, BRZ_DIMS(tensor->dims[2]), BRZ_STRIDES(1));
    }
    brz_matmul_print_options(copy ? copy : op, tensors, text);
    free(copy);
    if (!is_over_k(op) && declared->operands[SRC].tensor.dims[0] == BRZ_DYNAMIC)
        brz_text_put(text, " --runtime_dims_masks=1:0");
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]));
}

const brz_operation_kind brz_grouped_matmul_kind = {"matmul",       describe, check,
                                                    choose_layouts, lower,    print};

brz_status brz_grouped_matmul_create(brz_device *device, const brz_grouped_matmul_desc *desc,
                                     brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_GROUPED_MATMUL, primitive);
}
