// The validation that all kinds of primitive share.
#include "ops/operation.h"

#include <string.h>

#include "ops/f64.h"
#include "ops/quantisation.h"

int brz_operation_find(const brz_operation *op, brz_slot slot) {
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i].slot == slot) return i;
    return BRZ_NO_OPERAND;
}

bool brz_operation_writes(const brz_operation *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i].written && !brz_tensor_is_empty(&op->operands[i].tensor)) return true;
    return false;
}

bool brz_operation_is_dynamic(const brz_operation *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (brz_tensor_is_dynamic(&op->operands[i].tensor)) return true;
    return false;
}

brz_status brz_operation_add(brz_operation *op, brz_slot slot, const char *name,
                             const brz_tensor *tensor, unsigned use) {
    if (op->operand_count == BRZ_MAX_OPERANDS)
        return brz_fail(BRZ_UNSUPPORTED, "a primitive can have at most %d tensors",
                        BRZ_MAX_OPERANDS);
    brz_operand *operand = &op->operands[op->operand_count++];
    *operand = (brz_operand){.slot = slot,
                             .written = use & BRZ_WRITTEN,
                             .broadcasts = use & BRZ_BROADCASTS,
                             .may_be_quantised = use & BRZ_QUANTISED,
                             .keeps_nibbles = use & BRZ_NIBBLES};
    strncpy(operand->name, name, sizeof operand->name - 1);
    BRZ_TRY(brz_tensor_import(name, tensor, &operand->tensor));
    if (tensor->size >= sizeof *tensor) {
        operand->scales = tensor->scales;
        operand->zero_points = tensor->zero_points;
    }

    const brz_tensor *valid = &operand->tensor;
    if (valid->layout == BRZ_HOST_SCALAR && (operand->written || !operand->broadcasts))
        return brz_fail(BRZ_INVALID, "%s cannot be a host scalar: only broadcast inputs can", name);
    if (!op->takes_dynamic && brz_tensor_is_dynamic(valid))
        return brz_fail(BRZ_UNSUPPORTED, "%s has dynamic sizes, which %s does not take", name,
                        op->kind->name);
    for (uint32_t d = 0; d < valid->rank; d++)
        if (valid->dims[d] == 1) operand->fixed_ones |= 1u << (valid->rank - 1 - d);
    return BRZ_OK;
}

// A further output has dst's dims exactly: it cannot broadcast.
static brz_status check_against_dst(const brz_operand *operand, const brz_tensor *dst) {
    const brz_tensor *tensor = &operand->tensor;
    const int missing = (int)dst->rank - (int)tensor->rank;
    bool fits = missing >= 0 || tensor->layout == BRZ_HOST_SCALAR;
    for (int d = 0; fits && d < (int)dst->rank; d++) {
        const int64_t dim = d < missing ? 1 : tensor->dims[d - missing];
        fits = dim == dst->dims[d] || (dim == 1 && !operand->written);
    }
    if (fits) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s, %s dst's %s", operand->name, BRZ_DIMS_OF(tensor),
                    operand->written ? "but must have the dims of" : "which does not broadcast to",
                    BRZ_DIMS_OF(dst));
}

brz_status brz_operation_check(const brz_operation *op) {
    BRZ_TRY(op->kind->check(op));
    for (int i = 0; i < op->operand_count; i++) {
        const brz_operand *operand = &op->operands[i];
        const brz_tensor *tensor = &operand->tensor;
        if (operand->broadcasts) BRZ_TRY(check_against_dst(operand, &op->operands[0].tensor));
        if (brz_is_quantisation(operand->slot)) BRZ_TRY(brz_quantisation_check(op, i));
        if (operand->written && tensor->layout == BRZ_STRIDED && !brz_tensor_is_dynamic(tensor))
            BRZ_TRY(brz_tensor_check_writable(operand->name, tensor));
    }
    return BRZ_OK;
}

