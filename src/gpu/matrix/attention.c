// Chooses and plans matrix_attention.cl.
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "gpu/generic/support.h"
#include "gpu/matrix/self_check.h"
#include "gpu/vendors.h"
#include "jit/access.h"
#include "plan/reshape.h"

extern const brz_source brz_source_attention_softmax_cl, brz_source_attention_tokens_cl,
    brz_source_matrix_attention_cl;

enum { MOST_SIZE = 256, MOST_SPLITS = 64, MOST_WAVES = 4, SLAB_COLUMNS = 32 };

typedef struct job {
    const brz_attention *problem;
    const brz_matrix_unit *unit;
    const brz_matrix_attention_tile *tile;
    brz_attention_partials partials;
} job;

// The columns of the values that a work-group sums.
static int slice_columns(const job *j) {
    return (int)brz_lesser(brz_round_up(j->problem->value_size, SLAB_COLUMNS), j->tile->columns);
}

static int64_t slices_of(const job *j) {
    return brz_ceil_div(j->problem->value_size, slice_columns(j));
}
static int64_t tiles_of(const job *j) {
    return brz_ceil_div(brz_attention_rows(j->problem), j->tile->rows);
}

static int64_t groups_of(const job *j) {
    return (int64_t)j->problem->batch * j->problem->key_heads * tiles_of(j) * slices_of(j);
}

// A panel's line holds a power of two.
static int chunks_for(int columns) {
    int chunks = 4;
    while (chunks * BRZ_CHUNK_BYTES < 2 * columns) chunks *= 2;
    return chunks;
}

static int shared_bytes(const job *j) {
    const brz_matrix_attention_tile *t = j->tile;
    const int chunks =
        (t->rows + t->keys) * chunks_for(j->problem->size) + t->keys * chunks_for(slice_columns(j));
    const int slabs = t->warps * j->unit->block_m * (SLAB_COLUMNS + 8) * (int)sizeof(float);
    return (int)brz_greater(chunks * (int64_t)BRZ_CHUNK_BYTES, slabs);
}

static bool is_in_place(const brz_attention *p, brz_attention_tensor tensor) {
    return brz_matrix_has_lines(&p->views[tensor], BRZ_AT_COLUMN);
}

static const char *objection(const brz_attention *p) {
    const brz_dtype dtype = p->views[BRZ_ATT_QUERY].dtype;
    if (brz_attention_is_backward(p) || brz_attention_has(p, BRZ_ATT_DROPOUT))
        return "it runs only forward, and without dropout";
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++)
        if ((dtype != BRZ_F16 && dtype != BRZ_BF16) || p->views[t].dtype != dtype ||
            p->scales[t].dtype || p->zero_points[t].dtype)
            return "query, key and value must be all f16 or all bf16, and not quantised";
    if (!p->size || !p->value_size || p->size % 8 || p->value_size % 8 || p->size > MOST_SIZE)
        return "head sizes must be multiples of 8, and the keys' at most 256";
    if (brz_attention_has(p, BRZ_ATT_PAGE_TABLE) &&
        !(is_in_place(p, BRZ_ATT_KEY) && is_in_place(p, BRZ_ATT_VALUE)))
        return "pages must hold aligned and contiguous rows";
    return NULL;
}

// In cycles of one multiprocessor. Reading a key costs as much as multiplying it with some rows.
static double cycles(const brz_hw *hw, const job *j, int64_t steps, int splits) {
    enum { READING_ROWS = 48, ENDING_CYCLES = 2000, MERGE_CYCLES = 3200 };
    const int64_t each = brz_ceil_div(groups_of(j) * splits, hw->units);
    const double step = (double)(j->tile->rows + READING_ROWS) * j->tile->keys *
                        (j->problem->size + slice_columns(j)) / j->unit->multipliers;
    return (double)brz_greater(each, j->tile->resident) *
               ((double)brz_ceil_div(steps, splits) * step + ENDING_CYCLES) +
           (splits > 1 ? MERGE_CYCLES : 0);
}

