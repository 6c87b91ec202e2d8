#include "gpu/nvidia/sm90/slices.h"

#include "gpu/nvidia/sm90/operands.h"
#include "plan/axes.h"
#include "plan/reduce.h"

// Gives the chain and both views, of which either may be NULL, a first axis of size 1.
static void prepend_axis(brz_chain *chain, brz_view *first, brz_view *second) {
    int from[BRZ_MAX_RANK] = {BRZ_NO_AXIS};
    for (int axis = 0; axis < chain->space.rank; axis++) from[axis + 1] = axis;
    brz_axes axes;
    brz_axes_init(&axes, chain, first, second);
    brz_axes_select(&axes, chain->space.rank + 1, from);
}

static void spread_slices(brz_chain *partials, int slices) {
    brz_view *view = &partials->views[0];
    partials->space.dims[0] = slices;
    view->strides[0] = view->strides[BRZ_AXIS_K];
    view->strides[BRZ_AXIS_K] = 0;
}

brz_view brz_sm90_slice(brz_plan *plan, const brz_contraction *problem, int slices,
                        brz_contraction *sliced) {
    brz_space padded = problem->chain.space;
    padded.dims[brz_axis_n(problem)] = brz_round_up(brz_size_n(problem), 4);
    brz_view partials = brz_view_dense((brz_place){0}, BRZ_F32, &padded);
    const int64_t floats = partials.strides[BRZ_AXIS_K] = brz_space_count(&padded);
    if (plan) partials.place = brz_plan_scratch(plan, slices * floats * (int64_t)sizeof(float));

    brz_contraction_copy_operands(sliced, problem);
    brz_chain_init(&sliced->chain, &problem->chain.space, &partials);
    prepend_axis(&sliced->chain, &sliced->a, &sliced->b);
    spread_slices(&sliced->chain, slices);
    return partials;
}

brz_status brz_sm90_add_slices(brz_plan *plan, const brz_view *partials, int slices,
                               const brz_chain *chain) {
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &chain->space, partials);
    prepend_axis(&sum.term, NULL, NULL);
    spread_slices(&sum.term, slices);
    brz_chain_copy(&sum.chain, chain);
    prepend_axis(&sum.chain, NULL, NULL);
    return brz_plan_reduce(plan, &sum);
}
