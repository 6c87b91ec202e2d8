// The channel norm family, and the two smaller ones that its staged implementation adds to a
// reduction: one turns partial results into coefficients for each channel, and one applies those.
#pragma once

#include "plan/reduce.h"

// gpu/generic/norm_coefficients.cl has the same numbers. Forward has only the first three.
typedef enum brz_coefficient {
    BRZ_CENTRE,
    BRZ_SLOPE,
    BRZ_OFFSET,
    BRZ_GAIN,
    BRZ_INVERSE_DEVIATION,
    BRZ_COEFFICIENTS,
} brz_coefficient;

// A view with no dtype is absent.
typedef struct brz_norm_coefficients {
    bool backward;
    float epsilon;
    int64_t samples, groups, group_size; // batch norm has one sample, and groups of one
    int64_t terms;                       // in one statistic
    // Over [sample, channel]: moments forward, and gradient sums backward. With no splits, the
    // statistics are given.
    brz_partials partials;
    brz_view mean, variance; // over [sample, group]; written if there are moments
    brz_view scale, shift;   // over [sample, channel], like the next two
    // f32. Only for one sample and groups of one, where they are the gradient sums.
    brz_view diff_scale, diff_shift;
    brz_place result; // floats, [coefficient][pitch], of which [sample][channel] are used
    int64_t pitch;
} brz_norm_coefficients;

brz_status brz_plan_norm_coefficients(brz_plan *plan, const brz_norm_coefficients *problem);

// chain(slope (src - centre) + offset + gain gradient). Coefficients are constant along the swept
// axes. `gradient` and `mask` may be absent; where the mask is zero, the gradient counts as zero.
typedef struct brz_affine {
    unsigned swept;
    brz_view src, gradient, mask;
    brz_view coefficients[BRZ_GAIN + 1];
    brz_chain chain;
} brz_affine;

static inline int brz_affine_coefficients(const brz_affine *problem) {
    return problem->gradient.dtype ? BRZ_GAIN + 1 : BRZ_GAIN;
}

// Simplifies the problem in place, as brz_sweep_arrange does, and dispatches it.
brz_status brz_plan_affine(brz_plan *plan, brz_affine *problem);

enum { BRZ_SAMPLE_AXIS, BRZ_CHANNEL_AXIS };

// Batch or group norm, in either direction, over a space of [sample, channel, spatial...].
typedef struct brz_norm {
    bool given_statistics;
    brz_norm_coefficients coefficients; // its sizes, epsilon, statistics, scale and shift
    brz_affine affine;                  // all but the coefficients
    brz_view masked_gradient;           // an optional output, like the next
    brz_view channel_sums[2];           // diff_shift and diff_scale
} brz_norm;

extern const brz_impl brz_staged_norm;

brz_status brz_plan_norm(brz_plan *plan, const brz_norm *problem);

// Adds both fields of a gradient's partial sums over the splits and the samples.
typedef struct brz_channel_sums {
    int64_t samples, channels;
    brz_partials partials;
    brz_view weights; // of the second field's terms, over [sample, channel]; may be absent
    brz_view sums[2]; // either may be absent
} brz_channel_sums;

extern const brz_impl brz_generic_channel_sums, brz_channel_sums_by_reductions;

brz_status brz_plan_channel_sums(brz_plan *plan, const brz_channel_sums *problem);
