// The geometry of patches. Their two axes, pixels and taps, each have five digits, and along every
// digit a pair of indices reads the images at `row row_step + k k_step - pad`. Nothing here knows
// which of the two is summed, so the weights' gradient is no special case.
#pragma once

#include "cpu/implicit_jobs.h"

// An image, then depth, height and width, then a channel. Pixels have one channel; taps, one image.
enum {
    BRZ_DIGIT_IMAGE,
    BRZ_DIGIT_HEIGHT = 2,
    BRZ_DIGIT_WIDTH,
    BRZ_DIGIT_CHANNEL,
    BRZ_PATCH_DIGITS
};

typedef struct brz_box {
    int64_t first[BRZ_PATCH_DIGITS], count[BRZ_PATCH_DIGITS];
} brz_box;

// One axis of the patches, cut into boxes of at most `extent`.
typedef struct brz_side {
    int64_t size[BRZ_PATCH_DIGITS], extent[BRZ_PATCH_DIGITS], step[BRZ_PATCH_DIGITS];
} brz_side;

typedef struct brz_geometry {
    brz_side rows, k;
    int64_t input[BRZ_PATCH_DIGITS], pad[BRZ_PATCH_DIGITS];
} brz_geometry;

// An offset that is linear in the digits.
typedef struct brz_ruler {
    int64_t origin, strides[BRZ_PATCH_DIGITS];
} brz_ruler;

int64_t brz_digits_product(const int64_t digits[BRZ_PATCH_DIGITS]);
int64_t brz_side_boxes(const brz_side *side);
brz_box brz_side_box(const brz_side *side, int64_t index);

// Row-major over `sizes`, in steps of `unit`. It reads 0 at `first`, or at the origin for NULL.
brz_ruler brz_dense_ruler(const int64_t sizes[BRZ_PATCH_DIGITS], const int64_t *first,
                          int64_t unit);
int64_t brz_ruler_at(const brz_ruler *ruler, const int64_t at[BRZ_PATCH_DIGITS]);

// A box is runs of neighbours along its side. These give their length, and the index along the side
// of the box's element `index`.
int brz_box_run(const brz_side *side, const brz_box *box);
int64_t brz_box_element(const brz_side *side, const brz_box *box, int64_t index);

// The part of the images that two boxes read. A count is 0 if they read only padding.
brz_box brz_boxes_reach(const brz_geometry *geometry, const brz_box *rows, const brz_box *k);

// A zone is a box of rows that all find the images, not the padding, at the same box of k.
typedef void (*brz_zone_fn)(void *context, const brz_box *rows, const brz_box *k);
void brz_for_each_zone(const brz_geometry *geometry, const brz_box *rows, const brz_box *k,
                       brz_zone_fn take, void *context);

// Lists `first` plus every multiple of `steps` below `counts`, row-major. Gives their number.
int brz_list_starts(const int64_t counts[BRZ_PATCH_DIGITS], const brz_start steps[BRZ_PATCH_DIGITS],
                    brz_start first, brz_start *list);
