#include "plan/axes.h"

#include <string.h>

void brz_axes_init(brz_axes *axes, brz_chain *chain, brz_view *first, brz_view *second) {
    axes->space = &chain->space;
    axes->view_count = 0;
    for (int v = 0; v < chain->view_count; v++) axes->views[axes->view_count++] = &chain->views[v];
    if (first) axes->views[axes->view_count++] = first;
    if (second) axes->views[axes->view_count++] = second;
}

static void select_in_view(brz_view *view, int rank, const int *from) {
    int64_t strides[BRZ_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        if (from[axis] != BRZ_NO_AXIS) strides[axis] = view->strides[from[axis]];
    memcpy(view->strides, strides, sizeof strides);

    for (brz_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        if (block->dim == BRZ_AXIS_K || block->dim == BRZ_NO_AXIS) continue;
        int axis = rank - 1;
        while (axis >= 0 && from[axis] != block->dim) axis--;
        block->dim = axis >= 0 ? axis : BRZ_NO_AXIS;
    }
}

void brz_axes_select(const brz_axes *axes, int rank, const int *from) {
    brz_space space = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        space.dims[axis] = from[axis] == BRZ_NO_AXIS ? 1 : axes->space->dims[from[axis]];
    *axes->space = space;
    for (int v = 0; v < axes->view_count; v++) select_in_view(axes->views[v], rank, from);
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
