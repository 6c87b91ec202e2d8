// How a contraction's tensors meet Hopper's copy engine and tensor cores.
#pragma once

#include "jit/recipe.h"
#include "plan/contraction.h"

// The type to multiply in, BRZ_F32 standing for tf32; or 0 if the problem's math allows none.
brz_dtype brz_sm90_input_type(const brz_contraction *problem);

// A batch of matrices that a tile map can describe.
typedef struct brz_sm90_matrices {
    brz_view view;
    int64_t inner_size, outer_size; // along the contiguous axis, and the other
    int64_t pitch;                  // between rows, in elements
    bool transposed;                // of an input: its contiguous axis is not K
} brz_sm90_matrices;

// Each is false if the tensor's type, layout or alignment rules it out. `outer_axis` is m for `a`
// and n for `b`.
bool brz_sm90_map_input(const brz_contraction *problem, const brz_view *view, int outer_axis,
                        brz_sm90_matrices *matrices);
bool brz_sm90_map_output(const brz_contraction *problem, const brz_view *view,
                         brz_sm90_matrices *matrices);

// Passes NAME_map, with boxes of 128 bytes by `box_rows`, and emits its third coordinate as
//     brz_index brz_offset_NAME_batch(args, at)
void brz_sm90_emit_map(brz_recipe *recipe, const char *name, const brz_space *space,
                       const brz_sm90_matrices *matrices, int box_rows);
