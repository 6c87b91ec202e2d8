// What the files of the RNN operation share.
#pragma once

#include "ops/operation.h"
#include "plan/rnn.h"

typedef enum brz_rnn_role {
    BRZ_RNN_INPUT,
    BRZ_RNN_OUTPUT,
    BRZ_RNN_MATRIX,    // weights that a product reads
    BRZ_RNN_PARAMETER, // biases and the peephole
} brz_rnn_role;

// One of the descriptor's tensors, with its gradient.
typedef struct brz_rnn_member {
    const char *name, *diff_name;
    size_t offset, diff_offset; // in the descriptor
    size_t view_offset;         // in brz_rnn_views
    brz_slot slot;
    // A letter for each dim, as in primitives/rnn.h; S is the old state's P, O is dst's channels,
    // B is the bias's rows, and a digit is itself.
    const char *dims;
    brz_rnn_role role;
} brz_rnn_member;

enum { BRZ_RNN_MEMBERS = 13 };
extern const brz_rnn_member brz_rnn_members[BRZ_RNN_MEMBERS];

// The size that a letter stands for.
int64_t brz_rnn_dim(const brz_rnn_shape *shape, bool has_state_bias, char letter);

typedef struct brz_rnn_settings {
    brz_rnn_shape shape;
    bool backward, reset_first, accumulates;
} brz_rnn_settings;

static inline const brz_rnn_settings *brz_rnn_settings_of(const brz_operation *op) {
    return (const brz_rnn_settings *)op->settings;
}

// NULL if the operation has none in that slot.
static inline const brz_tensor *brz_rnn_tensor(const brz_operation *op, brz_slot slot) {
    const int index = brz_operation_find(op, slot);
    return index == BRZ_NO_OPERAND ? NULL : &op->operands[index].tensor;
}

// Completes a shape that has its cell and direction, and holds every tensor's dims to it.
brz_status brz_rnn_measure(const brz_operation *op, brz_rnn_shape *shape);
// The rules on types, scales and zero points.
brz_status brz_rnn_check_types(const brz_operation *op);
void brz_rnn_print(const brz_operation *op, const brz_operation *declared, brz_text *text);
