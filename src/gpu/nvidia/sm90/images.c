#include "gpu/nvidia/sm90/images.h"

#include <string.h>

#include "gpu/nvidia/sm90/operands.h"
#include "plan/map.h"

enum { LAST = BRZ_MAX_SPATIAL - 1, MOST_STEP = 8 };

// An axis of a window, as the map takes it. A tap's offset from the corner is never negative.
typedef struct box_axis {
    int64_t lower, upper, step, first_offset, last_offset;
} box_axis;

static box_axis box_of(const brz_window_axis *axis) {
    const int64_t reach = (axis->kernel - 1) * axis->dilation, behind = brz_greater(-reach, 0);
    const int64_t lower = -axis->pad - behind, step = axis->output > 1 ? axis->stride : 1;
    return (box_axis){lower, lower + (axis->output - 1) * step + 1 - axis->input, step, behind,
                      behind + reach};
}

static int spatial_rank(const brz_patches *patches) {
    int rank = BRZ_MAX_SPATIAL;
    for (const brz_window_axis *axis = patches->axes; rank > 1; axis++, rank--)
        if (axis->input > 1 || axis->output > 1 || axis->kernel > 1 || axis->pad) break;
    return rank;
}

void brz_sm90_separate_rows(brz_patches *patches) {
    const brz_window_axis y = patches->axes[1];
    const box_axis box = box_of(&y);
    if (spatial_rank(patches) != 2 || box.step <= MOST_STEP || y.pad || y.dilation < 1 ||
        box.upper + box.last_offset > 0)
        return;
    patches->axes[0] = (brz_window_axis){y.output, y.output, 1, 1, 1, 0};
    patches->axes[1] = (brz_window_axis){y.kernel, 1, y.kernel, 1, 1, 0};
    patches->strides[0] = y.stride * patches->strides[1];
    patches->strides[1] *= y.dilation;
}

// The axes share 16 bits for each corner, and 16 for a tap's offsets.
bool brz_sm90_window_fits(const brz_patches *patches) {
    const int rank = spatial_rank(patches);
    const int64_t half = INT64_C(1) << (16 / rank - 1);
    for (int i = 0; i < rank; i++) {
        const box_axis box = box_of(&patches->axes[LAST - i]);
        if (brz_lesser(box.lower, box.upper) < -half || brz_greater(box.lower, box.upper) >= half ||
            brz_greater(box.first_offset, box.last_offset) >= 2 * half || box.step > MOST_STEP ||
            patches->axes[LAST - i].input > INT32_MAX / 2)
            return false;
    }
    return true;
}

bool brz_sm90_reads_in_place(const brz_sm90_images *images, brz_dtype dtype) {
    const brz_patches *p = &images->patches;
    const int bytes = brz_dtype_bytes(images->view.dtype);
    bool suits = images->view.dtype == dtype && images->view.alignment == 16 &&
                 (p->channel_stride == 1 || p->channels == 1) &&
                 brz_sm90_is_map_stride(p->images, p->image_stride, bytes) &&
                 brz_sm90_is_map_stride(images->groups, images->view.strides[0], bytes);
    for (int s = 0; s < BRZ_MAX_SPATIAL; s++)
        suits &= brz_sm90_is_map_stride(p->axes[s].input, p->strides[s], bytes);
    // Side by side, the groups must not reach into the next pixel.
    const int64_t span = (images->groups - 1) * images->view.strides[0] + p->channels;
    return suits && (images->groups == 1 || span <= p->strides[LAST]);
}

