// A unit of work is some rows against some keys, a block of each at a time. With enough sequences
// a unit is a whole one, and finds all three gradients. Otherwise there is a unit for each block of
// rows and one for each block of keys, and both find the weights. Sums run in the same order.
#include <stdalign.h>
#include <string.h>

#include "cpu/attention_blocks.h"
#include "cpu/workers.h"

enum { ROWS = 16 * BRZ_STRIP, KEYS = 128 };

enum {
    QUERIES,
    DIFF_DSTS,
    KEYS_AS_ROWS,
    TURNED_KEYS,
    TURNED_VALUES,
    WEIGHTS,
    GRADIENTS,
    TURNED, // the weights or their gradients
    DIFF_KEYS,
    DIFF_VALUES,
    DIFF_QUERIES,
    PARTS,
};

typedef struct run_context {
    const brz_attention_task *task;
    const brz_ref *args;
} run_context;

typedef struct unit {
    brz_sequence sequence;
    brz_range rows, keys;
    bool finds_diff_query, finds_others;
    brz_row_gradient *given; // for each of the sequence's rows
    brz_rows parts[PARTS];
    brz_panels diff_queries, diff_keys, diff_values;
} unit;

static int64_t sequences_of(const brz_attention *p) { return (int64_t)p->batch * p->key_heads; }
static int64_t row_blocks(const brz_attention *p) {
    return brz_ceil_div(brz_attention_rows(p), ROWS);
}

static int64_t units_of_sequence(const brz_attention_task *task) {
    return task->splits == 1 ? 1
                             : row_blocks(&task->problem) + brz_ceil_div(task->problem.keys, KEYS);
}

// Returns the floats that the parts take; `room` may be NULL to learn only that.
static int64_t divide_room(const brz_attention_task *task, float *room, brz_rows parts[PARTS]) {
    const brz_attention *p = &task->problem;
    const int64_t pitch = brz_pitch_for(p->size), across = brz_pitch_for(KEYS);
    const int64_t shapes[PARTS][2] = {
        [QUERIES] = {ROWS, pitch},
        [DIFF_DSTS] = {ROWS, brz_pitch_for(p->value_size)},
        [KEYS_AS_ROWS] = {KEYS, pitch},
        [TURNED_KEYS] = {p->size, across},
        [TURNED_VALUES] = {p->value_size, across},
        [WEIGHTS] = {ROWS, across},
        [GRADIENTS] = {ROWS, across},
        [TURNED] = {KEYS, brz_pitch_for(ROWS)},
        [DIFF_KEYS] = {KEYS, brz_panels_floats(1, p->size)},
        [DIFF_VALUES] = {KEYS, brz_panels_floats(1, p->value_size)},
        [DIFF_QUERIES] = {task->splits == 1 ? brz_attention_rows(p) : ROWS,
                          brz_panels_floats(1, p->size)}};
    int64_t floats = 0;
    for (int part = 0; part < PARTS; part++) {
        if (room) parts[part] = (brz_rows){room + floats, shapes[part][1]};
        floats += shapes[part][0] * shapes[part][1];
    }
    return floats;
}

static unit open_unit(const run_context *c, int worker, int64_t sequence) {
    const brz_attention_task *task = c->task;
    unit u = {.sequence = brz_sequence_open(task, c->args, sequence),
              .rows = {0, brz_attention_rows(&task->problem)},
              .keys = {0, task->problem.keys}};
    u.given = (brz_row_gradient *)brz_place_address(task->shared, c->args) + sequence * u.rows.end;
    divide_room(task, (float *)brz_place_address(task->rooms, c->args) + worker * task->room_floats,
                u.parts);
    return u;
}

static brz_panels zeroed_panels(brz_rows part, int rows, int cols) {
    memset(part.at, 0, (size_t)brz_panels_floats(rows, cols) * sizeof(float));
    return (brz_panels){part.at, (int64_t)rows * BRZ_PANEL, cols};
}

