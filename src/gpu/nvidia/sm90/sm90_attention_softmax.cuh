// The online softmax on a tile of products, and the end of a row.
#define SUMS (VALUE_SIZE / 2)

// Weights are relative to a pivot, which is the row's largest score as of some earlier step. So
// most steps look for no maximum, and rescale nothing.
struct row_state {
    float pivot;  // not yet multiplied by the score_unit
    float offset; // the pivot, multiplied and in base 2
    float total;  // of this lane's columns
};

// All the keys of a sequence and head share a scale, and so do the values.
BRZ_FN float key_scale(const brz_args *args, sequence s) {
#if HAS_KEY_SCALES
    return read_key_scales(args, point(s.index, s.key_head, 0, 0));
#endif
    return 1.0f;
}
BRZ_FN float value_scale(const brz_args *args, sequence s) {
#if HAS_VALUE_SCALES
    return read_value_scales(args, point(s.index, s.key_head, 0, 0));
#endif
    return 1.0f;
}

BRZ_FN float score_unit(const brz_args *args) { return ADDS_MASK ? 1.0f : product_unit(args); }

// Rounds the powers of 2 that `exponent` gives into weights, and adds up each row's.
template <typename Exponent>
BRZ_FN void find_weights(Exponent exponent, const brz_u32 *kept, brz_u32 *weights, float *totals) {
    BRZ_EACH(SCORES, 2) {
        float x[2] = {real_exp2(exponent(i)), real_exp2(exponent(i + 1))};
        totals[row_of(i)] = i < 4 ? x[0] + x[1] : totals[row_of(i)] + (x[0] + x[1]);
        x[0] = has(kept, i) ? x[0] : 0.0f, x[1] = has(kept, i + 1) ? x[1] : 0.0f;
        weights[i / 2] = brz_pack(A_TYPE, 2, x);
    }
}

// Fails, in the whole warp, if a weight would be too large for f16 or is NaN.
BRZ_FN bool weigh_by_old_pivots(const brz_args *args, const float *scores, const brz_u32 *kept,
                                row_state *rows, brz_u32 *weights) {
    const float to_base_2 = score_unit(args) * TO_BASE_2;
    float totals[2];
    find_weights([&](int i) { return fmaf(scores[i], to_base_2, -rows[row_of(i)].offset); }, kept,
                 weights, totals);
    BRZ_EACH(SCORES / 2, 1) pin_word(&weights[i]);
    if (__any_sync(~0u, !(totals[0] + totals[1] <= 8192.0f))) return false;
    BRZ_EACH(2, 1) rows[i].total += totals[i];
    return true;
}

// An offset under which any key that is seen, or any at all, makes weigh_by_old_pivots fail: the
// latter if the pivot is so large that rounding the offset would show.
BRZ_FN float offset_for(float pivot, float to_base_2) {
    const float lowest = brz_as_float(0xff7fffffu), offset = pivot * to_base_2;
    const float otherwise = pivot == HIDDEN ? lowest : HIDDEN;
    return fabsf(offset) < 1024.0f ? offset : otherwise;
}

// Moves the pivots to the largest scores so far, and gives the factors for each row's sums.
BRZ_FN void weigh_by_new_pivots(const brz_args *args, const float *scores, const brz_u32 *kept,
                                row_state *rows, brz_u32 *weights, float *factors) {
    const float to_base_2 = score_unit(args) * TO_BASE_2;
    float most[16], pivots[2], totals[2]; // many chains, since each link takes six cycles
    BRZ_EACH(SCORES, 1) most[i % 16] = i < 16 ? scores[i] : fmaxf(most[i % 16], scores[i]);
    BRZ_EACH(8, 1) most[i] = fmaxf(most[i], most[8 + i]);
    BRZ_EACH(4, 1) most[i] = fmaxf(most[i], most[4 + i]);
    BRZ_EACH(2, 1) {
        float max = fmaxf(fmaxf(most[2 * i], rows[i].pivot), most[2 * i + 1]); // NaN is skipped
        max = fmaxf(max, __shfl_xor_sync(~0u, max, 1));
        max = fmaxf(max, __shfl_xor_sync(~0u, max, 2));
        pivots[i] = max == HIDDEN ? 0.0f : max;
        factors[i] = real_exp2((rows[i].pivot - pivots[i]) * to_base_2);
        rows[i].pivot = max;
        rows[i].offset = offset_for(max, to_base_2);
    }
    find_weights([&](int i) { return (scores[i] - pivots[row_of(i)]) * to_base_2; }, kept, weights,
                 totals);
    BRZ_EACH(2, 1) rows[i].total = rows[i].total * factors[i] + totals[i];
}

// `sums` starts at this row's first.
BRZ_FN void finish_row(const brz_args *args, const tile &t, int row, row_state state,
                       const float *sums) {
    state.total += __shfl_xor_sync(~0u, state.total, 1);
    state.total += __shfl_xor_sync(~0u, state.total, 2);
    const token query = owned_token(args, t.s, row, (int)(args->queries * args->group));
    const float factor = dropout_factor(args) * value_scale(args, t.s);
    const float summary[2] = {state.pivot * score_unit(args), state.total};

    if (args->splits > 1) {
        const int column = fresh(first_column());
        if (query.position < 0) return;
        const brz_index first = partial_at(args, t.split, query_number(args, query), column);
        if (!first_column()) brz_write_vector(BRZ_F32, args->partials, first + SUMMARY, 2, summary);
        BRZ_EACH(SUMS, 4) {
            const float x[2] = {state.total == 0.0f ? 0.0f : sums[i] * factor,
                                state.total == 0.0f ? 0.0f : sums[i + 1] * factor};
            if (column + column_of(i) < (int)args->partial_pitch + SUMMARY)
                brz_write_vector(BRZ_F32, args->partials, first + column_of(i), 2, x);
        }
        return;
    }
    if (query.position >= 0 && !first_column())
        write_log_sum_exp(args, point_of(query, 0), summary[0] + real_log(state.total));
    const int column = first_run_column();
    BRZ_UNROLL
    for (int first = 0; first < SUMS; first += 2 * BATCH) {
        float x[BATCH];
        gather_runs(sums + first, BATCH, x);
        BRZ_EACH(BATCH, 1) x[i] *= factor;
        normalise(x, BATCH, state.total, state.total);
        if (query.position >= 0) brz_epilogue(args, point_of(query, column + column_of(first)), x);
    }
}
