// Batch and group norm in three stages: a reduction for each channel, coefficients from its partial
// results, and a sweep that applies them.
#include "ops/channel_norm.h"
#include "ops/lower.h"
#include "plan/channel_norm.h"
#include "plan/map.h"

enum { SAMPLE, CHANNEL }; // the first two axes, of the tensors and of the coefficients

typedef struct lowering {
    const brz_operation *op;
    brz_plan *plan;
    const brz_channel_norm *norm;
    brz_space space, channels; // the second has 1 along the axes that a channel's sums run over
    brz_norm_coefficients coefficients;
} lowering;

// It has no dtype if the tensor is absent. A vector lies along the channels.
static brz_view view_of(const lowering *l, brz_slot slot) {
    const int index = brz_operation_find(l->op, slot);
    if (index == BRZ_NO_OPERAND) return (brz_view){0};
    const bool is_vector = l->op->operands[index].tensor.rank == 1;
    return brz_lower_view_on(l->op, index, is_vector ? (const int[]){CHANNEL} : NULL);
}

static unsigned swept_axes(const lowering *l) {
    return ~(1u << CHANNEL | (l->coefficients.samples > 1) << SAMPLE);
}

static brz_view coefficient(const lowering *l, brz_coefficient which) {
    brz_place place = l->coefficients.result;
    place.offset += which * l->coefficients.pitch * (int64_t)sizeof(float);
    return brz_sweep_dense(place, &l->space, swept_axes(l));
}

// Where the mask is zero, so is the value that it selects in the gradient's place.
static void append_masking(const lowering *l, brz_chain *chain) {
    const brz_view mask = view_of(l, BRZ_DST), masked = view_of(l, BRZ_DIFF(BRZ_SRC1));
    if (mask.dtype) brz_chain_append(chain, BRZ_SELECT, 0, 0, &mask, &mask);
    if (masked.dtype) brz_chain_append(chain, BRZ_STORE, 0, 0, &masked, NULL);
}

static brz_status plan_partials(lowering *l) {
    const bool backward = l->norm->backward;
    const brz_view src = view_of(l, backward ? BRZ_DIFF(BRZ_DST) : BRZ_SRC);
    const brz_view layout = coefficient(l, BRZ_CENTRE);
    brz_reduce reduce = {.fold = backward ? BRZ_FOLD_GRADIENT : BRZ_FOLD_MOMENTS,
                         .partials = &l->coefficients.partials};
    brz_chain_init(&reduce.term, &l->space, &src);
    brz_chain_init(&reduce.chain, &l->channels, &layout);
    if (backward) {
        append_masking(l, &reduce.term);
        reduce.other = view_of(l, BRZ_SRC);
        reduce.centre = l->coefficients.mean;
        brz_view *centre = &reduce.centre;
        if (l->coefficients.group_size > 1) {
            if (centre->block_count)
                return brz_fail(BRZ_UNSUPPORTED,
                                "group norm's backward pass takes no blocked mean");
            centre->grouped = true;
            centre->blocks[centre->block_count++] =
                (brz_block){CHANNEL, (int32_t)l->coefficients.group_size};
        }
    }
    return brz_plan_reduce(l->plan, &reduce);
}

static brz_status plan_affine(const lowering *l) {
    brz_affine affine = {.swept = swept_axes(l), .src = view_of(l, BRZ_SRC)};
    if (l->norm->backward) {
        affine.gradient = view_of(l, BRZ_DIFF(BRZ_DST));
        affine.mask = view_of(l, BRZ_DST);
    }
    for (int c = 0; c < brz_affine_coefficients(&affine); c++)
        affine.coefficients[c] = coefficient(l, (brz_coefficient)c);
    brz_lower_dst(l->op, &affine.chain);
    brz_lower_post_ops(l->op, &affine.chain);
    return brz_plan_affine(l->plan, &affine);
}

static brz_status lower_forward(lowering *l) {
    if (!l->norm->fixed_statistics) BRZ_TRY(plan_partials(l));
    BRZ_TRY(brz_plan_norm_coefficients(l->plan, &l->coefficients));
    return plan_affine(l);
}

