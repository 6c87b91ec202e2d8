#include "cpu/tile.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

static int64_t element_bytes(const brz_view *view) {
    return view->dtype == BRZ_BITS16 ? 2 : brz_dtype_bytes(view->dtype);
}

static int64_t axis_offset(const brz_view *view, int axis, int64_t index) {
    return view->block_count || view->folds.count ? brz_view_axis_offset(view, axis, index)
                                                  : index * view->strides[axis];
}

brz_run_of_axis brz_view_run(const brz_view *view, int axis) {
    const brz_folds *folds = &view->folds;
    if (folds->count && folds->axis == axis)
        return (brz_run_of_axis){folds->inner[folds->count - 1].stride,
                                 folds->inner[folds->count - 1].size};
    int64_t step = !view->grouped;
    for (int i = view->block_count - 1; i >= 0; i--) {
        if (view->blocks[i].dim == axis) return (brz_run_of_axis){step, view->blocks[i].size};
        step *= view->blocks[i].size;
    }
    return (brz_run_of_axis){view->strides[axis], INT64_MAX};
}

// How many of `wanted` indices, from `index` on, lie in one run.
static int within_run(brz_run_of_axis run, int64_t index, int wanted) {
    return run.length == INT64_MAX ? wanted
                                   : (int)brz_lesser(wanted, run.length - index % run.length);
}

static int64_t tile_offset(const brz_tile *tile, const brz_view *view) {
    int64_t offset = 0;
    for (int axis = 0; axis < tile->rank; axis++) offset += axis_offset(view, axis, tile->at[axis]);
    if (tile->row_axis == BRZ_AXIS_K || tile->col_axis == BRZ_AXIS_K)
        offset += axis_offset(view, BRZ_AXIS_K, tile->at[BRZ_AXIS_K]);
    return offset;
}

char *brz_tile_address(const brz_tile *tile, const brz_view *view) {
    return (char *)brz_place_address(view->place, tile->args) +
           tile_offset(tile, view) * element_bytes(view);
}

void brz_tile_prefetch(const brz_tile *tile, const brz_view *view) {
    const int64_t down = view->strides[tile->row_axis], across = view->strides[tile->col_axis];
    if (view->block_count || view->folds.count || brz_dtype_is_nibble(view->dtype) ||
        (!down && tile->rows > 1) || !across || (down != 1 && across != 1))
        return;
    const int64_t size = element_bytes(view), step = (across == 1 ? down : across) * size;
    const int64_t lines = across == 1 ? tile->rows : tile->cols;
    const int64_t length = (across == 1 ? tile->cols : tile->rows) * size;
    const char *corner = brz_tile_address(tile, view);
    for (int64_t line = 0; line < lines; line++)
        for (int64_t at = 0; at < length; at += BRZ_LINE)
            __builtin_prefetch(corner + line * step + at, 0, 2);
}

// Cuts the tile at the edges of the view's blocks.
static void move_patches(const brz_tile *tile, const brz_view *view, brz_rows floats, bool writes) {
    const bool has_nibbles = brz_dtype_is_nibble(view->dtype);
    const int row_axis = tile->row_axis, col_axis = tile->col_axis;
    const int64_t top = tile->at[row_axis], left = tile->at[col_axis], size = element_bytes(view);
    const brz_run_of_axis down = brz_view_run(view, row_axis),
                          across = brz_view_run(view, col_axis);
    char *const base = brz_place_address(view->place, tile->args);
    const int64_t origin = tile_offset(tile, view) - axis_offset(view, row_axis, top) -
                           axis_offset(view, col_axis, left);

    brz_patch patch = {
        .dtype = view->dtype, .row_step = down.step * size, .col_step = across.step * size};
    for (int col = 0; col < tile->cols; col += patch.cols) {
        patch.cols = within_run(across, left + col, tile->cols - col);
        const int64_t offset = origin + axis_offset(view, col_axis, left + col);
        for (int row = 0; row < tile->rows; row += patch.rows) {
            patch.rows = within_run(down, top + row, tile->rows - row);
            const int64_t first = offset + axis_offset(view, row_axis, top + row);
            const brz_rows part = {floats.at + row * floats.pitch + col, floats.pitch};
            patch.at = has_nibbles ? base : base + first * size;
            if (has_nibbles)
                tile->kernels->move_nibbles(&patch, first, writes, part);
            else
                (writes ? tile->kernels->write : tile->kernels->read)(&patch, part);
        }
    }
}

