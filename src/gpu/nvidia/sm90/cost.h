// Which configurations Hopper offers for a product, and what each would cost.
#pragma once

#include "gpu/nvidia/sm90/tiles.h"

typedef struct brz_sm90_work {
    const brz_contraction *product;
    int64_t a_rereads, b_rereads; // how often an element in memory appears in the operand
} brz_sm90_work;

// Declines, and returns false, unless the device and the tensor cores can take the product's types
// and sizes.
bool brz_sm90_can_multiply(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices);
// Likewise, but it must also have no factors.
bool brz_sm90_accepts(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices);

// The multiprocessors that clusters of this size can fill.
int brz_sm90_usable_units(const brz_hw *hw, int cluster);

// In cycles. A kernel with a main loop of its own gives the cycles of a step, and others 0.
double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles);

// Offers each tile alone, in pairs and with K split within a cluster.
void brz_sm90_offer_whole(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                          brz_choices *choices);
// Offers each tile alone and in pairs, with K in the best number of slices (slices.h).
void brz_sm90_offer_sliced(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                           brz_choices *choices);
