// A convolution in any direction. Most become implicit products (plan/implicit.h).
#pragma once

#include "plan/contraction.h"
#include "plan/window.h"

typedef enum brz_convolution_pass {
    BRZ_CONVOLUTION_FORWARD,          // reads `input` and `filter`; the chain has output's axes
    BRZ_CONVOLUTION_BACKWARD_DATA,    // reads `output` and `filter`; the chain has input's
    BRZ_CONVOLUTION_BACKWARD_WEIGHTS, // reads `input` and `output`; the chain has filter's
} brz_convolution_pass;

// An image has a window's axes, BRZ_CHANNEL counting through all groups. A filter has these.
enum { BRZ_FILTER_GROUP, BRZ_FILTER_OUT, BRZ_FILTER_IN, BRZ_FILTER_TAPS, BRZ_FILTER_RANK = 6 };

// Names are the forward pass's, whichever way the problem runs. The bias is a step of the chain.
typedef struct brz_convolution {
    brz_convolution_pass pass;
    int64_t images, groups;
    int64_t in_channels, out_channels;     // of one group
    brz_window_axis axes[BRZ_MAX_SPATIAL]; // those that the tensors lack come first, with size 1
    brz_view input, filter, output;        // the one that is written is chain.views[0] instead
    brz_factors image_factors,
        filter_factors; // of those that are read, unless the filter is written
    brz_math math;
    brz_chain chain;
} brz_convolution;

brz_space brz_convolution_input_space(const brz_convolution *problem);
brz_space brz_convolution_filter_space(const brz_convolution *problem);
brz_space brz_convolution_output_space(const brz_convolution *problem);

// Axes from the outermost in memory: an image's, and a filter's.
extern const int brz_channels_last[BRZ_WINDOW_RANK], brz_filter_order[BRZ_FILTER_RANK];

// Implementations see no empty dim and no factors. If both operands are integers, of which either
// may be s32, the sums are exact as in brz_sums_integers.
brz_status brz_plan_convolution(brz_plan *plan, brz_convolution *problem);

// Parts of that. The first turns the scales that a sum's terms share into the chain's first steps.
// The second replaces each operand that still has factors with a copy to which they are applied,
// so that padding stands for a real zero.
brz_status brz_convolution_hoist_scales(brz_plan *plan, brz_convolution *problem);
brz_status brz_convolution_apply_factors(brz_plan *plan, brz_convolution *problem);
// Gives the contraction of a forward pass whose image is already a matrix, factors and all.
bool brz_convolution_as_contraction(const brz_convolution *problem, brz_contraction *product);

// Whether groups of these channels are for the depthwise kernels.
bool brz_has_small_groups(const brz_hw *hw, int64_t groups, int64_t in_channels,
                          int64_t out_channels);
// The layout that `pass` uses as it lies, for a tensor with a filter's six axes.
void brz_convolution_filter_layout(const brz_hw *hw, brz_convolution_pass pass, brz_tensor *filter);

// It takes every problem.
extern const brz_impl brz_convolution_by_products;

// It takes groups of few channels, which would leave a product's tiles empty.
extern const brz_impl brz_generic_depthwise;
