// What each of Hopper's configurations would cost.
#pragma once

#include "gpu/nvidia/sm90/waves.h"

typedef struct brz_sm90_work {
    const brz_contraction *product;
    int64_t a_rereads, b_rereads; // how often an element in memory appears in the operand
    int64_t pixel_bytes;          // if A is patches
    bool b_is_patches;
} brz_sm90_work;

// The steps that each cluster should take of a partial wave (sm90_spread.cuh); 0 if there is none.
int brz_sm90_best_share(const brz_hw *hw, const brz_contraction *problem, const brz_config *config);

// In cycles. A kernel with a main loop of its own gives the cycles of a step, and others 0.
double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles);
