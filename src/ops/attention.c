// Scaled dot-product attention: its descriptor, and the rules on its tensors.
#include "ops/attention.h"

#include <math.h>

#include "ops/dropout.h"
#include "plan/attention.h"

#define FIRST_DESC_SIZE 176

static brz_status add_optional(brz_operation *op, brz_slot slot, const char *name,
                               const brz_tensor *tensor, unsigned use) {
    return tensor ? brz_operation_add(op, slot, name, tensor, use) : BRZ_OK;
}

static brz_status add_forward_outputs(brz_operation *op, const brz_attention_desc *desc) {
    if (desc->diff_query || desc->diff_key || desc->diff_value)
        return brz_fail(BRZ_INVALID, "a gradient is given, but diff_dst is NULL");
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc->dst, BRZ_WRITTEN));
    return add_optional(op, BRZ_LOG_SUM_EXP, "log_sum_exp", desc->log_sum_exp, BRZ_WRITTEN);
}

static brz_status add_backward(brz_operation *op, const brz_attention_desc *desc) {
    if (desc->post_ops.count)
        return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                        desc->post_ops.count);
    if (desc->page_table)
        return brz_fail(BRZ_UNSUPPORTED, "page_table is given, but a backward pass takes none");
    BRZ_TRY(
        brz_operation_add(op, BRZ_DIFF(BRZ_QUERY), "diff_query", desc->diff_query, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_KEY), "diff_key", desc->diff_key, BRZ_WRITTEN));
    BRZ_TRY(
        brz_operation_add(op, BRZ_DIFF(BRZ_VALUE), "diff_value", desc->diff_value, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", desc->diff_dst, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc->dst, BRZ_READ));
    return brz_operation_add(op, BRZ_LOG_SUM_EXP, "log_sum_exp", desc->log_sum_exp, BRZ_READ);
}

static brz_status add_dropout(brz_operation *op, const brz_attention_desc *desc) {
    if (!desc->dropout && (desc->dropout_seed || desc->dropout_offset))
        return brz_fail(BRZ_INVALID, "a seed or an offset is given, but dropout is NULL");
    if (!desc->dropout) return BRZ_OK;
    BRZ_TRY(brz_operation_add(op, BRZ_ATTENTION_DROPOUT, "dropout", desc->dropout, BRZ_BROADCASTS));
    const brz_post_op step =
        brz_dropout(desc->dropout, desc->dropout_seed, desc->dropout_offset, NULL);
    return brz_dropout_import(op, "dropout", &step);
}

static brz_status import_settings(brz_operation *op, const brz_attention_desc *desc) {
    if (desc->causal > BRZ_CAUSAL_BOTTOM_RIGHT)
        return brz_fail(BRZ_INVALID, "causal is %u, which is not a brz_causal", desc->causal);
    if (desc->window < 0)
        return brz_fail(BRZ_INVALID, "window is %" PRId64 "; it must be positive, or 0 for none",
                        desc->window);
    if (desc->soft_cap != 0 && !(isnormal(desc->soft_cap) && desc->soft_cap > 0))
        return brz_fail(BRZ_INVALID,
                        "soft_cap is %g; it must be positive and finite, or 0 for none",
                        desc->soft_cap);
    if (desc->scale && !isfinite(*desc->scale))
        return brz_fail(BRZ_INVALID, "scale is %g; it must be finite", *desc->scale);
    const brz_attention_settings settings = {.window = desc->window,
                                             .causal = desc->causal,
                                             .scale = desc->scale ? *desc->scale : 0,
                                             .soft_cap = desc->soft_cap,
                                             .has_scale = desc->scale != NULL,
                                             .backward = desc->diff_dst != NULL};
    memcpy(op->settings, &settings, sizeof settings);
    return BRZ_OK;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_attention_desc desc;
    BRZ_TRY(brz_import("the attention descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(import_settings(op, &desc));
    op->reads_nibbles = true; // a wider copy of a whole cache would cost more than attending to it
    BRZ_TRY(desc.diff_dst ? add_backward(op, &desc) : add_forward_outputs(op, &desc));
    const unsigned input = desc.diff_dst ? BRZ_READ : BRZ_QUANTISED;
    BRZ_TRY(brz_operation_add(op, BRZ_QUERY, "query", desc.query, input));
    BRZ_TRY(brz_operation_add(op, BRZ_KEY, "key", desc.key, input));
    BRZ_TRY(brz_operation_add(op, BRZ_VALUE, "value", desc.value, input));
    BRZ_TRY(add_optional(op, BRZ_ATTENTION_MASK, "mask", desc.mask, BRZ_READ));
    BRZ_TRY(add_optional(op, BRZ_QUERY_LENGTHS, "query_lengths", desc.query_lengths, BRZ_READ));
    BRZ_TRY(add_optional(op, BRZ_KEY_LENGTHS, "key_lengths", desc.key_lengths, BRZ_READ));
    BRZ_TRY(add_optional(op, BRZ_PAGE_TABLE, "page_table", desc.page_table, BRZ_READ));
    BRZ_TRY(add_dropout(op, &desc));
    return desc.diff_dst ? BRZ_OK : brz_operation_add_post_ops(op, desc.post_ops);
}

int64_t brz_attention_keys(const brz_operation *op) {
    const brz_tensor *table = brz_attention_tensor_in(op, BRZ_PAGE_TABLE);
    return brz_attention_dims(op, BRZ_KEY)[2] * (table ? table->dims[1] : 1);
}

enum { FREE = -1 };
#define DIMS(...)                                                                                  \
    BRZ_COUNT_OF_(int64_t, __VA_ARGS__), (const int64_t[]) { __VA_ARGS__ }

// An absent tensor passes.
static brz_status check_dims(const brz_operation *op, brz_slot slot, const char *form, int rank,
                             const int64_t *dims) {
    const int index = brz_operation_find(op, slot);
    if (index == BRZ_NO_OPERAND) return BRZ_OK;
    const brz_operand *operand = &op->operands[index];
    bool fits = (int)operand->tensor.rank == rank;
    int64_t shown[BRZ_MAX_RANK];
    for (int dim = 0; dim < rank; dim++) {
        fits &= dims[dim] == FREE || dims[dim] == operand->tensor.dims[dim];
        shown[dim] = dims[dim] == FREE ? BRZ_DYNAMIC : dims[dim];
    }
    if (!fits)
        return brz_fail(BRZ_INVALID, "%s is %s, but must be %s, here %s", operand->name,
                        BRZ_DIMS_OF(&operand->tensor), form, brz_dims_format(shown, rank).chars);
    for (int dim = 0; dim < rank; dim++)
        if (operand->tensor.dims[dim] > BRZ_ATTENTION_MAX_DIM)
            return brz_fail(BRZ_UNSUPPORTED, "%s is %s, but attention's dims end at 2^28",
                            operand->name, BRZ_DIMS_OF(&operand->tensor));
    return BRZ_OK;
}

static brz_status check_shapes(const brz_operation *op) {
    const bool is_paged = brz_attention_tensor_in(op, BRZ_PAGE_TABLE);
    const int64_t *q = brz_attention_dims(op, BRZ_QUERY), *k = brz_attention_dims(op, BRZ_KEY),
                  *v = brz_attention_dims(op, BRZ_VALUE);
    BRZ_TRY(
        check_dims(op, BRZ_QUERY, "[batch, heads, queries, size]", DIMS(FREE, FREE, FREE, FREE)));
    BRZ_TRY(check_dims(op, BRZ_KEY,
                       is_paged ? "[pages, key heads, page size, size]"
                                : "[batch, key heads, keys, size]",
                       DIMS(is_paged ? FREE : q[0], FREE, FREE, q[3])));
    BRZ_TRY(check_dims(op, BRZ_VALUE, "as key is but for its size", DIMS(k[0], k[1], k[2], FREE)));
    BRZ_TRY(check_dims(op, BRZ_DST, "[batch, heads, queries, value size]",
                       DIMS(q[0], q[1], q[2], v[3])));
    BRZ_TRY(check_dims(op, BRZ_LOG_SUM_EXP, "[batch, heads, queries]", 3, q));
    BRZ_TRY(check_dims(op, BRZ_QUERY_LENGTHS, "[batch]", 1, q));
    BRZ_TRY(check_dims(op, BRZ_KEY_LENGTHS, "[batch]", 1, q));
    BRZ_TRY(check_dims(op, BRZ_PAGE_TABLE, "[batch, pages per sequence]", DIMS(q[0], FREE)));
    BRZ_TRY(check_dims(op, BRZ_DIFF(BRZ_QUERY), "as query is", 4, q));
    BRZ_TRY(check_dims(op, BRZ_DIFF(BRZ_KEY), "as key is", 4, k));
    BRZ_TRY(check_dims(op, BRZ_DIFF(BRZ_VALUE), "as value is", 4, v));
    BRZ_TRY(check_dims(op, BRZ_DIFF(BRZ_DST), "as dst is", DIMS(q[0], q[1], q[2], v[3])));
    if (!q[3] || !v[3]) return brz_fail(BRZ_INVALID, "a head's size is 0; the least is 1");
    if (k[1] ? q[1] % k[1] : q[1])
        return brz_fail(BRZ_INVALID,
                        "key has %" PRId64 " heads, which do not divide query's %" PRId64, k[1],
                        q[1]);
    if (brz_attention_keys(op) > BRZ_ATTENTION_MAX_DIM || q[1] * q[2] > BRZ_ATTENTION_MAX_DIM)
        return brz_fail(BRZ_UNSUPPORTED,
                        "a sequence has over 2^28 keys, or over 2^28 queries in all its heads");
    return BRZ_OK;
}

static brz_status check_mask(const brz_operation *op) {
    const brz_tensor *mask = brz_attention_tensor_in(op, BRZ_ATTENTION_MASK);
    if (!mask) return BRZ_OK;
    const int64_t *q = brz_attention_dims(op, BRZ_QUERY);
    const int64_t scores[] = {q[0], q[1], q[2], brz_attention_keys(op)};
    const int missing = 4 - (int)mask->rank;
    bool fits = missing >= 0;
    for (int dim = 0; fits && dim < (int)mask->rank; dim++)
        fits = mask->dims[dim] == 1 || mask->dims[dim] == scores[missing + dim];
    if (!fits)
        return brz_fail(BRZ_INVALID,
                        "mask is %s, which does not broadcast to [batch, heads, queries, keys], %s",
                        BRZ_DIMS_OF(mask), brz_dims_format(scores, 4).chars);
    const unsigned types = BRZ_TYPE_BIT(BRZ_F32) | BRZ_TYPE_BIT(BRZ_F16) | BRZ_TYPE_BIT(BRZ_BF16) |
                           BRZ_TYPE_BIT(BRZ_U8) | BRZ_TYPE_BIT(BRZ_S8);
    if (types & BRZ_TYPE_BIT(mask->dtype)) return BRZ_OK;
    return brz_fail(BRZ_INVALID,
                    "mask is %s; it must be f32, f16 or bf16 to add, or u8 or s8 to hide",
                    brz_dtype_name(mask->dtype));
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(check_shapes(op));
    for (const brz_operand *o = op->operands; o < op->operands + op->operand_count; o++) {
        const bool counts =
            o->slot == BRZ_QUERY_LENGTHS || o->slot == BRZ_KEY_LENGTHS || o->slot == BRZ_PAGE_TABLE;
        const brz_dtype needed = counts ? BRZ_S32 : BRZ_F32;
        if ((counts || o->slot == BRZ_LOG_SUM_EXP) && o->tensor.dtype != needed)
            return brz_fail(BRZ_INVALID, "%s is %s; it must be %s", o->name,
                            brz_dtype_name(o->tensor.dtype), brz_dtype_name(needed));
        if (counts && o->tensor.block_count)
            return brz_fail(BRZ_UNSUPPORTED, "%s has blocks, but can only have strides", o->name);
    }
    return check_mask(op);
}

// Inputs are row-major; dst follows the query, and a gradient its tensor.
static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    static const brz_slot followers[][2] = {{BRZ_DST, BRZ_QUERY},
                                            {BRZ_DIFF(BRZ_DST), BRZ_DST},
                                            {BRZ_DIFF(BRZ_QUERY), BRZ_QUERY},
                                            {BRZ_DIFF(BRZ_KEY), BRZ_KEY},
                                            {BRZ_DIFF(BRZ_VALUE), BRZ_VALUE}};
    for (brz_operand *o = op->operands; o < op->operands + op->operand_count; o++)
        if (o->slot >= BRZ_QUERY && o->slot <= BRZ_ATTENTION_MASK && o->tensor.layout == BRZ_ANY)
            brz_tensor_pack(&o->tensor, NULL);
    for (int i = 0; i < BRZ_COUNT(followers); i++) {
        const int index = brz_operation_find(op, followers[i][0]);
        if (index != BRZ_NO_OPERAND)
            brz_layout_like(&op->operands[index].tensor,
                            brz_attention_tensor_in(op, followers[i][1]));
    }
}

const brz_operation_kind brz_attention_kind = {
    "sdpa", describe, check, choose_layouts, brz_attention_lower, brz_attention_print};

brz_status brz_attention_create(brz_device *device, const brz_attention_desc *desc,
                                brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_ATTENTION, primitive);
}
