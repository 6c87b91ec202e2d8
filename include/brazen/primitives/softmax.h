// Softmax.
#ifndef BRAZEN_PRIMITIVES_SOFTMAX_H
#define BRAZEN_PRIMITIVES_SOFTMAX_H

#include <brazen/primitive.h>

typedef enum brz_softmax_algorithm {
    BRZ_SOFTMAX_PLAIN = 0,       // a row that is all -infinity gives NaN
    BRZ_SOFTMAX_LOG = 1,         // the logarithm of the plain one
    BRZ_SOFTMAX_INF_AS_ZERO = 2, // a row that is all -infinity gives zeros
} brz_softmax_algorithm;

// Forward: dst = post_ops(softmax(src)), along one axis. Backward: diff_src from dst and diff_dst;
// src is NULL. All have the same dims. May run in place: dst on src, or diff_src on diff_dst.
typedef struct brz_softmax_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    const brz_tensor *diff_dst, *diff_src;
    brz_post_ops post_ops;
    uint32_t algorithm; // a brz_softmax_algorithm
    int32_t axis;       // 0 is the first dim, and -1 the last
} brz_softmax_desc;
#define BRZ_SOFTMAX(...) BRZ_DESC_(brz_softmax_desc, BRZ_KIND_SOFTMAX, __VA_ARGS__)
BRZ_API brz_status brz_softmax_create(brz_device *device, const brz_softmax_desc *desc,
                                      brz_primitive **primitive);

#endif
