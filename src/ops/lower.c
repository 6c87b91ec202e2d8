#include "ops/lower.h"

#include <stdio.h>
#include <stdlib.h>

#include "ops/dropout.h"
#include "ops/f64.h"
#include "ops/quantisation.h"
#include "ops/variant.h"
#include "plan/map.h"

brz_space brz_lower_space(const brz_operation *op, int operand) {
    const brz_tensor *tensor = &op->operands[operand].tensor;
    brz_space space = {.rank = (int)tensor->rank};
    for (int axis = 0; axis < space.rank; axis++) space.dims[axis] = tensor->dims[axis];
    return space;
}

// Where dst's dim is 1 too, either answer is right. Following the declaration gives a dynamic size
// of 1 the same kernel as any other.
static bool broadcasts_along(const brz_operation *op, const brz_operand *operand, int dim) {
    const brz_tensor *tensor = &operand->tensor, *dst = &op->operands[0].tensor;
    const int from_last = (int)tensor->rank - 1 - dim;
    if (tensor->dims[dim] != 1 || operand->written) return false;
    if (operand->broadcasts && operand->fixed_ones >> from_last & 1) return true;
    return (operand->broadcasts || from_last >= 2) && dst->dims[(int)dst->rank - 1 - from_last] > 1;
}

brz_view brz_lower_view_on(const brz_operation *op, int operand, const int *axes) {
    const brz_tensor *tensor = &op->operands[operand].tensor;
    const int64_t alignment = tensor->alignment ? brz_lesser(tensor->alignment, 16) : 16;
    brz_view view = {.place = {operand + 1, 0},
                     .dtype = tensor->dtype,
                     .on_host = tensor->layout == BRZ_HOST_SCALAR,
                     .alignment = (int)brz_greater(alignment, brz_dtype_bytes(tensor->dtype))};
    if (op->operands[operand].is_widened)
        view.place = (brz_place){BRZ_SCRATCH_ARG, op->operands[operand].scratch_offset};
    for (int dim = 0; dim < (int)tensor->rank && !view.on_host; dim++) {
        const int axis = axes ? axes[dim] : dim;
        if (axis != BRZ_NO_AXIS) view.strides[axis] = tensor->strides[dim];
    }
    for (const brz_block *block = tensor->blocks; block < tensor->blocks + tensor->block_count;
         block++)
        if (block->size > 1)
            view.blocks[view.block_count++] =
                (brz_block){axes ? axes[block->dim] : block->dim, block->size};
    return view;
}

brz_view brz_lower_view(const brz_operation *op, int index) {
    const brz_operand *operand = &op->operands[index];
    if (brz_is_quantisation(operand->slot)) return brz_quantisation_view(op, index);
    const int rank = (int)operand->tensor.rank, missing = (int)op->operands[0].tensor.rank - rank;
    int axes[BRZ_MAX_RANK] = {0};
    for (int dim = 0; dim < rank && operand->tensor.layout != BRZ_HOST_SCALAR; dim++)
        axes[dim] = broadcasts_along(op, operand, dim) ? BRZ_NO_AXIS : missing + dim;
    return brz_lower_view_on(op, index, axes);
}

void brz_lower_dst(const brz_operation *op, brz_chain *chain) {
    const brz_space space = brz_lower_space(op, 0);
    const brz_view dst = brz_lower_view(op, 0);
    brz_chain_init(chain, &space, &dst);
}

// The view of an input's scales or zero points in `room`, or NULL if it has none.
static const brz_view *optional_view(const brz_operation *op, brz_slot slot, brz_view *room) {
    const int index = brz_operation_find(op, slot);
    if (index == BRZ_NO_OPERAND) return NULL;
    *room = brz_lower_view(op, index);
    return room;
}

void brz_lower_dequantise(const brz_operation *op, int operand, brz_chain *chain) {
    const brz_slot slot = op->operands[operand].slot;
    brz_view view;
    if (optional_view(op, BRZ_ZERO_POINTS(slot), &view))
        brz_chain_append(chain, BRZ_SUB, 0, 0, &view, NULL);
    if (optional_view(op, BRZ_SCALES(slot), &view))
        brz_chain_append(chain, BRZ_MUL, 0, 0, &view, NULL);
}

