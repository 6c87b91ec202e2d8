// Completes the micro-kernel's job for each zone of a block: its rows, its segments of k, and what
// it prefetches.
#include "cpu/implicit.h"

// A segment takes in the inner digits of k for as long as both operands step evenly through them.
static void list_segments(brz_implicit_block *work, const brz_box *k, brz_start *list) {
    brz_gathered *job = &work->job;
    brz_start steps[BRZ_PATCH_DIGITS];
    int64_t counts[BRZ_PATCH_DIGITS];
    bool is_even = true;
    job->depth = 1;
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; j--) {
        steps[j].image = work->image_ruler.strides[j] * work->blocking->geometry.k.step[j];
        steps[j].other = work->b_ruler.strides[j];
        counts[j] = k->count[j];
        if (counts[j] <= 1) continue;
        if (job->depth == 1) job->image_step = steps[j].image, job->b_step = steps[j].other;
        is_even &= steps[j].image == job->depth * job->image_step &&
                   steps[j].other == job->depth * job->b_step;
        if (is_even) job->depth *= (int)counts[j], counts[j] = 1;
    }
    const brz_start first = {0, brz_ruler_at(&work->b_ruler, k->first)};
    job->segments = list;
    job->segment_count =
        brz_digits_product(counts) ? brz_list_starts(counts, steps, first, list) : 0;
}

// A short sum is over before the hardware has fetched the next strip's images.
static void find_fresh_images(brz_implicit_block *work) {
    const brz_implicit_blocking *b = work->blocking;
    const int64_t *steps = b->geometry.rows.step;
    brz_gathered *job = &work->job;
    const int64_t width = b->lanes == BRZ_GROUPS ? job->cols : 1;
    job->fresh_floats = steps[BRZ_DIGIT_WIDTH] * work->image_ruler.strides[BRZ_DIGIT_WIDTH];
    job->fresh_at = job->depth * width - job->fresh_floats;
    const bool reads_all = job->fresh_at >= 0 && (job->depth == 1 || job->image_step == width);
    job->fresh_segments = work->prefetches && reads_all
                              ? (int)brz_lesser(steps[BRZ_DIGIT_HEIGHT], job->segment_count)
                              : 0;
}

static void multiply_zone(void *context, const brz_box *rows, const brz_box *k) {
    brz_implicit_block *work = context;
    const brz_geometry *g = &work->blocking->geometry;
    brz_start row_list[BRZ_MAX_STARTS], segment_list[BRZ_MAX_STARTS], steps[BRZ_PATCH_DIGITS];
    list_segments(work, k, segment_list);
    find_fresh_images(work);

    brz_start first = {work->image_ruler.origin, brz_ruler_at(&work->row_ruler, rows->first)};
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++) {
        const int64_t stride = work->image_ruler.strides[j];
        steps[j] = (brz_start){g->rows.step[j] * stride, work->row_ruler.strides[j]};
        first.image +=
            rows->first[j] * steps[j].image + (k->first[j] * g->k.step[j] - g->pad[j]) * stride;
    }
    work->job.rows = row_list;
    work->job.row_count = brz_list_starts(rows->count, steps, first, row_list);
    work->task->products->multiply(&work->job);
}

void brz_implicit_multiply(brz_implicit_block *work) {
    brz_for_each_zone(&work->blocking->geometry, &work->rows, &work->k, multiply_zone, work);
}
