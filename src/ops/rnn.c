// Recurrent networks, forward and backward.
#include "ops/rnn.h"

#include <math.h>
#include <string.h>

#include "ops/lower.h"
#include "ops/quantisation.h"
#include "plan/loop.h"

#define FIRST_DESC_SIZE 264
_Static_assert(1 + BRZ_MAX_OPERANDS <= BRZ_MAX_LOOP_ARGUMENTS, "a loop copies a run's arguments");

#define NAMED(field)                                                                               \
    .name = #field, "diff_" #field, offsetof(brz_rnn_desc, field),                                 \
    offsetof(brz_rnn_desc, diff_##field), offsetof(brz_rnn_views, field)
const brz_rnn_member brz_rnn_members[] = {
    {NAMED(dst), BRZ_DST, "TNO", BRZ_RNN_OUTPUT},
    {NAMED(src), BRZ_SRC, "TNI", BRZ_RNN_INPUT},
    {NAMED(weights), BRZ_WEIGHTS, "LDIGH", BRZ_RNN_MATRIX},
    {NAMED(state_weights), BRZ_RNN_STATE_WEIGHTS, "LDSGH", BRZ_RNN_MATRIX},
    {NAMED(projection), BRZ_RNN_PROJECTION, "LDHP", BRZ_RNN_MATRIX},
    {NAMED(bias), BRZ_BIAS, "LDBH", BRZ_RNN_PARAMETER},
    {NAMED(state_bias), BRZ_RNN_STATE_BIAS, "LDGH", BRZ_RNN_PARAMETER},
    {NAMED(peephole), BRZ_RNN_PEEPHOLE, "LD3H", BRZ_RNN_PARAMETER},
    {NAMED(attention), BRZ_RNN_ATTENTION, "TN1", BRZ_RNN_INPUT},
    {NAMED(src_state), BRZ_RNN_SRC_STATE, "LDNS", BRZ_RNN_INPUT},
    {NAMED(src_cell), BRZ_RNN_SRC_CELL, "LDNH", BRZ_RNN_INPUT},
    {NAMED(dst_state), BRZ_RNN_DST_STATE, "LDNP", BRZ_RNN_OUTPUT},
    {NAMED(dst_cell), BRZ_RNN_DST_CELL, "LDNH", BRZ_RNN_OUTPUT},
};

static const brz_tensor *field_at(const brz_rnn_desc *desc, size_t offset) {
    return *(const brz_tensor *const *)((const char *)desc + offset);
}

static brz_status check_settings(const brz_rnn_desc *desc) {
    if (desc->cell > BRZ_RNN_LBR_GRU)
        return brz_fail(BRZ_INVALID, "cell is %u, which is not a brz_rnn_cell", desc->cell);
    if (desc->direction > BRZ_RNN_BOTH_SUM)
        return brz_fail(BRZ_INVALID, "direction is %u, which is not a brz_rnn_direction",
                        desc->direction);
    if (desc->math > BRZ_MATH_ANY)
        return brz_fail(BRZ_INVALID, "math is %u, which is not a brz_math", desc->math);
    if (desc->reset_first > 1 || desc->has_workspace > 1 || desc->accumulate > 1)
        return brz_fail(
            BRZ_INVALID,
            "reset_first is %u, has_workspace %u and accumulate %u; each must be 0 or 1",
            desc->reset_first, desc->has_workspace, desc->accumulate);
    if (desc->activation && desc->cell != BRZ_RNN_VANILLA)
        return brz_fail(BRZ_INVALID, "activation is %u, but only the vanilla cell takes one",
                        desc->activation);
    if (desc->activation && desc->activation != BRZ_RELU && desc->activation != BRZ_TANH &&
        desc->activation != BRZ_LOGISTIC)
        return brz_fail(BRZ_INVALID,
                        "activation is %u; it must be BRZ_RELU, BRZ_TANH or BRZ_LOGISTIC",
                        desc->activation);
    if (!isfinite(desc->alpha))
        return brz_fail(BRZ_INVALID, "alpha is %g; it must be finite", desc->alpha);
    if (desc->reset_first && !brz_rnn_is_gru(desc->cell))
        return brz_fail(BRZ_INVALID, "reset_first is 1, but only a GRU has a reset gate");
    if (desc->diff_dst && desc->post_ops.count)
        return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                        desc->post_ops.count);
    return BRZ_OK;
}

