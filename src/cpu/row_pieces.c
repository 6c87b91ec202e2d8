// Brings a piece's tensors to the row kernels as floats, and takes the results on to the chain.
#include "cpu/row_pieces.h"

#include <stdalign.h>
#include <string.h>

enum { ROW_LEAD = 8192 }; // of prefetches along a row, in bytes

typedef struct visit {
    const brz_row_piece *piece;
    const brz_row *row;
    brz_tile tile;
    brz_row_job job;
    alignas(BRZ_LINE) float statistics[2][BRZ_TILE_FLOATS], columns[2][BRZ_DIRECT_TILE_FLOATS];
} visit;

brz_row_job brz_row_job_of(const brz_row_task *task) {
    const brz_row *row = &task->row;
    return (brz_row_job){.function = row->function,
                         .backward = brz_row_is_backward(row),
                         .across = task->across,
                         .inf_as_zero = row->inf_as_zero,
                         .given_statistics = row->given_statistics,
                         .rows = task->block_rows,
                         .length = task->piece_length,
                         .epsilon = row->epsilon,
                         .inverse_length = 1 / (float)task->length};
}

static void locate(const brz_row_piece *piece, visit *v) {
    const brz_row_task *task = piece->task;
    const brz_space *space = &task->row.chain.space;
    const int last = space->rank - 1, side = last - 1;
    v->piece = piece;
    v->row = &task->row;
    v->job = brz_row_job_of(task);
    v->job.own = piece->own;
    v->job.whole = piece->whole;

    brz_tile *tile = &v->tile;
    *tile = (brz_tile){.kernels = task->kernels,
                       .args = piece->args,
                       .rank = space->rank,
                       .row_axis = task->across ? last : side,
                       .col_axis = task->across ? side : last};
    int64_t rest = piece->block;
    for (int axis = side; axis >= 0; axis--) {
        const int64_t extent = axis == side ? task->block_rows : 1;
        const int64_t count = axis ? brz_ceil_div(space->dims[axis], extent) : 0;
        tile->at[axis] = (count ? rest % count : rest) * extent;
        if (count) rest /= count;
    }
    tile->at[last] = piece->piece * task->piece_length;
    v->job.rows = (int)brz_lesser(task->block_rows, space->dims[side] - tile->at[side]);
    v->job.length = (int)brz_lesser(task->piece_length, task->length - tile->at[last]);
    tile->rows = task->across ? v->job.length : v->job.rows;
    tile->cols = task->across ? v->job.rows : v->job.length;
}

// The tile's first row along the last axis, or its first values along the one before.
static brz_tile edge_of(const visit *v, bool along) {
    brz_tile edge = v->tile;
    edge.col_axis = edge.rank - (along ? 1 : 2);
    edge.row_axis = edge.rank - (along ? 2 : 1);
    edge.rows = 1;
    edge.cols = along ? v->job.length : v->job.rows;
    return edge;
}

static float *fetch_edge(const visit *v, brz_row_tensor tensor, float *buffer) {
    if (!brz_row_has(v->row, tensor)) return NULL;
    const brz_tile edge = edge_of(v, tensor >= BRZ_ROW_SCALE);
    float *in_place = brz_tile_in_place(&edge, &v->row->views[tensor]).at;
    if (!in_place) brz_tile_read(&edge, &v->row->views[tensor], (brz_rows){buffer, edge.cols});
    return in_place ? in_place : buffer;
}

static void store_statistic(const visit *v, brz_row_tensor tensor, float *values) {
    if (!brz_row_has(v->row, tensor)) return;
    const brz_tile edge = edge_of(v, false);
    brz_tile_write(&edge, &v->row->views[tensor], (brz_rows){values, edge.cols});
}

static void fetch_parameters(visit *v, bool finishes) {
    brz_row_job *job = &v->job;
    if (job->backward || finishes) job->scale = fetch_edge(v, BRZ_ROW_SCALE, v->columns[0]);
    if (finishes) job->shift = fetch_edge(v, BRZ_ROW_SHIFT, v->columns[1]);
    if (!brz_row_is_norm(v->row) || (!job->backward && !job->given_statistics)) return;
    job->statistics.a = fetch_edge(v, BRZ_ROW_MEAN, v->statistics[0]);
    job->statistics.b = fetch_edge(v, BRZ_ROW_VARIANCE, v->statistics[1]);
    if (!job->statistics.a)
        job->statistics.a = memset(v->statistics[0], 0, (size_t)job->rows * sizeof(float));
    if (!job->backward) job->whole = job->statistics;
}

static brz_rows kept_tile(const visit *v, int which) {
    return (brz_rows){v->piece->kept + which * v->piece->task->tile_floats, v->tile.cols};
}

// The tile in place if it can be; else in the kept one, where it already is unless `reads`.
static brz_rows fetch(const visit *v, brz_row_tensor tensor, int which, bool reads) {
    const brz_rows in_place = brz_tile_in_place(&v->tile, &v->row->views[tensor]);
    if (in_place.at) return in_place;
    if (reads) brz_tile_read(&v->tile, &v->row->views[tensor], kept_tile(v, which));
    return kept_tile(v, which);
}

