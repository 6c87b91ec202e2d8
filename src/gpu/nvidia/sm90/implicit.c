// A convolution on Hopper's tensor cores: the contraction's kernel, with sm90_patches.cuh loading.
//
// The copy engine brings one tap's channels in chunks of 128 bytes, so the product is padded to
// whole chunks for each tap.
#include "gpu/generic/stem.h"
#include "gpu/nvidia/sm90/halo.h"
#include "gpu/nvidia/sm90/kernel.h"
#include "gpu/nvidia/sm90/offers.h"
#include "gpu/nvidia/sm90/slices.h"
#include "plan/axes.h"

enum { GROUP_AXIS, TAP_AXIS, WIDTH = BRZ_MAX_SPATIAL - 1 };

typedef struct job {
    const brz_implicit *given;
    brz_dtype dtype; // of the images, as the kernel reads them
    brz_stem stem;
    int64_t tap_pitch;      // a tap's channels, padded
    brz_sm90_images images; // as the kernel will see them, but for their strides
    brz_contraction product;
} job;

// The kernel's batch axes are the groups and, unless it sums pixels, the filter's taps.
static void arrange_axes(job *j) {
    brz_contraction *p = &j->product;
    const int m = brz_axis_m(p), group = m ? 0 : BRZ_NO_AXIS;
    const int with_taps[] = {group, BRZ_NO_AXIS, m, m + 1}, without[] = {group, m, m + 1};
    brz_axes axes;
    brz_axes_init(&axes, &p->chain, &p->a, &p->b);
    if (j->given->sums_pixels)
        brz_axes_select(&axes, BRZ_COUNT(without), without);
    else
        brz_axes_select(&axes, BRZ_COUNT(with_taps), with_taps);
}

static void prepare(const brz_implicit *given, job *j) {
    brz_contraction *p = &j->product;
    j->given = given;
    j->dtype = brz_sm90_operand_type(&given->product,
                                     given->sums_pixels ? &given->product.b : &given->product.a);
    brz_contraction_copy_operands(p, &given->product);
    brz_chain_copy(&p->chain, &given->product.chain);
    arrange_axes(j);

    const int64_t groups = p->chain.space.dims[GROUP_AXIS];
    j->images = (brz_sm90_images){given->sums_pixels ? p->b : p->a, given->patches, groups, 0, 0};
    j->stem = brz_stem_of(given, j->dtype);
    if (j->stem.channels) {
        j->images.patches = brz_stem_patches(&j->stem);
        brz_sm90_separate_rows(&j->images.patches);
    }
    j->tap_pitch = brz_round_up(j->images.patches.channels, 128 / brz_dtype_bytes(j->dtype));
    int64_t *taps = given->sums_pixels ? &p->chain.space.dims[brz_axis_n(p)] : &p->k;
    *taps = brz_patches_taps(&j->images.patches) * j->tap_pitch;
}

static bool has_blocked_taps(const brz_implicit *given) {
    const brz_view *gradient = &given->product.chain.views[0];
    for (int b = 0; b < gradient->block_count; b++)
        if (gradient->blocks[b].dim == brz_axis_n(&given->product))
            return brz_patches_taps(&given->patches) > 1;
    return false;
}

static brz_sm90_halo as_halo(const job *j) {
    return (brz_sm90_halo){&j->product, &j->images, j->dtype, j->stem.channels > 0};
}

static void offer_forward(const brz_hw *hw, const brz_tuning *tuning, const job *j,
                          brz_choices *choices) {
    const brz_sm90_work work = {&j->product, brz_patches_taps(&j->images.patches), 1,
                                j->images.patches.channels * brz_dtype_bytes(j->dtype), false};
    const brz_sm90_halo halo = as_halo(j);
    brz_sm90_offer_whole(hw, tuning, &work, choices);
    brz_sm90_offer_halo(hw, tuning, &halo, choices);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *implicit,
                   brz_choices *choices) {
    const brz_implicit *given = implicit;
    if (!brz_sm90_accepts(hw, &given->product, choices)) return;
    job j;
    prepare(given, &j);
    if (!brz_sm90_accepts(hw, &j.product, choices)) return;

    const int64_t taps = brz_patches_taps(&j.images.patches);
    if (given->sums_pixels && has_blocked_taps(given))
        brz_decline(choices, "the gradient has blocks of taps");
    else if (!brz_sm90_window_fits(&j.images.patches) ||
             j.images.groups * given->patches.images > INT32_MAX / 2)
        brz_decline(choices, "the stride, padding or filter is too large for the copy engine");
    else if (!given->sums_pixels)
        offer_forward(hw, tuning, &j, choices);
    else if (brz_dtype_bytes(j.dtype) != 2)
        brz_decline(choices, "tensor cores transpose only 16-bit types");
    else
        brz_sm90_offer_sliced(hw, tuning, &(brz_sm90_work){&j.product, 1, taps, 0, true}, choices);
}

