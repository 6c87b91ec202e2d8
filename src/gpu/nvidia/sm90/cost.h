// What each of Hopper's configurations would cost.
#pragma once

#include "gpu/nvidia/sm90/tiles.h"

typedef struct brz_sm90_work {
    const brz_contraction *product;
    int64_t a_rereads, b_rereads; // how often an element in memory appears in the operand
    int64_t pixel_bytes;          // if A is patches
} brz_sm90_work;

// The multiprocessors that clusters of this size can fill.
int brz_sm90_usable_units(const brz_hw *hw, int cluster);

// Includes those that pad a pair.
int64_t brz_sm90_count_tiles(const brz_contraction *problem, const brz_sm90_tile *tile,
                             int sharers);

// To which tiles should be narrowed (sm90_pipeline.cuh).
int brz_sm90_best_width(const brz_hw *hw, const brz_contraction *problem, const brz_config *config);

// The steps that each cluster should take of a partial wave (sm90_spread.cuh); 0 if there is none.
int brz_sm90_best_share(const brz_hw *hw, const brz_contraction *problem, const brz_config *config);

// In cycles. A kernel with a main loop of its own gives the cycles of a step, and others 0.
double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles);
