// How a contraction's tensors meet Hopper's copy engine and tensor cores.
#pragma once

#include <string.h>

#include "jit/recipe.h"
#include "plan/contraction.h"

// For a tile map's axes beyond the first. Strides are in elements; set them in order.
bool brz_sm90_is_map_stride(int64_t size, int64_t stride, int bytes);
void brz_sm90_set_map_axis(brz_tile_map *map, int axis, int64_t size, int64_t stride);

// The type to multiply in, which holds both operands' values exactly unless the problem's math
// allows less; or 0 if there is none. BRZ_F32 stands for tf32, and BRZ_S8 for both 8-bit integers.
brz_dtype brz_sm90_input_type(const brz_contraction *problem);
// The type in which the kernel reads one operand.
brz_dtype brz_sm90_operand_type(const brz_contraction *problem, const brz_view *operand);

// All but the chain.
static inline void brz_sm90_copy_operands(brz_contraction *to, const brz_contraction *from) {
    memcpy(to, from, offsetof(brz_contraction, chain));
}

// A batch of matrices that a tile map can describe.
typedef struct brz_sm90_matrices {
    brz_view view;
    int64_t inner_size, outer_size;  // along the contiguous axis, and the other
    int64_t pitch;                   // between rows, in elements
    int64_t batch_step, batch_count; // the map's third coordinate
    bool transposed;                 // of an input: its contiguous axis is not K
} brz_sm90_matrices;

// Each is false if the tensor's type, layout or alignment rules it out. `outer_axis` is m for `a`
// and n for `b`.
bool brz_sm90_map_input(const brz_contraction *problem, const brz_view *view, int outer_axis,
                        brz_sm90_matrices *matrices);
bool brz_sm90_map_output(const brz_contraction *problem, const brz_view *view,
                         brz_sm90_matrices *matrices);

// An input that the copy engine cannot read is first copied to where it can.
brz_status brz_sm90_plan_input(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                               brz_sm90_matrices *matrices);

// Passes NAME_map, with boxes of 128 bytes by `box_rows`, and emits its third coordinate as
//     brz_index brz_offset_NAME_batch(args, at)
void brz_sm90_emit_map(brz_recipe *recipe, const char *name, const brz_space *space,
                       const brz_sm90_matrices *matrices, int box_rows);
