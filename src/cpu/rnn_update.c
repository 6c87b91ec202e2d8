// A cell's update on the CPU, tile by tile. Rows of f32 are used where they lie; any other value
// passes through a buffer.
#include <stdalign.h>
#include <stdlib.h>

#include "cpu/rnn.h"
#include "cpu/tile.h"
#include "cpu/workers.h"

enum { TILE_FLOATS = 512, CYCLES_PER_CHANNEL = 8 };

typedef struct update_task {
    const brz_cpu_kernels *movers;
    const brz_rnn_kernels *cells;
    int workers;
    int64_t rows, cols, down, across; // a tile's size, and their number
    brz_rnn_update problem;
} update_task;

typedef struct update_run {
    const update_task *task;
    const brz_ref *args;
} update_run;

static brz_tile locate(const update_run *run, int64_t unit) {
    const update_task *task = run->task;
    const int64_t *dims = task->problem.space.dims;
    const int64_t top = unit / task->across * task->rows, left = unit % task->across * task->cols;
    return (brz_tile){.kernels = task->movers,
                      .args = run->args,
                      .rank = 2,
                      .col_axis = 1,
                      .rows = (int)brz_lesser(task->rows, dims[0] - top),
                      .cols = (int)brz_lesser(task->cols, dims[1] - left),
                      .at = {top, left}};
}

static void run_tile(const void *context, int worker, int64_t unit) {
    (void)worker;
    const update_run *run = context;
    const brz_rnn_update *problem = &run->task->problem;
    const brz_tile tile = locate(run, unit);
    // A value's output shares its input's buffer, since each vector is loaded before it is stored.
    alignas(BRZ_LINE) float buffers[BRZ_CELL_INPUTS][TILE_FLOATS];
    brz_cell_job job = {.rows = tile.rows, .cols = tile.cols};
    for (int v = 0; v < BRZ_CELL_INPUTS; v++) {
        if (!problem->in[v].dtype) continue;
        job.in[v] = brz_tile_in_place(&tile, &problem->in[v]);
        if (job.in[v].at) continue;
        job.in[v] = (brz_rows){buffers[v], tile.cols};
        brz_tile_read(&tile, &problem->in[v], job.in[v]);
    }
    for (int v = 0; v < BRZ_CELL_OUTPUTS; v++) {
        if (!problem->out[v].dtype) continue;
        job.out[v] = brz_tile_in_place(&tile, &problem->out[v]);
        if (!job.out[v].at) job.out[v] = (brz_rows){buffers[v], tile.cols};
    }
    run->task->cells->update[problem->formula](&job);
    for (int v = 0; v < BRZ_CELL_OUTPUTS; v++)
        if (job.out[v].at == buffers[v]) brz_tile_write(&tile, &problem->out[v], job.out[v]);
}

static brz_status run_update(const void *state, brz_stream *stream, const brz_ref *args) {
    const update_task *task = state;
    brz_share_units(stream->device, task->workers, task->down * task->across, run_tile,
                    &(update_run){task, args});
    return BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *update, const brz_config *config) {
    (void)config;
    const brz_rnn_update *problem = update;
    const brz_hw *hw = &plan->device->hw;
    const brz_space *space = &problem->space;
    update_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    const int64_t cols = brz_lesser(space->dims[1], TILE_FLOATS), rows = TILE_FLOATS / cols;
    *task = (update_task){
        .movers = brz_cpu_kernels_for(hw->isa),
        .cells = BRZ_FOR_ISA(brz_cells, hw->isa),
        .workers = brz_workers_for(hw, (double)brz_space_count(space) * CYCLES_PER_CHANNEL),
        .rows = rows,
        .cols = cols,
        .down = brz_ceil_div(space->dims[0], rows),
        .across = brz_ceil_div(space->dims[1], cols),
        .problem = *problem};
    return brz_plan_add(plan, (brz_task){.run = run_update, .state = task});
}

const brz_impl brz_cpu_rnn_update = {"cpu:cell", brz_rnn_update_choose, emit};
