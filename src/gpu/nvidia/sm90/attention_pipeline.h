// The host's side of sm90_attention_pipeline.cuh, which both of attention's passes run on.
#pragma once

#include "jit/recipe.h"
#include "plan/attention.h"

enum { BRZ_SM90_ATTENTION_RUN = 4 }; // columns that a lane stores at once

// A mask or dropout, either of which takes tiles of 64 partners.
static inline bool brz_sm90_alters_scores(const brz_attention *problem) {
    return brz_attention_has(problem, BRZ_ATT_MASK) || brz_attention_has(problem, BRZ_ATT_DROPOUT);
}

// Whether keys and values have 8 bits, and so take a warpgroup that widens them.
static inline bool brz_sm90_widens(const brz_attention *problem) {
    return brz_dtype_bits(problem->views[BRZ_ATT_KEY].dtype) == 8;
}

// Whether a tensor's rows are contiguous and start on 16 bytes.
bool brz_sm90_has_plain_rows(const brz_attention *problem, brz_attention_tensor tensor);
// Copies each input that has no plain rows, and changes its view.
brz_status brz_sm90_make_rows_plain(brz_plan *plan, brz_attention *problem);

// Starts a recipe, all but its entry, its last files and its outputs. A block owns
// `tile_m` rows, or keys, and takes `tile_n` partners at a time.
void brz_sm90_attention_recipe(const brz_hw *hw, const brz_attention *problem,
                               const brz_config *config, const brz_view *counters, bool owns_keys,
                               brz_recipe *recipe);
void brz_sm90_add_file(brz_recipe *recipe, const brz_source *file);