// The first phase: what each row's weights and gradients are relative to.
static void summarise_rows(const void *context, int worker, int64_t block) {
    const run_context *c = context;
    const brz_attention *p = &c->task->problem;
    const unit u = open_unit(c, worker, block / row_blocks(p));
    const brz_sequence *s = &u.sequence;
    const brz_range rows = brz_range_block(block % row_blocks(p), ROWS, s->rows.end);
    const brz_rows diff_dsts = u.parts[DIFF_DSTS], dsts = u.parts[DIFF_VALUES];
    brz_read_rows(s, BRZ_ATT_DIFF_DST, rows, diff_dsts, NULL);
    brz_read_rows(s, BRZ_ATT_DST, rows, dsts, NULL);
    for (int i = 0; i < brz_range_count(rows); i++) {
        float mean[BRZ_MAX_LANES];
        const brz_factor dst = {brz_rows_at(dsts, i, 0).at, 0, BRZ_F32, true};
        brz_multiply(s, brz_rows_at(diff_dsts, i, 0), 1, p->value_size, dst, (brz_rows){mean, 0},
                     1);
        const brz_tile tile = brz_row_run(s, rows.first + i, rows.first + i + 1, 1);
        const float *log_sum_exp =
            (const float *)brz_tile_address(&tile, &p->views[BRZ_ATT_LOG_SUM_EXP]);
        u.given[rows.first + i] = (brz_row_gradient){*log_sum_exp, mean[0]};
    }
}

// Fills a strip of WEIGHTS and GRADIENTS, and adds to its rows' diff_query.
static void weigh_strip(const unit *u, brz_range strip, int top, const brz_key_block *block,
                        brz_row_extras *extras) {
    const brz_sequence *s = &u->sequence;
    const brz_attention *p = &s->task->problem;
    const brz_rows *parts = u->parts;
    const brz_range columns = brz_strip_columns(s, strip, block),
                    all = {0, brz_range_count(block->keys)};
    const int height = brz_range_count(strip), left = columns.first,
              width = brz_range_count(columns);
    brz_multiply(s, brz_rows_at(parts[QUERIES], top, 0), height, p->size,
                 brz_factor_of(brz_rows_at(parts[TURNED_KEYS], 0, left)),
                 brz_rows_at(parts[WEIGHTS], top, left), width);
    brz_multiply(s, brz_rows_at(parts[DIFF_DSTS], top, 0), height, p->value_size,
                 brz_factor_of(brz_rows_at(parts[TURNED_VALUES], 0, left)),
                 brz_rows_at(parts[GRADIENTS], top, left), width);
    for (int i = 0; i < height; i++) {
        const brz_score_row row = brz_score_row_of(
            s, strip.first + i, block, all, brz_rows_at(parts[WEIGHTS], top + i, 0).at, extras);
        s->task->table->differentiate(&row, u->given[strip.first + i], s->dropout_factor,
                                      brz_rows_at(parts[GRADIENTS], top + i, 0).at);
    }
    if (u->finds_diff_query)
        brz_accumulate(s, brz_rows_at(parts[GRADIENTS], top, left), height, width,
                       brz_factor_of(brz_rows_at(parts[KEYS_AS_ROWS], left, 0)),
                       brz_panels_from(u->diff_queries, strip.first - u->rows.first));
}

// sums += weights^T vectors
static void accumulate_turned(const unit *u, brz_rows weights, int rows, int keys, brz_rows vectors,
                              brz_panels sums) {
    const brz_patch columns = {(char *)weights.at,
                               BRZ_F32,
                               keys,
                               rows,
                               sizeof(float),
                               weights.pitch * (int64_t)sizeof(float)};
    u->sequence.task->kernels->read(&columns, u->parts[TURNED]);
    brz_accumulate(&u->sequence, u->parts[TURNED], keys, rows, brz_factor_of(vectors), sums);
}

// `skipped` keys of the block on the grid come before `block`.
static void differentiate_block(const unit *u, brz_range rows, const brz_key_block *block,
                                int skipped) {
    const brz_sequence *s = &u->sequence;
    const brz_rows *parts = u->parts;
    const int keys = brz_range_count(block->keys);
    alignas(BRZ_LINE) brz_row_extras extras = {0};
    brz_read_keys(s, BRZ_ATT_KEY, block, true, parts[TURNED_KEYS], NULL);
    brz_read_keys(s, BRZ_ATT_VALUE, block, true, parts[TURNED_VALUES], NULL);
    if (u->finds_diff_query) brz_read_keys(s, BRZ_ATT_KEY, block, false, parts[KEYS_AS_ROWS], NULL);
    for (int first = rows.first; first < rows.end; first += ROWS) {
        const brz_range some = brz_range_both(rows, (brz_range){first, first + ROWS});
        const int height = brz_range_count(some);
        brz_read_rows(s, BRZ_ATT_QUERY, some, parts[QUERIES], NULL);
        brz_read_rows(s, BRZ_ATT_DIFF_DST, some, parts[DIFF_DSTS], NULL);
        for (int top = 0; top < height; top += BRZ_STRIP)
            weigh_strip(u, brz_range_both(some, (brz_range){first + top, first + top + BRZ_STRIP}),
                        top, block, &extras);
        if (!u->finds_others) continue;
        accumulate_turned(u, parts[WEIGHTS], height, keys, parts[DIFF_DSTS],
                          brz_panels_from(u->diff_values, skipped));
        accumulate_turned(u, parts[GRADIENTS], height, keys, parts[QUERIES],
                          brz_panels_from(u->diff_keys, skipped));
    }
}

