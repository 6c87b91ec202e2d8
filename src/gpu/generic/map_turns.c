// Plans the maps whose source and destination are contiguous along different axes.
#include <stdio.h>

#include "gpu/generic/map_parts.h"
#include "jit/access.h"
#include "plan/axes.h"

extern const brz_source brz_source_map_transpose_cl, brz_source_map_weave_cl;

enum {
    SQUARE_SIDE = 64,
    TILE_AREA = SQUARE_SIDE * SQUARE_SIDE,
    THINNEST_SIDE = 8,
    MOST_STRANDS = 8,
    MOST_WOVEN_VALUES = 64, // that one thread holds
};

const brz_map *brz_map_turn(const brz_map *problem, int row, int col, brz_map *turned) {
    int order[BRZ_MAX_RANK], rank = 0;
    for (int axis = 0; axis < problem->chain.space.rank; axis++)
        if (axis != row && axis != col) order[rank++] = axis;
    order[rank++] = row;
    order[rank++] = col;

    turned->has_src = true;
    turned->src = problem->src;
    turned->origin = turned->origin_axis = 0;
    brz_chain_copy(&turned->chain, &problem->chain);
    brz_axes axes;
    brz_axes_init(&axes, &turned->chain, &turned->src, NULL);
    brz_axes_select(&axes, rank, order);
    return turned;
}

// The axis before the last along which the source is contiguous, or BRZ_NO_AXIS.
static int source_axis(const brz_map *problem) {
    if (!problem->has_src || brz_view_axis_offset(&problem->src, col_axis(problem), 1) <= 1)
        return BRZ_NO_AXIS;
    for (int axis = col_axis(problem) - 1; axis >= 0; axis--)
        if (brz_view_axis_offset(&problem->src, axis, 1) == 1) return axis;
    return BRZ_NO_AXIS;
}

// Whether the view holds a few strands side by side, as pixels hold their colours.
static bool is_woven(const brz_map *problem, const brz_view *view, int strands, int along) {
    const int64_t count = problem->chain.space.dims[strands];
    return count <= MOST_STRANDS && view->strides[strands] == 1 && view->strides[along] == count;
}

static bool weaves_dst(const brz_map *problem) {
    return is_woven(problem, dst_of(problem), col_axis(problem), source_axis(problem));
}

static void offer_weave(const brz_map *problem, brz_choices *choices) {
    const brz_view *src = &problem->src, *dst = dst_of(problem);
    const int down = source_axis(problem), across = col_axis(problem);
    if (src->block_count || dst->block_count || brz_dtype_is_nibble(dst->dtype) ||
        dst->strides[across] != 1)
        return;
    if (!weaves_dst(problem) && !is_woven(problem, src, down, across)) return;
    // With more strands, a warp's accesses to the woven side spread over too many sectors.
    const int64_t strands = problem->chain.space.dims[weaves_dst(problem) ? across : down];
    brz_offer(choices, &(brz_config){.label = "weave",
                                     .variant = WEAVE,
                                     .cost = strands <= 4 ? 0 : DIRECT_COST - 1});
}

static int side_for(int64_t size) {
    int side = THINNEST_SIDE;
    while (side < size && side < SQUARE_SIDE) side *= 2;
    return side;
}

// Its cost is the tiles' area for each element.
static void offer_transpose(const brz_hw *hw, const brz_map *problem, brz_choices *choices) {
    const int64_t height = problem->chain.space.dims[source_axis(problem)],
                  width = columns(problem);
    const int tile_m = height < width ? side_for(height) : TILE_AREA / side_for(width);
    const int tile_n = TILE_AREA / tile_m;
    if (2 * brz_lesser(height, width) < THINNEST_SIDE ||
        hw->shared_bytes < tile_m * (tile_n + 1) * (int)sizeof(float))
        return;
    brz_config config = {.variant = TRANSPOSE, .tile_m = tile_m, .tile_n = tile_n};
    config.cost = (double)brz_round_up(height, tile_m) / (double)height *
                  (double)brz_round_up(width, tile_n) / (double)width;
    snprintf(config.label, sizeof config.label, "transpose %dx%d", tile_m, tile_n);
    brz_offer(choices, &config);
}

void brz_map_offer_turns(const brz_hw *hw, const brz_map *problem, brz_choices *choices) {
    if (source_axis(problem) == BRZ_NO_AXIS) return;
    offer_weave(problem, choices);
    offer_transpose(hw, problem, choices);
}

