// The map family: chain(src), element by element.
#pragma once

#include "plan/dispatch.h"

typedef struct brz_map {
    bool has_src; // false: every value starts as zero
    brz_view src;
    bool pads_rows; // a copy may write anything after each row of dst, up to a multiple of 16 bytes
    // Indices along `origin_axis` start at `origin` in every view, not at 0. This reaches the
    // padding of a blocked tensor; such a map has no source and no steps.
    int origin_axis;
    int64_t origin;
    brz_chain chain;
} brz_map;

// Simplifies the problem in place and dispatches it. Implementations see the axes in the
// destination's memory order, merged where every view allows, and at least two of them. With no
// steps and equal types they must copy bits: an s32 does not survive a trip through f32.
brz_status brz_plan_map(brz_plan *plan, brz_map *problem);

// Whether a simplified map's destination is whole bytes in each pair of columns, as only a 4-bit
// one may fail to be.
bool brz_map_fills_bytes(const brz_map *problem);

// Writes zeros over the padding of a blocked view.
brz_status brz_plan_zero_padding(brz_plan *plan, const brz_space *space, const brz_view *view);
