// The host's side of sm90_attention.cu.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "gpu/nvidia/sm90/operands.h"
#include "jit/access.h"
#include "jit/injector.h"
#include "plan/reshape.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_attention_softmax_cl, brz_source_attention_tokens_cl,
    brz_source_sm90_attention_pipeline_cuh, brz_source_sm90_attention_produce_cuh,
    brz_source_sm90_attention_softmax_cuh, brz_source_sm90_attention_cu;

enum {
    MOST_SIZE = 256,
    MOST_SLOTS = 12,
    MOST_SPLITS = 64,
    CHAIN_REGISTERS = 48,
    CHAIN_INSTRUCTIONS = 48, // per value; the epilogue is unrolled
};

static const brz_site SITE = {
    .width = 2, .rows = 1, .col_step = 8, .min_batch = 8, .max_batch = 16, .stores_dst = true};

static int slabs_of(int size) { return (int)brz_ceil_div(size, 64); }

// Whether rows are contiguous and start on 16 bytes.
static bool has_plain_rows(const brz_attention *p, brz_attention_tensor tensor) {
    const brz_space space = brz_attention_space(p, tensor);
    const brz_view *view = &p->views[tensor];
    bool is_plain =
        !view->block_count && view->alignment == 16 && view->strides[BRZ_AT_COLUMN] == 1;
    for (int axis = 0; axis < BRZ_AT_COLUMN; axis++)
        is_plain &= brz_sm90_is_map_stride(space.dims[axis], view->strides[axis], 2);
    return is_plain;
}

static bool is_quantised(const brz_attention *p) {
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++)
        if (p->scales[t].dtype || p->zero_points[t].dtype) return true;
    return false;
}

static bool is_paged(const brz_attention *p) { return brz_attention_has(p, BRZ_ATT_PAGE_TABLE); }

static const char *objection(const brz_hw *hw, const brz_attention *p) {
    const brz_dtype dtype = p->views[BRZ_ATT_QUERY].dtype;
    const float unit = p->soft_cap != 0 ? p->soft_cap : p->scale;
    if (hw->dialect != BRZ_DIALECT_CUDA || hw->generation != 90)
        return "it needs a Hopper GPU, through CUDA";
    if (brz_attention_is_backward(p)) return "it has no backward pass";
    if ((dtype != BRZ_F16 && dtype != BRZ_BF16) || p->views[BRZ_ATT_KEY].dtype != dtype ||
        p->views[BRZ_ATT_VALUE].dtype != dtype || is_quantised(p))
        return "query, key and value must be all f16 or all bf16, and not quantised";
    if (brz_attention_has(p, BRZ_ATT_MASK) || brz_attention_has(p, BRZ_ATT_DROPOUT))
        return "it takes no mask tensor and no dropout";
    if (!p->size || brz_greater(p->size, p->value_size) > MOST_SIZE || !p->value_size)
        return "it takes head sizes from 1 to 256";
    if (!isnormal(2 * unit) || unit < 0) return "the scale, or the cap, must be positive";
    if (is_paged(p) &&
        (p->page_size % 8 || !has_plain_rows(p, BRZ_ATT_KEY) || !has_plain_rows(p, BRZ_ATT_VALUE)))
        return "pages must hold a multiple of 8 keys, in aligned and contiguous rows";
    if ((int64_t)p->batch * p->key_heads * brz_ceil_div(brz_attention_rows(p), 64) > INT32_MAX / 2)
        return "the number of tiles needs more than 30 bits";
    if (brz_injector_needs(hw, &p->chain, &SITE).instructions > CHAIN_INSTRUCTIONS)
        return "the post-ops are too long to unroll";
    return NULL;
}

// In steps of one block. Opening and closing a tile costs about two, and so does the merge.
static double estimate(const brz_hw *hw, int64_t tiles, int64_t steps, int splits) {
    return (double)brz_ceil_div(tiles * splits, hw->units) *
               (double)(brz_ceil_div(steps, splits) + 2) +
           (splits > 1 ? 2 : 0);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *attention,
                   brz_choices *choices) {
    (void)tuning;
    const brz_attention *p = attention;
    const char *why = objection(hw, p);
    if (why) {
        brz_decline(choices, "%s", why);
        return;
    }
    // A thread's sums, scores and weights must fit in its registers.
    brz_config config = {.tile_m = brz_attention_rows(p) > 64 ? 128 : 64,
                         .tile_n = brz_greater(p->size, p->value_size) > 128 ? 64 : 128,
                         .splits = 1};
    const int64_t tiles =
        (int64_t)p->batch * p->key_heads * brz_ceil_div(brz_attention_rows(p), config.tile_m);
    const int64_t steps = brz_ceil_div(brz_attention_band(p, config.tile_m), config.tile_n);
    config.cost = estimate(hw, tiles, steps, 1);
    snprintf(config.label, sizeof config.label, "%dx%d", config.tile_m, config.tile_n);
    brz_offer(choices, &config);

    // Splits stop at a few waves of blocks, which also bounds the scratch.
    const int64_t most = brz_lesser(brz_lesser(steps, 4 * hw->units / tiles), MOST_SPLITS);
    if (most < 2) return;
    config.splits = 2;
    for (int splits = 3; splits <= most; splits++)
        if (estimate(hw, tiles, steps, splits) < estimate(hw, tiles, steps, config.splits))
            config.splits = splits;
    config.cost = estimate(hw, tiles, steps, config.splits);
    snprintf(config.label, sizeof config.label, "%dx%d split %d", config.tile_m, config.tile_n,
             config.splits);
    brz_offer(choices, &config);
}

