// Primitives that work element by element.
#ifndef BRAZEN_PRIMITIVES_ELEMENTWISE_H
#define BRAZEN_PRIMITIVES_ELEMENTWISE_H

#include <brazen/primitive.h>

// Forward: dst = post_ops(algorithm(src)). May run in place.
// Backward: diff_src = diff_dst algorithm'(src), and diff_src may be diff_dst's memory. Give dst in
// place of src for BRZ_TANH, BRZ_LOGISTIC, BRZ_EXP, BRZ_SQRT and BRZ_CLIP_V2, or for BRZ_RELU and
// BRZ_ELU with alpha >= 0, and the derivative is taken from that.
typedef struct brz_eltwise_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // BRZ_RELU to BRZ_ROUND
    float alpha, beta;  // taken as given: SiLU is BRZ_SWISH with alpha = 1
    uint32_t unused;
    const brz_tensor *diff_dst, *diff_src;
} brz_eltwise_desc;
#define BRZ_ELTWISE(...) BRZ_DESC_(brz_eltwise_desc, BRZ_KIND_ELTWISE, __VA_ARGS__)
BRZ_API brz_status brz_eltwise_create(brz_device *device, const brz_eltwise_desc *desc,
                                      brz_primitive **primitive);

// dst = post_ops(src algorithm src1). Each input broadcasts to dst. May run in place.
typedef struct brz_binary_desc {
    uint32_t size, kind;
    const brz_tensor *src, *src1;
    const brz_tensor *condition; // BRZ_SELECT: dst = condition ? src : src1
    const brz_tensor *dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // BRZ_ADD to BRZ_SELECT
    uint32_t unused;
} brz_binary_desc;
#define BRZ_BINARY(...) BRZ_DESC_(brz_binary_desc, BRZ_KIND_BINARY, __VA_ARGS__)
BRZ_API brz_status brz_binary_create(brz_device *device, const brz_binary_desc *desc,
                                     brz_primitive **primitive);

// dst = post_ops(src), in dst's type and layout. Dims and strides may be BRZ_DYNAMIC.
typedef struct brz_reorder_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    brz_post_ops post_ops;
} brz_reorder_desc;
#define BRZ_REORDER(...) BRZ_DESC_(brz_reorder_desc, BRZ_KIND_REORDER, __VA_ARGS__)
BRZ_API brz_status brz_reorder_create(brz_device *device, const brz_reorder_desc *desc,
                                      brz_primitive **primitive);

// Forward: dst = post_ops(src > 0 ? src : weights src), where weights broadcast. May run in place.
// Backward, from src and weights: diff_src, which may be diff_dst's memory, and diff_weights.
typedef struct brz_prelu_desc {
    uint32_t size, kind;
    const brz_tensor *src, *weights, *dst;
    brz_post_ops post_ops;
    const brz_tensor *diff_dst, *diff_src;
    const brz_tensor *diff_weights; // optional; of weights' dims
} brz_prelu_desc;
// BRZ_PRELU and BRZ_SUM also name post-ops. They are these macros only before a parenthesis.
#define BRZ_PRELU(...) BRZ_DESC_(brz_prelu_desc, BRZ_KIND_PRELU, __VA_ARGS__)
BRZ_API brz_status brz_prelu_create(brz_device *device, const brz_prelu_desc *desc,
                                    brz_primitive **primitive);

// The inputs of a sum or a concat. Input i is passed as BRZ_SRC_AT(i).
#define BRZ_MAX_INPUTS 64
#define BRZ_SRCS(...)                                                                              \
    .src_count = BRZ_COUNT_OF_(const brz_tensor *, __VA_ARGS__),                                   \
    .srcs = (const brz_tensor *const[]) {                                                          \
        __VA_ARGS__                                                                                \
    }

// dst = post_ops(the sum of factors[i] srcs[i]), added in order. dst may be any input's memory.
typedef struct brz_sum_desc {
    uint32_t size, kind;
    const brz_tensor *const *srcs; // each of dst's dims
    const float *factors;          // one for each input; NULL: all are 1
    const brz_tensor *dst;
    brz_post_ops post_ops;
    uint32_t src_count;
    uint32_t unused;
} brz_sum_desc;
#define BRZ_SUM(...) BRZ_DESC_(brz_sum_desc, BRZ_KIND_SUM, __VA_ARGS__)
BRZ_API brz_status brz_sum_create(brz_device *device, const brz_sum_desc *desc,
                                  brz_primitive **primitive);

// dst = post_ops(the inputs, one after another along `axis`).
typedef struct brz_concat_desc {
    uint32_t size, kind;
    const brz_tensor *const *srcs; // of dst's dims, but for `axis`
    const brz_tensor *dst;
    brz_post_ops post_ops;
    uint32_t src_count;
    int32_t axis; // a negative one counts from the end
} brz_concat_desc;
#define BRZ_CONCAT(...) BRZ_DESC_(brz_concat_desc, BRZ_KIND_CONCAT, __VA_ARGS__)
BRZ_API brz_status brz_concat_create(brz_device *device, const brz_concat_desc *desc,
                                     brz_primitive **primitive);

// Cuts an axis of length C into groups of G and interleaves them: dst[v C/G + u] = src[u G + v],
// then post-ops. The inverse, and so the backward pass, is the shuffle with group_size C/G.
typedef struct brz_shuffle_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    brz_post_ops post_ops;
    int64_t group_size; // G, which divides C; 0: 1
    int32_t axis;       // a negative one counts from the end
    uint32_t unused;
} brz_shuffle_desc;
#define BRZ_SHUFFLE(...) BRZ_DESC_(brz_shuffle_desc, BRZ_KIND_SHUFFLE, __VA_ARGS__)
BRZ_API brz_status brz_shuffle_create(brz_device *device, const brz_shuffle_desc *desc,
                                      brz_primitive **primitive);

// Writes zeros over a blocked tensor's padding, and changes nothing else.
typedef struct brz_zeropad_desc {
    uint32_t size, kind;
    const brz_tensor *dst;
} brz_zeropad_desc;
#define BRZ_ZEROPAD(...) BRZ_DESC_(brz_zeropad_desc, BRZ_KIND_ZEROPAD, __VA_ARGS__)
BRZ_API brz_status brz_zeropad_create(brz_device *device, const brz_zeropad_desc *desc,
                                      brz_primitive **primitive);

#endif