static brz_status plan_images(brz_plan *plan, job *j) {
    if (j->stem.channels) BRZ_TRY(brz_plan_stem(plan, &j->stem, &j->images.view));
    return brz_sm90_plan_images(plan, j->dtype, !j->given->sums_pixels, &j->images);
}

// With a matrix for each tap, the map ends at the last channel, and reads zeros beyond it.
static brz_status plan_filter(brz_plan *plan, job *j, brz_sm90_matrices *matrices) {
    brz_contraction by_tap;
    brz_contraction_copy_operands(&by_tap, &j->product);
    brz_chain_init(&by_tap.chain, &j->product.chain.space, &j->product.chain.views[0]);
    by_tap.chain.space.dims[TAP_AXIS] = brz_patches_taps(&j->images.patches);
    if (j->dtype == BRZ_F32) by_tap.math = BRZ_MATH_TF32; // even once a stem's filter is f32
    by_tap.k = j->images.patches.channels;
    by_tap.b.strides[TAP_AXIS] = by_tap.k * by_tap.b.strides[BRZ_AXIS_K];
    if (j->stem.channels) {
        // The copy engine is slow to complete rows with zeros. Where that takes no launch of its
        // own, the filter gets them: up to a quarter, a half or the whole of a chunk.
        int64_t row = brz_greater(32 / brz_dtype_bytes(j->dtype), j->stem.channels);
        while (row < by_tap.k) row *= 2;
        if (j->stem.copies) by_tap.k = brz_lesser(row, j->tap_pitch);
        BRZ_TRY(brz_plan_stem_filter(plan, &j->stem, brz_sm90_operand_type(&j->product, &by_tap.b),
                                     &by_tap, by_tap.k, &by_tap.b.strides[TAP_AXIS]));
    }
    return brz_sm90_plan_input(plan, &by_tap, brz_axis_n(&by_tap), matrices);
}

// Makes n count channels alone, and gives the taps three more axes. A tap is `steps[s]` indices of
// the old n from its neighbour along spatial axis s.
static void unfold_taps(brz_view *view, int n, const int64_t *steps) {
    const brz_view folded = *view;
    for (int s = 0; s < BRZ_MAX_SPATIAL; s++)
        view->strides[n + 1 + s] = brz_view_axis_offset(&folded, n, steps[s]);
    if (view->folds.count) view->strides[n] = brz_view_axis_offset(&folded, n, 1);
    view->folds.count = 0;
}

// Adding up the slices also drops the padding between taps.
static brz_status finish_gradient(brz_plan *plan, job *j, brz_view *partials, int slices) {
    const brz_patches *given = &j->given->patches;
    brz_chain *chain = &j->product.chain;
    const int n = brz_axis_n(&j->product);
    int64_t steps[BRZ_MAX_SPATIAL], padded_steps[BRZ_MAX_SPATIAL];
    int64_t step = given->channels, padded_step = j->tap_pitch;
    for (int s = WIDTH; s >= 0; s--) {
        steps[s] = step;
        padded_steps[s] = j->stem.channels && s == WIDTH ? j->stem.channels : padded_step;
        step *= given->axes[s].kernel;
        padded_step *= j->images.patches.axes[s].kernel;
        chain->space.dims[n + 1 + s] = given->axes[s].kernel;
    }
    chain->space.dims[n] = given->channels;
    chain->space.rank += BRZ_MAX_SPATIAL;
    for (int v = 0; v < chain->view_count; v++) unfold_taps(&chain->views[v], n, steps);
    unfold_taps(partials, n, padded_steps);
    return brz_sm90_add_slices(plan, partials, slices, chain);
}

static brz_status emit(brz_plan *plan, const void *implicit, const brz_config *config) {
    job j;
    prepare(implicit, &j);
    BRZ_TRY(plan_images(plan, &j));
    if (!j.given->sums_pixels) {
        brz_sm90_inputs inputs = {.a_images = &j.images};
        BRZ_TRY(plan_filter(plan, &j, &inputs.b));
        const brz_sm90_halo halo = as_halo(&j);
        return config->strips ? brz_sm90_launch_halo(plan, &halo, config, &inputs.b)
                              : brz_sm90_launch(plan, &j.product, config, &inputs);
    }
    brz_contraction sliced;
    brz_view partials = brz_sm90_slice(plan, &j.product, config->slices, &sliced);
    brz_sm90_inputs inputs = {.b_images = &j.images};
    BRZ_TRY(brz_sm90_plan_input(plan, &sliced, brz_axis_m(&sliced), &inputs.a));
    BRZ_TRY(brz_sm90_launch(plan, &sliced, config, &inputs));
    return finish_gradient(plan, &j, &partials, config->slices);
}

const brz_impl brz_sm90_implicit = {"sm90", choose, emit};