void brz_tile_read(const brz_tile *tile, const brz_view *view, brz_rows to) {
    move_patches(tile, view, to, false);
}

void brz_tile_write(const brz_tile *tile, const brz_view *view, brz_rows from) {
    move_patches(tile, view, from, true);
}

brz_rows brz_tile_in_place(const brz_tile *tile, const brz_view *view) {
    if (view->dtype != BRZ_F32) return (brz_rows){0};
    const brz_run_of_axis down = brz_view_run(view, tile->row_axis);
    const brz_run_of_axis across = brz_view_run(view, tile->col_axis);
    if (across.step != 1 || within_run(across, tile->at[tile->col_axis], tile->cols) < tile->cols ||
        within_run(down, tile->at[tile->row_axis], tile->rows) < tile->rows)
        return (brz_rows){0};
    return (brz_rows){(float *)brz_tile_address(tile, view), down.step};
}

brz_rows brz_tile_fetch(const brz_tile *tile, const brz_view *view, float buffer[BRZ_TILE_FLOATS]) {
    const brz_run_of_axis down = brz_view_run(view, tile->row_axis);
    const bool repeats = tile->rows > 1 && down.step == 0 &&
                         within_run(down, tile->at[tile->row_axis], tile->rows) == tile->rows;
    const bool is_narrow = tile->cols < BRZ_MAX_LANES;
    const brz_rows own = brz_tile_in_place(tile, view), copy = {buffer, tile->cols};
    if (own.at && !(repeats && is_narrow)) return own;

    brz_tile distinct = *tile;
    if (repeats) distinct.rows = 1;
    brz_tile_read(&distinct, view, copy);
    if (!repeats) return copy;
    if (!is_narrow) return (brz_rows){buffer, 0};

    // A short row is repeated in memory, so that steps can join the rows and fill their vectors.
    const int64_t count = (int64_t)tile->rows * tile->cols;
    for (int64_t done = tile->cols; done < count; done *= 2)
        memcpy(buffer + done, buffer, (size_t)brz_lesser(done, count - done) * sizeof *buffer);
    return copy;
}

// Rows that follow one another without gaps are one long row, which has a single tail.
static void join_rows(brz_step_job *job) {
    const int cols = job->cols;
    if (job->out.pitch != cols || job->x.pitch != cols || (job->y.at && job->y.pitch != cols) ||
        (job->condition.at && job->condition.pitch != cols))
        return;
    job->cols *= job->rows;
    job->rows = 1;
}

// Combines an operand with its scales or zero points, if `view` names any.
static brz_rows dequantise(const brz_tile *tile, const brz_chain *chain, int view,
                           brz_algorithm algorithm, brz_rows operand, brz_rows out) {
    if (!view) return operand;
    alignas(BRZ_LINE) float factors[BRZ_TILE_FLOATS];
    brz_step_job job = {.out = out,
                        .x = operand,
                        .y = brz_tile_fetch(tile, &chain->views[view], factors),
                        .rows = tile->rows,
                        .cols = tile->cols};
    join_rows(&job);
    tile->kernels->step(algorithm, &job);
    return out;
}

static void draw_tile(const brz_tile *tile, const brz_view *positions, const brz_lottery *lottery,
                      float *kept) {
    const brz_run_of_axis across = brz_view_run(positions, tile->col_axis);
    brz_tile part = *tile;
    for (int row = 0; row < tile->rows; row++) {
        part.at[tile->row_axis] = tile->at[tile->row_axis] + row;
        for (int col = 0; col < tile->cols; col += part.cols, kept += part.cols) {
            part.at[tile->col_axis] = tile->at[tile->col_axis] + col;
            part.cols = within_run(across, part.at[tile->col_axis], tile->cols - col);
            tile->kernels->draw(lottery, positions->place.offset + tile_offset(&part, positions),
                                across.step, part.cols, kept);
        }
    }
}

