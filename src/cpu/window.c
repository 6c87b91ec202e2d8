// The window family on the CPU. Vectors always run along the channels. A unit is a box of one
// layer: some channels, rows and columns. If what it reads is not floats with contiguous channels,
// that is first staged as such, which converts and transposes each element once.
#include <stdalign.h>
#include <stdlib.h>

#include "cpu/tile.h"
#include "cpu/window_taps.h"
#include "cpu/workers.h"

enum { DEPTH, HEIGHT, WIDTH };
enum {
    MAX_CHANNELS = 512,
    MAX_COLUMNS = 1024,
    MAX_COLUMN_TAPS = 4096,
    STAGED_FLOATS = 1 << 15, // well within the L2 cache
    UNITS_PER_WORKER = 8,
};

// The start of a worker's scratch. The lists depend only on the unit's columns, so they are kept.
typedef struct workshop {
    int64_t first_column; // or -1
    int64_t starts[MAX_COLUMNS + 1];
} workshop;

typedef struct window_task {
    const brz_cpu_kernels *kernels;
    const brz_window_kernels *windows;
    int workers;
    bool stages;
    int64_t extents[BRZ_WINDOW_RANK], counts[BRZ_WINDOW_RANK]; // of units, along each axis
    int64_t units;
    brz_place scratch;
    int64_t worker_bytes, taps_at, lines_at, lists_at, staged_at, chosen_at; // in a worker's part
    brz_window_problem problem;
} window_task;

typedef struct window_run {
    const window_task *task;
    const brz_ref *args;
} window_run;

// One unit, as it is being worked on.
typedef struct box {
    const window_task *task;
    char *scratch;
    brz_tile tile; // its first element, with a row for each column of the image
    brz_interval written[BRZ_MAX_SPATIAL];
    int64_t origins[BRZ_MAX_SPATIAL], steps[BRZ_MAX_SPATIAL]; // of what the job's `src` points to
    int64_t layer_count; // of the taps along the depth, which start the worker's lists
    brz_window_job job;
} box;

static char *scratch_of(const window_run *run, int worker) {
    return (char *)brz_place_address(run->task->scratch, run->args) +
           worker * run->task->worker_bytes;
}

static int64_t length_of(brz_interval interval) {
    return brz_greater(interval.end - interval.first, 0);
}

static void stage(const box *b, const brz_view *view, const brz_interval *read, float *to) {
    const int64_t width = length_of(read[WIDTH]), height = length_of(read[HEIGHT]);
    const bool is_one_line = !brz_view_is_blocked(view, BRZ_HEIGHT) &&
                             !brz_view_is_blocked(view, BRZ_WIDTH) &&
                             b->steps[HEIGHT] == width * b->steps[WIDTH] &&
                             view->strides[BRZ_HEIGHT] == width * view->strides[BRZ_WIDTH];
    const int64_t lines = is_one_line ? brz_lesser(height, 1) : height;
    const int64_t length = is_one_line ? height * width : width;
    brz_tile tile = b->tile;
    for (int64_t d = 0; d < length_of(read[DEPTH]); d++) {
        for (int64_t h = 0; h < lines; h++) {
            for (int64_t w = 0; w < length; w += tile.rows) {
                tile.at[BRZ_DEPTH] = read[DEPTH].first + d;
                tile.at[BRZ_HEIGHT] = read[HEIGHT].first + h;
                tile.at[BRZ_WIDTH] = read[WIDTH].first + w;
                tile.rows = (int)brz_lesser(length - w, STAGED_FLOATS);
                float *at = to + d * b->steps[DEPTH] + h * b->steps[HEIGHT] + w * b->steps[WIDTH];
                brz_tile_read(&tile, view, (brz_rows){at, b->steps[WIDTH]});
            }
        }
    }
}

static void find_source(box *b) {
    const window_task *task = b->task;
    const brz_window_problem *p = &task->problem;
    if (!task->stages) {
        brz_tile image = b->tile;
        for (int i = DEPTH; i <= WIDTH; i++) {
            image.at[BRZ_DEPTH + i] = 0;
            b->steps[i] = p->src.strides[BRZ_DEPTH + i];
        }
        b->job.src = (const float *)brz_tile_address(&image, &p->src);
        return;
    }
    brz_interval read[BRZ_MAX_SPATIAL];
    int64_t step = task->extents[BRZ_CHANNEL];
    for (int i = WIDTH; i >= DEPTH; i--) {
        read[i] = brz_read_interval(p, i, b->written[i]);
        b->origins[i] = read[i].first;
        b->steps[i] = step;
        step *= length_of(read[i]);
    }
    float *staged = (float *)(b->scratch + task->staged_at);
    float *chosen = (float *)(b->scratch + task->chosen_at);
    stage(b, &p->src, read, staged);
    if (p->backward && p->has_winners) stage(b, &p->winners, read, chosen);
    b->job.src = staged, b->job.chosen = chosen;
}

static int64_t list_taps(const box *b, int axis, int64_t written, brz_tap *taps) {
    const int64_t count = brz_list_taps(&b->task->problem, axis, written, taps);
    for (int64_t i = 0; i < count; i++)
        taps[i].offset = (taps[i].offset - b->origins[axis]) * b->steps[axis];
    return count;
}

