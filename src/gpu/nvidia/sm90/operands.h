// How a contraction's tensors meet Hopper's copy engine and tensor cores.
#pragma once

#include "jit/recipe.h"
#include "plan/contraction.h"

// For a tile map's axes beyond the first. Strides are in elements; set them in order.
bool brz_sm90_is_map_stride(int64_t size, int64_t stride, int bytes);
void brz_sm90_set_map_axis(brz_tile_map *map, int axis, int64_t size, int64_t stride);

// The type to multiply in, which holds both operands' values exactly unless the problem's math
// allows less; or 0 if there is none. BRZ_F32 stands for tf32, BRZ_S8 for both 8-bit integers,
// and BRZ_F8_E4M3 for both fp8 types.
brz_dtype brz_sm90_input_type(const brz_contraction *problem);
// The type in which the kernel reads one operand.
brz_dtype brz_sm90_operand_type(const brz_contraction *problem, const brz_view *operand);

// Whether each scale that varies along K covers whole steps of this depth, and 128 columns.
bool brz_sm90_scales_cover(const brz_contraction *problem, int step_k);

// Whether each step of K is summed apart, and then scaled and added in f32.
static inline bool brz_sm90_promotes(const brz_contraction *problem) {
    return brz_sm90_input_type(problem) == BRZ_F8_E4M3 ||
           brz_is_present(&problem->a_factors.scales) || brz_is_present(&problem->b_factors.scales);
}

// The pieces of 32 bytes by which a tap's last chunk of channels starts early (sm90_patches.cuh).
static inline int brz_sm90_overlap(const brz_contraction *problem, int64_t pixel_bytes) {
    const bool overlaps = pixel_bytes > 128 && pixel_bytes % 32 == 0 && !brz_sm90_promotes(problem);
    return overlaps ? (int)(brz_round_up(pixel_bytes, 128) - pixel_bytes) / 32 : 0;
}

// Whether a dst of 16 bits is too large to stay in L2.
static inline bool brz_sm90_dst_passes(const brz_hw *hw, const brz_contraction *problem) {
    return 2 * brz_space_count(&problem->chain.space) > hw->cache_bytes[1];
}

// The columns of dst in a tile of `tile_n` sums.
static inline int brz_sm90_result_n(const brz_contraction *problem, int tile_n) {
    return brz_is_present(&problem->twin) ? tile_n / 2 : tile_n;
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

// Likewise, but as `dtype`, and with K contiguous. A 4-bit type is mapped as bytes.
brz_status brz_sm90_plan_along_k(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                                 brz_dtype dtype, brz_sm90_matrices *matrices);

// Passes NAME_map, with boxes of 128 bytes by `box_rows`, and emits its third coordinate as
//     brz_index brz_offset_NAME_batch(args, at)
void brz_sm90_emit_map(brz_recipe *recipe, const char *name, const brz_space *space,
                       const brz_sm90_matrices *matrices, int box_rows);
void brz_sm90_emit_narrow_map(brz_recipe *recipe, const char *name, const brz_space *space,
                              const brz_sm90_matrices *matrices, int box_bytes, int box_rows);
// Also NAME_tail_map, whose boxes have as many rows as are left over at the end.
void brz_sm90_emit_matrices(brz_recipe *recipe, const char *name, const brz_space *space,
                            const brz_sm90_matrices *matrices, int box_rows);
// The same for `a`. Groups of rows may end anywhere, so both maps' boxes then have args->a_rows.
void brz_sm90_emit_rows(brz_recipe *recipe, const brz_contraction *problem,
                        const brz_sm90_matrices *a, int box_rows);
