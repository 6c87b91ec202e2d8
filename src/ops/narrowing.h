// The ways of storing dst that a chain cannot express: with computed scales, with random rounding,
// or in 4 bits. The values go to scratch as f32, and further passes narrow them.
#pragma once

#include "ops/operation.h"

// At the end of `describe`. `scaling` is a brz_scaling, and `seed` may be NULL.
brz_status brz_narrowing_import(brz_operation *op, uint32_t scaling, const brz_tensor *seed);
brz_status brz_narrowing_check(const brz_operation *op);

bool brz_narrows_apart(const brz_operation *op);
// Reserves the view that takes dst's place at the end of the chain.
brz_view brz_narrowing_input(const brz_operation *op, brz_plan *plan);
brz_status brz_narrowing_lower(const brz_operation *op, const brz_view *values, brz_plan *plan);
