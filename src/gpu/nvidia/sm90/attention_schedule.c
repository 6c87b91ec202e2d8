#include "gpu/nvidia/sm90/attention_schedule.h"

#include "plan/reshape.h"

typedef struct tiling {
    int64_t shares;  // each is one split of one key head of one sequence
    int64_t down;    // tiles in a share
    int64_t section; // shares whose partners fit in L2 together
} tiling;

static tiling tiling_of(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                        bool owns_keys) {
    const int64_t shares = (int64_t)p->batch * p->key_heads * config->splits;
    const int rows = brz_attention_rows(p);
    const int64_t partners = brz_ceil_div(owns_keys ? rows : p->keys, config->splits);
    const int64_t fitting = hw->cache_bytes[1] / 2 / (partners * (p->size + p->value_size) * 2);
    return (tiling){shares, brz_ceil_div(owns_keys ? p->keys : rows, config->tile_m),
                    brz_lesser(brz_greater(fitting, 1), shares)};
}

// Dealing tiles round suits those of one length, and those that come in one order of length.
static bool needs_counter(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                          bool owns_keys) {
    const tiling t = tiling_of(hw, p, config, owns_keys);
    const bool has_lengths =
        brz_attention_has(p, BRZ_ATT_QUERY_LENGTHS) || brz_attention_has(p, BRZ_ATT_KEY_LENGTHS);
    const bool is_sloped = t.down > 1 && brz_lesser(p->before, p->after) < p->queries;
    return t.shares * t.down > 2 * (int64_t)hw->units &&
           (has_lengths || (is_sloped && t.section < t.shares));
}

brz_status brz_sm90_start_counters(brz_plan *plan, const brz_attention *p, const brz_config *config,
                                   brz_view *counters) {
    const brz_hw *hw = &plan->device->hw;
    *counters = (brz_view){0};
    if (!needs_counter(hw, p, config, false) &&
        !(brz_attention_is_backward(p) && needs_counter(hw, p, config, true)))
        return BRZ_OK;
    const brz_space space = {2, {1, 2}};
    *counters = brz_plan_dense(plan, BRZ_F32, &space, (int[]){0, 1});
    return brz_attention_fill(plan, &space, counters, 0);
}

int64_t brz_sm90_schedule_attention(const brz_hw *hw, const brz_attention *p,
                                    const brz_config *config, const brz_view *counters,
                                    bool owns_keys, brz_recipe *recipe) {
    const tiling t = tiling_of(hw, p, config, owns_keys);
    brz_pass_size(recipe, "shares", t.shares);
    brz_pass_size(recipe, "tiles_down", t.down);
    brz_pass_size(recipe, "tiles", t.shares * t.down);
    brz_pass_size(recipe, "section", t.section);
    brz_pass_size(recipe, "reads_once", t.down == 1);
    brz_pass_size(recipe, "has_counter", counters->dtype != 0);
    brz_pass_view(recipe, "counters", counters->dtype ? counters : &p->chain.views[0]);
    return brz_lesser(t.shares * t.down, hw->units);
}