// The only cells that have this member, or NULL if the descriptor's is among them.
static const char *other_owner(const brz_rnn_desc *desc, brz_slot slot) {
    if (slot == BRZ_RNN_ATTENTION) return brz_rnn_is_gru(desc->cell) ? NULL : "a GRU";
    const bool is_lstms = slot == BRZ_RNN_SRC_CELL || slot == BRZ_RNN_DST_CELL ||
                          slot == BRZ_RNN_PEEPHOLE || slot == BRZ_RNN_PROJECTION;
    return is_lstms && desc->cell != BRZ_RNN_LSTM ? "an LSTM" : NULL;
}

static brz_status check_presence(const brz_rnn_desc *desc, const brz_rnn_member *m) {
    const brz_tensor *value = field_at(desc, m->offset), *diff = field_at(desc, m->diff_offset);
    const char *owner = other_owner(desc, m->slot);
    if ((value || diff) && owner)
        return brz_fail(BRZ_INVALID, "%s is given, but only %s has it",
                        value ? m->name : m->diff_name, owner);
    if (diff && !desc->diff_dst)
        return brz_fail(BRZ_INVALID,
                        "%s is given, but the forward pass (diff_dst is NULL) does not take it",
                        m->diff_name);
    if (value && desc->diff_dst && m->role == BRZ_RNN_OUTPUT)
        return brz_fail(BRZ_INVALID, "%s is given, but the backward pass does not take it",
                        m->name);
    const bool is_state = strncmp(m->dims, "LDN", 3) == 0;
    if (diff && !value && m->role != BRZ_RNN_OUTPUT && !is_state && m->slot != BRZ_SRC)
        return brz_fail(BRZ_INVALID, "%s is given, but %s is NULL", m->diff_name, m->name);
    return BRZ_OK;
}

