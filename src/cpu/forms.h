// Chooses a contraction's micro-kernel on the CPU, and with it the layout of packed weights.
#pragma once

#include "cpu/blocks.h"

enum {
    BRZ_FEW_ROWS = 18,    // up to here, packing b would cost more than it saves
    BRZ_FEW_COLUMNS = 8,  // up to here, vectors of columns would be half empty: the operands swap
    BRZ_NEAR_ROWS = 1024, // bytes between rows of b that still spread over the cache's sets
};

// The micro-kernel and the packing. They fix the order of each sum, so threads play no part here.
brz_blocking brz_choose_form(const brz_hw *hw, const brz_contraction *p);

// Zero points leave integer sums after each slice of k, which must so lie within their groups. This
// is its depth, or 0 if any will do.
int brz_integer_slice(const brz_contraction *p);
