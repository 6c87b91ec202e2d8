// Chooses and plans sm90_attention.cu and sm90_attention_backward.cu.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "gpu/nvidia/sm90/attention_pipeline.h"
#include "gpu/nvidia/sm90/attention_schedule.h"
#include "jit/access.h"
#include "jit/injector.h"
#include "plan/reshape.h"

extern const brz_source brz_source_sm90_attention_softmax_cuh, brz_source_sm90_attention_cu,
    brz_source_sm90_attention_backward_cu;

enum {
    MOST_SIZE = 256,
    MOST_BACKWARD_SIZE = 128, // a thread holds the sums of two gradients
    MOST_SPLITS = 64,
    CHAIN_REGISTERS = 48,
    CHAIN_INSTRUCTIONS = 48, // per value; the epilogue is unrolled
};

static const brz_site SITE = {.width = BRZ_SM90_ATTENTION_RUN,
                              .rows = 1,
                              .col_step = 4 * BRZ_SM90_ATTENTION_RUN,
                              .min_batch = 8,
                              .max_batch = 16,
                              .stores_dst = true};

static bool is_paged(const brz_attention *p) { return brz_attention_has(p, BRZ_ATT_PAGE_TABLE); }

static bool is_narrow(brz_dtype dtype) {
    return dtype == BRZ_S8 || dtype == BRZ_U8 || dtype == BRZ_F8_E4M3 || dtype == BRZ_F8_E5M2;
}

static bool has_one_scale_per_head(const brz_attention *p, brz_attention_tensor tensor) {
    const int64_t *strides = p->scales[tensor].strides;
    return !strides[BRZ_AT_TOKEN] && !strides[BRZ_AT_COLUMN] &&
           !(is_paged(p) && strides[BRZ_AT_SEQUENCE]);
}

static const char *objection_to_types(const brz_attention *p) {
    const brz_dtype dtype = p->views[BRZ_ATT_QUERY].dtype, key = p->views[BRZ_ATT_KEY].dtype,
                    value = p->views[BRZ_ATT_VALUE].dtype;
    if ((dtype != BRZ_F16 && dtype != BRZ_BF16) || p->scales[BRZ_ATT_QUERY].dtype)
        return "the query must be f16 or bf16, without scales";
    if (brz_attention_is_backward(p) &&
        (key != dtype || value != dtype || p->views[BRZ_ATT_DST].dtype != dtype ||
         p->views[BRZ_ATT_DIFF_DST].dtype != dtype))
        return "backward, all that it reads must have the query's type";
    if ((key != dtype || value != dtype) && !(is_narrow(key) && is_narrow(value)))
        return "key and value must both have the query's type, or both have 8 bits";
    if (key != dtype && brz_attention_has(p, BRZ_ATT_DROPOUT))
        return "it takes no dropout with a cache of 8 bits";
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++)
        if (p->zero_points[t].dtype || !has_one_scale_per_head(p, t))
            return "it takes no zero points, and no scales that vary within a head";
    return NULL;
}

static const char *objection(const brz_hw *hw, const brz_attention *p) {
    const float unit = p->soft_cap != 0 ? p->soft_cap : p->scale;
    if (hw->dialect != BRZ_DIALECT_CUDA || hw->generation != 90)
        return "it needs a Hopper GPU, through CUDA";
    const char *why = objection_to_types(p);
    if (why) return why;
    if (brz_attention_is_backward(p) && brz_greater(p->size, p->value_size) > MOST_BACKWARD_SIZE)
        return "backward, it takes head sizes up to 128";
    if (p->views[BRZ_ATT_MASK].block_count) return "the mask's layout must have no blocks";
    if (!p->size || brz_greater(p->size, p->value_size) > MOST_SIZE || !p->value_size)
        return "it takes head sizes from 1 to 256";
    if (!isnormal(2 * unit) || unit < 0) return "the scale, or the cap, must be positive";
    if (is_paged(p) && (p->page_size % 8 || !brz_sm90_has_plain_rows(p, BRZ_ATT_KEY) ||
                        !brz_sm90_has_plain_rows(p, BRZ_ATT_VALUE)))
        return "pages must hold a multiple of 8 keys, in aligned and contiguous rows";
    if ((int64_t)p->batch * p->key_heads *
            brz_ceil_div(brz_greater(brz_attention_rows(p), p->keys), 64) >
        INT32_MAX / 2)
        return "the number of tiles needs more than 30 bits";
    if (brz_injector_needs(hw, &p->chain, &SITE).instructions > CHAIN_INSTRUCTIONS)
        return "the post-ops are too long to unroll";
    return NULL;
}

