// Gated MLP, as three contractions. The first leaves src up in scratch. The second's chain applies
// the activation to src gate, multiplies by that, and stores over it. The third reads the result.
#include "ops/matmul.h"

#define FIRST_DESC_SIZE 72
enum { DST, SRC, GATE, UP, DOWN };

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
    BRZ_TRY(brz_operation_add(op, BRZ_DOWN_WEIGHTS, "down", desc.down, BRZ_MULTIPLIED));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static const char *shape_mismatch(const brz_tensor *src, const brz_tensor *gate,
                                  const brz_tensor *up, const brz_tensor *down,
                                  const brz_tensor *dst) {
    if (gate->rank != 2 || up->rank != 2 || down->rank != 2) return "the weights need a rank of 2";
    if (src->rank < 2 || src->rank != dst->rank) return "src and dst need one rank, of 2 or more";
    if (gate->dims[0] != brz_dim_from_last(src, 0) || up->dims[0] != gate->dims[0])
        return "K differs in src, gate and up";
    if (gate->dims[1] != down->dims[0] || up->dims[1] != down->dims[0])
        return "H differs in gate, up and down";
    if (down->dims[1] != brz_dim_from_last(dst, 0)) return "N differs in down and dst";
    for (uint32_t d = 0; d + 1 < src->rank; d++)
        if (src->dims[d] != dst->dims[d]) return "the leading dims differ in src and dst";
    return NULL;
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *dst = &op->operands[DST].tensor;
    const brz_tensor *gate = &op->operands[GATE].tensor, *up = &op->operands[UP].tensor;
    const brz_tensor *down = &op->operands[DOWN].tensor;
    const char *mismatch = shape_mismatch(src, gate, up, down, dst);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, gate %s, up %s, down %s and dst %s: %s",
                        BRZ_DIMS_OF(src), BRZ_DIMS_OF(gate), BRZ_DIMS_OF(up), BRZ_DIMS_OF(down),
                        BRZ_DIMS_OF(dst), mismatch);
    return brz_matmul_check_types(op, SRC, 4);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    if (op->operands[SRC].tensor.layout == BRZ_ANY)
        brz_tensor_pack(&op->operands[SRC].tensor, NULL);
    for (int i = GATE; i <= DOWN; i++)
        if (op->operands[i].tensor.layout == BRZ_ANY)
            brz_contraction_weights_layout(hw, &op->operands[i].tensor);
}

static brz_status project(const brz_operation *op, int weights, const brz_space *space,
                          const brz_view *hidden, brz_plan *plan) {
    brz_contraction problem = {.math = op->math};
    brz_chain_init(&problem.chain, space, hidden);
    brz_lower_as_a(op, SRC, &problem);
    brz_lower_as_b(op, weights, &problem);
    if (weights == GATE) {
        brz_chain_append(&problem.chain, op->algorithm, op->alpha, 0, NULL, NULL);
        brz_chain_append(&problem.chain, BRZ_MUL, 0, 0, hidden, NULL);
    }
    return brz_plan_contraction(plan, &problem);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const brz_dtype src = op->operands[SRC].tensor.dtype;
    const brz_dtype dtype = brz_is_wide_float(src) ? src : BRZ_F32;
    brz_space space = brz_lower_space(op, DST);
    const int last = space.rank - 1;
    space.dims[last] = op->operands[DOWN].tensor.dims[0];
    const int64_t bytes = brz_space_count(&space) * brz_dtype_bytes(dtype);
    const brz_view hidden = brz_view_dense(brz_plan_scratch(plan, bytes), dtype, &space);
    if (bytes) {
        BRZ_TRY(project(op, UP, &space, &hidden, plan));
        BRZ_TRY(project(op, GATE, &space, &hidden, plan));
    }
    brz_contraction problem = {.a = hidden, .math = op->math};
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
    brz_text_printf(text, " %s:%s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]),
                    BRZ_DIMS_OF(&op->operands[DOWN].tensor));
}

const brz_operation_kind brz_gated_mlp_kind = {"gated_mlp",    describe, check,
                                               choose_layouts, lower,    print};

brz_status brz_gated_mlp_create(brz_device *device, const brz_gated_mlp_desc *desc,
                                brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_GATED_MLP, primitive);
}
