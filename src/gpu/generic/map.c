// Chooses among the map kernels, and plans those that read along the destination's rows.
#include "gpu/generic/generic.h"
#include "gpu/generic/map_parts.h"
#include "jit/access.h"

extern const brz_source brz_source_map_copy_cl, brz_source_map_direct_cl, brz_source_map_realign_cl;

enum {
    MAX_THREADS = 256,
    MIN_THREADS = 64,
    SEGMENT_LANES = 32, // threads whose runs interleave in a long row
    LINE_BYTES = 128,   // in shorter rows, most realigned chunks would be at an end
};

static int threads_on(const brz_hw *hw) {
    int threads = MAX_THREADS;
    while (threads > hw->max_group_size) threads /= 2;
    return threads;
}

bool brz_map_copies_bits(const brz_map *problem) {
    const brz_view *src = &problem->src;
    if (brz_dtype_is_nibble(dst_of(problem)->dtype)) return problem->origin;
    return !problem->chain.step_count &&
           (!problem->has_src || (src->dtype == dst_of(problem)->dtype && !src->on_host));
}

static bool rows_are_aligned(const brz_map *problem, const brz_view *view) {
    return brz_view_row_alignment(view, col_axis(problem)) >= VECTOR_BYTES;
}

static bool has_misaligned_rows(const brz_map *problem) {
    const brz_view *src = &problem->src, *dst = dst_of(problem);
    const int axis = col_axis(problem);
    return !src->block_count && !dst->block_count && src->strides[axis] == 1 &&
           dst->strides[axis] == 1 &&
           !(rows_are_aligned(problem, src) && rows_are_aligned(problem, dst));
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *map,
                   brz_choices *choices) {
    const brz_map *problem = map;
    (void)tuning;
    if (hw->max_group_size < MIN_THREADS) {
        brz_decline(choices, "work-groups have %d threads, under %d", hw->max_group_size,
                    MIN_THREADS);
        return;
    }
    if (problem->has_src && brz_map_copies_bits(problem) && has_misaligned_rows(problem) &&
        columns(problem) * brz_dtype_bytes(problem->src.dtype) >= LINE_BYTES)
        brz_offer(choices, &(brz_config){.label = "realign", .variant = REALIGN});
    brz_map_offer_turns(hw, problem, choices);
    brz_offer(choices, &(brz_config){.label = "direct", .variant = DIRECT, .cost = DIRECT_COST});
}

int brz_map_run_width(const brz_map *problem) {
    const brz_view *dst = dst_of(problem);
    if (problem->origin) return 1;
    const int limit = problem->has_src ? vector_width(&problem->src) : VECTOR_BYTES;
    return brz_view_run_width(dst, col_axis(problem), limit);
}

map_job brz_map_fit(const brz_plan *plan, const brz_map *problem, int width, int lanes, int runs) {
    map_job j = {problem, width, lanes, {.batch = runs * width}, 0};
    const brz_site site = {.width = width,
                           .rows = 1,
                           .col_step = lanes * width,
                           .min_batch = width,
                           .max_batch = runs * width,
                           .stores_dst = true};
    if (!brz_map_copies_bits(problem))
        j.injection = brz_generic_injection(plan, &problem->chain, &site, SPARE_REGISTERS);
    return j;
}

void brz_map_describe(brz_plan *plan, brz_recipe *recipe, const map_job *j, bool loads) {
    const brz_map *problem = j->problem;
    const brz_space *space = &problem->chain.space;
    const brz_view *dst = dst_of(problem);
    recipe->files[0] = &brz_source_elements_cl;
    brz_define(recipe, "WIDTH", j->width);
    brz_define(recipe, "LANES", j->lanes);
    brz_define(recipe, "LOADS", loads);
    brz_emit_space(recipe, space);
    if (problem->has_src) brz_emit_view(recipe, "src", space, &problem->src);
    if (!brz_map_copies_bits(problem)) {
        if (loads) brz_emit_load(recipe, "src", space, &problem->src, j->width);
        brz_injector_emit(plan, recipe, &problem->chain, &j->injection);
        return;
    }

    recipe->files[1] = &brz_source_map_copy_cl;
    brz_define(recipe, "BATCH", j->injection.batch);
    brz_define(recipe, "DST_TYPE", dst->dtype);
    brz_define(recipe, "NIBBLES", dst->nibbles);
    if (loads)
        brz_define(recipe, "SRC_VECTOR",
                   brz_view_run_width(&problem->src, col_axis(problem), j->width) == j->width);
    const int origin_axis = problem->origin ? problem->origin_axis : 0;
    brz_define(recipe, "ORIGIN_AXIS", origin_axis);
    brz_pass_size(recipe, "origin", problem->origin);
    brz_space reached = *space;
    reached.dims[origin_axis] += problem->origin;
    brz_emit_view(recipe, "dst", &reached, dst);
}

