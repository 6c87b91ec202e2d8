#include "cpu/attention_blocks.h"

#include <math.h>
#include <string.h>

static const void *element_of(const brz_sequence *s, brz_attention_tensor tensor, int64_t entry) {
    const brz_view *view = &s->task->problem.views[tensor];
    return (const int32_t *)brz_place_address(view->place, s->args) + s->index * view->strides[0] +
           entry * view->strides[1];
}

static int length_of(const brz_sequence *s, brz_attention_tensor tensor, int most) {
    if (!brz_attention_has(&s->task->problem, tensor)) return most;
    return (int)brz_greater(brz_lesser(*(const int32_t *)element_of(s, tensor, 0), most), 0);
}

// Negative if there is none.
static int page_of(const brz_sequence *s, int key) {
    const brz_attention *p = &s->task->problem;
    if (!brz_attention_has(p, BRZ_ATT_PAGE_TABLE)) return s->index;
    const int page = *(const int32_t *)element_of(s, BRZ_ATT_PAGE_TABLE, key / p->page_size);
    return page < p->pages ? page : -1;
}

static void prepare_dropout(brz_sequence *s) {
    const brz_attention *p = &s->task->problem;
    s->lottery.is_legacy = !brz_attention_has(p, BRZ_ATT_SEED + 1);
    for (int i = 0; i < BRZ_COUNT(s->lottery.words); i++)
        if (brz_attention_has(p, BRZ_ATT_SEED + i))
            memcpy(&s->lottery.words[i], element_of(s, BRZ_ATT_SEED + i, 0), sizeof(uint32_t));
    const float given = *(const float *)element_of(s, BRZ_ATT_DROPOUT, 0);
    const float probability = given > 0 && given < 1 ? given : 0;
    s->lottery.threshold = (uint32_t)ceilf(probability * 0x1p32f);
    s->dropout_factor = given >= 1 ? 0 : 1 / (1 - probability);
}

brz_sequence brz_sequence_open(const brz_attention_task *task, const brz_ref *args,
                               int64_t number) {
    const brz_attention *p = &task->problem;
    brz_sequence s = {.task = task,
                      .args = args,
                      .index = (int)(number / p->key_heads),
                      .key_head = (int)(number % p->key_heads),
                      .dropout_factor = 1};
    const int queries = length_of(&s, BRZ_ATT_QUERY_LENGTHS, p->queries);
    s.rows.end = queries * p->group;
    s.keys.end = length_of(&s, BRZ_ATT_KEY_LENGTHS, p->keys);
    s.shift = p->from_end ? s.keys.end - queries : 0;
    if (brz_attention_has(p, BRZ_ATT_DROPOUT)) prepare_dropout(&s);
    return s;
}

brz_range brz_keys_in_reach(const brz_sequence *s, brz_range rows) {
    const brz_attention *p = &s->task->problem;
    if (!brz_range_count(rows)) return (brz_range){0, 0};
    return brz_range_both(s->keys,
                          (brz_range){rows.first / p->group + s->shift - p->before,
                                      (rows.end - 1) / p->group + s->shift + p->after + 1});
}

brz_range brz_rows_in_reach(const brz_sequence *s, brz_range keys) {
    const brz_attention *p = &s->task->problem;
    const brz_range queries = brz_range_both(
        (brz_range){0, s->rows.end / p->group},
        (brz_range){keys.first - s->shift - p->after, keys.end - s->shift + p->before});
    if (!brz_range_count(queries)) return (brz_range){0, 0};
    return (brz_range){queries.first * p->group, queries.end * p->group};
}

static brz_tile tile_at(const brz_sequence *s, int outer, int head, int token, int rows, int cols) {
    return (brz_tile){s->task->kernels, s->args, 4,    BRZ_AT_TOKEN,
                      BRZ_AT_COLUMN,    rows,    cols, {outer, head, token}};
}

brz_tile brz_row_run(const brz_sequence *s, int row, int end, int cols) {
    const int group = s->task->problem.group;
    return tile_at(s, s->index, s->key_head * group + row % group, row / group,
                   (end - row + group - 1) / group, cols);
}

brz_tile brz_key_run(const brz_sequence *s, const brz_key_block *block, int at, int cols) {
    const int page_size = s->task->problem.page_size, key = block->keys.first + at;
    const int most = (int)brz_lesser(block->keys.end - key, page_size - key % page_size);
    int count = block->seen == brz_range_count(block->keys) ? most : 1;
    while (count < most && block->present[at + count] == block->present[at]) count++;
    return tile_at(s, page_of(s, key), s->key_head, key % page_size, count, cols);
}

static void read_mask(const brz_sequence *s, int row, brz_range keys, float *to) {
    brz_tile tile = brz_row_run(s, row, row + 1, brz_range_count(keys));
    tile.at[BRZ_AT_COLUMN] = keys.first;
    brz_tile_read(&tile, &s->task->problem.views[BRZ_ATT_MASK], (brz_rows){to, 0});
}

// The last row comes first: under a causal mask it sees all that the others do.
static void apply_mask(const brz_sequence *s, brz_range rows, brz_key_block *block) {
    const brz_attention *p = &s->task->problem;
    const int64_t *strides = p->views[BRZ_ATT_MASK].strides;
    const float hidden = brz_attention_mask_is_boolean(p) ? 0 : -INFINITY;
    const int count = brz_range_count(block->keys);
    if (!strides[BRZ_AT_HEAD] && !strides[BRZ_AT_TOKEN] && !p->views[BRZ_ATT_MASK].block_count)
        rows.end = rows.first + 1;
    float mask[BRZ_MOST_KEYS];
    int allowed[BRZ_MOST_KEYS] = {0}, found = 0;
    for (int row = rows.end - 1; row >= rows.first && found < count; row--) {
        read_mask(s, row, block->keys, mask);
        found = 0;
        for (int k = 0; k < count; k++) found += allowed[k] |= mask[k] != hidden;
    }
    for (int k = 0; k < count; k++) block->present[k] *= (float)allowed[k];
}

