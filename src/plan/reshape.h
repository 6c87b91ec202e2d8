// Reshapes one view: joins, splits and slices its axes, or else copies it to a layout that can be.
#pragma once

#include "plan/plan.h"

// Axes that count as one, row-major.
typedef struct brz_join {
    int to; // the new axis
    int count, from[BRZ_MAX_SPATIAL + 1];
    bool may_fold;
} brz_join;

// Puts a view over `space` on new axes. It fails, and changes nothing, if the view does not step
// evenly through a join and cannot be folded along it. Axes that no join names are held at 0.
bool brz_view_join(brz_view *view, const brz_space *space, int count, const brz_join *joins);

// Leaves `size` indices on an axis, and counts such runs on the unused axis `outer`. It fails if
// that would cut a block.
bool brz_view_split(brz_view *view, int axis, int64_t size, int outer);

// Moves the view's first element.
void brz_view_advance(brz_view *view, int64_t elements);
// Takes every `step`th index from `first` on, along an axis that has no blocks.
void brz_view_slice(brz_view *view, int axis, int64_t first, int64_t step);

// Reserves scratch with the axes dense in `order`, outermost first.
brz_view brz_plan_dense(brz_plan *plan, brz_dtype dtype, const brz_space *space, const int *order);
brz_status brz_plan_copy(brz_plan *plan, const brz_space *space, const brz_view *from,
                         const brz_view *to);
// Replaces a view with a copy that is dense in `order`.
brz_status brz_plan_repack(brz_plan *plan, const brz_space *space, const int *order,
                           brz_view *view);
