// Products and attention on any vendor's matrix units (docs/matrix_units.md).
#pragma once

#include "gpu/matrix/unit.h"
#include "plan/attention.h"
#include "plan/implicit.h"

extern const brz_impl brz_matrix_contraction, brz_matrix_implicit, brz_matrix_attention;

// The device's unit; or NULL, after declining.
const brz_matrix_unit *brz_matrix_accept(const brz_hw *hw, const brz_tuning *tuning,
                                         brz_choices *choices);

// Starts a recipe with the files and constants that both kernels need, and returns where the
// kernel's own files go. The types are those that the unit multiplies.
const brz_source **brz_matrix_describe(const brz_hw *hw, brz_recipe *recipe, brz_dtype a,
                                       brz_dtype b, int shared_bytes);

// Whether the view's lines along the axis are contiguous and start on 16 bytes.
bool brz_matrix_has_lines(const brz_view *view, int axis);

// Unlike the implementations' `emit`, these two make no self-check. The operands must be as the
// kernels read them. `implicit` is NULL, or holds the problem as its product.
brz_status brz_matrix_launch_product(brz_plan *plan, const brz_contraction *problem,
                                     const brz_implicit *implicit, const brz_config *config);
brz_status brz_matrix_launch_attention(brz_plan *plan, const brz_attention *problem,
                                       const brz_config *config);
