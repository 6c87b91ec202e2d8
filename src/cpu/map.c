// The map family on the CPU: each tile is fetched, passed through the chain and stored.
//
// A tile's rows run along the destination's fastest axis. If an input is fastest along another
// axis, the tile's columns run along that one, and the input is transposed in registers.
#include "plan/map.h"

#include <stdalign.h>
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/tile.h"
#include "cpu/workers.h"

enum { SHORTEST_RUN = 4 }; // a block smaller than this does not make its axis worth following

typedef struct map_task {
    const brz_cpu_kernels *kernels;
    int workers;
    int row_axis, col_axis;
    const brz_view *crossing; // the input that is transposed, if any
    int64_t units;
    int64_t extents[BRZ_MAX_RANK], counts[BRZ_MAX_RANK]; // of tiles, along each axis
    brz_map map;
} map_task;

typedef struct map_run {
    const map_task *task;
    const brz_ref *args;
} map_run;

static brz_tile locate(const map_run *run, int64_t unit) {
    const map_task *task = run->task;
    const brz_map *map = &task->map;
    const brz_space *space = &map->chain.space;
    brz_tile tile = {.kernels = task->kernels,
                     .args = run->args,
                     .rank = space->rank,
                     .row_axis = task->row_axis,
                     .col_axis = task->col_axis};
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        const int64_t first = unit % task->counts[axis] * task->extents[axis];
        const int extent = (int)brz_lesser(task->extents[axis], space->dims[axis] - first);
        unit /= task->counts[axis];
        tile.at[axis] = first + (axis == map->origin_axis ? map->origin : 0);
        if (axis == tile.row_axis) tile.rows = extent;
        if (axis == tile.col_axis) tile.cols = extent;
    }
    return tile;
}

static void run_tile(const void *context, int worker, int64_t unit) {
    (void)worker;
    const map_run *run = context;
    const brz_map *map = &run->task->map;
    const brz_tile tile = locate(run, unit);
    if (run->task->crossing && unit + 1 < run->task->units) { // too many streams for the hardware
        const brz_tile next = locate(run, unit + 1);
        brz_tile_prefetch(&next, run->task->crossing);
    }

    const bool is_copy = map->has_src && !map->chain.step_count;
    const brz_rows dst = is_copy ? brz_tile_in_place(&tile, &map->chain.views[0]) : (brz_rows){0};
    if (dst.at) {
        brz_tile_read(&tile, &map->src, dst);
        return;
    }
    static float zeros[BRZ_TILE_FLOATS];
    alignas(BRZ_LINE) float buffer[BRZ_TILE_FLOATS], room[BRZ_TILE_FLOATS];
    const brz_rows values =
        map->has_src ? brz_tile_fetch(&tile, &map->src, buffer) : (brz_rows){zeros, 0};
    brz_tile_finish(&tile, &map->chain, values, (brz_rows){room, tile.cols});
}

static brz_status run_map(const void *state, brz_stream *stream, const brz_ref *args) {
    const map_task *task = state;
    brz_share_units(stream->device, task->workers, task->units, run_tile, &(map_run){task, args});
    return BRZ_OK;
}

// The axis, other than `except`, along which the view takes its smallest steps; -1 if it has none.
static int fastest_axis(const brz_space *space, const brz_view *view, int except) {
    int fastest = -1;
    int64_t smallest = INT64_MAX;
    for (int axis = 0; axis < space->rank; axis++) {
        const brz_run_of_axis run = brz_view_run(view, axis);
        if (axis == except || space->dims[axis] == 1 || run.step == 0) continue;
        const int64_t step = run.length < SHORTEST_RUN ? run.step * BRZ_TILE_FLOATS : run.step;
        if (step > smallest) continue;
        fastest = axis;
        smallest = step;
    }
    return fastest;
}

// The first view that moves along `col_axis` but is faster along another.
static const brz_view *crossing_view(const brz_map *map, int col_axis) {
    const brz_chain *chain = &map->chain;
    for (int i = !map->has_src; i < chain->view_count; i++) {
        const brz_view *view = i ? &chain->views[i] : &map->src;
        const int axis = fastest_axis(&chain->space, view, -1);
        if (axis >= 0 && axis != col_axis && brz_view_run(view, col_axis).step) return view;
    }
    return NULL;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "tiles"});
}

static void cut_into_tiles(map_task *task) {
    const brz_space *space = &task->map.chain.space;
    const brz_view *dst = &task->map.chain.views[0];
    const int last = space->rank - 1;

    int col_axis = fastest_axis(space, dst, -1);
    if (col_axis < 0) col_axis = last;
    const brz_view *crossing = task->crossing = crossing_view(&task->map, col_axis);
    int row_axis = fastest_axis(space, crossing ? crossing : dst, col_axis);
    if (row_axis < 0) row_axis = col_axis == last ? last - 1 : last;

    // A transposed input is read a cache line at a time.
    const int64_t line = crossing ? BRZ_LINE / brz_dtype_bytes(crossing->dtype) : 1;
    const int64_t widest =
        BRZ_TILE_FLOATS / brz_lesser(line, space->dims[row_axis]) / BRZ_MAX_LANES * BRZ_MAX_LANES;
    const int64_t cols = brz_lesser(space->dims[col_axis], widest);
    int64_t rows = BRZ_TILE_FLOATS / cols;
    if (rows > BRZ_MAX_LANES) rows -= rows % BRZ_MAX_LANES;

    task->row_axis = row_axis;
    task->col_axis = col_axis;
    task->units = 1;
    for (int axis = 0; axis <= last; axis++) {
        task->extents[axis] = axis == col_axis ? cols : axis == row_axis ? rows : 1;
        task->counts[axis] = brz_ceil_div(space->dims[axis], task->extents[axis]);
        task->units *= task->counts[axis];
    }
}

// The type that carries elements of this width through a float without changing a bit.
static brz_dtype carrier(brz_dtype dtype) {
    const int bytes = brz_dtype_bytes(dtype);
    return bytes == 4 ? BRZ_F32 : bytes == 2 ? BRZ_BITS16 : BRZ_U8;
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_map *map = problem;
    const brz_hw *hw = &plan->device->hw;
    map_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();

    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->map.has_src = map->has_src;
    task->map.src = map->src;
    task->map.origin_axis = map->origin_axis;
    task->map.origin = map->origin;
    brz_chain_copy(&task->map.chain, &map->chain);
    cut_into_tiles(task);

    brz_view *dst = &task->map.chain.views[0];
    if (map->has_src && !map->chain.step_count && map->src.dtype == dst->dtype &&
        !brz_dtype_is_nibble(dst->dtype))
        task->map.src.dtype = dst->dtype = carrier(dst->dtype);

    const double values = (double)brz_space_count(&map->chain.space);
    task->workers = brz_workers_for(hw, values * (1 + map->chain.step_count) / 4);
    // Tiles that share bytes cannot be written at once.
    const bool along_pairs = task->col_axis == map->chain.space.rank - 1;
    if (brz_dtype_is_nibble(dst->dtype) && !(along_pairs && brz_map_fills_bytes(map)))
        task->workers = 1;
    return brz_plan_add(plan, (brz_task){.run = run_map, .state = task});
}

const brz_impl brz_cpu_map = {"cpu:map", choose, emit};
