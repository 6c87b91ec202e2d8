// The host's side of sm90_contraction.cu.
#pragma once

#include "gpu/nvidia/sm90/images.h"
#include "gpu/nvidia/sm90/schedule.h"

// An operand is either matrices or, where that is not NULL, patches of images.
typedef struct brz_sm90_inputs {
    brz_sm90_matrices a, b, twin;
    const brz_sm90_images *a_images, *b_images;
    brz_view a_sums, b_sums; // along K, where zero points need them
} brz_sm90_inputs;

// After brz_emit_space: all that sm90_pipeline.cuh and sm90_epilogue.cuh need, and the launch.
// Returns as brz_sm90_schedule does.
int64_t brz_sm90_emit_frame(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem,
                            const brz_config *config, brz_sm90_stage stage);

brz_status brz_sm90_launch(brz_plan *plan, const brz_contraction *problem, const brz_config *config,
                           const brz_sm90_inputs *inputs);
