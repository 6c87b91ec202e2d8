#include "plan/reduce.h"

#include <math.h>
#include <string.h>

#include "cpu/reduce.h"
#include "gpu/lists.h"
#include "plan/map.h"

float brz_fold_identity(brz_fold fold) {
    static const float identities[BRZ_FOLDS] = {
        [BRZ_FOLD_PRODUCT] = 1, [BRZ_FOLD_MIN] = INFINITY, [BRZ_FOLD_MAX] = -INFINITY};
    return identities[fold];
}

static brz_status plan_identity(brz_plan *plan, const brz_reduce *problem) {
    brz_map map = {.has_src = false};
    brz_chain *chain = &map.chain;
    brz_chain_copy(chain, &problem->chain);
    memmove(chain->steps + 1, chain->steps, (size_t)chain->step_count++ * sizeof(brz_step));
    chain->steps[0] = (brz_step){.algorithm = BRZ_LINEAR,
                                 .beta = brz_fold_identity(problem->fold),
                                 .operand = -1,
                                 .condition = -1};
    return brz_plan_map(plan, &map);
}

static void hold_at_zero(brz_view *view, int axis) {
    view->strides[axis] = 0;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == axis) view->blocks[b].dim = BRZ_NO_AXIS;
}

static brz_status simplify(brz_reduce *problem) {
    brz_chain *term = &problem->term, *chain = &problem->chain;
    problem->swept = 0;
    for (int axis = 0; axis < term->space.rank; axis++) {
        if (chain->space.dims[axis] != 1) continue;
        problem->swept |= 1u << axis;
        for (int v = 0; v < chain->view_count; v++) hold_at_zero(&chain->views[v], axis);
    }
    chain->space = term->space;

    brz_axes axes;
    const bool has_other = problem->fold == BRZ_FOLD_GRADIENT;
    brz_axes_init(&axes, chain, has_other ? &problem->other : NULL,
                  has_other ? &problem->centre : NULL);
    for (int v = 0; v < term->view_count; v++) axes.views[axes.view_count++] = &term->views[v];
    BRZ_TRY(brz_sweep_arrange(&axes, &term->views[0], &problem->swept));
    term->space = chain->space;
    return BRZ_OK;
}

brz_status brz_plan_reduce(brz_plan *plan, brz_reduce *problem) {
    static const brz_impl *const cpu_reductions[] = {&brz_cpu_reduce, NULL};
    if (!brz_space_count(&problem->chain.space)) return BRZ_OK;
    if (!brz_space_count(&problem->term.space)) return plan_identity(plan, problem);
    BRZ_TRY(simplify(problem));
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "reduce", on_cpu ? cpu_reductions : brz_gpu_reductions, problem);
}

brz_partials brz_reduce_reserve(brz_plan *plan, const brz_reduce *problem, int64_t splits) {
    const brz_space *space = &problem->term.space;
    const int64_t results = brz_sweep_count(space, ~problem->swept);
    const int64_t floats = brz_fold_fields(problem->fold) * splits * results;
    const brz_place place = brz_plan_scratch(plan, floats * (int64_t)sizeof(float));
    brz_partials partials = {brz_sweep_dense(place, space, problem->swept), splits, results};
    if (problem->partials)
        memcpy(partials.view.strides, problem->chain.views[0].strides,
               sizeof partials.view.strides);
    return partials;
}

// The splits take the place of the reduced axes, in a smaller problem of the same kind.
brz_status brz_reduce_finish(brz_plan *plan, const brz_reduce *problem,
                             const brz_partials *partials) {
    if (problem->partials) {
        *problem->partials = *partials;
        return BRZ_OK;
    }
    brz_reduce rest = {.fold = problem->fold};
    brz_chain_copy(&rest.chain, &problem->chain);
    for (int axis = 0; axis < rest.chain.space.rank; axis++)
        if (problem->swept >> axis & 1) rest.chain.space.dims[axis] = 1;
    brz_chain_init(&rest.term, &rest.chain.space, &partials->view);
    const int split_axis = __builtin_ctz(problem->swept);
    rest.term.space.dims[split_axis] = partials->splits;
    rest.term.views[0].strides[split_axis] = partials->results;
    return brz_plan_reduce(plan, &rest);
}
