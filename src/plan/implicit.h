// An implicit product: a contraction in which one operand is the patches that a window cuts from
// images. They are gathered as they are needed, and never stored.
#pragma once

#include "plan/contraction.h"
#include "plan/window.h"

// One axis of the patches counts pixels: images, then the window's positions (`output` of each
// axis), row-major. The other counts taps, row-major, then channels. Tap t at position p is the
// input at p stride + t dilation - pad, or zero if that is outside. `dilation` and `pad` may be
// negative, which is how the data gradient turns the filter round.
typedef struct brz_patches {
    int64_t images, channels;
    brz_window_axis axes[BRZ_MAX_SPATIAL];
    int64_t image_stride, channel_stride, strides[BRZ_MAX_SPATIAL]; // in elements
} brz_patches;

// The product's axes are m and n, after one for the groups if there are several. The patches' view
// gives only their place, type, alignment and the groups' stride. The other operand is plainly
// strided, but for a CPU's filter, which may have blocks off K. The chain's views may be folded
// along the patches' outer axis. There are no factors, but an operand may be s32.
typedef struct brz_implicit {
    // False: `a` is the patches, with pixels along m and taps along K.
    // True, for the weights' gradient: `b` is, with pixels along K and taps along n.
    bool sums_pixels;
    brz_patches patches;
    brz_contraction product;
} brz_implicit;

static inline int64_t brz_patches_taps(const brz_patches *p) {
    return p->axes[0].kernel * p->axes[1].kernel * p->axes[2].kernel;
}
static inline int64_t brz_patches_positions(const brz_patches *p) {
    return p->axes[0].output * p->axes[1].output * p->axes[2].output;
}

// Patches that are a plain matrix, as those of 1 x 1 filters often are, make a plain contraction.
brz_status brz_plan_implicit(brz_plan *plan, brz_implicit *problem);

extern const brz_impl brz_generic_implicit, brz_cpu_implicit;
// It takes groups of few channels, which would leave a product's tiles empty.
extern const brz_impl brz_cpu_depthwise;
