// Runs a contraction. A worker takes one block of the result at a time, and for each slice of k:
//
//   packs the block's rows of a, if it must                           they stay in L2
//   for each panel of b: packs it, if it must                         it stays in L2
//     for each strip of a: runs the micro-kernel, prefetching the next panel
//     after every few strips of the last slice: applies the chain     while the sums are in L1
//
// Workers share nothing that they write, and never split k, so their number cannot change a result.
#include "cpu/blocks.h"

#include <stdalign.h>
#include <string.h>

#include "cpu/tile.h"
#include "cpu/workers.h"

enum { TILE_ROWS = BRZ_TILE_FLOATS / BRZ_PANEL / BRZ_STRIP * BRZ_STRIP };

typedef struct blocks_run {
    const brz_blocks_task *task;
    const brz_ref *args;
} blocks_run;

// One worker's block, and its share of the scratch.
typedef struct block {
    const brz_blocks_task *task;
    brz_tile result;
    float *packed_a, *packed_b, *sums;
} block;

// An odd number of cache lines, so that a strip's rows fall into different sets.
static int64_t packed_a_pitch(const brz_blocking *b) { return (brz_ceil_div(b->k, 16) | 1) * 16; }

static int64_t packed_a_floats(const brz_blocking *b) {
    return b->packs_a ? b->m * packed_a_pitch(b) : 0;
}
static int64_t packed_b_floats(const brz_blocking *b) { return (int64_t)b->k * BRZ_PANEL; }

static int64_t worker_floats(const brz_blocks_task *task) {
    const brz_blocking *b = &task->blocking;
    const int64_t sums = task->problem.k > b->k ? (int64_t)b->m * b->n : 0;
    return packed_a_floats(b) + packed_b_floats(b) + sums;
}

int64_t brz_blocks_scratch_bytes(const brz_blocks_task *task) {
    return task->blocking.workers * worker_floats(task) * (int64_t)sizeof(float);
}

static void prepare_a(const block *work, int64_t k, int depth, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_view *a = &work->task->problem.a;
    brz_tile slice = work->result;
    slice.col_axis = BRZ_AXIS_K;
    slice.at[BRZ_AXIS_K] = k;
    slice.cols = depth;
    if (!blocking->packs_a) {
        product->a = brz_tile_address(&slice, a);
        product->a_pitch = a->strides[slice.row_axis] * brz_dtype_bytes(a->dtype);
        return;
    }
    const brz_rows packed = {work->packed_a, packed_a_pitch(blocking)};
    product->a = (const char *)packed.at;
    product->a_pitch = packed.pitch * (int64_t)sizeof(float);
    brz_tile_read(&slice, a, packed);
    if (!brz_takes_pairs(blocking->form)) return;

    // Back to bf16, in place, with a zero to complete the last pair.
    if (depth % 2)
        for (int row = 0; row < slice.rows; row++) packed.at[row * packed.pitch + depth] = 0;
    const brz_patch halves = {(char *)packed.at, BRZ_BITS16,       slice.rows,
                              depth + depth % 2, product->a_pitch, 2};
    slice.kernels->write(&halves, packed);
}

// The part of b at `k` and at the block's column `col`.
static brz_tile panel_at(const block *work, int64_t k, int col) {
    brz_tile panel = work->result;
    panel.row_axis = BRZ_AXIS_K;
    panel.at[BRZ_AXIS_K] = k;
    panel.at[panel.col_axis] += col;
    panel.rows = (int)brz_lesser(work->task->blocking.k, work->task->problem.k - k);
    panel.cols = (int)brz_lesser(BRZ_PANEL, panel.cols - col);
    return panel;
}

