#include "plan/sparse.h"

#include "gpu/lists.h"
#include "plan/map.h"
#include "plan/reduce.h"

brz_status brz_plan_sparse(brz_plan *plan, const brz_sparse *problem) {
    static const brz_impl *const cpu_impls[] = {&brz_cpu_sparse, NULL};
    if (!problem->k || !problem->entries) {
        brz_map zeros = {.has_src = false};
        brz_chain_copy(&zeros.chain, &problem->chain);
        return brz_plan_map(plan, &zeros);
    }
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "sparse", on_cpu ? cpu_impls : brz_gpu_sparse_products, problem);
}

void brz_sparse_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                       brz_choices *choices) {
    (void)hw, (void)tuning;
    const bool in_b = ((const brz_sparse *)problem)->in_b;
    brz_offer(choices, in_b ? &(brz_config){.label = "scatter"} : &(brz_config){.label = "gather"});
}

brz_status brz_sparse_finish(brz_plan *plan, const brz_sparse *problem, brz_place sums,
                             int64_t slices, int64_t pitch) {
    const int64_t m = problem->chain.space.dims[0], n = problem->chain.space.dims[1];
    const brz_view view = {.place = sums,
                           .dtype = BRZ_F32,
                           .alignment = 16,
                           .strides = {1, pitch, slices > 1 ? n * pitch : 0}};
    if (slices == 1) {
        brz_map map = {.has_src = true, .src = view};
        brz_chain_copy(&map.chain, &problem->chain);
        return brz_plan_map(plan, &map);
    }
    brz_reduce reduce = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&reduce.term, &(brz_space){3, {m, n, slices}}, &view);
    brz_chain_copy(&reduce.chain, &problem->chain);
    reduce.chain.space = (brz_space){3, {m, n, 1}};
    return brz_plan_reduce(plan, &reduce);
}
