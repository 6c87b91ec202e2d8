// The host's side of sm90_attention_pipeline.cuh, which both of attention's passes run on.
#pragma once

#include "jit/recipe.h"
#include "plan/attention.h"

// Whether a tensor's rows are contiguous and start on 16 bytes.
bool brz_sm90_has_plain_rows(const brz_attention *problem, brz_attention_tensor tensor);
// Copies each input that has no plain rows, and changes its view.
brz_status brz_sm90_make_rows_plain(brz_plan *plan, brz_attention *problem);

// Starts a recipe, all but its entry, its last files and its outputs. A block owns
// `tile_m` rows, or keys, and takes `tile_n` partners at a time.
void brz_sm90_attention_recipe(const brz_hw *hw, const brz_attention *problem,
                               const brz_config *config, bool owns_keys, brz_recipe *recipe);
enum { BRZ_SM90_ATTENTION_FILES = 6 }; // that it lists