static brz_status check_types(const brz_operation *op) {
    const bool packs =
        op->kind == &brz_reorder_kind && brz_dtype_is_nibble(op->operands[0].tensor.dtype);
    for (int i = 0; i < op->operand_count; i++) {
        const brz_operand *operand = &op->operands[i];
        const brz_dtype dtype = operand->tensor.dtype;
        const bool is_counter =
            operand->slot == BRZ_DROPOUT_SEED || operand->slot == BRZ_DROPOUT_OFFSET;
        if (!brz_dtype_is_implemented(dtype) && !is_counter)
            return brz_fail(BRZ_UNSUPPORTED, "%s is %s, which is not supported", operand->name,
                            brz_dtype_name(dtype));
        if (operand->written && !operand->keeps_nibbles &&
            (packs ? i > 0 : brz_dtype_is_nibble(dtype)))
            return brz_fail(BRZ_UNSUPPORTED,
                            "%s is written as %s, but only a reorder writes 4-bit types, to dst "
                            "and with no other output",
                            operand->name, brz_dtype_name(dtype));
    }
    return BRZ_OK;
}

void brz_layout_like(brz_tensor *tensor, const brz_tensor *model) {
    if (tensor->layout != BRZ_ANY) return;
    int order[BRZ_MAX_RANK];
    const bool has_order = model->rank == tensor->rank && model->layout == BRZ_STRIDED &&
                           !brz_tensor_is_dynamic(model);
    if (has_order) brz_tensor_order(model, order);
    if (has_order && !memcmp(tensor->dims, model->dims, sizeof model->dims)) {
        tensor->block_count = model->block_count;
        memcpy(tensor->blocks, model->blocks, sizeof model->blocks);
    }
    brz_tensor_pack(tensor, has_order ? order : NULL);
}

// A later version can give such a field a meaning only if every program leaves it zero.
static brz_status check_unused(const void *desc, uint32_t kind) {
#define AT(suffix, name) [BRZ_KIND_##suffix] = offsetof(brz_##name##_desc, unused),
    // clang-format off
    static const size_t offsets[] = {
        AT(ELTWISE, eltwise) AT(BINARY, binary) AT(SUM, sum) AT(SHUFFLE, shuffle)
        AT(LAYER_NORM, layer_norm) AT(BATCH_NORM, channel_norm) AT(GROUP_NORM, channel_norm)
        AT(REDUCTION, reduction) AT(POOLING, pooling) AT(RESAMPLING, resampling) AT(LRN, lrn)
        AT(INNER_PRODUCT, inner_product) AT(GROUPED_MATMUL, grouped_matmul)
        AT(SPARSE_MATMUL, sparse_matmul)
    };
    // clang-format on
    const uint32_t *words = desc;
    const size_t at = kind < BRZ_COUNT(offsets) ? offsets[kind] : 0;
    if (!at || at >= words[0] || !words[at / sizeof *words]) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "the descriptor sets `unused`, which must be 0");
}

brz_status brz_operation_describe(const brz_hw *hw, const void *desc, brz_operation *op) {
#define AS_ENTRY(suffix, name) [BRZ_KIND_##suffix] = &brz_##name##_kind,
    static const brz_operation_kind *const kinds[] = {BRZ_KINDS(AS_ENTRY)};
    if (!desc) return brz_fail(BRZ_INVALID, "the descriptor is NULL");
    const uint32_t kind = ((const uint32_t *)desc)[1];
    if (kind == 0 || kind >= BRZ_COUNT(kinds))
        return brz_fail(BRZ_INVALID, "the descriptor has kind %u, which is not a brz_kind", kind);

    memset(op, 0, offsetof(brz_operation, operands));
    op->kind = kinds[kind];
    BRZ_TRY(op->kind->describe(desc, op));
    BRZ_TRY(check_unused(desc, kind));
    BRZ_TRY(brz_quantisation_import(op));
    BRZ_TRY(brz_operation_check(op));
    BRZ_TRY(check_types(op));
    BRZ_TRY(brz_f64_check(hw, op));
    if (op->kind->choose_layouts) op->kind->choose_layouts(hw, op);
    for (int i = 0; i < op->operand_count; i++)
        brz_layout_like(&op->operands[i].tensor, &op->operands[0].tensor);
    return BRZ_OK;
}
