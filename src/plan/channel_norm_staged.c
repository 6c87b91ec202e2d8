// A channel norm in three stages, on any device: a reduction for each channel, coefficients from
// its partial results, and a sweep that applies them.
#include "plan/channel_norm.h"
#include "plan/map.h"

typedef struct stages {
    brz_plan *plan;
    const brz_norm *norm;
    brz_norm_coefficients coefficients;
} stages;

static brz_view coefficient(const stages *s, brz_coefficient which) {
    brz_place place = s->coefficients.result;
    place.offset += which * s->coefficients.pitch * (int64_t)sizeof(float);
    return brz_sweep_dense(place, &s->norm->affine.chain.space, s->norm->affine.swept);
}

// Where the mask is zero, so is the value that it selects in the gradient's place.
static void append_masking(const brz_norm *norm, brz_chain *chain) {
    const brz_view *mask = &norm->affine.mask, *masked = &norm->masked_gradient;
    if (mask->dtype) brz_chain_append(chain, BRZ_SELECT, 0, 0, mask, mask);
    if (masked->dtype) brz_chain_append(chain, BRZ_STORE, 0, 0, masked, NULL);
}

static brz_status plan_partials(stages *s) {
    const brz_affine *affine = &s->norm->affine;
    brz_norm_coefficients *c = &s->coefficients;
    const brz_view layout = coefficient(s, BRZ_CENTRE);
    brz_reduce reduce = {.fold = c->backward ? BRZ_FOLD_GRADIENT : BRZ_FOLD_MOMENTS,
                         .other = affine->src,
                         .centre = c->mean,
                         .partials = &c->partials};
    brz_chain_init(&reduce.term, &affine->chain.space,
                   c->backward ? &affine->gradient : &affine->src);
    append_masking(s->norm, &reduce.term);
    brz_chain_init(&reduce.chain, &affine->chain.space, &layout);
    for (int axis = 0; axis < reduce.chain.space.rank; axis++)
        if (affine->swept >> axis & 1) reduce.chain.space.dims[axis] = 1;
    if (c->backward && c->group_size > 1) {
        if (c->mean.block_count)
            return brz_fail(BRZ_UNSUPPORTED, "group norm's backward pass takes no blocked mean");
        reduce.centre.grouped = true;
        reduce.centre.block_count = 1;
        reduce.centre.blocks[0] = (brz_block){BRZ_CHANNEL_AXIS, (int32_t)c->group_size};
    }
    return brz_plan_reduce(s->plan, &reduce);
}

static brz_status plan_affine(const stages *s) {
    brz_affine affine = s->norm->affine;
    for (int c = 0; c < brz_affine_coefficients(&affine); c++)
        affine.coefficients[c] = coefficient(s, (brz_coefficient)c);
    return brz_plan_affine(s->plan, &affine);
}

static brz_status plan_forward(stages *s) {
    if (!s->norm->given_statistics) BRZ_TRY(plan_partials(s));
    BRZ_TRY(brz_plan_norm_coefficients(s->plan, &s->coefficients));
    return plan_affine(s);
}

// With given statistics, diff_src does not depend on src.
static brz_status plan_fixed_gradient(const stages *s) {
    brz_map map = {.has_src = true, .src = s->norm->affine.gradient};
    const brz_view gain = coefficient(s, BRZ_GAIN);
    brz_chain_copy(&map.chain, &s->norm->affine.chain);
    append_masking(s->norm, &map.chain);
    brz_chain_append(&map.chain, BRZ_MUL, 0, 0, &gain, NULL);
    return brz_plan_map(s->plan, &map);
}

static brz_status plan_backward(stages *s) {
    brz_norm_coefficients *c = &s->coefficients;
    const brz_view *sums = s->norm->channel_sums;
    const bool is_given = s->norm->given_statistics;
    if (!is_given || sums[0].dtype || sums[1].dtype) BRZ_TRY(plan_partials(s));
    const bool are_channels = c->samples == 1 && c->group_size == 1;
    if (are_channels && sums[0].dtype == BRZ_F32) c->diff_shift = sums[0];
    if (are_channels && sums[1].dtype == BRZ_F32) c->diff_scale = sums[1];
    BRZ_TRY(brz_plan_norm_coefficients(s->plan, c));
    BRZ_TRY(is_given ? plan_fixed_gradient(s) : plan_affine(s));

    brz_channel_sums rest = {.samples = c->samples,
                             .channels = c->groups * c->group_size,
                             .partials = c->partials,
                             .weights = coefficient(s, BRZ_INVERSE_DEVIATION)};
    if (!c->diff_shift.dtype) rest.sums[0] = sums[0];
    if (!c->diff_scale.dtype) rest.sums[1] = sums[1];
    return brz_plan_channel_sums(s->plan, &rest);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "sweeps"});
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    stages s = {plan, problem, ((const brz_norm *)problem)->coefficients};
    brz_norm_coefficients *c = &s.coefficients;
    c->pitch = brz_round_up(c->samples * c->groups * c->group_size, 4); // keeps each plane aligned
    c->result = brz_plan_scratch(plan, BRZ_COEFFICIENTS * c->pitch * (int64_t)sizeof(float));
    return c->backward ? plan_backward(&s) : plan_forward(&s);
}

const brz_impl brz_staged_norm = {"staged", choose, emit};
