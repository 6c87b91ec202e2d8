// Local response normalisation across channels on the CPU, in one pass each way. A tile lies as
// dst does, and is copied with the channels next to it, or zeros where there are none.
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/tile.h"
#include "cpu/window_jobs.h"
#include "cpu/workers.h"

enum {
    MAX_RADIUS = 4,
    ROOM = 2 * BRZ_TILE_FLOATS, // for a tile with its margins
    MAX_CHANNELS_LAST = 1024,
    MAX_CHANNELS_FIRST = 16,
};

typedef struct lrn_task {
    const brz_cpu_kernels *kernels;
    const brz_window_kernels *windows;
    int workers, margin;
    bool channels_last;
    int64_t pitch, units;
    int64_t extents[BRZ_WINDOW_RANK], counts[BRZ_WINDOW_RANK]; // of tiles, along each axis
    brz_lrn_problem problem;
} lrn_task;

typedef struct lrn_run {
    const lrn_task *task;
    const brz_ref *args;
} lrn_run;

static int64_t channel_step(const lrn_task *task) { return task->channels_last ? 1 : task->pitch; }

static brz_tile locate(const lrn_run *run, int64_t unit) {
    const lrn_task *task = run->task;
    brz_tile tile = {.kernels = task->kernels,
                     .args = run->args,
                     .rank = BRZ_WINDOW_RANK,
                     .row_axis = task->channels_last ? BRZ_WIDTH : BRZ_CHANNEL,
                     .col_axis = task->channels_last ? BRZ_CHANNEL : BRZ_WIDTH};
    for (int axis = BRZ_WIDTH; axis >= 0; axis--) {
        tile.at[axis] = unit % task->counts[axis] * task->extents[axis];
        unit /= task->counts[axis];
        const int64_t left = task->problem.chain.space.dims[axis] - tile.at[axis];
        if (axis == tile.row_axis) tile.rows = (int)brz_lesser(task->extents[axis], left);
        if (axis == tile.col_axis) tile.cols = (int)brz_lesser(task->extents[axis], left);
    }
    return tile;
}

// Takes in up to `margin` more channels on each side. Gives where the result starts, in floats from
// the tile's own start, and whether the tensor had them all.
static brz_tile widened(const lrn_task *task, brz_tile tile, int margin, int64_t *start,
                        bool *is_whole) {
    int *channels = task->channels_last ? &tile.cols : &tile.rows;
    const int64_t first = tile.at[BRZ_CHANNEL], total = task->problem.chain.space.dims[BRZ_CHANNEL];
    const int before = (int)brz_lesser(margin, first);
    const int after = (int)brz_lesser(margin, total - first - *channels);
    tile.at[BRZ_CHANNEL] -= before;
    *channels += before + after;
    *start = -before * channel_step(task);
    *is_whole = before + after == 2 * margin;
    return tile;
}

// Each array's tile starts `lead` floats in, on a cache line.
static int64_t lead_of(const lrn_task *task) {
    return brz_round_up(task->margin * channel_step(task), BRZ_MAX_LANES);
}

static size_t bytes_with_margins(const lrn_task *task, const brz_tile *tile) {
    return (size_t)(2 * lead_of(task) + tile->rows * task->pitch) * sizeof(float);
}

// The next tile of a view along the width. A block of channels counts as if they
// were evenly spread.
static brz_lookahead lookahead(const lrn_task *task, const brz_tile *tile, const brz_view *view) {
    const int64_t bytes = brz_dtype_bytes(view->dtype), pixel = view->strides[BRZ_WIDTH] * bytes;
    const int64_t block = view->block_count ? view->blocks[0].size : 1;
    const uintptr_t channel = (uintptr_t)(view->strides[BRZ_CHANNEL] / block * bytes);
    const uintptr_t at =
        (uintptr_t)brz_tile_address(tile, view) + (uintptr_t)(task->extents[BRZ_WIDTH] * pixel);
    return task->channels_last ? (brz_lookahead){at, (uintptr_t)pixel, channel}
                               : (brz_lookahead){at, channel, (uintptr_t)pixel};
}

