// Attention's softmax and its gradient, on a row of scores that is in the L1 cache.
#pragma once

#include "cpu/attention_kernels.h"
#include "cpu/simd/elements.h"
#include "math/formulas.h"

REAL_FN real get(const float *row, int at) { return load(BRZ_F32, row + at, LANES); }

// Weights that would be subnormal are zero, as multiplying by them is slow.
REAL_FN real weight_of(real score, float pivot) {
    const real power = real_at_least((score - pivot) * 1.44269504f, -126.0f);
    return real_select(power == -126.0f, real_of(0), real_exp2(power));
}

// Scores, with -infinity for hidden keys. `is_plain` says that there is no cap and no mask.
REAL_FN real grade(const brz_score_row *row, bool is_plain, int at, real *slope) {
    static const int32_t lanes[BRZ_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    const real hidden = real_of(-INFINITY);
    real score = get(row->scores, at) * row->scale;
    *slope = real_of(row->scale);
    if (!is_plain && row->soft_cap != 0) {
        const real t = brz_op_tanh(score * (1 / row->soft_cap), 0, 0);
        score = t * row->soft_cap;
        *slope *= (1.0f - t) * (1.0f + t);
    }
    if (!is_plain && row->added)
        score = real_select(get(row->added, at) == hidden, hidden, score + get(row->added, at));
    if (!is_plain && row->allowed)
        score = real_select(get(row->allowed, at) == 0.0f, hidden, score);
    if (!is_plain && row->present)
        score = real_select(get(row->present, at) == 0.0f, hidden, score);
    if (at >= row->first && at + LANES <= row->end) return score;
    const ints keys = (ints)load_bytes(lanes, sizeof(ints)) + at;
    return real_select((keys >= row->first) & (keys < row->end), score, hidden);
}

REAL_FN float largest_lane(real x) {
    float lanes[LANES];
    BRZ_UNROLL
    for (int apart = LANES / 2; apart > 0; apart /= 2) {
        BRZ_UNROLL
        for (int i = 0; i < LANES; i++) lanes[i] = x[i ^ apart];
        x = real_larger(x, get(lanes, 0));
    }
    return x[0];
}

REAL_FN float soften_row(brz_score_row row, bool is_plain, brz_softmax_state *state) {
    real maxima = real_of(state->max), sums = real_of(0), slope;
    for (int at = row.from; at < row.to; at += LANES) {
        const real score = grade(&row, is_plain, at, &slope);
        store(BRZ_F32, row.scores + at, score, LANES);
        maxima = real_larger(score, maxima); // NaN shows in the sum instead
    }
    const float max = largest_lane(maxima), pivot = max == -INFINITY ? 0 : max;
    for (int at = row.from; at < row.to; at += LANES) {
        const real weight = weight_of(get(row.scores, at), pivot);
        sums += weight;
        store(BRZ_F32, row.scores + at, !is_plain && row.kept ? weight * get(row.kept, at) : weight,
              LANES);
    }
    const float factor = max == state->max ? 1 : weight_of(real_of(state->max), pivot)[0];
    *state = (brz_softmax_state){max, state->sum * factor + sum_of_lanes(sums)};
    return factor;
}

static float soften(const brz_score_row *row, brz_softmax_state *state) {
    const bool is_plain = row->soft_cap == 0 && !row->added && !row->allowed && !row->present;
    return is_plain && !row->kept ? soften_row(*row, true, state) : soften_row(*row, false, state);
}

static void differentiate(const brz_score_row *shared, brz_row_gradient given, float dropout_factor,
                          float *gradients) {
    const brz_score_row row = *shared; // which the stores cannot alias
    for (int at = row.from; at < row.to; at += LANES) {
        real slope;
        const real score = grade(&row, false, at, &slope);
        const ints is_hidden = score == -INFINITY;
        const real weight = real_select(is_hidden, real_of(0), weight_of(score, given.log_sum_exp));
        const real kept = row.kept ? get(row.kept, at) * dropout_factor : real_of(1);
        const real gradient = weight * slope * (get(gradients, at) * kept - given.mean);
        store(BRZ_F32, row.scores + at, real_select(is_hidden, real_of(0), weight * kept), LANES);
        store(BRZ_F32, gradients + at, real_select(is_hidden, real_of(0), gradient), LANES);
    }
}

static void rescale(float *sums, float factor) {
    for (int at = 0; at < BRZ_PANEL; at += LANES)
        store(BRZ_F32, sums + at, get(sums, at) * factor, LANES);
}

const brz_attention_table FOR_THIS_ISA(brz_attention_kernels) = {soften, differentiate, rescale};
