#include "gpu/nvidia/sm90/kernel.h"

#include "gpu/generic/contraction_work.h"
#include "gpu/generic/window_tiling.h"
#include "gpu/nvidia/sm90/zero_points.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_sm90_pipeline_cuh, brz_source_sm90_boxes_cuh, brz_source_sm90_matrices_cuh,
    brz_source_sm90_patches_cuh, brz_source_sm90_multiply_cuh, brz_source_sm90_epilogue_cuh,
    brz_source_sm90_groups_cuh, brz_source_sm90_twins_cuh, brz_source_sm90_zero_points_cuh,
    brz_source_sm90_promote_cuh, brz_source_sm90_splits_cuh, brz_source_sm90_spread_cuh,
    brz_source_sm90_contraction_cu;

enum { CHUNK_ROWS = 16 };

// A short A takes less room. wgmma reads a whole tile's worth, which must still lie within the
// stage.
static int loaded_rows(const brz_contraction *problem, const brz_config *config) {
    const int64_t needed =
        brz_greater(brz_round_up(brz_size_m(problem), 8), config->tile_m - brz_sm90_width(config));
    return (int)brz_lesser(config->tile_m, needed);
}

// For sm90_splits.cuh: its barriers, and the others' sums for each warp that a block finishes.
static int inbox_bytes(const brz_config *config) {
    const int parts = (int)brz_ceil_div(4, config->splits) * (config->splits - 1);
    return parts ? 128 + parts * CHUNK_ROWS * config->tile_n * 4 : 0;
}

static void define_tile(brz_recipe *recipe, const brz_config *config, const brz_sm90_fit *fit) {
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "NARROWER_1", tile->n - BRZ_SM90_WIDTH_STEP);
    brz_define(recipe, "NARROWER_2", tile->n - 2 * BRZ_SM90_WIDTH_STEP);
    brz_define(recipe, "NARROWER_3", tile->n - 3 * BRZ_SM90_WIDTH_STEP);
    brz_define(recipe, "TILE_K", config->tile_k);
    brz_define(recipe, "CONSUMERS", tile->consumers);
    brz_define(recipe, "COOPERATIVE", tile->cooperative);
    brz_define(recipe, "CAN_SPLIT", tile->consumers == 1);
    brz_define(recipe, "SLICED", config->slices > 0);
    brz_define(recipe, "REGISTERS", tile->registers);
    brz_define(recipe, "MAX_STAGES", BRZ_SM90_MAX_STAGES);
    brz_define(recipe, "BUFFERS", fit->buffers);
    brz_define(recipe, "COLUMNS_AT", fit->columns_at);
    brz_define(recipe, "BARRIERS_AT", fit->barriers_at);
    brz_define(recipe, "RING_AT", fit->ring_at);
}

static void emit_promotion(brz_recipe *recipe, const brz_contraction *problem) {
    const int m = brz_axis_m(problem), n = brz_axis_n(problem);
    brz_define(recipe, "PROMOTES", brz_sm90_promotes(problem));
    if (!brz_sm90_promotes(problem)) return;
    brz_define(recipe, "SCALES_VARY",
               brz_has_factors(&problem->a_factors) || brz_has_factors(&problem->b_factors));
    brz_pass_size(recipe, "k", problem->k);
    brz_generic_emit_factor(recipe, problem, "a_scale", &problem->a_factors.scales, n, "1.0f");
    brz_generic_emit_factor(recipe, problem, "b_scale", &problem->b_factors.scales, m, "1.0f");
}

