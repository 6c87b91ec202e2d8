// dst = post_ops(src algorithm src1), as a map whose first step is the algorithm.
#include <string.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 64
enum { DST, SRC, SRC1, CONDITION };

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_binary_desc desc;
    BRZ_TRY(brz_import("the binary descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (!brz_is_binary(desc.algorithm))
        return brz_fail(BRZ_INVALID, "algorithm is %u; binary takes BRZ_ADD to BRZ_SELECT",
                        desc.algorithm);
    if (desc.condition && desc.algorithm != BRZ_SELECT)
        return brz_fail(BRZ_INVALID, "%s takes no condition", brz_algorithm_name(desc.algorithm));
    op->algorithm = desc.algorithm;
    op->reads_nibbles = true;
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_BROADCASTS | BRZ_QUANTISED));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC1, "src1", desc.src1, BRZ_BROADCASTS | BRZ_QUANTISED));
    if (desc.algorithm == BRZ_SELECT)
        BRZ_TRY(brz_operation_add(op, BRZ_CONDITION, "condition", desc.condition, BRZ_BROADCASTS));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

// Broadcasting is the only rule, and all kinds share it.
static brz_status check(const brz_operation *op) {
    (void)op;
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_tensor *dst = &op->operands[DST].tensor;
    const bool src_is_whole = !memcmp(op->operands[SRC].tensor.dims, dst->dims, sizeof dst->dims);
    brz_layout_like(dst, &op->operands[src_is_whole ? SRC : SRC1].tensor);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    brz_map map = {.has_src = true, .src = brz_lower_view(op, SRC)};
    brz_lower_dst(op, &map.chain);
    const bool selects = op->algorithm == BRZ_SELECT;
    const brz_view src1 = brz_lower_view(op, SRC1);
    const brz_view condition = selects ? brz_lower_view(op, CONDITION) : (brz_view){0};
    brz_lower_dequantise(op, SRC, &map.chain);
    brz_chain_append(&map.chain, op->algorithm, 0, 0, &src1, selects ? &condition : NULL);
    brz_lower_dequantise_operand(op, SRC1, &map.chain);
    brz_lower_post_ops(op, &map.chain);
    return brz_plan_map(plan, &map);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_tensor tensors[] = {brz_print_tensor(op, SRC), brz_print_tensor(op, SRC1),
                                  brz_print_tensor(op, DST)};
    brz_text_printf(text, " --alg=%s --sdt=%s:%s --ddt=%s", brz_algorithm_name(op->algorithm),
                    brz_dtype_name(tensors[0].dtype), brz_dtype_name(tensors[1].dtype),
                    brz_dtype_name(tensors[2].dtype));
    brz_print_tag(text, " --stag=", &tensors[0]);
    brz_print_tag(text, ":", &tensors[1]);
    brz_print_tag(text, " --dtag=", &tensors[2]);
    brz_print_strides(text, " --strides=", 3, tensors);
    if (op->algorithm == BRZ_SELECT) {
        const brz_tensor condition = brz_print_tensor(op, CONDITION);
        brz_text_printf(text, " --cond=%s.", brz_dtype_name(condition.dtype));
        brz_print_layout(text, ".", &condition, false);
    }
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s:%s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]),
                    BRZ_DIMS_OF(&tensors[2]));
}

const brz_operation_kind brz_binary_kind = {"binary",       describe, check,
                                            choose_layouts, lower,    print};

brz_status brz_binary_create(brz_device *device, const brz_binary_desc *desc,
                             brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_BINARY, primitive);
}
