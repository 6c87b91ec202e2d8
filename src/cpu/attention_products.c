// Attention's products, on the contraction's micro-kernels, and the end of their sums.
#include "cpu/attention_blocks.h"

enum { LEAD_LINES = 8 }; // of b, that prefetching runs ahead by

static brz_product_form form_of(brz_factor b) {
    if (b.dtype == BRZ_F16) return b.by_columns ? BRZ_COLUMNS_F16 : BRZ_ROWS_F16;
    if (b.dtype == BRZ_BF16) return b.by_columns ? BRZ_COLUMNS_BF16 : BRZ_ROWS_BF16;
    return b.by_columns ? BRZ_COLUMNS_F32 : BRZ_ROWS_F32;
}

// One panel of c, from column `col` of b on.
static void multiply_panel(const brz_sequence *s, brz_rows a, int rows, int depth, brz_factor b,
                           int col, int cols, brz_rows c, bool adds) {
    const int64_t bytes = b.dtype == BRZ_F32 ? 4 : 2;
    const char *corner = (const char *)b.at + col * (b.by_columns ? b.pitch : 1) * bytes;
    for (int row = 0; row < rows; row += BRZ_STRIP) {
        const brz_product product = {.a = (const char *)brz_rows_at(a, row, 0).at,
                                     .b = corner,
                                     .a_pitch = a.pitch * (int64_t)sizeof(float),
                                     .b_pitch = b.pitch * bytes,
                                     .c = brz_rows_at(c, row, 0),
                                     .earlier = adds ? brz_rows_at(c, row, 0).at : NULL,
                                     .rows = (int)brz_lesser(rows - row, BRZ_STRIP),
                                     .cols = (int)brz_lesser(cols - col, BRZ_PANEL),
                                     .depth = depth,
                                     .lead = (uintptr_t)(LEAD_LINES * b.pitch * bytes),
                                     .ahead = (uintptr_t)corner};
        s->task->kernels->multiply[form_of(b)](&product);
    }
}

void brz_multiply(const brz_sequence *s, brz_rows a, int rows, int depth, brz_factor b, brz_rows c,
                  int cols) {
    for (int col = 0; col < cols; col += BRZ_PANEL)
        multiply_panel(s, a, rows, depth, b, col, cols, brz_rows_at(c, 0, col), false);
}

void brz_accumulate(const brz_sequence *s, brz_rows a, int rows, int depth, brz_factor b,
                    brz_panels c) {
    for (int col = 0; col < c.cols; col += BRZ_PANEL, c.at += c.step)
        multiply_panel(s, a, rows, depth, b, col, c.cols, (brz_rows){c.at, BRZ_PANEL}, true);
}

void brz_finish_rows(const brz_sequence *s, brz_range rows, brz_panels sums) {
    const brz_attention *p = &s->task->problem;
    const int64_t span = (int64_t)BRZ_TILE_FLOATS / BRZ_PANEL * p->group;
    for (int64_t top = rows.first; top < rows.end; top += span) {
        const int end = (int)brz_lesser(top + span, rows.end);
        for (int row = (int)top; row < end && row < top + p->group; row++) {
            brz_rows values = {brz_panels_from(sums, row - rows.first).at,
                               (int64_t)p->group * BRZ_PANEL};
            for (int col = 0; col < sums.cols; col += BRZ_PANEL, values.at += sums.step) {
                brz_tile tile =
                    brz_row_run(s, row, end, (int)brz_lesser(sums.cols - col, BRZ_PANEL));
                tile.at[BRZ_AT_COLUMN] = col;
                brz_tile_finish(&tile, &p->chain, values, values);
            }
        }
    }
}