static void list_columns(box *b) {
    workshop *shop = (workshop *)b->scratch;
    brz_tap *taps = (brz_tap *)(b->scratch + b->task->taps_at);
    const brz_interval columns = b->written[WIDTH];
    b->job.taps = taps;
    if (shop->first_column == columns.first) return;
    shop->first_column = columns.first;
    shop->starts[0] = 0;
    for (int64_t i = 0; i < length_of(columns); i++)
        shop->starts[i + 1] =
            shop->starts[i] + list_taps(b, WIDTH, columns.first + i, taps + shop->starts[i]);
}

static void list_lines(box *b, int64_t row) {
    const brz_window_axis *axes = b->task->problem.axes;
    brz_tap *layers = (brz_tap *)(b->scratch + b->task->lists_at);
    const int64_t layer_count = b->layer_count;
    const int64_t row_count = list_taps(b, HEIGHT, row, layers + layer_count);
    const brz_tap *rows = layers + layer_count;
    brz_tap *line = (brz_tap *)(b->scratch + b->task->lines_at);
    b->job.lines = line;
    b->job.line_count = layer_count * row_count;
    for (const brz_tap *d = layers; d < layers + layer_count; d++)
        for (const brz_tap *h = rows; h < rows + row_count; h++)
            *line++ = (brz_tap){d->offset + h->offset, d->weight * h->weight,
                                (d->number * (float)axes[HEIGHT].kernel + h->number) *
                                    (float)axes[WIDTH].kernel};
}

static void make_row(box *b, int64_t row) {
    const brz_window_problem *p = &b->task->problem;
    alignas(BRZ_LINE) float values[BRZ_TILE_FLOATS], winners[BRZ_TILE_FLOATS];
    brz_window_job *job = &b->job;
    brz_tile tile = b->tile;
    const int64_t width = length_of(b->written[WIDTH]);
    const int most = BRZ_TILE_FLOATS / tile.cols;
    list_lines(b, row);
    tile.at[BRZ_HEIGHT] = row;
    for (int64_t done = 0; done < width; done += tile.rows, tile.at[BRZ_WIDTH] += tile.rows) {
        job->rows = tile.rows = (int)brz_lesser(
            width - done, most > BRZ_MAX_LANES ? most - most % BRZ_MAX_LANES : most);
        job->starts = ((const workshop *)b->scratch)->starts + done;
        const brz_rows dst =
            p->chain.step_count ? (brz_rows){0} : brz_tile_in_place(&tile, p->chain.views);
        job->out = dst.at ? dst : (brz_rows){values, tile.cols};
        job->winners = (brz_rows){p->has_winners && !p->backward ? winners : NULL, tile.cols};
        b->task->windows->gather(job);
        if (!dst.at) brz_tile_finish(&tile, &p->chain, job->out, job->out);
        if (job->winners.at) brz_tile_write(&tile, &p->winners, job->winners);
    }
    job->out = job->winners = (brz_rows){0};
}

static void run_unit(const void *context, int worker, int64_t unit) {
    const window_run *run = context;
    const window_task *task = run->task;
    const brz_window_problem *p = &task->problem;
    box b = {.task = task,
             .scratch = scratch_of(run, worker),
             .tile = {.kernels = task->kernels,
                      .args = run->args,
                      .rank = BRZ_WINDOW_RANK,
                      .row_axis = BRZ_WIDTH,
                      .col_axis = BRZ_CHANNEL},
             .job = {.form = p->form,
                     .backward = p->backward,
                     .volume = (float)brz_window_volume(p),
                     .lowest = p->lowest,
                     .response = p->response}};
    // Columns change last, so that their lists last.
    static const int order[] = {BRZ_HEIGHT, BRZ_DEPTH, BRZ_CHANNEL, BRZ_BATCH, BRZ_WIDTH};
    for (int i = 0; i < BRZ_WINDOW_RANK; i++) {
        const int axis = order[i];
        const int64_t first = b.tile.at[axis] = unit % task->counts[axis] * task->extents[axis];
        const int64_t end = brz_lesser(first + task->extents[axis], p->chain.space.dims[axis]);
        unit /= task->counts[axis];
        if (axis >= BRZ_DEPTH) b.written[axis - BRZ_DEPTH] = (brz_interval){first, end};
        if (axis == BRZ_CHANNEL) b.job.cols = b.tile.cols = (int)(end - first);
    }
    find_source(&b);
    list_columns(&b);
    b.layer_count =
        list_taps(&b, DEPTH, b.written[DEPTH].first, (brz_tap *)(b.scratch + task->lists_at));
    for (int64_t row = b.written[HEIGHT].first; row < b.written[HEIGHT].end; row++)
        make_row(&b, row);
}

static brz_status run_window(const void *state, brz_stream *stream, const brz_ref *args) {
    const window_run run = {state, args};
    for (int worker = 0; worker < run.task->workers; worker++)
        ((workshop *)scratch_of(&run, worker))->first_column = -1;
    brz_share_units(stream->device, run.task->workers, run.task->units, run_unit, &run);
    return BRZ_OK;
}