static void offer(const brz_hw *hw, const job *j, int64_t steps, int splits, brz_choices *choices) {
    brz_config config = {.cost = cycles(hw, j, steps, splits),
                         .tile_m = j->tile->rows,
                         .tile_n = j->tile->keys,
                         .splits = splits,
                         .variant = (int)(j->tile - j->unit->attention_tiles)};
    snprintf(config.label, sizeof config.label, splits > 1 ? "%s %dx%d split %d" : "%s %dx%d",
             j->unit->name, config.tile_m, config.tile_n, splits);
    brz_offer(choices, &config);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *attention,
                   brz_choices *choices) {
    job j = {.problem = attention, .unit = brz_matrix_accept(hw, tuning, choices)};
    if (!j.unit) return;
    const char *why = objection(j.problem);
    for (j.tile = j.unit->attention_tiles; j.tile->rows && !why; j.tile++) {
        if (j.tile->warps * j.unit->lanes > hw->max_group_size ||
            shared_bytes(&j) > hw->shared_bytes)
            continue;
        const int64_t steps =
            brz_ceil_div(brz_attention_band(j.problem, j.tile->rows), j.tile->keys);
        const int64_t room = (int64_t)MOST_WAVES * hw->units * j.tile->resident / groups_of(&j);
        int best = 0;
        for (int splits = 2; splits <= brz_lesser(brz_lesser(steps, room), MOST_SPLITS); splits++)
            if (!best || cycles(hw, &j, steps, splits) < cycles(hw, &j, steps, best)) best = splits;
        offer(hw, &j, steps, 1, choices);
        if (best) offer(hw, &j, steps, best, choices);
    }
    if (!choices->count) brz_decline(choices, "%s", why ? why : "no tile fits the device");
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_attention *p = j->problem;
    const brz_dtype dtype = p->views[BRZ_ATT_QUERY].dtype;
    const brz_source **file =
        brz_matrix_describe(&plan->device->hw, recipe, dtype, dtype, shared_bytes(j));
    *file++ = &brz_source_attention_softmax_cl;
    *file++ = &brz_source_attention_tokens_cl;
    *file = &brz_source_matrix_attention_cl;
    recipe->entry = "matrix_attention";
    brz_define(recipe, "TILE_M", j->tile->rows);
    brz_define(recipe, "TILE_N", j->tile->keys);
    brz_define(recipe, "RESIDENT", j->tile->resident);
    brz_define(recipe, "RAGGED", false);
    brz_define(recipe, "IS_PAGED", brz_attention_has(p, BRZ_ATT_PAGE_TABLE));
    brz_define(recipe, "DEPTHS", brz_ceil_div(p->size, BRZ_BLOCK_BYTES / 2));
    brz_define(recipe, "VALUE_BLOCKS", slice_columns(j) / BRZ_BLOCK_N);
    brz_define(recipe, "KEY_CHUNKS", chunks_for(p->size));
    brz_define(recipe, "VALUE_CHUNKS", chunks_for(slice_columns(j)));
    brz_pass_size(recipe, "tiles", tiles_of(j));
    brz_pass_size(recipe, "slices", slices_of(j));
    brz_emit_space(recipe, &p->chain.space);
    brz_attention_emit_inputs(recipe, p);
    brz_attention_pass_partials(recipe, p, &j->partials);
    brz_attention_emit_log_sum_exp(recipe, p);
    brz_attention_inject(plan, recipe, &p->chain);
}

brz_status brz_matrix_launch_attention(brz_plan *plan, const brz_attention *problem,
                                       const brz_config *config) {
    const brz_matrix_unit *unit = brz_hw_matrix_unit(&plan->device->hw);
    const job j = {problem, unit, &unit->attention_tiles[config->variant],
                   brz_attention_reserve(plan, problem, config->splits)};
    BRZ_TRY(brz_generic_launch(plan, groups_of(&j) * config->splits, j.tile->warps * unit->lanes,
                               describe, &j));
    return config->splits > 1 ? brz_attention_merge(plan, problem, &j.partials) : BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *attention, const brz_config *config) {
    BRZ_TRY(brz_matrix_check_attention(plan->device, attention, config));
    brz_attention p;
    brz_attention_copy(&p, attention);
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++) {
        const brz_space space = brz_attention_space(&p, t);
        if (!is_in_place(&p, t))
            BRZ_TRY(brz_plan_repack(plan, &space, (int[]){0, 1, 2, 3}, &p.views[t]));
    }
    return brz_matrix_launch_attention(plan, &p, config);
}

const brz_impl brz_matrix_attention = {"matrix", choose, emit};
