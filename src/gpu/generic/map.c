// Chooses among the three map kernels, and plans them.
#include "plan/map.h"

#include <stdio.h>

#include "gpu/generic/generic.h"
#include "gpu/generic/support.h"
#include "jit/access.h"
#include "plan/axes.h"

extern const brz_source brz_source_map_copy_cl, brz_source_map_direct_cl,
    brz_source_map_transpose_cl, brz_source_map_realign_cl;

enum { DIRECT, TRANSPOSE, REALIGN };

enum {
    MAX_THREADS = 256,
    VECTOR_BYTES = 16,
    SEGMENT_LANES = 32, // threads whose runs interleave in a long row
    TILE = 64,
    TILE_BYTES = TILE * (TILE + 1) * sizeof(float),
    MIN_TRANSPOSED = 16,       // on thinner sides, most of a tile would be empty
    MIN_REALIGNED_BYTES = 128, // in shorter rows, most chunks would be at an end
    SPARE_REGISTERS = 48,
};

typedef struct job {
    const brz_map *problem;
    int width, lanes;
    brz_injection injection; // of a copy, only `batch` is set
    int64_t slots;
} job;

static const brz_view *dst_of(const brz_map *problem) { return &problem->chain.views[0]; }
static int col_axis(const brz_map *problem) { return problem->chain.space.rank - 1; }
static int64_t columns(const brz_map *problem) {
    return problem->chain.space.dims[col_axis(problem)];
}
static int64_t rows(const brz_map *problem) {
    return brz_space_count(&problem->chain.space) / columns(problem);
}
static int vector_width(const brz_view *view) {
    return VECTOR_BYTES / brz_dtype_bytes(view->dtype);
}
static int threads_on(const brz_hw *hw) {
    int threads = MAX_THREADS;
    while (threads > hw->max_group_size) threads /= 2;
    return threads;
}

static bool copies_bits(const brz_map *problem) {
    const brz_view *src = &problem->src;
    if (brz_dtype_is_nibble(dst_of(problem)->dtype)) return problem->origin;
    return !problem->chain.step_count &&
           (!problem->has_src || (src->dtype == dst_of(problem)->dtype && !src->on_host));
}

// The axis before the last along which the source is contiguous, or BRZ_NO_AXIS.
static int transposed_axis(const brz_map *problem) {
    for (int axis = col_axis(problem) - 1; axis >= 0 && problem->has_src; axis--)
        if (brz_view_axis_offset(&problem->src, axis, 1) == 1 &&
            problem->chain.space.dims[axis] >= MIN_TRANSPOSED)
            return axis;
    return BRZ_NO_AXIS;
}

static bool has_misaligned_rows(const brz_map *problem) {
    const brz_view *src = &problem->src, *dst = dst_of(problem);
    const int axis = col_axis(problem);
    return !src->block_count && !dst->block_count && src->strides[axis] == 1 &&
           dst->strides[axis] == 1 &&
           (brz_view_row_alignment(src, axis) < VECTOR_BYTES ||
            brz_view_row_alignment(dst, axis) < VECTOR_BYTES);
}

static void offer(brz_choices *choices, int variant, const char *label) {
    brz_config config = {.variant = variant};
    snprintf(config.label, sizeof config.label, "%s", label);
    brz_offer(choices, &config);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *map,
                   brz_choices *choices) {
    const brz_map *problem = map;
    (void)tuning;
    if (hw->max_group_size < TILE) {
        brz_decline(choices, "work-groups have %d threads, under %d", hw->max_group_size, TILE);
        return;
    }
    if (problem->has_src && copies_bits(problem) && has_misaligned_rows(problem) &&
        columns(problem) * brz_dtype_bytes(problem->src.dtype) >= MIN_REALIGNED_BYTES)
        offer(choices, REALIGN, "realign");
    if (transposed_axis(problem) != BRZ_NO_AXIS && columns(problem) >= MIN_TRANSPOSED &&
        brz_view_axis_offset(&problem->src, col_axis(problem), 1) > 1 &&
        hw->shared_bytes >= TILE_BYTES)
        offer(choices, TRANSPOSE, "transpose");
    offer(choices, DIRECT, "direct");
}

// Runs follow the destination's layout: scattered stores cost more than scattered loads.
static int run_width(const brz_map *problem) {
    const brz_view *dst = dst_of(problem);
    if (problem->origin) return 1;
    const int limit = problem->has_src ? vector_width(&problem->src) : VECTOR_BYTES;
    return brz_view_run_width(dst, col_axis(problem), limit);
}

// A batch is up to `runs` runs, `lanes` runs apart.
static job fit_job(const brz_plan *plan, const brz_map *problem, int lanes, int runs) {
    const int width = run_width(problem);
    job j = {problem, width, lanes, {.batch = runs * width}, 0};
    const brz_site site = {.width = width,
                           .rows = 1,
                           .col_step = lanes * width,
                           .min_batch = width,
                           .max_batch = runs * width,
                           .stores_dst = true};
    if (!copies_bits(problem))
        j.injection = brz_generic_injection(plan, &problem->chain, &site, SPARE_REGISTERS);
    return j;
}

