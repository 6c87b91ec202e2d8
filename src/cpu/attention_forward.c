// A unit of work is a block of rows and a share of their keys. For each block of keys, each strip
// of rows finds its scores, weighs them and adds up the values, while the scores stay in L1.
#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "cpu/attention_blocks.h"
#include "cpu/workers.h"

enum {
    ROWS = 64 * BRZ_STRIP,
    KEYS = BRZ_MOST_KEYS,
    FEW_ROWS = 2 * BRZ_STRIP, // which do not repay a copy of the keys and values
    ENOUGH_UNITS = 64,
    LEAST_SHARE = 4 * KEYS,
};

// The result so far of a block of rows.
typedef struct progress {
    brz_panels sums;
    brz_softmax_state *states;
} progress;

typedef struct room {
    brz_rows queries, turned_keys, values;
    float *spare, *progress;
} room;

typedef struct run_context {
    const brz_attention_task *task;
    const brz_ref *args;
} run_context;

static int block_rows(const brz_attention *p) {
    return (int)brz_lesser(brz_attention_rows(p), ROWS);
}
static int64_t row_blocks(const brz_attention *p) {
    return brz_ceil_div(brz_attention_rows(p), ROWS);
}
static int64_t all_blocks(const brz_attention *p) {
    return row_blocks(p) * p->batch * p->key_heads;
}

static int64_t progress_floats(const brz_attention *p) {
    return brz_panels_floats(block_rows(p), p->value_size) +
           brz_round_up(2 * (int64_t)block_rows(p), BRZ_MAX_LANES);
}

static progress progress_at(const brz_attention *p, float *at) {
    return (progress){{at, (int64_t)block_rows(p) * BRZ_PANEL, p->value_size},
                      (brz_softmax_state *)(at + brz_panels_floats(block_rows(p), p->value_size))};
}

enum { QUERIES, TURNED_KEYS, VALUES, SPARE, PROGRESS, PARTS };

// Where each part of a room starts, and then its size.
static void measure_room(const brz_attention *p, int64_t starts[PARTS + 1]) {
    const int64_t pitch = brz_pitch_for(p->size), value_pitch = brz_pitch_for(p->value_size);
    const int64_t sizes[PARTS] = {block_rows(p) * pitch, (int64_t)p->size * brz_pitch_for(KEYS),
                                  KEYS * value_pitch, ROWS * brz_greater(pitch, value_pitch),
                                  progress_floats(p)};
    starts[0] = 0;
    for (int part = 0; part < PARTS; part++) starts[part + 1] = starts[part] + sizes[part];
}

static room room_of(const run_context *c, int worker) {
    const brz_attention *p = &c->task->problem;
    float *at = (float *)brz_place_address(c->task->rooms, c->args) + worker * c->task->room_floats;
    int64_t starts[PARTS + 1];
    measure_room(p, starts);
    return (room){{at + starts[QUERIES], brz_pitch_for(p->size)},
                  {at + starts[TURNED_KEYS], brz_pitch_for(KEYS)},
                  {at + starts[VALUES], brz_pitch_for(p->value_size)},
                  at + starts[SPARE],
                  at + starts[PROGRESS]};
}

static bool is_read_in_place(const brz_attention *p, brz_attention_tensor tensor) {
    const brz_view *view = &p->views[tensor];
    return brz_attention_rows(p) <= FEW_ROWS && view->strides[BRZ_AT_COLUMN] == 1 &&
           !view->block_count && !p->scales[tensor].dtype && !p->zero_points[tensor].dtype &&
           (view->dtype == BRZ_F32 || view->dtype == BRZ_F16 || view->dtype == BRZ_BF16) &&
           (tensor == BRZ_ATT_KEY || p->value_size % BRZ_MAX_LANES == 0);
}

