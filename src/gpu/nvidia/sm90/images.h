// How a convolution's images meet the im2col mode of Hopper's copy engine.
#pragma once

#include "jit/recipe.h"
#include "plan/implicit.h"

// Images that a tile map can describe. The groups lie side by side in a pixel, or one after another
// as further images.
typedef struct brz_sm90_images {
    brz_view view;
    brz_patches patches;
    int64_t groups, group_channels, group_images; // from one group to the next
} brz_sm90_images;

// Where the windows of a flat image lie far apart, as in a patch embedding, gives their rows and
// their taps an axis each. Neither then has a stride. The patches' strides must be final.
void brz_sm90_separate_rows(brz_patches *patches);

// Whether the strides, the padding and the window's extent fit the map's narrow fields.
bool brz_sm90_window_fits(const brz_patches *patches);

bool brz_sm90_reads_in_place(const brz_sm90_images *images, brz_dtype dtype);

// Images that the copy engine cannot read as `dtype` are first copied to where it can. Set `view`,
// `patches` and `groups`. If `isolates_groups`, a chunk of channels reads no other group's; else a
// run of pixels reads none.
brz_status brz_sm90_plan_images(brz_plan *plan, brz_dtype dtype, bool isolates_groups,
                                brz_sm90_images *images);

// Passes the map, with boxes of 128 bytes by `pixels`, and the window, for sm90_patches.cuh.
void brz_sm90_emit_images(brz_recipe *recipe, const char *name, const brz_sm90_images *images,
                          int pixels);
