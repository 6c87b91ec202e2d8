// Runs an implicit product. A worker takes one block of the result at a time, and for each box of
// k:
//
//   stages the part of the images that the block reads, if it must
//   for each panel of b: packs it, if it must
//     for each zone of rows: lists the rows and the segments of k, and runs the micro-kernel
//     after the last box: applies the chain, unless the micro-kernel could
//
// Padding is never multiplied: a zone leaves those parts of k out. If k is split, each part keeps
// its sums, and a second pass adds them in order.
#include <math.h>
#include <stdlib.h>

#include "cpu/implicit.h"
#include "cpu/workers.h"

typedef struct implicit_run {
    const brz_implicit_task *task;
    const brz_ref *args;
} implicit_run;

static int64_t batch_of(const brz_implicit_blocking *b, const brz_space *space) {
    return b->batch_axis == BRZ_NO_AXIS ? 1 : space->dims[b->batch_axis];
}

int64_t brz_implicit_blocks(const brz_implicit_blocking *b, const brz_space *space) {
    return batch_of(b, space) * brz_side_boxes(&b->geometry.rows) *
           brz_ceil_div(space->dims[b->col_axis], b->cols);
}

int64_t brz_implicit_units(const brz_implicit_blocking *b, const brz_space *space) {
    return brz_ceil_div(brz_implicit_blocks(b, space) * b->splits, b->together);
}

static int64_t stage_floats(const brz_implicit_blocking *b) {
    const brz_geometry *g = &b->geometry;
    int64_t floats = !b->stages ? 0 : b->lanes == BRZ_GROUPS ? b->cols : 1;
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++)
        floats *= brz_lesser(g->input[j], (g->rows.extent[j] - 1) * llabs(g->rows.step[j]) +
                                              (g->k.extent[j] - 1) * llabs(g->k.step[j]) + 1);
    return brz_round_up(floats, BRZ_MAX_LANES);
}

static int64_t worker_floats(const brz_implicit_blocking *b) {
    return stage_floats(b) + brz_digits_product(b->geometry.k.extent) * b->panel;
}

static int64_t sums_floats(const brz_implicit_blocking *b) {
    return brz_digits_product(b->geometry.rows.extent) * b->cols;
}

int64_t brz_implicit_scratch_bytes(const brz_implicit_task *task) {
    const brz_implicit_blocking *b = &task->blocking;
    const int64_t sums =
        b->splits > 1 ? b->splits * brz_implicit_blocks(b, &task->chain.space) : b->workers;
    return (b->workers * worker_floats(b) + sums * sums_floats(b)) * (int64_t)sizeof(float);
}

// The tensor that a step adds as it lies, or a NULL address.
static brz_rows addend_of(const brz_chain *chain, const brz_step *step, const brz_tile *panel) {
    if (step == chain->steps + chain->step_count || step->scales || step->zero_points)
        return (brz_rows){0};
    const bool adds = step->algorithm == BRZ_ADD ||
                      (step->algorithm == BRZ_SUM && step->alpha == 1 && step->beta == 0);
    return adds ? brz_tile_in_place(panel, &chain->views[step->operand]) : (brz_rows){0};
}

// Lets the micro-kernel apply the chain and store to the destination, if the chain is no more than
// a bias, an addend and a clamp. Otherwise it still prefetches the destination.
static bool hand_over_chain(brz_implicit_block *work, brz_tile panel) {
    const brz_chain *chain = &work->task->chain;
    const brz_side *side = &work->blocking->geometry.rows;
    panel.rows = brz_box_run(side, &work->rows);
    panel.at[panel.row_axis] = brz_box_element(side, &work->rows, 0);
    brz_gathered job = work->job;
    job.out = job.home = brz_tile_in_place(&panel, &chain->views[0]);
    if (!job.out.at || panel.rows < brz_digits_product(work->rows.count)) return false;
    work->job.home = job.home;

    const brz_step *step = chain->steps, *end = step + chain->step_count;
    const brz_rows bias = addend_of(chain, step, &panel);
    if (bias.at && !bias.pitch) job.bias = bias.at, step++;
    job.addend = addend_of(chain, step, &panel);
    if (job.addend.at) step++;
    if (step < end) {
        const bool is_relu = step->algorithm == BRZ_RELU && step->alpha == 0;
        job.clamps = is_relu || step->algorithm == BRZ_CLIP || step->algorithm == BRZ_CLIP_V2;
        job.low = step->alpha;
        job.high = is_relu ? INFINITY : step->beta;
        step += job.clamps;
    }
    if (step == end) work->job = job;
    return step == end;
}

static void apply_chain(const brz_implicit_block *work, brz_tile tile, brz_rows sums) {
    const brz_side *side = &work->blocking->geometry.rows;
    const int run = brz_box_run(side, &work->rows), most = BRZ_TILE_FLOATS / (int)sums.pitch;
    for (int row = 0, count = (int)brz_digits_product(work->rows.count); row < count;
         row += tile.rows) {
        const brz_rows part = {sums.at + row * sums.pitch, sums.pitch};
        tile.rows = (int)brz_lesser(most, run - row % run);
        tile.at[tile.row_axis] = brz_box_element(side, &work->rows, row);
        brz_tile_finish(&tile, &work->task->chain, part, part);
    }
}