static void pack_pairs(const brz_tile *panel, const brz_view *b, float *packed) {
    const brz_rows rows = {packed, BRZ_PANEL};
    brz_patch from = {brz_tile_address(panel, b),
                      BRZ_BF16,
                      panel->rows,
                      panel->cols,
                      2 * b->strides[BRZ_AXIS_K],
                      2 * b->strides[panel->col_axis]};
    if (!b->block_count && from.row_step == 2 && from.rows % 2 == 0) { // the pairs exist already
        panel->kernels->read(
            &(brz_patch){from.at, BRZ_F32, from.rows / 2, from.cols, 4, from.col_step}, rows);
        return;
    }
    if (b->block_count || from.col_step != 2) {
        brz_tile_read(panel, b, rows);
        from = (brz_patch){(char *)packed, BRZ_F32, from.rows, from.cols, 4 * rows.pitch, 4};
    }
    panel->kernels->pair_rows(&from, packed);
}

// Gives the form that the panel then has.
static brz_product_form prepare_b(const block *work, const brz_tile *panel, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_view *b = &work->task->problem.b;
    const bool by_columns = brz_takes_columns(blocking->form);
    const bool would_overread = !by_columns && !b->block_count && panel->cols % BRZ_MAX_LANES;
    product->cols = panel->cols;
    if (!blocking->packs_b && !would_overread) {
        product->b = brz_tile_address(panel, b);
        product->b_pitch =
            b->strides[by_columns ? panel->col_axis : BRZ_AXIS_K] * brz_dtype_bytes(b->dtype);
        product->lead = (uintptr_t)blocking->lead;
        return blocking->form;
    }
    product->b = (const char *)work->packed_b;
    product->b_pitch = BRZ_PANEL * sizeof(float);
    // What lies past the last column is multiplied too, and stray subnormals there would be slow.
    if (panel->cols % BRZ_MAX_LANES)
        memset(work->packed_b, 0, (size_t)(panel->rows * product->b_pitch));
    if (blocking->form == BRZ_BOTH_PAIRED) {
        pack_pairs(panel, b, work->packed_b);
        return BRZ_BOTH_PAIRED;
    }
    brz_tile_read(panel, b, (brz_rows){work->packed_b, BRZ_PANEL});
    return BRZ_ROWS_F32;
}

// Makes the strips prefetch the panel that follows this one, if it lies in one piece.
static void aim_ahead(const block *work, int64_t k, int col, brz_product *product) {
    const brz_contraction *problem = &work->task->problem;
    const int64_t strips = brz_ceil_div(work->result.rows, BRZ_STRIP);
    product->ahead = (uintptr_t)product->b;
    col += BRZ_PANEL;
    if (col >= work->result.cols) k += work->task->blocking.k, col = 0;
    if (strips == 1 || k >= problem->k || !problem->b.block_count) return;

    const brz_tile next = panel_at(work, k, col);
    const int64_t bytes_per_k = BRZ_PANEL * (int64_t)brz_dtype_bytes(problem->b.dtype);
    product->ahead = (uintptr_t)brz_tile_address(&next, &problem->b);
    product->ahead_step = (uintptr_t)brz_lesser(
        BRZ_LINE, brz_ceil_div(next.rows * bytes_per_k, strips * product->depth));
}

// Adds a slice of k to the tile's sums. The last slice hides the wait for what the chain touches.
static void multiply_tile(const brz_tile *tile, const brz_chain *due, brz_product_form form,
                          brz_product *product) {
    brz_tile strip = *tile;
    for (int row = 0; row < tile->rows; row += BRZ_STRIP) {
        strip.rows = product->rows = (int)brz_lesser(BRZ_STRIP, tile->rows - row);
        for (int i = 0; due && i < due->view_count; i++) brz_tile_prefetch(&strip, &due->views[i]);
        tile->kernels->multiply[form](product);
        strip.at[strip.row_axis] += BRZ_STRIP;
        product->a += product->rows * product->a_pitch;
        if (product->earlier) product->earlier += (int64_t)product->rows * BRZ_PANEL;
        product->c.at += product->rows * product->c.pitch;
        product->ahead += product->ahead_step * (uintptr_t)product->depth;
    }
}

