// dst = post_ops(src weights + bias), as a contraction.
#include "ops/matmul.h"

#include "ops/f64.h"
#include "ops/narrowing.h"

#define FIRST_DESC_SIZE 64
enum { DST, SRC, WEIGHTS };

brz_status brz_matmul_import_math(brz_operation *op, uint32_t math) {
    if (math > BRZ_MATH_ANY)
        return brz_fail(BRZ_INVALID, "math is %u, which is not a brz_math", math);
    op->math = math;
    return BRZ_OK;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_matmul_desc desc;
    BRZ_TRY(brz_import("the matmul descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_matmul_import_math(op, desc.math));
    op->takes_dynamic = true;
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN | BRZ_NIBBLES));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_MULTIPLIED));
    BRZ_TRY(brz_operation_add(op, BRZ_WEIGHTS, "weights", desc.weights, BRZ_MULTIPLIED));
    if (desc.bias) BRZ_TRY(brz_operation_add(op, BRZ_BIAS, "bias", desc.bias, BRZ_BROADCASTS));
    BRZ_TRY(brz_operation_add_post_ops(op, desc.post_ops));
    if (brz_f64_operand(op))
        op->operands[SRC].keeps_nibbles = op->operands[WEIGHTS].keeps_nibbles = false;
    return brz_narrowing_import(op, desc.dst_scaling, desc.rounding_seed);
}

static const char *shape_mismatch(const brz_tensor *src, const brz_tensor *weights,
                                  const brz_tensor *dst) {
    if (src->rank < 2 || weights->rank < 2 || dst->rank < 2)
        return "each needs a rank of 2 or more";
    if (src->rank > dst->rank || weights->rank > dst->rank) return "dst's rank must be the highest";
    if (brz_dim_from_last(src, 0) != brz_dim_from_last(weights, 1))
        return "K differs in src and weights";
    if (brz_dim_from_last(src, 1) != brz_dim_from_last(dst, 1)) return "M differs in src and dst";
    if (brz_dim_from_last(weights, 0) != brz_dim_from_last(dst, 0))
        return "N differs in weights and dst";
    for (uint32_t i = 2; i < dst->rank; i++) {
        const int64_t a = brz_dim_from_last(src, i), b = brz_dim_from_last(weights, i);
        const int64_t size = brz_dim_from_last(dst, i);
        if ((a != size && a != 1) || (b != size && b != 1) || (a != size && b != size))
            return "the inputs' batch dims must broadcast to dst's";
    }
    return NULL;
}

brz_status brz_matmul_check_types(const brz_operation *op, int first, int count) {
    for (const brz_operand *o = op->operands + first; o < op->operands + first + count; o++)
        if (o->tensor.dtype == BRZ_S32 || o->tensor.dtype == BRZ_E8M0)
            return brz_fail(BRZ_UNSUPPORTED, "%s is %s, which %s does not multiply", o->name,
                            brz_dtype_name(o->tensor.dtype), op->kind->name);
    return BRZ_OK;
}

brz_status brz_matmul_check_indices(const brz_operation *op, int operand) {
    const brz_tensor *tensor = &op->operands[operand].tensor;
    if (tensor->dtype == BRZ_S32 && tensor->rank == 1 && !tensor->block_count) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s of %s, but must have one dim of s32, without blocks",
                    op->operands[operand].name, BRZ_DIMS_OF(tensor), brz_dtype_name(tensor->dtype));
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *weights = &op->operands[WEIGHTS].tensor;
    const brz_tensor *dst = &op->operands[DST].tensor;
    const char *mismatch = shape_mismatch(src, weights, dst);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, weights %s and dst %s: %s", BRZ_DIMS_OF(src),
                        BRZ_DIMS_OF(weights), BRZ_DIMS_OF(dst), mismatch);
    BRZ_TRY(brz_matmul_check_types(op, SRC, 2));
    return brz_narrowing_check(op);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_tensor *src = &op->operands[SRC].tensor, *weights = &op->operands[WEIGHTS].tensor;
    if (src->layout == BRZ_ANY) brz_tensor_pack(src, NULL);
    if (weights->layout == BRZ_ANY) brz_contraction_weights_layout(hw, weights);
}

