// The kernels that every vendor's compiler builds. Each takes every valid problem of its family.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl brz_generic_contraction, brz_generic_map, brz_generic_row, brz_generic_reduce,
    brz_generic_norm_coefficients, brz_generic_affine, brz_generic_window, brz_generic_lrn,
    brz_generic_attention, brz_generic_rnn_update;

// This one declines what does not fit on the chip.
extern const brz_impl brz_resident_norm;
