// Batch and group normalisation.
#ifndef BRAZEN_PRIMITIVES_CHANNEL_NORM_H
#define BRAZEN_PRIMITIVES_CHANNEL_NORM_H

#include <brazen/primitive.h>

// dst = post_ops(scale (src - mean) / sqrt(variance + epsilon) + shift). src is [N, C] and up to
// three spatial dims. Batch norm has a mean and a population variance for each channel, [C]; group
// norm for each sample and group of channels, [N, groups]. dst may be src, and diff_src diff_dst.
typedef struct brz_channel_norm_desc {
    uint32_t size, kind;
    const brz_tensor *src;
    // Backward it is optional: the output of a forward pass that ended in a relu. Where it is zero,
    // diff_dst counts as zero.
    const brz_tensor *dst;
    const brz_tensor *scale, *shift; // optional, [C]; backward takes no shift
    // f32, both or neither. Inputs backward and with `given_statistics`; else optional outputs.
    const brz_tensor *mean, *variance;

    const brz_tensor *diff_dst, *diff_src;
    const brz_tensor *diff_scale, *diff_shift; // optional
    const brz_tensor *diff_src1; // optional: the gradient of a tensor added just before the relu

    brz_post_ops post_ops;     // forward only
    float epsilon;             // taken as given
    uint32_t groups;           // group norm's, a divisor of C; 0: 1
    uint32_t given_statistics; // 1: forward reads them, and backward takes them as constants
    uint32_t unused;
} brz_channel_norm_desc;
#define BRZ_BATCH_NORM(...) BRZ_DESC_(brz_channel_norm_desc, BRZ_KIND_BATCH_NORM, __VA_ARGS__)
#define BRZ_GROUP_NORM(...) BRZ_DESC_(brz_channel_norm_desc, BRZ_KIND_GROUP_NORM, __VA_ARGS__)
BRZ_API brz_status brz_batch_norm_create(brz_device *device, const brz_channel_norm_desc *desc,
                                         brz_primitive **primitive);
BRZ_API brz_status brz_group_norm_create(brz_device *device, const brz_channel_norm_desc *desc,
                                         brz_primitive **primitive);

#endif