static brz_sm90_stage emit_inputs(brz_recipe *recipe, const brz_contraction *problem,
                                  const brz_config *config, const brz_sm90_inputs *inputs) {
    const brz_space *space = &problem->chain.space;
    const bool a_transposed = !inputs->a_images && inputs->a.transposed;
    const bool b_transposed = inputs->b_images || inputs->b.transposed;
    brz_define(recipe, "A_TRANSPOSED", a_transposed);
    brz_define(recipe, "B_TRANSPOSED", b_transposed);
    brz_define(recipe, "A_IS_PATCHES", inputs->a_images != NULL);
    brz_define(recipe, "B_IS_PATCHES", inputs->b_images != NULL);
    const brz_sm90_images *images = inputs->a_images;
    brz_define(recipe, "OVERLAP",
               images ? brz_sm90_overlap(problem, images->patches.channels *
                                                      brz_dtype_bytes(images->view.dtype))
                      : 0);

    const int a_box = a_transposed ? config->tile_k : config->tile_m;
    const int b_box =
        b_transposed ? config->tile_k : brz_sm90_result_n(problem, brz_sm90_width(config));
    if (brz_is_present(&problem->twin))
        brz_sm90_emit_map(recipe, "twin", space, &inputs->twin, b_box);
    if (inputs->a_images)
        brz_sm90_emit_images(recipe, "a_map", inputs->a_images, a_box);
    else
        brz_sm90_emit_rows(recipe, problem, &inputs->a, a_box);
    if (inputs->b_images)
        brz_sm90_emit_images(recipe, "b_map", inputs->b_images, b_box);
    else
        brz_sm90_emit_matrices(recipe, "b", space, &inputs->b, b_box);
    return (brz_sm90_stage){
        128 * (a_transposed || inputs->a_images ? config->tile_m : loaded_rows(problem, config)),
        128 * (b_transposed ? config->tile_n : brz_sm90_width(config)), inbox_bytes(config)};
}

// A map of dst whose rows are cut at each tile's end. The last tile ends with the row, and needs
// none.
static void emit_parts(brz_recipe *recipe, const brz_config *config, const brz_sm90_matrices *dst) {
    const int64_t cuts = config->width < config->tile_n ? (dst->inner_size - 1) / config->width : 0;
    brz_tile_map map = {.dtype = dst->view.dtype,
                        .rank = 4,
                        .dims = {(uint64_t)config->width},
                        .box = {64, 1, CHUNK_ROWS, 1}};
    brz_sm90_set_map_axis(&map, 1, brz_greater(cuts, 1), config->width);
    brz_sm90_set_map_axis(&map, 2, dst->outer_size, dst->pitch);
    brz_sm90_set_map_axis(&map, 3, dst->batch_count, dst->batch_step);
    brz_pass_tile_map(recipe, "dst_parts_map", dst->view.place, &map);
    brz_pass_divisor(recipe, "part", config->width);
    brz_pass_size(recipe, "cut_columns", cuts * config->width);
}

static void emit_output(brz_plan *plan, const brz_contraction *problem, const brz_config *config,
                        const brz_sm90_fit *fit, brz_recipe *recipe) {
    const brz_chain *chain = &problem->chain;
    const brz_view *dst = &chain->views[0];
    brz_sm90_matrices matrices;
    brz_define(recipe, "ROLLED", fit->rolled);
    brz_define(recipe, "DST_TYPE", dst->dtype);
    brz_define(recipe, "DST_IS_MAPPED", fit->dst_is_mapped);
    if (brz_sm90_map_output(problem, dst, &matrices)) {
        brz_sm90_emit_map(recipe, "dst", &chain->space, &matrices, CHUNK_ROWS);
        brz_pass_size(recipe, "dst_passes", brz_sm90_dst_passes(&plan->device->hw, problem));
        if (config->width) emit_parts(recipe, config, &matrices);
    }
    if (fit->buffers && (!fit->dst_is_mapped || brz_cuts_m(problem)))
        brz_emit_view(recipe, "dst", &chain->space, dst);

    const int staged = fit->injection.staged_tile;
    if (staged >= 0) brz_define(recipe, "OPERAND_TYPE", chain->views[staged].dtype);
    if (staged >= 0 && !brz_is_present(&problem->twin) &&
        brz_sm90_map_output(problem, &chain->views[staged], &matrices))
        brz_sm90_emit_map(recipe, "operand", &chain->space, &matrices, CHUNK_ROWS);
    if (!brz_stores_integers(problem)) {
        brz_injector_emit(plan, recipe, chain, &fit->injection);
        return;
    }
    brz_chain bits; // an f32 store moves them unchanged
    brz_chain_copy(&bits, chain);
    bits.views[0].dtype = BRZ_F32;
    brz_injector_emit(plan, recipe, &bits, &fit->injection);
}