static void write_keys(const brz_sequence *s, brz_attention_tensor tensor, brz_range keys,
                       brz_panels sums) {
    const brz_key_block whole = {.keys = keys, .seen = brz_range_count(keys)};
    for (int col = 0; col < sums.cols; col += BRZ_PANEL, sums.at += sums.step) {
        brz_tile tile = brz_key_run(s, &whole, 0, (int)brz_lesser(sums.cols - col, BRZ_PANEL));
        tile.at[BRZ_AT_COLUMN] = col;
        brz_tile_write(&tile, &s->task->problem.views[tensor], (brz_rows){sums.at, BRZ_PANEL});
    }
}

static void differentiate(const void *context, int worker, int64_t index) {
    const run_context *c = context;
    const brz_attention *p = &c->task->problem;
    const bool is_whole = c->task->splits == 1;
    const int64_t part = index % units_of_sequence(c->task);
    unit u = open_unit(c, worker, index / units_of_sequence(c->task));
    const brz_sequence *s = &u.sequence;
    u.finds_diff_query = is_whole || part < row_blocks(p);
    u.finds_others = is_whole || !u.finds_diff_query;
    if (!u.finds_others) u.rows = brz_range_block(part, ROWS, u.rows.end);
    if (!u.finds_diff_query) u.keys = brz_range_block(part - row_blocks(p), KEYS, u.keys.end);

    if (u.finds_diff_query)
        u.diff_queries = zeroed_panels(u.parts[DIFF_QUERIES], brz_range_count(u.rows), p->size);
    const brz_range reach = brz_keys_in_reach(s, s->rows);
    for (int first = u.keys.first; first < u.keys.end; first += KEYS) {
        const brz_range keys = brz_range_both(u.keys, (brz_range){first, first + KEYS});
        if (u.finds_others) {
            u.diff_keys = zeroed_panels(u.parts[DIFF_KEYS], brz_range_count(keys), p->size);
            u.diff_values =
                zeroed_panels(u.parts[DIFF_VALUES], brz_range_count(keys), p->value_size);
        }
        brz_key_block block = {.keys = brz_range_both(keys, reach)};
        const brz_range rows = brz_range_both(u.rows, brz_rows_in_reach(s, block.keys));
        if (brz_range_count(block.keys) && brz_range_count(rows))
            brz_find_seen_keys(s, rows, &block);
        if (block.seen) differentiate_block(&u, rows, &block, block.keys.first - first);
        if (!u.finds_others) continue;
        write_keys(s, BRZ_ATT_DIFF_KEY, keys, u.diff_keys);
        write_keys(s, BRZ_ATT_DIFF_VALUE, keys, u.diff_values);
    }
    if (u.finds_diff_query) brz_finish_rows(s, u.rows, u.diff_queries);
}

static brz_status run(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_attention_task *task = state;
    const run_context context = {task, args};
    const int64_t sequences = sequences_of(&task->problem);
    brz_share_units(stream->device, task->workers, sequences * row_blocks(&task->problem),
                    summarise_rows, &context);
    brz_share_units(stream->device, task->workers, sequences * units_of_sequence(task),
                    differentiate, &context);
    return BRZ_OK;
}

brz_task brz_attention_backward(brz_plan *plan, brz_attention_task *task) {
    enum { PRODUCTS_WHOLE = 5, PRODUCTS_APART = 7 };
    const int64_t sequences = sequences_of(&task->problem);
    task->splits =
        PRODUCTS_WHOLE * brz_round_up(sequences, task->workers) <= PRODUCTS_APART * sequences ? 1
                                                                                              : 2;
    task->workers = (int)brz_lesser(task->workers, sequences * units_of_sequence(task));
    task->room_floats = divide_room(task, NULL, NULL);
    task->shared = brz_plan_scratch(plan, sequences * brz_attention_rows(&task->problem) *
                                              (int64_t)sizeof(brz_row_gradient));
    return (brz_task){.run = run, .state = task};
}
