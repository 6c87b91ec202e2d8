// Layer and RMS normalisation.
#ifndef BRAZEN_PRIMITIVES_LAYER_NORM_H
#define BRAZEN_PRIMITIVES_LAYER_NORM_H

#include <brazen/primitive.h>

// Forward, over the last dim, with x = src + src1:
//     dst = post_ops(scale (x - mean) / sqrt(variance + epsilon) + shift)
// Backward: diff_src, diff_scale and diff_shift from x (as src), mean, variance, scale and
// diff_dst. Any tensor but src and dst, or src, the statistics, diff_dst and diff_src, may be NULL.
// May run in place: dst and dst1 on src and src1, or diff_src on diff_dst.
typedef struct brz_layer_norm_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;       // [rows..., C]
    const brz_tensor *scale, *shift;   // [C]
    const brz_tensor *mean, *variance; // [rows...], f32 or f64; forward writes them unless given
    const brz_tensor *src1;            // a residual
    const brz_tensor *dst1;            // receives src + src1
    const brz_tensor *diff_dst, *diff_src;
    const brz_tensor *diff_scale, *diff_shift;
    const brz_tensor *diff_dst1; // is added to diff_src, which is then also src1's gradient
    brz_post_ops post_ops;
    float epsilon;             // taken as given
    uint32_t rms;              // 1: there is no mean, so that variance is the mean of x^2
    uint32_t given_statistics; // 1: forward reads them, and backward takes them as constants
    uint32_t unused;
} brz_layer_norm_desc;
#define BRZ_LAYER_NORM(...) BRZ_DESC_(brz_layer_norm_desc, BRZ_KIND_LAYER_NORM, __VA_ARGS__)
BRZ_API brz_status brz_layer_norm_create(brz_device *device, const brz_layer_norm_desc *desc,
                                         brz_primitive **primitive);

#endif