void brz_find_seen_keys(const brz_sequence *s, brz_range rows, brz_key_block *block) {
    const int count = block->seen = brz_range_count(block->keys);
    memset(block->present, 0, sizeof block->present);
    for (int at = 0; at < count;) {
        const brz_tile run = brz_key_run(s, block, at, 0);
        for (const int end = at + run.rows; at < end; at++)
            block->present[at] = run.at[BRZ_AT_SEQUENCE] >= 0;
    }
    if (brz_attention_has(&s->task->problem, BRZ_ATT_MASK)) apply_mask(s, rows, block);
    int seen = 0;
    for (int k = 0; k < count; k++) seen += block->present[k] != 0;
    block->seen = seen;
}

static void apply_factors(const brz_tile *tile, const brz_view *factors, brz_algorithm algorithm,
                          brz_rows x, float *spare) {
    if (!factors->dtype) return;
    const brz_step_job job = {.out = x,
                              .x = x,
                              .y = brz_tile_fetch(tile, factors, spare),
                              .rows = tile->rows,
                              .cols = tile->cols};
    tile->kernels->step(algorithm, &job);
}

static void read_input(const brz_attention *p, brz_attention_tensor tensor, const brz_tile *tile,
                       brz_rows to, float *spare) {
    brz_tile_read(tile, &p->views[tensor], to);
    if (tensor > BRZ_ATT_VALUE) return;
    apply_factors(tile, &p->zero_points[tensor], BRZ_SUB, to, spare);
    apply_factors(tile, &p->scales[tensor], BRZ_MUL, to, spare);
}

void brz_read_keys(const brz_sequence *s, brz_attention_tensor tensor, const brz_key_block *block,
                   bool turned, brz_rows to, float *spare) {
    const brz_attention *p = &s->task->problem;
    const int size = tensor == BRZ_ATT_KEY ? p->size : p->value_size;
    for (int at = 0, count; at < brz_range_count(block->keys); at += count) {
        brz_tile run = brz_key_run(s, block, at, size);
        count = run.rows;
        if (turned) {
            run.row_axis = BRZ_AT_COLUMN, run.rows = size;
            run.col_axis = BRZ_AT_TOKEN, run.cols = count;
        }
        const brz_rows part = turned ? brz_rows_at(to, 0, at) : brz_rows_at(to, at, 0);
        if (block->present[at] != 0)
            read_input(p, tensor, &run, part, spare);
        else
            for (int row = 0; row < run.rows; row++)
                memset(part.at + row * part.pitch, 0, (size_t)run.cols * sizeof(float));
    }
}

void brz_read_rows(const brz_sequence *s, brz_attention_tensor tensor, brz_range rows, brz_rows to,
                   float *spare) {
    const brz_attention *p = &s->task->problem;
    const int size = tensor == BRZ_ATT_QUERY ? p->size : p->value_size;
    for (int i = 0; i < p->group && i < brz_range_count(rows); i++) {
        const brz_tile run = brz_row_run(s, rows.first + i, rows.end, size);
        read_input(p, tensor, &run, (brz_rows){to.at + i * to.pitch, p->group * to.pitch}, spare);
    }
}

static brz_range columns_of(const brz_key_block *block, brz_range keys) {
    const brz_range both = brz_range_both(keys, block->keys);
    if (!brz_range_count(both)) return (brz_range){0, 0};
    return (brz_range){both.first - block->keys.first, both.end - block->keys.first};
}

brz_range brz_strip_columns(const brz_sequence *s, brz_range strip, const brz_key_block *block) {
    const brz_range columns = columns_of(block, brz_keys_in_reach(s, strip));
    return (brz_range){columns.first / BRZ_MAX_LANES * BRZ_MAX_LANES, columns.end};
}

brz_score_row brz_score_row_of(const brz_sequence *s, int row, const brz_key_block *block,
                               brz_range written, float *scores, brz_row_extras *extras) {
    const brz_attention *p = &s->task->problem;
    const brz_range reach = columns_of(block, brz_keys_in_reach(s, (brz_range){row, row + 1}));
    const brz_range keys = {block->keys.first + reach.first, block->keys.first + reach.end};
    brz_score_row job = {.scores = scores,
                         .present =
                             block->seen < brz_range_count(block->keys) ? block->present : NULL,
                         .from = written.first,
                         .to = written.end,
                         .first = reach.first,
                         .end = reach.end,
                         .scale = p->scale,
                         .soft_cap = p->soft_cap};
    if (!brz_range_count(reach)) return job;
    if (brz_attention_has(p, BRZ_ATT_MASK)) {
        read_mask(s, row, keys, extras->mask + reach.first);
        *(brz_attention_mask_is_boolean(p) ? &job.allowed : &job.added) = extras->mask;
    }
    if (brz_attention_has(p, BRZ_ATT_DROPOUT)) {
        const int64_t head =
            ((int64_t)s->index * p->key_heads + s->key_head) * p->group + row % p->group;
        const int64_t position =
            (head * p->queries + row / p->group) * brz_attention_dropout_pitch(p);
        s->task->kernels->draw(&s->lottery, position + keys.first, 1, brz_range_count(keys),
                               extras->kept + reach.first);
        job.kept = extras->kept;
    }
    return job;
}
