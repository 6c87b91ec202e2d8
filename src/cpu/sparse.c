// Sparse products on the CPU. With a sparse a, a unit is a piece of one row of the result, to which
// each entry adds a row of b. With a sparse b, it is a strip of rows, and each entry adds a column
// of a to a column of sums. Either way every sum runs in the order of the list.
#include "plan/sparse.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/tile.h"
#include "cpu/workers.h"

enum { PIECE = 1024, STRIP = 16 };

typedef struct sparse_task {
    const brz_cpu_kernels *kernels;
    int workers;
    brz_place sums;
    brz_sparse problem;
} sparse_task;

typedef struct sparse_run {
    const sparse_task *task;
    const brz_ref *args;
    const char *values;
    const int32_t *rows, *columns;
} sparse_run;

static int64_t row_at(const sparse_run *run, int64_t i) {
    return run->rows[i * run->task->problem.rows.strides[0]];
}

static int64_t column_at(const sparse_run *run, int64_t entry) {
    return run->columns[entry * run->task->problem.columns.strides[0]];
}

static float value_at(const sparse_run *run, int64_t entry) {
    const brz_view *values = &run->task->problem.values;
    return brz_dtype_read(values->dtype, run->values + entry * values->strides[0] *
                                                           brz_dtype_bytes(values->dtype));
}

// The first entry of a row, which lies at `low` or after it.
static int64_t row_start(const sparse_run *run, int64_t row, int64_t low) {
    int64_t high = run->task->problem.entries;
    if (!run->task->problem.is_coo) return brz_greater(low, brz_lesser(row_at(run, row), high));
    if (low == high || row_at(run, low) >= row) return low;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (row_at(run, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static brz_tile tile_at(const sparse_run *run, int64_t row, int64_t col, int64_t rows,
                        int64_t cols) {
    return (brz_tile){.kernels = run->task->kernels,
                      .args = run->args,
                      .rank = 2,
                      .col_axis = 1,
                      .rows = (int)rows,
                      .cols = (int)cols,
                      .at = {row, col}};
}

static void gather_piece(const void *context, int worker, int64_t unit) {
    (void)worker;
    const sparse_run *run = context;
    const brz_sparse *p = &run->task->problem;
    const int64_t n = p->chain.space.dims[1], pieces = brz_ceil_div(n, PIECE);
    const int64_t row = unit / pieces, col = unit % pieces * PIECE;
    brz_tile tile = tile_at(run, row, col, 1, brz_lesser(PIECE, n - col));
    alignas(BRZ_LINE) float sums[PIECE], buffer[BRZ_TILE_FLOATS];
    memset(sums, 0, (size_t)tile.cols * sizeof *sums);
    brz_step_job add = {.out = {sums, PIECE}, .x = {sums, PIECE}, .rows = 1, .cols = tile.cols};

    const int64_t first = row_start(run, row, 0), end = row_start(run, row + 1, first);
    for (int64_t entry = first; entry < end; entry++) {
        tile.at[0] = column_at(run, entry);
        if (tile.at[0] < 0 || tile.at[0] >= p->k) continue;
        add.y = brz_tile_fetch(&tile, &p->dense, buffer);
        add.alpha = value_at(run, entry);
        tile.kernels->step(BRZ_SUM, &add);
    }
    tile.at[0] = row;
    brz_tile_finish(&tile, &p->chain, add.out, add.out);
}

static int64_t pitch_of(const brz_sparse *p) { return brz_round_up(p->chain.space.dims[0], STRIP); }

static void scatter_strip(const void *context, int worker, int64_t unit) {
    (void)worker;
    const sparse_run *run = context;
    const brz_sparse *p = &run->task->problem;
    const int64_t top = unit * STRIP, n = p->chain.space.dims[1], pitch = pitch_of(p);
    float *sums = (float *)brz_place_address(run->task->sums, run->args) + top;
    for (int64_t col = 0; col < n; col++) memset(sums + col * pitch, 0, STRIP * sizeof *sums);

    float a[STRIP] = {0};
    brz_tile column = tile_at(run, top, 0, brz_lesser(STRIP, p->chain.space.dims[0] - top), 1);
    for (int64_t k = 0, entry = row_start(run, 0, 0); k < p->k; k++) {
        const int64_t end = row_start(run, k + 1, entry);
        column.at[1] = k;
        if (entry < end) brz_tile_read(&column, &p->dense, (brz_rows){a, 1});
        for (; entry < end; entry++) {
            const int64_t col = column_at(run, entry);
            if (col < 0 || col >= n) continue;
            const float value = value_at(run, entry);
#pragma omp simd
            for (int i = 0; i < STRIP; i++) sums[col * pitch + i] += value * a[i];
        }
    }
}

static brz_status run_sparse(const void *state, brz_stream *stream, const brz_ref *args) {
    const sparse_task *task = state;
    const brz_sparse *p = &task->problem;
    const int64_t m = p->chain.space.dims[0], n = p->chain.space.dims[1];
    const sparse_run run = {task, args, brz_place_address(p->values.place, args),
                            brz_place_address(p->rows.place, args),
                            brz_place_address(p->columns.place, args)};
    brz_share_units(stream->device, task->workers,
                    p->in_b ? brz_ceil_div(m, STRIP) : m * brz_ceil_div(n, PIECE),
                    p->in_b ? scatter_strip : gather_piece, &run);
    return BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_sparse *p = problem;
    sparse_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    const int64_t *dims = p->chain.space.dims;
    const double cycles = (double)p->entries * (double)dims[!p->in_b];
    const brz_place sums =
        brz_plan_scratch(plan, p->in_b ? dims[1] * pitch_of(p) * (int64_t)sizeof(float) : 0);
    *task = (sparse_task){brz_cpu_kernels_for(plan->device->hw.isa),
                          brz_workers_for(&plan->device->hw, cycles), sums, *p};
    BRZ_TRY(brz_plan_add(plan, (brz_task){.run = run_sparse, .state = task}));
    return p->in_b ? brz_sparse_finish(plan, p, sums, 1, pitch_of(p)) : BRZ_OK;
}

const brz_impl brz_cpu_sparse = {"cpu:sparse", brz_sparse_choose, emit};
