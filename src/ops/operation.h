// An operation is a validated copy of a descriptor, in one form for every kind of primitive.
#pragma once

#include "core/tensor.h"
#include "plan/plan.h"

enum { BRZ_MAX_OPERANDS = 160, BRZ_NO_OPERAND = -1 };

// One tensor of an operation. Operand i is argument i + 1 of a run, after the scratch.
typedef struct brz_operand {
    brz_slot slot;
    char name[32]; // for messages
    bool written;
    bool broadcasts;     // it has dst's dims, or 1 in their place
    uint32_t fixed_ones; // a bit for each dim declared as 1, counted from the last
    bool may_be_quantised;
    bool keeps_nibbles; // the kind handles it as it is, if it is 4-bit
    bool is_widened;    // it was 4-bit, and is now a copy at `scratch_offset`, a byte for each
    int64_t scratch_offset;
    const brz_tensor *scales, *zero_points; // the caller's, until they become operands too
    brz_tensor tensor;
} brz_operand;

typedef struct brz_post_step {
    brz_algorithm algorithm;
    brz_dtype dtype; // BRZ_SUM's
    float alpha, beta;
    int32_t zero_point;
    int operand, condition; // or BRZ_NO_OPERAND
} brz_post_step;

typedef struct brz_operation brz_operation;

// What differs between kinds of primitive.
typedef struct brz_operation_kind {
    const char *name;
    // Imports the descriptor: its operands, then its post-ops. The first operand is the main
    // output, which the rest of ops/ calls dst even where it is diff_src.
    brz_status (*describe)(const void *desc, brz_operation *op);
    // Checks sizes against one another; runs again once dynamic ones are known.
    brz_status (*check)(const brz_operation *op);
    // Resolves BRZ_ANY where it has a preference; the rest follow dst. May be NULL.
    void (*choose_layouts)(const brz_hw *hw, brz_operation *op);
    // Sizes are fixed, and some output is not empty.
    brz_status (*lower)(const brz_operation *op, brz_plan *plan);
    // The options and the problem. `declared` tells which of op's sizes were dynamic.
    void (*print)(const brz_operation *op, const brz_operation *declared, brz_text *text);
} brz_operation_kind;

// X(enum suffix, name): ops/<name>.c defines brz_<name>_kind.
// clang-format off
#define BRZ_KINDS(X) \
    X(MATMUL, matmul) X(ELTWISE, eltwise) X(BINARY, binary) X(REORDER, reorder) \
    X(PRELU, prelu) X(SUM, sum) X(CONCAT, concat) X(SHUFFLE, shuffle) \
    X(SOFTMAX, softmax) X(LAYER_NORM, layer_norm) X(BATCH_NORM, batch_norm) \
    X(GROUP_NORM, group_norm) X(REDUCTION, reduction) X(POOLING, pooling) \
    X(RESAMPLING, resampling) X(LRN, lrn) X(ZEROPAD, zeropad) \
    X(CONVOLUTION, convolution) X(DECONVOLUTION, deconvolution) X(INNER_PRODUCT, inner_product) \
    X(GROUPED_MATMUL, grouped_matmul) X(GATED_MLP, gated_mlp) X(ATTENTION, attention) X(RNN, rnn) \
    X(SPARSE_MATMUL, sparse_matmul)
// clang-format on
#define BRZ_DECLARE_KIND(suffix, name) extern const brz_operation_kind brz_##name##_kind;
BRZ_KINDS(BRZ_DECLARE_KIND)

// Only the operands in use are ever initialised, copied or allocated.
struct brz_operation {
    const brz_operation_kind *kind;
    brz_algorithm algorithm;
    float alpha, beta;
    brz_math math;
    bool takes_dynamic;     // the kind accepts BRZ_DYNAMIC
    bool reads_nibbles;     // it lowers to plain maps, which read 4-bit elements where they lie
    bool prints_own_scales; // its text form has no --attr-scales
    _Alignas(8) unsigned char settings[256]; // a struct of the kind's own; it starts as zeros
    int step_count, operand_count;
    brz_post_step steps[BRZ_MAX_POST_OPS + 2]; // the caller's, then those that quantise dst
    brz_operand operands[BRZ_MAX_OPERANDS];
};

static inline size_t brz_operation_bytes(const brz_operation *op) {
    return offsetof(brz_operation, operands) + (size_t)op->operand_count * sizeof(brz_operand);
}

// Validates any primitive's descriptor, and resolves BRZ_ANY.
brz_status brz_operation_describe(const brz_hw *hw, const void *desc, brz_operation *op);
// The rules on sizes, for an operation whose dynamic ones have been replaced.
brz_status brz_operation_check(const brz_operation *op);
// Whether any output has elements: an empty batch still has gradients, which are zero.
bool brz_operation_writes(const brz_operation *op);
bool brz_operation_is_dynamic(const brz_operation *op);
int brz_operation_find(const brz_operation *op, brz_slot slot); // or BRZ_NO_OPERAND

// Serves brz_<name>_create.
brz_status brz_create_kind(brz_device *device, const void *desc, brz_kind kind,
                           brz_primitive **primitive);

// For `describe`. BRZ_QUANTISED promises that `lower` applies an input's scales and zero points, as
// ops/lower.h helps it to; adding post-ops, even none, promises the same for dst. Scales and zero
// points become operands after all of the kind's own. BRZ_NIBBLES promises that it takes a 4-bit
// tensor, and an input's zero points, as they are.
enum { BRZ_READ = 0, BRZ_WRITTEN = 1, BRZ_BROADCASTS = 2, BRZ_QUANTISED = 4, BRZ_NIBBLES = 8 };
brz_status brz_operation_add(brz_operation *op, brz_slot slot, const char *name,
                             const brz_tensor *tensor, unsigned use);
brz_status brz_operation_add_post_ops(brz_operation *op, brz_post_ops post_ops);

// For `choose_layouts`: gives `tensor`, if it is BRZ_ANY, the order of `model`'s dims.
void brz_layout_like(brz_tensor *tensor, const brz_tensor *model);
