// From attention's operands to its family's problem.
#include <math.h>

#include "ops/attention.h"
#include "ops/lower.h"
#include "plan/attention.h"

static brz_view own_view(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? (brz_view){0} : brz_lower_view_on(op, index, NULL);
}

// Of scales, zero points and scalars.
static brz_view broadcast_view(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? (brz_view){0} : brz_lower_view(op, index);
}

static brz_view mask_view(const brz_operation *op) {
    const int index = brz_operation_find(op, BRZ_ATTENTION_MASK);
    if (index == BRZ_NO_OPERAND) return (brz_view){0};
    const brz_tensor *mask = &op->operands[index].tensor;
    int axes[BRZ_MAX_RANK];
    for (int dim = 0; dim < (int)mask->rank; dim++)
        axes[dim] = mask->dims[dim] == 1 ? BRZ_NO_AXIS : 4 - (int)mask->rank + dim;
    return brz_lower_view_on(op, index, axes);
}

// A view of each 32-bit word of an integer, if the operation has it.
static void word_views(const brz_operation *op, brz_slot slot, brz_view *words) {
    brz_view word = broadcast_view(op, slot);
    const int count = word.dtype ? brz_dtype_bits(word.dtype) / 32 : 0;
    word.dtype = BRZ_F32;
    word.alignment = 4;
    for (int i = 0; i < count; i++, word.place.offset += 4) words[i] = word;
}

static void lower_views(const brz_operation *op, brz_attention *problem) {
    static const brz_slot slots[] = {[BRZ_ATT_QUERY] = BRZ_QUERY,
                                     [BRZ_ATT_KEY] = BRZ_KEY,
                                     [BRZ_ATT_VALUE] = BRZ_VALUE,
                                     [BRZ_ATT_DIFF_DST] = BRZ_DIFF(BRZ_DST),
                                     [BRZ_ATT_DIFF_KEY] = BRZ_DIFF(BRZ_KEY),
                                     [BRZ_ATT_DIFF_VALUE] = BRZ_DIFF(BRZ_VALUE),
                                     [BRZ_ATT_LOG_SUM_EXP] = BRZ_LOG_SUM_EXP,
                                     [BRZ_ATT_QUERY_LENGTHS] = BRZ_QUERY_LENGTHS,
                                     [BRZ_ATT_KEY_LENGTHS] = BRZ_KEY_LENGTHS,
                                     [BRZ_ATT_PAGE_TABLE] = BRZ_PAGE_TABLE};
    for (int t = 0; t < BRZ_COUNT(slots); t++) problem->views[t] = own_view(op, slots[t]);
    for (int t = 0; t < BRZ_COUNT(problem->scales); t++) {
        problem->scales[t] = broadcast_view(op, BRZ_SCALES(slots[t]));
        problem->zero_points[t] = broadcast_view(op, BRZ_ZERO_POINTS(slots[t]));
    }
    if (brz_attention_is_backward(problem)) problem->views[BRZ_ATT_DST] = own_view(op, BRZ_DST);
    problem->views[BRZ_ATT_MASK] = mask_view(op);
    if (!brz_attention_tensor_in(op, BRZ_ATTENTION_DROPOUT)) return;
    problem->views[BRZ_ATT_DROPOUT] = broadcast_view(op, BRZ_ATTENTION_DROPOUT);
    word_views(op, BRZ_DROPOUT_SEED, &problem->views[BRZ_ATT_SEED]);
    word_views(op, BRZ_DROPOUT_OFFSET, &problem->views[BRZ_ATT_SEED + 2]);
}

brz_status brz_attention_lower(const brz_operation *op, brz_plan *plan) {
    const brz_attention_settings s = brz_attention_settings_of(op);
    const int64_t *q = brz_attention_dims(op, BRZ_QUERY), *v = brz_attention_dims(op, BRZ_VALUE);
    const int64_t keys = brz_attention_keys(op), unlimited = q[2] + keys;
    const int reach = (int)(s.window ? brz_lesser(s.window - 1, unlimited) : unlimited);
    brz_attention problem = {.batch = (int)q[0],
                             .key_heads = (int)v[1],
                             .group = (int)(q[1] / v[1]),
                             .queries = (int)q[2],
                             .keys = (int)keys,
                             .size = (int)q[3],
                             .value_size = (int)v[3],
                             .pages = (int)v[0],
                             .page_size = (int)v[2],
                             .before = reach,
                             .after = s.causal ? 0 : reach,
                             .from_end = s.causal != BRZ_CAUSAL_TOP_LEFT,
                             .scale = s.has_scale ? s.scale : (float)(1 / sqrt((double)q[3])),
                             .soft_cap = s.soft_cap};
    lower_views(op, &problem);
    brz_lower_dst(op, &problem.chain);
    brz_lower_post_ops(op, &problem.chain);
    return brz_plan_attention(plan, &problem);
}
