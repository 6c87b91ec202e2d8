#include "plan/channel_norm.h"

#include "cpu/reduce.h"
#include "gpu/lists_reduce.h"

static bool on_cpu(const brz_plan *plan) { return plan->device->hw.dialect == BRZ_DIALECT_NONE; }

brz_status brz_plan_norm_coefficients(brz_plan *plan, const brz_norm_coefficients *problem) {
    static const brz_impl *const cpu_list[] = {&brz_cpu_norm_coefficients, NULL};
    return brz_dispatch(plan, "norm coefficients",
                        on_cpu(plan) ? cpu_list : brz_gpu_norm_coefficients, problem);
}

brz_status brz_plan_affine(brz_plan *plan, brz_affine *problem) {
    static const brz_impl *const cpu_list[] = {&brz_cpu_affine, NULL};
    brz_axes axes;
    brz_axes_init(&axes, &problem->chain, &problem->src, &problem->gradient);
    axes.views[axes.view_count++] = &problem->mask;
    for (int c = 0; c < brz_affine_coefficients(problem); c++)
        axes.views[axes.view_count++] = &problem->coefficients[c];
    BRZ_TRY(brz_sweep_arrange(&axes, &problem->chain.views[0], &problem->swept));
    return brz_dispatch(plan, "affine", on_cpu(plan) ? cpu_list : brz_gpu_affines, problem);
}
