// Plans attention_forward.cl, or attention_backward.cl once for each gradient.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "gpu/generic/generic.h"
#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_dropout_cl, brz_source_attention_softmax_cl,
    brz_source_attention_tokens_cl, brz_source_attention_tiles_cl, brz_source_attention_forward_cl,
    brz_source_attention_backward_cl;

enum { TILE_N = 64, MOST_SUMS = 64, MOST_SPLITS = 128 }; // the sums are a thread's

typedef struct tile {
    int m, thread_m, resident;
    double efficiency; // that of the contraction's tile with the same block of registers
} tile;

static const tile tiles[] = {{64, 8, 2, 0.685}, {32, 4, 3, 0.57}, {8, 2, 6, 0.34}};

static int threads_of(const tile *t) { return t->m / t->thread_m * 16; }

// The columns that a work-group sums.
static int head_class(int size) { return size <= 64 ? 64 : size <= 128 ? 128 : 256; }

// Tokens and a stage; weights and what threads exchange.
static int shared_bytes(const tile *t) {
    return ((t->m + TILE_N) * (4 + 36) + t->m * (TILE_N + 4 + 16)) * (int)sizeof(float);
}

typedef struct job {
    const brz_attention *problem;
    const tile *tile;
    brz_attention_tensor output; // the input whose tokens and size the output has
    const brz_chain *chain;
    brz_attention_partials partials;
    brz_view means;
} job;

static int size_of(const job *j) {
    const bool has_values = !brz_attention_is_backward(j->problem) || j->output == BRZ_ATT_VALUE;
    return has_values ? j->problem->value_size : j->problem->size;
}

static int64_t slices_of(const job *j) { return brz_ceil_div(size_of(j), head_class(size_of(j))); }

// The widest sums need a greater share of a unit's registers.
static int resident_of(const job *j) {
    return head_class(size_of(j)) == 256 ? j->tile->resident * 2 / 3 : j->tile->resident;
}

static int64_t tiles_of(const job *j) {
    return brz_ceil_div(
        j->output == BRZ_ATT_QUERY ? brz_attention_rows(j->problem) : j->problem->keys, j->tile->m);
}

static int64_t groups_of(const job *j) {
    return (int64_t)j->problem->batch * j->problem->key_heads * tiles_of(j) * slices_of(j);
}

// In cycles of one unit. The more work-groups it holds, the more of a step's latency they hide.
static double cycles(const brz_hw *hw, const job *j, int64_t steps, int splits) {
    enum { MULTIPLIERS = 128, COLUMN_LATENCY = 32, MERGE_CYCLES = 3200 };
    const int64_t per_unit = brz_ceil_div(groups_of(j) * splits, hw->units);
    const double busy =
        (double)per_unit * j->tile->m * TILE_N / (MULTIPLIERS * j->tile->efficiency);
    const double waiting = (double)brz_ceil_div(per_unit, resident_of(j)) * COLUMN_LATENCY;
    return (double)brz_ceil_div(steps, splits) * (j->problem->size + j->problem->value_size) *
               hypot(busy, waiting) +
           (splits > 1 ? MERGE_CYCLES : 0);
}

static void offer(const job *j, int splits, double cost, brz_choices *choices) {
    brz_config config = {.cost = cost,
                         .tile_m = j->tile->m,
                         .tile_n = TILE_N,
                         .splits = splits,
                         .variant = (int)(j->tile - tiles)};
    snprintf(config.label, sizeof config.label, splits > 1 ? "%dx%d split %d" : "%dx%d", j->tile->m,
             TILE_N, splits);
    brz_offer(choices, &config);
}

// Splits stop at a few waves of work-groups, which also bounds the scratch.
static void offer_forward(const brz_hw *hw, const job *j, brz_choices *choices) {
    enum { MOST_WAVES = 4 };
    const int64_t steps = brz_ceil_div(brz_attention_band(j->problem, j->tile->m), TILE_N);
    const int64_t room = (int64_t)MOST_WAVES * hw->units * resident_of(j) / groups_of(j);
    int best = 0;
    for (int splits = 2; splits <= brz_lesser(brz_lesser(steps, room), MOST_SPLITS); splits++)
        if (!best || cycles(hw, j, steps, splits) < cycles(hw, j, steps, best)) best = splits;
    offer(j, 1, cycles(hw, j, steps, 1), choices);
    if (best) offer(j, best, cycles(hw, j, steps, best), choices);
}

