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

#include "cpu/packing.h"
#include "cpu/workers.h"

enum { TILE_ROWS = BRZ_TILE_FLOATS / BRZ_PANEL / BRZ_STRIP * BRZ_STRIP };

typedef struct blocks_run {
    const brz_blocks_task *task;
    const brz_ref *args;
} blocks_run;

// Where each part of a worker's scratch ends, in floats.
typedef struct shares {
    int64_t packed_a, packed_b, words, factors, quads, row_terms, column_terms, sums;
} shares;

static shares share_scratch(const brz_blocks_task *task) {
    const brz_blocking *b = &task->blocking;
    const bool has_integers = brz_takes_integers(b->form);
    const int64_t panel = brz_round_up(b->k, BRZ_MAX_LANES) * BRZ_PANEL;
    shares s;
    s.packed_a = b->packs_a ? b->m * brz_packed_a_pitch(b) : 0;
    s.packed_b = s.packed_a + (b->form == BRZ_CODES ? 0 : has_integers ? panel / 2 : panel);
    s.words = s.packed_b + (b->words == BRZ_WORDS_IN_COLUMNS ? panel / 4 : 0);
    s.factors = s.words + (b->group ? 2 * brz_ceil_div(b->k, b->group) * BRZ_PANEL : 0);
    s.quads = s.factors + (has_integers ? panel / 4 : 0);
    s.row_terms = s.quads + (has_integers ? 2 * brz_round_up(b->m, BRZ_MAX_LANES) : 0);
    s.column_terms = s.row_terms + (has_integers ? 2 * BRZ_PANEL : 0);
    s.sums = s.column_terms + (task->problem.k > b->k ? (int64_t)b->m * b->n : 0);
    return s;
}

int64_t brz_blocks_scratch_bytes(const brz_blocks_task *task) {
    return task->blocking.workers * share_scratch(task).sums * (int64_t)sizeof(float);
}

// The part of b at `k` and at the block's column `col`.
static brz_tile panel_at(const brz_work *work, int64_t k, int col) {
    brz_tile panel = work->result;
    panel.row_axis = BRZ_AXIS_K;
    panel.at[BRZ_AXIS_K] = k;
    panel.at[panel.col_axis] += col;
    panel.rows = (int)brz_lesser(work->task->blocking.k, work->end_k - k);
    panel.cols = (int)brz_lesser(BRZ_PANEL, panel.cols - col);
    return panel;
}

// Whether a, not b, is what comes from memory, in rows close enough for one stream of prefetches.
static bool streams_a(const brz_work *work, const brz_product *product) {
    const brz_contraction *problem = &work->task->problem;
    return !work->task->blocking.packs_a && brz_size_m(problem) > brz_size_n(problem) &&
           product->a_pitch > 0 && BRZ_STRIP * product->a_pitch <= BRZ_LINE * product->depth;
}

