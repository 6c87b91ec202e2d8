// A sweep visits a space so that all the points of one result, or of one set of coefficients, are
// met together. The axes that it runs along are swept; the rest are kept.
#pragma once

#include "plan/axes.h"

// Puts the axes in `lead`'s memory order, merged where every view allows, and updates `swept`,
// which has a bit for each. Of the last two axes, exactly one is then swept.
brz_status brz_sweep_arrange(const brz_axes *axes, const brz_view *lead, unsigned *swept);

// The product of the dims in `axes`.
int64_t brz_sweep_count(const brz_space *space, unsigned axes);

// Whether the fastest axis is swept, so that a row belongs to one result.
static inline bool brz_sweeps_rows(const brz_space *space, unsigned swept) {
    return swept >> (space->rank - 1) & 1;
}

// Row-major f32 over the kept axes.
brz_view brz_sweep_dense(brz_place place, const brz_space *space, unsigned swept);
