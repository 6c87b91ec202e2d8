#include "ops/f64.h"

#include "ops/quantisation.h"

const brz_operand *brz_f64_operand(const brz_operation *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i].tensor.dtype == BRZ_F64) return &op->operands[i];
    return NULL;
}

static bool takes_f64(const brz_operation_kind *kind) {
    static const brz_operation_kind *const kinds[] = {
        &brz_eltwise_kind, &brz_reorder_kind,     &brz_zeropad_kind,
        &brz_softmax_kind, &brz_layer_norm_kind,  &brz_pooling_kind,
        &brz_matmul_kind,  &brz_convolution_kind, &brz_deconvolution_kind};
    for (int i = 0; i < BRZ_COUNT(kinds); i++)
        if (kinds[i] == kind) return true;
    return false;
}

// What the kernels cannot do with this operand, or NULL.
static const char *obstacle(const brz_operation *op, const brz_operand *operand) {
    if (operand->slot == BRZ_DROPOUT_SEED) return "dropout";
    if (operand->written && brz_dtype_is_nibble(operand->tensor.dtype)) return "a 4-bit output";
    if (!brz_is_quantisation(operand->slot)) return NULL;
    if (operand->written) return "scales that it computes";
    const bool is_map = op->kind == &brz_eltwise_kind || op->kind == &brz_reorder_kind;
    const bool of_dst =
        operand->slot == BRZ_SCALES(BRZ_DST) || operand->slot == BRZ_ZERO_POINTS(BRZ_DST);
    return is_map || of_dst ? NULL : "quantised inputs";
}

brz_status brz_f64_check(const brz_hw *hw, const brz_operation *op) {
    const brz_operand *wide = brz_f64_operand(op);
    if (!wide) return BRZ_OK;
    if (!takes_f64(op->kind))
        return brz_fail(BRZ_UNSUPPORTED, "%s is f64, which %s does not take", wide->name,
                        op->kind->name);
    for (int i = 0; i < op->operand_count; i++)
        if (obstacle(op, &op->operands[i]))
            return brz_fail(BRZ_UNSUPPORTED, "%s is f64, and in f64 %s cannot have %s", wide->name,
                            op->kind->name, obstacle(op, &op->operands[i]));
    if (hw->has_f64) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "%s is f64, which the device %s lacks", wide->name, hw->name);
}
