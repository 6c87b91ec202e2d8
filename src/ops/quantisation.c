#include "ops/quantisation.h"

#include <stdio.h>

#include "ops/lower.h"
#include "ops/print.h"

static const brz_operand *owner_of(const brz_operation *op, int operand) {
    const brz_slot slot = op->operands[operand].slot & ~BRZ_SCALES(BRZ_ZERO_POINTS(0));
    return &op->operands[brz_operation_find(op, slot)];
}

static brz_status import(brz_operation *op, int owner, brz_slot slot, const char *what,
                         const brz_tensor *theirs, brz_algorithm step_for_dst) {
    if (!theirs) return BRZ_OK;
    if (!op->operands[owner].may_be_quantised)
        return brz_fail(BRZ_UNSUPPORTED, "%s has %s, which this %s does not take",
                        op->operands[owner].name, what, op->kind->name);
    char name[sizeof op->operands[0].name];
    snprintf(name, sizeof name, "%.16s's %s", op->operands[owner].name, what);
    const int index = op->operand_count;
    BRZ_TRY(brz_operation_add(op, slot, name, theirs, BRZ_BROADCASTS));
    brz_operand *added = &op->operands[index];
    added->broadcasts = false; // to its owner, not to dst
    added->keeps_nibbles = owner && op->operands[owner].keeps_nibbles && slot & BRZ_ZERO_POINTS(0);
    if (added->tensor.layout == BRZ_ANY) brz_tensor_pack(&added->tensor, NULL);
    if (owner == 0)
        op->steps[op->step_count++] = (brz_post_step){
            .algorithm = step_for_dst, .operand = index, .condition = BRZ_NO_OPERAND};
    return BRZ_OK;
}

brz_status brz_quantisation_import(brz_operation *op) {
    for (int i = 0; i < op->operand_count; i++) {
        brz_operand *owner = &op->operands[i];
        BRZ_TRY(import(op, i, BRZ_SCALES(owner->slot), "scales", owner->scales, BRZ_DIV));
        BRZ_TRY(import(op, i, BRZ_ZERO_POINTS(owner->slot), "zero points", owner->zero_points,
                       BRZ_ADD));
        owner->scales = owner->zero_points = NULL;
    }
    return BRZ_OK;
}

int64_t brz_quantisation_group(const brz_operation *op, int operand, int dim) {
    const brz_tensor *tensor = &op->operands[operand].tensor;
    const brz_tensor *whole = &owner_of(op, operand)->tensor;
    if (tensor->dims[dim] <= 1) return 1;
    return brz_greater(whole->dims[whole->rank - tensor->rank + (uint32_t)dim] / tensor->dims[dim],
                       1);
}

static bool divides(int64_t part, int64_t whole) {
    if (part == 1 || part == whole) return true;
    return part > 0 && whole >= 0 && whole % part == 0;
}

brz_status brz_quantisation_check(const brz_operation *op, int operand) {
    const brz_operand *ours = &op->operands[operand], *owner = owner_of(op, operand);
    const brz_tensor *tensor = &ours->tensor;
    if (tensor->layout == BRZ_HOST_SCALAR) return BRZ_OK;
    const int missing = (int)owner->tensor.rank - (int)tensor->rank;
    int grouped_dims = 0;
    int64_t largest = 1;
    for (int d = 0; d < (int)tensor->rank; d++) {
        if (missing < 0 || !divides(tensor->dims[d], owner->tensor.dims[missing + d]))
            return brz_fail(BRZ_INVALID, "%s are %s, but each dim must divide that of %s, %s",
                            ours->name, BRZ_DIMS_OF(tensor), owner->name,
                            BRZ_DIMS_OF(&owner->tensor));
        const int64_t group = brz_quantisation_group(op, operand, d);
        grouped_dims += group > 1;
        largest = brz_greater(largest, group);
    }
    if (grouped_dims > (tensor->block_count ? 0 : BRZ_MAX_BLOCKS) || largest > INT32_MAX)
        return brz_fail(BRZ_UNSUPPORTED,
                        "%s have groups, which need a layout without blocks, at most %d grouped "
                        "dims and sizes under 2^31",
                        ours->name, BRZ_MAX_BLOCKS);
    return BRZ_OK;
}