static void describe_direct(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const map_job *j = context;
    brz_map_describe(plan, recipe, j, j->problem->has_src);
    set_kernel(plan, recipe, "map_direct", &brz_source_map_direct_cl);
    brz_pass_size(recipe, "slots", j->slots);
}

// Rows shorter than a cache line have one set of neighbours in dst and perhaps another in src. With
// the shorter of those two axes inside, a work-group covers whole lines of both.
static int axis_of_rows(const brz_map *problem) {
    const int row = col_axis(problem) - 1;
    const int64_t *dims = problem->chain.space.dims;
    if (!problem->has_src || problem->src.strides[row + 1] != 1 ||
        columns(problem) * brz_dtype_bytes(problem->src.dtype) >= LINE_BYTES)
        return row;
    for (int axis = 0; axis < row; axis++)
        if (problem->src.strides[axis] == columns(problem) && dims[axis] < dims[row]) return axis;
    return row;
}

static brz_status emit_direct(brz_plan *plan, const brz_map *given, int threads) {
    brz_map turned;
    const brz_map *problem =
        axis_of_rows(given) == col_axis(given) - 1
            ? given
            : brz_map_turn(given, axis_of_rows(given), col_axis(given), &turned);
    // Several runs a thread keep more loads in flight, but waste threads at the end of a row.
    const int width = brz_map_run_width(problem), runs = width >= 4 ? 2 : 8 / width;
    const bool long_rows = columns(problem) >= INT64_C(4) * SEGMENT_LANES * runs * width;
    map_job j = long_rows ? brz_map_fit(plan, problem, width, SEGMENT_LANES, runs)
                          : brz_map_fit(plan, problem, width, 1, 1);
    const int64_t segments = brz_ceil_div(columns(problem), (int64_t)j.lanes * j.injection.batch);
    j.slots = rows(problem) * segments * j.lanes;
    return brz_generic_launch(plan, brz_ceil_div(j.slots, threads), threads, describe_direct, &j);
}

// A row that starts inside a chunk may end in one more.
static int64_t chunks_per_row(const brz_map *problem) {
    return brz_ceil_div(columns(problem), vector_width(&problem->src)) +
           !rows_are_aligned(problem, dst_of(problem));
}

static void describe_realign(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const brz_map *problem = context;
    (void)plan;
    recipe->files[0] = &brz_source_elements_cl;
    set_kernel(plan, recipe, "map_realign", &brz_source_map_realign_cl);
    brz_define(recipe, "TYPE", problem->src.dtype);
    brz_emit_space(recipe, &problem->chain.space);
    brz_emit_view(recipe, "src", &problem->chain.space, &problem->src);
    brz_emit_view(recipe, "dst", &problem->chain.space, dst_of(problem));
    brz_define(recipe, "PADS_ROWS",
               problem->pads_rows && rows_are_aligned(problem, dst_of(problem)));
    brz_pass_size(recipe, "src_end",
                  brz_view_last_offset(&problem->src, &problem->chain.space) + 1);
    brz_pass_size(recipe, "chunks", chunks_per_row(problem));
    brz_pass_size(recipe, "slots", rows(problem) * chunks_per_row(problem));
}

static brz_status emit_kernel(brz_plan *plan, const brz_map *problem, const brz_config *config) {
    const int threads = threads_on(&plan->device->hw);
    if (config->variant == DIRECT) return emit_direct(plan, problem, threads);
    if (config->variant == TRANSPOSE) return brz_map_emit_transpose(plan, problem, config, threads);
    if (config->variant == WEAVE) return brz_map_emit_weave(plan, problem, threads);
    const int64_t groups = brz_ceil_div(rows(problem) * chunks_per_row(problem), threads);
    return brz_generic_launch(plan, groups, threads, describe_realign, problem);
}

static brz_status emit(brz_plan *plan, const void *map, const brz_config *config) {
    if (brz_map_fills_bytes(map)) return emit_kernel(plan, map, config);
    brz_map half = *(const brz_map *)map;
    half.chain.views[0].nibbles = BRZ_LOW_NIBBLES;
    BRZ_TRY(emit_kernel(plan, &half, config));
    half.chain.views[0].nibbles = BRZ_HIGH_NIBBLES;
    return emit_kernel(plan, &half, config);
}

const brz_impl brz_generic_map = {"generic", choose, emit};