// To channels-last, with the groups outermost or just outside the channels.
static brz_status repack(brz_plan *plan, brz_dtype dtype, bool groups_outside,
                         brz_sm90_images *images) {
    enum { GROUP, IMAGE, SPATIAL, CHANNEL = SPATIAL + BRZ_MAX_SPATIAL, RANK };
    brz_patches *p = &images->patches;
    brz_space space = {RANK,
                       {[GROUP] = images->groups, [IMAGE] = p->images, [CHANNEL] = p->channels}};
    brz_map map = {.has_src = true, .src = images->view};
    map.src.strides[IMAGE] = p->image_stride;
    map.src.strides[CHANNEL] = p->channel_stride;

    const int bytes = brz_dtype_bytes(dtype);
    const int64_t pitch = brz_round_up(p->channels, 16 / bytes);
    brz_view copy = {.dtype = dtype, .alignment = 16, .strides[CHANNEL] = 1};
    int64_t elements = groups_outside ? pitch : pitch * images->groups;
    for (int s = LAST; s >= 0; s--) {
        space.dims[SPATIAL + s] = p->axes[s].input;
        map.src.strides[SPATIAL + s] = p->strides[s];
        p->strides[s] = copy.strides[SPATIAL + s] = elements;
        elements *= p->axes[s].input;
    }
    p->channel_stride = 1;
    p->image_stride = copy.strides[IMAGE] = elements;
    elements *= p->images;
    copy.strides[GROUP] = groups_outside ? elements : pitch;
    copy.place = brz_plan_scratch(plan, elements * (groups_outside ? images->groups : 1) * bytes);
    images->view = copy;
    brz_chain_init(&map.chain, &space, &copy);
    return brz_plan_map(plan, &map);
}

brz_status brz_sm90_plan_images(brz_plan *plan, brz_dtype dtype, bool isolates_groups,
                                brz_sm90_images *images) {
    const bool is_grouped = images->groups > 1;
    // Zero weights would not silence another group's infinities.
    const bool groups_outside =
        is_grouped && isolates_groups && images->patches.channels * brz_dtype_bytes(dtype) % 128;
    if (groups_outside || !brz_sm90_reads_in_place(images, dtype))
        BRZ_TRY(repack(plan, dtype, groups_outside, images));
    images->group_images = groups_outside ? images->patches.images : 0;
    images->group_channels = is_grouped && !groups_outside ? images->view.strides[0] : 0;
    return BRZ_OK;
}

static void pass_along(brz_recipe *recipe, const char *name, int axis, int64_t value) {
    char field[32];
    stpcpy(stpcpy(field, name), BRZ_DIGITS(axis));
    brz_pass_size(recipe, field, value);
}

void brz_sm90_emit_images(brz_recipe *recipe, const char *name, const brz_sm90_images *images,
                          int pixels) {
    const brz_patches *p = &images->patches;
    const int rank = spatial_rank(p), chunk = 128 / brz_dtype_bytes(images->view.dtype);
    const int64_t others = images->groups - 1;
    brz_tile_map map = {.dtype = images->view.dtype,
                        .as_tf32 = images->view.dtype == BRZ_F32,
                        .gathers = true,
                        .rank = rank + 2,
                        .dims = {(uint64_t)(p->channels + others * images->group_channels)},
                        .box = {(uint32_t)chunk, (uint32_t)pixels},
                        .steps = {1, 1, 1, 1, 1}};
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const brz_window_axis *axis = &p->axes[LAST - i];
        const box_axis box = box_of(axis);
        brz_sm90_set_map_axis(&map, i + 1, axis->input, p->strides[LAST - i]);
        map.lower[i] = (int)box.lower;
        map.upper[i] = (int)box.upper;
        map.steps[i + 1] = (uint32_t)box.step;
        pass_along(recipe, "positions", i, axis->output);
        pass_along(recipe, "lower", i, box.lower);
        pass_along(recipe, "stride", i, box.step);
        pass_along(recipe, "kernel", i, axis->kernel);
        pass_along(recipe, "first_offset", i, box.first_offset);
        pass_along(recipe, "dilation", i, axis->kernel > 1 ? axis->dilation : 0);
    }
    brz_sm90_set_map_axis(&map, rank + 1, p->images + others * images->group_images,
                          p->image_stride);
    brz_pass_tile_map(recipe, name, images->view.place, &map);
    brz_define(recipe, "SPATIAL_AXES", rank);
    brz_pass_size(recipe, "chunks", brz_ceil_div(p->channels, chunk));
    brz_pass_size(recipe, "group_channels", images->group_channels);
    brz_pass_size(recipe, "group_images", images->group_images);
}
