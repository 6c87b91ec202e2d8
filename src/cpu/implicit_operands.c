// Brings a block's operands within the micro-kernel's reach: in place where they are rows of
// floats, else as a copy in the worker's scratch.
#include "cpu/implicit.h"

// Copies `reach` a line at a time. A line is as many of its rows as follow one another evenly.
static void stage_images(const brz_implicit_block *work, const brz_box *reach,
                         const brz_ruler *from) {
    const brz_implicit_task *task = work->task;
    const brz_ruler *to = &work->image_ruler;
    const bool by_lanes = work->blocking->lanes == BRZ_GROUPS;
    const int64_t step = from->strides[BRZ_DIGIT_WIDTH];
    brz_view view = {.place = task->images.place, .dtype = task->images.dtype};
    view.strides[0] = 1;
    view.strides[1] = step;
    view.strides[2] = by_lanes ? task->images.strides[0] : from->strides[BRZ_DIGIT_CHANNEL];
    brz_tile line = {task->kernels, work->result.args, .rank = 3, .row_axis = 1, .col_axis = 2};
    line.rows = 1;
    line.cols = by_lanes ? work->result.cols : (int)reach->count[BRZ_DIGIT_CHANNEL];

    brz_side lines = {0};
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++) lines.size[j] = reach->count[j], lines.extent[j] = 1;
    if (!by_lanes) lines.size[BRZ_DIGIT_CHANNEL] = 1;
    for (int j = BRZ_DIGIT_WIDTH;
         j >= 0 && (reach->count[j] == 1 || from->strides[j] == line.rows * step); j--) {
        line.rows *= (int)reach->count[j];
        lines.size[j] = 1;
    }
    for (int64_t i = 0, count = brz_digits_product(lines.size); i < count; i++) {
        brz_box at = brz_side_box(&lines, i);
        for (int j = 0; j < BRZ_PATCH_DIGITS; j++) at.first[j] += reach->first[j];
        line.at[0] = brz_ruler_at(from, at.first);
        brz_tile_read(
            &line, &view,
            (brz_rows){work->stage + brz_ruler_at(to, at.first), to->strides[BRZ_DIGIT_WIDTH]});
    }
}

void brz_implicit_prepare_images(brz_implicit_block *work) {
    const brz_implicit_blocking *b = work->blocking;
    const brz_view *images = &work->task->images;
    brz_ruler own = work->task->image_ruler;
    own.origin = work->result.at[0] * images->strides[0];
    if (!b->stages) {
        work->job.images = brz_place_address(images->place, work->result.args);
        work->image_ruler = own;
        return;
    }
    const brz_box reach = brz_boxes_reach(&b->geometry, &work->rows, &work->k);
    work->job.images = work->stage;
    work->image_ruler =
        brz_dense_ruler(reach.count, reach.first, b->lanes == BRZ_GROUPS ? b->cols : 1);
    if (brz_digits_product(reach.count)) stage_images(work, &reach, &own);
}

void brz_implicit_prepare_b(brz_implicit_block *work, brz_tile panel) {
    const brz_implicit_blocking *b = work->blocking;
    const brz_side *side = &b->geometry.k;
    const brz_implicit_kernels *products = work->task->products;
    const bool folds = b->lanes == BRZ_FOLDED_COLUMNS;
    panel.row_axis = BRZ_AXIS_K;
    panel.rows = 1;
    const brz_rows own = brz_tile_in_place(&panel, &work->task->b);
    // Rows that lie far apart would crowd into a few of the cache's sets.
    if (own.at && !folds && !brz_view_is_blocked(&work->task->b, BRZ_AXIS_K) &&
        (b->lanes == BRZ_GROUPS || own.pitch <= BRZ_PANEL)) {
        work->job.b = own.at;
        work->b_ruler = brz_dense_ruler(side->size, NULL, own.pitch);
        return;
    }
    const int depth = (int)brz_digits_product(work->k.count);
    int pitch = folds ? products->lanes : b->panel;
    panel.rows = brz_box_run(side, &work->k);
    for (int64_t k = 0; k < depth; k += panel.rows) {
        panel.at[BRZ_AXIS_K] = brz_box_element(side, &work->k, k);
        brz_tile_read(&panel, &work->task->b, (brz_rows){work->packed + k * pitch, pitch});
    }
    if (folds) pitch = products->fold_rows(work->packed, depth, panel.cols);
    work->job.b = work->packed;
    work->b_ruler = brz_dense_ruler(work->k.count, work->k.first, pitch);
}
