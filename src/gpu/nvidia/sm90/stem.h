// A stem has so few channels that one tap would leave a step of K nearly empty. In a padded copy
// of the image, a whole row of the window is contiguous, and serves as the channels of one wide
// pixel. Neighbouring wide pixels overlap, so the copy is no larger than the padded image.
#pragma once

#include "plan/implicit.h"

// The channels of a pixel in the copy; 0 if the patches gain nothing by one.
int brz_sm90_stem_channels(const brz_patches *patches, brz_dtype dtype);

// The patches of the copy.
brz_patches brz_sm90_stem_patches(const brz_patches *patches, int channels, brz_dtype dtype);

// Makes the copy, unless the image already has its form, and points `view` at it. `copies` counts
// those made, with no other launch between them: they run side by side.
brz_status brz_sm90_plan_stem(brz_plan *plan, const brz_patches *patches, int channels,
                              brz_dtype dtype, brz_view *view, int *copies);
