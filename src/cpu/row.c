// The row family on the CPU. A worker summarises a block's pieces, merges them, and finishes them
// from its cache. Where blocks are too few or too long for that, each of the three steps is shared
// out by itself. The arithmetic is the same either way, so the number of threads changes no bit.
#include <stdlib.h>
#include <string.h>

#include "cpu/row_pieces.h"
#include "cpu/workers.h"

enum {
    KEPT_FLOATS = 1 << 18, // the most that a worker keeps of each tensor
    SIDE_BY_SIDE = 64,     // the fewest rows in a block that goes across, if there are as many
    MAX_PARTS = 64,
    ROWS_PER_PART = 16, // at least, or the partial rows would outweigh the data
};

typedef struct row_run {
    const brz_row_task *task;
    const brz_ref *args;
} row_run;

static int64_t summary_floats(const brz_row_task *task) { return 2 * task->block_rows; }

// A worker's summaries, or if the task is split a block's: those of its pieces, then its own.
static int64_t floats_of_summaries(const brz_row_task *task) {
    return brz_round_up((task->pieces + 1) * summary_floats(task), BRZ_LINE / 4);
}

static int64_t kept_floats(const brz_row_task *task) {
    return (task->split ? 1 : task->pieces) * 2 * task->tile_floats;
}

static int64_t partial_pitch(const brz_row_task *task) {
    return brz_round_up(task->length, BRZ_LINE / 4);
}

static float *partial_row(const row_run *run, int64_t part, brz_row_tensor tensor) {
    return (float *)brz_place_address(run->task->partial_rows, run->args) +
           (2 * part + tensor - BRZ_ROW_DIFF_SCALE) * partial_pitch(run->task);
}

static brz_row_piece piece_at(const row_run *run, int worker, int64_t block, int64_t piece) {
    const brz_row_task *task = run->task;
    float *kept = (float *)brz_place_address(task->kept, run->args) + worker * kept_floats(task);
    float *summaries = (float *)brz_place_address(task->summaries, run->args) +
                       (task->split ? block : worker) * floats_of_summaries(task);
    float *own = summaries + piece * summary_floats(task);
    float *whole = task->pieces > 1 ? summaries + task->pieces * summary_floats(task) : own;
    return (brz_row_piece){.task = task,
                           .args = run->args,
                           .block = block,
                           .piece = piece,
                           .kept = kept + (task->split ? 0 : piece * 2 * task->tile_floats),
                           .own = {own, own + task->block_rows},
                           .whole = {whole, whole + task->block_rows}};
}

static void summarise_piece(const void *context, int worker, int64_t unit) {
    const row_run *run = context;
    const brz_row_piece piece =
        piece_at(run, worker, unit / run->task->pieces, unit % run->task->pieces);
    brz_row_summarise(&piece);
}

static void merge_block(const void *context, int worker, int64_t block) {
    const row_run *run = context;
    const brz_row_task *task = run->task;
    const brz_space *space = &task->row.chain.space;
    const int64_t side = space->dims[space->rank - 2];
    const brz_row_piece first = piece_at(run, worker, block, 0);
    brz_row_job job = brz_row_job_of(task);
    job.rows = (int)brz_lesser(job.rows, side - block % brz_ceil_div(side, job.rows) * job.rows);
    job.own = first.own;
    job.whole = first.whole;
    task->table->merge(&job, task->length, summary_floats(task));
}

static int64_t first_block(const brz_row_task *task, int64_t part) {
    return task->parts == task->blocks ? part : part * task->blocks / task->parts;
}

static void finish_piece(const row_run *run, int worker, int64_t part, int64_t block,
                         int64_t number) {
    const brz_row_task *task = run->task;
    brz_row_piece piece = piece_at(run, worker, block, number);
    if (brz_row_sums_columns(&task->row)) {
        const int64_t at = number * task->piece_length;
        piece.diff_scale = partial_row(run, part, BRZ_ROW_DIFF_SCALE) + at;
        piece.diff_shift = partial_row(run, part, BRZ_ROW_DIFF_SHIFT) + at;
        const size_t bytes = 4 * (size_t)brz_lesser(task->piece_length, task->length - at);
        if (block == first_block(task, part)) {
            memset(piece.diff_scale, 0, bytes);
            memset(piece.diff_shift, 0, bytes);
        }
    }
    brz_row_finish(&piece);
}

static void finish_piece_of_part(const void *context, int worker, int64_t unit) {
    const row_run *run = context;
    const int64_t part = unit / run->task->pieces, end = first_block(run->task, part + 1);
    for (int64_t block = first_block(run->task, part); block < end; block++)
        finish_piece(run, worker, part, block, unit % run->task->pieces);
}

static void run_part(const void *context, int worker, int64_t part) {
    const row_run *run = context;
    const brz_row_task *task = run->task;
    for (int64_t block = first_block(task, part); block < first_block(task, part + 1); block++) {
        for (int64_t p = 0; p < task->pieces && task->pieces > 1; p++) {
            const brz_row_piece piece = piece_at(run, worker, block, p);
            brz_row_summarise(&piece);
        }
        if (task->pieces > 1) merge_block(run, worker, block);
        for (int64_t p = 0; p < task->pieces; p++) finish_piece(run, worker, part, block, p);
    }
}

