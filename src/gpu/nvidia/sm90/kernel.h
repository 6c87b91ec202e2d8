// The host's side of sm90_contraction.cu.
#pragma once

#include "gpu/nvidia/sm90/images.h"
#include "gpu/nvidia/sm90/operands.h"

// An operand is either matrices or, where that is not NULL, patches of images.
typedef struct brz_sm90_inputs {
    brz_sm90_matrices a, b;
    const brz_sm90_images *a_images, *b_images;
} brz_sm90_inputs;

brz_status brz_sm90_launch(brz_plan *plan, const brz_contraction *problem, const brz_config *config,
                           const brz_sm90_inputs *inputs);
