// Matrix multiplication. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_MATMUL_H
#define BRAZEN_PRIMITIVES_MATMUL_H

// dst = post_ops(src weights + bias). Batch dims of the inputs broadcast from 1, and missing
// leading ones count as 1. Transposes are strides. Dims and strides may be BRZ_DYNAMIC.
// src, weights and dst may have scales and zero points. Integers are summed exactly, in s32.
typedef struct brz_matmul_desc {
    uint32_t size, kind;
    const brz_tensor *src;     // [batch..., M, K]
    const brz_tensor *weights; // [batch..., K, N]
    const brz_tensor *bias;    // broadcasts to dst; may be NULL
    const brz_tensor *dst;     // [batch..., M, N]
    brz_post_ops post_ops;
    uint32_t math; // a brz_math
    uint32_t unused;
} brz_matmul_desc;
#define BRZ_MATMUL(...) BRZ_DESC_(brz_matmul_desc, BRZ_KIND_MATMUL, __VA_ARGS__)
BRZ_API brz_status brz_matmul_create(brz_device *device, const brz_matmul_desc *desc,
                                     brz_primitive **primitive);

#endif
