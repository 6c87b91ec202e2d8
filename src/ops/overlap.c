#include "ops/overlap.h"

#include <string.h>

static bool meet(brz_ref a, int64_t a_bytes, brz_ref b, int64_t b_bytes) {
    return a.buffer == b.buffer && a_bytes && b_bytes &&
           (a.at - b.at < (uint64_t)b_bytes || b.at - a.at < (uint64_t)a_bytes);
}

// Whether it holds every byte of its span.
static bool is_solid(const brz_tensor *tensor) {
    int order[BRZ_MAX_RANK];
    brz_tensor packed = *tensor;
    brz_tensor_order(tensor, order);
    brz_tensor_pack(&packed, order);
    for (int d = 0; d < (int)tensor->rank; d++)
        if (tensor->dims[d] > brz_tensor_block(tensor, d) &&
            tensor->strides[d] != packed.strides[d])
            return false;
    return true;
}

static bool same_places(brz_tensor a, brz_tensor b) {
    brz_tensor_extend(&a, (int)b.rank);
    brz_tensor_extend(&b, (int)a.rank);
    for (int d = 0; d < (int)a.rank; d++)
        if (a.dims[d] != b.dims[d] ||
            (a.dims[d] > brz_tensor_block(&a, d) && a.strides[d] != b.strides[d]))
            return false;
    return brz_dtype_bits(a.dtype) == brz_dtype_bits(b.dtype) &&
           memcmp(a.blocks, b.blocks, sizeof a.blocks) == 0;
}

// The pairs beyond those of the first output and an input that is read only where it is written.
static bool is_promised(const brz_operation_kind *kind, brz_slot output, brz_slot input) {
    static const struct {
        const brz_operation_kind *kind;
        brz_slot output, input;
    } pairs[] = {
        {&brz_layer_norm_kind, BRZ_DST, BRZ_SRC1},
        {&brz_layer_norm_kind, BRZ_DST1, BRZ_SRC},
        {&brz_layer_norm_kind, BRZ_DST1, BRZ_SRC1},
        {&brz_rnn_kind, BRZ_RNN_DST_STATE, BRZ_RNN_SRC_STATE},
        {&brz_rnn_kind, BRZ_RNN_DST_CELL, BRZ_RNN_SRC_CELL},
    };
    for (int i = 0; i < BRZ_COUNT(pairs); i++)
        if (pairs[i].kind == kind && pairs[i].output == output && pairs[i].input == input)
            return true;
    return false;
}

static bool is_among(const brz_operation_kind *kind, const brz_operation_kind *const kinds[]) {
    while (*kinds && *kinds != kind) kinds++;
    return *kinds;
}

static bool runs_in_place(const brz_operation *op, const brz_operand *output,
                          const brz_operand *input) {
    static const brz_operation_kind *const on_any_input[] = {
        &brz_eltwise_kind, &brz_binary_kind, &brz_reorder_kind, &brz_sum_kind, NULL};
    static const brz_operation_kind *const on_main_input[] = {
        &brz_prelu_kind,      &brz_softmax_kind, &brz_layer_norm_kind, &brz_batch_norm_kind,
        &brz_group_norm_kind, &brz_rnn_kind,     &brz_gated_mlp_kind,  NULL};
    if (input->written || !same_places(output->tensor, input->tensor)) return false;
    if (output != op->operands) return is_promised(op->kind, output->slot, input->slot);
    if (op->kind == &brz_gated_mlp_kind &&
        brz_operation_find(op, BRZ_DOWN_WEIGHTS) == BRZ_NO_OPERAND)
        return input->broadcasts; // one product reads src while it writes dst
    const brz_slot main_input = output->slot == BRZ_DST ? BRZ_SRC : BRZ_DIFF(BRZ_DST);
    return input->broadcasts || is_among(op->kind, on_any_input) ||
           (input->slot == main_input && is_among(op->kind, on_main_input)) ||
           is_promised(op->kind, output->slot, input->slot);
}

static brz_status check_pair(const brz_operation *op, const brz_operand *output,
                             const brz_operand *other, bool same_start) {
    if (same_start ? runs_in_place(op, output, other)
                   : !is_solid(&output->tensor) || !is_solid(&other->tensor))
        return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s overlaps %s, %s", output->name, other->name,
                    same_start && same_places(output->tensor, other->tensor)
                        ? "and these two cannot run in place"
                        : "but not element for element, as running in place needs");
}

brz_status brz_overlap_check(const brz_operation *op, const brz_ref *refs, int64_t scratch_bytes) {
    const brz_ref scratch = refs[BRZ_SCRATCH_ARG], *at = refs + 1;
    int64_t spans[BRZ_MAX_OPERANDS];
    for (int i = 0; i < op->operand_count; i++) {
        const brz_operand *operand = &op->operands[i];
        const bool is_placed =
            operand->tensor.layout != BRZ_HOST_SCALAR && (at[i].buffer || at[i].at);
        spans[i] = is_placed ? brz_tensor_span(&operand->tensor) : 0;
        if ((scratch.buffer || scratch.at) && meet(scratch, scratch_bytes, at[i], spans[i]) &&
            (scratch.at == at[i].at || is_solid(&operand->tensor)))
            return brz_fail(BRZ_INVALID, "the scratch, of %" PRId64 " bytes, overlaps %s",
                            scratch_bytes, operand->name);
    }
    for (int i = 0; i < op->operand_count; i++)
        for (int j = 0; j < op->operand_count && op->operands[i].written; j++)
            if (i != j && meet(at[i], spans[i], at[j], spans[j]))
                BRZ_TRY(check_pair(op, &op->operands[i], &op->operands[j], at[i].at == at[j].at));
    return BRZ_OK;
}
