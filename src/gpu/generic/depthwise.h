// A depthwise convolution on a GPU: depthwise.c chooses its tile, and depthwise_launch.c plans it.
#pragma once

#include "gpu/generic/window_tiling.h"
#include "plan/convolution.h"

// Its tiling points into it, so it stays where it was filled in.
typedef struct brz_depthwise {
    brz_convolution problem;
    brz_chain outputs; // for the weights' gradient: a chain that only names the outputs' gradient
    brz_window_tiling tiling;
    bool spreads, is_gradient;
    bool slides;
    int ahead, resident; // if it slides: steps that loads run ahead, and work-groups to a unit
} brz_depthwise;

static inline bool brz_depthwise_is_single(const brz_convolution *p) {
    return p->in_channels * p->out_channels == 1;
}

// It may change the problem's filter and chain.
brz_status brz_depthwise_launch(brz_plan *plan, brz_depthwise *depthwise);