// The widest run of a view, up to `limit`, that divides an axis.
static int whole_run_width(const brz_map *problem, const brz_view *view, int axis, int limit) {
    int width = brz_view_run_width(view, axis, limit);
    while (problem->chain.space.dims[axis] % width) width /= 2;
    return width;
}

typedef struct transposition {
    map_job job;
    const brz_config *config;
} transposition;

static void describe_transpose(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const transposition *t = context;
    const brz_map *problem = t->job.problem;
    const brz_view *src = &problem->src;
    brz_map_describe(plan, recipe, &t->job, false);
    set_kernel(plan, recipe, "map_transpose", &brz_source_map_transpose_cl);
    brz_define(recipe, "ROWS", t->config->tile_m);
    brz_define(recipe, "COLS", t->config->tile_n);
    brz_define(recipe, "SRC_TYPE", src->dtype);
    brz_define(recipe, "SRC_WIDTH",
               whole_run_width(problem, src, col_axis(problem) - 1, vector_width(src)));
    brz_define(recipe, "COPIES", brz_map_copies_bits(problem));
}

brz_status brz_map_emit_transpose(brz_plan *plan, const brz_map *problem, const brz_config *config,
                                  int threads) {
    brz_map turned;
    brz_map_turn(problem, source_axis(problem), col_axis(problem), &turned);
    // Shared memory holds floats, so runs can be as wide as the destination allows.
    const int widest = (int)brz_lesser(vector_width(dst_of(problem)), config->tile_n);
    const int width = brz_view_run_width(dst_of(problem), col_axis(problem), widest);
    const transposition t = {brz_map_fit(plan, &turned, width, 1, 1), config};
    const int64_t height = problem->chain.space.dims[source_axis(problem)];
    const int64_t tiles = rows(problem) / height * brz_ceil_div(height, config->tile_m) *
                          brz_ceil_div(columns(problem), config->tile_n);
    return brz_generic_launch(plan, tiles, threads, describe_transpose, &t);
}

// The problem's rows are the strands.
static void describe_weave(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const map_job *j = context;
    const brz_map *problem = j->problem;
    const brz_space *space = &problem->chain.space;
    recipe->files[0] = &brz_source_elements_cl;
    set_kernel(plan, recipe, "map_weave", &brz_source_map_weave_cl);
    brz_define(recipe, "STRANDS", space->dims[space->rank - 2]);
    brz_define(recipe, "WIDTH", j->width);
    brz_define(recipe, "SRC_TYPE", problem->src.dtype);
    brz_define(recipe, "DST_TYPE", dst_of(problem)->dtype);
    brz_define(recipe, "SRC_IS_WOVEN", problem->src.strides[space->rank - 1] != 1);
    brz_define(recipe, "COPIES", brz_map_copies_bits(problem));
    brz_emit_space(recipe, space);
    brz_emit_view(recipe, "src", space, &problem->src);
    brz_emit_view(recipe, "dst", space, dst_of(problem));
    brz_pass_size(recipe, "slots", j->slots);
    brz_injector_emit(plan, recipe, &problem->chain, &j->injection);
}

brz_status brz_map_emit_weave(brz_plan *plan, const brz_map *problem, int threads) {
    const bool into_dst = weaves_dst(problem);
    const int down = source_axis(problem), across = col_axis(problem), row = across - 1;
    brz_map turned;
    brz_map_turn(problem, into_dst ? across : down, into_dst ? down : across, &turned);
    const int64_t strands = turned.chain.space.dims[row];

    brz_view woven = into_dst ? *dst_of(&turned) : turned.src;
    const brz_view *planar = into_dst ? &turned.src : dst_of(&turned);
    woven.strides[row] = 0; // as one long row
    woven.strides[across] = 1;
    int width = brz_view_run_width(&woven, across, VECTOR_BYTES);
    while (width * strands > MOST_WOVEN_VALUES) width /= 2;
    width = whole_run_width(&turned, planar, across, width);

    const brz_site site = {.width = width, .rows = 1, .min_batch = width, .max_batch = width};
    const map_job j = {.problem = &turned,
                       .width = width,
                       .injection =
                           brz_generic_injection(plan, &turned.chain, &site, SPARE_REGISTERS),
                       .slots = brz_space_count(&turned.chain.space) / (strands * width)};
    return brz_generic_launch(plan, brz_ceil_div(j.slots, threads), threads, describe_weave, &j);
}
