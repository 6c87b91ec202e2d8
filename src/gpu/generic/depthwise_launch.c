// Plans a depthwise kernel whose tile is chosen: its strips, its filter and bias, and for the
// weights' gradient its partial sums and their reduction.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/generic/depthwise.h"
#include "plan/reduce.h"
#include "plan/reshape.h"

extern const brz_source brz_source_depthwise_filter_cl, brz_source_depthwise_slide_cl,
    brz_source_depthwise_gather_cl;

enum {
    WAVES = 4,           // of resident threads, so that the last one's idle share is small
    STEPS_PER_LEAD = 6,  // a strip's length, over the steps that it takes to get going
    GATHER_RESIDENT = 8, // work-groups to a unit
    FEW_RESULTS = 4096,  // for a unit
    ABREAST_BYTES = 64,  // of channels, in a work-group of the weights' gradient
};

typedef struct job {
    const brz_depthwise *depthwise;
    const brz_view *bias;
    int64_t steps, strip_steps;
    // The weights' gradient: see share_of_thread.
    int64_t image_tiles, across, tap_parts, splits;
    brz_view partials;
} job;

static int64_t patch_size(const brz_convolution *p) {
    return p->in_channels * p->axes[0].kernel * p->axes[1].kernel * p->axes[2].kernel;
}

// The data gradient's first step is the last window that starts at or above the image's top.
static int64_t first_step(const brz_depthwise *d) {
    const brz_window_axis *a = &d->problem.axes[1];
    return !d->spreads ? 0 : (a->pad - (a->pad < 0 ? a->stride - 1 : 0)) / a->stride;
}

// Tiles in one channel of the images, if each of them had `rows`.
static int64_t count_image_tiles(const brz_window_tiling *t, int64_t rows) {
    const int64_t *dims = t->chain->space.dims;
    return dims[BRZ_BATCH] * dims[BRZ_DEPTH] * rows * brz_ceil_div(dims[BRZ_WIDTH], t->columns);
}

static int64_t cut_strips(const brz_hw *hw, job *j) {
    const brz_depthwise *d = j->depthwise;
    const brz_window_tiling *t = &d->tiling;
    const brz_window_axis *a = &d->problem.axes[1];
    j->steps = d->spreads ? brz_ceil_div(a->input + a->pad - first_step(d) * a->stride, a->stride)
                          : a->output;
    const int64_t walkers =
        count_image_tiles(t, 1) * t->chain->space.dims[BRZ_CHANNEL] / t->channels;
    const int64_t resident = (int64_t)hw->units * d->resident * brz_window_threads(hw);
    const int64_t lead = brz_greater((brz_window_extent(a) - 1) / a->stride, 1);
    // While threads are too few to fill the device, short strips cost nothing.
    const int64_t strips = brz_greater(
        brz_lesser(brz_ceil_div(WAVES * resident, walkers), j->steps / (STEPS_PER_LEAD * lead)),
        brz_lesser(resident / walkers, j->steps / lead));
    j->strip_steps = brz_ceil_div(j->steps, brz_greater(strips, 1));
    return brz_ceil_div(j->steps, j->strip_steps);
}

static void describe_slide(brz_recipe *recipe, const job *j) {
    const brz_depthwise *d = j->depthwise;
    const brz_window_tiling *t = &d->tiling;
    brz_window_axis height = d->problem.axes[1];
    recipe->entry = "depthwise_slide";
    recipe->files[3] = &brz_source_depthwise_slide_cl;
    brz_define(recipe, "AHEAD", d->ahead);
    brz_define(recipe, "RESIDENT", d->resident);
    brz_pass_size(recipe, "steps", j->steps);
    brz_pass_size(recipe, "strip_steps", j->strip_steps);
    brz_pass_size(recipe, "first_read",
                  d->spreads ? first_step(d)
                             : brz_window_extent(&height) - height.stride - height.pad);
    brz_pass_size(recipe, "first_done",
                  d->spreads ? first_step(d) * height.stride - height.pad : 0);
    height.pad = 0; // those two carry it
    brz_define_stencil(recipe, 'H', &height, d->spreads, 1, 1);
    brz_define_stencil(recipe, 'W', &d->problem.axes[2], d->spreads, t->columns,
                       t->channels_last ? 1 : t->piece);
}

