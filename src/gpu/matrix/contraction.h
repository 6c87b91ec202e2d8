// What plain products and implicit ones share.
#pragma once

#include "gpu/matrix/tiles.h"

// Whether the kernel's lines run along an operand's outer axis, as only 16-bit ones may.
bool brz_matrix_is_turned(const brz_view *operand, int outer_axis);

// Copies `a` (outer_axis = m) or `b` (n) to scratch, unless the kernel reads it as it lies.
brz_status brz_matrix_place_operand(brz_plan *plan, brz_contraction *problem, int outer_axis);

// Gives matrix_patches.cl its constants and arguments.
void brz_matrix_describe_patches(brz_recipe *recipe, const brz_implicit *problem);