static void multiply_panel(const block *work, int64_t k, int col, brz_product product) {
    const brz_contraction *problem = &work->task->problem;
    const brz_tile panel = panel_at(work, k, col);
    const brz_product_form form = prepare_b(work, &panel, &product);
    const brz_chain *due = k + panel.rows == problem->k ? &problem->chain : NULL;
    product.depth = brz_takes_pairs(form) ? (panel.rows + 1) / 2 : panel.rows;

    aim_ahead(work, k, col, &product);

    alignas(BRZ_LINE) float tile_sums[BRZ_TILE_FLOATS];
    // With no steps, the micro-kernel may store to the destination itself.
    const bool is_bare = due && !due->step_count && panel.cols % BRZ_MAX_LANES == 0;
    const int64_t rows = work->result.rows;
    brz_tile tile = work->result;
    tile.at[tile.col_axis] += col;
    tile.cols = panel.cols;
    for (int64_t top = 0; top < rows; top += TILE_ROWS, tile.at[tile.row_axis] += TILE_ROWS) {
        const brz_rows sums = {due && !k ? tile_sums : work->sums + col * rows + top * BRZ_PANEL,
                               BRZ_PANEL};
        tile.rows = (int)brz_lesser(TILE_ROWS, rows - top);
        const brz_rows dst = is_bare ? brz_tile_in_place(&tile, &due->views[0]) : (brz_rows){0};
        product.earlier = k ? sums.at : NULL;
        product.c = dst.at ? dst : sums;
        multiply_tile(&tile, due, form, &product);
        if (due && !dst.at) brz_tile_finish(&tile, due, sums, sums);
    }
}

// Units run along n first, then m, then the batch.
static brz_tile locate(const blocks_run *run, int64_t unit) {
    const brz_blocks_task *task = run->task;
    const brz_space *space = &task->problem.chain.space;
    brz_tile result = {.kernels = task->kernels,
                       .args = run->args,
                       .rank = space->rank,
                       .row_axis = space->rank - 2,
                       .col_axis = space->rank - 1};
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        const int extent = axis == result.col_axis   ? task->blocking.n
                           : axis == result.row_axis ? task->blocking.m
                                                     : 1;
        const int64_t count = brz_ceil_div(space->dims[axis], extent);
        result.at[axis] = unit % count * extent;
        unit /= count;
    }
    result.rows = (int)brz_lesser(task->blocking.m,
                                  space->dims[result.row_axis] - result.at[result.row_axis]);
    result.cols = (int)brz_lesser(task->blocking.n,
                                  space->dims[result.col_axis] - result.at[result.col_axis]);
    return result;
}

static void run_block(const void *context, int worker, int64_t unit) {
    const blocks_run *run = context;
    const brz_blocks_task *task = run->task;
    block work = {.task = task, .result = locate(run, unit)};
    work.packed_a =
        (float *)brz_place_address(task->scratch, run->args) + worker * worker_floats(task);
    work.packed_b = work.packed_a + packed_a_floats(&task->blocking);
    work.sums = work.packed_b + packed_b_floats(&task->blocking);

    for (int64_t k = 0; k < task->problem.k; k += task->blocking.k) {
        brz_product product = {0};
        prepare_a(&work, k, (int)brz_lesser(task->blocking.k, task->problem.k - k), &product);
        for (int col = 0; col < work.result.cols; col += BRZ_PANEL)
            multiply_panel(&work, k, col, product);
    }
}

brz_status brz_blocks_run(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_blocks_task *task = state;
    const brz_contraction *p = &task->problem;
    const int64_t units = brz_size_batch(p) * brz_ceil_div(brz_size_m(p), task->blocking.m) *
                          brz_ceil_div(brz_size_n(p), task->blocking.n);
    brz_share_units(stream->device, task->blocking.workers, units, run_block,
                    &(blocks_run){task, args});
    return BRZ_OK;
}
