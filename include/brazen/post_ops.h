// Post-ops: the steps that a primitive applies to its result before storing it.
#ifndef BRAZEN_POST_OPS_H
#define BRAZEN_POST_OPS_H

#include <brazen/tensor.h>

#define BRZ_MAX_POST_OPS 32

// x is the value so far, a and b are alpha and beta, and y is the operand's element.
typedef enum brz_algorithm {
    BRZ_RELU = 1, // x > 0 ? x : a x
    BRZ_ELU = 2,  // x > 0 ? x : a (e^x - 1)
    BRZ_TANH = 3,
    BRZ_LOGISTIC = 4,
    BRZ_EXP = 5,
    BRZ_SQRT = 6,
    BRZ_CLIP = 7,    // min(max(x, a), b)
    BRZ_CLIP_V2 = 8, // the same, but its derivative at b is 0
    BRZ_ABS = 9,
    BRZ_SQUARE = 10,
    BRZ_LINEAR = 11, // a x + b
    BRZ_LOG = 12,
    BRZ_POW = 13,       // a x^b
    BRZ_SOFT_RELU = 14, // ln(1 + e^(a x)) / a
    BRZ_SWISH = 15,     // x logistic(a x)
    BRZ_MISH = 16,
    BRZ_GELU_ERF = 17,
    BRZ_GELU_TANH = 18,
    BRZ_HARDSIGMOID = 19, // clip(a x + b, 0, 1)
    BRZ_HARDSWISH = 20,   // x hardsigmoid(x)
    BRZ_ROUND = 21,       // to nearest even

    BRZ_ADD = 64,
    BRZ_SUB = 65,
    BRZ_MUL = 66,
    BRZ_DIV = 67,
    BRZ_MIN = 68,
    BRZ_MAX = 69,
    BRZ_GE = 70, // comparisons give 1 or 0
    BRZ_GT = 71,
    BRZ_LE = 72,
    BRZ_LT = 73,
    BRZ_EQ = 74,
    BRZ_NE = 75,
    BRZ_SELECT = 76, // condition ? x : y

    BRZ_PRELU = 128,   // x > 0 ? x : y x
    BRZ_SUM = 129,     // x + a (old dst - zero_point)
    BRZ_STORE = 130,   // writes x to the operand, as a further output
    BRZ_DROPOUT = 131, // 0 with probability y, else x / (1 - y); at most one in a chain
} brz_algorithm;

// One step, computed in f32. Its operand is passed as BRZ_POST_OP(i), i counting every step.
typedef struct brz_post_op {
    uint32_t algorithm; // a brz_algorithm
    uint32_t dtype;     // BRZ_SUM: reads dst's bytes as this equally wide type; 0: dst's own
    float alpha, beta;
    int32_t zero_point;
    uint32_t unused;
    const brz_tensor *operand;   // dst's dims, or 1 to broadcast; missing leading dims count as 1
    const brz_tensor *condition; // BRZ_SELECT: likewise; passed as BRZ_POST_OP_CONDITION(i)
    // BRZ_DROPOUT: like its operand, the seed and the optional offset are one value each, on the
    // host or the device. Both are s64; an s32 seed selects oneDNN's older sequence. The optional
    // mask is a u8 output with dst's dims, 1 where x is kept.
    const brz_tensor *seed, *offset, *mask;
} brz_post_op;

typedef struct brz_post_ops {
    const brz_post_op *steps;
    uint32_t count;
    uint32_t step_size; // sizeof(brz_post_op)
} brz_post_ops;
#define BRZ_POST_OPS(...)                                                                          \
    ((brz_post_ops){(brz_post_op[]){__VA_ARGS__}, BRZ_COUNT_OF_(brz_post_op, __VA_ARGS__),         \
                    sizeof(brz_post_op)})

static inline brz_post_op brz_eltwise(brz_algorithm algorithm, float alpha, float beta) {
    brz_post_op step = {(uint32_t)algorithm, 0, alpha, beta, 0, 0, NULL, NULL, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_binary(brz_algorithm algorithm, const brz_tensor *operand) {
    brz_post_op step = {(uint32_t)algorithm, 0, 0, 0, 0, 0, operand, NULL, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_select(const brz_tensor *condition, const brz_tensor *otherwise) {
    brz_post_op step = {BRZ_SELECT, 0, 0, 0, 0, 0, otherwise, condition, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_sum_as(float scale, int32_t zero_point, brz_dtype dtype) {
    brz_post_op step = {BRZ_SUM, (uint32_t)dtype, scale, 0, zero_point, 0, NULL, NULL, NULL, NULL,
                        NULL};
    return step;
}
static inline brz_post_op brz_dropout(const brz_tensor *probability, const brz_tensor *seed,
                                      const brz_tensor *offset, const brz_tensor *mask) {
    brz_post_op step = {BRZ_DROPOUT, 0, 0, 0, 0, 0, probability, NULL, seed, offset, mask};
    return step;
}
// clang-format off
static inline brz_post_op brz_sum(float scale) { return brz_eltwise(BRZ_SUM, scale, 0); }
static inline brz_post_op brz_relu(void) { return brz_eltwise(BRZ_RELU, 0, 0); }
static inline brz_post_op brz_leaky_relu(float slope) { return brz_eltwise(BRZ_RELU, slope, 0); }
static inline brz_post_op brz_tanh(void) { return brz_eltwise(BRZ_TANH, 0, 0); }
static inline brz_post_op brz_logistic(void) { return brz_eltwise(BRZ_LOGISTIC, 0, 0); }
static inline brz_post_op brz_swish(float alpha) { return brz_eltwise(BRZ_SWISH, alpha, 0); }
static inline brz_post_op brz_gelu_erf(void) { return brz_eltwise(BRZ_GELU_ERF, 0, 0); }
static inline brz_post_op brz_gelu_tanh(void) { return brz_eltwise(BRZ_GELU_TANH, 0, 0); }
static inline brz_post_op brz_clip(float lo, float hi) { return brz_eltwise(BRZ_CLIP, lo, hi); }
static inline brz_post_op brz_linear(float a, float b) { return brz_eltwise(BRZ_LINEAR, a, b); }
static inline brz_post_op brz_add(const brz_tensor *y) { return brz_binary(BRZ_ADD, y); }
static inline brz_post_op brz_mul(const brz_tensor *y) { return brz_binary(BRZ_MUL, y); }
static inline brz_post_op brz_prelu(const brz_tensor *y) { return brz_binary(BRZ_PRELU, y); }
static inline brz_post_op brz_store(const brz_tensor *out) { return brz_binary(BRZ_STORE, out); }
// clang-format on

#endif
