// The host's side of sm90_contraction.cu.
#include "gpu/nvidia/sm90/tiles.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_sm90_pipeline_cuh, brz_source_sm90_produce_cuh, brz_source_sm90_multiply_cuh,
    brz_source_sm90_epilogue_cuh, brz_source_sm90_contraction_cu;

// Box coordinates and tile numbers have 32 bits.
static bool is_too_large(const brz_contraction *problem) {
    const int64_t m = brz_size_m(problem), n = brz_size_n(problem), limit = INT32_MAX - 1024;
    return brz_greater(brz_greater(m, n), problem->k) > limit ||
           brz_size_batch(problem) * brz_ceil_div(m, 64) * brz_ceil_div(n, 64) > limit;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *contraction,
                   brz_choices *choices) {
    const brz_contraction *problem = contraction;
    if (hw->dialect != BRZ_DIALECT_CUDA || hw->generation != 90) {
        brz_decline(choices, "it needs a Hopper GPU, through CUDA");
    } else if (!brz_sm90_input_type(problem)) {
        brz_decline(choices, "tensor cores round f32 inputs, which strict math forbids");
    } else if (is_too_large(problem)) {
        brz_decline(choices, "a dim, or the number of tiles, needs more than 31 bits");
    } else {
        for (int variant = 0; brz_sm90_tiles[variant].label; variant++) {
            brz_sm90_fit fit;
            if (brz_sm90_fit_tile(hw, tuning, problem, &brz_sm90_tiles[variant], &fit))
                brz_sm90_offer_tile(hw, problem, variant, &fit, choices);
        }
        if (!choices->count) brz_decline(choices, "no tile leaves the post-ops enough registers");
    }
}

// An input that the copy engine cannot read is first copied to where it can.
static brz_status map_input(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                            brz_sm90_matrices *matrices) {
    const brz_view *view = outer_axis == brz_axis_m(problem) ? &problem->a : &problem->b;
    if (brz_sm90_map_input(problem, view, outer_axis, matrices)) return BRZ_OK;

    const brz_dtype dtype = brz_sm90_input_type(problem);
    const bool stays_transposed =
        dtype != BRZ_F32 && problem->chain.space.dims[outer_axis] > 1 &&
        brz_view_axis_offset(view, outer_axis, 1) < brz_view_axis_offset(view, BRZ_AXIS_K, 1);
    brz_view packed;
    BRZ_TRY(brz_contraction_repack(plan, problem, outer_axis,
                                   stays_transposed ? outer_axis : BRZ_AXIS_K, dtype, &packed));
    if (brz_sm90_map_input(problem, &packed, outer_axis, matrices)) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "an input is too large for a tile map");
}

static bool differs_by_batch(const brz_contraction *problem, const brz_view *view) {
    for (int axis = 0; axis < brz_axis_m(problem); axis++)
        if (!view->strides[axis]) return false;
    return true;
}

// Deals the tiles out, and gives the ring the shared memory that is left.
static void schedule(const brz_hw *hw, const brz_contraction *problem, const brz_config *config,
                     int ring_at, int stage_bytes, brz_recipe *recipe) {
    enum { BAND_ROWS = 1024 };
    const int sharers = config->cluster / config->splits, rows = config->tile_m * sharers;
    const int64_t down = brz_ceil_div(brz_size_m(problem), rows);
    const int64_t across = brz_ceil_div(brz_size_n(problem), config->tile_n);
    const int64_t tiles = brz_size_batch(problem) * down * across;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);
    const int64_t clusters = brz_lesser(tiles, hw->units / config->cluster);
    const int stages =
        (int)brz_lesser((hw->shared_bytes - ring_at) / stage_bytes, BRZ_SM90_MAX_STAGES);

    brz_pass_size(recipe, "tiles", tiles);
    brz_pass_size(recipe, "tiles_down", down);
    brz_pass_size(recipe, "tiles_across", across);
    brz_pass_size(recipe, "band", brz_lesser(down, brz_ceil_div(BAND_ROWS, rows)));
    brz_pass_size(recipe, "clusters", clusters);
    brz_pass_size(recipe, "sharers", sharers);
    brz_pass_size(recipe, "splits", config->splits);
    brz_pass_size(recipe, "steps", steps / config->splits);
    brz_pass_size(recipe, "longer_splits", steps % config->splits);
    brz_pass_size(recipe, "stages", stages);
    brz_pass_size(recipe, "stage_bytes", stage_bytes);
    brz_pass_size(recipe, "a_once", across == 1 && differs_by_batch(problem, &problem->a));
    brz_pass_size(recipe, "b_once", down == 1 && differs_by_batch(problem, &problem->b));
    recipe->launch = (brz_launch){
        .groups = clusters * config->cluster,
        .group_size = brz_sm90_tiles[config->variant].consumers == 1 ? 160 : 384,
        .cluster_size = config->cluster,
        .shared_bytes = ring_at + stages * stage_bytes,
        .starts_early = !hw->reserves_units}; // early blocks would wait on the reserved ones
}

