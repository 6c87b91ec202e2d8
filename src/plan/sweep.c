#include "plan/sweep.h"

static void select_axes(const brz_axes *axes, int rank, const int *from, unsigned *swept) {
    unsigned selected = 0;
    for (int axis = 0; axis < rank; axis++)
        if (from[axis] != BRZ_NO_AXIS) selected |= (*swept >> from[axis] & 1) << axis;
    *swept = selected;
    brz_axes_select(axes, rank, from);
}

// An axis that the view broadcasts along goes outermost.
static int64_t step_along(const brz_view *view, int axis) {
    const int64_t step = brz_view_axis_offset(view, axis, 1);
    return step ? step : INT64_MAX;
}

static void sort_axes(const brz_axes *axes, const brz_view *lead, unsigned *swept) {
    int order[BRZ_MAX_RANK] = {BRZ_NO_AXIS}, rank = 0;
    for (int axis = 0; axis < axes->space->rank; axis++) {
        if (axes->space->dims[axis] == 1) continue;
        int at = rank++;
        for (; at > 0 && step_along(lead, order[at - 1]) < step_along(lead, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    select_axes(axes, rank ? rank : 1, order, swept);
}

brz_status brz_sweep_arrange(const brz_axes *axes, const brz_view *lead, unsigned *swept) {
    sort_axes(axes, lead, swept);
    for (int outer = axes->space->rank - 2; outer >= 0; outer--) {
        const unsigned pair = *swept >> outer & 3, before = *swept & ((1u << outer) - 1);
        if ((pair == 0 || pair == 3) && brz_axes_merge(axes, outer))
            *swept = before | *swept >> (outer + 1) << outer;
    }

    const int col = axes->space->rank - 1;
    const bool sweeps_rows = brz_sweeps_rows(axes->space, *swept);
    int row = col - 1, order[BRZ_MAX_RANK + 1], rank = 0;
    while (row != BRZ_NO_AXIS && (*swept >> row & 1) == sweeps_rows) row--;
    for (int axis = 0; axis < col; axis++)
        if (axis != row) order[rank++] = axis;
    order[rank++] = row;
    order[rank++] = col;
    if (rank > BRZ_MAX_RANK)
        return brz_fail(BRZ_UNSUPPORTED, "no two of the %d dims are adjacent in memory", col + 1);
    select_axes(axes, rank, order, swept);
    if (!sweeps_rows) *swept |= 1u << (rank - 2);
    return BRZ_OK;
}

int64_t brz_sweep_count(const brz_space *space, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < space->rank; axis++)
        if (axes >> axis & 1) count *= space->dims[axis];
    return count;
}

brz_view brz_sweep_dense(brz_place place, const brz_space *space, unsigned swept) {
    brz_view view = {.place = place, .dtype = BRZ_F32, .alignment = 16};
    int64_t stride = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (swept >> axis & 1) continue;
        view.strides[axis] = stride;
        stride *= space->dims[axis];
    }
    return view;
}
