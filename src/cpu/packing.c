// Packs the operands of products that are summed in f32, applying their factors.
#include "cpu/packing.h"

#include <stdalign.h>
#include <string.h>

brz_tile brz_tile_part(const brz_tile *tile, int row, int col, int rows, int cols) {
    brz_tile part = *tile;
    part.at[part.row_axis] += row;
    part.at[part.col_axis] += col;
    part.rows = (int)brz_lesser(rows, tile->rows - row);
    part.cols = (int)brz_lesser(cols, tile->cols - col);
    return part;
}

static void apply(const brz_tile *tile, brz_algorithm algorithm, const brz_view *factor,
                  brz_rows values) {
    if (!brz_is_present(factor)) return;
    alignas(BRZ_LINE) float buffer[BRZ_TILE_FLOATS];
    tile->kernels->step(algorithm, &(brz_step_job){.out = values,
                                                   .x = values,
                                                   .y = brz_tile_fetch(tile, factor, buffer),
                                                   .rows = tile->rows,
                                                   .cols = tile->cols});
}

static void dequantise(const brz_tile *tile, const brz_view *view, const brz_factors *factors,
                       brz_rows to) {
    enum { ROWS = BRZ_TILE_FLOATS / BRZ_PANEL };
    if (!tile->rows || !tile->cols) return;
    brz_tile_read(tile, view, to);
    for (int row = 0; row < tile->rows && brz_has_factors(factors); row += ROWS) {
        for (int col = 0; col < tile->cols; col += BRZ_PANEL) {
            const brz_tile part = brz_tile_part(tile, row, col, ROWS, BRZ_PANEL);
            const brz_rows values = {to.at + row * to.pitch + col, to.pitch};
            apply(&part, BRZ_SUB, &factors->zero_points, values);
            apply(&part, BRZ_MUL, &factors->scales, values);
        }
    }
}

void brz_prepare_float_a(brz_work *work, const brz_tile *slice, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_view *a = &work->task->problem.a;
    if (!blocking->packs_a) {
        product->a = brz_tile_address(slice, a);
        product->a_pitch = a->strides[slice->row_axis] * brz_dtype_bytes(a->dtype);
        return;
    }
    const brz_rows packed = {work->packed_a, brz_packed_a_pitch(blocking)};
    product->a = (const char *)packed.at;
    product->a_pitch = packed.pitch * (int64_t)sizeof(float);
    dequantise(slice, a, &work->task->problem.a_factors, packed);

    const int depth = (int)brz_round_up(slice->cols, brz_k_per_step(blocking->form));
    for (int row = 0; row < slice->rows && depth > slice->cols; row++)
        for (int k = slice->cols; k < depth; k++) packed.at[row * packed.pitch + k] = 0;
    if (brz_takes_pairs(blocking->form)) // back to bf16, in place
        slice->kernels->write(
            &(brz_patch){(char *)packed.at, BRZ_BITS16, slice->rows, depth, product->a_pitch, 2},
            packed);
}

static void pack_pairs(const brz_tile *panel, const brz_view *b, float *packed) {
    const brz_rows rows = {packed, BRZ_PANEL};
    brz_patch from = {brz_tile_address(panel, b),
                      BRZ_BF16,
                      panel->rows,
                      panel->cols,
                      2 * b->strides[BRZ_AXIS_K],
                      2 * b->strides[panel->col_axis]};
    if (!b->block_count && from.row_step == 2 && from.rows % 2 == 0) { // the pairs exist already
        panel->kernels->read(
            &(brz_patch){from.at, BRZ_F32, from.rows / 2, from.cols, 4, from.col_step}, rows);
        return;
    }
    if (b->block_count || from.col_step != 2) {
        brz_tile_read(panel, b, rows);
        from = (brz_patch){(char *)packed, BRZ_F32, from.rows, from.cols, 4 * rows.pitch, 4};
    }
    panel->kernels->pair_rows(&from, packed);
}

const char *brz_panel_address(const brz_tile *panel, const brz_view *b) {
    const char *base = brz_place_address(b->place, panel->args), *at = brz_tile_address(panel, b);
    return brz_dtype_is_nibble(b->dtype) ? base + (at - base) / 2 : at;
}

