// What the planners of the generic kernels share.
#pragma once

#include "jit/injector.h"

extern const brz_source brz_source_elements_cl;

// The widest batch that `registers` of scratch buy, or the narrowest if they buy none: a generic
// kernel is the last resort, so it spills rather than declines.
brz_injection brz_generic_injection(const brz_plan *plan, const brz_chain *chain,
                                    const brz_site *site, int registers);

// Fills in a zeroed recipe, all but its geometry.
typedef void (*brz_generic_describe_fn)(brz_plan *plan, brz_recipe *recipe, const void *context);

// Runs `groups` work-groups of THREADS, in several launches if drivers would not take one. A
// work-group's index is args->first_group + brz_group().
brz_status brz_generic_launch(brz_plan *plan, int64_t groups, int threads,
                              brz_generic_describe_fn describe, const void *context);

static inline bool brz_gpu_is_hopper(const brz_hw *hw) {
    return hw->dialect == BRZ_DIALECT_CUDA && hw->generation == 90;
}

// Where the device can, overlaps the launch with the kernel before. It emits
//     void follow_previous_kernel(void)
// which every thread calls before it touches global memory.
void brz_gpu_start_early(const brz_plan *plan, brz_recipe *recipe);
