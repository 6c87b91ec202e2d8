// Brings a block's operands into the form that its micro-kernel reads.
#pragma once

#include "cpu/blocks.h"
#include "cpu/tile.h"

// One worker's block, and its share of the scratch.
typedef struct brz_work {
    const brz_blocks_task *task;
    brz_tile result;
    int64_t first_k, end_k;
    float *packed_a, *packed_b, *sums;
    float *words, *factors; // a panel of 4- or 8-bit weights, and what decodes it
    uint32_t *quads, *row_terms, *column_terms; // for integer sums
    brz_codes codes;
    brz_settle_job settling;
} brz_work;

// In floats: an odd number of cache lines, so that a strip's rows fall into different sets.
static inline int64_t brz_packed_a_pitch(const brz_blocking *b) {
    const int per_line = b->form == BRZ_BOTH_QUADS ? 64 : brz_takes_integers(b->form) ? 32 : 16;
    return (brz_ceil_div(b->k, per_line) | 1) * 16;
}

// The part of a tile that starts `row` and `col` in, and has at most `rows` and `cols`.
brz_tile brz_tile_part(const brz_tile *tile, int row, int col, int rows, int cols);

// Each sets its operand in `product`. Those for b also set the depth, and give the panel's form.
void brz_prepare_float_a(brz_work *work, const brz_tile *slice, brz_product *product);
brz_product_form brz_prepare_float_b(brz_work *work, const brz_tile *panel, brz_product *product);
void brz_prepare_integer_a(brz_work *work, const brz_tile *slice, brz_product *product);
brz_product_form brz_prepare_integer_b(brz_work *work, const brz_tile *panel, brz_product *product);

// Ends a slice of a tile of integer sums, whose first row is the block's `top`.
void brz_settle_integers(const brz_work *work, const brz_tile *tile, int top, brz_rows sums,
                         bool is_last);

// As brz_tile_address, but also for 4-bit elements.
const char *brz_panel_address(const brz_tile *panel, const brz_view *b);
// Where blocking.words says that it can: the panel as rows of BRZ_PANEL words.
const char *brz_panel_words(const brz_work *work, const brz_tile *panel);