static void run_tile(const void *context, int worker, int64_t unit) {
    (void)worker;
    const lrn_run *run = context;
    const lrn_task *task = run->task;
    const brz_lrn_problem *p = &task->problem;
    const brz_tile tile = locate(run, unit);
    alignas(BRZ_LINE) float x[ROOM], dy[ROOM], responses[ROOM], shares[ROOM], out[BRZ_TILE_FLOATS];
    const int64_t lead = lead_of(task);

    int64_t start;
    bool is_whole;
    brz_tile wide = widened(task, tile, task->margin, &start, &is_whole);
    if (!is_whole) memset(x, 0, bytes_with_margins(task, &tile));
    brz_tile_read(&wide, &p->src, (brz_rows){x + lead + start, task->pitch});
    brz_lrn_job job = {.pitch = task->pitch,
                       .step = channel_step(task),
                       .radius = (int)p->radius,
                       .response = p->response};
    if (p->backward) {
        wide = widened(task, tile, job.radius, &start, &is_whole);
        if (!is_whole) memset(shares, 0, bytes_with_margins(task, &tile));
        start += lead;
        brz_tile_read(&wide, &p->diff_dst, (brz_rows){dy + start, task->pitch});
        job.x = x + start, job.dy = dy + start;
        job.responses = responses + start, job.shares = shares + start;
        job.rows = wide.rows, job.cols = wide.cols;
        job.ahead[0] = job.ahead[1] = lookahead(task, &tile, &p->diff_dst);
        task->windows->respond(&job);
    }
    const brz_rows dst =
        p->chain.step_count ? (brz_rows){0} : brz_tile_in_place(&tile, p->chain.views);
    job.x = x + lead, job.dy = dy + lead, job.responses = responses + lead,
    job.shares = shares + lead;
    job.rows = tile.rows, job.cols = tile.cols;
    job.out = dst.at ? dst : (brz_rows){out, tile.cols};
    job.ahead[0] = lookahead(task, &tile, &p->src);
    job.ahead[1] = lookahead(task, &tile, p->chain.views);
    (p->backward ? task->windows->propagate : task->windows->normalise)(&job);
    if (!dst.at) brz_tile_finish(&tile, &p->chain, job.out, job.out);
}

static brz_status run_lrn(const void *state, brz_stream *stream, const brz_ref *args) {
    const lrn_task *task = state;
    brz_share_units(stream->device, task->workers, task->units, run_tile, &(lrn_run){task, args});
    return BRZ_OK;
}

static void cut_into_tiles(lrn_task *task) {
    const brz_space *space = &task->problem.chain.space;
    const int64_t channels = brz_lesser(
        space->dims[BRZ_CHANNEL], task->channels_last ? MAX_CHANNELS_LAST : MAX_CHANNELS_FIRST);
    int64_t columns = BRZ_TILE_FLOATS / MAX_CHANNELS_FIRST;
    task->pitch = columns;
    if (task->channels_last) {
        task->pitch = brz_round_up(channels + INT64_C(2) * task->margin, BRZ_MAX_LANES);
        columns = brz_lesser(BRZ_TILE_FLOATS / channels, (ROOM - 2 * lead_of(task)) / task->pitch);
    }
    task->units = 1;
    for (int axis = 0; axis < BRZ_WINDOW_RANK; axis++) {
        task->extents[axis] = axis == BRZ_CHANNEL ? channels : axis == BRZ_WIDTH ? columns : 1;
        task->counts[axis] = brz_ceil_div(space->dims[axis], task->extents[axis]);
        task->units *= task->counts[axis];
    }
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning;
    const brz_lrn_problem *lrn = problem;
    if (lrn->across_channels && lrn->radius <= MAX_RADIUS)
        brz_offer(choices, &(brz_config){.label = "channels"});
    else
        brz_decline(choices, "it takes up to %d neighbouring channels", 2 * MAX_RADIUS + 1);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_lrn_problem *lrn = problem;
    const brz_hw *hw = &plan->device->hw;
    lrn_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->windows = BRZ_FOR_ISA(brz_windows, hw->isa);
    task->problem = *lrn;
    task->margin = (int)lrn->radius * (lrn->backward ? 2 : 1);
    task->channels_last = brz_is_channels_last(&lrn->chain.space, lrn->chain.views);
    task->workers = brz_workers_for(hw, (double)brz_space_count(&lrn->chain.space));
    cut_into_tiles(task);
    return brz_plan_add(plan, (brz_task){.run = run_lrn, .state = task});
}

const brz_impl brz_cpu_lrn = {"cpu:lrn", choose, emit};
