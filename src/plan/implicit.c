#include "plan/implicit.h"

#include "gpu/lists.h"
#include "plan/reshape.h"

// Whether each pixel has one tap, which lies inside the image.
static bool is_pointwise(const brz_patches *patches) {
    for (const brz_window_axis *a = patches->axes; a < patches->axes + BRZ_MAX_SPATIAL; a++)
        if (a->kernel > 1 || a->pad > 0 || (a->output - 1) * a->stride - a->pad >= a->input)
            return false;
    return true;
}

// Gives the patches' view the strides of a matrix, if they are one.
static bool make_plain(brz_implicit *problem) {
    const brz_patches *patches = &problem->patches;
    brz_contraction *product = &problem->product;
    if (!is_pointwise(patches) || product->a.dtype == BRZ_S32 || product->b.dtype == BRZ_S32)
        return false;
    for (int v = 0; v < product->chain.view_count; v++)
        if (product->chain.views[v].folds.count) return false;

    brz_space space = {1 + BRZ_MAX_SPATIAL, {patches->images}};
    brz_view pixels = {.strides = {patches->image_stride}};
    int64_t first = 0;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const brz_window_axis *axis = &patches->axes[i];
        space.dims[1 + i] = axis->output;
        pixels.strides[1 + i] = axis->output > 1 ? axis->stride * patches->strides[i] : 0;
        first -= axis->pad * patches->strides[i];
    }
    if (!brz_view_join(&pixels, &space, 1, &(brz_join){0, 4, {0, 1, 2, 3}, false})) return false;

    const bool sums_pixels = problem->sums_pixels;
    brz_view *view = sums_pixels ? &product->b : &product->a;
    view->strides[sums_pixels ? BRZ_AXIS_K : brz_axis_m(product)] = pixels.strides[0];
    view->strides[sums_pixels ? brz_axis_n(product) : BRZ_AXIS_K] = patches->channel_stride;
    brz_view_advance(view, first);
    return true;
}

// The CPU's implicit kernels beat its plain ones where they lay vectors across small groups, finish
// a short sum in registers, or share a gradient's pixels among threads.
static bool cpu_prefers_implicit(const brz_implicit *problem) {
    enum { FEW_CHANNELS = 4, LEAST_M = 64, LEAST_N = 16, TINY_K = 16, SHORT_K = 128 };
    const brz_contraction *p = &problem->product;
    if (brz_size_batch(p) > 1 && problem->patches.channels <= FEW_CHANNELS) return true;
    if (p->a.dtype != BRZ_F32 || p->b.dtype != BRZ_F32 || brz_size_m(p) < LEAST_M) return false;
    if (problem->sums_pixels) return brz_size_n(p) >= LEAST_N;
    if (problem->patches.channel_stride == 1) return p->k <= SHORT_K;
    // Other images are staged, which takes many columns to repay.
    return p->k <= TINY_K || (p->k <= SHORT_K && brz_size_n(p) >= 4 * p->k);
}

brz_status brz_plan_implicit(brz_plan *plan, brz_implicit *problem) {
    static const brz_impl *const cpu_implicits[] = {&brz_cpu_depthwise, &brz_cpu_implicit, NULL};
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    if (!(on_cpu && cpu_prefers_implicit(problem)) && make_plain(problem))
        return brz_plan_contraction(plan, &problem->product);
    return brz_dispatch(plan, "implicit", on_cpu ? cpu_implicits : brz_gpu_implicits, problem);
}