// In steps of one block. Opening and closing a tile costs about two, and so does the merge.
// A lone warpgroup mostly waits for keys, so its narrow steps are shorter.
static double estimate(const brz_hw *hw, const brz_config *config, int64_t tiles, int64_t steps,
                       int splits) {
    const double step = config->tile_m == 64 && config->tile_n == 64 ? 0.6 : 1;
    return (double)brz_ceil_div(tiles * splits, hw->units) *
               (step * (double)brz_ceil_div(steps, splits) + 2) +
           (splits > 1 ? 2 + 0.15 * splits : 0);
}

static void offer_tile(const brz_hw *hw, const brz_attention *p, int tile_m, int tile_n,
                       brz_choices *choices) {
    // Small heads wait on their softmax, so that a third warpgroup mostly fills gaps.
    const double step_time = tile_m > 128 ? 1.3 : 1;
    brz_config config = {.tile_m = tile_m, .tile_n = tile_n, .splits = 1};
    const int64_t tiles =
        (int64_t)p->batch * p->key_heads * brz_ceil_div(brz_attention_rows(p), config.tile_m);
    const int64_t steps = brz_ceil_div(brz_attention_band(p, config.tile_m), config.tile_n);
    config.cost = step_time * estimate(hw, &config, tiles, steps, 1);
    snprintf(config.label, sizeof config.label, "%dx%d", config.tile_m, config.tile_n);
    brz_offer(choices, &config);

    // Splits stop at a few waves of blocks, which also bounds the scratch.
    const int64_t most = brz_lesser(brz_lesser(steps, 4 * hw->units / tiles), MOST_SPLITS);
    if (most < 2) return;
    config.splits = 2;
    for (int splits = 3; splits <= most; splits++)
        if (estimate(hw, &config, tiles, steps, splits) <
            estimate(hw, &config, tiles, steps, config.splits))
            config.splits = splits;
    config.cost = step_time * estimate(hw, &config, tiles, steps, config.splits);
    snprintf(config.label, sizeof config.label, "%dx%d split %d", config.tile_m, config.tile_n,
             config.splits);
    brz_offer(choices, &config);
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
    if (brz_attention_is_backward(p)) {
        brz_offer(choices,
                  &(brz_config){.label = "128x64", .tile_m = 128, .tile_n = 64, .splits = 1});
        return;
    }
    // A thread's sums, scores and weights must fit in its registers. The narrow tile is also there
    // for post-ops that leave no room for the wide one.
    const int64_t size = brz_greater(p->size, p->value_size);
    const int rows = brz_attention_rows(p), tile_m = rows > 64 ? 128 : 64;
    if (size <= 128 && !brz_sm90_alters_scores(p)) {
        offer_tile(hw, p, tile_m, 128, choices);
        if (size <= 64 && rows > 128 && !brz_sm90_widens(p)) offer_tile(hw, p, 192, 128, choices);
    }
    offer_tile(hw, p, tile_m, 64, choices);
}

