// Eltwise as a map. Forward: post_ops(algorithm(src)). Backward: the derivative, times diff_dst.
#include "ops/elementwise.h"
#include "ops/lower.h"
#include "ops/print.h"
#include "ops/unary.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 56
enum { DIFF_SRC, DIFF_DST, DATA }; // the data is src or dst

// The step that turns the data into the derivative; 0 where there is none.
static const struct {
    uint32_t from_src, from_dst;
} derivatives[BRZ_ROUND + 1] = {
    [BRZ_RELU] = {BRZ_D_RELU, BRZ_D_RELU},
    [BRZ_ELU] = {BRZ_D_ELU, BRZ_D_ELU_DST},
    [BRZ_TANH] = {BRZ_D_TANH, BRZ_D_TANH_DST},
    [BRZ_LOGISTIC] = {BRZ_D_LOGISTIC, BRZ_D_LOGISTIC_DST},
    [BRZ_EXP] = {BRZ_EXP, BRZ_POW},
    [BRZ_SQRT] = {BRZ_D_SQRT, BRZ_D_LOG},
    [BRZ_CLIP] = {BRZ_D_CLIP, 0},
    [BRZ_CLIP_V2] = {BRZ_D_CLIP_V2, BRZ_D_CLIP_V2},
    [BRZ_ABS] = {BRZ_D_ABS, 0},
    [BRZ_SQUARE] = {BRZ_POW, 0},
    [BRZ_LINEAR] = {BRZ_D_LINEAR, 0},
    [BRZ_LOG] = {BRZ_D_LOG, 0},
    [BRZ_POW] = {BRZ_POW, 0},
    [BRZ_SOFT_RELU] = {BRZ_D_SOFT_RELU, 0},
    [BRZ_SWISH] = {BRZ_D_SWISH, 0},
    [BRZ_MISH] = {BRZ_D_MISH, 0},
    [BRZ_GELU_ERF] = {BRZ_D_GELU_ERF, 0},
    [BRZ_GELU_TANH] = {BRZ_D_GELU_TANH, 0},
    [BRZ_HARDSIGMOID] = {BRZ_D_HARDSIGMOID, 0},
    [BRZ_HARDSWISH] = {BRZ_D_HARDSWISH, 0},
};

static bool is_backward(const brz_operation *op) { return op->operands[0].slot != BRZ_DST; }
static bool uses_dst(const brz_operation *op) { return op->operands[DATA].slot == BRZ_DST; }

static brz_status check_derivative(const brz_eltwise_desc *desc) {
    const char *name = brz_algorithm_name(desc->algorithm);
    if (!desc->src == !desc->dst)
        return brz_fail(BRZ_INVALID, "a backward pass takes either src or dst, but has %s",
                        desc->src ? "both" : "neither");
    if (!derivatives[desc->algorithm].from_src)
        return brz_fail(BRZ_INVALID, "%s has no backward pass", name);
    if (desc->src) return BRZ_OK;
    if (!derivatives[desc->algorithm].from_dst)
        return brz_fail(BRZ_INVALID, "the derivative of %s needs src, not dst", name);
    if ((desc->algorithm == BRZ_RELU || desc->algorithm == BRZ_ELU) && desc->alpha < 0)
        return brz_fail(BRZ_INVALID, "alpha is %g; below 0, the derivative of %s needs src",
                        desc->alpha, name);
    return BRZ_OK;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_eltwise_desc desc;
    BRZ_TRY(brz_import("the eltwise descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (!brz_is_eltwise(desc.algorithm))
        return brz_fail(BRZ_INVALID, "algorithm is %u; eltwise takes BRZ_RELU to BRZ_ROUND",
                        desc.algorithm);
    op->algorithm = desc.algorithm;
    op->alpha = desc.alpha;
    op->beta = desc.beta;
    BRZ_TRY(brz_elementwise_check_direction(desc.diff_dst, desc.diff_src, desc.post_ops));
    if (!desc.diff_dst) return brz_unary_describe(op, desc.src, desc.dst, desc.post_ops);

    BRZ_TRY(check_derivative(&desc));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", desc.diff_src, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", desc.diff_dst, BRZ_READ));
    return desc.src ? brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_READ)
                    : brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_READ);
}

static brz_status check(const brz_operation *op) {
    if (!is_backward(op)) return brz_unary_check(op);
    BRZ_TRY(brz_elementwise_check_dims(op, DIFF_DST, DATA));
    return brz_elementwise_check_dims(op, DIFF_SRC, DATA);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    if (is_backward(op))
        brz_layout_like(&op->operands[DIFF_DST].tensor, &op->operands[DATA].tensor);
    brz_layout_like(&op->operands[0].tensor, &op->operands[1].tensor);
}

static void append_derivative(const brz_operation *op, brz_chain *chain) {
    uint32_t step =
        uses_dst(op) ? derivatives[op->algorithm].from_dst : derivatives[op->algorithm].from_src;
    float alpha = op->alpha, beta = op->beta;
    switch (op->algorithm) { // where the step is another function's, it has its own parameters
    case BRZ_EXP: alpha = 1, beta = 1; break;
    case BRZ_SQRT: alpha = 0.5f; break;
    case BRZ_SQUARE: alpha = 2, beta = 1; break;
    case BRZ_LOG: alpha = 1; break;
    case BRZ_POW:
        if (beta == 0 || beta == 1) step = BRZ_D_LINEAR;
        alpha *= beta, beta -= 1;
        break;
    default: break;
    }
    brz_chain_append(chain, step, alpha, beta, NULL, NULL);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    if (!is_backward(op)) return brz_unary_lower(op, plan);
    brz_map map = {.has_src = true, .src = brz_lower_view(op, DATA)};
    const brz_view diff_dst = brz_lower_view(op, DIFF_DST);
    brz_lower_dst(op, &map.chain);
    if (plan->in_f64 && op->algorithm == BRZ_POW)
        brz_chain_append(&map.chain, (brz_algorithm)BRZ_D_POW, op->alpha, op->beta, NULL, NULL);
    else
        append_derivative(op, &map.chain);
    brz_chain_append(&map.chain, BRZ_MUL, 0, 0, &diff_dst, NULL);
    return brz_plan_map(plan, &map);
}

static void print_backward_tensors(const brz_operation *op, brz_text *text) {
    const brz_tensor tensors[] = {brz_print_tensor(op, DATA), brz_print_tensor(op, DIFF_DST)};
    brz_text_printf(text, " --dir=BWD_D --dt=%s --ddt=%s", brz_dtype_name(tensors[0].dtype),
                    brz_dtype_name(tensors[1].dtype));
    brz_print_tag(text, " --tag=", &tensors[0]);
    brz_print_tag(text, " --dtag=", &tensors[1]);
    brz_print_strides(text, " --strides=", 2, tensors);
    brz_elementwise_print_tensor(op, DIFF_SRC, "diff-src", text);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    if (is_backward(op))
        print_backward_tensors(op, text);
    else
        brz_unary_print_tensors(op, " --dt=", " --tag=", text);
    brz_text_printf(text, " --alg=%s%s --alpha=", brz_algorithm_name(op->algorithm),
                    is_backward(op) && uses_dst(op) ? "_dst" : "");
    brz_text_float(text, op->alpha);
    brz_text_put(text, " --beta=");
    brz_text_float(text, op->beta);
    brz_unary_print_problem(op, text);
}

const brz_operation_kind brz_eltwise_kind = {"eltwise",      describe, check,
                                             choose_layouts, lower,    print};

brz_status brz_eltwise_create(brz_device *device, const brz_eltwise_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_ELTWISE, primitive);
}
