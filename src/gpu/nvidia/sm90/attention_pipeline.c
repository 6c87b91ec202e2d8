#include "gpu/nvidia/sm90/attention_pipeline.h"

#include "gpu/generic/attention_parts.h"
#include "gpu/nvidia/sm90/operands.h"
#include "jit/access.h"
#include "plan/reshape.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_attention_softmax_cl, brz_source_attention_tokens_cl,
    brz_source_sm90_attention_pipeline_cuh, brz_source_sm90_attention_produce_cuh;

enum { MOST_SLOTS = 12 };

bool brz_sm90_has_plain_rows(const brz_attention *p, brz_attention_tensor tensor) {
    const brz_space space = brz_attention_space(p, tensor);
    const brz_view *view = &p->views[tensor];
    bool is_plain =
        !view->block_count && view->alignment == 16 && view->strides[BRZ_AT_COLUMN] == 1;
    for (int axis = 0; axis < BRZ_AT_COLUMN; axis++)
        is_plain &= brz_sm90_is_map_stride(space.dims[axis], view->strides[axis], 2);
    return is_plain;
}

static brz_status make_rows_plain(brz_plan *plan, brz_attention *p, brz_attention_tensor tensor) {
    if (!brz_attention_has(p, tensor) || brz_sm90_has_plain_rows(p, tensor)) return BRZ_OK;
    const brz_space space = brz_attention_space(p, tensor);
    brz_space padded = space;
    padded.dims[BRZ_AT_COLUMN] = brz_round_up(space.dims[BRZ_AT_COLUMN], 8);
    const brz_view given = p->views[tensor];
    p->views[tensor] = brz_plan_dense(plan, given.dtype, &padded, (int[]){0, 1, 2, 3});
    return brz_plan_copy(plan, &space, &given, &p->views[tensor]);
}

brz_status brz_sm90_make_rows_plain(brz_plan *plan, brz_attention *p) {
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++) BRZ_TRY(make_rows_plain(plan, p, t));
    return make_rows_plain(plan, p, BRZ_ATT_DIFF_DST);
}

static void pass_map(brz_recipe *recipe, const char *name, const brz_attention *p,
                     brz_attention_tensor tensor, int box_rows) {
    static const int AXES[] = {BRZ_AT_COLUMN, BRZ_AT_TOKEN, BRZ_AT_HEAD, BRZ_AT_SEQUENCE};
    const brz_space space = brz_attention_space(p, tensor);
    const brz_view *view = &p->views[tensor];
    brz_tile_map map = {.dtype = view->dtype, .rank = 4, .box = {64, (uint32_t)box_rows, 1, 1}};
    for (int i = 0; i < map.rank; i++)
        brz_sm90_set_map_axis(&map, i, space.dims[AXES[i]], view->strides[AXES[i]]);
    brz_pass_tile_map(recipe, name, view->place, &map);
}

// Returns the bytes of shared memory.
static int define_tile(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                       bool owns_keys, brz_recipe *recipe) {
    enum { BARRIER_BYTES = 1024, STATISTICS_BYTES = 1024 };
    const bool backward = brz_attention_is_backward(p);
    const int key_slabs = (int)brz_ceil_div(p->size, 64),
              value_slabs = (int)brz_ceil_div(p->value_size, 64);
    const int owned_slabs = key_slabs + backward * value_slabs,
              owned_stages = owned_slabs <= 2 ? 2 : 1;
    const int ring_at = BARRIER_BYTES + owned_stages * owned_slabs * config->tile_m * 128;
    const int slot_bytes = (int)brz_greater(owned_slabs, value_slabs) * config->tile_n * 128 +
                           owns_keys * STATISTICS_BYTES;
    const int slots = (int)brz_lesser((hw->shared_bytes - ring_at) / slot_bytes, MOST_SLOTS);
    brz_define(recipe, "A_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "B_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "SIZE", brz_round_up(p->size, 32));
    brz_define(recipe, "VALUE_SIZE", 64 * value_slabs);
    brz_define(recipe, "BACKWARD", backward);
    brz_define(recipe, "OWNS_KEYS", owns_keys);
    brz_define(recipe, "PAGED", brz_attention_has(p, BRZ_ATT_PAGE_TABLE));
    brz_define(recipe, "CONSUMERS", config->tile_m / 64);
    brz_define(recipe, "TILE_N", config->tile_n);
    brz_define(recipe, "OWNED_STAGES", owned_stages);
    brz_define(recipe, "RING_AT", ring_at);
    brz_define(recipe, "SLOT_BYTES", slot_bytes);
    brz_define(recipe, "SLOTS", slots);
    return ring_at + slots * slot_bytes;
}

// A share is one split of one key head of one sequence.
static void schedule(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                     bool owns_keys, brz_recipe *recipe) {
    const int64_t shares = (int64_t)p->batch * p->key_heads * config->splits;
    const int64_t down = brz_ceil_div(owns_keys ? p->keys : brz_attention_rows(p), config->tile_m);
    const int64_t partners =
        brz_ceil_div(owns_keys ? brz_attention_rows(p) : p->keys, config->splits);
    const int64_t fitting = hw->cache_bytes[1] / 3 / (partners * (p->size + p->value_size) * 2);
    brz_pass_size(recipe, "shares", shares);
    brz_pass_size(recipe, "tiles_down", down);
    brz_pass_size(recipe, "tiles", shares * down);
    brz_pass_size(recipe, "section", brz_lesser(brz_greater(fitting, 1), shares));
    recipe->launch = (brz_launch){.groups = brz_lesser(shares * down, hw->units),
                                  .group_size = 2 * config->tile_m + 128,
                                  .shared_bytes = define_tile(hw, p, config, owns_keys, recipe),
                                  .starts_early = !hw->reserves_units};
}

void brz_sm90_attention_recipe(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                               bool owns_keys, brz_recipe *recipe) {
    *recipe = (brz_recipe){
        .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                  &brz_source_attention_softmax_cl, &brz_source_attention_tokens_cl,
                  &brz_source_sm90_attention_pipeline_cuh, &brz_source_sm90_attention_produce_cuh},
        .tuned = true};
    brz_emit_space(recipe, &p->chain.space);
    brz_attention_emit_inputs(recipe, p);
    // A box lies within one page: the largest power of two that divides both.
    const int sizes =
        config->tile_n | (brz_attention_has(p, BRZ_ATT_PAGE_TABLE) ? p->page_size : 0);
    const int box_rows = sizes & -sizes;
    brz_pass_size(recipe, "box_rows", box_rows);
    pass_map(recipe, "first_map", p, owns_keys ? BRZ_ATT_QUERY : BRZ_ATT_KEY, box_rows);
    pass_map(recipe, "second_map", p, owns_keys ? BRZ_ATT_DIFF_DST : BRZ_ATT_VALUE, box_rows);
    schedule(hw, p, config, owns_keys, recipe);
}
