// Lowers batch and group norm to the channel norm family.
#include "ops/channel_norm.h"
#include "ops/lower.h"
#include "plan/channel_norm.h"
#include "plan/map.h"

// It has no dtype if the tensor is absent. A vector lies along the channels.
static brz_view view_of(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    if (index == BRZ_NO_OPERAND) return (brz_view){0};
    const bool is_vector = op->operands[index].tensor.rank == 1;
    return brz_lower_view_on(op, index, is_vector ? (const int[]){BRZ_CHANNEL_AXIS} : NULL);
}

// The statistics and gradients of an empty src are zero.
static brz_status lower_empty(const brz_operation *op, brz_plan *plan) {
    for (int i = 0; i < op->operand_count; i++) {
        if (!op->operands[i].written || brz_tensor_is_empty(&op->operands[i].tensor)) continue;
        const brz_space space = brz_lower_space(op, i);
        const brz_view view = brz_lower_view_on(op, i, NULL);
        brz_map zeros = {.has_src = false};
        brz_chain_init(&zeros.chain, &space, &view);
        BRZ_TRY(brz_plan_map(plan, &zeros));
    }
    return BRZ_OK;
}

brz_status brz_channel_norm_lower(const brz_operation *op, brz_plan *plan) {
    const brz_channel_norm *norm = brz_channel_norm_of(op);
    const brz_space space = brz_lower_space(op, 0);
    if (!brz_space_count(&space)) return lower_empty(op, plan);

    const int64_t samples = norm->per_sample ? space.dims[BRZ_SAMPLE_AXIS] : 1;
    const int64_t channels = space.dims[BRZ_CHANNEL_AXIS];
    const int64_t groups = norm->per_sample ? norm->groups : channels;
    brz_norm problem = {
        .given_statistics = norm->given_statistics,
        .coefficients = {.backward = norm->backward,
                         .epsilon = norm->epsilon,
                         .samples = samples,
                         .groups = groups,
                         .group_size = channels / groups,
                         .terms = brz_space_count(&space) / samples / groups,
                         .mean = view_of(op, BRZ_MEAN),
                         .variance = view_of(op, BRZ_VARIANCE),
                         .scale = view_of(op, BRZ_SCALE),
                         .shift = view_of(op, BRZ_SHIFT)},
        .affine = {.swept = ~(1u << BRZ_CHANNEL_AXIS | (unsigned)(samples > 1) << BRZ_SAMPLE_AXIS),
                   .src = view_of(op, BRZ_SRC),
                   .gradient = view_of(op, BRZ_DIFF(BRZ_DST))},
        .masked_gradient = view_of(op, BRZ_DIFF(BRZ_SRC1)),
        .channel_sums = {view_of(op, BRZ_DIFF(BRZ_SHIFT)), view_of(op, BRZ_DIFF(BRZ_SCALE))}};
    if (norm->backward) problem.affine.mask = view_of(op, BRZ_DST);
    brz_lower_dst(op, &problem.affine.chain);
    brz_lower_post_ops(op, &problem.affine.chain);
    return brz_plan_norm(plan, &problem);
}
