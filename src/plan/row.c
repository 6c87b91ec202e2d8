#include "plan/row.h"

#include "gpu/lists.h"

#include <string.h>

#include "plan/axes.h"

static void gather_views(brz_row *problem, brz_axes *axes) {
    brz_axes_init(axes, &problem->chain, NULL, NULL);
    for (int t = 0; t < BRZ_ROW_TENSORS; t++)
        if (brz_row_has(problem, t)) axes->views[axes->view_count++] = &problem->views[t];
}

// An axis along which x is broadcast counts as its slowest.
static int64_t step_of_x(const brz_row *problem, int axis) {
    const int64_t step = brz_view_axis_offset(&problem->views[BRZ_ROW_X], axis, 1);
    return step ? step : INT64_MAX;
}

static void simplify(brz_row *problem, int row_axis) {
    brz_axes axes;
    gather_views(problem, &axes);
    int order[BRZ_MAX_RANK], rank = 0;
    for (int axis = 0; axis < axes.space->rank; axis++) {
        if (axis == row_axis || axes.space->dims[axis] == 1) continue;
        int at = rank++;
        for (; at > 0 && step_of_x(problem, order[at - 1]) < step_of_x(problem, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    if (!rank) order[rank++] = BRZ_NO_AXIS;
    order[rank++] = row_axis;
    brz_axes_select(&axes, rank, order);
    for (int outer = rank - 3; outer >= 0; outer--) brz_axes_merge(&axes, outer);
}

brz_status brz_plan_row(brz_plan *plan, brz_row *problem, int axis) {
    static const brz_impl *const cpu_rows[] = {&brz_cpu_row, NULL};
    simplify(problem, axis);
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "row", on_cpu ? cpu_rows : brz_gpu_rows, problem);
}

bool brz_row_is_strided(const brz_row *problem) {
    const int last = problem->chain.space.rank - 1;
    return step_of_x(problem, last - 1) < step_of_x(problem, last);
}

void brz_row_copy(brz_row *to, const brz_row *from) {
    memcpy(to, from, offsetof(brz_row, chain));
    brz_chain_copy(&to->chain, &from->chain);
}

void brz_row_transpose(brz_row *problem) {
    const int rank = problem->chain.space.rank;
    int order[BRZ_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) order[axis] = axis;
    order[rank - 2] = rank - 1;
    order[rank - 1] = rank - 2;
    brz_axes axes;
    gather_views(problem, &axes);
    brz_axes_select(&axes, rank, order);
}
