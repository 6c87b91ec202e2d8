// Few results of very many terms, as in a gradient of weights, fill the card only if K is cut into
// more parts than a cluster has blocks. The parts then meet in scratch.
#pragma once

#include "plan/contraction.h"

// Makes the problem in which a new first axis counts the slices, and dst is their f32 sums. Returns
// those over the old axes, with the slices along BRZ_AXIS_K. With no plan they get no memory.
brz_view brz_sm90_slice(brz_plan *plan, const brz_contraction *problem, int slices,
                        brz_contraction *sliced);

// Adds the slices up, in a fixed order, and applies the chain.
brz_status brz_sm90_add_slices(brz_plan *plan, const brz_view *partials, int slices,
                               const brz_chain *chain);
