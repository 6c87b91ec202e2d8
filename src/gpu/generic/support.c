#include "gpu/generic/support.h"

// Some OpenCL drivers count a launch's threads in 32 bits.
#define MAX_LAUNCH_THREADS (INT64_C(1) << 30)

brz_injection brz_generic_injection(const brz_plan *plan, const brz_chain *chain,
                                    const brz_site *site, int registers) {
    const brz_device *device = plan->device;
    const brz_scratch granted = brz_injector_grant(&device->tuning, (brz_scratch){registers, 0});
    const brz_injection injection = brz_injector_fit(&device->hw, chain, site, granted);
    if (injection.batch) return injection;
    const brz_scratch minimum = brz_injector_needs(&device->hw, chain, site).minimum;
    return brz_injector_fit(&device->hw, chain, site, minimum);
}

brz_status brz_generic_launch(brz_plan *plan, int64_t groups, int threads,
                              brz_generic_describe_fn describe, const void *context) {
    const int64_t most = MAX_LAUNCH_THREADS / threads;
    for (int64_t first = 0; first < groups; first += most) {
        brz_recipe recipe = {
            .launch = {.groups = brz_lesser(most, groups - first), .group_size = threads}};
        brz_define(&recipe, "THREADS", threads);
        brz_pass_size(&recipe, "first_group", first);
        brz_reach(&recipe, groups * threads);
        describe(plan, &recipe, context);
        BRZ_TRY(brz_plan_launch(plan, &recipe));
    }
    return BRZ_OK;
}

void brz_gpu_start_early(const brz_plan *plan, brz_recipe *recipe) {
    const brz_hw *hw = &plan->device->hw; // early work-groups would take its reserved units
    recipe->launch.starts_early = brz_gpu_is_hopper(hw) && !hw->reserves_units;
    brz_text_join(&recipe->functions, "BRZ_FN void follow_previous_kernel(void) {",
                  recipe->launch.starts_early
                      ? " asm volatile(\"griddepcontrol.wait; griddepcontrol.launch_dependents;\""
                        " ::: \"memory\"); "
                      : "",
                  "}\n", NULL);
}
