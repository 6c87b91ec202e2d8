#include "ops/print.h"

#include "ops/dropout.h"
#include "ops/quantisation.h"

brz_tensor brz_print_tensor(const brz_operation *op, int operand) {
    brz_tensor tensor = op->operands[operand].tensor;
    brz_tensor_extend(&tensor, (int)brz_greater(op->operands[0].tensor.rank, 1));
    return tensor;
}

static bool strides_follow(const brz_tensor *tensor, const int *order) {
    brz_tensor packed = *tensor;
    brz_tensor_pack(&packed, order);
    for (int d = 0; d < (int)tensor->rank; d++)
        if (tensor->dims[d] > brz_tensor_block(tensor, d) &&
            packed.strides[d] != tensor->strides[d])
            return false;
    return true;
}

// False if no order of its dims makes the tensor dense; the order is then row-major.
static bool find_order(const brz_tensor *tensor, int *order) {
    // A dim that never steps follows the one before it, so that equal layouts print alike.
    brz_tensor ranked = *tensor;
    for (int d = 0; d < (int)tensor->rank; d++)
        if (tensor->dims[d] <= brz_tensor_block(tensor, d))
            ranked.strides[d] = d ? ranked.strides[d - 1] : INT64_MAX;
    brz_tensor_order(&ranked, order);
    const bool row_major = tensor->layout == BRZ_HOST_SCALAR || strides_follow(tensor, NULL);
    if (!row_major && strides_follow(tensor, order)) return true;
    for (int d = 0; d < (int)tensor->rank; d++) order[d] = d;
    return row_major;
}

bool brz_needs_strides(const brz_tensor *tensor) {
    int order[BRZ_MAX_RANK];
    return !find_order(tensor, order);
}

void brz_print_tag(brz_text *text, const char *before, const brz_tensor *tensor) {
    int order[BRZ_MAX_RANK];
    find_order(tensor, order);
    brz_text_put(text, before);
    for (int i = 0; i < (int)tensor->rank; i++)
        brz_text_printf(text, "%c",
                        (brz_tensor_block(tensor, order[i]) > 1 ? 'A' : 'a') + order[i]);
    for (uint32_t b = 0; b < tensor->block_count; b++)
        if (tensor->blocks[b].size > 1)
            brz_text_printf(text, "%d%c", tensor->blocks[b].size, 'a' + tensor->blocks[b].dim);
}

void brz_print_strides(brz_text *text, const char *before, int count, const brz_tensor *tensors) {
    bool needed = false;
    for (int i = 0; i < count; i++) needed |= brz_needs_strides(&tensors[i]);
    for (int i = 0; needed && i < count; i++) {
        brz_text_put(text, i ? ":" : before);
        if (brz_needs_strides(&tensors[i]))
            brz_text_put(text, brz_dims_format(tensors[i].strides, (int)tensors[i].rank).chars);
    }
}

void brz_print_mask(brz_text *text, const char *before, const brz_tensor *tensor) {
    unsigned mask = 0;
    for (uint32_t d = 0; d < tensor->rank; d++)
        if (tensor->dims[d] != 1) mask |= 1u << d;
    if (tensor->layout == BRZ_HOST_SCALAR)
        brz_text_printf(text, "%shost_scalar", before);
    else
        brz_text_printf(text, "%s%u", before, mask);
}

void brz_print_layout(brz_text *text, const char *separator, const brz_tensor *tensor, bool whole) {
    brz_print_mask(text, "", tensor);
    brz_print_tag(text, separator, tensor);
    brz_print_strides(text, separator, 1, tensor);
    if (whole && !brz_needs_strides(tensor)) brz_text_put(text, separator);
}

unsigned brz_dynamic_mask(const brz_operation *declared, int operand) {
    const brz_tensor tensor = brz_print_tensor(declared, operand);
    unsigned mask = 0;
    for (uint32_t d = 0; d < tensor.rank; d++)
        if (tensor.dims[d] == BRZ_DYNAMIC) mask |= 1u << d;
    return mask;
}

static void print_operands(brz_text *text, const brz_operation *op, const brz_post_step *step) {
    const brz_tensor operand = brz_print_tensor(op, step->operand);
    const char *dtype = brz_dtype_name(operand.dtype);
    if (step->algorithm == BRZ_DROPOUT) {
        brz_dropout_print(op, text);
    } else if (step->algorithm == BRZ_PRELU) {
        brz_print_mask(text, ":", &operand);
        brz_text_printf(text, ":%s", dtype);
        brz_print_tag(text, ":", &operand);
        brz_print_strides(text, ":", 1, &operand);
    } else if (step->algorithm == BRZ_SELECT) {
        const brz_tensor condition = brz_print_tensor(op, step->condition);
        brz_text_printf(text, ":%s.", dtype);
        brz_print_layout(text, ".", &operand, false);
        brz_text_put(text, ":");
        brz_print_layout(text, ".", &condition, true);
        brz_text_printf(text, ".%s", brz_dtype_name(condition.dtype));
    } else {
        brz_text_printf(text, ":%s:", dtype);
        brz_print_layout(text, ":", &operand, false);
    }
}

void brz_print_post_ops(brz_text *text, const brz_operation *op) {
    for (const brz_post_step *step = op->steps; step < op->steps + op->step_count; step++) {
        if (step->operand != BRZ_NO_OPERAND &&
            brz_is_quantisation(op->operands[step->operand].slot))
            break;
        brz_text_put(text, step == op->steps ? " --attr-post-ops=" : "+");
        brz_text_put(text, brz_algorithm_name(step->algorithm));
        const int floats =
            step->algorithm == BRZ_SUM ? 1 : brz_algorithm_parameters(step->algorithm);
        for (int i = 0; i < floats; i++) {
            brz_text_put(text, ":");
            brz_text_float(text, i ? step->beta : step->alpha);
        }
        if (step->algorithm == BRZ_SUM)
            brz_text_printf(text, ":%d:%s", step->zero_point, brz_dtype_name(step->dtype));
        if (step->operand != BRZ_NO_OPERAND) print_operands(text, op, step);
    }
}

void brz_operation_print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    brz_text_printf(text, "--%s --reset", op->kind->name);
    if (!op->prints_own_scales) brz_quantisation_print(op, text);
    op->kind->print(op, declared, text);
}
