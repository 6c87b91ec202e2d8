// Plans sm90_decode.cu: 16-bit rows times narrow weights, with their scales and zero points.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/contraction_work.h"
#include "gpu/nvidia/sm90/offers.h"
#include "gpu/nvidia/sm90/schedule.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_sm90_pipeline_cuh, brz_source_sm90_groups_cuh, brz_source_sm90_codes_cuh,
    brz_source_sm90_decode_cu;

enum {
    RING_AT = 1024,
    LEAST_GROUP = 16, // one wgmma's K
    FEW_ROWS = 256,   // with more, and no factors, a widened copy of the weights repays its cost
    MOST_SPLITS = 8,
    MOST_STAGES = 4, // a ring of eight is a sixth slower
};

typedef struct decode_tile {
    int m, n;
    int shares;                        // warpgroups that divide each step
    int registers, producer_registers; // 0: all threads have the same
    int cycles;                        // for 128 of K
} decode_tile;

static const decode_tile tiles[] = {
    {16, 128, 2, 0, 0, 450},
    {32, 128, 2, 0, 0, 500},
    {64, 128, 1, 0, 0, 850},
    {128, 128, 1, 208, 88, 1350},
};

static int code_bits(const brz_contraction *problem) { return brz_dtype_bits(problem->b.dtype); }
static int tile_depth(const brz_contraction *problem) { return 1024 / code_bits(problem); }

static int slab_depth(const brz_contraction *problem, const decode_tile *tile) {
    return (int)brz_lesser(128, tile_depth(problem) / tile->shares);
}

// Whether weights less their zero points might not fit 16 bits. Those of the weights' own type, or
// of 4 bits, always do.
static bool has_remainders(const brz_contraction *problem) {
    const brz_dtype zero_points = problem->b_factors.zero_points.dtype;
    if (!zero_points || zero_points == problem->b.dtype) return false;
    return code_bits(problem) > 4 ||
           (zero_points != BRZ_S8 && zero_points != BRZ_S4 && zero_points != BRZ_U4);
}

static int stage_bytes(const brz_contraction *problem, const decode_tile *tile) {
    const int depth = tile_depth(problem);
    const int groups = depth / brz_factors_depth(problem, slab_depth(problem, tile));
    const int factor_bytes = groups * tile->n * (has_remainders(problem) ? 16 : 8);
    return 2 * depth * tile->m + 128 * tile->n +
           (brz_has_factors(&problem->b_factors) ? (int)brz_round_up(factor_bytes, 1024) : 0);
}

static const char *objection(const brz_contraction *problem) {
    const brz_dtype type = brz_sm90_input_type(problem);
    if (code_bits(problem) > 8 || (type != BRZ_F16 && type != BRZ_BF16))
        return "it multiplies 16-bit floats by weights of 8 bits or fewer";
    if (brz_has_factors(&problem->a_factors))
        return "src has zero points, or scales that vary along K";
    if (brz_factors_depth(problem, LEAST_GROUP) < LEAST_GROUP)
        return "its groups along K must be multiples of 16";
    if (brz_is_present(&problem->b_factors.zero_points) && !brz_dtype_is_integer(problem->b.dtype))
        return "only integer weights may have zero points";
    if (!brz_has_factors(&problem->b_factors) && brz_typical_m(problem) > FEW_ROWS)
        return "so many rows repay widening the weights";
    return NULL;
}

static double estimate(const brz_hw *hw, const brz_contraction *problem, const decode_tile *tile,
                       int splits) {
    const int64_t blocks =
        brz_row_blocks(problem, tile->m) * brz_ceil_div(brz_size_n(problem), tile->n) * splits;
    const int64_t waves = brz_ceil_div(blocks, brz_sm90_usable_units(hw, splits));
    const int64_t steps = brz_ceil_div(brz_ceil_div(problem->k, tile_depth(problem)), splits);
    const double step = fmax(tile->cycles * tile_depth(problem) / 128.0, 128.0 * tile->n / 28);
    const double ends = 2500 + tile->m * tile->n / 8.0 + (splits > 1 ? 1000 + 100 * splits : 0);
    const double bytes = (double)brz_lesser(brz_size_batch(problem), brz_size_m(problem)) *
                         (double)brz_size_n(problem) * (double)problem->k * code_bits(problem) / 8;
    const double compute = (double)waves * ((double)steps * step + ends),
                 memory = bytes / 1800 + ends;
    return fmax(compute, memory) + 0.15 * fmin(compute, memory);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *contraction,
                   brz_choices *choices) {
    (void)tuning;
    const brz_contraction *problem = contraction;
    if (!brz_sm90_can_multiply(hw, problem, choices)) return;
    const char *why = objection(problem);
    brz_decline(choices, "%s", why ? why : "no tile's stages fit in shared memory");
    for (const decode_tile *tile = tiles; !why && tile < tiles + BRZ_COUNT(tiles); tile++) {
        if (RING_AT + 2 * stage_bytes(problem, tile) > hw->shared_bytes) continue;
        brz_config config = {.variant = (int)(tile - tiles),
                             .tile_m = tile->m,
                             .tile_n = tile->n,
                             .tile_k = tile_depth(problem),
                             .stages = MOST_STAGES};
        const int64_t most = brz_lesser(brz_ceil_div(problem->k, config.tile_k), hw->units);
        for (int splits = 1; splits <= brz_lesser(most, MOST_SPLITS);
             splits += splits < 4 ? 1 : 4) {
            config.cluster = config.splits = splits;
            config.cost = estimate(hw, problem, tile, splits);
            snprintf(config.label, sizeof config.label, "%dx%d split %d", tile->m, tile->n, splits);
            brz_offer(choices, &config);
        }
    }
}

