// Which products the matrix units take, in which types, and with which tiles.
#pragma once

#include "gpu/matrix/matrix.h"

// The type in which the unit reads the problem's `a` or `b`; 0 if it cannot.
brz_dtype brz_matrix_input_type(const brz_contraction *problem, const brz_view *operand);

// Whether the kernel itself widens b, and applies its factors.
static inline bool brz_matrix_widens(const brz_contraction *problem) {
    return brz_dtype_bits(problem->b.dtype) <= 8 && !brz_sums_integers(problem);
}

// As brz_matrix_accept, for a product's types and factors too.
const brz_matrix_unit *brz_matrix_accept_product(const brz_hw *hw, const brz_tuning *tuning,
                                                 const brz_contraction *problem,
                                                 brz_choices *choices);

// Offers each tile that fits the device, at its best split of k. A configuration's variant is the
// index of its tile, whose depth it may shorten.
void brz_matrix_offer_tiles(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices);

int brz_matrix_shared_bytes(const brz_matrix_unit *unit, const brz_contraction *problem,
                            const brz_config *config);
