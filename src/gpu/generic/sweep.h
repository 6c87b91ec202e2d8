// Shares a sweep (plan/sweep.h) among a device's threads; sweep.cl is the kernels' side.
#pragma once

#include "gpu/generic/support.h"
#include "plan/dispatch.h"
#include "plan/sweep.h"

extern const brz_source brz_source_folds_cl, brz_source_sums_cl;

typedef struct brz_gpu_sweep {
    // Given.
    const brz_space *space;
    unsigned swept;
    int tensors;    // how many are read at each point
    int resident;   // work-groups that each unit should hold
    int waves;      // how many times over splitting should fill the device
    bool clustered; // a slot's splits are neighbouring work-groups
    bool mirrored;  // from the last point to the first

    // Set by brz_gpu_sweep_fit.
    int threads, width, unroll;
    int across, depth; // a work-group's slots, and the threads of each
    int64_t slots, length, tiles, splits;
} brz_gpu_sweep;

// Offers one configuration for each number of waves, which is its `variant`.
void brz_gpu_sweep_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                          brz_choices *choices);
int brz_gpu_sweep_threads(const brz_hw *hw);
// Runs follow `lead`'s layout.
void brz_gpu_sweep_fit(brz_gpu_sweep *sweep, const brz_hw *hw, const brz_view *lead);

// Emits the space, and takes the recipe's first file.
void brz_gpu_sweep_emit(const brz_plan *plan, brz_recipe *recipe, const brz_gpu_sweep *sweep);
// Emits brz_load_NAME, which gives a run of WIDTH values.
void brz_gpu_sweep_input(brz_recipe *recipe, const brz_gpu_sweep *sweep, const char *name,
                         const brz_view *view);
// Emits brz_epilogue, for one run of `width` values.
void brz_gpu_sweep_chain(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain, int width,
                         bool stores_dst);
