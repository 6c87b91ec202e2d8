// How a configuration's tiles fill the card.
#pragma once

#include "gpu/nvidia/sm90/tiles.h"

// The multiprocessors that clusters of this size can fill.
int brz_sm90_usable_units(const brz_hw *hw, int cluster);

int64_t brz_sm90_clusters_across(const brz_contraction *problem, const brz_config *config);

// Includes those that pad a pair.
int64_t brz_sm90_count_tiles(const brz_contraction *problem, const brz_config *config);

// To which tiles should be narrowed (sm90_pipeline.cuh).
int brz_sm90_best_width(const brz_hw *hw, const brz_contraction *problem, const brz_config *config);
