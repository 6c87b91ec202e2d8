// What attention's two passes share: a sequence's blocks of rows and keys, as floats in a worker's
// room, and their products. Blocks follow from the sizes alone, so threads never change a bit.
#pragma once

#include "cpu/attention_kernels.h"
#include "cpu/tile.h"
#include "plan/attention.h"

enum {
    BRZ_MOST_KEYS = 256,                                 // in a block
    BRZ_SCORE_PITCH = BRZ_MOST_KEYS + 3 * BRZ_MAX_LANES, // the kernels write whole vectors
};

typedef struct brz_attention_task {
    const brz_cpu_kernels *kernels;
    const brz_attention_table *table;
    int workers;
    int splits;          // forward: of the keys. Backward: 2 to find diff_query apart from the rest
    brz_place rooms;     // one for each worker
    brz_place shared;    // what one phase leaves for the next
    int64_t room_floats; // a multiple of a cache line
    brz_attention problem;
} brz_attention_task;

// Each fills in a task that has its problem and workers.
brz_task brz_attention_forward(brz_plan *plan, brz_attention_task *task);
brz_task brz_attention_backward(brz_plan *plan, brz_attention_task *task);

typedef struct brz_range {
    int first, end;
} brz_range;

static inline int brz_range_count(brz_range range) {
    return (int)brz_greater(range.end - range.first, 0);
}
static inline brz_range brz_range_both(brz_range a, brz_range b) {
    return (brz_range){(int)brz_greater(a.first, b.first), (int)brz_lesser(a.end, b.end)};
}
// Block `index` of those of `size` that `count` things make.
static inline brz_range brz_range_block(int64_t index, int size, int count) {
    return (brz_range){(int)(index * size), (int)brz_lesser((index + 1) * size, count)};
}

// One key head of one sequence, in one run.
typedef struct brz_sequence {
    const brz_attention_task *task;
    const brz_ref *args;
    int index, key_head;
    brz_range rows, keys; // those that exist
    int shift;            // from a query to its own key
    brz_lottery lottery;
    float dropout_factor;
} brz_sequence;

// `number` counts over the batch and the key heads.
brz_sequence brz_sequence_open(const brz_attention_task *task, const brz_ref *args, int64_t number);
brz_range brz_keys_in_reach(const brz_sequence *s, brz_range rows);
brz_range brz_rows_in_reach(const brz_sequence *s, brz_range keys);

typedef struct brz_key_block {
    brz_range keys;
    int seen;                       // how many of them some row sees
    float present[BRZ_SCORE_PITCH]; // 1 for those, else 0
} brz_key_block;

void brz_find_seen_keys(const brz_sequence *s, brz_range rows, brz_key_block *block);
// The tile of a block's keys from its key `at` on, that lie in one page and are all seen or all
// not.
brz_tile brz_key_run(const brz_sequence *s, const brz_key_block *block, int at, int cols);
// The tile of `row` and every group-th row after it, up to `end`: these have one head.
brz_tile brz_row_run(const brz_sequence *s, int row, int end, int cols);

// `spare` is as large as `to`. Unseen keys read as zeros; `turned` gives each key a column.
void brz_read_keys(const brz_sequence *s, brz_attention_tensor tensor, const brz_key_block *block,
                   bool turned, brz_rows to, float *spare);
void brz_read_rows(const brz_sequence *s, brz_attention_tensor tensor, brz_range rows, brz_rows to,
                   float *spare);

// Room for one row's mask and dropout.
typedef struct brz_row_extras {
    float mask[BRZ_SCORE_PITCH], kept[BRZ_SCORE_PITCH];
} brz_row_extras;

// Describes a row's scores against a block, of which the columns in `written` are to be weighed.
brz_score_row brz_score_row_of(const brz_sequence *s, int row, const brz_key_block *block,
                               brz_range written, float *scores, brz_row_extras *extras);
// The block's columns that a strip of rows reaches, from a whole vector on.
brz_range brz_strip_columns(const brz_sequence *s, brz_range strip, const brz_key_block *block);

// Sums that grow over many products: each BRZ_PANEL columns are rows of their own.
typedef struct brz_panels {
    float *at;
    int64_t step; // from one panel to the next
    int cols;
} brz_panels;

static inline int64_t brz_panels_floats(int64_t rows, int cols) {
    return rows * brz_round_up(cols, BRZ_PANEL);
}
static inline brz_panels brz_panels_from(brz_panels panels, int64_t row) {
    return (brz_panels){panels.at + row * BRZ_PANEL, panels.step, panels.cols};
}
// A pitch that takes whole vectors, and spreads rows over the cache's sets.
static inline int brz_pitch_for(int cols) {
    return (int)(brz_ceil_div(cols, BRZ_MAX_LANES) | 1) * BRZ_MAX_LANES;
}
static inline brz_rows brz_rows_at(brz_rows rows, int64_t row, int col) {
    return (brz_rows){rows.at + row * rows.pitch + col, rows.pitch};
}

// The right side of a product. With `by_columns` it has a line for each column, else for each k.
typedef struct brz_factor {
    const void *at;
    int64_t pitch; // in elements
    brz_dtype dtype;
    bool by_columns;
} brz_factor;

static inline brz_factor brz_factor_of(brz_rows rows) {
    return (brz_factor){rows.at, rows.pitch, BRZ_F32, false};
}

// c = a b, and c += a b.
void brz_multiply(const brz_sequence *s, brz_rows a, int rows, int depth, brz_factor b, brz_rows c,
                  int cols);
void brz_accumulate(const brz_sequence *s, brz_rows a, int rows, int depth, brz_factor b,
                    brz_panels c);
// Sends the sums of these rows through the problem's chain.
void brz_finish_rows(const brz_sequence *s, brz_range rows, brz_panels sums);