static void offer_backward(const brz_hw *hw, job j, brz_choices *choices) {
    double cost = cycles(hw, &j, brz_ceil_div(j.problem->keys, TILE_N), 1);
    j.output = BRZ_ATT_KEY;
    cost += 2 * cycles(hw, &j, brz_ceil_div(brz_attention_rows(j.problem), TILE_N), 1);
    offer(&j, 1, cost, choices);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *attention,
                   brz_choices *choices) {
    (void)tuning;
    const brz_attention *p = attention;
    const bool backward = brz_attention_is_backward(p);
    const int64_t owned = brz_greater(brz_attention_rows(p), backward ? p->keys : 0);
    const int head = head_class((int)brz_greater(p->value_size, backward ? p->size : 0));
    for (const tile *t = tiles; t < tiles + BRZ_COUNT(tiles); t++) {
        const bool is_needed = t == &tiles[BRZ_COUNT(tiles) - 1] || owned > t[1].m;
        if (!is_needed || t->thread_m * head / 16 > MOST_SUMS ||
            threads_of(t) > hw->max_group_size || shared_bytes(t) > hw->shared_bytes)
            continue;
        const job j = {.problem = p, .tile = t, .output = BRZ_ATT_QUERY};
        if (backward)
            offer_backward(hw, j, choices);
        else
            offer_forward(hw, &j, choices);
    }
    if (!choices->count)
        brz_decline(choices, "no tile fits work-groups of %d threads and %d bytes of shared memory",
                    hw->max_group_size, hw->shared_bytes);
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const bool backward = brz_attention_is_backward(j->problem);
    const brz_source **file = recipe->files;
    if (brz_attention_has(j->problem, BRZ_ATT_DROPOUT)) *file++ = &brz_source_dropout_cl;
    *file++ = &brz_source_attention_softmax_cl;
    *file++ = &brz_source_attention_tokens_cl;
    *file++ = &brz_source_attention_tiles_cl;
    *file = backward ? &brz_source_attention_backward_cl : &brz_source_attention_forward_cl;
    recipe->entry = backward ? "attention_backward" : "attention_forward";
    recipe->tuned = true;
    brz_define(recipe, "TILE_M", j->tile->m);
    brz_define(recipe, "THREAD_M", j->tile->thread_m);
    brz_define(recipe, "RESIDENT", resident_of(j));
    brz_define(recipe, "HEAD", head_class(size_of(j)));
    brz_pass_size(recipe, "tiles", tiles_of(j));
    brz_pass_size(recipe, "slices", slices_of(j));
    brz_emit_space(recipe, &j->chain->space);
    brz_attention_emit_inputs(recipe, j->problem);
    if (backward) {
        brz_define(recipe, "OUTPUT", j->output);
        brz_pass_view(recipe, "means", &j->means);
    } else {
        brz_attention_pass_partials(recipe, j->problem, &j->partials);
        brz_attention_emit_log_sum_exp(recipe, j->problem);
    }
    brz_attention_inject(plan, recipe, j->chain);
}

static brz_status emit_backward(brz_plan *plan, job j) {
    BRZ_TRY(brz_attention_find_means(plan, j.problem, &j.means));
    BRZ_TRY(brz_generic_launch(plan, groups_of(&j), threads_of(j.tile), describe, &j));
    brz_chain chain;
    j.chain = &chain;
    for (j.output = BRZ_ATT_KEY; j.output <= BRZ_ATT_VALUE; j.output++) {
        const brz_space space = brz_attention_space(j.problem, j.output);
        brz_chain_init(
            &chain, &space,
            &j.problem->views[j.output == BRZ_ATT_KEY ? BRZ_ATT_DIFF_KEY : BRZ_ATT_DIFF_VALUE]);
        BRZ_TRY(brz_generic_launch(plan, groups_of(&j), threads_of(j.tile), describe, &j));
    }
    return BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *attention, const brz_config *config) {
    const brz_attention *p = attention;
    job j = {
        .problem = p, .tile = &tiles[config->variant], .output = BRZ_ATT_QUERY, .chain = &p->chain};
    if (brz_attention_is_backward(p)) return emit_backward(plan, j);
    j.partials = brz_attention_reserve(plan, p, config->splits);
    BRZ_TRY(
        brz_generic_launch(plan, groups_of(&j) * config->splits, threads_of(j.tile), describe, &j));
    return config->splits > 1 ? brz_attention_merge(plan, p, &j.partials) : BRZ_OK;
}

const brz_impl brz_generic_attention = {"generic", choose, emit};
