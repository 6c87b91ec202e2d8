// Chooses and plans sm90_attention.cu and sm90_attention_backward.cu.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "gpu/nvidia/sm90/attention_pipeline.h"
#include "jit/access.h"
#include "jit/injector.h"

extern const brz_source brz_source_sm90_attention_softmax_cuh, brz_source_sm90_attention_cu,
    brz_source_sm90_attention_backward_cu;

enum {
    MOST_SIZE = 256,
    MOST_BACKWARD_SIZE = 128, // a thread holds the sums of two gradients
    MOST_SPLITS = 64,
    CHAIN_REGISTERS = 48,
    CHAIN_INSTRUCTIONS = 48, // per value; the epilogue is unrolled
};

static const brz_site SITE = {
    .width = 2, .rows = 1, .col_step = 8, .min_batch = 8, .max_batch = 16, .stores_dst = true};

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
    if (brz_attention_is_backward(p) && (p->views[BRZ_ATT_DIFF_DST].dtype != dtype ||
                                         brz_greater(p->size, p->value_size) > MOST_BACKWARD_SIZE))
        return "backward, it takes head sizes up to 128, and diff_dst in the query's type";
    if ((dtype != BRZ_F16 && dtype != BRZ_BF16) || p->views[BRZ_ATT_KEY].dtype != dtype ||
        p->views[BRZ_ATT_VALUE].dtype != dtype || is_quantised(p))
        return "query, key and value must be all f16 or all bf16, and not quantised";
    if (brz_attention_has(p, BRZ_ATT_MASK) || brz_attention_has(p, BRZ_ATT_DROPOUT))
        return "it takes no mask tensor and no dropout";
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
    if (brz_attention_is_backward(p)) {
        brz_offer(choices,
                  &(brz_config){.label = "128x64", .tile_m = 128, .tile_n = 64, .splits = 1});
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

static brz_status emit_forward(brz_plan *plan, const brz_attention *p, const brz_config *config) {
    const brz_device *device = plan->device;
    const brz_scratch granted =
        brz_injector_grant(&device->tuning, (brz_scratch){CHAIN_REGISTERS, 0});
    const brz_injection injection = brz_injector_fit(&device->hw, &p->chain, &SITE, granted);
    if (!injection.batch) return brz_fail(BRZ_UNSUPPORTED, "the post-ops need more registers");
    const brz_attention_partials partials = brz_attention_reserve(plan, p, config->splits);

    brz_recipe recipe;
    brz_sm90_attention_recipe(&device->hw, p, config, false, &recipe);
    recipe.entry = "sm90_attention";
    recipe.files[BRZ_SM90_ATTENTION_FILES] = &brz_source_sm90_attention_softmax_cuh;
    recipe.files[BRZ_SM90_ATTENTION_FILES + 1] = &brz_source_sm90_attention_cu;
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
    brz_define(recipe, names.width,
               space.dims[BRZ_AT_COLUMN] % 2 ? 1 : brz_view_run_width(view, BRZ_AT_COLUMN, 2));
}

static brz_status emit_backward(brz_plan *plan, const brz_attention *p, const brz_config *config,
                                const brz_view *means, bool owns_keys) {
    static const gradient_names first = {"diff_first", "FIRST_TYPE", "FIRST_WIDTH"},
                                second = {"diff_second", "SECOND_TYPE", "SECOND_WIDTH"};
    brz_recipe recipe;
    brz_sm90_attention_recipe(&plan->device->hw, p, config, owns_keys, &recipe);
    recipe.entry = "sm90_attention_backward";
    recipe.files[BRZ_SM90_ATTENTION_FILES] = &brz_source_sm90_attention_backward_cu;
    brz_define(&recipe, "FIRST_COLUMNS", brz_round_up(p->size, 64));
    brz_pass_size(&recipe, "splits", 1);
    brz_pass_view(&recipe, "means", means);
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
    if (!brz_attention_is_backward(&p)) return emit_forward(plan, &p, config);
    brz_view means;
    BRZ_TRY(brz_attention_find_means(plan, &p, &means));
    BRZ_TRY(emit_backward(plan, &p, config, &means, false));
    return emit_backward(plan, &p, config, &means, true);
}

const brz_impl brz_sm90_attention = {"sm90", choose, emit};
