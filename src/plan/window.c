#include "plan/window.h"

#include <float.h>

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

float brz_window_lowest(const brz_window_problem *problem) {
    switch (problem->src.dtype) {
    case BRZ_F16: return -65504;
    case BRZ_BF16: return -0x1.fep127f;
    case BRZ_F8_E5M2: return -57344;
    case BRZ_F8_E4M3: return -448;
    case BRZ_F4_E2M1: return -6;
    case BRZ_E8M0: return 0x1p-127f;
    case BRZ_S32: return -0x1p31f;
    case BRZ_S8: return -128;
    case BRZ_S4: return -8;
    case BRZ_U8:
    case BRZ_U4: return 0;
    default: return -FLT_MAX;
    }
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

static bool on_cpu(const brz_plan *plan) { return plan->device->hw.dialect == BRZ_DIALECT_NONE; }

brz_status brz_plan_window(brz_plan *plan, const brz_window_problem *problem) {
    static const brz_impl *const cpu_windows[] = {&brz_cpu_window, NULL};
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
