#include "plan/axes.h"

#include <string.h>

void brz_axes_init(brz_axes *axes, brz_chain *chain, brz_view *first, brz_view *second) {
    axes->space = &chain->space;
    axes->view_count = 0;
    for (int v = 0; v < chain->view_count; v++) axes->views[axes->view_count++] = &chain->views[v];
    if (first) axes->views[axes->view_count++] = first;
    if (second) axes->views[axes->view_count++] = second;
}

static int new_axis(int old, int rank, const int *from) {
    int axis = rank - 1;
    while (axis >= 0 && from[axis] != old) axis--;
    return axis >= 0 ? axis : BRZ_NO_AXIS;
}

static void select_in_view(brz_view *view, int rank, const int *from) {
    int64_t strides[BRZ_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        if (from[axis] != BRZ_NO_AXIS) strides[axis] = view->strides[from[axis]];
    memcpy(view->strides, strides, sizeof strides);

    for (brz_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        if (block->dim != BRZ_AXIS_K && block->dim != BRZ_NO_AXIS)
            block->dim = new_axis(block->dim, rank, from);
    if (view->folds.count) view->folds.axis = new_axis(view->folds.axis, rank, from);
    if (view->folds.axis == BRZ_NO_AXIS) view->folds = (brz_folds){0};
}

void brz_axes_select(const brz_axes *axes, int rank, const int *from) {
    brz_space space = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        space.dims[axis] = from[axis] == BRZ_NO_AXIS ? 1 : axes->space->dims[from[axis]];
    *axes->space = space;
    for (int v = 0; v < axes->view_count; v++) select_in_view(axes->views[v], rank, from);
}

// The least size above `after` at which some view's blocks along the axis end, or else its dim.
static int64_t next_edge(const brz_axes *axes, int axis, int64_t after) {
    int64_t least = axes->space->dims[axis];
    for (int v = 0; v < axes->view_count; v++) {
        const brz_view *view = axes->views[v];
        int64_t edge = 1;
        for (int b = view->block_count - 1; b >= 0; b--) {
            if (view->blocks[b].dim == axis) edge *= view->blocks[b].size;
            if (edge > after) least = brz_lesser(least, edge);
        }
    }
    return least;
}

static void drop_blocks(brz_view *view, int axis) {
    bool any_left = false;
    for (brz_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        if (block->dim == axis) block->dim = BRZ_NO_AXIS;
        any_left |= block->dim != BRZ_NO_AXIS;
    }
    if (!any_left) view->block_count = 0;
}

void brz_axes_unblock(const brz_axes *axes, int axis) {
    brz_space *space = axes->space;
    const int64_t size = space->dims[axis];
    for (int v = 0; v < axes->view_count; v++)
        if (brz_view_is_folded(axes->views[v], axis)) return;
    int64_t edges[BRZ_MAX_RANK + 1] = {1};
    int cuts = 0;
    for (int64_t edge; (edge = next_edge(axes, axis, edges[cuts])) < size; edges[++cuts] = edge)
        if (edge % edges[cuts] || size % edge || space->rank + cuts == BRZ_MAX_RANK) return;

    for (int v = 0; v < axes->view_count; v++) {
        brz_view *view = axes->views[v];
        for (int cut = 0; cut < cuts; cut++)
            view->strides[space->rank + cut] = brz_view_axis_offset(view, axis, edges[cut]);
        view->strides[axis] = brz_view_axis_offset(view, axis, edges[cuts]);
        drop_blocks(view, axis);
    }
    for (int cut = 0; cut < cuts; cut++) space->dims[space->rank++] = edges[cut + 1] / edges[cut];
    space->dims[axis] = size / edges[cuts];
}

bool brz_axes_merge(const brz_axes *axes, int outer) {
    brz_space *space = axes->space;
    const int inner = outer + 1;
    const int64_t inner_size = space->dims[inner], size = space->dims[outer] * inner_size;
    for (int v = 0; v < axes->view_count && inner_size > 1; v++) {
        const brz_view *view = axes->views[v];
        if (brz_view_is_blocked(view, outer) || brz_view_is_blocked(view, inner) ||
            view->strides[outer] != view->strides[inner] * inner_size)
            return false;
    }
    const int dropped = inner_size > 1 ? outer : inner;
    int from[BRZ_MAX_RANK] = {0};
    for (int axis = 0; axis < space->rank - 1; axis++) from[axis] = axis + (axis >= dropped);
    brz_axes_select(axes, space->rank - 1, from);
    space->dims[outer] = size;
    return true;
}