// Multiplies by the keys or the values where they lie, a run at a time.
static void multiply_in_place(const brz_sequence *s, brz_attention_tensor tensor,
                              const brz_key_block *block, brz_range columns, int rows,
                              brz_rows queries, brz_rows scores, brz_panels sums) {
    const brz_attention *p = &s->task->problem;
    const brz_view *view = &p->views[tensor];
    for (int at = columns.first, count; at < columns.end; at += count) {
        const brz_tile run = brz_key_run(s, block, at, 0);
        count = (int)brz_lesser(run.rows, columns.end - at);
        if (block->present[at] == 0) continue;
        const brz_factor factor = {brz_tile_address(&run, view), view->strides[BRZ_AT_TOKEN],
                                   view->dtype, tensor == BRZ_ATT_KEY};
        if (tensor == BRZ_ATT_KEY)
            brz_multiply(s, queries, rows, p->size, factor, brz_rows_at(scores, 0, at), count);
        else
            brz_accumulate(s, brz_rows_at(scores, 0, at), rows, count, factor, sums);
    }
}

static void rescale(const brz_sequence *s, brz_panels row, float factor) {
    for (int col = 0; col < row.cols; col += BRZ_PANEL, row.at += row.step)
        s->task->table->rescale(row.at, factor);
}

static void attend_block(const brz_sequence *s, brz_range rows, const brz_key_block *block,
                         const room *r, progress so_far) {
    const brz_attention *p = &s->task->problem;
    const bool keys_stay = is_read_in_place(p, BRZ_ATT_KEY);
    const bool values_stay = is_read_in_place(p, BRZ_ATT_VALUE);
    if (!keys_stay) brz_read_keys(s, BRZ_ATT_KEY, block, true, r->turned_keys, r->spare);
    if (!values_stay) brz_read_keys(s, BRZ_ATT_VALUE, block, false, r->values, r->spare);

    alignas(BRZ_LINE) float buffer[BRZ_STRIP * BRZ_SCORE_PITCH] = {0};
    alignas(BRZ_LINE) brz_row_extras extras = {0};
    const brz_rows scores = {buffer, BRZ_SCORE_PITCH};
    for (int top = 0; top < brz_range_count(rows); top += BRZ_STRIP) {
        const int height = (int)brz_lesser(brz_range_count(rows) - top, BRZ_STRIP);
        const int first_row = rows.first + top;
        const brz_range columns =
            brz_strip_columns(s, (brz_range){first_row, first_row + height}, block);
        const int width = brz_range_count(columns);
        if (!width) continue;
        const brz_rows queries = brz_rows_at(r->queries, top, 0);
        const brz_rows used = brz_rows_at(scores, 0, columns.first);
        const brz_panels sums = brz_panels_from(so_far.sums, top);

        if (keys_stay)
            multiply_in_place(s, BRZ_ATT_KEY, block, columns, height, queries, scores, sums);
        else
            brz_multiply(s, queries, height, p->size,
                         brz_factor_of(brz_rows_at(r->turned_keys, 0, columns.first)), used, width);
        for (int i = 0; i < height; i++) {
            const brz_score_row row = brz_score_row_of(s, first_row + i, block, columns,
                                                       brz_rows_at(scores, i, 0).at, &extras);
            const float factor = s->task->table->soften(&row, &so_far.states[top + i]);
            if (factor != 1) rescale(s, brz_panels_from(sums, i), factor);
        }
        if (values_stay)
            multiply_in_place(s, BRZ_ATT_VALUE, block, columns, height, queries, scores, sums);
        else
            brz_accumulate(s, used, height, width,
                           brz_factor_of(brz_rows_at(r->values, columns.first, 0)), sums);
    }
}

static void finish(const brz_sequence *s, brz_range rows, progress done) {
    const brz_attention *p = &s->task->problem;
    for (int i = 0; i < brz_range_count(rows); i++) {
        const brz_softmax_state state = done.states[i];
        brz_panels row = brz_panels_from(done.sums, i);
        if (state.sum != 0)
            rescale(s, row, s->dropout_factor / state.sum);
        else // it may have taken 0 times a NaN that another row sees
            for (int col = 0; col < row.cols; col += BRZ_PANEL, row.at += row.step)
                memset(row.at, 0, BRZ_PANEL * sizeof(float));
        if (!brz_attention_has(p, BRZ_ATT_LOG_SUM_EXP)) continue;
        const brz_tile tile = brz_row_run(s, rows.first + i, rows.first + i + 1, 1);
        *(float *)brz_tile_address(&tile, &p->views[BRZ_ATT_LOG_SUM_EXP]) =
            state.max + logf(state.sum);
    }
    brz_finish_rows(s, rows, done.sums);
}

