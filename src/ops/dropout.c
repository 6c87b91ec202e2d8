#include "ops/dropout.h"

#include "ops/lower.h"
#include "ops/print.h"

static const brz_operand *newest(const brz_operation *op) {
    return &op->operands[op->operand_count - 1];
}

static brz_status check_scalar(const brz_operand *operand, bool has_right_type, const char *types) {
    const brz_tensor *tensor = &operand->tensor;
    if (has_right_type && operand->fixed_ones == (1u << tensor->rank) - 1) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s is %s of %s, but dropout needs one value of %s", operand->name,
                    BRZ_DIMS_OF(tensor), brz_dtype_name(tensor->dtype), types);
}

brz_status brz_dropout_import(brz_operation *op, const char *name, const brz_post_op *theirs) {
    if (brz_operation_find(op, BRZ_DROPOUT_SEED) != BRZ_NO_OPERAND)
        return brz_fail(BRZ_INVALID, "%s is a second dropout; a chain can have one", name);
    BRZ_TRY(check_scalar(newest(op), newest(op)->tensor.dtype == BRZ_F32, "f32"));

    BRZ_TRY(
        brz_operation_add(op, BRZ_DROPOUT_SEED, "dropout's seed", theirs->seed, BRZ_BROADCASTS));
    const brz_dtype seed = newest(op)->tensor.dtype;
    BRZ_TRY(check_scalar(newest(op), seed == BRZ_S64 || (seed == BRZ_S32 && !theirs->offset),
                         theirs->offset ? "s64 beside an offset" : "s64 or s32"));
    if (theirs->offset) {
        BRZ_TRY(brz_operation_add(op, BRZ_DROPOUT_OFFSET, "dropout's offset", theirs->offset,
                                  BRZ_BROADCASTS));
        BRZ_TRY(check_scalar(newest(op), newest(op)->tensor.dtype == BRZ_S64, "s64"));
    }
    if (!theirs->mask) return BRZ_OK;
    BRZ_TRY(brz_operation_add(op, BRZ_DROPOUT_MASK, "dropout's mask", theirs->mask,
                              BRZ_BROADCASTS | BRZ_WRITTEN));
    if (newest(op)->tensor.dtype == BRZ_U8) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "dropout's mask is %s; it must be u8",
                    brz_dtype_name(newest(op)->tensor.dtype));
}

// Adds a view of each 32-bit word of an integer, if the operation has it.
static void add_words(const brz_operation *op, brz_slot slot, brz_chain *chain, int *views) {
    const int index = brz_operation_find(op, slot);
    if (index == BRZ_NO_OPERAND) return;
    brz_view word = brz_lower_view(op, index);
    const int count = brz_dtype_bits(word.dtype) / 32;
    word.dtype = BRZ_F32;
    word.alignment = 4;
    for (int i = 0; i < count; i++, word.place.offset += 4)
        views[i] = brz_chain_add_view(chain, &word);
}

void brz_dropout_lower(const brz_operation *op, brz_chain *chain) {
    brz_dropout_views *views = &chain->steps[chain->step_count - 1].dropout;
    brz_view positions = brz_lower_view(op, 0);
    positions.dtype = BRZ_U8;
    positions.alignment = 16;
    views->positions = brz_chain_add_view(chain, &positions);
    add_words(op, BRZ_DROPOUT_SEED, chain, views->words);
    add_words(op, BRZ_DROPOUT_OFFSET, chain, views->words + 2);
    const int mask = brz_operation_find(op, BRZ_DROPOUT_MASK);
    if (mask == BRZ_NO_OPERAND) return;
    const brz_view view = brz_lower_view(op, mask);
    views->mask = brz_chain_add_view(chain, &view);
}

// The values belong to a run, so these stand in for them. An offset of 0 means an s32 seed.
void brz_dropout_print(const brz_operation *op, brz_text *text) {
    const brz_tensor *seed = &op->operands[brz_operation_find(op, BRZ_DROPOUT_SEED)].tensor;
    const int index = brz_operation_find(op, BRZ_DROPOUT_MASK);
    const brz_tensor mask = brz_print_tensor(op, index == BRZ_NO_OPERAND ? 0 : index);
    if (index == BRZ_NO_OPERAND)
        brz_text_put(text, ":0.5:1:undef");
    else
        brz_print_tag(text, ":0.5:1:", &mask);
    brz_text_printf(text, ":%d:%s", seed->dtype == BRZ_S64,
                    seed->layout == BRZ_HOST_SCALAR ? "true" : "false");
    if (index != BRZ_NO_OPERAND) brz_print_strides(text, ":", 1, &mask);
}
