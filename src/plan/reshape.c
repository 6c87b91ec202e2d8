#include "plan/reshape.h"

#include <string.h>

#include "plan/map.h"

static int64_t tile_along(const brz_view *view, int axis) {
    int64_t tile = 1;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == axis) tile *= view->blocks[b].size;
    return tile;
}

static void push_fold(brz_folds *folds, int axis, int64_t size, int64_t stride) {
    memmove(folds->inner + 1, folds->inner, (size_t)folds->count++ * sizeof *folds->inner);
    folds->axis = axis;
    folds->inner[0].size = size;
    folds->inner[0].stride = stride;
}

// Works outwards from the innermost axis that steps at all. Only that one may have blocks.
static bool join_axes(const brz_view *view, const brz_space *space, const brz_join *join,
                      brz_view *joined) {
    int at = join->count - 1;
    while (at > 0 && space->dims[join->from[at]] == 1) at--;
    const int innermost = join->from[at];
    const int64_t tile = tile_along(view, innermost);
    int64_t size = space->dims[innermost], stride = view->strides[innermost];
    for (at--; at >= 0; at--) {
        const int axis = join->from[at];
        if (space->dims[axis] == 1) continue;
        if (brz_view_is_blocked(view, axis) || size % tile) return false;
        if (view->strides[axis] != size / tile * stride) {
            if (!join->may_fold || tile > 1) return false;
            push_fold(&joined->folds, join->to, size, stride);
            size = 1;
            stride = view->strides[axis];
        }
        size *= space->dims[axis];
    }
    joined->strides[join->to] = stride;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == innermost && size > 1) joined->blocks[b].dim = join->to;
    return true;
}

bool brz_view_join(brz_view *view, const brz_space *space, int count, const brz_join *joins) {
    brz_view joined = *view;
    memset(joined.strides, 0, sizeof joined.strides);
    for (int b = 0; b < joined.block_count; b++) joined.blocks[b].dim = BRZ_NO_AXIS;
    for (int j = 0; j < count; j++)
        if (!join_axes(view, space, &joins[j], &joined)) return false;
    bool has_blocks = false;
    for (int b = 0; b < joined.block_count; b++) has_blocks |= joined.blocks[b].dim != BRZ_NO_AXIS;
    if (!has_blocks) joined.block_count = 0;
    *view = joined;
    return true;
}

bool brz_view_split(brz_view *view, int axis, int64_t size, int outer) {
    if (size % tile_along(view, axis)) return false;
    view->strides[outer] = brz_view_axis_offset(view, axis, size);
    return true;
}

void brz_view_advance(brz_view *view, int64_t elements) {
    const int64_t bytes = elements * brz_dtype_bytes(view->dtype), steps = bytes | view->alignment;
    view->place.offset += bytes;
    view->alignment = (int)(steps & -steps);
}

void brz_view_slice(brz_view *view, int axis, int64_t first, int64_t step) {
    brz_view_advance(view, first * view->strides[axis]);
    view->strides[axis] *= step;
}

brz_view brz_plan_dense(brz_plan *plan, brz_dtype dtype, const brz_space *space, const int *order) {
    brz_view view = {.dtype = dtype, .alignment = 16};
    int64_t elements = 1;
    for (int i = space->rank - 1; i >= 0; i--) {
        view.strides[order[i]] = elements;
        elements *= space->dims[order[i]];
    }
    view.place = brz_plan_scratch(plan, elements * brz_dtype_bytes(dtype));
    return view;
}

brz_status brz_plan_copy(brz_plan *plan, const brz_space *space, const brz_view *from,
                         const brz_view *to) {
    brz_map map = {.has_src = true, .src = *from};
    brz_chain_init(&map.chain, space, to);
    return brz_plan_map(plan, &map);
}

brz_status brz_plan_repack(brz_plan *plan, const brz_space *space, const int *order,
                           brz_view *view) {
    const brz_view original = *view;
    *view = brz_plan_dense(plan, view->dtype, space, order);
    return brz_plan_copy(plan, space, &original, view);
}