static void describe_gather(brz_recipe *recipe, const brz_convolution *p) {
    recipe->entry = "depthwise_gather";
    recipe->files[3] = &brz_source_depthwise_gather_cl;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const brz_window_axis *a = &p->axes[i];
        char name[] = "step_?";
        name[5] = "dhw"[i];
        brz_pass_window_axis(recipe, name[5], a);
        brz_pass_divisor(recipe, name, a->stride);
        brz_reach(recipe,
                  a->input + llabs(a->pad) + (a->output + 8) * a->stride + brz_window_extent(a));
    }
}

static void describe_filter(brz_recipe *recipe, const job *j) {
    const brz_depthwise *d = j->depthwise;
    const brz_convolution *p = &d->problem;
    const char *const names[] = {"filter_group",
                                 d->spreads ? "filter_input" : "filter_output",
                                 d->spreads ? "filter_output" : "filter_input",
                                 "filter_depth",
                                 "filter_height",
                                 "filter_width"};
    const brz_space space = brz_convolution_filter_space(p);
    for (int axis = 0; axis < BRZ_FILTER_RANK; axis++)
        brz_pass_size(recipe, names[axis], p->filter.strides[axis]);
    brz_reach(recipe, brz_view_last_offset(&p->filter, &space));
    brz_pass_view(recipe, "filter", &p->filter);
    brz_define(recipe, "FILTER_TYPE", p->filter.dtype);
    brz_define(recipe, "FILTER_PIECE",
               brz_view_run_width(&p->filter, BRZ_FILTER_GROUP,
                                  brz_depthwise_is_single(p) ? d->tiling.channels : 1));
    if (!j->bias) return;
    brz_pass_view(recipe, "bias", j->bias);
    brz_pass_size(recipe, "bias_stride", j->bias->strides[BRZ_CHANNEL]);
    brz_reach(recipe, brz_view_axis_offset(j->bias, BRZ_CHANNEL, p->chain.space.dims[BRZ_CHANNEL]));
    brz_define(recipe, "BIAS_TYPE", j->bias->dtype);
    brz_define(recipe, "BIAS_PIECE", brz_view_run_width(j->bias, BRZ_CHANNEL, d->tiling.channels));
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_depthwise *d = j->depthwise;
    const brz_convolution *p = &d->problem;
    recipe->files[1] = &brz_source_elements_cl;
    recipe->files[2] = &brz_source_depthwise_filter_cl;
    brz_define(recipe, "SPREADS", d->spreads);
    brz_define(recipe, "GRADIENT", d->is_gradient);
    brz_define(recipe, "SINGLE", brz_depthwise_is_single(p));
    brz_define(recipe, "IN_ONE_GROUP",
               (d->spreads ? p->in_channels : p->out_channels) % d->tiling.channels == 0);
    brz_pass_size(recipe, "inputs", d->spreads ? p->out_channels : p->in_channels);
    brz_pass_divisor(recipe, "outputs", d->spreads ? p->in_channels : p->out_channels);
    if (d->slides)
        describe_slide(recipe, j);
    else
        describe_gather(recipe, p);
    if (!d->is_gradient) {
        describe_filter(recipe, j);
        return;
    }
    brz_window_describe(plan, recipe, &d->tiling);
    brz_pass_size(recipe, "image_tiles", j->image_tiles);
    brz_pass_divisor(recipe, "across", j->across);
    brz_pass_divisor(recipe, "tap_parts", j->tap_parts);
    brz_pass_size(recipe, "splits", j->splits);
    brz_pass_view(recipe, "partials", &j->partials);
    brz_reach(recipe, j->image_tiles + j->splits * d->tiling.sharers);
    brz_reach(recipe, j->splits * brz_space_count(&p->chain.space));
}

