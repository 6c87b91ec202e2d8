// Convolution, deconvolution and inner product.
//
// The tensors that a descriptor gives choose its pass:
//     forward            dst = post_ops(src * weights + bias); the bias may be NULL
//     backward data      diff_src, from diff_dst and weights
//     backward weights   diff_weights, and diff_bias if it is given, from src and diff_dst
// A gradient has the dims of its tensor, and a backward pass takes no post-ops. Dims are in the
// order shown, whatever the layout.
#ifndef BRAZEN_PRIMITIVES_CONVOLUTION_H
#define BRAZEN_PRIMITIVES_CONVOLUTION_H

#include <brazen/primitives/spatial.h>

// Each output sums one window of src, over the channels of its group. Either pad may be negative,
// which leaves that end of src out.
typedef struct brz_convolution_desc {
    uint32_t size, kind;
    const brz_tensor *src;     // [N, IC, one to three spatial dims]
    const brz_tensor *weights; // [OC, IC / G, kernel...] or [G, OC / G, IC / G, kernel...]
    const brz_tensor *bias;    // [OC]
    const brz_tensor *dst;     // [N, OC, the window's positions...]
    const brz_tensor *diff_src, *diff_weights, *diff_bias, *diff_dst;
    brz_post_ops post_ops;
    brz_window window; // a kernel of 0 is that of the weights
    uint32_t groups;   // G; 0: the weights' dim for it, or else 1
    uint32_t math;     // a brz_math
} brz_convolution_desc;
#define BRZ_CONVOLUTION(...) BRZ_DESC_(brz_convolution_desc, BRZ_KIND_CONVOLUTION, __VA_ARGS__)
BRZ_API brz_status brz_convolution_create(brz_device *device, const brz_convolution_desc *desc,
                                          brz_primitive **primitive);

// The transpose: the window slides over dst, and has a position for each of src. A dim of dst is
// (src's - 1) stride + extent - pad_before - pad_after, plus any output padding under the stride.
// The weights still have dst's channels before src's.
typedef brz_convolution_desc brz_deconvolution_desc;
#define BRZ_DECONVOLUTION(...)                                                                     \
    BRZ_DESC_(brz_deconvolution_desc, BRZ_KIND_DECONVOLUTION, __VA_ARGS__)
BRZ_API brz_status brz_deconvolution_create(brz_device *device, const brz_deconvolution_desc *desc,
                                            brz_primitive **primitive);

// A fully connected layer: each output sums a whole image.
typedef struct brz_inner_product_desc {
    uint32_t size, kind;
    const brz_tensor *src;     // [N, IC, up to three spatial dims]
    const brz_tensor *weights; // [OC, IC, the same]
    const brz_tensor *bias;    // [OC]
    const brz_tensor *dst;     // [N, OC]
    const brz_tensor *diff_src, *diff_weights, *diff_bias, *diff_dst;
    brz_post_ops post_ops;
    uint32_t math; // a brz_math
    uint32_t unused;
} brz_inner_product_desc;
#define BRZ_INNER_PRODUCT(...)                                                                     \
    BRZ_DESC_(brz_inner_product_desc, BRZ_KIND_INNER_PRODUCT, __VA_ARGS__)
BRZ_API brz_status brz_inner_product_create(brz_device *device, const brz_inner_product_desc *desc,
                                            brz_primitive **primitive);

#endif
