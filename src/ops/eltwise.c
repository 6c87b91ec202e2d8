// dst = post_ops(algorithm(src)), as a map.
#include "ops/unary.h"

#define FIRST_DESC_SIZE 56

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
    return brz_unary_describe(op, desc.src, desc.dst, desc.post_ops);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[0].tensor, &op->operands[1].tensor);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    brz_unary_print_tensors(op, " --dt=", " --tag=", text);
    brz_text_printf(text, " --alg=%s --alpha=", brz_algorithm_name(op->algorithm));
    brz_text_float(text, op->alpha);
    brz_text_put(text, " --beta=");
    brz_text_float(text, op->beta);
    brz_unary_print_problem(op, text);
}

const brz_operation_kind brz_eltwise_kind = {"eltwise",      describe,        brz_unary_check,
                                             choose_layouts, brz_unary_lower, print};

brz_status brz_eltwise_create(brz_device *device, const brz_eltwise_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_ELTWISE, primitive);
}
