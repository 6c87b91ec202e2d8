// Reductions.
#ifndef BRAZEN_PRIMITIVES_REDUCTION_H
#define BRAZEN_PRIMITIVES_REDUCTION_H

#include <brazen/primitive.h>

// S is the sum of |x|^p.
typedef enum brz_reduction_algorithm {
    BRZ_REDUCE_SUM = 0,
    BRZ_REDUCE_MEAN = 1,
    BRZ_REDUCE_MUL = 2,
    BRZ_REDUCE_MIN = 3,
    BRZ_REDUCE_MAX = 4,
    BRZ_REDUCE_NORM_LP_MAX = 5,         // max(S, epsilon)^(1/p)
    BRZ_REDUCE_NORM_LP_SUM = 6,         // (S + epsilon)^(1/p)
    BRZ_REDUCE_NORM_LP_POWER_P_MAX = 7, // max(S, epsilon)
    BRZ_REDUCE_NORM_LP_POWER_P_SUM = 8, // S + epsilon
} brz_reduction_algorithm;

// dst = post_ops(algorithm over src). dst has src's dims, with 1 for each that is reduced.
typedef struct brz_reduction_desc {
    uint32_t size, kind;
    const brz_tensor *src, *dst;
    brz_post_ops post_ops;
    uint32_t algorithm; // a brz_reduction_algorithm
    float p, epsilon;   // the norms'. p is finite and at least 1; 0: 2
    uint32_t unused;
} brz_reduction_desc;
#define BRZ_REDUCTION(...) BRZ_DESC_(brz_reduction_desc, BRZ_KIND_REDUCTION, __VA_ARGS__)
BRZ_API brz_status brz_reduction_create(brz_device *device, const brz_reduction_desc *desc,
                                        brz_primitive **primitive);

#endif
