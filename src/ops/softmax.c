// Softmax and log-softmax, forward and backward, as rows.
#include <string.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/row.h"

#define FIRST_DESC_SIZE 64

// Forward: dst and src. Backward: diff_src, diff_dst and dst.
enum { OUTPUT, INPUT, FORWARD_DST };

typedef struct settings {
    brz_softmax_algorithm algorithm;
    int axis;
    bool backward;
} settings;

static settings settings_of(const brz_operation *op) {
    settings s;
    memcpy(&s, op->settings, sizeof s);
    return s;
}

static brz_status add_forward(brz_operation *op, const brz_softmax_desc *desc) {
    if (desc->diff_src) return brz_fail(BRZ_INVALID, "diff_src is given, but diff_dst is NULL");
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc->dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc->src, BRZ_READ));
    return brz_operation_add_post_ops(op, desc->post_ops);
}

static brz_status add_backward(brz_operation *op, const brz_softmax_desc *desc) {
    if (desc->src)
        return brz_fail(BRZ_INVALID, "src is given, but softmax's backward pass reads dst instead");
    if (desc->post_ops.count)
        return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                        desc->post_ops.count);
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", desc->diff_src, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", desc->diff_dst, BRZ_READ));
    return brz_operation_add(op, BRZ_DST, "dst", desc->dst, BRZ_READ);
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_softmax_desc desc;
    BRZ_TRY(brz_import("the softmax descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.algorithm > BRZ_SOFTMAX_INF_AS_ZERO)
        return brz_fail(BRZ_INVALID, "algorithm is %u, which is not a brz_softmax_algorithm",
                        desc.algorithm);
    BRZ_TRY(desc.diff_dst ? add_backward(op, &desc) : add_forward(op, &desc));
    const int rank = (int)op->operands[OUTPUT].tensor.rank;
    if (desc.axis < -rank || desc.axis >= rank)
        return brz_fail(BRZ_INVALID, "axis is %d, but %s has %d dims", desc.axis,
                        op->operands[OUTPUT].name, rank);
    const settings s = {desc.algorithm, (desc.axis + rank) % rank, desc.diff_dst != NULL};
    memcpy(op->settings, &s, sizeof s);
    return BRZ_OK;
}

// The input that is x to the family.
static int x_operand(const brz_operation *op) {
    return settings_of(op).backward ? FORWARD_DST : INPUT;
}

static brz_status check(const brz_operation *op) {
    const brz_operand *output = &op->operands[OUTPUT];
    for (const brz_operand *input = output + 1; input <= &op->operands[x_operand(op)]; input++)
        if (input->tensor.rank != output->tensor.rank ||
            memcmp(input->tensor.dims, output->tensor.dims, sizeof input->tensor.dims) != 0)
            return brz_fail(BRZ_INVALID, "%s is %s and %s %s: their dims must be equal",
                            input->name, BRZ_DIMS_OF(&input->tensor), output->name,
                            BRZ_DIMS_OF(&output->tensor));
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    const int model = op->operands[INPUT].tensor.layout == BRZ_ANY ? x_operand(op) : INPUT;
    brz_layout_like(&op->operands[OUTPUT].tensor, &op->operands[model].tensor);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const settings s = settings_of(op);
    brz_row row = {.function =
                       s.algorithm == BRZ_SOFTMAX_LOG ? BRZ_ROW_LOG_SOFTMAX : BRZ_ROW_SOFTMAX,
                   .inf_as_zero = s.algorithm == BRZ_SOFTMAX_INF_AS_ZERO};
    row.views[BRZ_ROW_X] = brz_lower_view(op, x_operand(op));
    if (s.backward) row.views[BRZ_ROW_DY] = brz_lower_view(op, INPUT);
    brz_lower_dst(op, &row.chain);
    brz_lower_post_ops(op, &row.chain);
    return brz_plan_row(plan, &row, s.axis);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    static const char *const names[] = {"SOFTMAX", "LOGSOFTMAX", "SOFTMAX_INF_AS_ZERO"};
    (void)declared;
    const settings s = settings_of(op);
    const brz_tensor sides[] = {brz_print_tensor(op, s.backward ? OUTPUT : INPUT),
                                brz_print_tensor(op, s.backward ? INPUT : OUTPUT)};
    brz_text_printf(text, " --dir=%s --sdt=%s --ddt=%s", s.backward ? "BWD_D" : "FWD_I",
                    brz_dtype_name(sides[0].dtype), brz_dtype_name(sides[1].dtype));
    brz_print_tag(text, " --stag=", &sides[0]);
    brz_print_tag(text, " --dtag=", &sides[1]);
    brz_print_strides(text, " --strides=", 2, sides);
    brz_text_printf(text, " --alg=%s --axis=%d", names[s.algorithm], s.axis);
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s", BRZ_DIMS_OF(&sides[0]));
}

const brz_operation_kind brz_softmax_kind = {"softmax",      describe, check,
                                             choose_layouts, lower,    print};

brz_status brz_softmax_create(brz_device *device, const brz_softmax_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_SOFTMAX, primitive);
}
