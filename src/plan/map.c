#include "plan/map.h"

#include "cpu/cpu.h"
#include "gpu/lists.h"
#include "plan/axes.h"

// Puts the axes in the destination's memory order, without those that have nothing to visit.
static void sort_axes(brz_map *problem, const brz_axes *axes) {
    const brz_view *dst = &problem->chain.views[0];
    const int kept = problem->origin ? problem->origin_axis : BRZ_NO_AXIS;
    int order[BRZ_MAX_RANK], rank = 0;
    for (int axis = 0; axis < axes->space->rank; axis++) {
        if (axes->space->dims[axis] == 1 && axis != kept) continue;
        const int64_t step = brz_view_axis_offset(dst, axis, 1);
        int at = rank++;
        for (; at > 0 && brz_view_axis_offset(dst, order[at - 1], 1) < step; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    brz_axes_select(axes, rank, order);
    problem->origin_axis = 0;
    for (int axis = 0; axis < rank; axis++)
        if (order[axis] == kept) problem->origin_axis = axis;
}

// A blocked layout is a plain one of higher rank, which the GPU's kernels can transpose. Groups
// stay whole, since they would only shorten the rows.
static void unblock(const brz_map *problem, const brz_axes *axes) {
    for (int axis = axes->space->rank - 1; axis >= 0; axis--) {
        bool stays = problem->origin && axis == problem->origin_axis;
        for (int v = 0; v < axes->view_count; v++)
            stays |= axes->views[v]->grouped && brz_view_is_blocked(axes->views[v], axis);
        if (!stays) brz_axes_unblock(axes, axis);
    }
}

static void simplify(brz_map *problem, bool on_cpu) {
    brz_axes axes;
    brz_axes_init(&axes, &problem->chain, problem->has_src ? &problem->src : NULL, NULL);
    if (!on_cpu) unblock(problem, &axes);
    sort_axes(problem, &axes);
    for (int outer = axes.space->rank - 2; outer >= 0; outer--) {
        const int origin = problem->origin ? problem->origin_axis : BRZ_NO_AXIS;
        if (origin == outer || origin == outer + 1) continue;
        if (brz_axes_merge(&axes, outer) && origin > outer) problem->origin_axis--;
    }
    if (axes.space->rank < 2) {
        brz_axes_select(&axes, 2, (int[]){BRZ_NO_AXIS, axes.space->rank ? 0 : BRZ_NO_AXIS});
        problem->origin_axis = problem->origin ? 1 : 0;
    }
}

brz_status brz_plan_map(brz_plan *plan, brz_map *problem) {
    static const brz_impl *const cpu_maps[] = {&brz_cpu_map, NULL};
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    simplify(problem, on_cpu);
    return brz_dispatch(plan, "map", on_cpu ? cpu_maps : brz_gpu_maps, problem);
}

bool brz_map_fills_bytes(const brz_map *problem) {
    const brz_view *dst = &problem->chain.views[0];
    const int col = problem->chain.space.rank - 1;
    return !brz_dtype_is_nibble(dst->dtype) ||
           (!problem->origin && problem->chain.space.dims[col] % 2 == 0 &&
            brz_view_run_width(dst, col, 2) == 2);
}

brz_status brz_plan_zero_padding(brz_plan *plan, const brz_space *space, const brz_view *view) {
    brz_space padded = *space;
    for (int axis = 0; axis < space->rank; axis++) {
        int64_t tile = 1;
        for (int b = 0; b < view->block_count; b++)
            if (view->blocks[b].dim == axis) tile *= view->blocks[b].size;
        const int64_t size = space->dims[axis], padded_size = brz_round_up(size, tile);
        if (padded_size == size) continue;

        brz_map fill;
        fill.has_src = false;
        fill.src = (brz_view){0};
        fill.origin_axis = axis;
        fill.origin = size;
        padded.dims[axis] = padded_size - size;
        brz_chain_init(&fill.chain, &padded, view);
        BRZ_TRY(brz_plan_map(plan, &fill));
        padded.dims[axis] = padded_size; // so that later axes cover the corners
    }
    return BRZ_OK;
}