static int64_t staged_floats(const window_task *task) {
    int64_t floats = task->extents[BRZ_CHANNEL];
    for (int i = DEPTH; i <= WIDTH; i++)
        floats *= brz_most_read(&task->problem, i, task->extents[BRZ_DEPTH + i]);
    return floats;
}

static void count_units(window_task *task) {
    task->units = 1;
    for (int axis = 0; axis < BRZ_WINDOW_RANK; axis++) {
        task->counts[axis] =
            brz_ceil_div(task->problem.chain.space.dims[axis], task->extents[axis]);
        task->units *= task->counts[axis];
    }
}

static void cut_into_units(window_task *task) {
    const brz_window_problem *p = &task->problem;
    const int64_t *dims = p->chain.space.dims;
    const brz_run_of_axis run = brz_view_run(&p->src, BRZ_CHANNEL);
    const bool has_vectors = run.step == 1 && run.length >= BRZ_MAX_LANES / 2;
    task->stages = p->src.dtype != BRZ_F32 || !has_vectors || (p->backward && p->has_winners);
    for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++)
        task->stages |= brz_view_is_blocked(&p->src, axis);

    int64_t *extents = task->extents, channels = BRZ_MAX_LANES;
    if (has_vectors)
        channels = brz_lesser(run.length, task->stages ? MAX_CHANNELS / 4 : MAX_CHANNELS);
    // Neighbouring columns then have different numbers of taps, so only channels can share a walk.
    if (p->backward && p->has_winners && p->axes[WIDTH].stride > 1)
        channels = brz_greater(channels, MAX_CHANNELS / 8);
    task->stages |= run.length != INT64_MAX && run.length % channels;
    extents[BRZ_BATCH] = extents[BRZ_DEPTH] = extents[BRZ_HEIGHT] = 1;
    extents[BRZ_CHANNEL] = brz_lesser(channels, dims[BRZ_CHANNEL]);
    extents[BRZ_WIDTH] = brz_lesser(brz_lesser(dims[BRZ_WIDTH], MAX_COLUMNS),
                                    brz_ceil_div(MAX_COLUMN_TAPS, brz_most_taps(p, WIDTH)));
    while (task->stages && extents[BRZ_WIDTH] > BRZ_MAX_LANES &&
           staged_floats(task) > 2 * STAGED_FLOATS)
        extents[BRZ_WIDTH] /= 2;

    // Taller units stage less twice; shorter ones share out better.
    for (extents[BRZ_HEIGHT] = dims[BRZ_HEIGHT];;
         extents[BRZ_HEIGHT] = (extents[BRZ_HEIGHT] + 1) / 2) {
        count_units(task);
        const bool fits = !task->stages || staged_floats(task) <= STAGED_FLOATS;
        const bool are_many =
            task->workers == 1 || task->units >= (int64_t)UNITS_PER_WORKER * task->workers;
        if (extents[BRZ_HEIGHT] == 1 || (fits && are_many)) return;
    }
}

static int64_t reserve(window_task *task, int64_t count, size_t size) {
    const int64_t at = task->worker_bytes;
    task->worker_bytes += brz_round_up(count * (int64_t)size, BRZ_LINE);
    return at;
}

static void lay_out_scratch(brz_plan *plan, window_task *task) {
    const brz_window_problem *p = &task->problem;
    const int64_t layers = brz_most_taps(p, DEPTH), rows = brz_most_taps(p, HEIGHT);
    const int64_t staged = task->stages ? staged_floats(task) : 0;
    reserve(task, 1, sizeof(workshop));
    task->taps_at =
        reserve(task, task->extents[BRZ_WIDTH] * brz_most_taps(p, WIDTH), sizeof(brz_tap));
    task->lines_at = reserve(task, layers * rows, sizeof(brz_tap));
    task->lists_at = reserve(task, layers + rows, sizeof(brz_tap));
    task->staged_at = reserve(task, staged, sizeof(float));
    task->chosen_at = reserve(task, p->backward && p->has_winners ? staged : 0, sizeof(float));
    task->scratch = brz_plan_scratch(plan, task->workers * task->worker_bytes);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "taps"});
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_window_problem *p = problem;
    const brz_hw *hw = &plan->device->hw;
    window_task *task = calloc(1, sizeof *task);
    if (!task) return brz_out_of_memory();
    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->windows = BRZ_FOR_ISA(brz_windows, hw->isa);
    task->problem = *p;
    const brz_space read_space = brz_window_read_space(p);
    const double written = (double)brz_space_count(&p->chain.space);
    task->workers = brz_workers_for(
        hw, ((double)brz_space_count(&read_space) + written * (1 + p->chain.step_count)) / 4);
    cut_into_units(task);
    task->workers = (int)brz_lesser(task->workers, task->units);
    lay_out_scratch(plan, task);
    return brz_plan_add(plan, (brz_task){.run = run_window, .state = task});
}

const brz_impl brz_cpu_window = {"cpu:window", choose, emit};
