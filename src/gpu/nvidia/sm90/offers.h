// Which configurations Hopper offers for a product.
#pragma once

#include "gpu/nvidia/sm90/cost.h"

// Declines, and returns false, unless the device and the tensor cores can take the product's types
// and sizes.
bool brz_sm90_can_multiply(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices);
// Likewise, but it must also have no factors.
bool brz_sm90_accepts(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices);

// Offers each tile alone, in pairs and with K split within a cluster.
void brz_sm90_offer_whole(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                          brz_choices *choices);
// Offers each tile alone and in pairs, with K in the best number of slices (slices.h).
void brz_sm90_offer_sliced(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                           brz_choices *choices);
