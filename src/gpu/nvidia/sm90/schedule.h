// The host's side of sm90_pipeline.cuh: the order of the tiles, and the ring.
#pragma once

#include "gpu/nvidia/sm90/tiles.h"

typedef struct brz_sm90_stage {
    int a_bytes, b_bytes;
    int bytes_after; // that the kernel keeps after the last stage
} brz_sm90_stage;

// Passes what sm90_pipeline.cuh and sm90_groups.cuh need, and sets up a persistent launch but for
// its group size. Unless the configuration says, the ring takes the shared memory that is left.
// Returns the most tiles that there can be.
int64_t brz_sm90_schedule(const brz_hw *hw, const brz_contraction *problem,
                          const brz_config *config, int ring_at, brz_sm90_stage stage,
                          brz_recipe *recipe);