// Whether tiles are spread is an argument, so that both ways share one compiled kernel.
static void emit_spreading(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem,
                           const brz_config *config, int64_t tiles) {
    enum { MOST_WARPS = 8 };
    const bool can_spread = brz_sm90_can_spread(problem, config);
    brz_define(recipe, "CAN_SPREAD", can_spread);
    if (!can_spread) return;
    const int64_t blocks = recipe->launch.groups;
    brz_view flags = {.place = problem->chain.views[0].place, .dtype = BRZ_F32}, partials = flags;
    if (config->share) {
        flags.place = brz_plan_scratch(plan, blocks * MOST_WARPS * 8);
        partials.place = brz_plan_scratch(plan, blocks * config->tile_m * config->tile_n * 4);
    }
    brz_pass_view(recipe, "flags", &flags);
    brz_pass_view(recipe, "partials", &partials);
    brz_pass_size(recipe, "share", config->share);
    brz_pass_size(recipe, "spread_tiles",
                  config->share ? tiles % (plan->device->hw.units / config->cluster) : 0);
    brz_pass_divisor(recipe, "tile_steps", brz_ceil_div(problem->k, config->tile_k));
}

int64_t brz_sm90_emit_frame(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem,
                            const brz_config *config, brz_sm90_stage stage) {
    brz_sm90_fit fit;
    const brz_device *device = plan->device;
    brz_sm90_fit_tile(&device->hw, &device->tuning, problem, &brz_sm90_tiles[config->variant],
                      &fit);
    brz_define(recipe, "A_TYPE", brz_sm90_operand_type(problem, &problem->a));
    brz_define(recipe, "B_TYPE", brz_sm90_operand_type(problem, &problem->b));
    brz_define(recipe, "STORES_INTEGERS", brz_stores_integers(problem));
    define_tile(recipe, config, &fit);
    const int64_t tiles =
        brz_sm90_schedule(&device->hw, problem, config, fit.ring_at, stage, recipe);
    recipe->launch.group_size = brz_sm90_tiles[config->variant].consumers == 1 ? 160 : 384;
    emit_output(plan, problem, config, &fit, recipe);
    return tiles;
}

brz_status brz_sm90_launch(brz_plan *plan, const brz_contraction *problem, const brz_config *config,
                           const brz_sm90_inputs *inputs) {
    const brz_source *loader = inputs->a_images || inputs->b_images ? &brz_source_sm90_patches_cuh
                               : brz_is_present(&problem->twin)     ? &brz_source_sm90_twins_cuh
                                                                    : &brz_source_sm90_matrices_cuh;
    brz_recipe recipe = {.entry = "sm90_contraction",
                         .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                                   &brz_source_sm90_pipeline_cuh, &brz_source_sm90_groups_cuh,
                                   &brz_source_sm90_boxes_cuh, loader,
                                   &brz_source_sm90_multiply_cuh, &brz_source_sm90_promote_cuh,
                                   &brz_source_sm90_splits_cuh, &brz_source_sm90_spread_cuh,
                                   &brz_source_sm90_zero_points_cuh, &brz_source_sm90_epilogue_cuh,
                                   &brz_source_sm90_contraction_cu},
                         .tuned = true};
    brz_emit_space(&recipe, &problem->chain.space);
    const brz_sm90_stage stage = emit_inputs(&recipe, problem, config, inputs);
    emit_promotion(&recipe, problem);
    brz_sm90_emit_zero_points(&recipe, problem, &inputs->a_sums, &inputs->b_sums);
    const int64_t tiles = brz_sm90_emit_frame(plan, &recipe, problem, config, stage);
    emit_spreading(plan, &recipe, problem, config, tiles);
    return brz_plan_launch(plan, &recipe);
}