static void drop(const brz_tile *tile, const brz_chain *chain, const brz_step *step,
                 brz_rows values, brz_rows out) {
    const brz_dropout_views *views = &step->dropout;
    brz_lottery lottery = {.is_legacy = !views->words[1]};
    for (int i = 0; i < BRZ_COUNT(views->words); i++)
        if (views->words[i])
            memcpy(&lottery.words[i],
                   brz_place_address(chain->views[views->words[i]].place, tile->args),
                   sizeof *lottery.words);
    const float given =
        *(const float *)brz_place_address(chain->views[step->operand].place, tile->args);
    const float probability = given > 0 && given < 1 ? given : 0;
    lottery.threshold = (uint32_t)ceilf(probability * 0x1p32f);

    static float zeros[BRZ_TILE_FLOATS];
    alignas(BRZ_LINE) float buffer[BRZ_TILE_FLOATS];
    const brz_rows none = {zeros, 0}, kept = given >= 1 ? none : (brz_rows){buffer, tile->cols};
    if (kept.at == buffer) draw_tile(tile, &chain->views[views->positions], &lottery, buffer);
    if (views->mask) brz_tile_write(tile, &chain->views[views->mask], kept);
    brz_step_job job = {.out = out,
                        .x = values,
                        .y = none,
                        .condition = kept,
                        .rows = tile->rows,
                        .cols = tile->cols,
                        .alpha = 1 / (1 - probability),
                        .beta = -0.0f};
    tile->kernels->step(BRZ_LINEAR, &job);
    job.x = out;
    tile->kernels->step(BRZ_SELECT, &job);
}

void brz_tile_finish(const brz_tile *tile, const brz_chain *chain, brz_rows values, brz_rows room) {
    alignas(BRZ_LINE) float operand[BRZ_TILE_FLOATS], condition[BRZ_TILE_FLOATS];
    const brz_view *views = chain->views;
    for (int i = 0; i < chain->step_count; i++) {
        const brz_step *step = &chain->steps[i];
        if (step->algorithm == BRZ_STORE) {
            brz_tile_write(tile, &views[step->operand], values);
            continue;
        }
        if (step->algorithm == BRZ_DROPOUT) {
            drop(tile, chain, step, values, room);
            values = room;
            continue;
        }
        brz_step_job job = {.x = values,
                            .rows = tile->rows,
                            .cols = tile->cols,
                            .alpha = step->alpha,
                            .beta = step->beta};
        const bool is_last = i == chain->step_count - 1;
        job.is_coarse = is_last && (views[0].dtype == BRZ_F16 || views[0].dtype == BRZ_BF16);
        // A repeated row cannot be dequantised where it lies, so it waits in the other buffer.
        float *const raw = step->scales || step->zero_points ? condition : operand;
        if (step->operand >= 0) job.y = brz_tile_fetch(tile, &views[step->operand], raw);
        const brz_rows whole = {operand, tile->cols};
        job.y = dequantise(tile, chain, step->zero_points, BRZ_SUB, job.y, whole);
        job.y = dequantise(tile, chain, step->scales, BRZ_MUL, job.y, whole);
        if (step->condition >= 0)
            job.condition = brz_tile_fetch(tile, &views[step->condition], condition);

        // The last step writes straight to the destination if it can.
        const brz_rows dst = is_last ? brz_tile_in_place(tile, &views[0]) : (brz_rows){0};
        values = job.out = dst.at ? dst : room;
        join_rows(&job);
        tile->kernels->step(step->algorithm, &job);
        if (dst.at) return;
    }
    brz_tile_write(tile, &views[0], values);
}
