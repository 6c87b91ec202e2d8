// The window family: each element that is written gathers a box of those that are read.
#pragma once

#include "plan/axes.h"
#include "plan/dispatch.h"

// Every problem has these axes. Spatial ones that its tensors lack come first, with size 1.
enum { BRZ_BATCH, BRZ_CHANNEL, BRZ_DEPTH, BRZ_HEIGHT, BRZ_WIDTH, BRZ_WINDOW_RANK };

typedef enum brz_window_form {
    BRZ_WINDOW_MAX,
    BRZ_WINDOW_MEAN,        // of the taps inside the input
    BRZ_WINDOW_PADDED_MEAN, // of all taps
    BRZ_WINDOW_SQUARES,     // see brz_response; forward only
    BRZ_WINDOW_NEAREST,     // these two use only the axes' sizes
    BRZ_WINDOW_LINEAR,
} brz_window_form;

// In the forward pass's terms, whichever way the problem runs.
typedef struct brz_window_axis {
    int64_t input, output, kernel, stride, dilation, pad;
} brz_window_axis;

// (offset + scale sum(x^2))^power.
typedef struct brz_response {
    float offset, scale, power;
} brz_response;

// The usual beta of 3/4, and its derivative, need only square roots: this gives 3 or 7 for them,
// and 0 for any other power.
static inline int brz_response_quarters(brz_response response) {
    return response.power == -0.75f ? 3 : response.power == -1.75f ? 7 : 0;
}

typedef struct brz_window_problem {
    brz_window_form form;
    bool backward; // the transpose: `src` has the outputs' sizes, and the chain the inputs'
    int spatial_rank;
    brz_window_axis axes[BRZ_MAX_SPATIAL];
    brz_response response;
    float lowest;     // the maximum of a window that lies wholly in the padding
    bool has_winners; // the tap that won each maximum: written forward, read backward
    brz_view src, winners;
    brz_chain chain;
} brz_window_problem;

static inline int64_t brz_window_extent(const brz_window_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}
static inline bool brz_window_resamples(const brz_window_problem *problem) {
    return problem->form >= BRZ_WINDOW_NEAREST;
}
// Adds the spatial axes that are missing.
void brz_window_extend(const brz_axes *axes);
// The number of taps.
int64_t brz_window_volume(const brz_window_problem *problem);
// The space of `src`.
brz_space brz_window_read_space(const brz_window_problem *problem);
bool brz_window_meets_padding(const brz_window_problem *problem);
// Whether neighbouring channels of a view are closer than its neighbours in space.
bool brz_is_channels_last(const brz_space *space, const brz_view *view);

// Puts a step before all the others. `operand` may be NULL.
void brz_window_prepend(brz_chain *chain, brz_algorithm algorithm, float alpha,
                        const brz_view *operand);

// Simplifies the problem in place and dispatches it.
brz_status brz_plan_window(brz_plan *plan, brz_window_problem *problem);

// Local response normalisation: chain(x response(x's neighbours)), or its gradient.
typedef struct brz_lrn_problem {
    bool across_channels, backward;
    int spatial_rank;
    int64_t radius;
    brz_response response;
    brz_view src, diff_dst;
    brz_chain chain;
} brz_lrn_problem;

// Simplifies the problem in place and dispatches it.
brz_status brz_plan_lrn(brz_plan *plan, brz_lrn_problem *problem);

// Runs any such problem as windows: one forward, three backward.
extern const brz_impl brz_lrn_by_windows;

extern const brz_impl brz_cpu_window, brz_cpu_lrn;