// The input's K lies where the result has `k_axis`.
static void lower_input(const brz_operation *op, int operand, const brz_space *space, int k_axis,
                        brz_view *view, brz_factors *factors) {
    const brz_tensor *tensor = &op->operands[operand].tensor;
    int axes[BRZ_MAX_RANK] = {0};
    for (int dim = 0; dim < (int)tensor->rank; dim++) {
        const int axis = space->rank - (int)tensor->rank + dim;
        const bool broadcasts = tensor->dims[dim] != space->dims[axis];
        axes[dim] = axis == k_axis ? BRZ_AXIS_K : broadcasts ? BRZ_NO_AXIS : axis;
    }
    *view = brz_lower_view_on(op, operand, axes);
    *factors = brz_lower_factors(op, operand, axes);
}

void brz_lower_as_a(const brz_operation *op, int operand, brz_contraction *p) {
    p->k = brz_dim_from_last(&op->operands[operand].tensor, 0);
    lower_input(op, operand, &p->chain.space, brz_axis_n(p), &p->a, &p->a_factors);
}

void brz_lower_as_b(const brz_operation *op, int operand, brz_contraction *p) {
    p->k = brz_dim_from_last(&op->operands[operand].tensor, 1);
    lower_input(op, operand, &p->chain.space, brz_axis_m(p), &p->b, &p->b_factors);
}

void brz_lower_bias_and_post_ops(const brz_operation *op, brz_chain *chain) {
    const int bias = brz_operation_find(op, BRZ_BIAS);
    if (bias != BRZ_NO_OPERAND) {
        const brz_view view = brz_lower_view(op, bias);
        brz_chain_append(chain, BRZ_ADD, 0, 0, &view, NULL);
    }
    brz_lower_post_ops(op, chain);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    brz_contraction problem = {.math = op->math};
    brz_allow_short_sums(&problem, op->operands[DST].tensor.dtype);
    brz_lower_dst(op, &problem.chain);
    brz_lower_as_a(op, SRC, &problem);
    brz_lower_as_b(op, WEIGHTS, &problem);
    brz_lower_bias_and_post_ops(op, &problem.chain);
    if (!brz_narrows_apart(op)) return brz_plan_contraction(plan, &problem);

    const brz_view values = problem.chain.views[0] = brz_narrowing_input(op, plan);
    BRZ_TRY(brz_plan_contraction(plan, &problem));
    return brz_narrowing_lower(op, &values, plan);
}

static void print_bias(const brz_operation *op, brz_text *text) {
    const int index = brz_operation_find(op, BRZ_BIAS);
    if (index == BRZ_NO_OPERAND) return;
    const brz_tensor bias = brz_print_tensor(op, index);
    brz_text_printf(text, " --bia-dt=%s", brz_dtype_name(bias.dtype));
    brz_print_mask(text, " --bia_mask=", &bias);
    brz_print_tag(text, " --bia-tag=", &bias);
    brz_print_strides(text, " --bia-strides=", 1, &bias);
}

void brz_matmul_print_options(const brz_operation *op, const brz_tensor tensors[3],
                              brz_text *text) {
    static const char *const math_names[] = {"strict", "tf32", "f16", "bf16", "any"};
    brz_text_printf(text, " --dt=%s:%s:%s", brz_dtype_name(tensors[0].dtype),
                    brz_dtype_name(tensors[1].dtype), brz_dtype_name(tensors[2].dtype));
    brz_print_tag(text, " --stag=", &tensors[0]);
    brz_print_tag(text, " --wtag=", &tensors[1]);
    brz_print_tag(text, " --dtag=", &tensors[2]);
    brz_print_strides(text, " --strides=", 3, tensors);
    print_bias(op, text);
    if (op->math) brz_text_printf(text, " --attr-fpmath=%s", math_names[op->math]);
    brz_print_post_ops(text, op);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    const brz_tensor tensors[] = {brz_print_tensor(op, SRC), brz_print_tensor(op, WEIGHTS),
                                  brz_print_tensor(op, DST)};
    const unsigned src_mask = brz_dynamic_mask(declared, SRC);
    const unsigned weights_mask = brz_dynamic_mask(declared, WEIGHTS);
    brz_matmul_print_options(op, tensors, text);
    if (src_mask || weights_mask)
        brz_text_printf(text, " --runtime_dims_masks=%u:%u", src_mask, weights_mask);
    if (brz_operation_find(op, BRZ_ROUNDING_SEED) != BRZ_NO_OPERAND)
        brz_text_put(text, " --attr-rounding-mode=dst:stochastic");
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]));
}

const brz_operation_kind brz_matmul_kind = {"matmul",       describe, check,
                                            choose_layouts, lower,    print};

brz_status brz_matmul_create(brz_device *device, const brz_matmul_desc *desc,
                             brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_MATMUL, primitive);
}