brz_view brz_quantisation_view_on(const brz_operation *op, int operand, const int *owner_axes) {
    const brz_operand *ours = &op->operands[operand];
    const brz_tensor *whole = &owner_of(op, operand)->tensor;
    const int rank = ours->tensor.layout == BRZ_HOST_SCALAR ? 0 : (int)ours->tensor.rank;
    int axes[BRZ_MAX_RANK] = {0};
    for (int dim = 0; dim < rank; dim++) {
        // A dynamic size that is 1 in both keeps the kernel of any other size.
        const int owner_dim = (int)whole->rank - rank + dim;
        const bool is_fixed_one = ours->fixed_ones >> (rank - 1 - dim) & 1;
        const bool broadcasts =
            ours->tensor.dims[dim] == 1 && (is_fixed_one || whole->dims[owner_dim] > 1);
        axes[dim] = broadcasts ? BRZ_NO_AXIS : owner_axes[owner_dim];
    }
    brz_view view = brz_lower_view_on(op, operand, axes);
    for (int dim = 0; dim < rank; dim++) {
        const int64_t group = brz_quantisation_group(op, operand, dim);
        if (group == 1) continue;
        view.grouped = true;
        view.blocks[view.block_count++] = (brz_block){axes[dim], (int32_t)group};
    }
    return view;
}

brz_view brz_quantisation_view(const brz_operation *op, int operand) {
    const int rank = (int)owner_of(op, operand)->tensor.rank;
    int axes[BRZ_MAX_RANK] = {0};
    for (int dim = 0; dim < rank; dim++) axes[dim] = (int)op->operands[0].tensor.rank - rank + dim;
    return brz_quantisation_view_on(op, operand, axes);
}

static brz_view optional_view(const brz_operation *op, brz_slot slot, const int *axes) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? (brz_view){0} : brz_quantisation_view_on(op, index, axes);
}

brz_factors brz_lower_factors(const brz_operation *op, int owner, const int *axes) {
    const brz_slot slot = op->operands[owner].slot;
    return (brz_factors){optional_view(op, BRZ_SCALES(slot), axes),
                         optional_view(op, BRZ_ZERO_POINTS(slot), axes)};
}

static void print_owner(const brz_operation *op, const brz_operand *owner, brz_text *text) {
    const int position = (int)(owner->slot >> 8);
    if (owner->slot == BRZ_DST)
        brz_text_put(text, "dst");
    else if ((owner->slot & 255) == BRZ_WEIGHTS)
        brz_text_printf(text, position ? "wei%d" : "wei", position);
    else if (op->kind == &brz_attention_kind)
        brz_text_put(text, owner->name);
    else if (op->kind == &brz_concat_kind || op->kind == &brz_sum_kind)
        brz_text_printf(text, "msrc%d", position);
    else
        brz_text_put(text, position ? "src1" : "src");
}

// TENSOR:MASK:DT[:GROUPS:TAG[:STRIDES]]
static void print_item(const brz_operation *op, int operand, brz_text *text) {
    const brz_operand *ours = &op->operands[operand], *owner = owner_of(op, operand);
    // A gated MLP's weights print with their own rank.
    brz_tensor tensor =
        op->kind == &brz_gated_mlp_kind ? ours->tensor : brz_print_tensor(op, operand);
    brz_tensor_extend(&tensor, (int)owner->tensor.rank);
    print_owner(op, owner, text);
    if (ours->written)
        brz_text_put(text, tensor.dtype == BRZ_E8M0 ? ":mx" : ":dynamic_fp");
    else
        brz_print_mask(text, ":", &tensor);
    brz_text_printf(text, ":%s", brz_dtype_name(tensor.dtype));
    int64_t groups[BRZ_MAX_RANK] = {0};
    const int rank = (int)op->operands[operand].tensor.rank;
    bool varies = ours->written;
    for (int dim = 0; dim < rank; dim++) {
        groups[dim] = brz_quantisation_group(op, operand, dim);
        varies |= op->operands[operand].tensor.dims[dim] != 1;
    }
    if (!varies) return;
    if (ours->written && tensor.dims[rank - 1] == 1)
        groups[rank - 1] = brz_greater(owner->tensor.dims[rank - 1], 1);
    // Without leading ones, so that equal problems print alike.
    int first = 0;
    while (first < rank - 1 && groups[first] == 1) first++;
    brz_text_printf(text, ":%s", brz_dims_format(groups + first, rank - first).chars);
    brz_print_tag(text, ":", &tensor);
    brz_print_strides(text, ":", 1, &tensor);
}

static void print_option(const brz_operation *op, const char *option, brz_slot modifier,
                         brz_text *text) {
    for (int i = 0; i < op->operand_count; i++) {
        if (!(op->operands[i].slot & modifier)) continue;
        brz_text_put(text, option);
        print_item(op, i, text);
        option = "+";
    }
}

void brz_quantisation_print(const brz_operation *op, brz_text *text) {
    print_option(op, " --attr-scales=", BRZ_SCALES(0), text);
    print_option(op, " --attr-zero-points=", BRZ_ZERO_POINTS(0), text);
}
