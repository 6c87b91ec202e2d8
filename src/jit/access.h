// Generates the functions through which a kernel reaches tensors of any type and layout.
//
// Elements move in runs: `width` neighbours along the last axis, starting at a multiple of `width`
// (1, 2, 4, 8 or 16). Where layout and alignment allow, a run is one vector access.
#pragma once

#include "jit/recipe.h"

// Defines RANK, passes args->dim0 and on, and emits
//     brz_index brz_dim(args, axis)             for a constant axis
//     brz_coord brz_unflatten(args, index)      the point at `index` in the axes before the last
//                                               two, which are 0
// A brz_coord is `struct { brz_index i[RANK]; }`; BRZ_ROW and BRZ_COL are its last two axes.
void brz_emit_space(brz_recipe *recipe, const brz_space *space);

// Passes the view as args->NAME, with the strides that are not 0 or 1, and emits
//     brz_index brz_offset_NAME(args, at)       in elements; BRZ_AXIS_K is left to the kernel
void brz_emit_view(brz_recipe *recipe, const char *name, const brz_space *space,
                   const brz_view *view);

// The same without the pointer, for a tensor that the kernel reaches through a tile map.
void brz_emit_offset(brz_recipe *recipe, const char *name, const brz_space *space,
                     const brz_view *view);

// After brz_emit_view. Both take any row and column, and touch no memory outside the tensor;
// values loaded for points outside the space are arbitrary.
//     void brz_load_NAME(args, at, float x[width])
//     void brz_store_NAME(args, at, const float x[width])
void brz_emit_load(brz_recipe *recipe, const char *name, const brz_space *space,
                   const brz_view *view, int width);
void brz_emit_store(brz_recipe *recipe, const char *name, const brz_space *space,
                    const brz_view *view, int width);