// Gives the kernel its brz_epilogue, and with `loads` also its brz_load_src.
static void describe_chain(brz_plan *plan, brz_recipe *recipe, const job *j, bool loads) {
    const brz_map *problem = j->problem;
    const brz_space *space = &problem->chain.space;
    const brz_view *dst = dst_of(problem);
    recipe->files[0] = &brz_source_elements_cl;
    brz_define(recipe, "WIDTH", j->width);
    brz_define(recipe, "LANES", j->lanes);
    brz_define(recipe, "LOADS", loads);
    brz_emit_space(recipe, space);
    if (problem->has_src) brz_emit_view(recipe, "src", space, &problem->src);
    if (!copies_bits(problem)) {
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

static void set_kernel(brz_recipe *recipe, const char *entry, const brz_source *file) {
    recipe->entry = entry;
    recipe->files[recipe->files[1] ? 2 : 1] = file;
}

static void describe_direct(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    describe_chain(plan, recipe, j, j->problem->has_src);
    set_kernel(recipe, "map_direct", &brz_source_map_direct_cl);
    brz_pass_size(recipe, "slots", j->slots);
}

static brz_status emit_direct(brz_plan *plan, const brz_map *problem, int threads) {
    // Several runs a thread keep more loads in flight, but waste threads at the end of a row.
    const int width = run_width(problem), runs = width >= 4 ? 2 : 8 / width;
    const bool long_rows = columns(problem) >= INT64_C(4) * SEGMENT_LANES * runs * width;
    job j = long_rows ? fit_job(plan, problem, SEGMENT_LANES, runs) : fit_job(plan, problem, 1, 1);
    const int64_t segments = brz_ceil_div(columns(problem), (int64_t)j.lanes * j.injection.batch);
    j.slots = rows(problem) * segments * j.lanes;
    return brz_generic_launch(plan, brz_ceil_div(j.slots, threads), threads, describe_direct, &j);
}

static void describe_transpose(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_view *src = &j->problem->src;
    const int row_axis = col_axis(j->problem) - 1;
    int src_width = brz_view_run_width(src, row_axis, vector_width(src));
    while (j->problem->chain.space.dims[row_axis] % src_width) src_width /= 2;
    describe_chain(plan, recipe, j, false);
    set_kernel(recipe, "map_transpose", &brz_source_map_transpose_cl);
    brz_define(recipe, "TILE", TILE);
    brz_define(recipe, "SRC_TYPE", src->dtype);
    brz_define(recipe, "SRC_WIDTH", src_width);
    brz_define(recipe, "COPIES", copies_bits(j->problem));
}

static brz_status emit_transpose(brz_plan *plan, const brz_map *problem, int threads) {
    const int down = transposed_axis(problem), across = col_axis(problem);
    int order[BRZ_MAX_RANK];
    for (int axis = 0; axis < across - 1; axis++) order[axis] = axis + (axis >= down);
    order[across - 1] = down;
    order[across] = across;

    brz_map turned = {.has_src = true, .src = problem->src};
    brz_chain_copy(&turned.chain, &problem->chain);
    brz_axes axes;
    brz_axes_init(&axes, &turned.chain, &turned.src, NULL);
    brz_axes_select(&axes, across + 1, order);

    const job j = fit_job(plan, &turned, 1, 1);
    const int64_t height = problem->chain.space.dims[down];
    const int64_t tiles =
        rows(problem) / height * brz_ceil_div(height, TILE) * brz_ceil_div(columns(problem), TILE);
    return brz_generic_launch(plan, tiles, threads, describe_transpose, &j);
}

// A row that starts inside a chunk may end in one more.
static int64_t chunks_per_row(const brz_map *problem) {
    return brz_ceil_div(columns(problem), vector_width(&problem->src)) + 1;
}

static void describe_realign(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const brz_map *problem = context;
    (void)plan;
    recipe->files[0] = &brz_source_elements_cl;
    set_kernel(recipe, "map_realign", &brz_source_map_realign_cl);
    brz_define(recipe, "TYPE", problem->src.dtype);
    brz_emit_space(recipe, &problem->chain.space);
    brz_emit_view(recipe, "src", &problem->chain.space, &problem->src);
    brz_emit_view(recipe, "dst", &problem->chain.space, dst_of(problem));
    brz_pass_size(recipe, "chunks", chunks_per_row(problem));
    brz_pass_size(recipe, "slots", rows(problem) * chunks_per_row(problem));
}

static brz_status emit_kernel(brz_plan *plan, const brz_map *problem, const brz_config *config) {
    const int threads = threads_on(&plan->device->hw);
    if (config->variant == DIRECT) return emit_direct(plan, problem, threads);
    if (config->variant == TRANSPOSE) return emit_transpose(plan, problem, threads);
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
