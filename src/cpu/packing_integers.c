// Packs the operands of products that are summed exactly, in s32.
//
// Micro-kernels multiply the stored values, so zero points come out afterwards:
//     sum (a - za)(b - zb) = sum a b - za sum b - zb sum (a - za)
// VNNI wants a unsigned, and every form b signed. Moving an operand by 128 moves its zero point
// too.
#include <stdalign.h>
#include <string.h>

#include "cpu/packing.h"

// Reads a column or a row of zero points, and moves them by `offset`.
static void read_zero_points(const brz_tile *line, const brz_view *view, int offset, uint32_t *to) {
    float given[BRZ_TILE_FLOATS];
    const bool is_present = brz_is_present(view);
    if (is_present) brz_tile_read(line, view, (brz_rows){given, line->cols});
    for (int i = 0; i < line->rows * line->cols; i++)
        to[i] = (uint32_t)((is_present ? (int64_t)given[i] : 0) + offset);
}

static int offset_of_b(const brz_contraction *p) { return p->b.dtype == BRZ_U8 ? -128 : 0; }

static bool b_has_zero_points(const brz_contraction *p) {
    return brz_is_present(&p->b_factors.zero_points) || offset_of_b(p);
}

static void pack_a(const brz_work *work, const brz_tile *slice, int offset, uint32_t *sums) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_view *a = &work->task->problem.a;
    // Long pieces of rows, unless the rows lie across memory.
    const int most = a->strides[BRZ_AXIS_K] == 1 ? 512 : BRZ_TILE_FLOATS / BRZ_MAX_LANES;
    const int cols = (int)brz_lesser(slice->cols, most), rows = BRZ_TILE_FLOATS / cols;
    alignas(BRZ_LINE) float floats[BRZ_TILE_FLOATS];
    brz_integer_job job = {.from = {floats, cols},
                           .offset = offset,
                           .to_pitch = 4 * brz_packed_a_pitch(blocking),
                           .as_shorts = blocking->form != BRZ_BOTH_QUADS};
    for (int row = 0; row < slice->rows; row += rows) {
        for (int col = 0; col < slice->cols; col += cols) {
            const brz_tile part = brz_tile_part(slice, row, col, rows, cols);
            brz_tile_read(&part, a, job.from);
            job.rows = part.rows;
            job.cols = part.cols;
            job.to = (char *)work->packed_a + row * job.to_pitch + (col << job.as_shorts);
            job.sums = sums ? sums + row : NULL;
            slice->kernels->pack_integer_rows(&job);
        }
    }
}

void brz_prepare_integer_a(brz_work *work, const brz_tile *slice, brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_contraction *problem = &work->task->problem;
    const bool is_signed = problem->a.dtype == BRZ_S8 || problem->a.dtype == BRZ_S4;
    const int offset = blocking->form == BRZ_BOTH_QUADS && is_signed ? 128 : 0;
    const bool has_zero_points = brz_is_present(&problem->a_factors.zero_points) || offset;
    uint32_t *zero_points = work->row_terms;
    uint32_t *sums = b_has_zero_points(problem) ? zero_points + blocking->m : NULL;
    const brz_tile column = brz_tile_part(slice, 0, 0, slice->rows, 1);
    read_zero_points(&column, &problem->a_factors.zero_points, offset, zero_points);
    for (int row = 0; sums && row < slice->rows; row++)
        sums[row] = 0 - (uint32_t)slice->cols * zero_points[row];
    work->settling =
        (brz_settle_job){.a_zero_points = has_zero_points ? zero_points : NULL, .a_sums = sums};

    if (blocking->packs_a) {
        pack_a(work, slice, offset, sums);
        product->a = (const char *)work->packed_a;
        product->a_pitch = 4 * brz_packed_a_pitch(blocking);
    } else {
        product->a = brz_tile_address(slice, &problem->a);
        product->a_pitch = problem->a.strides[slice->row_axis];
    }
}

static const char *quads_of(const brz_work *work, const brz_tile *panel) {
    enum { ROWS = BRZ_TILE_FLOATS / BRZ_PANEL };
    const brz_contraction *problem = &work->task->problem;
    const char *words = work->task->blocking.words ? brz_panel_words(work, panel) : NULL;
    if (words && problem->b.dtype == BRZ_S8) return words;

    alignas(BRZ_LINE) float floats[BRZ_TILE_FLOATS];
    if (panel->cols % BRZ_MAX_LANES) memset(floats, 0, sizeof floats);
    const brz_codes codes = {.dtype = problem->b.dtype, .group = ROWS};
    char *const quads = (char *)work->quads;
    for (int64_t row = 0; row < panel->rows; row += ROWS) {
        const brz_tile part = brz_tile_part(panel, (int)row, 0, ROWS, BRZ_PANEL);
        const int64_t first_word = row * brz_dtype_bits(codes.dtype) / 32;
        if (words)
            panel->kernels->decode(&codes, words + first_word * BRZ_WORD_ROW, part.rows, floats);
        else
            brz_tile_read(&part, &problem->b, (brz_rows){floats, BRZ_PANEL});
        panel->kernels->pack_quads(&(brz_integer_job){.from = {floats, BRZ_PANEL},
                                                      .rows = part.rows,
                                                      .cols = part.cols,
                                                      .offset = offset_of_b(problem),
                                                      .to = quads + row / 4 * BRZ_WORD_ROW,
                                                      .to_pitch = BRZ_WORD_ROW});
    }
    return quads;
}

brz_product_form brz_prepare_integer_b(brz_work *work, const brz_tile *panel,
                                       brz_product *product) {
    const brz_blocking *blocking = &work->task->blocking;
    const brz_contraction *problem = &work->task->problem;
    const char *quads = quads_of(work, panel);
    const int count = (panel->rows + 3) / 4;
    if (work->settling.a_zero_points) {
        panel->kernels->sum_quads(quads, count, work->column_terms);
        work->settling.b_sums = work->column_terms;
    }
    if (b_has_zero_points(problem)) {
        const brz_tile row = brz_tile_part(panel, 0, 0, 1, BRZ_PANEL);
        read_zero_points(&row, &problem->b_factors.zero_points, offset_of_b(problem),
                         work->column_terms + BRZ_PANEL);
        work->settling.b_zero_points = work->column_terms + BRZ_PANEL;
    }
    product->b = quads;
    product->b_pitch = BRZ_WORD_ROW;
    product->depth = blocking->form == BRZ_BOTH_QUADS ? count : 2 * count;
    product->lead = (uintptr_t)blocking->lead;
    if (blocking->form == BRZ_BOTH_SHORTS) {
        panel->kernels->split_quads(quads, count, (char *)work->packed_b);
        product->b = (const char *)work->packed_b;
    }
    return blocking->form;
}

void brz_settle_integers(const brz_work *work, const brz_tile *tile, int top, brz_rows sums,
                         bool is_last) {
    brz_settle_job job = work->settling;
    job.gives_floats = is_last && !work->task->stores_integers;
    if (!job.a_zero_points && !job.b_zero_points && !job.gives_floats) return;
    job.sums = sums;
    job.rows = tile->rows;
    job.cols = tile->cols;
    if (job.a_zero_points) job.a_zero_points += top;
    if (job.a_sums) job.a_sums += top;
    tile->kernels->settle(&job);
}