// Later rows come first, since causal ones have more keys.
static brz_range rows_of(const brz_attention *p, int64_t block) {
    return brz_range_block(row_blocks(p) - 1 - block % row_blocks(p), ROWS, brz_attention_rows(p));
}

static progress shared_progress(const run_context *c, int64_t unit) {
    const brz_attention *p = &c->task->problem;
    return progress_at(p, (float *)brz_place_address(c->task->shared, c->args) +
                              unit * progress_floats(p));
}

static void attend(const void *context, int worker, int64_t unit) {
    const run_context *c = context;
    const brz_attention *p = &c->task->problem;
    const int splits = c->task->splits;
    const brz_sequence s = brz_sequence_open(c->task, c->args, unit / splits / row_blocks(p));
    const brz_range rows = rows_of(p, unit / splits), live = brz_range_both(rows, s.rows);
    const room r = room_of(c, worker);
    const progress so_far = splits > 1 ? shared_progress(c, unit) : progress_at(p, r.progress);
    memset(so_far.sums.at, 0, (size_t)progress_floats(p) * sizeof(float));
    for (int i = 0; i < brz_range_count(rows); i++) so_far.states[i].max = -INFINITY;
    brz_read_rows(&s, BRZ_ATT_QUERY, live, r.queries, r.spare);

    const brz_range reach = brz_keys_in_reach(&s, live);
    const int share = (int)brz_round_up(brz_ceil_div(brz_range_count(reach), splits), KEYS);
    const brz_range keys = brz_range_block(unit % splits, share, brz_range_count(reach));
    brz_key_block block;
    for (int at = keys.first; at < keys.end; at += KEYS) {
        block.keys =
            (brz_range){reach.first + at, reach.first + (int)brz_lesser(at + KEYS, keys.end)};
        brz_find_seen_keys(&s, live, &block);
        if (block.seen) attend_block(&s, live, &block, &r, so_far);
    }
    if (splits == 1) finish(&s, rows, so_far);
}

// Adds the shares to the first, in order.
static void merge(const void *context, int worker, int64_t block) {
    (void)worker;
    const run_context *c = context;
    const brz_attention *p = &c->task->problem;
    const brz_sequence s = brz_sequence_open(c->task, c->args, block / row_blocks(p));
    const brz_range rows = rows_of(p, block);
    const progress whole = shared_progress(c, block * c->task->splits);
    for (int split = 1; split < c->task->splits; split++) {
        const progress share = shared_progress(c, block * c->task->splits + split);
        for (int i = 0; i < brz_range_count(rows); i++) {
            const brz_softmax_state a = whole.states[i], b = share.states[i];
            if (b.sum == 0) continue;
            const float max = fmaxf(a.max, b.max), ours = expf(a.max - max),
                        theirs = expf(b.max - max);
            whole.states[i] = (brz_softmax_state){max, a.sum * ours + b.sum * theirs};
            for (int col = 0; col < p->value_size; col++) {
                const int64_t at =
                    col / BRZ_PANEL * whole.sums.step + i * BRZ_PANEL + col % BRZ_PANEL;
                whole.sums.at[at] = whole.sums.at[at] * ours + share.sums.at[at] * theirs;
            }
        }
    }
    finish(&s, rows, whole);
}

static brz_status run(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_attention_task *task = state;
    const run_context context = {task, args};
    const int64_t blocks = all_blocks(&task->problem);
    brz_share_units(stream->device, task->workers, blocks * task->splits, attend, &context);
    if (task->splits > 1) brz_share_units(stream->device, task->workers, blocks, merge, &context);
    return BRZ_OK;
}

brz_task brz_attention_forward(brz_plan *plan, brz_attention_task *task) {
    const brz_attention *p = &task->problem;
    const int64_t blocks = all_blocks(p), most = brz_attention_band(p, ROWS) / LEAST_SHARE;
    task->splits = (int)brz_greater(brz_lesser(ENOUGH_UNITS / blocks, most), 1);
    task->workers = (int)brz_lesser(task->workers, blocks * task->splits);
    int64_t starts[PARTS + 1];
    measure_room(p, starts);
    task->room_floats = starts[PARTS];
    if (task->splits > 1)
        task->shared = brz_plan_scratch(plan, blocks * task->splits * progress_floats(p) *
                                                  (int64_t)sizeof(float));
    return (brz_task){.run = run, .state = task};
}
