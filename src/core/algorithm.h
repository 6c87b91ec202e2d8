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

enum { BRZ_ALGORITHM_END = BRZ_DROPOUT + 1 };

const char *brz_algorithm_name(uint32_t algorithm);    // as benchdnn spells it; NULL if unknown
int brz_algorithm_parameters(brz_algorithm algorithm); // how many of alpha and beta it reads

static inline bool brz_is_eltwise(uint32_t algorithm) {
    return algorithm >= BRZ_RELU && algorithm <= BRZ_ROUND;
}
static inline bool brz_is_binary(uint32_t algorithm) {
    return algorithm >= BRZ_ADD && algorithm <= BRZ_SELECT;
}
