// Pooling, resampling and local response normalisation.
//
// Dims are batch, channels, then up to three spatial ones, whatever the layout. A forward pass
// takes src and dst; a backward pass takes diff_dst and diff_src instead, and no post-ops.
#ifndef BRAZEN_PRIMITIVES_SPATIAL_H
#define BRAZEN_PRIMITIVES_SPATIAL_H

#include <brazen/primitive.h>

#define BRZ_MAX_SPATIAL 3

// A sliding window. Entry i is for dim 2 + i, and entries beyond the tensors' dims are 0. Tap k of
// output o reads the input at o stride + k dilation - pad_before. With extent = (kernel - 1)
// dilation + 1, there are (input + pad_before + pad_after - extent) / stride + 1 outputs.
typedef struct brz_window {
    int64_t kernel[BRZ_MAX_SPATIAL];
    int64_t strides[BRZ_MAX_SPATIAL];   // 0: 1
    int64_t dilations[BRZ_MAX_SPATIAL]; // 0: 1, which is dense
    int64_t pad_before[BRZ_MAX_SPATIAL];
    int64_t pad_after[BRZ_MAX_SPATIAL]; // if negative, the input's end is left out
} brz_window;

typedef enum brz_pooling_algorithm {
    BRZ_POOL_MAX = 0,            // of the taps inside the input
    BRZ_POOL_AVERAGE = 1,        // likewise
    BRZ_POOL_AVERAGE_PADDED = 2, // of all taps, the padding being zeros
} brz_pooling_algorithm;

// dst = post_ops(algorithm(each window of src)).
typedef struct brz_pooling_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst, *diff_src, *diff_dst;
    // BRZ_POOL_MAX: which tap of each window won, counted row-major. It has dst's dims, and is s32
    // or, for up to 256 taps, u8. A forward pass may write it; a backward pass must read it.
    const brz_tensor *workspace;
    brz_post_ops post_ops;
    brz_window window;
    uint32_t algorithm; // a brz_pooling_algorithm
    uint32_t unused;
} brz_pooling_desc;
#define BRZ_POOLING(...) BRZ_DESC_(brz_pooling_desc, BRZ_KIND_POOLING, __VA_ARGS__)
BRZ_API brz_status brz_pooling_create(brz_device *device, const brz_pooling_desc *desc,
                                      brz_primitive **primitive);

typedef enum brz_resampling_algorithm {
    BRZ_RESAMPLE_NEAREST = 0, // halves round up
    BRZ_RESAMPLE_LINEAR = 1,  // along every spatial dim, repeating the edges
} brz_resampling_algorithm;

// dst = post_ops(src at dst's size). Output o of O samples I inputs at (o + 1/2) I / O - 1/2.
typedef struct brz_resampling_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst, *diff_src, *diff_dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // a brz_resampling_algorithm
    uint32_t unused;
} brz_resampling_desc;
#define BRZ_RESAMPLING(...) BRZ_DESC_(brz_resampling_desc, BRZ_KIND_RESAMPLING, __VA_ARGS__)
BRZ_API brz_status brz_resampling_create(brz_device *device, const brz_resampling_desc *desc,
                                         brz_primitive **primitive);

typedef enum brz_lrn_algorithm {
    BRZ_LRN_ACROSS_CHANNELS = 0, // n = local_size
    BRZ_LRN_WITHIN_CHANNEL = 1,  // along every spatial dim: n = local_size ^ their number
} brz_lrn_algorithm;

// dst = post_ops(src (k + alpha / n sum(src^2))^-beta), summing over the neighbours that are at
// most (local_size - 1) / 2 away. The backward pass reads src too.
typedef struct brz_lrn_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst, *diff_src, *diff_dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // a brz_lrn_algorithm
    uint32_t local_size;
    float alpha, beta, k; // taken as given
    uint32_t unused;
} brz_lrn_desc;
#define BRZ_LRN(...) BRZ_DESC_(brz_lrn_desc, BRZ_KIND_LRN, __VA_ARGS__)
BRZ_API brz_status brz_lrn_create(brz_device *device, const brz_lrn_desc *desc,
                                  brz_primitive **primitive);

#endif