static brz_tile panel_at(const brz_implicit_block *work, int col) {
    brz_tile panel = work->result;
    panel.at[panel.col_axis] += col;
    panel.cols = (int)brz_lesser(work->blocking->panel, panel.cols - col);
    return panel;
}

static brz_rows sums_at(const brz_implicit_block *work, int col) {
    return (brz_rows){work->sums + col * brz_digits_product(work->rows.count),
                      work->blocking->panel};
}

// Blocks run along the columns first, then the batch, whose groups share their pixels, then the
// rows.
static brz_implicit_block locate(const implicit_run *run, int worker, int64_t index, int64_t sums) {
    const brz_implicit_task *task = run->task;
    const brz_implicit_blocking *b = &task->blocking;
    const int64_t cols = task->chain.space.dims[b->col_axis];
    const int64_t across = brz_ceil_div(cols, b->cols), batch = batch_of(b, &task->chain.space);
    brz_implicit_block work = {task, b,
                               .rows = brz_side_box(&b->geometry.rows, index / across / batch)};
    work.row_ruler = brz_dense_ruler(work.rows.count, work.rows.first, 1);
    work.result = (brz_tile){task->kernels, run->args, .rank = task->chain.space.rank,
                             .row_axis = b->row_axis, .col_axis = b->col_axis};
    work.result.at[b->col_axis] = index % across * b->cols;
    work.result.cols = (int)brz_lesser(b->cols, cols - work.result.at[b->col_axis]);
    if (b->batch_axis != BRZ_NO_AXIS) work.result.at[b->batch_axis] = index / across % batch;

    float *scratch = brz_place_address(task->scratch, run->args);
    work.stage = scratch + worker * worker_floats(b);
    work.packed = work.stage + stage_floats(b);
    work.sums = scratch + b->workers * worker_floats(b) + sums * sums_floats(b);
    return work;
}

// Each split of k has a part for every one of the `blocks`.
static void multiply_part(const implicit_run *run, int worker, int64_t part, int64_t blocks) {
    const brz_implicit_blocking *b = &run->task->blocking;
    const int64_t slices = brz_side_boxes(&b->geometry.k), split = part / blocks;
    const int64_t first = slices * split / b->splits, end = slices * (split + 1) / b->splits;
    brz_implicit_block work = locate(run, worker, part % blocks, b->splits > 1 ? part : worker);

    for (int64_t slice = first; slice < end; slice++) {
        work.k = brz_side_box(&b->geometry.k, slice);
        const brz_total total =
            run->task->total && slice < end - 1 ? BRZ_TOTAL_S32 : run->task->total;
        brz_implicit_prepare_images(&work);
        for (int col = 0; col < work.result.cols; col += b->panel) {
            const brz_tile panel = panel_at(&work, col);
            const brz_rows sums = sums_at(&work, col);
            work.job = (brz_gathered){.images = work.job.images,
                                      .lanes = b->lanes,
                                      .total = total,
                                      .cols = panel.cols,
                                      .out = sums,
                                      .home = sums};
            work.prefetches = b->prefetches && col == 0;
            if (slice > first) work.job.earlier = sums;
            brz_implicit_prepare_b(&work, panel);
            const bool is_due =
                b->splits == 1 && slice == end - 1 && !hand_over_chain(&work, panel);
            brz_implicit_multiply(&work);
            if (is_due) apply_chain(&work, panel, sums);
        }
    }
}

static void multiply_unit(const void *context, int worker, int64_t unit) {
    const implicit_run *run = context;
    const brz_implicit_blocking *b = &run->task->blocking;
    const int64_t blocks = brz_implicit_blocks(b, &run->task->chain.space);
    const int64_t end = brz_lesser((unit + 1) * b->together, blocks * b->splits);
    for (int64_t part = unit * b->together; part < end; part++)
        multiply_part(run, worker, part, blocks);
}

static void join_splits(const void *context, int worker, int64_t index) {
    const implicit_run *run = context;
    const brz_implicit_blocking *b = &run->task->blocking;
    const int64_t apart = brz_implicit_blocks(b, &run->task->chain.space) * sums_floats(b);
    const brz_implicit_block work = locate(run, worker, index, index);
    for (int col = 0; col < work.result.cols; col += b->panel) {
        const brz_tile panel = panel_at(&work, col);
        const brz_rows sums = sums_at(&work, col);
        brz_step_job add = {.out = sums,
                            .x = sums,
                            .y = sums,
                            .rows = (int)brz_digits_product(work.rows.count),
                            .cols = panel.cols};
        for (int64_t split = 1; split < b->splits; split++) {
            add.y.at += apart;
            panel.kernels->step(BRZ_ADD, &add);
        }
        apply_chain(&work, panel, sums);
    }
}

brz_status brz_implicit_run(const void *state, brz_stream *stream, const brz_ref *args) {
    const implicit_run run = {state, args};
    const brz_implicit_blocking *b = &run.task->blocking;
    const brz_space *space = &run.task->chain.space;
    brz_share_units(stream->device, b->workers, brz_implicit_units(b, space), multiply_unit, &run);
    if (b->splits > 1)
        brz_share_units(stream->device, b->workers, brz_implicit_blocks(b, space), join_splits,
                        &run);
    return BRZ_OK;
}
