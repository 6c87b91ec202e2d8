// A stem has so few channels that one tap would leave a step of K nearly empty. In a padded copy
// of the image, a whole row of the window is contiguous, and serves as the channels of one wide
// pixel. Neighbouring wide pixels overlap, so the copy is no larger than the padded image.
#pragma once

#include "plan/implicit.h"

typedef struct brz_stem {
    const brz_patches *given;
    brz_dtype dtype; // of the copy
    int channels;    // of a pixel in it; 0 if the patches gain nothing by one
    int copies;      // planned so far. They run side by side, so no launch may come between them
} brz_stem;

brz_stem brz_stem_of(const brz_implicit *problem, brz_dtype dtype);

// The patches of the copy.
brz_patches brz_stem_patches(const brz_stem *stem);

// Makes the copy, unless the image already has its form, and points the view at it.
brz_status brz_plan_stem(brz_plan *plan, brz_stem *stem, brz_view *images);

// The same for the product's filter. Its wide taps then lie `tap_stride` apart, on 16 bytes, and
// zeros fill each up to `tap_channels`, a multiple of the stem's.
brz_status brz_plan_stem_filter(brz_plan *plan, brz_stem *stem, brz_dtype dtype,
                                brz_contraction *product, int64_t tap_channels,
                                int64_t *tap_stride);