void brz_lower_dequantise_operand(const brz_operation *op, int operand, brz_chain *chain) {
    const brz_slot slot = op->operands[operand].slot;
    brz_view scales, zero_points;
    brz_chain_quantise_operand(chain, optional_view(op, BRZ_SCALES(slot), &scales),
                               optional_view(op, BRZ_ZERO_POINTS(slot), &zero_points));
}

void brz_lower_post_ops(const brz_operation *op, brz_chain *chain) {
    for (const brz_post_step *step = op->steps; step < op->steps + op->step_count; step++) {
        if (step->algorithm == BRZ_SUM) {
            brz_view old = brz_lower_view(op, 0);
            old.dtype = step->dtype;
            if (step->alpha != 0) // else dst may hold NaN, and must not be read
                brz_chain_append(chain, BRZ_SUM, step->alpha, (float)step->zero_point, &old, NULL);
            continue;
        }
        const bool has_operand = step->operand != BRZ_NO_OPERAND;
        const bool has_condition = step->condition != BRZ_NO_OPERAND;
        brz_view operand, condition;
        if (has_operand) operand = brz_lower_view(op, step->operand);
        if (has_condition) condition = brz_lower_view(op, step->condition);
        brz_chain_append(chain, step->algorithm, step->alpha, step->beta,
                         has_operand ? &operand : NULL, has_condition ? &condition : NULL);
        if (step->algorithm == BRZ_DROPOUT) brz_dropout_lower(op, chain);
    }
}

static bool needs_widening(const brz_operation *op, const brz_operand *operand) {
    return !op->reads_nibbles && !operand->keeps_nibbles &&
           brz_dtype_is_nibble(operand->tensor.dtype) && operand->tensor.layout != BRZ_HOST_SCALAR;
}

// Copies a 4-bit input to scratch, in the same layout and a byte-wide type that holds its values.
static brz_status widen(brz_operation *op, int index, brz_plan *plan) {
    brz_operand *operand = &op->operands[index];
    const brz_dtype narrow = operand->tensor.dtype;
    const brz_space span = {1, {2 * brz_tensor_span(&operand->tensor)}};
    brz_map map = {.has_src = true,
                   .src = brz_view_dense((brz_place){index + 1, 0}, narrow, &span)};
    map.src.alignment = brz_lower_view_on(op, index, NULL).alignment;
    operand->tensor.dtype = narrow == BRZ_F4_E2M1 ? BRZ_F8_E4M3
                            : narrow == BRZ_S4    ? BRZ_S8
                                                  : BRZ_U8;
    operand->tensor.alignment = 0;
    if (!span.dims[0]) return BRZ_OK;
    const brz_view copy =
        brz_view_dense(brz_plan_scratch(plan, span.dims[0]), operand->tensor.dtype, &span);
    operand->is_widened = true;
    operand->scratch_offset = copy.place.offset;
    brz_chain_init(&map.chain, &span, &copy);
    return brz_plan_map(plan, &map);
}

// Most families address whole bytes, so they get their 4-bit inputs widened.
static brz_status lower_kind(const brz_operation *op, brz_plan *plan) {
    brz_operation *wide = NULL;
    brz_status status = BRZ_OK;
    for (int i = 0; i < op->operand_count && !status; i++) {
        if (!needs_widening(op, &op->operands[i])) continue;
        if (!wide) wide = brz_operation_clone(op);
        status = wide ? widen(wide, i, plan) : brz_out_of_memory();
    }
    if (wide) plan->impl[0] = '\0'; // for the kind's own implementation to name
    if (!status) status = op->kind->lower(wide ? wide : op, plan);
    free(wide);
    return status;
}

brz_status brz_lower(const brz_operation *op, brz_plan *plan) {
    if (!brz_operation_writes(op)) {
        snprintf(plan->impl, sizeof plan->impl, "nothing to do");
        return BRZ_OK;
    }
    plan->in_f64 |= brz_f64_operand(op) != NULL;
    BRZ_TRY(lower_kind(op, plan));
    for (int i = 0; i < op->operand_count; i++) {
        const brz_tensor *tensor = &op->operands[i].tensor;
        if (!op->operands[i].written || !tensor->block_count || brz_tensor_is_empty(tensor))
            continue;
        const brz_space space = brz_lower_space(op, i);
        const brz_view view = brz_lower_view_on(op, i, NULL);
        BRZ_TRY(brz_plan_zero_padding(plan, &space, &view));
    }
    return BRZ_OK;
}