// Work-groups leave partial sums, which a reduction adds in a fixed order.
static brz_status plan_gradient(brz_plan *plan, brz_depthwise *d, job *j) {
    enum { SPLIT = BRZ_FILTER_RANK };
    const brz_hw *hw = &plan->device->hw;
    const brz_convolution *p = &d->problem;
    brz_window_tiling *t = &d->tiling;
    const int threads = brz_window_threads(hw);
    const int run_bytes = t->channels * brz_dtype_bytes(t->src->dtype);
    const int abreast = t->channels_last ? (int)brz_lesser(ABREAST_BYTES / run_bytes, threads) : 1;
    t->sharers = threads / abreast;
    j->image_tiles = count_image_tiles(t, d->slides ? t->strips : p->axes[1].output);
    j->across = brz_ceil_div(p->groups * p->out_channels, (int64_t)abreast * t->channels);
    j->tap_parts = d->slides ? 1 : patch_size(p);
    const int64_t resident = (int64_t)hw->units * (d->slides ? d->resident : GATHER_RESIDENT);
    const int64_t turns = brz_ceil_div(j->image_tiles, t->sharers);
    j->splits = brz_ceil_div(
        turns, brz_ceil_div(turns, brz_greater(resident / (j->across * j->tap_parts), 1)));

    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_copy(&sum.chain, &p->chain);
    brz_axes axes;
    brz_axes_init(&axes, &sum.chain, NULL, NULL);
    brz_axes_select(&axes, SPLIT + 1, (int[]){0, 1, 2, 3, 4, 5, BRZ_NO_AXIS});
    brz_space space = sum.chain.space;
    space.dims[SPLIT] = j->splits;
    j->partials =
        brz_plan_dense(plan, BRZ_F32, &space,
                       (int[]){SPLIT, BRZ_FILTER_TAPS, BRZ_FILTER_TAPS + 1, BRZ_FILTER_TAPS + 2,
                               BRZ_FILTER_IN, BRZ_FILTER_GROUP, BRZ_FILTER_OUT});
    brz_chain_init(&sum.term, &space, &j->partials);
    BRZ_TRY(brz_generic_launch(plan, j->splits * j->tap_parts * j->across, threads, describe, j));
    return brz_plan_reduce(plan, &sum);
}

// Takes a first step that adds one value to each channel off the chain. It would otherwise be
// loaded for every row, behind the loads that run ahead.
static const brz_view *take_bias(brz_chain *chain) {
    const brz_step *step = chain->steps;
    if (!chain->step_count || step->algorithm != BRZ_ADD || step->scales || step->zero_points)
        return NULL;
    const brz_view *bias = &chain->views[step->operand];
    if (bias->on_host || bias->block_count) return NULL;
    for (int axis = 0; axis < chain->space.rank; axis++)
        if (axis != BRZ_CHANNEL && bias->strides[axis] && chain->space.dims[axis] > 1) return NULL;
    memmove(chain->steps, step + 1, (size_t)--chain->step_count * sizeof *step);
    return bias;
}

brz_status brz_depthwise_launch(brz_plan *plan, brz_depthwise *d) {
    brz_convolution *p = &d->problem;
    job j = {.depthwise = d};
    if (d->slides) d->tiling.strips = cut_strips(&plan->device->hw, &j);
    if (d->is_gradient) return plan_gradient(plan, d, &j);

    // Neighbouring threads should find their weights side by side, if that repays a launch.
    const bool is_large =
        brz_space_count(&p->chain.space) > (int64_t)plan->device->hw.units * FEW_RESULTS;
    const brz_space space = brz_convolution_filter_space(p);
    if (p->filter.block_count ||
        (is_large && d->tiling.channels_last && p->filter.strides[BRZ_FILTER_GROUP] != 1))
        BRZ_TRY(brz_plan_repack(plan, &space,
                                (int[]){BRZ_FILTER_OUT, BRZ_FILTER_TAPS, BRZ_FILTER_TAPS + 1,
                                        BRZ_FILTER_TAPS + 2, BRZ_FILTER_IN, BRZ_FILTER_GROUP},
                                &p->filter));
    j.bias = take_bias(&p->chain);
    return brz_window_launch(plan, &d->tiling, describe, &j);
}
