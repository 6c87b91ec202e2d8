// The rules on an RNN's dims and types.
#include <string.h>

#include "ops/rnn.h"

#define MAX_ELEMENTS 0x1p52 // of the records, which then have under 2^56 bytes

int64_t brz_rnn_dim(const brz_rnn_shape *shape, bool has_state_bias, char letter) {
    switch (letter) {
    case 'T': return shape->steps;
    case 'N': return shape->batch;
    case 'L': return shape->layers;
    case 'D': return shape->directions;
    case 'I': return shape->inputs;
    case 'G': return shape->gates;
    case 'H': return shape->hidden;
    case 'P': return shape->outputs;
    case 'S': return shape->states;
    case 'O': return shape->outputs * (shape->direction == BRZ_RNN_BOTH_CONCAT ? 2 : 1);
    case 'B': return shape->gates + (shape->cell == BRZ_RNN_LBR_GRU && !has_state_bias);
    default: return letter - '0';
    }
}

// What a dim counts, and what decides it.
static const char *meaning_of(char letter) {
    switch (letter) {
    case 'T': return "the steps, as in src";
    case 'N': return "the batch, as in src";
    case 'L': return "the layers, as in weights";
    case 'D': return "the directions, as direction says";
    case 'I': return "the input channels, as in src";
    case 'G': return "the cell's gates";
    case 'H': return "a gate's channels, as in weights";
    case 'P': return "the new state's channels, as in the projection or else weights";
    case 'S': return "the old state's channels, as in state_weights";
    case 'O': return "the state's channels, twice if the directions are concatenated";
    case 'B': return "the cell's gates, and one more for an LBR GRU without a state_bias";
    case '3': return "the gates i, f and o";
    default: return "one value for all channels";
    }
}

// Missing leading dims count as 1.
static int64_t dim_from_last(const brz_tensor *tensor, int back) {
    return back < (int)tensor->rank ? tensor->dims[(int)tensor->rank - 1 - back] : 1;
}

static brz_status check_dims(const brz_operation *op, const brz_rnn_shape *shape, brz_slot slot,
                             const char *name, const char *letters) {
    const brz_tensor *tensor = brz_rnn_tensor(op, slot);
    if (!tensor) return BRZ_OK;
    const int rank = (int)strlen(letters), missing = rank - (int)tensor->rank;
    if (missing < 0 || (missing && letters[0] == 'T'))
        return brz_fail(BRZ_INVALID, "%s is %s, of rank %u, but must have %s%d dims", name,
                        BRZ_DIMS_OF(tensor), tensor->rank, letters[0] == 'T' ? "" : "at most ",
                        rank);
    const bool has_state_bias = brz_rnn_tensor(op, BRZ_RNN_STATE_BIAS) != NULL;
    for (int d = rank - 1; d >= 0; d--) {
        const int64_t wanted = brz_rnn_dim(shape, has_state_bias, letters[d]);
        if (dim_from_last(tensor, rank - 1 - d) == wanted) continue;
        if (d < missing)
            return brz_fail(BRZ_INVALID, "%s is %s, and lacks a leading dim of %" PRId64 " (%s)",
                            name, BRZ_DIMS_OF(tensor), wanted, meaning_of(letters[d]));
        return brz_fail(BRZ_INVALID,
                        "%s is %s: dim %d is %" PRId64 ", but must be %" PRId64 " (%s)", name,
                        BRZ_DIMS_OF(tensor), d - missing, tensor->dims[d - missing], wanted,
                        meaning_of(letters[d]));
    }
    return BRZ_OK;
}

static brz_status check_recurrence(const brz_operation *op, const brz_rnn_shape *shape) {
    if (!shape->layers) return brz_fail(BRZ_INVALID, "weights has 0 layers; the least is 1");
    if (shape->layers > 1 && shape->inputs != shape->outputs)
        return brz_fail(BRZ_INVALID,
                        "src has %" PRId64 " channels, but with %" PRId64
                        " layers it must have the state's %" PRId64,
                        shape->inputs, shape->layers, shape->outputs);
    if (shape->states != shape->outputs && (shape->steps != 1 || brz_rnn_is_gru(shape->cell)))
        return brz_fail(BRZ_INVALID,
                        "state_weights takes a state of %" PRId64
                        " channels, but must take the %" PRId64 " that each step makes",
                        shape->states, shape->outputs);
    if (brz_rnn_tensor(op, BRZ_RNN_ATTENTION) && shape->layers * shape->directions > 1)
        return brz_fail(BRZ_INVALID,
                        "attention needs one layer and one direction, not %" PRId64 " and %" PRId64,
                        shape->layers, shape->directions);
    const double channels = 8.0 * (double)shape->hidden + (double)shape->outputs +
                            (double)shape->states + (double)shape->inputs + 256;
    if ((double)shape->layers * ((double)shape->steps + 2) * (double)shape->batch * channels >
        MAX_ELEMENTS)
        return brz_fail(BRZ_INVALID, "the network is too large: its gates overflow 2^52 elements");
    return BRZ_OK;
}