static void define_tile(brz_recipe *recipe, const brz_contraction *problem,
                        const decode_tile *tile) {
    const int slab_k = slab_depth(problem, tile);
    brz_define(recipe, "A_TYPE", brz_sm90_input_type(problem));
    brz_define(recipe, "B_TYPE", brz_sm90_input_type(problem));
    brz_define(recipe, "CODE_TYPE", problem->b.dtype);
    brz_define(recipe, "CODE_BITS", code_bits(problem));
    brz_define(recipe, "HAS_FACTORS", brz_has_factors(&problem->b_factors));
    brz_define(recipe, "HAS_REMAINDERS", has_remainders(problem));
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "TILE_K", tile_depth(problem));
    brz_define(recipe, "SLAB_K", slab_k);
    brz_define(recipe, "GROUP_K", brz_factors_depth(problem, slab_k));
    brz_define(recipe, "SHARES", tile->shares);
    brz_define(recipe, "REGISTERS", tile->registers);
    brz_define(recipe, "PRODUCER_REGISTERS", tile->producer_registers);
    brz_define(recipe, "CAN_SPLIT", 1);
    brz_define(recipe, "MAX_STAGES", BRZ_SM90_MAX_STAGES);
    brz_define(recipe, "BARRIERS_AT", 0);
    brz_define(recipe, "RING_AT", RING_AT);
}

static void inject(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain) {
    const brz_site site = {
        .width = 4, .rows = 1, .min_batch = 4, .max_batch = 4, .stores_dst = true};
    const brz_hw *hw = &plan->device->hw;
    const brz_injection injection =
        brz_injector_fit(hw, chain, &site, brz_injector_needs(hw, chain, &site).minimum);
    brz_injector_emit(plan, recipe, chain, &injection);
}

static brz_status emit(brz_plan *plan, const void *contraction, const brz_config *config) {
    const brz_contraction *problem = contraction;
    const decode_tile *tile = &tiles[config->variant];
    brz_sm90_matrices rows, codes;
    BRZ_TRY(brz_sm90_plan_along_k(plan, problem, brz_axis_m(problem), brz_sm90_input_type(problem),
                                  &rows));
    BRZ_TRY(brz_sm90_plan_along_k(plan, problem, brz_axis_n(problem), problem->b.dtype, &codes));

    brz_recipe recipe = {.entry = "sm90_decode",
                         .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                                   &brz_source_sm90_pipeline_cuh, &brz_source_sm90_groups_cuh,
                                   &brz_source_sm90_codes_cuh, &brz_source_sm90_decode_cu},
                         .tuned = true};
    brz_emit_space(&recipe, &problem->chain.space);
    define_tile(&recipe, problem, tile);
    brz_sm90_emit_rows(&recipe, problem, &rows, tile->m);
    brz_sm90_emit_matrices(&recipe, "b", &problem->chain.space, &codes, tile->n);
    const brz_factors *factors = &problem->b_factors;
    const int k_axis = brz_axis_m(problem);
    brz_generic_emit_factor(&recipe, problem, "b_scale", &factors->scales, k_axis, "1.0f");
    brz_generic_emit_factor(&recipe, problem, "b_zero_point", &factors->zero_points, k_axis,
                            "0.0f");
    brz_pass_size(&recipe, "k", problem->k);
    const int64_t count = brz_sm90_schedule(
        &plan->device->hw, problem, config, RING_AT,
        (brz_sm90_stage){stage_bytes(problem, tile) - 128 * tile->n, 128 * tile->n, 0}, &recipe);
    recipe.launch.groups = count * config->cluster;
    recipe.launch.group_size = 128 * (tile->n / 64 * tile->shares + 1);
    inject(plan, &recipe, &problem->chain);
    return brz_plan_launch(plan, &recipe);
}

const brz_impl brz_sm90_decode = {"sm90:decode", choose, emit};
