#include "plan/rounding.h"

#include "gpu/lists.h"

brz_status brz_plan_rounding(brz_plan *plan, const brz_rounding *problem) {
    static const brz_impl *const cpu_roundings[] = {&brz_cpu_rounding, NULL};
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "rounding", on_cpu ? cpu_roundings : brz_gpu_roundings, problem);
}