static void add_partial_rows(const void *context, int worker, int64_t piece) {
    (void)worker;
    const row_run *run = context;
    const brz_row_task *task = run->task;
    const int last = task->row.chain.space.rank - 1;
    const int64_t at = piece * task->piece_length;
    brz_tile tile = {.kernels = task->kernels,
                     .args = run->args,
                     .rank = last + 1,
                     .row_axis = last - 1,
                     .col_axis = last,
                     .rows = 1,
                     .cols = (int)brz_lesser(task->piece_length, task->length - at)};
    tile.at[last] = at;
    for (int t = BRZ_ROW_DIFF_SCALE; t <= BRZ_ROW_DIFF_SHIFT; t++) {
        if (!brz_row_has(&task->row, t)) continue;
        const brz_rows sums = {partial_row(run, 0, t) + at, tile.cols};
        brz_step_job add = {.out = sums, .x = sums, .y = sums, .rows = 1, .cols = tile.cols};
        for (int64_t part = 1; part < task->parts; part++) {
            add.y.at = partial_row(run, part, t) + at;
            task->kernels->step(BRZ_ADD, &add);
        }
        brz_tile_write(&tile, &task->row.views[t], sums);
    }
}

static brz_status run_rows(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_row_task *task = state;
    const brz_device *device = stream->device;
    const row_run run = {task, args};
    if (task->split && !task->row.given_statistics) {
        brz_share_units(device, task->workers, task->blocks * task->pieces, summarise_piece, &run);
        brz_share_units(device, task->workers, task->blocks, merge_block, &run);
    }
    if (task->split)
        brz_share_units(device, task->workers, task->parts * task->pieces, finish_piece_of_part,
                        &run);
    else
        brz_share_units(device, task->workers, task->parts, run_part, &run);
    if (brz_row_sums_columns(&task->row))
        brz_share_units(device, task->workers, task->pieces, add_partial_rows, &run);
    return BRZ_OK;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "pieces"});
}

static bool is_plain_f32(const brz_view *view, int axis) {
    return view->dtype == BRZ_F32 && !view->block_count && view->strides[axis] == 1;
}

// Whether the kernels can work on the tensors' own memory.
static bool is_direct(const brz_row *row) {
    const int last = row->chain.space.rank - 1;
    return !row->chain.step_count && !brz_row_has(row, BRZ_ROW_RESIDUAL) &&
           is_plain_f32(&row->chain.views[0], last) && is_plain_f32(&row->views[BRZ_ROW_X], last) &&
           (!brz_row_is_backward(row) || is_plain_f32(&row->views[BRZ_ROW_DY], last));
}

// Vectors go whichever way fills them; rows shorter than one are transposed on their way in.
static void cut_into_pieces(brz_row_task *task) {
    const brz_space *space = &task->row.chain.space;
    const int64_t length = task->length = space->dims[space->rank - 1];
    const int64_t side = space->dims[space->rank - 2], rows = brz_space_count(space) / length;
    task->across = !brz_row_sums_columns(&task->row) &&
                   ((brz_row_is_strided(&task->row) && side >= BRZ_MAX_LANES / 2) ||
                    (length <= BRZ_MAX_LANES && side > length));
    const bool is_large = !task->across && is_direct(&task->row);
    task->tile_floats = is_large ? BRZ_DIRECT_TILE_FLOATS : BRZ_TILE_FLOATS;
    int64_t block_rows = brz_lesser(brz_greater(task->tile_floats / length, 1), BRZ_TILE_FLOATS);
    if (task->across)
        block_rows = brz_greater(block_rows - block_rows % BRZ_MAX_LANES, SIDE_BY_SIDE);
    task->block_rows = (int)brz_lesser(block_rows, side);
    task->piece_length = (int)brz_lesser(task->tile_floats / task->block_rows, length);
    task->pieces = brz_ceil_div(length, task->piece_length);
    task->blocks = task->parts = rows / side * brz_ceil_div(side, task->block_rows);
    if (brz_row_sums_columns(&task->row))
        task->parts =
            brz_lesser(brz_lesser(task->blocks, MAX_PARTS), brz_ceil_div(rows, ROWS_PER_PART));
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_hw *hw = &plan->device->hw;
    brz_row_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    brz_row_copy(&task->row, problem);
    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->table = BRZ_FOR_ISA(brz_row_kernels, hw->isa);
    cut_into_pieces(task);

    const brz_chain *chain = &task->row.chain;
    task->workers =
        brz_workers_for(hw, (double)brz_space_count(&chain->space) * (2 + chain->step_count) / 4);
    task->split = task->row.given_statistics || task->pieces * task->tile_floats > KEPT_FLOATS ||
                  (task->pieces > 1 && 2 * task->parts <= task->workers);
    task->kept = brz_plan_scratch(plan, 4 * kept_floats(task) * task->workers);
    task->summaries = brz_plan_scratch(plan, 4 * floats_of_summaries(task) *
                                                 (task->split ? task->blocks : task->workers));
    if (brz_row_sums_columns(&task->row))
        task->partial_rows = brz_plan_scratch(plan, 4 * partial_pitch(task) * 2 * task->parts);
    return brz_plan_add(plan, (brz_task){.run = run_rows, .state = task});
}

const brz_impl brz_cpu_row = {"cpu:row", choose, emit};