// The main output is already the first operand.
static brz_status add_member(brz_operation *op, const brz_rnn_desc *desc, const brz_rnn_member *m) {
    const brz_tensor *value = field_at(desc, m->offset), *diff = field_at(desc, m->diff_offset);
    const bool is_output = m->role == BRZ_RNN_OUTPUT;
    const bool is_needed =
        m->slot == BRZ_SRC || m->slot == BRZ_WEIGHTS || m->slot == BRZ_RNN_STATE_WEIGHTS;
    if (is_needed || (value && m->slot != BRZ_DST))
        BRZ_TRY(brz_operation_add(op, m->slot, m->name, value,
                                  BRZ_QUANTISED | (is_output ? BRZ_WRITTEN : BRZ_READ)));
    if (!diff || m->slot == BRZ_SRC) return BRZ_OK;
    return brz_operation_add(op, BRZ_DIFF(m->slot), m->diff_name, diff,
                             is_output ? BRZ_READ : BRZ_WRITTEN);
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_rnn_desc desc;
    BRZ_TRY(brz_import("the RNN descriptor", &desc, sizeof desc, theirs, *(const uint32_t *)theirs,
                       FIRST_DESC_SIZE));
    BRZ_TRY(check_settings(&desc));
    for (int m = 0; m < BRZ_RNN_MEMBERS; m++) BRZ_TRY(check_presence(&desc, &brz_rnn_members[m]));
    BRZ_TRY(desc.diff_dst
                ? brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", desc.diff_src, BRZ_WRITTEN)
                : brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    for (int m = 0; m < BRZ_RNN_MEMBERS; m++) BRZ_TRY(add_member(op, &desc, &brz_rnn_members[m]));

    brz_rnn_settings *s = (brz_rnn_settings *)op->settings;
    *s = (brz_rnn_settings){.shape = {.cell = desc.cell, .direction = desc.direction},
                            .backward = desc.diff_dst != NULL,
                            .reset_first = desc.reset_first,
                            .accumulates = desc.accumulate};
    op->algorithm = desc.activation ? desc.activation : BRZ_TANH;
    op->alpha = op->algorithm == BRZ_RELU ? desc.alpha : 0;
    op->math = desc.math;
    op->prints_own_scales = true;
    BRZ_TRY(brz_rnn_measure(op, &s->shape));
    if (desc.has_workspace) {
        const int64_t words = brz_rnn_workspace_bytes(&s->shape) / (int64_t)sizeof(float);
        BRZ_TRY(brz_operation_add(op, BRZ_WORKSPACE, "workspace", BRZ_TENSOR(BRZ_F32, words),
                                  s->backward ? BRZ_READ : BRZ_WRITTEN));
    }
    return brz_operation_add_post_ops(op, desc.post_ops);
}

// The axis of brz_rnn_views that each of a tensor's dims lies along.
static const int *axes_of(const brz_rnn_member *m, const brz_tensor *tensor) {
    static const int in_order[] = {0, 1, 2, 3, 4}, rows[] = {0, 1, 3, 4}, one_gate[] = {0, 1, 2, 4};
    const size_t rank = strlen(m->dims);
    const int *axes = rank != 4 ? in_order : m->role == BRZ_RNN_MATRIX ? one_gate : rows;
    return axes + (rank - tensor->rank);
}

static void lay_out_matrix(const brz_hw *hw, const brz_rnn_member *m, brz_tensor *tensor) {
    const int *axes = axes_of(m, tensor);
    brz_tensor whole = *BRZ_TENSOR_ANY(tensor->dtype, 1, 1, 1, 1, 1);
    for (uint32_t d = 0; d < tensor->rank; d++) whole.dims[axes[d]] = tensor->dims[d];
    if (!tensor->rank || axes[0] > 2) return;
    brz_rnn_weights_layout(hw, &whole);
    tensor->layout = BRZ_STRIDED;
    tensor->block_count = whole.block_count;
    for (int d = 0; d < (int)tensor->rank; d++) {
        tensor->strides[d] = whole.strides[axes[d]];
        for (uint32_t b = 0; b < whole.block_count; b++)
            if (whole.blocks[b].dim == axes[d])
                tensor->blocks[b] = (brz_block){d, whole.blocks[b].size};
    }
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_layout_like(&op->operands[0].tensor, brz_rnn_tensor(op, BRZ_SRC));
    for (const brz_rnn_member *m = brz_rnn_members; m < brz_rnn_members + BRZ_RNN_MEMBERS; m++) {
        const int operand = brz_operation_find(op, m->slot);
        if (m->role == BRZ_RNN_MATRIX && operand != BRZ_NO_OPERAND &&
            op->operands[operand].tensor.layout == BRZ_ANY)
            lay_out_matrix(hw, m, &op->operands[operand].tensor);
    }
}

static brz_view *view_in(brz_rnn_views *views, const brz_rnn_member *m) {
    return (brz_view *)((char *)views + m->view_offset);
}

static void lower_member(const brz_operation *op, const brz_rnn_member *m, brz_rnn *rnn) {
    const int value = brz_operation_find(op, m->slot);
    const int diff = brz_operation_find(op, BRZ_DIFF(m->slot));
    if (diff != BRZ_NO_OPERAND)
        *view_in(&rnn->diffs, m) =
            brz_lower_view_on(op, diff, axes_of(m, &op->operands[diff].tensor));
    if (value == BRZ_NO_OPERAND) return;
    const int *axes = axes_of(m, &op->operands[value].tensor);
    const brz_factors factors = brz_lower_factors(op, value, axes);
    *view_in(&rnn->values, m) = brz_lower_view_on(op, value, axes);
    *view_in(&rnn->scales, m) = factors.scales;
    *view_in(&rnn->zero_points, m) = factors.zero_points;
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const brz_rnn_settings *s = brz_rnn_settings_of(op);
    brz_rnn rnn = {.shape = s->shape,
                   .activation = op->algorithm,
                   .alpha = op->alpha,
                   .reset_first = s->reset_first,
                   .accumulates = s->accumulates,
                   .math = op->math,
                   .argument_count = 1 + op->operand_count};
    for (int m = 0; m < BRZ_RNN_MEMBERS; m++) lower_member(op, &brz_rnn_members[m], &rnn);
    const int workspace = brz_operation_find(op, BRZ_WORKSPACE);
    if (workspace != BRZ_NO_OPERAND) rnn.workspace = brz_lower_view_on(op, workspace, NULL);
    brz_lower_dst(op, &rnn.chain);
    brz_lower_post_ops(op, &rnn.chain);
    return brz_plan_rnn(plan, &rnn);
}

const brz_operation_kind brz_rnn_kind = {"rnn",          describe, brz_rnn_check_types,
                                         choose_layouts, lower,    brz_rnn_print};

brz_status brz_rnn_create(brz_device *device, const brz_rnn_desc *desc, brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_RNN, primitive);
}
