// The order in which attention's blocks take their tiles: the host's side of open_tile and
// choose_tile, in sm90_attention_produce.cuh.
#pragma once

#include "jit/recipe.h"
#include "plan/attention.h"

// Zeroes the counters that each pass's blocks take their tiles from, if the tiles are uneven.
// Otherwise `counters` is absent.
brz_status brz_sm90_start_counters(brz_plan *plan, const brz_attention *problem,
                                   const brz_config *config, brz_view *counters);

// Passes one pass's order, and returns its number of blocks.
int64_t brz_sm90_schedule_attention(const brz_hw *hw, const brz_attention *problem,
                                    const brz_config *config, const brz_view *counters,
                                    bool owns_keys, brz_recipe *recipe);
