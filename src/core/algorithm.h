// The table of post-op algorithms.
#pragma once

#include "core/base.h"

// X(enum suffix, name, parameters used). math/formulas.h has a brz_op_<name> for each.
#define BRZ_ELTWISE_ALGORITHMS(X)                                                                  \
    X(RELU, relu, 1)                                                                               \
    X(ELU, elu, 1)                                                                                 \
    X(TANH, tanh, 0)                                                                               \
    X(LOGISTIC, logistic, 0)                                                                       \
    X(EXP, exp, 0)                                                                                 \
    X(SQRT, sqrt, 0)                                                                               \
    X(CLIP, clip, 2)                                                                               \
    X(CLIP_V2, clip_v2, 2)                                                                         \
    X(ABS, abs, 0)                                                                                 \
    X(SQUARE, square, 0)                                                                           \
    X(LINEAR, linear, 2)                                                                           \
    X(LOG, log, 0)                                                                                 \
    X(POW, pow, 2)                                                                                 \
    X(SOFT_RELU, soft_relu, 1)                                                                     \
    X(SWISH, swish, 1)                                                                             \
    X(MISH, mish, 0)                                                                               \
    X(GELU_ERF, gelu_erf, 0)                                                                       \
    X(GELU_TANH, gelu_tanh, 0)                                                                     \
    X(HARDSIGMOID, hardsigmoid, 2)                                                                 \
    X(HARDSWISH, hardswish, 2)                                                                     \
    X(ROUND, round, 0)

// Those of one value and one operand.
#define BRZ_PAIRWISE_ALGORITHMS(X)                                                                 \
    X(ADD, add, 0)                                                                                 \
    X(SUB, sub, 0)                                                                                 \
    X(MUL, mul, 0)                                                                                 \
    X(DIV, div, 0)                                                                                 \
    X(MIN, min, 0)                                                                                 \
    X(MAX, max, 0)                                                                                 \
    X(GE, ge, 0)                                                                                   \
    X(GT, gt, 0)                                                                                   \
    X(LE, le, 0)                                                                                   \
    X(LT, lt, 0)                                                                                   \
    X(EQ, eq, 0)                                                                                   \
    X(NE, ne, 0)                                                                                   \
    X(PRELU, prelu, 0)

// Derivatives, which only backward passes use. Like eltwise algorithms, they are of one value.
#define BRZ_DERIVATIVES(X)                                                                         \
    X(D_RELU, d_relu, 1)                                                                           \
    X(D_ELU, d_elu, 1)                                                                             \
    X(D_TANH, d_tanh, 0)                                                                           \
    X(D_LOGISTIC, d_logistic, 0)                                                                   \
    X(D_SQRT, d_sqrt, 0)                                                                           \
    X(D_CLIP, d_clip, 2)                                                                           \
    X(D_CLIP_V2, d_clip_v2, 2)                                                                     \
    X(D_ABS, d_abs, 0)                                                                             \
    X(D_LINEAR, d_linear, 1)                                                                       \
    X(D_LOG, d_log, 1)                                                                             \
    X(D_SOFT_RELU, d_soft_relu, 1)                                                                 \
    X(D_SWISH, d_swish, 1)                                                                         \
    X(D_MISH, d_mish, 0)                                                                           \
    X(D_GELU_ERF, d_gelu_erf, 0)                                                                   \
    X(D_GELU_TANH, d_gelu_tanh, 0)                                                                 \
    X(D_HARDSIGMOID, d_hardsigmoid, 2)                                                             \
    X(D_HARDSWISH, d_hardswish, 2)                                                                 \
    X(D_ELU_DST, d_elu_dst, 1)                                                                     \
    X(D_TANH_DST, d_tanh_dst, 0)                                                                   \
    X(D_LOGISTIC_DST, d_logistic_dst, 0)

enum { BRZ_ALGORITHM_END = BRZ_DROPOUT + 1 };

// Steps that are not post-ops are numbered apart.
#define BRZ_AS_ENUMERATOR(suffix, name, parameters) BRZ_##suffix,
enum {
    BRZ_D_POW = 191,   // only in f64; f32 takes a power with rounded parameters
    BRZ_D_PRELU = 192, // with an operand
    BRZ_DERIVATIVES(BRZ_AS_ENUMERATOR) BRZ_STEP_END
};

const char *brz_algorithm_name(uint32_t algorithm);    // as benchdnn spells it; NULL if unknown
const char *brz_step_name(brz_algorithm algorithm);    // also of those that are not post-ops
int brz_algorithm_parameters(brz_algorithm algorithm); // how many of alpha and beta it reads

static inline bool brz_is_eltwise(uint32_t algorithm) {
    return algorithm >= BRZ_RELU && algorithm <= BRZ_ROUND;
}
static inline bool brz_is_derivative(uint32_t algorithm) { return algorithm > BRZ_D_PRELU; }
static inline bool brz_is_binary(uint32_t algorithm) {
    return algorithm >= BRZ_ADD && algorithm <= BRZ_SELECT;
}