const char *brz_panel_words(const brz_work *work, const brz_tile *panel) {
    const brz_view *b = &work->task->problem.b;
    const char *at = brz_panel_address(panel, b);
    if (work->task->blocking.words == BRZ_WORDS_IN_PANELS) return at;
    const int bits = brz_dtype_bits(b->dtype);
    const brz_patch columns = {(char *)at,  BRZ_F32, panel->rows * bits / 32,
                               panel->cols, 4,       b->strides[panel->col_axis] * bits / 8};
    panel->kernels->read(&columns, (brz_rows){work->words, BRZ_PANEL});
    return (const char *)work->words;
}

// A row of a factor for each `group` of the panel's k, or one for them all.
static brz_rows read_groups(const brz_tile *panel, const brz_view *factor, int group, float *to) {
    if (!brz_is_present(factor)) return (brz_rows){0};
    const bool varies = brz_group_along_k(factor);
    brz_view view = *factor;
    for (brz_block *block = view.blocks; block < view.blocks + view.block_count; block++) {
        if (block->dim != BRZ_AXIS_K) continue;
        block->size /= group;
        if (block->size == 1) block->dim = BRZ_NO_AXIS;
    }
    brz_tile groups = *panel;
    groups.at[BRZ_AXIS_K] /= group;
    groups.rows = varies ? panel->rows / group : 1;
    if (panel->cols < BRZ_PANEL) memset(to, 0, (size_t)groups.rows * BRZ_WORD_ROW);
    brz_tile_read(&groups, &view, (brz_rows){to, BRZ_PANEL});
    return (brz_rows){to, varies ? BRZ_PANEL : 0};
}

static brz_product_form prepare_codes(brz_work *work, const brz_tile *panel, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_contraction *problem = &work->task->problem;
    const int group = blocking->group;
    float *second = work->factors + brz_ceil_div(blocking->k, group) * BRZ_PANEL;
    work->codes = (brz_codes){problem->b.dtype, group,
                              read_groups(panel, &problem->b_factors.scales, group, work->factors),
                              read_groups(panel, &problem->b_factors.zero_points, group, second)};
    const char *words = brz_panel_words(work, panel);
    if (blocking->form != BRZ_CODES) {
        panel->kernels->decode(&work->codes, words, panel->rows, work->packed_b);
        return BRZ_ROWS_F32;
    }
    product->b = words;
    product->codes = &work->codes;
    product->lead = (uintptr_t)blocking->lead;
    return BRZ_CODES;
}

brz_product_form brz_prepare_float_b(brz_work *work, const brz_tile *panel, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_view *b = &work->task->problem.b;
    product->depth = brz_takes_pairs(blocking->form) ? (panel->rows + 1) / 2 : panel->rows;
    product->b = (const char *)work->packed_b;
    product->b_pitch = BRZ_WORD_ROW;
    if (blocking->words) return prepare_codes(work, panel, product);

    const bool by_columns = brz_takes_columns(blocking->form);
    const bool would_overread = !by_columns && !b->block_count && panel->cols % BRZ_MAX_LANES;
    if (!blocking->packs_b && !would_overread) {
        product->b = brz_tile_address(panel, b);
        product->b_pitch =
            b->strides[by_columns ? panel->col_axis : BRZ_AXIS_K] * brz_dtype_bytes(b->dtype);
        product->lead = (uintptr_t)blocking->lead;
        return blocking->form;
    }
    // What lies past the last column is multiplied too, and stray subnormals there would be slow.
    if (panel->cols % BRZ_MAX_LANES) memset(work->packed_b, 0, (size_t)panel->rows * BRZ_WORD_ROW);
    if (blocking->form == BRZ_BOTH_PAIRED) {
        pack_pairs(panel, b, work->packed_b);
        return BRZ_BOTH_PAIRED;
    }
    dequantise(panel, b, &work->task->problem.b_factors, (brz_rows){work->packed_b, BRZ_PANEL});
    return BRZ_ROWS_F32;
}
