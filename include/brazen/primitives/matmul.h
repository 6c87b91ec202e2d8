// Matrix multiplication, and the primitives that are made of it.
#ifndef BRAZEN_PRIMITIVES_MATMUL_H
#define BRAZEN_PRIMITIVES_MATMUL_H

#include <brazen/primitive.h>

enum {
    BRZ_GATE_WEIGHTS = 2,
    BRZ_UP_WEIGHTS = 2 | 1 << 8,
    BRZ_DOWN_WEIGHTS = 2 | 2 << 8,
    BRZ_ROUNDING_SEED = 35,
    BRZ_GROUP_ENDS = 36,
    BRZ_SPARSE_ROWS = 37,
    BRZ_SPARSE_COLUMNS = 38,
};

// Where dst's scales come from.
typedef enum brz_scaling {
    BRZ_SCALES_GIVEN = 0,
    // They are an output, from each group's largest magnitude, and dst saturates. e8m0 scales give
    // the MX formats, and f8_e4m3 ones NVFP4.
    BRZ_SCALES_COMPUTED = 1,
} brz_scaling;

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
    uint32_t math;                   // a brz_math
    uint32_t dst_scaling;            // a brz_scaling
    const brz_tensor *rounding_seed; // one s32, on the host or the device: dst rounds at random
} brz_matmul_desc;
#define BRZ_MATMUL(...) BRZ_DESC_(brz_matmul_desc, BRZ_KIND_MATMUL, __VA_ARGS__)
BRZ_API brz_status brz_matmul_create(brz_device *device, const brz_matmul_desc *desc,
                                     brz_primitive **primitive);

// One matmul for each of G groups, such as experts, whose sizes are read on the device. Group g
// takes the indices from ends[g - 1], or 0, up to ends[g]. An end counts as at least the one before
// it and at most the dim; rows of dst after the last end are not written.
//
//                 src     weights    bias    dst
//     over M      [M, K]  [G, K, N]  [G, N]  [M, N]     as matmul, but dst's scales are given
//     over K      [M, K]  [K, N]     none    [G, M, N]  no scales or zero points on the inputs
//
// Over M, a post-op's operand may also be [G, 1, 1] or [G, 1, N], with values for each group.
typedef struct brz_grouped_matmul_desc {
    uint32_t size, kind;
    const brz_tensor *src, *weights, *bias, *dst;
    const brz_tensor *ends; // s32 [G]
    brz_post_ops post_ops;
    uint32_t math; // a brz_math
    uint32_t unused;
} brz_grouped_matmul_desc;
#define BRZ_GROUPED_MATMUL(...)                                                                    \
    BRZ_DESC_(brz_grouped_matmul_desc, BRZ_KIND_GROUPED_MATMUL, __VA_ARGS__)
BRZ_API brz_status brz_grouped_matmul_create(brz_device *device,
                                             const brz_grouped_matmul_desc *desc,
                                             brz_primitive **primitive);

// dst = post_ops((activation(src gate) * (src up)) down). Every tensor may have scales and zero
// points. The leading dims of src and dst may be BRZ_DYNAMIC.
typedef struct brz_gated_mlp_desc {
    uint32_t size, kind;
    const brz_tensor *src;       // [batch..., M, K]
    const brz_tensor *gate, *up; // [K, H]
    const brz_tensor *down;      // [H, N]; if NULL, the gated product is dst, and N is H
    const brz_tensor *dst;       // [batch..., M, N]
    brz_post_ops post_ops;
    uint32_t activation; // BRZ_SWISH (with alpha 1), BRZ_GELU_ERF, BRZ_GELU_TANH or BRZ_RELU
    uint32_t math;       // a brz_math
} brz_gated_mlp_desc;
#define BRZ_GATED_MLP(...) BRZ_DESC_(brz_gated_mlp_desc, BRZ_KIND_GATED_MLP, __VA_ARGS__)
BRZ_API brz_status brz_gated_mlp_create(brz_device *device, const brz_gated_mlp_desc *desc,
                                        brz_primitive **primitive);

typedef enum brz_sparsity {
    BRZ_CSR_SRC = 1,
    BRZ_COO_SRC = 2,
    BRZ_CSR_WEIGHTS = 3,
    BRZ_COO_WEIGHTS = 4,
} brz_sparsity;

// A matmul of two matrices, one of which is a list of E entries in the order of their rows. Entries
// at one place add up, and those outside the matrix are ignored.
typedef struct brz_sparse_matmul_desc {
    uint32_t size, kind;
    const brz_tensor *src, *weights; // [M, K] and [K, N], but the sparse one is its values, [E]
    const brz_tensor *bias, *dst;    // as for matmul
    const brz_tensor *rows;          // s32. CSR: where each row starts, then E. COO: [E]
    const brz_tensor *columns;       // s32 [E]
    brz_post_ops post_ops;
    uint32_t sparsity; // a brz_sparsity
    uint32_t unused;
} brz_sparse_matmul_desc;
#define BRZ_SPARSE_MATMUL(...)                                                                     \
    BRZ_DESC_(brz_sparse_matmul_desc, BRZ_KIND_SPARSE_MATMUL, __VA_ARGS__)
BRZ_API brz_status brz_sparse_matmul_create(brz_device *device, const brz_sparse_matmul_desc *desc,
                                            brz_primitive **primitive);

#endif