// Makes the strips prefetch the rows of a two strips on, or else the panel that follows this one,
// if it lies in one piece.
static void aim_ahead(const brz_work *work, int64_t k, int col, brz_product *product) {
    const brz_contraction *problem = &work->task->problem;
    const int64_t strips = brz_ceil_div(work->result.rows, BRZ_STRIP);
    product->ahead = (uintptr_t)product->b;
    if (!col && streams_a(work, product)) {
        product->ahead = (uintptr_t)product->a + (uintptr_t)(2 * BRZ_STRIP * product->a_pitch);
        product->ahead_step = (uintptr_t)brz_ceil_div(BRZ_STRIP * product->a_pitch, product->depth);
        return;
    }
    col += BRZ_PANEL;
    if (col >= work->result.cols) k += work->task->blocking.k, col = 0;
    if (strips == 1 || k >= work->end_k || !problem->b.block_count) return;

    const brz_tile next = panel_at(work, k, col);
    const int64_t bytes_per_k = BRZ_PANEL / 8 * (int64_t)brz_dtype_bits(problem->b.dtype);
    product->ahead = (uintptr_t)brz_panel_address(&next, &problem->b);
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

static void multiply_panel(brz_work *work, int64_t k, int col, brz_product product) {
    const brz_contraction *problem = &work->task->problem;
    const brz_tile panel = panel_at(work, k, col);
    const bool has_integers = brz_takes_integers(work->task->blocking.form);
    const bool is_first = k == work->first_k;
    const brz_chain *due = k + panel.rows == work->end_k ? &problem->chain : NULL;
    product.cols = panel.cols;
    const brz_product_form form =
        (has_integers ? brz_prepare_integer_b : brz_prepare_float_b)(work, &panel, &product);
    aim_ahead(work, k, col, &product);

    alignas(BRZ_LINE) float tile_sums[BRZ_TILE_FLOATS];
    // With no steps, the micro-kernel may store to the destination itself.
    const bool is_bare = due && !due->step_count && panel.cols % BRZ_MAX_LANES == 0;
    const int64_t rows = work->result.rows;
    brz_tile tile = work->result;
    tile.at[tile.col_axis] += col;
    tile.cols = panel.cols;
    for (int64_t top = 0; top < rows; top += TILE_ROWS, tile.at[tile.row_axis] += TILE_ROWS) {
        const brz_rows sums = {
            due && is_first ? tile_sums : work->sums + col * rows + top * BRZ_PANEL, BRZ_PANEL};
        tile.rows = (int)brz_lesser(TILE_ROWS, rows - top);
        const brz_rows dst = is_bare ? brz_tile_in_place(&tile, &due->views[0]) : (brz_rows){0};
        product.earlier = is_first ? NULL : sums.at;
        product.c = dst.at ? dst : sums;
        multiply_tile(&tile, due, form, &product);
        if (has_integers) brz_settle_integers(work, &tile, (int)top, dst.at ? dst : sums, due);
        if (due && !dst.at) brz_tile_finish(&tile, due, sums, sums);
    }
}

// The end of group g, which starts at `start`.
static int64_t end_of_group(const blocks_run *run, int64_t g, int64_t start, int64_t size) {
    const brz_view *ends = &run->task->problem.ends;
    const int32_t *given = brz_place_address(ends->place, run->args);
    return brz_greater(start, brz_lesser(given[g * ends->strides[0]], size));
}

// Counts blocks down the groups. One that lies beyond them all has no rows.
static void find_rows(const blocks_run *run, int64_t block, brz_tile *result) {
    const brz_contraction *problem = &run->task->problem;
    const int height = run->task->blocking.m;
    for (int64_t g = 0, start = 0, end; g < brz_size_batch(problem); g++, start = end) {
        end = end_of_group(run, g, start, brz_size_m(problem));
        if (start + block * height < end) {
            result->at[0] = g;
            result->at[1] = start + block * height;
            result->rows = (int)brz_lesser(height, end - result->at[1]);
            return;
        }
        block -= brz_ceil_div(end - start, height);
    }
}

// Units run along n first, then m, then the batch.
static brz_tile locate(const blocks_run *run, int64_t unit) {
    const brz_blocks_task *task = run->task;
    const brz_space *space = &task->problem.chain.space;
    const int m = space->rank - 2, n = m + 1;
    brz_tile result = {.kernels = task->kernels,
                       .args = run->args,
                       .rank = space->rank,
                       .row_axis = m,
                       .col_axis = n};
    const int64_t across = brz_ceil_div(space->dims[n], task->blocking.n);
    result.at[n] = unit % across * task->blocking.n;
    result.cols = (int)brz_lesser(task->blocking.n, space->dims[n] - result.at[n]);
    unit /= across;
    if (brz_cuts_m(&task->problem)) {
        find_rows(run, unit, &result);
        return result;
    }
    for (int axis = m; axis >= 0; axis--) {
        const int extent = axis == m ? task->blocking.m : 1;
        const int64_t count = brz_ceil_div(space->dims[axis], extent);
        result.at[axis] = unit % count * extent;
        unit /= count;
    }
    result.rows = (int)brz_lesser(task->blocking.m, space->dims[m] - result.at[m]);
    return result;
}

static brz_work start_work(const blocks_run *run, int worker, int64_t unit) {
    const brz_blocks_task *task = run->task;
    const shares ends = share_scratch(task);
    float *scratch = (float *)brz_place_address(task->scratch, run->args) + worker * ends.sums;
    brz_work work = {.task = task,
                     .result = locate(run, unit),
                     .end_k = task->problem.ends_cut_k ? 0 : task->problem.k,
                     .packed_a = scratch,
                     .packed_b = scratch + ends.packed_a,
                     .words = scratch + ends.packed_b,
                     .factors = scratch + ends.words,
                     .quads = (uint32_t *)scratch + ends.factors,
                     .row_terms = (uint32_t *)scratch + ends.quads,
                     .column_terms = (uint32_t *)scratch + ends.row_terms,
                     .sums = scratch + ends.column_terms};
    for (int64_t g = 0; task->problem.ends_cut_k && g <= work.result.at[0]; g++) {
        work.first_k = work.end_k;
        work.end_k = end_of_group(run, g, work.first_k, task->problem.k);
    }
    return work;
}

static void run_block(const void *context, int worker, int64_t unit) {
    brz_work work = start_work(context, worker, unit);
    const brz_blocking *blocking = &work.task->blocking;
    if (!work.result.rows) return;

    // An empty range of k still takes one slice, which gives zeros.
    for (int64_t k = work.first_k; k < work.end_k || k == work.first_k; k += blocking->k) {
        brz_tile slice = work.result;
        slice.col_axis = BRZ_AXIS_K;
        slice.at[BRZ_AXIS_K] = k;
        slice.cols = (int)brz_lesser(blocking->k, work.end_k - k);
        brz_product product = {0};
        if (brz_takes_integers(blocking->form))
            brz_prepare_integer_a(&work, &slice, &product);
        else
            brz_prepare_float_a(&work, &slice, &product);
        for (int col = 0; col < work.result.cols; col += BRZ_PANEL)
            multiply_panel(&work, k, col, product);
    }
}

brz_status brz_blocks_run(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_blocks_task *task = state;
    const int64_t units = brz_row_blocks(&task->problem, task->blocking.m) *
                          brz_ceil_div(brz_size_n(&task->problem), task->blocking.n);
    brz_share_units(stream->device, task->blocking.workers, units, run_block,
                    &(blocks_run){task, args});
    return BRZ_OK;
}
