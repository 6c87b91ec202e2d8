#include "plan/window.h"

#include "gpu/lists.h"

#include <string.h>

#include "plan/map.h"
#include "plan/reduce.h"

int64_t brz_window_volume(const brz_window_problem *problem) {
    return problem->axes[0].kernel * problem->axes[1].kernel * problem->axes[2].kernel;
}

brz_space brz_window_read_space(const brz_window_problem *problem) {
    brz_space space = problem->chain.space;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++)
        space.dims[BRZ_DEPTH + i] =
            problem->backward ? problem->axes[i].output : problem->axes[i].input;
    return space;
}

bool brz_is_channels_last(const brz_space *space, const brz_view *view) {
    const int64_t step = brz_view_axis_offset(view, BRZ_CHANNEL, 1);
    for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++)
        if (space->dims[axis] > 1 && brz_view_axis_offset(view, axis, 1) < step) return false;
    return space->dims[BRZ_CHANNEL] > 1;
}

void brz_window_extend(const brz_axes *axes) {
    const int missing = BRZ_WINDOW_RANK - axes->space->rank;
    int from[BRZ_WINDOW_RANK] = {BRZ_BATCH, BRZ_CHANNEL};
    for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++)
        from[axis] = axis - missing < BRZ_DEPTH ? BRZ_NO_AXIS : axis - missing;
    brz_axes_select(axes, BRZ_WINDOW_RANK, from);
}

void brz_window_prepend(brz_chain *chain, brz_algorithm algorithm, float alpha,
                        const brz_view *operand) {
    brz_chain_append(chain, algorithm, alpha, 0, operand, NULL);
    const brz_step step = chain->steps[chain->step_count - 1];
    memmove(chain->steps + 1, chain->steps, (size_t)(chain->step_count - 1) * sizeof step);
    chain->steps[0] = step;
}

bool brz_window_meets_padding(const brz_window_problem *problem) {
    for (const brz_window_axis *a = problem->axes; a < problem->axes + BRZ_MAX_SPATIAL; a++)
        if (a->pad || (a->output - 1) * a->stride + brz_window_extent(a) > a->input) return true;
    return false;
}

// Whether one window holds the whole image, and another family can do the work. An integer's mean
// must be a true quotient, since halves decide its rounding.
static bool is_global(const brz_window_problem *problem) {
    for (const brz_window_axis *a = problem->axes; a < problem->axes + BRZ_MAX_SPATIAL; a++)
        if (a->output != 1 || a->kernel != a->input || a->dilation != 1 || a->pad) return false;
    for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++)
        if (brz_view_is_blocked(&problem->src, axis)) return false;
    const brz_dtype dtype = problem->chain.views[0].dtype;
    if (problem->form == BRZ_WINDOW_MAX) return !problem->has_winners;
    return problem->form == BRZ_WINDOW_PADDED_MEAN &&
           (dtype == BRZ_F32 || dtype == BRZ_F16 || dtype == BRZ_BF16);
}

static brz_status plan_global(brz_plan *plan, brz_window_problem *problem) {
    const bool is_max = problem->form == BRZ_WINDOW_MAX;
    if (!is_max)
        brz_window_prepend(&problem->chain, BRZ_LINEAR, 1.0f / (float)brz_window_volume(problem),
                           NULL);
    if (problem->backward) {
        brz_map spread = {.has_src = true, .src = problem->src};
        for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++) spread.src.strides[axis] = 0;
        brz_chain_copy(&spread.chain, &problem->chain);
        brz_axes axes; // so that the map can follow a block of channels through the image
        brz_axes_init(&axes, &spread.chain, &spread.src, NULL);
        brz_axes_unblock(&axes, BRZ_CHANNEL);
        return brz_plan_map(plan, &spread);
    }
    const brz_space image = brz_window_read_space(problem);
    brz_reduce fold = {.fold = is_max ? BRZ_FOLD_MAX : BRZ_FOLD_SUM};
    brz_chain_init(&fold.term, &image, &problem->src);
    brz_chain_copy(&fold.chain, &problem->chain);
    return brz_plan_reduce(plan, &fold);
}

static bool on_cpu(const brz_plan *plan) { return plan->device->hw.dialect == BRZ_DIALECT_NONE; }

brz_status brz_plan_window(brz_plan *plan, brz_window_problem *problem) {
    static const brz_impl *const cpu_windows[] = {&brz_cpu_window, NULL};
    if (problem->form == BRZ_WINDOW_MEAN && !brz_window_meets_padding(problem))
        problem->form = BRZ_WINDOW_PADDED_MEAN;
    if (is_global(problem) && !plan->in_f64) return plan_global(plan, problem);
    return brz_dispatch(plan, "window", on_cpu(plan) ? cpu_windows : brz_gpu_windows, problem);
}

// Across channels, an image is as good as one row.
static void merge_spatial_axes(brz_lrn_problem *problem) {
    brz_axes axes;
    brz_axes_init(&axes, &problem->chain, &problem->src,
                  problem->backward ? &problem->diff_dst : NULL);
    for (int outer = BRZ_HEIGHT; outer >= BRZ_DEPTH; outer--) brz_axes_merge(&axes, outer);
    problem->spatial_rank = (int)brz_lesser(problem->spatial_rank, axes.space->rank - 2);
    brz_window_extend(&axes);
}

brz_status brz_plan_lrn(brz_plan *plan, brz_lrn_problem *problem) {
    static const brz_impl *const cpu_lrns[] = {&brz_cpu_lrn, &brz_lrn_by_windows, NULL};
    if (problem->across_channels) merge_spatial_axes(problem);
    return brz_dispatch(plan, "lrn", on_cpu(plan) ? cpu_lrns : brz_gpu_lrns, problem);
}
