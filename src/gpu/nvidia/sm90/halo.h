// The host's side of sm90_halo.cu: for a filter that fits in shared memory, and pixels of at most
// 128 bytes. The im2col loader would fetch each pixel from L2 once for every tap.
#pragma once

#include "gpu/nvidia/sm90/cost.h"
#include "gpu/nvidia/sm90/images.h"

typedef struct brz_sm90_halo {
    const brz_contraction *product; // over [group, tap, pixel, channel]
    const brz_sm90_images *images;
    brz_dtype dtype;
    bool is_stem; // the images are stem.h's copy
} brz_sm90_halo;

// Only these configurations have `strips`.
void brz_sm90_offer_halo(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_halo *halo,
                         brz_choices *choices);

brz_status brz_sm90_launch_halo(brz_plan *plan, const brz_sm90_halo *halo, const brz_config *config,
                                const brz_sm90_matrices *filter);
