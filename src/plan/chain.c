#include "plan/chain.h"

#include <string.h>

int64_t brz_space_count(const brz_space *space) {
    int64_t count = 1;
    for (int axis = 0; axis < space->rank; axis++) count *= space->dims[axis];
    return count;
}

int64_t brz_view_axis_offset(const brz_view *view, int axis, int64_t index) {
    int64_t offset = 0, stride = !view->grouped;
    for (int b = view->block_count - 1; b >= 0; b--) {
        const brz_block block = view->blocks[b];
        if (block.dim == axis) {
            offset += index % block.size * stride;
            index /= block.size;
        }
        stride *= block.size;
    }
    for (int f = view->folds.count - 1; f >= 0 && view->folds.axis == axis; f--) {
        offset += index % view->folds.inner[f].size * view->folds.inner[f].stride;
        index /= view->folds.inner[f].size;
    }
    return offset + index * view->strides[axis];
}

int64_t brz_view_last_offset(const brz_view *view, const brz_space *space) {
    int64_t last = 0;
    for (int axis = 0; axis < space->rank; axis++)
        last += brz_view_axis_offset(view, axis, space->dims[axis] - 1);
    return last;
}

bool brz_view_is_blocked(const brz_view *view, int axis) {
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == axis) return true;
    return brz_view_is_folded(view, axis);
}

bool brz_view_is_contiguous(const brz_view *view, int axis, int64_t width) {
    if (width == 1) return true;
    if (!brz_view_is_blocked(view, axis)) return view->strides[axis] == 1;
    if (brz_view_is_folded(view, axis)) {
        const int last = view->folds.count - 1;
        return view->folds.inner[last].stride == 1 && view->folds.inner[last].size % width == 0;
    }
    const brz_block innermost = view->blocks[view->block_count - 1];
    return !view->grouped && innermost.dim == axis && innermost.size % width == 0;
}

static int row_alignment_in_bits(const brz_view *view, int axis) {
    const int64_t bits = brz_dtype_bits(view->dtype);
    int64_t steps = (int64_t)(view->alignment | 16) * 8, stride = view->grouped ? 0 : bits;
    for (int other = 0; other < BRZ_MAX_AXES; other++)
        if (other != axis) steps |= view->strides[other] % 128 * bits;
    for (int b = view->block_count - 1; b >= 0; b--) {
        if (view->blocks[b].dim != axis && view->blocks[b].dim != BRZ_NO_AXIS) steps |= stride;
        stride *= view->blocks[b].size;
    }
    // Along the folded axis itself, each turn of the innermost fold counts as a row.
    for (int f = 0; f < view->folds.count - (view->folds.axis == axis); f++)
        steps |= view->folds.inner[f].stride % 128 * bits;
    return (int)(steps & -steps);
}

int brz_view_row_alignment(const brz_view *view, int axis) {
    return (row_alignment_in_bits(view, axis) + 7) / 8;
}

int brz_view_run_width(const brz_view *view, int axis, int limit) {
    const int aligned = row_alignment_in_bits(view, axis) / brz_dtype_bits(view->dtype);
    int width = (int)brz_greater(brz_lesser(limit, aligned), 1);
    while (width > 1 && (!brz_view_is_contiguous(view, axis, width) ||
                         (brz_view_is_blocked(view, axis) && view->strides[axis] % width)))
        width /= 2;
    return width;
}

brz_view brz_view_dense(brz_place place, brz_dtype dtype, const brz_space *space) {
    brz_view view = {.place = place, .dtype = dtype, .alignment = 16};
    int64_t stride = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        view.strides[axis] = stride;
        stride *= space->dims[axis];
    }
    return view;
}

void brz_chain_init(brz_chain *chain, const brz_space *space, const brz_view *dst) {
    chain->space = *space;
    chain->step_count = 0;
    chain->view_count = 1;
    chain->views[0] = *dst;
}

void brz_chain_copy(brz_chain *to, const brz_chain *from) {
    to->space = from->space;
    to->step_count = from->step_count;
    to->view_count = from->view_count;
    memcpy(to->steps, from->steps, (size_t)from->step_count * sizeof(brz_step));
    memcpy(to->views, from->views, (size_t)from->view_count * sizeof(brz_view));
}

int brz_chain_add_view(brz_chain *chain, const brz_view *view) {
    if (!view) return -1;
    chain->views[chain->view_count] = *view;
    return chain->view_count++;
}

void brz_chain_append(brz_chain *chain, brz_algorithm algorithm, float alpha, float beta,
                      const brz_view *operand, const brz_view *condition) {
    brz_step *step = &chain->steps[chain->step_count++];
    *step = (brz_step){.algorithm = algorithm, .alpha = alpha, .beta = beta};
    step->operand = brz_chain_add_view(chain, operand);
    step->condition = brz_chain_add_view(chain, condition);
}

void brz_chain_quantise_operand(brz_chain *chain, const brz_view *scales,
                                const brz_view *zero_points) {
    brz_step *step = &chain->steps[chain->step_count - 1];
    if (scales) step->scales = brz_chain_add_view(chain, scales);
    if (zero_points) step->zero_points = brz_chain_add_view(chain, zero_points);
}
