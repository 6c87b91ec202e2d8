// dst = post_ops(src weights + bias), as a contraction.
#include "ops/lower.h"
#include "ops/print.h"
#include "ops/quantisation.h"

#define FIRST_DESC_SIZE 64
enum { DST, SRC, WEIGHTS };

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_matmul_desc desc;
    BRZ_TRY(brz_import("the matmul descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.math > BRZ_MATH_ANY)
        return brz_fail(BRZ_INVALID, "math is %u, which is not a brz_math", desc.math);
    op->math = desc.math;
    op->takes_dynamic = true;
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_QUANTISED | BRZ_NIBBLES));
    BRZ_TRY(
        brz_operation_add(op, BRZ_WEIGHTS, "weights", desc.weights, BRZ_QUANTISED | BRZ_NIBBLES));
    if (desc.bias) BRZ_TRY(brz_operation_add(op, BRZ_BIAS, "bias", desc.bias, BRZ_BROADCASTS));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static int64_t dim_from_last(const brz_tensor *tensor, uint32_t i) {
    return i < tensor->rank ? tensor->dims[tensor->rank - 1 - i] : 1;
}

static const char *shape_mismatch(const brz_tensor *src, const brz_tensor *weights,
                                  const brz_tensor *dst) {
    if (src->rank < 2 || weights->rank < 2 || dst->rank < 2)
        return "each needs a rank of 2 or more";
    if (src->rank > dst->rank || weights->rank > dst->rank) return "dst's rank must be the highest";
    if (dim_from_last(src, 0) != dim_from_last(weights, 1)) return "K differs in src and weights";
    if (dim_from_last(src, 1) != dim_from_last(dst, 1)) return "M differs in src and dst";
    if (dim_from_last(weights, 0) != dim_from_last(dst, 0)) return "N differs in weights and dst";
    for (uint32_t i = 2; i < dst->rank; i++) {
        const int64_t a = dim_from_last(src, i), b = dim_from_last(weights, i);
        const int64_t size = dim_from_last(dst, i);
        if ((a != size && a != 1) || (b != size && b != 1) || (a != size && b != size))
            return "the inputs' batch dims must broadcast to dst's";
    }
    return NULL;
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *weights = &op->operands[WEIGHTS].tensor;
    const brz_tensor *dst = &op->operands[DST].tensor;
    const char *mismatch = shape_mismatch(src, weights, dst);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, weights %s and dst %s: %s", BRZ_DIMS_OF(src),
                        BRZ_DIMS_OF(weights), BRZ_DIMS_OF(dst), mismatch);
    for (int i = SRC; i <= WEIGHTS; i++) {
        const brz_dtype dtype = op->operands[i].tensor.dtype;
        if (dtype == BRZ_S32 || dtype == BRZ_E8M0)
            return brz_fail(BRZ_UNSUPPORTED, "%s is %s, which matmul does not multiply",
                            op->operands[i].name, brz_dtype_name(dtype));
    }
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_tensor *src = &op->operands[SRC].tensor, *weights = &op->operands[WEIGHTS].tensor;
    if (src->layout == BRZ_ANY) brz_tensor_pack(src, NULL);
    if (weights->layout == BRZ_ANY) brz_contraction_weights_layout(hw, weights);
}

// An input's K lies where dst has `k_axis`.
static void lower_input(const brz_operation *op, int operand, int k_axis, brz_view *view,
                        brz_factors *factors) {
    const brz_tensor *tensor = &op->operands[operand].tensor, *dst = &op->operands[DST].tensor;
    int axes[BRZ_MAX_RANK] = {0};
    for (int dim = 0; dim < (int)tensor->rank; dim++) {
        const int axis = (int)(dst->rank - tensor->rank) + dim;
        const bool broadcasts = tensor->dims[dim] != dst->dims[axis];
        axes[dim] = axis == k_axis ? BRZ_AXIS_K : broadcasts ? BRZ_NO_AXIS : axis;
    }
    *view = brz_lower_view_on(op, operand, axes);
    *factors = brz_lower_factors(op, operand, axes);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    brz_contraction problem = {.k = dim_from_last(&op->operands[SRC].tensor, 0), .math = op->math};
    brz_lower_dst(op, &problem.chain);
    lower_input(op, SRC, brz_axis_n(&problem), &problem.a, &problem.a_factors);
    lower_input(op, WEIGHTS, brz_axis_m(&problem), &problem.b, &problem.b_factors);
    const int bias = brz_operation_find(op, BRZ_BIAS);
    if (bias != BRZ_NO_OPERAND) {
        const brz_view view = brz_lower_view(op, bias);
        brz_chain_append(&problem.chain, BRZ_ADD, 0, 0, &view, NULL);
    }
    brz_lower_post_ops(op, &problem.chain);
    return brz_plan_contraction(plan, &problem);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    static const char *const math_names[] = {"strict", "tf32", "f16", "bf16", "any"};
    const brz_tensor tensors[] = {brz_print_tensor(op, SRC), brz_print_tensor(op, WEIGHTS),
                                  brz_print_tensor(op, DST)};
    brz_text_printf(text, " --dt=%s:%s:%s", brz_dtype_name(tensors[0].dtype),
                    brz_dtype_name(tensors[1].dtype), brz_dtype_name(tensors[2].dtype));
    brz_print_tag(text, " --stag=", &tensors[0]);
    brz_print_tag(text, " --wtag=", &tensors[1]);
    brz_print_tag(text, " --dtag=", &tensors[2]);
    brz_print_strides(text, " --strides=", 3, tensors);

    const int bias_index = brz_operation_find(op, BRZ_BIAS);
    if (bias_index != BRZ_NO_OPERAND) {
        const brz_tensor bias = brz_print_tensor(op, bias_index);
        brz_text_printf(text, " --bia-dt=%s", brz_dtype_name(bias.dtype));
        brz_print_mask(text, " --bia_mask=", &bias);
        brz_print_tag(text, " --bia-tag=", &bias);
        brz_print_strides(text, " --bia-strides=", 1, &bias);
    }
    const unsigned src_mask = brz_dynamic_mask(declared, SRC);
    const unsigned weights_mask = brz_dynamic_mask(declared, WEIGHTS);
    if (src_mask || weights_mask)
        brz_text_printf(text, " --runtime_dims_masks=%u:%u", src_mask, weights_mask);
    if (op->math) brz_text_printf(text, " --attr-fpmath=%s", math_names[op->math]);
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]));
}

const brz_operation_kind brz_matmul_kind = {"matmul",       describe, check,
                                            choose_layouts, lower,    print};

brz_status brz_matmul_create(brz_device *device, const brz_matmul_desc *desc,
                             brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_MATMUL, primitive);
}