brz_status brz_rnn_measure(const brz_operation *op, brz_rnn_shape *shape) {
    static const int gates[] = {
        [BRZ_RNN_VANILLA] = 1, [BRZ_RNN_LSTM] = 4, [BRZ_RNN_GRU] = 3, [BRZ_RNN_LBR_GRU] = 3};
    const brz_tensor *src = brz_rnn_tensor(op, BRZ_SRC), *weights = brz_rnn_tensor(op, BRZ_WEIGHTS);
    const brz_tensor *projection = brz_rnn_tensor(op, BRZ_RNN_PROJECTION);
    shape->dtype = src->dtype;
    shape->projects = projection != NULL;
    shape->layers = dim_from_last(weights, 4);
    shape->directions = shape->direction >= BRZ_RNN_BOTH_CONCAT ? 2 : 1;
    shape->steps = dim_from_last(src, 2);
    shape->batch = dim_from_last(src, 1);
    shape->gates = gates[shape->cell];
    shape->inputs = dim_from_last(src, 0);
    shape->hidden = dim_from_last(weights, 0);
    shape->outputs = dim_from_last(projection ? projection : weights, 0);
    shape->states = dim_from_last(brz_rnn_tensor(op, BRZ_RNN_STATE_WEIGHTS), 2);
    // dst comes last, so that a fault in what decides the sizes is the one reported.
    for (int i = 1; i <= BRZ_RNN_MEMBERS; i++) {
        const brz_rnn_member *m = &brz_rnn_members[i % BRZ_RNN_MEMBERS];
        BRZ_TRY(check_dims(op, shape, m->slot, m->name, m->dims));
        BRZ_TRY(check_dims(op, shape, BRZ_DIFF(m->slot), m->diff_name, m->dims));
    }
    return check_recurrence(op, shape);
}

static bool is_float(brz_dtype dtype) {
    return dtype == BRZ_F32 || dtype == BRZ_F16 || dtype == BRZ_BF16;
}
static bool is_int8(brz_dtype dtype) { return dtype == BRZ_S8 || dtype == BRZ_U8; }

static brz_status wrong_type(const char *name, brz_dtype dtype, const char *wanted) {
    return brz_fail(BRZ_UNSUPPORTED, "%s is %s, but must be %s", name, brz_dtype_name(dtype),
                    wanted);
}

// Weights may have a scale for each column; all else has one value.
static brz_status check_factors(const brz_operation *op, const brz_rnn_member *m, brz_slot slot) {
    const int operand = brz_operation_find(op, slot);
    if (operand == BRZ_NO_OPERAND) return BRZ_OK;
    const brz_tensor *factors = &op->operands[operand].tensor, *owner = brz_rnn_tensor(op, m->slot);
    const char *name = op->operands[operand].name;
    const bool is_matrix = m->role == BRZ_RNN_MATRIX;
    if (!is_int8(owner->dtype))
        return brz_fail(BRZ_UNSUPPORTED, "%s are given, but %s is %s, not int8", name, m->name,
                        brz_dtype_name(owner->dtype));
    if (is_matrix && slot & BRZ_ZERO_POINTS(0))
        return brz_fail(BRZ_UNSUPPORTED, "%s are given, but an RNN's weights take none", name);
    const int summed = (int)strlen(m->dims) - 3;
    for (int back = 0; back < (int)factors->rank && factors->layout != BRZ_HOST_SCALAR; back++) {
        const int64_t dim = dim_from_last(factors, back);
        if (dim != 1 && (!is_matrix || back == summed || dim != dim_from_last(owner, back)))
            return brz_fail(BRZ_UNSUPPORTED, "%s are %s, but must %s", name, BRZ_DIMS_OF(factors),
                            is_matrix ? "have no groups, and 1 for the dim that is summed over"
                                      : "be one value");
    }
    return BRZ_OK;
}

static brz_status check_member(const brz_operation *op, const brz_rnn_member *m, bool quantised) {
    const brz_tensor *value = brz_rnn_tensor(op, m->slot);
    const brz_tensor *diff = brz_rnn_tensor(op, BRZ_DIFF(m->slot));
    if (diff && !is_float(diff->dtype))
        return wrong_type(m->diff_name, diff->dtype, "f32, f16 or bf16");
    if (!value) return BRZ_OK;
    const bool is_data = m->slot == BRZ_SRC || m->slot == BRZ_DST || m->slot == BRZ_RNN_SRC_STATE ||
                         m->slot == BRZ_RNN_DST_STATE;
    if (m->role == BRZ_RNN_MATRIX && quantised) {
        if (value->dtype != BRZ_S8) return wrong_type(m->name, value->dtype, "s8, as src is int8");
    } else if (!is_float(value->dtype) && !(is_data && is_int8(value->dtype))) {
        return wrong_type(m->name, value->dtype,
                          is_data ? "f32, f16, bf16, s8 or u8" : "f32, f16 or bf16");
    }
    if (is_int8(value->dtype) && !brz_rnn_tensor(op, BRZ_SCALES(m->slot)))
        return brz_fail(BRZ_INVALID, "%s is %s, so it needs scales", m->name,
                        brz_dtype_name(value->dtype));
    BRZ_TRY(check_factors(op, m, BRZ_SCALES(m->slot)));
    return check_factors(op, m, BRZ_ZERO_POINTS(m->slot));
}

brz_status brz_rnn_check_types(const brz_operation *op) {
    const brz_rnn_settings *s = brz_rnn_settings_of(op);
    const bool quantised = is_int8(s->shape.dtype);
    if (quantised && (s->backward || brz_rnn_tensor(op, BRZ_WORKSPACE)))
        return wrong_type("src", s->shape.dtype, "f32, f16 or bf16 for training");
    for (int m = 0; m < BRZ_RNN_MEMBERS; m++)
        BRZ_TRY(check_member(op, &brz_rnn_members[m], quantised));
    return BRZ_OK;
}
