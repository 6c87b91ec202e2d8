// Plans implicit products: the generic contraction's kernel, with implicit.cl as its loader.
#include <stdio.h>
#include <stdlib.h>

#include "gpu/generic/contraction.h"

enum { RUN = BRZ_GENERIC_RUN, DIGITS = BRZ_MAX_SPATIAL + 1 };

// Defines `list` as arguments for the last `count` of `total` values.
static void pass_list(brz_recipe *recipe, const char *list, const int64_t *values, int total,
                      int count) {
    brz_text_join(&recipe->constants, "#define ", list, NULL);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%d", list, i);
        brz_pass_size(recipe, name, values[total - count + i]);
        brz_text_join(&recipe->constants, i ? ", args->" : " args->", name, NULL);
    }
    brz_text_put(&recipe->constants, "\n");
}

static const brz_view *patches_view(const brz_implicit *problem) {
    return problem->sums_pixels ? &problem->product.b : &problem->product.a;
}

// Threads that fetch single elements keep to one index of the outer axis, and so need one anchor.
static brz_generic_fetch choose_fetch(const brz_implicit *problem) {
    enum { GROUP, IMAGE, SPACE, CHANNEL = SPACE + BRZ_MAX_SPATIAL };
    const brz_patches *patches = &problem->patches;
    brz_view view = *patches_view(problem);
    view.strides[IMAGE] = patches->image_stride;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) view.strides[SPACE + i] = patches->strides[i];
    view.strides[CHANNEL] = patches->channel_stride;
    if (patches->channels % RUN || brz_view_run_width(&view, CHANNEL, RUN) < RUN)
        return (brz_generic_fetch){1, false};
    return (brz_generic_fetch){RUN, !problem->sums_pixels};
}

// One spatial axis shares the kernel of two.
static int count_spatial_axes(const brz_patches *patches) {
    const brz_window_axis *depth = &patches->axes[0];
    return depth->output == 1 && depth->kernel == 1 && !depth->pad ? 2 : 3;
}

static void pass_counters(brz_recipe *recipe, const brz_implicit *problem, int64_t step) {
    const brz_patches *patches = &problem->patches;
    const brz_window_axis *axes = patches->axes;
    const int spatial = count_spatial_axes(patches);
    const int64_t of_pixels[DIGITS] = {0, axes[0].output, axes[1].output, axes[2].output};
    const int64_t of_taps[DIGITS] = {0, axes[1].kernel, axes[2].kernel, patches->channels};
    const int64_t *radices = problem->sums_pixels ? of_pixels : of_taps;
    int64_t digits[DIGITS] = {0};
    for (int digit = DIGITS - 1; digit >= DIGITS - spatial; digit--) {
        digits[digit] = step % radices[digit];
        step /= radices[digit];
        brz_reach(recipe, 2 * radices[digit]);
    }
    digits[DIGITS - spatial - 1] = step;
    pass_list(recipe, "PIXEL_RADICES", of_pixels, DIGITS, spatial);
    pass_list(recipe, "TAP_RADICES", of_taps, DIGITS, spatial);
    pass_list(recipe, "STEP_DIGITS", digits, DIGITS, spatial + 1);
}

void brz_generic_pass_geometry(brz_recipe *recipe, const brz_implicit *problem) {
    const brz_patches *patches = &problem->patches;
    int64_t inputs[BRZ_MAX_SPATIAL], strides[BRZ_MAX_SPATIAL], dilations[BRZ_MAX_SPATIAL],
        pads[BRZ_MAX_SPATIAL];
    int64_t last = (brz_size_batch(&problem->product) - 1) * patches_view(problem)->strides[0] +
                   (patches->images - 1) * patches->image_stride +
                   (patches->channels - 1) * patches->channel_stride;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const brz_window_axis *axis = &patches->axes[i];
        inputs[i] = axis->input, strides[i] = axis->stride;
        dilations[i] = axis->dilation, pads[i] = axis->pad;
        last += (axis->input - 1) * patches->strides[i];
        brz_reach(recipe, axis->output * axis->stride + axis->kernel * llabs(axis->dilation) +
                              llabs(axis->pad));
    }
    brz_reach(recipe, last);
    const int spatial = count_spatial_axes(patches);
    brz_define(recipe, "SUMS_PIXELS", problem->sums_pixels);
    brz_define(recipe, "SPATIAL", spatial);
    pass_list(recipe, "INPUTS", inputs, BRZ_MAX_SPATIAL, spatial);
    pass_list(recipe, "INPUT_STRIDES", patches->strides, BRZ_MAX_SPATIAL, spatial);
    pass_list(recipe, "WINDOW_STRIDES", strides, BRZ_MAX_SPATIAL, spatial);
    pass_list(recipe, "DILATIONS", dilations, BRZ_MAX_SPATIAL, spatial);
    pass_list(recipe, "PADS", pads, BRZ_MAX_SPATIAL, spatial);
    brz_pass_size(recipe, "image_stride", patches->image_stride);
    brz_pass_size(recipe, "channel_stride", patches->channel_stride);
}

brz_generic_fetch brz_generic_describe_patches(brz_recipe *recipe, const brz_implicit *problem,
                                               const brz_generic_tile *tile) {
    const brz_generic_fetch fetch = choose_fetch(problem);
    const int lanes = (problem->sums_pixels ? tile->n : tile->m) / fetch.width;
    pass_counters(recipe, problem,
                  fetch.along_k ? tile->k : brz_generic_tile_threads(tile) / lanes);
    brz_generic_pass_geometry(recipe, problem);
    return fetch;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    enum { MOST_SUMS = 32 }; // more leave no registers for gathering single elements
    const brz_implicit *implicit = problem;
    brz_generic_offer_tiles(hw, tuning, &implicit->product, choices);
    if (choose_fetch(implicit).width == RUN) return;
    int kept = 0;
    for (int c = 0; c < choices->count; c++) {
        const brz_generic_tile *tile = &brz_generic_tiles[choices->configs[c].variant];
        if (tile->thread_m * tile->thread_n <= MOST_SUMS)
            choices->configs[kept++] = choices->configs[c];
    }
    choices->count = kept;
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    const brz_implicit *implicit = problem;
    return brz_generic_emit_product(plan, &implicit->product, implicit, config);
}

const brz_impl brz_generic_implicit = {"generic", choose, emit};