static brz_status emit_forward(brz_plan *plan, const brz_attention *p, const brz_config *config,
                               const brz_view *counters) {
    const brz_device *device = plan->device;
    const brz_scratch granted =
        brz_injector_grant(&device->tuning, (brz_scratch){CHAIN_REGISTERS, 0});
    const brz_injection injection = brz_injector_fit(&device->hw, &p->chain, &SITE, granted);
    if (!injection.batch) return brz_fail(BRZ_UNSUPPORTED, "the post-ops need more registers");
    const brz_attention_partials partials = brz_attention_reserve(plan, p, config->splits);

    brz_recipe recipe;
    brz_sm90_attention_recipe(&device->hw, p, config, counters, false, &recipe);
    recipe.entry = "sm90_attention";
    brz_sm90_add_file(&recipe, &brz_source_sm90_attention_softmax_cuh);
    brz_sm90_add_file(&recipe, &brz_source_sm90_attention_cu);
    brz_attention_pass_partials(&recipe, p, &partials);
    brz_attention_emit_log_sum_exp(&recipe, p);
    brz_injector_emit(plan, &recipe, &p->chain, &injection);
    BRZ_TRY(brz_plan_launch(plan, &recipe));
    return config->splits > 1 ? brz_attention_merge(plan, p, &partials) : BRZ_OK;
}

// What the kernel calls a gradient's view and constants.
typedef struct gradient_names {
    const char *view, *type, *width;
} gradient_names;

static void emit_gradient(brz_recipe *recipe, gradient_names names, const brz_attention *p,
                          brz_attention_tensor input, const brz_view *view) {
    const brz_space space = brz_attention_space(p, input);
    brz_emit_view(recipe, names.view, &space, view);
    brz_define(recipe, names.type, view->dtype);
    int width = brz_view_run_width(view, BRZ_AT_COLUMN, SITE.width);
    while (space.dims[BRZ_AT_COLUMN] % width) width /= 2;
    brz_define(recipe, names.width, width);
}

static brz_status emit_backward(brz_plan *plan, const brz_attention *p, const brz_config *config,
                                const brz_view *counters, const brz_view *statistics,
                                bool owns_keys) {
    static const gradient_names first = {"diff_first", "FIRST_TYPE", "FIRST_WIDTH"},
                                second = {"diff_second", "SECOND_TYPE", "SECOND_WIDTH"};
    brz_recipe recipe;
    brz_sm90_attention_recipe(&plan->device->hw, p, config, counters, owns_keys, &recipe);
    recipe.entry = "sm90_attention_backward";
    brz_sm90_add_file(&recipe, &brz_source_sm90_attention_backward_cu);
    brz_define(&recipe, "FIRST_COLUMNS", brz_round_up(p->size, 64));
    brz_pass_size(&recipe, "splits", 1);
    brz_pass_view(&recipe, "statistics", statistics);
    brz_pass_size(&recipe, "statistics_pitch", brz_round_up(p->queries, config->tile_n));
    const brz_space space = brz_attention_space(p, BRZ_ATT_DST);
    brz_emit_view(&recipe, "dst", &space, &p->views[BRZ_ATT_DST]);
    if (owns_keys) {
        emit_gradient(&recipe, first, p, BRZ_ATT_KEY, &p->views[BRZ_ATT_DIFF_KEY]);
        emit_gradient(&recipe, second, p, BRZ_ATT_VALUE, &p->views[BRZ_ATT_DIFF_VALUE]);
    } else {
        emit_gradient(&recipe, first, p, BRZ_ATT_QUERY, &p->chain.views[0]);
    }
    return brz_plan_launch(plan, &recipe);
}

static brz_status emit(brz_plan *plan, const void *attention, const brz_config *config) {
    brz_attention p;
    brz_attention_copy(&p, attention);
    BRZ_TRY(brz_sm90_make_rows_plain(plan, &p));
    brz_view counters;
    BRZ_TRY(brz_sm90_start_counters(plan, &p, config, &counters));
    if (!brz_attention_is_backward(&p)) return emit_forward(plan, &p, config, &counters);
    const brz_space space = {
        4, {p.batch, (int64_t)p.key_heads * p.group, brz_round_up(p.queries, config->tile_n), 2}};
    const brz_view statistics = brz_plan_dense(plan, BRZ_F32, &space, (int[]){0, 1, 2, 3});
    BRZ_TRY(emit_backward(plan, &p, config, &counters, &statistics, false));
    return emit_backward(plan, &p, config, &counters, &statistics, true);
}

const brz_impl brz_sm90_attention = {"sm90", choose, emit};
