// Gated MLP, as two contractions. The first has gate and up as twins, and its chain is the
// activation and the multiplication. The second reads the result from scratch.
#include "ops/matmul.h"

#define FIRST_DESC_SIZE 72
enum { DST, SRC, GATE, UP, DOWN };

static bool has_down(const brz_operation *op) {
    return brz_operation_find(op, BRZ_DOWN_WEIGHTS) != BRZ_NO_OPERAND;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_gated_mlp_desc desc;
    BRZ_TRY(brz_import("the gated MLP descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_matmul_import_math(op, desc.math));
    if (desc.activation != BRZ_SWISH && desc.activation != BRZ_GELU_ERF &&
        desc.activation != BRZ_GELU_TANH && desc.activation != BRZ_RELU)
        return brz_fail(BRZ_INVALID,
                        "activation is %u, not BRZ_SWISH, BRZ_GELU_ERF, BRZ_GELU_TANH or BRZ_RELU",
                        desc.activation);
    op->algorithm = desc.activation;
    op->alpha = desc.activation == BRZ_SWISH ? 1 : 0;
    op->takes_dynamic = true;
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_MULTIPLIED));
    BRZ_TRY(brz_operation_add(op, BRZ_GATE_WEIGHTS, "gate", desc.gate, BRZ_MULTIPLIED));
    BRZ_TRY(brz_operation_add(op, BRZ_UP_WEIGHTS, "up", desc.up, BRZ_MULTIPLIED));
    if (desc.down)
        BRZ_TRY(brz_operation_add(op, BRZ_DOWN_WEIGHTS, "down", desc.down, BRZ_MULTIPLIED));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static const char *shape_mismatch(const brz_tensor *src, const brz_tensor *gate,
                                  const brz_tensor *up, const brz_tensor *down,
                                  const brz_tensor *dst) {
    if (gate->rank != 2 || up->rank != 2 || (down && down->rank != 2))
        return "the weights need a rank of 2";
    if (src->rank < 2 || src->rank != dst->rank) return "src and dst need one rank, of 2 or more";
    if (gate->dims[0] != brz_dim_from_last(src, 0) || up->dims[0] != gate->dims[0])
        return "K differs in src, gate and up";
    const int64_t width = down ? down->dims[0] : brz_dim_from_last(dst, 0);
    if (gate->dims[1] != width || up->dims[1] != width)
        return down ? "H differs in gate, up and down" : "H differs in gate, up and dst";
    if (down && down->dims[1] != brz_dim_from_last(dst, 0)) return "N differs in down and dst";
    for (uint32_t d = 0; d + 1 < src->rank; d++)
        if (src->dims[d] != dst->dims[d]) return "the leading dims differ in src and dst";
    return NULL;
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *dst = &op->operands[DST].tensor;
    const brz_tensor *gate = &op->operands[GATE].tensor, *up = &op->operands[UP].tensor;
    const brz_tensor *down = has_down(op) ? &op->operands[DOWN].tensor : NULL;
    const char *mismatch = shape_mismatch(src, gate, up, down, dst);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, gate %s, up %s, down %s and dst %s: %s",
                        BRZ_DIMS_OF(src), BRZ_DIMS_OF(gate), BRZ_DIMS_OF(up),
                        down ? BRZ_DIMS_OF(down) : "absent", BRZ_DIMS_OF(dst), mismatch);
    brz_tensor hidden = *dst;
    hidden.dims[hidden.rank - 1] = gate->dims[1];
    BRZ_TRY(brz_tensor_check_size("src gate", &hidden));
    return brz_matmul_check_types(op, SRC, 3 + has_down(op));
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    if (op->operands[SRC].tensor.layout == BRZ_ANY)
        brz_tensor_pack(&op->operands[SRC].tensor, NULL);
    for (int i = GATE; i <= (has_down(op) ? DOWN : UP); i++)
        if (op->operands[i].tensor.layout == BRZ_ANY)
            brz_contraction_weights_layout(hw, &op->operands[i].tensor);
}

static brz_dtype hidden_type(const brz_operation *op) {
    const brz_dtype src = op->operands[SRC].tensor.dtype;
    return brz_is_wide_float(src) ? src : BRZ_F32;
}

// Makes a contraction whose chain is begun the gated product.
static void lower_product(const brz_operation *op, brz_contraction *problem) {
    brz_lower_as_a(op, SRC, problem);
    brz_lower_as_b(op, UP, problem);
    problem->twin = problem->b;
    problem->twin_factors = problem->b_factors;
    brz_lower_as_b(op, GATE, problem);
    const brz_view up = brz_view_dense((brz_place){0}, hidden_type(op), &problem->chain.space);
    brz_chain_append(&problem->chain, op->algorithm, op->alpha, 0, NULL, NULL);
    brz_chain_append(&problem->chain, BRZ_MUL, 0, 0, &up, NULL);
}

static brz_status lower_without_down(const brz_operation *op, brz_plan *plan) {
    brz_contraction problem = {.math = op->math};
    brz_lower_dst(op, &problem.chain);
    lower_product(op, &problem);
    brz_lower_post_ops(op, &problem.chain);
    return brz_plan_contraction(plan, &problem);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    if (!has_down(op)) return lower_without_down(op, plan);
    const brz_dtype dtype = hidden_type(op);
    brz_space space = brz_lower_space(op, DST);
    const int last = space.rank - 1;
    space.dims[last] = op->operands[DOWN].tensor.dims[0];
    const int64_t bytes = brz_space_count(&space) * brz_dtype_bytes(dtype);
    const brz_view hidden = brz_view_dense(brz_plan_scratch(plan, bytes), dtype, &space);
    brz_contraction problem = {.math = op->math};
    if (bytes) {
        brz_chain_init(&problem.chain, &space, &hidden);
        lower_product(op, &problem);
        BRZ_TRY(brz_plan_contraction(plan, &problem));
    }
    problem = (brz_contraction){.a = hidden, .math = op->math};
    problem.a.strides[last] = 0;
    problem.a.strides[BRZ_AXIS_K] = 1;
    brz_lower_dst(op, &problem.chain);
    brz_lower_as_b(op, DOWN, &problem);
    brz_lower_post_ops(op, &problem.chain);
    return brz_plan_contraction(plan, &problem);
}

// The text form gives all the weights one type and layout, so the gate's stand for them.
static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    const brz_tensor tensors[] = {op->operands[SRC].tensor, op->operands[GATE].tensor,
                                  op->operands[DST].tensor};
    brz_text_printf(text, " --alg=%s", brz_algorithm_name(op->algorithm));
    brz_matmul_print_options(op, tensors, text);
    if (brz_dynamic_mask(declared, SRC))
        brz_text_printf(text, " --runtime_dims_mask=%u", brz_dynamic_mask(declared, SRC));
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]));
    if (has_down(op)) brz_text_printf(text, ":%s", BRZ_DIMS_OF(&op->operands[DOWN].tensor));
}

const brz_operation_kind brz_gated_mlp_kind = {"gated_mlp",    describe, check,
                                               choose_layouts, lower,    print};

brz_status brz_gated_mlp_create(brz_device *device, const brz_gated_mlp_desc *desc,
                                brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_GATED_MLP, primitive);
}
