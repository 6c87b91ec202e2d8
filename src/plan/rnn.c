// Composes a network from its tracks: each layer in each direction, one after another.
#include <stdio.h>

#include "gpu/lists.h"
#include "plan/rnn_parts.h"

typedef struct network {
    brz_plan *plan;
    const brz_rnn *rnn;
    brz_rnn_records records;
    brz_view src, attention;
    int64_t peak_scratch;
} network;

int64_t brz_rnn_workspace_bytes(const brz_rnn_shape *shape) {
    return brz_rnn_records_bytes(shape, true);
}

// Copies a sequence, unless its steps and batch make evenly spaced rows already.
static brz_status as_rows(brz_plan *plan, const brz_rnn_shape *shape, brz_view sequence,
                          int64_t channels, brz_view *rows) {
    if (shape->batch == 1) sequence.strides[1] = sequence.strides[0];
    *rows = sequence;
    const bool is_even =
        shape->steps <= 1 || sequence.strides[0] == shape->batch * sequence.strides[1];
    if (is_even && !sequence.block_count) return BRZ_OK;
    *rows = brz_rnn_scratch(plan, shape, sequence.dtype, shape->steps, channels);
    return brz_rnn_copy(plan, brz_rnn_sequence_space(shape, channels), sequence, *rows);
}

static brz_rnn_track track_of(const network *n, int64_t layer, int64_t direction) {
    const brz_rnn_shape *shape = &n->rnn->shape;
    return (brz_rnn_track){
        .plan = n->plan,
        .rnn = n->rnn,
        .shape = shape,
        .layer = layer,
        .direction = direction,
        .reversed = direction || shape->direction == BRZ_RNN_RIGHT_TO_LEFT,
        .input =
            layer ? brz_rnn_record_of(shape, &n->records, layer - 1, direction).states : n->src,
        .attention = n->attention,
        .record = brz_rnn_record_of(shape, &n->records, layer, direction)};
}

// A track is done with its scratch when the next begins.
static void reclaim_scratch(network *n, int64_t mark) {
    n->peak_scratch = brz_greater(n->peak_scratch, n->plan->scratch_bytes);
    n->plan->scratch_bytes = mark;
}

static brz_status plan_forward(network *n) {
    const int64_t mark = n->plan->scratch_bytes;
    for (int64_t layer = 0; layer < n->rnn->shape.layers; layer++) {
        for (int64_t direction = 0; direction < n->rnn->shape.directions; direction++) {
            const brz_rnn_track track = track_of(n, layer, direction);
            BRZ_TRY(brz_rnn_forward(&track));
            reclaim_scratch(n, mark);
        }
    }
    return BRZ_OK;
}

// The last layer's states, through the steps that dequantise and join them, then the caller's.
static brz_status write_dst(const network *n) {
    const brz_rnn *rnn = n->rnn;
    const brz_view states = track_of(n, rnn->shape.layers - 1, 0).record.states;
    brz_chain chain;
    brz_chain_copy(&chain, &rnn->chain);
    chain.step_count = 0;
    brz_rnn_append(&chain, BRZ_SUB, rnn->zero_points.src);
    if (rnn->shape.direction == BRZ_RNN_BOTH_SUM) {
        brz_rnn_append(&chain, BRZ_ADD, brz_rnn_from(states, 2, rnn->shape.outputs));
        brz_rnn_append(&chain, BRZ_SUB, rnn->zero_points.src);
    }
    brz_rnn_append(&chain, BRZ_MUL, rnn->scales.src);
    for (int step = 0; step < rnn->chain.step_count; step++)
        chain.steps[chain.step_count++] = rnn->chain.steps[step];
    return brz_rnn_map(n->plan, states, &chain);
}

static brz_status plan_backward(network *n) {
    brz_plan *plan = n->plan;
    const brz_rnn_shape *shape = &n->rnn->shape;
    const int64_t outputs = shape->outputs;
    const brz_view flows =
        brz_rnn_scratch(plan, shape, BRZ_F32, shape->steps, shape->directions * outputs);
    const brz_space dst = brz_rnn_sequence_space(
        shape, shape->direction == BRZ_RNN_BOTH_CONCAT ? 2 * outputs : outputs);
    BRZ_TRY(brz_rnn_copy(plan, dst, n->rnn->diffs.dst, flows));
    if (shape->direction == BRZ_RNN_BOTH_SUM)
        BRZ_TRY(brz_rnn_copy(plan, dst, n->rnn->diffs.dst, brz_rnn_from(flows, 2, outputs)));
    brz_view spare = {0};
    if (shape->directions > 1)
        spare = brz_rnn_scratch(plan, shape, BRZ_F32, shape->steps, shape->inputs);

    const int64_t mark = plan->scratch_bytes;
    for (int64_t layer = shape->layers - 1; layer >= 0; layer--) {
        for (int64_t direction = 0; direction < shape->directions; direction++) {
            const brz_rnn_track track = track_of(n, layer, direction);
            BRZ_TRY(brz_rnn_backward(&track, brz_rnn_from(flows, 2, direction * outputs), spare));
            reclaim_scratch(n, mark);
        }
    }
    return BRZ_OK;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning;
    const brz_rnn *rnn = problem;
    brz_config config = {0};
    snprintf(config.label, sizeof config.label, "%s",
             !brz_rnn_is_backward(rnn) ? "forward"
             : rnn->workspace.dtype    ? "backward"
                                       : "forward and backward");
    brz_offer(choices, &config);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_rnn *rnn = problem;
    const brz_rnn_shape *shape = &rnn->shape;
    const bool backward = brz_rnn_is_backward(rnn), has_workspace = rnn->workspace.dtype;
    network n = {.plan = plan, .rnn = rnn, .records = {rnn->workspace, has_workspace || backward}};
    if (!has_workspace)
        n.records.memory = (brz_view){
            .place = brz_plan_scratch(plan, brz_rnn_records_bytes(shape, n.records.kept)),
            .alignment = 16};
    BRZ_TRY(as_rows(plan, shape, rnn->values.src, shape->inputs, &n.src));
    BRZ_TRY(as_rows(plan, shape, rnn->values.attention, 1, &n.attention));
    n.attention = brz_rnn_arrange(n.attention, 0, 1, BRZ_NO_AXIS);

    if (!backward || !has_workspace) BRZ_TRY(plan_forward(&n));
    BRZ_TRY(backward ? plan_backward(&n) : write_dst(&n));
    plan->scratch_bytes = brz_greater(plan->scratch_bytes, n.peak_scratch);
    return BRZ_OK;
}

const brz_impl brz_rnn_by_steps = {"steps", choose, emit};

brz_status brz_plan_rnn(brz_plan *plan, const brz_rnn *problem) {
    static const brz_impl *const cpu_rnns[] = {&brz_rnn_by_steps, NULL};
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "rnn", on_cpu ? cpu_rnns : brz_gpu_rnns, problem);
}