// With fixed statistics, diff_src does not depend on src.
static brz_status plan_fixed_gradient(const lowering *l) {
    brz_map map = {.has_src = true, .src = view_of(l, BRZ_DIFF(BRZ_DST))};
    const brz_view gain = coefficient(l, BRZ_GAIN);
    brz_lower_dst(l->op, &map.chain);
    append_masking(l, &map.chain);
    brz_chain_append(&map.chain, BRZ_MUL, 0, 0, &gain, NULL);
    return brz_plan_map(l->plan, &map);
}

// Sums one field of the partial results over the splits and samples, which become axes 2 and 0.
static brz_status plan_channel_sum(const lowering *l, int field, const brz_view *dst) {
    const brz_partials *partials = &l->coefficients.partials;
    const int64_t channels = l->space.dims[CHANNEL];
    const brz_space space = {3, {l->coefficients.samples, channels, partials->splits}};
    brz_view src = {.place = partials->view.place,
                    .dtype = BRZ_F32,
                    .alignment = partials->results % 4 ? 4 : 16,
                    .strides = {channels, 1, partials->results}};
    src.place.offset += field * partials->splits * partials->results * (int64_t)sizeof(float);
    const brz_view weights = coefficient(l, BRZ_INVERSE_DEVIATION);
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &space, &src);
    if (field) brz_chain_append(&sum.term, BRZ_MUL, 0, 0, &weights, NULL);
    brz_chain_init(&sum.chain, &(brz_space){3, {1, channels, 1}}, dst);
    return brz_plan_reduce(l->plan, &sum);
}

static brz_status lower_backward(lowering *l) {
    brz_norm_coefficients *c = &l->coefficients;
    brz_view sums[] = {view_of(l, BRZ_DIFF(BRZ_SHIFT)), view_of(l, BRZ_DIFF(BRZ_SCALE))};
    if (!l->norm->fixed_statistics || sums[0].dtype || sums[1].dtype) BRZ_TRY(plan_partials(l));
    for (int field = 0; field < BRZ_COUNT(sums); field++) {
        if (c->samples > 1 || c->group_size > 1 || sums[field].dtype != BRZ_F32) continue;
        *(field ? &c->diff_scale : &c->diff_shift) = sums[field];
        sums[field] = (brz_view){0};
    }
    BRZ_TRY(brz_plan_norm_coefficients(l->plan, c));
    BRZ_TRY(l->norm->fixed_statistics ? plan_fixed_gradient(l) : plan_affine(l));
    for (int field = 0; field < BRZ_COUNT(sums); field++)
        if (sums[field].dtype) BRZ_TRY(plan_channel_sum(l, field, &sums[field]));
    return BRZ_OK;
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
    lowering l = {.op = op, .plan = plan, .norm = brz_channel_norm_of(op)};
    l.space = l.channels = brz_lower_space(op, 0);
    if (!brz_space_count(&l.space)) return lower_empty(op, plan);
    for (int axis = 0; axis < l.space.rank; axis++)
        if (axis != CHANNEL && !(axis == SAMPLE && l.norm->per_sample)) l.channels.dims[axis] = 1;

    const int64_t samples = l.channels.dims[SAMPLE], channels = l.channels.dims[CHANNEL];
    const int64_t groups = l.norm->per_sample ? l.norm->groups : channels;
    const int64_t pitch = brz_round_up(samples * channels, 4); // keeps each plane aligned
    l.coefficients = (brz_norm_coefficients){
        .backward = l.norm->backward,
        .epsilon = l.norm->epsilon,
        .samples = samples,
        .groups = groups,
        .group_size = channels / groups,
        .terms = brz_space_count(&l.space) / samples / groups,
        .mean = view_of(&l, BRZ_MEAN),
        .variance = view_of(&l, BRZ_VARIANCE),
        .scale = view_of(&l, BRZ_SCALE),
        .shift = view_of(&l, BRZ_SHIFT),
        .result = brz_plan_scratch(plan, BRZ_COEFFICIENTS * pitch * (int64_t)sizeof(float)),
        .pitch = pitch};
    return l.norm->backward ? lower_backward(&l) : lower_forward(&l);
}
