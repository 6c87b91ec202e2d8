// Primitives that work element by element. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_ELEMENTWISE_H
#define BRAZEN_PRIMITIVES_ELEMENTWISE_H

// dst = post_ops(algorithm(src)). May run in place.
typedef struct brz_eltwise_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // BRZ_RELU to BRZ_ROUND
    float alpha, beta;  // taken as given: SiLU is BRZ_SWISH with alpha = 1
    uint32_t unused;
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

#endif