static brz_status make_rows_plain(brz_plan *plan, brz_attention *p, brz_attention_tensor tensor) {
    if (has_plain_rows(p, tensor)) return BRZ_OK;
    const brz_space space = brz_attention_space(p, tensor);
    brz_space padded = space;
    padded.dims[BRZ_AT_COLUMN] = brz_round_up(space.dims[BRZ_AT_COLUMN], 8);
    const brz_view given = p->views[tensor];
    p->views[tensor] = brz_plan_dense(plan, given.dtype, &padded, (int[]){0, 1, 2, 3});
    return brz_plan_copy(plan, &space, &given, &p->views[tensor]);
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
                       brz_recipe *recipe) {
    const int consumers = config->tile_m / 64, key_slabs = slabs_of(p->size);
    const int query_stages = key_slabs <= 2 ? 2 : 1;
    const int ring_at = 1024 + query_stages * key_slabs * config->tile_m * 128;
    const int slot_bytes =
        (int)brz_greater(key_slabs, slabs_of(p->value_size)) * config->tile_n * 128;
    const int slots = (int)brz_lesser((hw->shared_bytes - ring_at) / slot_bytes, MOST_SLOTS);
    brz_define(recipe, "A_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "B_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "SIZE", brz_round_up(p->size, 32));
    brz_define(recipe, "VALUE_SIZE", 64 * slabs_of(p->value_size));
    brz_define(recipe, "PAGED", is_paged(p));
    brz_define(recipe, "CONSUMERS", consumers);
    brz_define(recipe, "TILE_N", config->tile_n);
    brz_define(recipe, "QUERY_STAGES", query_stages);
    brz_define(recipe, "RING_AT", ring_at);
    brz_define(recipe, "SLOT_BYTES", slot_bytes);
    brz_define(recipe, "SLOTS", slots);
    return ring_at + slots * slot_bytes;
}

// A share is one split of one key head of one sequence.
static void schedule(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                     brz_recipe *recipe) {
    const int64_t shares = (int64_t)p->batch * p->key_heads * config->splits;
    const int64_t down = brz_ceil_div(brz_attention_rows(p), config->tile_m);
    const int64_t share_bytes =
        brz_ceil_div(p->keys, config->splits) * (p->size + p->value_size) * 2;
    brz_pass_size(recipe, "shares", shares);
    brz_pass_size(recipe, "tiles_down", down);
    brz_pass_size(recipe, "tiles", shares * down);
    brz_pass_size(recipe, "section",
                  brz_lesser(brz_greater(hw->cache_bytes[1] / 3 / share_bytes, 1), shares));
    recipe->launch = (brz_launch){.groups = brz_lesser(shares * down, hw->units),
                                  .group_size = 2 * config->tile_m + 128,
                                  .shared_bytes = define_tile(hw, p, config, recipe),
                                  .starts_early = !hw->reserves_units};
}

static brz_status emit(brz_plan *plan, const void *attention, const brz_config *config) {
    const brz_device *device = plan->device;
    brz_attention p;
    brz_attention_copy(&p, attention);
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++) BRZ_TRY(make_rows_plain(plan, &p, t));
    const brz_scratch granted =
        brz_injector_grant(&device->tuning, (brz_scratch){CHAIN_REGISTERS, 0});
    const brz_injection injection = brz_injector_fit(&device->hw, &p.chain, &SITE, granted);
    if (!injection.batch) return brz_fail(BRZ_UNSUPPORTED, "the post-ops need more registers");
    const brz_attention_partials partials = brz_attention_reserve(plan, &p, config->splits);

    brz_recipe recipe = {
        .entry = "sm90_attention",
        .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                  &brz_source_attention_softmax_cl, &brz_source_attention_tokens_cl,
                  &brz_source_sm90_attention_pipeline_cuh, &brz_source_sm90_attention_produce_cuh,
                  &brz_source_sm90_attention_softmax_cuh, &brz_source_sm90_attention_cu},
        .tuned = true};
    brz_emit_space(&recipe, &p.chain.space);
    brz_attention_emit_inputs(&recipe, &p);
    brz_attention_pass_partials(&recipe, &p, &partials);
    brz_attention_emit_log_sum_exp(&recipe, &p);
    // A box lies within one page: the largest power of two that divides both.
    const int sizes = is_paged(&p) ? p.page_size | config->tile_n : config->tile_n,
              box_rows = sizes & -sizes;
    brz_pass_size(&recipe, "box_rows", box_rows);
    pass_map(&recipe, "key_map", &p, BRZ_ATT_KEY, box_rows);
    pass_map(&recipe, "value_map", &p, BRZ_ATT_VALUE, box_rows);
    schedule(&device->hw, &p, config, &recipe);
    brz_injector_emit(plan, &recipe, &p.chain, &injection);
    BRZ_TRY(brz_plan_launch(plan, &recipe));
    return config->splits > 1 ? brz_attention_merge(plan, &p, &partials) : BRZ_OK;
}

const brz_impl brz_sm90_attention = {"sm90", choose, emit};