static void fetch_inputs(visit *v, bool reads) {
    brz_row_job *job = &v->job;
    job->x = fetch(v, BRZ_ROW_X, 0, reads);
    if (job->backward) job->dy = fetch(v, BRZ_ROW_DY, 1, reads);
    if (!brz_row_has(v->row, BRZ_ROW_RESIDUAL)) return;
    const brz_step_job add = {.out = kept_tile(v, 0),
                              .x = job->x,
                              .y = fetch(v, BRZ_ROW_RESIDUAL, 1, reads),
                              .rows = v->tile.rows,
                              .cols = v->tile.cols};
    if (reads) v->tile.kernels->step(BRZ_ADD, &add);
    job->x = add.out;
}

// dst's own memory, if the kernel's results can go straight there.
static brz_rows direct_dst(const visit *v) {
    const brz_chain *chain = &v->row->chain;
    return chain->step_count ? (brz_rows){0} : brz_tile_in_place(&v->tile, &chain->views[0]);
}

// The next rows are taken to follow these in memory.
static void aim_prefetches(brz_row_job *job, brz_rows dst) {
    const uintptr_t ahead = 4 * (uintptr_t)(job->rows * (job->across ? 1 : job->x.pitch));
    job->next_x = (uintptr_t)job->x.at + ahead;
    job->next_dy = (uintptr_t)job->dy.at + ahead;
    job->dst = (uintptr_t)(dst.at && dst.pitch == job->x.pitch ? dst.at : job->x.at);
}

void brz_row_summarise(const brz_row_piece *piece) {
    visit v;
    locate(piece, &v);
    fetch_inputs(&v, true);
    fetch_parameters(&v, false);
    // Softmax's powers wait where they will be finished. A split task reads x again, which may be
    // dst.
    const brz_rows dst = direct_dst(&v);
    v.job.out = dst.at && !piece->task->split ? dst : kept_tile(&v, 0);
    aim_prefetches(&v.job, dst);
    if (!v.job.across) { // the rest of this row comes before the next
        v.job.next_x = (uintptr_t)v.job.x.at + ROW_LEAD;
        v.job.dst += ROW_LEAD;
    }
    piece->task->table->summarise(&v.job);
}

static void skip_rows(brz_row_job *job, int rows) {
    job->x.at += rows * job->x.pitch;
    job->out.at += rows * job->out.pitch;
    if (job->backward) job->dy.at += rows * job->dy.pitch;
    brz_summaries *all[] = {&job->own, &job->whole, &job->statistics};
    for (int i = 0; i < BRZ_COUNT(all); i++)
        if (all[i]->a) *all[i] = (brz_summaries){all[i]->a + rows, all[i]->b + rows};
}

// A large tile goes a few rows at a time, so that finishing finds them in the L1 cache.
static void run_kernels(const visit *v, bool summarises) {
    const brz_row_table *table = v->piece->task->table;
    brz_row_job job = v->job;
    const bool takes_powers = job.function == BRZ_ROW_SOFTMAX && !job.backward;
    const int batch = job.across ? job.rows : (int)brz_greater(BRZ_TILE_FLOATS / job.length, 1);
    for (int left = job.rows;; left -= batch) {
        job.rows = (int)brz_lesser(batch, left);
        aim_prefetches(&job, job.out);
        if (summarises) table->summarise(&job);
        const brz_rows x = job.x;
        if (takes_powers) job.x = job.out;
        table->finish(&job);
        if (left <= batch) return;
        job.x = x;
        skip_rows(&job, batch);
    }
}

void brz_row_finish(const brz_row_piece *piece) {
    const brz_row_task *task = piece->task;
    visit v;
    locate(piece, &v);
    brz_row_job *job = &v.job;
    fetch_inputs(&v, task->split || task->pieces == 1);
    fetch_parameters(&v, true);
    if (brz_row_has(v.row, BRZ_ROW_SUM))
        brz_tile_write(&v.tile, &v.row->views[BRZ_ROW_SUM], job->x);

    const brz_rows room = kept_tile(&v, 0), dst = direct_dst(&v);
    job->out = dst.at ? dst : room;
    job->diff_scale = piece->diff_scale;
    job->diff_shift = piece->diff_shift;
    const bool lacks_powers = task->split && job->function == BRZ_ROW_SOFTMAX && !job->backward;
    run_kernels(&v, lacks_powers || (task->pieces == 1 && !job->given_statistics));
    if (!dst.at) brz_tile_finish(&v.tile, &v.row->chain, room, room);
    if (!job->backward && !job->given_statistics && piece->piece == 0) {
        store_statistic(&v, BRZ_ROW_MEAN, job->whole.a);
        store_statistic(&v, BRZ_ROW_VARIANCE, job->whole.b);
    }
}