// The rows of A in a stage. wgmma reads a whole tile's worth, which must still lie within the
// stage.
static int loaded_rows(const brz_contraction *problem, const brz_config *config, bool transposed) {
    const int64_t needed =
        brz_greater(brz_round_up(brz_size_m(problem), 8), config->tile_m - config->tile_n);
    return transposed ? config->tile_m : (int)brz_lesser(config->tile_m, needed);
}

static void define_tile(brz_recipe *recipe, const brz_config *config, const brz_sm90_fit *fit) {
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "TILE_K", config->tile_k);
    brz_define(recipe, "CONSUMERS", tile->consumers);
    brz_define(recipe, "COOPERATIVE", tile->cooperative);
    brz_define(recipe, "CAN_SPLIT", tile->consumers == 1);
    brz_define(recipe, "REGISTERS", tile->registers);
    brz_define(recipe, "MAX_STAGES", BRZ_SM90_MAX_STAGES);
    brz_define(recipe, "BUFFERS", fit->buffers);
    brz_define(recipe, "COLUMNS_AT", fit->columns_at);
    brz_define(recipe, "BARRIERS_AT", fit->barriers_at);
    brz_define(recipe, "RING_AT", fit->ring_at);
}

static void emit_input(brz_recipe *recipe, const char *name, const char *tail_name,
                       const brz_space *space, const brz_sm90_matrices *input, int box_rows) {
    brz_sm90_emit_map(recipe, name, space, input, box_rows);
    brz_sm90_emit_map(recipe, tail_name, space, input,
                      (int)((input->outer_size - 1) % box_rows) + 1);
}

static void emit_output(brz_plan *plan, const brz_contraction *problem, const brz_sm90_fit *fit,
                        brz_recipe *recipe) {
    enum { CHUNK_ROWS = 16 };
    const brz_chain *chain = &problem->chain;
    const brz_view *dst = &chain->views[0];
    brz_sm90_matrices matrices;
    brz_define(recipe, "ROLLED", fit->rolled);
    brz_define(recipe, "DST_TYPE", dst->dtype);
    brz_define(recipe, "DST_IS_MAPPED", fit->dst_is_mapped);
    if (brz_sm90_map_output(problem, dst, &matrices))
        brz_sm90_emit_map(recipe, "dst", &chain->space, &matrices, CHUNK_ROWS);
    else if (fit->buffers)
        brz_emit_view(recipe, "dst", &chain->space, dst);

    const int staged = fit->injection.staged_tile;
    if (staged >= 0 && brz_sm90_map_output(problem, &chain->views[staged], &matrices)) {
        brz_define(recipe, "OPERAND_TYPE", matrices.view.dtype);
        brz_sm90_emit_map(recipe, "operand", &chain->space, &matrices, CHUNK_ROWS);
    }
    brz_injector_emit(plan, recipe, chain, &fit->injection);
}

static brz_status emit(brz_plan *plan, const void *contraction, const brz_config *config) {
    const brz_contraction *problem = contraction;
    const brz_space *space = &problem->chain.space;
    brz_sm90_matrices a, b;
    BRZ_TRY(map_input(plan, problem, brz_axis_m(problem), &a));
    BRZ_TRY(map_input(plan, problem, brz_axis_n(problem), &b));
    brz_sm90_fit fit;
    const brz_device *device = plan->device;
    brz_sm90_fit_tile(&device->hw, &device->tuning, problem, &brz_sm90_tiles[config->variant],
                      &fit);

    brz_recipe recipe = {.entry = "sm90_contraction",
                         .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                                   &brz_source_sm90_pipeline_cuh, &brz_source_sm90_produce_cuh,
                                   &brz_source_sm90_multiply_cuh, &brz_source_sm90_epilogue_cuh,
                                   &brz_source_sm90_contraction_cu},
                         .tuned = true};
    brz_emit_space(&recipe, space);
    define_tile(&recipe, config, &fit);
    brz_define(&recipe, "TYPE", a.view.dtype);
    brz_define(&recipe, "A_TRANSPOSED", a.transposed);
    brz_define(&recipe, "B_TRANSPOSED", b.transposed);

    const int sharers = config->cluster / config->splits;
    const int a_rows = loaded_rows(problem, config, a.transposed);
    emit_input(&recipe, "a", "a_tail", space, &a, a.transposed ? config->tile_k : config->tile_m);
    emit_input(&recipe, "b", "b_tail", space, &b,
               (b.transposed ? config->tile_k : config->tile_n) / sharers);
    schedule(&device->hw, problem, config, fit.ring_at, (a_rows + config->tile_n) * 128, &recipe);
    emit_output(plan, problem, &fit, &recipe);
    return brz_plan_launch(plan, &recipe);
}

const brz_impl brz_sm90_contraction = {"sm90", choose, emit};
