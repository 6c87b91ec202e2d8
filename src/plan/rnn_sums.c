// The gradients that are sums over all of a track's steps: of weights, biases and the attention.
#include "plan/reduce.h"
#include "plan/rnn_parts.h"

// Which gates of a parameter a sum is for, and the gradient of what they feed at each step.
typedef struct share {
    brz_view to; // the track's part
    int64_t first_gate, gates, width;
    brz_view diffs; // from the first of those gates on
} share;

static share share_of(const brz_rnn_track *track, brz_view to, int64_t first_gate, int64_t gates,
                      brz_view diffs) {
    const int64_t hidden = track->shape->hidden;
    return (share){brz_rnn_part(track, to), first_gate, gates, hidden,
                   brz_rnn_from(diffs, 2, first_gate * hidden)};
}

static void start_chain(const brz_rnn_track *track, const brz_space *space, const brz_view *to,
                        brz_chain *chain) {
    brz_chain_init(chain, space, to);
    if (track->rnn->accumulates) brz_chain_append(chain, BRZ_SUM, 1, 0, to, NULL);
}

// Steps and the batch make one summed axis, and the gates are the product's batch.
static brz_status sum_weights(const brz_rnn_track *track, share s, brz_view factors,
                              int64_t depth) {
    const brz_space space = brz_rnn_space(s.gates, depth, s.width);
    const brz_view to = brz_rnn_arrange(brz_rnn_from(s.to, 1, s.first_gate), 1, 0, 2);
    brz_contraction product = {.k = track->shape->steps * track->shape->batch,
                               .a = brz_rnn_arrange(factors, BRZ_NO_AXIS, BRZ_AXIS_K, 1),
                               .b = brz_rnn_arrange(s.diffs, BRZ_NO_AXIS, BRZ_AXIS_K, 2),
                               .math = track->rnn->math};
    product.b.strides[0] = s.width;
    start_chain(track, &space, &to, &product.chain);
    return brz_rnn_contract(track->plan, &product);
}

// Each term is multiplied by `factors`, unless those are absent.
static brz_status sum_rows(const brz_rnn_track *track, share s, brz_view factors) {
    const brz_space terms =
        brz_rnn_space(track->shape->steps * track->shape->batch, s.gates, s.width);
    const brz_space rows = brz_rnn_space(1, s.gates, s.width);
    if (!s.to.dtype || !s.width) return BRZ_OK;
    const brz_view to = brz_rnn_from(s.to, 1, s.first_gate);
    brz_view diffs = brz_rnn_arrange(s.diffs, BRZ_NO_AXIS, 0, 2);
    diffs.strides[1] = s.width;
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &terms, &diffs);
    brz_rnn_append(&sum.term, BRZ_MUL, brz_rnn_arrange(factors, BRZ_NO_AXIS, 0, 2));
    start_chain(track, &rows, &to, &sum.chain);
    return brz_plan_reduce(track->plan, &sum);
}

static brz_status sum_all_weights(const brz_rnn_track *track, const brz_rnn_gradients *diffs) {
    const brz_rnn_shape *shape = track->shape;
    const brz_rnn_views *to = &track->rnn->diffs;
    const bool resets = shape->cell == BRZ_RNN_GRU;
    BRZ_TRY(sum_weights(track, share_of(track, to->weights, 0, shape->gates, diffs->gates),
                        track->input, shape->inputs));
    BRZ_TRY(sum_weights(
        track, share_of(track, to->state_weights, 0, resets ? 2 : shape->gates, diffs->recurrent),
        brz_rnn_before(track, track->record.states), shape->states));
    const share projection = {brz_rnn_part(track, to->projection), 0, 1, shape->outputs,
                              diffs->projected};
    return sum_weights(track,
                       resets ? share_of(track, to->state_weights, 2, 1, diffs->gates) : projection,
                       track->record.factors, shape->hidden);
}

static brz_status sum_all_rows(const brz_rnn_track *track, const brz_rnn_gradients *diffs) {
    const brz_rnn_shape *shape = track->shape;
    const brz_rnn_views *to = &track->rnn->diffs;
    const brz_view none = {0};
    const share bias = share_of(track, to->bias, 0, shape->gates, diffs->gates);
    BRZ_TRY(sum_rows(track, bias, none));
    BRZ_TRY(
        sum_rows(track, share_of(track, to->state_bias, 0, shape->gates, diffs->recurrent), none));
    if (shape->cell == BRZ_RNN_LBR_GRU && !track->rnn->values.state_bias.dtype) {
        share fourth = share_of(track, to->bias, 2, 1, diffs->recurrent);
        fourth.first_gate = 3;
        BRZ_TRY(sum_rows(track, fourth, none));
    }
    BRZ_TRY(sum_rows(track, share_of(track, to->peephole, 0, 2, diffs->gates),
                     brz_rnn_before(track, track->record.cells)));
    share output_gate = share_of(track, to->peephole, 3, 1, diffs->gates);
    output_gate.first_gate = 2;
    return sum_rows(track, output_gate, track->record.cells);
}

brz_status brz_rnn_sum_gradients(const brz_rnn_track *track, const brz_rnn_gradients *diffs) {
    BRZ_TRY(sum_all_weights(track, diffs));
    BRZ_TRY(sum_all_rows(track, diffs));
    const brz_space terms = brz_rnn_sequence_space(track->shape, track->shape->hidden);
    const brz_space results = brz_rnn_sequence_space(track->shape, 1);
    if (!diffs->attention.dtype || !brz_space_count(&results)) return BRZ_OK;
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &terms, &diffs->attention);
    brz_chain_init(&sum.chain, &results, &track->rnn->diffs.attention);
    return brz_plan_reduce(track->plan, &sum);
}
